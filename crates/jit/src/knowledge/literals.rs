//! The numbers that a class file itself gives to its static fields.

use jvm_classfile::Constant;
use jvm_classfile::bytecode::Instruction;
use jvm_runtime::{BasicType, ClassRef, FieldRef};

/// Each static field to which the initialiser assigns a literal, or an array of a literal length, with that number.
pub(super) struct Literals(Vec<(Box<[u8]>, u64)>);

pub(super) fn bits_of(constant: &Constant<'_>) -> Option<u64> {
    match *constant {
        Constant::Integer(value) => Some(i64::from(value) as u64),
        Constant::Long(value) => Some(value as u64),
        Constant::Float(value) => Some(value.to_bits().into()),
        Constant::Double(value) => Some(value.to_bits()),
        _ => None,
    }
}

impl Literals {
    pub(super) fn of(class: ClassRef) -> Literals {
        let code = class.declared_method(b"<clinit>", b"()V").and_then(|method| method.flat_code().ok());
        let instructions = code.as_ref().map_or(&[][..], |code| &code.instructions);
        let pushed = |instruction: &Instruction| match *instruction {
            Instruction::Int(value) => Some(i64::from(value) as u64),
            Instruction::Long(value) => Some(i64::from(value) as u64),
            Instruction::Float(value) => Some(f32::from(value).to_bits().into()),
            Instruction::Double(value) => Some(f64::from(value).to_bits()),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => bits_of(&class.pool().get(index).ok()?),
            _ => None,
        };
        let assignment = |pc: usize| {
            let Instruction::PutStatic(index) = instructions[pc] else { return None };
            let number = pushed(source_of(&instructions[..pc])?)?;
            Some((class.pool().member_ref(index).ok()?.name.into(), number))
        };
        Literals((0..instructions.len()).filter_map(assignment).collect())
    }

    /// Whether the class file gives the field this value, or an array of this length.
    pub(super) fn has(&self, field: FieldRef, number: u64) -> bool {
        let is_wide = matches!(field.basic_type(), BasicType::Long | BasicType::Double);
        let is_same = |literal: u64| if is_wide { literal == number } else { literal as u32 == number as u32 };
        let class = field.class();
        let initial = field.member().constant_value().and_then(|index| bits_of(&class.pool().get(index).ok()?));
        initial.is_some_and(is_same)
            || self.0.iter().any(|(name, literal)| **name == *field.name() && is_same(*literal))
    }
}

/// The instruction that pushes the value which `code` ends with, or the length of the array which it makes and fills.
fn source_of(mut code: &[Instruction]) -> Option<&Instruction> {
    use Instruction::{ArrayStore, Dup, NewArray, NewPrimitiveArray};
    while let [before @ .., Dup, _index, _value, ArrayStore(_)] = code {
        code = before;
    }
    match code {
        [.., length, NewArray(_) | NewPrimitiveArray(_)] => Some(length),
        _ => code.last(),
    }
}
