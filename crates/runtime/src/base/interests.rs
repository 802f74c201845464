//! What a debugger has asked for, in the whole VM. The room [`debug`](crate::debug) explains the design.

use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering};

/// Kinds of things that a debugger wants to hear of, as a set of bits.
pub type Interests = u16;

/// Each instruction.
pub const STEPS: Interests = 1;
pub const ENTRIES: Interests = 2;
pub const EXITS: Interests = 4;
/// A thread that has one of these interests runs no compiled code.
pub const TRACING: Interests = STEPS | ENTRIES | EXITS;
/// The exits of chosen frames.
pub const FRAME_EXITS: Interests = 8;
pub const FIELDS: Interests = 16;
pub const EXCEPTIONS: Interests = 32;
/// A frame has been told to end.
pub const ORDERS: Interests = 64;
/// The handlers that catch exceptions. It comes with [`EXCEPTIONS`].
pub const CATCHES: Interests = 128;

static IS_DEBUGGABLE: AtomicBool = AtomicBool::new(false);
static REPORTS_MOUNTS: AtomicBool = AtomicBool::new(false);
static INTERESTS: AtomicU16 = AtomicU16::new(0);
static EPOCH: AtomicU64 = AtomicU64::new(0);

/// Makes both engines keep what a debugger needs. Call it before the VM is created.
pub fn make_debuggable() {
    assert!(crate::Vm::get().is_none() || is_debuggable());
    IS_DEBUGGABLE.store(true, Ordering::Relaxed);
}

#[inline(always)]
pub fn is_debuggable() -> bool {
    IS_DEBUGGABLE.load(Ordering::Relaxed)
}

/// Whether compiled code must call the methods with which a virtual thread announces its transitions.
pub fn reports_mounts() -> bool {
    REPORTS_MOUNTS.load(Ordering::Relaxed)
}

/// Returns whether they were not reported before.
pub(crate) fn start_reporting_mounts() -> bool {
    !REPORTS_MOUNTS.swap(true, Ordering::Relaxed)
}

/// Whether the debugger has any of these interests in any thread.
#[inline(always)]
pub fn any(interests: Interests) -> bool {
    INTERESTS.load(Ordering::Relaxed) & interests != 0
}

/// Each thread has this address, for compiled code.
pub(crate) fn place() -> &'static AtomicU16 {
    &INTERESTS
}

/// Replaces the interests within `mask`.
pub(crate) fn set(mask: Interests, interests: Interests) {
    let _ = INTERESTS.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |old| Some(old & !mask | interests & mask));
}

/// How often the debugger has had code dropped. Code from an earlier epoch is not installed.
pub fn epoch() -> u64 {
    EPOCH.load(Ordering::SeqCst)
}

pub(crate) fn next_epoch() {
    EPOCH.fetch_add(1, Ordering::SeqCst);
}
