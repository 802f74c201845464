//! `jdk.internal.perf.Perf`. The library's counters live in this process's own memory, so no other process can read them.

use std::fs::File;
use std::os::fd::AsRawFd;

use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownClass, KnownField, Local, Result, Thread};

use crate::attach::listing;
use crate::jni::new_direct_byte_buffer;
use crate::table::{Table, natives, nothing};

pub(super) const TABLE: Table = natives!("jdk/internal/perf/Perf" {
    "registerNatives" => nothing,
    "attach" => attach,
    "detach" => detach,
    "createLong" => create_long,
    "createByteArray" => create_byte_array,
    "highResCounter" => |_: &mut Thread| jvm_runtime::vm().started.elapsed().as_nanos() as i64,
    "highResFrequency" => |_: &mut Thread| 1_000_000_000_i64,
});

/// Maps what another VM publishes, for reading. The library takes the exception to mean that there is nothing.
pub(crate) fn attach(thread: &mut Thread, _: Local, user: Option<Local>, process: i32) -> Result<Local> {
    let user = user.map(|user| thread.obj(user).to_text());
    let map = || {
        let file = File::open(listing::find(user.as_deref(), process)?).ok()?;
        let size = i32::try_from(file.metadata().ok()?.len()).ok()? as usize;
        // SAFETY: a new mapping disturbs nothing. A private one keeps the program's writes to itself.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size,
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_PRIVATE,
                file.as_raw_fd(),
                0,
            )
        };
        (start != libc::MAP_FAILED).then_some((start, size))
    };
    let (start, size) = map().ok_or_else(|| thread.throw_new(&ILLEGAL_ARGUMENT, "Process not found"))?;
    new_direct_byte_buffer(thread, start.cast(), size as i64)
}

fn detach(thread: &mut Thread, _: Local, buffer: Local) {
    static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
    static ADDRESS: KnownField<i64> = KnownField::new(&BUFFER, "address");
    static CAPACITY: KnownField<i32> = KnownField::new(&BUFFER, "capacity");
    let buffer = thread.obj(buffer);
    // SAFETY: the library's cleaner passes a buffer from `attach`, once nothing else can reach it.
    unsafe { libc::munmap(buffer.get(&ADDRESS) as *mut _, buffer.get(&CAPACITY) as usize) };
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
