//! Touching memory that may be the missing part of a mapped file.

use std::sync::atomic::{AtomicU8, Ordering, compiler_fence};

const IDLE: u8 = 0;
const TRYING: u8 = 1;
const FAULTED: u8 = 2;

thread_local! {
    static STATE: AtomicU8 = const { AtomicU8::new(IDLE) };
}

/// Runs `access`, and gives `None` if a handler of SIGBUS called [`give_up`] meanwhile.
#[inline(always)]
pub fn attempt<T>(access: impl FnOnce() -> T) -> Option<T> {
    STATE.with(|state| state.store(TRYING, Ordering::Relaxed));
    compiler_fence(Ordering::SeqCst);
    let result = access();
    compiler_fence(Ordering::SeqCst);
    STATE.with(|state| {
        let is_whole = state.load(Ordering::Relaxed) == TRYING;
        state.store(IDLE, Ordering::Relaxed);
        is_whole.then_some(result)
    })
}

/// Fails this thread's [`attempt`], and returns whether it is in one. The handler then skips the instruction.
pub fn give_up() -> bool {
    STATE.with(|state| {
        let is_trying = state.load(Ordering::Relaxed) != IDLE;
        state.store(if is_trying { FAULTED } else { IDLE }, Ordering::Relaxed);
        is_trying
    })
}
