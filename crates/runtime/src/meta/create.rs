//! Making and freeing the record of a class.

use std::ptr::NonNull;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use jvm_classfile::access;
use jvm_heap::{Keep, Shape, Strength};
use parking_lot::Mutex;

use super::class::{CLASS_DETAILS, Class, ClassDetails, ClassRef};
use super::dispatch::InterfaceTable;
use super::field::Field;

use super::method::{Method, MethodRef};
use super::side_tables::forget_record;
use super::space::{allocate_record, release_record};
use super::subtypes::{SupertypePlan, Supertypes};
use super::versions::{Fate, Versions};
use crate::{BasicType, vm};

/// Whether a `finalize` method does anything: one that only returns needs no finalisation (JLS §12.6).
fn finalizes(method: &jvm_loader::Method) -> bool {
    const RETURN: u8 = 0xb1;
    let code = method.class().file().and_then(|file| file.method(method.index()).code());
    method.access() & access::NATIVE != 0 || code.is_some_and(|code| code.bytecode != [RETURN])
}

/// The record that a class is to get.
pub(crate) struct RecordPlan<'a> {
    definition: &'a jvm_loader::Class,
    vtable_len: usize,
    method_count: usize,
    supertypes: SupertypePlan,
}

impl<'a> RecordPlan<'a> {
    pub(crate) fn new(definition: &'a jvm_loader::Class) -> RecordPlan<'a> {
        let (vtable_len, method_count) = (definition.vtable_len(), definition.methods().len());
        RecordPlan { definition, vtable_len, method_count, supertypes: SupertypePlan::new(definition) }
    }

    fn field_count(&self) -> usize {
        self.definition.file().map_or(0, |file| file.field_count())
    }

    fn secondary_offset(&self) -> usize {
        Class::fields_offset(self.vtable_len, self.method_count) + self.field_count() * size_of::<Field>()
    }

    fn far_fields_offset(&self) -> usize {
        self.secondary_offset() + self.supertypes.table_len() * size_of::<u32>()
    }

    pub(crate) fn size(&self) -> usize {
        self.far_fields_offset() + Shape::kept_len(&self.definition.layout().reference_offsets) * size_of::<u32>()
    }

    /// # Safety
    /// `memory` has just come from [`allocate_record`], for [`Self::size`].
    pub(crate) unsafe fn build(self, memory: NonNull<u8>) -> ClassRef {
        let definition = self.definition;
        // SAFETY: the memory has room for the class, its vtable and its methods.
        unsafe {
            let class = self.write_class(memory, Versions::default());
            let methods = memory.add(Class::methods_offset(self.vtable_len)).cast::<Method>();
            for method in definition.methods() {
                methods.add(method.index()).write(Method::new(class, &method));
            }
            for (index, method) in definition.vtable().enumerate() {
                let own = class.method(method.index()).filter(|_| method.class() == definition);
                let entry = own.unwrap_or_else(|| MethodRef::of(&method));
                memory.add(Class::VTABLE_OFFSET).cast::<u32>().add(index).write(entry.compact());
            }
            class
        }
    }

    /// Writes all but the vtable and the methods.
    ///
    /// # Safety
    /// As for [`Self::build`].
    unsafe fn write_class(&self, memory: NonNull<u8>, versions: Versions) -> ClassRef {
        let compact = memory.as_ptr().addr() as u32;
        // SAFETY: each list has its own part of the memory, which lasts as long as the record that points to it.
        let list = |offset: usize, len: usize| unsafe {
            let start = memory.add(offset).cast::<u32>().as_ptr();
            start.write_bytes(0, len);
            std::slice::from_raw_parts_mut(start, len)
        };
        let supertypes = self.supertypes.build(compact, list(self.secondary_offset(), self.supertypes.table_len()));
        let record = self.class(supertypes, |far: &[u32]| {
            let kept = list(self.far_fields_offset(), far.len());
            kept.copy_from_slice(far);
            kept
        });
        // SAFETY: the caller's promise.
        let class = unsafe {
            memory.cast::<Class>().write(record);
            ClassRef::at(compact)
        };
        let definition = self.definition.clone();
        CLASS_DETAILS.insert(
            &class,
            ClassDetails { definition, has_fields: Once::new(), interface_tables: Mutex::default(), versions },
        );
        class
    }

    fn class(&self, supertypes: Supertypes, keep: impl Keep) -> Class {
        let definition = self.definition;
        let superclass = definition.superclass().map(ClassRef::of);
        let component = definition.component().map(ClassRef::of);
        let basic_type = definition.component().unwrap_or(definition).primitive().unwrap_or(BasicType::Reference);
        let is_weak = definition.hidden().is_some_and(|hidden| !hidden.strong);
        let has_permanent_loader = definition.loader().is_boot() || definition.loader().options().builtin;
        Class {
            shape: shape_of(definition, superclass, basic_type, keep),
            supertypes,
            interface_table: InterfaceTable::new(),
            mirror: AtomicUsize::new(0),
            component,
            superclass,
            array: AtomicU32::new(0),
            vtable_len: self.vtable_len as u32,
            method_count: self.method_count as u32,
            field_count: self.field_count() as u32,
            size: self.size() as u32,
            number: AtomicU32::new(0),
            newest: AtomicU32::new(0),
            access: definition.access(),
            basic_type,
            is_primitive: definition.primitive().is_some(),
            initialized: AtomicBool::new(definition.file().is_none()),
            modifiers: Class::UNKNOWN_MODIFIERS.into(),
            has_finalizer: match definition.find_method(b"finalize", b"()V") {
                _ if vm().options.no_finalization => false,
                Some(method) if !method.is_static() => finalizes(&method),
                _ => superclass.is_some_and(|parent| parent.has_finalizer),
            },
            is_loader: superclass.is_some_and(|parent| parent.is_loader)
                || definition.name() == b"java/lang/ClassLoader",
            permanent: component.map_or(has_permanent_loader && !is_weak, |component| component.permanent),
            published: AtomicBool::new(false),
            dead: AtomicBool::new(false),
            is_clearing: AtomicBool::new(false),
            fingerprint: Default::default(),
        }
    }
}

/// Makes a later version of `class`. `methods` has the fate of the method at each index.
pub(crate) fn new_version(class: ClassRef, versions: Versions, methods: &[Fate]) -> Option<ClassRef> {
    let plan = RecordPlan { vtable_len: 0, method_count: methods.len(), ..RecordPlan::new(class.definition()) };
    let memory = allocate_record(plan.size(), None)?;
    // SAFETY: the memory is fresh, and has room for the record and its methods.
    unsafe {
        let version = plan.write_class(memory, versions);
        version.mirror.store(class.mirror().address(), Ordering::Relaxed);
        let records = memory.add(Class::methods_offset(0)).cast::<Method>();
        for (index, &fate) in methods.iter().enumerate() {
            records.add(index).write(match fate {
                Fate::Kept(first, position) => Method::redefined(first, version, position),
                Fate::Deleted(last) => Method::deleted(last),
                Fate::Added(position) => Method::added(class, index as u16, version, position),
            });
        }
        Some(version)
    }
}

fn shape_of(
    definition: &jvm_loader::Class,
    superclass: Option<ClassRef>,
    element: BasicType,
    keep: impl Keep,
) -> Shape {
    if definition.is_array() {
        return match element {
            BasicType::Boolean | BasicType::Byte => Shape::primitive_array(0),
            BasicType::Char | BasicType::Short => Shape::primitive_array(1),
            BasicType::Int | BasicType::Float => Shape::primitive_array(2),
            BasicType::Long | BasicType::Double => Shape::primitive_array(3),
            BasicType::Reference | BasicType::Void => Shape::ref_array(),
        };
    }
    let (size, references) = (definition.layout().instance_size, &definition.layout().reference_offsets[..]);
    let strength = match if definition.loader().is_boot() { definition.name() } else { &[] } {
        b"java/lang/Class" => return Shape::mirror(size, references, keep),
        b"java/lang/ref/SoftReference" => Strength::Soft,
        b"java/lang/ref/WeakReference" => Strength::Weak,
        b"java/lang/ref/FinalReference" => Strength::Final,
        b"java/lang/ref/PhantomReference" => Strength::Phantom,
        _ => superclass.map_or(Strength::Strong, |parent| parent.shape.strength),
    };
    match strength {
        Strength::Strong => Shape::instance(size, references, keep),
        _ => Shape::reference(size, references, strength, keep),
    }
}

/// # Safety
/// Nothing refers to the record or its methods, and its ids have been revoked.
pub(crate) unsafe fn free_record(class: ClassRef) {
    let size = class.size as usize;

    // SAFETY: the caller's promise.
    unsafe {
        for method in class.methods() {
            forget_record(&*method);
        }
        forget_record(&*class);
        release_record(class.address(), size);
    }
}
