//! The `java.lang.Class` objects, and finding a field by its name.

use super::known_field::{KnownField, Reference};
use super::obj::Obj;
use crate::meta::CLASS;
use crate::{BasicType, ClassRef, FieldRef};

/// A mirror's class record, in compact form.
pub static VM_CLASS: KnownField<i32> = KnownField::new(&CLASS, "vmclass");

pub static PROTECTION_DOMAIN: KnownField<Reference> = KnownField::new(&CLASS, "protectionDomain");

pub static SIGNERS: KnownField<Reference> = KnownField::new(&CLASS, "signers");

pub(crate) static MIRROR_MODULE: KnownField<Reference> = KnownField::new(&CLASS, "module");

pub static MIRROR_LOADER: KnownField<Reference> = KnownField::new(&CLASS, "classLoader");

pub(crate) static COMPONENT_TYPE: KnownField<Reference> = KnownField::new(&CLASS, "componentType");

pub(crate) static CLASS_DATA: KnownField<Reference> = KnownField::new(&CLASS, "classData");

impl Obj<'_> {
    /// The class that a `java.lang.Class` object stands for.
    #[inline]
    pub fn as_class(self) -> Option<ClassRef> {
        let is_mirror = matches!(self.class().shape().kind, jvm_heap::ShapeKind::Mirror);
        // SAFETY: a mirror has the field, which is zero or the record that the mirror keeps alive.
        is_mirror.then(|| unsafe { ClassRef::from_compact(self.load(VM_CLASS.offset())) }).flatten()
    }
}

impl<'t> Obj<'t> {
    fn instance_field(self, name: &str) -> Option<FieldRef> {
        let mut named = self.class().ancestry().filter_map(|class| class.declared_field(name.as_bytes()));
        named.find(|field| !field.is_static())
    }

    /// The instance field of this name, if there is one and it holds an object.
    pub fn reference_named(self, name: &str) -> Option<Obj<'t>> {
        let field = self.instance_field(name).filter(|field| field.basic_type() == BasicType::Reference)?;
        // SAFETY: the object has the field, which holds a reference.
        unsafe { self.load_ref(field.offset()) }
    }
}
