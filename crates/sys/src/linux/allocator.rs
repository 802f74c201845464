//! `malloc`: its settings, its blocks for C code, and its use in a process that may run out of mappings.
//!
//! A program can take every mapping that Linux allows, and then even `brk` fails. Rust code cannot go on after a failed
//! allocation, so a few mappings are kept in reserve, and given up one by one when `malloc` has nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use libc::{free, malloc, realloc};

use super::arena;

/// Each is zero, or the address of a page that is a mapping of its own.
static RESERVE: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; 16];

/// `malloc` for a program's buffer. A large one starts at a page: its first bytes are used most, and a vector that straddles
/// two pages takes many times as long to store.
pub fn malloc_buffer(size: usize) -> *mut u8 {
    const FEWEST_PAGES: usize = 4;
    let page = crate::page_size();
    // SAFETY: neither has preconditions, as a page's size is a power of two.
    unsafe { if size >= FEWEST_PAGES * page { libc::memalign(page, size) } else { malloc(size) } }.cast()
}

/// The system's allocator, which tries again for as long as there is a reserve, and knows of the [`arena`].
pub struct Allocator;

/// Suits `malloc` to a VM.
pub fn tune() {
    /// How much more than it needs `malloc` takes from the system, and the size from which it maps a block by itself.
    const STEP: c_int = 4 << 20;
    const ARENA_SIZE: usize = 64 << 20;
    // SAFETY: `mallopt` has no preconditions.
    let set = |parameter, value| unsafe { libc::mallopt(parameter, value) };
    // By default a thread's arena grows a page at a time, which costs the boot 500 system calls. Setting the step stops
    // the mapping threshold from adapting, so that is set too.
    set(libc::M_TOP_PAD, STEP);
    set(libc::M_MMAP_THRESHOLD, STEP);
    let Some(limit) = crate::process::address_space_limit() else { return };
    // Only a block that has a mapping of its own is sure to give its addresses back.
    set(libc::M_MMAP_THRESHOLD, 128 << 10);
    // By default there are eight arenas for each processor. Under `ulimit -v` they get a tenth of the address space.
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        set(libc::M_ARENA_MAX, (limit / 10 / ARENA_SIZE).clamp(1, 8 * crate::machine::allowed_processors()) as c_int);
    }
}

/// Fills the reserve, as far as there is room.
pub fn fill_reserve() {
    for slot in RESERVE.iter().filter(|slot| slot.load(Ordering::Relaxed) == 0) {
        // Shared mappings are never merged with their neighbours.
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping disturbs nothing.
        let page = unsafe { libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, flags, -1, 0) };
        if page == libc::MAP_FAILED {
            return;
        }
        release(slot.swap(page as usize, Ordering::Relaxed));
    }
}

/// Unmaps a page that has been taken from the reserve, and returns whether there was one.
fn release(page: usize) -> bool {
    // SAFETY: nothing uses the page.
    page != 0 && unsafe { libc::munmap(page as *mut _, 1) } == 0
}

#[inline(always)]
fn persistently(attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let block = attempt();
    if block.is_null() { retry(&attempt) } else { block }
}

#[cold]
fn retry(attempt: &dyn Fn() -> *mut u8) -> *mut u8 {
    let released = RESERVE.iter().filter(|slot| release(slot.swap(0, Ordering::Relaxed)));
    released.map(|_| attempt()).find(|block| !block.is_null()).unwrap_or_default()
}

#[inline(always)]
fn from_arena(layout: Layout) -> Option<*mut u8> {
    if arena::wants_requests() { arena::allocate(layout) } else { None }
}

// SAFETY: every block goes back to where it came from, and a failed attempt changes nothing.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        from_arena(layout).unwrap_or_else(|| persistently(move || unsafe { System.alloc(layout) }))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        from_arena(layout).unwrap_or_else(|| persistently(move || unsafe { System.alloc_zeroed(layout) }))
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !arena::contains(block) && !arena::wants_requests() {
            // SAFETY: the caller's promise.
            return persistently(move || unsafe { System.realloc(block, layout, size) });
        }
        // SAFETY: the caller's promise, and the new block has room for what is copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { if arena::contains(block) { arena::release(block, layout) } else { System.dealloc(block, layout) } }
    }
}

/// Gets the next `size` bytes of this thread's arena from the system at once. `malloc` would take a system call and a
/// fault for each page.
pub fn grow_ahead(size: usize) {
    let page = crate::page_size();
    // SAFETY: the advice is for whole pages of the block, and changes no byte.
    unsafe {
        let block = std::hint::black_box(malloc(size + page));
        if !block.is_null() {
            libc::madvise(block.map_addr(|address| address.next_multiple_of(page)), size, libc::MADV_POPULATE_WRITE);
        }
        free(block);
    }
}

/// Returns to the system the pages that `malloc` holds but has not handed out.
pub fn trim() {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}

/// The bytes that `malloc` has from the system, and those of them that it has handed out. `None` if the C library is too old
/// to tell.
pub fn malloc_sizes() -> Option<[usize; 2]> {
    let function = crate::library::Library::PROCESS.symbol(c"mallinfo2")?;
    // SAFETY: that is the function's signature.
    let sizes = unsafe { std::mem::transmute::<usize, extern "C" fn() -> libc::mallinfo2>(function) }();
    Some([sizes.arena + sizes.hblkhd, sizes.uordblks + sizes.hblkhd])
}

/// The bytes of the process's memory that are resident and belong to no file.
pub fn resident_size() -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = sizes.split(' ').skip(1).map(|field| field.parse::<usize>().ok());
    let (resident, of_files) = (pages.next()??, pages.next()??);
    Some(resident.saturating_sub(of_files) * crate::page_size())
}
