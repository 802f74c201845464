//! Fields, arrays, allocation, casts and monitors.

use super::exceptions::Failure;
use super::{Builder, MALFORMED, Step, mem_of, type_of};
use crate::ir::*;
use crate::knowledge::{
    BasicType, Class, Core, Field, FieldAccess, Known, LOWEST_CACHED, Method, Trap, classes_at, layout,
};
use crate::opt::Decision;
use crate::symbols::Hierarchy;

/// Library packages and classes whose final instance fields are never written by reflection.
const TRUSTED: [&[u8]; 18] = [
    b"jdk/incubator/vector/",
    b"jdk/internal/vm/vector/",
    b"java/lang/invoke/",
    b"sun/invoke/",
    b"jdk/internal/foreign/",
    b"java/lang/foreign/",
    b"jdk/internal/reflect/",
    b"java/lang/ScopedValue",
    b"java/util/concurrent/atomic/Atomic",
    b"java/lang/String",
    b"java/lang/Boolean",
    b"java/lang/Byte",
    b"java/lang/Character",
    b"java/lang/Short",
    b"java/lang/Integer",
    b"java/lang/Long",
    b"java/lang/Double",
    b"java/lang/Float",
];

/// A number that the cache may not hold is folded only where it is read this often for each call, as the code must then
/// be compiled anew in every run. Elsewhere a load costs next to nothing.
const HOT_LOOP: f32 = 8.0;

/// Whether a final field keeps its value, once its class is initialised or its object is constructed.
fn is_trusted(field: Field) -> bool {
    let class = field.class();
    if field.is_static() {
        // JLS §17.5.4: `System.in`, `out` and `err` are final, yet change.
        let is_stream = class.name() == b"java/lang/System" && matches!(field.name(), b"in" | b"out" | b"err");
        return field.is_final() && !is_stream;
    }
    field.is_trusted_final()
        || (field.is_final() && class.is_boot() && TRUSTED.iter().any(|name| class.name().starts_with(name)))
}

/// Whether the library itself may write the field with `Unsafe`, final though it is.
fn is_updated(field: Field) -> bool {
    let changing: [&[u8]; 4] = [
        b"java/lang/invoke/CallSite",
        b"java/lang/invoke/MethodHandle",
        b"java/lang/invoke/MethodType",
        b"java/util/concurrent/atomic/AtomicReferenceArray",
    ];
    changing.contains(&field.class().name())
}

fn is_library_field(field: Field, class: &[u8], name: &[u8]) -> bool {
    field.class().name() == class && field.name() == name
}

impl Builder<'_, '_> {
    pub(super) fn class(&mut self, class: Class) -> Value {
        let id = self.knowledge.class_id(class);
        self.editor.graph.class(id)
    }

    pub(super) fn constant(&mut self, known: Known) -> Value {
        match known {
            Known::Null => self.editor.graph.null(),
            Known::Primitive(basic, bits) => self.editor.graph.constant(type_of(basic), bits as i64),
            Known::Object(id) => {
                let stamp = Stamp::exactly(self.knowledge.class_id(self.knowledge.class_of(id)));
                self.editor.graph.intern(Op::Object(id), Ty::Ref, stamp)
            }
        }
    }

    pub(super) fn mirror(&mut self, class: Class) -> Value {
        let mirror = self.knowledge.mirror(class);
        self.constant(mirror)
    }

    pub(super) fn as_object(&self, value: Value) -> Option<ObjectId> {
        if let Op::Object(id) = self.editor.graph[value].op { Some(id) } else { None }
    }

    pub(super) fn exact_class(&self, object: Value) -> Option<Class> {
        let stamp = self.editor.stamp(object).reference();
        stamp.class.filter(|_| stamp.exact).map(Class::of)
    }

    /// What a descriptor tells without a class being looked up.
    pub(super) fn declared_stamp(&mut self, descriptor: &[u8]) -> Stamp {
        let class = match descriptor {
            b"Ljava/lang/String;" => self.knowledge.core(Core::String),
            [b'[', element @ ..] if element.len() == 1 => {
                Some(self.knowledge.primitive_array(BasicType::from_descriptor(element)))
            }
            _ => None,
        };
        let any = Stamp::of(type_of(BasicType::from_descriptor(descriptor)));
        class.map_or(any, |class| Stamp::instance(self.knowledge.class_id(class), false, &Hierarchy))
    }

