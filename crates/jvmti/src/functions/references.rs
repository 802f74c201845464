//! Following references, from the roots or from one object.

use jvm_classfile::tag;
use jvm_jni::tools;
use jvm_natives::system::virtual_threads::stack_of;
use jvm_runtime::inspect::{self, Root};
use jvm_runtime::meta::THREAD;
use jvm_runtime::object::{PROTECTION_DOMAIN, SIGNERS};
use jvm_runtime::thread::{Activation, FrameValue, Locals};
use jvm_runtime::{BasicType, ClassRef, KnownField, Local, MethodKind, Obj, Thread, link};
use rustc_hash::FxHashSet;

use super::walk::{Aborted, Callbacks, FIELD, Flow, Info, STATIC_FIELD, VISIT_OBJECTS, Walk, length_of};
use crate::call::Call;
use crate::error::{Error, Result, require};
use crate::memory::Array;
use crate::targets::{Location, hidden_frames, is_virtual};

// The kinds of reference, besides fields. Those of the old functions' roots are less by 20.
const CLASS: i32 = 1;
const ELEMENT: i32 = 3;
const LOADER: i32 = 4;
const SIGNERS_OF: i32 = 5;
const DOMAIN: i32 = 6;
const INTERFACE: i32 = 7;
const CONSTANT: i32 = 9;
const SUPERCLASS: i32 = 10;
const JNI_GLOBAL: i32 = 21;
const SYSTEM_CLASS: i32 = 22;
const STACK_LOCAL: i32 = 24;
const JNI_LOCAL: i32 = 25;
const THREAD_ROOT: i32 = 26;
const OTHER: i32 = 27;

#[derive(Clone, Copy)]
enum Origin<'t> {
    Root,
    /// The thread, the depth and location of its frame, and the variable or -1.
    Frame(Option<Obj<'t>>, i32, Location, i32),
    /// The referrer, and the index of the field, element or constant, or -1.
    Object(Obj<'t>, i32),
}

#[derive(Clone, Copy)]
struct Reference<'t> {
    kind: i32,
    origin: Origin<'t>,
    target: Obj<'t>,
}

/// A thread, its activations, and the variables that have not been reported, by depth.
type Frames<'t> = (&'t Thread, Vec<Activation>, Vec<(usize, Locals)>);

/// Describes roots, which come thread by thread.
#[derive(Default)]
struct Roots<'t> {
    found: Vec<Reference<'t>>,
    /// Those of the last thread that had a root in a frame.
    frames: Option<Frames<'t>>,
    /// The virtual thread whose stack they are from, if that is not mounted and so does not know.
    unmounted: Option<Obj<'t>>,
    /// The last thread that was found in a handle of its own.
    started: Option<Obj<'t>>,
}

impl<'t> Roots<'t> {
    fn add(&mut self, root: Root<'t>, target: Obj<'t>) {
        let (kind, origin) = match root {
            Root::Thread(_) => (THREAD_ROOT, Origin::Root),
            Root::Class if target.as_class().is_some_and(|class| class.is_boot()) => (SYSTEM_CLASS, Origin::Root),
            Root::Global(address) if tools::is_global_reference(address) => (JNI_GLOBAL, Origin::Root),
            Root::Class | Root::Global(_) | Root::Code(..) => (OTHER, Origin::Root),
            // The VM starts a thread with a handle to its object.
            Root::Handle(thread) if thread.object() == Some(target) && self.started.replace(target) != Some(target) => {
                return;
            }
            Root::Handle(thread) => {
                let top = thread.activations().next().map_or(Location { method: 0, index: -1 }, Location::of);
                (JNI_LOCAL, Origin::Frame(self.unmounted.or_else(|| thread.owner()), 0, top, -1))
            }
            Root::Frame(thread, depth) => {
                let Some((activation, slot)) = self.place(thread, depth, target) else { return };
                let kind = if activation.method.kind() == MethodKind::Native { JNI_LOCAL } else { STACK_LOCAL };
                let (owner, depth) =
                    (self.unmounted.or_else(|| thread.owner()), depth.saturating_sub(hidden_frames(thread)));
                (
                    kind,
                    Origin::Frame(owner, depth as i32, Location::of(activation), slot.map_or(-1, |slot| slot as i32)),
                )
            }
        };
        self.found.push(Reference { kind, origin, target });
    }

