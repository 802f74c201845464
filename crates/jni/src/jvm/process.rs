//! The `JVM_*` functions that ask about the VM and its process, or end them.

use jvm_natives::system::process::{
    collect_garbage, free_memory, halt, max_memory, milliseconds_since_epoch, nano_time, processor_count,
    runtime_arguments, total_memory,
};
use jvm_natives::system::threads::all_threads;
use jvm_runtime::{Cause, ClassRef, Local, Thread, flags, link, vm};

use crate::entry::{Env, Text, export, running};
use crate::env::with_thread;
use crate::environment::env_of;

export! {
    /// The JDK's `java` launcher finds its helper class with this.
    fn JVM_FindClassFromBootLoader(thread, name: Option<Text>) -> Option<ClassRef> {
        name.map_or(Ok(None), |name| link::load_class(thread, vm().registry.boot_loader(), name, Cause::Vm))
    }

    fn JVM_GetAllThreads(thread, _class: usize) -> Local {
        all_threads(thread)
    }

    fn JVM_GetVmArguments(thread) -> Local {
        runtime_arguments(thread)
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    processor_count()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> u8 {
    (flags().use_container_support).into()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> i64 {
    total_memory()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> i64 {
    free_memory()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> i64 {
    max_memory()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GC() {
    let Some(thread) = Thread::current() else { return };
    // SAFETY: it is the calling thread, which is in C code.
    unsafe { running(env_of(thread.as_ref()), collect_garbage) }
}

/// The VM has nothing to do before it halts.
#[unsafe(no_mangle)]
extern "C" fn JVM_BeforeHalt() {}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_Halt(status: i32) {
    // SAFETY: the caller is C code.
    unsafe { with_thread("Halt", |thread| halt(thread, status)) };
    std::process::exit(status)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_SupportsCX8() -> u8 {
    1
}

/// Zero means that no archive is being written.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetRandomSeedForDumping() -> i64 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime(_: Env, _class: usize) -> i64 {
    nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis(_: Env, _class: usize) -> i64 {
    milliseconds_since_epoch()
}

/// For RMI's distributed collector: the milliseconds since this function first saw the latest marking.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    static SEEN: parking_lot::Mutex<(u64, i64)> = parking_lot::Mutex::new((0, 0));
    let (count, now) = (vm().heap.markings(), vm().started.elapsed().as_millis() as i64);
    let mut seen = SEEN.lock();
    if count != seen.0 {
        *seen = (count, now);
    }
    now - seen.1
}

crate::list_exports! {
    JVM_ActiveProcessorCount JVM_IsUseContainerSupport JVM_NanoTime JVM_CurrentTimeMillis JVM_MaxObjectInspectionAge
    JVM_TotalMemory JVM_FreeMemory JVM_MaxMemory JVM_GC JVM_BeforeHalt JVM_Halt JVM_SupportsCX8 JVM_GetRandomSeedForDumping
}
