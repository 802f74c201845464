//! Gives the library the name by which the JDK's native libraries ask for it, so that HotSpot is never mapped.

#[path = "../jvm-cli/layout/script.rs"]
mod layout;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-link-arg-cdylib=-Wl,-soname,libjvm.so");
    // Its threads and signal handlers outlive a `dlclose`.
    println!("cargo:rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo:rustc-link-arg-cdylib=-Wl,--entry=JVM_RunAsCommand");
    // The start-up cache knows the build by it.
    println!("cargo:rustc-link-arg-cdylib=-Wl,--build-id");
    if let Some(option) = layout::option() {
        println!("cargo:rustc-link-arg-cdylib={option}");
    }
}
