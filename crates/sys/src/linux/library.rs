//! Shared libraries.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;

use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::{Note, NoteIterator};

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

/// Shows `look` the address and the segments of the program and of each library, until it finds something.
fn search_loaded<T>(mut look: impl FnMut(usize, &[libc::Elf64_Phdr]) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(usize, &[libc::Elf64_Phdr]) -> bool;
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> libc::c_int {
        // SAFETY: the dynamic linker passes a loaded object that has so many headers, and the visitor that it was given.
        unsafe {
            let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            (*visitor.cast::<Visitor>())((*object).dlpi_addr as usize, headers).into()
        }
    }
    let mut found = None;
    let mut visitor: Visitor = &mut |base, headers| {
        found = look(base, headers);
        found.is_some()
    };
    // SAFETY: `visit` takes a `Visitor`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    found
}

fn range_of(base: usize, segment: &libc::Elf64_Phdr) -> Range<usize> {
    let start = base.wrapping_add(segment.p_vaddr as usize);
    start..start + segment.p_filesz as usize
}

fn code_in(base: usize, segments: &[libc::Elf64_Phdr], address: usize) -> Option<Range<usize>> {
    const CODE: u32 = libc::PF_R | libc::PF_X;
    let code = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD && segment.p_flags & CODE == CODE);
    code.map(|segment| range_of(base, segment)).find(|range| range.contains(&address))
}

/// The readable and executable segment of the program or of a library that holds `address`.
#[cfg(target_arch = "x86_64")]
pub(crate) fn code_around(address: usize) -> Option<Range<usize>> {
    search_loaded(|base, segments| code_in(base, segments, address))
}

/// The addresses of the program or library that holds this code, its statics included.
pub fn own_extent() -> Option<Range<usize>> {
    search_loaded(|base, segments| {
        code_in(base, segments, own_extent as *const () as usize)?;
        let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let ranges = loaded
            .map(|segment| range_of(base, segment).start..range_of(base, segment).start + segment.p_memsz as usize);
        ranges.reduce(|all, next| all.start..next.end)
    })
}

/// The hash that the linker has left in the program or library that holds this code.
pub fn build_id() -> Option<Vec<u8>> {
    search_loaded(|base, segments| {
        code_in(base, segments, build_id as *const () as usize)?;
        segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE).find_map(|segment| {
            let range = range_of(base, segment);
            // SAFETY: a segment of notes is part of a loaded one.
            let bytes = unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) };
            let mut notes =
                NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, segment.p_align, bytes).ok()?;
            let is_wanted =
                |note: &Note<_>| note.name() == ELF_NOTE_GNU && note.n_type(NativeEndian) == NT_GNU_BUILD_ID;
            std::iter::from_fn(|| notes.next().ok()?).find(is_wanted).map(|note| note.desc().to_vec())
        })
    })
}

/// The path of the program or library that holds this code, as it was loaded.
pub fn own_file() -> Option<&'static Path> {
    // SAFETY: it stays loaded while its code runs.
    let place = unsafe { place_of(own_file as *const () as usize) };
    Some(OsStr::from_bytes(place?.file.0).as_ref())
}

/// The program that runs a shared library from its entry point.
pub fn dynamic_linker() -> Option<&'static Path> {
    // SAFETY: the dynamic linker, whose symbol this is, stays loaded.
    let place = unsafe { place_of(Library::PROCESS.symbol(c"__tls_get_addr")?) };
    Some(OsStr::from_bytes(place?.file.0).as_ref())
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
