//! Prints constants.

use std::fmt::{Display, LowerExp};

use super::Printer;
use crate::{Constant, mutf8, tag};

const REFERENCE_KINDS: [&str; 9] = [
    "getField",
    "getStatic",
    "putField",
    "putStatic",
    "invokeVirtual",
    "invokeStatic",
    "invokeSpecial",
    "newInvokeSpecial",
    "invokeInterface",
];

impl<'a> Printer<'a> {
    pub(super) fn constant_pool(&mut self) {
        use Constant::*;
        let width = self.pool.len().to_string().len() + 1;
        self.section("Constant pool:", |this| {
            for (index, constant) in this.pool.iter() {
                let head = format!("{:>width$} = {:<18}", format!("#{index}"), tag::name(constant.tag()));
                let operands = match constant {
                    Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => format!("#{text}"),
                    FieldRef { class, name_and_type }
                    | MethodRef { class, name_and_type }
                    | InterfaceMethodRef { class, name_and_type } => format!("#{class}.#{name_and_type}"),
                    NameAndType { name: first, descriptor: second }
                    | Dynamic { bootstrap: first, name_and_type: second }
                    | InvokeDynamic { bootstrap: first, name_and_type: second } => format!("#{first}:#{second}"),
                    MethodHandle { kind, reference } => format!("{kind}:#{reference}"),
                    Utf8(_) | Integer(_) | Float(_) | Long(_) | Double(_) => {
                        emit!(this, "{head} {}", this.value(index));
                        continue;
                    }
                };
                let gap = if let MethodType(_) = constant { " " } else { "" };
                emit!(this, "{} {}", head, operands; format!("{gap}{}", this.value(index)));
            }
        });
    }

    /// A constant with its kind, as an instruction shows it. Members of this class go without the class's name.
    pub(super) fn operand(&self, index: u16) -> String {
        let tag = self.pool.tag(index);
        let kind = match tag {
            tag::INTEGER => "int",
            tag::FLOAT => "float",
            tag::LONG => "long",
            tag::DOUBLE => "double",
            tag::CLASS => "class",
            _ => tag::name(tag).trim_end_matches("ref"),
        };
        match self.pool.operands(index) {
            (tag::FIELD_REF..=tag::INTERFACE_METHOD_REF, class, member) if class == self.class.this_class => {
                format!("{kind} {}", self.value(member))
            }
            _ => format!("{kind} {}", self.value(index)),
        }
    }

    pub(super) fn value(&self, index: u16) -> String {
        use Constant::*;
        // A part must have the right kind, which also keeps a cycle of constants from recursing.
        let part = |index, tags: &[u8]| {
            if tags.contains(&self.pool.tag(index)) { self.value(index) } else { format!("#{index}") }
        };
        match self.pool.get(index) {
            Ok(Utf8(_)) => escape(self.utf8(index).unwrap_or_default()),
            Ok(Integer(value)) => value.to_string(),
            Ok(Float(value)) => java_number(value, value.into()) + "f",
            Ok(Long(value)) => format!("{value}l"),
            Ok(Double(value)) => java_number(value, value) + "d",
            Ok(Class(name) | Module(name) | Package(name)) => self.quoted(name),
            Ok(String(text) | MethodType(text)) => part(text, &[tag::UTF8]),
            Ok(
                FieldRef { class, name_and_type }
                | MethodRef { class, name_and_type }
                | InterfaceMethodRef { class, name_and_type },
            ) => {
                format!("{}.{}", part(class, &[tag::CLASS]), part(name_and_type, &[tag::NAME_AND_TYPE]))
            }
            Ok(NameAndType { name, descriptor }) => format!("{}:{}", self.quoted(name), self.text(descriptor)),
            Ok(MethodHandle { kind, reference }) => {
                let kind = REFERENCE_KINDS.get(usize::from(kind).wrapping_sub(1)).unwrap_or(&"unknown");
                format!("REF_{kind} {}", part(reference, &[tag::FIELD_REF, tag::METHOD_REF, tag::INTERFACE_METHOD_REF]))
            }
            Ok(Dynamic { bootstrap, name_and_type } | InvokeDynamic { bootstrap, name_and_type }) => {
                format!("#{bootstrap}:{}", part(name_and_type, &[tag::NAME_AND_TYPE]))
            }
            Err(_) => format!("#{index}"),
        }
    }

    /// The text of a `Utf8` constant, while the limit lasts.
    pub(super) fn utf8(&self, index: u16) -> Option<&'a [u8]> {
        let text = self.pool.utf8(index).ok()?;
        self.limit.set(self.limit.get().saturating_sub(text.len()));
        (self.limit.get() > 0).then_some(text)
    }

    pub(super) fn text(&self, index: u16) -> String {
        self.utf8(index).map_or_else(|| format!("#{index}"), |text| mutf8::to_string_lossy(text).into())
    }

    /// The index of the name of a class, module or package.
    pub(super) fn name_index(&self, index: u16) -> Option<u16> {
        match self.pool.get(index) {
            Ok(Constant::Class(name) | Constant::Module(name) | Constant::Package(name)) => Some(name),
            _ => None,
        }
    }

    /// A name, in quotes unless it consists of identifiers and slashes.
    fn quoted(&self, index: u16) -> String {
        let name = self.text(index);
        let is_identifier = |part: &str| {
            !part.starts_with(char::is_numeric) && part.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
        };
        if !name.is_empty() && name.split('/').all(is_identifier) {
            return name;
        }
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
    }
}

fn escape(text: &[u8]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for unit in char::decode_utf16(mutf8::units(text)) {
        match unit {
            Ok('\u{8}') => escaped += "\\b",
            Ok('\u{C}') => escaped += "\\f",
            Ok(c @ ('\t' | '\n' | '\r' | '"' | '\'' | '\\')) => escaped.extend(c.escape_default()),
            Ok(c) if c.is_control() => escaped += &format!("\\u{:04x}", u32::from(c)),
            Ok(c) => escaped.push(c),
            Err(error) => escaped += &format!("\\u{:04x}", error.unpaired_surrogate()),
        }
    }
    escaped
}

/// A floating-point number in Java's notation. `wide` is the same number.
fn java_number(value: impl Display + LowerExp, wide: f64) -> String {
    let with_point = |digits: &str| if digits.contains('.') { digits.to_owned() } else { format!("{digits}.0") };
    if !wide.is_finite() {
        return value.to_string().replace("inf", "Infinity");
    }
    match format!("{value:e}").split_once('e') {
        Some((digits, exponent)) if wide != 0.0 && !(1e-3..1e7).contains(&wide.abs()) => {
            format!("{}E{exponent}", with_point(digits))
        }
        _ => with_point(&value.to_string()),
    }
}
