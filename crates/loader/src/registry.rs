//! The registry of all loaders and classes, and its configuration.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxBuildHasher;

use crate::constraints::Constraints;
use crate::dictionary::Dictionary;
use crate::loader::BOOT_ID;
use crate::module::JAVA_BASE;
use crate::{BasicType, Class, Contended, Event, Loader, LoaderOptions, Module, Observer, Prepared, Source};

const JAVA_5: u16 = 49;
const JAVA_8: u16 = 52;

/// Which classes have their format checked and their code verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    /// None.
    None,
    /// Those outside the boot loader.
    #[default]
    Remote,
    /// All.
    All,
}

/// The settings of a [`Registry`]. The default is Java 17 with compressed references, and no sources.
pub struct Config {
    /// The number of bytes in an object before its first field.
    pub header_size: u32,
    /// The size of a reference field: 4 or 8.
    pub reference_size: u32,
    /// Where the boot loader looks. Images hold its named modules, and the other sources its unnamed module.
    pub boot_sources: Vec<Source>,
    /// Fields that the class files of boot classes lack, as (class name in internal form, field name, type).
    /// Those of 8 bytes come before all of the class's own. The others come after its own of the same size.
    pub injected_fields: Vec<(&'static str, &'static str, BasicType)>,
    /// What `@Contended` does.
    pub contended: Contended,
    /// The newest major class-file version to accept. It also selects the release whose HotSpot is followed.
    pub max_version: u16,
    /// Whether to accept class files that use the preview features of `max_version`.
    pub preview: bool,
    /// Whether old classes from one source of a built-in loader may use each other's private members, as with
    /// HotSpot's `-XX:+RelaxAccessControlCheck`.
    pub relaxed_access: bool,
    /// Which classes to check.
    pub verify: Verify,
    /// Who hears of lifecycle events.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            header_size: 12,
            reference_size: 4,
            boot_sources: Vec::new(),
            injected_fields: Vec::new(),
            contended: Contended::default(),
            max_version: 61,
            preview: false,
            relaxed_access: false,
            verify: Verify::default(),
            observer: None,
        }
    }
}

/// The settings that access checks need. Every loader shares them, so that those checks need no registry.
pub(crate) struct Policy {
    pub(crate) verify: Verify,
    /// Access between class files older than this may be relaxed.
    pub(crate) strict_access_version: u16,
    pub(crate) modules_booted: AtomicBool,
}

/// All the loaders, modules and classes of one virtual machine. Threads share it by reference.
///
/// ```no_run
/// use jvm_loader::{Cause, Config, InertHost, Registry, Source};
///
/// let image = Source::image("/path/to/jdk/lib/modules")?;
/// let registry = Registry::new(Config { boot_sources: vec![image], ..Config::default() });
/// let found = registry.load(&mut InertHost::new(&registry), registry.boot_loader(), b"java/util/List", Cause::Vm)?;
/// assert!(found.is_some_and(|class| class.is_interface()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Registry {
    pub(crate) header_size: u32,
    pub(crate) reference_size: u32,
    pub(crate) injected_fields: Vec<(&'static str, &'static str, BasicType)>,
    pub(crate) contended: Contended,
    pub(crate) max_version: u16,
    pub(crate) preview: bool,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) boot_sources: RwLock<Vec<Source>>,
    /// The `--patch-module` sources of boot modules, by module name.
    pub(crate) patches: RwLock<Vec<(String, Source)>>,
    pub(crate) boot: Loader,
    pub(crate) java_base: Module,
    /// The boot loader's modules that exist before they are defined.
    pub(crate) early_modules: Vec<Module>,
    pub(crate) prepared: Dictionary,
    pub(crate) loaders: DashMap<u64, Loader, FxBuildHasher>,
    /// Also held while a loader's records grow, so that checking the constraints and recording are one step.
    pub(crate) constraints: Mutex<Constraints>,
    pub(crate) primitives: [Class; 9],
    next_loader_id: AtomicU64,
    pub(crate) hidden_classes_defined: AtomicU64,
}

