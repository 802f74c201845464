//! References that the collector knows about and updates.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use jvm_heap::{ObjPtr, Slot, Visitor};

use crate::{ClassRef, Obj, Thread, vm};

/// Each further chunk of a thread's handles is twice as long as the one before, so there are never many.
const FIRST_CHUNK: usize = 128;

/// A non-null reference, held in a root of its thread. It is valid until the enclosing [`Thread::scope`] or native
/// method ends. `Option<Local>` has the layout of a JNI `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Local(NonNull<usize>);

impl Local {
    /// The reference in a root, or `None` if the pointer or the reference is null.
    ///
    /// # Safety
    /// `root` is null, or a word that the collector updates and that keeps its object while the result is used.
    #[inline(always)]
    pub unsafe fn from_root(root: *mut usize) -> Option<Local> {
        // SAFETY: a non-null root is readable.
        NonNull::new(root).filter(|root| unsafe { root.read() } != 0).map(Local)
    }

    #[inline(always)]
    pub fn root(self) -> *mut usize {
        self.0.as_ptr()
    }
}

/// A reference that belongs to no thread.
pub struct Global(Slot);

impl Global {
    pub fn strong(object: Option<Obj<'_>>) -> Global {
        Global(vm().heap.slots().strong(object.map(Obj::ptr)))
    }

    /// A reference that a full collection clears when nothing else keeps the object.
    pub fn weak(object: Option<Obj<'_>>) -> Global {
        Global(vm().heap.slots().weak(object.map(Obj::ptr)))
    }

    #[inline]
    pub fn get<'t>(&self, _thread: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the slot is a root, and the borrow of the thread holds off collections.
        self.0.get().map(|object| unsafe { Obj::new(object) })
    }

    pub fn local(&self, thread: &Thread) -> Option<Local> {
        self.get(thread).map(|object| thread.local(object))
    }

    pub fn word(&self, thread: &Thread) -> u64 {
        self.get(thread).map_or(0, Obj::word)
    }

    /// The slot, which holds a 64-bit address at a fixed address.
    pub fn slot(&self) -> Slot {
        self.0
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: this value owns the slot.
        unsafe { vm().heap.slots().free(self.0) };
    }
}

#[derive(Default)]
pub(crate) struct HandleStack {
    chunks: RefCell<Vec<Box<[Cell<usize>]>>>,
    len: Cell<usize>,
}

impl HandleStack {
    #[inline]
    fn push(&self, address: usize) -> Local {
        let index = self.len.replace(self.len.get() + 1);
        let (chunk, _) = locate(index);
        if chunk == self.chunks.borrow().len() {
            self.grow(chunk);
        }
        self.set(index, address)
    }

    #[cold]
    fn grow(&self, chunk: usize) {
        self.chunks.borrow_mut().push(vec![Cell::new(0); FIRST_CHUNK << chunk].into());
    }

    #[inline]
    pub(crate) fn set(&self, index: usize, address: usize) -> Local {
        let (chunk, offset) = locate(index);
        let root = &self.chunks.borrow()[chunk][offset];
        root.set(address);
        Local(NonNull::from(root).cast())
    }

    /// Whether C code has deleted this handle.
    pub(crate) fn is_vacant(&self, index: usize) -> bool {
        let (chunk, offset) = locate(index);
        self.chunks.borrow()[chunk][offset].get() == 0
    }

    /// The index of the handle at `root`, unless that is something else, or has been released.
    pub(crate) fn index_of(&self, root: *const usize) -> Option<usize> {
        let mut first = 0;
        for chunk in self.chunks.borrow().iter() {
            let offset = root.addr().wrapping_sub(chunk.as_ptr().addr()) / size_of::<usize>();
            if offset < chunk.len() {
                return Some(first + offset).filter(|&index| index < self.len.get());
            }
            first += chunk.len();
        }
        None
    }

    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        for root in self.chunks.borrow().iter().flatten().take(self.len.get()) {
            visitor.wide(root.as_ptr());
        }
    }
}

/// The chunk of a handle, and its place there.
#[inline]
fn locate(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, index + FIRST_CHUNK - (FIRST_CHUNK << chunk))
}

impl Thread {
    #[inline]
    pub fn local(&self, object: Obj<'_>) -> Local {
        self.handles.push(object.ptr().address())
    }

    /// # Safety
    /// `word` is zero, or the present address of an object.
    #[inline]
    pub unsafe fn local_from_word(&self, word: u64) -> Option<Local> {
        (word != 0).then(|| self.handles.push(word as usize))
    }

    /// The object's present address, usable until the thread is next borrowed mutably.
    #[inline(always)]
    pub fn obj(&self, local: Local) -> Obj<'_> {
        // SAFETY: a handle is a root that holds a non-null reference.
        unsafe { Obj::new(ObjPtr::from_address(local.0.read()).expect("the handle was deleted")) }
    }

    /// A nullable reference as an argument or result word.
    #[inline]
    pub fn word(&self, local: Option<Local>) -> u64 {
        local.map_or(0, |local| self.obj(local).word())
    }

    #[inline]
    pub fn class_of(&self, local: Local) -> ClassRef {
        self.obj(local).class()
    }

    /// Runs `body`, and releases the handles that it made. Its result must not contain one.
    #[inline(always)]
    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        let mark = self.handle_mark();
        let result = body(self);
        self.release_handles(mark);
        result
    }

    /// The number of handles, for [`Thread::release_handles`].
    #[inline(always)]
    pub fn handle_mark(&self) -> usize {
        self.handles.len.get()
    }

    #[inline(always)]
    pub fn release_handles(&self, mark: usize) {
        self.handles.len.set(mark.min(self.handles.len.get()));
    }
}
