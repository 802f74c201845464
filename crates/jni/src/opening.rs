//! Tells the start-up cache which files the program opens, so that it can see where a class loader's bytes are from.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use jvm_runtime::call::{Arguments, Binding};
use jvm_runtime::{BasicType, MethodRef, Result, Thread, flags, link};

use crate::env::native_methods;

/// The library's native methods that open a file. The first parameter is its name, or the address of that.
const OPENERS: [(&[u8], &[u8]); 4] = [
    (b"java/io/FileInputStream", b"open0"),
    (b"java/io/RandomAccessFile", b"open0"),
    (b"sun/nio/fs/UnixNativeDispatcher", b"open0"),
    (b"java/util/zip/ZipFile", b"open"),
];

/// What to bind a method to whose C function has this binding.
pub(crate) fn watching(method: MethodRef, binding: Binding) -> Binding {
    let is_opener = method.class().is_boot() && OPENERS.contains(&(method.class().name(), method.name()));
    if is_opener && link::archive().is_some() && !flags().check_jni_calls { Binding::new(open) } else { binding }
}

fn open(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let first = usize::from(!method.is_static());
    let name = match method.argument_types().get(first) {
        Some(BasicType::Reference) => {
            // SAFETY: the argument is a string.
            unsafe { arguments.object(thread, first) }.map(|it| thread.obj(it).to_text().into())
        }
        // SAFETY: the library passes a C string.
        Some(BasicType::Long) => Some(unsafe { CStr::from_ptr(arguments.word(first) as *const _) }.to_bytes().to_vec()),
        _ => None,
    };
    if let Some((archive, name)) = link::archive().zip(name) {
        archive.file_opened(OsStr::from_bytes(&name).as_ref());
    }
    native_methods::run(thread, arguments)
}
