//! Functions that compiled code calls directly. None of them collects, throws or blocks.

mod big_integer;
mod digests;

use jvm_runtime::{Obj, Thread};

use crate::ir::Effect;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Leaf {
    Remainder,
    CopyArray,
    IdentityHash,
    NanoTime,
    Multiply,
    Montgomery,
    Sha256,
    Sha512,
}

impl Leaf {
    pub(crate) fn address(self) -> usize {
        let function = match self {
            Leaf::Remainder => remainder as *const (),
            Leaf::CopyArray => copy_array as *const (),
            Leaf::IdentityHash => identity_hash as *const (),
            Leaf::NanoTime => nano_time as *const (),
            Leaf::Multiply => big_integer::multiply as *const (),
            Leaf::Montgomery => big_integer::montgomery as *const (),
            Leaf::Sha256 => digests::sha256 as *const (),
            Leaf::Sha512 => digests::sha512 as *const (),
        };
        function as usize
    }

    pub(crate) fn effect(self) -> Effect {
        match self {
            Leaf::Remainder => Effect::None,
            Leaf::IdentityHash => Effect::Vm,
            _ => Effect::Any,
        }
    }
}

extern "C" fn remainder(x: f64, y: f64) -> f64 {
    x % y
}

/// One if the copy was made, and zero if `System.arraycopy` has to look closer.
extern "C" fn copy_array(from: Option<Obj>, start: i32, to: Option<Obj>, at: i32, count: i32) -> i32 {
    jvm_runtime::arrays::try_copy(from, start, to, at, count).into()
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
