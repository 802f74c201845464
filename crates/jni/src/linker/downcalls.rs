//! Calls from Java to C.

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::call::Arguments;
use jvm_runtime::{KnownClass, KnownField, Local, Result, Thread, throw};
use jvm_sys::c_calls::{ArgumentRegisters, call_laid_out};
use smallvec::SmallVec;

use super::{NO_RESULTS, Place, Results, places};
use crate::environment::Environment;

pub(crate) const TABLE: Table = natives!("jdk/internal/foreign/abi/NativeEntryPoint" {
    "registerNatives" => nothing,
    "makeDowncallStub" => make,
    "freeDowncallStub0" => free,
});

static ENTRY_POINT: KnownClass = KnownClass::new("jdk/internal/foreign/abi/NativeEntryPoint");
static STUB: KnownField<i64> = KnownField::new(&ENTRY_POINT, "downcallStubAddress");

/// What the library takes for a stub.
struct Downcall {
    places: Box<[Place]>,
    results: Results,
    stack_words: usize,
    /// Otherwise the call is critical: no collection can start, so it may be given addresses in the heap.
    stands_aside: bool,
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn make(
    thread: &mut Thread,
    _type: Local,
    _abi: Local,
    arguments: Local,
    results: Local,
    _has_buffer: bool,
    _captured: i32,
    stands_aside: bool,
) -> Result<i64> {
    let (places, results) = (places(thread, arguments)?, Results::read(thread, results)?);
    let ends = places.iter().map(|&place| if let Place::Stack(word) = place { word + 1 } else { 0 });
    let stack_words = ends.max().unwrap_or(0);
    Ok(Box::into_raw(Box::new(Downcall { places, results, stack_words, stands_aside })) as i64)
}

fn free(_: &mut Thread, stub: i64) -> bool {
    // SAFETY: the library frees each stub once, when its entry point is unreachable.
    drop(unsafe { Box::from_raw(stub as *mut Downcall) });
    true
}

/// `MethodHandle.linkToNative`, whose last argument is the `NativeEntryPoint`.
pub(crate) fn link_to_native(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    // SAFETY: the last argument is a reference.
    let entry_point = unsafe { arguments.object(thread, arguments.method().argument_count() - 1) };
    let entry_point = throw::if_null(thread, entry_point)?;
    // SAFETY: the frame keeps the entry point reachable, and so its stub allocated.
    let downcall = unsafe { &*(thread.obj(entry_point).get(&STUB) as *const Downcall) };

    let mut registers = ArgumentRegisters::default();
    let mut stack: SmallVec<[u64; 8]> = smallvec::smallvec![0; downcall.stack_words];
    let (mut function, mut buffer, mut errno) = (0, 0, 0);
    for (index, &place) in downcall.places.iter().enumerate() {
        let destination = match place {
            Place::Register(register) => &mut registers[register],
            Place::Stack(word) => &mut stack[word],
            Place::Function => &mut function,
            Place::ResultBuffer => &mut buffer,
            Place::Errno => &mut errno,
            Place::VectorCount | Place::Offset => continue,
        };
        let offset = if downcall.places.get(index + 1) == Some(&Place::Offset) { arguments.word(index + 1) } else { 0 };
        *destination = arguments.word(index).wrapping_add(offset);
    }

    let mut results = NO_RESULTS;
    // SAFETY: the program has vouched for the function and its signature. The library has checked the other two
    // addresses, and keeps their memory open during the call.
    unsafe {
        let mut call = || {
            call_laid_out(function as usize, &registers, stack.as_ptr(), stack.len(), &mut results);
            if errno != 0 {
                (errno as *mut i32).write_unaligned(jvm_sys::posix::errno());
            }
        };
        Environment::of(thread).resume_float_mode();
        if downcall.stands_aside {
            thread.aside(call)
        } else {
            call()
        }
        Environment::of(thread).suspend_float_mode();
        if buffer != 0 {
            let store = |(register, word)| (buffer as *mut u64).add(word).write_unaligned(results[register]);
            downcall.results.in_buffer().for_each(store);
        }
    }
    Ok(downcall.results.only().map_or(0, |register| results[register]))
}
