//! The record that the engines read for each class.

use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicUsize, Ordering};

use bytes::Bytes;
use jvm_classfile::{ClassFile, access};
use jvm_heap::{ObjPtr, Shape, ShapeKind};
use parking_lot::Mutex;

use crate::archive::Fingerprint;
use crate::constants::Linkage;
use crate::dependencies::Family;
use crate::dispatch::{InterfaceTable, Supertypes};
use crate::metaspace::record_ref;
use crate::redefine::Versions;
use crate::{BasicType, Field, FieldRef, Method, MethodRef};

record_ref! {
    /// A pointer to a [`Class`], valid until the class is unloaded. Holding the mirror, an instance or a frame of the
    /// class prevents that.
    ClassRef => Class
}

/// A class, interface, array class or primitive type. Its vtable follows it in memory, and then its methods.
#[repr(C)]
pub struct Class {
    pub(crate) shape: Shape,
    pub(crate) supertypes: Supertypes,
    pub(crate) interface_table: InterfaceTable,
    pub(crate) mirror: AtomicUsize,
    pub(crate) component: Option<ClassRef>,
    pub(crate) superclass: Option<ClassRef>,
    /// The address of the class of arrays of this class, once there is one.
    pub(crate) array: AtomicU32,
    pub(crate) vtable_len: u32,
    pub(crate) method_count: u32,
    pub(crate) access: u16,
    /// What [`ClassRef::modifiers`] gives, or [`Class::UNKNOWN_MODIFIERS`] until it is asked.
    pub(crate) modifiers: AtomicU16,
    pub(crate) basic_type: BasicType,
    pub(crate) is_primitive: bool,
    pub(crate) initialized: AtomicBool,
    pub(crate) has_finalizer: bool,
    pub(crate) is_loader: bool,
    pub(crate) permanent: bool,
    /// False for a class that lost a race with another definition.
    pub(crate) published: AtomicBool,
    pub(crate) dead: AtomicBool,
    /// See [`Class::fingerprint`].
    pub(crate) fingerprint: std::sync::atomic::AtomicU64,
    pub(crate) definition: jvm_loader::Class,
    pub(crate) fields: OnceLock<Box<[Field]>>,
    /// One word for each constant: zero, what it resolved to, or a mark of failure.
    pub(crate) resolved: OnceLock<Box<[AtomicUsize]>>,
    pub(crate) linkage: Mutex<Linkage>,
    pub(crate) family: Mutex<Family>,
    pub(crate) versions: Versions,
}

/// Offsets that compiled code reads. See [`crate::dispatch`] for the dispatch and subtype structures.
impl Class {
    /// A `usize`: the mirror's address.
    pub const MIRROR_OFFSET: usize = offset_of!(Class, mirror);
    /// A `usize`: the component class of an array class, else zero.
    pub const COMPONENT_OFFSET: usize = offset_of!(Class, component);
    /// A `u32`: the array class of this class, or zero if it has not been created.
    pub const ARRAY_CLASS_OFFSET: usize = offset_of!(Class, array);
    /// A `u16`: the class file's access flags.
    pub const ACCESS_OFFSET: usize = offset_of!(Class, access);
    /// A `u16`: the modifiers that reflection reports, or [`Class::UNKNOWN_MODIFIERS`].
    pub const MODIFIERS_OFFSET: usize = offset_of!(Class, modifiers);
    pub const UNKNOWN_MODIFIERS: u16 = u16::MAX;
    /// A `usize`: the superclass, which for an interface is `Object`, or zero.
    pub const SUPERCLASS_OFFSET: usize = offset_of!(Class, superclass);
    /// A `u8`: one for a primitive type.
    pub const IS_PRIMITIVE_OFFSET: usize = offset_of!(Class, is_primitive);
    /// A `u8`: one if instances need finalisation.
    pub const HAS_FINALIZER_OFFSET: usize = offset_of!(Class, has_finalizer);
    /// A `u8`: one once initialisation has succeeded.
    pub const INITIALIZED_OFFSET: usize = offset_of!(Class, initialized);
    /// The start of the vtable, whose entries are `u32` method addresses.
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    pub(crate) fn methods_offset(vtable_len: usize) -> usize {
        (Self::VTABLE_OFFSET + 4 * vtable_len).next_multiple_of(align_of::<Method>())
    }

