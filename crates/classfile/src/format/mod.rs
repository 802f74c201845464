//! Format checking (JVMS §4.8).
//!
//! The checks run in HotSpot's order and fail in its words. Where it is more lenient than the specification, so are
//! they. Whether a version is supported is for the caller to say.

/// Returns a [`FormatError`] at the reader's position unless the condition holds. The message gets HotSpot's suffix.
macro_rules! require {
    ($checker:ident, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($checker.in_class_file(format_args!($($message)*)));
        }
    };
}

mod attributes;
mod constants;
mod members;
mod names;

use std::borrow::Cow;
use std::fmt;

use crate::access::*;
use crate::mutf8::to_string_lossy as text;
use crate::reader::Reader;
use crate::{ClassFile, ConstantPool, Error, ErrorKind, peek_version, tag};

type Result<T = ()> = std::result::Result<T, FormatError>;

const OBJECT: &[u8] = b"java/lang/Object";

impl<B: AsRef<[u8]>> ClassFile<B> {
    /// Runs every check that a JVM makes on the file alone when it defines a class.
    ///
    /// # Errors
    /// The first fault, in HotSpot's words.
    pub fn check_format(&self) -> Result {
        check(self.bytes(), Some(self.name()))
    }
}

/// Checks `bytes`, which need not parse. It refuses whatever [`ClassFile::parse`] refuses, so it also serves to put a
/// parse error in HotSpot's words.
///
/// `expected_name` stands for the class in messages until its own name has been read. The two are not compared.
///
/// # Errors
/// The first fault, in HotSpot's words.
pub fn check(bytes: &[u8], expected_name: Option<&[u8]>) -> Result {
    check_for_release(bytes, expected_name, 17)
}

/// [`check`] follows JDK 17. This follows the JDK whose feature release is `release`, such as 25.
///
/// # Errors
/// The first fault, in HotSpot's words.
pub fn check_for_release(bytes: &[u8], expected_name: Option<&[u8]>, release: u16) -> Result {
    let mut checker = Checker {
        reader: Reader::at(bytes, 8),
        pool: ConstantPool { file: bytes, offsets: &[] },
        name: expected_name.unwrap_or(b"<Unknown>"),
        release,
        major: 0,
        access: 0,
        bootstraps_needed: 0,
        has_read_name: false,
        interfaces: Vec::new(),
    };
    checker.major = match peek_version(bytes).map_err(|error| error.kind()) {
        Ok((major, _)) => major,
        Err(kind @ ErrorKind::Magic(_)) => return Err(checker.in_class_file(format_args!("{kind}")).at(0)),
        Err(kind) => return Err(Error::new(kind, bytes.len()).into()),
    };
    let (offsets, module_tag) = checker.constant_entries()?;
    let mut checker = Checker { pool: ConstantPool { file: bytes, offsets: &offsets }, ..checker };
    checker.class(module_tag).map_err(|mut error| {
        error.0.class_name = checker.has_read_name.then(|| checker.name.into());
        error.0.interfaces = checker.interfaces.iter().map(|&name| name.into()).collect();
        error
    })
}

/// Why a class file is malformed. It prints as the message of HotSpot's `ClassFormatError`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct FormatError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    offset: usize,
    class_name: Option<Box<[u8]>>,
    interfaces: Vec<Box<[u8]>>,
    is_module: bool,
}

impl FormatError {
    fn new(message: String, offset: usize) -> Self {
        Self(Box::new(Details { message, offset, class_name: None, interfaces: Vec::new(), is_module: false }))
    }

    fn at(mut self, offset: usize) -> Self {
        self.0.offset = offset;
        self
    }

    /// The offset in the file of the faulty constant, or just after any other faulty item.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The class's own name, if it comes before the fault. HotSpot reports a wrong name in preference to the fault.
    pub fn class_name(&self) -> Option<&[u8]> {
        self.0.class_name.as_deref()
    }

    /// The superinterfaces that come before the fault. HotSpot loads them before it reports the fault.
    pub fn interfaces(&self) -> impl Iterator<Item = &[u8]> {
        self.0.interfaces.iter().map(|name| &**name)
    }

    /// Whether the file describes a module, for which a JVM throws `NoClassDefFoundError` (JVMS §5.3.5).
    pub fn is_module(&self) -> bool {
        self.0.is_module
    }
}

impl From<Error> for FormatError {
    #[cold]
    fn from(error: Error) -> Self {
        Self::new(error.kind().to_string(), error.offset())
    }
}

