//! Making arrays from Rust values, and `System.arraycopy`.

use super::objects::{new_array_of, new_primitive_array};
use crate::object::{LONGEST_COPY, try_copy_array};
use crate::throw::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE};
use crate::{BasicType, ClassRef, Local, Obj, Primitive, Result, Thread, throw};

pub fn new_array_from<T: Primitive>(thread: &mut Thread, values: &[T]) -> Result<Local> {
    let array = new_primitive_array(thread, T::TYPE, values.len().try_into().unwrap_or(i32::MAX))?;
    thread.obj(array).write_slice(0, values);
    Ok(array)
}

/// A `byte[]`.
pub fn new_byte_array(thread: &mut Thread, bytes: &[u8]) -> Result<Local> {
    let array = new_primitive_array(thread, BasicType::Byte, bytes.len().try_into().unwrap_or(i32::MAX))?;
    thread.obj(array).write_slice(0, bytes);
    Ok(array)
}

/// An array of `component` whose elements `make` creates from `items`, each in a handle scope of its own.
pub fn collect_array<T>(
    thread: &mut Thread,
    component: ClassRef,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(&mut Thread, T) -> Result<Option<Local>>,
) -> Result<Local> {
    let items = items.into_iter();
    let array = new_array_of(thread, component, items.len() as i32)?;
    for (index, item) in items.enumerate() {
        thread.scope(|thread| make(thread, item).map(|element| thread.set_element(array, index, element)))?;
    }
    Ok(array)
}

/// `System.arraycopy`, with HotSpot's messages.
pub fn copy_array(
    thread: &mut Thread,
    from: Option<Local>,
    start: i32,
    to: Option<Local>,
    at: i32,
    count: i32,
) -> Result<()> {
    let (from, to) = (throw::if_null(thread, from)?, throw::if_null(thread, to)?);
    if copy_in_pieces(thread, from, start, to, at, count) {
        return Ok(());
    }
    let (from_class, to_class) = (thread.class_of(from), thread.class_of(to));
    if let Some(message) = type_mismatch(from_class, to_class) {
        return Err(throw::new(thread, &ARRAY_STORE, &format!("arraycopy: {message}")));
    }
    if let Some(message) = out_of_range(thread.obj(from), start, thread.obj(to), at, count) {
        return Err(throw::new(thread, &ARRAY_INDEX_OUT_OF_BOUNDS, &format!("arraycopy: {message}")));
    }
    let [from, to] = [from_class, to_class].map(|class| class.component().unwrap_or(class));
    let message = if to.is_subtype_of(from) {
        format!(
            "arraycopy: element type mismatch: can not cast one of the elements of {from:?}[] to the type of the \
                 destination array, {to:?}"
        )
    } else {
        format!("arraycopy: type mismatch: can not copy {from:?}[] into {to:?}[]")
    };
    Err(throw::new(thread, &ARRAY_STORE, &message))
}

/// [`try_copy_array`], with polls.
#[inline]
fn copy_in_pieces(thread: &mut Thread, from: Local, start: i32, to: Local, at: i32, count: i32) -> bool {
    let copy =
        |thread: &Thread, done, count| try_copy_array(thread.obj(from), start + done, thread.obj(to), at + done, count);
    if count <= LONGEST_COPY {
        return copy(thread, 0, count);
    }
    let is_backwards = thread.obj(from) == thread.obj(to) && at > start;
    copy(thread, 0, 0)
        && out_of_range(thread.obj(from), start, thread.obj(to), at, count).is_none()
        && (0..count).step_by(LONGEST_COPY as usize).all(|done| {
            let length = LONGEST_COPY.min(count - done);
            thread.poll();
            copy(thread, if is_backwards { count - done - length } else { done }, length)
        })
}

fn element_name(class: ClassRef) -> &'static str {
    class.element_type().filter(|&element| element != BasicType::Reference).map_or("object array", BasicType::java_name)
}

fn type_mismatch(from: ClassRef, to: ClassRef) -> Option<String> {
    if !from.is_array() {
        Some(format!("source type {from:?} is not an array"))
    } else if !to.is_array() {
        Some(format!("destination type {to:?} is not an array"))
    } else {
        (from.element_type() != to.element_type())
            .then(|| format!("type mismatch: can not copy {}[] into {}[]", element_name(from), element_name(to)))
    }
}

fn out_of_range(from: Obj, start: i32, to: Obj, at: i32, count: i32) -> Option<String> {
    let ends = [("source", from, start), ("destination", to, at)];
    let bounds = |array: Obj| format!("out of bounds for {}[{}]", element_name(array.class()), array.length());
    if let Some((which, array, index)) = ends.into_iter().find(|&(.., index)| index < 0) {
        return Some(format!("{which} index {index} {}", bounds(array)));
    }
    if count < 0 {
        return Some(format!("length {count} is negative"));
    }
    let last = |index: i32| index as usize + count as usize;
    let (which, array, index) = ends.into_iter().find(|&(_, array, index)| last(index) > array.length())?;
    Some(format!("last {which} index {} {}", last(index), bounds(array)))
}
