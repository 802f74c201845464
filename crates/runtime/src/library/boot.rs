//! Creating the VM, and taking the class library through its start-up phases.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_heap::Heap;
use jvm_loader::Registry;

use super::attached::Attached;
use super::census::census;
use super::jdk8::boot_without_modules;
use super::threads::create_thread_object;
use crate::base::{INJECTED_FIELDS, fail_to_boot, interests};
use crate::call::{BINDER, COMPILER, Compiler, FINALIZER, Natives};
use crate::events::Stage;
use crate::gc::SOFT_REFERENCE;
use crate::link::{Space, archive};
use crate::memory::Backtrace;
use crate::meta::{
    CLASS, MIRROR_CLASS, MODULE, OBJECT, REFERENCE, STRING, SYSTEM, THREAD, THREAD_GROUP, reserve_records,
};
use crate::thread::{CAUSE, INTERPRETER, Interpreter};
use crate::throw::{OUT_OF_MEMORY, SPARE_OUT_OF_MEMORY, STACK_OVERFLOW};
use crate::{
    BasicType, Global, KnownClass, KnownField, KnownMethod, Load, Options, Result, Thread, Vm, emit, flags, link,
    memory, meta, release, vm,
};

/// What the VM is assembled from.
pub struct Parts {
    pub options: Options,
    pub heap: Heap,
    /// The runtime fills in the sizes, the injected fields and the observer.
    pub registry: jvm_loader::Config,
    pub interpreter: Box<dyn Interpreter>,
    pub compiler: Option<Box<dyn Compiler>>,
    pub natives: Box<dyn Natives>,
}

/// Creates the VM, attaches the calling thread as `main`, and boots the class library. The error is for the user, and is
/// empty if the library has printed its own. The OS thread needs [`crate::thread::native_stack_size`] of stack.
pub fn create(parts: Parts) -> Result<Attached, String> {
    let mut main = create_inert(parts).and_then(|()| attach())?;
    match main.scope(if release().has_modules { boot_modules } else { boot_without_modules }) {
        Ok(true) => {
            if let Some(archive) = archive() {
                archive.booted(&main);
            }
            Ok(main)
        }
        Ok(false) => {
            emit!(Exiting { thread: &mut main });
            Err(String::new())
        }
        Err(_) => Err(format!("Error occurred during initialization of VM\n{}\n", describe_failure(&main))),
    }
}

/// Like [`create`], but it only loads the few classes that objects need, and runs no Java code. It is for tests, which
/// bring a class library of their own.
pub fn create_bare(parts: Parts) -> Result<Attached, String> {
    let mut main = create_inert(parts).and_then(|()| attach())?;
    main.scope(create_primordial_classes).map_err(|_| describe_failure(&main))?;
    Ok(main)
}

fn attach() -> Result<Attached, String> {
    Attached::new().ok_or_else(|| "there is no memory for the main thread".into())
}

