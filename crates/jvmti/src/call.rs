//! From a call of C to a Rust function.
//!
//! Every function of the table has at most five integers or pointers and one floating-point number, so one C signature serves
//! them all. The Rust function takes a [`Call`] if it needs the VM and an [`Environment`] if not, and then its [parameters](Parameter).

use std::ffi::{CStr, c_char};

use jvm_jni::tools;
use jvm_runtime::meta::{MemberId, THREAD};
use jvm_runtime::{ClassRef, FieldRef, Local, MethodRef, Obj, Thread, debug, sync};

use crate::capability::Capabilities;
use crate::environment::Environment;
use crate::error::{Error, Result, code_of, require};
use crate::memory::{self, Array, JObject, Out};
use crate::phase::Phases;

/// A call that runs in the VM, in a handle scope of its own.
pub(crate) struct Call<'t> {
    pub(crate) env: &'static Environment,
    pub(crate) thread: &'t mut Thread,
    /// The objects that the agent gets, with the places for their references.
    gifts: Vec<(*mut JObject, Local)>,
}

impl Call<'_> {
    /// Stores a local reference when the call has succeeded.
    ///
    /// # Safety
    /// `place` can be written until then.
    pub(crate) unsafe fn give_at(&mut self, place: *mut JObject, object: Option<Local>) {
        // SAFETY: by the caller's promise.
        unsafe { place.write(std::ptr::null_mut()) };
        self.gifts.extend(object.map(|object| (place, object)));
    }

    pub(crate) fn give(&mut self, place: Out<JObject>, object: Option<Local>) -> Result {
        // SAFETY: an `Out` can be written during the call.
        unsafe { self.give_at(place.place(), object) };
        Ok(())
    }

    /// An array of local references, which the agent will deallocate.
    pub(crate) fn list(&mut self, objects: &[Local]) -> Result<*mut JObject> {
        let list: *mut JObject = memory::copy(&vec![std::ptr::null_mut(); objects.len()])?;
        self.gifts.extend(objects.iter().enumerate().map(|(index, &object)| (list.wrapping_add(index), object)));
        Ok(list)
    }

    pub(crate) fn give_list(&mut self, count: Out<i32>, list: Out<*mut JObject>, objects: &[Local]) -> Result {
        list.set(self.list(objects)?)?;
        count.set(objects.len() as i32)
    }

    /// The error for an exception that the VM has thrown, which is dropped.
    pub(crate) fn failed(&self, otherwise: Error) -> Error {
        let is_full =
            self.thread.take_exception().is_some_and(|it| self.thread.obj(it).is_a(&jvm_runtime::throw::OUT_OF_MEMORY));
        if is_full { Error::OutOfMemory } else { otherwise }
    }
}

/// Runs `body` on the calling thread, which is in C code.
pub(crate) fn in_vm(env: &'static Environment, body: impl FnOnce(&mut Call<'_>) -> Result) -> Result {
    let run = |thread: &mut Thread| {
        if sync::may_be_suspended(thread) {
            sync::wait_while_suspended(thread);
        }
        let mark = thread.handle_mark();
        let pending = thread.take_exception();
        let mut call = Call { env, thread, gifts: Vec::new() };
        let outcome = body(&mut call);
        let Call { thread, gifts, .. } = call;
        if let Some(exception) = pending {
            thread.throw(exception);
        }
        let gifts: Vec<_> =
            gifts.into_iter().filter(|_| outcome.is_ok()).map(|(place, it)| (place, thread.obj(it))).collect();
        thread.release_handles(mark);
        for (place, object) in gifts {
            // SAFETY: by the promise of `give_at`.
            unsafe { place.write(tools::local_reference(thread, object).root()) };
        }
        outcome
    };
    // SAFETY: only functions that C calls come here.
    unsafe { tools::enter_vm(run) }.unwrap_or(Err(Error::UnattachedThread))
}

