//! Calls from C to Java.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::library::Attached;
use jvm_runtime::{
    Global, KnownClass, KnownField, Local, MethodRef, Reference, Result, Thread, library, thread, throw,
};
use jvm_sys::c_calls::{ArgumentRegisters, FLOAT_RESULTS, ResultRegisters};
use jvm_sys::c_entries::Trampoline;
use jvm_sys::{Mapping, float_mode};
use parking_lot::Mutex;

use super::buffer::Buffer;
use super::{Place, Results, places};
use crate::entry::{Entered, serving};
use crate::env::invoke_with;

pub(crate) const LINKER: Table = natives!("jdk/internal/foreign/abi/UpcallLinker" {
    "registerNatives" => nothing,
    "makeUpcallStub" => make,
});
pub(crate) const STUBS: Table = natives!("jdk/internal/foreign/abi/UpcallStubs" {
    "registerNatives" => nothing,
    "freeUpcallStub0" => free,
});

static CONVENTION: KnownClass = KnownClass::new("jdk/internal/foreign/abi/UpcallLinker$CallRegs");
static ARGUMENTS: KnownField<Reference> = KnownField::new(&CONVENTION, "argRegs");
static RESULTS: KnownField<Reference> = KnownField::new(&CONVENTION, "retRegs");

/// What a stub calls.
struct Upcall {
    handle: Global,
    /// The method that runs the handle, and what keeps that loaded.
    entry: (MethodRef, Global),
    passing: Passing,
}

/// How the entry gets C's arguments, after the handle.
pub(super) enum Passing {
    OneByOne(Box<[Place]>, Results),
    /// As the address of a buffer, in which it leaves the results too.
    InBuffer(Buffer),
}

const STUB_SPACING: usize = size_of::<Trampoline>().next_power_of_two();
const STUBS_MAPPED_AT_ONCE: usize = 2048;

/// Addresses in executable memory that hold no stub.
static VACANT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
pub(crate) static MAPPED: Mutex<Vec<std::ops::Range<usize>>> = Mutex::new(Vec::new());

fn make(thread: &mut Thread, handle: Local, _abi: Local, convention: Local) -> Result<i64> {
    make_for_registers(thread, handle, convention, [&ARGUMENTS, &RESULTS])
}

/// The two fields of `convention` have the storages of the arguments and of the results.
pub(super) fn make_for_registers(
    thread: &mut Thread,
    handle: Local,
    convention: Local,
    [arguments, results]: [&KnownField<Reference>; 2],
) -> Result<i64> {
    let arguments = throw::if_null(thread, thread.field(convention, arguments))?;
    let results = throw::if_null(thread, thread.field(convention, results))?;
    let passing = Passing::OneByOne(places(thread, arguments)?, Results::read(thread, results)?);
    let entry = thread.obj(handle).handle_entry().expect("a method handle's form is prepared");
    make_stub(thread, handle, entry, passing)
}

pub(super) fn make_stub(thread: &mut Thread, handle: Local, entry: MethodRef, passing: Passing) -> Result<i64> {
    let Some(address) = vacancy(thread) else {
        return Err(throw::out_of_memory(thread, "Failed to allocate upcall stub"));
    };
    let [handle, mirror] = [thread.obj(handle), thread.mirror_obj(entry.class())].map(Some).map(Global::strong);
    let upcall = Box::into_raw(Box::new(Upcall { handle, entry: (entry, mirror), passing }));
    // SAFETY: the place is vacant and writable.
    unsafe {
        (address as *mut Trampoline).write(Trampoline::new(upcall as usize, enter));
        jvm_sys::code::publish(address..address + size_of::<Trampoline>());
    }
    Ok(address as i64)
}

fn vacancy(thread: &mut Thread) -> Option<usize> {
    if let Some(address) = VACANT.lock().pop() {
        return Some(address);
    }
    let memory = ManuallyDrop::new(Mapping::executable(STUBS_MAPPED_AT_ONCE * STUB_SPACING).ok()?);
    let range = memory.start()..memory.start() + memory.len();
    VACANT.lock().extend(range.clone().step_by(STUB_SPACING).skip(1).rev());
    MAPPED.lock().push(range.clone());
    jvm_runtime::emit!(StubsMapped { thread, range });
    Some(memory.start())
}

