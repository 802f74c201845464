//! Calls from C to Java.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::library::Attached;
use jvm_runtime::{
    Global, KnownClass, KnownField, Local, MethodRef, Reference, Result, Thread, library, thread, throw,
};
use jvm_sys::c_calls::{ArgumentRegisters, ResultRegisters};
use jvm_sys::c_entries::Trampoline;
use jvm_sys::{Mapping, float_mode};
use parking_lot::Mutex;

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

struct Upcall {
    handle: Global,
    /// The method that runs the handle, and what keeps that loaded.
    entry: (MethodRef, Global),
    places: Box<[Place]>,
    results: Results,
}

const STUB_SPACING: usize = size_of::<Trampoline>().next_power_of_two();
const STUBS_MAPPED_AT_ONCE: usize = 2048;

/// Addresses in executable memory that hold no stub.
static VACANT: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn make(thread: &mut Thread, handle: Local, _abi: Local, convention: Local) -> Result<i64> {
    let arguments = throw::if_null(thread, thread.field(convention, &ARGUMENTS))?;
    let results = throw::if_null(thread, thread.field(convention, &RESULTS))?;
    let (places, results) = (places(thread, arguments)?, Results::read(thread, results)?);
    let Some(address) = vacancy() else { return Err(throw::out_of_memory(thread, "Failed to allocate upcall stub")) };
    let entry = thread.obj(handle).handle_entry().expect("a method handle's form is prepared");
    let [handle, mirror] = [thread.obj(handle), thread.mirror_obj(entry.class())].map(Some).map(Global::strong);
    let upcall = Box::into_raw(Box::new(Upcall { handle, entry: (entry, mirror), places, results }));
    // SAFETY: the place is vacant and writable.
    unsafe { (address as *mut Trampoline).write(Trampoline::new(upcall as usize, enter)) };
    Ok(address as i64)
}

fn vacancy() -> Option<usize> {
    let mut vacant = VACANT.lock();
    if vacant.is_empty() {
        let memory = ManuallyDrop::new(Mapping::executable(STUBS_MAPPED_AT_ONCE * STUB_SPACING).ok()?);
        vacant.extend((memory.start()..memory.start() + memory.len()).step_by(STUB_SPACING).rev());
    }
    vacant.pop()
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
    let mut buffer = [0_u64; 4];
    // SAFETY: the program keeps a stub's arena open while it is called.
    let upcall = unsafe { &*upcall };
    let call = |thread: &mut Thread| {
        let word = |_: &Thread, index: usize| match upcall.places[index] {
            Place::Register(register) => registers[register],
            // SAFETY: C has passed what the signature says.
            Place::Stack(word) => unsafe { *stack.add(word) },
            _ => buffer.as_mut_ptr() as u64,
        };
        let (handle, mark) = (upcall.handle.word(thread), thread.handle_mark());
        // SAFETY: the entry takes the handle and then these primitives.
        let result = unsafe { invoke_with(thread, upcall.entry.0, Some(handle), word) };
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

    // SAFETY: `enter` has made room.
    let results = unsafe {
        out.write([result; _]);
        &mut *out
    };
    if upcall.results.only().is_none() {
        for (register, word) in upcall.results.in_buffer() {
            results[register] = buffer[word];
        }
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
