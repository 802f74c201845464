//! Prints attributes.

use super::{Printer, flags};
use crate::access::{ABSTRACT, INTERFACE};
use crate::attribute::{EnclosingMethod, InnerClass, LocalVariable};
use crate::model::{Attribute, Body, Member, Module, PackageGrant};
use crate::mutf8;
use crate::signature::join;

impl Printer<'_> {
    pub(super) fn attributes(&mut self, attributes: &[Attribute], method: Option<&Member>) {
        for attribute in attributes {
            let name = self.text(attribute.name);
            match attribute.body {
                Body::ConstantValue(index) | Body::NestHost(index) => emit!(self, "{name}: {}", self.operand(index)),
                Body::Synthetic | Body::Deprecated => emit!(self, "{name}: true"),
                Body::SourceFile(index) => emit!(self, "{name}: \"{}\"", self.text(index)),
                Body::Signature(index) => {
                    emit!(self, "{}: #{}", name, index; self.text(index))
                }
                Body::ModuleMainClass(index) => emit!(self, "{}: #{}", name, index; self.java_name(index)),
                Body::EnclosingMethod(EnclosingMethod { class, method }) => {
                    let suffix = if method == 0 {
                        String::new()
                    } else {
                        format!(".{}", self.text(self.pool.operands(method).1))
                    };
                    emit!(self, "{}: #{}.#{}", name, class, method; self.java_name(class) + &suffix);
                }
                Body::StackMapTable(ref frames) => {
                    let title = format!("{name}: number_of_entries = {}", frames.len());
                    self.section(&title, |this| frames.iter().for_each(|frame| this.frame(frame)));
                }
                Body::Unknown(ref bytes) => {
                    emit!(self, "  {name}: length = {:#X} (unknown attribute)", bytes.len());
                    for row in bytes.chunks(16) {
                        emit!(self, "   {}", join(row.iter().map(|byte| format!("{byte:02X}")), " "));
                    }
                }
                Body::InnerClasses(ref entries) if entries.is_empty() => {}
                ref body => self.section(&format!("{name}:"), |this| this.block(body, method)),
            }
        }
    }

    /// Prints an attribute that takes several lines.
    fn block(&mut self, body: &Body, method: Option<&Member>) {
        match body {
            Body::Code(code) => method.into_iter().for_each(|method| self.code(code, method)),
            Body::Exceptions(classes) => emit!(self, "throws {}", self.java_names(classes)),
            Body::InnerClasses(entries) => entries.iter().for_each(|&entry| self.inner_class(entry)),
            Body::SourceDebugExtension(text) => {
                mutf8::to_string_lossy(text)
                    .split(['\r', '\n'])
                    .filter(|line| !line.is_empty())
                    .for_each(|line| self.line(line));
            }
            Body::LineNumberTable(lines) => {
                lines.iter().for_each(|entry| emit!(self, "line {}: {}", entry.line, entry.start))
            }
            Body::LocalVariableTable(variables) | Body::LocalVariableTypeTable(variables) => {
                self.line("Start  Length  Slot  Name   Signature");
                for &LocalVariable { start, length, name, descriptor, slot } in variables {
                    emit!(self, "{start:5} {length:7} {slot:5} {:>5}   {}", self.value(name), self.value(descriptor));
                }
            }
            Body::RuntimeVisibleAnnotations(list) | Body::RuntimeInvisibleAnnotations(list) => self.annotations(list),
            Body::RuntimeVisibleParameterAnnotations(lists) | Body::RuntimeInvisibleParameterAnnotations(lists) => {
                for (number, list) in lists.iter().enumerate() {
                    self.section(&format!("parameter {number}:"), |this| this.annotations(list));
                }
            }
            Body::RuntimeVisibleTypeAnnotations(list) | Body::RuntimeInvisibleTypeAnnotations(list) => {
                self.type_annotations(list)
            }
            Body::AnnotationDefault(value) => self.annotation_default(value),
            Body::BootstrapMethods(methods) => {
                for (number, method) in methods.iter().enumerate() {
                    emit!(self, "{number}: #{} {}", method.method_handle, self.value(method.method_handle));
                    self.line("  Method arguments:");
                    method.arguments.iter().for_each(|&index| emit!(self, "    #{index} {}", self.value(index)));
                }
            }
            Body::MethodParameters(parameters) => {
                emit!(self, "{:<30} Flags", "Name");
                for parameter in parameters {
                    let name = if parameter.name == 0 { "<no name>".to_owned() } else { self.value(parameter.name) };
                    emit!(self, "{name:<30} {}", flags::modifiers(parameter.access, flags::PARAMETER));
                }
            }
            Body::NestMembers(classes) | Body::PermittedSubclasses(classes) => {
                classes.iter().for_each(|&index| emit!(self, "{}", self.value(index)));
            }
            Body::Record(components) => {
                for component in components {
                    let declaration = self.variable(component.name, component.descriptor, &component.attributes);
                    self.section(&format!("{declaration};"), |this| {
                        emit!(this, "descriptor: {}", this.text(component.descriptor));
                        this.attributes(&component.attributes, None);
                    });
                    self.line("");
                }
            }
            Body::Module(module) => self.module(module),
            Body::ModulePackages(packages) => {
                packages.iter().for_each(|&index| emit!(self, "#{}", index; self.java_name(index)))
            }
            &Body::ModuleTarget(index) => emit!(self, "target_platform: #{}", index; self.text(index)),
            Body::ModuleResolution(flags) => {
                let names =
                    ["DO_NOT_RESOLVE_BY_DEFAULT", "WARN_DEPRECATED", "WARN_DEPRECATED_FOR_REMOVAL", "WARN_INCUBATING"];
                let set = names.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0);
                emit!(self, "{:x}", flags; set.map(|(_, name)| format!(" {name}")).collect::<String>());
            }
            Body::ModuleHashes(hashes) => {
                emit!(self, "algorithm: #{}", hashes.algorithm; self.text(hashes.algorithm));
                emit!(self, "{}", hashes.hashes.len(); "hashes");
                for entry in &hashes.hashes {
                    emit!(self, "#{}", entry.module; self.java_name(entry.module));
                    emit!(self, "hash_length: {}", entry.hash.len());
                    emit!(self, "hash: [{}]", join(entry.hash.iter().map(|byte| format!("{byte:02x}")), ""));
                }
            }
            // `attributes` prints the others.
            _ => {}
        }
    }

    fn inner_class(&mut self, InnerClass { inner_class, outer_class, name, access }: InnerClass) {
        let mut text =
            flags::modifiers(if access & INTERFACE != 0 { access & !ABSTRACT } else { access }, flags::INNER_CLASS);
        let mut comment = String::new();
        if name != 0 {
            text += &format!("#{name}= ");
            comment += &format!("{}=", self.text(name));
        }
        text += &format!("#{inner_class}");
        comment += &self.operand(inner_class);
        if outer_class != 0 {
            text += &format!(" of #{outer_class}");
            comment += &format!(" of {}", self.operand(outer_class));
        }
        emit!(self, "{};", text; comment);
    }

    fn module(&mut self, module: &Module) {
        self.versioned(module.module, module.access, flags::MODULE, module.version);
        self.counted("requires", &module.requires, |this, entry| {
            this.versioned(entry.module, entry.access, flags::REQUIRES, entry.version);
        });
        self.counted("exports", &module.exports, Self::grant);
        self.counted("opens", &module.opens, Self::grant);
        self.counted("uses", &module.uses, |this, &service| emit!(this, "#{}", service; this.value(service)));
        self.counted("provides", &module.provides, |this, entry| {
            emit!(this, "#{}", entry.service; format!("{} with ... {}", this.value(entry.service), entry.with.len()));
            this.indented(|this| this.continuations("with", &entry.with));
        });
    }

    fn counted<T>(&mut self, title: &str, items: &[T], print: impl Fn(&mut Self, &T)) {
        emit!(self, "{}", items.len(); title);
        self.indented(|this| items.iter().for_each(|item| print(this, item)));
    }

    fn versioned(&mut self, module: u16, access: u16, names: flags::Names, version: u16) {
        emit!(self, "#{},{:x}", module, access; self.value(module) + &flags::suffixes(access, names));
        if version == 0 { self.line("#0") } else { emit!(self, "#{}", version; self.value(version)) }
    }

    fn grant(&mut self, grant: &PackageGrant) {
        let targets = if grant.to.is_empty() { String::new() } else { format!(" to ... {}", grant.to.len()) };
        let comment = self.value(grant.package) + &flags::suffixes(grant.access, flags::PACKAGE) + &targets;
        emit!(self, "#{},{:x}", grant.package, grant.access; comment);
        self.indented(|this| this.continuations("to", &grant.to));
    }

    fn continuations(&mut self, word: &str, indices: &[u16]) {
        indices.iter().for_each(|&index| emit!(self, "#{}", index; format!("... {word} {}", self.value(index))));
    }
}