/// [`in_vm`], for work that is left out if the calling thread is not attached. Returns whether it was done.
pub(crate) fn if_in_vm(env: &'static Environment, body: impl FnOnce(&mut Call<'_>)) -> bool {
    in_vm(env, |call| {
        body(call);
        Ok(())
    })
    .is_ok()
}

/// The registers of a call.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub(crate) words: [usize; 5],
    pub(crate) float: f64,
}

/// # Safety
/// `env` is null or an environment, and `registers` hold what the function's parameters say.
pub(crate) unsafe fn enter<P>(
    env: Option<&'static Environment>,
    phases: Phases,
    needs: Capabilities,
    function: impl Function<P>,
    registers: Registers,
) -> i32 {
    let checked = env.filter(|env| env.is_valid()).ok_or(Error::InvalidEnvironment).and_then(|env| {
        require(env.phase() & phases != 0, Error::WrongPhase)?;
        require(env.has(needs), Error::MustPossessCapability)?;
        // SAFETY: by the caller's promise.
        unsafe { function.run(env, registers) }
    });
    code_of(checked)
}

/// `P` only tells the implementations apart.
pub(crate) trait Function<P> {
    /// # Safety
    /// The registers hold the function's parameters.
    unsafe fn run(&self, env: &'static Environment, registers: Registers) -> Result;
}

macro_rules! arities {
    ($(($($type:ident $index:tt)*))*) => {$(
        impl<F: Fn(&mut Call<'_>, $($type),*) -> Result, $($type: Parameter),*> Function<(Thread, $($type),*)> for F {
            unsafe fn run(&self, env: &'static Environment, _registers: Registers) -> Result {
                in_vm(env, |call| {
                    // SAFETY: by the caller's promise.
                    let _values = ($(unsafe { $type::read(call.thread, _registers.words[$index], _registers.float) }?,)*);
                    self(call, $(_values.$index),*)
                })
            }
        }

        impl<F: Fn(&'static Environment, $($type),*) -> Result, $($type: Plain),*> Function<((), $($type),*)> for F {
            unsafe fn run(&self, env: &'static Environment, _registers: Registers) -> Result {
                // SAFETY: by the caller's promise.
                self(env, $(unsafe { $type::plain(_registers.words[$index]) }?),*)
            }
        }
    )*};
}

arities! { () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) }

/// A parameter that means the same with or without a VM. Null is an error, unless the type is an `Option`.
pub(crate) trait Plain: Sized {
    /// # Safety
    /// `word` is valid for the C type.
    unsafe fn plain(word: usize) -> Result<Self>;
}

/// A `const char*`, without its terminator. It is valid only during the call.
pub(crate) type Text = &'static [u8];

macro_rules! plain {
    ($($(<$generic:ident $(: $bound:ident)?>)? [$type:ty] |$word:ident| $value:expr;)*) => {$(
        impl$(<$generic $(: $bound)?>)? Plain for $type {
            #[allow(unused_unsafe)]
            unsafe fn plain($word: usize) -> Result<Self> {
                // SAFETY: by the caller's promise.
                unsafe { $value }
            }
        }
    )*};
}

plain! {
    [i32] |word| Ok(word as i32);
    [i64] |word| Ok(word as i64);
    [usize] |word| Ok(word);
    [bool] |word| Ok(word as u8 != 0);
    [Option<Text>] |word| Ok((word != 0).then(|| CStr::from_ptr(word as *const c_char).to_bytes()));
    [Text] |word| Option::<Text>::plain(word)?.ok_or(Error::NullPointer);
    <T> [Option<Out<T>>] |word| Ok(Out::new(word as *mut T));
    <T> [Out<T>] |word| Out::new(word as *mut T).ok_or(Error::NullPointer);
    <T: Copy> [Option<Array<T>>] |word| Ok(Array::new(word as *mut T));
    <T: Copy> [Array<T>] |word| Array::new(word as *mut T).ok_or(Error::NullPointer);
}

