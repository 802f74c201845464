//! Standing in for `libjvm.so` in a program that was linked without that name.
//!
//! The JDK's libraries import the VM's C functions from `libjvm.so`, and link arguments do not reach a Rust library's
//! users. So the VM writes a shared object of that name in memory. It has no code, only the functions' addresses.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};

use crate::jni::Function;
use crate::library::Library;

const SONAME: &str = "libjvm.so";
/// The symbol version that the JDK's libraries ask for.
const VERSION: &str = "SUNWprivate_1.1";

pub(crate) struct Export {
    pub(crate) name: &'static str,
    pub(crate) function: Function,
}

/// Adds `#[no_mangle]` functions to [`exports`]. The `export!` macro does this by itself.
macro_rules! list_exports {
    ($($name:ident)*) => {$(
        const _: () = {
            #[used]
            #[unsafe(link_section = "jvm_exports")]
            static EXPORT: $crate::stand_in::Export =
                $crate::stand_in::Export { name: stringify!($name), function: $crate::jni::Function($name as *const ()) };
        };
    )*};
}
pub(crate) use list_exports;

pub(crate) fn exports() -> &'static [Export] {
    unsafe extern "C" {
        static __start_jvm_exports: u8;
        static __stop_jvm_exports: u8;
    }
    let (start, stop) = ((&raw const __start_jvm_exports).cast::<Export>(), &raw const __stop_jvm_exports);
    // SAFETY: the linker puts these symbols around the section, which only `list_exports!` adds to.
    unsafe { std::slice::from_raw_parts(start, (stop.addr() - start.addr()) / size_of::<Export>()) }
}

/// Makes `libjvm.so` mean this VM, unless it does already. It fails if the process has another VM's.
pub(crate) fn stand_in_for_libjvm() -> Result<(), String> {
    let failed = |reason: &dyn std::fmt::Display| format!("Could not stand in for {SONAME}: {reason}");
    let c_string = |text: &str| CString::new(text).expect("it has no NUL");
    if let Some(present) = Library::loaded(&c_string(SONAME)) {
        let is_ours = |export: &Export| present.symbol(&c_string(export.name)) == Some(export.function.0.addr());
        return exports()
            .first()
            .is_some_and(is_ours)
            .then_some(())
            .ok_or_else(|| failed(&"the process has another VM's"));
    }
    let file = in_memory(&shared_object(exports())).map_err(|error| failed(&error))?;
    Library::open(&c_string(&format!("/proc/self/fd/{}", file.as_raw_fd()))).map_err(|error| failed(&error))?;
    // The dynamic linker knows the library by this path, which must not come to name another file.
    std::mem::forget(file);
    Ok(())
}

fn in_memory(bytes: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string, and a descriptor that is returned is ours alone.
    let mut file = match unsafe { libc::memfd_create(c"jvm-exports".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.write_all(bytes).map(|()| file)
}

/// Little-endian fields, each given as its size and value.
fn record(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(size, value)| value.to_le_bytes().into_iter().take(size)).collect()
}

/// An ELF file with one segment, so that offsets are also addresses. Its symbols are absolute.
fn shared_object(exports: &[Export]) -> Vec<u8> {
    const HEADER_SIZE: usize = 64;
    const SEGMENT_SIZE: usize = 56;
    const SYMBOL_SIZE: usize = 24;
    const GLOBAL_FUNCTION: usize = 0x12;
    const ABSOLUTE: usize = 0xfff1;
    const READ_WRITE: usize = 6;
    const DT_HASH: usize = 4;
    const DT_STRTAB: usize = 5;
    const DT_SYMTAB: usize = 6;
    const DT_STRSZ: usize = 10;
    const DT_SYMENT: usize = 11;
    const DT_SONAME: usize = 14;
    const DT_VERSYM: usize = 0x6fff_fff0;
    const DT_VERDEF: usize = 0x6fff_fffc;
    const DT_VERDEFNUM: usize = 0x6fff_fffd;

    let mut strings = vec![0];
    let mut string = |text: &str| {
        strings.extend(text.bytes().chain([0]));
        strings.len() - text.len() - 1
    };
    let (soname, version) = (string(SONAME), string(VERSION));
    let mut symbols = vec![0; SYMBOL_SIZE];
    for Export { name, function } in exports {
        let address = function.0.addr();
        symbols.extend(record(&[(4, string(name)), (2, GLOBAL_FUNCTION), (2, ABSOLUTE), (8, address), (8, 0)]));
    }
    // One bucket, whose chain runs from the last symbol to the first.
    let count = exports.len() + 1;
    let hash = [1, count, count - 1, 0].into_iter().chain(0..count - 1).map(|word| (4, word)).collect::<Vec<_>>();
    // Version 1 stands for the file, and every symbol has version 2.
    let definition = |flags, index, text, name, next| {
        record(&[(2, 1), (2, flags), (2, index), (2, 1), (4, elf_hash(text)), (4, 20), (4, next), (4, name), (4, 0)])
    };
    let definitions = [definition(1, 1, SONAME, soname, 28), definition(0, 2, VERSION, version, 0)].concat();

    let mut file = vec![0; HEADER_SIZE + 3 * SEGMENT_SIZE];
    let mut table = |bytes: &[u8]| {
        file.resize(file.len().next_multiple_of(8), 0);
        file.extend(bytes);
        file.len() - bytes.len()
    };
    let dynamic = [
        (DT_HASH, table(&record(&hash))),
        (DT_STRTAB, table(&strings)),
        (DT_STRSZ, strings.len()),
        (DT_SYMTAB, table(&symbols)),
        (DT_SYMENT, SYMBOL_SIZE),
        (DT_SONAME, soname),
        (DT_VERSYM, table(&record(&vec![(2, 2); count]))),
        (DT_VERDEF, table(&definitions)),
        (DT_VERDEFNUM, 2),
        (0, 0),
    ];
    let dynamic = dynamic.map(|(tag, value)| record(&[(8, tag), (8, value)])).concat();
    let dynamic_start = table(&dynamic);

    let segment = |kind: u32, start, size, alignment| {
        let place = [(8, start), (8, start), (8, start), (8, size), (8, size), (8, alignment)];
        [record(&[(4, kind as usize), (4, READ_WRITE)]), record(&place)].concat()
    };
    let headers = [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        record(&[(2, libc::ET_DYN.into()), (2, libc::EM_X86_64.into()), (4, 1), (8, 0), (8, HEADER_SIZE), (8, 0)]),
        record(&[(4, 0), (2, HEADER_SIZE), (2, SEGMENT_SIZE), (2, 3), (2, 0), (2, 0), (2, 0)]),
        segment(libc::PT_LOAD, 0, file.len(), 4096),
        segment(libc::PT_DYNAMIC, dynamic_start, dynamic.len(), 8),
        // Without this, loading would make every stack executable.
        segment(libc::PT_GNU_STACK, 0, 0, 16),
    ]
    .concat();
    file[..headers.len()].copy_from_slice(&headers);
    file
}

/// The System V ABI's hash of a name.
fn elf_hash(name: &str) -> usize {
    name.bytes().fold(0, |hash, byte| {
        let hash = (hash << 4) + usize::from(byte);
        (hash ^ (hash >> 24 & 0xf0)) & 0x0fff_ffff
    })
}
