//! Whether a method keeps to structured locking (JVMS §2.11.10).

use jvm_classfile::ConstantPool;
use jvm_classfile::bytecode::{BinaryOp, Instruction};
use jvm_classfile::flat::FlatCode;

use crate::Pc;

/// Whether each instruction is always reached with the same number of monitors entered, and the method is always left
/// with none. Compilers emit only such code. The interpreter checks any other at run time, and it is never compiled.
pub fn has_balanced_monitors(code: &FlatCode, pool: ConstantPool<'_>) -> bool {
    use Instruction::*;
    if !code.instructions.iter().any(|instruction| matches!(instruction, MonitorEnter | MonitorExit)) {
        return true;
    }
    let mut depths: Vec<Option<u32>> = vec![None; code.instructions.len()];
    let mut pending: Vec<(Pc, u32)> = vec![(0, 0)];
    while let Some((pc, depth)) = pending.pop() {
        let Some(known) = depths.get_mut(pc as usize) else { return false };
        match known.replace(depth) {
            Some(earlier) if earlier == depth => continue,
            Some(_) => return false,
            None => {}
        }
        let instruction = code.instructions[pc as usize];
        if can_throw(instruction) {
            let catches_all = |catch_type| catch_type == 0 || pool.class_name(catch_type) == Ok(b"java/lang/Throwable");
            let mut handlers = code.handlers.iter().filter(|handler| handler.covers(pc));
            let caught = handlers.any(|handler| {
                pending.push((handler.target, depth));
                catches_all(handler.catch_type)
            });
            if !caught && depth > 0 {
                return false;
            }
        }
        let after = match (instruction, depth) {
            (MonitorExit, 0) | (Return(_), 1..) => return false,
            (MonitorExit, _) => depth - 1,
            (MonitorEnter, _) => depth + 1,
            _ => depth,
        };
        if let Switch(index) = instruction {
            pending.extend(code.switches[index as usize].targets().map(|target| (target, after)));
        }
        pending.extend(
            instruction.target().into_iter().chain(instruction.falls_through().then_some(pc + 1)).map(|to| (to, after)),
        );
    }
    true
}

/// A `monitorexit` that has its `monitorenter` does not throw.
fn can_throw(instruction: Instruction) -> bool {
    use Instruction::*;
    matches!(
        instruction,
        Ldc(_)
            | Ldc2(_)
            | ArrayLoad(_)
            | ArrayStore(_)
            | Binary(_, BinaryOp::Div | BinaryOp::Rem)
            | GetStatic(_)
            | PutStatic(_)
            | GetField(_)
            | PutField(_)
            | Invoke(..)
            | InvokeDynamic(_)
            | New(_)
            | NewPrimitiveArray(_)
            | NewArray(_)
            | MultiNewArray(..)
            | ArrayLength
            | Throw
            | CheckCast(_)
            | InstanceOf(_)
            | MonitorEnter
    )
}
