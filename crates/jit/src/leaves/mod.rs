//! Functions that compiled code calls directly. None of them collects, throws or blocks.

mod arguments;
mod arrays;
mod big_integer;
mod checksums;
mod ciphers;
mod digests;
mod kernels;
mod strings;

use jvm_runtime::math::Function;
use jvm_runtime::{Obj, Thread};
pub(crate) use kernels::Kernel;

use crate::ir::Effect;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Leaf {
    Remainder,
    IdentityHash,
    NanoTime,
    Math(Function),
    /// Gives a `long`: negative if the kernel refuses its arguments, and otherwise with any result in the low half.
    Kernel(Kernel),
}

impl Leaf {
    pub(crate) fn address(self) -> usize {
        let function = match self {
            Leaf::Remainder => remainder as *const (),
            Leaf::IdentityHash => identity_hash as *const (),
            Leaf::NanoTime => nano_time as *const (),
            Leaf::Math(function) => function.entry() as *const (),
            Leaf::Kernel(kernel) => kernel.entry(),
        };
        function as usize
    }

    pub(crate) fn effect(self) -> Effect {
        match self {
            Leaf::Remainder | Leaf::Math(_) => Effect::None,
            Leaf::IdentityHash => Effect::Vm,
            Leaf::NanoTime => Effect::Any,
            Leaf::Kernel(kernel) => kernel.effect(),
        }
    }
}

extern "C" fn remainder(x: f64, y: f64) -> f64 {
    x % y
}

extern "C" fn identity_hash(thread: &Thread, object: Obj) -> i32 {
    thread.identity_hash(object)
}

extern "C" fn nano_time() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// Runs `work`, compiled for AVX2 if it has many `elements` and the processor has that. `work` must be inlined.
#[inline(always)]
fn with_wide_vectors<T>(elements: usize, work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2")]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    if elements >= 32 && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions.
        return unsafe { run(work) };
    }
    work()
}
