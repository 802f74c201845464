//! Deriving a class from a class file (JVMS §5.3.5). The checks come in HotSpot's order.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_classfile::access::{ABSTRACT, FINAL, INTERFACE, PRIVATE, PROTECTED, PUBLIC, STATIC};
use rustc_hash::FxHashSet;

use crate::access::{Refusal, class_access};
use crate::class::{ClassData, Kind, Life};
use crate::error::link_error;
use crate::layout::Packing;
use crate::loader::Step;
use crate::module::Package;
use crate::parse::Unfit;
use crate::{
    Cause, Class, Contended, Event, Host, Layout, LinkError, Loader, Module, Registry, Rewritten, describe, names,
    parse, same_package, sealing, vtable,
};

/// The longest chain of superclasses and superinterfaces that a class may have. Past it, definition fails with
/// `LinkageError`.
pub const MAX_HIERARCHY_DEPTH: usize = 1000;

/// The most bytes that a constant, and so a class's name, can have.
pub(crate) const MAX_NAME_LENGTH: usize = u16::MAX as usize;

/// A class file to [define](Registry::define).
#[derive(Clone, Debug, Default)]
pub struct Definition<'a> {
    /// The name that the class must have, in internal form. A hidden class takes this name instead of its own.
    pub name: Option<&'a [u8]>,
    /// The class file.
    pub bytes: Bytes,
    /// Where the class file came from.
    pub source: Option<String>,
    /// Makes it a hidden class, which no loader finds by name.
    pub hidden: Option<Hidden>,
    /// Passed on to [`Host::class_created`].
    pub token: usize,
}

/// The options of a hidden class.
#[derive(Clone, Debug, Default)]
pub struct Hidden {
    /// The host of the nest that it joins, which must not be unloaded before it. With `None`, it is a nest of its own.
    pub nest_host: Option<Class>,
    /// Whether it lives as long as its loader. The registry only records this: the embedder decides what has died.
    pub strong: bool,
    /// Whether it comes from `Unsafe.defineAnonymousClass`. Its code acts as its host's, in ways that only HotSpot's
    /// special cases allow, so it is trusted: neither it nor its accesses are checked.
    pub anonymous: bool,
}

/// A definition, from outside or by the boot loader.
pub(crate) struct Request<'a> {
    pub(crate) loader: &'a Loader,
    pub(crate) name: Option<&'a [u8]>,
    pub(crate) source: Option<Arc<str>>,
    /// The module in which the boot loader found the class file.
    pub(crate) found_in: Option<Module>,
    pub(crate) hidden: Option<Hidden>,
    pub(crate) token: usize,
    /// What the class file was derived to ahead of time.
    pub(crate) prepared: Option<&'a Class>,
}

impl<'a> Request<'a> {
    pub(crate) fn of_boot(loader: &'a Loader, name: &'a [u8], source: Arc<str>, module: Module) -> Request<'a> {
        let (name, source, found_in) = (Some(name), Some(source), Some(module));
        Request { loader, name, source, found_in, hidden: None, token: 0, prepared: None }
    }
}

struct Supertypes {
    superclass: Option<Class>,
    interfaces: Box<[Class]>,
}