    /// JVMS §5.5. Code for a class that is not initialised yet asks each time.
    pub(super) fn initialize(&mut self, class: Class) -> Step {
        let record = self.class(class);
        if self.knowledge.is_initialized(class) {
            return Ok(());
        }
        let flag = Access { place: Place::Vm(layout::INITIALIZED as i32), mem: Mem::U8, order: Order::Acquire };
        let flag = self.editor.load(flag, &[record]);
        let waiting = self.editor.is_zero(flag);
        let call =
            |this: &mut Self| this.call_runtime(Helper::Initialize, Ty::Void, &[record], Resume::At).map(|_| None);
        self.if_else((waiting, 0.001), call, |_| Ok(None)).map(drop)
    }

    /// The object that holds the field: a receiver from the stack, or the class's mirror.
    fn holder(&mut self, field: Field) -> Step<Value> {
        if field.is_static() {
            self.initialize(field.class())?;
            return Ok(self.mirror(field.class()));
        }
        let object = self.pop(Ty::Ref)?;
        self.check_null(object).map(|()| object)
    }

    pub(super) fn field_access(&mut self, field: Field) -> Access {
        let place = Place::Field(self.knowledge.class_id(field.class()), field.offset() as u32);
        if !field.is_static() && is_trusted(field) && !is_updated(field) {
            self.editor.graph.final_fields.insert(place);
        }
        let order = if field.is_volatile() { Order::Acquire } else { Order::Plain };
        Access { place, mem: mem_of(field.basic_type()), order }
    }

    pub(super) fn get_field(&mut self, index: u16, access: FieldAccess) -> Step<Value> {
        let field = self.resolved_field(index, access)?;
        let object = self.holder(field)?;
        let loaded = self.load_field(object, field);
        // Reflection may have changed it, but knowing the object decides the calls on it.
        match self.likely_fields.get(&(object, field.offset() as u32)) {
            Some(&(block, likely))
                if self.editor.dominators.dominates(block, self.editor.block) && self.may_speculate(Trap::Class) =>
            {
                self.guard(Relation::Eq.of(loaded, likely), Reason::Class).map(|()| likely)
            }
            _ => Ok(loaded),
        }
    }

    pub(super) fn load_field(&mut self, object: Value, field: Field) -> Value {
        if let Some(value) = self.fold_field(object, field) {
            return value;
        }
        let mut access = self.field_access(field);
        if is_library_field(field, b"java/lang/ref/Reference", b"referent") {
            // The collector clears it.
            access.place = Place::Vm(field.offset() as i32);
        } else if field.name() == b"state" && field.class().name().starts_with(b"jdk/internal/foreign/") {
            // Closing a shared arena waits only for the accesses in progress, so each access must check afresh.
            access.place = Place::Vm(field.offset() as i32);
        }
        let stamp =
            if access.mem == Mem::Ref { self.declared_stamp(field.descriptor()) } else { Stamp::loaded(access.mem) };
        self.editor.emit(Node::new(Op::Load(access), access.mem.ty(), &[object]).with_stamp(stamp))
    }

    pub(super) fn fold_field(&mut self, object: Value, field: Field) -> Option<Value> {
        if let Some(&(block, value)) = self.final_fields.get(&(object, field.offset() as u32)) {
            let constructed =
                !self.scopes.iter().any(|scope| scope.method.is_constructor() && scope.method.class() == field.class());
            return (constructed && self.editor.dominators.dominates(block, self.editor.block)).then_some(value);
        }
        let (holder, stable) = (self.as_object(object)?, field.is_stable());
        let is_constant = field.is_static() && !stable;
        if !stable && !is_trusted(field) || is_constant && !self.knowledge.is_initialized(field.class()) {
            return None;
        }
        let is_hot = self.frequency() >= HOT_LOOP && field.class().name() != b"java/lang/String";
        let known = self.knowledge.field(
            holder,
            field,
            is_constant || (!field.is_static() && !stable && !is_updated(field)),
            is_hot,
        )?;
        if is_library_field(field, b"java/lang/invoke/CallSite", b"target")
            && self.knowledge.class_of(holder).name() != b"java/lang/invoke/ConstantCallSite"
        {
            self.knowledge.assume_target(holder, known);
        }
        let value = self.constant(known);
        if stable {
            let dimensions = field.descriptor().iter().take_while(|&&byte| byte == b'[').count();
            self.stable_arrays.insert(value, dimensions);
        }
        Some(value)
    }

