//! A ready-made hierarchy for tools that verify without a JVM.

use jvm_classfile::ClassFile;
use jvm_classfile::mutf8::to_string_lossy;
use rustc_hash::FxHashMap;

use crate::{Error, Hierarchy};

/// The longest chain of superclasses that [`Classes`] follows.
pub const MAX_HIERARCHY_DEPTH: usize = 1000;

/// Why [`Classes`] could not load a class. Each variant holds an internal name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// There is no file for the class, or the file defines another one.
    #[error("class {0} not found")]
    NotFound(String),
    /// The class's file does not parse.
    #[error("class {0} is malformed: {1}")]
    Malformed(String, jvm_classfile::Error),
    /// The class is its own superclass, or has more than [`MAX_HIERARCHY_DEPTH`].
    #[error("the superclasses of {0} do not end")]
    Circular(String),
}

/// The classes of one loader, fetched by a function and kept once parsed.
///
/// ```no_run
/// use jvm_classfile::{ClassFile, access, model};
/// use jvm_verifier::Classes;
///
/// let bytes = model::Class::new(61, access::PUBLIC, "Tea", "java/lang/Object")?.to_bytes()?;
/// let mut classes = Classes::new(|name: &str| std::fs::read(format!("classes/{name}.class")).ok());
/// classes.verify(&ClassFile::parse(bytes)?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Classes<B, F> {
    find: F,
    by_name: FxHashMap<Vec<u8>, usize>,
    /// Each file with the index of its superclass.
    loaded: Vec<(ClassFile<B>, Option<usize>)>,
}

impl<B: AsRef<[u8]>, F: FnMut(&str) -> Option<B>> Classes<B, F> {
    /// `find` returns the class file for an internal name, such as `java/lang/Object`.
    pub fn new(find: F) -> Self {
        Self { find, by_name: FxHashMap::default(), loaded: Vec::new() }
    }

    /// Verifies `class`, which `find` need not know.
    ///
    /// # Errors
    /// If the class is unsound, or a class that the verdict depends on is missing or malformed.
    pub fn verify(&mut self, class: &ClassFile<B>) -> Result<(), Error<LoadError>> {
        let superclass = class.super_name().map(|name| self.load(name)).transpose().map_err(Error::Hierarchy)?;
        crate::verify(class, &mut View { classes: self, current: class, superclass })
    }

    fn load(&mut self, name: &[u8]) -> Result<usize, LoadError> {
        let mut pending: Vec<ClassFile<B>> = Vec::new();
        let mut known = None;
        while let Some(next) = pending.last().map_or(Some(name), ClassFile::super_name) {
            known = self.by_name.get(next).copied();
            if known.is_some() {
                break;
            }
            if pending.len() > MAX_HIERARCHY_DEPTH || pending.iter().any(|file| file.name() == next) {
                return Err(LoadError::Circular(to_string_lossy(name).into()));
            }
            let text = to_string_lossy(next);
            let missing = || LoadError::NotFound(text.to_string());
            let file = ClassFile::parse((self.find)(&text).ok_or_else(missing)?);
            let file = file.map_err(|error| LoadError::Malformed(text.to_string(), error))?;
            if file.name() != next {
                return Err(missing());
            }
            pending.push(file);
        }
        for file in pending.into_iter().rev() {
            self.by_name.insert(file.name().to_vec(), self.loaded.len());
            self.loaded.push((file, known));
            known = Some(self.loaded.len() - 1);
        }
        Ok(self.by_name[name])
    }
}

struct View<'a, B, F> {
    classes: &'a mut Classes<B, F>,
    current: &'a ClassFile<B>,
    superclass: Option<usize>,
}

impl<B: AsRef<[u8]>, F: FnMut(&str) -> Option<B>> Hierarchy for View<'_, B, F> {
    /// An index into [`Classes::loaded`], or none for the current class.
    type Class = Option<usize>;
    type Bytes = B;
    type Error = LoadError;

    fn current(&self) -> Self::Class {
        None
    }

    fn load(&mut self, name: &[u8]) -> Result<Self::Class, LoadError> {
        self.classes.load(name).map(Some)
    }

    fn file<'a>(&'a self, class: &'a Self::Class) -> &'a ClassFile<B> {
        class.map_or(self.current, |index| &self.classes.loaded[index].0)
    }

    fn superclass(&self, class: &Self::Class) -> Option<Self::Class> {
        let Some(index) = *class else { return self.superclass.map(Some) };
        let parent = self.classes.loaded[index].1?;
        // A subclass of the current class has loaded a copy of it. The current class's own superclasses must not be
        // led back to it, and they were loaded no later than its direct superclass.
        let is_copy = self.classes.loaded[parent].0.name() == self.current.name() && Some(index) > self.superclass;
        Some((!is_copy).then_some(parent))
    }

    fn same_loader(&self, _: &Self::Class) -> bool {
        true
    }
}
