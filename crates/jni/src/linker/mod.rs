//! `java.lang.foreign.Linker`.
//!
//! The library reduces each C signature to primitive values, and says in which register or stack slot each one travels.
//! The VM generates no code for a signature: one routine in each direction follows that list, and a call that
//! passes only registers takes a shorter way.

mod downcalls;
mod upcalls;

use jvm_natives::table::Table;
use jvm_runtime::throw::INTERNAL_ERROR;
use jvm_runtime::{KnownClass, KnownField, Local, Obj, Result, Thread, throw};
use jvm_sys::c_calls::ResultRegisters;

pub(crate) use self::downcalls::bind_downcall;

pub(crate) static TABLES: &[Table] = &[downcalls::TABLE, upcalls::LINKER, upcalls::STUBS];

static STORAGE: KnownClass = KnownClass::new("jdk/internal/foreign/abi/VMStorage");
static TYPE: KnownField<i8> = KnownField::new(&STORAGE, "type");
static INDEX: KnownField<i32> = KnownField::new(&STORAGE, "indexOrOffset");

// The library's storage types, and its numbers for registers.
const INTEGER: i8 = 0;
const VECTOR: i8 = 1;
const STACK: i8 = 3;
const PLACEHOLDER: i8 = 4;
const RAX: i32 = 0;
const INTEGER_ARGUMENTS: [i32; 6] = [7, 6, 2, 1, 8, 9];
const INTEGER_RESULTS: [i32; 2] = [RAX, 2];

/// Where an argument travels.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// An index into [`jvm_sys::c_calls::ArgumentRegisters`].
    Register(usize),
    /// The number of a stack word.
    Stack(usize),
    /// The number of vector registers in a variadic call, for which the VM always passes the upper bound.
    VectorCount,
    Function,
    ResultBuffer,
    Errno,
    /// It is added to the argument before it, which is an array or null.
    Offset,
}

/// The [`ResultRegisters`] that a signature uses. More than one go through a buffer.
struct Results(Box<[usize]>);

impl Results {
    fn read(thread: &mut Thread, storages: Local) -> Result<Results> {
        let results = decode(thread, storages, |storage| match storage? {
            (INTEGER, number) => INTEGER_RESULTS.iter().position(|&known| known == number),
            (VECTOR, number @ 0..2) => Some(INTEGER_RESULTS.len() + number as usize),
            _ => None,
        });
        results.map(Results)
    }

    fn only(&self) -> Option<usize> {
        if let [register] = *self.0 { Some(register) } else { None }
    }

    fn is_only_float(&self) -> bool {
        self.only() == Some(INTEGER_RESULTS.len())
    }

    /// Each register, and its word in the buffer. A vector register takes two.
    fn in_buffer(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().scan(0, |next, &register| {
            let word = std::mem::replace(next, *next + if register < INTEGER_RESULTS.len() { 1 } else { 2 });
            Some((register, word))
        })
    }
}

const NO_RESULTS: ResultRegisters = [0; 4];

fn places(thread: &mut Thread, storages: Local) -> Result<Box<[Place]>> {
    decode(thread, storages, |storage| match storage {
        None => Some(Place::Offset),
        Some((INTEGER, RAX)) => Some(Place::VectorCount),
        Some((INTEGER, number)) => INTEGER_ARGUMENTS.iter().position(|&known| known == number).map(Place::Register),
        Some((VECTOR, number @ 0..8)) => Some(Place::Register(INTEGER_ARGUMENTS.len() + number as usize)),
        Some((STACK, offset @ 0..)) => Some(Place::Stack(offset as usize / 8)),
        Some((PLACEHOLDER, index)) => [Place::Function, Place::ResultBuffer, Place::Errno].get(index as usize).copied(),
        _ => None,
    })
}

/// Converts the type and number of each element of a `VMStorage[]`.
fn decode<T>(thread: &mut Thread, storages: Local, convert: fn(Option<(i8, i32)>) -> Option<T>) -> Result<Box<[T]>> {
    let storages = thread.obj(storages);
    let parts = |storage: Obj<'_>| (storage.get(&TYPE), storage.get(&INDEX));
    let all: Option<_> = (0..storages.length()).map(|index| convert(storages.element(index).map(parts))).collect();
    all.ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "a value is not where the System V convention puts any"))
}
