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

    /// Runs C code, and then goes back to Java's floating-point mode. A program's code gets the mode that its last call left,
    /// on which it may rely.
    #[inline(always)]
    pub(crate) fn in_float_mode<R>(&self, is_programs: impl FnOnce() -> bool, body: impl FnOnce() -> R) -> R {
        if !self.float_mode.get().is_standard() {
            std::hint::cold_path();
            if is_programs() {
                self.float_mode.take().resume();
            }
        }
        let result = body();
        let mode = FloatMode::enter_standard();
        if !mode.is_standard() {
            std::hint::cold_path();
            self.float_mode.set(mode);
        }
        result
    }
}

/// Runs C code that may use JNI, standing aside and in a local frame of its own. The top frame is a native one.
#[inline(always)]
pub(crate) fn in_c<R>(thread: &mut Thread, is_programs: impl FnOnce() -> bool, body: impl FnOnce(Env) -> R) -> R {
    let env = env_of(thread);
    // SAFETY: a thread that is in C stays on its carrier.
    let environment = unsafe { Environment::at(env) };
    let critical_depth = environment.critical_depth.take();
    // SAFETY: C reaches the heap only through JNI, which makes the thread run first.
    unsafe { thread.leave_running() };
    let result = environment.in_float_mode(is_programs, || body(env));
    if environment.critical_depth.replace(critical_depth) == 0 {
        // SAFETY: it stands aside, as C left no critical section open.
        unsafe { thread.enter_running() };
    }
    environment.frames.close(thread);
    result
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
