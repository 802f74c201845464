//! Calling native methods.
//!
//! The interpreter calls a method's [`NativeFn`]. Compiled code calls its [`Stub`], if it has one.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_sys::transitions::{self, Callee};

use crate::meta::PerMethod;
use crate::thread::{Frame, FrameKind};
use crate::{ClassRef, Local, MethodRef, Result, Thread, sync, throw};

pub trait Natives: Send + Sync {
    /// Finds a native method's implementation, or throws `UnsatisfiedLinkError`.
    fn bind(&self, thread: &mut Thread, method: MethodRef) -> Result<Binding>;
}

pub(crate) static BINDER: OnceLock<Box<dyn Natives>> = OnceLock::new();

/// The [`NativeFn`] that each native method is bound to, or zero.
static BINDINGS: PerMethod<AtomicUsize> = PerMethod::new();

/// A native method's implementation. It runs in a handle scope of its own, and returns the result word, with
/// `boolean`, `byte`, `char` and `short` widened to `int`.
pub type NativeFn = fn(&mut Thread, Arguments) -> Result<u64>;

/// What a native method is bound to.
#[derive(Clone, Copy)]
pub struct Binding {
    pub function: NativeFn,
    /// It does the same more quickly. Without one, compiled code gets a stub that calls the function.
    pub stub: Option<Stub>,
}

impl Binding {
    pub fn new(function: NativeFn) -> Binding {
        Binding { function, stub: None }
    }
}

/// The entry of a [`NativeBody`] for one number of arguments.
#[derive(Clone, Copy)]
pub struct Stub(usize);

/// Like a [`NativeFn`], but it is compiled into a stub for each number of arguments.
pub trait NativeBody {
    /// `words` are what the frame holds at first.
    fn run<const N: usize>(
        thread: &mut Thread,
        method: MethodRef,
        arguments: Arguments,
        words: [u64; N],
    ) -> Result<u64>;
}

impl Stub {
    /// There is none for a method that is synchronized, or has very many arguments.
    pub fn of<B: NativeBody>(method: MethodRef) -> Option<Stub> {
        transitions::entry_of::<Framed<B>>(method.argument_count()).filter(|_| !method.is_synchronized()).map(Stub)
    }
}

struct Framed<B>(PhantomData<B>);

impl<B: NativeBody> Callee for Framed<B> {
    const ANCHOR_PC_OFFSET: usize = Thread::ANCHOR_PC_OFFSET;
    const ANCHOR_SP_OFFSET: usize = Thread::ANCHOR_SP_OFFSET;
    const ANCHOR_FP_OFFSET: usize = Thread::ANCHOR_FP_OFFSET;

    #[inline(always)]
    unsafe fn run<const N: usize>(thread: *mut (), method: usize, words: [u64; N]) -> u64 {
        // SAFETY: compiled code passes its thread, and the record of a method that has `N` arguments. The frame stack
        // was checked for its marker, and the native one at its entry.
        unsafe {
            let (thread, method) = (&mut *thread.cast::<Thread>(), std::mem::transmute::<usize, MethodRef>(method));
            let fill = |place: *mut u64| place.cast::<[u64; N]>().write(words);
            in_frame(
                thread,
                method,
                N,
                fill,
                #[inline(always)]
                |thread, arguments| B::run(thread, method, arguments, words),
            )
            .unwrap_or(0)
        }
    }
}

/// Calls the function that the method is bound to.
struct Bound;

impl NativeBody for Bound {
    #[inline(always)]
    fn run<const N: usize>(thread: &mut Thread, method: MethodRef, arguments: Arguments, _: [u64; N]) -> Result<u64> {
        bound_function(method).unwrap_or(bind_and_call)(thread, arguments)
    }
}

/// The arguments of a running native method, the receiver first. Its frame roots them.
#[derive(Clone, Copy)]
pub struct Arguments {
    frame: *mut Frame,
    count: usize,
}

impl Arguments {
    #[inline(always)]
    pub fn method(self) -> MethodRef {
        // SAFETY: a native frame has its method.
        unsafe { (*self.frame).method.unwrap_unchecked() }
    }

    /// The address of an argument's word.
    #[inline(always)]
    pub fn slot(self, index: usize) -> *mut u64 {
        assert!(index < self.count);
        Frame::words(self.frame).wrapping_add(index)
    }

    #[inline(always)]
    pub fn word(self, index: usize) -> u64 {
        // SAFETY: `slot` checks the index.
        unsafe { *self.slot(index) }
    }

    /// Adds a word that holds the mirror of the method's class, and returns its address. A mirror never moves, and the frame
    /// keeps this one alive, so the word serves as a root.
    ///
    /// # Safety
    /// This is the top frame, and `class` is its method's.
    #[inline(always)]
    pub unsafe fn add_mirror(self, class: ClassRef) -> *mut u64 {
        // SAFETY: the caller's promise, and the stack's slack has room for a word more.
        unsafe {
            let slot = Frame::words(self.frame).add(self.count);
            slot.write(class.mirror().address() as u64);
            (*self.frame).word_count = self.count as u32 + 1;
            slot
        }
    }

    /// # Safety
    /// This argument is a reference.
    #[inline(always)]
    pub unsafe fn object(self, thread: &Thread, index: usize) -> Option<Local> {
        // SAFETY: the collector updates a native frame's references.
        unsafe { thread.local_from_word(self.word(index)) }
    }
}

