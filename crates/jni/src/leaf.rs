//! Functions that C calls with a `JNIEnv*`, and that neither run Java code, collect nor block, unless they fail.
//!
//! ```text
//! leaf! {
//!     fn is_same(thread, first: Reference, second: Reference) -> u8 {
//!         Ok(...)                             // the body yields a `Result` with a `Refusal`
//!     }
//! }
//! ```
//!
//! They need no handles, and leave the floating-point mode and a pending exception alone, so they are much cheaper than
//! those of [`crate::entry`]. Parameters and results have their C types.

use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{ClassRef, KnownClass, Obj, Thread, Thrown, throw};

use crate::entry::{Entered, JObject, ToC, serving};
use crate::environment;

macro_rules! leaf {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)?
        ($thread:ident $(, $parameter:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        $visibility unsafe extern "C" fn $name$(<$generic: $bound>)?(
            env: $crate::entry::Env,
            $($parameter: $type),*
        ) $(-> $result)? {
            #[inline(always)]
            fn body$(<$generic: $bound>)?(
                $thread: &jvm_runtime::Thread,
                $($parameter: $type),*
            ) -> Result<$crate::entry::entry!(@result $($result)?), $crate::leaf::Refusal> $body

            // SAFETY: C passes the calling thread's environment.
            let entered = unsafe { $crate::entry::Entered::from_c(env) };
            let result = body$(::<$generic>)?(entered.thread, $($parameter),*);
            $crate::leaf::finish(entered, result)
        }
    )*};
}
pub(crate) use leaf;

#[inline(always)]
pub(crate) fn finish<R: ToC<C = R>>(entered: Entered<'_>, result: Result<R, Refusal>) -> R {
    let result = result.unwrap_or_else(|refusal| {
        refuse(entered.thread, refusal);
        R::FAILED
    });
    entered.return_to_c();
    result
}

#[cold]
fn refuse(thread: &mut Thread, refusal: Refusal) {
    serving(thread, |thread| refusal.throw(thread));
}

/// An exception that is yet to be thrown.
pub(crate) struct Refusal(Box<dyn FnOnce(&mut Thread) -> Thrown>);

impl Refusal {
    #[cold]
    pub(crate) fn by(throw: impl FnOnce(&mut Thread) -> Thrown + 'static) -> Refusal {
        Refusal(Box::new(throw))
    }

    #[cold]
    pub(crate) fn new(class: &'static KnownClass, message: impl FnOnce() -> String + 'static) -> Refusal {
        Refusal::by(|thread| throw::new(thread, class, &message()))
    }

    pub(crate) fn out_of_c_heap() -> Refusal {
        Refusal::by(|thread| throw::out_of_memory(thread, "C heap space"))
    }

    #[cold]
    pub(crate) fn throw(self, thread: &mut Thread) -> Thrown {
        self.0(thread)
    }
}

/// A `jobject` that C has passed, and so null or a root.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Reference(JObject);

impl Reference {
    /// # Safety
    /// It is null, or a root for as long as the result is used.
    pub(crate) unsafe fn new(reference: JObject) -> Reference {
        Reference(reference)
    }

    #[inline(always)]
    pub(crate) fn get(self, _: &Thread) -> Option<Obj<'_>> {
        // SAFETY: it is null or a root, and nothing collects while the thread is borrowed.
        unsafe { Obj::from_word(*self.0.as_ref()? as u64) }
    }

    #[inline(always)]
    pub(crate) fn non_null(self, thread: &Thread) -> Result<Obj<'_>, Refusal> {
        self.get(thread).ok_or_else(|| Refusal::by(throw::null_pointer))
    }

    /// The class that a `jclass` stands for.
    #[inline]
    pub(crate) fn class(self, thread: &Thread) -> Result<ClassRef, Refusal> {
        self.non_null(thread)?
            .as_class()
            .ok_or_else(|| Refusal::new(&ILLEGAL_ARGUMENT, || "not a java.lang.Class".into()))
    }
}

/// A new local reference, or null.
#[inline]
pub(crate) fn new_local(thread: &Thread, object: Option<Obj<'_>>) -> JObject {
    object.map_or(std::ptr::null_mut(), |object| environment::local_reference(thread, object).root())
}
