//! Running the verifier on a loaded class.

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_verifier::{Error, ErrorKind, Hierarchy};

use crate::archive::archive;
use crate::exceptions::{CLASS_FORMAT_ERROR, VERIFY_ERROR};
use crate::{Cause, ClassRef, Result, Thread, Thrown};

/// The classes that `class`'s loader sees. That loader keeps them all alive.
struct View<'t> {
    thread: &'t mut Thread,
    class: ClassRef,
    loaded: Vec<(Vec<u8>, ClassRef)>,
}

impl Thread {
    /// JVMS §4.10.
    pub(crate) fn verify_class(&mut self, class: ClassRef) -> Result<()> {
        let Some(file) = class.file() else { return Ok(()) };
        let Some(archive) = archive() else { return self.verify_file(class, file) };
        if !archive.is_verified(self, class)? {
            archive.verified(class, self.run_verifier(class, file)?);
        }
        Ok(())
    }

    /// Verifies `file` as the class file of `class`.
    pub(crate) fn verify_file(&mut self, class: ClassRef, file: &ClassFile<Bytes>) -> Result<()> {
        self.run_verifier(class, file).map(drop)
    }

    /// Returns the names that the verifier has asked for, and their classes.
    fn run_verifier(&mut self, class: ClassRef, file: &ClassFile<Bytes>) -> Result<Vec<(Vec<u8>, ClassRef)>> {
        let mut view = View { thread: self, class, loaded: Vec::new() };
        jvm_verifier::verify(file, &mut view).map(|()| view.loaded).map_err(|error| match error {
            Error::Hierarchy(thrown) => thrown,
            Error::Verify(error) if error.kind() == ErrorKind::ClassFormat => {
                self.throw_new(&CLASS_FORMAT_ERROR, &error.to_string())
            }
            Error::Verify(error) => self.throw_new(&VERIFY_ERROR, &error.to_string()),
        })
    }
}

impl Hierarchy for View<'_> {
    type Class = ClassRef;
    type Bytes = Bytes;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassRef> {
        let class = self.thread.require_class(self.class.definition().loader(), name, Cause::Verification)?;
        self.loaded.push((name.to_vec(), class));
        Ok(class)
    }

    fn file<'a>(&'a self, class: &'a ClassRef) -> &'a ClassFile<Bytes> {
        class.file().expect("the verifier loads no arrays")
    }

    fn superclass(&self, class: &ClassRef) -> Option<ClassRef> {
        class.superclass()
    }

    fn same_loader(&self, class: &ClassRef) -> bool {
        class.definition().loader() == self.class.definition().loader()
    }

    fn hidden_name(&self) -> Option<&[u8]> {
        self.class.is_hidden().then(|| self.class.name())
    }

    fn release(&self) -> u16 {
        crate::release::release().feature
    }
}
