//! How far the VM has come, which decides what an agent may call.

use std::sync::atomic::{AtomicU8, Ordering};

/// A set of phases.
pub(crate) type Phases = u8;

pub(crate) const ON_LOAD: Phases = 1;
pub(crate) const PRIMORDIAL: Phases = 2;
/// The start phase for an agent that has asked for an early one, and the primordial phase for others.
pub(crate) const EARLY_START: Phases = 4;
pub(crate) const START: Phases = 8;
pub(crate) const LIVE: Phases = 16;
pub(crate) const DEAD: Phases = 32;

pub(crate) const STARTED: Phases = START | LIVE;
pub(crate) const LOADING_OR_LIVE: Phases = ON_LOAD | LIVE;
pub(crate) const ANY: Phases = Phases::MAX;

static PHASE: AtomicU8 = AtomicU8::new(PRIMORDIAL);

pub(crate) fn current() -> Phases {
    PHASE.load(Ordering::Acquire)
}

pub(crate) fn enter(phase: Phases) {
    PHASE.store(phase, Ordering::Release);
}
