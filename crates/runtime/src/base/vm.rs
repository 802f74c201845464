//! The one VM of this process: its options, its heap and its registry of classes. Each room keeps the rest of its state.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use jvm_heap::Heap;
use jvm_loader::Registry;

use super::flag::Flags;
use super::options::Options;

pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub registry: Registry,
    pub started: Instant,
    booted: AtomicBool,
}

static VM: OnceLock<Vm> = OnceLock::new();

/// The VM, which [`crate::library::create`] has made.
#[inline(always)]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

/// The `-XX:` options of the VM.
#[inline(always)]
pub fn flags() -> &'static Flags {
    &vm().options.flags
}

impl Vm {
    /// It is called once.
    pub(crate) fn create(options: Options, heap: Heap, registry: Registry) {
        VM.get_or_init(|| Vm { options, heap, registry, started: Instant::now(), booted: AtomicBool::new(false) });
    }

    /// The VM, if it has been created.
    pub fn get() -> Option<&'static Vm> {
        VM.get()
    }

    /// Whether the class library has finished its start-up phases.
    #[inline]
    pub fn is_booted(&self) -> bool {
        self.booted.load(Ordering::Relaxed)
    }

    pub(crate) fn set_booted(&self) {
        self.booted.store(true, Ordering::Relaxed);
    }

    /// The value of a property that the VM supplies.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.options.properties.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// Ends the process, for a failure that comes too early to be thrown.
pub(crate) fn fail_to_boot(reason: &str) -> ! {
    println!("Error occurred during initialization of VM\n{reason}");
    std::process::exit(1)
}
