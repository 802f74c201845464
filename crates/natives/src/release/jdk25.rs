//! JDK 25: monitors that free a virtual thread's carrier, thread snapshots, and a lighter stack walk.

use jvm_runtime::meta::Annotation;
use jvm_runtime::thread::Activation;
use jvm_runtime::throw::UNSUPPORTED_OPERATION;
use jvm_runtime::{
    KnownClass, KnownField, Load, Local, Obj, Reference, Result, Thread, code, link, memory, sync, throw,
};

use super::{Alias, Changes, jdk21};
use crate::lang::{frame_names, stack_trace, stack_walk};
use crate::system::{unsafe_access, virtual_threads};
use crate::table::{Table, natives, nothing};

pub(super) const CHANGES: Changes = Changes {
    tables: &[
        natives!("java/lang/Thread" { "sleepNanos0" => jdk21::sleep }),
        natives!("java/lang/VirtualThread" {
            "takeVirtualThreadListToUnblock" => sync::take_unblocked,
            "notifyJvmtiDisableSuspend" => |thread: &mut Thread, is_barred: bool| jvm_runtime::emit!(SuspensionBarred { thread, is_barred }),
            // It is for the flight recorder.
            "postPinnedEvent" => nothing,
        }),
        VAR_HANDLE,
        natives!("jdk/internal/vm/ThreadSnapshot" { "create" => virtual_threads::snapshot }),
        natives!("jdk/internal/misc/CDS" {
            // No archive is in use or being written, so no class is initialised ahead of time.
            "getCDSConfigStatus" => |_: &mut Thread| 0,
            "needsClassInitBarrier0" => |_: &mut Thread| false,
        }),
        natives!("jdk/internal/misc/ScopedMemoryAccess" {
            "closeScope0" => |thread: &mut Thread| while !unsafe_access::close_scope(thread) {},
        }),
        natives!("jdk/internal/vm/vector/VectorSupport" { "getCPUFeatures" => vector_features }),
        natives!("java/lang/StackStreamFactory" { "checkStackWalkModes" => modes_agree }),
        natives!("java/lang/StackStreamFactory$AbstractStackWalker" {
            "callStackWalk" => start_walk,
            "fetchStackFrames" => fetch,
        }),
        natives!("java/lang/StackFrameInfo" { "expandStackFrameInfo" => expand }),
        natives!("java/lang/StackTraceElement" {
            "initStackTraceElement" => |thread: &mut Thread, element: Local, info: Local| {
                activation_of(thread, info).and_then(|frame| stack_trace::describe(thread, element, frame))
            },
        }),
    ],
    aliases: &[Alias {
        class: "java/lang/ref/PhantomReference",
        usual_class: "java/lang/ref/Reference",
        methods: &[("clear0", "clear0")],
    }],
};

const CLASSES_ONLY: i32 = 0x2;
/// A frame's flags, above the method's modifiers.
const CALLER_SENSITIVE: i32 = 0x10_0000;
const HIDDEN: i32 = 0x40_0000;

static CLASS_FRAME: KnownClass = KnownClass::new("java/lang/ClassFrameInfo");
static CLASS_OR_METHOD: KnownField<Reference> = KnownField::new(&CLASS_FRAME, "classOrMemberName");
static FLAGS: KnownField<i32> = KnownField::new(&CLASS_FRAME, "flags");
static FRAME: KnownClass = KnownClass::new("java/lang/StackFrameInfo");
static BCI: KnownField<i32> = KnownField::new(&FRAME, "bci");
static NAME: KnownField<Reference> = KnownField::new(&FRAME, "name");
static TYPE: KnownField<Reference> = KnownField::new(&FRAME, "type");