pub(crate) trait Parameter: Sized {
    /// # Safety
    /// `word`, or for a floating-point parameter `float`, is valid for the C type.
    unsafe fn read(thread: &Thread, word: usize, float: f64) -> Result<Self>;
}

impl<T: Plain> Parameter for T {
    unsafe fn read(_: &Thread, word: usize, _: f64) -> Result<T> {
        // SAFETY: by the caller's promise.
        unsafe { T::plain(word) }
    }
}

/// A `jthread`. Null means the calling thread.
#[derive(Clone, Copy)]
pub(crate) struct JavaThread(pub(crate) Local);

/// A `jthread` that must be given.
#[derive(Clone, Copy)]
pub(crate) struct NamedThread(pub(crate) Local);

macro_rules! parameters {
    ($([$type:ty] |$thread:pat_param, $word:pat_param, $float:pat_param| $value:expr;)*) => {$(
        impl Parameter for $type {
            #[allow(unused_unsafe)]
            unsafe fn read($thread: &Thread, $word: usize, $float: f64) -> Result<Self> {
                // SAFETY: by the caller's promise.
                unsafe { $value }
            }
        }
    )*};
}

parameters! {
    [f64] |_, _, float| Ok(float);
    [f32] |_, _, float| Ok(f32::from_bits(float.to_bits() as u32));
    [Option<Local>] |thread, word, _| Ok(object_at(thread, word));
    [Local] |thread, word, _| object_at(thread, word).ok_or(Error::InvalidObject);
    [ClassRef] |thread, word, _| class_in(thread, object_at(thread, word));
    [Option<ClassRef>] |thread, word, _| (word != 0).then(|| class_in(thread, object_at(thread, word))).transpose();
    [NamedThread] |thread, word, _| thread_in(thread, object_at(thread, word)).map(NamedThread);
    [Option<NamedThread>] |thread, word, float| (word != 0).then(|| NamedThread::read(thread, word, float)).transpose();
    [JavaThread] |thread, word, _| {
        let object = if word == 0 { thread.owner().map(|own| thread.local(own)) } else { object_at(thread, word) };
        thread_in(thread, object).map(JavaThread)
    };
    [MethodRef] |thread, word, _| method_of(thread, MemberId(word as u64)).ok_or(Error::InvalidMethodid);
    [FieldRef] |thread, word, _| MemberId(word as u64).field(thread).ok_or(Error::InvalidFieldid);
}

/// A copy of a reference, as a weak one could be cleared during the call.
///
/// # Safety
/// `reference` is a `jobject`.
pub(crate) unsafe fn object_at(thread: &Thread, reference: usize) -> Option<Local> {
    // SAFETY: by the caller's promise.
    unsafe { Local::from_root(reference as JObject) }.map(|object| thread.local(thread.obj(object)))
}

pub(crate) fn class_in(thread: &Thread, mirror: Option<Local>) -> Result<ClassRef> {
    mirror.and_then(|mirror| thread.obj(mirror).as_class()).ok_or(Error::InvalidClass)
}

pub(crate) fn thread_in(thread: &Thread, object: Option<Local>) -> Result<Local> {
    object.filter(|&object| thread.obj(object).is_a(&THREAD)).ok_or(Error::InvalidThread)
}

/// The version of a method that an id stands for. A handle keeps its class loaded.
fn method_of(thread: &Thread, id: MemberId) -> Option<MethodRef> {
    let method = id.method(thread).map(MethodRef::newest).or_else(|| id.obsolete_method(thread))?;
    thread.mirror(method.class());
    Some(method)
}

/// A `jmethodID`. A version that redefinition has changed has one of its own.
pub(crate) fn id_of(method: MethodRef) -> usize {
    (if debug::is_obsolete(method) { MemberId::of_obsolete(method) } else { MemberId::of_method(method) }).0 as usize
}

pub(crate) fn locals<'t>(thread: &Thread, objects: impl IntoIterator<Item = Obj<'t>>) -> Vec<Local> {
    objects.into_iter().map(|object| thread.local(object)).collect()
}
