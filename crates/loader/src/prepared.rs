//! Deriving the boot loader's classes before they are asked for.

use std::sync::Arc;

use bytes::Bytes;

use crate::boot::Found;
use crate::define::Request;
use crate::dictionary::Dictionary;
use crate::{Class, Config, Host, InertHost, Loader, Module, Registry, Source};

/// Classes of an image that have been derived, and that no loader has recorded.
///
/// A registry that [starts with them](Registry::with_prepared) behaves like any other: a class is loaded when it is asked
/// for, with the same events. Only the work that depends on nothing but class files is not repeated.
#[derive(Debug)]
pub struct Prepared {
    pub(crate) boot: Loader,
    /// Those that the classes are in, which have yet to be defined. The first is `java.base`.
    pub(crate) modules: Vec<Module>,
    pub(crate) classes: Dictionary,
}

/// Makes a [`Prepared`], with a registry that is then of no further use.
#[derive(Debug)]
pub struct Preparation<'a> {
    host: InertHost<'a>,
    registry: &'a Registry,
    modules: Vec<Module>,
}

impl<'a> Preparation<'a> {
    /// Begins with a registry that has loaded nothing.
    pub fn new(registry: &'a Registry) -> Preparation<'a> {
        Preparation { host: InertHost::new(registry), registry, modules: vec![registry.java_base.clone()] }
    }

    /// Derives the class `name` of `module`, after its supertypes have been added. `None` if it is missing or faulty.
    pub fn add(&mut self, module: &str, name: &[u8]) -> Option<Class> {
        let boot = &self.registry.boot;
        let known = self.modules.iter().position(|known| known.name() == Some(module)).unwrap_or_else(|| {
            self.modules.push(Module::new(Some(module), boot.downgrade(), boot.id()));
            self.modules.len() - 1
        });
        let Found { bytes, source, module } = self.registry.search_module(&self.modules[known], name).ok()??;
        let request = Request::of_boot(boot, name, source, module);
        let file = self.registry.parse(bytes, Some(name), self.registry.verifies(boot)).ok()?;
        // With a name of its own, a class that is only loaded never touches the image.
        let name = self.registry.name_for(&request, Bytes::copy_from_slice(file.name())).ok()?;
        self.registry.complete(&mut self.host, &request, file, name).ok()
    }

    /// Takes the classes that `keep` agrees to. The registry then has no class and no source.
    pub fn finish(self, keep: impl Fn(&Class) -> bool) -> Prepared {
        let boot = self.registry.boot.clone();
        let mut classes = std::mem::take(&mut boot.0.classes.write().initiated);
        classes.retain(keep);
        *boot.0.modules.write() = Default::default();
        *self.registry.boot_sources.write() = Vec::<Source>::new();
        Prepared { boot, modules: self.modules, classes }
    }
}

impl Registry {
    /// Like [`Registry::new`]. The classes are from the same image, and from a registry that had the same settings.
    ///
    /// # Panics
    /// As for that.
    pub fn with_prepared(config: Config, prepared: Prepared) -> Registry {
        prepared.boot.0.classes.write().initiated.reserve(prepared.classes.len());
        Registry::around(config, prepared)
    }

    /// The prepared class, if it is the one that the boot loader would find.
    pub(crate) fn find_prepared(&self, name: &[u8]) -> Option<(&Class, Found)> {
        let class = self.prepared.get(name).filter(|_| self.patches.read().is_empty())?;
        let module = self.visible_module(name).filter(|module| module == class.module())?;
        let source: Arc<str> = module.image_url();
        Some((class, Found { bytes: class.file()?.buffer().clone(), source, module }))
    }

    /// Loads the supertypes of a prepared class, and says whether they are those that it was derived with. An agent may
    /// have rewritten one.
    pub(crate) fn has_own_supertypes<H: Host>(&self, host: &mut H, class: &Class) -> Result<bool, H::Error> {
        for expected in class.interfaces().iter().chain(class.superclass()) {
            let share = |_: &[u8]| expected.0.name.clone();
            if self.load_supertype(host, &self.boot, &class.0.name, expected.name(), share)? != *expected {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
