//! Functions that C calls with a `JNIEnv*`.
//!
//! ```text
//! export! {
//!     fn JVM_FindLoadedClass(thread, loader: Option<Local>, name: Local) -> Option<ClassRef> {
//!         Ok(...)                             // the body yields a `Result` of the declared type
//!     }
//! }
//! ```
//!
//! The body runs in a handle scope of its own. If it throws, C gets zero. A panic cannot leave an `extern "C"`
//! function, so it never unwinds through C. See [`FromC`] and [`ToC`] for the types.

pub use crate::environment::Env;
use crate::environment::{self, Environment};

use std::ffi::{CStr, c_char};

use jvm_natives::table::{Returned, mirrored};
use jvm_runtime::meta::MemberId;
use jvm_runtime::throw::{NO_SUCH_FIELD_ERROR, NO_SUCH_METHOD_ERROR};
use jvm_runtime::{ClassRef, FieldRef, Local, MethodRef, Obj, Result, Thread, Thrown, throw};
use jvm_sys::c_calls::Registers;
use jvm_sys::float_mode::FloatMode;

/// A `jobject`: null, or the address of a root.
pub(crate) type JObject = *mut usize;
/// A `const char*` parameter, without its terminator. It is valid only during the call.
pub(crate) type Text = &'static [u8];

/// Defines `extern "C"` functions that take a `JNIEnv*` first.
macro_rules! entry {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)?
        ($thread:ident $(, $parameter:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        $visibility unsafe extern "C" fn $name$(<$generic: $bound>)?(
            env: $crate::entry::Env,
            $($parameter: <$type as $crate::entry::FromC>::C),*
        ) $(-> <$result as $crate::entry::ToC>::C)? {
            let body = |$thread: &mut jvm_runtime::Thread| -> jvm_runtime::Result<$crate::entry::entry!(@result $($result)?)> {
                $(
                    // SAFETY: C passes what the interface declares.
                    let $parameter = unsafe { <$type as $crate::entry::FromC>::from_c($thread, $parameter) }?;
                )*
                $body
            };
            // SAFETY: C passes the calling thread's environment.
            unsafe { $crate::entry::scoped(env, body) }
        }
    )*};
    (@result) => { () };
    (@result $result:ty) => { $result };
}
pub(crate) use entry;

