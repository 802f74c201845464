//! Bounds-checked big-endian reads.

use std::marker::PhantomData;

use crate::{Error, ErrorKind, Result};

/// A cursor whose position is an offset into the class file, so that errors can report it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    end: usize,
}

impl<'a> Reader<'a> {
    /// Reads `data`, which lies at `offset` in its file.
    #[inline]
    pub(crate) fn new(data: &'a [u8], offset: usize) -> Self {
        Self { rest: data, end: offset + data.len() }
    }

    /// Reads `file` from `offset` on.
    #[inline]
    pub(crate) fn at(file: &'a [u8], offset: usize) -> Self {
        Self { rest: file.get(offset..).unwrap_or_default(), end: file.len() }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn error(&self, kind: ErrorKind) -> Error {
        Error::new(kind, self.offset())
    }

    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let (head, rest) = self.rest.split_at_checked(length).ok_or_else(|| self.error(ErrorKind::Truncated))?;
        self.rest = rest;
        Ok(head)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or_else(|| self.error(ErrorKind::Truncated))?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub(crate) fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Reads a two-byte count and that many records.
    #[inline]
    pub(crate) fn table<T: Record>(&mut self) -> Result<Table<'a, T>> {
        let count = self.u16()?;
        self.records(count.into())
    }

    #[inline]
    pub(crate) fn records<T: Record>(&mut self, count: usize) -> Result<Table<'a, T>> {
        Ok(Table { data: self.take(count.saturating_mul(T::SIZE))?, record: PhantomData })
    }

    #[inline]
    pub(crate) fn skip_attributes(&mut self) -> Result<()> {
        for _ in 0..self.u16()? {
            let [_, _, length @ ..] = self.array::<6>()?;
            self.take(u32::from_be_bytes(length) as usize)?;
        }
        Ok(())
    }
}

/// The two-byte value at `offset`, or zero past the end.
#[inline]
pub(crate) fn u16_at(data: &[u8], offset: usize) -> u16 {
    data.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u16::from_be_bytes(*bytes))
}

/// A table entry of fixed size.
pub trait Record: Sized {
    /// Its size in the class file.
    const SIZE: usize;

    /// Decodes the first [`Self::SIZE`] bytes. Missing bytes read as zero.
    fn decode(data: &[u8]) -> Self;
}

impl Record for u8 {
    const SIZE: usize = 1;

    #[inline]
    fn decode(data: &[u8]) -> Self {
        data.first().copied().unwrap_or(0)
    }
}

impl Record for u16 {
    const SIZE: usize = 2;

    #[inline]
    fn decode(data: &[u8]) -> Self {
        u16_at(data, 0)
    }
}

/// Declares a record of two-byte fields.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, binrw::BinRead, binrw::BinWrite)]
        #[brw(big)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u16,)*
        }

        impl $crate::Record for $name {
            const SIZE: usize = 2 * [$(stringify!($field)),*].len();

            #[inline]
            fn decode(data: &[u8]) -> Self {
                binrw::BinRead::read(&mut std::io::Cursor::new(data)).unwrap_or_default()
            }
        }
    };
}
pub(crate) use record;

/// Records that are decoded as they are visited.
#[derive(Clone, Debug)]
pub struct Table<'a, T> {
    data: &'a [u8],
    record: PhantomData<T>,
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self { data: &[], record: PhantomData }
    }
}

impl<T: Record> Table<'_, T> {
    /// The record at `index` among those not yet visited.
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        self.data.get(index.checked_mul(T::SIZE)?..)?.get(..T::SIZE).map(T::decode)
    }

    /// Whether no record is left.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }
}

impl<T: Record> Iterator for Table<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let (head, rest) = self.data.split_at_checked(T::SIZE)?;
        self.data = rest;
        Some(T::decode(head))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.data.len() / T::SIZE;
        (count, Some(count))
    }
}

impl<T: Record> ExactSizeIterator for Table<'_, T> {}
