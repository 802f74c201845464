//! The types of the locals and the operand stack at the current instruction. A `long` or `double` takes two slots.

use super::report::{Origin, Reason};
use super::{Checker, Declared};
use crate::context::Result;
use crate::types::Type;

#[derive(Default)]
pub(super) struct Frame {
    /// At least `max_locals` slots. Those from `local_count` on are [`Type::TOP`].
    pub(super) locals: Vec<Type>,
    pub(super) local_count: usize,
    /// At least `max_stack` slots.
    pub(super) stack: Vec<Type>,
    pub(super) depth: usize,
    /// The depth before the current instruction, which is what an error shows.
    pub(super) mark: usize,
    pub(super) this_uninitialized: bool,
    /// Whether the locals may have changed since the handlers were last checked.
    pub(super) changed: bool,
}

impl Checker<'_, '_, '_> {
    /// JVMS §4.10.1.6, `methodInitialStackFrame`.
    pub(super) fn enter_method(&mut self) -> Result {
        let frame = &mut self.frame;
        self.result = self.context.entry_locals(self.method, &mut frame.locals);
        frame.local_count = frame.locals.len();
        frame.this_uninitialized = frame.locals.first() == Some(&Type::UNINITIALIZED_THIS);
        frame.locals.resize(frame.local_count.max(self.code.max_locals.into()), Type::TOP);
        frame.stack.resize(frame.stack.len().max(self.code.max_stack.into()), Type::TOP);
        frame.depth = 0;
        self.context.spend(frame.locals.len(), self.method)
    }

    /// Makes a declared frame the current one.
    pub(super) fn adopt(&mut self, declared: Declared) -> Result {
        let frame = &mut self.frame;
        self.context.spend(declared.size() + frame.local_count, self.method)?;
        let count = declared.local_count as usize;
        frame.locals[count..count.max(frame.local_count)].fill(Type::TOP);
        for (index, local) in self.map.locals_reversed(declared) {
            frame.locals[index] = local;
        }
        frame.local_count = count;
        frame.depth = declared.depth as usize;
        frame.stack[..frame.depth].copy_from_slice(self.map.stack(declared));
        frame.this_uninitialized = declared.this_uninitialized;
        frame.changed = true;
        Ok(())
    }

    /// Pushes a value, or nothing for `void`.
    #[inline]
    pub(super) fn push(&mut self, value: Type) -> Result {
        if value.is_wide() {
            self.push_slots(&[value, value.high_half()])
        } else if value == Type::TOP {
            Ok(())
        } else {
            self.push_slots(&[value])
        }
    }

    #[inline(always)]
    pub(super) fn push_slots(&mut self, slots: &[Type]) -> Result {
        let end = self.frame.depth + slots.len();
        if end > self.code.max_stack.into() {
            return Err(self.fail(Reason::Overflow, "Operand stack overflow"));
        }
        self.frame.stack[self.frame.depth..end].copy_from_slice(slots);
        self.frame.depth = end;
        Ok(())
    }

    /// Pops a value that is assignable to `wanted`.
    #[inline]
    pub(super) fn pop(&mut self, wanted: Type) -> Result<Type> {
        if wanted.is_wide() && self.frame.depth < 2 {
            return Err(self.fail(Reason::Underflow, "Operand stack underflow"));
        }
        self.pop_argument(wanted)
    }

    /// As [`Self::pop`], for an argument, a result or a field's value. There HotSpot reports a wrong type before an underflow.
    #[inline]
    pub(super) fn pop_argument(&mut self, wanted: Type) -> Result<Type> {
        if wanted.is_wide() {
            self.pop_slot(wanted.high_half())?;
        }
        self.pop_slot(wanted)
    }

    #[inline]
    pub(super) fn pop_slot(&mut self, wanted: Type) -> Result<Type> {
        let Some(depth) = self.frame.depth.checked_sub(1) else {
            return Err(self.fail(Reason::Underflow, "Operand stack underflow"));
        };
        self.frame.depth = depth;
        let found = self.frame.stack[depth];
        if self.is_assignable(found, wanted)? {
            Ok(found)
        } else {
            Err(self.bad_operand(Some(Origin::Implicit(wanted)), "Bad type on operand stack"))
        }
    }

    /// Reads a local that is assignable to `wanted`.
    #[inline]
    pub(super) fn local(&mut self, index: u16, wanted: Type) -> Result<Type> {
        let index = usize::from(index);
        if wanted.is_wide() && index + 1 >= self.frame.local_count {
            return Err(self.fail(Reason::Local(index), "get long/double overflows locals"));
        } else if index >= self.code.max_locals.into() {
            return Err(self.fail(Reason::Local(index), "Local variable table overflow"));
        }
        let found = self.local_slot(index, wanted)?;
        if wanted.is_wide() {
            self.local_slot(index + 1, wanted.high_half())?;
        }
        Ok(found)
    }

    #[inline]
    fn local_slot(&mut self, index: usize, wanted: Type) -> Result<Type> {
        let found = self.frame.locals[index];
        if self.is_assignable(found, wanted)? {
            return Ok(found);
        }
        Err(self
            .fail(Reason::Type(Origin::Local(index, found), Some(Origin::Implicit(wanted))), "Bad local variable type"))
    }

    pub(super) fn set_local(&mut self, index: u16, value: Type) -> Result {
        let first = usize::from(index);
        let last = first + usize::from(value.is_wide());
        if last >= self.code.max_locals.into() {
            return Err(self.fail(Reason::Local(first), "Local variable table overflow"));
        }
        // Overwriting half of a `long` or `double` destroys the other half.
        let frame = &mut self.frame;
        if frame.locals[last].is_wide() {
            frame.locals[last + 1] = Type::TOP;
        }
        if frame.locals[first].is_high_half() {
            frame.locals[first - 1] = Type::TOP;
        }
        frame.locals[first] = value;
        if value.is_wide() {
            frame.locals[last] = value.high_half();
        }
        frame.local_count = frame.local_count.max(last + 1);
        frame.changed = true;
        Ok(())
    }

    /// Records that a constructor has run on every copy of `object`.
    pub(super) fn initialize(&mut self, object: Type, class: Type) -> Result {
        let frame = &mut self.frame;
        for slot in frame.locals[..frame.local_count].iter_mut().chain(&mut frame.stack[..frame.depth]) {
            if *slot == object {
                *slot = class;
            }
        }
        frame.this_uninitialized &= object != Type::UNINITIALIZED_THIS;
        frame.changed = true;
        self.context.spend(frame.local_count + frame.depth, self.method)
    }
}
