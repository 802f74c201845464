//! Names and descriptors (JVMS §4.2, §4.3).

use crate::mutf8;

/// The most dimensions that an array type may have (JVMS §4.3.2).
pub const MAX_DIMENSIONS: usize = 255;

/// A type, with all reference types taken as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BasicType {
    /// `Z`.
    Boolean,
    /// `B`.
    Byte,
    /// `C`.
    Char,
    /// `S`.
    Short,
    /// `I`.
    Int,
    /// `J`.
    Long,
    /// `F`.
    Float,
    /// `D`.
    Double,
    /// A class, interface or array.
    Reference,
    /// `V`.
    Void,
}

impl BasicType {
    /// Classifies a descriptor by its first byte. Whatever is not primitive or void is a reference.
    #[inline]
    pub const fn from_descriptor(descriptor: &[u8]) -> Self {
        match descriptor {
            [b'Z', ..] => Self::Boolean,
            [b'B', ..] => Self::Byte,
            [b'C', ..] => Self::Char,
            [b'S', ..] => Self::Short,
            [b'I', ..] => Self::Int,
            [b'J', ..] => Self::Long,
            [b'F', ..] => Self::Float,
            [b'D', ..] => Self::Double,
            [b'V', ..] => Self::Void,
            _ => Self::Reference,
        }
    }

    /// The type's letter in a descriptor; `L` for a reference.
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The Java keyword; `object` for a reference.
    pub const fn java_name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }

    /// Whether a value takes two slots.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    /// The number of local or stack slots that a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        if let Self::Void = self { 0 } else { 1 + self.is_wide() as usize }
    }
}

/// The field descriptor of each parameter of a method descriptor. It is lenient with malformed input.
#[inline]
pub fn parameters(descriptor: &[u8]) -> Parameters<'_> {
    Parameters { rest: descriptor.get(1..).unwrap_or_default() }
}

/// The iterator that [`parameters`] returns.
#[derive(Clone, Debug)]
pub struct Parameters<'a> {
    rest: &'a [u8],
}

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters, and returns the descriptor of the result.
    #[inline]
    pub fn return_type(mut self) -> &'a [u8] {
        while self.next().is_some() {}
        self.rest.get(1..).unwrap_or_default()
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let element = dimensions(self.rest);
        let last = match self.rest.get(element)? {
            b')' => return None,
            b'L' => self.rest.iter().position(|&byte| byte == b';')?,
            _ => element,
        };
        let (parameter, rest) = self.rest.split_at_checked(last + 1)?;
        self.rest = rest;
        Some(parameter)
    }
}

/// The descriptor of a method's result.
#[inline]
pub fn return_type(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        // A class name may contain `)`, so only a primitive result can be found from the end.
        [.., b')', _] => &descriptor[descriptor.len() - 1..],
        _ => parameters(descriptor).return_type(),
    }
}

/// The number of slots that a method's parameters take, without the receiver.
pub fn parameter_slots(descriptor: &[u8]) -> usize {
    parameters(descriptor).map(|parameter| BasicType::from_descriptor(parameter).slots()).sum()
}

/// The number of array dimensions of a field descriptor.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// The name that a `Class` constant would give a reference type: `Lp/C;` gives `p/C`, and an array gives itself.
#[inline]
pub fn class_name(descriptor: &[u8]) -> Option<&[u8]> {
    match descriptor {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(descriptor),
        _ => None,
    }
}

const RESERVED: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;

/// The class of each byte in a name. A table keeps the checks free of branches.
static CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    [table[b'.' as usize], table[b';' as usize], table[b'[' as usize]] = [RESERVED; 3];
    [table[b'/' as usize], table[b'<' as usize], table[b'>' as usize]] = [SLASH, ANGLE, ANGLE];
    table
};

fn classes(name: &[u8]) -> u8 {
    name.iter().fold(0, |seen, &byte| seen | CLASSES[usize::from(byte)])
}

/// Whether `name` is an unqualified name, as a field or local variable has (JVMS §4.2.2).
pub fn is_field_name(name: &[u8]) -> bool {
    !name.is_empty() && classes(name) & (RESERVED | SLASH) == 0
}

/// Whether `name` may name a method (JVMS §4.2.2).
pub fn is_method_name(name: &[u8]) -> bool {
    let plain = !name.is_empty() && classes(name) == 0;
    plain || name == b"<init>" || name == b"<clinit>"
}

/// Whether `name` is a class or interface name in internal form (JVMS §4.2.1).
pub fn is_class_name(name: &[u8]) -> bool {
    let (mut previous, mut seen) = (SLASH, 0);
    for &byte in name {
        let class = CLASSES[usize::from(byte)];
        // A slash counts only after another one, or at either end.
        seen |= class & (previous | !SLASH);
        previous = class;
    }
    (seen | previous) & (RESERVED | SLASH) == 0
}

/// Whether `descriptor` is a field descriptor (JVMS §4.3.2).
pub fn is_field_descriptor(descriptor: &[u8]) -> bool {
    let dimensions = dimensions(descriptor);
    dimensions <= MAX_DIMENSIONS
        && match &descriptor[dimensions..] {
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D'] => true,
            [b'L', name @ .., b';'] => is_class_name(name),
            _ => false,
        }
}

/// Whether `descriptor` follows the grammar of method descriptors (JVMS §4.3.3).
pub fn is_method_descriptor(descriptor: &[u8]) -> bool {
    let mut parameters = parameters(descriptor);
    descriptor.starts_with(b"(")
        && parameters.all(is_field_descriptor)
        && matches!(parameters.rest, [b')', result @ ..] if result == b"V" || is_field_descriptor(result))
}

/// A field descriptor as Java source: `[Ljava/lang/String;` gives `java.lang.String[]`.
pub fn to_java(descriptor: &[u8]) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    let name = match BasicType::from_descriptor(element) {
        BasicType::Reference => binary_name(class_name(element).unwrap_or(element)),
        primitive => primitive.java_name().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

/// A method as Java source, as linkage errors show it: `void p.C.name(int, long[])`. `name` is printed as it is.
pub fn method_to_java(name: &str, descriptor: &[u8]) -> String {
    let list: Vec<_> = parameters(descriptor).map(to_java).collect();
    format!("{} {name}({})", to_java(return_type(descriptor)), list.join(", "))
}

/// An internal name with dots for slashes, as `Class.getName` gives it.
pub fn binary_name(internal_name: &[u8]) -> String {
    mutf8::to_string_lossy(internal_name).replace('/', ".")
}
