//! The constant pool (JVMS §4.4).

use std::hint::select_unpredictable;

use crate::reader::{Reader, u16_at};
use crate::{Error, ErrorKind, Result};

/// The tags of constants (JVMS §4.4, table 4.4-B).
pub mod tag {
    macro_rules! tags {
        ($($name:ident = $value:literal $doc:literal,)*) => {
            $(#[doc = concat!("`CONSTANT_", $doc, "`.")] pub const $name: u8 = $value;)*

            /// The specification's name for a tag, without `CONSTANT_`.
            pub fn name(tag: u8) -> &'static str {
                match tag {
                    $($name => $doc,)*
                    _ => "Invalid",
                }
            }
        };
    }
    tags! {
        UTF8 = 1 "Utf8", INTEGER = 3 "Integer", FLOAT = 4 "Float", LONG = 5 "Long", DOUBLE = 6 "Double",
        CLASS = 7 "Class", STRING = 8 "String", FIELD_REF = 9 "Fieldref", METHOD_REF = 10 "Methodref",
        INTERFACE_METHOD_REF = 11 "InterfaceMethodref", NAME_AND_TYPE = 12 "NameAndType",
        METHOD_HANDLE = 15 "MethodHandle", METHOD_TYPE = 16 "MethodType", DYNAMIC = 17 "Dynamic",
        INVOKE_DYNAMIC = 18 "InvokeDynamic", MODULE = 19 "Module", PACKAGE = 20 "Package",
    }
}

/// The kinds of method handle (JVMS §5.4.3.5).
pub mod reference_kind {
    /// `REF_getField`.
    pub const GET_FIELD: u8 = 1;
    /// `REF_getStatic`.
    pub const GET_STATIC: u8 = 2;
    /// `REF_putField`.
    pub const PUT_FIELD: u8 = 3;
    /// `REF_putStatic`.
    pub const PUT_STATIC: u8 = 4;
    /// `REF_invokeVirtual`.
    pub const INVOKE_VIRTUAL: u8 = 5;
    /// `REF_invokeStatic`.
    pub const INVOKE_STATIC: u8 = 6;
    /// `REF_invokeSpecial`.
    pub const INVOKE_SPECIAL: u8 = 7;
    /// `REF_newInvokeSpecial`.
    pub const NEW_INVOKE_SPECIAL: u8 = 8;
    /// `REF_invokeInterface`.
    pub const INVOKE_INTERFACE: u8 = 9;
}

/// One constant. Two-byte operands are pool indices, except `bootstrap`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant<'a> {
    /// Text in modified UTF-8.
    Utf8(&'a [u8]),
    /// An `int`.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// A `long`, which takes two slots.
    Long(i64),
    /// A `double`, which takes two slots.
    Double(f64),
    /// A class, by its name.
    Class(u16),
    /// A string, by its text.
    String(u16),
    /// A field.
    FieldRef {
        /// The class to search.
        class: u16,
        /// The name and descriptor.
        name_and_type: u16,
    },
    /// A method of a class.
    MethodRef {
        /// The class to search.
        class: u16,
        /// The name and descriptor.
        name_and_type: u16,
    },
    /// A method of an interface.
    InterfaceMethodRef {
        /// The interface to search.
        class: u16,
        /// The name and descriptor.
        name_and_type: u16,
    },
    /// A member without its class.
    NameAndType {
        /// The name.
        name: u16,
        /// The descriptor.
        descriptor: u16,
    },
    /// A method handle.
    MethodHandle {
        /// One of [`reference_kind`].
        kind: u8,
        /// The field or method.
        reference: u16,
    },
    /// A method type, by its descriptor.
    MethodType(u16),
    /// A dynamically computed constant.
    Dynamic {
        /// An index into `BootstrapMethods`.
        bootstrap: u16,
        /// The name and field descriptor.
        name_and_type: u16,
    },
    /// A dynamically computed call site.
    InvokeDynamic {
        /// An index into `BootstrapMethods`.
        bootstrap: u16,
        /// The name and method descriptor.
        name_and_type: u16,
    },
    /// A module, by its name.
    Module(u16),
    /// A package, by its name.
    Package(u16),
}

