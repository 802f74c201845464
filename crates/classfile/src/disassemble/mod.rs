//! Prints a class as `javap -c -v -p` does.

/// Prints a line at the current indentation. An expression after `;` becomes an aligned comment.
macro_rules! emit {
    ($printer:ident, $format:literal $(, $argument:expr)* ; $comment:expr) => {{
        let (text, comment) = (format!($format $(, $argument)*), $comment);
        $printer.commented(&text, &comment)
    }};
    ($printer:ident, $($format:tt)*) => {{
        let text = format!($($format)*);
        $printer.line(&text)
    }};
}

mod annotations;
mod attributes;
mod code;
mod constants;
mod flags;

use crate::access::{ABSTRACT, INTERFACE, MODULE, OPEN, PRIVATE, STATIC, VARARGS};
use crate::descriptor::{self, binary_name};
use crate::model::{Attribute, Body, Class, Member};
use crate::signature::{ClassSignature, MethodSignature, Type, TypeParameter, join};
use crate::{ConstantPool, Error, ErrorKind, Result};

/// The listing of a class file: what JDK 17's `javap -c -v -p` prints after the file's path, date and checksum.
///
/// The class need not be valid. A bad index prints as `#index`, and a malformed attribute as bytes.
///
/// ```
/// use jvm_classfile::{access, disassemble, model};
///
/// let bytes = model::Class::new(61, access::PUBLIC, "shop/Tea", "java/lang/Object")?.to_bytes()?;
/// assert!(disassemble(&bytes)?.contains("public class shop.Tea"));
/// # Ok::<(), jvm_classfile::Error>(())
/// ```
///
/// # Errors
/// If the file's structure is unreadable, or the listing would be more than 1 MB plus 1,000 times the file's size.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    let class = Class::parse_lenient(bytes)?;
    let limit = bytes.len().saturating_mul(1000).saturating_add(1 << 20);
    let mut printer =
        Printer { class: &class, pool: class.pool.view(), text: String::new(), indent: 0, limit: limit.into() };
    printer.class();
    if printer.limit.get() == 0 { Err(Error::new(ErrorKind::TooLarge, 0)) } else { Ok(printer.text) }
}

struct Printer<'a> {
    class: &'a Class,
    pool: ConstantPool<'a>,
    text: String,
    indent: usize,
    /// How many more bytes of text may be taken from the pool. A small file can name a long constant very often.
    limit: std::cell::Cell<usize>,
}

impl<'a> Printer<'a> {
    fn class(&mut self) {
        let class = self.class;
        for attribute in &class.attributes {
            if let Body::SourceFile(name) = attribute.body {
                emit!(self, "  Compiled from \"{}\"", self.text(name));
            }
        }
        emit!(self, "{}", self.class_declaration());
        self.indented(|this| {
            emit!(this, "minor version: {}", class.minor);
            emit!(this, "major version: {}", class.major);
            emit!(this, "{}", flags::list(class.access, flags::CLASS));
            emit!(this, "this_class: #{}", class.this_class; this.value(class.this_class));
            match class.super_class {
                0 => emit!(this, "super_class: #0"),
                index => emit!(this, "super_class: #{}", index; this.value(index)),
            }
            let (interfaces, fields, methods) = (class.interfaces.len(), class.fields.len(), class.methods.len());
            let attributes = class.attributes.len();
            emit!(this, "interfaces: {interfaces}, fields: {fields}, methods: {methods}, attributes: {attributes}");
        });
        self.constant_pool();
        self.line("{");
        self.indented(|this| {
            for field in &class.fields {
                let declaration = this.variable(field.name, field.descriptor, &field.attributes);
                this.member(&(flags::modifiers(field.access, flags::FIELD) + &declaration), field, flags::FIELD, None);
            }
            for method in &class.methods {
                this.member(&this.method_declaration(method), method, flags::METHOD, Some(method));
            }
        });
        if self.text.ends_with("\n\n") && !class.methods.is_empty() {
            self.text.pop();
        }
        self.line("}");
        self.attributes(&class.attributes, None);
    }

    fn member(&mut self, declaration: &str, member: &Member, names: flags::Names, method: Option<&Member>) {
        self.section(&format!("{declaration};"), |this| {
            emit!(this, "descriptor: {}", this.text(member.descriptor));
            emit!(this, "{}", flags::list(member.access, names));
            this.attributes(&member.attributes, method);
        });
        self.line("");
    }

