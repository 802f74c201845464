//! Lazy views of attributes (JVMS §4.7).
//!
//! A record's fields are constant pool indices unless they say otherwise.

use crate::reader::{Reader, record};
use crate::{ClassFile, ConstantPool, Member, Record, Result, Table};

/// An attribute that has not been decoded.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attribute<'a> {
    /// The pool index of the name.
    pub name_index: u16,
    /// The name.
    pub name: &'a [u8],
    /// The content, after the name and length.
    pub data: &'a [u8],
    /// The offset of the content in the class file.
    pub offset: usize,
}

impl<'a> Attribute<'a> {
    #[inline]
    pub(crate) fn read(pool: ConstantPool<'a>, reader: &mut Reader<'a>) -> Result<Self> {
        let (name_index, length) = (reader.u16()?, reader.u32()?);
        let offset = reader.offset();
        let data = reader.take(length as usize)?;
        Ok(Self { name_index, name: pool.utf8(name_index).unwrap_or_default(), data, offset })
    }

    #[inline]
    pub(crate) fn reader(&self) -> Reader<'a> {
        Reader::new(self.data, self.offset)
    }
}

/// The attributes of a class, member, record component or method body.
#[derive(Clone, Debug)]
pub struct Attributes<'a> {
    pool: ConstantPool<'a>,
    pub(crate) reader: Reader<'a>,
    remaining: u16,
}

impl<'a> Iterator for Attributes<'a> {
    type Item = Attribute<'a>;

    #[inline]
    fn next(&mut self) -> Option<Attribute<'a>> {
        let remaining = std::mem::take(&mut self.remaining).checked_sub(1)?;
        let attribute = Attribute::read(self.pool, &mut self.reader).ok()?;
        self.remaining = remaining;
        Some(attribute)
    }
}

impl<'a> Attributes<'a> {
    #[inline]
    pub(crate) fn new(pool: ConstantPool<'a>, mut reader: Reader<'a>) -> Self {
        let remaining = reader.u16().unwrap_or(0);
        Self { pool, reader, remaining }
    }

    /// The content of the first attribute called `name`.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.reader(name).map(|reader| reader.rest())
    }

    /// The generic signature (JVMS §4.7.9).
    pub fn signature(&self) -> Option<&'a [u8]> {
        self.pool.utf8(self.index(b"Signature")?).ok()
    }

    /// The descriptors of the annotations in `RuntimeVisibleAnnotations` (JVMS §4.7.16), up to the first malformed one.
    pub fn annotation_types(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let pool = self.pool;
        counted(self.reader(b"RuntimeVisibleAnnotations"), move |reader| {
            let descriptor = pool.utf8(reader.u16().ok()?).ok()?;
            skip_element_pairs(reader)?;
            Some(descriptor)
        })
    }

    /// The text of the first element of the run-time visible annotation with this descriptor, if there is such an
    /// annotation. It is empty if that has no elements, or if the first is not a string.
    pub fn annotation_text(&self, descriptor: &[u8]) -> Option<&'a [u8]> {
        let pool = self.pool;
        let mut annotations = counted(self.reader(b"RuntimeVisibleAnnotations"), |reader| {
            let (descriptor, elements) = (pool.utf8(reader.u16().ok()?).ok()?, *reader);
            skip_element_pairs(reader)?;
            Some((descriptor, elements))
        });
        let (_, mut elements) = annotations.find(|&(found, _)| found == descriptor)?;
        Some(match elements.array() {
            Ok([0, 1..=255, _, _, b's', high, low]) => pool.utf8(u16::from_be_bytes([high, low])).unwrap_or_default(),
            _ => &[],
        })
    }

    #[inline]
    pub(crate) fn reader(&self, name: &[u8]) -> Option<Reader<'a>> {
        self.clone().find(|attribute| attribute.name == name).map(|attribute| attribute.reader())
    }

    fn index(&self, name: &[u8]) -> Option<u16> {
        self.reader(name)?.u16().ok()
    }

    fn table<T: Record>(&self, name: &[u8]) -> Option<Table<'a, T>> {
        self.reader(name)?.table().ok()
    }

    /// The records of all attributes called `name`.
    pub(crate) fn tables<T: Record>(self, name: &'static [u8]) -> impl Iterator<Item = T> + use<'a, T> {
        self.filter(move |attribute| attribute.name == name)
            .flat_map(|attribute| attribute.reader().table().unwrap_or_default())
    }
}

