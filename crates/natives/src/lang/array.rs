//! `java.lang.reflect.Array`.

use jvm_classfile::descriptor::{self, MAX_DIMENSIONS};
use jvm_heap::layout::ELEMENTS_OFFSET;
use jvm_runtime::throw::{ARRAY_INDEX_OUT_OF_BOUNDS, ILLEGAL_ARGUMENT, NEGATIVE_ARRAY_SIZE};
use jvm_runtime::{BasicType, ClassRef, Local, Primitive, Result, Thread, call, link, memory, throw};

use super::boxing::{unbox, widen};
use crate::table::{Returned, Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/reflect/Array" {
    "getLength" => length,
    "newArray" => new_array,
    "multiNewArray" => new_multi_array,
    "get" => get,
    "getBoolean" => get_boolean,
    "getByte" => get_byte,
    "getChar" => get_char,
    "getShort" => get_short,
    "getInt" => get_int,
    "getLong" => get_long,
    "getFloat" => get_float,
    "getDouble" => get_double,
    "set" => set,
    "setBoolean" => set_primitive::<u8>,
    "setByte" => set_primitive::<i8>,
    "setChar" => set_primitive::<u16>,
    "setShort" => set_primitive::<i16>,
    "setInt" => set_primitive::<i32>,
    "setLong" => set_primitive::<i64>,
    "setFloat" => set_primitive::<f32>,
    "setDouble" => set_primitive::<f64>,
});

fn length(thread: &mut Thread, array: Local) -> Result<i32> {
    element_type(thread, array).map(|_| thread.obj(array).length() as i32)
}

fn new_array(thread: &mut Thread, component: ClassRef, length: i32) -> Result<Local> {
    let class = match component.array_class() {
        Some(class) => class,
        None => array_class(thread, component, &[length])?,
    };
    memory::new_array(thread, class, length)
}

fn new_multi_array(thread: &mut Thread, component: ClassRef, lengths: Local) -> Result<Local> {
    let lengths = thread.obj(lengths).to_vec::<i32>();
    if !(1..=MAX_DIMENSIONS).contains(&lengths.len()) {
        return Err(throw::empty(thread, &ILLEGAL_ARGUMENT));
    }
    let class = array_class(thread, component, &lengths)?;
    memory::new_multi_array(thread, class, &lengths)
}

/// The class with one more dimension than `component` for each length.
fn array_class(thread: &mut Thread, component: ClassRef, lengths: &[i32]) -> Result<ClassRef> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(throw::new(thread, &NEGATIVE_ARRAY_SIZE, &negative.to_string()));
    }
    let dimensions = descriptor::dimensions(component.name()) + lengths.len();
    if component.primitive() == Some(BasicType::Void) || dimensions > MAX_DIMENSIONS {
        return Err(throw::empty(thread, &ILLEGAL_ARGUMENT));
    }
    lengths.iter().try_fold(component, |class, _| link::array_class(thread, class))
}

fn get(thread: &mut Thread, array: Local, index: i32) -> Result<Option<Local>> {
    let element = element_type(thread, array)?;
    let offset = element_offset(thread, array, index)?;
    if element == BasicType::Reference {
        return Ok(thread.element(array, index as usize));
    }
    // SAFETY: the offset is that of an element of this type.
    let word = unsafe { thread.obj(array).load_word(offset, element, std::sync::atomic::Ordering::Relaxed) };
    call::new_box(thread, element, word)
}

macro_rules! getters {
    ($($name:ident -> $rust:ty = $from_word:expr;)*) => {$(
        fn $name(thread: &mut Thread, array: Local, index: i32) -> Result<$rust> {
            get_primitive(thread, array, index, <$rust as Primitive>::TYPE).map($from_word)
        }
    )*};
}

getters! {
    get_boolean -> u8 = |word| word as u8;
    get_byte -> i8 = |word| word as i8;
    get_char -> u16 = |word| word as u16;
    get_short -> i16 = |word| word as i16;
    get_int -> i32 = |word| word as i32;
    get_long -> i64 = |word| word as i64;
    get_float -> f32 = |word| f32::from_bits(word as u32);
    get_double -> f64 = f64::from_bits;
}

fn get_primitive(thread: &mut Thread, array: Local, index: i32, wanted: BasicType) -> Result<u64> {
    let element = primitive_element_type(thread, array)?;
    let offset = element_offset(thread, array, index)?;
    // SAFETY: the offset is that of an element of this type.
    let word = unsafe { thread.obj(array).load_word(offset, element, std::sync::atomic::Ordering::Relaxed) };
    widen(thread, element, word, wanted)
}

fn set(thread: &mut Thread, array: Local, index: i32, value: Option<Local>) -> Result<()> {
    if element_type(thread, array)? != BasicType::Reference {
        let (from, word) = unbox(thread, value)?;
        return store(thread, array, index, from, word);
    }
    element_offset(thread, array, index)?;
    if value.is_some_and(|value| !thread.obj(array).admits(thread.obj(value))) {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "array element type mismatch"));
    }
    thread.set_element(array, index as usize, value);
    Ok(())
}

fn set_primitive<T: Primitive + Returned>(thread: &mut Thread, array: Local, index: i32, value: T) -> Result<()> {
    let word = value.into_word(thread)?;
    store(thread, array, index, <T as Primitive>::TYPE, word)
}

fn store(thread: &mut Thread, array: Local, index: i32, from: BasicType, word: u64) -> Result<()> {
    let element = primitive_element_type(thread, array)?;
    let offset = element_offset(thread, array, index)?;
    let word = widen(thread, from, word, element)?;
    // SAFETY: the offset is that of an element of this primitive type.
    unsafe { thread.obj(array).store_word(offset, element, word, std::sync::atomic::Ordering::Relaxed) };
    Ok(())
}

fn element_type(thread: &mut Thread, array: Local) -> Result<BasicType> {
    thread
        .class_of(array)
        .element_type()
        .ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Argument is not an array"))
}

fn primitive_element_type(thread: &mut Thread, array: Local) -> Result<BasicType> {
    match element_type(thread, array)? {
        BasicType::Reference => {
            Err(throw::new(thread, &ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"))
        }
        element => Ok(element),
    }
}

fn element_offset(thread: &mut Thread, array: Local, index: i32) -> Result<usize> {
    if index as usize >= thread.obj(array).length() {
        return Err(throw::empty(thread, &ARRAY_INDEX_OUT_OF_BOUNDS));
    }
    Ok(ELEMENTS_OFFSET + ((index as usize) << thread.class_of(array).shape().element_shift))
}
