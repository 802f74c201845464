//! `jdk.internal.misc.Unsafe`, and its companion `ScopedMemoryAccess`.
//!
//! Java code vouches for every address here: that is the contract of the class.

use std::mem::transmute_copy;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, Ordering, fence};
use std::time::{Duration, SystemTime};

use jvm_heap::{ObjPtr, access, layout};
use jvm_runtime::meta::Annotation;
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use jvm_runtime::{BasicType, Cause, ClassRef, Local, Obj, Result, Thread, link, sync, throw};
use jvm_sys::processor::ORDERS_ACCESSES;

use crate::table::{Returned, Table, natives, nothing};

pub(super) const UNSAFE: Table = natives!("jdk/internal/misc/Unsafe" {
    "registerNatives" => nothing,
    "getReference" => get_reference::<PLAIN>,
    "getBoolean" => get::<u8, PLAIN>,
    "getByte" => get::<i8, PLAIN>,
    "getShort" => get::<i16, PLAIN>,
    "getChar" => get::<u16, PLAIN>,
    "getInt" => get::<i32, PLAIN>,
    "getLong" => get::<i64, PLAIN>,
    "getFloat" => get::<f32, PLAIN>,
    "getDouble" => get::<f64, PLAIN>,
    "getReferenceVolatile" => get_reference::<VOLATILE>,
    "getBooleanVolatile" => get::<u8, VOLATILE>,
    "getByteVolatile" => get::<i8, VOLATILE>,
    "getShortVolatile" => get::<i16, VOLATILE>,
    "getCharVolatile" => get::<u16, VOLATILE>,
    "getIntVolatile" => get::<i32, VOLATILE>,
    "getLongVolatile" => get::<i64, VOLATILE>,
    "getFloatVolatile" => get::<f32, VOLATILE>,
    "getDoubleVolatile" => get::<f64, VOLATILE>,
    "putReference" => put_reference::<PLAIN>,
    "putBoolean" => put::<u8, PLAIN>,
    "putByte" => put::<i8, PLAIN>,
    "putShort" => put::<i16, PLAIN>,
    "putChar" => put::<u16, PLAIN>,
    "putInt" => put::<i32, PLAIN>,
    "putLong" => put::<i64, PLAIN>,
    "putFloat" => put::<f32, PLAIN>,
    "putDouble" => put::<f64, PLAIN>,
    "putReferenceVolatile" => put_reference::<VOLATILE>,
    "putBooleanVolatile" => put::<u8, VOLATILE>,
    "putByteVolatile" => put::<i8, VOLATILE>,
    "putShortVolatile" => put::<i16, VOLATILE>,
    "putCharVolatile" => put::<u16, VOLATILE>,
    "putIntVolatile" => put::<i32, VOLATILE>,
    "putLongVolatile" => put::<i64, VOLATILE>,
    "putFloatVolatile" => put::<f32, VOLATILE>,
    "putDoubleVolatile" => put::<f64, VOLATILE>,
    "compareAndSetInt" => compare_and_set_int,
    "compareAndSetLong" => compare_and_set_long,
    "compareAndSetReference" => compare_and_set_reference,
    "compareAndExchangeInt" => exchange_int,
    "compareAndExchangeLong" => exchange_long,
    "compareAndExchangeReference" => exchange_reference,
    "getUncompressedObject" => get_uncompressed_object,
    "loadFence" => |_: &mut Thread| fence(Ordering::Acquire),
    "storeFence" => |_: &mut Thread| fence(Ordering::Release),
    "fullFence" => |_: &mut Thread| fence(Ordering::SeqCst),
    "writeback0" => write_back,
    "writebackPreSync0" => |_: &mut Thread| fence(Ordering::SeqCst),
    "writebackPostSync0" => |_: &mut Thread| fence(Ordering::SeqCst),
    "allocateMemory0" => |thread: &mut Thread, this: Unsafe, size: i64| reallocate(thread, this, 0, size),
    "reallocateMemory0" => reallocate,
    "freeMemory0" => free,
    "setMemory0" => set_memory,
    "copyMemory0" => copy_memory,
    "copySwapMemory0" => copy_swap_memory,
    "objectFieldOffset0" => field_offset::<false>,
    "objectFieldOffset1" => named_field_offset,
    "staticFieldOffset0" => field_offset::<true>,
    "staticFieldBase0" => static_field_base,
    "arrayBaseOffset0" => array_base_offset,
    "arrayIndexScale0" => array_index_scale,
    "shouldBeInitialized0" => |_: &mut Thread, _: Unsafe, class: ClassRef| !class.is_initialized() && class.file().is_some(),
    "ensureClassInitialized0" => |thread: &mut Thread, _: Unsafe, class: ClassRef| link::initialize(thread, class, Cause::Vm),
    "allocateInstance" => |thread: &mut Thread, _: Unsafe, class: ClassRef| crate::lang::allocate(thread, class),
    "defineClass0" => define_class,
    "throwException" => |thread: &mut Thread, _: Unsafe, exception: Local| Err::<(), _>(thread.throw(exception)),
    "park" => park,
    "unpark" => unpark,
    "getLoadAverage0" => load_average,
});

