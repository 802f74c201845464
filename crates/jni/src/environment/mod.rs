//! What JNI keeps for each OS thread. A `JNIEnv*` is the address of that.

mod local_frames;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_runtime::thread::Carrier;
use jvm_runtime::{Local, MethodRef, Obj, Thread};
use jvm_sys::float_mode::FloatMode;
use jvm_sys::mode_keepers;

use self::local_frames::LocalFrames;

/// A `JNIEnv*`.
pub type Env = *mut usize;

/// Gives the address of the function table.
pub(crate) static FUNCTION_TABLE: OnceLock<fn() -> usize> = OnceLock::new();

/// The address of the table that an agent has put in its place, or zero.
pub(crate) static REPLACED_TABLE: AtomicUsize = AtomicUsize::new(0);

#[repr(C)]
pub(crate) struct Environment {
    pub(crate) functions: Cell<usize>,
    carrier: *const Carrier,

    /// The floating-point mode that a program's C code last left the thread in, unless that is Java's.
    float_mode: Cell<Option<FloatMode>>,
    pub(crate) frames: LocalFrames,
}

impl Environment {
    #[inline(always)]
    pub(crate) fn of(thread: &Thread) -> &Environment {
        let carrier = thread.carrier();
        let own = carrier.foreign.get_or_init(|| {
            let functions = Cell::new(match REPLACED_TABLE.load(Ordering::Relaxed) {
                0 => FUNCTION_TABLE.get().expect("it is set before the VM is created")(),
                replaced => replaced,
            });
            Box::new(Environment { functions, carrier, float_mode: Cell::default(), frames: LocalFrames::default() })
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

    /// Before a call to C: a program's code gets the floating-point mode that its last call left, on which it may rely.
    /// Returns whether the mode may not be Java's afterwards.
    #[inline(always)]
    pub(crate) fn resume_float_mode(&self, callee: Callee) -> bool {
        if self.float_mode.get().is_some() {
            self.resume_own_float_mode(callee.method);
            return true;
        }
        !callee.hot_function.is_some_and(|function| mode_keepers::keeps_mode(function, callee.method.is_some()))
    }

    /// The class library's own code, such as that of `StrictMath`, needs Java's mode.
    #[cold]
    fn resume_own_float_mode(&self, method: Option<MethodRef>) {
        if method.is_none_or(|method| !method.class().is_boot()) {
            self.float_mode.take().unwrap_or_default().resume();
        }
    }

    /// After a call to C: goes back to Java's mode.
    #[inline(always)]
    pub(crate) fn suspend_float_mode(&self) {
        let mode = FloatMode::enter_standard();
        if !mode.is_standard() {
            self.float_mode.set(Some(mode));
        }
    }
}

/// The C code that is about to run.
#[derive(Clone, Copy)]
pub(crate) struct Callee {
    /// The native method that it implements, unless it is a foreign function.
    pub(crate) method: Option<MethodRef>,
    /// Its address, if it is called often enough to be worth examining.
    pub(crate) hot_function: Option<usize>,
}

/// A thread's time in C code that may use JNI: it stands aside, and has a local frame of its own.
///
/// It is not a function that takes a closure, as the stubs are quick only if all of this is inlined.
#[must_use]
pub(crate) struct InC<'t> {
    thread: &'t mut Thread,
    environment: &'t Environment,

    may_change_mode: bool,
}

impl<'t> InC<'t> {
    /// # Safety
    /// The top frame is a native one, and [`InC::end`] is called before the thread is used again.
    #[inline(always)]
    pub(crate) unsafe fn begin(thread: &'t mut Thread, callee: Callee) -> InC<'t> {
        // SAFETY: a thread that is in C stays on its carrier.
        let environment = unsafe { Environment::at(env_of(thread)) };

        // SAFETY: C reaches the heap only through JNI, which makes the thread run first.
        unsafe { thread.leave_running() };
        InC { thread, environment, may_change_mode: environment.resume_float_mode(callee) }
    }

    #[inline(always)]
    pub(crate) fn env(&self) -> Env {
        std::ptr::from_ref(self.environment).cast_mut().cast()
    }

    #[inline(always)]
    pub(crate) fn end(self) {
        if self.may_change_mode {
            self.environment.suspend_float_mode();
        }
        // SAFETY: it stands aside.
        unsafe { self.thread.enter_running() };
        self.environment.frames.close(self.thread);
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
