//! A class's modifiers as reflection reports them, which for a nested class are not its access flags.

use std::sync::atomic::Ordering::Relaxed;

use jvm_classfile::access;
use jvm_classfile::attribute::InnerClass;

use super::class::{Class, ClassRef};

impl ClassRef {
    /// The flags that a class can have, in the `InnerClasses` attribute or by itself (JVMS §4.1, §4.7.6).
    pub const FLAGS: u16 = 0x763f;

    /// `Class.getModifiers`.
    pub fn modifiers(self) -> u16 {
        if self.modifiers.load(Relaxed) == Class::UNKNOWN_MODIFIERS {
            self.modifiers.store(self.read_modifiers(), Relaxed);
        }
        self.modifiers.load(Relaxed)
    }

    fn read_modifiers(self) -> u16 {
        const VISIBILITY: u16 = access::PUBLIC | access::PROTECTED | access::PRIVATE;
        match self.component() {
            Some(component) => component.modifiers() & VISIBILITY | access::ABSTRACT | access::FINAL,
            None if self.primitive().is_some() => access::PUBLIC | access::ABSTRACT | access::FINAL,
            None => {
                let flags = self.inner_class_entry().map_or(self.access(), |entry| entry.access);
                let implied = if flags & access::INTERFACE != 0 { access::ABSTRACT } else { 0 };
                (flags | implied) & ClassRef::FLAGS & !access::SUPER
            }
        }
    }

    /// What the class's `InnerClasses` attribute says about the class itself.
    pub fn inner_class_entry(self) -> Option<InnerClass> {
        self.file()?.inner_classes().find(|entry| self.constant_names(entry.inner_class, self))
    }

    /// Whether this class's constant `index` names `class`.
    pub fn constant_names(self, index: u16, class: ClassRef) -> bool {
        self.pool().class_name(index).is_ok_and(|name| name == class.name())
            || (self == class && self.file().is_some_and(|file| file.this_class() == index))
    }
}
