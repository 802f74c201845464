//! Mutates valid classes, and compares verdicts with HotSpot's. `MUTANTS=200000` makes a long run.
//!
//! A mutant with another outcome is saved in `target/tmp`.

use fastrand::Rng;
use jvm_classfile::model::{Body, Class, Frame, FrameKind, VerificationType};
use jvm_classfile::opcode::{self, Operands};
use jvm_classfile::{ClassFile, bytecode, tag};

use crate::assemble::assemble;
use crate::reference::{self, SEEDS};
use crate::{cases, subroutines};

const BATCH: usize = 5000;

#[test]
fn mutants_get_hotspots_verdict() {
    let count = std::env::var("MUTANTS").map_or(BATCH, |count| count.parse().unwrap());
    let library: Vec<_> = SEEDS.values().filter(|bytes| bytes.len() < 6000).collect();
    let cases: Vec<_> = cases::cases().iter().map(|[_, header, body]| assemble(header, body)).collect();
    let (mut judged, mut accepted, mut other_class, mut other_words, mut unsound) = (0, 0, 0, 0, 0);
    let mut unlinkable = 0;
    for batch in 0..count.div_ceil(BATCH) {
        let random = &mut Rng::with_seed(batch as u64);
        let mutant = |_| match random.u8(..10) {
            0 => subroutines::program(random),
            1 => mutate(&subroutines::program(random), random),
            2 => mutate(&cases[random.usize(..cases.len())], random),
            _ => mutate(library[random.usize(..library.len())], random),
        };
        let mutants: Vec<_> = (0..BATCH).map(mutant).collect();
        for (number, (bytes, theirs)) in mutants.iter().zip(reference::hotspot(&mutants)).enumerate() {
            let ours = reference::ours(bytes);
            if theirs.kind == "Undefined" {
                continue;
            }
            // After its verifier has accepted a class, HotSpot rewrites subroutines, and gives up on some valid ones.
            if ours.kind == "OK" && theirs.message.starts_with("Illegal class file encountered") {
                unlinkable += 1;
                continue;
            }
            judged += 1;
            accepted += usize::from(theirs.kind == "OK");
            if ours.kind != theirs.kind {
                other_class += 1;
                std::fs::write(format!("{}/mutant-{batch}-{number}.class", env!("CARGO_TARGET_TMPDIR")), bytes)
                    .unwrap();
                unsound += usize::from(ours.kind == "OK");
            } else if ours.summary() != theirs.summary() && ours.kind != "NoClassDefFoundError" {
                other_words += 1;
            } else {
                continue;
            }
            println!(
                "{batch}/{number}: {}: {} | HotSpot: {}: {}",
                ours.kind,
                ours.summary(),
                theirs.kind,
                theirs.message
            );
        }
    }
    println!("{judged} judged, {accepted} valid, {other_class} with another outcome, {other_words} in other words");
    println!("{unlinkable} more pass HotSpot's verifier but not its subroutine rewriter");
    assert_eq!(unsound, 0, "accepted what HotSpot rejects");
    assert!(other_class * 1000 <= judged && other_words * 20 <= judged && accepted * 10 >= judged);
}

fn mutate(seed: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut class = Class::parse(seed).unwrap();
    let is_modern = class.pool.view().iter().any(|(_, constant)| constant.tag() >= tag::METHOD_HANDLE);
    if !is_modern && random.bool() {
        class.major = random.u16(48..=50);
    }
    let structural = random.u8(..3) > 0 && mutate_method(&mut class, random).is_some();
    let mut bytes = class.to_bytes().unwrap();
    if !structural {
        // Texts make up most of a file, so half of the changes go after them.
        let pool = ClassFile::parse(&bytes)
            .unwrap()
            .pool()
            .iter()
            .map(|(_, constant)| match constant {
                jvm_classfile::Constant::Utf8(text) => 3 + text.len(),
                _ => 3,
            })
            .sum();
        let start = if random.bool() { pool } else { 0 };
        let at = random.usize(start..bytes.len());
        bytes[at] = nudge(bytes[at], random);
    }
    bytes
}

fn nudge(byte: u8, random: &mut Rng) -> u8 {
    match random.u8(..4) {
        0 => random.u8(..),
        1 => byte ^ 1 << random.u8(..8),
        _ => byte.wrapping_add_signed(random.i8(-3..=3)),
    }
}

fn mutate_method(class: &mut Class, random: &mut Rng) -> Option<()> {
    let pool = class.pool.view();
    let method = random.choice(0..class.methods.len())?;
    let code = class.methods[method].code_mut()?;
    let starts: Vec<_> = bytecode::Instructions::new(&code.bytecode).flatten().map(|(bci, _)| bci as usize).collect();
    let at = random.choice(starts.iter().copied())?;
    let operands = |byte| opcode::info(byte).map(|row| row.operands);
    let alike = |index: u16, random: &mut Rng| {
        random.choice((1..pool.len() as u16).filter(|&other| pool.tag(other) == pool.tag(index)).collect::<Vec<_>>())
    };
    match random.u8(..8) {
        0 | 1 => {
            let same_shape = (0..=255).filter(|&byte| operands(byte) == operands(code.bytecode[at]));
            code.bytecode[at] = random.choice(same_shape.collect::<Vec<_>>())?;
        }
        2 | 3 if operands(code.bytecode[at]) == Some(Operands::Constant) => {
            let index = alike(u16::from_be_bytes([code.bytecode[at + 1], code.bytecode[at + 2]]), random)?;
            code.bytecode[at + 1..at + 3].copy_from_slice(&index.to_be_bytes());
        }
        4 if !code.handlers.is_empty() => {
            let handler = random.choice(code.handlers.iter_mut())?;
            *random.choice([&mut handler.start, &mut handler.end, &mut handler.target])? = at as u16;
        }
        5 => {
            let Frame { kind, .. } = code.attributes.iter_mut().find_map(|attribute| match &mut attribute.body {
                Body::StackMapTable(frames) => random.choice(frames.iter_mut()),
                _ => None,
            })?;
            use VerificationType::*;
            let new = random.choice([Top, Integer, Long, Null, UninitializedThis, Uninitialized(at as u16)])?;
            let new = if random.bool() { new } else { Object(alike(class.this_class, random)?) };
            match kind {
                FrameKind::Append(locals) | FrameKind::Full { locals, .. } => *random.choice(locals.iter_mut())? = new,
                _ => {
                    *kind =
                        random.choice([FrameKind::OneItem(new), FrameKind::Append(vec![new]), FrameKind::Chop(1)])?
                }
            }
        }
        _ => {
            let byte = random.choice(code.bytecode.iter_mut())?;
            *byte = nudge(*byte, random);
        }
    }
    Some(())
}
