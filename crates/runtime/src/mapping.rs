//! Anonymous memory mappings, whose pages cost nothing until they are touched.

pub(crate) struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub(crate) fn new(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, 0, 0)
    }

    /// A mapping in the lowest 2 GB.
    pub(crate) fn low(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, 0, libc::MAP_32BIT)
    }

    /// A mapping at `address`, if that range is free.
    pub(crate) fn at(address: usize, len: usize) -> Option<Mapping> {
        Mapping::map(address, len, 0, libc::MAP_FIXED_NOREPLACE).filter(|mapping| mapping.start == address)
    }

    pub(crate) fn executable(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, libc::PROT_EXEC, 0)
    }

    fn map(address: usize, len: usize, protection: i32, flags: i32) -> Option<Mapping> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | protection;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | flags;
        // SAFETY: without `MAP_FIXED`, no existing memory is affected.
        let start = unsafe { libc::mmap(address as *mut _, len, protection, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Mapping { start: start as usize, len })
    }

    pub(crate) fn start(&self) -> usize {
        self.start
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}

/// The lowest address of the calling thread's stack.
pub(crate) fn stack_bottom() -> usize {
    let (mut attributes, mut start, mut size) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after they have been initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start as usize
}
