//! A host for tools that look at classes without running them.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::link_error;
use crate::{Cause, Class, Definition, Host, LinkError, Loader, Registry, Source, ThreadId, names};

/// A [`Host`] that verifies nothing and runs no initialiser, and whose errors are plain [`LinkError`]s.
///
/// Its loaders ask their parent first, and then search their [class path](Self::add_source). Use one per thread.
#[derive(Debug)]
pub struct InertHost<'a> {
    registry: &'a Registry,
    thread: ThreadId,
    class_path: Vec<(Loader, &'a Source)>,
}

impl<'a> InertHost<'a> {
    /// Creates a host with a thread id of its own.
    pub fn new(registry: &'a Registry) -> InertHost<'a> {
        static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
        InertHost { registry, thread: ThreadId(NEXT_THREAD.fetch_add(1, Ordering::Relaxed)), class_path: Vec::new() }
    }

    /// Adds `source` to the end of the class path of `loader`, which is not the boot loader.
    pub fn add_source(&mut self, loader: &Loader, source: &'a Source) {
        self.class_path.push((loader.clone(), source));
    }

    fn search<'n>(&self, loader: &Loader, name: &'n [u8]) -> std::io::Result<Option<Definition<'n>>> {
        for (_, source) in self.class_path.iter().filter(|(owner, _)| owner == loader) {
            if let Some(bytes) = source.find_class(name)? {
                let source = Some(source.location().to_owned());
                return Ok(Some(Definition { name: Some(name), bytes, source, ..Definition::default() }));
            }
        }
        Ok(None)
    }
}

impl Host for InertHost<'_> {
    type Error = LinkError;

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn raise(&mut self, error: LinkError) -> LinkError {
        error
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<Class>, LinkError> {
        let registry = self.registry;
        let parent = loader.parent().unwrap_or(registry.boot_loader());
        if let Some(class) = registry.load(self, parent, name, Cause::Reflection)? {
            return Ok(Some(class));
        }
        let found = self
            .search(loader, name)
            .map_err(|error| link_error!(NoClassDefFound, "{} ({error})", names::text(name)))?;
        found.map(|definition| registry.define(self, loader, definition)).transpose()
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<LinkError>) -> LinkError {
        cause.unwrap_or_else(|| link_error!(NoClassDefFound, "{}", names::text(name)))
    }

    fn class_created(&mut self, _: &Class, _: usize) -> Result<(), LinkError> {
        Ok(())
    }

    fn class_defined(&mut self, _: &Class) -> Result<(), LinkError> {
        Ok(())
    }

    fn verify(&mut self, _: &Class) -> Result<(), LinkError> {
        Ok(())
    }

    fn prepare(&mut self, _: &Class) -> Result<(), LinkError> {
        Ok(())
    }

    fn run_initializer(&mut self, _: &Class) -> Result<(), LinkError> {
        Ok(())
    }

    fn initialization_ended(&mut self, _: &Class, _: Option<&LinkError>) {}

    fn initialization_failed_earlier(&mut self, class: &Class) -> LinkError {
        link_error!(NoClassDefFound, "Could not initialize class {class:?}")
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }

    fn dismiss(&mut self, error: LinkError) -> Result<String, LinkError> {
        Ok(error.to_string())
    }
}
