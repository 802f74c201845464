//! Calls from C to Java.

use std::cell::Cell;
use std::ptr::NonNull;

use jvm_runtime::lifecycle::Attached;
use jvm_runtime::{Global, KnownClass, KnownField, Local, Reference, Result, Thread, float_mode, vm};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Place, Results, places};
use crate::abi::{ArgumentRegisters, ResultRegisters};
use crate::export::running;
use crate::table::{Table, natives, nothing};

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
    places: Box<[Place]>,
    results: Results,
}

/// The function that C is given: `mov r10, upcall; mov r11, enter; jmp r11`.
#[repr(C, packed)]
struct Stub {
    load_upcall: [u8; 2],
    upcall: *mut Upcall,
    load_entry: [u8; 2],
    entry: unsafe extern "C" fn(),
    jump: [u8; 3],
}

const STUB_SPACING: usize = size_of::<Stub>().next_power_of_two();
const STUBS_MAPPED_AT_ONCE: usize = 2048;

/// Addresses in executable memory that hold no stub.
static VACANT: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn make(thread: &mut Thread, handle: Local, _abi: Local, convention: Local) -> Result<i64> {
    let arguments = thread.non_null(thread.field(convention, &ARGUMENTS))?;
    let results = thread.non_null(thread.field(convention, &RESULTS))?;
    let (places, results) = (places(thread, arguments)?, Results::read(thread, results)?);
    let Some(address) = vacancy() else { return Err(thread.throw_out_of_memory("Failed to allocate upcall stub")) };
    let upcall = Box::into_raw(Box::new(Upcall { handle: Global::strong(Some(thread.obj(handle))), places, results }));
    let stub =
        Stub { load_upcall: [0x49, 0xba], upcall, load_entry: [0x49, 0xbb], entry: enter, jump: [0x41, 0xff, 0xe3] };
    // SAFETY: the place is vacant and writable.
    unsafe { (address as *mut Stub).write(stub) };
    Ok(address as i64)
}

fn vacancy() -> Option<usize> {
    let mut vacant = VACANT.lock();
    if vacant.is_empty() {
        let (size, protection) =
            (STUBS_MAPPED_AT_ONCE * STUB_SPACING, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC);
        // SAFETY: it maps fresh memory wherever there is room.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), size, protection, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
        };
        if start != libc::MAP_FAILED {
            vacant.extend((start as usize..start as usize + size).step_by(STUB_SPACING).rev());
        }
    }
    vacant.pop()
}

fn free(_: &mut Thread, address: i64) -> bool {
    const BREAKPOINT: u8 = 0xcc;
    // SAFETY: the library frees each stub once, when its arena closes.
    unsafe {
        drop(Box::from_raw((*(address as *const Stub)).upcall));
        (address as *mut Stub).write_bytes(BREAKPOINT, 1);
    }
    VACANT.lock().push(address as usize);
    true
}

/// Saves the argument registers for [`serve`], and loads the result registers that it leaves. `r10` holds the upcall.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 152",
        ".cfi_def_cfa_offset 160",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rsp + 160]",
        "lea rcx, [rsp + 112]",
        "call {serve}",
        "mov rax, [rsp + 112]",
        "mov rdx, [rsp + 120]",
        "movq xmm0, qword ptr [rsp + 128]",
        "movq xmm1, qword ptr [rsp + 136]",
        "add rsp, 152",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        serve = sym serve,
    )
}

unsafe extern "C" fn serve(
    upcall: *const Upcall,
    registers: &ArgumentRegisters,
    stack: *const u64,
    out: *mut ResultRegisters,
) {
    let mut buffer = [0_u64; 4];
    // SAFETY: the program keeps a stub's arena open while it is called. C has passed what the signature says.
    let (upcall, mut words) = unsafe {
        let word = |place: &Place| match *place {
            Place::Register(register) => registers[register],
            Place::Stack(word) => *stack.add(word),
            _ => buffer.as_mut_ptr() as u64,
        };
        (&*upcall, std::iter::once(0).chain((*upcall).places.iter().map(word)).collect::<SmallVec<[u64; 16]>>())
    };
    let call = |thread: &mut Thread| {
        let handle = upcall.handle.get(thread).expect("the slot is strong");
        let entry = handle.handle_entry().expect("a method handle's form is prepared");
        words[0] = handle.word();
        // SAFETY: the entry takes the handle and then these primitives, and the vector has room for at least five.
        let result = thread.scope(|thread| unsafe { thread.invoke(entry, words.as_ptr()) });
        result.unwrap_or_else(|_| {
            crate::jni::describe_exception(thread);
            give_up("an exception cannot be thrown to the C caller of an upcall")
        })
    };
    let thread = Thread::current().unwrap_or_else(|| float_mode::in_javas(attach));
    // SAFETY: the thread is the calling one, which is in C code.
    let result = unsafe { running(thread.as_ref().jni_env(), call) };

    let mut results = super::NO_RESULTS;
    match upcall.results.only() {
        Some(register) => results[register] = result,
        None => upcall.results.in_buffer().for_each(|(register, word)| results[register] = buffer[word]),
    }
    // SAFETY: `enter` has made room.
    unsafe { out.write(results) };
}

/// Detaches a thread that C started, when it ends.
struct Guest(Cell<Option<NonNull<Thread>>>);

impl Drop for Guest {
    fn drop(&mut self) {
        // C code may have detached it through JNI.
        if let Some(mut thread) = self.0.get().filter(|&thread| Thread::current() == Some(thread)) {
            // SAFETY: it is the calling thread, which is parked and has no frames left.
            float_mode::in_javas(|| unsafe {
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
        thread.scope(|thread| thread.create_thread_object(None, None, true)).ok().map(|()| thread.into_raw())
    };
    let thread = Attached::new().and_then(named);
    if thread.is_none() && vm().has_ended() {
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
