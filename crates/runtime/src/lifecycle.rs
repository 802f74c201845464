//! Threads from start to end.

use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use jvm_sys::Mapping;
use jvm_sys::signal_mask::{self, Mask};
use jvm_sys::stack;
use parking_lot::{Condvar, Mutex};

use crate::address_space::can_spare_stack;
use crate::continuation::Mount;
use crate::exceptions::{ILLEGAL_THREAD_STATE, OUT_OF_MEMORY};
use crate::frame::{FrameStack, SLACK};
use crate::known::{THREAD, THREAD_GROUP, THREAD_HOLDER};
use crate::park::{EETOP, STATUS, Status, Wakeup};
use crate::release::release;
use crate::safepoint::Listed;
use crate::thread::{CURRENT, STACK_MARGIN};
use crate::{Global, KnownField, KnownMethod, Local, Obj, Reference, Result, Thread, vm};

pub static NAME: KnownField<Reference> = KnownField::new(&THREAD, "name");
pub static DAEMON: KnownField<u8> = KnownField::new(&THREAD, "daemon");
static PRIORITY: KnownField<i32> = KnownField::new(&THREAD, "priority");
static STACK_SIZE: KnownField<i64> = KnownField::new(&THREAD, "stackSize");
const NORMAL_PRIORITY: i32 = 5;

/// Our frames are larger than HotSpot's, so each stack gets this multiple of the size that was asked for.
const STACK_FACTOR: usize = 2;
const SMALLEST_STACK: usize = 128 << 10;
/// The most interpreted frames that an attached thread gets, however large its stack.
const MOST_FRAMES: usize = 1 << 30;
/// Up to this size, a thread's interpreted frames share the mapping of its native stack. Linux refuses a stack that is
/// larger than its memory, but not a plain reservation.
const MOST_SHARED_FRAMES: usize = 16 << 20;

/// The size of the OS stack that a thread needs for this `-Xss`.
pub fn native_stack_size(stack_size: usize) -> usize {
    stack_size.max(SMALLEST_STACK).saturating_mul(STACK_FACTOR).saturating_add(STACK_MARGIN)
}

/// Counts of the threads that have a `java.lang.Thread`.
#[derive(Default)]
pub struct Census {
    counts: Mutex<Counts>,
    ended: Condvar,
    groups: OnceLock<[Global; 2]>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
}

impl Census {
    pub fn counts(&self) -> Counts {
        *self.counts.lock()
    }

    pub fn reset_peak(&self) {
        let mut counts = self.counts.lock();
        counts.peak = counts.live;
    }

    /// The root thread group.
    pub fn system_group(&self, thread: &Thread) -> Option<Local> {
        self.groups.get()?[0].local(thread)
    }

    pub(crate) fn main_group(&self, thread: &Thread) -> Option<Local> {
        self.groups.get()?[1].local(thread)
    }

    pub(crate) fn set_groups(&self, system: Obj<'_>, main: Obj<'_>) {
        self.groups.get_or_init(|| [system, main].map(|group| Global::strong(Some(group))));
    }

    /// Waits until only `left` threads are not daemons.
    pub(crate) fn wait_for_user_threads(&self, left: usize) {
        self.ended.wait_while(&mut self.counts.lock(), |counts| counts.live - counts.daemons > left);
    }

    fn add(&self, daemon: bool) {
        let mut counts = self.counts.lock();
        counts.live += 1;
        counts.daemons += usize::from(daemon);
        counts.peak = counts.peak.max(counts.live);
        counts.started += 1;
    }

    fn remove(&self, daemon: bool) {
        let mut counts = self.counts.lock();
        counts.live -= 1;
        counts.daemons -= usize::from(daemon);
        self.ended.notify_all();
    }
}

/// The calling OS thread's membership of the VM. The thread is running when it gets this, and must be when it drops it,
/// which ends its Java thread.
pub struct Attached(NonNull<Thread>);