impl<'a> Constant<'a> {
    #[inline(always)]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        Ok(match reader.u8()? {
            tag::UTF8 => {
                let length = reader.u16()?;
                Self::Utf8(reader.take(length.into())?)
            }
            tag::INTEGER => Self::Integer(reader.i32()?),
            tag::FLOAT => Self::Float(f32::from_be_bytes(reader.array()?)),
            tag::LONG => Self::Long(i64::from_be_bytes(reader.array()?)),
            tag::DOUBLE => Self::Double(f64::from_be_bytes(reader.array()?)),
            tag::CLASS => Self::Class(reader.u16()?),
            tag::STRING => Self::String(reader.u16()?),
            tag::FIELD_REF => Self::FieldRef { class: reader.u16()?, name_and_type: reader.u16()? },
            tag::METHOD_REF => Self::MethodRef { class: reader.u16()?, name_and_type: reader.u16()? },
            tag::INTERFACE_METHOD_REF => {
                Self::InterfaceMethodRef { class: reader.u16()?, name_and_type: reader.u16()? }
            }
            tag::NAME_AND_TYPE => Self::NameAndType { name: reader.u16()?, descriptor: reader.u16()? },
            tag::METHOD_HANDLE => Self::MethodHandle { kind: reader.u8()?, reference: reader.u16()? },
            tag::METHOD_TYPE => Self::MethodType(reader.u16()?),
            tag::DYNAMIC => Self::Dynamic { bootstrap: reader.u16()?, name_and_type: reader.u16()? },
            tag::INVOKE_DYNAMIC => Self::InvokeDynamic { bootstrap: reader.u16()?, name_and_type: reader.u16()? },
            tag::MODULE => Self::Module(reader.u16()?),
            tag::PACKAGE => Self::Package(reader.u16()?),
            other => return Err(Error::new(ErrorKind::ConstantTag(other), reader.offset() - 1)),
        })
    }

    /// The constant's [`tag`].
    pub fn tag(&self) -> u8 {
        match self {
            Self::Utf8(_) => tag::UTF8,
            Self::Integer(_) => tag::INTEGER,
            Self::Float(_) => tag::FLOAT,
            Self::Long(_) => tag::LONG,
            Self::Double(_) => tag::DOUBLE,
            Self::Class(_) => tag::CLASS,
            Self::String(_) => tag::STRING,
            Self::FieldRef { .. } => tag::FIELD_REF,
            Self::MethodRef { .. } => tag::METHOD_REF,
            Self::InterfaceMethodRef { .. } => tag::INTERFACE_METHOD_REF,
            Self::NameAndType { .. } => tag::NAME_AND_TYPE,
            Self::MethodHandle { .. } => tag::METHOD_HANDLE,
            Self::MethodType(_) => tag::METHOD_TYPE,
            Self::Dynamic { .. } => tag::DYNAMIC,
            Self::InvokeDynamic { .. } => tag::INVOKE_DYNAMIC,
            Self::Module(_) => tag::MODULE,
            Self::Package(_) => tag::PACKAGE,
        }
    }
}

/// What a [`MemberRef`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberKind {
    /// A field.
    Field,
    /// A method of a class.
    Method,
    /// A method of an interface.
    InterfaceMethod,
}

/// A reference to a field or method, with its names looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// The kind of reference.
    pub kind: MemberKind,
    /// The pool index of the class.
    pub class_index: u16,
    /// The class's internal name, or an array descriptor.
    pub class_name: &'a [u8],
    /// The member's name.
    pub name: &'a [u8],
    /// The member's descriptor.
    pub descriptor: &'a [u8],
}

/// A dynamically computed constant or call site, with its names looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// An index into `BootstrapMethods`.
    pub bootstrap: u16,
    /// The name.
    pub name: &'a [u8],
    /// The descriptor.
    pub descriptor: &'a [u8],
}

/// A view of a class's constants. Every look-up checks the index and the kind.
#[derive(Clone, Copy, Debug)]
pub struct ConstantPool<'a> {
    pub(crate) file: &'a [u8],
    /// The offset of each constant's tag, or zero for an unusable slot.
    pub(crate) offsets: &'a [u32],
}

impl<'a> ConstantPool<'a> {
    /// The number of slots, counting the unusable slot 0.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// Whether the pool holds no constant.
    pub fn is_empty(&self) -> bool {
        self.len() <= 1
    }

    /// The [`tag`] at `index`, or zero if there is no constant.
    #[inline]
    pub fn tag(&self, index: u16) -> u8 {
        self.entry(index).first().copied().unwrap_or(0)
    }

