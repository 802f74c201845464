//! The primitives as loom has them.
//!
//! It takes a sequentially consistent access only for one that acquires or releases, but it models such fences. So those
//! accesses get a fence between each store and a later load.

use std::sync::atomic::Ordering::{self, SeqCst};

use loom::cell::UnsafeCell;
use loom::sync::atomic::fence;
/// Its counterpart makes it a real one, which the tests' stoppers do too.
pub(crate) use loom::sync::atomic::fence as compiler_fence;
use loom::sync::{Condvar, Mutex};

fn fence_if_sequential(order: Ordering) {
    if order == SeqCst {
        fence(SeqCst);
    }
}

macro_rules! atomic {
    ($($name:ident $number:ty),*) => {$(
        #[derive(Default)]
        pub struct $name {
            word: loom::sync::atomic::$name,
            #[allow(dead_code, reason = "only one width is a futex")]
            sleepers: (Mutex<()>, Condvar),
        }

        #[allow(dead_code, reason = "each width has its own users")]
        impl $name {
            pub(crate) fn new(value: $number) -> $name {
                $name { word: loom::sync::atomic::$name::new(value), sleepers: Default::default() }
            }

            pub(crate) fn load(&self, order: Ordering) -> $number {
                self.word.load(order)
            }

            pub(crate) fn store(&self, value: $number, order: Ordering) {
                self.word.store(value, order);
                fence_if_sequential(order);
            }

            pub(crate) fn compare_exchange(&self, old: $number, new: $number, order: Ordering, failure: Ordering) -> Result<$number, $number> {
                self.word.compare_exchange(old, new, order, failure).inspect(|_| fence_if_sequential(order))
            }

            atomic!(@updates $number: swap fetch_or fetch_and fetch_xor fetch_sub);
        }
    )*};
    (@updates $number:ty: $($update:ident)*) => {$(
        pub(crate) fn $update(&self, value: $number, order: Ordering) -> $number {
            let before = self.word.$update(value, order);
            fence_if_sequential(order);
            before
        }
    )*};
}
atomic!(AtomicU8 u8, AtomicU32 u32, AtomicU64 u64);

/// It never times out, so a lost wake-up is a deadlock.
pub(crate) mod futex {
    use super::*;

    pub(crate) fn wait(word: &AtomicU32, seen: u32, _: Option<std::time::Duration>) {
        let queue = word.sleepers.0.lock().unwrap();
        if word.load(Ordering::Relaxed) == seen {
            drop(word.sleepers.1.wait(queue));
        }
    }

    pub(crate) fn wake(word: &AtomicU32) {
        let _queue = word.sleepers.0.lock().unwrap();
        word.sleepers.1.notify_one();
    }
}

/// Memory that is not atomic. A test fails if two threads touch it and nothing orders them.
#[derive(Default)]
pub(crate) struct Plain(UnsafeCell<()>);

// SAFETY: it holds nothing.
unsafe impl Sync for Plain {}

impl Plain {
    pub(crate) fn touch(&self) {
        self.0.with_mut(|_| ());
    }
}

/// Runs the threads on a new state, in every order.
pub(crate) fn check<T: Send + Sync + 'static>(state: fn() -> T, threads: &[fn(&T)]) {
    let threads = threads.to_vec();
    loom::model(move || {
        let state = std::sync::Arc::new(state());
        let spawn = |&thread: &fn(&T)| {
            let state = state.clone();
            loom::thread::spawn(move || thread(&state))
        };
        let others: Vec<_> = threads[1..].iter().map(spawn).collect();
        threads[0](&state);
        for other in others {
            other.join().unwrap();
        }
    });
}
