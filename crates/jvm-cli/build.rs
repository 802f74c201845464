//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

#[path = "layout/script.rs"]
mod layout;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // With this name the executable itself satisfies their `DT_NEEDED`, so HotSpot is never mapped.
    println!("cargo:rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    // The start-up cache knows the build by it.
    println!("cargo:rustc-link-arg-bins=-Wl,--build-id");
    if let Some(option) = layout::option() {
        println!("cargo:rustc-link-arg-bins={option}");
    }
    for prefix in ["JVM_", "JNI_", "jio_", "AsyncGetCallTrace"] {
        println!("cargo:rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
}
