//! Words a fault as HotSpot does.

use std::fmt::{Arguments, Display};

use jvm_classfile::descriptor::binary_name;
use jvm_classfile::opcode;

use super::{Checker, Declared, Edge};
use crate::context::Failure;
use crate::types::Type;
use crate::{ErrorKind, VerifyError};

#[derive(Clone, Copy)]
pub(super) enum Reason {
    Code,
    /// The type found, and the one expected.
    Type(Origin, Option<Origin>),
    Flags,
    Constant(u16),
    Local(usize),
    StackSize,
    Overflow,
    Underflow,
    MissingFrame,
    BadFrame(Declared),
}

/// A type and where it comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Local(usize, Type),
    Stack(usize, Type),
    DeclaredLocal(usize, Type),
    DeclaredStack(usize, Type),
    Pool(u16, Type),
    Signature(Type),
    Implicit(Type),
}

impl Checker<'_, '_, '_> {
    #[cold]
    pub(super) fn fail(&self, reason: Reason, message: impl Display) -> Box<Failure> {
        let frames = match reason {
            Reason::Type(Origin::Local(..) | Origin::Stack(..), _) | Reason::Overflow | Reason::Underflow => {
                self.current_frame(&self.frame.stack[..self.frame.mark], self.frame.this_uninitialized)
            }
            Reason::BadFrame(declared) => self.declared_frame("Current", declared),
            _ => String::new(),
        };
        self.report_at(self.bci, reason, message.to_string(), &frames)
    }

    /// The slot that was popped last has the wrong type.
    #[cold]
    pub(super) fn bad_operand(&self, expected: Option<Origin>, message: impl Display) -> Box<Failure> {
        let depth = self.frame.depth;
        self.fail(Reason::Type(Origin::Stack(depth, self.frame.stack[depth]), expected), message)
    }

    /// As [`Self::bad_operand`], with a message that names the instruction.
    #[cold]
    pub(super) fn bad_operand_here(&self, expected: Option<Origin>) -> Box<Failure> {
        let mnemonic = opcode::info(self.operand(0)).map_or("", |row| row.mnemonic);
        self.bad_operand(expected, format_args!("Bad type on operand stack in {mnemonic}"))
    }

    #[cold]
    pub(super) fn bad_constant(&self, index: u16) -> Box<Failure> {
        let in_range = (1..self.context.pool.len()).contains(&index.into());
        let fault = if in_range { "Illegal type at constant pool entry" } else { "Illegal constant pool index" };
        self.fail(
            Reason::Constant(index),
            format_args!("{fault} {index} in class {}", binary_name(self.context.class_name)),
        )
    }

    /// The current frame is not assignable to a declared one.
    #[cold]
    pub(super) fn mismatch(&self, reason: Reason, declared: Declared, edge: Edge) -> Box<Failure> {
        let target = declared.offset;
        let message = match edge {
            Edge::FallThrough => "Instruction type does not match stack map".to_owned(),
            Edge::Branch => format!("Inconsistent stackmap frames at branch target {target}"),
            Edge::Exception(..) => format!("Stack map does not match the one at exception handler {target}"),
        };
        let current = match edge {
            Edge::Exception(caught, this_uninitialized) => self.current_frame(&[caught], this_uninitialized),
            _ => self.current_frame(&self.frame.stack[..self.frame.mark], self.frame.this_uninitialized),
        };
        self.report_at(target, reason, message, &(current + &self.declared_frame("Stackmap", declared)))
    }

    #[cold]
    pub(super) fn malformed(&self, message: Arguments) -> Box<Failure> {
        let message = format!("{message} in method '{}'", self.context.method_name(self.method));
        Box::new(Failure::Rejected(VerifyError::new(ErrorKind::ClassFormat, self.method, message)))
    }

    fn report_at(&self, bci: u32, reason: Reason, message: String, frames: &str) -> Box<Failure> {
        let mut error = VerifyError::new(ErrorKind::Verify, self.method, message);
        let reason = match reason {
            Reason::Code => "Error exists in the bytecode".to_owned(),
            Reason::Type(found, expected) => {
                let (found, expected) = (self.origin(found), expected.map(|origin| self.origin(origin)));
                let reason = match &expected {
                    Some((name, place)) => format!("Type {}{} is not assignable to {name}{place}", found.0, found.1),
                    None => format!("Invalid type: {}{}", found.0, found.1),
                };
                (error.0.found, error.0.expected) = (Some(found.0), expected.map(|origin| origin.0));
                reason
            }
            Reason::Flags => "Current frame's flags are not assignable to stack map frame's.".to_owned(),
            Reason::Constant(index) => format!("Constant pool index {index} is invalid"),
            Reason::Local(index) => format!("Local index {index} is invalid"),
            Reason::StackSize => "Current frame's stack size doesn't match stackmap.".to_owned(),
            Reason::Overflow => "Exceeded max stack size.".to_owned(),
            Reason::Underflow => "Attempt to pop empty stack.".to_owned(),
            Reason::MissingFrame => "Expected stackmap frame at this location.".to_owned(),
            Reason::BadFrame(_) => "Invalid stackmap specification.".to_owned(),
        };
        error.locate(self.context.class_name, self.code.bytecode, bci);
        let tables = self.bytecode_dump() + &self.handler_table() + &self.stack_map_table();
        error.0.message += &format!("  Reason:\n    {reason}\n{frames}{tables}");
        Box::new(Failure::Rejected(error))
    }

    /// The type's name, and its place.
    fn origin(&self, origin: Origin) -> (String, String) {
        let (of, place) = match origin {
            Origin::Local(index, of) => (of, format!(" (current frame, locals[{index}])")),
            Origin::Stack(index, of) => (of, format!(" (current frame, stack[{index}])")),
            Origin::DeclaredLocal(index, of) => (of, format!(" (stack map, locals[{index}])")),
            Origin::DeclaredStack(index, of) => (of, format!(" (stack map, stack[{index}])")),
            Origin::Pool(index, of) => (of, format!(" (constant pool {index})")),
            Origin::Signature(of) => (of, " (from method signature)".to_owned()),
            Origin::Implicit(of) => (of, String::new()),
        };
        (self.context.describe(of), place)
    }

    fn current_frame(&self, stack: &[Type], this_uninitialized: bool) -> String {
        self.frame_text("Current", self.bci, this_uninitialized, &self.frame.locals[..self.frame.local_count], stack)
    }

    fn declared_frame(&self, title: &str, declared: Declared) -> String {
        let mut locals: Vec<_> = self.map.locals_reversed(declared).map(|(_, local)| local).collect();
        locals.reverse();
        self.frame_text(title, declared.offset, declared.this_uninitialized, &locals, self.map.stack(declared))
    }

    fn frame_text(&self, title: &str, bci: u32, this_uninitialized: bool, locals: &[Type], stack: &[Type]) -> String {
        /// Long names in many slots would make the text far larger than the class.
        const MAX_LIST_BYTES: usize = 1 << 20;
        let list = |types: &[Type]| {
            let mut text = String::new();
            for &of in types {
                if text.len() > MAX_LIST_BYTES {
                    return text + ", ...";
                }
                text += if text.is_empty() { " " } else { ", " };
                text += &self.context.describe(of);
            }
            text
        };
        let (flags, locals, stack) =
            (if this_uninitialized { " flagThisUninit" } else { "" }, list(locals), list(stack));
        format!(
            "  {title} Frame:\n    bci: @{bci}\n    flags: {{{flags} }}\n    locals: {{{locals} }}\n    stack: {{{stack} }}\n"
        )
    }

    fn bytecode_dump(&self) -> String {
        let bytecode = self.code.bytecode;
        let mut text = "  Bytecode:\n".to_owned();
        for row in (0..=bytecode.len()).step_by(16) {
            text += &format!("    {row:07x}:");
            for offset in row..row + 16 {
                text += if offset % 2 == 0 { " " } else { "" };
                text += &bytecode.get(offset).map_or("  ".to_owned(), |byte| format!("{byte:02x}"));
            }
            text += "\n";
        }
        text
    }

    fn handler_table(&self) -> String {
        let rows = self
            .code
            .handlers()
            .map(|row| format!("    bci [{}, {}] => handler: {}\n", row.start, row.end, row.target));
        let rows: String = rows.collect();
        if rows.is_empty() { rows } else { format!("  Exception Handler Table:\n{rows}") }
    }

    /// The table as it is encoded, up to the first frame that cannot be read.
    fn stack_map_table(&self) -> String {
        let Some([high, low, data @ ..]) = self.code.attribute(b"StackMapTable") else { return String::new() };
        let (mut data, mut offset) = (data, -1);
        let rows = (0..u16::from_be_bytes([*high, *low])).map_while(|_| encoded_frame(&mut data, &mut offset));
        rows.fold("  Stackmap Table:\n".to_owned(), |text, row| text + "    " + &row + "\n")
    }
}

