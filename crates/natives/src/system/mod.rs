//! The natives that give the library its machine: objects, threads, memory and time.

mod inflater;
mod objects;
pub mod process;
pub mod thread_dump;
pub mod threads;
pub mod unsafe_access;
pub mod virtual_threads;

pub(crate) use self::inflater::TABLE as INFLATER;
use crate::table::Table;

pub(crate) static TABLES: &[Table] = &[
    unsafe_access::UNSAFE,
    unsafe_access::SCOPED_MEMORY_ACCESS,
    INFLATER,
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
];
