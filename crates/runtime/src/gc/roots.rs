//! What the collector asks of the stopped VM: its roots, and what classes keep alive.

use std::sync::atomic::Ordering;

use jvm_heap::{Classes, ObjPtr, SoftClock, Visitor, World};

use super::references::{PENDING_REFERENCES, SOFT_CLOCK, SOFT_TIMESTAMP, soft_reference_statics};
use crate::call::STACK_POOL;
use crate::meta::CLASSES;

use crate::{ClassRef, Obj, Thread, code, flags, link};

pub(super) struct Stopped<'a> {
    pub(super) threads: &'a [&'a Thread],

    pub(super) dead: Vec<ClassRef>,
}

impl World for Stopped<'_> {
    fn roots(&mut self, visitor: &mut dyn Visitor) {
        code::begin_visit();
        self.threads.iter().flat_map(|thread| thread.with_parents()).for_each(|thread| thread.visit(visitor));
        STACK_POOL.visit(visitor);
        for thread in self.threads {
            for array in thread.carrier().pinned_arrays.borrow_mut().iter_mut() {
                visitor.wide(std::ptr::from_mut(array).cast());
            }
        }
        if visitor.is_marking() {
            let permanent = CLASSES.lock().permanent.clone();
            permanent.iter().for_each(|class| visitor.wide(class.mirror.as_ptr()));
        }
    }

    fn pinned(&self) -> Vec<ObjPtr> {
        self.threads.iter().flat_map(|thread| thread.carrier().pinned_arrays.borrow().clone()).collect()
    }

    fn classes(&self) -> &dyn Classes {
        &LoadedClasses
    }

    fn marked(&mut self, is_live: &dyn Fn(ObjPtr) -> bool) {
        let mut classes = CLASSES.lock();
        self.dead.extend(classes.unloadable.extract_if(.., |class| !is_live(class.mirror())));
        self.dead.iter().for_each(|class| class.dead.store(true, Ordering::Relaxed));
    }

    fn pending_list(&mut self) -> *mut u32 {
        PENDING_REFERENCES.as_ptr()
    }

    fn soft_clock(&self) -> Option<SoftClock> {
        let now = soft_reference_statics()?.get(&SOFT_CLOCK);
        let millis_per_free_megabyte = flags().soft_ref_lru_policy_ms_per_mb.try_into().unwrap_or(u32::MAX);
        Some(SoftClock { timestamp_offset: SOFT_TIMESTAMP.offset(), now, millis_per_free_megabyte })
    }
}

pub(super) struct LoadedClasses;

impl Classes for LoadedClasses {
    fn mirror_marked(&self, mirror: ObjPtr, visitor: &mut dyn Visitor) {
        // SAFETY: a mirror never moves.
        let Some(class) = unsafe { Obj::new(mirror) }.as_class() else { return };
        if !class.is_permanent() {
            let related = class.superclass().into_iter().chain(class.interfaces()).chain(class.array_class());
            let host = class.definition().hidden().and_then(|hidden| hidden.nest_host.as_ref()).map(ClassRef::of);
            related.chain(host).for_each(|related| related.visit_mirror(visitor));
        }
        for version in class.later_versions().into_iter().chain([class]) {
            link::visit_constants(version, visitor);
        }
    }
}