fn free(_: &mut Thread, address: i64) -> bool {
    // SAFETY: the library frees each stub once, when its arena closes.
    unsafe {
        let stub = (address as *mut Trampoline).replace(Trampoline::TRAP);
        drop(Box::from_raw(stub.data() as *mut Upcall));
    }
    VACANT.lock().push(address as usize);
    true
}

jvm_sys::trampoline_entry!(fn enter => serve);

unsafe extern "C" fn serve(
    upcall: *const Upcall,
    registers: &ArgumentRegisters,
    stack: *const u64,
    out: *mut ResultRegisters,
) {
    // SAFETY: the program keeps a stub's arena open while it is called.
    let upcall = unsafe { &*upcall };
    let results = match &upcall.passing {
        Passing::InBuffer(buffer) => buffer.lend(registers, stack, |address| _ = upcall.call(|_| address)),
        Passing::OneByOne(places, results) => {
            let mut buffer = [0_u64; 2 * FLOAT_RESULTS];
            let result = upcall.call(|index| match places[index] {
                Place::Register(register) => registers[register],
                // SAFETY: C has passed what the signature says.
                Place::Stack(word) => unsafe { *stack.add(word) },
                _ => buffer.as_mut_ptr() as u64,
            });
            let mut all = [result; _];
            if results.only().is_none() {
                for (register, word) in results.in_buffer() {
                    all[register] = buffer[word];
                }
            }
            all
        }
    };
    // SAFETY: `enter` has made room.
    unsafe { out.write(results) };
}

impl Upcall {
    /// `word` gives each argument by its index. The calling thread is in C code.
    #[inline(always)]
    fn call(&self, mut word: impl FnMut(usize) -> u64) -> u64 {
        let call = |thread: &mut Thread| {
            let (handle, mark) = (self.handle.word(thread), thread.handle_mark());
            // SAFETY: the entry takes the handle and then these primitives.
            let result = unsafe { invoke_with(thread, self.entry.0, Some(handle), |_, index| word(index)) };
            thread.release_handles(mark);
            result.unwrap_or_else(|_| {
                crate::env::describe_exception(thread);
                give_up("an exception cannot be thrown to the C caller of an upcall")
            })
        };
        let mut thread = Thread::current().unwrap_or_else(|| float_mode::in_standard(attach));
        // SAFETY: the thread is the calling one, which is in C code.
        let entered = unsafe { Entered::new(thread.as_mut()) };
        let result = serving(entered.thread, call);
        entered.return_to_c();
        result
    }
}

/// Detaches a thread that C started, when it ends.
struct Guest(Cell<Option<NonNull<Thread>>>);

impl Drop for Guest {
    fn drop(&mut self) {
        // C code may have detached it through JNI.
        if let Some(mut thread) = self.0.get().filter(|&thread| Thread::current() == Some(thread)) {
            // SAFETY: it is the calling thread, which stands aside and has no frames left.
            float_mode::in_standard(|| unsafe {
                thread.as_mut().enter_running();
                drop(Attached::from_raw(thread));
            });
        }
    }
}

#[cold]
fn attach() -> NonNull<Thread> {
    thread_local!(static GUEST: Guest = const { Guest(Cell::new(None)) });
    let named = |mut thread: Attached| {
        thread.scope(|thread| library::create_thread_object(thread, None, None, true)).ok().map(|()| thread.into_raw())
    };
    let thread = Attached::new().and_then(named);
    if thread.is_none() && thread::has_ended() {
        jvm_sys::thread::sleep_for_ever();
    }
    let mut thread = thread.unwrap_or_else(|| give_up("there is no memory to attach the thread of an upcall"));
    // SAFETY: the thread is running, and is about to go on as if C had just called.
    unsafe { thread.as_mut().leave_running() };
    // An upcall from a thread-local destructor leaves its thread attached, as a daemon.
    let _ = GUEST.try_with(|guest| guest.0.set(Some(thread)));
    thread
}

fn give_up(reason: &str) -> ! {
    eprintln!("fatal error: {reason}");
    std::process::exit(1)
}
