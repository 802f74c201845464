//! The system's clocks.

#[derive(Clone, Copy)]
pub struct Clock(pub(crate) libc::clockid_t);

impl Clock {
    /// The time since 1970.
    pub const REAL: Clock = Clock(libc::CLOCK_REALTIME);
    pub const MONOTONIC: Clock = Clock(libc::CLOCK_MONOTONIC);
    /// The processor time of the thread that reads it.
    pub const THREAD: Clock = Clock(libc::CLOCK_THREAD_CPUTIME_ID);

    /// The processor time of the calling thread, which any thread may read.
    pub fn of_calling_thread() -> Clock {
        let mut clock = 0;
        // SAFETY: the thread is alive, and there is room for the result.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Clock(clock)
    }

    /// Of a thread's clock: the part that is spent outside the kernel. It is sampled, so it may exceed the exact whole.
    pub fn user_part(self) -> Clock {
        // The low two bits say what the clock counts.
        Clock(self.0 & !3 | 1)
    }

    /// Of a thread's clock: the system's number for that thread.
    pub fn thread_id(self) -> i32 {
        !(self.0 >> 3)
    }

    /// `None` if this is the clock of a thread that has ended.
    #[inline]
    pub fn nanoseconds(self) -> Option<i64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: there is room for the result.
        (unsafe { libc::clock_gettime(self.0, &mut time) } == 0).then_some(time.tv_sec * 1_000_000_000 + time.tv_nsec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_clock_names_it() {
        let clock = Clock::of_calling_thread();
        assert_eq!(clock.thread_id(), crate::thread::id());
        assert!(clock.nanoseconds().unwrap() > 0 && clock.user_part().nanoseconds().is_some());
    }
}
