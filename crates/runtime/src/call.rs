//! Calling a method, whichever way it runs.

use smallvec::SmallVec;

use jvm_sys::transitions::enter_compiled;

use crate::exceptions::{ABSTRACT_METHOD_ERROR, ILLEGAL_ARGUMENT};
use crate::frame::{Anchor, Frame, FrameKind};
use crate::vm;
use crate::{
    BasicType, KnownClass, KnownField, KnownMethod, Local, MethodKind, MethodRef, Obj, Result, Thread, Thrown,
};

/// An argument or a result. `Int` also carries `boolean`, `byte`, `char` and `short`.
#[derive(Clone, Copy)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ref(Option<Local>),
}

macro_rules! value_from {
    ($($rust:ty => $variant:ident),*) => {
        $(impl From<$rust> for Value {
            fn from(value: $rust) -> Value {
                Value::$variant(value.into())
            }
        })*
    };
}
value_from!(bool => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double, Local => Ref, Option<Local> => Ref);

impl Value {
    pub const NULL: Value = Value::Ref(None);

    /// # Safety
    /// `word` is a value of this type; a reference is its object's present address.
    pub unsafe fn from_word(thread: &Thread, basic_type: BasicType, word: u64) -> Value {
        match basic_type {
            BasicType::Void => Value::Void,
            BasicType::Long => Value::Long(word as i64),
            BasicType::Float => Value::Float(f32::from_bits(word as u32)),
            BasicType::Double => Value::Double(f64::from_bits(word)),
            // SAFETY: the caller's promise.
            BasicType::Reference => Value::Ref(unsafe { thread.local_from_word(word) }),
            _ => Value::Int(word as i32),
        }
    }

    pub fn word(self, thread: &Thread) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => (value as u32).into(),
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Ref(object) => thread.word(object),
        }
    }

    /// The reference, if this is one and is not null.
    pub fn object(self) -> Option<Local> {
        if let Value::Ref(object) = self { object } else { None }
    }

    pub fn int(self) -> Option<i32> {
        if let Value::Int(value) = self { Some(value) } else { None }
    }

    pub fn long(self) -> Option<i64> {
        if let Value::Long(value) = self { Some(value) } else { None }
    }
}

/// A box class, and its `value` field.
struct Wrapper {
    basic_type: BasicType,
    class: &'static KnownClass,
    value: KnownField<()>,
    value_of: KnownMethod,
}

macro_rules! wrapper {
    ($basic_type:ident, $name:literal, $letter:literal) => {{
        static CLASS: KnownClass = KnownClass::new(concat!("java/lang/", $name));
        Wrapper {
            basic_type: BasicType::$basic_type,
            class: &CLASS,
            value: KnownField::new(&CLASS, "value"),
            value_of: KnownMethod::new(&CLASS, "valueOf", concat!("(", $letter, ")Ljava/lang/", $name, ";")),
        }
    }};
}

static WRAPPERS: [Wrapper; 8] = [
    wrapper!(Int, "Integer", "I"),
    wrapper!(Long, "Long", "J"),
    wrapper!(Boolean, "Boolean", "Z"),
    wrapper!(Double, "Double", "D"),
    wrapper!(Char, "Character", "C"),
    wrapper!(Float, "Float", "F"),
    wrapper!(Byte, "Byte", "B"),
    wrapper!(Short, "Short", "S"),
];

impl Obj<'_> {
    /// The type and the word of the primitive in a box, or `None` if this is no box.
    pub fn unbox(self) -> Option<(BasicType, u64)> {
        let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.class.loaded() == Some(self.class()))?;
        // SAFETY: it is an instance of the box class, whose field has that type.
        Some((wrapper.basic_type, unsafe { self.load_word(wrapper.value.offset(), wrapper.basic_type) }))
    }
}

impl Thread {
    /// Boxes a primitive with `valueOf`. A reference stays as it is, and `void` gives null.
    pub fn boxed(&mut self, basic_type: BasicType, value: Value) -> Result<Option<Local>> {
        match WRAPPERS.iter().find(|wrapper| wrapper.basic_type == basic_type) {
            Some(wrapper) => wrapper.value_of.call(self, &[value]).map(Value::object),
            None => Ok(value.object()),
        }
    }

