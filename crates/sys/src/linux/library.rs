//! Shared libraries.

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Once;

use crate::float_mode;

/// A `dlopen` handle. Dropping it leaves the library loaded.
#[derive(Clone, Copy)]
pub struct Library(usize);

/// What the dynamic linker knows about an address.
pub struct Place<'a> {
    /// The path of the library or program, and the offset in it.
    pub file: (&'a [u8], usize),
    /// The exported symbol before it, and the offset from that.
    pub symbol: Option<(&'a [u8], usize)>,
}

impl Library {
    /// Stands for the program and every library whose symbols are global.
    pub const PROCESS: Library = Library(0);

    /// A library that was built with `-ffast-math` may turn subnormal numbers off as it loads, which is undone.
    pub fn open(path: &CStr) -> Result<Library, String> {
        // Many libraries use the C library's mathematics without saying so, as the program that they know has it.
        static MATHEMATICS: Once = Once::new();
        MATHEMATICS.call_once(|| {
            // SAFETY: the name is a C string.
            unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        });
        // SAFETY: the path is a C string, and so is the message that follows a failure. Running the library's
        // initialisers is what the caller asks for.
        unsafe {
            match float_mode::preserving(|| libc::dlopen(path.as_ptr(), libc::RTLD_LAZY)) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(Library(handle)),
            }
        }
    }

    /// The library of this name, if the process has it already.
    pub fn loaded(name: &CStr) -> Option<Library> {
        // SAFETY: the name is a C string, and nothing is loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Library(handle as usize))
    }

    /// Loads a library that has no code, only `functions` that are at these addresses already, all of one `version`.
    pub fn of_addresses(name: &str, version: &str, functions: &[(&str, usize)]) -> io::Result<Library> {
        // SAFETY: the name is a C string, and a descriptor that is returned is ours alone.
        let mut file = match unsafe { libc::memfd_create(c"jvm-exports".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: as above.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        file.write_all(&super::symbol_file::write(name, version, functions).map_err(io::Error::other)?)?;
        let path = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let library = Library::open(&path).map_err(io::Error::other)?;
        // The dynamic linker knows the library by this path, which must not come to name another file.
        std::mem::forget(file);
        Ok(library)
    }

    /// # Safety
    /// The handle came from `dlopen`, and stays open while the result is used.
    pub unsafe fn from_handle(handle: usize) -> Library {
        Library(handle)
    }

    pub fn handle(self) -> usize {
        self.0
    }

    pub fn symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the library is open.
        Some(unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) } as usize).filter(|&address| address != 0)
    }

    /// # Safety
    /// Nothing uses this handle, or what was found through it, again.
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
        crate::mode_keepers::forget_verdicts();
    }
}

/// The readable and executable segment of the program or of a library that holds `address`.
pub(crate) fn code_around(address: usize) -> Option<Range<usize>> {
    type Search = (usize, Option<Range<usize>>);
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> libc::c_int {
        const CODE: u32 = libc::PF_R | libc::PF_X;
        // SAFETY: the dynamic linker passes a loaded object, and the search that it was given.
        let (object, (address, found)) = unsafe { (&*object, &mut *search.cast::<Search>()) };
        // SAFETY: the object has that many headers.
        let headers = (0..object.dlpi_phnum).map(|index| unsafe { &*object.dlpi_phdr.add(index.into()) });
        let segments = headers.filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & CODE == CODE);
        let mut ranges = segments.map(|header| {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_filesz as usize
        });
        *found = ranges.find(|range| range.contains(address));
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` takes a `Search`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// # Safety
/// The library that holds `address`, if any, stays loaded while the result is used.
pub unsafe fn place_of<'a>(address: usize) -> Option<Place<'a>> {
    // SAFETY: zeroes are a valid value, and `dladdr` fills in null or the library's own C strings.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut found);
        let named = |name: *const _, start: *mut c_void| {
            (!std::ptr::eq(name, std::ptr::null())).then(|| (CStr::from_ptr(name).to_bytes(), address - start as usize))
        };
        Some(Place { file: named(found.dli_fname, found.dli_fbase)?, symbol: named(found.dli_sname, found.dli_saddr) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_of_addresses_is_found_by_name_and_has_each_symbol_in_its_version() {
        let names: Vec<String> = (1..300).map(|number| format!("function{number}")).collect();
        let functions: Vec<_> = names.iter().map(String::as_str).zip((0x1000..).step_by(16)).collect();
        assert!(Library::loaded(c"libaddresses.so").is_none());
        Library::of_addresses("libaddresses.so", "VERSION_1", &functions).unwrap();
        let library = Library::loaded(c"libaddresses.so").unwrap();
        for (name, address) in functions {
            assert_eq!(library.symbol(&CString::new(name).unwrap()), Some(address));
        }
        assert_eq!(library.symbol(c"function0"), None);
        // SAFETY: the library is open, and the names are C strings.
        let in_version =
            |version: &CStr| unsafe { libc::dlvsym(library.0 as _, c"function1".as_ptr(), version.as_ptr()) };
        assert_eq!([c"VERSION_1", c"VERSION_2"].map(|version| in_version(version).addr()), [0x1000, 0]);
    }
}
