//! A memory fence that one thread makes on behalf of all, so that the others need only a compiler's fence.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

static IS_READY: AtomicBool = AtomicBool::new(false);

/// Asks the system for such fences. That takes it milliseconds, so it happens in the background, and it may refuse.
pub fn prepare() {
    const STACK_SIZE: usize = 256 << 10;
    static ASKED: Once = Once::new();
    let register = || IS_READY.store(membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED), Ordering::SeqCst);
    ASKED.call_once(|| drop(crate::thread::spawn("fence", STACK_SIZE, register)));
}

/// Whether [`on_every_thread`] may be called. Once true, it stays so.
#[inline]
pub fn is_ready() -> bool {
    IS_READY.load(Ordering::SeqCst)
}

/// Returns when every thread of the process has passed a full fence.
pub fn on_every_thread() {
    debug_assert!(is_ready());
    if !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        // The program has since forbidden the call. A tick of the scheduler is a fence too.
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns when every thread of the process has dropped the instructions that it had fetched ahead, and passed a full fence.
/// It does nothing where the system refuses.
#[cfg(target_arch = "aarch64")]
pub(crate) fn refetch_on_every_thread() {
    use std::sync::LazyLock;
    static IS_ALLOWED: LazyLock<bool> =
        LazyLock::new(|| membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE));
    if *IS_ALLOWED {
        membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}