    /// The constant at `index`.
    ///
    /// # Errors
    /// If `index` names no constant.
    #[inline(always)]
    pub fn get(&self, index: u16) -> Result<Constant<'a>> {
        Constant::read(&mut Reader::new(self.entry(index), 0)).map_err(|_| self.invalid(index))
    }

    /// Every constant with its index.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u16, Constant<'a>)> + use<'a> {
        let pool = *self;
        let mut indices = 1..self.len() as u16;
        // Unlike `filter_map`, this is inlined whole, so a caller does not pay to decode what it ignores.
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let index = indices.next()?;
                if let Ok(constant) = pool.get(index) {
                    return Some((index, constant));
                }
            },
        )
    }

    /// The text of a `Utf8` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    #[inline]
    pub fn utf8(&self, index: u16) -> Result<&'a [u8]> {
        match *self.entry(index) {
            [tag::UTF8, high, low, ref rest @ ..] => rest.get(..u16::from_be_bytes([high, low]).into()),
            _ => None,
        }
        .ok_or_else(|| self.invalid(index))
    }

    /// The name of a `Class` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    #[inline]
    pub fn class_name(&self, index: u16) -> Result<&'a [u8]> {
        self.text(index, tag::CLASS)
    }

    /// The text of a `String` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn string(&self, index: u16) -> Result<&'a [u8]> {
        self.text(index, tag::STRING)
    }

    /// The descriptor of a `MethodType` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn method_type(&self, index: u16) -> Result<&'a [u8]> {
        self.text(index, tag::METHOD_TYPE)
    }

    /// The name of a `Module` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn module_name(&self, index: u16) -> Result<&'a [u8]> {
        self.text(index, tag::MODULE)
    }

    /// The name of a `Package` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn package_name(&self, index: u16) -> Result<&'a [u8]> {
        self.text(index, tag::PACKAGE)
    }

    /// The name and descriptor of a `NameAndType` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    #[inline]
    pub fn name_and_type(&self, index: u16) -> Result<(&'a [u8], &'a [u8])> {
        match self.operands(index) {
            (tag::NAME_AND_TYPE, name, descriptor) => Ok((self.utf8(name)?, self.utf8(descriptor)?)),
            _ => Err(self.invalid(index)),
        }
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn member_ref(&self, index: u16) -> Result<MemberRef<'a>> {
        let (tag, class_index, name_and_type) = self.operands(index);
        let kind = match tag {
            tag::FIELD_REF => MemberKind::Field,
            tag::METHOD_REF => MemberKind::Method,
            tag::INTERFACE_METHOD_REF => MemberKind::InterfaceMethod,
            _ => return Err(self.invalid(index)),
        };
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        Ok(MemberRef { kind, class_index, class_name: self.class_name(class_index)?, name, descriptor })
    }

    /// A `Dynamic` or `InvokeDynamic` constant.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn dynamic(&self, index: u16) -> Result<DynamicRef<'a>> {
        let (tag::DYNAMIC | tag::INVOKE_DYNAMIC, bootstrap, name_and_type) = self.operands(index) else {
            return Err(self.invalid(index));
        };
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        Ok(DynamicRef { bootstrap, name, descriptor })
    }

    /// The [`reference_kind`] of a `MethodHandle` constant, and the pool index of its member.
    ///
    /// # Errors
    /// If `index`, or an index in its constant, names no constant or one of another kind.
    pub fn method_handle(&self, index: u16) -> Result<(u8, u16)> {
        match self.get(index)? {
            Constant::MethodHandle { kind, reference } => Ok((kind, reference)),
            _ => Err(self.invalid(index)),
        }
    }

    #[inline]
    fn text(&self, index: u16, expected: u8) -> Result<&'a [u8]> {
        match *self.entry(index) {
            [tag, high, low, ..] if tag == expected => self.utf8(u16::from_be_bytes([high, low])),
            _ => Err(self.invalid(index)),
        }
    }

    /// The tag and the two words after it.
    #[inline]
    pub(crate) fn operands(&self, index: u16) -> (u8, u16, u16) {
        self.entry(index).first_chunk::<5>().map_or((0, 0, 0), |entry| (entry[0], u16_at(entry, 1), u16_at(entry, 3)))
    }

    /// The file from the constant's tag on, or nothing.
    #[inline]
    fn entry(&self, index: u16) -> &'a [u8] {
        match self.offset(index) {
            0 => &[],
            offset => self.file.get(offset..).unwrap_or_default(),
        }
    }

    #[inline]
    pub(crate) fn offset(&self, index: u16) -> usize {
        self.offsets.get(usize::from(index)).map_or(0, |&offset| offset as usize)
    }

    #[cold]
    fn invalid(&self, index: u16) -> Error {
        // An index that names nothing is reported at the pool's count.
        Error::new(ErrorKind::ConstantIndex(index), self.offset(index).max(8))
    }
}

/// Reads the pool's count and constants, and returns the offset of each slot.
pub(crate) fn index(reader: &mut Reader) -> Result<Vec<u32>> {
    /// The size of each constant that takes one slot, without the text of a `Utf8`.
    const SIZES: [u8; 21] = [0, 3, 0, 5, 5, 0, 0, 3, 3, 5, 5, 5, 5, 0, 0, 4, 3, 5, 5, 3, 3];

    let count = usize::from(reader.u16()?);
    if count == 0 {
        return Err(Error::new(ErrorKind::EmptyPool, 8));
    }
    if count > reader.rest().len() {
        return Err(reader.error(ErrorKind::Truncated));
    }
    let mut offsets = vec![0; count];
    let (data, base) = (reader.rest(), reader.offset());
    let mut at = 0;
    let mut slots = offsets.iter_mut().skip(1);
    while let Some(slot) = slots.next() {
        let Some(&[tag, high, low]) = data.get(at..at + 3) else {
            return Err(Error::new(ErrorKind::Truncated, base + data.len()));
        };
        *slot = (base + at) as u32;
        at += if let Some(&size @ 1..) = SIZES.get(usize::from(tag)) {
            usize::from(size) + select_unpredictable(tag == tag::UTF8, u16::from_be_bytes([high, low]).into(), 0)
        } else if let tag::LONG | tag::DOUBLE = tag {
            slots.next().ok_or_else(|| Error::new(ErrorKind::ConstantIndex(count as u16 - 1), base + at))?;
            9
        } else {
            return Err(Error::new(ErrorKind::ConstantTag(tag), base + at));
        };
    }
    reader.take(at)?;
    Ok(offsets)
}
