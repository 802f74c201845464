//! Telling the methods that redefinition has changed from those that it has only copied.

use jvm_classfile::bytecode::Instruction;
use jvm_classfile::{Constant, ConstantPool};

use crate::MethodRef;

/// Whether the newest version of the method differs from this one in more than the numbers of its constants.
pub fn is_obsolete(method: MethodRef) -> bool {
    let newest = method.newest();
    method != newest && (newest.is_deleted() || method.kind() != newest.kind() || !have_same_code(method, newest))
}

fn have_same_code(old: MethodRef, new: MethodRef) -> bool {
    let (Ok(first), Ok(second)) = (old.flat_code(), new.flat_code()) else { return old.code_size() == new.code_size() };
    let pools = [old.origin().pool(), new.origin().pool()];
    let agree =
        |(&(mut a), &(mut b)): (&Instruction, &Instruction)| match (take_constant(&mut a), take_constant(&mut b)) {
            (Some(first), Some(second)) => a == b && are_equal(pools, first, second),
            _ => a == b,
        };
    first.bcis == second.bcis
        && first.switches == second.switches
        && first.instructions.iter().zip(&second.instructions).all(agree)
}

/// The number of the instruction's constant, for which it gets zero.
fn take_constant(instruction: &mut Instruction) -> Option<u16> {
    use Instruction::*;
    match instruction {
        Ldc(index)
        | Ldc2(index)
        | GetStatic(index)
        | PutStatic(index)
        | GetField(index)
        | PutField(index)
        | Invoke(_, index)
        | InvokeDynamic(index)
        | New(index)
        | NewArray(index)
        | MultiNewArray(index, _)
        | CheckCast(index)
        | InstanceOf(index) => Some(std::mem::take(index)),
        _ => None,
    }
}

fn are_equal(pools: [ConstantPool<'_>; 2], first: u16, second: u16) -> bool {
    use Constant::*;
    let same = |a, b| are_equal(pools, a, b);
    let (Ok(first), Ok(second)) = (pools[0].get(first), pools[1].get(second)) else { return false };
    match (first, second) {
        (Utf8(a), Utf8(b)) => a == b,
        (Integer(a), Integer(b)) => a == b,
        (Long(a), Long(b)) => a == b,
        (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
        (Double(a), Double(b)) => a.to_bits() == b.to_bits(),
        (Class(a), Class(b)) | (String(a), String(b)) | (MethodType(a), MethodType(b)) => same(a, b),
        (FieldRef { class: a, name_and_type: c }, FieldRef { class: b, name_and_type: d })
        | (MethodRef { class: a, name_and_type: c }, MethodRef { class: b, name_and_type: d })
        | (InterfaceMethodRef { class: a, name_and_type: c }, InterfaceMethodRef { class: b, name_and_type: d })
        | (NameAndType { name: a, descriptor: c }, NameAndType { name: b, descriptor: d }) => same(a, b) && same(c, d),
        (MethodHandle { kind: c, reference: a }, MethodHandle { kind: d, reference: b }) => c == d && same(a, b),
        (Dynamic { name_and_type: a, .. }, Dynamic { name_and_type: b, .. })
        | (InvokeDynamic { name_and_type: a, .. }, InvokeDynamic { name_and_type: b, .. }) => same(a, b),
        _ => false,
    }
}
