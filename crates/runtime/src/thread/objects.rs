//! Reading and writing objects through handles.

use super::handles::Local;
use super::record::Thread;
use crate::{ClassRef, KnownField, Obj, Reference};

impl Thread {
    #[inline]
    pub fn element(&self, array: Local, index: usize) -> Option<Local> {
        self.obj(array).element(index).map(|element| self.local(element))
    }

    pub fn set_element(&self, array: Local, index: usize, value: Option<Local>) {
        self.obj(array).set_element(index, value.map(|value| self.obj(value)));
    }

    /// A handle to the class's mirror, which also keeps the class loaded.
    #[inline]
    pub fn mirror(&self, class: ClassRef) -> Local {
        self.local(self.mirror_obj(class))
    }

    #[inline]
    pub fn mirror_obj(&self, class: ClassRef) -> Obj<'_> {
        // SAFETY: the class is loaded, so its mirror is alive.
        unsafe { Obj::new(class.mirror()) }
    }

    /// The class that a `java.lang.Class` handle stands for.
    #[inline]
    pub fn class_in(&self, mirror: Local) -> ClassRef {
        self.obj(mirror).as_class().expect("the object is a java.lang.Class")
    }

    /// Reads a reference field into a new handle.
    #[inline]
    pub fn field(&self, object: Local, field: &KnownField<Reference>) -> Option<Local> {
        self.obj(object).get_ref(field).map(|value| self.local(value))
    }

    #[inline]
    pub fn set_field(&self, object: Local, field: &KnownField<Reference>, value: Option<Local>) {
        self.obj(object).set_ref(field, value.map(|value| self.obj(value)));
    }

    /// The identity hash, which is never zero.
    #[inline]
    pub fn identity_hash(&self, object: Obj<'_>) -> i32 {
        let hash = object.existing_hash();
        if hash != 0 { hash as i32 } else { self.assign_hash(object) }
    }

    #[cold]
    fn assign_hash(&self, object: Obj<'_>) -> i32 {
        let mut seed = self.hash_seed.get();
        seed ^= seed << 13;
        seed ^= seed >> 17;
        seed ^= seed << 5;
        self.hash_seed.set(seed);
        object.settle_hash_for((seed >> 1).max(1), || self.holds_lock(object)) as i32
    }
}
