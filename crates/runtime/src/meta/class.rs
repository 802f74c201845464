//! The record that the engines read for each class.

use std::mem::offset_of;
use std::num::NonZeroU64;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicUsize, Ordering};

use bytes::Bytes;
use jvm_classfile::{ClassFile, ConstantPool, access};
use jvm_heap::{ObjPtr, Shape, ShapeKind, Visitor};
use parking_lot::Mutex;

use super::dispatch::InterfaceTable;
use super::field::{Field, FieldRef};
use super::method::{Method, MethodRef};
use super::side_tables::{Numbered, Numbering, PerClass, Sealed};
use super::space::{Annex, record_ref};
use super::subtypes::Supertypes;
use super::versions::Versions;
use crate::BasicType;

/// A hash of a class's file, of its supertypes' fingerprints, and of what its loader means for it. Classes that agree
/// in all that are numbered in the order of their definition, so no two classes of a run have the same.
///
/// Outside the JDK's own classes the hash is keyed and cryptographic, so no class can be made to pass for another.
///
/// Layout, vtable, method selection and subtyping follow from fingerprints. What names resolve to does not.
pub type Fingerprint = NonZeroU64;

record_ref! {
    /// A pointer to a [`Class`], valid until the class is unloaded. Holding the mirror, an instance or a frame of the
    /// class prevents that.
    ClassRef => Class
}

/// A class, interface, array class or primitive type. Its vtable follows it in memory, then its methods, its fields and
/// its lists.
#[repr(C)]
pub struct Class {
    pub(crate) shape: Shape,
    pub(crate) supertypes: Supertypes,
    pub(crate) interface_table: InterfaceTable,
    pub(crate) mirror: AtomicUsize,
    pub(crate) component: Option<ClassRef>,
    pub(crate) superclass: Option<ClassRef>,
    /// The compact form of the class of arrays of this class, once there is one.
    pub(crate) array: AtomicU32,
    pub(crate) vtable_len: u32,
    pub(crate) method_count: u32,
    pub(super) field_count: u32,
    /// The size of all that belongs to the record.
    pub(super) size: u32,
    pub(super) number: AtomicU32,
    /// The compact form of the newest version, or zero if that is this record.
    pub(super) newest: AtomicU32,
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
    /// Only in `java.lang.ref.Reference`: a copy of [`jvm_heap::Heap::is_clearing`], at an address that cached code can have.
    pub(crate) is_clearing: AtomicBool,
    /// See [`Class::fingerprint`].
    pub(crate) fingerprint: std::sync::atomic::AtomicU64,
}

/// The parts of a class that live in Rust's heap.
pub(super) struct ClassDetails {
    pub(super) definition: jvm_loader::Class,
    /// Fields' records are written when one is first asked for.
    pub(super) has_fields: Once,
    /// Every interface table made, the current one last. Readers take no lock, so old ones are kept.
    pub(super) interface_tables: Mutex<Vec<Annex>>,
    pub(super) versions: Versions,
}

pub(super) static CLASS_DETAILS: PerClass<ClassDetails> = PerClass::new();

impl Numbered for Class {
    #[inline(always)]
    fn number_word(&self, _: Sealed) -> &AtomicU32 {
        &self.number
    }

    fn numbering(_: Sealed) -> &'static Numbering {
        static NUMBERING: Numbering = Numbering::new();
        &NUMBERING
    }
}

/// Offsets that compiled code reads.
impl Class {
    /// A `usize`: the mirror's address.
    pub const MIRROR_OFFSET: usize = offset_of!(Class, mirror);

    /// A `usize`: the component class of an array class, else zero.
    pub const COMPONENT_OFFSET: usize = offset_of!(Class, component);

    /// A `u32`: the compact array class of this class, or zero if it has not been created.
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

    pub const IS_CLEARING_OFFSET: usize = offset_of!(Class, is_clearing);

    /// The start of the vtable, whose entries are compact methods.
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    #[inline]
    pub(crate) fn methods_offset(vtable_len: usize) -> usize {
        (Self::VTABLE_OFFSET + 4 * vtable_len).next_multiple_of(align_of::<Method>())
    }

    #[inline]
    pub(super) fn fields_offset(vtable_len: usize, method_count: usize) -> usize {
        Self::methods_offset(vtable_len) + method_count * size_of::<Method>()
    }
}

impl ClassRef {
    /// The record of a class that the registry handed out.
    pub fn of(definition: &jvm_loader::Class) -> ClassRef {
        // SAFETY: the tag is set to the record before the class is published, and the handle keeps its place in the
        // registry only while the record exists.
        unsafe { ClassRef::from_compact(definition.tag() as u32) }.expect("a published class has a record")
    }

    /// The method in a vtable slot.
    ///
    /// # Safety
    /// `index` is the vtable index of a method of this class or of a superclass.
    #[inline(always)]
    pub unsafe fn vtable_entry(self, index: u32) -> MethodRef {
        debug_assert!(index < self.vtable_len);
        // SAFETY: the caller keeps the index in bounds, and every slot is filled before the class is published.
        unsafe {
            let entry = *((self.address() + Class::VTABLE_OFFSET) as *const u32).add(index as usize);
            MethodRef::at(entry)
        }
    }

