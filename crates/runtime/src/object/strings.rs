//! Reading `java.lang.String` objects.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;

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
    #[inline(always)]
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
    #[inline]
    pub fn string_length(self) -> usize {
        let (coder, bytes) = self.contents();
        bytes.len() >> coder
    }

    /// A range of a `String`'s UTF-16 units.
    pub fn string_units(self, range: Range<usize>) -> Vec<u16> {
        let mut units = Vec::with_capacity(range.len());
        self.read_units(range.start, &mut units.spare_capacity_mut()[..range.len()]);
        // SAFETY: that many have been written.
        unsafe { units.set_len(range.len()) };
        units
    }

    /// Fills `units` with those of a `String`, from index `start`.
    #[inline]
    pub fn read_units(self, start: usize, units: &mut [MaybeUninit<u16>]) {
        let range = start..start + units.len();
        match self.contents() {
            (LATIN1, bytes) => {
                for (unit, &byte) in units.iter_mut().zip(&bytes[range]) {
                    unit.write(byte.into());
                }
            }
            (_, bytes) => {
                for (unit, &pair) in units.iter_mut().zip(&bytes.as_chunks().0[range]) {
                    unit.write(u16::from_ne_bytes(pair));
                }
            }
        }
    }

    /// A range of a `String`, if it is stored as its modified UTF-8.
    #[inline]
    pub fn plain_text(self, range: Range<usize>) -> Option<&'t [u8]> {
        let (LATIN1, bytes) = self.contents() else { return None };
        Some(&bytes[range]).filter(|bytes| bytes.iter().fold(true, |is_plain, &byte| is_plain & (byte as i8 > 0)))
    }

    pub fn to_utf16(self) -> Vec<u16> {
        self.string_units(0..self.string_length())
    }

    /// A `String` in modified UTF-8, as class files and JNI have it.
    pub fn mutf8(self) -> Cow<'t, [u8]> {
        self.mutf8_of(0..self.string_length())
    }

    /// The same for a range of its units.
    #[inline]
    pub fn mutf8_of(self, range: Range<usize>) -> Cow<'t, [u8]> {
        self.plain_text(range.clone()).map_or_else(|| mutf8::from_utf16(&self.string_units(range)).into(), Cow::from)
    }

    pub fn to_mutf8(self) -> Vec<u8> {
        self.mutf8().into_owned()
    }

    /// A `String`'s text, with unpaired surrogates replaced.
    pub fn to_text(self) -> String {
        String::from_utf16_lossy(&self.to_utf16())
    }
}
