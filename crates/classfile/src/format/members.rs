//! Checks fields, methods and their code attributes (JVMS §4.5, §4.6, §4.7.3).

use super::attributes::{Owner, Seen};
use super::{Checker, Result, duplicate, text};
use crate::access::*;
use crate::attribute::{LineNumber, LocalVariable};
use crate::{BasicType, ExceptionHandler, Record, Table, tag};

/// The entries of all of a method's `LocalVariableTable` and `LocalVariableTypeTable` attributes.
#[derive(Default)]
struct Variables {
    plain: Vec<VariableKey>,
    generic: Vec<VariableKey>,
}

/// Start, length, slot and name.
type VariableKey = [u16; 4];

impl<'a> Checker<'a> {
    pub(super) fn fields(&mut self) -> Result {
        let mut declared = Vec::new();
        for _ in 0..self.reader.u16()? {
            let flags = self.reader.u16()?;
            self.field_flags(flags)?;
            let name = self.utf8("Invalid constant pool index", " for field name")?;
            self.field_name(name)?;
            let descriptor = self.utf8("Invalid constant pool index", " for field signature")?;
            self.field_descriptor(name, descriptor)?;
            declared.push((name.len(), name, descriptor));

            let mut seen = Seen::default();
            for _ in 0..self.reader.u16()? {
                match self.attribute_header("Invalid field attribute index")? {
                    (b"ConstantValue", length) if flags & STATIC != 0 => {
                        require!(self, seen.insert(b"ConstantValue"), "Duplicate ConstantValue attribute");
                        require!(self, length == 2, "Invalid ConstantValue field attribute length {length}");
                        self.constant_value(descriptor)?;
                    }
                    (name, length) => self.common_attribute(Owner::Field, name, length, &mut seen)?,
                }
            }
        }
        self.distinct("field", &mut declared)
    }

    fn field_flags(&self, flags: u16) -> Result {
        let flags = flags & (PUBLIC | PRIVATE | PROTECTED | STATIC | FINAL | VOLATILE | TRANSIENT | SYNTHETIC | ENUM);
        let legal = if self.is_interface() {
            flags & !(SYNTHETIC | if self.major < 49 { ENUM } else { 0 }) == PUBLIC | STATIC | FINAL
        } else {
            has_one_visibility(flags) && flags & (FINAL | VOLATILE) != FINAL | VOLATILE
        };
        if !legal {
            return Err(self.error(format_args!("Illegal field modifiers in class {}: 0x{flags:X}", self.name())));
        }
        Ok(())
    }

    /// JVMS §4.7.2.
    fn constant_value(&mut self, descriptor: &[u8]) -> Result {
        let index = self.reader.u16()?;
        let in_range = (1..self.pool.len()).contains(&index.into());
        require!(self, in_range, "Bad initial value index {index} in ConstantValue attribute");
        let expected = match BasicType::from_descriptor(descriptor) {
            BasicType::Long => tag::LONG,
            BasicType::Float => tag::FLOAT,
            BasicType::Double => tag::DOUBLE,
            BasicType::Reference => {
                require!(self, !descriptor.starts_with(b"["), "Unable to set initial value {index}");
                let is_string = self.pool.tag(index) == tag::STRING && descriptor == b"Ljava/lang/String;";
                require!(self, is_string, "Bad string initial value");
                tag::STRING
            }
            _ => tag::INTEGER,
        };
        require!(self, self.pool.tag(index) == expected, "Inconsistent constant value type");
        Ok(())
    }

    pub(super) fn methods(&mut self) -> Result {
        let mut declared = Vec::new();
        let mut variables = Variables::default();
        for _ in 0..self.reader.u16()? {
            let mut flags = self.reader.u16()?;
            let name = self.utf8("Illegal constant pool index", " for method name")?;
            self.method_name(name)?;
            let descriptor = self.utf8("Illegal constant pool index", " for method signature")?;
            declared.push((name.len(), name, descriptor));
            if name == b"<clinit>" {
                require!(self, self.major < 51 || flags & STATIC != 0, "Method <clinit> is not static");
                flags = STATIC;
            } else {
                self.method_flags(name, flags)?;
            }
            if name == b"<init>" && self.is_interface() {
                let class = self.name();
                return Err(self.error(format_args!("Interface cannot have a method named <init>, class file {class}")));
            }
            self.special_descriptor(name, descriptor)?;
            let slots = self.method_descriptor(name, descriptor)? + usize::from(flags & STATIC == 0);
            require!(self, slots <= 255, "Too many arguments in method signature");
            self.method_attributes(flags & (NATIVE | ABSTRACT) == 0, slots, &mut variables)?;
            self.distinct_variables(&mut variables)?;
        }
        self.distinct("method", &mut declared)
    }

