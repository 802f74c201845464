//! `java.lang.StackWalker`. A walk hands out frames in batches, and usually looks no further than it is asked to.

use std::cell::RefCell;

use jvm_runtime::meta::Annotation;
use jvm_runtime::thread::Activation;
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INTERNAL_ERROR, UNSUPPORTED_OPERATION};
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, KnownMethod, Load, Local, Reference, Result, Thread, Value, call, throw,
};

use super::live_frames::{self, LiveFrame};
use super::member_name;
use crate::table::{Table, natives};

pub(super) const FACTORY: Table = natives!("java/lang/StackStreamFactory" { "checkStackWalkModes" => modes_agree });
pub(super) const WALKER_TABLE: Table = natives!("java/lang/StackStreamFactory$AbstractStackWalker" {
    "callStackWalk" => start,
    "fetchStackFrames" => fetch,
});

const CLASSES_ONLY: i64 = 0x2;
const CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

static STREAM_FACTORY: KnownClass = KnownClass::new("java/lang/StackStreamFactory");
static MODES: [(KnownField<i32>, i64); 4] = [
    (KnownField::new(&STREAM_FACTORY, "FILL_CLASS_REFS_ONLY"), CLASSES_ONLY),
    (KnownField::new(&STREAM_FACTORY, "GET_CALLER_CLASS"), CALLER_CLASS),
    (KnownField::new(&STREAM_FACTORY, "SHOW_HIDDEN_FRAMES"), SHOW_HIDDEN),
    (KnownField::new(&STREAM_FACTORY, "FILL_LIVE_STACK_FRAMES"), LIVE_FRAMES),
];
static STACK_WALKER: KnownClass = KnownClass::new("java/lang/StackWalker");
static WALKER: KnownClass = KnownClass::new("java/lang/StackStreamFactory$AbstractStackWalker");
static DO_STACK_WALK: KnownMethod = KnownMethod::new(&WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");
static FRAME_INFO: KnownClass = KnownClass::new("java/lang/StackFrameInfo");
static MEMBER_NAME: KnownField<Reference> = KnownField::new(&FRAME_INFO, "memberName");
static BCI: KnownField<i32> = KnownField::new(&FRAME_INFO, "bci");

pub(crate) type Walked = (Activation, Option<Box<LiveFrame>>);

type Frames = Box<dyn Iterator<Item = Walked>>;

thread_local! {
    /// The frames that each walk in progress has yet to see. A walk's anchor is its position here, from one.
    static WALKS: RefCell<Vec<Frames>> = const { RefCell::new(Vec::new()) };
}

fn modes_agree(thread: &mut Thread) -> Result<bool> {
    let factory = STREAM_FACTORY.load(thread)?;
    Ok(MODES.iter().all(|(field, mode)| i64::from(thread.mirror_obj(factory).get(field)) == *mode))
}

fn start(
    thread: &mut Thread,
    walker: Local,
    mode: i64,
    skip: i32,
    count: i32,
    first: i32,
    buffer: Local,
) -> Result<Option<Local>> {
    walking(thread, mode, skip, None, |thread, anchor| {
        let end = fetch(thread, walker, mode, anchor, count, first, buffer)?;
        Ok([walker.into(), anchor.into(), skip.into(), count.into(), first.into(), end.into()])
    })
}

/// Walks the stack of the calling thread, or of a suspended continuation. `first_batch` takes the walk's anchor, and
/// gives the arguments of `doStackWalk`.
pub(crate) fn walking(
    thread: &mut Thread,
    mode: i64,
    skip: i32,
    continuation: Option<Local>,
    first_batch: impl FnOnce(&mut Thread, i64) -> Result<[Value; 6]>,
) -> Result<Option<Local>> {
    let shows_hidden = mode & (SHOW_HIDDEN | CALLER_CLASS) == SHOW_HIDDEN;
    let is_shown = move |(frame, _): &Walked| shows_hidden || !frame.method.is_hidden();
    let frames: Frames = if continuation.is_none() && mode & LIVE_FRAMES == 0 {
        // SAFETY: the frames below this native method stay as they are until it returns, and the walk has ended by then.
        let own = unsafe { &*std::ptr::from_ref::<Thread>(thread) };
        let frames = own.activations().skip_while(|frame| is_machinery(frame.method.class())).skip(skip as usize);
        Box::new(frames.map(|frame| (frame, None)).filter(is_shown))
    } else {
        let see_all = |own: &Thread, stack: &Thread| -> Vec<Walked> {
            let live = (mode & LIVE_FRAMES != 0).then(|| live_frames::capture(own, stack));
            let mut live = live.into_iter().flatten();
            let frames = stack.activations().map(|frame| (frame, live.next().map(Box::new)));
            let frames = frames.skip_while(|(frame, _)| is_machinery(frame.method.class())).skip(skip as usize);
            frames.filter(is_shown).collect()
        };
        let frames = match continuation {
            Some(continuation) => call::look_at_suspended(thread, continuation, see_all).unwrap_or_default(),
            None => see_all(thread, thread),
        };
        Box::new(frames.into_iter())
    };
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames);
        walks.len() as i64
    });
    let result = first_batch(thread, anchor).and_then(|arguments| DO_STACK_WALK.call(thread, &arguments));
    WALKS.with_borrow_mut(Vec::pop);
    result.map(Value::object)
}

