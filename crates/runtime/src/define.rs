//! Loading, defining and initialising classes, and making and freeing their records and mirrors.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use bytes::Bytes;
use jvm_heap::layout::{MIRROR_SIZE_OFFSET, MIRROR_STATIC_REFS_OFFSET};
use jvm_heap::{ObjPtr, Shape, Strength};
use jvm_loader::{Host, Loader};

use crate::archive::{Author, Fingerprint, Space, allocate_record, archive};
use crate::class::finalizes;
use crate::dispatch::{InterfaceTable, Supertypes};
use crate::known::CLASS;
use crate::redefine::{Fate, Versions};
use crate::{
    BasicType, Cause, Class, ClassRef, KnownField, Local, Method, MethodRef, Obj, Reference, Result, Thread, vm,
};

/// A mirror's class record.
pub static VM_CLASS: KnownField<i32> = KnownField::new(&CLASS, "vmclass");
pub static PROTECTION_DOMAIN: KnownField<Reference> = KnownField::new(&CLASS, "protectionDomain");
pub static SIGNERS: KnownField<Reference> = KnownField::new(&CLASS, "signers");
pub static MODULE: KnownField<Reference> = KnownField::new(&CLASS, "module");
pub static CLASS_LOADER: KnownField<Reference> = KnownField::new(&CLASS, "classLoader");
static COMPONENT_TYPE: KnownField<Reference> = KnownField::new(&CLASS, "componentType");
static CLASS_DATA: KnownField<Reference> = KnownField::new(&CLASS, "classData");

/// Classes that can be unloaded may take this much before they cause a full collection.
const FIRST_UNLOADING_THRESHOLD: usize = 16 << 20;
/// A guess at what a class costs beyond its class file and record: its loader's view, constants, and code.
const CLASS_OVERHEAD: usize = 2 << 10;

/// A class file to define.
#[derive(Default)]
pub struct Definition<'a> {
    /// In internal form.
    pub name: Option<&'a [u8]>,
    pub bytes: Bytes,
    pub source: Option<String>,
    pub protection_domain: Option<Local>,
    pub hidden: Option<Hidden>,
    pub author: Author,
}

pub struct Hidden {
    /// The host of the nest that it joins.
    pub nest_host: Option<ClassRef>,
    /// Whether it lives as long as its loader.
    pub strong: bool,
    pub class_data: Option<Local>,
    /// See [`jvm_loader::Hidden::anonymous`].
    pub anonymous: bool,
}

/// What a new mirror gets from its definition.
#[derive(Clone, Copy)]
pub(crate) struct MirrorFields {
    pub(crate) protection_domain: Option<Local>,
    class_data: Option<Local>,
    author: Author,
}

#[derive(Default)]
pub(crate) struct Classes {
    pub(crate) permanent: Vec<ClassRef>,
    pub(crate) unloadable: Vec<ClassRef>,
    unloaded: u64,
    /// The estimated size of the unloadable classes, now and after the last full collection.
    footprint: usize,
    surviving_footprint: usize,
    pub(crate) class_file_bytes: usize,
}

/// Every class that has a record, arrays and primitives included. They stay loaded while the thread is borrowed.
pub fn all_classes(_thread: &Thread) -> Vec<ClassRef> {
    let classes = vm().classes.lock();
    classes.permanent.iter().chain(&classes.unloadable).copied().collect()
}

/// How many classes have been unloaded.
pub fn unloaded_count() -> u64 {
    vm().classes.lock().unloaded
}

impl Obj<'_> {
    /// The class that a `java.lang.Class` object stands for.
    #[inline]
    pub fn as_class(self) -> Option<ClassRef> {
        let is_mirror = matches!(self.class().shape().kind, jvm_heap::ShapeKind::Mirror);
        // SAFETY: a mirror has the field, which is zero or the record that the mirror keeps alive.
        is_mirror.then(|| unsafe { ClassRef::from_address(self.load::<u32>(VM_CLASS.offset()) as usize) }).flatten()
    }
}