    pub(super) fn put_field(&mut self, index: u16, access: FieldAccess) -> Step {
        let field = self.resolved_field(index, access)?;
        let value = self.pop(type_of(field.basic_type()))?;
        let object = self.holder(field)?;
        let value =
            if field.basic_type() == BasicType::Boolean { self.narrow(BasicType::Boolean, value) } else { value };
        if value != object && matches!(self.editor.graph[object].op, Op::New(_)) && field.is_final() {
            let (key, stored) = ((object, field.offset() as u32), self.narrow(field.basic_type(), value));
            if is_trusted(field) && !is_updated(field) {
                self.final_fields.insert(key, (self.editor.block, stored));
            } else if matches!(self.editor.graph[value].op, Op::New(_) | Op::Object(_)) {
                self.likely_fields.insert(key, (self.editor.block, stored));
            }
        }
        let access = self.field_access(field);
        if field.is_volatile() {
            self.store_volatile(access, &[object], value);
        } else {
            self.store(access, &[object, value]);
        }
        Ok(())
    }

    /// `Integer.valueOf` or `Long.valueOf` of a number, once the class has made its cache.
    pub(super) fn boxed(&mut self, class: Class, number: Value) -> Option<Value> {
        let ((cache, count), field) = (self.knowledge.shared_boxes(class)?, class.declared_field(b"value")?);
        let ty = Some(self.editor.graph[number].ty).filter(|ty| ty.is_integer())?;
        let boxes = self.constant(Known::Object(cache));
        let index = self.editor.graph.as_const(number).map(|bits| bits.wrapping_sub(LOWEST_CACHED) as usize);
        if let Some(index) = index.filter(|&index| index < count) {
            return self.knowledge.stable_element(cache, index).map(|known| self.constant(known));
        }
        let args = [number, boxes, self.editor.graph.constant(ty, count as i64)];
        let stamp = Stamp::exactly(self.knowledge.class_id(class));
        self.has_allocated = true;
        let node = Node::new(Op::Box(self.field_access(field)), Ty::Ref, &args).with_stamp(stamp);
        let node = self.resumable(node);
        let result = self.editor.emit(node);
        self.final_fields.insert((result, field.offset() as u32), (self.editor.block, number));
        Some(result)
    }

    /// If `method` is a `valueOf` that boxed `value`, unboxing gives that value, whether or not a cache had the box.
    pub(super) fn note_box(&mut self, method: Method, result: Value, value: Value) {
        let class = method.class();
        let is_box =
            matches!(class.name(), b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Double" | b"java/lang/Float");
        if is_box
            && method.name() == b"valueOf"
            && self.editor.graph[value].ty != Ty::Ref
            && let Some(field) = class.declared_field(b"value")
        {
            self.final_fields.insert((result, field.offset() as u32), (self.editor.block, value));
            let stamp = Stamp::exactly(self.knowledge.class_id(class));
            self.editor.refine(result, stamp);
        }
    }

    /// Filling an object that was made since the checkpoint may be repeated: nothing else has seen it.
    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let is_new = self.editor.graph[args[0]].op.is_new();
        self.checkpoint = self.checkpoint.filter(|checkpoint| is_new && args[0] >= checkpoint.first_new);
        self.editor.emit(Node::new(Op::Store(access), Ty::Void, args));
    }

    pub(super) fn store_volatile(&mut self, mut access: Access, place: &[Value], mut value: Value) {
        access.order = Order::Volatile;
        if access.mem.ty().is_float() {
            access.mem = if access.mem == Mem::F32 { Mem::I32 } else { Mem::I64 };
            value = self.editor.unary(Unary::Bits, access.mem.ty(), value);
        }
        self.side_effect(Node::new(Op::Atomic(access, Update::Exchange), access.mem.ty(), &[place, &[value]].concat()));
    }

    pub(super) fn array_length(&mut self, array: Value) -> Step<Value> {
        self.check_null(array)?;
        Ok(match self.as_object(array).and_then(|array| self.knowledge.length(array)) {
            Some(length) => self.editor.graph.int(length as i32),
            None => self.editor.length(array),
        })
    }