impl Registry {
    /// Defines a class in `loader`, loading its supertypes through that loader.
    ///
    /// A second definition of a name is a `LinkageError`, except that the boot loader returns the first, as HotSpot's does.
    ///
    /// # Errors
    /// A `LinkageError` of the kind that JVMS §5.3.5 names, or what the host throws while it loads a supertype.
    pub fn define<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        definition: Definition<'_>,
    ) -> Result<Class, H::Error> {
        let Definition { name, bytes, source, hidden, token } = definition;
        name.map_or(Ok(()), check_name_length).map_err(|error| host.raise(error))?;
        let request =
            Request { loader, name, source: source.map(Arc::from), found_in: None, hidden, token, prepared: None };
        if loader.0.options.parallel_capable || request.hidden.is_some() {
            self.derive(host, &request, bytes)
        } else {
            host.with_loader_lock(loader, |host| self.derive(host, &request, bytes))
        }
    }

    pub(crate) fn derive<H: Host>(&self, host: &mut H, request: &Request<'_>, bytes: Bytes) -> Result<Class, H::Error> {
        let Request { loader, name, .. } = *request;
        self.emit(Event::DefinitionStarted { thread: host.thread(), loader, name });
        self.try_derive(host, request, bytes.clone()).inspect_err(|_| {
            self.emit(Event::DefinitionFailed {
                thread: host.thread(),
                loader,
                name,
                source: request.source.as_deref(),
                bytes: &bytes,
            });
        })
    }

    fn try_derive<H: Host>(&self, host: &mut H, request: &Request<'_>, bytes: Bytes) -> Result<Class, H::Error> {
        let given = bytes.as_ptr_range();
        let Rewritten { bytes, original } = match request.hidden {
            None => host.rewrite(request.loader, request.name, request.token, bytes),
            Some(_) => Rewritten { bytes, original: None },
        };
        if let Some(class) = request.prepared.filter(|_| bytes.as_ptr_range() == given && original.is_none())
            && self.has_own_supertypes(host, class)?
        {
            self.enter_package(request, class.package());
            direct_supertypes(class).try_for_each(|supertype| check_access(host, class, supertype))?;
            return self.publish(host, request, class.clone());
        }
        let is_checked = self.verifies(request.loader) || (bytes.as_ptr_range() != given && self.distrusts_agents());
        let needs_check = is_checked && !host.is_well_formed(&bytes);
        let file = self.parse(bytes, request.name, needs_check);
        let file = file.map_err(|unfit| self.refuse(host, request, unfit))?;
        let name = self.name_for(request, file.buffer().slice_ref(file.name())).map_err(|error| host.raise(error))?;
        let supertypes = self.load_supertypes(host, request.loader, &file, &name)?;
        let superclass = supertypes.superclass.as_ref().filter(|_| request.hidden.is_none());
        let mut extend = |bytes: &[u8]| host.extend(superclass?, bytes);
        let original = original.map(|bytes| extend(&bytes).unwrap_or(bytes));
        let file =
            extend(file.bytes()).and_then(|bytes| self.parse(bytes, request.name, is_checked).ok()).unwrap_or(file);
        let class = self.assemble(request, file, name, supertypes, original, is_checked);
        self.admit(host, request, class)
    }

    /// Derives and records a class that no host rewrites.
    pub(crate) fn complete<H: Host>(
        &self,
        host: &mut H,
        request: &Request<'_>,
        file: ClassFile<Bytes>,
        name: Bytes,
    ) -> Result<Class, H::Error> {
        let supertypes = self.load_supertypes(host, request.loader, &file, &name)?;
        let class = self.assemble(request, file, name, supertypes, None, self.verifies(request.loader));
        self.admit(host, request, class)
    }

    fn admit<H: Host>(
        &self,
        host: &mut H,
        request: &Request<'_>,
        class: Result<Class, LinkError>,
    ) -> Result<Class, H::Error> {
        let class = class.map_err(|error| host.raise(error))?;
        self.check_supertypes(host, &class)?;
        self.publish(host, request, class)
    }

    /// HotSpot compares the name and loads the superinterfaces as it reads, so their errors come before later faults.
    #[cold]
    fn refuse<H: Host>(&self, host: &mut H, request: &Request<'_>, unfit: Unfit) -> H::Error {
        if let Unfit::Format(fault) = &unfit
            && let Some(declared) = fault.class_name()
            && let Err(earlier) = self
                .name_for(request, Bytes::copy_from_slice(declared))
                .map_err(|error| host.raise(error))
                .and_then(|name| {
                    self.load_interfaces(host, request.loader, &name, fault.interfaces(), Bytes::copy_from_slice)
                })
        {
            return earlier;
        }
        host.raise(unfit.into())
    }

    /// The name of a class whose file calls it `declared`.
    pub(crate) fn name_for(&self, request: &Request<'_>, declared: Bytes) -> Result<Bytes, LinkError> {
        match request.name {
            name if request.hidden.is_some() => {
                // HotSpot appends the address of its class record. Any unique number of that shape will do.
                let number = 0x8_00c0_0000 + 0x400 * self.hidden_classes_defined.fetch_add(1, Ordering::Relaxed);
                let stem = name.filter(|name| !name.is_empty()).unwrap_or(&declared);
                let is_anonymous = request.hidden.as_ref().is_some_and(|hidden| hidden.anonymous);
                let is_decimal = is_anonymous && self.release() == 8;
                let suffix = if is_decimal { format!("+{}", number >> 10) } else { format!("+0x{number:016x}") };
                Ok([stem, suffix.as_bytes()].concat().into())
            }
            Some(name) if declared != name => {
                let (expected, found) = (names::text(name), names::text(&declared));
                Err(link_error!(NoClassDefFound, "{expected} (wrong name: {found})"))
            }
            _ => Ok(declared),
        }
    }

    /// JVMS §5.3.5, steps 3 and 4. HotSpot takes the interfaces first.
    fn load_supertypes<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        file: &ClassFile<Bytes>,
        name: &Bytes,
    ) -> Result<Supertypes, H::Error> {
        let share = |wanted: &[u8]| file.buffer().slice_ref(wanted);
        let interfaces = self.load_interfaces(host, loader, name, file.interfaces(), share)?;
        let superclass = file.super_name().map(|wanted| self.load_supertype(host, loader, name, wanted, share));
        let superclass = superclass.transpose()?;
        if let Some(interface) = superclass.as_ref().filter(|superclass| superclass.is_interface()) {
            let name = names::external(name);
            return Err(host.raise(link_error!(
                IncompatibleClassChange,
                "class {name} has interface {interface:?} as super class"
            )));
        }
        Ok(Supertypes { superclass, interfaces })
    }

    fn load_interfaces<'a, H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &Bytes,
        wanted: impl Iterator<Item = &'a [u8]>,
        share: impl Fn(&[u8]) -> Bytes + Copy,
    ) -> Result<Box<[Class]>, H::Error> {
        let mut interfaces = Vec::with_capacity(wanted.size_hint().0);
        for interface in wanted {
            let interface = self.load_supertype(host, loader, name, interface, share)?;
            if !interface.is_interface() {
                return Err(host.raise(link_error!(
                    IncompatibleClassChange,
                    "class {} can not implement {interface:?}, because it is not an interface ({})",
                    names::external(name),
                    describe::place(&interface)
                )));
            }
            interfaces.push(interface);
        }
        Ok(interfaces.into())
    }

    /// `share` makes the form of `wanted` that other threads get to see.
    pub(crate) fn load_supertype<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &Bytes,
        wanted: &[u8],
        share: impl Fn(&[u8]) -> Bytes,
    ) -> Result<Class, H::Error> {
        if let Some(class) = loader.recorded(wanted) {
            return Ok(class);
        }
        if loader.nesting(host.thread()) >= MAX_HIERARCHY_DEPTH {
            return Err(host.raise(too_deep(name)));
        }
        host.check_stack()?;
        let Some(_placeholder) = loader.begin(host, name, Step::Supertype(share(wanted))) else {
            return Err(host.raise(link_error!(ClassCircularity, "{}", names::text(name))));
        };
        self.require(host, loader, wanted, Cause::Supertype, Some(name))
    }

    /// Kept out of line, as its frame is large and its caller recurses.
    #[inline(never)]
    fn assemble(
        &self,
        request: &Request<'_>,
        file: ClassFile<Bytes>,
        name: Bytes,
        supertypes: Supertypes,
        original: Option<Bytes>,
        is_checked: bool,
    ) -> Result<Class, LinkError> {
        let Supertypes { superclass, interfaces } = supertypes;
        let loader = request.loader;
        let height = superclass.iter().chain(&interfaces).map(|supertype| supertype.0.height + 1).max().unwrap_or(0);
        if usize::from(height) > MAX_HIERARCHY_DEPTH {
            return Err(too_deep(&name));
        }
        let package = names::package(&name);
        let is_anonymous = request.hidden.as_ref().is_some_and(|hidden| hidden.anonymous);
        if loader.prohibits(package) && !is_anonymous {
            return Err(link_error!(
                Security,
                "Class loader (instance of): {} tried to load prohibited package name: {}",
                loader.description(),
                names::external(package)
            ));
        }

        let flags = parse::class_flags(&file);
        let (mut fields, mut methods) = (parse::fields(&file), parse::methods(&file));
        let wanted = || self.injected_fields.iter().filter(|field| loader.is_boot() && field.0.as_bytes() == name);
        let mut injected: Box<[(Box<str>, u32)]> = wanted().map(|field| (field.1.into(), 0)).collect();
        let header = Layout::header(self.header_size);
        let layout = superclass.as_ref().map_or(&header, Class::layout).extend(
            self.packing(loader),
            &file,
            &mut fields.all,
            wanted().map(|field| field.2).zip(injected.iter_mut().map(|field| &mut field.1)),
        );
        let vtable = match &superclass {
            Some(object) if flags.any(INTERFACE) => object.0.vtable.clone(),
            _ => vtable::build(superclass.as_ref(), loader, package, &mut methods, &file),
        };
        let is_magic = is_anonymous
            || superclass.as_ref().is_some_and(|superclass| superclass.0.is_magic)
            || (loader.is_boot()
                && matches!(&*name, b"jdk/internal/reflect/MagicAccessorImpl" | b"sun/reflect/MagicAccessorImpl"));
        Ok(Class(Arc::new(ClassData {
            tag: AtomicUsize::new(0),
            package_length: package.len(),
            module: self.enter_package(request, package),
            name,
            kind: Kind::Declared {
                file,
                source: request.source.clone(),
                hidden: request.hidden.clone(),
                original: original.map(Box::new),
            },
            flags,
            loader: loader.clone(),
            all_interfaces: all_interfaces(superclass.as_ref(), &interfaces),
            depth: superclass.as_ref().map_or(0, |superclass| superclass.0.depth + 1),
            height,
            superclass,
            interfaces,
            fields,
            methods,
            injected,
            layout,
            vtable,
            is_magic,
            // Generated reflection accessors break the rules on purpose.
            needs_verification: is_checked && !is_magic,
            life: Life::default(),
        })))
    }

    fn packing(&self, loader: &Loader) -> Packing {
        let Contended { enable, restrict, padding_width } = self.contended;
        let annotation: &[u8] =
            if self.release() > 8 { b"Ljdk/internal/vm/annotation/Contended;" } else { b"Lsun/misc/Contended;" };
        Packing {
            reference_size: self.reference_size,
            padding_width,
            contended: (enable && (loader.0.options.trusted || !restrict)).then_some(annotation),
            fills_inherited_gaps: self.release() >= 15,
            joins_references: self.release() >= 25,
        }
    }

    /// Notes that the loader has a class in `package`, and gives the package's module.
    fn enter_package(&self, request: &Request<'_>, package: &[u8]) -> Module {
        let loader = request.loader;
        if package.is_empty() {
            return loader.unnamed_module().clone();
        }
        let boot_source = request.source.as_ref().filter(|_| request.found_in.is_some());
        if let Some(entry) = loader.0.modules.read().packages.get(package)
            && (entry.boot_source.is_some() || boot_source.is_none())
        {
            return entry.module.clone();
        }
        let module = request.found_in.as_ref().unwrap_or(loader.unnamed_module());
        let mut table = loader.0.modules.write();
        let entry = table.packages.entry(package.into()).or_insert_with(|| Package::new(module.clone()));
        entry.boot_source = entry.boot_source.take().or(boot_source.cloned());
        entry.module.clone()
    }

    #[inline(never)]
    fn check_supertypes<H: Host>(&self, host: &mut H, class: &Class) -> Result<(), H::Error> {
        for supertype in direct_supertypes(class) {
            check_extensible(class, supertype, self.release()).map_err(|error| host.raise(error))?;
            check_access(host, class, supertype)?;
        }
        check_final_methods(class, self.release()).map_err(|error| host.raise(error))
    }

    #[inline(never)]
    fn publish<H: Host>(&self, host: &mut H, request: &Request<'_>, class: Class) -> Result<Class, H::Error> {
        let loader = request.loader;
        if class.is_hidden() {
            host.class_created(&class, request.token)?;
            loader.0.classes.write().hidden.insert(class.clone());
        } else {
            let Some(_placeholder) = loader.begin(host, &class.0.name, Step::Publishing) else {
                return Err(host.raise(link_error!(ClassCircularity, "{}", names::text(class.name()))));
            };
            if let Some(first) = loader.recorded(class.name()).filter(|_| loader.is_boot()) {
                return Ok(first);
            }
            // Checking first spares the host a class that cannot be recorded.
            self.check_record(loader, &class).map_err(|error| host.raise(error))?;
            host.class_created(&class, request.token)?;
            self.record(loader, &class).map_err(|error| host.raise(error))?;
        }
        self.emit(Event::Defined { thread: host.thread(), class: &class });
        host.class_defined(&class)?;
        Ok(class)
    }
}

