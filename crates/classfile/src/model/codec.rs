//! One definition of each structure serves both reading and writing.

use std::io::Cursor;

use binrw::{BinWrite, Endian};

use super::{MAX_ANNOTATION_DEPTH, Owner};
use crate::reader::Reader;
use crate::{ConstantPool, Error, ErrorKind, Record, Result};

pub(super) struct Decoder<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) pool: ConstantPool<'a>,
    pub(super) major: u16,
    /// What the next attribute belongs to.
    pub(super) owner: Owner,
    /// Whether a malformed attribute is kept as bytes.
    pub(super) lenient: bool,
    pub(super) depth: usize,
}

impl Decoder<'_> {
    #[inline]
    pub(super) fn get<T: Codec>(&mut self) -> Result<T> {
        T::decode(self)
    }

    #[inline]
    pub(super) fn items<T: Codec>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut items = reserve(count);
        for _ in 0..count {
            items.push(self.get()?);
        }
        Ok(items)
    }

    /// Reads a one-byte count and that many items.
    pub(super) fn short_list<T: Codec>(&mut self) -> Result<Vec<T>> {
        let count = self.reader.u8()?;
        self.items(count.into())
    }

    /// Reads something that contains element values.
    pub(super) fn nested<T: Codec>(&mut self) -> Result<T> {
        if self.depth >= MAX_ANNOTATION_DEPTH {
            return Err(self.reader.error(ErrorKind::TooDeep));
        }
        self.depth += 1;
        let item = self.get();
        self.depth -= 1;
        item
    }

    /// The byte just read is not a known tag.
    pub(super) fn bad_tag(&self, tag: u8) -> Error {
        Error::new(ErrorKind::Tag(tag), self.reader.offset() - 1)
    }
}

/// A count alone must not claim much memory.
#[inline]
pub(super) fn reserve<T>(count: usize) -> Vec<T> {
    Vec::with_capacity(count.min(256))
}

/// Unlike `push`, this makes room first, so the item is built in place.
#[inline(always)]
pub(super) fn append<T>(list: &mut Vec<T>, item: impl FnOnce() -> T) {
    list.extend(std::iter::once_with(item));
}

#[derive(Default)]
pub(super) struct Encoder {
    pub(super) bytes: Vec<u8>,
}

impl Encoder {
    pub(super) fn put(&mut self, item: &impl Codec) -> Result<()> {
        item.encode(self)
    }

    /// Writes a number or a fixed record.
    pub(super) fn fixed(&mut self, value: impl for<'a> BinWrite<Args<'a> = ()>) -> Result<()> {
        let (position, error) = (self.bytes.len() as u64, self.too_large());
        let mut cursor = Cursor::new(&mut self.bytes);
        cursor.set_position(position);
        value.write_options(&mut cursor, Endian::Big, ()).map_err(|_| error)
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// Writes `count` as an `N`, if it fits.
    pub(super) fn count<N: TryFrom<usize> + for<'a> BinWrite<Args<'a> = ()>>(&mut self, count: usize) -> Result<()> {
        self.fixed(N::try_from(count).map_err(|_| self.too_large())?)
    }

    pub(super) fn items(&mut self, items: &[impl Codec]) -> Result<()> {
        items.iter().try_for_each(|item| self.put(item))
    }

    pub(super) fn short_list(&mut self, items: &[impl Codec]) -> Result<()> {
        self.count::<u8>(items.len())?;
        self.items(items)
    }

    /// Writes what `content` writes, behind its four-byte length.
    pub(super) fn sized(&mut self, content: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.fixed(0u32)?;
        let start = self.bytes.len();
        content(self)?;
        let length = u32::try_from(self.bytes.len() - start).map_err(|_| self.too_large())?;
        self.bytes[start - 4..start].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }

    pub(super) fn too_large(&self) -> Error {
        Error::new(ErrorKind::TooLarge, self.bytes.len())
    }
}

pub(super) trait Codec: Sized {
    fn decode(input: &mut Decoder) -> Result<Self>;

    fn encode(&self, output: &mut Encoder) -> Result<()>;

    #[inline]
    fn decode_list(input: &mut Decoder) -> Result<Vec<Self>> {
        let count = input.reader.u16()?;
        input.items(count.into())
    }
}

impl<T: Record + Copy + for<'a> BinWrite<Args<'a> = ()>> Codec for T {
    #[inline]
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.reader.take(T::SIZE).map(<T as Record>::decode)
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.fixed(*self)
    }

    #[inline]
    fn decode_list(input: &mut Decoder) -> Result<Vec<Self>> {
        let count = usize::from(input.reader.u16()?);
        Ok(input.reader.take(count * T::SIZE)?.chunks_exact(T::SIZE).map(<T as Record>::decode).collect())
    }
}

/// A two-byte count and that many items.
impl<T: Codec> Codec for Vec<T> {
    #[inline]
    fn decode(input: &mut Decoder) -> Result<Self> {
        T::decode_list(input)
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.count::<u16>(self.len())?;
        output.items(self)
    }
}

/// Declares a structure whose fields follow one another in the file.
macro_rules! structure {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Codec for $name {
            #[inline]
            fn decode(input: &mut Decoder) -> Result<Self> {
                Ok(Self { $($field: input.get()?,)* })
            }

            fn encode(&self, output: &mut Encoder) -> Result<()> {
                $(output.put(&self.$field)?;)*
                Ok(())
            }
        }
    };
}
pub(super) use structure;
