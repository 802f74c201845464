//! The annotations of a redefined class, for reflection.
//!
//! Reflection parses an attribute's bytes with the class's one `ConstantPool`, which is that of its first version. So the
//! constants that a later version's bytes name are renumbered.

use std::borrow::Cow;

use jvm_classfile::Attributes;
use jvm_runtime::ClassRef;

/// Deeper annotations are left as they are from there on, like malformed ones.
const MAX_DEPTH: usize = 256;

/// The annotation attribute `name` among `attributes`, which are from the class file of `version`.
pub(super) fn attribute_bytes<'a>(
    version: ClassRef,
    attributes: &Attributes<'a>,
    name: &[u8],
) -> Option<Cow<'a, [u8]>> {
    let (class, bytes) = (ClassRef::of(version.definition()), attributes.get(name)?);
    if class == version {
        return Some(bytes.into());
    }
    let mut bytes = bytes.to_vec();
    // Malformed bytes are for the library's parser to report.
    Cursor { rest: &mut bytes, renumber: &|index| class.lasting_index(version, index).unwrap_or(0) }.attribute(name);
    Some(bytes.into())
}

struct Cursor<'a> {
    rest: &'a mut [u8],
    renumber: &'a dyn Fn(u16) -> u16,
}

impl<'a> Cursor<'a> {
    fn attribute(&mut self, name: &[u8]) -> Option<()> {
        match name {
            b"AnnotationDefault" => self.value(0),
            b"RuntimeVisibleParameterAnnotations" => (0..self.byte()?).try_for_each(|_| self.annotations()),
            b"RuntimeVisibleTypeAnnotations" => {
                (0..self.count()?).try_for_each(|_| self.target().and_then(|()| self.annotation(0)))
            }
            _ => self.annotations(),
        }
    }

    /// JVMS §4.7.16
    fn annotations(&mut self) -> Option<()> {
        (0..self.count()?).try_for_each(|_| self.annotation(0))
    }

    fn annotation(&mut self, depth: usize) -> Option<()> {
        self.constant()?;
        (0..self.count()?).try_for_each(|_| self.constant().and_then(|()| self.value(depth)))
    }

    /// JVMS §4.7.16.1
    fn value(&mut self, depth: usize) -> Option<()> {
        match self.byte().filter(|_| depth < MAX_DEPTH)? {
            b'@' => self.annotation(depth + 1),
            b'[' => (0..self.count()?).try_for_each(|_| self.value(depth + 1)),
            b'e' => self.constant().and_then(|()| self.constant()),
            _ => self.constant(),
        }
    }

    /// JVMS §4.7.20: a target outside code, and its type path.
    fn target(&mut self) -> Option<()> {
        let size = match self.byte()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 => 2,
            _ => return None,
        };
        self.take(size)?;
        let steps = self.byte()?;
        self.take(2 * usize::from(steps)).map(drop)
    }

    fn constant(&mut self) -> Option<()> {
        let index = self.take(2)?;
        index.copy_from_slice(&(self.renumber)(u16::from_be_bytes([index[0], index[1]])).to_be_bytes());
        Some(())
    }

    fn count(&mut self) -> Option<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    fn byte(&mut self) -> Option<u8> {
        self.take(1).map(|bytes| bytes[0])
    }

    fn take(&mut self, size: usize) -> Option<&'a mut [u8]> {
        self.rest.split_off_mut(..size)
    }
}
