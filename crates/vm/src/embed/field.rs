//! Reading and writing fields.

use jvm_classfile::mutf8;
use jvm_runtime::throw::{ILLEGAL_ACCESS_ERROR, NO_SUCH_FIELD_ERROR};
use jvm_runtime::{Cause, ClassRef, FieldRef, Local, Thread, Value as Raw, link, throw};

use super::{Class, Object, Result, Value, enter};

impl Class {
    /// Reads a declared or inherited static field, once its class is initialised. `descriptor` is as `javap -s` prints
    /// it, such as `I`.
    ///
    /// # Errors
    /// `NoSuchFieldError`, or what the initialiser throws.
    pub fn field(&self, name: &str, descriptor: &str) -> Result<Value> {
        enter(|thread| Place::of_class(thread, self, name, descriptor).map(|place| place.read(thread)))
    }

    /// Writes a static field, as [`Class::field`] reads it.
    ///
    /// # Errors
    /// Also `IllegalAccessError` if the field is final, and `IllegalArgumentException` for a value of another type.
    pub fn set_field(&self, name: &str, descriptor: &str, value: Value) -> Result<()> {
        enter(|thread| Place::of_class(thread, self, name, descriptor)?.write(thread, &value))
    }
}

impl Object {
    /// Reads a declared or inherited instance field. `descriptor` is as `javap -s` prints it, such as `I`.
    ///
    /// # Errors
    /// `NoSuchFieldError`.
    pub fn field(&self, name: &str, descriptor: &str) -> Result<Value> {
        enter(|thread| Place::of_object(thread, self, name, descriptor).map(|place| place.read(thread)))
    }

    /// Writes an instance field, as [`Object::field`] reads it.
    ///
    /// # Errors
    /// Also `IllegalAccessError` if the field is final, and `IllegalArgumentException` for a value of another type.
    pub fn set_field(&self, name: &str, descriptor: &str, value: Value) -> Result<()> {
        enter(|thread| Place::of_object(thread, self, name, descriptor)?.write(thread, &value))
    }
}

/// A field, and an object that has it: an instance, or the mirror of the field's class.
struct Place {
    holder: Local,
    field: FieldRef,
}

impl Place {
    fn of_class(thread: &mut Thread, class: &Class, name: &str, descriptor: &str) -> jvm_runtime::Result<Place> {
        let field = find(thread, class.get(thread), name, descriptor, true)?;
        link::initialize(thread, field.class(), Cause::Reflection)?;
        Ok(Place { holder: thread.mirror(field.class()), field })
    }

    fn of_object(thread: &mut Thread, object: &Object, name: &str, descriptor: &str) -> jvm_runtime::Result<Place> {
        let holder = object.local(thread);
        Ok(Place { holder, field: find(thread, thread.class_of(holder), name, descriptor, false)? })
    }

    fn read(&self, thread: &Thread) -> Value {
        let basic_type = self.field.basic_type();
        // SAFETY: the holder has the field, and nothing collects before the word is in a handle.
        let raw = unsafe { Raw::from_word(thread, basic_type, thread.obj(self.holder).load_field(self.field)) };

        Value::from_raw(thread, basic_type, raw)
    }

    fn write(&self, thread: &mut Thread, value: &Value) -> jvm_runtime::Result<()> {
        let Place { holder, field } = *self;
        if field.is_final() {
            // Compiled code may have folded its value.
            return Err(throw::new(thread, &ILLEGAL_ACCESS_ERROR, &format!("{field:?} is final")));
        }
        let wanted = link::class_for_descriptor(thread, field.class(), field.descriptor(), Cause::Reflection)?;
        let word = value.to_raw(thread, wanted)?.word(thread);

        // SAFETY: the holder has the field, and the value is of its type.
        unsafe { thread.obj(holder).store_field(field, word) };

        Ok(())
    }
}

fn find(
    thread: &mut Thread,
    class: ClassRef,
    name: &str,
    descriptor: &str,
    is_static: bool,
) -> jvm_runtime::Result<FieldRef> {
    let found = class.definition().lookup_field(&mutf8::from_str(name), &mutf8::from_str(descriptor));
    let found = found.filter(|field| field.is_static() == is_static).as_ref().map(FieldRef::of);
    found.ok_or_else(|| throw::new(thread, &NO_SUCH_FIELD_ERROR, &format!("{class:?}.{name} {descriptor}")))
}
