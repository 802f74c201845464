//! Fields of library classes that the VM names. Each is a `static` that looks itself up on first use.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::obj::{Obj, Primitive};
use crate::base::injected_type;
use crate::meta::THREAD;
use crate::{BasicType, ClassRef, KnownClass, release};

/// The type parameter of a [`KnownField`] that holds a reference.
pub enum Reference {}

/// A field of a boot class, declared or injected by the VM. The first use checks `T` against the field's type.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    /// The offset, and in the high half the class that an object must be an instance of.
    resolved: AtomicU64,
    /// In compact form, a permanent class whose instances the field admits, or zero.
    admitted: AtomicU32,
    _type: PhantomData<fn() -> T>,
}

pub(crate) static THREAD_HOLDER: KnownField<Reference> = KnownField::new(&THREAD, "holder");

pub(crate) static FIELD_HOLDER: KnownClass = KnownClass::new("java/lang/Thread$FieldHolder");

/// What a [`KnownField`] can be read as. `()` is for a field of which only the offset is wanted.
pub trait FieldType {
    fn fits(declared: BasicType) -> bool;
}

impl<T: Primitive> FieldType for T {
    fn fits(declared: BasicType) -> bool {
        declared == T::TYPE
    }
}

impl FieldType for Reference {
    fn fits(declared: BasicType) -> bool {
        declared == BasicType::Reference
    }
}

impl FieldType for () {
    fn fits(_: BasicType) -> bool {
        true
    }
}

impl<T: FieldType> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> KnownField<T> {
        KnownField { class, name, resolved: AtomicU64::new(0), admitted: AtomicU32::new(0), _type: PhantomData }
    }

    /// The offset in an instance, or in the mirror. The class must have been loaded.
    #[inline]
    pub fn offset(&self) -> usize {
        self.resolved() as u32 as usize
    }

    /// The object that has the field, and the offset there. It is `object` itself, unless that is a thread which keeps
    /// the field in its holder.
    #[inline(always)]
    fn place_in<'t>(&self, object: Obj<'t>) -> (Obj<'t>, usize) {
        let resolved = self.resolved();
        // SAFETY: the high half is zero or a boot class.
        let has_field = match unsafe { ClassRef::from_compact((resolved >> 32) as u32) } {
            Some(class) => object.is_instance_of(class),
            None => self.is_in_mirror(object),
        };
        if has_field { (object, resolved as u32 as usize) } else { self.place_in_holder(object) }
    }

    #[inline(never)]
    fn is_in_mirror(&self, object: Obj<'_>) -> bool {
        self.class.loaded().is_some_and(|class| class.mirror() == object.ptr())
    }

    #[inline(never)]
    fn place_in_holder<'t>(&self, object: Obj<'t>) -> (Obj<'t>, usize) {
        let has_holder = release().has_thread_holder && object.is_a(&THREAD);
        match has_holder.then(|| object.get_ref(&THREAD_HOLDER)).flatten() {
            Some(holder) => self.place_in(holder),
            None => panic!("a {:?} has no field {}.{}", object.class(), self.class.name(), self.name),
        }
    }

    #[inline(always)]
    fn resolved(&self) -> u64 {
        match self.resolved.load(Ordering::Relaxed) {
            0 => self.resolve(),
            resolved => resolved,
        }
    }

    #[cold]
    fn resolve(&self) -> u64 {
        let thread_holder = (release().has_thread_holder && std::ptr::eq(self.class, &THREAD)).then_some(&FIELD_HOLDER);
        let resolved = [self.class].into_iter().chain(thread_holder).filter_map(KnownClass::loaded).find_map(|class| {
            let holder = u64::from(class.compact()) << 32;
            match class.definition().injected_offset(self.name) {
                Some(offset) => Some((holder | u64::from(offset), injected_type(self.name)?)),
                None => {
                    let field = class.declared_field(self.name.as_bytes())?;
                    Some((field.offset() as u64 | if field.is_static() { 0 } else { holder }, field.basic_type()))
                }
            }
        });
        let (resolved, declared) =
            resolved.unwrap_or_else(|| panic!("the class library lacks {}.{}", self.class.name(), self.name));
        assert!(T::fits(declared), "{}.{} is a {declared:?}", self.class.name(), self.name);
        self.resolved.store(resolved, Ordering::Relaxed);
        resolved
    }

    /// A field that the VM has added admits any object.
    #[inline(never)]
    fn check_admits(&self, class: ClassRef) {
        let declared = self.class.loaded().and_then(|holder| holder.declared_field(self.name.as_bytes()));
        let is_admitted = declared.is_none_or(|field| class.fits_boot_type(field.descriptor()));
        assert!(is_admitted, "{}.{} cannot hold a {class:?}", self.class.name(), self.name);
        if class.is_permanent() {
            self.admitted.store(class.compact(), Ordering::Relaxed);
        }
    }
}

impl<'t> Obj<'t> {
    /// Reads a field of a library class. For a static field, this object is the mirror.
    #[inline]
    pub fn get<T: Primitive>(self, field: &KnownField<T>) -> T {
        let (object, offset) = field.place_in(self);
        // SAFETY: `place_in` checks that the object has the field.
        unsafe { object.load(offset) }
    }

    #[inline]
    pub fn set<T: Primitive>(self, field: &KnownField<T>, value: T) {
        let (object, offset) = field.place_in(self);
        // SAFETY: as in `get`.
        unsafe { object.store(offset, value) }
    }

    #[inline]
    pub fn get_ref(self, field: &KnownField<Reference>) -> Option<Obj<'t>> {
        let (object, offset) = field.place_in(self);
        // SAFETY: as in `get`.
        unsafe { object.load_ref(offset) }
    }

    #[inline]
    pub fn set_ref(self, field: &KnownField<Reference>, value: Option<Obj<'_>>) {
        let (object, offset) = field.place_in(self);
        if let Some(class) = value.map(Obj::class).filter(|it| it.compact() != field.admitted.load(Ordering::Relaxed)) {
            field.check_admits(class);
        }
        // SAFETY: as in `get`, and the field admits the value.
        unsafe { object.store_ref(offset, value) }
    }
}
