//! What a thread's `java.lang.Thread` says about it.

use super::record::Thread;
use crate::meta::THREAD;
use crate::{KnownField, Reference};

pub static NAME: KnownField<Reference> = KnownField::new(&THREAD, "name");

pub(crate) static DAEMON: KnownField<u8> = KnownField::new(&THREAD, "daemon");

/// The address of a live thread's [`Wakeup`], and zero before and after.
pub(crate) static EETOP: KnownField<i64> = KnownField::new(&THREAD, "eetop");

pub static STATUS: KnownField<i32> = KnownField::new(&THREAD, "threadStatus");

pub static IS_INTERRUPTED: KnownField<u8> = KnownField::new(&THREAD, "interrupted");

/// The values of `Thread.threadStatus`, which are JVMTI's thread state bits.
#[derive(Clone, Copy)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

impl Thread {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.object().is_some_and(|thread| thread.get(&IS_INTERRUPTED) != 0)
    }

    /// Tests and clears the interrupt status.
    pub(crate) fn take_interrupt(&self) -> bool {
        let interrupted = self.object().filter(|_| self.is_interrupted());
        interrupted.inspect(|thread| thread.set(&IS_INTERRUPTED, 0)).is_some()
    }

    pub(crate) fn set_status(&self, status: Status) {
        self.object().inspect(|thread| thread.set(&STATUS, status as i32));
    }

    /// Whether its `java.lang.Thread` has this status.
    pub fn has_status(&self, status: Status) -> bool {
        self.object().is_some_and(|object| object.get(&STATUS) == status as i32)
    }
}
