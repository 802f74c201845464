//! An owned constant pool.

use std::fmt;

use super::codec::Encoder;
use crate::reader::Reader;
use crate::{Constant, ConstantPool, Error, ErrorKind, MemberKind, Result, mutf8, tag};

/// Constants that can be added to and replaced. They are kept encoded in one buffer, and read through [`Self::view`].
///
/// The methods that find or add a constant search the whole pool; [`Self::push`] does not.
#[derive(Clone)]
pub struct Pool {
    /// No constant starts at offset zero, which marks an unusable slot.
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { bytes: vec![0], offsets: vec![0] }
    }
}

impl Pool {
    pub(super) fn from_parts(bytes: &[u8], offsets: Vec<u32>) -> Self {
        Self { bytes: bytes.to_vec(), offsets }
    }

    /// The constants, for reading.
    pub fn view(&self) -> ConstantPool<'_> {
        ConstantPool { file: &self.bytes, offsets: &self.offsets }
    }

    /// The index of the first `Utf8` constant that is not [valid](mutf8::is_valid).
    pub fn malformed_text(&self) -> Option<u16> {
        if self.texts_are_plain() {
            return None;
        }
        let is_malformed = |&index: &u16| self.view().utf8(index).is_ok_and(|text| !mutf8::is_valid(text));
        (1..self.offsets.len() as u16).find(is_malformed)
    }

    /// Appends a constant, and returns its index.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn push(&mut self, constant: Constant) -> Result<u16> {
        let encoded = encode(constant)?;
        self.push_encoded(&encoded)
    }

    /// Replaces the constant at `index` with one that takes as many slots.
    ///
    /// # Errors
    /// If `index` names no constant, or one that takes another number of slots.
    pub fn set(&mut self, index: u16, constant: Constant) -> Result<()> {
        if slots(self.view().get(index)?.tag()) != slots(constant.tag()) {
            return Err(Error::new(ErrorKind::ConstantIndex(index), self.view().offset(index)));
        }
        self.offsets[usize::from(index)] = self.store(&encode(constant)?)?;
        Ok(())
    }

    /// Finds or adds a constant.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn intern(&mut self, constant: Constant) -> Result<u16> {
        let encoded = encode(constant)?;
        match self.offsets.iter().position(|&offset| offset != 0 && self.bytes[offset as usize..].starts_with(&encoded))
        {
            Some(index) => Ok(index as u16),
            None => self.push_encoded(&encoded),
        }
    }

    /// Finds or adds a `Utf8` constant.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn utf8(&mut self, text: &str) -> Result<u16> {
        self.intern(Constant::Utf8(&mutf8::from_str(text)))
    }

    /// Finds or adds a `Class` constant.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn class(&mut self, name: &str) -> Result<u16> {
        let name = self.utf8(name)?;
        self.intern(Constant::Class(name))
    }

    /// Finds or adds a `String` constant.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn string(&mut self, text: &str) -> Result<u16> {
        let text = self.utf8(text)?;
        self.intern(Constant::String(text))
    }

    /// Finds or adds a `NameAndType` constant.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> Result<u16> {
        let (name, descriptor) = (self.utf8(name)?, self.utf8(descriptor)?);
        self.intern(Constant::NameAndType { name, descriptor })
    }

    /// Finds or adds a reference to a field or method.
    ///
    /// # Errors
    /// If the pool is full, or a text is too long for a constant.
    pub fn member_ref(&mut self, kind: MemberKind, class: &str, name: &str, descriptor: &str) -> Result<u16> {
        let (class, name_and_type) = (self.class(class)?, self.name_and_type(name, descriptor)?);
        self.intern(match kind {
            MemberKind::Field => Constant::FieldRef { class, name_and_type },
            MemberKind::Method => Constant::MethodRef { class, name_and_type },
            MemberKind::InterfaceMethod => Constant::InterfaceMethodRef { class, name_and_type },
        })
    }

    pub(super) fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.count::<u16>(self.offsets.len())?;
        self.entries().try_for_each(|entry| output.raw(entry))
    }

    /// If the numbers in the constants account for every special byte of the buffer, the texts have none. That is
    /// quicker than a loop over each text, whose length cannot be predicted.
    fn texts_are_plain(&self) -> bool {
        /// By tag, the bytes that follow it and are not text.
        const NUMBER_BYTES: [u8; 21] = [0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2];
        let (mut start, mut in_numbers) = (self.bytes.len(), 0);
        for offset in self.offsets.iter().filter(|&&offset| offset != 0).map(|&offset| offset as usize) {
            start = start.min(offset);
            let size = NUMBER_BYTES[usize::from(self.bytes[offset])];
            in_numbers += mutf8::count_special_in_prefix(&self.bytes[offset + 1..], size.into());
        }
        in_numbers == mutf8::count_special(&self.bytes[start..])
    }

    /// The encoding of each constant.
    fn entries(&self) -> impl Iterator<Item = &[u8]> {
        self.offsets.iter().filter(|&&offset| offset != 0).filter_map(|&offset| {
            let mut reader = Reader::at(&self.bytes, offset as usize);
            Constant::read(&mut reader).ok()?;
            self.bytes.get(offset as usize..reader.offset())
        })
    }

    fn push_encoded(&mut self, encoded: &[u8]) -> Result<u16> {
        let index = self.offsets.len();
        let count = u16::try_from(index + slots(encoded[0])).map_err(|_| Error::new(ErrorKind::TooLarge, 8))?;
        let offset = self.store(encoded)?;
        self.offsets.push(offset);
        self.offsets.resize(count.into(), 0);
        Ok(index as u16)
    }

    fn store(&mut self, encoded: &[u8]) -> Result<u32> {
        let offset = u32::try_from(self.bytes.len()).map_err(|_| Error::new(ErrorKind::TooLarge, 8))?;
        self.bytes.extend_from_slice(encoded);
        Ok(offset)
    }
}