pub(super) const SCOPED_MEMORY_ACCESS: Table = natives!("jdk/internal/misc/ScopedMemoryAccess" {
    "registerNatives" => nothing,
    "closeScope0" => close_scope,
});

/// The receiver, which is never looked at.
type Unsafe = Option<Local>;
/// The object that an offset is into. With null, the offset is an address.
type Base = Option<Local>;

pub(crate) const PLAIN: bool = false;
const VOLATILE: bool = true;

/// A reference result that needs no handle.
struct Raw(u64);

impl Raw {
    fn of(object: Option<ObjPtr>) -> Raw {
        Raw(object.map_or(0, ObjPtr::address) as u64)
    }
}

impl Returned for Raw {
    const TYPE: BasicType = BasicType::Reference;

    fn into_word(self, _: &Thread) -> Result<u64> {
        Ok(self.0)
    }
}

#[inline(always)]
fn place<T>(thread: &Thread, base: Base, offset: i64) -> *mut T {
    thread.word(base).wrapping_add(offset as u64) as *mut T
}

#[inline(always)]
fn pointer(thread: &Thread, object: Option<Local>) -> Option<ObjPtr> {
    object.map(|object| thread.obj(object).ptr())
}

fn order(is_volatile: bool) -> Ordering {
    if is_volatile { Ordering::SeqCst } else { Ordering::Relaxed }
}

/// A place that may be unaligned, and is still accessed with one instruction.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T: Copy>(T);

/// Makes an access through the atomic integer that is as large as a `T`.
macro_rules! by_size {
    ($place:expr, |$word:ident| $access:expr) => {
        by_size!($place, $word, $access, 1 AtomicI8, 2 AtomicI16, 4 AtomicI32, 8 AtomicI64)
    };
    ($place:expr, $word:ident, $access:expr, $($size:literal $atomic:ident),*) => {
        match size_of::<T>() {
            $($size => {
                let $word = $atomic::from_ptr($place.cast());
                $access
            })*
            _ => unreachable!("it is a primitive"),
        }
    };
}

pub(crate) fn get<T: Copy, const FENCED: bool>(thread: &mut Thread, _: Unsafe, base: Base, offset: i64) -> T {
    if FENCED && !ORDERS_ACCESSES {
        // SAFETY: see the module's comment. Where these have instructions of their own, they must be aligned.
        return unsafe {
            by_size!(place::<T>(thread, base, offset), |word| transmute_copy(&word.load(Ordering::SeqCst)))
        };
    }
    // SAFETY: see the module's comment.
    let value = unsafe { place::<Unaligned<T>>(thread, base, offset).read_volatile().0 };
    if FENCED {
        fence(Ordering::Acquire);
    }
    value
}

pub(crate) fn put<T: Copy, const FENCED: bool>(thread: &mut Thread, _: Unsafe, base: Base, offset: i64, value: T) {
    if FENCED && !ORDERS_ACCESSES {
        // SAFETY: as for a load.
        return unsafe {
            by_size!(place::<T>(thread, base, offset), |word| word.store(transmute_copy(&value), Ordering::SeqCst))
        };
    }
    if FENCED {
        fence(Ordering::Release);
    }
    // SAFETY: see the module's comment.
    unsafe { place::<Unaligned<T>>(thread, base, offset).write_volatile(Unaligned(value)) };
    if FENCED {
        fence(Ordering::SeqCst);
    }
}

fn get_reference<const FENCED: bool>(thread: &mut Thread, _: Unsafe, base: Base, offset: i64) -> Raw {
    // SAFETY: see the module's comment.
    Raw::of(unsafe { access::load(place::<u32>(thread, base, offset).addr(), order(FENCED)) })
}

fn put_reference<const FENCED: bool>(thread: &mut Thread, _: Unsafe, base: Base, offset: i64, value: Option<Local>) {
    // SAFETY: see the module's comment.
    unsafe { access::store(place::<u32>(thread, base, offset).addr(), pointer(thread, value), order(FENCED)) }
}

fn get_uncompressed_object(thread: &mut Thread, this: Unsafe, address: i64) -> Raw {
    Raw(get::<u64, PLAIN>(thread, this, None, address))
}