/// Creates a VM that has no thread and no class yet. That is all that a [`link::Preparer`] needs.
pub fn create_inert(parts: Parts) -> Result<(), String> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return Err("a process can have only one VM".into());
    }
    let Parts { options, heap, mut registry, interpreter, compiler, natives } = parts;
    registry.header_size = jvm_heap::layout::HEADER_SIZE as u32;
    registry.reference_size = jvm_heap::layout::REF_SIZE as u32;
    registry.injected_fields = [INJECTED_FIELDS, options.release.injected_fields].concat();
    registry.max_version = options.release.class_version();
    registry.observer = Some(Arc::new(|step: &jvm_loader::Event<'_>| emit!(Class { step })));

    let [records, mirrors] = archive().and_then(|archive| archive.ends_of_places()).unwrap_or_default();
    // SAFETY: only one call gets here, and it has made no object.
    unsafe { reserve_records(options.flags.compressed_class_space_base_address, records) }
        .ok_or("there is no room for classes")?;
    heap.reserve_pinned_up_to(Space::Mirrors.base() + mirrors);
    // A debugger needs other translations. The size of an instance depends on the alignment.
    let is_plain = !interests::is_debuggable() && jvm_heap::encoding::object_alignment() == size_of::<u64>();
    // SAFETY: there is no record yet, and those of the classes are in place once they have been restored.
    let prepared = archive().filter(|_| is_plain).and_then(|it| unsafe { Some(it.restore_prepared()?.install()) });
    let registry = match prepared {
        Some(prepared) => Registry::with_prepared(registry, prepared),
        None => Registry::new(registry),
    };
    Vm::create(options, heap, registry);
    INTERPRETER.get_or_init(|| interpreter);
    BINDER.get_or_init(|| natives);
    if let Some(compiler) = compiler {
        COMPILER.get_or_init(|| compiler);
    }
    Ok(())
}

/// The pending exception, its stack and its causes. The library may not be able to print yet.
fn describe_failure(thread: &Thread) -> String {
    const MAX_CAUSES: usize = 8;
    let causes = std::iter::successors(thread.take_exception(), |&exception| {
        thread.field(exception, &CAUSE).filter(|&cause| thread.obj(cause) != thread.obj(exception))
    });
    let describe = |exception| {
        let frames = Backtrace::of(thread.obj(exception)).map_or(Vec::new(), |trace| trace.frames);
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
    emit!(Booting { thread, stage: Stage::Core });
    MODULE.initialize(thread)?;
    if release().has_unsafe_constants {
        set_unsafe_constants(thread)?;
    }
    KnownClass::new("java/lang/reflect/Method").initialize(thread)?;
    preallocate_errors(thread)?;
    if flags().max_metadata().is_some_and(|limit| limit < meta::metadata_used()) {
        fail_to_boot("OutOfMemoryError: Metaspace");
    }
    FINALIZER.initialize(thread)?;

    PHASE_1.call(thread, &[])?;
    tracing::debug!(elapsed = ?vm().started.elapsed(), "the system class is initialised");
    release().early_classes.iter().try_for_each(|&name| KnownClass::new(name).initialize(thread).map(drop))?;
    if PHASE_2.call(thread, &[false.into(), false.into()])?.int() != Some(0) {
        return Ok(false);
    }
    vm().registry.finish_module_boot();
    tracing::debug!(elapsed = ?vm().started.elapsed(), "the module system is up");
    emit!(Booting { thread, stage: Stage::Modules });
    PHASE_3.call(thread, &[])?;
    vm().set_booted();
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
        fail_to_boot("Incompatible definition of java.lang.Object");
    }
    let mirror_class = CLASS.load(thread)?;
    MIRROR_CLASS.get_or_init(|| mirror_class);
    link::create_missing_mirrors(thread)?;
    STRING.load(thread)?;
    for basic_type in [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void] {
        let class = link::create_class(thread, vm().registry.primitive(basic_type), None)?;
        if basic_type != Void {
            link::array_class(thread, class)?;
        }
    }
    REFERENCE.load(thread)?;
    SOFT_REFERENCE.load(thread)?;
    vm().heap.set_reference_offsets(REFERENT.offset() as u32, DISCOVERED.offset() as u32);
    vm().heap.set_reference_next_offset(NEXT.offset() as u32);
    Ok(())
}

pub(crate) fn create_main_thread(thread: &mut Thread) -> Result<()> {
    static SYSTEM_GROUP: KnownMethod = KnownMethod::new(&THREAD_GROUP, "<init>", "()V");
    static CHILD_GROUP: KnownMethod =
        KnownMethod::new(&THREAD_GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");

    let system = SYSTEM_GROUP.construct(thread, &[])?;
    let name = memory::new_string(thread, "main")?;
    let main = CHILD_GROUP.construct(thread, &[system.into(), name.into()])?;
    census().set_groups(thread.obj(system), thread.obj(main));
    THREAD.initialize(thread)?;
    create_thread_object(thread, Some("main"), Some(main), false)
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

pub(crate) fn preallocate_errors(thread: &mut Thread) -> Result<()> {
    STACK_OVERFLOW.initialize(thread)?;
    let class = OUT_OF_MEMORY.initialize(thread)?;
    let spare = memory::unconstructed_error(thread, class, Some("Java heap space"))?;
    SPARE_OUT_OF_MEMORY.get_or_init(|| Global::strong(Some(thread.obj(spare))));
    Ok(())
}
