//! Turning a compiled frame back into interpreted ones.

use std::sync::atomic::Ordering;

use crate::code::{Code, DeoptPoint, DeoptReason, Resume, Source, VirtualObject};
use crate::thread::{Frame, FrameState};
use crate::{BasicType, Local, Result, Thread, Thrown, memory, object, sync, thread};

/// A value that survives the collections that making virtual objects can cause.
#[derive(Clone, Copy)]
enum Rooted {
    Word(u64),
    Object(Local),
    Virtual(u32),
}

/// Runs the rest of the calling compiled frame in the interpreter, and returns what that frame should return.
///
/// # Safety
/// Compiled code has just called the runtime at a site with no scope, and `buffer` has the words that the point names.
pub(crate) unsafe fn deoptimize(thread: &mut Thread, point: u32, buffer: *const u64) -> Result<u64> {
    // SAFETY: the caller's frame keeps its code alive.
    let code = unsafe { Code::containing(thread.stack.anchor.get().pc) }.expect("only compiled code deoptimises");
    let point = &code.compilation.deopt_points[point as usize];
    tracing::debug!(method = ?code.compilation.method, reason = ?point.reason, "deoptimised");
    if let DeoptReason::Trap { method, pc, trap } = point.reason {
        let profile = method.profile().or_else(|| Some(method.profile_for(&method.flat_code().ok()?)));
        profile.inspect(|profile| profile.record(pc, trap));
    }
    if !matches!(point.reason, DeoptReason::Barrier) {
        code.retire();
    }
    // A barrier further up stays. Looking for it again would make unwinding a deep stack quadratic.
    if thread.stack.compiled_frames().next().is_none_or(|frame| thread.stack.deopt_barrier.get() <= frame.fp) {
        thread.stack.update_deopt_barrier();
    }

    let mut frames = thread.scope(|thread| {
        let root = |source: Source| {
            let reference = |address| {
                // SAFETY: nothing has collected since compiled code stored the reference.
                unsafe { thread.local_from_word(address) }.map_or(Rooted::Word(0), Rooted::Object)
            };
            match source {
                // SAFETY: the caller stored this word.
                Source::Word(index) => Rooted::Word(unsafe { *buffer.add(index as usize) }),
                // SAFETY: as above.
                Source::Reference(index) => reference(unsafe { *buffer.add(index as usize) }),
                Source::Constant(word) => Rooted::Word(word),
                Source::Object(index) => reference(code.compilation.constants[index as usize].word(thread)),
                Source::Virtual(index) => Rooted::Virtual(index),
            }
        };
        let values: Vec<Rooted> = point.sources().map(root).collect();
        rebuild(thread, point, values)
    })?;
    let innermost = frames.last_mut().expect("a point has a frame");
    match point.resume {
        Resume::After if !thread.has_exception() => innermost.pc += 1,
        Resume::Entry if thread.has_exception() => return Err(Thrown::pending()),
        Resume::Entry => {
            // SAFETY: the frame stack's slack has room for the method's arguments.
            unsafe {
                // If the thread is frozen in the call, no vector would be dropped.
                let (method, arguments) = (innermost.method, Frame::words(Frame::next(thread.top_frame())));
                arguments.copy_from_nonoverlapping(innermost.stack.as_ptr(), innermost.stack.len());
                drop(frames);
                return thread::interpreter().run(thread, method, arguments);
            }
        }
        Resume::At | Resume::After => {}
    }
    // SAFETY: the compiler's frame states are ones that the bytecode can have.
    unsafe { thread::interpreter().resume(thread, frames) }
}

/// `values` has one entry for each of the point's sources, in order.
fn rebuild(thread: &mut Thread, point: &DeoptPoint, values: Vec<Rooted>) -> Result<Vec<FrameState>> {
    let objects = allocate_virtual_objects(thread, &point.objects, &values)?;
    let mut words = values.into_iter().map(|value| match value {
        Rooted::Word(word) => word,
        Rooted::Object(object) => thread.obj(object).word(),
        Rooted::Virtual(index) => thread.obj(objects[index as usize]).word(),
    });
    let mut next = || words.next().expect("every source has a value");
    for (layout, &object) in point.objects.iter().zip(&objects) {
        for &(offset, basic_type, _) in &layout.values {
            // SAFETY: the compiler took the offset and type from the object's class.
            unsafe { thread.obj(object).store_word(offset as usize, basic_type, next(), Ordering::Relaxed) };
        }
    }
    let frames = point.frames.iter().map(|frame| {
        let mut locals = vec![0; frame.locals.iter().map(|&(index, _)| usize::from(index) + 1).max().unwrap_or(0)];
        frame.locals.iter().for_each(|&(index, _)| locals[usize::from(index)] = next());
        let stack = frame.stack.iter().map(|_| next()).collect();
        FrameState { method: frame.method, pc: frame.pc, locals, stack, lock: frame.lock.map_or(0, |_| next()) }
    });
    Ok(frames.collect())
}

fn allocate_virtual_objects(
    thread: &mut Thread,
    layouts: &[VirtualObject],
    mut values: &[Rooted],
) -> Result<Vec<Local>> {
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    let pending = thread.take_exception();
    let mut objects = Vec::new();
    for layout in layouts {
        let cached = match (layout.values.first(), values.first()) {
            (Some(&(_, basic_type, _)), Some(&Rooted::Word(word))) if layout.is_box => {
                let number = if basic_type == BasicType::Int { (word as i32).into() } else { word as i64 };
                object::cached_box(thread, layout.class, number).map(|cached| thread.local(cached))
            }
            _ => None,
        };
        values = &values[layout.values.len()..];
        let object = match (cached, layout.length) {
            (Some(cached), _) => cached,
            (_, Some(length)) => memory::new_array(thread, layout.class, length as i32)?,
            (_, None) => memory::new_object(thread, layout.class)?,
        };
        (0..layout.locks).for_each(|_| sync::monitor_enter(thread, object));
        objects.push(object);
    }
    if let Some(exception) = pending {
        thread.throw(exception);
    }
    Ok(objects)
}
