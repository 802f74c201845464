//! The lazy view of a class and its members (JVMS §4.1, §4.5, §4.6).

use std::fmt;
use std::sync::OnceLock;

use crate::attribute::{Attributes, BootstrapMethod};
use crate::reader::{Reader, u16_at};
use crate::{Code, ConstantPool, Error, ErrorKind, Result, Table, mutf8, pool};

pub(crate) const MAGIC: u32 = 0xCAFE_BABE;

/// A class file's bytes and an index into them.
///
/// Attributes are decoded on request. No accessor fails: in a class that has not passed the format checks, a malformed
/// attribute reads as absent and a bad name as empty.
///
/// ```
/// use jvm_classfile::{ClassFile, access, model};
///
/// let bytes = model::Class::new(61, access::PUBLIC, "shop/Tea", "java/lang/Object")?.to_bytes()?;
/// let class = ClassFile::parse(bytes)?;
/// assert_eq!((class.name(), class.version()), (&b"shop/Tea"[..], (61, 0)));
/// # Ok::<(), jvm_classfile::Error>(())
/// ```
#[derive(Clone)]
pub struct ClassFile<B> {
    bytes: B,
    constants: Box<[u32]>,
    /// The offset of each field, then of each method.
    members: Box<[u32]>,
    /// The offset of each bootstrap method, found on first use.
    bootstraps: OnceLock<Box<[u32]>>,
    /// The offset of the access flags.
    header: u32,
    attributes: u32,
    field_count: u16,
}

impl<B: AsRef<[u8]>> ClassFile<B> {
    /// Checks that every structure lies within the file, and indexes the constants and members.
    ///
    /// Any version is accepted. The names of the class and its supertypes must be readable.
    ///
    /// # Errors
    /// If the bytes are no class file, a structure is cut short or has an unknown tag, or bytes follow the last one.
    pub fn parse(bytes: B) -> Result<Self> {
        let ClassFile { constants, members, bootstraps, header, attributes, field_count, .. } = open(bytes.as_ref())?;
        Ok(Self { bytes, constants, members, bootstraps, header, attributes, field_count })
    }

    /// The whole file.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// The buffer that was parsed.
    pub fn buffer(&self) -> &B {
        &self.bytes
    }

    /// The major and minor version.
    pub fn version(&self) -> (u16, u16) {
        (u16_at(self.bytes(), 6), u16_at(self.bytes(), 4))
    }

    /// The constant pool.
    #[inline]
    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool { file: self.bytes(), offsets: &self.constants }
    }

    /// The class's [`access`](crate::access) flags.
    pub fn access(&self) -> u16 {
        u16_at(self.bytes(), self.header as usize)
    }

    /// The pool index of this class.
    pub fn this_class(&self) -> u16 {
        u16_at(self.bytes(), self.header as usize + 2)
    }

    /// The pool index of the superclass, or zero.
    pub fn super_class(&self) -> u16 {
        u16_at(self.bytes(), self.header as usize + 4)
    }

    /// The internal name, such as `java/lang/String`.
    pub fn name(&self) -> &[u8] {
        self.pool().class_name(self.this_class()).unwrap_or_default()
    }

    /// The superclass's name. Only `Object` and modules have none.
    pub fn super_name(&self) -> Option<&[u8]> {
        self.pool().class_name(self.super_class()).ok()
    }

    /// The pool indices of the direct superinterfaces.
    pub fn interface_indices(&self) -> Table<'_, u16> {
        Reader::at(self.bytes(), self.header as usize + 6).table().unwrap_or_default()
    }

    /// The names of the direct superinterfaces.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let pool = self.pool();
        self.interface_indices().map(move |index| pool.class_name(index).unwrap_or_default())
    }

    /// The number of fields.
    pub fn field_count(&self) -> usize {
        self.field_count.into()
    }

    /// The field at `index`. Past the end, it is a member with no name, flags or attributes.
    #[inline]
    pub fn field(&self, index: usize) -> Member<'_> {
        self.member(self.members[..self.field_count()].get(index))
    }

    /// The fields, in file order.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Member<'_>> + DoubleEndedIterator + Clone {
        self.members[..self.field_count()].iter().map(|offset| self.member(Some(offset)))
    }

    /// The number of methods.
    pub fn method_count(&self) -> usize {
        self.members.len() - self.field_count()
    }

    /// The method at `index`. Past the end, it is a member with no name, flags or attributes.
    #[inline]
    pub fn method(&self, index: usize) -> Member<'_> {
        self.member(self.members[self.field_count()..].get(index))
    }

    /// The methods, in file order.
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Member<'_>> + DoubleEndedIterator + Clone {
        self.members[self.field_count()..].iter().map(|offset| self.member(Some(offset)))
    }

    /// The class's attributes.
    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::new(self.pool(), Reader::at(self.bytes(), self.attributes as usize))
    }

    /// The content of the first attribute called `name`.
    pub fn attribute(&self, name: &[u8]) -> Option<&[u8]> {
        self.attributes().get(name)
    }

    /// The entry at `index` of `BootstrapMethods` (JVMS §4.7.23).
    pub fn bootstrap_method(&self, index: u16) -> Option<BootstrapMethod<'_>> {
        let offsets = self.bootstraps.get_or_init(|| self.bootstrap_methods().map(|method| method.offset).collect());
        BootstrapMethod::read(&mut Reader::at(self.bytes(), *offsets.get(usize::from(index))? as usize)).ok()
    }

    #[inline]
    fn member(&self, offset: Option<&u32>) -> Member<'_> {
        Member { pool: self.pool(), offset: offset.map_or(self.bytes().len(), |&offset| offset as usize) }
    }
}

