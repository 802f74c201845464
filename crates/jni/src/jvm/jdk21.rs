//! The `JVM_*` functions that JDK 21's libraries import besides those of 17.

use jvm_runtime::vm;
use jvm_sys::library::Library;

/// libjimage inflates a compressed image with this library.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> usize {
    let path = vm().options.java_home.join("lib/libzip.so").into_os_string().into_encoded_bytes();
    std::ffi::CString::new(path).ok().and_then(|path| Library::open(&path).ok()).map_or(0, Library::handle)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> u8 {
    jvm_sys::machine::is_container().into()
}

// libjava calls these only from native methods that the tables implement instead.
super::unsupported::throwing! {
    JVM_CurrentCarrierThread JVM_EnsureMaterializedForStackWalk_func JVM_FindScopedValueBindings JVM_GetClassFileVersion
    JVM_GetNextThreadIdOffset JVM_GetStackTrace JVM_IsFinalizationEnabled JVM_RegisterContinuationMethods
    JVM_ReportFinalizationComplete JVM_ScopedValueCache JVM_SetCurrentThread JVM_SetScopedValueCache
    JVM_SetStackWalkContinuation JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames JVM_VirtualThreadMount
    JVM_VirtualThreadStart JVM_VirtualThreadUnmount
}
super::unsupported::aborting! {
    JVM_IsContinuationsSupported JVM_IsForeignLinkerSupported JVM_IsPreviewEnabled JVM_PrintWarningAtDynamicAgentLoad
}

crate::list_exports! {
    JVM_LoadZipLibrary
    JVM_IsContainerized
}
