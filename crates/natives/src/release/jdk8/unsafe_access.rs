//! `sun.misc.Unsafe`, which later became a Java wrapper around `jdk.internal.misc.Unsafe`.

use jvm_runtime::throw::{ILLEGAL_ARGUMENT, OUT_OF_MEMORY};
use jvm_runtime::{Local, Result, Thread, sync, throw};

use super::{Alias, Object};
use crate::release::jdk11::{address_size, define_anonymous, page_size};
use crate::system::unsafe_access::PLAIN;
use crate::system::unsafe_access::{copy_memory, get, put, reallocate, set_memory};
use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("sun/misc/Unsafe" {
    "getByte" "(J)B" => read::<i8>,
    "getShort" "(J)S" => read::<i16>,
    "getChar" "(J)C" => read::<u16>,
    "getInt" "(J)I" => read::<i32>,
    "getLong" "(J)J" => read::<i64>,
    "getFloat" "(J)F" => read::<f32>,
    "getDouble" "(J)D" => read::<f64>,
    "getAddress" => read::<i64>,
    "putByte" "(JB)V" => write::<i8>,
    "putShort" "(JS)V" => write::<i16>,
    "putChar" "(JC)V" => write::<u16>,
    "putInt" "(JI)V" => write::<i32>,
    "putLong" "(JJ)V" => write::<i64>,
    "putFloat" "(JF)V" => write::<f32>,
    "putDouble" "(JD)V" => write::<f64>,
    "putAddress" => write::<i64>,
    "addressSize" => address_size,
    "pageSize" => page_size,
    "allocateMemory" => |thread: &mut Thread, this: Object, size: i64| resize(thread, this, 0, size),
    "reallocateMemory" => resize,
    "setMemory" => |thread: &mut Thread, this: Object, base: Object, offset: i64, size: i64, value: i8| {
        check_size(thread, size).map(|()| set_memory(thread, this, base, offset, size, value))
    },
    "copyMemory" => |thread: &mut Thread, this: Object, from: Object, start: i64, to: Object, at: i64, size: i64| {
        check_size(thread, size).map(|()| copy_memory(thread, this, from, start, to, at, size))
    },
    "defineAnonymousClass" => define_anonymous,
    "monitorEnter" => |thread: &mut Thread, _: Object, object: Local| sync::monitor_enter(thread, object),
    "monitorExit" => |thread: &mut Thread, _: Object, object: Local| sync::monitor_exit(thread, object),
    "tryMonitorEnter" => try_monitor_enter,
});

pub(super) const ALIASES: Alias = Alias {
    class: "sun/misc/Unsafe",
    usual_class: "jdk/internal/misc/Unsafe",
    methods: &[
        ("getObject", "getReference"),
        ("getObjectVolatile", "getReferenceVolatile"),
        ("putObject", "putReference"),
        ("putObjectVolatile", "putReferenceVolatile"),
        ("putOrderedObject", "putReferenceVolatile"),
        ("putOrderedInt", "putIntVolatile"),
        ("putOrderedLong", "putLongVolatile"),
        ("compareAndSwapObject", "compareAndSetReference"),
        ("compareAndSwapInt", "compareAndSetInt"),
        ("compareAndSwapLong", "compareAndSetLong"),
        ("freeMemory", "freeMemory0"),
        ("objectFieldOffset", "objectFieldOffset0"),
        ("staticFieldOffset", "staticFieldOffset0"),
        ("staticFieldBase", "staticFieldBase0"),
        ("arrayBaseOffset", "arrayBaseOffset0"),
        ("arrayIndexScale", "arrayIndexScale0"),
        ("shouldBeInitialized", "shouldBeInitialized0"),
        ("ensureClassInitialized", "ensureClassInitialized0"),
        ("defineClass", "defineClass0"),
        ("getLoadAverage", "getLoadAverage0"),
    ],
};

fn read<T: Copy>(thread: &mut Thread, this: Object, address: i64) -> T {
    get::<T, PLAIN>(thread, this, None, address)
}

fn write<T: Copy>(thread: &mut Thread, this: Object, address: i64, value: T) {
    put::<T, false>(thread, this, None, address, value);
}

fn check_size(thread: &mut Thread, size: i64) -> Result<()> {
    if size < 0 { Err(throw::empty(thread, &ILLEGAL_ARGUMENT)) } else { Ok(()) }
}

fn resize(thread: &mut Thread, this: Object, address: i64, size: i64) -> Result<i64> {
    check_size(thread, size)?;
    if (address, size) == (0, 0) {
        return Ok(0);
    }
    match reallocate(thread, this, address, size) {
        0 if size != 0 => Err(throw::empty(thread, &OUT_OF_MEMORY)),
        address => Ok(address),
    }
}

fn try_monitor_enter(thread: &mut Thread, _: Object, object: Local) -> bool {
    sync::try_monitor_enter(thread, thread.obj(object))
}
