//! The lazy view of a `Code` attribute (JVMS §4.7.3).

use crate::attribute::{LineNumber, LocalVariable};
use crate::bytecode::Instructions;
use crate::reader::{Reader, record};
use crate::{Attributes, ConstantPool, Result, Table};

record! {
    /// An entry of the exception table. Positions are bytecode offsets.
    ExceptionHandler {
        /// The first covered instruction.
        start,
        /// The end of the covered range, exclusive.
        end,
        /// Where the handler starts.
        target,
        /// The pool index of the caught class, or zero to catch everything.
        catch_type,
    }
}

/// A method's code.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The greatest depth of the operand stack, in slots.
    pub max_stack: u16,
    /// The number of local variable slots.
    pub max_locals: u16,
    /// The instructions.
    pub bytecode: &'a [u8],
    pool: ConstantPool<'a>,
    /// The exception table and the attributes.
    tables: Reader<'a>,
}

impl<'a> Code<'a> {
    pub(crate) fn read(pool: ConstantPool<'a>, mut reader: Reader<'a>) -> Result<Self> {
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let bytecode = reader.take(length as usize)?;
        let tables = reader;
        reader.table::<ExceptionHandler>()?;
        Ok(Self { max_stack, max_locals, bytecode, pool, tables })
    }

    /// The constant pool of the method's class.
    pub fn pool(&self) -> ConstantPool<'a> {
        self.pool
    }

    /// The decoded instructions, each with its offset.
    pub fn instructions(&self) -> Instructions<'a> {
        Instructions::new(self.bytecode)
    }

    /// The exception table.
    pub fn handlers(&self) -> Table<'a, ExceptionHandler> {
        { self.tables }.table().unwrap_or_default()
    }

    /// The code's attributes.
    pub fn attributes(&self) -> Attributes<'a> {
        let mut reader = self.tables;
        // `read` has checked that the table is whole.
        let _ = reader.table::<ExceptionHandler>();
        Attributes::new(self.pool, reader)
    }

    /// The content of the first attribute called `name`.
    pub fn attribute(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.attributes().get(name)
    }

    /// The entries of every `LineNumberTable` (JVMS §4.7.12).
    pub fn line_numbers(&self) -> impl Iterator<Item = LineNumber> + use<'a> {
        self.attributes().tables(b"LineNumberTable")
    }

    /// The source line of the instruction at `bci`.
    ///
    /// As in HotSpot, the first entry that starts exactly there wins, or else the last of the nearest ones before it.
    pub fn line_number(&self, bci: u32) -> Option<u16> {
        let mut best: Option<LineNumber> = None;
        for entry in self.line_numbers() {
            if u32::from(entry.start) == bci {
                return Some(entry.line);
            }
            if u32::from(entry.start) < bci && best.is_none_or(|best| entry.start >= best.start) {
                best = Some(entry);
            }
        }
        best.map(|entry| entry.line)
    }

    /// The entries of every `LocalVariableTable` (JVMS §4.7.13).
    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable> + use<'a> {
        self.attributes().tables(b"LocalVariableTable")
    }

    /// The entries of every `LocalVariableTypeTable` (JVMS §4.7.14).
    pub fn local_variable_types(&self) -> impl Iterator<Item = LocalVariable> + use<'a> {
        self.attributes().tables(b"LocalVariableTypeTable")
    }
}
