//! Generic signatures (JVMS §4.7.9.1). Each type prints as Java source. An error's offset is into the signature.
//!
//! ```
//! use jvm_classfile::signature::Type;
//!
//! let field = Type::parse(b"Ljava/util/Map<TK;+[I>;")?;
//! assert_eq!(field.to_string(), "java.util.Map<K, ? extends int[]>");
//! # Ok::<(), jvm_classfile::Error>(())
//! ```

use std::fmt;

use crate::descriptor::binary_name;
use crate::mutf8::to_string_lossy;
use crate::reader::Reader;
use crate::{BasicType, ErrorKind, Result};

/// How deeply arrays and type arguments may nest.
pub const MAX_DEPTH: usize = 300;

/// A Java type, or `void`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    /// A primitive type, or `void` as a result.
    Primitive(BasicType),
    /// A class, preceded by the parameterised classes that enclose it. The first name includes the package.
    Class(Vec<Segment<'a>>),
    /// A type variable.
    Variable(&'a [u8]),
    /// An array of this component type.
    Array(Box<Type<'a>>),
}

/// A class name with its type arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    /// The name in internal form.
    pub name: &'a [u8],
    /// The type arguments.
    pub arguments: Vec<Argument<'a>>,
}

/// A type argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// `?`.
    Any,
    /// `T`.
    Exact(Type<'a>),
    /// `? extends T`.
    Extends(Type<'a>),
    /// `? super T`.
    Super(Type<'a>),
}

/// The declaration of a type variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeParameter<'a> {
    /// The name.
    pub name: &'a [u8],
    /// The bound that is not an interface.
    pub class_bound: Option<Type<'a>>,
    /// The other bounds.
    pub interface_bounds: Vec<Type<'a>>,
}

/// The signature of a class or interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassSignature<'a> {
    /// The type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// The superclass.
    pub superclass: Type<'a>,
    /// The direct superinterfaces.
    pub interfaces: Vec<Type<'a>>,
}

/// The signature of a method or constructor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodSignature<'a> {
    /// The type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// The types of the formal parameters.
    pub parameters: Vec<Type<'a>>,
    /// The return type.
    pub result: Type<'a>,
    /// The declared exceptions.
    pub throws: Vec<Type<'a>>,
}

impl<'a> Type<'a> {
    /// Parses the signature or descriptor of a field, local variable or record component.
    ///
    /// # Errors
    /// If the text is malformed, or nested too deeply.
    pub fn parse(signature: &'a [u8]) -> Result<Self> {
        Parser::whole(signature, |parser| parser.java_type(0))
    }
}

impl<'a> ClassSignature<'a> {
    /// Parses the signature of a class.
    ///
    /// # Errors
    /// If the text is malformed, or nested too deeply.
    pub fn parse(signature: &'a [u8]) -> Result<Self> {
        Parser::whole(signature, |parser| {
            let (type_parameters, superclass) = (parser.type_parameters()?, parser.class(0)?);
            let mut interfaces = Vec::new();
            while parser.peek().is_some() {
                interfaces.push(parser.class(0)?);
            }
            Ok(Self { type_parameters, superclass, interfaces })
        })
    }
}

impl<'a> MethodSignature<'a> {
    /// Parses the signature or descriptor of a method.
    ///
    /// # Errors
    /// If the text is malformed, or nested too deeply.
    pub fn parse(signature: &'a [u8]) -> Result<Self> {
        Parser::whole(signature, |parser| {
            let type_parameters = parser.type_parameters()?;
            parser.expect(b'(')?;
            let (mut parameters, mut throws) = (Vec::new(), Vec::new());
            while !parser.eat(b')') {
                parameters.push(parser.java_type(0)?);
            }
            let result = if parser.eat(b'V') { Type::Primitive(BasicType::Void) } else { parser.java_type(0)? };
            while parser.eat(b'^') {
                throws.push(if parser.peek() == Some(b'T') { parser.reference(0)? } else { parser.class(0)? });
            }
            Ok(Self { type_parameters, parameters, result, throws })
        })
    }
}

struct Parser<'a>(Reader<'a>);

impl<'a> Parser<'a> {
    fn whole<T>(signature: &'a [u8], parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut parser = Self(Reader::new(signature, 0));
        let parsed = parse(&mut parser)?;
        parser.require(parser.peek().is_none()).map(|()| parsed)
    }

