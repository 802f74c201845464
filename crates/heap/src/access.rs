//! Every load and store of a reference in the heap, outside the collector and compiled code.
//!
//! A place is the address of a reference field, or of an element, of a valid object. The orderings are Java's:
//! `Relaxed` for a plain access, and `SeqCst` for a volatile one.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use crate::layout::{HEADER_SIZE, REF_SIZE};
use crate::{Heap, ObjPtr, ShapeKind, cards};

/// # Safety
/// `place` is a place.
#[inline(always)]
unsafe fn word<'a>(place: usize) -> &'a AtomicU32 {
    debug_assert!(place.is_multiple_of(REF_SIZE));
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(place as *mut u32) }
}

/// # Safety
/// `place` is a place.
#[inline(always)]
pub unsafe fn load(place: usize, order: Ordering) -> Option<ObjPtr> {
    // SAFETY: the caller's promise.
    ObjPtr::decode(unsafe { word(place) }.load(order))
}

/// Even a plain store publishes: whoever loads the reference sees the object's header and final fields.
///
/// # Safety
/// `place` is a place whose type admits `value`, which is valid.
#[inline(always)]
pub unsafe fn store(place: usize, value: Option<ObjPtr>, order: Ordering) {
    let order = if matches!(order, Ordering::Relaxed) { Ordering::Release } else { order };
    // SAFETY: the caller's promise. A place has a card.
    unsafe {
        word(place).store(ObjPtr::encode(value), order);
        cards::dirty_if_clean(place);
    }
}

/// Stores `value` if the place holds `expected`, and returns what it held. The access is volatile.
///
/// # Safety
/// As for [`store`].
#[inline]
pub unsafe fn compare_exchange(place: usize, expected: Option<ObjPtr>, value: Option<ObjPtr>) -> Option<ObjPtr> {
    let [expected, value] = [expected, value].map(ObjPtr::encode);
    // SAFETY: the caller's promise. A place has a card.
    let (Ok(found) | Err(found)) = unsafe {
        word(place)
            .compare_exchange(expected, value, Ordering::SeqCst, Ordering::SeqCst)
            .inspect(|_| cards::dirty_if_clean(place))
    };
    ObjPtr::decode(found)
}

/// Copies `count` elements, as if through a buffer.
///
/// # Safety
/// Each address starts that many places in `heap`, and the target's type admits every reference of the source.
#[inline]
pub unsafe fn copy(heap: &Heap, from: usize, to: usize, count: usize) {
    fence(Ordering::Release);
    // SAFETY: the caller's promise.
    unsafe { jvm_sys::memory::copy_whole_words(from as *const u32, to as *mut u32, count) };
    dirty_if_old(heap, to..to + count * REF_SIZE);
}

/// Copies all of an object but its header.
///
/// # Safety
/// Both are valid objects in `heap`, of one shape and size, and no other thread can reach `to`.
pub unsafe fn clone(heap: &Heap, from: ObjPtr, to: ObjPtr) {
    // SAFETY: the caller's promise.
    unsafe {
        let [source, target] = [from, to].map(|object| (object.address() + HEADER_SIZE) as *mut u8);
        std::ptr::copy_nonoverlapping(source, target, from.size() - HEADER_SIZE);
        prepare_for_filling(heap, to);
    }
}

/// Lets references be stored in a new object with no barrier, until the next collection.
///
/// # Safety
/// It is a valid object in `heap`.
#[inline]
pub unsafe fn prepare_for_filling(heap: &Heap, object: ObjPtr) {
    // SAFETY: the caller's promise.
    unsafe {
        if !heap.is_young(object) && object.shape().kind != ShapeKind::PrimitiveArray {
            dirty_if_old(heap, object.address()..object.address() + object.size());
        }
    }
}

/// The barrier for a change in what the class of `mirror` keeps alive. No safepoint may come between the two.
///
/// # Safety
/// It is a valid object.
#[inline]
pub unsafe fn class_changed(mirror: ObjPtr) {
    // SAFETY: an object has a card.
    unsafe { cards::dirty(mirror.address()) }
}

/// The barrier for all the places in a range of one object. The cards of young objects are never read.
#[inline]
fn dirty_if_old(heap: &Heap, range: Range<usize>) {
    if !range.is_empty() && heap.geometry.kinds.at(range.start).is_old() {
        // SAFETY: an old region is in the heap.
        unsafe { cards::dirty_range(range) }
    }
}
