//! Calling methods and constructors. One function serves every return type: see [`Registers`].

use jvm_natives::lang::allocate;
use jvm_runtime::{BasicType, ClassRef, Local, MethodRef, Result, Thread, Value, call};
use jvm_sys::c_calls::{Registers, VaList};
use jvm_sys::variadic;
use smallvec::SmallVec;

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
    unsafe fn next(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        let word = unsafe { VaList::next(self, matches!(basic_type, BasicType::Float | BasicType::Double)) };
        if basic_type == BasicType::Float { (f64::from_bits(word) as f32).to_bits().into() } else { word }
    }
}

impl ToC for Value {
    type C = Registers;
    const FAILED: Registers = Registers::both(0);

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
        let arguments = read(thread, method, Some(receiver), source);
        let selected = if method.is_static() { method } else { call::select(thread, thread.class_of(receiver), method.class(), method)? };
        call(thread, selected, &arguments)
    }

    pub(super) fn call_nonvirtual<S: Source>(thread, receiver: Local, _class: usize, method: MethodRef, source: S) -> Value {
        let arguments = read(thread, method, Some(receiver), source);
        call(thread, method, &arguments)
    }

    /// Looking the method up has started its class's initialisation. Like HotSpot this does not wait for the end, as the
    /// initialiser may be waiting for this thread.
    pub(super) fn call_static<S: Source>(thread, _class: usize, method: MethodRef, source: S) -> Value {
        let arguments = read(thread, method, None, source);
        call(thread, method, &arguments)
    }

    pub(super) fn new_object<S: Source>(thread, class: ClassRef, constructor: MethodRef, source: S) -> Local {
        let object = allocate(thread, class)?;
        let arguments = read(thread, constructor, Some(object), source);
        call(thread, constructor, &arguments).map(|_| object)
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
#[inline]
fn call(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    // SAFETY: looking the method up has linked its class, and C passes references of the classes that it declares.
    unsafe { call::unchecked(thread, method, arguments) }
}

fn read(thread: &Thread, method: MethodRef, receiver: Option<Local>, mut source: impl Source) -> SmallVec<[Value; 8]> {
    let parameters = &method.argument_types()[usize::from(!method.is_static())..];
    // SAFETY: C passes an argument for each parameter, and nothing collects between reading and rooting one.
    let values = parameters.iter().map(|&basic_type| unsafe {
        let word = word_from_c(thread, basic_type, Registers::both(source.next(basic_type)));
        Value::from_word(thread, basic_type, word)
    });
    receiver.map(Value::from).into_iter().chain(values).collect()
}
