//! In place of libjimage. The library needs one function of it, which gives its reader the VM's mapping of the image.

use std::path::Path;

use jvm_natives::natives;
use jvm_natives::table::Table;
use jvm_runtime::base::image;
use jvm_runtime::{Local, Result, Thread};

use crate::env::new_direct_byte_buffer;

pub(crate) static TABLE: Table = natives!("jdk/internal/jimage/NativeImageBuffer" {
    "getNativeMap" => native_map,
});

fn native_map(thread: &mut Thread, path: Local) -> Result<Option<Local>> {
    let bytes = image::mapped(Path::new(&thread.obj(path).to_text()));
    let buffer = |bytes: &[u8]| new_direct_byte_buffer(thread, bytes.as_ptr().cast_mut().cast(), bytes.len() as i64);
    bytes.map(buffer).transpose()
}

/// With this name in the process, `System.loadLibrary` takes the library for linked in. It would bring the C++ library too.
#[unsafe(no_mangle)]
extern "C" fn JNI_OnLoad_jimage(_vm: usize, _reserved: usize) -> i32 {
    /// The least that a library which is linked in may ask for.
    const JNI_VERSION_1_8: i32 = 0x1_0008;
    JNI_VERSION_1_8
}

crate::list_exports! { JNI_OnLoad_jimage }
