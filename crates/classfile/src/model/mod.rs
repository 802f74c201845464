//! An owned, editable class, with every standard attribute decoded.
//!
//! The model keeps the file's order, indices and encodings, so writing what was read gives the same bytes. A `u16` is
//! a constant pool index unless its description says otherwise.
//!
//! ```
//! use jvm_classfile::model::{Class, Code};
//! use jvm_classfile::{ClassFile, access, opcode};
//!
//! let mut class = Class::new(61, access::PUBLIC, "Answer", "java/lang/Object")?;
//! let code = Code { max_stack: 1, bytecode: vec![opcode::BIPUSH, 42, opcode::IRETURN], ..Code::default() };
//! class.add_method(access::STATIC, "get", "()I", Some(code))?;
//!
//! let file = ClassFile::parse(class.to_bytes()?)?;
//! assert_eq!(file.method(0).name(), b"get");
//! # Ok::<(), jvm_classfile::Error>(())
//! ```

mod annotations;
mod attributes;
mod codec;
mod frames;
mod pool;

pub use self::annotations::*;
pub use self::attributes::*;
use self::codec::{Codec, Decoder, Encoder, structure};
pub use self::frames::*;
pub use self::pool::Pool;
use crate::class::MAGIC;
use crate::reader::Reader;
use crate::{Error, ErrorKind, Result, peek_version};

/// How deeply arrays and annotations may nest inside an annotation.
pub const MAX_ANNOTATION_DEPTH: usize = 128;

/// A class, interface or module descriptor (JVMS §4.1).
///
/// ```
/// use jvm_classfile::{access, model::Class};
///
/// let mut class = Class::new(61, access::PUBLIC, "shop/Tea", "java/lang/Object")?;
/// class.add_field(access::PRIVATE, "grams", "I")?;
/// assert_eq!(Class::parse(&class.to_bytes()?)?.fields.len(), 1);
/// # Ok::<(), jvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The minor version.
    pub minor: u16,
    /// The major version.
    pub major: u16,
    /// The constants.
    pub pool: Pool,
    /// The [`access`](crate::access) flags.
    pub access: u16,
    /// This class.
    pub this_class: u16,
    /// The superclass, or zero.
    pub super_class: u16,
    /// The direct superinterfaces.
    pub interfaces: Vec<u16>,
    /// The fields.
    pub fields: Vec<Member>,
    /// The methods.
    pub methods: Vec<Member>,
    /// The attributes.
    pub attributes: Vec<Attribute>,
}

structure! {
    /// A field or a method (JVMS §4.5, §4.6).
    Member {
        /// The [`access`](crate::access) flags.
        access: u16,
        /// The name.
        name: u16,
        /// The descriptor.
        descriptor: u16,
        /// The attributes.
        attributes: Vec<Attribute>,
    }
}

/// What an attribute belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Class,
    Field,
    Method,
    Code,
    Component,
}

impl Class {
    /// Decodes a whole file. Indices and texts are not checked: that is [`format`](crate::format)'s job.
    ///
    /// An attribute that is unknown, out of place or newer than the file becomes [`Body::Unknown`].
    ///
    /// # Errors
    /// If the file's structure, or a standard attribute, is malformed.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes, false)
    }

    /// As [`Self::parse`], but a malformed attribute becomes [`Body::Unknown`] too. A JVM loads classes with malformed
    /// annotations, and obfuscators make them.
    ///
    /// # Errors
    /// If the file's structure is malformed.
    pub fn parse_lenient(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes, true)
    }

    /// A class with no members. Names are in internal form.
    ///
    /// # Errors
    /// If a text is too long for a constant, or the pool is full.
    pub fn new(major: u16, access: u16, name: &str, super_name: &str) -> Result<Self> {
        let mut pool = Pool::default();
        let (this_class, super_class) = (pool.class(name)?, pool.class(super_name)?);
        let (interfaces, fields, methods, attributes) = Default::default();
        Ok(Self { minor: 0, major, pool, access, this_class, super_class, interfaces, fields, methods, attributes })
    }

    /// Appends a field.
    ///
    /// # Errors
    /// If a text is too long for a constant, or the pool is full.
    pub fn add_field(&mut self, access: u16, name: &str, descriptor: &str) -> Result<()> {
        let field = self.member(access, name, descriptor, None)?;
        self.fields.push(field);
        Ok(())
    }

    /// Appends a method.
    ///
    /// # Errors
    /// If a text is too long for a constant, or the pool is full.
    pub fn add_method(&mut self, access: u16, name: &str, descriptor: &str, code: Option<Code>) -> Result<()> {
        let method = self.member(access, name, descriptor, code.map(Body::Code))?;
        self.methods.push(method);
        Ok(())
    }

    /// Encodes the class.
    ///
    /// # Errors
    /// If a count or length does not fit its field.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut output = Encoder::default();
        output.fixed((MAGIC, self.minor, self.major))?;
        self.pool.encode(&mut output)?;
        output.fixed((self.access, self.this_class, self.super_class))?;
        output.put(&self.interfaces)?;
        output.put(&self.fields)?;
        output.put(&self.methods)?;
        output.put(&self.attributes)?;
        Ok(output.bytes)
    }

    fn member(&mut self, access: u16, name: &str, descriptor: &str, body: Option<Body>) -> Result<Member> {
        let attributes = body.map(|body| Attribute::new(&mut self.pool, body)).into_iter().collect::<Result<_>>()?;
        Ok(Member { access, name: self.pool.utf8(name)?, descriptor: self.pool.utf8(descriptor)?, attributes })
    }

    fn decode(bytes: &[u8], lenient: bool) -> Result<Self> {
        let (major, minor) = peek_version(bytes)?;
        if i32::try_from(bytes.len()).is_err() {
            return Err(Error::new(ErrorKind::TooLarge, 0));
        }
        let mut reader = Reader::at(bytes, 8);
        let offsets = crate::pool::index(&mut reader)?;
        let pool = Pool::from_parts(&bytes[..reader.offset()], offsets);
        let mut input = Decoder { reader, pool: pool.view(), major, owner: Owner::Field, lenient, depth: 0 };
        let (access, this_class, super_class, interfaces) = (input.get()?, input.get()?, input.get()?, input.get()?);
        let fields = input.get()?;
        input.owner = Owner::Method;
        let methods = input.get()?;
        input.owner = Owner::Class;
        let attributes = input.get()?;
        if !input.reader.rest().is_empty() {
            return Err(input.reader.error(ErrorKind::ExtraBytes));
        }
        Ok(Self { minor, major, pool, access, this_class, super_class, interfaces, fields, methods, attributes })
    }
}

impl Member {
    /// The method's code.
    pub fn code(&self) -> Option<&Code> {
        self.attributes
            .iter()
            .find_map(|attribute| if let Body::Code(code) = &attribute.body { Some(code) } else { None })
    }

    /// The method's code, for editing.
    pub fn code_mut(&mut self) -> Option<&mut Code> {
        let mut bodies = self.attributes.iter_mut().map(|attribute| &mut attribute.body);
        bodies.find_map(|body| if let Body::Code(code) = body { Some(code) } else { None })
    }
}