    fn pop_element(&mut self) -> Step<[Value; 2]> {
        let (index, array) = (self.pop(Ty::Int)?, self.pop(Ty::Ref)?);
        let length = self.array_length(array)?;
        self.check(Relation::Below.of(index, length), Failure::Index { index, length })?;
        Ok([array, index])
    }

    pub(super) fn load_element(&mut self, element: BasicType) -> Step<Value> {
        let place @ [array, index] = self.pop_element()?;
        let mem = mem_of(element);
        if let (Some(&dimensions @ 1..), Some(index)) =
            (self.stable_arrays.get(&array), self.editor.graph.as_const(index))
            && let Some(constant) = self.as_object(array)
            && self.knowledge.class_of(constant).element_type().is_some_and(|actual| mem_of(actual) == mem)
            && let Some(known) = self.knowledge.stable_element(constant, index as usize)
        {
            let value = self.constant(known);
            self.stable_arrays.entry(value).or_insert(dimensions - 1);
            return Ok(value);
        }
        let component = self.editor.stamp(array).reference().class.and_then(|class| Class::of(class).component());
        let stamp = match component.filter(|_| mem == Mem::Ref) {
            Some(component) => Stamp::instance(self.knowledge.class_id(component), false, &Hierarchy),
            None => Stamp::loaded(mem),
        };
        Ok(self
            .editor
            .emit(Node::new(Op::Load(Access::plain(Place::Element, mem)), mem.ty(), &place).with_stamp(stamp)))
    }

    pub(super) fn store_element(&mut self, element: BasicType) -> Step {
        let mut value = self.pop(type_of(element))?;
        let [array, index] = self.pop_element()?;
        let source = &self.editor.graph[value];
        let is_own_element =
            matches!(source.op, Op::Load(Access { place: Place::Element, .. })) && source.args[0] == array;
        if element == BasicType::Reference && !is_own_element {
            let component = match self.exact_class(array).and_then(|class| class.component()) {
                Some(component) => self.class(component),
                None => {
                    let class = self.editor.class_of(array);
                    self.editor.load(Access::plain(Place::Fixed(layout::COMPONENT as i32), Mem::I64), &[class])
                }
            };
            self.check(Relation::Castable.of(value, component), Failure::Store { value })?;
        } else if element == BasicType::Byte {
            // `bastore` also serves arrays of `boolean`, which take the lowest bit.
            let (bit, class) = (self.narrow(BasicType::Boolean, value), self.editor.class_of(array));
            let booleans = self.knowledge.primitive_array(BasicType::Boolean);
            let booleans = self.class(booleans);
            value = self.editor.select(Relation::Eq.of(class, booleans), bit, value);
        }
        self.store(Access::plain(Place::Element, mem_of(element)), &[array, index, value]);
        Ok(())
    }

    pub(super) fn new_object(&mut self, class: Class) -> Step<Value> {
        if !class.is_instantiable() {
            return Err(self.deoptimise(Reason::Unresolved));
        }
        self.initialize(class)?;
        let id = self.knowledge.class_id(class);
        if class.is_loader() {
            let (helper, record) = (Op::Runtime(Helper::NewObject, self.on_throw()), self.class(class));
            return self.call_node(Node::new(helper, Ty::Ref, &[record]).with_stamp(Stamp::exactly(id)), Resume::After);
        }
        self.has_allocated = true;
        let node = self.resumable(Node::new(Op::New(id), Ty::Ref, &[]).with_stamp(Stamp::exactly(id)));
        Ok(self.editor.emit(node))
    }

    /// The constructor of `Object`, unless an agent has given it something to do.
    pub(super) fn construct_root(&mut self, method: Method, object: Value) -> Step<Option<Value>> {
        if self.knowledge.current(method).code_size() != 1 {
            return self.call_directly(method, &[object]);
        }
        self.knowledge.note_inlined(self.knowledge.current(method));
        let register = |this: &mut Self| {
            this.call_runtime(Helper::MakeFinalizable, Ty::Void, &[object], Resume::After).map(|_| None)
        };
        if let Some(class) = self.exact_class(object) {
            return if self.knowledge.has_finalizer(class) { register(self) } else { Ok(None) };
        }
        let class = self.editor.class_of(object);
        let flag = self.editor.load(Access::plain(Place::Fixed(layout::HAS_FINALIZER as i32), Mem::U8), &[class]);
        let is_plain = self.editor.is_zero(flag);
        if self.has_failed() {
            self.if_else((is_plain, 0.9), |_| Ok(None), register)
        } else {
            self.guard(is_plain, Reason::Check).map(|()| None)
        }
    }

