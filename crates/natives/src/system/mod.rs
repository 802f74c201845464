//! The natives that give the library its machine: objects, threads, memory, time and signals.

mod objects;
pub(crate) mod perf;
pub(crate) mod process;
mod signals;
pub(crate) mod thread_dump;
mod threads;
pub(crate) mod unsafe_access;
pub(crate) mod virtual_threads;

use crate::table::Table;

pub(crate) static TABLES: &[Table] = &[
    unsafe_access::UNSAFE,
    unsafe_access::SCOPED_MEMORY_ACCESS,
    objects::OBJECT,
    objects::STRING,
    objects::STRING_UTF16,
    objects::FLOAT,
    objects::DOUBLE,
    objects::MATH,
    objects::STRICT_MATH,
    objects::ATOMIC_LONG,
    objects::REFERENCE,
    objects::PHANTOM_REFERENCE,
    objects::VECTOR_SUPPORT,
    process::SYSTEM,
    process::RUNTIME,
    process::SHUTDOWN,
    process::VM,
    process::VM_SUPPORT,
    process::RAW_PROPERTIES,
    process::CDS,
    threads::TABLE,
    signals::TABLE,
    perf::TABLE,
];
