//! The exception that a thread has pending.

use super::handles::Local;
use super::record::Thread;
use crate::base::interests;
use crate::meta::THROWABLE;
use crate::{KnownClass, KnownField, Obj, Reference};

pub type Result<T, E = Thrown> = std::result::Result<T, E>;

/// Says that the thread has a pending exception.
#[derive(Debug)]
pub struct Thrown {
    _private: (),
}

impl Thrown {
    /// For code that has just seen [`Thread::has_exception`] answer true.
    #[inline(always)]
    pub fn pending() -> Thrown {
        Thrown { _private: () }
    }
}

pub static DETAIL_MESSAGE: KnownField<Reference> = KnownField::new(&THROWABLE, "detailMessage");

pub(crate) static CAUSE: KnownField<Reference> = KnownField::new(&THROWABLE, "cause");

impl Thread {
    /// Makes `exception` pending, in place of any other.
    pub fn throw(&self, exception: Local) -> Thrown {
        self.throw_obj(self.obj(exception))
    }

    #[inline]
    pub fn throw_obj(&self, exception: Obj<'_>) -> Thrown {
        self.stack.exception.set(exception.address());
        self.stack.return_barrier.set(0);
        if interests::any(interests::EXCEPTIONS) {
            // The frames that it unwinds deoptimise, so that the interpreter reports it.
            self.stack.is_exception_reported.set(false);
            if self.stack.deopt_barrier.replace(0) == usize::MAX {
                self.stack.is_barrier_for_watch.set(true);
            }
        }
        Thrown { _private: () }
    }

    #[inline(always)]
    pub fn has_exception(&self) -> bool {
        self.stack.exception.get() != 0
    }

    /// The pending exception.
    #[inline]
    pub fn exception(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.stack.exception.get() as u64) }
    }

    #[inline]
    pub fn clear_exception(&self) {
        self.stack.exception.set(0);
        self.stack.return_barrier.set(usize::MAX);
        if self.stack.deopt_barrier.get() == usize::MAX {
            return;
        }
        if self.stack.is_barrier_for_watch.take() {
            self.stack.deopt_barrier.set(usize::MAX);
        } else {
            // The exception may have unwound the frame that the barrier was for.
            self.stack.update_deopt_barrier();
        }
    }

    pub fn take_exception(&self) -> Option<Local> {
        self.exception().map(|exception| self.local(exception)).inspect(|_| self.clear_exception())
    }

    /// Takes the pending exception if it is an instance of `class`.
    pub fn catch(&self, class: &KnownClass) -> Option<Local> {
        self.exception().filter(|&exception| exception.is_a(class)).and_then(|_| self.take_exception())
    }

    /// The class and message of an exception, as `Throwable.toString` would give them, without running Java code.
    pub fn describe(&self, exception: Local) -> String {
        let exception = self.obj(exception);
        match exception.get_ref(&DETAIL_MESSAGE) {
            Some(message) => format!("{:?}: {}", exception.class(), message.to_text()),
            None => exception.class().external_name(),
        }
    }
}