fn is_machinery(class: ClassRef) -> bool {
    STACK_WALKER.loaded() == Some(class) || WALKER.loaded().is_some_and(|walker| class.is_subtype_of(walker))
}

/// Has a walk go on with the frames of an enclosing continuation.
pub(crate) fn go_on_with(thread: &mut Thread, anchor: i64, continuation: Option<Local>) {
    let see_all = |_: &Thread, stack: &Thread| -> Vec<Walked> {
        stack.activations().filter(|frame| !frame.method.is_hidden()).map(|frame| (frame, None)).collect()
    };
    let frames = continuation.and_then(|it| call::look_at_suspended(thread, it, see_all)).unwrap_or_default();
    WALKS.with_borrow_mut(|walks| {
        if let Some(walk) = walks.get_mut((anchor as usize).wrapping_sub(1)) {
            *walk = Box::new(frames.into_iter());
        }
    });
}

/// Up to `count` more frames of a walk, for which `buffer` has room from index `first`.
pub(crate) fn next_batch(
    thread: &mut Thread,
    anchor: i64,
    count: i32,
    first: i32,
    buffer: Local,
) -> Result<Vec<Walked>> {
    let (first, count) = (first.max(0) as usize, count.max(0) as usize);
    if first + count > thread.obj(buffer).length() {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "not enough space in buffers"));
    }
    let batch = WALKS.with_borrow_mut(|walks| {
        let mut batch = Vec::with_capacity(count);
        batch.extend(walks.get_mut((anchor as usize).checked_sub(1)?)?.take(count));
        Some(batch)
    });
    batch.ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "doStackWalk: corrupted buffers"))
}

/// Fills up to `count` entries of `buffer` from index `first`, and returns the index after them.
pub(crate) fn fetch(
    thread: &mut Thread,
    _: Local,
    mode: i64,
    anchor: i64,
    count: i32,
    first: i32,
    buffer: Local,
) -> Result<i32> {
    let (batch, first) = (next_batch(thread, anchor, count, first, buffer)?, first.max(0) as usize);
    let end = first + batch.len();
    for (index, (Activation { method, bci }, live)) in (first..).zip(batch) {
        if mode & CLASSES_ONLY == 0 {
            let info = throw::if_null(thread, thread.element(buffer, index))?;
            let name = throw::if_null(thread, thread.field(info, &MEMBER_NAME))?;
            member_name::describe_method(thread, name, method)?;
            thread.obj(info).set(&BCI, bci as i32);
            live.map_or(Ok(()), |live| live.fill(thread, info))?;
        } else if mode & CALLER_CLASS != 0 && index == first && method.has(Annotation::CallerSensitive) {
            let name = method.external_name();
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive {name} method");
            return Err(throw::new(thread, &UNSUPPORTED_OPERATION, &message));
        } else {
            thread.obj(buffer).set_element(index, Some(thread.mirror_obj(method.class())));
        }
    }
    Ok(end as i32)
}

/// The frame that a `StackFrameInfo` was filled from.
pub(super) fn activation_of(thread: &mut Thread, info: Local) -> Result<Activation> {
    let name = throw::if_null(thread, thread.field(info, &MEMBER_NAME))?;
    let method = member_name::resolved_method(thread, name)?;
    Ok(Activation { method, bci: thread.obj(info).get(&BCI) as u32 })
}