fn modes_agree(thread: &mut Thread) -> Result<bool> {
    static FACTORY: KnownClass = KnownClass::new("java/lang/StackStreamFactory");
    static MODE: KnownField<i32> = KnownField::new(&FACTORY, "CLASS_INFO_ONLY");
    let factory = FACTORY.load(thread)?;
    Ok(thread.mirror_obj(factory).get(&MODE) == CLASSES_ONLY)
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn start_walk(
    thread: &mut Thread,
    walker: Local,
    mode: i32,
    skip: i32,
    _scope: Option<Local>,
    continuation: Option<Local>,
    size: i32,
    first: i32,
    buffer: Local,
) -> Result<Option<Local>> {
    stack_walk::walking(thread, mode.into(), skip, continuation, |thread, anchor| {
        let count = fetch(thread, walker, mode, anchor, 0, size, first, buffer)?;
        Ok([walker.into(), anchor.into(), skip.into(), count.into(), first.into(), (first + count).into()])
    })
}

/// Fills `buffer` from index `first` up to index `size`, and returns the number of frames.
#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn fetch(
    thread: &mut Thread,
    _: Local,
    mode: i32,
    anchor: i64,
    _last_count: i32,
    size: i32,
    first: i32,
    buffer: Local,
) -> Result<i32> {
    let batch = stack_walk::next_batch(thread, anchor, size.saturating_sub(first), first, buffer)?;
    let count = batch.len();
    for (index, (Activation { method, bci }, live)) in (first as usize..).zip(batch) {
        let info = throw::if_null(thread, thread.element(buffer, index))?;
        let named = if mode & CLASSES_ONLY != 0 {
            thread.mirror(method.class())
        } else {
            thread.obj(info).set(&BCI, bci as i32);
            link::resolved_method_name(thread, method)?
        };
        thread.set_field(info, &CLASS_OR_METHOD, Some(named));
        let sensitive = if method.has(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
        let flags = i32::from(method.access()) | sensitive | if method.is_hidden() { HIDDEN } else { 0 };
        thread.obj(info).set(&FLAGS, thread.obj(info).get(&FLAGS) | flags);
        live.map_or(Ok(()), |live| live.fill(thread, info))?;
    }
    Ok(count as i32)
}

fn activation_of(thread: &mut Thread, info: Local) -> Result<Activation> {
    let method = thread.obj(info).get_ref(&CLASS_OR_METHOD).and_then(Obj::resolved_method);
    let method = method.ok_or_else(|| throw::null_pointer(thread))?;
    Ok(Activation { method, bci: thread.obj(info).get(&BCI) as u32 })
}

fn expand(thread: &mut Thread, info: Local) -> Result<()> {
    let method = activation_of(thread, info)?.method;
    let texts = [frame_names::method_name(thread, method)?, frame_names::method_descriptor(thread, method)?];
    for (field, text) in [&NAME, &TYPE].into_iter().zip(texts) {
        if thread.obj(info).get_ref(field).is_none() {
            thread.set_field(info, field, text);
        }
    }
    Ok(())
}

/// Only reflection calls the access modes themselves.
const VAR_HANDLE: Table = natives!("java/lang/invoke/VarHandle" {
    "get" => refuse_access::<Local>,
    "getVolatile" => refuse_access::<Local>,
    "getAcquire" => refuse_access::<Local>,
    "getOpaque" => refuse_access::<Local>,
    "compareAndExchange" => refuse_access::<Local>,
    "compareAndExchangeAcquire" => refuse_access::<Local>,
    "compareAndExchangeRelease" => refuse_access::<Local>,
    "getAndSet" => refuse_access::<Local>,
    "getAndSetAcquire" => refuse_access::<Local>,
    "getAndSetRelease" => refuse_access::<Local>,
    "getAndAdd" => refuse_access::<Local>,
    "getAndAddAcquire" => refuse_access::<Local>,
    "getAndAddRelease" => refuse_access::<Local>,
    "getAndBitwiseOr" => refuse_access::<Local>,
    "getAndBitwiseOrAcquire" => refuse_access::<Local>,
    "getAndBitwiseOrRelease" => refuse_access::<Local>,
    "getAndBitwiseAnd" => refuse_access::<Local>,
    "getAndBitwiseAndAcquire" => refuse_access::<Local>,
    "getAndBitwiseAndRelease" => refuse_access::<Local>,
    "getAndBitwiseXor" => refuse_access::<Local>,
    "getAndBitwiseXorAcquire" => refuse_access::<Local>,
    "getAndBitwiseXorRelease" => refuse_access::<Local>,
    "set" => refuse_access::<()>,
    "setVolatile" => refuse_access::<()>,
    "setRelease" => refuse_access::<()>,
    "setOpaque" => refuse_access::<()>,
    "compareAndSet" => refuse_access::<bool>,
    "weakCompareAndSet" => refuse_access::<bool>,
    "weakCompareAndSetPlain" => refuse_access::<bool>,
    "weakCompareAndSetAcquire" => refuse_access::<bool>,
    "weakCompareAndSetRelease" => refuse_access::<bool>,
});

fn refuse_access<T>(thread: &mut Thread) -> Result<T> {
    Err(throw::new(thread, &UNSUPPORTED_OPERATION, "VarHandle access mode methods cannot be invoked reflectively"))
}

/// The library checks them against the lane counts, and names its mathematical routines by them.
fn vector_features(thread: &mut Thread) -> Result<Local> {
    let features = code::vector_unit().map_or("", |unit| unit.features());
    memory::new_string(thread, features)
}
