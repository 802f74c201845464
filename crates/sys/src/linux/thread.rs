//! OS threads that take two mappings each: the stack, and its guard.
//!
//! A thread of Rust's library maps a signal stack once it has started, and aborts the process if that fails. These
//! threads cut theirs from their own stack, so every failure is the starter's to handle.

use std::ffi::{CString, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use crate::signal_stack;
use crate::stack::call_below_area;

/// A thread that has been started. Dropping this lets it run on.
pub struct Started(libc::pthread_t);

struct Start<'a> {
    name: CString,
    spare_size: usize,
    body: Box<dyn FnOnce(Range<usize>) + Send + 'a>,
}

/// Starts a thread whose `body` has `stack_size` bytes of stack. A panic in it aborts the process.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<Started> {
    spawn_with_spare(name, stack_size, 0, |_| body())
}

/// Like [`spawn`]. `body` also gets `spare_size` bytes above its stack, with any content, to use until it returns.
pub fn spawn_with_spare(
    name: &str,
    stack_size: usize,
    spare_size: usize,
    body: impl FnOnce(Range<usize>) + Send + 'static,
) -> io::Result<Started> {
    // SAFETY: the body borrows nothing.
    unsafe { start(name, stack_size, spare_size, Box::new(body)) }
}

/// Runs `lead` here and `help` on `count` new threads, and gives the results of those that could be started.
pub fn with_helpers<R: Send>(
    name: &str,
    stack_size: usize,
    count: usize,
    lead: impl FnOnce(),
    help: impl Fn() -> R + Sync,
) -> Vec<R> {
    let results = Mutex::new(Vec::with_capacity(count));
    let run = |_| {
        let result = help();
        results.lock().expect("pushing does not panic").push(result);
    };
    // SAFETY: every helper is joined below, also if `lead` panics.
    let start_one = |_| unsafe { start(name, stack_size, 0, Box::new(&run)) }.ok();
    let helpers: Vec<Started> = (0..count).filter_map(start_one).collect();
    let outcome = catch_unwind(AssertUnwindSafe(lead));
    for helper in helpers {
        helper.join();
    }
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
    results.into_inner().expect("pushing does not panic")
}

/// # Safety
/// What `body` borrows outlives the thread.
unsafe fn start(
    name: &str,
    stack_size: usize,
    spare_size: usize,
    body: Box<dyn FnOnce(Range<usize>) + Send + '_>,
) -> io::Result<Started> {
    let page = crate::page_size();
    let spare_size = spare_size.checked_next_multiple_of(page).ok_or(io::ErrorKind::OutOfMemory)?;
    let whole = stack_size.saturating_add(spare_size).saturating_add(signal_stack::SIZE);
    let whole = whole.checked_next_multiple_of(page).ok_or(io::ErrorKind::OutOfMemory)?;
    let name = CString::new(name.replace('\0', " "))?;
    let argument = Box::into_raw(Box::new(Start { name, spare_size, body }));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised before they are used. The new thread takes the box over, if there is one.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        let mut error = libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), whole);
        if error == 0 {
            error = libc::pthread_create(&mut thread, attributes.as_ptr(), begin, argument.cast());
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error != 0 {
            drop(Box::from_raw(argument));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(Started(thread))
}

extern "C" fn begin(argument: *mut c_void) -> *mut c_void {
    unsafe extern "C" fn run(area: usize, argument: *mut c_void) {
        // SAFETY: `start` has given the box to this thread.
        let Start { name, spare_size, body } = *unsafe { Box::from_raw(argument.cast::<Start>()) };
        set_name(&name);
        // SAFETY: the area is this function's until it returns.
        let _signal_stack = unsafe { signal_stack::Installed::at(area + spare_size) };
        body(area..area + spare_size);
    }
    // SAFETY: `start` passes a `Start`, and has added this much to the stack.
    unsafe { call_below_area((*argument.cast::<Start>()).spare_size + signal_stack::SIZE, argument, run) };
    std::ptr::null_mut()
}

impl Started {
    /// Waits for the thread's end.
    pub fn join(self) {
        // SAFETY: the thread has been neither joined nor detached.
        unsafe { libc::pthread_join(std::mem::ManuallyDrop::new(self).0, std::ptr::null_mut()) };
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // SAFETY: the thread has been neither joined nor detached.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// Names the calling thread for the system's tools, which keep 15 bytes.
pub fn set_name(name: &std::ffi::CStr) {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// What [`set_name`] has kept, followed by zeroes. Safe to call in a signal handler.
pub fn name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: a thread's name takes 16 bytes at most, its zero included.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// The system's number for the calling thread.
pub fn id() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

/// The addresses of the calling thread's stack, if the system tells them.
pub fn stack_range() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after they have been initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start as usize..start as usize + size)
}

/// Never returns.
pub fn sleep_for_ever() -> ! {
    loop {
        std::thread::sleep(std::time::Duration::MAX);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spare_area_lies_above_a_stack_of_the_size_asked_for() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let body = move |spare: Range<usize>| {
            let here = std::hint::black_box(&raw const spare) as usize;
            sender.send((spare, here, stack_range().unwrap().start)).unwrap();
        };
        spawn_with_spare("test", 1 << 20, 3 << 20, body).unwrap().join();
        let (spare, here, bottom) = receiver.recv().unwrap();
        assert_eq!(spare.len(), 3 << 20);
        assert!(here < spare.start && (1000 << 10..1 << 20).contains(&(here - bottom)));
    }

    #[test]
    fn a_helper_that_cannot_start_leaves_the_lead_alone() {
        let mut leads = 0;
        assert_eq!(with_helpers("test", 1 << 18, 3, || leads += 1, || 7), [7; 3]);
        assert_eq!(with_helpers("test", 1 << 62, 3, || leads += 1, || 7), []);
        assert_eq!(leads, 2);
    }
}