    fn type_parameters(&mut self) -> Result<Vec<TypeParameter<'a>>> {
        let mut parameters = Vec::new();
        let mut more = self.eat(b'<');
        while more {
            let name = self.identifier()?;
            self.expect(b':')?;
            let class_bound = matches!(self.peek(), Some(b'L' | b'T' | b'[')).then(|| self.reference(0)).transpose()?;
            let mut interface_bounds = Vec::new();
            while self.eat(b':') {
                interface_bounds.push(self.reference(0)?);
            }
            parameters.push(TypeParameter { name, class_bound, interface_bounds });
            more = !self.eat(b'>');
        }
        Ok(parameters)
    }

    fn java_type(&mut self, depth: usize) -> Result<Type<'a>> {
        match BasicType::from_descriptor(self.0.rest()) {
            BasicType::Reference | BasicType::Void => self.reference(depth),
            primitive => self.0.u8().map(|_| Type::Primitive(primitive)),
        }
    }

    fn reference(&mut self, depth: usize) -> Result<Type<'a>> {
        if depth > MAX_DEPTH {
            Err(self.0.error(ErrorKind::TooDeep))
        } else if self.eat(b'[') {
            Ok(Type::Array(Box::new(self.java_type(depth + 1)?)))
        } else if self.eat(b'T') {
            let name = self.identifier()?;
            self.expect(b';').map(|()| Type::Variable(name))
        } else {
            self.class(depth)
        }
    }

    fn class(&mut self, depth: usize) -> Result<Type<'a>> {
        self.expect(b'L')?;
        let start = self.0.rest();
        self.identifier()?;
        while self.eat(b'/') {
            self.identifier()?;
        }
        let name = &start[..start.len() - self.0.rest().len()];
        let mut segments = vec![Segment { name, arguments: self.arguments(depth + 1)? }];
        while self.eat(b'.') {
            segments.push(Segment { name: self.identifier()?, arguments: self.arguments(depth + 1)? });
        }
        self.expect(b';').map(|()| Type::Class(segments))
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<Argument<'a>>> {
        let mut arguments = Vec::new();
        let mut more = self.eat(b'<');
        while more {
            arguments.push(if self.eat(b'*') {
                Argument::Any
            } else if self.eat(b'+') {
                Argument::Extends(self.reference(depth)?)
            } else if self.eat(b'-') {
                Argument::Super(self.reference(depth)?)
            } else {
                Argument::Exact(self.reference(depth)?)
            });
            more = !self.eat(b'>');
        }
        Ok(arguments)
    }

    fn identifier(&mut self) -> Result<&'a [u8]> {
        let length = self.0.rest().iter().take_while(|byte| !b".;[/<>:".contains(byte)).count();
        self.require(length > 0)?;
        self.0.take(length)
    }

    fn peek(&self) -> Option<u8> {
        self.0.rest().first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.0.u8().is_ok()
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        let found = self.eat(byte);
        self.require(found)
    }

    fn require(&self, condition: bool) -> Result<()> {
        if condition { Ok(()) } else { Err(self.0.error(ErrorKind::Signature)) }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Primitive(primitive) => f.write_str(primitive.java_name()),
            Self::Class(segments) => f.write_str(&join(segments, ".")),
            Self::Variable(name) => f.write_str(&to_string_lossy(name)),
            Self::Array(component) => write!(f, "{component}[]"),
        }
    }
}

impl fmt::Display for Segment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&binary_name(self.name))?;
        if self.arguments.is_empty() { Ok(()) } else { write!(f, "<{}>", join(&self.arguments, ", ")) }
    }
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => f.write_str("?"),
            Self::Exact(exact) => exact.fmt(f),
            Self::Extends(bound) => write!(f, "? extends {bound}"),
            Self::Super(bound) => write!(f, "? super {bound}"),
        }
    }
}

impl fmt::Display for TypeParameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bounds = join(self.class_bound.iter().chain(&self.interface_bounds), " & ");
        write!(f, "{}{}{bounds}", to_string_lossy(self.name), if bounds.is_empty() { "" } else { " extends " })
    }
}

pub(crate) fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
