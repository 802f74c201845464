//! Verification types (JVMS §4.10.1.2).

use jvm_classfile::BasicType;
use jvm_classfile::bytecode::Kind;

/// An interned class name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name(pub(crate) u32);

impl Name {
    /// The names that are interned first, in this order.
    pub(crate) const WELL_KNOWN: [&[u8]; 8] = [
        b"java/lang/Object",
        b"java/lang/Throwable",
        b"java/lang/Cloneable",
        b"java/io/Serializable",
        b"java/lang/String",
        b"java/lang/Class",
        b"java/lang/invoke/MethodHandle",
        b"java/lang/invoke/MethodType",
    ];
}

/// A type in one word, so that comparing two is one instruction.
///
/// The low half is a payload: a name, a primitive element's letter or an offset. Above it come the array dimensions and
/// a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type(u64);

const DIMENSION: u64 = 1 << 32;
const TAG_SHIFT: u32 = 56;
const SIMPLE: u64 = 0;
const RETURN_ADDRESS: u64 = 1;
const UNINITIALIZED: u64 = 2;
const NULL: u64 = 3;
const PRIMITIVE_ARRAY: u64 = 4;
/// A class, or an array of them.
const NAMED: u64 = 5;

impl Type {
    /// An unusable slot; as a result, `void`.
    pub(crate) const TOP: Self = Self(0);
    pub(crate) const INT: Self = Self(1);
    pub(crate) const FLOAT: Self = Self(2);
    pub(crate) const LONG: Self = Self(3);
    pub(crate) const DOUBLE: Self = Self(4);
    pub(crate) const LONG_HIGH: Self = Self(5);
    pub(crate) const DOUBLE_HIGH: Self = Self(6);
    /// No value has this type. Every reference is assignable to it, initialised or not.
    pub(crate) const ANY_REFERENCE: Self = Self(7);
    /// No value has this type. Every value of one slot is assignable to it.
    pub(crate) const ANY_NARROW: Self = Self(8);
    /// No value has this type. The first slot of a `long` or `double` is assignable to it.
    pub(crate) const ANY_WIDE: Self = Self(9);
    pub(crate) const NULL: Self = Self::new(NULL, 0);
    pub(crate) const UNINITIALIZED_THIS: Self = Self::new(UNINITIALIZED, u32::MAX);
    pub(crate) const OBJECT: Self = Self::class(Name(0));
    pub(crate) const THROWABLE: Self = Self::class(Name(1));
    pub(crate) const CLONEABLE: Self = Self::class(Name(2));
    pub(crate) const SERIALIZABLE: Self = Self::class(Name(3));
    pub(crate) const STRING: Self = Self::class(Name(4));
    pub(crate) const CLASS: Self = Self::class(Name(5));
    pub(crate) const METHOD_HANDLE: Self = Self::class(Name(6));
    pub(crate) const METHOD_TYPE: Self = Self::class(Name(7));

    const fn new(tag: u64, payload: u32) -> Self {
        Self(tag << TAG_SHIFT | payload as u64)
    }

    pub(crate) const fn class(name: Name) -> Self {
        Self::new(NAMED, name.0)
    }

    /// The result of the `new` at `position`.
    pub(crate) const fn uninitialized(position: u32) -> Self {
        Self::new(UNINITIALIZED, position)
    }

    /// The address that a call of the subroutine at `entry` returns to.
    pub(crate) const fn return_address(entry: u32) -> Self {
        Self::new(RETURN_ADDRESS, entry)
    }

    pub(crate) const fn primitive_array(element: BasicType) -> Self {
        Self::new(PRIMITIVE_ARRAY, element.letter() as u32).array(1)
    }

    pub(crate) const fn of_kind(kind: Kind) -> Self {
        [Self::INT, Self::LONG, Self::FLOAT, Self::DOUBLE, Self::ANY_REFERENCE][kind as usize]
    }

    /// The type that values of `basic` have on the stack.
    pub(crate) const fn of_basic(basic: BasicType) -> Self {
        match Kind::of(basic) {
            Some(kind) => Self::of_kind(kind),
            None => Self::TOP,
        }
    }

    const fn tag(self) -> u64 {
        self.0 >> TAG_SHIFT
    }

    pub(crate) const fn payload(self) -> u32 {
        self.0 as u32
    }

    pub(crate) const fn dimensions(self) -> usize {
        (self.0 >> 32) as usize & 0xFF_FFFF
    }

    /// This class or array type with more dimensions.
    pub(crate) const fn array(self, dimensions: usize) -> Self {
        Self(self.0 + DIMENSION * dimensions as u64)
    }

    /// This array type with fewer dimensions. What is left must be a reference type.
    pub(crate) const fn peel(self, dimensions: usize) -> Self {
        Self(self.0 - DIMENSION * dimensions as u64)
    }

    /// How many dimensions can be peeled off before a class or a primitive array is left.
    pub(crate) const fn reference_dimensions(self) -> usize {
        self.dimensions() - (self.tag() == PRIMITIVE_ARRAY) as usize
    }

    /// The class, or an array's element class.
    pub(crate) const fn name(self) -> Option<Name> {
        if self.tag() == NAMED { Some(Name(self.payload())) } else { None }
    }

    /// Whether it is null, a class or an array.
    pub(crate) const fn is_reference(self) -> bool {
        self.tag() >= NULL
    }

    pub(crate) const fn is_array(self) -> bool {
        self.dimensions() > 0
    }

    pub(crate) const fn is_uninitialized(self) -> bool {
        self.tag() == UNINITIALIZED
    }

    pub(crate) const fn is_return_address(self) -> bool {
        self.tag() == RETURN_ADDRESS
    }

    pub(crate) const fn is_wide(self) -> bool {
        matches!(self, Self::LONG | Self::DOUBLE)
    }

    pub(crate) const fn is_high_half(self) -> bool {
        matches!(self, Self::LONG_HIGH | Self::DOUBLE_HIGH)
    }

    pub(crate) const fn is_narrow(self) -> bool {
        self.tag() != SIMPLE || matches!(self, Self::INT | Self::FLOAT)
    }

    /// The second slot of a `long` or `double`.
    pub(crate) const fn high_half(self) -> Self {
        Self(self.0 + 2)
    }

    /// Whether the array instructions for `element` accept it.
    pub(crate) fn is_array_of(self, element: BasicType) -> bool {
        self == Self::NULL
            || match element {
                BasicType::Reference => self.reference_dimensions() > 0,
                BasicType::Byte if self == Self::primitive_array(BasicType::Boolean) => true,
                _ => self == Self::primitive_array(element),
            }
    }

    /// The type of what is loaded from an array for which [`Self::is_array_of`] holds.
    pub(crate) fn component(self, element: BasicType) -> Self {
        match element {
            BasicType::Reference if self == Self::NULL => self,
            BasicType::Reference => self.peel(1),
            _ => Self::of_basic(element),
        }
    }

    /// Whether every array implements it.
    pub(crate) const fn is_array_interface(self) -> bool {
        matches!(self, Self::CLONEABLE | Self::SERIALIZABLE)
    }
}
