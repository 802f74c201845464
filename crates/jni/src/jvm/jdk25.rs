//! The `JVM_*` functions that JDK 25's libraries import besides those of 21.

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> u8 {
    0
}

/// Whether a recording for HotSpot's ahead-of-time cache has been ended. This VM makes none.
#[unsafe(no_mangle)]
extern "C" fn JVM_AOTEndRecording() -> u8 {
    0
}

// libjava calls these only from native methods that the tables implement instead.
super::unsupported::throwing! {
    JVM_CreateThreadSnapshot JVM_ExpandStackFrameInfo JVM_NeedsClassInitBarrierForCDS JVM_SleepNanos
    JVM_TakeVirtualThreadListToUnblock JVM_VirtualThreadDisableSuspend JVM_VirtualThreadPinnedEvent
}
super::unsupported::aborting! { JVM_GetCDSConfigStatus }

crate::list_exports! {
    JVM_IsStaticallyLinked JVM_AOTEndRecording
}
