//! The reader of the JDK's `lib/modules` survives any bytes.
#![no_main]

use jvm_loader::{Bytes, Image};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(image) = Image::from_bytes(Bytes::copy_from_slice(bytes)) else { return };
    let _ = (image.module_of_package(b"java/lang"), image.find_class("java.base", b"java/lang/Object"));
    for path in image.names().flatten().take(100) {
        if let Some((module, name)) = path.trim_start_matches('/').split_once('/') {
            let _ = image.find_class(module, name.trim_end_matches(".class").as_bytes());
            let _ = image.module_of_package(name.as_bytes());
        }
    }
});