    /// The activation at `depth`, and a variable of it that holds the object. Each variable is given once.
    fn place(&mut self, thread: &'t Thread, depth: usize, target: Obj<'t>) -> Option<(Activation, Option<usize>)> {
        self.frames.take_if(|known| !std::ptr::eq(known.0, thread));
        let (_, activations, frames) = self
            .frames
            .get_or_insert_with(|| (thread, thread.activations().collect(), inspect::interpreted_locals(thread)));
        let slot = frames.binary_search_by_key(&depth, |frame| frame.0).ok().and_then(|index| {
            let variables = &mut frames[index].1.variables;
            let slot =
                variables.iter().position(|it| matches!(*it, FrameValue::Reference(word) if word == target.word()))?;
            variables[slot] = FrameValue::Word(0);
            Some(slot)
        });
        Some((*activations.get(depth)?, slot))
    }
}

fn for_each_reference<'t>(
    walk: &mut Walk<'t>,
    object: Obj<'t>,
    mut visit: impl FnMut(&Walk<'t>, Reference<'t>) -> Flow,
) -> Flow {
    let (own, fields) = (walk.own, walk.fields(object));
    let mut visit = |kind, index, target: Option<Obj<'t>>| {
        target.map_or(Ok(()), |target| visit(walk, Reference { kind, origin: Origin::Object(object, index), target }))
    };
    match object.as_class().filter(|class| class.primitive().is_none()) {
        Some(class) if class.is_array() => return Ok(()),
        Some(class) => {
            let superclass = class.superclass().filter(|it| it.superclass().is_some());
            visit(SUPERCLASS, -1, superclass.map(|it| own.mirror_obj(it)))?;
            visit(LOADER, -1, link::loader_object(own, class.definition().loader()))?;
            visit(DOMAIN, -1, object.get_ref(&PROTECTION_DOMAIN))?;
            visit(SIGNERS_OF, -1, object.get_ref(&SIGNERS))?;
            for index in 1..class.pool().len() as u16 {
                visit(CONSTANT, index.into(), resolved_constant(own, class, index))?;
            }
            class.interfaces().try_for_each(|interface| visit(INTERFACE, -1, Some(own.mirror_obj(interface))))?;
        }
        None => visit(CLASS, -1, Some(own.mirror_obj(object.class())))?,
    }
    if object.class().is_reference_array() {
        return (0..object.length()).try_for_each(|index| visit(ELEMENT, index as i32, object.element(index)));
    }
    // SAFETY: the field holds a reference, and the world is stopped.
    fields
        .filter(|it| it.2 == BasicType::Reference)
        .try_for_each(|(kind, index, _, word)| visit(kind, index, unsafe { Obj::from_word(word) }))
}

fn resolved_constant(own: &Thread, class: ClassRef, index: u16) -> Option<Obj<'_>> {
    match class.pool().tag(index) {
        tag::CLASS => link::resolved_class(class, index).map(|named| own.mirror_obj(named)),
        // SAFETY: the slot holds an object, and the world is stopped.
        tag::STRING => link::peek_constant(class, index)?.get().map(|string| unsafe { Obj::new(string) }),
        _ => None,
    }
}

/// Shows `report` every reference that it reaches. That says whether to go on from the target.
fn traverse(
    call: &mut Call<'_>,
    start: Option<Local>,
    filter: (i32, Option<ClassRef>),
    callbacks: Callbacks,
    data: usize,
    report: impl Fn(&Walk<'_>, Reference<'_>) -> Flow<bool>,
) -> Result {
    let env = call.env;
    inspect::with_all_roots(call.thread, |own, threads| {
        let (start, walk) = (start.map(|start| own.obj(start)), Walk::new(env, own, filter, callbacks, data));
        let _ = search(walk, start, threads, &report);
    });
    Ok(())
}

fn search<'t>(
    mut walk: Walk<'t>,
    start: Option<Obj<'t>>,
    threads: &[&'t Thread],
    report: impl Fn(&Walk<'_>, Reference<'_>) -> Flow<bool>,
) -> Flow {
    let (mut pending, mut seen) = (Vec::from_iter(start), FxHashSet::from_iter(start));
    let mut consider = |walk: &Walk<'t>, pending: &mut Vec<_>, reference: Reference<'_>| {
        // SAFETY: the world is stopped for all of `'t`, though the reference may be from a shorter-lived copy of frames.
        let target = unsafe { Obj::from_word(reference.target.word()) }.expect("it is an object");
        if report(walk, reference)? && seen.insert(target) {
            pending.push(target);
        }
        Ok(())
    };
    if start.is_none() {
        let mut roots = Roots::default();
        inspect::for_each_root(threads, |root, target| roots.add(root, target));
        roots.found.into_iter().try_for_each(|root| consider(&walk, &mut pending, root))?;
    }
    while let Some(object) = pending.pop() {
        for_each_reference(&mut walk, object, |walk, reference| consider(walk, &mut pending, reference))?;
        walk.report_values(object)?;
        // The frames of a virtual thread that is not mounted count as roots once the thread has been reached.
        if let Some(stack) =
            is_virtual(object).then(|| stack_of(threads, object)).flatten().filter(|it| !it.is_mounted())
        {
            let mut roots = Roots { unmounted: Some(object), ..Roots::default() };
            inspect::for_each_root_of(&stack, |root, target| roots.add(root, target));
            roots.found.into_iter().try_for_each(|root| consider(&walk, &mut pending, root))?;
        }
    }
    Ok(())
}

