//! The table of events.

use jvm_runtime::events::EventKind;

use crate::capability::*;
use crate::environment::{EVENT_NUMBERS, Events};
use crate::phase::{self, LIVE, Phases, STARTED};

/// Whether an event can be enabled for single threads.
#[derive(PartialEq)]
pub(super) enum Scope {
    Thread,
    Global,
}

macro_rules! kinds {
    ($($number:literal $name:ident: $scope:ident, $phases:expr, $needs:expr, [$($source:ident)*];)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Kind { $($name = $number,)* }

        impl Kind {
            pub(super) const ALL: &[Kind] = &[$(Kind::$name),*];

            pub(super) fn scope(self) -> Scope {
                match self { $(Kind::$name => Scope::$scope,)* }
            }

            /// When it is sent.
            pub(super) fn phases(self) -> Phases {
                match self { $(Kind::$name => $phases,)* }
            }

            pub(super) fn needs(self) -> Capabilities {
                match self { $(Kind::$name => $needs,)* }
            }

            /// The runtime's events that it is made from, unless those are heard anyway.
            pub(super) fn sources(self) -> &'static [EventKind] {
                match self { $(Kind::$name => &[$(EventKind::$source),*],)* }
            }
        }
    };
}

const BOOTING_OR_LIVE: Phases = phase::PRIMORDIAL | STARTED;

kinds! {
    47 VirtualThreadUnmount: Thread, STARTED, VIRTUAL_THREADS, [];
    48 VirtualThreadMount: Thread, STARTED, VIRTUAL_THREADS, [];
    49 ClassUnload: Global, LIVE, 0, [Class Collected];
    50 VmInit: Global, LIVE, 0, [];
    51 VmDeath: Global, LIVE, 0, [];
    52 ThreadStart: Global, STARTED, 0, [ThreadBegun];
    53 ThreadEnd: Thread, STARTED, 0, [];
    54 ClassFileLoadHook: Thread, BOOTING_OR_LIVE, 0, [];
    55 ClassLoad: Thread, STARTED, 0, [ClassLoaded];
    56 ClassPrepare: Thread, STARTED, 0, [ClassPrepared];
    57 VmStart: Global, STARTED, 0, [];
    58 Exception: Thread, LIVE, EXCEPTION_EVENTS, [ExceptionArisen];
    59 ExceptionCatch: Thread, LIVE, EXCEPTION_EVENTS, [ExceptionCaught];
    60 SingleStep: Thread, LIVE, SINGLE_STEP_EVENTS, [Step];
    61 FramePop: Thread, LIVE, FRAME_POP_EVENTS, [];
    62 Breakpoint: Thread, LIVE, BREAKPOINT_EVENTS, [Breakpoint];
    63 FieldAccess: Thread, LIVE, FIELD_ACCESS_EVENTS, [FieldAccessing];
    64 FieldModification: Thread, LIVE, FIELD_MODIFICATION_EVENTS, [FieldAccessing];
    65 MethodEntry: Thread, LIVE, METHOD_ENTRY_EVENTS, [MethodEntered];
    66 MethodExit: Thread, LIVE, METHOD_EXIT_EVENTS, [];
    67 NativeMethodBind: Thread, BOOTING_OR_LIVE, NATIVE_METHOD_BIND_EVENTS, [NativeBinding];
    68 CompiledMethodLoad: Global, STARTED, COMPILED_METHOD_LOAD_EVENTS, [CodeInstalled];
    69 CompiledMethodUnload: Global, STARTED, COMPILED_METHOD_LOAD_EVENTS, [CodeInstalled Collected];
    70 DynamicCodeGenerated: Global, BOOTING_OR_LIVE, 0, [StubsMapped];
    71 DataDumpRequest: Global, LIVE, 0, [DumpRequested];
    73 MonitorWait: Thread, LIVE, MONITOR_EVENTS, [MonitorWaiting];
    74 MonitorWaited: Thread, LIVE, MONITOR_EVENTS, [Waited];
    75 MonitorContendedEnter: Thread, LIVE, MONITOR_EVENTS, [MonitorContending];
    76 MonitorContendedEntered: Thread, LIVE, MONITOR_EVENTS, [Waited];
    80 ResourceExhausted: Thread, LIVE, 0, [OutOfMemory OutOfThreads];
    81 GarbageCollectionStart: Thread, LIVE, GARBAGE_COLLECTION_EVENTS, [Collecting];
    82 GarbageCollectionFinish: Thread, LIVE, GARBAGE_COLLECTION_EVENTS, [Collected];
    83 ObjectFree: Thread, LIVE, OBJECT_FREE_EVENTS, [Collected];
    84 VmObjectAlloc: Thread, LIVE, VM_OBJECT_ALLOC_EVENTS, [Allocated];
    86 SampledObjectAlloc: Thread, LIVE, SAMPLED_OBJECT_ALLOC_EVENTS, [Allocated];
    87 VirtualThreadStart: Global, STARTED, VIRTUAL_THREADS, [];
    88 VirtualThreadEnd: Thread, STARTED, VIRTUAL_THREADS, [];
}

impl Kind {
    pub(crate) fn of(number: i32) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|&kind| kind as i32 == number)
    }

    pub(crate) fn is_extension(self) -> bool {
        (self as i32) < Kind::VmInit as i32
    }

    pub(super) fn index(self) -> usize {
        (self as i32 - EVENT_NUMBERS.start()) as usize
    }

    pub(super) fn bit(self) -> Events {
        1 << self.index()
    }
}