impl<B: AsRef<[u8]>> fmt::Debug for ClassFile<B> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ClassFile").field(&mutf8::to_string_lossy(self.name())).finish()
    }
}

/// The major and minor version of a class file that need not parse. A JVM judges the version before the rest.
///
/// # Errors
/// If the bytes end before the version, or have another magic number.
pub fn peek_version(bytes: &[u8]) -> Result<(u16, u16)> {
    let header: [u8; 8] = Reader::at(bytes, 0).array()?;
    match Reader::at(&header, 0).u32()? {
        MAGIC => Ok((u16_at(&header, 6), u16_at(&header, 4))),
        other => Err(Error::new(ErrorKind::Magic(other), 0)),
    }
}

fn open(file: &[u8]) -> Result<ClassFile<()>> {
    peek_version(file)?;
    if i32::try_from(file.len()).is_err() {
        return Err(Error::new(ErrorKind::TooLarge, 0));
    }
    let mut reader = Reader::at(file, 8);
    let constants = pool::index(&mut reader)?.into_boxed_slice();
    let pool = ConstantPool { file, offsets: &constants };

    let header = reader.offset() as u32;
    reader.u16()?;
    pool.class_name(reader.u16()?)?;
    if let super_class @ 1.. = reader.u16()? {
        pool.class_name(super_class)?;
    }
    for interface in reader.table()? {
        pool.class_name(interface)?;
    }

    let mut members = Vec::new();
    let field_count = index_members(&mut reader, &mut members)?;
    index_members(&mut reader, &mut members)?;
    let attributes = reader.offset() as u32;
    reader.skip_attributes()?;
    if !reader.rest().is_empty() {
        return Err(reader.error(ErrorKind::ExtraBytes));
    }
    let (members, bootstraps) = (members.into_boxed_slice(), OnceLock::new());
    Ok(ClassFile { bytes: (), constants, members, bootstraps, header, attributes, field_count })
}

#[inline(always)]
fn index_members(reader: &mut Reader, offsets: &mut Vec<u32>) -> Result<u16> {
    let count = reader.u16()?;
    offsets.reserve_exact(usize::from(count).min(reader.rest().len() / 8));
    for _ in 0..count {
        offsets.push(reader.offset() as u32);
        reader.take(6)?;
        reader.skip_attributes()?;
    }
    Ok(count)
}

/// A field or a method.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub(crate) pool: ConstantPool<'a>,
    pub(crate) offset: usize,
}

impl<'a> Member<'a> {
    /// The member's [`access`](crate::access) flags.
    #[inline]
    pub fn access(&self) -> u16 {
        u16_at(self.pool.file, self.offset)
    }

    /// The pool index of the name.
    #[inline]
    pub fn name_index(&self) -> u16 {
        u16_at(self.pool.file, self.offset + 2)
    }

    /// The pool index of the descriptor.
    #[inline]
    pub fn descriptor_index(&self) -> u16 {
        u16_at(self.pool.file, self.offset + 4)
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> &'a [u8] {
        self.pool.utf8(self.name_index()).unwrap_or_default()
    }

    /// The descriptor.
    #[inline]
    pub fn descriptor(&self) -> &'a [u8] {
        self.pool.utf8(self.descriptor_index()).unwrap_or_default()
    }

    /// The member's attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        Attributes::new(self.pool, Reader::at(self.pool.file, self.offset + 6))
    }

    /// The content of the first attribute called `name`.
    pub fn attribute(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.attributes().get(name)
    }

    /// The method's code, unless it is native or abstract.
    pub fn code(&self) -> Option<Code<'a>> {
        Code::read(self.pool, self.attributes().reader(b"Code")?).ok()
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", mutf8::to_string_lossy(self.name()), mutf8::to_string_lossy(self.descriptor()))
    }
}