/// In the order in which HotSpot checks them.
fn direct_supertypes(class: &Class) -> impl Iterator<Item = &Class> {
    class.superclass().into_iter().chain(class.interfaces().iter().rev())
}

fn check_access<H: Host>(host: &mut H, class: &Class, supertype: &Class) -> Result<(), H::Error> {
    let Err(refusal) = class_access(class, supertype) else { return Ok(()) };
    let message = match refusal {
        Refusal::NotPublic => {
            let role = match () {
                () if supertype.is_interface() => "superinterface",
                () if supertype.0.flags.any(ABSTRACT) => "abstract superclass",
                () => "superclass",
            };
            format!("class {class:?} cannot access its {role} {supertype:?} ({})", describe::places(class, supertype))
        }
        Refusal::Module(reason) => {
            let check = if supertype.is_interface() { "superinterface" } else { "superclass access" };
            format!("{check} check failed: {}", describe::module_refusal(host, class, supertype, reason))
        }
    };
    Err(host.raise(link_error!(IllegalAccess, "{message}")))
}

/// Refuses a name that no class file could hold.
///
/// # Errors
/// `NoClassDefFoundError`.
pub fn check_name_length(name: &[u8]) -> Result<(), LinkError> {
    if name.len() <= MAX_NAME_LENGTH {
        return Ok(());
    }
    Err(link_error!(NoClassDefFound, "Class name exceeds maximum length of {MAX_NAME_LENGTH}: {}", names::text(name)))
}