    /// The declared method with this index in the class file.
    #[inline]
    pub fn method(self, index: usize) -> Option<MethodRef> {
        let offset = || Class::methods_offset(self.vtable_len as usize) + index * size_of::<Method>();
        // SAFETY: `method_count` records follow the vtable.
        (index < self.method_count as usize).then(|| unsafe { MethodRef::at(self.compact() + offset() as u32) })
    }

    /// The declared methods, in class file order.
    pub fn methods(self) -> impl DoubleEndedIterator<Item = MethodRef> {
        (0..self.method_count as usize).filter_map(move |index| self.method(index))
    }

    pub fn declared_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        self.definition().find_method(name, descriptor).map(|method| MethodRef::of(&method))
    }

    /// The declared fields, in class file order.
    pub fn fields(self) -> impl ExactSizeIterator<Item = FieldRef> + DoubleEndedIterator {
        (0..self.field_count as usize).map(move |index| self.field(index).expect("the index is below the count"))
    }

    /// The declared field with this index in the class file.
    pub fn field(self, index: usize) -> Option<FieldRef> {
        self.details().has_fields.call_once(|| {
            for index in 0..self.field_count as usize {
                // SAFETY: there is room for that many, and none has been handed out.
                unsafe { ((self.address() + self.field_offset(index)) as *mut Field).write(Field::new(self, index)) };
            }
        });
        // SAFETY: they have been written.
        unsafe { self.written_field(index) }
    }

    /// # Safety
    /// [`ClassRef::field`] has been called on this class.
    #[inline(always)]
    pub(super) unsafe fn written_field(self, index: usize) -> Option<FieldRef> {
        // SAFETY: `field_count` records follow the methods.
        (index < self.field_count as usize)
            .then(|| unsafe { FieldRef::at(self.compact() + self.field_offset(index) as u32) })
    }

    #[inline(always)]
    fn field_offset(self, index: usize) -> usize {
        Class::fields_offset(self.vtable_len as usize, self.method_count as usize) + index * size_of::<Field>()
    }

    pub fn declared_field(self, name: &[u8]) -> Option<FieldRef> {
        self.field(self.file()?.fields().position(|field| field.name() == name)?)
    }

    /// This class, then its superclasses.
    pub fn ancestry(self) -> impl Iterator<Item = ClassRef> {
        std::iter::successors(Some(self), |class| class.superclass)
    }
}

impl Class {
    /// The loader's view: name, loader, module, supertypes, state.
    #[inline]
    pub fn definition(&self) -> &jvm_loader::Class {
        &self.details().definition
    }

    #[inline(always)]
    pub(super) fn details(&self) -> &ClassDetails {
        CLASS_DETAILS.get(self).expect("the class has not been unloaded")
    }

    /// The class file, which redefinition leaves as it is: see [`ClassRef::newest`]. Arrays and primitives have none.
    pub fn file(&self) -> Option<&ClassFile<Bytes>> {
        let ClassDetails { definition, versions, .. } = self.details();
        versions.own.as_ref().map_or_else(|| definition.file(), |version| Some(&version.file))
    }

    /// The name in internal form: `java/lang/String`, `[I` or `int`.
    pub fn name(&self) -> &[u8] {
        self.definition().name()
    }

    /// The name as `Class.getName` gives it.
    pub fn external_name(&self) -> String {
        self.definition().external_name()
    }

    /// The name as source code writes it: `java.lang.String[]`.
    pub fn source_name(&self) -> String {
        self.component.map_or_else(|| self.external_name(), |component| component.source_name() + "[]")
    }

    /// The size of all that belongs to the record.
    pub fn record_size(&self) -> usize {
        self.size as usize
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
        self.definition().interfaces().iter().map(ClassRef::of)
    }

    #[inline(always)]
    pub fn component(&self) -> Option<ClassRef> {
        self.component
    }

    /// The class of arrays of this class, if it exists yet. [`crate::link::array_class`] creates it.
    #[inline]
    pub fn array_class(&self) -> Option<ClassRef> {
        // SAFETY: the word is zero or a record, which lives as long as its component class.
        unsafe { ClassRef::from_compact(self.array.load(Ordering::Acquire)) }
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
        self.definition().is_hidden()
    }

    /// Whether the boot loader defined the class.
    pub fn is_boot(&self) -> bool {
        self.definition().loader().is_boot()
    }

    #[inline(always)]
    pub fn is_initialized(&self) -> bool {
        self.initialized.load(Ordering::Acquire)
    }

    /// Whether instances must be [made finalizable](crate::call::make_finalizable).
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

impl Class {
    pub fn pool(&self) -> ConstantPool<'_> {
        self.file().expect("only a class file has constants").pool()
    }
}

impl ClassRef {
    /// The barrier for a change in what the class keeps alive. No safepoint may come between the two.
    pub(crate) fn note_change(self) {
        if let Some(mirror) = ObjPtr::from_address(self.mirror.load(Ordering::Relaxed)) {
            // SAFETY: a class keeps its mirror.
            unsafe { jvm_heap::access::class_changed(mirror) };
        }
    }

    /// Keeps the class alive. Only for the marking pass.
    pub(crate) fn visit_mirror(self, visitor: &mut dyn Visitor) {
        if !self.is_permanent() {
            visitor.wide(self.mirror.as_ptr());
        }
    }
}
