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
    let mut next = SmallVec::new();
    if instruction.falls_through() && pc + 1 < code.instructions.len() {
        next.push(pc + 1);
    }
    if let Some(target) = instruction.target() {
        next.push(target as usize);
    }
    next
}

/// The name of the method that an instruction calls, with its class.
pub(crate) fn callee<'a>(instruction: Instruction, pool: ConstantPool<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let Instruction::Invoke(_, index) = instruction else { return None };
    pool.member_ref(index).ok().map(|method| (method.class_name, method.name))
}

/// For each instruction, whether the method can return from there, and need not throw or end the process.
pub(crate) fn can_return(code: &FlatCode, ends_process: impl Fn(usize) -> bool) -> Vec<bool> {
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
                Instruction::Invoke(..) if ends_process(pc) => false,
                _ => successors(code, pc).iter().inspect(|&&next| has_loop |= next <= pc).any(|&next| can[next]),
            };
            has_changed |= can[pc];
        }
        if !(has_changed && has_loop) {
            break;
        }
    }
    can
}

/// Whether a handler at once gives its exception, or its text, to a method that is no debug log, and whose name starts
/// with none of `quiet`.
pub(crate) fn hands_on(code: &FlatCode, pool: ConstantPool<'_>, handler: &Handler, quiet: &[&str]) -> bool {
    use Instruction::{GetStatic, Invoke, Load, PutField, PutStatic, Store};
    const NEAR: usize = 24;
    let code = code.instructions.get(handler.target as usize..).unwrap_or_default();
    let Some(&Store(kind, local)) = code.first() else { return false };
    let straight = code.iter().take(NEAR).take_while(|it| it.falls_through());
    let names_level = |it: &Instruction| matches!(*it, GetStatic(index) if pool.member_ref(index).is_ok_and(|field| matches!(field.name, b"FINE" | b"FINER" | b"FINEST" | b"DEBUG" | b"TRACE")));
    if straight.clone().any(names_level) {
        return false;
    }
    let own = straight.enumerate().take_while(|&(at, it)| at == 0 || *it != Store(kind, local)).map(|(_, it)| it);
    let mut later = own.skip_while(|&&it| it != Load(kind, local));
    let makes_text =
        |call| matches!(callee(call, pool), Some((_, b"append" | b"toString" | b"getMessage" | b"valueOf")));
    let call = later.find(|&&it| matches!(it, Invoke(..) | Store(..) | PutField(_) | PutStatic(_)) && !makes_text(it));
    let is_quiet =
        |name: &[u8]| ["trace", "debug", "fine"].iter().chain(quiet).any(|start| name.starts_with(start.as_bytes()));
    call.and_then(|&call| callee(call, pool)).is_some_and(|(_, name)| !is_quiet(name))
}

/// If a handler takes any exception and lets only that one out, as with `finally` and try-with-resources: which
/// instructions belong to it.
pub(crate) fn passage(code: &FlatCode, pool: ConstantPool<'_>, handler: &Handler) -> Option<Vec<bool>> {
    use Instruction::{Load, Return, Store, Throw};
    if handler.catch_type != 0 && pool.class_name(handler.catch_type) != Ok(b"java/lang/Throwable") {
        return None;
    }
    let start = handler.target as usize;
    let &Store(Kind::Ref, local) = code.instructions.get(start)? else { return None };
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
            Store(_, other) if holders.contains(&other) => return None,
            Throw | Return(_) => return None,
            _ => {}
        }
        pending.extend(successors(code, pc));
    }
    is_thrown.then_some(seen)
}
