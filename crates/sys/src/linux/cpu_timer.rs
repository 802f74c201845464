//! Timers that interrupt a thread each time that it has used so much processor time.

use std::ffi::c_int;
use std::time::Duration;

use crate::Clock;
use crate::signal::{self, Handler};

/// It runs until it is dropped.
pub struct CpuTimer(libc::timer_t);

// SAFETY: it is the kernel's number for a timer of the process.
unsafe impl Send for CpuTimer {}

/// Other profilers take `SIGPROF` and `SIGVTALRM`, and the JDK takes the third signal from the last.
fn signal() -> c_int {
    libc::SIGRTMAX() - 3
}

impl CpuTimer {
    /// Has every timer run `handler`, on the signal stack of its thread.
    ///
    /// # Safety
    /// `handler` may run at any moment, also within itself.
    pub unsafe fn set_handler(handler: Handler) {
        // SAFETY: the caller's promise.
        unsafe { signal::set_fault_handler(signal(), handler) };
    }

    /// Starts a timer for the thread whose clock this is. `None` if that has ended, or the user may have no more timers.
    pub fn start(clock: Clock, first: Duration, period: Duration) -> Option<CpuTimer> {
        let time =
            |time: Duration| libc::timespec { tv_sec: time.as_secs() as i64, tv_nsec: time.subsec_nanos().into() };
        let times = libc::itimerspec { it_value: time(first.max(Duration::from_nanos(1))), it_interval: time(period) };
        // SAFETY: zeroes are a valid request, and there is room for the result.
        unsafe {
            let (mut request, mut id): (libc::sigevent, _) = std::mem::zeroed();
            (request.sigev_notify, request.sigev_signo) = (libc::SIGEV_THREAD_ID, signal());
            request.sigev_notify_thread_id = clock.thread_id();
            let timer = (libc::timer_create(clock.0, &mut request, &mut id) == 0).then(|| CpuTimer(id))?;
            (libc::timer_settime(timer.0, 0, &times, std::ptr::null_mut()) == 0).then_some(timer)
        }
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        // SAFETY: the timer exists.
        unsafe { libc::timer_delete(self.0) };
    }
}
