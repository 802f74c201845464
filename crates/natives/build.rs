//! Exports the C symbols from this crate's test binary, as every program that embeds the VM must.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo:rustc-link-arg=-Wl,--export-dynamic-symbol={prefix}*");
    }
}
