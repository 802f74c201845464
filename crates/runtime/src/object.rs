//! Raw references, and reading and writing through them.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use jvm_heap::{ObjPtr, layout};

use crate::{BasicType, ClassRef, KnownField, Local, Reference, Thread, vm};

/// An object's present address. It borrows the thread, so it cannot be kept across anything that collects:
///
/// ```compile_fail,E0502
/// fn class_after(thread: &mut jvm_runtime::Thread, local: jvm_runtime::Local) -> jvm_runtime::ClassRef {
///     let object = thread.obj(local);
///     thread.poll();
///     object.class()
/// }
/// ```
///
/// It is asked for again instead:
///
/// ```
/// fn class_after(thread: &mut jvm_runtime::Thread, local: jvm_runtime::Local) -> jvm_runtime::ClassRef {
///     thread.poll();
///     thread.obj(local).class()
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Obj<'t>(ObjPtr, PhantomData<&'t ()>);

/// The Rust type of a Java primitive in memory. `u8` stands for `boolean`.
pub trait Primitive: Copy + 'static {
    const TYPE: BasicType;
}

macro_rules! primitives {
    ($($rust:ty => $java:ident),*) => {
        $(impl Primitive for $rust { const TYPE: BasicType = BasicType::$java; })*
    };
}
primitives!(u8 => Boolean, i8 => Byte, u16 => Char, i16 => Short, i32 => Int, i64 => Long, f32 => Float, f64 => Double);

impl<'t> Obj<'t> {
    /// # Safety
    /// `object` is an object's address, and nothing collects during `'t`.
    #[inline(always)]
    pub unsafe fn new(object: ObjPtr) -> Obj<'t> {
        Obj(object, PhantomData)
    }

    /// # Safety
    /// As for [`Obj::new`], or `word` is zero.
    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Option<Obj<'t>> {
        ObjPtr::from_address(word as usize).map(|object| Obj(object, PhantomData))
    }

    #[inline(always)]
    pub fn ptr(self) -> ObjPtr {
        self.0
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.address()
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.address() as u64
    }

    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: every object's header holds its class, which the object keeps loaded.
        unsafe { ClassRef::from_address(self.load::<u32>(layout::SHAPE_OFFSET) as usize).unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn is_instance_of(self, class: ClassRef) -> bool {
        self.class().is_subtype_of(class)
    }

    #[inline(always)]
    pub fn mark(self) -> &'t AtomicU32 {
        // SAFETY: the object stays put during `'t`.
        unsafe { self.0.mark() }
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        // SAFETY: it is an object.
        unsafe { self.0.size() }
    }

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
        // SAFETY: as in `get`.
        unsafe { object.store_ref(offset, value) }
    }

    /// Java programs may race on any field, so accesses are volatile: each is one instruction, never repeated or split.
    ///
    /// # Safety
    /// The object has an aligned `T` at `offset`.
    #[inline(always)]
    pub unsafe fn load<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// The object has an aligned primitive `T` at `offset`.
    #[inline(always)]
    pub unsafe fn store<T: Copy>(self, offset: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// The object has a reference at `offset`.
    #[inline(always)]
    pub unsafe fn load_ref(self, offset: usize) -> Option<Obj<'t>> {
        // SAFETY: the caller's promise.
        ObjPtr::decode(unsafe { self.load(offset) }).map(|object| Obj(object, PhantomData))
    }

    /// Stores a reference, with the write barrier.
    ///
    /// # Safety
    /// The object has a reference at `offset`, whose type admits `value`.
    #[inline(always)]
    pub unsafe fn store_ref(self, offset: usize, value: Option<Obj<'_>>) {
        // SAFETY: the caller's promise.
        unsafe { self.store(offset, ObjPtr::encode(value.map(Obj::ptr))) };
        vm().heap.dirty(self.address() + offset);
    }

    /// Reads a value of any type as a word.
    ///
    /// # Safety
    /// The object has a value of this type at `offset`.
    #[inline]
    pub unsafe fn load_word(self, offset: usize, basic_type: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match basic_type {
                BasicType::Boolean => self.load::<u8>(offset).into(),
                BasicType::Byte => self.load::<i8>(offset) as u64,
                BasicType::Char => self.load::<u16>(offset).into(),
                BasicType::Short => self.load::<i16>(offset) as u64,
                BasicType::Int | BasicType::Float => self.load::<u32>(offset).into(),
                BasicType::Long | BasicType::Double => self.load(offset),
                BasicType::Reference => self.load_ref(offset).map_or(0, Obj::word),
                BasicType::Void => 0,
            }
        }
    }

    /// # Safety
    /// The object has a value of this type at `offset`, and `word` is one.
    #[inline]
    pub unsafe fn store_word(self, offset: usize, basic_type: BasicType, word: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            match basic_type {
                BasicType::Boolean => self.store(offset, word as u8 & 1),
                BasicType::Byte => self.store(offset, word as u8),
                BasicType::Char | BasicType::Short => self.store(offset, word as u16),
                BasicType::Int | BasicType::Float => self.store(offset, word as u32),
                BasicType::Long | BasicType::Double => self.store(offset, word),
                BasicType::Reference => self.store_ref(offset, Obj::from_word(word)),
                BasicType::Void => {}
            }
        }
    }
}

impl Thread {
    /// Reads a reference field into a new handle.
    #[inline]
    pub fn field(&self, object: Local, field: &KnownField<Reference>) -> Option<Local> {
        self.obj(object).get_ref(field).map(|value| self.local(value))
    }

    #[inline]
    pub fn set_field(&self, object: Local, field: &KnownField<Reference>, value: Option<Local>) {
        self.obj(object).set_ref(field, value.map(|value| self.obj(value)));
    }

    /// The identity hash, which is never zero.
    #[inline]
    pub fn identity_hash(&self, object: Obj<'_>) -> i32 {
        let hash = object.mark().load(Ordering::Relaxed) >> layout::HASH_SHIFT;
        if hash != 0 { hash as i32 } else { self.assign_hash(object) }
    }

    #[cold]
    fn assign_hash(&self, object: Obj<'_>) -> i32 {
        let mut seed = self.hash_seed.get();
        seed ^= seed << 13;
        seed ^= seed >> 17;
        seed ^= seed << 5;
        self.hash_seed.set(seed);
        let hash = (seed >> layout::HASH_SHIFT).max(1);
        let assign = |mark: u32| (mark >> layout::HASH_SHIFT == 0).then_some(mark | hash << layout::HASH_SHIFT);
        match object.mark().fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign) {
            Ok(_) => hash as i32,
            Err(mark) => (mark >> layout::HASH_SHIFT) as i32,
        }
    }
}
