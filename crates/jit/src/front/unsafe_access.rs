//! The accesses, atomic updates and fences of `jdk.internal.misc.Unsafe`, on which variable handles also stand.

use super::intrinsics::Outcome;
use super::{Builder, mem_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Class, Field, Method, Setting};

const TYPES: [(&[u8], BasicType); 10] = [
    (b"Boolean", BasicType::Boolean),
    (b"Byte", BasicType::Byte),
    (b"Char", BasicType::Char),
    (b"Short", BasicType::Short),
    (b"Int", BasicType::Int),
    (b"Long", BasicType::Long),
    (b"Float", BasicType::Float),
    (b"Double", BasicType::Double),
    (b"Reference", BasicType::Reference),
    (b"Object", BasicType::Reference),
];

/// Splits a name such as `getIntVolatile` into the operation, the type and the ordering.
fn parse(name: &[u8]) -> Option<(&[u8], BasicType, &[u8])> {
    (0..name.len()).find_map(|at| {
        TYPES.iter().find_map(|&(word, basic)| Some((&name[..at], basic, name[at..].strip_prefix(word)?)))
    })
}

impl Builder<'_, '_> {
    pub(super) fn unsafe_access(&mut self, method: Method, args: &[Value]) -> Outcome {
        // Where `sun.misc.Unsafe` is Java code, it checks its arguments and calls the internal class.
        let is_old = method.class().name().starts_with(b"sun/");
        if is_old && self.knowledge.is_on(Setting::Modules) {
            return Ok(None);
        }
        match (method.name(), args) {
            (b"loadFence", _) => return Ok(Some(self.fence(Order::Acquire))),
            (b"storeFence" | b"storeStoreFence", _) => return Ok(Some(self.fence(Order::Release))),
            (b"fullFence", _) => return Ok(Some(self.fence(Order::Volatile))),
            (b"allocateInstance", &[_, mirror]) if self.as_object(mirror).is_some() => {
                let class = self.class_record(mirror);
                let class = self.editor.graph.as_class(class).map(Class::of);
                let class = class.filter(|&class| {
                    class.is_instantiable()
                        && self.knowledge.is_initialized(class)
                        && class.name() != b"java/lang/Class"
                });
                return class.map(|class| self.new_object(class)).transpose();
            }
            _ => {}
        }
        let Some((operation, basic, ordering)) = parse(method.name()) else { return Ok(None) };
        let mut operands: Args = match method.descriptor() {
            descriptor if descriptor.starts_with(b"(Ljava/lang/Object;J") => args[1..].into(),
            [b'(', b'J', ..] if is_old => [self.editor.graph.null()].iter().chain(&args[1..]).copied().collect(),
            _ => return Ok(None),
        };
        let order = match (operation, ordering) {
            (b"get" | b"put", b"" | b"Unaligned") => Order::Plain,
            (b"get", _) => Order::Acquire,
            (b"put" | b"putOrdered", _) => Order::Release,
            _ => Order::Volatile,
        };
        let place = if basic == BasicType::Reference { Place::Raw } else { self.raw_place(operands[0]) };
        let mut access = Access { place, mem: mem_of(basic), order };

        if let Some(field) = self.field_at(&operands).filter(|field| field.basic_type() == basic) {
            if operation == b"get"
                && field.is_stable()
                && let Some(value) = self.fold_field(operands[0], field)
            {
                return Ok(Some(value));
            }
            // What is remembered of a final field does not expect this store.
            if !field.is_final() && !field.is_stable() && field.class().name() != b"java/lang/ref/Reference" {
                access.place = self.field_access(field).place;
                operands.remove(1);
            }
        }
        let (ty, operands) = (access.mem.ty(), &operands[..]);
        let (place, values) = operands.split_at(access.operands());
        let is_word = matches!(basic, BasicType::Int | BasicType::Long | BasicType::Reference);
        let atomic = |update| Node::new(Op::Atomic(access, update), ty, operands);
        Ok(Some(match (operation, values) {
            (b"get", []) => {
                let value = self.editor.load(access, operands);
                let is_false = self.editor.is_zero(value);
                if basic == BasicType::Boolean { self.editor.test(!is_false) } else { value }
            }
            (b"put", &[value]) if ordering == b"Volatile" => {
                self.store_volatile(access, place, value);
                value
            }
            (b"put" | b"putOrdered", [_]) => self.side_effect(Node::new(Op::Store(access), Ty::Void, operands)),
            (b"getAndSet", [_]) if is_word => self.side_effect(atomic(Update::Exchange)),
            (b"getAndAdd", [_]) if is_word => self.side_effect(atomic(Update::Add)),
            (b"compareAndExchange", [_, _]) if is_word => self.side_effect(atomic(Update::CompareExchange)),
            (b"compareAndSet" | b"compareAndSwap" | b"weakCompareAndSet", &[expected, _]) if is_word => {
                let previous = self.side_effect(atomic(Update::CompareExchange));
                self.editor.test(Relation::Eq.of(previous, expected))
            }
            _ => return Ok(None),
        }))
    }

    /// The field at a constant offset of an object whose class is known.
    fn field_at(&self, operands: &[Value]) -> Option<Field> {
        let (stamp, offset) = (self.editor.stamp(operands[0]).reference(), self.editor.graph.as_const(operands[1])?);
        match self.as_object(operands[0]).and_then(|mirror| self.knowledge.mirrored(mirror)) {
            Some(class) => class.field_at(offset, true),
            None => Class::of(stamp.class.filter(|_| stamp.non_null)?).field_at(offset, false),
        }
    }

    /// What an access to a number at an offset from `base` may touch.
    fn raw_place(&self, base: Value) -> Place {
        let class = self.editor.stamp(base).reference().class.map(Class::of);
        let is_bytes = self.editor.graph.as_const(base).is_some()
            || class.and_then(|class| class.element_type()).is_some_and(|element| element != BasicType::Reference)
            || self.scope().method.class().name() == b"jdk/internal/misc/ScopedMemoryAccess";
        if is_bytes { Place::Bytes } else { Place::Raw }
    }

    fn fence(&mut self, order: Order) -> Value {
        self.editor.emit(Node::new(Op::Fence(order), Ty::Void, &[]))
    }
}