impl PartialEq for Pool {
    fn eq(&self, other: &Self) -> bool {
        self.entries().eq(other.entries())
    }
}

impl Eq for Pool {}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.view().iter()).finish()
    }
}

fn slots(tag: u8) -> usize {
    1 + usize::from(matches!(tag, tag::LONG | tag::DOUBLE))
}

fn encode(constant: Constant) -> Result<Vec<u8>> {
    use Constant::*;
    let mut output = Encoder { bytes: vec![constant.tag()] };
    match constant {
        Utf8(text) => output.count::<u16>(text.len()).and_then(|()| output.raw(text)),
        Integer(value) => output.fixed(value),
        Float(value) => output.fixed(value),
        Long(value) => output.fixed(value),
        Double(value) => output.fixed(value),
        Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => output.fixed(text),
        FieldRef { class: first, name_and_type: second }
        | MethodRef { class: first, name_and_type: second }
        | InterfaceMethodRef { class: first, name_and_type: second }
        | NameAndType { name: first, descriptor: second }
        | Dynamic { bootstrap: first, name_and_type: second }
        | InvokeDynamic { bootstrap: first, name_and_type: second } => output.fixed((first, second)),
        MethodHandle { kind, reference } => output.fixed((kind, reference)),
    }?;
    Ok(output.bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_malformed_text_among_any_numbers() -> Result<()> {
        use Constant::*;
        let (member, handle) =
            (FieldRef { class: 0x80, name_and_type: 0xFF01 }, MethodHandle { kind: 0, reference: 1 });
        let long_text = [b'a'; 0x180];
        for other in [Integer(0), Float(-1.0), Long(-1), Double(0.5), Class(0x100), member, handle, Utf8(&long_text)] {
            let mut pool = Pool::default();
            let first = pool.utf8("first")?;
            pool.push(other)?;
            let last = pool.utf8("last")?;
            pool.push(other)?;
            assert!(pool.texts_are_plain(), "{other:?}");
            for index in [first, last] {
                for (text, is_valid) in [(&b"a\0"[..], false), (b"\x80", false), ("é".as_bytes(), true), (b"", true)] {
                    let mut pool = pool.clone();
                    pool.set(index, Utf8(text))?;
                    assert_eq!(pool.malformed_text(), (!is_valid).then_some(index), "{other:?} {text:?}");
                }
            }
        }
        Ok(())
    }
}
