//! Checks names and descriptors (JVMS §4.2, §4.3). Before version 49, names had to be Java identifiers.

use super::{Checker, FormatError, Result, text};
use crate::{BasicType, descriptor, mutf8};

impl Checker<'_> {
    pub(super) fn class_name(&self, name: &[u8]) -> Result {
        let legal = match name {
            [b'[', ..] => self.skip_type(name)?.is_some_and(<[u8]>::is_empty),
            _ if self.major < 49 => is_identifier(name, true) && !(self.release > 17 && name.ends_with(b"/")),
            _ => descriptor::is_class_name(name),
        };
        require!(self, legal, "Illegal class name \"{}\"", text(name));
        Ok(())
    }

    pub(super) fn field_name(&self, name: &[u8]) -> Result {
        let legal = if self.major < 49 { is_identifier(name, false) } else { descriptor::is_field_name(name) };
        if legal { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    pub(super) fn method_name(&self, name: &[u8]) -> Result {
        let old = self.major < 49 && !name.starts_with(b"<");
        let legal = if old { is_identifier(name, false) } else { descriptor::is_method_name(name) };
        if legal { Ok(()) } else { Err(self.illegal_name("method", name)) }
    }

    pub(super) fn field_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Result {
        match self.skip_type(descriptor)? {
            Some([]) => Ok(()),
            _ => Err(self.illegal_descriptor("Field", name, descriptor)),
        }
    }

    /// Returns the number of slots that the parameters take.
    pub(super) fn method_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Result<usize> {
        let illegal = || self.illegal_descriptor("Method", name, descriptor);
        let mut rest = descriptor.strip_prefix(b"(").ok_or_else(illegal)?;
        let mut slots = 0;
        while let Some(after) = self.skip_type(rest)? {
            slots += BasicType::from_descriptor(rest).slots();
            rest = after;
        }
        match rest.strip_prefix(b")") {
            Some(b"V") => Ok(slots),
            Some(result) if self.skip_type(result)?.is_some_and(<[u8]>::is_empty) => Ok(slots),
            _ => Err(illegal()),
        }
    }

    /// JVMS §2.9: initialisation methods return nothing, and that of a class takes nothing.
    #[inline]
    pub(super) fn special_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Result {
        let legal = match name {
            b"<clinit>" if self.major >= 51 => descriptor == b"()V",
            [b'<', ..] => descriptor.ends_with(b"V"),
            _ => true,
        };
        if legal { Ok(()) } else { Err(self.illegal_descriptor("Method", name, descriptor)) }
    }

    /// What follows the field descriptor that starts `descriptor`, if one does.
    fn skip_type<'d>(&self, descriptor: &'d [u8]) -> Result<Option<&'d [u8]>> {
        let dimensions = descriptor::dimensions(descriptor);
        require!(self, dimensions <= descriptor::MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
        Ok(match &descriptor[dimensions..] {
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                if self.major < 49 {
                    return Ok(is_identifier(&rest[..end], true).then(|| &rest[end + 1..]));
                }
                let legal = descriptor::is_class_name(&rest[..end]);
                require!(self, legal, "Class name is empty or contains illegal character in descriptor");
                Some(&rest[end + 1..])
            }
            _ => None,
        })
    }

    #[cold]
    fn illegal_name(&self, what: &str, name: &[u8]) -> FormatError {
        self.error(format_args!("Illegal {what} name \"{}\" in class {}", text(name), self.name()))
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, what: &str, name: &[u8], descriptor: &[u8]) -> FormatError {
        let (name, class, descriptor) = (text(name), self.name(), text(descriptor));
        self.error(format_args!("{what} \"{name}\" in class {class} has illegal signature \"{descriptor}\""))
    }
}

/// Whether `name` is a Java identifier, in which single `slashes` may be allowed.
///
/// Beyond ASCII, this approximates `Character.isJavaIdentifierPart` by Unicode's letters and numbers and the common
/// currency signs, connectors, marks and ignorable characters.
fn is_identifier(name: &[u8], slashes: bool) -> bool {
    let mut previous = None;
    for unit in char::decode_utf16(mutf8::units(name)) {
        let Ok(c) = unit else { return false };
        let legal = match c {
            '/' => slashes && previous != Some('/'),
            '_' | '$' | '\u{A2}'..='\u{A5}' | '\u{20A0}'..='\u{20BF}' | '\u{203F}' | '\u{2040}' | '\u{FF3F}' => true,
            '\0' | '\u{80}'..='\u{9F}' | '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{200B}'..='\u{200F}' | '\u{FEFF}' => {
                previous.is_some()
            }
            _ => c.is_alphabetic() || c.is_numeric() && previous.is_some(),
        };
        if !legal {
            return false;
        }
        previous = Some(c);
    }
    previous.is_some()
}
