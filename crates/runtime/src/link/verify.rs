//! Running the verifier on a loaded class.

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_verifier::{Error, ErrorKind, Hierarchy};

use super::archive::archive;
use super::define::require_class;
use crate::throw::{CLASS_FORMAT_ERROR, VERIFY_ERROR};
use crate::{Cause, ClassRef, Result, Thread, Thrown, release, throw};

/// The classes that `class`'s loader sees. That loader keeps them all alive.
struct View<'t> {
    thread: &'t mut Thread,
    class: ClassRef,
    loaded: Vec<(Vec<u8>, ClassRef)>,
}

/// JVMS §4.10.
pub(crate) fn verify_class(thread: &mut Thread, class: ClassRef) -> Result<()> {
    let Some(file) = class.file() else { return Ok(()) };
    let Some(archive) = archive() else { return verify_file(thread, class, file) };
    if !archive.is_verified(thread, class)? {
        archive.verified(class, run_verifier(thread, class, file)?);
    }
    Ok(())
}

/// Verifies `file` as the class file of `class`.
pub(crate) fn verify_file(thread: &mut Thread, class: ClassRef, file: &ClassFile<Bytes>) -> Result<()> {
    run_verifier(thread, class, file).map(drop)
}

/// Returns the names that the verifier has asked for, and their classes.
fn run_verifier(thread: &mut Thread, class: ClassRef, file: &ClassFile<Bytes>) -> Result<Vec<(Vec<u8>, ClassRef)>> {
    let mut view = View { thread, class, loaded: Vec::new() };
    jvm_verifier::verify(file, &mut view).map(|()| view.loaded).map_err(|error| match error {
        Error::Hierarchy(thrown) => thrown,
        Error::Verify(error) if error.kind() == ErrorKind::ClassFormat => {
            throw::new(thread, &CLASS_FORMAT_ERROR, &error.to_string())
        }
        Error::Verify(error) => throw::new(thread, &VERIFY_ERROR, &error.to_string()),
    })
}

impl Hierarchy for View<'_> {
    type Class = ClassRef;
    type Bytes = Bytes;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassRef> {
        let class = require_class(self.thread, self.class.definition().loader(), name, Cause::Verification)?;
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
        release().feature
    }
}