    fn method_flags(&self, name: &[u8], flags: u16) -> Result {
        let has = |mask| flags & mask != 0;
        let since_49 = |mask| if self.major >= 49 { mask } else { 0 };
        let strict = if self.major < 61 { STRICT } else { 0 };
        let illegal = if self.is_interface() && self.major >= 52 {
            has(PUBLIC) == has(PRIVATE)
                || has(NATIVE | PROTECTED | FINAL | SYNCHRONIZED)
                || has(ABSTRACT) && has(PRIVATE | STATIC | strict)
        } else if self.is_interface() {
            !has(PUBLIC)
                || !has(ABSTRACT)
                || has(STATIC | FINAL | NATIVE | since_49(PRIVATE | PROTECTED | SYNCHRONIZED | STRICT))
        } else if !has_one_visibility(flags) {
            true
        } else if name == b"<init>" {
            has(STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | since_49(BRIDGE))
        } else {
            has(ABSTRACT) && has(FINAL | NATIVE | PRIVATE | STATIC | since_49(SYNCHRONIZED | strict))
        };
        if illegal {
            let (name, class) = (text(name), self.name());
            return Err(self.error(format_args!("Method {name} in class {class} has illegal modifiers: 0x{flags:X}")));
        }
        Ok(())
    }

    fn method_attributes(&mut self, needs_code: bool, slots: usize, variables: &mut Variables) -> Result {
        let mut seen = Seen::default();
        for _ in 0..self.reader.u16()? {
            let (name, length) = self.attribute_header("Invalid method attribute name index")?;
            let end = self.reader.offset() + length;
            match name {
                b"Code" => {
                    require!(self, needs_code, "Code attribute in native or abstract methods");
                    require!(self, seen.insert(name), "Multiple Code attributes");
                    self.code(slots, variables)?;
                    require!(self, self.reader.offset() == end, "Code segment has wrong length");
                }
                b"Exceptions" => {
                    require!(self, seen.insert(name), "Multiple Exceptions attributes");
                    for index in self.reader.table()? {
                        require!(self, self.is_class(index), "Exception name has bad type at constant pool {index}");
                    }
                    require!(self, self.reader.offset() == end, "Exceptions attribute has wrong length");
                }
                b"MethodParameters" => {
                    require!(self, seen.insert(name), "Multiple MethodParameters attributes");
                    if length != 1 + 4 * usize::from(self.reader.u8()?) {
                        return Err(self.error(format_args!(
                            "Invalid MethodParameters method attribute length {length} in class file"
                        )));
                    }
                    self.reader.take(length - 1)?;
                }
                _ => self.common_attribute(Owner::Method, name, length, &mut seen)?,
            }
        }
        let absent = needs_code && seen.insert(b"Code");
        require!(self, !absent, "Absent Code attribute in method that is not native or abstract");
        Ok(())
    }