fn too_deep(name: &[u8]) -> LinkError {
    link_error!(Linkage, "class {} is in a hierarchy more than {MAX_HIERARCHY_DEPTH} deep", names::external(name))
}

/// The superclass's interfaces, then those of each direct interface, then the direct ones: HotSpot's order.
fn all_interfaces(superclass: Option<&Class>, direct: &[Class]) -> Arc<[Class]> {
    let inherited = superclass.map(|superclass| &superclass.0.all_interfaces);
    if direct.is_empty() {
        return inherited.cloned().unwrap_or_default();
    }
    let inherited = inherited.map_or(&[][..], |inherited| inherited);
    let all = inherited.iter().chain(direct.iter().flat_map(Class::all_interfaces)).chain(direct);
    let mut seen = FxHashSet::default();
    seen.reserve(inherited.len() + direct.len());
    all.filter(|&interface| seen.insert(interface)).cloned().collect()
}

/// Before this release, extending a final class or overriding a final method is a `VerifyError`.
const FINAL_IS_NO_LONGER_VERIFIED: u16 = 16;

/// Refuses a final superclass, a sealed supertype that does not permit `class`, and outside use of reflection's classes.
fn check_extensible(class: &Class, supertype: &Class, release: u16) -> Result<(), LinkError> {
    if !supertype.is_interface() && supertype.0.flags.any(FINAL) {
        if release < FINAL_IS_NO_LONGER_VERIFIED {
            return Err(link_error!(Verify, "Cannot inherit from final class"));
        }
        return Err(link_error!(
            IncompatibleClassChange,
            "class {class:?} cannot inherit from final class {supertype:?}"
        ));
    }
    sealing::check(class, supertype, release)?;
    let loader = class.loader();
    if release < 24
        && !loader.is_boot()
        && !loader.0.options.reflection
        && !supertype.is_interface()
        && supertype.package() == b"jdk/internal/reflect"
    {
        return Err(link_error!(
            IllegalAccess,
            "class {class:?} loaded by {loader:?} cannot access jdk/internal/reflect superclass {supertype:?}"
        ));
    }
    Ok(())
}

fn check_final_methods(class: &Class, release: u16) -> Result<(), LinkError> {
    let bytes = class.bytes();
    for superclass in class.chain().skip(1) {
        for inherited in
            superclass.0.methods.all.iter().filter(|method| method.flags.any(FINAL) && !method.flags.any(STATIC))
        {
            let key = inherited.key(superclass.bytes());
            let Some(index) = class.0.methods.find(bytes, key) else { continue };
            let visible = inherited.flags.any(PUBLIC | PROTECTED)
                || (!inherited.flags.any(PRIVATE) && same_package(class, superclass));
            if visible && class.0.methods.all[usize::from(index)].is_virtual(bytes) {
                let (name, descriptor) = (names::text(key.name), names::text(key.descriptor));
                let message = format!("class {class:?} overrides final method {superclass:?}.{name}{descriptor}");
                return Err(match release {
                    ..FINAL_IS_NO_LONGER_VERIFIED => link_error!(Verify, "{message}"),
                    _ => link_error!(IncompatibleClassChange, "{message}"),
                });
            }
        }
    }
    Ok(())
}
