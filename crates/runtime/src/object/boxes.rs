//! Boxed primitives, and the caches behind `Integer.valueOf` and `Long.valueOf`.

use std::sync::atomic::Ordering;

use super::known_field::{KnownField, Reference};
use super::obj::Obj;
use crate::meta::Running;
use crate::{BasicType, ClassRef, KnownClass};

/// The value of a cache's first box.
pub const LOWEST_CACHED: i64 = -128;

static INTEGER_CACHE: KnownClass = KnownClass::new("java/lang/Integer$IntegerCache");

static LONG_CACHE: KnownClass = KnownClass::new("java/lang/Long$LongCache");

static INTEGERS: KnownField<Reference> = KnownField::new(&INTEGER_CACHE, "cache");

static LONGS: KnownField<Reference> = KnownField::new(&LONG_CACHE, "cache");

/// The array of shared boxes, if `class` is `Integer` or `Long` and the array has been made.
pub fn box_cache(_: &impl Running, class: ClassRef) -> Option<Obj<'_>> {
    let (holder, field) = match class.name() {
        b"java/lang/Integer" => (&INTEGER_CACHE, &INTEGERS),
        b"java/lang/Long" => (&LONG_CACHE, &LONGS),
        _ => return None,
    };
    let holder = holder.loaded().filter(|holder| holder.is_initialized())?;
    // SAFETY: the mirror of a boot class is never freed or moved.
    unsafe { Obj::new(holder.mirror()) }.get_ref(field)
}

/// The shared box for `value`, if there is one.
pub(crate) fn cached_box(thread: &impl Running, class: ClassRef, value: i64) -> Option<Obj<'_>> {
    let cache = box_cache(thread, class)?;
    cache.element(usize::try_from(value.wrapping_sub(LOWEST_CACHED)).ok().filter(|&index| index < cache.length())?)
}

/// A box class, and its `value` field.
pub(crate) struct Wrapper {
    pub(crate) basic_type: BasicType,
    pub(crate) class: &'static KnownClass,
    pub(crate) value: KnownField<()>,
    /// The descriptor of `valueOf`.
    pub(crate) value_of: &'static str,
}

macro_rules! wrapper {
    ($basic_type:ident, $name:literal, $letter:literal) => {{
        static CLASS: KnownClass = KnownClass::new(concat!("java/lang/", $name));
        Wrapper {
            basic_type: BasicType::$basic_type,
            class: &CLASS,
            value: KnownField::new(&CLASS, "value"),
            value_of: concat!("(", $letter, ")Ljava/lang/", $name, ";"),
        }
    }};
}

pub(crate) static WRAPPERS: [Wrapper; 8] = [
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
        Some((wrapper.basic_type, unsafe {
            self.load_word(wrapper.value.offset(), wrapper.basic_type, Ordering::Relaxed)
        }))
    }
}
