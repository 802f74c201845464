//! The boot loader's search through its modules and its class path.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::link_error;
use crate::{LinkError, Module, Registry, Source, names};

/// A class file that the boot loader has found.
pub(crate) struct Found {
    pub(crate) bytes: Bytes,
    pub(crate) source: Arc<str>,
    pub(crate) module: Module,
}

impl Registry {
    /// Adds a directory or jar to the end of the boot class path, as `-Xbootclasspath/a` does.
    ///
    /// # Errors
    /// If the source cannot be read.
    pub fn append_boot_source(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let source = Source::open(path)?;
        self.boot_sources.write().push(source);
        Ok(())
    }

    /// Makes the boot loader search `source` before the image for classes of `module`, as `--patch-module` does.
    pub fn patch_module(&self, module: &str, source: Source) {
        self.patches.write().push((module.to_owned(), source));
    }

    /// The packages, in internal form, from which the boot loader has loaded a class.
    pub fn boot_packages(&self) -> Vec<Vec<u8>> {
        let table = self.boot.0.modules.read();
        table.packages.iter().filter(|(_, entry)| entry.boot_source.is_some()).map(|(name, _)| name.to_vec()).collect()
    }

    /// For one of the [`boot_packages`](Self::boot_packages), its module's location or else its class-path entry.
    pub fn boot_package_location(&self, package: &[u8]) -> Option<String> {
        let table = self.boot.0.modules.read();
        let entry = table.packages.get(package)?;
        let source = entry.boot_source.as_deref()?;
        Some(entry.module.location().unwrap_or(source).to_owned())
    }

    pub(crate) fn find_boot_class(&self, name: &[u8]) -> Result<Option<Found>, LinkError> {
        self.search(name).map_err(|error| link_error!(NoClassDefFound, "{} ({error})", names::text(name)))
    }

    fn search(&self, name: &[u8]) -> io::Result<Option<Found>> {
        let Some(module) = self.visible_module(name) else {
            return if self.modules_booted() { self.search_class_path(name) } else { Ok(None) };
        };
        match self.search_module(&module, name)? {
            None if !module.is_defined() => self.search_class_path(name),
            found => Ok(found),
        }
    }

    /// The module in which the boot loader looks for a class now.
    pub(crate) fn visible_module(&self, name: &[u8]) -> Option<Module> {
        // Until `java.base` is defined, nothing says which packages it has.
        if !self.java_base.is_defined() {
            return Some(self.java_base.clone());
        }
        self.boot.module_of_package(names::package(name)).filter(|it| *it == self.java_base || self.modules_booted())
    }

    pub(crate) fn search_module(&self, module: &Module, name: &[u8]) -> io::Result<Option<Found>> {
        let module_name = module.name().unwrap_or_default();
        for (_, patch) in self.patches.read().iter().filter(|(patched, _)| patched == module_name) {
            if let Some(bytes) = patch.find_class(name)? {
                return Ok(Some(Found { bytes, source: patch.shared_location(), module: module.clone() }));
            }
        }
        for image in self.boot_sources.read().iter().filter_map(Source::as_image) {
            if let Some(bytes) = image.find_class(module_name, name)? {
                return Ok(Some(Found { bytes, source: module.image_url(), module: module.clone() }));
            }
        }
        Ok(None)
    }

    fn search_class_path(&self, name: &[u8]) -> io::Result<Option<Found>> {
        for source in self.boot_sources.read().iter().filter(|source| source.as_image().is_none()) {
            if let Some(bytes) = source.find_class(name)? {
                let module = self.boot.unnamed_module().clone();
                return Ok(Some(Found { bytes, source: source.shared_location(), module }));
            }
        }
        Ok(None)
    }
}
