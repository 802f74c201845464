//! The VM as a shared library. Linking `jvm-vm` exports its `JNI_*`, `JVM_*` and `jio_*` functions.

extern crate jvm_vm;

#[global_allocator]
static ALLOCATOR: jvm_sys::allocator::Allocator = jvm_sys::allocator::Allocator;