/// Reads a two-byte count, then that many items, up to the first malformed one.
fn counted<'a, T>(
    reader: Option<Reader<'a>>,
    mut item: impl FnMut(&mut Reader<'a>) -> Option<T>,
) -> impl Iterator<Item = T> {
    let mut reader = reader.unwrap_or(Reader::new(&[], 0));
    (0..reader.u16().unwrap_or(0)).map_while(move |_| item(&mut reader))
}

/// Skips an annotation's elements without recursion, so that no depth is too great.
fn skip_element_pairs(reader: &mut Reader) -> Option<()> {
    let mut outer = Vec::new();
    let (mut remaining, mut named) = (reader.u16().ok()?, true);
    loop {
        while remaining == 0 {
            let Some(level) = outer.pop() else { return Some(()) };
            (remaining, named) = level;
        }
        remaining -= 1;
        reader.take(if named { 2 } else { 0 }).ok()?;
        let (tag, operand) = (reader.u8().ok()?, reader.u16().ok()?);
        match tag {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => {}
            b'e' => _ = reader.u16().ok()?,
            b'[' | b'@' => {
                outer.push((remaining, named));
                named = tag == b'@';
                remaining = if named { reader.u16().ok()? } else { operand };
            }
            _ => return None,
        }
    }
}

impl<B: AsRef<[u8]>> ClassFile<B> {
    /// The name of the source file (JVMS §4.7.10).
    pub fn source_file(&self) -> Option<&[u8]> {
        self.pool().utf8(self.attributes().index(b"SourceFile")?).ok()
    }

    /// The generic signature (JVMS §4.7.9).
    pub fn signature(&self) -> Option<&[u8]> {
        self.attributes().signature()
    }

    /// The descriptors of the class's run-time visible annotations.
    pub fn annotation_types(&self) -> impl Iterator<Item = &[u8]> {
        self.attributes().annotation_types()
    }

    /// The entries of `InnerClasses` (JVMS §4.7.6).
    pub fn inner_classes(&self) -> Table<'_, InnerClass> {
        self.attributes().table(b"InnerClasses").unwrap_or_default()
    }

    /// The context of a local or anonymous class (JVMS §4.7.7).
    pub fn enclosing_method(&self) -> Option<EnclosingMethod> {
        self.attributes_since(49)?.reader(b"EnclosingMethod")?.records(1).ok()?.next()
    }

    /// The pool index of the nest host (JVMS §4.7.28).
    pub fn nest_host(&self) -> Option<u16> {
        self.attributes_since(55)?.index(b"NestHost")
    }

    /// The pool indices of the nest's other members (JVMS §4.7.29).
    pub fn nest_members(&self) -> Table<'_, u16> {
        self.attributes_since(55).and_then(|attributes| attributes.table(b"NestMembers")).unwrap_or_default()
    }

    /// The pool indices of the permitted subclasses, if the class is sealed (JVMS §4.7.31).
    pub fn permitted_subclasses(&self) -> Option<Table<'_, u16>> {
        self.attributes_since(61)?.table(b"PermittedSubclasses")
    }

    /// The components, if the class has a `Record` attribute (JVMS §4.7.30).
    pub fn record_components(&self) -> Option<impl Iterator<Item = RecordComponent<'_>>> {
        let pool = self.pool();
        Some(counted(Some(self.attributes_since(60)?.reader(b"Record")?), move |reader| {
            let (name_index, descriptor_index) = (reader.u16().ok()?, reader.u16().ok()?);
            let attributes = Attributes::new(pool, *reader);
            reader.skip_attributes().ok()?;
            let (name, descriptor) = (pool.utf8(name_index).ok()?, pool.utf8(descriptor_index).ok()?);
            Some(RecordComponent { name, descriptor, attributes })
        }))
    }

    /// The entries of `BootstrapMethods` (JVMS §4.7.23).
    pub fn bootstrap_methods(&self) -> impl Iterator<Item = BootstrapMethod<'_>> {
        counted(self.attributes().reader(b"BootstrapMethods"), |reader| BootstrapMethod::read(reader).ok())
    }

    /// JVMS §4.7: an attribute means nothing in a file older than the version that defines it.
    fn attributes_since(&self, major: u16) -> Option<Attributes<'_>> {
        (self.version().0 >= major).then(|| self.attributes())
    }
}

