//! Whatever verifies with `jsr` and `ret` must take the same paths once its subroutines are inlined.

use fastrand::Rng;
use jvm_classfile::ClassFile;
use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::FlatCode;

use crate::assemble::assemble;
use crate::reference;

/// A method whose subroutines nest, return several levels at once, and are left by `goto` and by exceptions.
pub fn program(random: &mut Rng) -> Vec<u8> {
    let count = random.usize(1..5);
    let mut body = String::from("iconst_0, istore 5,");
    for part in 0..=count {
        if part > 0 {
            let entry = random.choice(["", "iconst_0, swap,", "dup,", "iload_0, ifeq @, @:,"]).unwrap();
            let exit = if entry.ends_with("swap,") || entry == "dup," { "pop," } else { "" };
            body += &format!("s{part}:, {} astore {part}, {exit}", entry.replace('@', &format!("e{part}")));
        }
        for step in 0..3 {
            let (outer, place) = (random.usize(..=part), random.usize(..3));
            body += &format!("p{part}_{step}:,");
            body += &match random.u8(..12) {
                0..6 if part < count => format!("jsr s{},", random.usize(part + 1..=count)),
                6 | 7 => format!("iload_0, ifeq p{outer}_{place},"),
                8 if outer > 0 => format!("iload_0, ifeq r{outer},"),
                9 => random.choice(["fconst_0, fstore 5,", "iconst_0, istore 5,", "iinc 5 1,"]).unwrap().into(),
                10 => format!(
                    "goto n{part}_{step}, h{part}_{step}:, pop, n{part}_{step}:, catch p{part}_0 r{count} h{part}_{step},"
                ),
                _ => "nop,".into(),
            };
        }
        body += &match (part, random.u8(..8)) {
            (0, _) => "return,".into(),
            (_, 0) => format!("r{part}:, ret {},", random.usize(1..=part)),
            (_, 1) => format!("r{part}:, aconst_null, athrow,"),
            _ => format!("r{part}:, ret {part},"),
        };
    }
    assemble("49 java/lang/Object m (I)V 2 6", &body)
}

#[test]
fn inlining_keeps_every_path() {
    let (random, mut verified) = (&mut Rng::with_seed(7), 0);
    for _ in 0..3000 {
        let bytes = program(random);
        if reference::ours(&bytes).kind != "OK" {
            continue;
        }
        verified += 1;
        let file = ClassFile::parse(&bytes).unwrap();
        let code = file.method(0).code().unwrap();
        let listing = || jvm_classfile::disassemble(&bytes).unwrap();
        let inlined = FlatCode::new(&code).unwrap_or_else(|error| panic!("{error}\n{}", listing()));
        assert!(
            !inlined
                .instructions
                .iter()
                .any(|instruction| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)))
        );
        for seed in 0..10 {
            assert_eq!(
                trace(&inlined, seed),
                trace(&FlatCode::with_subroutines(&code).unwrap(), seed),
                "{}",
                listing()
            );
        }
    }
    assert!(verified > 1000, "{verified}");
}

/// Runs `code` with random branches and exceptions, and lists the offsets of the instructions that inlining keeps.
fn trace(code: &FlatCode, seed: u64) -> Vec<u32> {
    use Instruction::*;
    let (mut random, mut visited) = (Rng::with_seed(seed), Vec::new());
    let (mut pc, mut stack, mut locals) = (0, Vec::new(), [0; 6]);
    for _ in 0..10_000 {
        let (instruction, mut next) = (code.instructions[pc as usize], pc + 1);
        if !matches!(instruction, Goto(_) | Jsr(_) | Ret(_) | Null) {
            visited.push(code.bcis[pc as usize]);
            let handlers: Vec<_> = code.handlers.iter().filter(|handler| handler.covers(pc)).collect();
            if visited.len() == 100 {
                break;
            } else if let Some(handler) = random.choice(handlers).filter(|_| random.u8(..8) == 0) {
                (pc, stack) = (handler.target, vec![0]);
                continue;
            }
        }
        match instruction {
            Null | Int(_) | Float(_) | Load(..) => stack.push(0),
            Store(_, local) => locals[usize::from(local)] = stack.pop().unwrap(),
            Dup => stack.push(stack[stack.len() - 1]),
            Swap => stack.reverse(),
            Pop => _ = stack.pop(),
            If(_, target) => next = stack.pop().filter(|_| random.bool()).map_or(next, |_| target),
            Goto(target) => next = target,
            Jsr(target) => stack.push(std::mem::replace(&mut next, target)),
            Ret(local) => next = locals[usize::from(local)],
            Return(_) | Throw => break,
            _ => {}
        }
        pc = next;
    }
    visited
}
