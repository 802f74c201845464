//! Prints instructions and stack maps.

use super::Printer;
use crate::access::STATIC;
use crate::bytecode::{Instruction, Instructions, SwitchTable};
use crate::model::{Code, Frame, FrameKind, Member, VerificationType};
use crate::opcode::{self, Operands};
use crate::reader::u16_at;
use crate::signature::join;
use crate::{ExceptionHandler, descriptor};

impl Printer<'_> {
    pub(super) fn code(&mut self, code: &Code, method: &Member) {
        let parameters = descriptor::parameters(self.utf8(method.descriptor).unwrap_or_default()).count();
        let arguments = parameters + usize::from(method.access & STATIC == 0);
        emit!(self, "stack={}, locals={}, args_size={arguments}", code.max_stack, code.max_locals);
        for decoded in Instructions::new(&code.bytecode) {
            match decoded {
                Ok((bci, instruction)) => self.instruction(&code.bytecode, bci, instruction),
                Err(error) => emit!(self, "error: {error}"),
            }
        }
        if !code.handlers.is_empty() {
            self.section("Exception table:", |this| {
                this.line(" from    to  target type");
                for &ExceptionHandler { start, end, target, catch_type } in &code.handlers {
                    let caught =
                        if catch_type == 0 { "any".to_owned() } else { format!("Class {}", this.value(catch_type)) };
                    emit!(this, " {start:5} {end:5} {target:5}   {caught}");
                }
            });
        }
        self.attributes(&code.attributes, None);
    }

    fn instruction(&mut self, bytecode: &[u8], bci: u32, instruction: Instruction) {
        use Instruction::*;
        let bytes = &bytecode[bci as usize..];
        let wide = bytes[0] == opcode::WIDE;
        let Some(row) = opcode::info(bytes[usize::from(wide)]) else { return };
        let head = format!("{bci:4}: {:<13}", row.mnemonic.to_owned() + if wide { "_w" } else { "" });
        let index = u16_at(bytes, 1);
        match (row.operands, instruction) {
            (Operands::None, _) => self.line(&head),
            (Operands::ShortConstant, _) => emit!(self, "{} #{}", head, bytes[1]; self.operand(bytes[1].into())),
            (Operands::Constant, _) => emit!(self, "{} #{}", head, index; self.operand(index)),
            (Operands::Call | Operands::Dimensions, _) => {
                emit!(self, "{} #{},  {}", head, index, bytes[3]; self.operand(index))
            }
            (_, Int(value)) => emit!(self, "{head} {value}"),
            (_, Load(_, local) | Store(_, local) | Ret(local)) => emit!(self, "{head} {local}"),
            (_, Increment(local, step)) => emit!(self, "{head} {local}, {step}"),
            (_, NewPrimitiveArray(element)) => emit!(self, "{head}  {}", element.java_name()),
            (_, Switch(_)) => SwitchTable::at(bytecode, bci).into_iter().for_each(|table| self.switch(&head, table)),
            _ => emit!(self, "{head} {}", instruction.target().unwrap_or(0) as i32),
        }
    }

    fn switch(&mut self, head: &str, table: SwitchTable) {
        match (table.low, table.cases().last()) {
            (Some(low), Some((high, _))) => emit!(self, "{head} {{ // {low} to {high}"),
            _ => emit!(self, "{head} {{ // {}", table.cases().len()),
        }
        for (key, target) in table.cases() {
            emit!(self, "{key:18}: {}", target as i32);
        }
        emit!(self, "{:>18}: {}", "default", table.default as i32);
        self.line("      }");
    }

    pub(super) fn frame(&mut self, frame: &Frame) {
        let (name, locals, stack) = match &frame.kind {
            FrameKind::Same => ("same", None, None),
            FrameKind::SameExtended => ("same_frame_extended", None, None),
            FrameKind::OneItem(item) => ("same_locals_1_stack_item", None, Some(std::slice::from_ref(item))),
            FrameKind::OneItemExtended(item) => {
                ("same_locals_1_stack_item_frame_extended", None, Some(std::slice::from_ref(item)))
            }
            FrameKind::Chop(_) => ("chop", None, None),
            FrameKind::Append(locals) => ("append", Some(&locals[..]), None),
            FrameKind::Full { locals, stack } => ("full_frame", Some(&locals[..]), Some(&stack[..])),
        };
        let tag = frame.tag().unwrap_or(0);
        self.section(&format!("frame_type = {tag} /* {name} */"), |this| {
            if tag >= 128 {
                emit!(this, "offset_delta = {}", frame.delta);
            }
            for (title, types) in [("locals", locals), ("stack", stack)] {
                match types {
                    Some([]) => emit!(this, "{title} = []"),
                    Some(types) => {
                        emit!(this, "{title} = [ {} ]", join(types.iter().map(|&of| this.frame_type(of)), ", "))
                    }
                    None => {}
                }
            }
        });
    }

    fn frame_type(&self, of: VerificationType) -> String {
        match of {
            VerificationType::Top => "top".into(),
            VerificationType::Integer => "int".into(),
            VerificationType::Float => "float".into(),
            VerificationType::Double => "double".into(),
            VerificationType::Long => "long".into(),
            VerificationType::Null => "null".into(),
            VerificationType::UninitializedThis => "this".into(),
            VerificationType::Object(class) => self.operand(class),
            VerificationType::Uninitialized(offset) => format!("uninitialized {offset}"),
        }
    }
}
