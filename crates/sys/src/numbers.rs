//! The kinds of element that algorithms on vectors take.

use std::cell::Cell;

/// # Safety
/// The type has no padding, and every bit pattern is a value of it.
pub unsafe trait Plain {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: it is an integer.
        unsafe impl Plain for $number {}
    )*};
}
plain!(u8 i8 u16 i16 u32 i32 u64 i64 u128);

// SAFETY: a cell has the layout of its content.
unsafe impl<T: Plain> Plain for Cell<T> {}

/// A unit of Latin-1 or of UTF-16.
pub trait Unit: Plain + Copy + Eq + Into<u16> {}
impl Unit for u8 {}
impl Unit for u16 {}

/// The bits of what is sorted.
pub trait Key: Plain + Copy + Into<i64> {}
impl Key for i32 {}
impl Key for i64 {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Signed,
    /// IEEE 754's total order.
    Floating,
}