impl<'a> Member<'a> {
    /// The pool index of a field's constant value (JVMS §4.7.2). It has no effect unless the field is static.
    pub fn constant_value(&self) -> Option<u16> {
        self.attributes().index(b"ConstantValue")
    }

    /// The pool indices of the exceptions that a method declares (JVMS §4.7.5).
    pub fn exceptions(&self) -> Table<'a, u16> {
        self.attributes().table(b"Exceptions").unwrap_or_default()
    }

    /// The generic signature (JVMS §4.7.9).
    pub fn signature(&self) -> Option<&'a [u8]> {
        self.attributes().signature()
    }

    /// The entries of `MethodParameters` (JVMS §4.7.24).
    pub fn method_parameters(&self) -> Option<Table<'a, MethodParameter>> {
        let mut reader = self.attributes().reader(b"MethodParameters")?;
        let count = reader.u8().ok()?;
        reader.records(count.into()).ok()
    }

    /// The descriptors of the member's run-time visible annotations.
    pub fn annotation_types(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.attributes().annotation_types()
    }
}

/// A component of a record class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordComponent<'a> {
    /// The name.
    pub name: &'a [u8],
    /// The field descriptor.
    pub descriptor: &'a [u8],
    /// The signature and annotations.
    pub attributes: Attributes<'a>,
}

/// An entry of `BootstrapMethods`.
#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    /// The `MethodHandle` constant to call.
    pub method_handle: u16,
    /// The static arguments.
    pub arguments: Table<'a, u16>,
    pub(crate) offset: u32,
}

impl<'a> BootstrapMethod<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        Ok(Self { offset: reader.offset() as u32, method_handle: reader.u16()?, arguments: reader.table()? })
    }
}

record! {
    /// An entry of `InnerClasses`.
    InnerClass {
        /// The nested class.
        inner_class,
        /// The class that it is a member of, or zero.
        outer_class,
        /// Its simple name, or zero if it is anonymous.
        name,
        /// Its flags in the source code.
        access,
    }
}

record! {
    /// The content of `EnclosingMethod`.
    EnclosingMethod {
        /// The innermost enclosing class.
        class,
        /// The method's `NameAndType`, or zero in an initialiser.
        method,
    }
}

record! {
    /// An entry of `MethodParameters`.
    MethodParameter {
        /// The name, or zero.
        name,
        /// The flags.
        access,
    }
}

record! {
    /// An entry of `LineNumberTable`.
    LineNumber {
        /// The bytecode offset where the line starts.
        start,
        /// The line number.
        line,
    }
}

record! {
    /// An entry of `LocalVariableTable` or `LocalVariableTypeTable`.
    LocalVariable {
        /// The bytecode offset where the variable gets a value.
        start,
        /// For how many bytes of code it has one.
        length,
        /// The name.
        name,
        /// The descriptor, or the signature.
        descriptor,
        /// The number of the local.
        slot,
    }
}
