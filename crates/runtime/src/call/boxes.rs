//! Boxing primitives.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use super::known::{KnownMethod, Load};
use crate::Value;
use crate::object::WRAPPERS;
use crate::{BasicType, Local, Result, Thread};

/// Boxes a primitive with `valueOf`. A reference stays as it is, and `void` gives null.
pub fn boxed(thread: &mut Thread, basic_type: BasicType, value: Value) -> Result<Option<Local>> {
    static VALUE_OF: LazyLock<[KnownMethod; 8]> =
        LazyLock::new(|| WRAPPERS.each_ref().map(|it| KnownMethod::new(it.class, "valueOf", it.value_of)));
    match WRAPPERS.iter().position(|wrapper| wrapper.basic_type == basic_type) {
        Some(index) => VALUE_OF[index].call(thread, &[value]).map(Value::object),
        None => Ok(value.object()),
    }
}

/// Boxes a primitive's word in a new object, as reflection does. Any other type gives null.
pub fn new_box(thread: &mut Thread, basic_type: BasicType, word: u64) -> Result<Option<Local>> {
    let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.basic_type == basic_type) else { return Ok(None) };
    let object = wrapper.class.allocate(thread)?;
    // SAFETY: it is an instance of the box class, whose field has that primitive type.
    unsafe { thread.obj(object).store_word(wrapper.value.offset(), basic_type, word, Ordering::Relaxed) };
    Ok(Some(object))
}
