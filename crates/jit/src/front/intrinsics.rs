//! Library methods that become a few nodes instead of a call.

use jvm_classfile::access;
use jvm_heap::layout::{ELEMENTS_OFFSET, HASH_MASK, HASH_SHIFT, MARK_OFFSET};

use super::{Builder, MALFORMED, Step};
use crate::ir::*;
use crate::knowledge::{Annotation, BasicType, Class, Core, Method, MethodKind, Setting, Trap, classes_at, layout};
use crate::symbols::Hierarchy;

/// The result, or nothing if the method must run as usual. A `void` method's result is any value.
pub(super) type Outcome = Step<Option<Value>>;

const MIRROR: Access = Access { place: Place::Fixed(layout::MIRROR as i32), mem: Mem::Root, order: Order::Plain };
/// The probability of a fast path that is all but always taken.
pub(super) const USUAL: f32 = 0.999;

impl Builder<'_, '_> {
    /// `method` belongs to the boot loader, and its receiver is not null.
    pub(super) fn intrinsic(&mut self, method: Method, args: &[Value]) -> Outcome {
        let class = method.class();
        Ok(Some(match (class.name(), method.name(), args) {
            (b"java/lang/Integer" | b"java/lang/Long", b"valueOf", &[number]) => return Ok(self.boxed(class, number)),
            (b"java/lang/StringUTF16", name @ (b"getChar" | b"putChar"), &[bytes, index, ..]) if !self.has_failed() => {
                let length = self.array_length(bytes)?;
                let chars = self.editor.binary_const(Binary::Shr, length, 1);
                self.guard(Relation::Below.of(index, chars), Reason::Check)?;
                let index = self.editor.convert(Ty::Long, index);
                let offset = self.editor.binary_const(Binary::Shl, index, 1);
                let offset = self.editor.binary_const(Binary::Add, offset, ELEMENTS_OFFSET as i64);
                let access = Access::plain(Place::Bytes, Mem::U16);
                if name == b"getChar" {
                    return Ok(Some(self.editor.load(access, &[bytes, offset])));
                }
                self.store(access, &[bytes, offset, args[2]]);
                bytes
            }
            (
                b"java/lang/Math"
                | b"java/lang/StrictMath"
                | b"java/lang/Integer"
                | b"java/lang/Long"
                | b"java/lang/Float"
                | b"java/lang/Double"
                | b"java/lang/Short"
                | b"java/lang/Character",
                ..,
            ) if method.is_static() => {
                return self.numeric(method, args);
            }
            (b"jdk/internal/vm/vector/VectorSupport", ..) => return self.vector_operation(method, args),
            (b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe", ..) => match self.unsafe_access(method, args)? {
                Some(result) => result,
                None => return self.library_kernel(method, args),
            },
            (b"java/lang/Class", b"getModifiers", &[mirror]) if method.kind() == MethodKind::Native => {
                return self.modifiers(method, mirror);
            }
            (b"java/lang/Class", b"getSuperclass", &[mirror]) => return self.superclass(mirror),
            (b"java/lang/Class", ..) if !method.is_static() => return self.class_query(method, args),
            (b"java/lang/Object", b"getClass", &[object]) => self.mirror_of(object),
            (b"java/lang/Object", b"hashCode", &[object]) => return self.identity_hash(object),
            (b"java/lang/Object", b"clone", &[object]) => return self.clone_object(method, object),
            (b"java/lang/System", b"identityHashCode", &[object]) => {
                let null = (self.editor.is_zero(object), 1.0 - USUAL);
                return self.if_else(
                    null,
                    |this| Ok(Some(this.editor.graph.int(0))),
                    |this| this.identity_hash(object),
                );
            }
            (b"java/lang/System", b"nanoTime", []) => {
                self.editor.emit(Node::new(Op::Leaf(Leaf::NanoTime), Ty::Long, &[]))
            }
            (b"java/lang/Thread", b"currentThread", []) => self.thread_root(layout::CURRENT_THREAD),
            (b"java/lang/Thread", b"currentCarrierThread", []) => self.thread_root(layout::CARRIER_THREAD),
            (b"java/lang/Thread", b"scopedValueCache", []) => self.thread_root(layout::SCOPED_VALUES),
            (b"java/lang/Thread", b"setCurrentThread", &[_, object]) => {
                self.set_thread_root(layout::CURRENT_THREAD, object)
            }
            (b"java/lang/Thread", b"setScopedValueCache", &[cache]) => {
                self.set_thread_root(layout::SCOPED_VALUES, cache)
            }
            // Programs count on it to make a loop read its plain fields again, as it does on HotSpot.
            (b"java/lang/Thread", b"onSpinWait", []) => {
                self.editor.emit(Node::new(Op::Leaf(Leaf::SpinWait), Ty::Void, &[]))
            }
            (b"java/lang/Thread", b"ensureMaterializedForStackWalk", _) => self.editor.graph.int(0),
            (b"java/lang/VirtualThread", name, _)
                if name.starts_with(b"notifyJvmti") && !self.knowledge.is_on(Setting::MountReports) =>
            {
                self.editor.graph.int(0)
            }
            (b"java/lang/reflect/Array", b"getLength", &[array])
                if self.editor.stamp(array).reference().class.is_some_and(|class| Class::of(class).is_array()) =>
            {
                self.array_length(array)?
            }
            (b"java/lang/reflect/Array", b"newArray", &[component, length]) => {
                return self.reflective_array(method, component, length);
            }
            (b"java/lang/ref/Reference", b"get", &[reference]) => self.referent(reference, true)?,
            (
                name @ (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference"),
                b"refersTo0",
                &[reference, object],
            ) => {
                let referent = self.referent(reference, name == b"java/lang/ref/Reference")?;
                self.editor.test(Relation::Eq.of(referent, object))
            }
            (b"java/lang/ref/Reference", b"reachabilityFence", _) => {
                self.editor.emit(Node::new(Op::KeepAlive, Ty::Void, args))
            }
            (b"jdk/internal/reflect/Reflection" | b"sun/reflect/Reflection", b"getCallerClass", []) => {
                return Ok(self.caller_class());
            }
            (b"jdk/internal/reflect/Reflection" | b"sun/reflect/Reflection", b"getClassAccessFlags", &[mirror])
                if !self.has_failed() =>
            {
                self.check_null(mirror)?;
                let class = self.class_record(mirror);
                let component = self.class_word(class, layout::COMPONENT, Mem::I64);
                let is_plain = self.editor.is_zero(component);
                self.guard(is_plain, Reason::Check)?;
                self.class_word(class, layout::ACCESS, Mem::U16)
            }
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) if !self.has_failed() => {
                let zero = self.editor.graph.constant(self.editor.graph[length].ty, 0);
                self.guard(!Relation::Lt.of(length, zero), Reason::Check)?;
                self.guard(Relation::Below.of(index, length), Reason::Check)?;
                index
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                let is_constant = self.editor.graph[value].op.is_constant();
                self.editor.graph.int(is_constant.into())
            }
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean", &[result, counters]) => {
                let Some([no, yes]) = self.as_object(counters).and_then(|it| self.knowledge.boolean_counts(it)) else {
                    return Ok(None);
                };
                self.profiled_booleans.insert(result, [no, yes]);
                if (no == 0) != (yes == 0) && self.may_prune() {
                    let is_false = self.editor.is_zero(result);
                    self.guard(is_false.negated_if(no == 0), Reason::Untaken)?;
                }
                result
            }
            _ => return self.library_kernel(method, args),
        }))
    }

    fn thread_root(&mut self, offset: usize) -> Value {
        let thread = self.editor.emit(Node::new(Op::Thread, Ty::Long, &[]));
        self.editor.load(Access::plain(Place::Vm(offset as i32), Mem::Root), &[thread])
    }

    fn set_thread_root(&mut self, offset: usize, object: Value) -> Value {
        let thread = self.editor.emit(Node::new(Op::Thread, Ty::Long, &[]));
        self.store(Access::plain(Place::Vm(offset as i32), Mem::Root), &[thread, object]);
        object
    }

    fn class_query(&mut self, method: Method, args: &[Value]) -> Outcome {
        let name = method.name();
        if !matches!(name, b"isInstance" | b"cast" | b"isAssignableFrom" | b"isArray" | b"isPrimitive" | b"isInterface")
            || self.has_failed()
        {
            return Ok(None);
        }
        let class = self.class_record(args[0]);
        let flag = match name {
            b"isInstance" => return Ok(Some(self.editor.test(Relation::InstanceOf.of(args[1], class)))),
            b"cast" => return self.guard(Relation::Castable.of(args[1], class), Reason::Check).map(|()| Some(args[1])),
            b"isAssignableFrom" => {
                self.check_null(args[1])?;
                let other = self.class_record(args[1]);
                return Ok(Some(self.editor.test(Relation::Subtype.of(other, class))));
            }
            b"isArray" => self.class_word(class, layout::COMPONENT, Mem::I64),
            b"isPrimitive" => self.class_word(class, layout::IS_PRIMITIVE, Mem::U8),
            _ => {
                let flags = self.class_word(class, layout::ACCESS, Mem::U16);
                self.editor.binary_const(Binary::And, flags, access::INTERFACE.into())
            }
        };
        let clear = self.editor.is_zero(flag);
        Ok(Some(self.editor.test(!clear)))
    }

    fn modifiers(&mut self, method: Method, mirror: Value) -> Outcome {
        let class = self.class_record(mirror);
        if let Some(known) = self.editor.graph.as_class(class) {
            return Ok(Some(self.editor.graph.int(Class::of(known).modifiers().into())));
        }
        let cached = self.editor.load(Access::plain(Place::Vm(layout::MODIFIERS as i32), Mem::U16), &[class]);
        let is_unknown = Relation::Eq.of(cached, self.editor.graph.int(layout::UNKNOWN_MODIFIERS.into()));
        self.if_else((is_unknown, 1.0 - USUAL), |this| this.call_directly(method, &[mirror]), |_| Ok(Some(cached)))
    }

    fn superclass(&mut self, mirror: Value) -> Outcome {
        let class = self.class_record(mirror);
        let superclass = self.class_word(class, layout::SUPERCLASS, Mem::I64);
        let flags = self.class_word(class, layout::ACCESS, Mem::U16);
        let interface = self.editor.binary_const(Binary::And, flags, access::INTERFACE.into());
        let (is_class, none) = (self.editor.is_zero(interface), self.editor.graph.long(0));
        let superclass = self.editor.select(is_class, superclass, none);
        let is_none = (self.editor.is_zero(superclass), 0.2);
        self.if_else(is_none, |this| Ok(Some(this.editor.graph.null())), |this| Ok(Some(this.mirror_for(superclass))))
    }

    /// A part of a class record that never changes.
    fn class_word(&mut self, class: Value, offset: usize, mem: Mem) -> Value {
        let Some(known) = self.editor.graph.as_class(class).map(Class::of) else {
            return self.editor.load(Access::plain(Place::Fixed(offset as i32), mem), &[class]);
        };
        match offset {
            layout::COMPONENT if let Some(component) = known.component() => self.class(component),
            layout::SUPERCLASS if let Some(superclass) = known.superclass() => self.class(superclass),
            layout::COMPONENT | layout::SUPERCLASS => self.editor.graph.long(0),
            layout::IS_PRIMITIVE => self.editor.graph.int(known.primitive().is_some().into()),
            _ => self.editor.graph.int(known.access().into()),
        }
    }

    fn mirror_of(&mut self, object: Value) -> Value {
        let class = self.editor.class_of(object);
        self.mirror_for(class)
    }

    fn mirror_for(&mut self, class: Value) -> Value {
        if let Some(class) = self.editor.graph.as_class(class) {
            return self.mirror(Class::of(class));
        }
        let stamp = self
            .knowledge
            .core(Core::Class)
            .map_or(Stamp::NON_NULL, |class| Stamp::instance(self.knowledge.class_id(class), true, &Hierarchy));
        self.editor.emit(Node::new(Op::Load(MIRROR), Ty::Ref, &[class]).with_stamp(stamp))
    }

    /// The class that a non-null mirror stands for.
    pub(super) fn class_record(&mut self, mirror: Value) -> Value {
        if self.editor.graph[mirror].op == Op::Load(MIRROR) {
            return self.editor.graph[mirror].args[0];
        }
        self.load_class_record(mirror)
    }

    fn identity_hash(&mut self, object: Value) -> Outcome {
        let header = self.editor.load(Access::plain(Place::Vm(MARK_OFFSET as i32), Mem::I64), &[object]);
        let shifted = self.editor.binary_const(Binary::Ushr, header, HASH_SHIFT.into());
        let low = self.editor.convert(Ty::Int, shifted);
        let hash = self.editor.binary_const(Binary::And, low, HASH_MASK.into());
        let unassigned = (self.editor.is_zero(hash), 0.003);
        let assign = |this: &mut Self| {
            let thread = this.editor.emit(Node::new(Op::Thread, Ty::Long, &[]));
            Ok(Some(this.editor.emit(Node::new(Op::Leaf(Leaf::IdentityHash), Ty::Int, &[thread, object]))))
        };
        self.if_else(unassigned, assign, |_| Ok(Some(hash)))
    }

    /// The barrier gives null for a referent that is about to be cleared.
    fn referent(&mut self, reference: Value, needs_barrier: bool) -> Step<Value> {
        let class = self.knowledge.core(Core::Reference).ok_or(MALFORMED)?;
        let referent = self.load_field(reference, class.declared_field(b"referent").ok_or(MALFORMED)?);
        if !needs_barrier {
            return Ok(referent);
        }
        let record = self.class(class);
        let flag = self.editor.load(Access::plain(Place::Vm(layout::IS_CLEARING as i32), Mem::U8), &[record]);
        let ask = |this: &mut Self| {
            let is_condemned =
                this.editor.emit(Node::new(Op::Leaf(Leaf::IsCondemned), Ty::Int, &[reference, referent]));
            let (is_spared, null) = (this.editor.is_zero(is_condemned), this.editor.graph.null());
            Ok(Some(this.editor.select(is_spared, referent, null)))
        };
        let is_clearing = !self.editor.is_zero(flag);
        self.if_else((is_clearing, 1.0 - USUAL), ask, |_| Ok(Some(referent)))?.ok_or(MALFORMED)
    }

    fn clone_object(&mut self, method: Method, object: Value) -> Outcome {
        let declared = self.editor.stamp(object).reference().class.map(Class::of).filter(|class| class.is_array());
        let seen = self
            .profile_site()
            .filter(|site| site.others() == 0)
            .map(|site| classes_at(site).map(|it| it.0).collect::<Vec<_>>());
        let likely = if let Some(&[only]) = seen.as_deref() { Some(only) } else { declared };
        if let Some(class) = likely.filter(|class| class.is_array() && self.may_speculate(Trap::Class)) {
            let is_likely = Relation::Eq.of(self.editor.class_of(object), self.class(class));
            self.guard(is_likely, Reason::Class)?;
        }
        if let Some(class) = self.exact_class(object).filter(|class| class.is_array()) {
            let (length, zero) = (self.array_length(object)?, self.editor.graph.int(0));
            return self.unless_long(length, method, &[object], |this| {
                let copy = this.new_array(class, length)?;
                this.copy_elements([object, zero, copy, zero, length]);
                Ok(Some(copy))
            });
        }
        let copy = self.call_runtime(Helper::TryClone, Ty::Ref, &[object], Resume::At)?;
        let refused = (self.editor.is_zero(copy), 1.0 - USUAL);
        self.if_else(refused, |this| this.call_directly(method, &[object]), |_| Ok(Some(copy)))
    }

    fn reflective_array(&mut self, method: Method, component: Value, length: Value) -> Outcome {
        if self.has_failed() {
            return Ok(None);
        }
        self.check_null(component)?;
        let class = self.class_record(component);
        if let Some(known) = self.editor.graph.as_class(class).map(Class::of) {
            let array_class = self.knowledge.array_of(known).filter(|_| known.primitive() != Some(BasicType::Void));
            return array_class.map(|class| self.new_array(class, length)).transpose();
        }
        let zero = self.editor.graph.int(0);
        self.guard(!Relation::Lt.of(length, zero), Reason::Check)?;
        let array_class = self.editor.load(Access::plain(Place::Vm(layout::ARRAY_CLASS as i32), Mem::Record), &[class]);
        let missing = (self.editor.is_zero(array_class), 1.0 - USUAL);
        let allocate = |this: &mut Self| {
            this.call_runtime(Helper::NewArray, Ty::Ref, &[array_class, length], Resume::After).map(Some)
        };
        self.if_else(missing, |this| this.call_directly(method, &[component, length]), allocate)
    }

    /// Known when the caller-sensitive method is inlined straight into ordinary code.
    fn caller_class(&mut self) -> Option<Value> {
        let caller = self.scopes.iter().rev().nth(1)?.method;
        let class = caller.class();
        let is_plumbing = [&b"jdk/internal/reflect/"[..], b"sun/reflect/", b"java/lang/reflect/"]
            .iter()
            .any(|it| class.name().starts_with(it));
        let is_sensitive = self.scope().method.has(Annotation::CallerSensitive);
        (is_sensitive && !is_plumbing && !caller.is_hidden()).then(|| self.mirror(class))
    }
}
