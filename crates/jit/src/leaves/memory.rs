//! Copying and filling raw memory. The caller promises that it is there: a user of `Unsafe`, or compiled code that has
//! checked an array's bounds.

use jvm_runtime::Obj;
use jvm_sys::mapped_access::attempt;

use super::arguments::is_primitive_array;
use super::{Wide, vectorised};

/// Each access to a missing part of a mapped file costs a signal, so more is left to the native methods, which stop early.
const MAX_SIZE: u64 = 1 << 20;

#[inline(always)]
fn place(base: Option<Obj>, offset: u64, size: u64) -> Option<*mut u8> {
    let address = base.map_or(0, Obj::address).wrapping_add(offset as usize);
    (size <= MAX_SIZE && base.is_none_or(is_primitive_array)).then_some(address as *mut u8)
}

#[inline(always)]
pub(super) fn copy(
    wide: Wide,
    _unsafe: u64,
    from: Option<Obj>,
    start: u64,
    to: Option<Obj>,
    at: u64,
    size: u64,
) -> Option<()> {
    copy_checked(wide, 0, place(from, 0, size)? as u64, start, place(to, 0, size)? as u64, at, size)
}

/// The same when each base is known to be null or a primitive array.
#[inline(always)]
pub(super) fn copy_checked(wide: Wide, _unsafe: u64, from: u64, start: u64, to: u64, at: u64, size: u64) -> Option<()> {
    (size <= MAX_SIZE).then_some(())?;
    attempt(
        #[inline(always)]
        || copy_within_bounds(wide, from, start, to, at, size),
    )?
}

/// Copies `size` bytes from and to offsets in objects, which the caller has checked.
#[inline(always)]
pub(super) fn copy_within_bounds(wide: Wide, from: u64, start: u64, to: u64, at: u64, size: u64) -> Option<()> {
    // SAFETY: see the module's comment.
    unsafe { move_bytes(wide, from.wrapping_add(start) as *const u8, to.wrapping_add(at) as *mut u8, size as usize) };
    Some(())
}

pub(super) fn set(_unsafe: u64, base: Option<Obj>, offset: u64, size: u64, value: i32) -> Option<()> {
    let to = place(base, offset, size)?;
    // SAFETY: see the module's comment.
    attempt(|| unsafe { to.write_bytes(value as u8, size as usize) })
}

#[inline(always)]
#[expect(clippy::too_many_arguments)]
pub(super) fn copy_swapped(
    wide: Wide,
    _unsafe: u64,
    from: Option<Obj>,
    start: u64,
    to: Option<Obj>,
    at: u64,
    size: u64,
    width: u64,
) -> Option<()> {
    #[inline(always)]
    fn swap<T>(wide: Wide, from: *const u8, to: *mut u8, size: usize, swap: impl Fn(T) -> T) -> Option<()> {
        let (from, to, count) = (from.cast::<T>(), to.cast::<T>(), size / size_of::<T>());
        let is_forward = to.addr().wrapping_sub(from.addr()) >= size;
        (is_forward && size.is_multiple_of(size_of::<T>())).then_some(())?;
        attempt(
            #[inline(always)]
            || {
                vectorised(
                    wide,
                    size,
                    #[inline(always)]
                    || {
                        for index in 0..count {
                            // SAFETY: see the module's comment.
                            unsafe { to.add(index).write_unaligned(swap(from.add(index).read_unaligned())) };
                        }
                    },
                )
            },
        )
    }
    let (from, to) = (place(from, start, size)?, place(to, at, size)?);
    match width {
        2 => swap(wide, from, to, size as usize, u16::swap_bytes),
        4 => swap(wide, from, to, size as usize, u32::swap_bytes),
        8 => swap(wide, from, to, size as usize, u64::swap_bytes),
        _ => None,
    }
}

/// `memmove`, with no call for a few bytes.
///
/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
pub(super) unsafe fn move_bytes(wide: Wide, from: *const u8, to: *mut u8, size: usize) {
    /// Moves the first and the last `T`, which cover all.
    #[inline(always)]
    unsafe fn ends<T>(from: *const u8, to: *mut u8, size: usize) {
        let last = size - size_of::<T>();
        // SAFETY: the caller's promise.
        unsafe {
            let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
            to.cast::<T>().write_unaligned(head);
            to.add(last).cast::<T>().write_unaligned(tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        if size <= 16 {
            match size {
                8.. => ends::<u64>(from, to, size),
                4.. => ends::<u32>(from, to, size),
                2.. => ends::<u16>(from, to, size),
                1 => to.write(from.read()),
                0 => {}
            }
        } else if size <= 32 {
            ends::<u128>(from, to, size);
        } else if let Some(wide) = wide {
            wide.move_bytes(from, to, size);
        } else {
            std::ptr::copy(from, to, size);
        }
    }
}
