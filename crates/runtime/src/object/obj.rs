//! Raw references, and reading and writing through them.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use jvm_heap::{ObjPtr, layout};

use crate::{BasicType, ClassRef, FieldRef, KnownClass};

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
        unsafe { ClassRef::at((self.header().load(Ordering::Relaxed) >> 32) as u32 & layout::SHAPE_MASK) }
    }

    #[inline(always)]
    pub fn is_instance_of(self, class: ClassRef) -> bool {
        self.class().is_subtype_of(class)
    }

    /// Whether it is an instance of a library class. It loads nothing.
    #[inline]
    pub fn is_a(self, class: &KnownClass) -> bool {
        class.loaded().is_some_and(|class| self.is_instance_of(class))
    }

    #[inline(always)]
    pub(crate) fn header(self) -> &'t AtomicU64 {
        // SAFETY: the object stays put during `'t`.
        unsafe { self.0.header() }
    }

    /// The identity hash, or zero if it has none yet.
    #[inline(always)]
    pub fn existing_hash(self) -> u32 {
        hash_in(self.header().load(Ordering::Relaxed))
    }

    /// Gives the object this identity hash unless it has one, and returns the one that it has.
    pub fn settle_hash(self, hash: u32) -> u32 {
        self.settle_hash_for(hash, || false)
    }

    /// The owner of a lock may write the header's first byte with no atomic instruction. So while another thread holds it,
    /// the object gets a hash that has no bit there.
    #[inline]
    pub(crate) fn settle_hash_for(self, hash: u32, owns_lock: impl Fn() -> bool) -> u32 {
        let whole = u64::from(hash & layout::HASH_MASK) << layout::HASH_SHIFT;
        let assign = |header: u64| {
            let is_shared = header as u32 & layout::LOCK_MASK != layout::UNLOCKED && !owns_lock();
            let bits = if is_shared { (whole & !0xff).max(0x100) } else { whole };
            (hash_in(header) == 0).then_some(header | bits)
        };
        let _ = self.header().fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign);
        self.existing_hash()
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        // SAFETY: it is an object.
        unsafe { self.0.size() }
    }

    /// A plain access. Java programs may race on any field, so it is one instruction, never repeated or split.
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
        unsafe { jvm_heap::access::load(self.address() + offset, Ordering::Relaxed) }
            .map(|object| Obj(object, PhantomData))
    }

    /// # Safety
    /// The object has a reference at `offset`, whose type admits `value`.
    #[inline(always)]
    pub unsafe fn store_ref(self, offset: usize, value: Option<Obj<'_>>) {
        // SAFETY: the caller's promise.
        unsafe { jvm_heap::access::store(self.address() + offset, value.map(Obj::ptr), Ordering::Relaxed) }
    }

    /// Reads a value of any type as a word. The order is `Relaxed` for a plain access, and `SeqCst` for a volatile one.
    ///
    /// # Safety
    /// The object has a value of this type at `offset`.
    #[inline]
    pub unsafe fn load_word(self, offset: usize, basic_type: BasicType, order: Ordering) -> u64 {
        let place = self.address() + offset;
        // SAFETY: the caller's promise.
        unsafe {
            match basic_type {
                BasicType::Boolean => AtomicU8::from_ptr(place as _).load(order).into(),
                BasicType::Byte => AtomicU8::from_ptr(place as _).load(order) as i8 as u64,
                BasicType::Char => AtomicU16::from_ptr(place as _).load(order).into(),
                BasicType::Short => AtomicU16::from_ptr(place as _).load(order) as i16 as u64,
                BasicType::Int | BasicType::Float => AtomicU32::from_ptr(place as _).load(order).into(),
                BasicType::Long | BasicType::Double => AtomicU64::from_ptr(place as _).load(order),
                BasicType::Reference => jvm_heap::access::load(place, order).map_or(0, ObjPtr::address) as u64,
                BasicType::Void => 0,
            }
        }
    }

    /// # Safety
    /// The object has a value of this type at `offset`, and `word` is one.
    #[inline]
    pub unsafe fn store_word(self, offset: usize, basic_type: BasicType, word: u64, order: Ordering) {
        let place = self.address() + offset;
        // SAFETY: the caller's promise.
        unsafe {
            match basic_type {
                BasicType::Boolean => AtomicU8::from_ptr(place as _).store(word as u8 & 1, order),
                BasicType::Byte => AtomicU8::from_ptr(place as _).store(word as u8, order),
                BasicType::Char | BasicType::Short => AtomicU16::from_ptr(place as _).store(word as u16, order),
                BasicType::Int | BasicType::Float => AtomicU32::from_ptr(place as _).store(word as u32, order),
                BasicType::Long | BasicType::Double => AtomicU64::from_ptr(place as _).store(word, order),
                BasicType::Reference => jvm_heap::access::store(place, ObjPtr::from_address(word as usize), order),
                BasicType::Void => {}
            }
        }
    }

    /// Reads a field as Java code would.
    ///
    /// # Safety
    /// The object has the field. For a static one, it is the mirror.
    #[inline]
    pub unsafe fn load_field(self, field: FieldRef) -> u64 {
        debug_assert!(self.has_field(field));
        // SAFETY: the caller's promise.
        unsafe { self.load_word(field.offset(), field.basic_type(), field.order()) }
    }

    /// # Safety
    /// As for [`Obj::load_field`], and `word` is a value of the field's type.
    #[inline]
    pub unsafe fn store_field(self, field: FieldRef, word: u64) {
        debug_assert!(self.has_field(field));
        // SAFETY: the caller's promise.
        unsafe { self.store_word(field.offset(), field.basic_type(), word, field.order()) }
    }

    /// Whether it is an instance of the field's class or, for a static field, that class's mirror.
    pub fn has_field(self, field: FieldRef) -> bool {
        if field.is_static() { field.class().mirror() == self.0 } else { self.is_instance_of(field.class()) }
    }
}

#[inline(always)]
fn hash_in(header: u64) -> u32 {
    (header >> layout::HASH_SHIFT) as u32 & layout::HASH_MASK
}