macro_rules! compare_and_exchange {
    ($exchange:ident, $compare_and_set:ident, $type:ty, $atomic:ty) => {
        fn $exchange(thread: &mut Thread, _: Unsafe, base: Base, offset: i64, expected: $type, value: $type) -> $type {
            // SAFETY: see the module's comment.
            let atomic = unsafe { <$atomic>::from_ptr(place(thread, base, offset)) };
            let (Ok(found) | Err(found)) = atomic.compare_exchange(expected, value, Ordering::SeqCst, Ordering::SeqCst);
            found
        }

        fn $compare_and_set(
            thread: &mut Thread,
            this: Unsafe,
            base: Base,
            offset: i64,
            expected: $type,
            value: $type,
        ) -> bool {
            $exchange(thread, this, base, offset, expected, value) == expected
        }
    };
}
compare_and_exchange!(exchange_int, compare_and_set_int, i32, AtomicI32);
compare_and_exchange!(exchange_long, compare_and_set_long, i64, AtomicI64);

fn exchange_reference(thread: &mut Thread, _: Unsafe, base: Base, offset: i64, expected: Base, value: Base) -> Raw {
    let place = place::<u32>(thread, base, offset).addr();
    // SAFETY: see the module's comment.
    Raw::of(unsafe { access::compare_exchange(place, pointer(thread, expected), pointer(thread, value)) })
}

fn compare_and_set_reference(
    thread: &mut Thread,
    this: Unsafe,
    base: Base,
    offset: i64,
    expected: Base,
    value: Base,
) -> bool {
    exchange_reference(thread, this, base, offset, expected, value).0 == thread.word(expected)
}

fn write_back(_: &mut Thread, _: Unsafe, address: i64) {
    // SAFETY: see the module's comment.
    unsafe { jvm_sys::processor::write_back(address as usize) }
}

pub(crate) fn reallocate(_: &mut Thread, _: Unsafe, address: i64, size: i64) -> i64 {
    if !jvm_runtime::base::can_spare(size as usize) {
        return 0;
    }
    // SAFETY: see the module's comment.
    unsafe {
        match address {
            0 => jvm_sys::allocator::malloc_buffer(size as usize) as i64,
            _ => jvm_sys::allocator::realloc(address as *mut _, size as usize) as i64,
        }
    }
}

fn free(_: &mut Thread, _: Unsafe, address: i64) {
    // SAFETY: see the module's comment.
    unsafe { jvm_sys::allocator::free(address as *mut _) }
}

pub(crate) fn set_memory(thread: &mut Thread, _: Unsafe, base: Base, offset: i64, size: i64, value: i8) {
    in_pieces(thread, size as usize, false, |thread, done, size| {
        // SAFETY: see the module's comment.
        unsafe { place::<u8>(thread, base, offset).add(done).write_bytes(value as u8, size) }
    });
}

pub(crate) fn copy_memory(thread: &mut Thread, _: Unsafe, from: Base, start: i64, to: Base, at: i64, size: i64) {
    copy_then(thread, (from, start), (to, at), size, |_| ());
}

/// Copies, and calls `finish` on each piece of the copy. No piece ends within an element.
#[inline(always)]
fn copy_then(
    thread: &mut Thread,
    (from, start): (Base, i64),
    (to, at): (Base, i64),
    size: i64,
    finish: impl Fn(*mut [u8]),
) {
    let backwards = place::<u8>(thread, to, at) > place(thread, from, start);
    in_pieces(thread, size as usize, backwards, |thread, done, size| {
        let [from, to] =
            [(from, start), (to, at)].map(|(base, offset)| place::<u8>(thread, base, offset).wrapping_add(done));
        // SAFETY: see the module's comment.
        unsafe { std::ptr::copy(from, to, size) };
        if !thread.has_memory_fault() {
            finish(std::ptr::slice_from_raw_parts_mut(to, size));
        }
    });
}

/// Polls between pieces, so `work` must find its objects anew. Each access to a missing part of a mapped file costs a signal,
/// so a long operation ends soon after the first.
#[inline(always)]
fn in_pieces(thread: &mut Thread, size: usize, backwards: bool, work: impl Fn(&Thread, usize, usize)) {
    const PIECE: usize = 1 << 20;
    if size <= PIECE {
        return work(thread, 0, size);
    }
    for done in (0..size).step_by(PIECE) {
        let length = PIECE.min(size - done);
        work(thread, if backwards { size - done - length } else { done }, length);
        if thread.has_memory_fault() {
            return;
        }
        thread.poll();
    }
}

