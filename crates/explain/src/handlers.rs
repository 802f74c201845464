//! What a method's exception handlers do with what they catch.

use jvm_classfile::ConstantPool;
use jvm_classfile::bytecode::{Instruction, Kind};
use jvm_classfile::flat::{FlatCode, Handler};
use smallvec::SmallVec;

/// Where control goes from an instruction that throws nothing.
pub(crate) fn successors(code: &FlatCode, pc: usize) -> SmallVec<[usize; 2]> {
    let instruction = code.instructions[pc];
    if let Instruction::Switch(index) = instruction {
        return code.switches[index as usize].targets().map(|target| target as usize).collect();
    }
    let next = Some(pc + 1).filter(|&next| instruction.falls_through() && next < code.instructions.len());
    next.into_iter().chain(instruction.target().map(|target| target as usize)).collect()
}

/// The name of the method that an instruction calls, with its class.
pub(crate) fn callee<'a>(instruction: Instruction, pool: ConstantPool<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let Instruction::Invoke(_, index) = instruction else { return None };
    pool.member_ref(index).ok().map(|method| (method.class_name, method.name))
}

/// For each instruction, whether the method can return from there, and need not throw or end the process.
pub(crate) fn can_return(code: &FlatCode, pool: ConstantPool<'_>) -> Vec<bool> {
    /// Each finds the ways out of loops that are nested one level deeper.
    const MOST_PASSES: usize = 16;
    let mut can = vec![false; code.instructions.len()];
    for _ in 0..MOST_PASSES {
        let (mut has_changed, mut has_loop) = (false, false);
        for pc in (0..can.len()).rev() {
            if can[pc] {
                continue;
            }
            can[pc] = match code.instructions[pc] {
                Instruction::Return(_) => true,
                call if matches!(
                    callee(call, pool),
                    Some((b"java/lang/System" | b"java/lang/Runtime", b"exit" | b"halt"))
                ) =>
                {
                    false
                }
                _ => successors(code, pc).into_iter().inspect(|&next| has_loop |= next <= pc).any(|next| can[next]),
            };
            has_changed |= can[pc];
        }
        if !(has_changed && has_loop) {
            break;
        }
    }
    can
}

/// Whether all that leaves a handler is the exception that entered it, as with try-with-resources.
pub(crate) fn only_passes_on(code: &FlatCode, handler: &Handler) -> bool {
    use Instruction::{Load, Return, Store, Throw};
    let start = handler.target as usize;
    let Some(&Store(Kind::Ref, local)) = code.instructions.get(start) else { return false };
    let (mut seen, mut pending) = (vec![false; code.instructions.len()], successors(code, start).to_vec());
    let (mut holders, mut is_thrown) = (vec![local], false);
    while let Some(pc) = pending.pop() {
        if std::mem::replace(&mut seen[pc], true) {
            continue;
        }
        let is_loaded = pc > 0 && matches!(code.instructions[pc - 1], Load(Kind::Ref, from) if holders.contains(&from));
        match code.instructions[pc] {
            Throw if is_loaded => is_thrown = true,
            Store(Kind::Ref, copy) if is_loaded => holders.push(copy),
            Store(_, other) if holders.contains(&other) => return false,
            Throw | Return(_) => return false,
            _ => {}
        }
        pending.extend(successors(code, pc));
    }
    is_thrown
}