/// Binds a native method, as `RegisterNatives` does, or unbinds it.
pub fn bind_native(method: MethodRef, binding: Option<Binding>) {
    assert_eq!(method.kind(), crate::MethodKind::Native);
    BINDINGS.of(&method).store(binding.map_or(0, |binding| binding.function as usize), Ordering::Release);
    let stub = binding.and_then(|binding| binding.stub.or_else(|| Stub::of::<Bound>(method)));
    let saving = Stub(leave_saving as *const () as usize);
    method.set_native_entry(stub.map(|stub| if may_yield(method) { saving.0 } else { stub.0 }));
}

/// Whether a continuation could be frozen in this native method. Any other that runs Java code or blocks pins it. An agent
/// may have put a prefix before the name.
fn may_yield(method: MethodRef) -> bool {
    const YIELDING: [&[u8]; 3] = [b"doYield", b"wait0", b"executePrivileged"];
    method.class().is_boot() && YIELDING.iter().any(|name| method.name().ends_with(name))
}

unsafe extern "C" fn call_saved(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> u64 {
    // SAFETY: compiled code passes the method's arguments.
    unsafe { call_native(thread, method, arguments) }.unwrap_or(0)
}

// Unlike the quicker stubs, this leaves the caller's registers where a freeze finds them.
jvm_sys::method_stub!(Thread, leave_saving => call_saved);

#[inline(always)]
fn bound_function(method: MethodRef) -> Option<NativeFn> {
    // SAFETY: only `bind_native` stores this word.
    unsafe { std::mem::transmute::<usize, Option<NativeFn>>(BINDINGS.get(&method)?.load(Ordering::Acquire)) }
}

/// # Safety
/// `arguments` holds one valid word for each of the method's arguments.
#[inline]
pub(crate) unsafe fn call_native(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64> {
    let function = bound_function(method).filter(|_| !method.is_synchronized()).unwrap_or(bind_and_call);
    // SAFETY: by the caller's promise.
    unsafe { call_in_frame(thread, method, arguments, function) }
}

/// Calls a native method by way of `around`, which runs in its frame and gets the function to call.
///
/// # Safety
/// `arguments` holds one valid word for each of the method's arguments.
pub unsafe fn call_native_with(
    thread: &mut Thread,
    method: MethodRef,
    arguments: *const u64,
    around: fn(&mut Thread, Arguments, NativeFn) -> Result<u64>,
) -> Result<u64> {
    // SAFETY: by the caller's promise.
    unsafe { call_in_frame(thread, method, arguments, |thread, arguments| around(thread, arguments, bind_and_call)) }
}

#[inline(always)]
unsafe fn call_in_frame(
    thread: &mut Thread,
    method: MethodRef,
    arguments: *const u64,
    function: impl Fn(&mut Thread, Arguments) -> Result<u64>,
) -> Result<u64> {
    let count = method.argument_count();
    // SAFETY: the top frame is on this thread's stack.
    if !thread.has_room_for(unsafe { Frame::next(thread.top_frame()) }) || !thread.has_stack() {
        return Err(throw::stack_overflow(thread));
    }
    // SAFETY: the caller's promise. The arguments may be in place already.
    unsafe {
        let fill = |place: *mut u64| {
            if arguments != place {
                std::ptr::copy(arguments, place, count);
            }
        };
        in_frame(thread, method, count, fill, function)
    }
}

/// Runs `body` in a native frame and a handle scope.
///
/// # Safety
/// The method has `count` arguments, and `fill` writes them to the address that it gets. Both stacks have been
/// checked since the last frame was pushed.
#[inline(always)]
unsafe fn in_frame(
    thread: &mut Thread,
    method: MethodRef,
    count: usize,
    fill: impl FnOnce(*mut u64),
    body: impl Fn(&mut Thread, Arguments) -> Result<u64>,
) -> Result<u64> {
    let caller = thread.top_frame();
    // SAFETY: the top frame is on this thread's stack.
    let frame = unsafe { Frame::next(caller) };
    fill(Frame::words(frame));
    // SAFETY: the stack's slack has room for any method's arguments.
    unsafe {
        (*frame).caller = caller;
        (*frame).method = Some(method);
        (*frame).kind = FrameKind::Native;
        (*frame).word_count = count as u32;
        thread.set_top_frame(frame);
    }
    let mark = thread.handle_mark();
    let result = body(thread, Arguments { frame, count });
    thread.release_handles(mark);
    let result = if thread.safepoint_requested() { sync::serve_after_native(thread, method, result) } else { result };
    // SAFETY: it was the top frame before the call.
    unsafe { thread.set_top_frame(caller) };
    result
}

#[cold]
fn bind_and_call(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let function = match bound_function(method) {
        Some(function) => function,
        None => {
            let binding = BINDER.get().expect("the VM has been created").bind(thread, method)?;
            bind_native(method, Some(binding));
            binding.function
        }
    };
    if !method.is_synchronized() {
        return function(thread, arguments);
    }
    // SAFETY: an instance method's first argument is its receiver.
    let receiver = (!method.is_static()).then(|| unsafe { arguments.object(thread, 0) }).flatten();
    let lock = receiver.unwrap_or_else(|| thread.mirror(method.class()));
    sync::monitor_enter(thread, lock);
    let result = function(thread, arguments);
    sync::monitor_exit(thread, lock).and(result)
}