#[expect(clippy::too_many_arguments)]
pub fn copy_swap_memory(
    thread: &mut Thread,
    _: Unsafe,
    from: Base,
    start: i64,
    to: Base,
    at: i64,
    size: i64,
    width: i64,
) {
    fn swap<const WIDTH: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy_then(thread, (from, start), (to, at), size, |piece| {
        // SAFETY: see the module's comment.
        let bytes = unsafe { &mut *piece };
        match width {
            2 => swap::<2>(bytes),
            4 => swap::<4>(bytes),
            _ => swap::<8>(bytes),
        }
    });
}

fn reflected_field(thread: &mut Thread, field: Local, is_static: bool) -> Result<jvm_runtime::FieldRef> {
    let field = crate::lang::field_of(thread, field)?;
    if field.is_static() == is_static { Ok(field) } else { Err(throw::empty(thread, &ILLEGAL_ARGUMENT)) }
}

fn field_offset<const STATIC: bool>(thread: &mut Thread, _: Unsafe, field: Local) -> Result<i64> {
    reflected_field(thread, field, STATIC).map(|field| field.offset() as i64)
}

fn static_field_base(thread: &mut Thread, _: Unsafe, field: Local) -> Result<ClassRef> {
    reflected_field(thread, field, true).map(|field| field.class())
}

fn named_field_offset(thread: &mut Thread, _: Unsafe, class: ClassRef, name: Local) -> Result<i64> {
    let field = class.declared_field(&thread.obj(name).to_mutf8());
    field.map(|field| field.offset() as i64).ok_or_else(|| throw::empty(thread, &INTERNAL_ERROR))
}

fn array_base_offset(thread: &mut Thread, this: Unsafe, class: ClassRef) -> Result<i32> {
    array_index_scale(thread, this, class).map(|_| layout::ELEMENTS_OFFSET as i32)
}

fn array_index_scale(thread: &mut Thread, _: Unsafe, class: ClassRef) -> Result<i32> {
    if class.is_array() {
        return Ok(1 << class.shape().element_shift);
    }
    Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("{class:?} is not an array class")))
}

#[expect(clippy::too_many_arguments)]
fn define_class(
    thread: &mut Thread,
    _: Unsafe,
    name: Option<Local>,
    bytes: Local,
    start: i32,
    length: i32,
    loader: Option<Local>,
    domain: Option<Local>,
) -> Result<ClassRef> {
    let bytes =
        thread.obj(bytes).read_range::<u8>(start as u32 as usize..start as u32 as usize + length as u32 as usize);
    let Some(bytes) = bytes.map(bytes::Bytes::from) else {
        return Err(throw::empty(thread, &jvm_runtime::throw::ARRAY_INDEX_OUT_OF_BOUNDS));
    };
    let name = name.map(|name| {
        thread.obj(name).to_mutf8().iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect::<Vec<_>>()
    });
    crate::lang::class_loader::define_bytes(thread, name.as_deref(), bytes, loader, domain)
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, and zero is for ever.
fn park(thread: &mut Thread, _: Unsafe, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    sync::park(
        thread,
        match (is_absolute, time) {
            (false, 0) => None,
            (false, _) => Some(Duration::from_nanos(amount)),
            (true, _) => {
                Some(Duration::from_millis(amount).saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()))
            }
        },
    );
}

fn unpark(thread: &mut Thread, _: Unsafe, target: Option<Local>) {
    let target = target.map(|target| thread.obj(target));
    target.filter(|&target| target.is_a(&jvm_runtime::meta::THREAD)).inspect(|&target| sync::unpark(target));
}

fn load_average(thread: &mut Thread, _: Unsafe, averages: Local, count: i32) -> i32 {
    let mut values = jvm_sys::machine::load_averages();
    values.truncate(count.max(0) as usize);
    thread.obj(averages).write_slice(0, &values);
    values.len() as i32
}

/// The library has marked a shared scope as closing. It may free the memory once every access that checked the scope
/// before that has ended, so this waits to see each thread outside the accessors.
pub(crate) fn close_scope(thread: &mut Thread) -> bool {
    const DEEPEST_ACCESS: usize = 10;
    const ATTEMPTS: usize = 1000;
    let mut inside: Option<Vec<Local>> = None;
    (0..ATTEMPTS).any(|_| {
        let mut still_inside = Vec::new();
        let is_suspect = |own: &Thread, object: Obj<'_>| {
            inside.as_ref().is_none_or(|all| all.iter().any(|&it| own.obj(it) == object))
        };
        thread.handshake_each(is_suspect, |own, other| {
            if other.methods().take(DEEPEST_ACCESS).any(|method| method.has(Annotation::Scoped)) {
                still_inside.extend(other.object().map(|object| own.local(object)));
            }
        });
        inside = Some(still_inside);
        let done = inside.as_ref().is_some_and(Vec::is_empty);
        if !done {
            thread.aside(|| std::thread::sleep(Duration::from_micros(100)));
        }
        done
    })
}
