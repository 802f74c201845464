//! Reading objects of any class, with no knowledge of their layout and without running Java code.

use jvm_heap::{Hold, Strength, Visitor};

use super::heap::Gather;
use crate::meta::CLASSES;
use crate::{BasicType, ClassRef, FieldRef, Obj, Thread, link, vm};

/// Why an object is alive although nothing on the heap may refer to it.
#[derive(Clone, Copy)]
pub enum Root<'t> {
    /// It is this thread's `java.lang.Thread`.
    Thread(&'t Thread),
    /// It is the mirror of a class that is never unloaded.
    Class,
    /// A global reference of JNI or of the VM, whose slot has this address.
    Global(usize),
    /// The frame with this index in [`Thread::activations`] has it in a variable.
    Frame(&'t Thread, usize),
    /// It is the mirror of the class whose method runs in that frame.
    Code(&'t Thread, usize),
    /// It is in a handle of the thread, or is its pending exception.
    Handle(&'t Thread),
}

/// Stops the world at a moment when every continuation that is not running is in the heap, and so needs no root.
pub fn with_all_roots<R>(thread: &mut Thread, look: impl for<'t> FnOnce(&'t Thread, &[&'t Thread]) -> R) -> R {
    crate::call::STACK_POOL.freeze_all(thread);
    thread.stop_the_world(|own, threads| look(own, threads))
}

/// Visits the roots, longest-lived first. `threads` are all the threads, and are stopped.
pub fn for_each_root<'t>(threads: &[&'t Thread], mut visit: impl FnMut(Root<'t>, Obj<'t>)) {
    let Some(any) = threads.first() else { return };
    for &thread in threads {
        thread.object().into_iter().for_each(|object| visit(Root::Thread(thread), object));
    }
    let permanent = CLASSES.lock().permanent.clone();
    permanent.into_iter().for_each(|class| visit(Root::Class, any.mirror_obj(class)));
    let (mut gather, mut globals) = (Gather(Vec::new()), Vec::new());
    vm().heap.slots().for_each(Hold::Strong, |slot| {
        gather.wide(slot);
        globals.extend(gather.0.pop().map(|object| (slot as usize, object)));
    });
    globals.into_iter().for_each(|(slot, object)| visit(Root::Global(slot), object));
    for thread in threads.iter().flat_map(|thread| thread.with_parents()) {
        for_each_root_of(thread, &mut visit);
    }
}

/// Visits what one stack keeps alive. It is stopped, or is that of a suspended continuation.
pub fn for_each_root_of<'t>(thread: &'t Thread, mut visit: impl FnMut(Root<'t>, Obj<'t>)) {
    let mut gather = Gather(Vec::new());
    let own_frames = thread.stack.for_each_frame(|depth, frame| {
        frame.visit_references(&mut gather);
        for object in gather.0.drain(..) {
            visit(Root::Frame(thread, depth), object);
        }
    });
    for (depth, frame) in thread.activations().take(own_frames).enumerate() {
        visit(Root::Code(thread, depth), thread.mirror_obj(frame.method.class()));
    }
    thread.stack.handles.visit(&mut gather);
    for object in gather.0.into_iter().chain(thread.exception()) {
        visit(Root::Handle(thread), object);
    }
}

/// How one object keeps another alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    /// The instance field at this offset, which may be one that the VM has added.
    Field(u32),
    /// A static field of the class that a mirror stands for.
    Static(FieldRef),
    Element(u32),
    /// From an object to its class's mirror.
    Class,
    /// From a mirror to a supertype's, or to what its class's constants have resolved to.
    Constant,
}

/// What a static reference field holds. `mirror` is that of the field's class.
pub fn static_reference<'t>(field: FieldRef, mirror: Obj<'t>) -> Option<Obj<'t>> {
    if !is_static_in(field, mirror) || field.basic_type() != BasicType::Reference {
        return None;
    }
    // SAFETY: the mirror has the field, which holds a reference.
    unsafe { mirror.load_ref(field.offset()) }
}

/// Whether a static field holds zero, `false` or null. `mirror` is that of the field's class.
pub fn has_default_value(field: FieldRef, mirror: Obj<'_>) -> bool {
    // SAFETY: it runs only if the mirror has the field.
    let word = || unsafe { mirror.load_field(field) };
    is_static_in(field, mirror) && field.is_default(word())
}

fn is_static_in(field: FieldRef, mirror: Obj<'_>) -> bool {
    field.is_static() && mirror.has_field(field)
}

/// Visits what this object keeps alive. A `Reference` does not keep its referent.
pub fn for_each_strong_reference<'t>(object: Obj<'t>, mut visit: impl FnMut(Edge, Obj<'t>)) {
    let class = object.class();
    // SAFETY: a mirror is pinned, and these classes live at least as long as this object.
    let mirror = |class: ClassRef| unsafe { Obj::new(class.mirror()) };
    if !class.is_permanent() {
        visit(Edge::Class, mirror(class));
    }
    if class.is_reference_array() {
        let elements = (0..object.length()).filter_map(|index| Some((index, object.element(index)?)));
        return elements.for_each(|(index, element)| visit(Edge::Element(index as u32), element));
    }
    let unfollowed = match class.shape().strength {
        Strength::Strong => [None; 2],
        _ => ["referent", "discovered"].map(|name| {
            crate::meta::REFERENCE.loaded()?.declared_field(name.as_bytes()).map(|field| field.offset() as u32)
        }),
    };
    for &offset in &class.definition().layout().reference_offsets {
        // SAFETY: the layout has a reference there.
        let target = unsafe { object.load_ref(offset as usize) }.filter(|_| !unfollowed.contains(&Some(offset)));
        target.into_iter().for_each(|target| visit(Edge::Field(offset), target));
    }
    let Some(mirrored) = object.as_class() else { return };
    for field in mirrored.fields() {
        static_reference(field, object).into_iter().for_each(|target| visit(Edge::Static(field), target));
    }
    let supertypes = mirrored.superclass().into_iter().chain(mirrored.interfaces());
    supertypes.filter(|class| !class.is_permanent()).for_each(|class| visit(Edge::Constant, mirror(class)));
    let mut constants = Gather(Vec::new());
    link::visit_constants(mirrored, &mut constants);
    constants.0.into_iter().for_each(|target| visit(Edge::Constant, target));
}
