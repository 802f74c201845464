//! Creating the VM, and taking the class library through its start-up phases.

use std::sync::atomic::Ordering;
use std::time::Instant;

use jvm_heap::Heap;
use jvm_loader::Registry;

use crate::archive::archive;
use crate::engine::{Compiler, Interpreter, Natives, Services};
use crate::known::{CLASS, MODULE, OBJECT, REFERENCE, STRING, SYSTEM, THREAD, THREAD_GROUP};
use crate::lifecycle::Attached;
use crate::vm::VM;
use crate::{BasicType, ClassRef, KnownClass, KnownField, KnownMethod, Options, Result, Thread, Vm, vm};

/// Fields that the VM adds to library classes in every release.
///
/// `Class`, `ClassLoader` and `Module` get as many primitive ones of each size as on HotSpot, so that their declared
/// fields lie as a look-alike class has them. The first holds the two sizes that the collector reads.
const INJECTED_FIELDS: &[(&str, &str, BasicType)] = &[
    ("java/lang/Class", "vmsizes", BasicType::Long),
    ("java/lang/Class", "vmunusedlong", BasicType::Long),
    ("java/lang/Class", "vmclass", BasicType::Int),
    ("java/lang/Class", "vmunusedint", BasicType::Int),
    ("java/lang/ClassLoader", "vmmodules", BasicType::Reference),
    ("java/lang/ClassLoader", "vmloader", BasicType::Long),
    ("java/lang/Module", "vmnext", BasicType::Reference),
    ("java/lang/Module", "vmmodule", BasicType::Long),
    ("java/lang/invoke/MemberName", "vmindex", BasicType::Int),
    ("java/lang/invoke/ResolvedMethodName", "vmtarget", BasicType::Int),
];

/// The type of a field that the VM adds to a class of the library.
pub(crate) fn injected_type(name: &str) -> Option<BasicType> {
    let mut fields = INJECTED_FIELDS.iter().chain(vm().options.release.injected_fields);
    fields.find(|field| field.1 == name).map(|field| field.2)
}

/// What the VM is assembled from.
pub struct Parts {
    pub options: Options,
    pub heap: Heap,
    /// The runtime fills in the sizes and the injected fields.
    pub registry: jvm_loader::Config,
    pub interpreter: Box<dyn Interpreter>,
    pub compiler: Option<Box<dyn Compiler>>,
    pub natives: Box<dyn Natives>,
    pub services: Box<dyn Services>,
}

pub(crate) struct Primordial {
    pub(crate) mirror_class: ClassRef,
}

/// Creates the VM, attaches the calling thread as `main`, and boots the class library. The error is for the user, and is
/// empty if the library has printed its own. The OS thread needs [`crate::lifecycle::native_stack_size`] of stack.
pub fn create(parts: Parts) -> std::result::Result<Attached, String> {
    let Parts { options, heap, mut registry, interpreter, compiler, natives, services } = parts;
    registry.header_size = jvm_heap::layout::HEADER_SIZE as u32;
    registry.reference_size = jvm_heap::layout::REF_SIZE as u32;
    registry.injected_fields = [INJECTED_FIELDS, options.release.injected_fields].concat();
    registry.max_version = options.release.class_version();
    let created = VM.set(Vm {
        options,
        heap,
        registry: Registry::new(registry),
        interpreter,
        compiler,
        natives,
        services,
        started: Instant::now(),
        census: Default::default(),
        collections: Default::default(),
        primordial: Default::default(),
        booted: Default::default(),
        threads: Default::default(),
        collector: Default::default(),
        classes: Default::default(),
        loaders: Default::default(),
        hierarchy: Default::default(),
        metaspace: Default::default(),
        code: Default::default(),
        monitors: Default::default(),
        stacks: Default::default(),
        unblocker: Default::default(),
        strings: Default::default(),
        linkers: Default::default(),
        spare_out_of_memory: Default::default(),
    });
    created.map_err(|_| "a process can have only one VM")?;
    if let Some([records, mirrors]) = archive().and_then(|archive| archive.ends_of_places()) {
        vm().metaspace.reserve_up_to(records);
        vm().heap.reserve_pinned_up_to(mirrors);
    }

    let mut main = Attached::new().ok_or("there is no memory for the main thread")?;
    match main.scope(vm().options.release.boot) {
        Ok(true) => {
            if let Some(archive) = archive() {
                archive.booted(&main);
            }
            Ok(main)
        }
        Ok(false) => {
            crate::witness::tell(|witness| witness.exiting(&mut main));
            Err(String::new())
        }
        Err(_) => Err(format!("Error occurred during initialization of VM\n{}\n", describe_failure(&main))),
    }
}

/// Ends the process, for a failure that comes too early to be thrown.
pub(crate) fn fail(reason: &str) -> ! {
    println!("Error occurred during initialization of VM\n{reason}");
    std::process::exit(1)
}

