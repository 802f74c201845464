//! The contents of arrays and strings, lent to C as copies between guards that show a write out of bounds.

use std::ffi::CStr;

use jvm_runtime::base::log;
use jvm_runtime::{Local, Obj, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::entry::{Env, JObject, running_leaf};
use crate::env::arrays::{ABORT, COMMIT, COMMIT_AND_FREE};
use crate::env::{complaints, report_copy, strings};
use crate::leaf::Reference;

/// A multiple of every element's alignment.
const GUARD: [u8; 32] = [0xab; _];

/// The function that has made a copy.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lender {
    Elements,
    CriticalElements,
    Chars,
    CriticalChars,
    UtfChars,
}

/// A block from `malloc`: a guard, the content, and a guard. C holds the address of the content.
struct Loan {
    lender: Lender,
    block: *mut u8,
    size: usize,
}

// SAFETY: the block belongs to the loan, and to no thread.
unsafe impl Send for Loan {}

/// By the address that C holds.
static LOANS: Mutex<FxHashMap<usize, Loan>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

impl Lender {
    pub(super) fn is_critical(self) -> bool {
        matches!(self, Lender::CriticalElements | Lender::CriticalChars)
    }

    fn is_of_string(self) -> bool {
        !matches!(self, Lender::Elements | Lender::CriticalElements)
    }

    fn name(self) -> &'static str {
        match self {
            Lender::Elements => "Get<Type>ArrayElements",
            Lender::CriticalElements => "GetPrimitiveArrayCritical",
            Lender::Chars => "GetStringChars",
            Lender::CriticalChars => "GetStringCritical",
            Lender::UtfChars => "GetStringUTFChars",
        }
    }
}

impl Loan {
    /// # Safety
    /// `content` has `size` readable bytes.
    unsafe fn new(lender: Lender, content: *const u8, size: usize) -> Option<Loan> {
        // SAFETY: the block has room for the content and both guards.
        unsafe {
            let block = std::ptr::NonNull::new(jvm_sys::allocator::malloc(size + 2 * GUARD.len()))?.cast().as_ptr();
            let loan = Loan { lender, block, size };
            loan.content().copy_from_nonoverlapping(content, size);
            for guard in loan.guards() {
                guard.write(GUARD);
            }
            Some(loan)
        }
    }

    fn content(&self) -> *mut u8 {
        self.block.wrapping_add(GUARD.len())
    }

    fn guards(&self) -> [*mut [u8; GUARD.len()]; 2] {
        [self.block.cast(), self.content().wrapping_add(self.size).cast()]
    }

    fn is_intact(&self) -> bool {
        // SAFETY: the guards are in the block.
        self.guards().iter().all(|guard| unsafe { guard.read() } == GUARD)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the block came from `malloc`.
        unsafe { jvm_sys::allocator::free(self.block.cast()) }
    }
}

/// Returns the address of the copy, or null if there is no memory for it.
///
/// # Safety
/// `env` belongs to the calling thread, `object` is of the lender's kind, and `is_copy` is null or writable.
pub(super) unsafe fn lend(env: Env, lender: Lender, object: JObject, is_copy: *mut u8) -> *mut u8 {
    // SAFETY: the caller's promise.
    let loan = unsafe {
        report_copy(is_copy, true);
        if lender.is_of_string() {
            copy_string(env, lender, object)
        } else {
            running_leaf(env, |thread| {
                let array = thread.obj(Local::from_root(object)?);
                Loan::new(lender, array.elements(), content_size(array))
            })
        }
    };
    let Some(loan) = loan else { return std::ptr::null_mut() };
    let content = loan.content();
    LOANS.lock().insert(content.addr(), loan);
    content
}

/// # Safety
/// `env` belongs to the calling thread, and `string` refers to a string.
unsafe fn copy_string(env: Env, lender: Lender, string: JObject) -> Option<Loan> {
    let no_flag = std::ptr::null_mut();
    // SAFETY: the caller's promise. The plain functions return null, or a terminated copy that `release` frees.
    unsafe {
        let is_utf = lender == Lender::UtfChars;
        let text = match is_utf {
            true => strings::get_utf_chars(env, Reference::new(string), no_flag),
            false => strings::get_chars(env, Reference::new(string), no_flag).cast(),
        };
        if text.is_null() {
            return None;
        }
        let size = match is_utf {
            true => CStr::from_ptr(text.cast()).count_bytes() + 1,
            false => (strings::length(env, Reference::new(string)) as usize + 1) * size_of::<u16>(),
        };
        let loan = Loan::new(lender, text, size);
        strings::release(env, string, text.cast());
        loan
    }
}

fn content_size(array: Obj<'_>) -> usize {
    array.length() << array.class().shape().element_shift
}

/// Does the work of `function`, which releases what `lender` has lent. Only arrays have a `mode`.
///
/// # Safety
/// `env` belongs to the calling thread, and `object` is of the lender's kind.
pub(super) unsafe fn take_back(env: Env, function: &str, lender: Lender, object: JObject, address: usize, mode: i32) {
    if lender.is_of_string() && address == 0 {
        return;
    }
    let settle = |thread: &Thread| {
        let loan = claim(thread, function, lender, address);
        // SAFETY: the caller's promise.
        let Some(array) = unsafe { Local::from_root(object) }.filter(|_| !lender.is_of_string()) else { return };
        let array = thread.obj(array);
        if content_size(array) != loan.size {
            complaints::fatal(thread, &format!("{function} called on the elements of another array"));
        }
        match mode {
            // SAFETY: both have this size.
            COMMIT_AND_FREE | COMMIT => unsafe { array.elements().copy_from_nonoverlapping(loan.content(), loan.size) },
            ABORT => {}
            _ => complaints::fatal(thread, "Unrecognized array release mode"),
        }
        // Any mode ends a critical section.
        if mode == COMMIT && !lender.is_critical() {
            LOANS.lock().insert(address, loan);
        }
    };
    // SAFETY: the caller's promise.
    unsafe { running_leaf(env, settle) }
}

/// Takes the loan off the books, or ends the process if `function` may not release what is at `address`.
fn claim(thread: &Thread, function: &str, lender: Lender, address: usize) -> Loan {
    let mut loan = LOANS.lock().remove(&address);
    // A damaged block is not freed, as `free` might fault before the complaint is out.
    let Some(loan) = loan.take_if(|loan| loan.is_intact()) else {
        if lender.is_of_string() {
            complaints::fatal(thread, &format!("{function}: release chars failed bounds check."));
        }
        log::print(&format!(
            "{function}: release array failed bounds check, incorrect pointer returned ? elements: {address:#018x}\n"
        ));
        complaints::fatal(thread, &format!("{function}: failed bounds check"))
    };
    if loan.lender == lender {
        return loan;
    }
    let origin = if lender.is_of_string() || loan.lender == Lender::Elements {
        format!("not allocated by {}", lender.name())
    } else {
        format!("allocated by {}", loan.lender.name())
    };
    complaints::fatal(thread, &format!("{function} called on something {origin}"))
}
