//! Decodes a `StackMapTable` (JVMS §4.7.4).

use jvm_classfile::opcode;

use super::Checker;
use super::report::Reason;
use crate::context::{Failure, Result};
use crate::types::Type;
use crate::{ErrorKind, VerifyError};

/// A method's declared frames.
///
/// Locals form a tree in which each points at the one before it. Frames share their common prefixes, so the table takes
/// memory in proportion to its size in the file.
#[derive(Default)]
pub(super) struct StackMap {
    pub(super) frames: Vec<Declared>,
    locals: Vec<(Type, u32)>,
    stacks: Vec<Type>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Declared {
    pub(super) offset: u32,
    pub(super) local_count: u32,
    pub(super) depth: u32,
    pub(super) this_uninitialized: bool,
    last_local: u32,
    stack_start: u32,
}

impl Declared {
    pub(super) fn size(self) -> usize {
        (self.local_count + self.depth) as usize
    }
}

impl StackMap {
    pub(super) fn at(&self, offset: u32) -> Option<Declared> {
        self.frames.binary_search_by_key(&offset, |frame| frame.offset).ok().map(|index| self.frames[index])
    }

    /// Each local's number and type, from the last to the first.
    pub(super) fn locals_reversed(&self, frame: Declared) -> impl Iterator<Item = (usize, Type)> {
        let mut node = frame.last_local;
        (0..frame.local_count as usize).rev().map(move |index| {
            let local;
            (local, node) = self.locals[node as usize];
            (index, local)
        })
    }

    pub(super) fn stack(&self, frame: Declared) -> &[Type] {
        &self.stacks[frame.stack_start as usize..][..frame.depth as usize]
    }

    fn push_local(&mut self, frame: &mut Declared, local: Type) {
        self.locals.push((local, frame.last_local));
        frame.last_local = self.locals.len() as u32 - 1;
        frame.local_count += 1;
    }

    fn pop_local(&self, frame: &mut Declared) -> Option<Type> {
        frame.local_count = frame.local_count.checked_sub(1)?;
        let local;
        (local, frame.last_local) = self.locals[frame.last_local as usize];
        Some(local)
    }
}

impl Checker<'_, '_, '_> {
    pub(super) fn read_stack_map(&mut self) -> Result {
        self.map.frames.clear();
        let Some(mut data @ [_, ..]) = self.code.attribute(b"StackMapTable") else { return Ok(()) };
        let data = &mut data;
        self.map.locals.clear();
        self.map.stacks.clear();
        let mut frame = Declared { this_uninitialized: self.frame.this_uninitialized, ..Declared::default() };
        for &local in &self.frame.locals[..self.frame.local_count] {
            self.map.push_local(&mut frame, local);
        }

        for number in 0..self.u16(data)? {
            let delta = self.read_frame(data, &mut frame)?;
            frame.offset += u32::from(delta) + u32::from(number > 0);
            if !self.is_start(frame.offset) {
                return Err(self.fail(Reason::BadFrame(frame), "StackMapTable error: bad offset"));
            }
            self.map.frames.push(frame);
        }
        if data.is_empty() { Ok(()) } else { Err(self.unreadable("wrong attribute size")) }
    }

    /// Turns `frame` into the next one, and returns the offset delta.
    fn read_frame(&mut self, data: &mut &[u8], frame: &mut Declared) -> Result<u16> {
        (frame.stack_start, frame.depth) = (self.map.stacks.len() as u32, 0);
        let kind = self.u8(data)?;
        let delta = if kind < 128 { u16::from(kind % 64) } else { self.u16(data)? };
        match kind {
            0..64 | 251 => {}
            64..128 | 247 => self.read_stack(data, frame, 1)?,
            128..247 => return Err(self.unreadable("reserved frame type")),
            248..251 => {
                for _ in kind..251 {
                    if self.map.pop_local(frame).ok_or_else(|| self.bad_size())?.is_high_half() {
                        self.map.pop_local(frame);
                    }
                }
                self.context.spend(frame.size(), self.method)?;
                frame.this_uninitialized =
                    self.map.locals_reversed(*frame).any(|(_, local)| local == Type::UNINITIALIZED_THIS);
            }
            252..255 => self.read_locals(data, frame, u16::from(kind - 251))?,
            255 => {
                (frame.local_count, frame.this_uninitialized) = (0, false);
                let count = self.u16(data)?;
                self.read_locals(data, frame, count)?;
                let count = self.u16(data)?;
                self.read_stack(data, frame, count)?;
            }
        }
        Ok(delta)
    }

    fn read_locals(&mut self, data: &mut &[u8], frame: &mut Declared, count: u16) -> Result {
        let mut fault = Ok(());
        for _ in 0..count {
            let local = self.read_type(data, frame, &mut fault)?;
            self.map.push_local(frame, local);
            if local.is_wide() {
                self.map.push_local(frame, local.high_half());
            }
        }
        if frame.local_count > self.code.max_locals.into() { Err(self.bad_size()) } else { fault }
    }

    fn read_stack(&mut self, data: &mut &[u8], frame: &mut Declared, count: u16) -> Result {
        let mut fault = Ok(());
        for _ in 0..count {
            let value = self.read_type(data, frame, &mut fault)?;
            self.map.stacks.push(value);
            if value.is_wide() {
                self.map.stacks.push(value.high_half());
            }
        }
        frame.depth = self.map.stacks.len() as u32 - frame.stack_start;
        if frame.depth > self.code.max_stack.into() { Err(self.bad_size()) } else { fault }
    }

    /// A bad offset is only noted in `fault`: HotSpot reads on, and may meet a fault that it does not fail over from.
    fn read_type(&mut self, data: &mut &[u8], frame: &mut Declared, fault: &mut Result) -> Result<Type> {
        Ok(match self.u8(data)? {
            tag @ 0..6 => [Type::TOP, Type::INT, Type::FLOAT, Type::DOUBLE, Type::LONG, Type::NULL][usize::from(tag)],
            6 => {
                frame.this_uninitialized = true;
                Type::UNINITIALIZED_THIS
            }
            7 => {
                let index = self.u16(data)?;
                self.context.class(index).ok_or_else(|| self.unreadable("bad class index"))?
            }
            8 => {
                let offset = self.u16(data)?;
                if !self.is_start(offset.into()) || self.code.bytecode[usize::from(offset)] != opcode::NEW {
                    *fault =
                        Err(self.malformed(format_args!("StackMapTable format error: bad offset for Uninitialized")));
                }
                Type::uninitialized(offset.into())
            }
            _ => return Err(self.unreadable("bad verification type")),
        })
    }

    #[inline]
    fn u8(&self, data: &mut &[u8]) -> Result<u8> {
        data.split_off_first().copied().ok_or_else(|| self.unreadable("access beyond the end of attribute"))
    }

    #[inline]
    fn u16(&self, data: &mut &[u8]) -> Result<u16> {
        Ok(u16::from_be_bytes([self.u8(data)?, self.u8(data)?]))
    }

    #[cold]
    fn bad_size(&self) -> Box<Failure> {
        self.malformed(format_args!("StackMapTable format error: bad type array size"))
    }

    /// HotSpot does not fail over from these faults.
    #[cold]
    fn unreadable(&self, fault: &str) -> Box<Failure> {
        let message = format!("StackMapTable format error: {fault}");
        Box::new(Failure::Final(VerifyError::new(ErrorKind::ClassFormat, self.method, message)))
    }
}