    /// Boxes a primitive's word in a new object, as reflection does. Any other type gives null.
    pub fn new_box(&mut self, basic_type: BasicType, word: u64) -> Result<Option<Local>> {
        let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.basic_type == basic_type) else { return Ok(None) };
        let object = wrapper.class.allocate(self)?;
        // SAFETY: it is an instance of the box class, whose field has that primitive type.
        unsafe { self.obj(object).store_word(wrapper.value.offset(), basic_type, word) };
        Ok(Some(object))
    }

    /// Calls exactly this method. Its class is initialised, and references are of the declared classes.
    pub fn call(&mut self, method: MethodRef, arguments: &[Value]) -> Result<Value> {
        self.pinning(|thread| thread.call_unpinned(method, arguments))
    }

    /// Like [`Thread::call`], but a virtual thread may yield meanwhile, and so return on another OS thread.
    pub fn call_unpinned(&mut self, method: MethodRef, arguments: &[Value]) -> Result<Value> {
        let types = method.argument_types();
        let agree = |(value, basic_type): (&Value, &BasicType)| {
            matches!(value, Value::Ref(_)) == (*basic_type == BasicType::Reference)
        };
        if arguments.len() != types.len() || !arguments.iter().zip(types).all(agree) {
            return Err(self.throw_new(&ILLEGAL_ARGUMENT, &format!("wrong arguments for {}", method.external_name())));
        }
        if !method.is_static() {
            self.non_null(arguments[0].object())?;
        }
        let words: SmallVec<[u64; 8]> = arguments.iter().map(|value| value.word(self)).collect();
        // SAFETY: the words match the signature, and the vector has room for at least five.
        let result = unsafe { self.invoke(method, words.as_ptr()) }?;
        // SAFETY: the method returned a value of this type just now.
        Ok(unsafe { Value::from_word(self, method.return_type(), result) })
    }

    /// Like [`Thread::call`], but an instance method is dispatched on the first argument.
    pub fn call_virtual(&mut self, mut method: MethodRef, arguments: &[Value]) -> Result<Value> {
        if !method.is_static() {
            let receiver = self.non_null(arguments.first().and_then(|receiver| receiver.object()))?;
            method = self.select(self.class_of(receiver), method.class(), method)?;
        }
        self.call(method, arguments)
    }

    /// Allocates an instance of an initialised class, and runs `constructor` on it.
    pub fn construct(&mut self, constructor: MethodRef, arguments: &[Value]) -> Result<Local> {
        let object = self.new_object(constructor.class())?;
        let all: SmallVec<[Value; 8]> = [object.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call(constructor, &all).map(|_| object)
    }

    /// Calls a method with raw words. The arguments are copied before anything can collect.
    ///
    /// # Safety
    /// `arguments` holds one valid word for each of the method's arguments, and five words can be read from it.
    #[inline]
    pub unsafe fn invoke(&mut self, mut method: MethodRef, arguments: *const u64) -> Result<u64> {
        // SAFETY: the caller's promise, which also covers the method that a linker finds.
        unsafe {
            loop {
                if let Some(entry) = method.compiled_entry() {
                    return self.enter_compiled(method, entry, arguments, method.argument_count());
                }
                method = method.current();
                match method.kind() {
                    MethodKind::Bytecode => return vm().interpreter.run(self, method, arguments),
                    MethodKind::Native => return self.call_native(method, arguments),
                    MethodKind::Linker(linker) => method = self.linker_target(method, linker, arguments)?,
                    MethodKind::Abstract => return Err(self.throw_abstract(method, arguments)),
                }
            }
        }
    }

    /// Runs compiled code above a marker frame.
    ///
    /// # Safety
    /// `entry` is installed code of `method`, and the thread has not polled since it was read. `arguments` holds the
    /// `count` words that it takes, and five words can be read from it.
    #[inline]
    pub unsafe fn enter_compiled(
        &mut self,
        method: MethodRef,
        entry: usize,
        arguments: *const u64,
        count: usize,
    ) -> Result<u64> {
        const WORDS: usize = size_of::<Anchor>() / size_of::<u64>();
        let caller = self.top_frame();
        // SAFETY: the stack's slack has room for a marker. The arguments may lie in the frame that it replaces, so the
        // marker goes after them.
        unsafe {
            let mut marker = Frame::next(caller);
            if arguments == Frame::words(marker) {
                marker = Frame::words(marker).add(count).cast();
            }
            if !self.has_room_for(marker) {
                return Err(self.throw_stack_overflow());
            }
            (*marker).caller = caller;
            (*marker).kind = FrameKind::Compiled;
            (*marker).word_count = WORDS as u32;
            let saved = Frame::words(marker).cast::<Anchor>();
            saved.write(self.anchor.get());
            self.set_top_frame(marker);
            let result = enter_compiled(method.address(), arguments, count, std::ptr::from_mut(self) as usize, entry);
            self.anchor.set(saved.read());
            self.set_top_frame(caller);
            if self.has_exception() { Err(Thrown::pending()) } else { Ok(result) }
        }
    }

    /// # Safety
    /// `arguments` starts with the receiver, if the method has one.
    #[cold]
    unsafe fn throw_abstract(&mut self, method: MethodRef, arguments: *const u64) -> Thrown {
        if method.is_deleted() {
            return self.throw_new(&crate::exceptions::NO_SUCH_METHOD_ERROR, &format!("'{}'", method.external_name()));
        }
        // SAFETY: an abstract method is an instance method.
        let receiver = unsafe { Obj::from_word(*arguments) }.map_or(method.class(), Obj::class);
        let resolved = self.resolved_callee().filter(|&it| receiver.select(it) == Some(method)).unwrap_or(method);
        match jvm_loader::select_method(receiver.definition(), &resolved.definition()) {
            Err(error) => self.throw_link_error(error),
            Ok(_) => self.throw_new(&ABSTRACT_METHOD_ERROR, &format!("'{}'", method.external_name())),
        }
        .because(self, crate::witness::Reason::Selection { receiver, referenced: method.class(), method })
    }
}

/// Where compiled code arrives when it calls a method that is not compiled.
unsafe extern "C" fn from_compiled(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> u64 {
    // SAFETY: compiled code passes the method's arguments, and the adapter always stores five words.
    unsafe { thread.invoke(method, arguments) }.unwrap_or(0)
}

jvm_sys::method_stub!(Thread, leave_compiled => from_compiled);

/// The entry of every method that has no compiled code.
#[inline(always)]
pub(crate) fn runtime_entry() -> usize {
    leave_compiled as *const () as usize
}
