//! The ties between `ClassLoader` and `Module` objects and the registry's loaders and modules.

use std::sync::LazyLock;

use jvm_loader::{Loader, LoaderOptions, Module};
use parking_lot::Mutex;

use crate::meta::{CLASS_LOADER, MODULE, all_classes};
use crate::object::MIRROR_MODULE;
use crate::{Global, KnownField, Obj, Reference, Thread, emit, release, vm};

static VM_LOADER: KnownField<i64> = KnownField::new(&CLASS_LOADER, "vmloader");

static PARENT: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "parent");

static NAME_AND_ID: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "nameAndId");

static PARALLEL_LOCKS: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "parallelLockMap");

static UNNAMED_MODULE: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "unnamedModule");

/// A loader keeps its named modules alive through a chain of these two fields.
static FIRST_MODULE: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "vmmodules");

static NEXT_MODULE: KnownField<Reference> = KnownField::new(&MODULE, "vmnext");

static VM_MODULE: KnownField<i64> = KnownField::new(&MODULE, "vmmodule");

static MODULE_LOADER: KnownField<Reference> = KnownField::new(&MODULE, "loader");

/// A Java object and its counterpart. The object's injected field and the counterpart's tag both point here.
struct Tie<T> {
    counterpart: T,
    object: Global,
}

#[derive(Default)]
#[expect(clippy::vec_box, reason = "objects and tags point into the boxes")]
pub(crate) struct Loaders {
    loaders: Mutex<Vec<Box<Tie<Loader>>>>,
    modules: Mutex<Vec<Box<Tie<Module>>>>,
}

pub(crate) static LOADERS: LazyLock<Loaders> = LazyLock::new(Loaders::default);

impl<T> Tie<T> {
    fn new(counterpart: T, object: Obj<'_>, permanent: bool) -> Box<Tie<T>> {
        let object = if permanent { Global::strong(Some(object)) } else { Global::weak(Some(object)) };
        Box::new(Tie { counterpart, object })
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// # Safety
    /// `address` is the injected field of a live object, or the tag of a counterpart.
    unsafe fn at<'a>(address: usize) -> Option<&'a Tie<T>> {
        // SAFETY: a tie is freed only after its object has died and the tag has been cleared.
        unsafe { (address as *const Tie<T>).as_ref() }
    }

    fn is_dead(&self) -> bool {
        self.object.is_cleared()
    }
}

impl Loaders {
    /// After a full collection: unties what has died, and returns the loaders among that.
    pub(crate) fn take_dead(&self) -> Vec<Loader> {
        self.modules.lock().extract_if(.., |tie| tie.is_dead()).for_each(|tie| tie.counterpart.set_tag(0));
        let mut loaders = self.loaders.lock();
        let dead = loaders.extract_if(.., |tie| tie.is_dead()).map(|tie| tie.counterpart);
        dead.inspect(|loader| loader.set_tag(0)).collect()
    }
}

/// The registry's loader for a `ClassLoader`, or for null. The object must stay reachable while it is used.
pub fn loader_of(thread: &Thread, object: Option<Obj<'_>>) -> Loader {
    let tied = |object: Obj| {
        // SAFETY: the object is alive.
        unsafe { Tie::<Loader>::at(object.get(&VM_LOADER) as usize) }.map(|tie| tie.counterpart.clone())
    };
    let Some(object) = object else { return vm().registry.boot_loader().clone() };
    if let Some(loader) = tied(object) {
        return loader;
    }
    let mut ties = LOADERS.loaders.lock();
    let lineage = std::iter::successors(Some(object), |loader| loader.get_ref(&PARENT));
    let untied: Vec<Obj> = lineage.take_while(|&loader| tied(loader).is_none()).collect();
    for &loader in untied.iter().rev() {
        ties.push(tie_loader(thread, loader, loader.get_ref(&PARENT).and_then(tied)));
    }
    tied(object).expect("the loader was tied above")
}

fn tie_loader(thread: &Thread, object: Obj<'_>, parent: Option<Loader>) -> Box<Tie<Loader>> {
    let class = object.class();
    let is = |name| class.is_boot() && class.name() == release().class_name(name).as_bytes();
    let trusted = is("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
    let builtin = trusted || is("jdk/internal/loader/ClassLoaders$AppClassLoader");
    let options = LoaderOptions {
        parallel_capable: object.get_ref(&PARALLEL_LOCKS).is_some(),
        builtin,
        trusted,
        reflection: is("jdk/internal/reflect/DelegatingClassLoader"),
        parent,
    };
    let description = object.get_ref(&NAME_AND_ID).map_or_else(|| class.external_name(), Obj::to_text);
    let loader = vm().registry.new_loader(description, options);
    if let Some(unnamed) = object.get_ref(&UNNAMED_MODULE) {
        tie_module(thread, loader.unnamed_module(), unnamed);
    }
    // Other threads find the loader through the object's field, so its tag is set first.
    let tie = Tie::new(loader, object, builtin);
    tie.counterpart.set_tag(tie.address());
    emit!(LoaderTied { thread, object, loader: &tie.counterpart });
    object.set(&VM_LOADER, tie.address() as i64);
    tie
}

/// The `ClassLoader` object. The boot loader has none.
pub fn loader_object<'t>(thread: &'t Thread, loader: &Loader) -> Option<Obj<'t>> {
    // SAFETY: it is the loader's tag.
    unsafe { Tie::<Loader>::at(loader.tag()) }?.object.get(thread)
}

/// The registry's module for a `java.lang.Module`, unless it is a named one that has not been defined.
pub fn module_of(thread: &Thread, object: Obj<'_>) -> Option<Module> {
    // An unnamed module is tied together with its loader.
    loader_of(thread, object.get_ref(&MODULE_LOADER));
    // SAFETY: the object is alive.
    unsafe { Tie::<Module>::at(object.get(&VM_MODULE) as usize) }.map(|tie| tie.counterpart.clone())
}

pub fn module_object<'t>(thread: &'t Thread, module: &Module) -> Option<Obj<'t>> {
    // SAFETY: it is the module's tag.
    unsafe { Tie::<Module>::at(module.tag()) }?.object.get(thread)
}

/// Every `java.lang.Module` that the VM knows.
pub fn all_modules(thread: &Thread) -> Vec<Obj<'_>> {
    LOADERS.modules.lock().iter().filter_map(|tie| tie.object.get(thread)).collect()
}

/// Ties a module that was just defined, or the boot loader's unnamed one, to its `java.lang.Module`.
pub fn tie_module(thread: &Thread, module: &Module, object: Obj<'_>) {
    let mut ties = LOADERS.modules.lock();
    let loader = object.get_ref(&MODULE_LOADER);
    if let Some(loader) = loader {
        object.set_ref(&NEXT_MODULE, loader.get_ref(&FIRST_MODULE));
        loader.set_ref(&FIRST_MODULE, Some(object));
    }
    let tie = Tie::new(module.clone(), object, loader.is_none());
    module.set_tag(tie.address());
    object.set(&VM_MODULE, tie.address() as i64);
    ties.push(tie);
    if module == vm().registry.java_base() || (loader.is_none() && !module.is_named()) {
        let earlier = all_classes(thread).into_iter().filter(|class| class.definition().module() == module);
        earlier.for_each(|class| thread.mirror_obj(class).set_ref(&MIRROR_MODULE, Some(object)));
    }
}