/// `FollowReferences`
pub(crate) fn follow(
    call: &mut Call<'_>,
    filter: i32,
    class: Option<ClassRef>,
    start: Option<Local>,
    callbacks: Array<Callbacks>,
    data: usize,
) -> Result {
    static THREAD_ID: KnownField<i64> = KnownField::new(&THREAD, "tid");
    traverse(call, start, (filter, class), callbacks.read(1)?[0], data, |walk, Reference { kind, origin, target }| {
        let Some(callback) = walk.callbacks.reference else { return Ok(true) };
        let mut info = Info::default();
        let has_info = match origin {
            Origin::Root => false,
            Origin::Frame(thread, depth, Location { method, index }, slot) => {
                let (tag, id) = thread.map_or((0, 0), |thread| (walk.tag(thread), thread.get(&THREAD_ID)));
                info = [tag, id, depth.into(), method as i64, index, slot.into(), 0, 0].map(|word| word as u64);
                true
            }
            Origin::Object(_, index) => {
                info[0] = index as u64;
                matches!(kind, FIELD | STATIC_FIELD | ELEMENT | CONSTANT)
            }
        };
        let info = if has_info { &raw const info } else { std::ptr::null() };
        let answer = walk.report(target, |class_tag, tag| {
            // SAFETY: the agent has given the function for this.
            let call = |referrer_class, referrer| unsafe {
                callback(
                    kind,
                    info,
                    class_tag,
                    referrer_class,
                    target.size() as i64,
                    tag,
                    referrer,
                    length_of(target),
                    data,
                )
            };
            match origin {
                Origin::Object(referrer, _) if referrer == target => call(class_tag, tag),
                Origin::Object(referrer, _) => {
                    walk.with_tag(referrer, |referrer_tag| call(walk.class_tag(referrer), referrer_tag))
                }
                _ => call(0, std::ptr::null_mut()),
            }
        });
        Ok(answer? & VISIT_OBJECTS != 0)
    })
}

/// `IterateOverReachableObjects`
pub(crate) fn reachable(call: &mut Call<'_>, on_root: usize, on_frame: usize, on_object: usize, data: usize) -> Result {
    old_style(call, None, [on_root, on_frame, on_object], data)
}

/// `IterateOverObjectsReachableFromObject`
pub(crate) fn reachable_from(call: &mut Call<'_>, start: Local, on_object: usize, data: usize) -> Result {
    require(on_object != 0, Error::NullPointer)?;
    old_style(call, Some(start), [0, 0, on_object], data)
}

fn old_style(
    call: &mut Call<'_>,
    start: Option<Local>,
    [on_root, on_frame, on_object]: [usize; 3],
    data: usize,
) -> Result {
    use std::mem::transmute;
    type OnRoot = unsafe extern "C" fn(i32, i64, i64, *mut i64, usize) -> i32;
    type OnFrame = unsafe extern "C" fn(i32, i64, i64, *mut i64, i64, i32, usize, i32, usize) -> i32;
    type OnObject = unsafe extern "C" fn(i32, i64, i64, *mut i64, i64, i32, usize) -> i32;
    const CONTINUE: i32 = 1;
    traverse(call, start, (0, None), Callbacks::default(), data, |walk, Reference { kind, origin, target }| {
        let size = target.size() as i64;
        // SAFETY: the agent has given functions of these types, or null.
        let answer = walk.report(target, |class_tag, tag| unsafe {
            match origin {
                Origin::Root if on_root != 0 => {
                    transmute::<usize, OnRoot>(on_root)(kind - 20, class_tag, size, tag, data)
                }
                Origin::Frame(thread, depth, place, slot) if on_frame != 0 => {
                    let thread_tag = thread.map_or(0, |thread| walk.tag(thread));
                    transmute::<usize, OnFrame>(on_frame)(
                        kind - 20,
                        class_tag,
                        size,
                        tag,
                        thread_tag,
                        depth,
                        place.method,
                        slot,
                        data,
                    )
                }
                Origin::Object(referrer, index) => {
                    let kind = if kind == SUPERCLASS { CLASS } else { kind };
                    transmute::<usize, OnObject>(on_object)(kind, class_tag, size, tag, walk.tag(referrer), index, data)
                }
                _ => CONTINUE,
            }
        })?;
        if answer == 0 { Err(Aborted) } else { Ok(answer == CONTINUE && on_object != 0) }
    })
}