    fn class_declaration(&self) -> String {
        let class = self.class;
        for attribute in class.attributes.iter().filter(|_| class.access & MODULE != 0) {
            if let Body::Module(module) = &attribute.body {
                let open = if module.access & OPEN != 0 { "open " } else { "" };
                let version =
                    if module.version == 0 { String::new() } else { format!("@{}", self.text(module.version)) };
                return format!("{open}module {}{version}", self.java_name(module.module));
            }
        }
        let is_interface = class.access & INTERFACE != 0;
        let mut text =
            flags::modifiers(if is_interface { class.access & !ABSTRACT } else { class.access }, flags::CLASS);
        text += if is_interface { "interface " } else { "class " };
        text += &self.java_name(class.this_class);
        let (superclass, interfaces) =
            match self.signature(&class.attributes).and_then(|text| ClassSignature::parse(text).ok()) {
                Some(generic) => {
                    text += &type_parameters(&generic.type_parameters);
                    (Some(generic.superclass.to_string()), join(&generic.interfaces, ", "))
                }
                None => {
                    let superclass = (class.super_class != 0).then(|| self.java_name(class.super_class));
                    let interfaces = join(class.interfaces.iter().map(|&index| self.java_name(index)), ",");
                    (superclass.filter(|name| name != "java.lang.Object"), interfaces)
                }
            };
        if let Some(superclass) = superclass.filter(|_| !is_interface) {
            text += &format!(" extends {superclass}");
        }
        if !interfaces.is_empty() {
            text += &format!(" {} {interfaces}", if is_interface { "extends" } else { "implements" });
        }
        text
    }

    /// The type and name of a field or record component.
    fn variable(&self, name: u16, descriptor: u16, attributes: &[Attribute]) -> String {
        let generic =
            self.signature(attributes).and_then(|text| Type::parse(text).ok()).map(|parsed| parsed.to_string());
        format!(
            "{} {}",
            generic.unwrap_or_else(|| descriptor::to_java(self.utf8(descriptor).unwrap_or(b"?"))),
            self.text(name)
        )
    }

    fn method_declaration(&self, method: &Member) -> String {
        let name = self.text(method.name);
        let mut text = flags::modifiers(method.access, flags::METHOD);
        if name == "<clinit>" {
            return text + "{}";
        }
        if self.class.access & INTERFACE != 0
            && self.class.major >= 52
            && method.access & (ABSTRACT | STATIC | PRIVATE) == 0
        {
            text += "default ";
        }
        let mut candidates = self.signature(&method.attributes).into_iter().chain(self.utf8(method.descriptor));
        let Some(signature) = candidates.find_map(|text| MethodSignature::parse(text).ok()) else {
            return text + &name;
        };
        if !signature.type_parameters.is_empty() {
            text += &(type_parameters(&signature.type_parameters) + " ");
        }
        let mut parameters = join(&signature.parameters, ", ");
        if let Some(fixed) = parameters.strip_suffix("[]").filter(|_| method.access & VARARGS != 0) {
            parameters = format!("{fixed}...");
        }
        let head = if name == "<init>" {
            self.java_name(self.class.this_class)
        } else {
            format!("{} {name}", signature.result)
        };
        text += &format!("{head}({parameters})");
        for attribute in &method.attributes {
            if let Body::Exceptions(classes) = &attribute.body {
                let declared =
                    if signature.throws.is_empty() { self.java_names(classes) } else { join(&signature.throws, ", ") };
                text += &format!(" throws {declared}");
                break;
            }
        }
        text
    }

    fn signature(&self, attributes: &[Attribute]) -> Option<&'a [u8]> {
        attributes
            .iter()
            .find_map(|attribute| if let Body::Signature(index) = attribute.body { self.utf8(index) } else { None })
    }

    /// The dotted name of a class, module or package.
    fn java_name(&self, index: u16) -> String {
        self.name_index(index).and_then(|name| self.utf8(name)).map_or_else(|| format!("#{index}"), binary_name)
    }

    fn java_names(&self, indices: &[u16]) -> String {
        join(indices.iter().map(|&index| self.java_name(index)), ", ")
    }

    fn line(&mut self, text: &str) {
        let text = text.trim_end_matches(' ');
        if !text.is_empty() {
            self.text.extend(std::iter::repeat_n("  ", self.indent));
        }
        self.text += text;
        self.text.push('\n');
    }

    fn commented(&mut self, text: &str, comment: &str) {
        self.line(&format!("{text:<39} // {comment}"));
    }

    fn indented(&mut self, content: impl FnOnce(&mut Self)) {
        self.indent += 1;
        content(self);
        self.indent -= 1;
    }

    fn section(&mut self, title: &str, content: impl FnOnce(&mut Self)) {
        self.line(title);
        self.indented(content);
    }
}

fn type_parameters(parameters: &[TypeParameter]) -> String {
    if parameters.is_empty() { String::new() } else { format!("<{}>", join(parameters, ", ")) }
}
