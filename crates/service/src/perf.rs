//! `jdk.internal.perf.Perf`. The library's counters live in this process's own memory, so no other process can read them.

use std::fs::File;

use jvm_jni::new_direct_byte_buffer;
use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownClass, KnownField, Local, Result, Thread, throw};
use memmap2::{MmapMut, MmapOptions};
use parking_lot::Mutex;

use crate::attach::listing;

pub(super) const TABLE: Table = natives!("jdk/internal/perf/Perf" {
    "registerNatives" => nothing,
    "attach" => attach,
    "detach" => detach,
    "createLong" => create_long,
    "createByteArray" => create_byte_array,
    "highResCounter" => |_: &mut Thread| jvm_runtime::vm().started.elapsed().as_nanos() as i64,
    "highResFrequency" => |_: &mut Thread| 1_000_000_000_i64,
});

static ATTACHED: Mutex<Vec<MmapMut>> = Mutex::new(Vec::new());

/// From JDK 21 on.
pub(crate) const LATER_TABLE: Table = natives!("jdk/internal/perf/Perf" {
    "attach0" => |thread: &mut Thread, this: Local, process: i32| attach(thread, this, None, process),
});

/// Maps what another VM publishes, for reading. The library takes the exception to mean that there is nothing.
fn attach(thread: &mut Thread, _: Local, user: Option<Local>, process: i32) -> Result<Local> {
    let user = user.map(|user| thread.obj(user).to_text());
    let map = || {
        let file = File::open(listing::find(user.as_deref(), process)?).ok()?;
        let size = i32::try_from(file.metadata().ok()?.len()).ok()? as usize;
        // SAFETY: only Java code reads the memory. A private mapping keeps the program's writes to itself.
        let mut mapping = unsafe { MmapOptions::new().len(size).map_copy(&file) }.ok().filter(|_| size != 0)?;
        let start = mapping.as_mut_ptr();
        ATTACHED.lock().push(mapping);
        Some((start, size))
    };
    let (start, size) = map().ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Process not found"))?;
    new_direct_byte_buffer(thread, start.cast(), size as i64)
}

fn detach(thread: &mut Thread, _: Local, buffer: Local) {
    static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
    static ADDRESS: KnownField<i64> = KnownField::new(&BUFFER, "address");
    let address = thread.obj(buffer).get(&ADDRESS) as usize;
    ATTACHED.lock().retain(|mapping| mapping.as_ptr().addr() != address);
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
    let mut bytes = thread.obj(value).to_vec::<u8>();
    bytes.resize(capacity.max(0) as usize, 0);
    bytes.push(0);
    let bytes = bytes.leak();
    new_direct_byte_buffer(thread, bytes.as_mut_ptr().cast(), bytes.len() as i64)
}
