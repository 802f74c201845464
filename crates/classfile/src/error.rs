//! What can go wrong while reading or writing.

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault and where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at offset {offset}")]
pub struct Error {
    kind: ErrorKind,
    offset: u32,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, offset: usize) -> Self {
        Self { kind, offset: u32::try_from(offset).unwrap_or(u32::MAX) }
    }

    /// The fault. It prints in HotSpot's words where HotSpot has some.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The byte offset: into the bytecode for a fault in an instruction, and into the class file otherwise.
    pub fn offset(&self) -> usize {
        self.offset as usize
    }
}

/// The ways in which a class file can be unreadable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data ends inside a structure.
    #[error("Truncated class file")]
    Truncated,
    /// The file does not start with `0xCAFEBABE`.
    #[error("Incompatible magic value {0}")]
    Magic(u32),
    /// Data follows the last attribute.
    #[error("Extra bytes at the end of class file")]
    ExtraBytes,
    /// A file, table, string or method is larger than the format or this crate allows.
    #[error("Structure too large")]
    TooLarge,
    /// The constant pool's count is zero.
    #[error("Illegal constant pool size 0")]
    EmptyPool,
    /// A constant has an unknown tag.
    #[error("Unknown constant tag {0}")]
    ConstantTag(u8),
    /// An index names no constant, or one of the wrong kind.
    #[error("Invalid constant pool index {0}")]
    ConstantIndex(u16),
    /// An attribute's length disagrees with its content.
    #[error("Wrong attribute length")]
    AttributeLength,
    /// A frame, verification type, element value or annotation target has an unknown tag.
    #[error("Unknown tag {0}")]
    Tag(u8),
    /// Annotations, signatures or attributes nest past the limit.
    #[error("Nesting too deep")]
    TooDeep,
    /// A generic signature is malformed.
    #[error("Malformed signature")]
    Signature,
    /// An opcode is undefined, or cannot follow `wide`.
    #[error("Bad instruction: {0:x}")]
    Opcode(u8),
    /// An array type or the bounds of a switch make no sense.
    #[error("Bad operand")]
    Operand,
    /// A branch or an exception handler does not point at an instruction.
    #[error("Illegal target of jump or branch")]
    Target,
    /// A `ret` does not belong to exactly one running subroutine.
    #[error("Illegal return from subroutine")]
    Subroutine,
}
