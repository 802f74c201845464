//! Calls from Java to C.

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::call::{Arguments, Binding, NativeBody, Stub};
use jvm_runtime::{KnownClass, KnownField, Local, MethodRef, Obj, Result, Thread, throw};
use jvm_sys::c_calls::{ArgumentRegisters, INTEGER_REGISTERS, call_directly, call_laid_out};
use smallvec::SmallVec;

use super::{NO_RESULTS, Place, Results, places};
use crate::environment::{Callee, Environment, InC};
use crate::shuffle::Shuffle;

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
    plain: Option<Plain>,
}

/// A call whose first word is the function, and that passes all else in registers.
struct Plain {
    /// There is none if the other words are the integer registers, in their order.
    shuffle: Option<Shuffle>,
    returns_float: bool,
}

impl Plain {
    fn new(places: &[Place], results: &Results) -> Option<Plain> {
        let is_plain = |place: &Place| matches!(place, Place::Register(_) | Place::VectorCount);
        let [Place::Function, others @ ..] = places else { return None };
        let registers = (1..).zip(others).filter_map(|(index, &place)| match place {
            Place::Register(register) => Some((register, index)),
            _ => None,
        });
        let is_in_order =
            registers.clone().all(|(register, index)| register < INTEGER_REGISTERS && register + 1 == index);
        let integers = registers.clone().filter(|&(register, _)| register < INTEGER_REGISTERS);
        let floats = registers.filter_map(|(register, index)| Some((register.checked_sub(INTEGER_REGISTERS)?, index)));
        let shuffle = Shuffle::new(integers, floats).filter(|_| others.iter().all(is_plain))?;
        Some(Plain { shuffle: (!is_in_order).then_some(shuffle), returns_float: results.is_only_float() })
    }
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
    let plain = Plain::new(&places, &results);
    Ok(Box::into_raw(Box::new(Downcall { places, results, stack_words, stands_aside, plain })) as i64)
}

fn free(_: &mut Thread, stub: i64) -> bool {
    // SAFETY: the library frees each stub once, when its entry point is unreachable.
    drop(unsafe { Box::from_raw(stub as *mut Downcall) });
    true
}

/// Binds `MethodHandle.linkToNative` for one signature. Its last argument is the `NativeEntryPoint`.
pub(crate) fn bind_downcall(method: MethodRef) -> Binding {
    Binding { function: call_any, stub: Stub::of::<Plain>(method) }
}

impl Downcall {
    /// # Safety
    /// `word` is the last argument of a running `linkToNative`, whose frame keeps the stub allocated.
    #[inline(always)]
    unsafe fn of<'a>(word: u64) -> Option<&'a Downcall> {
        // SAFETY: the caller's promise.
        unsafe { Obj::from_word(word).map(|entry_point| &*entry_point.load::<*const Downcall>(STUB.offset())) }
    }

    #[inline(always)]
    fn run<R>(&self, thread: &mut Thread, hot_function: Option<usize>, call: impl Fn() -> R) -> R {
        let callee = Callee { method: None, hot_function };
        if self.stands_aside {
            // SAFETY: the top frame is that of `linkToNative`.
            let in_c = unsafe { InC::begin(thread, callee) };
            let result = call();
            in_c.end();
            return result;
        }
        let environment = Environment::of(thread);
        let (may_change_mode, result) = (environment.resume_float_mode(callee), call());
        if may_change_mode {
            environment.suspend_float_mode();
        }
        result
    }
}

impl NativeBody for Plain {
    #[inline(always)]
    fn run<const N: usize>(thread: &mut Thread, _: MethodRef, arguments: Arguments, words: [u64; N]) -> Result<u64> {
        // SAFETY: it is that argument.
        let downcall = words.last().and_then(|&word| unsafe { Downcall::of(word) });
        let Some(downcall @ Downcall { plain: Some(plain), .. }) = downcall.filter(|_| N >= 2) else {
            return call_any(thread, arguments);
        };
        let (function, count) = (words[0] as usize, N.saturating_sub(2).clamp(1, INTEGER_REGISTERS));
        // SAFETY: the program has vouched for the function and its signature.
        let result = unsafe {
            if let Some(shuffle) = &plain.shuffle {
                let (integers, floats) = shuffle.apply::<N>(|index| arguments.word(index));
                downcall.run(
                    thread,
                    Some(function),
                    #[inline(always)]
                    || call_directly(function, &integers[..count], Some(floats)),
                )
            } else {
                downcall.run(
                    thread,
                    Some(function),
                    #[inline(always)]
                    || call_directly(function, &words[1..=count], None),
                )
            }
        };
        Ok(if plain.returns_float { result.float.to_bits() } else { result.integer })
    }
}

fn call_any(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    // SAFETY: it is that argument.
    let downcall = unsafe { Downcall::of(arguments.word(arguments.method().argument_count() - 1)) };
    let downcall = downcall.ok_or_else(|| throw::null_pointer(thread))?;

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

    // SAFETY: the program has vouched for the function and its signature. The library has checked the other two
    // addresses, and keeps their memory open during the call.
    unsafe {
        let results = downcall.run(thread, None, || {
            let mut results = NO_RESULTS;
            call_laid_out(function as usize, &registers, stack.as_ptr(), stack.len(), &mut results);
            if errno != 0 {
                (errno as *mut i32).write_unaligned(jvm_sys::posix::errno());
            }
            results
        });
        if buffer != 0 {
            let store = |(register, word)| (buffer as *mut u64).add(word).write_unaligned(results[register]);
            downcall.results.in_buffer().for_each(store);
        }
        Ok(downcall.results.only().map_or(0, |register| results[register]))
    }
}