impl Registry {
    /// Creates a registry that has the boot loader and the primitive types.
    ///
    /// # Panics
    /// If `config.reference_size` is neither 4 nor 8.
    pub fn new(config: Config) -> Registry {
        let options =
            LoaderOptions { parallel_capable: true, builtin: true, trusted: true, ..LoaderOptions::default() };
        let strict_access_version = match (config.max_version <= JAVA_8, config.relaxed_access) {
            (true, true) => u16::MAX,
            (true, false) => JAVA_5,
            (false, true) => JAVA_8,
            (false, false) => 0,
        };
        let policy =
            Arc::new(Policy { verify: config.verify, strict_access_version, modules_booted: AtomicBool::new(false) });
        let boot = Loader::new(BOOT_ID, "'bootstrap'".to_owned(), options, policy);
        let modules = vec![Module::new(Some(JAVA_BASE), boot.downgrade(), BOOT_ID)];
        Registry::around(config, Prepared { boot, modules, classes: Dictionary::default() })
    }

    pub(crate) fn around(config: Config, Prepared { boot, modules, classes }: Prepared) -> Registry {
        use BasicType::{Boolean, Byte, Char, Double, Float, Int, Long, Short, Void};
        assert!(matches!(config.reference_size, 4 | 8), "a reference has 4 or 8 bytes");
        let java_base = modules[0].clone();
        let loaders = DashMap::with_hasher_and_shard_amount(FxBuildHasher, 8);
        loaders.insert(BOOT_ID, boot.clone());
        Registry {
            header_size: config.header_size,
            reference_size: config.reference_size,
            injected_fields: config.injected_fields,
            contended: config.contended,
            max_version: config.max_version,
            preview: config.preview,
            observer: config.observer,
            boot_sources: RwLock::new(config.boot_sources),
            patches: RwLock::default(),
            primitives: [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void]
                .map(|basic| Class::new_primitive(basic, &boot, &java_base)),
            boot,
            java_base,
            early_modules: modules,
            prepared: classes,
            loaders,
            constraints: Mutex::default(),
            next_loader_id: AtomicU64::new(BOOT_ID + 1),
            hidden_classes_defined: AtomicU64::new(0),
        }
    }

    /// The boot loader.
    pub fn boot_loader(&self) -> &Loader {
        &self.boot
    }

    /// Creates a loader, which lives until it is [unloaded](Self::unload). Messages call it `description`, for which
    /// HotSpot uses the `nameAndId` of the `ClassLoader`.
    pub fn new_loader(&self, description: String, options: LoaderOptions) -> Loader {
        let id = self.next_loader_id.fetch_add(1, Ordering::Relaxed);
        let loader = Loader::new(id, description, options, self.boot.0.policy.clone());
        self.loaders.insert(loader.id(), loader.clone());
        self.emit(Event::LoaderCreated { loader: &loader });
        loader
    }

    /// The class of a primitive type or of `void`.
    ///
    /// # Panics
    /// If `basic` stands for references.
    pub fn primitive(&self, basic: BasicType) -> &Class {
        self.primitives.iter().find(|class| class.primitive() == Some(basic)).expect("references are not primitive")
    }

    /// A snapshot of the loaders, oldest first.
    pub fn loaders(&self) -> Vec<Loader> {
        let mut loaders: Vec<Loader> = self.loaders.iter().map(|entry| entry.value().clone()).collect();
        loaders.sort_unstable_by_key(Loader::id);
        loaders
    }

    /// A snapshot of all classes, hidden classes and array classes, without the primitive types.
    pub fn classes(&self) -> Vec<Class> {
        let declared = self.loaders().into_iter().flat_map(|loader| loader.defined_classes());
        let roots = self.primitives.iter().filter_map(Class::array_class).chain(declared);
        roots.flat_map(|class| std::iter::successors(Some(class), Class::array_class)).collect()
    }

    /// The number of the JDK release whose rules apply, such as 17.
    pub fn release(&self) -> u16 {
        self.max_version.saturating_sub(44)
    }

    /// Whether a class file that an agent has supplied is verified whatever its loader.
    pub(crate) fn distrusts_agents(&self) -> bool {
        self.release() >= 25
    }

    /// Whether the classes of `loader` are verified.
    pub fn verifies(&self, loader: &Loader) -> bool {
        match self.boot.0.policy.verify {
            Verify::None => false,
            Verify::Remote => !loader.is_boot(),
            Verify::All => true,
        }
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Registry").field("loaders", &self.loaders()).finish_non_exhaustive()
    }
}
