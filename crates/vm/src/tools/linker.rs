//! Loads and links classes as the VM would, with no Java code running.

use std::collections::HashMap;

use jvm_classfile::{ClassFile, mutf8};
use jvm_loader::{
    Bytes, Cause, Class, Definition, ErrorKind, Host, LinkError, Loader, LoaderOptions, Registry, Source, ThreadId,
};
use jvm_verifier::Hierarchy;

use super::contents::Entry;

/// Classes by name.
pub(super) type Index<'a> = HashMap<&'a [u8], &'a Entry>;

pub(super) enum Problem {
    /// A class that is needed is nowhere to be found.
    Missing(String),
    Invalid(LinkError),
}

pub(super) struct Linker<'a> {
    registry: &'a Registry,
    /// The JDK's image, and the loader of its modules other than `java.base`.
    platform: (Option<Source>, Loader),
    class_path: Vec<Source>,
    /// Where the present application loader looks first, in order.
    indices: Vec<&'a Index<'a>>,
}

impl<'a> Linker<'a> {
    pub(super) fn new(registry: &'a Registry, image: Option<Source>, class_path: Vec<Source>) -> Linker<'a> {
        let options = LoaderOptions { builtin: true, trusted: true, ..LoaderOptions::default() };
        let platform = (image, registry.new_loader("'platform'".into(), options));
        Linker { registry, platform, class_path, indices: Vec::new() }
    }

    /// Links `entries` in a new loader that finds classes in `indices`, then in the JDK, then on the class path.
    pub(super) fn link_all(
        &mut self,
        entries: &[&Entry],
        indices: Vec<&'a Index<'a>>,
        mut report: impl FnMut(&Entry, Result<(), Problem>),
    ) {
        let (registry, parent) = (self.registry, Some(self.platform.1.clone()));
        let loader =
            registry.new_loader("'app'".into(), LoaderOptions { builtin: true, parent, ..LoaderOptions::default() });
        self.indices = indices;
        for entry in entries {
            let loaded = entry.name.as_ref().and_then(|name| registry.find_loaded(&loader, name));
            let class = match loaded.filter(|class| class.loader() == &loader) {
                Some(class) => Ok(class),
                None => self.define(&loader, entry.name.as_deref(), entry.bytes.clone()),
            };
            report(entry, class.and_then(|class| registry.link(self, &class)));
        }
        registry.unload(&[], &[loader]);
    }

    fn define(&mut self, loader: &Loader, name: Option<&[u8]>, bytes: Bytes) -> Result<Class, Problem> {
        self.registry.define(self, loader, Definition { name, bytes, ..Definition::default() })
    }
}

fn search(sources: &[Source], name: &[u8]) -> Result<Option<Bytes>, Problem> {
    sources.iter().find_map(|source| source.find_class(name).transpose()).transpose().map_err(|error| {
        let message = format!("{} ({error})", mutf8::to_string_lossy(name));
        Problem::Invalid(LinkError::new(ErrorKind::NoClassDefFound, message))
    })
}

impl Host for Linker<'_> {
    type Error = Problem;

    fn thread(&self) -> ThreadId {
        ThreadId(1)
    }

    fn raise(&mut self, error: LinkError) -> Problem {
        Problem::Invalid(error)
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<Class>, Problem> {
        let is_platform = loader == &self.platform.1;
        let own = self.indices.iter().find_map(|index| index.get(name));
        if let Some(entry) = own.filter(|_| !is_platform && !name.starts_with(b"java/")) {
            return self.define(loader, Some(name), entry.bytes.clone()).map(Some);
        }
        let registry = self.registry;
        let parent = loader.parent().unwrap_or(registry.boot_loader());
        if let Some(class) = registry.load(self, parent, name, Cause::Verification)? {
            return Ok(Some(class));
        }
        let found = search(if is_platform { self.platform.0.as_slice() } else { &self.class_path }, name)?;
        found.map(|bytes| self.define(loader, Some(name), bytes)).transpose()
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<Problem>) -> Problem {
        cause.unwrap_or_else(|| Problem::Missing(jvm_classfile::descriptor::binary_name(name)))
    }

    fn verify(&mut self, class: &Class) -> Result<(), Problem> {
        let Some(file) = class.file().filter(|_| class.loader() != &self.platform.1) else { return Ok(()) };
        jvm_verifier::verify(file, &mut View { linker: self, class }).map_err(|error| match error {
            jvm_verifier::Error::Hierarchy(problem) => problem,
            jvm_verifier::Error::Verify(error) => {
                let is_format = error.kind() == jvm_verifier::ErrorKind::ClassFormat;
                let kind = if is_format { ErrorKind::ClassFormat } else { ErrorKind::Verify };
                Problem::Invalid(LinkError::new(kind, error.to_string()))
            }
        })
    }

    fn class_created(&mut self, _: &Class, _: usize) -> Result<(), Problem> {
        Ok(())
    }

    fn class_defined(&mut self, _: &Class) -> Result<(), Problem> {
        Ok(())
    }

    fn prepare(&mut self, _: &Class) -> Result<(), Problem> {
        unreachable!("linking initialises nothing")
    }

    fn run_initializer(&mut self, _: &Class) -> Result<(), Problem> {
        unreachable!("linking initialises nothing")
    }

    fn initialization_ended(&mut self, _: &Class, _: Option<&Problem>) {}

    fn initialization_failed_earlier(&mut self, _: &Class) -> Problem {
        unreachable!("linking initialises nothing")
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }

    fn dismiss(&mut self, problem: Problem) -> Result<String, Problem> {
        Err(problem)
    }
}

/// The classes that `class`'s loader sees.
struct View<'l, 'a> {
    linker: &'l mut Linker<'a>,
    class: &'l Class,
}

impl Hierarchy for View<'_, '_> {
    type Class = Class;
    type Bytes = Bytes;
    type Error = Problem;

    fn current(&self) -> Class {
        self.class.clone()
    }

    fn load(&mut self, name: &[u8]) -> Result<Class, Problem> {
        let class = self.linker.registry.load(self.linker, self.class.loader(), name, Cause::Verification)?;
        class.ok_or_else(|| self.linker.missing_class(name, None))
    }

    fn file<'c>(&'c self, class: &'c Class) -> &'c ClassFile<Bytes> {
        class.file().expect("the verifier loads no arrays")
    }

    fn superclass(&self, class: &Class) -> Option<Class> {
        class.superclass().cloned()
    }

    fn same_loader(&self, class: &Class) -> bool {
        class.loader() == self.class.loader()
    }

    fn release(&self) -> u16 {
        self.linker.registry.release()
    }
}