/// The pending exception, its stack and its causes. The library may not be able to print yet.
fn describe_failure(thread: &Thread) -> String {
    const MAX_CAUSES: usize = 8;
    let causes = std::iter::successors(thread.take_exception(), |&exception| {
        thread.field(exception, &crate::exceptions::CAUSE).filter(|&cause| thread.obj(cause) != thread.obj(exception))
    });
    let describe = |exception| {
        let frames = crate::backtrace::Backtrace::of(thread.obj(exception)).map_or(Vec::new(), |trace| trace.frames);
        let lines = frames.iter().map(|at| format!("\n\tat {at}"));
        thread.describe(exception) + &lines.collect::<String>()
    };
    causes.take(MAX_CAUSES).map(describe).collect::<Vec<_>>().join("\nCaused by: ")
}

/// Returns whether the module system came up.
pub(crate) fn boot_modules(thread: &mut Thread) -> Result<bool> {
    static PHASE_1: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase1", "()V");
    static PHASE_2: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase2", "(ZZ)I");
    static PHASE_3: KnownMethod = KnownMethod::new(&SYSTEM, "initPhase3", "()V");
    static COMPACT_STRINGS: KnownField<u8> = KnownField::new(&STRING, "COMPACT_STRINGS");

    create_primordial_classes(thread)?;
    let string = STRING.initialize(thread)?;
    thread.mirror_obj(string).set(&COMPACT_STRINGS, 1);
    SYSTEM.initialize(thread)?;
    CLASS.initialize(thread)?;
    create_main_thread(thread)?;
    MODULE.initialize(thread)?;
    set_unsafe_constants(thread)?;
    KnownClass::new("java/lang/reflect/Method").initialize(thread)?;
    thread.preallocate_errors()?;
    if vm().options.max_metadata.is_some_and(|limit| limit < vm().metadata_used()) {
        fail("OutOfMemoryError: Metaspace");
    }
    crate::alloc::FINALIZER.initialize(thread)?;

    PHASE_1.call(thread, &[])?;
    tracing::debug!(elapsed = ?vm().started.elapsed(), "the system class is initialised");
    vm().options
        .release
        .early_classes
        .iter()
        .try_for_each(|&name| KnownClass::new(name).initialize(thread).map(drop))?;
    if PHASE_2.call(thread, &[false.into(), false.into()])?.int() != Some(0) {
        return Ok(false);
    }
    vm().registry.finish_module_boot();
    tracing::debug!(elapsed = ?vm().started.elapsed(), "the module system is up");
    PHASE_3.call(thread, &[])?;
    vm().booted.store(true, Ordering::Relaxed);
    Ok(true)
}

/// Loads `Class`, and gives mirrors to the classes that had to come before it.
pub(crate) fn create_primordial_classes(thread: &mut Thread) -> Result<()> {
    use BasicType::*;
    static REFERENT: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "referent");
    static DISCOVERED: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "discovered");
    static NEXT: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "next");

    // Every object's `equals`, `hashCode`, `toString`, `clone` and `finalize`.
    const OVERRIDABLE_METHODS: usize = 5;
    if OBJECT.load(thread)?.definition().vtable_len() < OVERRIDABLE_METHODS {
        fail("Incompatible definition of java.lang.Object");
    }
    let mirror_class = CLASS.load(thread)?;
    vm().primordial.get_or_init(|| Primordial { mirror_class });
    thread.create_missing_mirrors()?;
    for basic_type in [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void] {
        let class = thread.create_class(vm().registry.primitive(basic_type), None)?;
        if basic_type != Void {
            thread.array_class(class)?;
        }
    }
    REFERENCE.load(thread)?;
    crate::gc::SOFT_REFERENCE.load(thread)?;
    vm().heap.set_reference_offsets(REFERENT.offset() as u32, DISCOVERED.offset() as u32);
    vm().heap.set_reference_next_offset(NEXT.offset() as u32);
    Ok(())
}

pub(crate) fn create_main_thread(thread: &mut Thread) -> Result<()> {
    static SYSTEM_GROUP: KnownMethod = KnownMethod::new(&THREAD_GROUP, "<init>", "()V");
    static CHILD_GROUP: KnownMethod =
        KnownMethod::new(&THREAD_GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");

    let system = SYSTEM_GROUP.construct(thread, &[])?;
    let name = thread.new_string("main")?;
    let main = CHILD_GROUP.construct(thread, &[system.into(), name.into()])?;
    vm().census.set_groups(thread.obj(system), thread.obj(main));
    THREAD.initialize(thread)?;
    thread.create_thread_object(Some("main"), Some(main), false)
}

/// `UnsafeConstants` has placeholders, which the VM overwrites after its initialiser has run.
fn set_unsafe_constants(thread: &mut Thread) -> Result<()> {
    static CONSTANTS: KnownClass = KnownClass::new("jdk/internal/misc/UnsafeConstants");
    static ADDRESS_SIZE: KnownField<i32> = KnownField::new(&CONSTANTS, "ADDRESS_SIZE0");
    static PAGE_SIZE: KnownField<i32> = KnownField::new(&CONSTANTS, "PAGE_SIZE");
    static UNALIGNED_ACCESS: KnownField<u8> = KnownField::new(&CONSTANTS, "UNALIGNED_ACCESS");

    let class = CONSTANTS.initialize(thread)?;
    let constants = thread.mirror_obj(class);
    constants.set(&ADDRESS_SIZE, size_of::<usize>() as i32);
    constants.set(&PAGE_SIZE, jvm_sys::page_size() as i32);
    constants.set(&UNALIGNED_ACCESS, 1);
    Ok(())
}
