//! Library methods that the VM calls, and loading the classes that it names.

use std::sync::atomic::{AtomicU32, Ordering};

use super::invoke::{construct, virtually};
use super::substitutes::{Substitute, find_substitute};
use crate::Value;
use crate::throw::NO_SUCH_METHOD_ERROR;
use crate::{Cause, ClassRef, KnownClass, Local, MethodRef, Result, Thread, memory, throw, upward, vm};

/// What a thread can do with a [`KnownClass`].
pub trait Load {
    fn load(&self, thread: &mut Thread) -> Result<ClassRef>;

    fn initialize(&self, thread: &mut Thread) -> Result<ClassRef> {
        let class = self.load(thread)?;
        upward::initialize(thread, class, Cause::Vm).map(|()| class)
    }

    /// Allocates an instance without running a constructor.
    fn allocate(&self, thread: &mut Thread) -> Result<Local> {
        let class = self.initialize(thread)?;
        memory::new_object(thread, class)
    }
}

impl Load for KnownClass {
    #[inline]
    fn load(&self, thread: &mut Thread) -> Result<ClassRef> {
        self.loaded().map_or_else(
            || upward::require_class(thread, vm().registry.boot_loader(), self.actual_name(), Cause::Vm),
            Ok,
        )
    }
}

/// A method of a boot class, as JDK 17 has it. Each is a `static` that looks itself up on first use.
pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    compact: AtomicU32,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { class, name, descriptor, compact: AtomicU32::new(0) }
    }

    /// The method, which the class must declare. It initialises the class.
    pub fn get(&self, thread: &mut Thread) -> Result<MethodRef> {
        let class = self.class.initialize(thread)?;
        // SAFETY: the word is zero or a method of a boot class.
        if let Some(method) = unsafe { MethodRef::from_compact(self.compact.load(Ordering::Acquire)) } {
            return Ok(method);
        }
        let Some(method) = class.declared_method(self.name.as_bytes(), self.descriptor.as_bytes()) else {
            return Err(throw::new(
                thread,
                &NO_SUCH_METHOD_ERROR,
                &format!("{class:?}.{}{}", self.name, self.descriptor),
            ));
        };
        self.compact.store(method.compact(), Ordering::Release);
        Ok(method)
    }

    /// Calls it. An instance method is dispatched on the first argument.
    pub fn call(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        if let Some(substitute) = self.substitute() {
            return substitute(thread, arguments);
        }
        let method = self.get(thread)?;
        virtually(thread, method, arguments)
    }

    /// Allocates an instance, and runs this constructor on it.
    pub fn construct(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Local> {
        if let Some(substitute) = self.substitute() {
            return substitute(thread, arguments).and_then(|object| throw::if_null(thread, object.object()));
        }
        let constructor = self.get(thread)?;
        construct(thread, constructor, arguments)
    }

    /// What the running release has in place of this method of JDK 17.
    #[inline]
    fn substitute(&self) -> Option<Substitute> {
        let is_found = self.compact.load(Ordering::Relaxed) != 0;
        if is_found { None } else { find_substitute(self.class.name(), self.name, self.descriptor) }
    }
}
