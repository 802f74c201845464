//! Internal to `jvm`: the words through which threads agree without a lock. It promises no stable API.

mod claim;
mod lock_bits;
#[cfg(test)]
mod model;
mod signals;
mod standing;

pub use claim::Claim;
pub use lock_bits::LockBits;
#[cfg(test)]
use model as primitives;
pub use signals::Signals;
pub use standing::{Place, Standing};

#[cfg(not(test))]
mod primitives {
    pub(crate) use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, compiler_fence};

    pub(crate) use jvm_sys::futex;
}