impl Thread {
    /// A handle to the class's mirror, which also keeps the class loaded.
    #[inline]
    pub fn mirror(&self, class: ClassRef) -> Local {
        self.local(self.mirror_obj(class))
    }

    #[inline]
    pub fn mirror_obj(&self, class: ClassRef) -> Obj<'_> {
        // SAFETY: the class is loaded, so its mirror is alive.
        unsafe { Obj::new(class.mirror()) }
    }

    /// The class that a `java.lang.Class` handle stands for.
    #[inline]
    pub fn class_in(&self, mirror: Local) -> ClassRef {
        self.obj(mirror).as_class().expect("the object is a java.lang.Class")
    }

    /// Loads a class or array class by its internal name. `None` means that the boot loader lacks it; other loaders
    /// usually throw `ClassNotFoundException`.
    pub fn load_class(&mut self, loader: &Loader, name: &[u8], cause: Cause) -> Result<Option<ClassRef>> {
        Ok(vm().registry.load(self, loader, name, cause)?.as_ref().map(ClassRef::of))
    }

    /// Like [`Thread::load_class`], but a missing class is a `NoClassDefFoundError`.
    pub fn require_class(&mut self, loader: &Loader, name: &[u8], cause: Cause) -> Result<ClassRef> {
        match self.load_class(loader, name, cause) {
            Ok(Some(class)) => Ok(class),
            other => Err(self.missing_class(name, other.err())),
        }
    }

    /// The class that a field descriptor (or `V`) names, as the loader of `context` sees it. Access is not checked.
    pub fn class_for_descriptor(&mut self, context: ClassRef, descriptor: &[u8], cause: Cause) -> Result<ClassRef> {
        match descriptor {
            [b'L', name @ .., b';'] | name @ [b'[', ..] => {
                self.check_named_package(context, name, cause)?;
                self.require_class(context.definition().loader(), name, cause)
            }
            _ => Ok(vm().primitive_class(BasicType::from_descriptor(descriptor))),
        }
    }

    /// Defines a class. A handle in the current scope keeps it loaded.
    pub fn define_class(&mut self, loader: &Loader, definition: Definition<'_>) -> Result<ClassRef> {
        if vm().classes.lock().wants_unloading() {
            self.collect_garbage("Metadata GC Threshold");
        }
        self.make_room_for_class(definition.bytes.len())?;
        let Definition { name, bytes, source, protection_domain, hidden, author } = definition;
        let fields = MirrorFields {
            protection_domain,
            class_data: hidden.as_ref().and_then(|hidden| hidden.class_data),
            author,
        };
        let hidden = hidden.map(|Hidden { nest_host, strong, anonymous, .. }| jvm_loader::Hidden {
            nest_host: nest_host.map(|host| host.definition().clone()),
            strong,
            anonymous,
        });
        let definition = jvm_loader::Definition { name, bytes, source, hidden, token: &raw const fields as usize };
        Ok(ClassRef::of(&vm().registry.define(self, loader, definition)?))
    }

    /// Enforces `-XX:MaxMetaspaceSize`. Classes that the boot loader finds by itself are never refused, so that the
    /// library can still handle the error.
    fn make_room_for_class(&mut self, size: usize) -> Result<()> {
        let is_full = || vm().options.max_metadata.is_some_and(|limit| vm().metadata_used() + size > limit);
        for collect in [Thread::collect_garbage, Thread::collect_all_garbage] {
            if !is_full() {
                return Ok(());
            }
            collect(self, "Metadata GC Threshold");
        }
        if is_full() { Err(self.throw_out_of_memory("Metaspace")) } else { Ok(()) }
    }

    /// The class of arrays of `component`.
    #[inline]
    pub fn array_class(&mut self, component: ClassRef) -> Result<ClassRef> {
        match component.array_class() {
            Some(class) => Ok(class),
            None => Ok(ClassRef::of(&vm().registry.array_of(self, component.definition())?)),
        }
    }

    /// JVMS §5.4.
    pub fn link(&mut self, class: ClassRef) -> Result<()> {
        self.scope(|thread| vm().registry.link(thread, class.definition()))
    }

    /// JVMS §5.5. It returns at once if this thread is initialising the class.
    #[inline]
    pub fn initialize(&mut self, class: ClassRef, cause: Cause) -> Result<()> {
        if class.is_initialized() {
            return Ok(());
        }
        self.scope(|thread| {
            thread.mirror(class);
            vm().registry.initialize(thread, class.definition(), cause)
        })
    }

    /// Makes the record and the mirror of a class that no other thread can see yet.
    pub(crate) fn create_class(
        &mut self,
        definition: &jvm_loader::Class,
        fields: Option<MirrorFields>,
    ) -> Result<ClassRef> {
        // Nothing but handles may be keeping the supertypes loaded until the new mirror does.
        for supertype in definition.superclass().into_iter().chain(definition.interfaces()).map(ClassRef::of) {
            (!supertype.is_permanent()).then(|| self.mirror(supertype));
        }
        let fingerprint = archive().and_then(|it| it.identify(self, definition, fields.map(|fields| fields.author)));
        let mirror = vm().primordial.get().map(|_| self.allocate_mirror(definition, fingerprint)).transpose()?;
        let Some(class) = new_record(definition, fingerprint) else {
            return Err(self.throw_out_of_memory("Metaspace"));
        };
        definition.set_tag(class.address());
        vm().classes.lock().add(class);
        if let Some(mirror) = mirror {
            self.attach_mirror(class, mirror, fields);
        }
        if class.file().is_some() {
            self.join_hierarchy(class);
        }
        if let Some((archive, fingerprint)) = archive().zip(fingerprint) {
            class.fingerprint.store(fingerprint.get(), Ordering::Relaxed);
            archive.class_created(class, fingerprint);
        }
        Ok(class)
    }

    pub(crate) fn create_missing_mirrors(&mut self) -> Result<()> {
        for class in all_classes(self) {
            let mirror = self.allocate_mirror(class.definition(), class.fingerprint())?;
            self.attach_mirror(class, mirror, None);
        }
        Ok(())
    }

    fn allocate_mirror(&mut self, definition: &jvm_loader::Class, fingerprint: Option<Fingerprint>) -> Result<Local> {
        let layout = definition.layout();
        let size = (vm().statics_offset() + layout.static_size).next_multiple_of(8);
        let class = CLASS.load(self)?;
        let memory = self.allocate_mirror_memory(fingerprint, size as usize)?;
        // SAFETY: the heap has just handed out a mirror's worth of memory.
        unsafe {
            let mirror = Thread::format(memory, class, 0);
            mirror.store(MIRROR_SIZE_OFFSET, size);
            mirror.store(MIRROR_STATIC_REFS_OFFSET, layout.static_reference_count);
            Ok(self.local(mirror))
        }
    }

    /// Zeroed memory, where the last run had the mirror if that can be. The caller formats it before it next polls.
    fn allocate_mirror_memory(&mut self, fingerprint: Option<Fingerprint>, size: usize) -> Result<ObjPtr> {
        let Some((archive, fingerprint)) = archive().zip(fingerprint) else { return self.allocate_memory(size, true) };
        let wanted = archive.earlier_place(Space::Mirrors, fingerprint, size);
        let placed = wanted.and_then(|address| vm().heap.allocate_reserved(address, size));
        placed.inspect(|_| self.usage.granted.update(|granted| granted.wrapping_add(size)));
        let memory = placed.map_or_else(|| self.allocate_memory(size, true), Ok)?;
        archive.placed(Space::Mirrors, fingerprint, memory.address(), size);
        Ok(memory)
    }

    fn attach_mirror(&self, class: ClassRef, mirror: Local, fields: Option<MirrorFields>) {
        let object = self.obj(mirror);
        class.mirror.store(object.address(), Ordering::Relaxed);
        if !class.is_permanent() {
            class.shape.owner.store(ObjPtr::encode(Some(object.ptr())), Ordering::Relaxed);
        }
        object.set(&VM_CLASS, class.address() as i32);
        object.set_ref(&CLASS_LOADER, self.loader_object(class.definition().loader()));
        object.set_ref(&MODULE, self.module_object(class.definition().module()));
        if let Some(component) = class.component().map(|component| self.mirror_obj(component)) {
            object.set_ref(&COMPONENT_TYPE, Some(component));
            object.set_ref(&PROTECTION_DOMAIN, component.get_ref(&PROTECTION_DOMAIN));
        }
        (vm().options.release.complete_mirror)(self, class);
        if let Some(MirrorFields { protection_domain, class_data, .. }) = fields {
            self.set_field(mirror, &PROTECTION_DOMAIN, protection_domain);
            self.set_field(mirror, &CLASS_DATA, class_data);
        }
    }
}

