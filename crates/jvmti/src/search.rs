//! What agents add to the system properties and the class paths.

use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::throw::UNSUPPORTED_OPERATION;
use jvm_runtime::{KnownField, Load, Local, Reference, Result, Thread, call, memory, throw};
use parking_lot::Mutex;

/// What agents may change before the VM is created.
#[derive(Default)]
pub struct Settings {
    /// A later one overrides an earlier one.
    pub properties: Vec<(String, String)>,
    /// Entries to append to the boot class path.
    pub boot_paths: Vec<Vec<u8>>,
    pub logs_collections: bool,
}

/// They are here while agents are loaded.
pub(crate) static SETTINGS: Mutex<Option<Settings>> = Mutex::new(None);

/// A system class loader takes an agent's jar through a method that it need not make public.
pub fn append_to_class_path(thread: &mut Thread, path: &str) -> Result<()> {
    let loader = system_loader(thread)?;
    let mut classes = thread.class_of(loader).ancestry();
    let append = classes
        .find_map(|class| class.declared_method(b"appendToClassPathForInstrumentation", b"(Ljava/lang/String;)V"));
    let append = append.ok_or_else(|| throw::new(thread, &UNSUPPORTED_OPERATION, "unsupported operation"))?;
    let path = memory::new_string(thread, path)?;
    call::exactly(thread, append, &[loader.into(), path.into()]).map(drop)
}

fn system_loader(thread: &mut Thread) -> Result<Local> {
    static SYSTEM_LOADER: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "scl");
    let class = CLASS_LOADER.initialize(thread)?;
    throw::if_null(thread, thread.field(thread.mirror(class), &SYSTEM_LOADER))
}

/// The classes that `loader` has been asked for, with their array classes and those of the primitive types.
pub fn initiated_classes(thread: &Thread, loader: Option<Local>) -> Vec<jvm_loader::Class> {
    let loader = jvm_runtime::link::loader_of(thread, loader.map(|loader| thread.obj(loader)));
    let primitive_arrays =
        jvm_runtime::vm().registry.classes().into_iter().filter(|class| class.element().primitive().is_some());
    let with_arrays = |class| std::iter::successors(Some(class), jvm_loader::Class::array_class);
    loader.initiated_classes().into_iter().flat_map(with_arrays).chain(primitive_arrays).collect()
}
