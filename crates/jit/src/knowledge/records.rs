//! Classes, methods and fields, as far as class files decide them.
//!
//! Nothing that an option, the processor or the course of a run can change may be added here.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::flat::FlatCode;
use jvm_runtime::{BasicType, ClassRef, FieldRef, MethodKind, MethodRef};

use super::Annotation;
use crate::ir::ClassId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Class(pub(super) ClassRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Method(pub(super) MethodRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field(pub(super) FieldRef);

/// Passes questions on to the runtime's record.
macro_rules! forward {
    ($($name:ident -> $answer:ty),* $(,)?) => {$(
        pub(crate) fn $name(&self) -> $answer {
            self.0.$name()
        }
    )*};
}

impl Class {
    forward! {
        name -> &[u8], access -> u16, modifiers -> u16, primitive -> Option<BasicType>, element_type -> Option<BasicType>,
        is_array -> bool, is_interface -> bool, is_final -> bool, is_instantiable -> bool, is_hidden -> bool,
        is_boot -> bool, is_loader -> bool,
    }

    pub(crate) fn of(id: ClassId) -> Class {
        Class(id.get())
    }

    pub(crate) fn superclass(self) -> Option<Class> {
        self.0.superclass().map(Class)
    }

    pub(crate) fn component(self) -> Option<Class> {
        self.0.component().map(Class)
    }

    pub(crate) fn is_subtype_of(self, other: Class) -> bool {
        self.0.is_subtype_of(other.0)
    }

    pub(crate) fn declared_field(self, name: &[u8]) -> Option<Field> {
        self.0.declared_field(name).map(Field)
    }

    /// The field that an instance, or else the mirror, has at this offset.
    pub(crate) fn field_at(self, offset: i64, is_static: bool) -> Option<Field> {
        let classes = self.0.ancestry().take(if is_static { 1 } else { usize::MAX });
        classes
            .flat_map(ClassRef::fields)
            .find(|it| it.is_static() == is_static && it.offset() as i64 == offset)
            .map(Field)
    }

    pub(crate) fn declares_method(self, name: &[u8]) -> bool {
        self.0.methods().any(|method| method.name() == name)
    }

    /// The name of the static field that the class file gives this value, among those that start with `prefix`.
    pub(crate) fn constant_named(self, prefix: &[u8], value: i64) -> Option<Vec<u8>> {
        let bits =
            |field: &FieldRef| super::literals::bits_of(&self.0.pool().get(field.member().constant_value()?).ok()?);
        let field =
            self.0.fields().find(|field| field.name().starts_with(prefix) && bits(field) == Some(value as u64))?;
        Some(field.name()[prefix.len()..].into())
    }

    /// The method that a call of `resolved` runs on an instance, unless the call throws.
    pub(crate) fn select(self, resolved: Method) -> Option<Method> {
        self.0.select(resolved.0).filter(|target| target.kind() != MethodKind::Abstract).map(Method)
    }
}

impl Method {
    forward! {
        name -> &[u8], descriptor -> &[u8], kind -> MethodKind, argument_types -> &[BasicType], return_type -> BasicType,
        code_size -> usize, vtable_index -> Option<u32>, is_static -> bool, is_private -> bool, is_final -> bool,
        is_synchronized -> bool, is_hidden -> bool, is_constructor -> bool, is_root_constructor -> bool,
        is_dispatched_by_name -> bool,
    }

    pub(crate) fn class(self) -> Class {
        Class(self.0.class())
    }

    pub(crate) fn has(self, annotation: Annotation) -> bool {
        self.0.has(annotation)
    }

    /// The interface that the receiver must implement when this method calls `callee`.
    pub(crate) fn special_receiver(self, kind: InvokeKind, callee: Method) -> Option<Class> {
        self.0.special_receiver(kind, callee.0).map(Class)
    }

    pub(crate) fn has_balanced_monitors(self, code: &FlatCode) -> bool {
        jvm_runtime::code::has_balanced_monitors(code, self.0.origin().pool())
    }
}

impl Field {
    forward! {
        name -> &[u8], descriptor -> &[u8], basic_type -> BasicType, offset -> usize, is_static -> bool, is_final -> bool,
        is_volatile -> bool, is_stable -> bool, is_trusted_final -> bool,
    }

    pub(crate) fn class(self) -> Class {
        Class(self.0.class())
    }
}

/// Where compiled code finds things. These are fixed for one build of the VM and one JDK, which name the cache's store.
pub(crate) mod layout {
    use jvm_runtime::object::{
        FORM_ENTRY, HANDLE_FORM, LAMBDA_FORM, MEMBER_METHOD, RESOLVED_METHOD_NAME, RESOLVED_TARGET,
    };
    use jvm_runtime::{Class, Thread};

    pub(crate) const ACCESS: usize = Class::ACCESS_OFFSET;
    pub(crate) const ARRAY_CLASS: usize = Class::ARRAY_CLASS_OFFSET;
    pub(crate) const COMPONENT: usize = Class::COMPONENT_OFFSET;
    pub(crate) const HAS_FINALIZER: usize = Class::HAS_FINALIZER_OFFSET;
    pub(crate) const INITIALIZED: usize = Class::INITIALIZED_OFFSET;
    pub(crate) const IS_CLEARING: usize = Class::IS_CLEARING_OFFSET;
    pub(crate) const IS_PRIMITIVE: usize = Class::IS_PRIMITIVE_OFFSET;
    pub(crate) const MIRROR: usize = Class::MIRROR_OFFSET;
    pub(crate) const MODIFIERS: usize = Class::MODIFIERS_OFFSET;
    pub(crate) const SUPERCLASS: usize = Class::SUPERCLASS_OFFSET;
    pub(crate) const VTABLE: usize = Class::VTABLE_OFFSET;
    pub(crate) const VTABLE_INDEX: usize = jvm_runtime::meta::Method::VTABLE_INDEX_OFFSET;
    pub(crate) const INVOCATIONS: usize = std::mem::offset_of!(jvm_runtime::meta::Method, invocations);
    pub(crate) const UNKNOWN_MODIFIERS: u16 = Class::UNKNOWN_MODIFIERS;

    pub(crate) const CURRENT_THREAD: usize = Thread::CURRENT_OFFSET;
    pub(crate) const CARRIER_THREAD: usize = Thread::OBJECT_OFFSET;
    pub(crate) const SCOPED_VALUES: usize = Thread::SCOPED_VALUES_OFFSET;

    /// Where a mirror has its class.
    pub(crate) fn mirrored_class() -> usize {
        jvm_runtime::object::VM_CLASS.offset()
    }

    /// The fields that lead from a method handle to its form, its member name, its resolved name and its method, once
    /// those classes are loaded.
    pub(crate) fn path_to_method() -> Option<[usize; 4]> {
        RESOLVED_METHOD_NAME.loaded().and(LAMBDA_FORM.loaded())?;
        Some([HANDLE_FORM.offset(), FORM_ENTRY.offset(), MEMBER_METHOD.offset(), RESOLVED_TARGET.offset()])
    }
}
