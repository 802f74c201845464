//! The capabilities, as bits in the order of C's structure.

use jvm_runtime::base::interests;

use crate::phase;

pub(crate) type Capabilities = u64;

macro_rules! capabilities {
    ($($name:ident)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* }
        $(pub(crate) const $name: Capabilities = 1 << Bit::$name as u32;)*
        const ALL: Capabilities = 0 $(| $name)*;
    };
}

capabilities! {
    TAG_OBJECTS FIELD_MODIFICATION_EVENTS FIELD_ACCESS_EVENTS BYTECODES SYNTHETIC_ATTRIBUTE OWNED_MONITOR_INFO
    CURRENT_CONTENDED_MONITOR MONITOR_INFO POP_FRAME REDEFINE_CLASSES SIGNAL_THREAD SOURCE_FILE_NAME LINE_NUMBERS
    SOURCE_DEBUG_EXTENSION LOCAL_VARIABLES ORIGINAL_METHOD_ORDER SINGLE_STEP_EVENTS EXCEPTION_EVENTS FRAME_POP_EVENTS
    BREAKPOINT_EVENTS SUSPEND REDEFINE_ANY_CLASS CURRENT_THREAD_CPU_TIME THREAD_CPU_TIME METHOD_ENTRY_EVENTS
    METHOD_EXIT_EVENTS ALL_CLASS_HOOK_EVENTS COMPILED_METHOD_LOAD_EVENTS MONITOR_EVENTS VM_OBJECT_ALLOC_EVENTS
    NATIVE_METHOD_BIND_EVENTS GARBAGE_COLLECTION_EVENTS OBJECT_FREE_EVENTS FORCE_EARLY_RETURN OWNED_MONITOR_DEPTH_INFO
    CONSTANT_POOL NATIVE_METHOD_PREFIX RETRANSFORM_CLASSES RETRANSFORM_ANY_CLASS HEAP_EXHAUSTION_EVENTS
    THREAD_EXHAUSTION_EVENTS EARLY_VM_START EARLY_CLASS_HOOK_EVENTS SAMPLED_OBJECT_ALLOC_EVENTS VIRTUAL_THREADS
}

/// These make the VM debuggable, which it can become only before it starts.
pub(crate) const DEBUGGING: Capabilities = FIELD_MODIFICATION_EVENTS
    | FIELD_ACCESS_EVENTS
    | POP_FRAME
    | LOCAL_VARIABLES
    | SINGLE_STEP_EVENTS
    | EXCEPTION_EVENTS
    | FRAME_POP_EVENTS
    | BREAKPOINT_EVENTS
    | METHOD_ENTRY_EVENTS
    | METHOD_EXIT_EVENTS
    | FORCE_EARLY_RETURN;

/// One environment at a time may have each of these.
pub(crate) const SOLO: Capabilities =
    FIELD_MODIFICATION_EVENTS | FIELD_ACCESS_EVENTS | BREAKPOINT_EVENTS | SUSPEND | SAMPLED_OBJECT_ALLOC_EVENTS;

/// What the VM can offer now. `feature` is the JDK's release.
pub(crate) fn offered(feature: u16) -> Capabilities {
    let is_loading = phase::current() == phase::ON_LOAD;
    let withheld = [
        (!is_loading && !interests::is_debuggable(), DEBUGGING),
        (!is_loading, EARLY_VM_START | EARLY_CLASS_HOOK_EVENTS),
        (feature < 9, EARLY_VM_START | EARLY_CLASS_HOOK_EVENTS | SAMPLED_OBJECT_ALLOC_EVENTS),
        (feature < 21, VIRTUAL_THREADS),
    ];
    withheld.into_iter().filter(|it| it.0).fold(ALL, |offered, it| offered & !it.1)
}
