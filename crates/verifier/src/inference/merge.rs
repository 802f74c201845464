//! Joins the states of converging paths (JVMS §4.10.2.2).

use super::state::State;
use super::{Inference, MAX_INFERRED_SLOTS};
use crate::context::Result;
use crate::types::Type;

impl Inference<'_, '_, '_> {
    /// Merges `incoming` into the state before `pc`, and queues that block if its state changes.
    pub(super) fn flow(&mut self, incoming: &State, pc: u32) -> Result {
        self.context.spend(incoming.size(), self.method)?;
        let (state, changed) = match self.states[pc as usize].take() {
            Some(mut state) => {
                let changed = self.merge_stack(&mut state, incoming)? | self.merge_rest(&mut state, incoming)?;
                (state, changed)
            }
            None => {
                self.kept_slots += incoming.size();
                if self.kept_slots > MAX_INFERRED_SLOTS {
                    return Err(self.context.too_complex(self.method));
                }
                (Box::new(incoming.clone()), true)
            }
        };
        self.states[pc as usize] = Some(state);
        if changed {
            self.pending.insert(pc);
        }
        Ok(())
    }

    fn merge_stack(&mut self, state: &mut State, incoming: &State) -> Result<bool> {
        if state.depth != incoming.depth {
            return Err(self.fail(format_args!("Inconsistent stack height {} != {}", incoming.depth, state.depth)));
        }
        let mut changed = false;
        // The depths are equal, so stacks of different lengths differ in some pair.
        for (old, &new) in state.stack.iter_mut().rev().zip(incoming.stack.iter().rev()) {
            if !self.is_assignable(new, *old)? {
                let joined = self.join(*old, new, false)?;
                if joined == Type::TOP {
                    return Err(self.wrong_type("Mismatched stack types", new, Some(*old)));
                }
                changed |= std::mem::replace(old, joined) != joined;
            }
        }
        Ok(changed)
    }

    fn merge_rest(&mut self, state: &mut State, incoming: &State) -> Result<bool> {
        let mut changed = incoming.unconstructed && !state.unconstructed || incoming.doomed && !state.doomed;
        state.unconstructed |= incoming.unconstructed;
        state.doomed |= incoming.doomed;

        changed |= state.locals.len() > incoming.locals.len();
        state.locals.truncate(incoming.locals.len());
        for (old, &new) in state.locals.iter_mut().zip(&incoming.locals) {
            if *old != Type::TOP && !self.is_assignable(new, *old)? {
                let joined = self.join(*old, new, false)?;
                changed |= std::mem::replace(old, joined) != joined;
            }
        }

        if changed {
            state
                .locals
                .truncate(state.locals.iter().rposition(|&local| local != Type::TOP).map_or(0, |last| last + 1));
        }

        // Keep the subroutines that both paths are in.
        self.context.spend(state.subroutines.len() * incoming.subroutines.len(), self.method)?;
        let mut others = incoming.subroutines.as_slice();
        state.subroutines.retain_mut(|subroutine| {
            let Some(index) = others.iter().position(|other| other.entry == subroutine.entry) else {
                changed = true;
                return false;
            };
            for (word, other) in subroutine.used.iter_mut().zip(&others[index].used) {
                changed |= other & !*word != 0;
                *word |= other;
            }
            others = &others[index + 1..];
            true
        });
        Ok(changed)
    }

    #[inline]
    pub(super) fn is_assignable(&mut self, from: Type, to: Type) -> Result<bool> {
        Ok(from == to || to.is_reference() && self.join(from, to, true)? == to)
    }

    /// The nearest common supertype, or [`Type::TOP`].
    ///
    /// When `assigning`, only whether the result is `to` matters, and any class passes for an interface.
    fn join(&mut self, from: Type, to: Type, assigning: bool) -> Result<Type> {
        if !from.is_reference() || !to.is_reference() {
            return Ok(if from == to { to } else { Type::TOP });
        } else if from == to || from == Type::NULL || to == Type::OBJECT {
            return Ok(to);
        } else if to == Type::NULL {
            return Ok(from);
        } else if from.is_array() || to.is_array() {
            return self.join_arrays(from, to, assigning);
        } else if from == Type::OBJECT && !assigning {
            return Ok(from);
        }
        if self.context.is_interface(to)? {
            Ok(if assigning { to } else { Type::OBJECT })
        } else if from == Type::OBJECT || self.context.is_interface(from)? {
            Ok(Type::OBJECT)
        } else if assigning {
            Ok(if self.context.is_subclass(from, to)? { to } else { Type::OBJECT })
        } else {
            self.context.common_superclass(from, to)
        }
    }

    fn join_arrays(&mut self, from: Type, to: Type, assigning: bool) -> Result<Type> {
        // An array of primitives counts as an `Object` of one dimension less.
        let split = |of: Type| (of.reference_dimensions(), of.name().map_or(Type::OBJECT, Type::class));
        if let Some(interface) = [to, from].into_iter().find(|of| of.is_array_interface()) {
            return Ok(interface);
        } else if from == Type::OBJECT {
            return Ok(from);
        }
        let (from, to) = (split(from), split(to));
        if from.0 == to.0 {
            return Ok(self.join(from.1, to.1, assigning)?.array(to.0));
        }
        let (dimensions, element) = if from.0 < to.0 { from } else { to };
        Ok(if element.is_array_interface() { element } else { Type::OBJECT }.array(dimensions))
    }
}
