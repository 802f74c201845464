//! Annotations and type annotations (JVMS §4.7.16, §4.7.20).

use super::codec::{Codec, Decoder, Encoder, structure};
use crate::Result;
use crate::reader::record;

structure! {
    /// An annotation.
    Annotation {
        /// The descriptor of its interface.
        descriptor: u16,
        /// The elements that it states.
        elements: Vec<Element>,
    }
}

structure! {
    /// An element of an annotation.
    Element {
        /// The name.
        name: u16,
        /// The value.
        value: ElementValue,
    }
}

/// The value of an annotation's element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ElementValue {
    /// A primitive or a string: its letter (one of `BCDFIJSZs`) and its constant.
    Constant(u8, u16),
    /// An enum constant: its class's descriptor and its name.
    Enum(u16, u16),
    /// A class literal, by its return descriptor.
    Class(u16),
    /// Another annotation.
    Annotation(Annotation),
    /// An array.
    Array(Vec<ElementValue>),
}

impl Codec for ElementValue {
    fn decode(input: &mut Decoder) -> Result<Self> {
        Ok(match input.get()? {
            tag @ (b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's') => Self::Constant(tag, input.get()?),
            b'e' => Self::Enum(input.get()?, input.get()?),
            b'c' => Self::Class(input.get()?),
            b'@' => Self::Annotation(input.nested()?),
            b'[' => Self::Array(input.nested()?),
            tag => return Err(input.bad_tag(tag)),
        })
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        match self {
            &Self::Constant(tag, constant) => output.fixed((tag, constant)),
            &Self::Enum(class, name) => output.fixed((b'e', class, name)),
            &Self::Class(descriptor) => output.fixed((b'c', descriptor)),
            Self::Annotation(annotation) => output.fixed(b'@').and_then(|()| output.put(annotation)),
            Self::Array(values) => output.fixed(b'[').and_then(|()| output.put(values)),
        }
    }
}

/// An annotation on a use of a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeAnnotation {
    /// The kind of declaration or expression (tables 4.7.20-A and B), which decides the form of `target`.
    pub target_type: u8,
    /// Which type in it is meant.
    pub target: Target,
    /// Which part of that type is annotated.
    pub path: Vec<PathStep>,
    /// The annotation.
    pub annotation: Annotation,
}

/// Which type in a declaration or expression is annotated (JVMS §4.7.20.1). No operand is a pool index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A type parameter, by number.
    TypeParameter(u8),
    /// A superinterface, by number, or the superclass as 65535.
    Supertype(u16),
    /// A type parameter's number and its bound's.
    Bound(u8, u8),
    /// The type of a field, a result or a receiver.
    Empty,
    /// A formal parameter, by number.
    Parameter(u8),
    /// An entry of `Exceptions`.
    Throws(u16),
    /// A local variable, by where it lives.
    LocalVariable(Vec<LiveRange>),
    /// An entry of the exception table.
    Catch(u16),
    /// The instruction at a bytecode offset.
    Offset(u16),
    /// The instruction at a bytecode offset, and the number of a type argument.
    TypeArgument(u16, u8),
}

record! {
    /// Where a local variable has a value.
    LiveRange {
        /// The bytecode offset.
        start,
        /// The length in bytes.
        length,
        /// The number of the local.
        slot,
    }
}

structure! {
    /// A step into a type (JVMS §4.7.20.2).
    PathStep {
        /// 0 into an array, 1 into a nested type, 2 into a wildcard's bound, 3 into a type argument.
        kind: u8,
        /// The number of the type argument.
        argument: u8,
    }
}

impl Codec for TypeAnnotation {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let target_type = input.get()?;
        let target = match target_type {
            0x00 | 0x01 => Target::TypeParameter(input.get()?),
            0x10 => Target::Supertype(input.get()?),
            0x11 | 0x12 => Target::Bound(input.get()?, input.get()?),
            0x13..=0x15 => Target::Empty,
            0x16 => Target::Parameter(input.get()?),
            0x17 => Target::Throws(input.get()?),
            0x40 | 0x41 => Target::LocalVariable(input.get()?),
            0x42 => Target::Catch(input.get()?),
            0x43..=0x46 => Target::Offset(input.get()?),
            0x47..=0x4B => Target::TypeArgument(input.get()?, input.get()?),
            tag => return Err(input.bad_tag(tag)),
        };
        Ok(Self { target_type, target, path: input.short_list()?, annotation: input.get()? })
    }

    fn encode(&self, output: &mut Encoder) -> Result<()> {
        output.fixed(self.target_type)?;
        match &self.target {
            Target::Empty => Ok(()),
            Target::TypeParameter(number) | Target::Parameter(number) => output.put(number),
            Target::Supertype(word) | Target::Throws(word) | Target::Catch(word) | Target::Offset(word) => {
                output.put(word)
            }
            &Target::Bound(parameter, bound) => output.fixed((parameter, bound)),
            Target::LocalVariable(ranges) => output.put(ranges),
            &Target::TypeArgument(offset, argument) => output.fixed((offset, argument)),
        }?;
        output.short_list(&self.path)?;
        output.put(&self.annotation)
    }
}
