//! A thread's handles: references that the collector knows about and updates.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_heap::Visitor;
use parking_lot::Mutex;

use super::record::Thread;
use crate::{ClassRef, Global, Obj};

/// Each further chunk of a thread's handles is twice as long as the one before, so there are never many.
const FIRST_CHUNK: usize = 128;

/// A non-null reference, held in a root of its thread. It is valid until the enclosing [`Thread::scope`] or native
/// method ends. `Option<Local>` has the layout of a JNI `jobject`.
///
/// Keeping one longer is a bug, but not undefined behaviour: roots are never freed, and released ones are cleared before
/// any object moves. So using it panics, or finds another live object. It cannot leave its OS thread:
///
/// ```compile_fail,E0277
/// fn share(local: jvm_runtime::Local) {
///     std::thread::spawn(move || local.root().is_null());
/// }
/// ```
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
    fn fill(root: &'static AtomicUsize, address: usize) -> Local {
        root.store(address, Ordering::Relaxed);
        Local(NonNull::from(root).cast())
    }

    #[inline(always)]
    pub fn root(self) -> *mut usize {
        self.0.as_ptr()
    }
}

type Chunks = Vec<&'static [AtomicUsize]>;

/// The cleared chunks of threads that have ended.
static SPARE_CHUNKS: Mutex<Vec<Chunks>> = Mutex::new(Vec::new());

/// A thread's roots, by their index.
#[derive(Default)]
pub struct HandleStack {
    chunks: RefCell<Chunks>,
    /// The part of the first chunk that has been touched.
    quick: Cell<&'static [AtomicUsize]>,
    len: Cell<usize>,
    /// The roots from here on are null.
    touched: Cell<usize>,
}

impl HandleStack {
    #[inline(always)]
    fn push(&self, address: usize) -> Local {
        let index = self.len.replace(self.len.get() + 1);
        match self.quick.get().get(index) {
            Some(root) => Local::fill(root, address),
            None => self.push_slowly(index, address),
        }
    }

    #[inline(never)]
    fn push_slowly(&self, index: usize, address: usize) -> Local {
        if index == self.touched.get() {
            self.touch(index);
        }
        self.store(index, address)
    }

    #[inline(never)]
    fn touch(&self, index: usize) {
        self.touched.set(index + 1);
        let (mut chunks, (chunk, _)) = (self.chunks.borrow_mut(), locate(index));
        if chunks.is_empty() {
            *chunks = SPARE_CHUNKS.lock().pop().unwrap_or_default();
        }
        if chunk == chunks.len() {
            chunks.push(Box::leak((0..FIRST_CHUNK << chunk).map(|_| AtomicUsize::new(0)).collect()));
        }
        self.quick.set(&chunks[0][..FIRST_CHUNK.min(index + 1)]);
    }

    #[inline]
    fn root(&self, index: usize) -> &'static AtomicUsize {
        let (chunk, offset) = locate(index);
        &self.chunks.borrow()[chunk][offset]
    }

    #[inline]
    fn store(&self, index: usize, address: usize) -> Local {
        Local::fill(self.root(index), address)
    }

    /// Changes a handle that has not been released. A null one is vacant.
    pub fn set(&self, index: usize, object: Option<Obj<'_>>) -> Option<Local> {
        assert!(index < self.len.get());
        Some(self.store(index, object.map_or(0, Obj::address))).filter(|_| object.is_some())
    }

    pub fn is_vacant(&self, index: usize) -> bool {
        self.root(index).load(Ordering::Relaxed) == 0
    }

    pub(super) fn clear(&self) {
        // A continuation's thread is cleared at each yield. Its few roots stay touched, so that using them again is quick.
        const FEW: usize = 16;
        self.len.set(0);
        match self.quick.get() {
            quick if quick.len() == self.touched.get() && quick.len() <= FEW => {
                for root in quick {
                    root.store(0, Ordering::Relaxed);
                }
            }
            _ => self.clear_released(),
        }
    }

    fn clear_released(&self) {
        self.quick.update(|quick| &quick[..quick.len().min(self.len.get())]);
        for index in self.len.get()..self.touched.replace(self.len.get()) {
            self.store(index, 0);
        }
    }

    /// The index of the handle at `root`, unless that is something else, or has been released.
    pub fn index_of(&self, root: *const usize) -> Option<usize> {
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
        self.clear_released();
        for root in self.chunks.borrow().iter().copied().flatten().take(self.len.get()) {
            visitor.wide(root.as_ptr());
        }
    }
}

impl Drop for HandleStack {
    fn drop(&mut self) {
        self.clear();
        SPARE_CHUNKS.lock().extend(Some(self.chunks.take()).filter(|chunks| !chunks.is_empty()));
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
        self.stack.handles.push(object.ptr().address())
    }

    pub fn local_of(&self, global: &Global) -> Option<Local> {
        global.get(self).map(|object| self.local(object))
    }

    pub fn handles(&self) -> &HandleStack {
        &self.stack.handles
    }

    /// # Safety
    /// `word` is zero, or the present address of an object.
    #[inline]
    pub unsafe fn local_from_word(&self, word: u64) -> Option<Local> {
        (word != 0).then(|| self.stack.handles.push(word as usize))
    }

    /// The object's present address, usable until the thread is next borrowed mutably.
    #[inline(always)]
    pub fn obj(&self, local: Local) -> Obj<'_> {
        // SAFETY: a root is never freed, and holds null or the present address of an object.
        unsafe { Obj::from_word(AtomicUsize::from_ptr(local.root()).load(Ordering::Relaxed) as u64) }
            .expect("the handle was released")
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
        self.stack.handles.len.get()
    }

    #[inline(always)]
    pub fn release_handles(&self, mark: usize) {
        self.stack.handles.len.set(mark.min(self.stack.handles.len.get()));
    }
}
