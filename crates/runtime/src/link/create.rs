//! Making a class's record and its mirror.

use std::sync::atomic::Ordering;

use jvm_heap::ObjPtr;
use jvm_heap::layout::{MIRROR_SIZE_OFFSET, MIRROR_STATIC_REFS_OFFSET};

use super::archive::{Author, Space, archive, place_record};
use super::loaders::{loader_object, module_object};
use crate::base::image;
use crate::meta::{CLASS, CLASSES, Fingerprint, MIRROR_CLASS, RecordPlan, all_classes};
use crate::object::{CLASS_DATA, COMPONENT_TYPE, MIRROR_LOADER, MIRROR_MODULE, PROTECTION_DOMAIN, VM_CLASS};
use crate::{ClassRef, KnownField, Load, Local, Result, Thread, code, memory, meta, release, throw, vm};

/// What a new mirror gets from its definition.
#[derive(Clone, Copy)]
pub(crate) struct MirrorFields {
    pub(crate) protection_domain: Option<Local>,
    pub(super) class_data: Option<Local>,
    pub(super) author: Author,
}

/// Makes the record and the mirror of a class that no other thread can see yet.
pub(crate) fn create_class(
    thread: &mut Thread,
    definition: &jvm_loader::Class,
    fields: Option<MirrorFields>,
) -> Result<ClassRef> {
    image::trim();
    if definition.tag() != 0 {
        return create_prepared(thread, ClassRef::of(definition));
    }
    // Nothing but handles may be keeping the supertypes loaded until the new mirror does.
    for supertype in definition.superclass().into_iter().chain(definition.interfaces()).map(ClassRef::of) {
        (!supertype.is_permanent()).then(|| thread.mirror(supertype));
    }
    let fingerprint = archive().and_then(|it| it.identify(thread, definition, fields.map(|fields| fields.author)));
    let mirror = MIRROR_CLASS.get().map(|_| allocate_mirror(thread, definition, fingerprint)).transpose()?;
    let plan = RecordPlan::new(definition);
    let Some(memory) = place_record(fingerprint, plan.size()) else {
        return Err(throw::out_of_memory(thread, "Metaspace"));
    };
    // SAFETY: the memory has just been allocated for the plan.
    let class = unsafe { plan.build(memory) };
    definition.set_tag(class.address());

    if crate::flags().allow_enhanced_class_redefinition && class.file().is_some() {
        class.select_again();
    }
    enlist(thread, class, mirror, fields);
    if let Some((archive, fingerprint)) = archive().zip(fingerprint) {
        class.fingerprint.store(fingerprint.get(), Ordering::Relaxed);
        archive.class_created(class, fingerprint);
    }
    Ok(class)
}

/// A prepared class has its record. It may have come this far before, and then have failed to be recorded.
fn create_prepared(thread: &mut Thread, class: ClassRef) -> Result<ClassRef> {
    if class.mirror.load(Ordering::Relaxed) == 0 {
        let mirror = MIRROR_CLASS.get().map(|_| allocate_mirror(thread, class.definition(), class.fingerprint()));
        enlist(thread, class, mirror.transpose()?, None);
        meta::count_prepared_record(class);
        archive().zip(class.fingerprint()).inspect(|(archive, it)| archive.prepared_class_created(class, *it));
    }
    Ok(class)
}

fn enlist(thread: &mut Thread, class: ClassRef, mirror: Option<Local>, fields: Option<MirrorFields>) {
    CLASSES.lock().add(class);
    if let Some(mirror) = mirror {
        attach_mirror(thread, class, mirror, fields);
    }
    if class.file().is_some() {
        thread.invalidate(&code::join_hierarchy(class));
    }
}

pub(crate) fn create_missing_mirrors(thread: &mut Thread) -> Result<()> {
    for class in all_classes(thread) {
        let mirror = allocate_mirror(thread, class.definition(), class.fingerprint())?;
        attach_mirror(thread, class, mirror, None);
    }
    Ok(())
}

fn allocate_mirror(
    thread: &mut Thread,
    definition: &jvm_loader::Class,
    fingerprint: Option<Fingerprint>,
) -> Result<Local> {
    let layout = definition.layout();
    let size = (meta::statics_offset() + layout.static_size).next_multiple_of(8);
    let class = CLASS.load(thread)?;
    let memory = allocate_mirror_memory(thread, fingerprint, size as usize)?;
    // SAFETY: the heap has just handed out a mirror's worth of memory.
    unsafe {
        let mirror = memory::format_object(memory, class, 0);
        mirror.store(MIRROR_SIZE_OFFSET, size);
        mirror.store(MIRROR_STATIC_REFS_OFFSET, layout.static_reference_count);
        Ok(thread.local(mirror))
    }
}

/// Zeroed memory, where the last run had the mirror if that can be. The caller formats it before it next polls.
fn allocate_mirror_memory(thread: &mut Thread, fingerprint: Option<Fingerprint>, size: usize) -> Result<ObjPtr> {
    let Some((archive, fingerprint)) = archive().zip(fingerprint) else {
        return memory::allocate_pinned(thread, size);
    };
    let wanted = archive.earlier_place(Space::Mirrors, fingerprint, size);
    let placed = wanted.and_then(|place| vm().heap.allocate_reserved(Space::Mirrors.base() + place, size));
    placed.inspect(|_| thread.carrier().usage.granted.update(|granted| granted.wrapping_add(size)));
    let memory = placed.map_or_else(|| memory::allocate_pinned(thread, size), Ok)?;
    archive.placed(Space::Mirrors, fingerprint, memory.address() - Space::Mirrors.base(), size);
    Ok(memory)
}

fn attach_mirror(thread: &Thread, class: ClassRef, mirror: Local, fields: Option<MirrorFields>) {
    let object = thread.obj(mirror);
    class.mirror.store(object.address(), Ordering::Relaxed);
    if !class.is_permanent() {
        class.shape.owner.store(ObjPtr::encode(Some(object.ptr())), Ordering::Relaxed);
    }
    object.set(&VM_CLASS, class.compact() as i32);
    object.set_ref(&MIRROR_LOADER, loader_object(thread, class.definition().loader()));
    object.set_ref(&MIRROR_MODULE, module_object(thread, class.definition().module()));

    if let Some(component) = class.component().map(|component| thread.mirror_obj(component)) {
        object.set_ref(&COMPONENT_TYPE, Some(component));

        object.set_ref(&PROTECTION_DOMAIN, component.get_ref(&PROTECTION_DOMAIN));
    }
    if release().mirrors_hold_modifiers {
        static MODIFIERS: KnownField<u16> = KnownField::new(&CLASS, "modifiers");
        static PRIMITIVE: KnownField<u8> = KnownField::new(&CLASS, "primitive");
        object.set(&MODIFIERS, class.modifiers());
        object.set(&PRIMITIVE, class.primitive().is_some().into());
    }
    if let Some(MirrorFields { protection_domain, class_data, .. }) = fields {
        thread.set_field(mirror, &PROTECTION_DOMAIN, protection_domain);
        thread.set_field(mirror, &CLASS_DATA, class_data);
    }
}