struct Checker<'a> {
    reader: Reader<'a>,
    pool: ConstantPool<'a>,
    name: &'a [u8],
    release: u16,
    major: u16,
    access: u16,
    /// One more than the greatest bootstrap method index in the pool.
    bootstraps_needed: u32,
    has_read_name: bool,
    /// The superinterfaces that have passed so far.
    interfaces: Vec<&'a [u8]>,
}

impl<'a> Checker<'a> {
    /// JVMS §4.1.
    fn class(&mut self, module_tag: Option<u8>) -> Result {
        // A module descriptor is refused for its flag, whatever its pool holds.
        if module_tag.is_none() {
            self.constants()?;
        }
        let flags = self.reader.u16()?;
        self.access = self.class_flags(flags, 0)?;
        require!(self, module_tag.is_none(), "Unknown constant tag {}", module_tag.unwrap_or(0));

        let index = self.reader.u16()?;
        require!(self, self.is_class(index), "Invalid this class index {index} in constant pool");
        let name = self.pool.class_name(index)?;
        require!(self, !name.starts_with(b"["), "Bad class name");
        (self.name, self.has_read_name) = (name, true);

        let index = self.reader.u16()?;
        require!(self, self.is_class(index) || index == 0 && name == OBJECT, "Invalid superclass index {index}");
        let super_name = self.pool.class_name(index).unwrap_or(OBJECT);
        require!(self, !super_name.starts_with(b"["), "Bad superclass name");
        for _ in 0..self.reader.u16()? {
            let index = self.reader.u16()?;
            require!(self, self.is_class(index), "Interface name has bad constant pool index {index}");
            let interface = self.pool.class_name(index)?;
            require!(self, !interface.starts_with(b"["), "Bad interface name");
            self.interfaces.push(interface);
        }

        if let Some(interface) = duplicate(&mut self.interfaces.clone()) {
            return Err(self.in_class_file(format_args!("Duplicate interface name \"{}\"", text(interface))));
        }
        self.fields()?;
        self.methods()?;
        self.class_attributes()?;
        if !self.reader.rest().is_empty() {
            return Err(self.error(format_args!("Extra bytes at the end of class file {}", self.name())));
        }
        require!(self, name != OBJECT || self.interfaces.is_empty(), "java.lang.Object cannot implement an interface");
        require!(
            self,
            !self.is_interface() || super_name == OBJECT,
            "Interfaces must have java.lang.Object as superclass"
        );
        Ok(())
    }

    /// Checks the flags of a class, or with `extra` ones of an inner class, and returns those that have a meaning.
    fn class_flags(&self, flags: u16, extra: u16) -> Result<u16> {
        if self.major >= 53 && flags & MODULE != 0 {
            let mut error =
                self.error(format_args!("{} is not a class because access_flag ACC_MODULE is set", self.name()));
            error.0.is_module = true;
            return Err(error);
        }
        let mut flags = flags & (PUBLIC | FINAL | SUPER | INTERFACE | ABSTRACT | SYNTHETIC | ANNOTATION | ENUM | extra);
        if flags & INTERFACE != 0 && self.major < 50 {
            flags |= ABSTRACT;
        }
        let has = |mask| flags & mask != 0;
        let illegal = has(ABSTRACT) && has(FINAL)
            || has(INTERFACE) && !has(ABSTRACT)
            || self.major >= 49 && has(if has(INTERFACE) { SUPER | ENUM } else { ANNOTATION });
        if illegal {
            return Err(self.error(format_args!("Illegal class modifiers in class {}: 0x{flags:X}", self.name())));
        }
        Ok(flags)
    }

    fn is_interface(&self) -> bool {
        self.access & INTERFACE != 0
    }

    fn is_class(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::CLASS
    }

    fn is_utf8(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::UTF8
    }

    /// Reads the index of a `Utf8` constant. The index goes between the two parts of the message.
    #[inline]
    fn utf8(&mut self, before: &str, after: &str) -> Result<&'a [u8]> {
        let index = self.reader.u16()?;
        self.pool.utf8(index).map_err(|_| self.in_class_file(format_args!("{before} {index}{after}")))
    }

    fn name(&self) -> Cow<'a, str> {
        text(self.name)
    }

    #[cold]
    fn error(&self, message: fmt::Arguments) -> FormatError {
        FormatError::new(message.to_string(), self.reader.offset())
    }

    #[cold]
    fn in_class_file(&self, message: fmt::Arguments) -> FormatError {
        self.error(format_args!("{message} in class file {}", self.name()))
    }
}

/// Sorts `items` and returns one that occurs twice.
fn duplicate<T: Ord + Copy>(items: &mut [T]) -> Option<T> {
    items.sort_unstable();
    items.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