    fn code(&mut self, parameter_slots: usize, variables: &mut Variables) -> Result {
        let (_max_stack, max_locals, size) = (self.reader.u16()?, self.reader.u16()?, self.reader.u32()?);
        require!(self, parameter_slots <= max_locals.into(), "Arguments can't fit into locals");
        require!(self, (1..=0xFFFF).contains(&size), "Invalid method Code length {size}");
        let size = size as u16;
        self.reader.take(size.into())?;
        for ExceptionHandler { start, end, target, catch_type } in self.reader.table()? {
            require!(self, start < end && end <= size, "Illegal exception table range");
            require!(self, target < size, "Illegal exception table handler");
            let legal = catch_type == 0 || self.is_class(catch_type);
            require!(self, legal, "Catch type in exception table has bad constant type");
        }

        let mut seen = Seen::default();
        for _ in 0..self.reader.u16()? {
            match self.attribute_header("Invalid code attribute name index")? {
                (b"LineNumberTable", length) => {
                    for LineNumber { start, .. } in self.exact_table("LineNumberTable attribute", length)? {
                        require!(self, start < size, "Invalid pc in LineNumberTable");
                    }
                }
                (b"LocalVariableTable", length) => {
                    self.variables(false, length, size, max_locals, &mut variables.plain)?
                }
                (b"LocalVariableTypeTable", length) if self.major >= 49 => {
                    self.variables(true, length, size, max_locals, &mut variables.generic)?;
                }
                (name, length) => {
                    self.reader.take(length)?;
                    let repeated = name == b"StackMapTable" && self.major >= 50 && !seen.insert(name);
                    require!(self, !repeated, "Multiple StackMapTable attributes");
                }
            }
        }
        Ok(())
    }

    /// Reads a table that must fill an attribute of `length` bytes.
    fn exact_table<T: Record>(&mut self, what: &str, length: usize) -> Result<Table<'a, T>> {
        let count = usize::from(self.reader.u16()?);
        require!(self, length == 2 + count * T::SIZE, "{what} has wrong length");
        Ok(self.reader.records(count)?)
    }

    /// JVMS §4.7.13, §4.7.14.
    fn variables(
        &mut self,
        generic: bool,
        length: usize,
        size: u16,
        max_locals: u16,
        keys: &mut Vec<VariableKey>,
    ) -> Result {
        let table = if generic { "LocalVariableTypeTable" } else { "LocalVariableTable" };
        for LocalVariable { start, length, name, descriptor, slot } in self.exact_table(table, length)? {
            require!(self, start < size, "Invalid start_pc {start} in {table}");
            require!(self, length <= size - start, "Invalid length {length} in {table}");
            require!(self, self.is_utf8(name), "Name index {name} in {table} has bad constant type");
            require!(self, self.is_utf8(descriptor), "Signature index {descriptor} in {table} has bad constant type");
            keys.push([start, length, slot, name]);
            let (name, descriptor) = (self.pool.utf8(name)?, self.pool.utf8(descriptor)?);
            self.field_name(name)?;
            let mut slots = 1;
            if !generic {
                self.field_descriptor(name, descriptor)?;
                slots = BasicType::from_descriptor(descriptor).slots();
            }
            require!(self, usize::from(slot) + slots <= max_locals.into(), "Invalid index {slot} in {table}");
        }
        Ok(())
    }

    /// Checks that no variable is listed twice and that each generic one is also a plain one, then forgets them.
    fn distinct_variables(&self, Variables { plain, generic }: &mut Variables) -> Result {
        let name = |key: Option<VariableKey>| text(key.and_then(|key| self.pool.utf8(key[3]).ok()).unwrap_or_default());
        if self.major >= 49 && !plain.is_empty() {
            let key = duplicate(plain);
            require!(self, key.is_none(), "Duplicated LocalVariableTable attribute entry for '{}'", name(key));
            if let Some(&key) = generic.iter().find(|key| plain.binary_search(key).is_err()) {
                let (name, class) = (name(Some(key)), self.name());
                return Err(self.error(format_args!(
                    "LVTT entry for '{name}' in class file {class} does not match any LVT entry"
                )));
            }
            let key = duplicate(generic);
            require!(self, key.is_none(), "Duplicated LocalVariableTypeTable attribute entry for '{}'", name(key));
        }
        plain.clear();
        generic.clear();
        Ok(())
    }

    /// `declared` holds names and descriptors, behind the name's length so that most comparisons end early.
    fn distinct(&self, what: &str, declared: &mut [(usize, &[u8], &[u8])]) -> Result {
        let Some((_, name, descriptor)) = duplicate(declared) else { return Ok(()) };
        let (name, descriptor) = (text(name), text(descriptor));
        Err(self.in_class_file(format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
    }
}

fn has_one_visibility(flags: u16) -> bool {
    (flags & (PUBLIC | PRIVATE | PROTECTED)).count_ones() <= 1
}
