//! Fields and methods, and finding them by name.

use std::fmt;
use std::hash::Hasher;

use jvm_classfile::access::{NATIVE, PRIVATE, STATIC, VARARGS};
use rustc_hash::FxHasher;

use crate::flags::Flags;
use crate::{Class, names};

/// A method that a class declares.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Method {
    pub(crate) class: Class,
    pub(crate) index: u16,
}

/// A field that a class declares.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub(crate) class: Class,
    pub(crate) index: u16,
}

macro_rules! member_accessors {
    ($name:ident, $table:ident) => {
        impl $name {
            /// The declaring class.
            pub fn class(&self) -> &Class {
                &self.class
            }

            /// Its position among the class file's members of its kind.
            pub fn index(&self) -> usize {
                self.index.into()
            }

            /// Its name, in modified UTF-8.
            pub fn name(&self) -> &[u8] {
                self.member().name(self.class.bytes())
            }

            /// Its descriptor, in modified UTF-8.
            pub fn descriptor(&self) -> &[u8] {
                self.member().descriptor(self.class.bytes())
            }

            /// Its [access flags](jvm_classfile::access).
            pub fn access(&self) -> u16 {
                self.flags().0
            }

            /// Whether it is static.
            pub fn is_static(&self) -> bool {
                self.flags().any(STATIC)
            }

            pub(crate) fn flags(&self) -> Flags {
                self.member().flags
            }

            fn member(&self) -> &Member {
                &self.class.0.$table.all[self.index()]
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:?}.{}:{}", self.class, names::text(self.name()), names::text(self.descriptor()))
            }
        }
    };
}

member_accessors!(Method, methods);
member_accessors!(Field, fields);

impl Method {
    /// The slot that holds the method to run for it, in the [vtable](Class::vtable) of any receiver's class.
    ///
    /// There is none for static and private methods, constructors, the methods of interfaces, and final methods that
    /// override nothing.
    pub fn vtable_index(&self) -> Option<u32> {
        Some(self.member().slot).filter(|&slot| slot != NO_SLOT)
    }

    /// Whether a call to it may have any descriptor (JVMS §2.9.3).
    pub fn is_signature_polymorphic(&self) -> bool {
        self.flags().any(NATIVE)
            && self.flags().any(VARARGS)
            && self.descriptor().starts_with(b"([Ljava/lang/Object;)")
            && self.class.has_polymorphic_methods()
    }

    pub(crate) fn key(&self) -> Key<'_> {
        self.member().key(self.class.bytes())
    }

    /// The method as HotSpot's messages show it: `void a.B.run(int)`.
    pub fn external_name(&self) -> String {
        names::external_method(&self.class.external_name(), self.name(), self.descriptor())
    }
}

impl Field {
    /// The offset in bytes from the start of the object, or for a static field from the start of the static area.
    pub fn offset(&self) -> u32 {
        self.member().slot
    }
}

/// A name and descriptor, hashed once for a search through many classes.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) hash: u32,
    pub(crate) name: &'a [u8],
    pub(crate) descriptor: &'a [u8],
}

impl<'a> Key<'a> {
    pub(crate) fn new(name: &'a [u8], descriptor: &'a [u8]) -> Key<'a> {
        let mut hasher = FxHasher::default();
        hasher.write(name);
        hasher.write(descriptor);
        Key { hash: hasher.finish() as u32, name, descriptor }
    }
}

pub(crate) const NO_SLOT: u32 = u32::MAX;

/// A field or method. Its name and descriptor are ranges of the class file.
pub(crate) struct Member {
    pub(crate) hash: u32,
    /// A field's offset, or a method's vtable index.
    pub(crate) slot: u32,
    name_start: u32,
    descriptor_start: u32,
    name_length: u16,
    descriptor_length: u16,
    pub(crate) flags: Flags,
}

impl Member {
    /// `name` and `descriptor` are constants within `bytes`, which is shorter than 4 GB.
    pub(crate) fn new(bytes: &[u8], name: &[u8], descriptor: &[u8], flags: Flags) -> Member {
        let start =
            |part: &[u8]| if part.is_empty() { 0 } else { (part.as_ptr().addr() - bytes.as_ptr().addr()) as u32 };
        Member {
            hash: Key::new(name, descriptor).hash,
            slot: NO_SLOT,
            name_start: start(name),
            descriptor_start: start(descriptor),
            name_length: name.len() as u16,
            descriptor_length: descriptor.len() as u16,
            flags,
        }
    }

    pub(crate) fn name<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.name_start as usize..][..self.name_length.into()]
    }

    pub(crate) fn descriptor<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.descriptor_start as usize..][..self.descriptor_length.into()]
    }

    pub(crate) fn key<'a>(&self, bytes: &'a [u8]) -> Key<'a> {
        Key { hash: self.hash, name: self.name(bytes), descriptor: self.descriptor(bytes) }
    }

    /// Whether this is a method that takes part in overriding (JVMS §5.4.5).
    pub(crate) fn is_virtual(&self, bytes: &[u8]) -> bool {
        !self.flags.any(STATIC | PRIVATE) && !self.name(bytes).starts_with(b"<")
    }
}

/// A class's fields or methods, in the class file's order.
#[derive(Default)]
pub(crate) struct Members {
    pub(crate) all: Box<[Member]>,
    /// An open-addressed table of indices into `all`. Empty if scanning is as quick.
    table: Box<[u16]>,
}

impl Members {
    const SCAN_LIMIT: usize = 24;
    /// A class has at most 65,535 members of a kind, so this is never an index.
    const VACANT: u16 = u16::MAX;

    pub(crate) fn new(all: Vec<Member>) -> Members {
        let mut table = Vec::new();
        if all.len() > Self::SCAN_LIMIT {
            table = vec![Self::VACANT; (2 * all.len()).next_power_of_two()];
            let mask = table.len() - 1;
            for (index, member) in all.iter().enumerate() {
                let mut probe = member.hash as usize & mask;
                while table[probe] != Self::VACANT {
                    probe = (probe + 1) & mask;
                }
                table[probe] = index as u16;
            }
        }
        Members { all: all.into(), table: table.into() }
    }

    pub(crate) fn find(&self, bytes: &[u8], key: Key<'_>) -> Option<u16> {
        self.find_by(key.hash, |member| member.name(bytes) == key.name && member.descriptor(bytes) == key.descriptor)
    }

    /// Finds the first member that has `hash` and that `accept` agrees to.
    pub(crate) fn find_by(&self, hash: u32, accept: impl Fn(&Member) -> bool) -> Option<u16> {
        let matches = |member: &Member| member.hash == hash && accept(member);
        if self.table.is_empty() {
            return self.all.iter().position(matches).map(|index| index as u16);
        }
        let mask = self.table.len() - 1;
        (hash as usize & mask..)
            .map(|probe| self.table[probe & mask])
            .take_while(|&index| index != Self::VACANT)
            .find(|&index| matches(&self.all[usize::from(index)]))
    }
}
