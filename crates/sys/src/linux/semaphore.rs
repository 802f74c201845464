//! How a signal handler wakes a thread.

use std::cell::UnsafeCell;
use std::time::{Duration, SystemTime};

pub struct Semaphore(UnsafeCell<libc::sem_t>);

// SAFETY: a semaphore is made for sharing.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    /// One that counts zero. It must never move, so it lasts as long as the process.
    pub fn leak() -> &'static Semaphore {
        // SAFETY: the type is plain bytes, which are initialised where they will stay.
        unsafe {
            let semaphore = Box::leak(Box::new(Semaphore(std::mem::zeroed())));
            libc::sem_init(semaphore.0.get(), 0, 0);
            semaphore
        }
    }

    /// Safe to call in a signal handler.
    pub fn post(&self) {
        // SAFETY: it is initialised.
        unsafe { libc::sem_post(self.0.get()) };
    }

    /// A signal may end the wait early.
    pub fn wait(&self) {
        // SAFETY: it is initialised.
        unsafe { libc::sem_wait(self.0.get()) };
    }

    pub fn wait_at_most(&self, time: Duration) {
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + time;
        let end = libc::timespec { tv_sec: end.as_secs() as i64, tv_nsec: end.subsec_nanos().into() };
        // SAFETY: it is initialised.
        unsafe { libc::sem_timedwait(self.0.get(), &end) };
    }
}
