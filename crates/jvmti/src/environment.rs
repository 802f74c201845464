//! What a `jvmtiEnv*` points to. An agent may have several.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};

use crate::capability::{self, Capabilities};
use crate::object_map::ObjectMap;
use crate::phase::{self, Phases};

/// The numbers of the events. Those of extensions come first.
pub(crate) const EVENT_NUMBERS: RangeInclusive<i32> = 47..=88;
const EVENT_COUNT: usize = (*EVENT_NUMBERS.end() - *EVENT_NUMBERS.start()) as usize + 1;

/// A bit for each event, from the lowest number on.
pub(crate) type Events = u64;

/// The JDK's release, which agents ask about before there is a VM.
pub(crate) static FEATURE: OnceLock<u16> = OnceLock::new();

/// They are never freed, so one that has been disposed of can be told.
static ENVIRONMENTS: RwLock<Vec<&'static Environment>> = RwLock::new(Vec::new());

#[repr(C)]
pub(crate) struct Environment {
    /// The address of the table of functions.
    table: usize,
    is_valid: AtomicBool,
    /// The version that the agent has asked for.
    pub(crate) version: i32,
    pub(crate) capabilities: AtomicU64,
    pub(crate) callbacks: [AtomicUsize; EVENT_COUNT],
    /// The events that are enabled for all threads, and those that are for any.
    pub(crate) enabled: AtomicU64,
    pub(crate) enabled_anywhere: AtomicU64,
    /// Only the threads of which something is asked.
    pub(crate) threads: Mutex<ObjectMap<Wishes>>,
    pub(crate) storage: AtomicUsize,
    pub(crate) thread_storage: Mutex<ObjectMap<usize>>,
    pub(crate) tags: Mutex<ObjectMap<i64>>,
    pub(crate) native_prefixes: Mutex<Vec<Vec<u8>>>,
    /// Whether its hook for class files can retransform. That is settled when the hook is first enabled.
    pub(crate) retransforms: OnceLock<bool>,
}

/// What an environment wants to hear from one thread.
#[derive(Default)]
pub(crate) struct Wishes {
    pub(crate) enabled: Events,
    /// The heights of the frames whose end is wanted.
    pub(crate) frame_pops: Vec<usize>,
}

impl Environment {
    pub(crate) fn create(table: usize, version: i32) -> &'static Environment {
        let environment = Box::leak(Box::new(Environment {
            table,
            is_valid: AtomicBool::new(true),
            version,
            capabilities: Default::default(),
            callbacks: [const { AtomicUsize::new(0) }; _],
            enabled: Default::default(),
            enabled_anywhere: Default::default(),
            threads: Default::default(),
            storage: Default::default(),
            thread_storage: Default::default(),
            tags: Default::default(),
            native_prefixes: Default::default(),
            retransforms: OnceLock::new(),
        }));
        ENVIRONMENTS.write().push(environment);
        environment
    }

    pub(crate) fn retire(&self) {
        self.is_valid.store(false, Ordering::Release);
        self.enabled.store(0, Ordering::Release);
        self.enabled_anywhere.store(0, Ordering::Release);
        ENVIRONMENTS.write().retain(|other| !std::ptr::eq(*other, self));
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.is_valid.load(Ordering::Acquire)
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(crate) fn has(&self, capabilities: Capabilities) -> bool {
        self.capabilities.load(Ordering::Acquire) & capabilities == capabilities
    }

    /// The phase as this environment sees it.
    pub(crate) fn phase(&self) -> Phases {
        match phase::current() {
            phase::EARLY_START if self.has(capability::EARLY_VM_START) => phase::START,
            phase::EARLY_START => phase::PRIMORDIAL,
            phase => phase,
        }
    }
}

/// In the order of their creation.
pub(crate) fn environments() -> smallvec::SmallVec<[&'static Environment; 4]> {
    ENVIRONMENTS.read().iter().copied().collect()
}

pub(crate) fn feature() -> u16 {
    *FEATURE.get().expect("the agents have been loaded")
}
