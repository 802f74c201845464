//! An OS thread's time in the VM.

use std::cell::Cell;
use std::ptr::NonNull;

use jvm_sys::signal_mask::{self, Mask};
use jvm_sys::{Mapping, stack};

use super::threads::end_java_thread;
use crate::base::can_spare_stack;
use crate::call::STACK_POOL;
use crate::thread::{Carrier, FrameStack, JavaStack, SLACK, STACK_MARGIN, Wakeup, native_stack_size};
use crate::{Thread, emit, flags, vm};

/// The most interpreted frames that an attached thread gets, however large its stack.
const MOST_FRAMES: usize = 1 << 30;

/// Up to this size, a thread's interpreted frames share the mapping of its native stack. Linux refuses a stack that is
/// larger than its memory, but not a plain reservation.
const MOST_SHARED_FRAMES: usize = 16 << 20;

/// The calling OS thread's membership of the VM. The thread is running when it gets this, and must be when it drops it,
/// which ends its Java thread.
pub struct Attached(NonNull<Thread>);

thread_local! {
    /// The signal mask that an attached thread gets back when it leaves.
    static OWN_SIGNAL_MASK: Cell<Option<Mask>> = const { Cell::new(None) };
}

impl Attached {
    /// Attaches the calling OS thread, as yet without a `java.lang.Thread`. Java code may use all that is left of its
    /// stack. `None` means that memory has run out, or that the VM has ended.
    pub fn new() -> Option<Attached> {
        let usual = native_stack_size(vm().options.stack_size);
        let (room, end) = native_stack(usual, MOST_FRAMES);
        let frames = FrameStack::new(room.max(usual) - STACK_MARGIN)?;
        jvm_sys::signal_stack::ensure();
        let attached = Attached::with(frames, room, end, Wakeup::take())?;
        // Threads that this one starts inherit the mask.
        let shutdown = signal_mask::SHUTDOWN.into_iter().filter(|_| !flags().reduce_signal_usage);
        OWN_SIGNAL_MASK.set(Some(signal_mask::unblock(shutdown.chain(signal_mask::FAULTS))));
        Some(attached)
    }

    /// `room` is what is left of the native stack, which ends at `end`.
    fn with(frames: FrameStack, room: usize, end: usize, wakeup: &'static Wakeup) -> Option<Attached> {
        // A thread that C code made may have less stack than the usual margin.
        let limit = stack::pointer() - room + STACK_MARGIN.min(room / 2);
        let attached = Carrier::join(JavaStack::new(frames, limit..end), wakeup).map(Attached)?;
        emit!(CarrierArrived { thread: &attached });
        Some(attached)
    }

    /// Leaves the thread attached, for JNI's `AttachCurrentThread`.
    pub fn into_raw(self) -> NonNull<Thread> {
        std::mem::ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `thread` came from [`Attached::into_raw`] on this OS thread, is running, and has no frames.
    pub unsafe fn from_raw(thread: NonNull<Thread>) -> Attached {
        Attached(thread)
    }
}

impl std::ops::Deref for Attached {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        // SAFETY: this value owns the thread.
        unsafe { self.0.as_ref() }
    }
}

impl std::ops::DerefMut for Attached {
    fn deref_mut(&mut self) -> &mut Thread {
        // SAFETY: this value owns the thread.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        emit!(CarrierLeaving { thread: self });
        end_java_thread(self);
        STACK_POOL.keep_as_spare(self.carrier(), None);
        // SAFETY: this value owns the thread, which is running.
        unsafe { Carrier::leave(self.0) };
        if let Some(mask) = OWN_SIGNAL_MASK.take() {
            mask.restore();
        }
    }
}

/// What is left of the calling thread's stack, up to `most`, and where it ends. If the system does not tell, it is `usual`.
fn native_stack(usual: usize, most: usize) -> (usize, usize) {
    let (here, range) = (stack::pointer(), jvm_sys::thread::stack_range());
    range
        .filter(|range| range.contains(&here))
        .map_or((usual, here), |range| ((here - range.start).min(most), range.end))
}

/// Starts a thread that runs no Java code and has no `java.lang.Thread`, and says whether that worked.
pub(crate) fn spawn_vm_thread(name: &str, body: fn(&mut Thread)) -> bool {
    const STACK_SIZE: usize = 256 << 10;
    let wakeup = Wakeup::take();
    let has_started = spawn_attached(name, STACK_SIZE, wakeup, body).is_some();
    if !has_started {
        Wakeup::give_back(wakeup);
    }
    has_started
}

/// Starts an OS thread with the stacks for this `-Xss`, and runs `body` on it once it is attached.
pub(super) fn spawn_attached(
    name: &str,
    stack_size: usize,
    wakeup: &'static Wakeup,
    body: impl FnOnce(&mut Thread) + Send + 'static,
) -> Option<()> {
    let native = native_stack_size(stack_size);
    let frames_size = (native - STACK_MARGIN).saturating_add(SLACK);
    let mapped = if frames_size > MOST_SHARED_FRAMES { Some(Mapping::new(frames_size).ok()?) } else { None };
    let spare_size = if mapped.is_some() { 0 } else { frames_size };
    if !can_spare_stack(native.saturating_add(spare_size)) {
        return None;
    }
    let run = move |spare| {
        let range = mapped.as_ref().map_or(spare, |mapped| mapped.start()..mapped.start() + mapped.len());
        // SAFETY: the range is this closure's, and the thread is gone when that returns.
        let frames = unsafe { FrameStack::over(range) };
        let (room, end) = native_stack(native, native);
        if let Some(mut thread) = Attached::with(frames, room, end, wakeup) {
            body(&mut thread);
        }
    };
    jvm_sys::thread::spawn_with_spare(name, native, spare_size, run).ok().map(drop)
}
