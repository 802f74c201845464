//! Library classes that the VM names. Each is a `static` that looks itself up on first use.

use std::sync::atomic::{AtomicU32, Ordering};

use super::class::ClassRef;
use crate::{release, vm};

/// A class of the boot loader, by the name that it has in JDK 17.
pub struct KnownClass {
    name: &'static str,
    compact: AtomicU32,
}

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");

pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");

pub static STRING: KnownClass = KnownClass::new("java/lang/String");

pub(crate) static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");

pub static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");

pub static MODULE: KnownClass = KnownClass::new("java/lang/Module");

pub static SYSTEM: KnownClass = KnownClass::new("java/lang/System");

pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");

pub(crate) static THREAD_GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");

pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");

pub static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");

pub(crate) static LAUNCHER_HELPER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, compact: AtomicU32::new(0) }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its name in the running release.
    pub(crate) fn actual_name(&self) -> &'static [u8] {
        release().class_name(self.name).as_bytes()
    }

    /// The class, if it has been loaded.
    #[inline]
    pub fn loaded(&self) -> Option<ClassRef> {
        // SAFETY: boot classes that have names are never unloaded.
        unsafe { ClassRef::from_compact(self.compact.load(Ordering::Acquire)) }.or_else(|| self.find())
    }

    #[cold]
    fn find(&self) -> Option<ClassRef> {
        let registry = &vm().registry;
        let class = ClassRef::of(&registry.find_loaded(registry.boot_loader(), self.actual_name())?);
        self.compact.store(class.compact(), Ordering::Release);
        Some(class)
    }
}
