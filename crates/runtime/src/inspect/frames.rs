//! What each call in progress holds, for thread dumps and stack walkers. The thread is the calling one, or is stopped.
//!
//! Locking does not record the frame, so that is worked out here. It is exact if each `synchronized` has its entry on the
//! lock stack, and for an interpreted frame. A compiled frame knows only which objects it refers to, so otherwise each of its
//! `synchronized` takes one that no caller has accounted for.

use jvm_classfile::bytecode::{Instruction, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::Gather;
use crate::thread::{Activation, FrameKind, FrameValue, Locals, Physical};
use crate::{Obj, Thread, thread};

/// The objects whose monitors the thread owns, innermost first. Each has the index of the activation that entered
/// it, unless that was native code. One that was entered again appears again.
pub fn locks_by_frame(thread: &Thread) -> Vec<(Option<usize>, Obj<'_>)> {
    let mut held = thread.held_monitors();
    if held.is_empty() {
        return Vec::new();
    }
    held.reverse();
    let age: FxHashMap<Obj<'_>, usize> = held.iter().copied().zip(0..).collect();
    let (mut placed, mut variables) = (FxHashSet::default(), FxHashMap::default());
    let (activations, mut frames) = (thread.activations().collect::<Vec<_>>(), Vec::new());
    thread.stack.for_each_frame(|depth, frame| {
        let mut gather = Gather(Vec::new());
        frame.visit_references(&mut gather);
        frames.push((depth, locals_of(frame), gather.0));
    });

    let mut places = Vec::new();
    for (depth, &here) in activations.iter().enumerate().rev() {
        let count = variables.entry((here.method, here.bci)).or_insert_with(|| lock_variables(here)).len();
        places.extend(std::iter::repeat_n(Some(depth), count));
    }
    let entered = thread.entered_monitors();
    if places.len() == entered.len() {
        return places.into_iter().zip(entered).rev().filter(|lock| age.contains_key(&lock.1)).collect();
    }

    let (mut locks, mut end) = (Vec::new(), activations.len());
    for (start, locals, references) in frames.into_iter().rev() {
        for depth in (start..std::mem::replace(&mut end, start)).rev() {
            let Activation { method, bci } = activations[depth];
            for &variable in &variables[&(method, bci)] {
                let fits = |object: &Obj<'_>| variable.is_some() || object.is_instance_of(method.class());
                let object = match (&locals, variable) {
                    (_, None) if method.is_static() => Some(thread.mirror_obj(method.class())),
                    (Some(locals), None) => object_in(thread, locals.lock),
                    (Some(locals), Some(index)) => object_in(thread, locals.variables[usize::from(index)]),
                    (None, _) => {
                        let candidates = references.iter().copied().filter(|object| age.contains_key(object));
                        candidates.filter(fits).min_by_key(|object| (placed.contains(object), age[object]))
                    }
                };
                if let Some(object) = object.filter(|object| age.contains_key(object)) {
                    placed.insert(object);
                    locks.push((Some(depth), object));
                }
            }
        }
    }
    locks.reverse();
    held.retain(|object| !placed.contains(object));
    locks.extend(held.into_iter().map(|object| (None, object)));
    locks
}

/// The local variables of each interpreted frame, with the index of its activation.
pub fn interpreted_locals(thread: &Thread) -> Vec<(usize, Locals)> {
    let mut all = Vec::new();
    thread.stack.for_each_frame(|depth, frame| all.extend(locals_of(frame).map(|locals| (depth, locals))));
    all
}

fn object_in(_: &Thread, value: FrameValue) -> Option<Obj<'_>> {
    let FrameValue::Reference(word) = value else { return None };
    // SAFETY: the value comes from a frame of this thread, and nothing has collected since.
    unsafe { Obj::from_word(word) }
}

fn locals_of(frame: &Physical<'_>) -> Option<Locals> {
    let &Physical::Managed(frame) = frame else { return None };
    // SAFETY: the frame is on a stack that is not changing.
    unsafe { ((*frame).kind == FrameKind::Interpreted).then(|| thread::interpreter().locals(frame)) }
}

/// For each `synchronized` around a place, outermost first: the variable that holds its object, or `None` for the
/// method's own. Every compiler covers a block with a handler that starts by loading that variable and exiting.
fn lock_variables(Activation { method, bci }: Activation) -> Vec<Option<u16>> {
    let mut variables = Vec::new();
    if let Some(code) = method.member().code().and_then(|_| method.flat_code().ok())
        && let Some(pc) = code.bcis.iter().position(|&start| start == bci)
    {
        for handler in code.handlers.iter().filter(|handler| handler.covers(pc as u32)) {
            use Instruction::{Load, MonitorExit, Store};
            if let [Load(Kind::Ref, index), MonitorExit, ..] | [Store(..), Load(Kind::Ref, index), MonitorExit, ..] =
                code.instructions[handler.target as usize..]
            {
                variables.push(Some(index));
            }
        }
    }
    variables.dedup();
    variables.extend(method.is_synchronized().then_some(None));
    variables.reverse();
    variables
}
