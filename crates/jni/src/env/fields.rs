//! Reading and writing fields. One function serves every type, as the field knows its own.

use jvm_runtime::meta::MemberId;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, FieldRef, Obj, Thread};
use jvm_sys::c_calls::Registers;

use super::native_methods::word_from_c;
use crate::entry::throw_no_field;
use crate::leaf::{Reference, Refusal, leaf, new_local};

leaf! {
    /// `object` is the class for a static field.
    pub(super) fn get(thread, object: Reference, id: MemberId) -> Registers {
        let (holder, field) = place(thread, object, id)?;
        // SAFETY: the holder has the field.
        let word = unsafe { holder.load_field(field) };
        Ok(Registers::both(match field.basic_type() {
            // SAFETY: the word has just been loaded.
            BasicType::Reference => new_local(thread, unsafe { Obj::from_word(word) }) as u64,
            _ => word,
        }))
    }

    /// The value arrives in one of the last two parameters.
    pub(super) fn set(thread, object: Reference, id: MemberId, integer: u64, float: f64) {
        let (holder, field) = place(thread, object, id)?;
        // SAFETY: the holder has the field, and C passes a value of its type.
        unsafe {
            let word = match field.basic_type() {
                basic_type @ (BasicType::Float | BasicType::Double | BasicType::Reference) => {
                    word_from_c(thread, basic_type, Registers { integer, float })
                }
                // The store narrows it. HotSpot too keeps a `boolean`'s lowest bit, as `putfield` does.
                _ => integer,
            };
            holder.store_field(field, word);
        }
        Ok(())
    }
}

#[inline(always)]
fn place(thread: &Thread, object: Reference, id: MemberId) -> Result<(Obj<'_>, FieldRef), Refusal> {
    let field = id.field(thread).ok_or_else(|| Refusal::by(move |thread| throw_no_field(thread, id)))?;
    if field.is_static() {
        return Ok((thread.mirror_obj(field.class()), field));
    }
    let object = object.non_null(thread)?;
    match object.class() {
        class if class.is_subtype_of(field.class()) => Ok((object, field)),
        class => Err(Refusal::new(&ILLEGAL_ARGUMENT, move || format!("a {class:?} has no field {field:?}"))),
    }
}
