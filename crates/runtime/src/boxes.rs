//! The caches behind `Integer.valueOf` and `Long.valueOf`, for code that boxes without calling them.

use crate::known::Reference;
use crate::{ClassRef, KnownClass, KnownField, Obj, Thread};

/// The value of a cache's first box.
pub const LOWEST_CACHED: i64 = -128;

static INTEGER_CACHE: KnownClass = KnownClass::new("java/lang/Integer$IntegerCache");
static LONG_CACHE: KnownClass = KnownClass::new("java/lang/Long$LongCache");
static INTEGERS: KnownField<Reference> = KnownField::new(&INTEGER_CACHE, "cache");
static LONGS: KnownField<Reference> = KnownField::new(&LONG_CACHE, "cache");

impl Thread {
    /// The array of shared boxes, if `class` is `Integer` or `Long` and the array has been made.
    pub fn box_cache(&self, class: ClassRef) -> Option<Obj<'_>> {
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
    pub(crate) fn cached_box(&self, class: ClassRef, value: i64) -> Option<Obj<'_>> {
        let cache = self.box_cache(class)?;
        cache.element(usize::try_from(value.wrapping_sub(LOWEST_CACHED)).ok().filter(|&index| index < cache.length())?)
    }
}
