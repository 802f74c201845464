//! JDK 17's `jdk.incubator.foreign`. A call that passes only registers goes the same way as in later releases, and any other
//! through a [`Buffer`].

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::LazyLock;

use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::{KnownClass, KnownField, KnownMethod, Local, Obj, Reference, Result, Thread};
use parking_lot::Mutex;

use super::buffer::Buffer;
use super::downcalls::{Convention, Downcall, call_aside};
use super::upcalls::{Passing, make_for_registers, make_stub};
use super::{Place, Results, Storage, misplaced, place};
use crate::environment::Callee;

pub(super) const ENTRY_POINTS: Table = natives!("jdk/internal/invoke/NativeEntryPoint" {
    "registerNatives" => nothing,
    "vmStorageToVMReg" => |_: &mut Thread, type_: i32, index: i32| i64::from(index) << 8 | i64::from(type_),
});
pub(super) const INVOKER: Table = natives!("jdk/internal/foreign/abi/ProgrammableInvoker" {
    "registerNatives" => nothing,
    "generateAdapter" => make_adapter,
    "invokeNative" => call_through_buffer,
});
pub(super) const UPCALLS: Table = natives!("jdk/internal/foreign/abi/ProgrammableUpcallHandler" {
    "registerNatives" => nothing,
    "supportsOptimizedUpcalls" => |_: &mut Thread| true,
    "allocateOptimizedUpcallStub" => make_upcall,
    "allocateUpcallStub" => make_upcall_through_buffer,
});

static ENTRY_POINT: KnownClass = KnownClass::new("jdk/internal/invoke/NativeEntryPoint");
static DOWNCALL: KnownField<i64> = KnownField::new(&ENTRY_POINT, "vmdowncall");

/// Before the function comes a handle that makes the same call through a buffer.
pub(super) struct Incubating;

impl Convention for Incubating {
    const FIRST: usize = 1;

    #[inline(always)]
    fn downcall(entry_point: Obj<'_>) -> Option<NonNull<Downcall>> {
        // SAFETY: the library passes only entry points.
        let known = unsafe { entry_point.load::<*mut Downcall>(DOWNCALL.offset()) };
        NonNull::new(known).or_else(|| describe(entry_point))
    }
}

/// The library frees no entry point, so those that pass their values alike share one downcall for good.
#[cold]
fn describe(entry_point: Obj<'_>) -> Option<NonNull<Downcall>> {
    type Shape = (Box<[Place]>, Results, bool);
    static KNOWN: LazyLock<Mutex<HashMap<Shape, &'static Downcall>>> = LazyLock::new(Mutex::default);
    static ARGUMENTS: KnownField<Reference> = KnownField::new(&ENTRY_POINT, "argMoves");
    static RESULTS: KnownField<Reference> = KnownField::new(&ENTRY_POINT, "returnMoves");
    static STANDS_ASIDE: KnownField<u8> = KnownField::new(&ENTRY_POINT, "needTransition");

    let storages = |field| {
        let decode = |encoded: i64| Some::<Storage>((encoded as i8, (encoded >> 8) as i32));
        entry_point.get_ref(field).map(|array| array.to_vec::<i64>().into_iter().map(decode))
    };
    let places = [Some(Place::Function)].into_iter().chain(storages(&ARGUMENTS)?.map(place)).collect::<Option<_>>()?;
    let results = Results(storages(&RESULTS)?.map(Results::register).collect::<Option<_>>()?);
    let downcall = *KNOWN.lock().entry((places, results, entry_point.get(&STANDS_ASIDE) != 0)).or_insert_with_key(
        |(places, results, stands_aside)| {
            Box::leak(Box::new(Downcall::new(places.clone(), results.clone(), *stands_aside)))
        },
    );
    std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
    entry_point.set(&DOWNCALL, std::ptr::from_ref(downcall) as i64);
    Some(downcall.into())
}

fn read_buffer(thread: &mut Thread, layout: Local) -> Result<Buffer> {
    Buffer::read(thread.obj(layout)).ok_or_else(|| misplaced(thread))
}

/// The library asks once.
fn make_adapter(thread: &mut Thread, _abi: Local, layout: Local) -> Result<i64> {
    Ok(Box::into_raw(Box::new(read_buffer(thread, layout)?)) as i64)
}

fn call_through_buffer(thread: &mut Thread, adapter: i64, buffer: i64) {
    let callee = Callee { method: None, hot_function: None };
    // SAFETY: the top frame is this method's. The library has filled the buffer for the adapter that it was given, and the
    // program has vouched for the function and its signature.
    unsafe { call_aside(thread, callee, || (*(adapter as *const Buffer)).call(buffer as *mut u64)) }
}

fn make_upcall(thread: &mut Thread, handle: Local, _abi: Local, convention: Local) -> Result<i64> {
    static CONVENTION: KnownClass = KnownClass::new("jdk/internal/foreign/abi/ProgrammableUpcallHandler$CallRegs");
    static ARGUMENTS: KnownField<Reference> = KnownField::new(&CONVENTION, "argRegs");
    static RESULTS: KnownField<Reference> = KnownField::new(&CONVENTION, "retRegs");
    make_for_registers(thread, handle, convention, [&ARGUMENTS, &RESULTS])
}

fn make_upcall_through_buffer(thread: &mut Thread, handle: Local, _abi: Local, layout: Local) -> Result<i64> {
    static HANDLER: KnownClass = KnownClass::new("jdk/internal/foreign/abi/ProgrammableUpcallHandler");
    static INVOKE: KnownMethod = KnownMethod::new(&HANDLER, "invoke", "(Ljava/lang/invoke/MethodHandle;J)V");
    let (passing, entry) = (Passing::InBuffer(read_buffer(thread, layout)?), INVOKE.get(thread)?);
    make_stub(thread, handle, entry, passing)
}
