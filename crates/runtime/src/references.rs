//! Reading objects of any class, with no knowledge of their layout and without running Java code.

use jvm_heap::{Strength, Visitor};

use crate::inspect::Gather;
use crate::{BasicType, ClassRef, FieldRef, Obj, Thread, vm};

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

/// Visits the roots, longest-lived first. `threads` are all the threads, and are stopped.
pub fn for_each_root<'t>(threads: &[&'t Thread], mut visit: impl FnMut(Root<'t>, Obj<'t>)) {
    let Some(any) = threads.first() else { return };
    for &thread in threads {
        thread.object().into_iter().for_each(|object| visit(Root::Thread(thread), object));
    }
    let permanent = vm().classes.lock().permanent.clone();
    permanent.into_iter().for_each(|class| visit(Root::Class, any.mirror_obj(class)));
    let (mut gather, mut globals) = (Gather(Vec::new()), Vec::new());
    vm().heap.slots().for_each_strong(|slot| {
        gather.wide(slot);
        globals.extend(gather.0.pop().map(|object| (slot as usize, object)));
    });
    globals.into_iter().for_each(|(slot, object)| visit(Root::Global(slot), object));
    for &thread in threads {
        for (depth, frame) in thread.activations().enumerate() {
            visit(Root::Code(thread, depth), thread.mirror_obj(frame.method.class()));
        }
        thread.for_each_frame(|depth, frame| {
            frame.visit_references(&mut gather);
            gather.0.drain(..).for_each(|object| visit(Root::Frame(thread, depth), object));
        });
        thread.handles.visit(&mut gather);
        gather.0.drain(..).chain(thread.exception()).for_each(|object| visit(Root::Handle(thread), object));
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

impl FieldRef {
    /// What a static reference field holds. `mirror` is that of the field's class.
    pub fn static_reference<'t>(self, mirror: Obj<'t>) -> Option<Obj<'t>> {
        if !self.is_static_in(mirror) || self.basic_type() != BasicType::Reference {
            return None;
        }
        // SAFETY: the mirror has the field, which holds a reference.
        unsafe { mirror.load_ref(self.offset()) }
    }

    /// Whether a word that is to be stored in this field stands for zero, `false` or null.
    pub fn is_default(self, word: u64) -> bool {
        let is_wide = self.basic_type().slots() == 2 || self.basic_type() == BasicType::Reference;
        if is_wide { word == 0 } else { word as u32 == 0 }
    }

    /// Whether a static field holds zero, `false` or null. `mirror` is that of the field's class.
    pub fn has_default_value(self, mirror: Obj<'_>) -> bool {
        // SAFETY: it runs only if the mirror has the field.
        let word = || unsafe { mirror.load_word(self.offset(), self.basic_type()) };
        self.is_static_in(mirror) && self.is_default(word())
    }

    fn is_static_in(self, mirror: Obj<'_>) -> bool {
        self.is_static() && mirror.as_class() == Some(self.class())
    }
}

impl<'t> Obj<'t> {
    fn instance_field(self, name: &str) -> Option<FieldRef> {
        let mut named = self.class().ancestry().filter_map(|class| class.declared_field(name.as_bytes()));
        named.find(|field| !field.is_static())
    }

    /// The instance field of this name, if there is one and it holds an object.
    pub fn reference_named(self, name: &str) -> Option<Obj<'t>> {
        let field = self.instance_field(name).filter(|field| field.basic_type() == BasicType::Reference)?;
        // SAFETY: the object has the field, which holds a reference.
        unsafe { self.load_ref(field.offset()) }
    }

    /// Visits what this object keeps alive. A `Reference` does not keep its referent.
    pub fn for_each_strong_reference(self, mut visit: impl FnMut(Edge, Obj<'t>)) {
        let class = self.class();
        // SAFETY: a mirror is pinned, and these classes live at least as long as this object.
        let mirror = |class: ClassRef| unsafe { Obj::new(class.mirror()) };
        if !class.is_permanent() {
            visit(Edge::Class, mirror(class));
        }
        if class.is_reference_array() {
            let elements = (0..self.length()).filter_map(|index| Some((index, self.element(index)?)));
            return elements.for_each(|(index, element)| visit(Edge::Element(index as u32), element));
        }
        let unfollowed = match class.shape().strength {
            Strength::Strong => [None; 2],
            _ => ["referent", "discovered"].map(|name| {
                crate::known::REFERENCE.loaded()?.declared_field(name.as_bytes()).map(|field| field.offset() as u32)
            }),
        };
        for &offset in &class.definition().layout().reference_offsets {
            // SAFETY: the layout has a reference there.
            let target = unsafe { self.load_ref(offset as usize) }.filter(|_| !unfollowed.contains(&Some(offset)));
            target.into_iter().for_each(|target| visit(Edge::Field(offset), target));
        }
        let Some(mirrored) = self.as_class() else { return };
        for field in mirrored.fields() {
            field.static_reference(self).into_iter().for_each(|target| visit(Edge::Static(field), target));
        }
        let supertypes = mirrored.superclass().into_iter().chain(mirrored.interfaces());
        supertypes.filter(|class| !class.is_permanent()).for_each(|class| visit(Edge::Constant, mirror(class)));
        let mut constants = Gather(Vec::new());
        mirrored.linkage.lock().visit(&mut constants);
        constants.0.into_iter().for_each(|target| visit(Edge::Constant, target));
    }
}
