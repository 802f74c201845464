//! The record of a declared field.

use std::sync::atomic::Ordering;

use jvm_classfile::{Member, access};

use super::class::ClassRef;
use super::loaded::statics_offset;
use super::space::record_ref;
use crate::BasicType;

record_ref! {
    /// A pointer to a [`Field`], valid until its class is unloaded.
    FieldRef => Field
}

pub struct Field {
    class: ClassRef,
    offset: u32,
    index: u16,
    access: u16,
    basic_type: BasicType,
}

impl FieldRef {
    pub fn of(field: &jvm_loader::Field) -> FieldRef {
        ClassRef::of(field.class()).field(field.index()).expect("the loader names declared fields")
    }
}

impl Field {
    pub(crate) fn new(class: ClassRef, index: usize) -> Field {
        let field = class.definition().field(index).expect("the index is below the field count");
        let statics = if field.access() & access::STATIC != 0 { statics_offset() } else { 0 };
        Field {
            class,
            offset: statics + field.offset(),
            index: index as u16,
            access: field.access(),
            basic_type: BasicType::from_descriptor(field.descriptor()),
        }
    }

    #[inline]
    pub fn class(&self) -> ClassRef {
        self.class
    }

    /// The index among the class file's fields.
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// The offset in an instance or, for a static field, in the class's mirror.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The fixed address of a static field.
    pub fn static_address(&self) -> usize {
        self.class.mirror().address() + self.offset()
    }

    #[inline]
    pub fn basic_type(&self) -> BasicType {
        self.basic_type
    }

    pub fn member(&self) -> Member<'_> {
        self.class.file().expect("only a class file declares fields").field(self.index())
    }

    /// The field's declaration in a version of its class, unless that lacks it.
    pub fn member_in<'v>(&self, version: &'v ClassRef) -> Option<Member<'v>> {
        let file = version.file()?;
        // It has its old index, unless static fields have come or gone.
        let at_index = (self.index() < file.field_count()).then(|| file.field(self.index()));
        at_index
            .into_iter()
            .chain(file.fields())
            .find(|it| *version == self.class || it.name() == self.name() && it.descriptor() == self.descriptor())
    }

    /// The newest version of its class that has the field.
    pub fn version(&self) -> ClassRef {
        Some(self.class.newest()).filter(|newest| self.member_in(newest).is_some()).unwrap_or(self.class)
    }

    pub fn name(&self) -> &[u8] {
        self.member().name()
    }

    pub fn descriptor(&self) -> &[u8] {
        self.member().descriptor()
    }

    pub fn access(&self) -> u16 {
        self.access
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access & access::STATIC != 0
    }

    pub fn is_final(&self) -> bool {
        self.access & access::FINAL != 0
    }

    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.access & access::VOLATILE != 0
    }

    /// How Java code accesses it.
    #[inline]
    pub fn order(&self) -> Ordering {
        if self.is_volatile() { Ordering::SeqCst } else { Ordering::Relaxed }
    }

    /// Whether the library promises that the field changes at most once, from zero.
    pub fn is_stable(&self) -> bool {
        self.class.is_boot()
            && self
                .member()
                .annotation_types()
                .any(|name| matches!(name, b"Ljdk/internal/vm/annotation/Stable;" | b"Ljava/lang/invoke/Stable;"))
    }

    /// Whether not even reflection may write the field: it is final, and static or in a record or hidden class.
    pub fn is_trusted_final(&self) -> bool {
        let is_record = || self.class.superclass().is_some_and(|parent| parent.name() == b"java/lang/Record");
        self.is_final() && (self.is_static() || self.class.is_hidden() || is_record())
    }
}

impl std::fmt::Debug for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}.{}", self.class, jvm_classfile::mutf8::to_string_lossy(self.name()))
    }
}

impl FieldRef {
    /// Whether a word that is to be stored in this field stands for zero, `false` or null.
    pub fn is_default(self, word: u64) -> bool {
        let is_wide = self.basic_type().slots() == 2 || self.basic_type() == BasicType::Reference;
        if is_wide { word == 0 } else { word as u32 == 0 }
    }
}
