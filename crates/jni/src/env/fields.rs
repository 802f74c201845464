//! Reading and writing fields. One function serves every type, as the field knows its own.

use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, FieldRef, Local, Obj, Result, Thread, Value, throw};
use jvm_sys::c_calls::Registers;

use super::native_methods::word_from_c;
use crate::entry::entry;

entry! {
    /// `object` is the class for a static field.
    pub(super) fn get(thread, object: Option<Local>, field: FieldRef) -> Value {
        let holder = holder(thread, object, field)?;
        // SAFETY: the holder has the field.
        Ok(unsafe { Value::from_word(thread, field.basic_type(), thread.obj(holder).load_field(field)) })
    }

    /// The value arrives in one of the last two parameters.
    pub(super) fn set(thread, object: Option<Local>, field: FieldRef, integer: usize, float: f64) {
        let holder = holder(thread, object, field)?;
        let holder: Obj = thread.obj(holder);
        // HotSpot keeps a `boolean`'s lowest bit, as `putfield` does.
        let integer = if field.basic_type() == BasicType::Boolean { integer & 1 } else { integer };
        // SAFETY: the holder has the field, and C passes a value of its type.
        unsafe {
            let word = word_from_c(thread, field.basic_type(), Registers { integer: integer as u64, float });
            holder.store_field(field, word);
        }
        Ok(())
    }
}

fn holder(thread: &mut Thread, object: Option<Local>, field: FieldRef) -> Result<Local> {
    if field.is_static() {
        return Ok(thread.mirror(field.class()));
    }
    let object = throw::if_null(thread, object)?;
    let class = thread.class_of(object);
    if class.is_subtype_of(field.class()) {
        Ok(object)
    } else {
        Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("a {class:?} has no field {field:?}")))
    }
}