impl Attached {
    /// Attaches the calling OS thread, as yet without a `java.lang.Thread`. Java code may use all that is left of its
    /// stack. `None` means that memory has run out, or that the VM has ended.
    pub fn new() -> Option<Attached> {
        let usual = native_stack_size(vm().options.stack_size);
        let bottom = jvm_sys::thread::stack_bottom().filter(|&bottom| bottom < stack::pointer());
        let room = bottom.map_or(usual, |bottom| (stack::pointer() - bottom).min(MOST_FRAMES));
        let frames = FrameStack::new(room.max(usual) - STACK_MARGIN)?;
        jvm_sys::signal_stack::ensure();
        let mut attached = Attached::with(frames, room, Wakeup::take())?;
        // Threads that this one starts inherit the mask.
        let shutdown = signal_mask::SHUTDOWN.into_iter().filter(|_| !vm().options.troubleshooting.reduce_signal_usage);
        attached.own_signal_mask = Some(Box::new(signal_mask::unblock(shutdown.chain(signal_mask::FAULTS))));
        Some(attached)
    }

    /// `room` is what is left of the native stack.
    fn with(frames: FrameStack, room: usize, wakeup: Arc<Wakeup>) -> Option<Attached> {
        let mut list = vm().threads.list.lock();
        if vm().has_ended() {
            return None;
        }
        // A thread that C code made may have less stack than the usual margin.
        let limit = stack::pointer() - room + STACK_MARGIN.min(room / 2);
        let thread = Thread::allocate_record(frames, limit, wakeup);
        // SAFETY: nothing else has the thread yet.
        Mount::stand_alone(unsafe { thread.as_ref() });
        let mut attached = Attached(thread);
        // A thread can be stopped or suspended before it gets here.
        attached.stack_limit.store(attached.resting_stack_limit(), std::sync::atomic::Ordering::Relaxed);
        list.push(Listed(thread));
        drop(list);
        CURRENT.set(thread.as_ptr());
        // SAFETY: the thread starts out parked.
        unsafe { attached.enter_running() };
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
        self.end_java_thread();
        self.with_open_tlab(|tlab| vm().heap.retire(tlab));
        self.tlab.end.set(self.tlab.top.get());
        // SAFETY: the thread is running, and never touches the heap again.
        unsafe { self.leave_running() };
        vm().threads.list.lock().retain(|listed| listed.0 != self.0);
        CURRENT.set(std::ptr::null_mut());
        // SAFETY: it came from a box, and is no longer listed.
        let thread = unsafe { Box::from_raw(self.0.as_ptr()) };
        Wakeup::give_back(thread.wakeup.clone());
        thread.own_signal_mask.as_deref().map(Mask::restore);
    }
}

/// Starts an OS thread with the stacks for this `-Xss`, and runs `body` on it once it is attached.
fn spawn_attached(
    name: &str,
    stack_size: usize,
    wakeup: Arc<Wakeup>,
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
        let room = jvm_sys::thread::stack_bottom().map_or(native, |bottom| stack::pointer() - bottom);
        if let Some(mut thread) = Attached::with(frames, room.min(native), wakeup) {
            body(&mut thread);
        }
    };
    jvm_sys::thread::spawn_with_spare(name, native, spare_size, run).ok().map(drop)
}