    pub(crate) fn record_size(vtable_len: usize, method_count: usize) -> usize {
        Self::methods_offset(vtable_len) + method_count * size_of::<Method>()
    }
}

impl ClassRef {
    /// The record of a class that the registry handed out.
    pub fn of(definition: &jvm_loader::Class) -> ClassRef {
        // SAFETY: the tag is set to the record before the class is published, and the handle keeps its place in the
        // registry only while the record exists.
        unsafe { ClassRef::from_address(definition.tag()) }.expect("a published class has a record")
    }

    /// The method in a vtable slot.
    ///
    /// # Safety
    /// `index` is the vtable index of a method of this class or of a superclass.
    #[inline(always)]
    pub unsafe fn vtable_entry(self, index: u32) -> MethodRef {
        // SAFETY: the caller keeps the index in bounds, and every slot is filled before the class is published.
        unsafe {
            let entry = *((self.address() + Class::VTABLE_OFFSET) as *const u32).add(index as usize);
            MethodRef::from_address(entry as usize).unwrap_unchecked()
        }
    }

    /// The declared method with this index in the class file.
    pub fn method(self, index: usize) -> Option<MethodRef> {
        let address = self.address() + Class::methods_offset(self.vtable_len as usize) + index * size_of::<Method>();
        // SAFETY: `method_count` records follow the vtable.
        (index < self.method_count as usize).then(|| unsafe { MethodRef::from_address(address) }).flatten()
    }

    /// The declared methods, in class file order.
    pub fn methods(self) -> impl DoubleEndedIterator<Item = MethodRef> {
        (0..self.method_count as usize).filter_map(move |index| self.method(index))
    }

    pub fn declared_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        self.definition.find_method(name, descriptor).map(|method| MethodRef::of(&method))
    }

    /// The declared fields, in class file order.
    pub fn fields(self) -> impl ExactSizeIterator<Item = FieldRef> + DoubleEndedIterator {
        (0..self.field_records().len()).map(move |index| FieldRef::new(&self.field_records()[index]))
    }

    /// The declared field with this index in the class file.
    pub fn field(self, index: usize) -> Option<FieldRef> {
        self.field_records().get(index).map(FieldRef::new)
    }

    pub fn declared_field(self, name: &[u8]) -> Option<FieldRef> {
        self.field(self.file()?.fields().position(|field| field.name() == name)?)
    }

    fn field_records(&self) -> &[Field] {
        self.fields.get_or_init(|| {
            let count = self.file().map_or(0, |file| file.field_count());
            (0..count).map(|index| Field::new(*self, index)).collect()
        })
    }

    /// This class, then its superclasses.
    pub fn ancestry(self) -> impl Iterator<Item = ClassRef> {
        std::iter::successors(Some(self), |class| class.superclass)
    }
}

impl Class {
    /// The loader's view: name, loader, module, supertypes, state.
    pub fn definition(&self) -> &jvm_loader::Class {
        &self.definition
    }

    /// The class file, which redefinition leaves as it is: see [`ClassRef::newest`]. Arrays and primitives have none.
    pub fn file(&self) -> Option<&ClassFile<Bytes>> {
        self.versions.own.as_ref().map_or_else(|| self.definition.file(), |version| Some(&version.file))
    }

    /// The name in internal form: `java/lang/String`, `[I` or `int`.
    pub fn name(&self) -> &[u8] {
        self.definition.name()
    }

    /// The name as `Class.getName` gives it.
    pub fn external_name(&self) -> String {
        self.definition.external_name()
    }