    pub(super) fn new_array(&mut self, array_class: Class, length: Value) -> Step<Value> {
        let (class, zero) = (self.class(array_class), self.editor.graph.int(0));
        self.check(!Relation::Lt.of(length, zero), Failure::NegativeLength { class, length })?;
        let (id, mem) = (self.knowledge.class_id(array_class), mem_of(array_class.element_type().ok_or(MALFORMED)?));
        // Elements of `boolean[]` are accessed as bytes.
        let mem = if mem == Mem::U8 { Mem::I8 } else { mem };
        self.has_allocated |= self.editor.graph.as_const(length).is_some();
        let node = self.resumable(Node::new(Op::NewArray(id, mem), Ty::Ref, &[length]).with_stamp(Stamp::exactly(id)));
        Ok(self.editor.emit(node))
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Step<Value> {
        let class = self.resolved_class(index)?;
        let mut lengths = (0..dimensions).map(|_| self.pop(Ty::Int)).collect::<Step<Args>>()?;
        lengths.reverse();
        let buffer = self.editor.emit(Node::new(Op::Buffer, Ty::Long, &lengths));
        let args = [self.class(class), self.editor.graph.int(dimensions.into()), buffer];
        let node = Node::new(Op::Runtime(Helper::NewMultiArray, self.on_throw()), Ty::Ref, &args);
        let stamp = Stamp::exactly(self.knowledge.class_id(class));
        self.call_node(node.with_stamp(stamp), Resume::After)
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Step<Value> {
        let object = self.pop(Ty::Ref)?;
        if let Some(class) = self.class_to_test(object, index)? {
            self.check(Relation::Castable.of(object, class), Failure::Cast { object, class })?;
        }
        Ok(object)
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Step<Value> {
        let object = self.pop(Ty::Ref)?;
        Ok(match self.class_to_test(object, index)? {
            Some(class) => self.editor.test(Relation::InstanceOf.of(object, class)),
            None => self.editor.graph.int(0),
        })
    }

    /// Prepares a cast or `instanceof` with what its profile says. Gives no class if the object must be null, for
    /// which these instructions resolve nothing.
    fn class_to_test(&mut self, object: Value, index: u16) -> Step<Option<Value>> {
        let is_null = self.editor.is_zero(object);
        let Some(wanted) = self.lookup_class(index) else {
            return self.guard(is_null, Reason::Unresolved).map(|()| None);
        };
        let class = self.class(wanted);
        let is_open = matches!(self.editor.decide(Relation::Castable.of(object, class)), Decision::Open(_));
        if is_open && self.may_prune() && !self.has_trapped(Trap::Class) && !self.has_trapped(Trap::Null) {
            let site = self.profile_site().filter(|site| site.total() > 0);
            let Some(site) = site else { return Ok(Some(class)) };
            let only = classes_at(site)
                .next()
                .filter(|only| u64::from(only.1) == site.total() && only.0.is_subtype_of(wanted));
            self.guard(!is_null, Reason::Class)?;
            if let Some((only, _)) = only {
                let same = Relation::Eq.of(self.editor.class_of(object), self.class(only));
                self.guard(same, Reason::Class)?;
            }
        }
        Ok(Some(class))
    }

    /// The current instruction is the one to resume at once the lock is taken.
    pub(super) fn lock(&mut self, object: Value) -> Value {
        let node = Node::new(Op::Lock, Ty::Void, &[object]).with_state(self.state(Resume::At), self.site());
        self.side_effect(node)
    }

    pub(super) fn unlock(&mut self, object: Value) -> Step {
        if self.has_trapped(Trap::Check) {
            return self.call_runtime(Helper::MonitorExit, Ty::Void, &[object], Resume::After).map(drop);
        }
        let node = self.resumable(Node::new(Op::Unlock, Ty::Void, &[object]));
        self.side_effect(node);
        Ok(())
    }
}
