//! `java.util.zip.Inflater`, on `zlib-rs`. Every class in a jar passes through it, and the JDK's zlib takes twice as long.
//!
//! Deflating stays the JDK's, as another implementation would write other bytes.

use std::ffi::CStr;

use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use jvm_runtime::{KnownClass, KnownField, Local, Result, Thread, throw};
use libz_rs_sys::{self as zlib, z_stream};

use crate::table::{Table, natives, nothing};

static INFLATER: KnownClass = KnownClass::new("java/util/zip/Inflater");
static DATA_FORMAT: KnownClass = KnownClass::new("java/util/zip/DataFormatException");
static INPUT_CONSUMED: KnownField<i32> = KnownField::new(&INFLATER, "inputConsumed");
static OUTPUT_CONSUMED: KnownField<i32> = KnownField::new(&INFLATER, "outputConsumed");

const WINDOW_BITS: i32 = 15;

pub(crate) const TABLE: Table = natives!("java/util/zip/Inflater" {
    "initIDs" => nothing,
    "init" => init,
    "getAdler" => |_: &mut Thread, stream: i64| Stream(stream).with(|stream| stream.adler as i32),
    // SAFETY: the stream is initialised.
    "reset" => |_: &mut Thread, stream: i64| _ = Stream(stream).with(|stream| unsafe { zlib::inflateReset(stream) }),
    "end" => end,
    "setDictionary" => |thread: &mut Thread, stream: i64, array: Local, start: i32, length: i32| {
        set_dictionary(thread, Stream(stream), Bytes::Array(array, start, length))
    },
    "setDictionaryBuffer" => |thread: &mut Thread, stream: i64, address: i64, length: i32| {
        set_dictionary(thread, Stream(stream), Bytes::Memory(address, length))
    },
    "inflateBytesBytes" => |thread: &mut Thread, this: Local, stream: i64, a: Local, i: i32, m: i32, b: Local, j: i32, n: i32| {
        inflate(thread, this, Stream(stream), Bytes::Array(a, i, m), Bytes::Array(b, j, n))
    },
    "inflateBytesBuffer" => |thread: &mut Thread, this: Local, stream: i64, a: Local, i: i32, m: i32, b: i64, n: i32| {
        inflate(thread, this, Stream(stream), Bytes::Array(a, i, m), Bytes::Memory(b, n))
    },
    "inflateBufferBytes" => |thread: &mut Thread, this: Local, stream: i64, a: i64, m: i32, b: Local, j: i32, n: i32| {
        inflate(thread, this, Stream(stream), Bytes::Memory(a, m), Bytes::Array(b, j, n))
    },
    "inflateBufferBuffer" => |thread: &mut Thread, this: Local, stream: i64, a: i64, m: i32, b: i64, n: i32| {
        inflate(thread, this, Stream(stream), Bytes::Memory(a, m), Bytes::Memory(b, n))
    },
});

/// What `init` has returned. The library uses it under a lock, and never after `end`.
#[derive(Clone, Copy)]
struct Stream(i64);

impl Stream {
    fn with<R>(self, work: impl FnOnce(&mut z_stream) -> R) -> R {
        // SAFETY: see the type.
        work(unsafe { &mut *(self.0 as *mut z_stream) })
    }

    fn fail(self, thread: &mut Thread, class: &KnownClass) -> jvm_runtime::Thrown {
        // SAFETY: a message is a static C string.
        match self.with(|stream| unsafe { stream.msg.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) }) {
            Some(message) => throw::new(thread, class, &message),
            None => throw::empty(thread, class),
        }
    }
}

/// A range that the library has checked: of a `byte[]`, or of a direct buffer.
#[derive(Clone, Copy)]
enum Bytes {
    Array(Local, i32, i32),
    Memory(i64, i32),
}

/// Runs `work` on the address and length of each range, while collections go on.
fn aside<R, const N: usize>(thread: &mut Thread, ranges: [Bytes; N], work: impl FnOnce([(*mut u8, u32); N]) -> R) -> R {
    let pinned = thread.carrier().pinned_arrays.borrow().len();
    let ranges = ranges.map(|range| match range {
        Bytes::Array(array, start, length) => {
            thread.carrier().pinned_arrays.borrow_mut().push(thread.obj(array).ptr());
            (thread.obj(array).elements().wrapping_add(start as usize), length as u32)
        }
        // An empty buffer may have no address, and the stream refuses a null one.
        Bytes::Memory(_, 0) => (std::ptr::dangling_mut(), 0),
        Bytes::Memory(address, length) => (address as *mut u8, length as u32),
    });
    let result = thread.aside(|| work(ranges));
    thread.carrier().pinned_arrays.borrow_mut().truncate(pinned);
    result
}

fn init(thread: &mut Thread, is_bare: bool) -> Result<i64> {
    let (mut stream, bits) = (Box::<z_stream>::default(), if is_bare { -WINDOW_BITS } else { WINDOW_BITS });
    // SAFETY: the stream is new, and its default has an allocator.
    match unsafe { zlib::inflateInit2_(&raw mut *stream, bits, zlib::zlibVersion(), size_of::<z_stream>() as i32) } {
        zlib::Z_OK => Ok(Box::into_raw(stream) as i64),
        _ => Err(throw::out_of_memory(thread, "Inflater")),
    }
}

fn end(_: &mut Thread, stream: i64) {
    // SAFETY: this is the last use of a `Stream`.
    unsafe { zlib::inflateEnd(&raw mut *Box::from_raw(stream as *mut z_stream)) };
}

fn set_dictionary(thread: &mut Thread, stream: Stream, dictionary: Bytes) -> Result<()> {
    let set = |[(start, length)]: [(*mut u8, u32); 1]| {
        // SAFETY: the range is there, and stays in place.
        stream.with(|stream| unsafe { zlib::inflateSetDictionary(stream, start, length) })
    };
    match aside(thread, [dictionary], set) {
        zlib::Z_OK => Ok(()),
        _ => Err(stream.fail(thread, &ILLEGAL_ARGUMENT)),
    }
}

/// The result has 31 bits each for the bytes read and written, and then says whether it is done or needs a dictionary.
fn inflate(thread: &mut Thread, this: Local, stream: Stream, input: Bytes, output: Bytes) -> Result<i64> {
    let (status, read, written) = aside(thread, [input, output], |[(from, available), (to, room)]| {
        stream.with(|stream| {
            (stream.next_in, stream.avail_in, stream.next_out, stream.avail_out) = (from, available, to, room);
            // SAFETY: both ranges are there, and stay in place.
            let status = unsafe { zlib::inflate(stream, zlib::Z_SYNC_FLUSH) };
            (status, available - stream.avail_in, room - stream.avail_out)
        })
    });
    let counts = i64::from(read) | i64::from(written) << 31;
    match status {
        zlib::Z_OK | zlib::Z_BUF_ERROR => Ok(counts),
        zlib::Z_STREAM_END => Ok(counts | 1 << 62),
        zlib::Z_NEED_DICT => Ok(counts | 1 << 63),
        zlib::Z_DATA_ERROR => {
            thread.obj(this).set(&INPUT_CONSUMED, read as i32);
            thread.obj(this).set(&OUTPUT_CONSUMED, written as i32);
            Err(stream.fail(thread, &DATA_FORMAT))
        }
        _ => Err(stream.fail(thread, &INTERNAL_ERROR)),
    }
}