/// Like [`entry!`], and exports the functions by name.
macro_rules! export {
    ($($(#[$attribute:meta])* fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {
        $crate::entry::entry! { $($(#[$attribute])* #[unsafe(no_mangle)] fn $name $parameters $(-> $result)? $body)* }
        $crate::list_exports!($($name)*);
    };
}
pub(crate) use export;

/// Runs `body` as a running thread, in Java's floating-point mode. A virtual thread is pinned meanwhile, as its C frames
/// hold the OS thread's `JNIEnv*`.
///
/// # Safety
/// `env` belongs to the calling thread, which is in C code.
#[inline(always)]
pub(crate) unsafe fn running<R>(env: Env, body: impl FnOnce(&mut Thread) -> R) -> R {
    // SAFETY: the caller's promise.
    let entered = unsafe { Entered::from_c(env) };
    let result = serving(entered.thread, body);
    entered.return_to_c();
    result
}

/// A cheaper [`running`], for a `body` that neither runs Java code, collects nor blocks.
///
/// # Safety
/// As for [`running`].
#[inline(always)]
pub(crate) unsafe fn running_leaf<R>(env: Env, body: impl FnOnce(&Thread) -> R) -> R {
    // SAFETY: the caller's promise.
    let entered = unsafe { Entered::from_c(env) };
    let result = body(entered.thread);
    entered.return_to_c();
    result
}

/// A thread that runs for a call from C.
pub(crate) struct Entered<'t> {
    pub(crate) thread: &'t mut Thread,
}

impl<'t> Entered<'t> {
    /// # Safety
    /// As for [`running`].
    #[inline(always)]
    pub(crate) unsafe fn from_c(env: Env) -> Entered<'t> {
        // SAFETY: the caller's promise.
        unsafe { Entered::new(Environment::at(env).thread()) }
    }

    /// # Safety
    /// It belongs to the calling OS thread, which is in C code.
    #[inline(always)]
    pub(crate) unsafe fn new(thread: &'t mut Thread) -> Entered<'t> {
        // SAFETY: a thread in C stands aside.
        unsafe { thread.enter_running() };
        Entered { thread }
    }

    #[inline(always)]
    pub(crate) fn return_to_c(self) {
        // SAFETY: nothing has the thread any more.
        unsafe { self.thread.leave_running() };
    }
}

/// What [`running`] adds to [`running_leaf`].
#[inline(always)]
pub(crate) fn serving<R>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> R) -> R {
    let callers_mode = FloatMode::enter_standard();
    let result = thread.pinning(body);
    callers_mode.resume();
    result
}

/// [`running`], in a handle scope that only the result leaves. An exception that C has not looked at is set aside
/// meanwhile, as Java code cannot run with one pending.
///
/// # Safety
/// As for [`running`].
#[inline(always)]
pub(crate) unsafe fn scoped<R: ToC>(env: Env, body: impl FnOnce(&mut Thread) -> Result<R>) -> R::C {
    let scope = |thread: &mut Thread| {
        let mark = thread.handle_mark();
        let earlier = if thread.has_exception() { set_aside(thread) } else { None };
        match body(thread) {
            Ok(result) => {
                if let Some(earlier) = earlier.filter(|_| !thread.has_exception()) {
                    thread.throw(earlier);
                }
                result.to_c(thread, mark)
            }
            Err(_) => {
                thread.release_handles(mark);
                R::FAILED
            }
        }
    };
    // SAFETY: the caller's promise.
    unsafe { running(env, scope) }
}

#[cold]
fn set_aside(thread: &Thread) -> Option<Local> {
    thread.take_exception()
}

/// A number or raw pointer, `bool` for `jboolean`, [`Local`] for `jobject`, [`ClassRef`] for `jclass`, [`Text`], or a
/// method or field ID. Null throws `NullPointerException` unless the type is an `Option`.
pub(crate) trait FromC: Sized {
    type C;

    /// # Safety
    /// `value` is valid for the C type.
    unsafe fn from_c(thread: &mut Thread, value: Self::C) -> Result<Self>;
}

pub(crate) trait ToC {
    type C;
    /// What C gets along with an exception.
    const FAILED: Self::C;

    /// Converts the result, and releases the handles after `mark`.
    fn to_c(self, thread: &Thread, mark: usize) -> Self::C;
}

macro_rules! unchanged {
    ($($(<$generic:ident>)? [$type:ty] = $zero:expr),*) => {$(
        impl$(<$generic>)? FromC for $type {
            type C = Self;

            #[inline(always)]
            unsafe fn from_c(_: &mut Thread, value: Self) -> Result<Self> {
                Ok(value)
            }
        }

        impl$(<$generic>)? ToC for $type {
            type C = Self;
            const FAILED: Self = $zero;

            #[inline(always)]
            fn to_c(self, thread: &Thread, mark: usize) -> Self {
                thread.release_handles(mark);
                self
            }
        }
    )*};
}

unchanged! {
    [()] = (), [u8] = 0, [i8] = 0, [u16] = 0, [i16] = 0, [i32] = 0, [u32] = 0, [i64] = 0, [usize] = 0, [f32] = 0.0,
    [f64] = 0.0, [Registers] = Registers::both(0), <T> [*const T] = std::ptr::null(), <T> [*mut T] = std::ptr::null_mut()
}

impl FromC for bool {
    type C = u8;

    unsafe fn from_c(_: &mut Thread, value: u8) -> Result<bool> {
        Ok(value != 0)
    }
}

impl ToC for bool {
    type C = u8;
    const FAILED: u8 = 0;

    fn to_c(self, thread: &Thread, mark: usize) -> u8 {
        u8::from(self).to_c(thread, mark)
    }
}

impl FromC for Option<Local> {
    type C = JObject;

    /// The reference is copied, as a weak one could be cleared during the call.
    #[inline]
    unsafe fn from_c(thread: &mut Thread, value: JObject) -> Result<Self> {
        // SAFETY: a `jobject` is null or a root.
        Ok(unsafe { Local::from_root(value) }.map(|object| thread.local(thread.obj(object))))
    }
}

impl FromC for Option<ClassRef> {
    type C = JObject;

    #[inline]
    unsafe fn from_c(thread: &mut Thread, value: JObject) -> Result<Self> {
        // SAFETY: the caller's promise.
        let mirror = unsafe { Option::<Local>::from_c(thread, value) }?;
        mirror.map(|_| mirrored(thread, mirror)).transpose()
    }
}

impl FromC for Option<Text> {
    type C = *const c_char;

    unsafe fn from_c(_: &mut Thread, value: *const c_char) -> Result<Self> {
        // SAFETY: a C string is terminated.
        Ok((!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_bytes()))
    }
}

impl FromC for Option<MethodRef> {
    type C = usize;

    #[inline]
    unsafe fn from_c(thread: &mut Thread, value: usize) -> Result<Self> {
        match MemberId(value as u64).method(thread) {
            None if value != 0 => {
                Err(throw::new(thread, &NO_SUCH_METHOD_ERROR, "the jmethodID names no method of a loaded class"))
            }
            method => Ok(method),
        }
    }
}

impl FromC for Option<FieldRef> {
    type C = usize;

    #[inline]
    unsafe fn from_c(thread: &mut Thread, value: usize) -> Result<Self> {
        match MemberId(value as u64).field(thread) {
            None if value != 0 => Err(throw_no_field(thread, MemberId(value as u64))),
            field => Ok(field),
        }
    }
}

pub(crate) fn throw_no_field(thread: &mut Thread, id: MemberId) -> Thrown {
    match id.0 {
        0 => throw::null_pointer(thread),
        _ => throw::new(thread, &NO_SUCH_FIELD_ERROR, "the jfieldID names no field of a loaded class"),
    }
}

macro_rules! non_null {
    ($($type:ty),*) => {$(
        impl FromC for $type {
            type C = <Option<$type> as FromC>::C;

            #[inline]
            unsafe fn from_c(thread: &mut Thread, value: Self::C) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Option::<$type>::from_c(thread, value) }?.ok_or_else(|| throw::null_pointer(thread))
            }
        }
    )*};
}
non_null!(Local, ClassRef, Text, MethodRef, FieldRef);

macro_rules! objects {
    ($($type:ty),*) => {$(
        impl ToC for $type {
            type C = JObject;
            const FAILED: JObject = std::ptr::null_mut();

            #[inline]
            fn to_c(self, thread: &Thread, mark: usize) -> JObject {
                let word = Returned::into_word(self, thread).unwrap_or(0);
                thread.release_handles(mark);
                // SAFETY: nothing has collected since the address was read.
                unsafe { Obj::from_word(word) }.map_or(Self::FAILED, |object| environment::local_reference(thread, object).root())
            }
        }
    )*};
}
objects!(Local, Option<Local>, ClassRef, Option<ClassRef>);
