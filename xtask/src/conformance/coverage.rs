//! Checks that the opcode fixtures leave no instruction out.

use std::collections::BTreeSet;

use anyhow::Result;
use jvm_classfile::{ClassFile, opcode};

use crate::cache::read_tree;
use crate::javac::Built;

pub(super) const GROUP: &str = "opcodes";

/// The mnemonics of the instructions that occur in no class of the group. The shared helper classes do not count.
pub(super) fn missing_opcodes(built: &Built) -> Result<Vec<&'static str>> {
    let mut seen = BTreeSet::new();
    for (_, folder) in built.iter().filter(|(name, _)| name.split('/').next() == Some(GROUP)) {
        for (_, bytes) in read_tree(folder)?.into_iter().filter(|(path, _)| !path.starts_with("support")) {
            for code in ClassFile::parse(bytes)?.methods().filter_map(|method| method.code()) {
                for instruction in code.instructions() {
                    let (bci, _) = instruction?;
                    seen.insert(code.bytecode[bci as usize]);
                }
            }
        }
    }
    let unseen = (0..=opcode::JSR_W).filter(|opcode| !seen.contains(opcode));
    Ok(unseen.filter_map(opcode::info).map(|info| info.mnemonic).collect())
}