impl Thread {
    /// `Thread.start0`.
    pub fn start_thread(&mut self, object: Local) -> Result<()> {
        static RUN: KnownMethod = KnownMethod::new(&THREAD, "run", "()V");
        let java = self.obj(object);
        if java.get(&EETOP) != 0 {
            return Err(self.throw_empty(&ILLEGAL_THREAD_STATE));
        }
        let asked = usize::try_from(java.get(&STACK_SIZE)).ok().filter(|&size| size != 0);
        let stack_size = asked.unwrap_or(vm().options.stack_size);
        let (daemon, wakeup, root) = (java.get(&DAEMON) != 0, Wakeup::take(), Global::strong(Some(java)));
        let name = java.get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
        // The thread counts as alive from here, so that the starter need not wait for it.
        java.set(&EETOP, Arc::as_ptr(&wakeup) as i64);
        java.set(&STATUS, Status::Runnable as i32);
        vm().census.add(daemon);

        let started = spawn_attached(&name, stack_size, wakeup, move |thread| {
            thread.set_object(root.word(thread) as usize);
            thread.daemon.set(daemon);
            let object = root.local(thread);
            drop(root);
            // An uncaught exception stays pending, for the thread's end to report.
            let _ = RUN.call(thread, &[object.into()]);
        });
        if started.is_none() {
            self.obj(object).set(&EETOP, 0);
            self.obj(object).set(&STATUS, 0);
            vm().census.remove(daemon);
            let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
            return Err(self.throw_new(&OUT_OF_MEMORY, message));
        }
        Ok(())
    }

    /// Gives an attached thread its `java.lang.Thread`, by default in the main group.
    pub fn create_thread_object(&mut self, name: Option<&str>, group: Option<Local>, daemon: bool) -> Result<()> {
        static NAMED: KnownMethod = KnownMethod::new(&THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
        static UNNAMED: KnownMethod =
            KnownMethod::new(&THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
        static ADD: KnownMethod = KnownMethod::new(&THREAD_GROUP, "add", "(Ljava/lang/Thread;)V");

        let group = group.or_else(|| vm().census.main_group(self));
        // The constructor asks for the current thread, so the object must be that already.
        let object = THREAD.allocate(self)?;
        if let Some(holder) = release().thread_holder {
            // It holds the status until the constructor has made the real one.
            let holder = holder.allocate(self)?;
            self.set_field(object, &THREAD_HOLDER, Some(holder));
        }
        self.obj(object).set(&EETOP, Arc::as_ptr(&self.wakeup) as i64);
        self.obj(object).set(&PRIORITY, NORMAL_PRIORITY);
        self.set_object(self.obj(object).address());
        self.daemon.set(daemon);
        vm().census.add(daemon);
        let name = name.map(|name| self.new_string(name)).transpose()?;
        let constructor = if name.is_some() { &NAMED } else { &UNNAMED };
        constructor.call(self, &[object.into(), group.into(), name.into()])?;
        self.obj(object).set(&DAEMON, daemon.into());
        // The library adds the first thread to its group by itself.
        if vm().census.counts().started > 1 {
            ADD.call(self, &[group.into(), object.into()])?;
        }
        self.set_status(Status::Runnable);
        Ok(())
    }

    /// Reports the pending exception, if any, as uncaught; then ends the Java thread and wakes those that join it.
    pub(crate) fn end_java_thread(&mut self) {
        static DISPATCH: KnownMethod =
            KnownMethod::new(&THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
        static EXIT: KnownMethod = KnownMethod::new(&THREAD, "exit", "()V");

        let Some(object) = self.object().map(|object| self.local(object)) else { return };
        crate::witness::tell(|witness| witness.uncaught(self));
        if let Some(uncaught) = self.take_exception()
            && DISPATCH.call(self, &[object.into(), uncaught.into()]).is_err()
            && let Some(second) = self.take_exception()
        {
            let name = self.obj(object).get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
            let class = self.class_of(second);
            eprintln!("\nException: {class:?} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
        }
        crate::witness::tell(|witness| witness.uncaught_handled());
        // Nothing is left to report a failure of these steps to.
        let _ = EXIT.call(self, &[object.into()]);
        self.clear_exception();
        self.release_all_monitors();
        self.monitor_enter(object);
        self.set_status(Status::Terminated);
        self.obj(object).set(&EETOP, 0);
        let _ = self.notify(object, true).and_then(|()| self.monitor_exit(object));
        self.set_object(0);
        vm().census.remove(self.daemon.get());
    }
}
