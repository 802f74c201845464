//! Reading `java.lang.String` objects.

use std::borrow::Cow;

use jvm_classfile::mutf8;

use super::known_field::{KnownField, Reference};
use super::obj::Obj;
use crate::meta::STRING;
use crate::release;

pub(crate) static VALUE: KnownField<Reference> = KnownField::new(&STRING, "value");

pub(crate) static CODER: KnownField<i8> = KnownField::new(&STRING, "coder");

pub(crate) const LATIN1: i8 = 0;

pub(crate) const UTF16: i8 = 1;

/// A string's coder and bytes. Text that fits Latin-1 is always stored so, or never, which makes the form canonical.
pub(crate) type Contents<'a> = (i8, &'a [u8]);

impl<'t> Obj<'t> {
    #[inline]
    pub(crate) fn contents(self) -> Contents<'t> {
        let value = self.get_ref(&VALUE);
        // SAFETY: the library never writes a string's array. The units of a `char[]` are read as their bytes.
        unsafe {
            if release().compact_strings {
                return (self.get(&CODER), value.map_or(&[], |value| value.as_slice()));
            }
            let units: &[u16] = value.map_or(&[], |value| value.as_slice());
            (UTF16, std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)))
        }
    }

    /// A `String`'s length in UTF-16 units.
    pub fn string_length(self) -> usize {
        let (coder, bytes) = self.contents();
        bytes.len() >> coder
    }

    /// A range of a `String`'s UTF-16 units.
    pub fn string_units(self, range: std::ops::Range<usize>) -> Vec<u16> {
        match self.contents() {
            (LATIN1, bytes) => bytes[range].iter().map(|&byte| byte.into()).collect(),
            (_, bytes) => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        }
    }

    pub fn to_utf16(self) -> Vec<u16> {
        self.string_units(0..self.string_length())
    }

    /// A `String` in modified UTF-8, as class files and JNI have it.
    pub fn mutf8(self) -> Cow<'t, [u8]> {
        let is_plain = |bytes: &[u8]| bytes.iter().fold(true, |is_plain, &byte| is_plain & (byte as i8 > 0));
        match self.contents() {
            (LATIN1, bytes) if is_plain(bytes) => bytes.into(),
            _ => mutf8::from_utf16(&self.to_utf16()).into(),
        }
    }

    pub fn to_mutf8(self) -> Vec<u8> {
        self.mutf8().into_owned()
    }

    /// A `String`'s text, with unpaired surrogates replaced.
    pub fn to_text(self) -> String {
        String::from_utf16_lossy(&self.to_utf16())
    }
}
