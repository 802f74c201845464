//! References to Java objects.

use std::fmt;
use std::sync::Arc;

use jvm_runtime::meta::STRING;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, Global, Local, Thread, call, memory, throw};

use super::class::find_method;
use super::{Class, Result, Value, enter, value};

/// Keeps a Java object alive. It can be cloned and sent to other threads, and compares by identity.
///
/// ```no_run
/// use jvm_vm::{Class, Value};
///
/// let position = Class::find("java.text.ParsePosition")?.construct("(I)V", &[3.into()])?;
/// position.set_field("index", "I", 5.into())?;
/// assert_eq!(position.call("getIndex", "()I", &[])?, Value::Int(5));
/// # Ok::<(), jvm_vm::Error>(())
/// ```
#[derive(Clone)]
pub struct Object(Arc<Global>);

impl Object {
    /// Makes a `String`.
    ///
    /// # Errors
    /// `OutOfMemoryError`.
    pub fn string(text: &str) -> Result<Object> {
        enter(|thread| memory::new_string(thread, text).map(|string| Object::new(thread, string)))
    }

    /// Makes a `byte[]`.
    ///
    /// # Errors
    /// `OutOfMemoryError`.
    pub fn byte_array(bytes: &[u8]) -> Result<Object> {
        enter(|thread| memory::new_byte_array(thread, bytes).map(|array| Object::new(thread, array)))
    }

    /// Calls an instance method, selected by the object's class. `descriptor` is as `javap -s` prints it.
    ///
    /// # Errors
    /// As for [`Class::call`].
    pub fn call(&self, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
        enter(|thread| {
            let receiver = self.local(thread);
            let method = find_method(thread, thread.class_of(receiver), name, descriptor, false)?;
            let mut arguments = value::arguments(thread, method, arguments)?;
            arguments.insert(0, receiver.into());
            let result = call::virtually(thread, method, &arguments)?;
            Ok(Value::from_raw(thread, method.return_type(), result))
        })
    }

    /// The object's class.
    ///
    /// # Errors
    /// Only if the VM cannot be entered.
    pub fn class(&self) -> Result<Class> {
        enter(|thread| Ok(Class::new(thread, thread.class_of(self.local(thread)))))
    }

    /// What `toString` gives, with U+FFFD for each unpaired surrogate.
    ///
    /// # Errors
    /// What `toString` throws.
    pub fn text(&self) -> Result<String> {
        let read = |object: &Object| {
            enter(|thread| Ok(Some(thread.obj(object.local(thread))).filter(|&o| o.is_a(&STRING)).map(|o| o.to_text())))
        };
        if let Some(text) = read(self)? {
            return Ok(text);
        }
        let string = self.call("toString", "()Ljava/lang/String;", &[])?;
        let text = if let Value::Object(string) = string { read(&string)? } else { None };
        Ok(text.unwrap_or_else(|| "null".into()))
    }

    /// A copy of a `byte[]`.
    ///
    /// # Errors
    /// `IllegalArgumentException` if it is no such array.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        enter(|thread| {
            let array = self.array(thread, BasicType::Byte, "a byte[]")?;
            Ok(thread.obj(array).to_vec::<u8>())
        })
    }

    /// The elements of an array of references.
    ///
    /// # Errors
    /// `IllegalArgumentException` if it is no such array.
    pub fn elements(&self) -> Result<Vec<Value>> {
        enter(|thread| {
            let array = self.array(thread, BasicType::Reference, "an array of references")?;
            let element = |index| Value::from_raw(thread, BasicType::Reference, thread.element(array, index).into());
            Ok((0..thread.obj(array).length()).map(element).collect())
        })
    }

    fn array(&self, thread: &mut Thread, element: BasicType, wanted: &str) -> jvm_runtime::Result<Local> {
        let array = self.local(thread);
        let class = thread.class_of(array);
        if class.element_type() == Some(element) {
            return Ok(array);
        }
        Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("expected {wanted}, but got {}", class.source_name())))
    }

    pub(super) fn new(thread: &Thread, object: Local) -> Object {
        Object(Arc::new(Global::strong(Some(thread.obj(object)))))
    }

    pub(super) fn local(&self, thread: &Thread) -> Local {
        thread.local_of(&self.0).expect("a strong root keeps its object")
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || enter(|thread| Ok(self.0.word(thread) == other.0.word(thread))).unwrap_or(false)
    }
}

/// Shows the class, and runs none of the object's code.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = enter(|thread| Ok(thread.class_of(self.local(thread)).source_name()));
        f.write_str(class.as_deref().unwrap_or("Object"))
    }
}
