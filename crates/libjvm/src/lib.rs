//! The VM as a shared library. Linking `jvm-vm` exports its `JNI_*`, `JVM_*` and `jio_*` functions.

// The start-up cache is prepared by running this very file.
jvm_sys::program_entry!(JVM_RunAsCommand => jvm_vm::library_main);

#[global_allocator]
static ALLOCATOR: jvm_sys::allocator::Allocator = jvm_sys::allocator::Allocator;