fn encoded_frame(data: &mut &[u8], offset: &mut i64) -> Option<String> {
    let kind = *data.split_off_first()?;
    *offset += 1 + i64::from(if kind < 128 { u16::from(kind % 64) } else { u16(data)? });
    Some(match kind {
        0..64 => format!("same_frame(@{offset})"),
        64..128 => format!("same_locals_1_stack_item_frame(@{offset},{})", encoded_types(data, 1)?),
        128..247 => return None,
        247 => format!("same_locals_1_stack_item_extended(@{offset},{})", encoded_types(data, 1)?),
        248..251 => format!("chop_frame(@{offset},{})", 251 - kind),
        251 => format!("same_frame_extended(@{offset})"),
        252..255 => format!("append_frame(@{offset},{})", encoded_types(data, u16::from(kind - 251))?),
        255 => {
            let mut list = || u16(data).and_then(|count| encoded_types(data, count));
            format!("full_frame(@{offset},{{{}}},{{{}}})", list()?, list()?)
        }
    })
}

fn encoded_types(data: &mut &[u8], count: u16) -> Option<String> {
    const SIMPLE: [&str; 7] = ["Top", "Integer", "Float", "Double", "Long", "Null", "UninitializedThis"];
    let types = (0..count).map(|_| match *data.split_off_first()? {
        7 => Some(format!("Object[#{}]", u16(data)?)),
        8 => Some(format!("Uninitialized[#{}]", u16(data)?)),
        tag => Some(SIMPLE.get(usize::from(tag)).map_or_else(|| format!("BAD:{tag}"), |&name| name.to_owned())),
    });
    Some(types.collect::<Option<Vec<_>>>()?.join(","))
}

fn u16(data: &mut &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes([*data.split_off_first()?, *data.split_off_first()?]))
}
