//! `java.lang.foreign.Linker`, and the `CLinker` that JDK 17 incubates.
//!
//! The library reduces each C signature to primitive values, and says in which register or stack slot each one travels.
//! The VM generates no code for a signature: one routine in each direction follows that list, and a call that
//! passes only registers takes a shorter way.

mod buffer;
mod downcalls;
mod incubator;
pub(crate) mod upcalls;

use jvm_natives::table::Table;
use jvm_runtime::call::Binding;
use jvm_runtime::throw::INTERNAL_ERROR;
use jvm_runtime::{KnownClass, KnownField, Local, MethodRef, Obj, Result, Thread, Thrown, release, throw};
use jvm_sys::c_calls::{FLOAT_COUNT, FLOAT_RESULTS, HAS_X87, INTEGER_ARGUMENTS, INTEGER_RESULTS, ResultRegisters};

pub(crate) static TABLES: &[Table] = &[
    downcalls::TABLE,
    upcalls::LINKER,
    upcalls::STUBS,
    incubator::ENTRY_POINTS,
    incubator::INVOKER,
    incubator::UPCALLS,
];

/// Binds `MethodHandle.linkToNative` for one signature.
pub(crate) fn bind_downcall(method: MethodRef) -> Binding {
    if release().feature == 17 {
        downcalls::bind::<incubator::Incubating>(method)
    } else {
        downcalls::bind::<downcalls::Standard>(method)
    }
}

static STORAGE: KnownClass = KnownClass::new("jdk/internal/foreign/abi/VMStorage");
static TYPE: KnownField<i8> = KnownField::new(&STORAGE, "type");
static INDEX: KnownField<i32> = KnownField::new(&STORAGE, "indexOrOffset");

// The library's storage types. It numbers registers as the processor does.
const INTEGER: i8 = 0;
const VECTOR: i8 = 1;
const STACK: i8 = if HAS_X87 { 3 } else { 2 };
const PLACEHOLDER: i8 = STACK + 1;

/// Where an argument travels.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
#[derive(Clone, PartialEq, Eq, Hash)]
struct Results(Box<[usize]>);

impl Results {
    fn read(thread: &mut Thread, storages: Local) -> Result<Results> {
        decode(thread, storages, Results::register).map(Results)
    }

    fn register(storage: Option<Storage>) -> Option<usize> {
        match storage? {
            (INTEGER, number) => INTEGER_RESULTS.iter().position(|&known| known == number),
            (VECTOR, number) if (number as usize) < FLOAT_RESULTS => Some(INTEGER_RESULTS.len() + number as usize),
            _ => None,
        }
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

const NO_RESULTS: ResultRegisters = [0; _];

/// A storage's type, and its number or offset.
type Storage = (i8, i32);

fn places(thread: &mut Thread, storages: Local) -> Result<Box<[Place]>> {
    decode(thread, storages, place)
}

fn place(storage: Option<Storage>) -> Option<Place> {
    match storage {
        None => Some(Place::Offset),
        Some((INTEGER, number)) if Some(number) == FLOAT_COUNT => Some(Place::VectorCount),
        Some((INTEGER, number)) => INTEGER_ARGUMENTS.iter().position(|&known| known == number).map(Place::Register),
        Some((VECTOR, number @ 0..8)) => Some(Place::Register(INTEGER_ARGUMENTS.len() + number as usize)),
        Some((STACK, offset @ 0..)) => Some(Place::Stack(offset as usize / 8)),
        Some((PLACEHOLDER, index)) => [Place::Function, Place::ResultBuffer, Place::Errno].get(index as usize).copied(),
        _ => None,
    }
}

/// Converts the type and number of each element of a `VMStorage[]`.
fn decode<T>(thread: &mut Thread, storages: Local, convert: fn(Option<Storage>) -> Option<T>) -> Result<Box<[T]>> {
    let storages = thread.obj(storages);
    let all: Option<_> = (0..storages.length()).map(|index| convert(storages.element(index).map(storage_in))).collect();
    all.ok_or_else(|| misplaced(thread))
}

fn storage_in(object: Obj<'_>) -> Storage {
    static INCUBATING_TYPE: KnownField<i32> = KnownField::new(&STORAGE, "type");
    static INCUBATING_INDEX: KnownField<i32> = KnownField::new(&STORAGE, "index");
    if release().feature == 17 {
        // It describes only registers by these, so it is no matter that it counts the stack in words.
        (object.get(&INCUBATING_TYPE) as i8, object.get(&INCUBATING_INDEX))
    } else {
        (object.get(&TYPE), object.get(&INDEX))
    }
}

fn misplaced(thread: &mut Thread) -> Thrown {
    throw::new(thread, &INTERNAL_ERROR, "a value is not where the C calling convention puts any")
}