fn new_record(definition: &jvm_loader::Class, fingerprint: Option<Fingerprint>) -> Option<ClassRef> {
    let (vtable_len, method_count) = (definition.vtable_len(), definition.methods().len());
    let memory = allocate_record(fingerprint, Class::record_size(vtable_len, method_count))?;
    let address = memory.as_ptr() as usize;
    let record = blank_record(definition, address);
    // SAFETY: the memory is fresh, and has room for the class, its vtable and its methods.
    unsafe {
        memory.cast::<Class>().write(record);
        let class = ClassRef::from_address(address)?;
        let methods = memory.add(Class::methods_offset(vtable_len)).cast::<Method>();
        for method in definition.methods() {
            methods.add(method.index()).write(Method::new(class, &method));
        }
        for (index, method) in definition.vtable().enumerate() {
            let entry =
                if method.class() == definition { class.method(method.index())? } else { MethodRef::of(&method) };
            memory.add(Class::VTABLE_OFFSET).cast::<u32>().add(index).write(entry.address() as u32);
        }
        Some(class)
    }
}

/// Makes a later version of `class`. `methods` has the fate of the method at each index.
pub(crate) fn new_version(class: ClassRef, versions: Versions, methods: &[Fate]) -> Option<ClassRef> {
    let memory = vm().metaspace.allocate(Class::record_size(0, methods.len()))?;
    let (address, mirror) = (memory.as_ptr() as usize, class.mirror().address().into());
    let record = Class {
        vtable_len: 0,
        method_count: methods.len() as u32,
        mirror,
        versions,
        ..blank_record(class.definition(), address)
    };
    // SAFETY: the memory is fresh, and has room for the record and its methods.
    unsafe {
        memory.cast::<Class>().write(record);
        let version = ClassRef::from_address(address)?;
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

/// The part of a record at `address` that comes before its vtable.
fn blank_record(definition: &jvm_loader::Class, address: usize) -> Class {
    let superclass = definition.superclass().map(ClassRef::of);
    let component = definition.component().map(ClassRef::of);
    let basic_type = definition.component().unwrap_or(definition).primitive().unwrap_or(BasicType::Reference);
    let is_weak = definition.hidden().is_some_and(|hidden| !hidden.strong);
    let has_permanent_loader = definition.loader().is_boot() || definition.loader().options().builtin;
    Class {
        shape: shape_of(definition, superclass, basic_type),
        supertypes: Supertypes::new(address, definition),
        interface_table: InterfaceTable::new(),
        mirror: AtomicUsize::new(0),
        component,
        superclass,
        array: AtomicU32::new(0),
        vtable_len: definition.vtable_len() as u32,
        method_count: definition.methods().len() as u32,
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
        is_loader: superclass.is_some_and(|parent| parent.is_loader) || definition.name() == b"java/lang/ClassLoader",
        permanent: component.map_or(has_permanent_loader && !is_weak, |component| component.permanent),
        published: AtomicBool::new(false),
        dead: AtomicBool::new(false),
        fingerprint: Default::default(),
        definition: definition.clone(),
        fields: Default::default(),
        resolved: Default::default(),
        linkage: Default::default(),
        family: Default::default(),
        versions: Default::default(),
    }
}

fn shape_of(definition: &jvm_loader::Class, superclass: Option<ClassRef>, element: BasicType) -> Shape {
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
        b"java/lang/Class" => return Shape::mirror(size, references),
        b"java/lang/ref/SoftReference" => Strength::Soft,
        b"java/lang/ref/WeakReference" => Strength::Weak,
        b"java/lang/ref/FinalReference" => Strength::Final,
        b"java/lang/ref/PhantomReference" => Strength::Phantom,
        _ => superclass.map_or(Strength::Strong, |parent| parent.shape.strength),
    };
    match strength {
        Strength::Strong => Shape::instance(size, references),
        _ => Shape::reference(size, references, strength),
    }
}

impl Classes {
    fn add(&mut self, class: ClassRef) {
        self.class_file_bytes += class_file_bytes(class);
        if class.is_permanent() {
            self.permanent.push(class);
        } else {
            self.unloadable.push(class);
            self.footprint += footprint(class);
        }
    }

    /// Classes take little of the heap, so a program could define them without end and never cause a full collection.
    fn wants_unloading(&self) -> bool {
        self.footprint > FIRST_UNLOADING_THRESHOLD + 2 * self.surviving_footprint
    }
}

fn record_size(class: ClassRef) -> usize {
    Class::record_size(class.vtable_len as usize, class.method_count as usize)
}

/// The boot loader's class files are mapped from the JDK's image, and cost nothing.
fn class_file_bytes(class: ClassRef) -> usize {
    class.file().filter(|_| !class.is_boot()).map_or(0, |file| file.bytes().len())
}

fn footprint(class: ClassRef) -> usize {
    CLASS_OVERHEAD + record_size(class) + class.file().map_or(0, |file| 2 * file.bytes().len())
}

/// After a full collection, with the world stopped and dead code freed: frees the classes and loaders that it found dead.
pub(crate) fn unload(dead: &[ClassRef]) {
    if let Some(archive) = archive() {
        archive.classes_unloaded(dead);
    }
    let loaders = vm().loaders.take_dead();
    let published = dead.iter().filter(|class| class.published.load(Ordering::Relaxed));
    let definitions: Vec<_> = published.map(|class| class.definition().clone()).collect();
    vm().registry.unload(&definitions, &loaders);

    let mut classes = vm().classes.lock();
    classes.unloaded += definitions.iter().filter(|class| !class.is_array()).count() as u64;
    classes.footprint -= dead.iter().copied().map(footprint).sum::<usize>();
    let freed = dead.iter().copied().map(class_file_bytes).sum();
    classes.class_file_bytes = classes.class_file_bytes.saturating_sub(freed);
    classes.surviving_footprint = classes.footprint;
    if dead.is_empty() {
        return;
    }
    crate::dependencies::leave_hierarchy(dead);
    let living = classes.permanent.iter().chain(&classes.unloadable);
    for method in
        living.flat_map(|&class| class.later_versions().into_iter().chain([class])).flat_map(ClassRef::methods)
    {
        method.profile().inspect(|profile| profile.forget_dead_classes());
    }
    for &class in dead {
        // SAFETY: no object, frame, code, profile or live class refers to the class any more.
        class.later_versions().into_iter().chain([class]).for_each(|version| unsafe { free_record(version) });
    }
}

/// # Safety
/// Nothing refers to the record or its methods.
unsafe fn free_record(class: ClassRef) {
    let size = record_size(class);
    // SAFETY: the caller's promise.
    unsafe {
        class.methods().for_each(|method| (method.address() as *mut Method).drop_in_place());
        (class.address() as *mut Class).drop_in_place();
        vm().metaspace.free(class.address(), size);
    }
}
