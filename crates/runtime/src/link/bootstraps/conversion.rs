//! The conversions between the types of an interface's method and those of the method that a lambda forwards to.

use jvm_classfile::opcode;

use super::assembler::{Assembler, erased};
use crate::BasicType::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
use crate::{BasicType, ClassRef};

const WRAPPERS: [(BasicType, &str); 8] = [
    (Boolean, "java/lang/Boolean"),
    (Byte, "java/lang/Byte"),
    (Char, "java/lang/Character"),
    (Short, "java/lang/Short"),
    (Int, "java/lang/Integer"),
    (Long, "java/lang/Long"),
    (Float, "java/lang/Float"),
    (Double, "java/lang/Double"),
];

#[derive(Clone, Copy)]
pub(super) enum Conversion {
    Identity,
    /// Between reference types.
    Cast(ClassRef),
    Widen(BasicType, BasicType),
    Box(BasicType),
    /// From a wrapper of the first type.
    Unbox(BasicType, BasicType),
}

pub(super) fn wrapper_name(type_: BasicType) -> Option<&'static str> {
    WRAPPERS.iter().find(|wrapper| wrapper.0 == type_).map(|wrapper| wrapper.1)
}

/// JLS §5.1.2, and the identity.
fn widens(from: BasicType, to: BasicType) -> bool {
    const ORDER: [BasicType; 6] = [Byte, Short, Int, Long, Float, Double];
    let rank = |type_| ORDER.iter().position(|&other| other == type_);
    from == to || matches!((rank(if from == Char { Int } else { from }), rank(to)), (Some(a), Some(b)) if a <= b)
}

impl Conversion {
    /// The conversion, if `LambdaMetafactory` surely allows it. Only a result may be `narrowed` by a cast.
    pub(super) fn between(from: ClassRef, to: ClassRef, narrowed: bool) -> Option<Conversion> {
        let is_named = |class: ClassRef, name: &str| class.is_boot() && class.name() == name.as_bytes();
        match (from.primitive(), to.primitive()) {
            _ if from == to => Some(Conversion::Identity),
            (None, None) if is_named(to, "java/lang/Object") => Some(Conversion::Identity),
            (None, None) => (narrowed || from.is_subtype_of(to)).then_some(Conversion::Cast(to)),
            (Some(from), Some(to)) => widens(from, to).then_some(Conversion::Widen(from, to)),
            (Some(from), None) => {
                let fits =
                    [wrapper_name(from)?, "java/lang/Object", "java/lang/Comparable"].map(|name| is_named(to, name));
                fits.contains(&true).then_some(Conversion::Box(from))
            }
            (None, Some(to)) => {
                let &(from, _) = WRAPPERS.iter().find(|wrapper| is_named(from, wrapper.1))?;
                widens(from, to).then_some(Conversion::Unbox(from, to))
            }
        }
    }

    pub(super) fn emit(self, code: &mut Assembler) {
        let wrapper = |type_| wrapper_name(type_).unwrap_or_default();
        match self {
            Conversion::Identity => {}
            Conversion::Cast(class) => code.with_class(opcode::CHECKCAST, class),
            Conversion::Box(type_) => {
                let descriptor = format!("({})L{};", erased(type_), wrapper(type_));
                code.call(opcode::INVOKESTATIC, wrapper(type_), "valueOf", &descriptor);
            }
            Conversion::Unbox(from, to) => {
                let (name, descriptor) = (format!("{}Value", from.java_name()), format!("(){}", erased(from)));
                code.call(opcode::INVOKEVIRTUAL, wrapper(from), &name, &descriptor);
                Conversion::Widen(from, to).emit(code);
            }
            Conversion::Widen(from, to) => match (from, to) {
                (Long, Float) => code.op(opcode::L2F),
                (Long, Double) => code.op(opcode::L2D),
                (Float, Double) => code.op(opcode::F2D),
                (Long | Float | Double, _) => {}
                (_, Long) => code.op(opcode::I2L),
                (_, Float) => code.op(opcode::I2F),
                (_, Double) => code.op(opcode::I2D),
                _ => {}
            },
        }
    }
}