    /// The name as source code writes it: `java.lang.String[]`.
    pub fn source_name(&self) -> String {
        self.component.map_or_else(|| self.external_name(), |component| component.source_name() + "[]")
    }

    /// There is none without a start-up cache, nor for a class that the cache may not know.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        Fingerprint::new(self.fingerprint.load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The `java.lang.Class` object. It never moves.
    #[inline(always)]
    pub fn mirror(&self) -> ObjPtr {
        ObjPtr::from_address(self.mirror.load(Ordering::Relaxed)).expect("every class has a mirror after bootstrap")
    }

    pub fn superclass(&self) -> Option<ClassRef> {
        self.superclass
    }

    /// The direct superinterfaces.
    pub fn interfaces(&self) -> impl Iterator<Item = ClassRef> {
        self.definition.interfaces().iter().map(ClassRef::of)
    }

    #[inline(always)]
    pub fn component(&self) -> Option<ClassRef> {
        self.component
    }

    /// The class of arrays of this class, if it exists yet. [`crate::Thread::array_class`] creates it.
    #[inline]
    pub fn array_class(&self) -> Option<ClassRef> {
        // SAFETY: the word is zero or a record, which lives as long as its component class.
        unsafe { ClassRef::from_address(self.array.load(Ordering::Acquire) as usize) }
    }

    /// The type of an array class's elements.
    #[inline(always)]
    pub fn element_type(&self) -> Option<BasicType> {
        self.component.map(|_| self.basic_type)
    }

    /// The element type of an array, the type itself for a primitive, and `Reference` otherwise.
    #[inline(always)]
    pub fn basic_type(&self) -> BasicType {
        self.basic_type
    }

    /// The type that a primitive class stands for.
    pub fn primitive(&self) -> Option<BasicType> {
        self.is_primitive.then_some(self.basic_type)
    }

    pub fn access(&self) -> u16 {
        self.access
    }

    #[inline(always)]
    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    #[inline(always)]
    pub fn is_reference_array(&self) -> bool {
        matches!(self.shape.kind, ShapeKind::RefArray)
    }

    #[inline(always)]
    pub fn is_interface(&self) -> bool {
        self.access & access::INTERFACE != 0
    }

    /// Whether `new` may name this class.
    pub fn is_instantiable(&self) -> bool {
        self.access & (access::INTERFACE | access::ABSTRACT) == 0 && !self.is_array() && !self.is_primitive
    }

    /// Whether the class can never have a subtype.
    pub fn is_final(&self) -> bool {
        self.component.map_or(self.is_primitive || self.access & access::FINAL != 0, |component| component.is_final())
    }

    pub fn is_hidden(&self) -> bool {
        self.definition.is_hidden()
    }

    /// Whether the boot loader defined the class.
    pub fn is_boot(&self) -> bool {
        self.definition.loader().is_boot()
    }

    #[inline(always)]
    pub fn is_initialized(&self) -> bool {
        self.initialized.load(Ordering::Acquire)
    }

    /// Whether instances must be [made finalizable](crate::Thread::make_finalizable).
    #[inline(always)]
    pub fn has_finalizer(&self) -> bool {
        self.has_finalizer
    }

    /// Whether it is `ClassLoader` or a subclass. The runtime must see each instance being made, so the engines may not
    /// allocate one by themselves.
    pub fn is_loader(&self) -> bool {
        self.is_loader
    }

    /// Whether the class can never be unloaded.
    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    #[inline(always)]
    pub fn instance_size(&self) -> usize {
        self.shape.aligned_size()
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.dead.load(Ordering::Relaxed)
    }
}

impl std::fmt::Debug for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.external_name())
    }
}

/// Whether a `finalize` method does anything: one that only returns needs no finalisation (JLS §12.6).
pub(crate) fn finalizes(method: &jvm_loader::Method) -> bool {
    const RETURN: u8 = 0xb1;
    let code = method.class().file().and_then(|file| file.method(method.index()).code());
    method.access() & access::NATIVE != 0 || code.is_some_and(|code| code.bytecode != [RETURN])
}
