//! `jdk.internal.perf.Perf`. Counters live in this process's own memory, so no other process can read them.

use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::{Local, Result, Thread};

use crate::jni::new_direct_byte_buffer;
use crate::table::{Table, natives, nothing};

pub(super) const TABLE: Table = natives!("jdk/internal/perf/Perf" {
    "registerNatives" => nothing,
    "attach" => attach,
    "detach" => nothing,
    "createLong" => create_long,
    "createByteArray" => create_byte_array,
    "highResCounter" => |_: &mut Thread| jvm_runtime::vm().started.elapsed().as_nanos() as i64,
    "highResFrequency" => |_: &mut Thread| 1_000_000_000_i64,
});

/// The library takes this exception to mean that a VM exports no counters.
fn attach(thread: &mut Thread) -> Result<Local> {
    Err(thread.throw_new(&ILLEGAL_ARGUMENT, "Perf.attach: shared performance counters are not supported"))
}

fn create_long(
    thread: &mut Thread,
    _: Local,
    _name: Local,
    _variability: i32,
    _units: i32,
    value: i64,
) -> Result<Local> {
    new_direct_byte_buffer(thread, Box::into_raw(Box::new(value)).cast(), size_of::<i64>() as i64)
}

fn create_byte_array(
    thread: &mut Thread,
    _: Local,
    _name: Local,
    _variability: i32,
    _units: i32,
    value: Local,
    capacity: i32,
) -> Result<Local> {
    let mut bytes = thread.obj(value).as_slice::<u8>().to_vec();
    bytes.resize(capacity.max(0) as usize, 0);
    bytes.push(0);
    let bytes = bytes.leak();
    new_direct_byte_buffer(thread, bytes.as_mut_ptr().cast(), bytes.len() as i64)
}
