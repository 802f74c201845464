//! Checks the attributes of a class, and those that members share with it (JVMS §4.7).

use super::{Checker, Result, duplicate, text};
use crate::access::{FINAL, PRIVATE, PROTECTED, STATIC};
use crate::attribute::InnerClass;
use crate::reader::Reader;
use crate::tag;

/// What an attribute belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Class,
    Field,
    Method,
    Component,
}

/// The attributes met so far, among those that may occur only once.
#[derive(Default)]
pub(super) struct Seen<'a> {
    names: [&'a [u8]; 16],
    count: usize,
}

impl<'a> Seen<'a> {
    /// Returns whether `name` is new. No owner has more than 16 attributes of this sort.
    pub(super) fn insert(&mut self, name: &'a [u8]) -> bool {
        let new = !self.contains(name);
        if let Some(slot) = self.names.get_mut(self.count).filter(|_| new) {
            *slot = name;
            self.count += 1;
        }
        new
    }

    fn contains(&self, name: &[u8]) -> bool {
        self.names[..self.count].contains(&name)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn class_attributes(&mut self) -> Result {
        let mut seen = Seen::default();
        // HotSpot looks inside these four after all the others.
        let mut deferred = [None; 4];
        for _ in 0..self.reader.u16()? {
            let (name, length) = self.attribute_header("Attribute name has bad constant pool index")?;
            let (since, order) = match name {
                b"SourceFile" | b"SourceDebugExtension" => (0, None),
                b"InnerClasses" => (0, Some(0)),
                b"EnclosingMethod" => (49, None),
                b"BootstrapMethods" => (51, None),
                b"NestHost" => (55, None),
                b"NestMembers" => (55, Some(1)),
                b"Record" => (60, Some(2)),
                b"PermittedSubclasses" => (61, Some(3)),
                _ => (u32::MAX, None),
            };
            if u32::from(self.major) < since {
                self.common_attribute(Owner::Class, name, length, &mut seen)?;
                continue;
            }
            require!(self, name != b"SourceFile" || length == 2, "Wrong SourceFile attribute length");
            require!(self, seen.insert(name), "Multiple {} attributes", text(name));
            if let Some(order) = order {
                deferred[order] = Some((name, self.reader, length));
            }
            self.class_attribute(name, length, &seen)?;
        }

        let end = self.reader;
        for (name, reader, length) in deferred.into_iter().flatten() {
            self.reader = reader;
            self.deferred_attribute(name, reader.offset() + length)?;
        }
        self.reader = end;
        let missing = self.bootstraps_needed > 0 && !seen.contains(b"BootstrapMethods");
        require!(self, !missing, "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn class_attribute(&mut self, name: &[u8], length: usize, seen: &Seen) -> Result {
        match name {
            b"SourceFile" => {
                self.utf8("Invalid SourceFile attribute at constant pool index", "")?;
            }
            b"EnclosingMethod" => {
                require!(self, length == 4, "Wrong EnclosingMethod attribute length {length}");
                let (class, method) = (self.reader.u16()?, self.reader.u16()?);
                require!(self, class != 0, "Invalid class index in EnclosingMethod attribute");
                require!(
                    self,
                    self.is_class(class),
                    "Invalid or out-of-bounds class index in EnclosingMethod attribute"
                );
                let legal = method == 0 || self.pool.tag(method) == tag::NAME_AND_TYPE;
                require!(self, legal, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
            }
            b"BootstrapMethods" => self.bootstrap_methods(length)?,
            b"NestHost" => {
                require!(self, !seen.contains(b"NestMembers"), "Conflicting NestMembers and NestHost attributes");
                require!(self, length == 2, "Wrong NestHost attribute length");
                let index = self.reader.u16()?;
                require!(self, self.is_class(index), "Nest-host class_info_index {index} has bad constant type");
            }
            b"NestMembers" if seen.contains(b"NestHost") => {
                return Err(self.in_class_file(format_args!("Conflicting NestHost and NestMembers attributes")));
            }
            b"PermittedSubclasses" if self.access & FINAL != 0 => {
                let class = self.name();
                return Err(self.error(format_args!("PermittedSubclasses attribute in final class file {class}")));
            }
            _ => _ = self.reader.take(length)?,
        }
        Ok(())
    }

    fn deferred_attribute(&mut self, name: &[u8], end: usize) -> Result {
        match name {
            b"InnerClasses" => self.inner_classes()?,
            b"Record" => {
                self.record_components()?;
                require!(self, self.reader.offset() == end, "Record attribute has wrong length");
            }
            _ => {
                let what = if name == b"NestMembers" { "Nest member" } else { "Permitted subclass" };
                for index in self.reader.table()? {
                    require!(self, self.is_class(index), "{what} class_info_index {index} has bad constant type");
                }
            }
        }
        require!(self, self.major < 49 || self.reader.offset() == end, "Wrong {} attribute length", text(name));
        Ok(())
    }

    /// JVMS §4.7.6.
    fn inner_classes(&mut self) -> Result {
        let mut entries = Vec::new();
        for InnerClass { inner_class: inner, outer_class: outer, name, access } in self.reader.table()? {
            require!(self, self.is_class(inner), "inner_class_info_index {inner} has bad constant type");
            if outer != 0 {
                require!(self, self.is_class(outer), "outer_class_info_index {outer} has bad constant type");
                require!(self, !self.pool.class_name(outer)?.starts_with(b"["), "Outer class is an array class");
            }
            require!(self, name == 0 || self.is_utf8(name), "inner_name_index {name} has bad constant type");
            require!(self, inner != outer, "Class is both outer and inner class");
            entries.push([inner, outer, name, self.class_flags(access, PRIVATE | PROTECTED | STATIC)?]);
        }
        require!(
            self,
            self.major < 49 || duplicate(&mut entries).is_none(),
            "Duplicate entry in InnerClasses attribute"
        );
        Ok(())
    }

    /// JVMS §4.7.30.
    fn record_components(&mut self) -> Result {
        for _ in 0..self.reader.u16()? {
            let name = self.utf8("Invalid constant pool index", " for name in Record attribute")?;
            self.field_name(name)?;
            let descriptor = self.utf8("Invalid constant pool index", " for descriptor in Record attribute")?;
            self.field_descriptor(name, descriptor)?;
            let mut seen = Seen::default();
            for _ in 0..self.reader.u16()? {
                let (name, length) = self.attribute_header("Invalid Record attribute name index")?;
                self.common_attribute(Owner::Component, name, length, &mut seen)?;
            }
        }
        Ok(())
    }

    /// JVMS §4.7.23.
    fn bootstrap_methods(&mut self, length: usize) -> Result {
        Reader::take(&mut { self.reader }, length)?;
        let end = self.reader.offset() + length;
        require!(self, length >= 2, "Invalid BootstrapMethods attribute length {length}");
        let count = self.reader.u16()?;
        require!(self, self.bootstraps_needed <= count.into(), "Short length on BootstrapMethods");
        for _ in 0..count {
            let (handle, arguments) = (self.reader.u16()?, usize::from(self.reader.u16()?));
            let legal = self.pool.tag(handle) == tag::METHOD_HANDLE;
            require!(self, legal, "bootstrap_method_index {handle} has bad constant type");
            let fits = self.reader.offset() + 2 * arguments <= end;
            require!(self, fits, "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value");
            for index in self.reader.records(arguments)? {
                let loadable =
                    matches!(self.pool.tag(index), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
                require!(self, loadable, "argument_index {index} has bad constant type");
            }
        }
        require!(self, self.reader.offset() == end, "Bad length on BootstrapMethods");
        Ok(())
    }

    /// Reads an attribute's name and length.
    #[inline]
    pub(super) fn attribute_header(&mut self, bad_name: &str) -> Result<(&'a [u8], usize)> {
        let (index, length) = (self.reader.u16()?, self.reader.u32()?);
        let name = self.pool.utf8(index).map_err(|_| self.in_class_file(format_args!("{bad_name} {index}")))?;
        Ok((name, length as usize))
    }

    /// Checks an attribute that several kinds of owner may have, or skips an unknown one.
    pub(super) fn common_attribute(
        &mut self,
        owner: Owner,
        name: &'a [u8],
        length: usize,
        seen: &mut Seen<'a>,
    ) -> Result {
        let (noun, suffix) = match owner {
            Owner::Class => ("classfile", ""),
            Owner::Field => ("field", " for field"),
            Owner::Method => ("method", " for method"),
            Owner::Component => ("", " for Record component"),
        };
        let single = match name {
            b"Synthetic" | b"Deprecated" if owner != Owner::Component => {
                require!(self, length == 0, "Invalid {} {noun} attribute length {length}", text(name));
                false
            }
            b"Signature"
            | b"RuntimeVisibleAnnotations"
            | b"RuntimeInvisibleAnnotations"
            | b"RuntimeVisibleTypeAnnotations"
            | b"RuntimeInvisibleTypeAnnotations" => self.major >= 49,
            b"RuntimeVisibleParameterAnnotations" | b"RuntimeInvisibleParameterAnnotations" | b"AnnotationDefault" => {
                self.major >= 49 && owner == Owner::Method
            }
            _ => false,
        };
        require!(self, !single || seen.insert(name), "Multiple {} attributes{suffix}", text(name));
        if !single || name != b"Signature" {
            self.reader.take(length)?;
            return Ok(());
        }
        match owner {
            Owner::Class => require!(self, length == 2, "Wrong Signature attribute length {length}"),
            Owner::Field => require!(self, length == 2, "Wrong size {length} for field's Signature attribute"),
            Owner::Method => require!(self, length == 2, "Invalid Signature attribute length {length}"),
            Owner::Component => {
                require!(self, length == 2, "Invalid Signature attribute length {length} in Record component")
            }
        }
        match owner {
            Owner::Class => self.utf8("Invalid constant pool index", " in Signature attribute")?,
            _ => self.utf8("Invalid Signature attribute at constant pool index", "")?,
        };
        Ok(())
    }
}
