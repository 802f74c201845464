//! References that belong to no thread.

use jvm_heap::{Hold, Slot};

use super::obj::Obj;
use crate::meta::Running;
use crate::vm;

/// A reference that belongs to no thread. Reading it borrows one, so the result cannot be kept across a collection:
///
/// ```compile_fail,E0502
/// fn address_after(thread: &mut jvm_runtime::Thread, global: &jvm_runtime::Global) -> Option<usize> {
///     let object = global.get(thread);
///     jvm_runtime::gc::collect_garbage(thread, "a test");
///     object.map(|object| object.address())
/// }
/// ```
pub struct Global(Slot);

impl Global {
    pub fn strong(object: Option<Obj<'_>>) -> Global {
        Global::new(Hold::Strong, object)
    }

    /// A reference that a marking clears when nothing else keeps the object.
    pub fn weak(object: Option<Obj<'_>>) -> Global {
        Global::new(Hold::Weak, object)
    }

    /// The same, but young collections clear it too.
    pub fn fleeting(object: Option<Obj<'_>>) -> Global {
        Global::new(Hold::Fleeting, object)
    }

    fn new(hold: Hold, object: Option<Obj<'_>>) -> Global {
        // SAFETY: nothing collects while there is an `Obj`.
        Global(unsafe { vm().heap.slots().take(hold, object.map(Obj::ptr)) })
    }

    #[inline]
    pub fn get<'t>(&self, _: &'t impl Running) -> Option<Obj<'t>> {
        // SAFETY: the slot is a root, and the borrow of the thread holds off collections.
        self.0.get().map(|object| unsafe { Obj::new(object) })
    }

    pub fn word(&self, thread: &impl Running) -> u64 {
        self.get(thread).map_or(0, Obj::word)
    }

    /// The slot, which holds a 64-bit address at a fixed address.
    pub fn slot(&self) -> Slot {
        self.0
    }

    pub fn is_cleared(&self) -> bool {
        self.0.get().is_none()
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: this value owns the slot.
        unsafe { vm().heap.slots().free(self.0) };
    }
}
