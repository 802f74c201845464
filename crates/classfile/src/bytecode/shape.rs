//! Decodes the instructions whose only operand, if any, lies in the two bytes after the opcode.
//!
//! Most are of that kind. Their order cannot be predicted, so each form is built and one is selected, without branches.

use std::hint::select_unpredictable;

use super::Instruction;
use crate::opcode::{self, Opcode, Operands};

#[derive(Clone, Copy)]
struct Shape {
    template: Instruction,
    /// The template if that takes an index, and otherwise any instruction that does.
    indexed: Instruction,
    /// The same for a constant or a branch target.
    numbered: Instruction,
    /// Zero for an opcode of another kind.
    size: u32,
    /// The bits after a one-byte operand.
    shift: u8,
    takes_number: bool,
    is_branch: bool,
}

static SHAPES: [Shape; 256] = {
    let (template, indexed, numbered) = (Instruction::Nop, Instruction::Ldc(0), Instruction::Goto(0));
    let other = Shape { template, indexed, numbered, size: 0, shift: 0, takes_number: false, is_branch: false };
    let mut shapes = [other; _];
    let mut byte = 0;
    while let Some(&Opcode { operands, template, .. }) = opcode::info(byte) {
        let index = Shape { indexed: template, ..other };
        let number = Shape { numbered: template, takes_number: true, ..other };
        shapes[byte as usize] = match operands {
            Operands::None => Shape { template, size: 1, ..other },
            Operands::ShortConstant | Operands::Local => Shape { size: 2, shift: 8, ..index },
            Operands::Constant => Shape { size: 3, ..index },
            Operands::Call => Shape { size: 5, ..index },
            Operands::Byte => Shape { size: 2, shift: 8, ..number },
            Operands::Short => Shape { size: 3, ..number },
            Operands::Branch => Shape { size: 3, is_branch: true, ..number },
            _ => other,
        };
        byte += 1;
    }
    shapes
};

/// The instruction that starts `rest`, and its size. None if it is of another kind, or cut short.
#[inline(always)]
pub(super) fn decode(rest: &[u8], bci: u32) -> Option<(Instruction, u32)> {
    let (byte, operand) = match *rest {
        [byte, high, low, ..] => (byte, u16::from_be_bytes([high, low])),
        [byte, high] => (byte, u16::from_be_bytes([high, 0])),
        [byte] => (byte, 0),
        [] => return None,
    };
    let shape = &SHAPES[usize::from(byte)];
    if !(1..=rest.len()).contains(&(shape.size as usize)) {
        return None;
    }
    let base = select_unpredictable(shape.is_branch, bci, 0);
    let numbered = shape.numbered.with_number(base.wrapping_add_signed(i32::from(operand as i16) >> shape.shift));
    let indexed = shape.indexed.with_index((u32::from(operand) >> shape.shift) as u16);
    let instruction = select_unpredictable(shape.size == 1, shape.template, indexed);
    Some((select_unpredictable(shape.takes_number, numbered, instruction), shape.size))
}

#[cfg(test)]
mod tests {
    use crate::bytecode::{decode, decode_any};

    #[test]
    fn agrees_with_the_general_decoder() {
        const EDGES: [u8; 5] = [0, 1, 0x7F, 0x80, 0xFF];
        for byte in 0..=u8::MAX {
            for (high, low) in EDGES.into_iter().flat_map(|high| EDGES.map(|low| (high, low))) {
                let bytecode = [0, 0, byte, high, low, 3, 0, 0];
                for code in (0..=bytecode.len()).map(|length| &bytecode[..length]) {
                    assert_eq!(decode(code, 2), decode_any(code, 2), "{code:?}");
                }
            }
        }
    }
}
