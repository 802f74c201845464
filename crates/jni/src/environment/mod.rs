//! What JNI keeps for each OS thread. A `JNIEnv*` is the address of that.

mod local_frames;

use std::cell::Cell;
use std::sync::OnceLock;

use jvm_runtime::thread::Carrier;
use jvm_runtime::{Local, Obj, Thread};
use jvm_sys::float_mode::FloatMode;

use self::local_frames::LocalFrames;

/// A `JNIEnv*`.
pub type Env = *mut usize;

/// Gives the address of the function table.
pub(crate) static FUNCTION_TABLE: OnceLock<fn() -> usize> = OnceLock::new();

#[repr(C)]
pub(crate) struct Environment {
    functions: Cell<usize>,
    carrier: *const Carrier,
    /// Critical sections that are open.
    pub(crate) critical_depth: Cell<u32>,
    /// The floating-point mode that a program's C code last left the thread in.
    float_mode: Cell<FloatMode>,
    pub(crate) frames: LocalFrames,
}

impl Environment {
    #[inline(always)]
    pub(crate) fn of(thread: &Thread) -> &Environment {
        let carrier = thread.carrier();
        let own = carrier.foreign.get_or_init(|| {
            let functions = Cell::new(FUNCTION_TABLE.get().expect("it is set before the VM is created")());
            Box::new(Environment {
                functions,
                carrier,
                critical_depth: Cell::default(),
                float_mode: Cell::default(),
                frames: LocalFrames::default(),
            })
        });
        debug_assert!(own.is::<Environment>());
        // SAFETY: nothing else sets that field.
        unsafe { &*std::ptr::from_ref(&**own).cast::<Environment>() }
    }

    /// # Safety
    /// `env` belongs to the calling OS thread, which stays attached for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn at<'a>(env: Env) -> &'a Environment {
        // SAFETY: the caller's promise.
        unsafe { &*env.cast() }
    }

    /// The thread that the carrier is executing.
    ///
    /// # Safety
    /// That thread is in C code, and so nothing else is using it.
    #[inline(always)]
    pub(crate) unsafe fn thread<'a>(&self) -> &'a mut Thread {
        // SAFETY: the carrier owns this value, and the caller's promise.
        unsafe { &mut *(*self.carrier).innermost() }
    }

    /// Before a call to a program's C code: sets the mode that its last call left, on which it may rely.
    #[inline(always)]
    pub(crate) fn resume_float_mode(&self) {
        self.float_mode.take().resume();
    }

    /// After a call to C: goes back to Java's mode.
    #[inline(always)]
    pub(crate) fn suspend_float_mode(&self) {
        let mode = FloatMode::enter_standard();
        if !mode.is_standard() {
            self.float_mode.set(mode);
        }
    }
}

#[inline(always)]
pub(crate) fn env_of(thread: &Thread) -> Env {
    std::ptr::from_ref(Environment::of(thread)).cast_mut().cast()
}

/// See [`LocalFrames::reference`].
#[inline]
pub(crate) fn local_reference(thread: &Thread, object: Obj<'_>) -> Local {
    Environment::of(thread).frames.reference(thread, object)
}

/// `DeleteLocalRef`. It ignores what is not a handle, such as a native method's argument.
pub(crate) fn delete_local(thread: &Thread, root: *const usize) {
    if let Some(index) = thread.handles().index_of(root) {
        thread.handles().set(index, None);
    }
}

/// Whether `root` is one of the thread's handles, or an argument of one of its native methods.
pub(crate) fn is_local_reference(thread: &Thread, root: *const usize) -> bool {
    thread.has_in_frames(root.addr()) || thread.handles().index_of(root).is_some()
}
