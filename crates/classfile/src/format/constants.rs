//! Checks the constant pool (JVMS §4.4).

use super::{Checker, Result};
use crate::reference_kind::*;
use crate::{Constant, ErrorKind, mutf8, tag};

impl Checker<'_> {
    /// Checks each constant alone. Returns their offsets, and the last tag that only a module may use.
    pub(super) fn constant_entries(&mut self) -> Result<(Vec<u32>, Option<u8>)> {
        let count = usize::from(self.reader.u16()?);
        require!(self, count > 0, "Illegal constant pool size 0");
        let mut offsets = Vec::with_capacity(count.min(self.reader.rest().len()));
        offsets.push(0);
        let mut module_tag = None;
        while offsets.len() < count {
            let (index, offset) = (offsets.len(), self.reader.offset());
            offsets.push(offset as u32);
            let constant = Constant::read(&mut self.reader).map_err(|error| match error.kind() {
                kind @ ErrorKind::ConstantTag(_) => self.in_class_file(format_args!("{kind}")).at(offset),
                _ => error.into(),
            })?;
            let mut since = 0;
            match constant {
                Constant::Utf8(text) => {
                    require!(self, mutf8::check(text, self.major <= 47), "Illegal UTF8 string in constant pool");
                }
                Constant::Long(_) | Constant::Double(_) => {
                    require!(self, index + 1 < count, "Invalid constant pool entry {index}");
                    offsets.push(0);
                }
                Constant::MethodHandle { .. } | Constant::MethodType(_) => since = 51,
                Constant::InvokeDynamic { bootstrap, .. } | Constant::Dynamic { bootstrap, .. } => {
                    since = if constant.tag() == tag::DYNAMIC { 55 } else { 51 };
                    self.bootstraps_needed = self.bootstraps_needed.max(u32::from(bootstrap) + 1);
                }
                Constant::Module(_) | Constant::Package(_) => {
                    require!(self, self.major >= 53, "Unknown constant tag {}", constant.tag());
                    module_tag = Some(constant.tag());
                }
                _ => {}
            }
            require!(self, self.major >= since, "Class file version does not support constant tag {}", constant.tag());
        }
        Ok((offsets, module_tag))
    }

    /// Checks that constants refer to the right kinds, and then that the names they reach are well formed.
    pub(super) fn constants(&self) -> Result {
        let (pool, indices) = (self.pool, 1..self.pool.len() as u16);
        for index in indices.clone() {
            self.references(index).map_err(|error| error.at(pool.offset(index)))?;
        }
        for index in indices {
            self.constant_names(index).map_err(|error| error.at(pool.offset(index)))?;
        }
        Ok(())
    }

    #[inline]
    fn references(&self, index: u16) -> Result {
        let expect = |index, tag| {
            require!(self, self.pool.tag(index) == tag, "Invalid constant pool index {index}");
            Ok(())
        };
        match self.pool.operands(index) {
            (tag::CLASS | tag::STRING | tag::METHOD_TYPE, text, _) => expect(text, tag::UTF8),
            (tag::FIELD_REF | tag::METHOD_REF | tag::INTERFACE_METHOD_REF, class, name_and_type) => {
                expect(class, tag::CLASS)?;
                expect(name_and_type, tag::NAME_AND_TYPE)
            }
            (tag::NAME_AND_TYPE, name, descriptor) => {
                expect(name, tag::UTF8)?;
                expect(descriptor, tag::UTF8)
            }
            (tag::DYNAMIC | tag::INVOKE_DYNAMIC, _, name_and_type) => expect(name_and_type, tag::NAME_AND_TYPE),
            (tag::METHOD_HANDLE, ..) => self.method_handle(index),
            _ => Ok(()),
        }
    }

    /// JVMS §4.4.8.
    fn method_handle(&self, index: u16) -> Result {
        let (kind, reference) = self.pool.method_handle(index)?;
        require!(self, (1..self.pool.len()).contains(&reference.into()), "Invalid constant pool index {reference}");
        let wanted = match (kind, self.pool.tag(reference)) {
            (GET_FIELD..=PUT_STATIC, tag::FIELD_REF)
            | (INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL, tag::METHOD_REF)
            | (INVOKE_INTERFACE, tag::INTERFACE_METHOD_REF) => return Ok(()),
            (INVOKE_STATIC | INVOKE_SPECIAL, tag::INTERFACE_METHOD_REF) if self.major >= 52 => return Ok(()),
            (GET_FIELD..=PUT_STATIC, _) => "a field",
            (INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL, _) => "a method",
            (INVOKE_INTERFACE, _) => "an interface method",
            _ => return Err(self.in_class_file(format_args!("Bad method handle kind at constant pool index {index}"))),
        };
        let class = self.name();
        Err(self.error(format_args!("Invalid constant pool index {reference} in class file {class} (not {wanted})")))
    }

    #[inline]
    fn constant_names(&self, index: u16) -> Result {
        let pool = self.pool;
        match pool.operands(index) {
            (tag::CLASS, name, _) => self.class_name(pool.utf8(name)?)?,
            (tag::METHOD_TYPE, descriptor, _) => _ = self.method_descriptor(b"", pool.utf8(descriptor)?)?,
            (tag::NAME_AND_TYPE, name_index, descriptor_index) => {
                let (name, descriptor) = (pool.utf8(name_index)?, pool.utf8(descriptor_index)?);
                if name.is_empty() || descriptor.is_empty() {
                    let (at, class) = (if descriptor.is_empty() { descriptor_index } else { name_index }, self.name());
                    return Err(
                        self.error(format_args!("Illegal zero length constant pool entry at {at} in class {class}"))
                    );
                }
                if descriptor.starts_with(b"(") {
                    self.method_name(name)?;
                    // Later releases leave it to the method references that use the constant.
                    if self.release <= 17 {
                        self.special_descriptor(name, descriptor)?;
                    }
                    self.method_descriptor(name, descriptor)?;
                } else {
                    self.field_name(name)?;
                    self.field_descriptor(name, descriptor)?;
                }
            }
            (tag @ (tag::FIELD_REF..=tag::INTERFACE_METHOD_REF | tag::DYNAMIC | tag::INVOKE_DYNAMIC), _, member) => {
                let (name, descriptor) = pool.name_and_type(member)?;
                let what = match tag {
                    tag::FIELD_REF => "Field",
                    tag::DYNAMIC => "CONSTANT_Dynamic",
                    _ => "Method",
                };
                if descriptor.starts_with(b"(") == matches!(tag, tag::FIELD_REF | tag::DYNAMIC) {
                    return Err(self.illegal_descriptor(what, name, descriptor));
                }
                if tag == tag::METHOD_REF && name.starts_with(b"<") {
                    let name_index = pool.operands(member).1;
                    require!(self, name == b"<init>", "Bad method name at constant pool index {name_index}");
                    self.special_descriptor(name, descriptor)?;
                }
            }
            (tag::METHOD_HANDLE, ..) => {
                if let (kind @ INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL, reference) = pool.method_handle(index)? {
                    let name = pool.operands(pool.operands(reference).2).1;
                    let what = if kind == NEW_INVOKE_SPECIAL { "constructor" } else { "method" };
                    let legal = (pool.utf8(name)? == b"<init>") == (kind == NEW_INVOKE_SPECIAL);
                    require!(self, legal, "Bad {what} name at constant pool index {name}");
                }
            }
            _ => {}
        }
        Ok(())
    }
}
