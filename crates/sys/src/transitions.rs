//! The transitions between Rust and compiled code.
//!
//! Compiled code keeps its thread in a register. On the way out it leaves an anchor there, from which its frames can be
//! walked. The macros take the thread's type, for its constants `ANCHOR_PC_OFFSET`, `ANCHOR_SP_OFFSET`,
//! `ANCHOR_FP_OFFSET` and `HELPER_RESULT_OFFSET`.
//!
//! The stubs of the three macros also leave the registers that a callee must preserve in a fixed place, within the
//! [`SAVED_BYTES`] below the anchor's stack pointer. So the compiled frames can be copied elsewhere with those bytes, and
//! be [returned to](return_to_compiled) without the Rust frames that were above them.

pub use crate::arch::transitions::{ALL_SAVED_BYTES, SAVED_BYTES, SAVED_REGISTERS};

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
                    crate::anchored_code!(callee_stub, C, body = sym native_entry::<C>)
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

/// Returns `result` to the compiled code that has left the anchor `pc`, `sp` and `fp`.
///
/// # Safety
/// Its frames are in place above this call, with the [`SAVED_BYTES`] of its stub. `thread` is the calling one.
#[unsafe(naked)]
pub unsafe extern "C" fn return_to_compiled(pc: usize, sp: usize, fp: usize, thread: usize, result: u64) -> ! {
    crate::transition_code!(return_to_compiled)
}

/// [`return_to_compiled`], for code that has called a [`preserving_stub`](crate::preserving_stub).
///
/// # Safety
/// The same, with the [`ALL_SAVED_BYTES`].
#[unsafe(naked)]
pub unsafe extern "C" fn return_preserving(sp: usize, fp: usize, thread: usize) -> ! {
    crate::transition_code!(return_preserving)
}

/// Defines `$stub`, which stands in for the return address in [`enter_compiled`] once compiled frames have been copied.
/// It calls the `extern "C"` function `$body`, which never returns, with the thread and the result. That runs on the stack
/// below the address that the outermost frame has for its caller's frame pointer.
#[macro_export]
macro_rules! landing_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            $crate::transition_code!(landing_stub, body = sym $body)
        }
    };
}

/// Defines `$stub`, which stands in for the address at which one compiled method returns to another. It calls the
/// `extern "C"` function `$body` with the thread and the stack pointer, and passes the result on to the [`Return`](crate::transitions::Return) from that.
#[macro_export]
macro_rules! barrier_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            $crate::transition_code!(barrier_stub, body = sym $body)
        }
    };
}

/// Calls compiled code with `count` argument words. It reads five words even if there are fewer.
///
/// # Safety
/// `entry` is the code of `method`, which takes those arguments, and `thread` is the calling one.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_compiled(
    method: usize,
    arguments: *const u64,
    count: usize,
    thread: usize,
    entry: usize,
) -> u64 {
    crate::transition_code!(enter_compiled)
}

/// Defines `$stub`, which compiled code calls as it would a compiled method. It leaves the anchor, and calls the
/// `extern "C"` function `$body` with the thread, the method and the address of the arguments.
///
/// The register arguments are stored just below the stack arguments, so that they form one array with those.
#[macro_export]
macro_rules! method_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            $crate::anchored_code!(method_stub, $thread, body = sym $body)
        }
    };
}

/// Defines `$stub`, which compiled code calls with up to five words. It leaves the anchor, and calls the
/// `extern "C"` function `$body`, which takes the thread and then those words.
#[macro_export]
macro_rules! anchored_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            $crate::anchored_code!(anchored_stub, $thread, body = sym $body)
        }
    };
}

/// Like [`anchored_stub`], for Cranelift's `PreserveAll` convention: every general register that it allocates, and the low 128
/// bits of every vector register, survive, and the result is left in the thread.
#[macro_export]
macro_rules! preserving_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            $crate::anchored_code!(preserving_stub, $thread, body = sym $body, result = const <$thread>::HELPER_RESULT_OFFSET)
        }
    };
}

/// The instructions of a stub that leaves an anchor.
#[doc(hidden)]
#[macro_export]
macro_rules! anchored_code {
    ($kind:ident, $thread:ty, $($operands:tt)*) => {
        $crate::transition_code!(
            $kind,
            pc = const <$thread>::ANCHOR_PC_OFFSET,
            sp = const <$thread>::ANCHOR_SP_OFFSET,
            fp = const <$thread>::ANCHOR_FP_OFFSET,
            $($operands)*
        )
    };
}
