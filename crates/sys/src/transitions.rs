//! The transitions between Rust and compiled code.
//!
//! Compiled code keeps its thread in a register. On the way out it leaves an anchor there, from which its frames can be
//! walked. The macros take the thread's type, for its constants `ANCHOR_PC_OFFSET`, `ANCHOR_SP_OFFSET`,
//! `ANCHOR_FP_OFFSET` and `HELPER_RESULT_OFFSET`.
//!
//! The stubs of the three macros also leave the registers that a callee must preserve in a fixed place, within the
//! [`SAVED_BYTES`] below the anchor's stack pointer. So the compiled frames can be copied elsewhere with those bytes, and
//! be [returned to](return_to_compiled) without the Rust frames that were above them.

pub use crate::arch::transitions::*;

/// Where an interrupted method has its return address, on a processor with a link register.
#[derive(Clone, Copy)]
pub enum Link {
    /// In that register: the method has no frame yet, or has none any more.
    Register,
    /// With its caller's frame pointer, at the stack pointer.
    Pushed,
    /// Likewise, at the frame pointer.
    Frame,
    /// The same, and the thread is in the routine that the method has called at this address.
    Routine(usize),
}

/// Where a [`barrier_stub`](crate::barrier_stub) goes on.
#[repr(C)]
pub struct Return {
    pub pc: usize,
    pub fp: usize,
}

/// Rust code that compiled code calls as it would a compiled method. It is compiled once for each number of arguments, so
/// it is cheaper than a [`method_stub`](crate::method_stub).
pub trait Callee {
    const ANCHOR_PC_OFFSET: usize;
    const ANCHOR_SP_OFFSET: usize;
    const ANCHOR_FP_OFFSET: usize;

    /// # Safety
    /// `thread` is the calling one, and has just left its anchor. `words` are the arguments of `method`.
    unsafe fn run<const N: usize>(thread: *mut (), method: usize, words: [u64; N]) -> u64;
}

/// The most argument words that a [`Callee`] takes.
pub const MOST_WORDS: usize = 10;

/// The address that compiled code calls with a method and `count` words, to run `C`.
pub fn entry_of<C: Callee>(count: usize) -> Option<usize> {
    macro_rules! entries {
        ($([$($word:ident)*])*) => {
            [$({
                /// The thread takes the method's register, and the method one that no argument uses.
                #[unsafe(naked)]
                unsafe extern "C" fn stub<C: Callee>() {
                    crate::arch::transitions::callee_stub!(C => native_entry::<C>)
                }
                unsafe extern "C" fn native_entry<C: Callee>(thread: *mut (), method: f64 $(, $word: u64)*) -> u64 {
                    // SAFETY: compiled code has called the stub with these.
                    unsafe { C::run(thread, method.to_bits() as usize, [$($word),*]) }
                }
                stub::<C> as *const () as usize
            }),*]
        };
    }
    let entries: [usize; MOST_WORDS + 1] = entries! {
        [] [a] [a b] [a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h] [a b c d e f g h i]
        [a b c d e f g h i j]
    };
    entries.get(count).copied()
}
