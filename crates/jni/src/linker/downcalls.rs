//! Calls from Java to C.

use std::marker::PhantomData;
use std::ptr::NonNull;

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::call::{Arguments, Binding, NativeBody, Stub};
use jvm_runtime::{KnownClass, KnownField, Local, MethodRef, Obj, Result, Thread, throw};
use jvm_sys::c_calls::{ArgumentRegisters, INTEGER_ARGUMENTS, INTEGER_REGISTERS, call_directly, call_laid_out};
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
pub(super) struct Downcall {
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
        let is_plain = |place: &Place| match place {
            Place::Register(register) => !(INTEGER_REGISTERS..INTEGER_ARGUMENTS.len()).contains(register),
            _ => *place == Place::VectorCount,
        };
        let [Place::Function, others @ ..] = places else { return None };
        let registers = (1..).zip(others).filter_map(|(index, &place)| match place {
            Place::Register(register) => Some((register, index)),
            _ => None,
        });
        let is_in_order =
            registers.clone().all(|(register, index)| register < INTEGER_REGISTERS && register + 1 == index);
        let integers = registers.clone().filter(|&(register, _)| register < INTEGER_REGISTERS);
        let floats =
            registers.filter_map(|(register, index)| Some((register.checked_sub(INTEGER_ARGUMENTS.len())?, index)));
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
    Ok(Box::into_raw(Box::new(Downcall::new(places, results, stands_aside))) as i64)
}

fn free(_: &mut Thread, stub: i64) -> bool {
    // SAFETY: the library frees each stub once, when its entry point is unreachable.
    drop(unsafe { Box::from_raw(stub as *mut Downcall) });
    true
}

/// How a release passes a call to `MethodHandle.linkToNative`, whose last argument is a `NativeEntryPoint`.
pub(super) trait Convention {
    /// The argument that has the first of a downcall's places.
    const FIRST: usize;

    /// The call that `entry_point` stands for. It stays allocated while that is reachable.
    fn downcall(entry_point: Obj<'_>) -> Option<NonNull<Downcall>>;
}

pub(super) struct Standard;

impl Convention for Standard {
    const FIRST: usize = 0;

    #[inline(always)]
    fn downcall(entry_point: Obj<'_>) -> Option<NonNull<Downcall>> {
        // SAFETY: the library passes only entry points.
        NonNull::new(unsafe { entry_point.load::<*mut Downcall>(STUB.offset()) })
    }
}

pub(super) fn bind<C: Convention>(method: MethodRef) -> Binding {
    Binding { function: call_any::<C>, stub: Stub::of::<PlainCall<C>>(method) }
}

impl Downcall {
    pub(super) fn new(places: Box<[Place]>, results: Results, stands_aside: bool) -> Downcall {
        let ends = places.iter().map(|&place| if let Place::Stack(word) = place { word + 1 } else { 0 });
        let (stack_words, plain) = (ends.max().unwrap_or(0), Plain::new(&places, &results));
        Downcall { places, results, stack_words, stands_aside, plain }
    }

    /// # Safety
    /// `word` is the last argument of a running `linkToNative`, whose frame keeps the stub allocated.
    #[inline(always)]
    unsafe fn of<'a, C: Convention>(word: u64) -> Option<&'a Downcall> {
        // SAFETY: the caller's promise.
        unsafe { C::downcall(Obj::from_word(word)?).map(|downcall| downcall.as_ref()) }
    }

    #[inline(always)]
    fn run<R>(&self, thread: &mut Thread, hot_function: Option<usize>, call: impl Fn() -> R) -> R {
        let callee = Callee { method: None, hot_function };
        if self.stands_aside {
            // SAFETY: the top frame is that of `linkToNative`.
            return unsafe { call_aside(thread, callee, call) };
        }
        let environment = Environment::of(thread);
        let (may_change_mode, result) = (environment.resume_float_mode(callee), call());
        if may_change_mode {
            environment.suspend_float_mode();
        }
        result
    }
}

/// # Safety
/// The top frame is a native one.
#[inline(always)]
pub(super) unsafe fn call_aside<R>(thread: &mut Thread, callee: Callee, call: impl Fn() -> R) -> R {
    // SAFETY: the caller's promise.
    let in_c = unsafe { InC::begin(thread, callee) };
    let result = call();
    in_c.end();
    result
}

struct PlainCall<C>(PhantomData<C>);

impl<C: Convention> NativeBody for PlainCall<C> {
    #[inline(always)]
    fn run<const N: usize>(thread: &mut Thread, _: MethodRef, arguments: Arguments, words: [u64; N]) -> Result<u64> {
        // SAFETY: it is that argument.
        let downcall = words.last().and_then(|&word| unsafe { Downcall::of::<C>(word) });
        let Some(downcall @ Downcall { plain: Some(plain), .. }) = downcall.filter(|_| N >= C::FIRST + 2) else {
            return call_any::<C>(thread, arguments);
        };
        let words = &words[C::FIRST..];
        let (function, count) = (words[0] as usize, words.len().saturating_sub(2).clamp(1, INTEGER_REGISTERS));
        // SAFETY: the program has vouched for the function and its signature.
        let result = unsafe {
            if let Some(shuffle) = &plain.shuffle {
                let (integers, floats) = shuffle.apply::<N>(|index| arguments.word(C::FIRST + index));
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

fn call_any<C: Convention>(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    // SAFETY: it is that argument.
    let downcall = unsafe { Downcall::of::<C>(arguments.word(arguments.method().argument_count() - 1)) };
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
        let word = |index| arguments.word(C::FIRST + index);
        let offset = if downcall.places.get(index + 1) == Some(&Place::Offset) { word(index + 1) } else { 0 };
        *destination = word(index).wrapping_add(offset);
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
