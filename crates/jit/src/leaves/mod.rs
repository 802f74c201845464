//! Functions that compiled code calls directly. None of them collects, throws or blocks.

mod arguments;
mod arrays;
mod base64;
mod big_integer;
mod chacha20;
mod checksums;
mod ciphers;
mod digests;
mod fields;
mod kernels;
mod lattices;
mod memory;
mod poly1305;
mod sorting;
mod strings;
#[cfg(test)]
mod tests;

use jvm_runtime::base::math::Function;
use jvm_runtime::{Obj, Thread};
use jvm_sys::avx512::Avx512;
use jvm_sys::processor::with_wide_vectors;
pub(crate) use kernels::Kernel;

use crate::ir::Effect;

/// The first parameter of a kernel that is compiled twice: for AVX-512, and for any processor.
type Wide = Option<Avx512>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Leaf {
    Remainder,
    IdentityHash,
    IsCondemned,
    NanoTime,
    SpinWait,
    Math(Function),
    /// Gives a `long`: negative if the kernel refuses its arguments, and otherwise with any result in the low half.
    Kernel(Kernel),
}

impl Leaf {
    pub(crate) fn address(self) -> usize {
        let function = match self {
            Leaf::Remainder => remainder as *const (),
            Leaf::IdentityHash => identity_hash as *const (),
            Leaf::IsCondemned => is_condemned as *const (),
            Leaf::NanoTime => nano_time as *const (),
            Leaf::SpinWait => spin_wait as *const (),
            Leaf::Math(function) => function.entry() as *const (),
            Leaf::Kernel(kernel) => kernel.entry().expect("only kernels that can run are chosen"),
        };
        function as usize
    }

    pub(crate) fn effect(self) -> Effect {
        match self {
            Leaf::Remainder | Leaf::Math(_) => Effect::None,
            Leaf::IdentityHash | Leaf::IsCondemned => Effect::Vm,
            Leaf::NanoTime | Leaf::SpinWait => Effect::Any,
            Leaf::Kernel(kernel) => kernel.effect(),
        }
    }
}

/// Runs `work`, which must be inlined, with the widest vectors that so many `elements` are worth.
#[inline(always)]
fn vectorised<T>(wide: Wide, elements: usize, work: impl FnOnce() -> T) -> T {
    if wide.is_some() { work() } else { with_wide_vectors(elements, work) }
}

extern "C" fn remainder(x: f64, y: f64) -> f64 {
    jvm_runtime::base::math::remainder(x, y)
}

extern "C" fn identity_hash(thread: &Thread, object: Obj) -> i32 {
    thread.identity_hash(object)
}

extern "C" fn is_condemned(reference: Obj, referent: Option<Obj>) -> i32 {
    referent.is_some_and(|referent| jvm_runtime::gc::is_condemned(reference, referent)).into()
}

/// The library counts these before it parks, so they must take as long as on HotSpot. Cranelift has no such instruction.
extern "C" fn spin_wait() {
    std::hint::spin_loop();
}

extern "C" fn nano_time() -> i64 {
    jvm_sys::Clock::MONOTONIC.nanoseconds().unwrap_or_default()
}
