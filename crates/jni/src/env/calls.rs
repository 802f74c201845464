//! Calling methods and constructors. One function serves every return type: see [`Registers`].

use std::mem::MaybeUninit;

use jvm_natives::lang::allocate;
use jvm_runtime::{BasicType, ClassRef, Local, MethodRef, Result, Thread, Value, call};
use jvm_sys::c_calls::{Registers, VaList};
use jvm_sys::variadic;

use super::native_methods::word_from_c;
use crate::entry::{FromC, ToC, entry};

/// The arguments of a call, in either of C's forms.
pub(super) trait Source: FromC {
    /// # Safety
    /// The next argument is of this type.
    unsafe fn next(&mut self, basic_type: BasicType) -> u64;
}

/// A `const jvalue*`.
pub(super) type Array = *const u64;

impl Source for Array {
    unsafe fn next(&mut self, _: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { *std::mem::replace(self, self.add(1)) }
    }
}

impl FromC for VaList {
    type C = *const VaList;

    unsafe fn from_c(_: &mut Thread, list: *const VaList) -> Result<VaList> {
        // SAFETY: the caller's promise.
        Ok(unsafe { (*list).clone() })
    }
}

impl Source for VaList {
    #[inline]
    unsafe fn next(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        let word = unsafe { VaList::next(self, matches!(basic_type, BasicType::Float | BasicType::Double)) };
        if basic_type == BasicType::Float { (f64::from_bits(word) as f32).to_bits().into() } else { word }
    }
}

impl ToC for Value {
    type C = Registers;
    const FAILED: Registers = Registers::both(0);

    #[inline]
    fn to_c(self, thread: &Thread, mark: usize) -> Registers {
        Registers::both(match self {
            Value::Ref(object) => object.to_c(thread, mark) as u64,
            _ => {
                thread.release_handles(mark);
                self.word(thread)
            }
        })
    }
}

entry! {
    pub(super) fn call_virtual<S: Source>(thread, receiver: Local, method: MethodRef, source: S) -> Value {
        let selected = if method.is_static() { method } else { call::select(thread, thread.class_of(receiver), method.class(), method)? };
        call(thread, selected, Some(receiver), source)
    }

    pub(super) fn call_nonvirtual<S: Source>(thread, receiver: Local, _class: usize, method: MethodRef, source: S) -> Value {
        call(thread, method, Some(receiver), source)
    }

    /// Looking the method up has started its class's initialisation. Like HotSpot this does not wait for the end, as the
    /// initialiser may be waiting for this thread.
    pub(super) fn call_static<S: Source>(thread, _class: usize, method: MethodRef, source: S) -> Value {
        call(thread, method, None, source)
    }

    pub(super) fn new_object<S: Source>(thread, class: ClassRef, constructor: MethodRef, source: S) -> Local {
        let object = allocate(thread, class)?;
        call(thread, constructor, Some(object), source).map(|_| object)
    }

    pub(super) fn alloc_object(thread, class: ClassRef) -> Local {
        allocate(thread, class)
    }
}

variadic!(pub(super) fn call_virtual_variadic(3) => call_virtual::<VaList>);
variadic!(pub(super) fn call_nonvirtual_variadic(4) => call_nonvirtual::<VaList>);
variadic!(pub(super) fn call_static_variadic(3) => call_static::<VaList>);
variadic!(pub(super) fn new_object_variadic(3) => new_object::<VaList>);

/// [`entry!`] has pinned the thread.
#[inline(always)]
fn call(thread: &mut Thread, method: MethodRef, receiver: Option<Local>, mut source: impl Source) -> Result<Value> {
    if receiver.is_some() == method.is_static() {
        return Err(call::wrong_arguments(thread, method));
    }
    let parameters = &method.argument_types()[usize::from(receiver.is_some())..];
    let receiver = receiver.map(|receiver| thread.obj(receiver).word());
    // SAFETY: looking the method up has linked its class, and C passes an argument of the declared type for each parameter.
    unsafe {
        let result = invoke_with(thread, method, receiver, |thread, index| {
            word_from_c(thread, parameters[index], Registers::both(source.next(parameters[index])))
        })?;
        Ok(Value::from_word(thread, method.return_type(), result))
    }
}

/// Calls a method with `first`, if there is one, and then the words that `other` gives by their index among the rest.
///
/// # Safety
/// The words are valid arguments of the method, whose class is linked.
#[inline(always)]
pub(crate) unsafe fn invoke_with(
    thread: &mut Thread,
    method: MethodRef,
    first: Option<u64>,
    mut other: impl FnMut(&Thread, usize) -> u64,
) -> Result<u64> {
    // JVMS §4.3.3 limits their number.
    let mut words = [MaybeUninit::<u64>::uninit(); 256];
    words[0].write(first.unwrap_or(0));
    for (index, word) in words[first.is_some().into()..method.argument_count()].iter_mut().enumerate() {
        word.write(other(thread, index));
    }
    // SAFETY: the caller's promise. Nothing has collected since the references were read.
    unsafe { call::upcall(thread, method, words.as_ptr().cast()) }
}
