//! Looking at the whole heap, for heap dumps and histograms.

use jvm_heap::{Hold, ObjPtr, Request, Scope, Visitor};

use crate::call::STACK_POOL;
use crate::{Obj, Thread, gc, vm};

/// Calls `visit` on every live object, with the world stopped.
pub fn for_each_object(thread: &mut Thread, mut visit: impl FnMut(Obj<'_>)) {
    inspect_heap(thread, |heap| heap.for_each_object(&mut visit));
}

/// The VM right after a full collection, with the world still stopped.
pub struct Inspection<'t> {
    /// The thread that is looking.
    pub own: &'t Thread,
    pub threads: &'t [&'t Thread],
}

/// What a thread keeps alive.
pub struct ThreadRoots<'t> {
    /// Each with the index of its frame in [`Thread::activations`]. Inlined calls share their innermost one's.
    pub frames: Vec<(usize, Obj<'t>)>,
    /// Its handles and its pending exception.
    pub others: Vec<Obj<'t>>,
}

/// Reads roots, and changes none.
pub(crate) struct Gather<'t>(pub(crate) Vec<Obj<'t>>);

pub fn inspect_heap<R>(thread: &mut Thread, inspect: impl FnOnce(&Inspection<'_>) -> R) -> R {
    STACK_POOL.freeze_all(thread);
    thread.stop_the_world(|own, threads| {
        gc::collect(threads, Request { scope: Scope::Full, ..Request::default() }, "Heap Inspection Initiated GC");

        inspect(&Inspection { own, threads })
    })
}

impl<'t> Inspection<'t> {
    pub fn for_each_object(&self, mut visit: impl FnMut(Obj<'t>)) {
        // SAFETY: the world is stopped for `'t`, and nothing that has only a shared thread can collect.
        unsafe { vm().heap.for_each_object(|object| visit(Obj::new(object))) };
    }

    /// The objects that JNI's global references and the VM's own keep alive.
    pub fn global_roots(&self) -> Vec<Obj<'t>> {
        let mut gather = Gather(Vec::new());
        vm().heap.slots().for_each(Hold::Strong, |slot| gather.wide(slot));
        gather.0
    }

    /// It covers the continuations that [`Thread::activations`] passes through.
    pub fn roots_of<'s>(&self, thread: &'s Thread) -> ThreadRoots<'s> {
        let (mut frames, mut others, mut passed) = (Vec::new(), Gather(Vec::new()), 0);
        for thread in std::iter::successors(Some(thread), |thread| thread.outer_frames()) {
            let (mut gather, first) = (Gather(Vec::new()), passed);
            passed += thread.stack.for_each_frame(|depth, frame| {
                frame.visit_references(&mut gather);
                frames.extend(gather.0.drain(..).map(|object| (first + depth, object)));
            });
            thread.stack.handles.visit(&mut others);
            others.0.extend(thread.exception());
        }
        ThreadRoots { frames, others: others.0 }
    }
}

impl Visitor for Gather<'_> {
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot is readable, and holds null or an object.
        self.0.extend(unsafe { Obj::from_word(*slot as u64) });
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: as above.
        self.0.extend(unsafe { ObjPtr::decode(*slot).map(|object| Obj::new(object)) });
    }

    fn is_marking(&self) -> bool {
        false
    }
}
