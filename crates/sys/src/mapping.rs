//! Anonymous memory mappings, whose pages cost nothing until they are touched.

pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub fn new(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, 0, 0)
    }

    /// A mapping in the lowest 2 GB.
    pub fn low(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, 0, libc::MAP_32BIT)
    }

    /// A mapping at `address`, if that range is free.
    pub fn at(address: usize, len: usize) -> Option<Mapping> {
        Mapping::map(address, len, 0, libc::MAP_FIXED_NOREPLACE).filter(|mapping| mapping.start == address)
    }

    pub fn executable(len: usize) -> Option<Mapping> {
        Mapping::map(0, len, libc::PROT_EXEC, 0)
    }

    fn map(address: usize, len: usize, protection: i32, flags: i32) -> Option<Mapping> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | protection;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | flags;
        // SAFETY: without `MAP_FIXED`, no existing memory is affected.
        let start = unsafe { libc::mmap(address as *mut _, len, protection, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Mapping { start: start as usize, len })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    #[expect(clippy::len_without_is_empty, reason = "no mapping is empty")]
    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}
