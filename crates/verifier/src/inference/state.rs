//! What is known before an instruction.

use crate::types::Type;

#[derive(Clone, Default)]
pub(super) struct State {
    /// One entry for each slot. Those past the end have never been written.
    pub(super) locals: Vec<Type>,
    /// One entry for each value.
    pub(super) stack: Vec<Type>,
    /// The slots that the stack takes.
    pub(super) depth: usize,
    /// The subroutines that are running on every path here, outermost first.
    pub(super) subroutines: Vec<Subroutine>,
    /// On some path, this constructor has not yet called another.
    pub(super) unconstructed: bool,
    /// On some path, that call has thrown, so the method may not return.
    pub(super) doomed: bool,
}

#[derive(Clone)]
pub(super) struct Subroutine {
    pub(super) entry: u32,
    /// A bit for each local that has been used since the call.
    pub(super) used: Vec<u64>,
}

impl Subroutine {
    pub(super) fn new(entry: u32, max_locals: u16) -> Self {
        Self { entry, used: vec![0; usize::from(max_locals).div_ceil(64)] }
    }

    fn has_used(&self, local: usize) -> bool {
        self.used.get(local / 64).is_some_and(|word| word >> (local % 64) & 1 != 0)
    }
}

impl State {
    /// The words of memory that it takes, roughly.
    pub(super) fn size(&self) -> usize {
        let subroutines: usize = self.subroutines.iter().map(|subroutine| 4 + subroutine.used.len()).sum();
        1 + self.locals.len() + self.stack.len() + subroutines
    }

    pub(super) fn note_use(&mut self, local: usize) {
        for word in self.subroutines.iter_mut().filter_map(|subroutine| subroutine.used.get_mut(local / 64)) {
            *word |= 1 << (local % 64);
        }
    }

    pub(super) fn set_local(&mut self, local: usize, value: Type) {
        if local >= self.locals.len() {
            self.locals.resize(local + 1, Type::TOP);
        }
        self.locals[local] = value;
        self.note_use(local);
    }

    /// Replaces every copy of an uninitialised object.
    pub(super) fn replace(&mut self, object: Type, with: Type) {
        for local in 0..self.locals.len() {
            if self.locals[local] == object {
                self.set_local(local, with);
            }
        }
        self.stack.iter_mut().filter(|value| **value == object).for_each(|value| *value = with);
    }

    /// The result of a `new` may neither enter nor leave a subroutine uninitialised.
    pub(super) fn forget_new_objects(&mut self) {
        for value in self.locals.iter_mut().chain(&mut self.stack) {
            if value.is_uninitialized() && *value != Type::UNINITIALIZED_THIS {
                *value = Type::TOP;
            }
        }
    }

    /// The state after the subroutine at `level` returns to a `jsr` that had the state `caller`.
    pub(super) fn resume(&self, level: usize, caller: &Self) -> Self {
        let subroutine = &self.subroutines[level];
        let local = |index| if subroutine.has_used(index) { self } else { caller }.locals.get(index).copied();
        let count = self.locals.len().max(caller.locals.len());
        Self {
            locals: (0..count).map(|index| local(index).unwrap_or(Type::TOP)).collect(),
            stack: self.stack.clone(),
            subroutines: self.subroutines[..level].to_vec(),
            ..*self
        }
    }
}
