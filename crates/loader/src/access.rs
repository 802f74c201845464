//! Access control and nests (JVMS §5.4.4).

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use jvm_classfile::access::{PRIVATE, PROTECTED, PUBLIC, STATIC};

use crate::class::ClassData;
use crate::error::link_error;
use crate::flags::Flags;
use crate::{Cause, Class, Event, Host, Registry, Verify, describe, names, parse};

/// Why a class is not accessible.
pub(crate) enum Refusal {
    NotPublic,
    Module(ModuleRefusal),
}

#[derive(Clone, Copy)]
pub(crate) enum ModuleRefusal {
    NotRead,
    NotExported,
}

/// What came of a class's `NestHost` attribute.
pub(crate) enum Nest {
    /// The class is its own host, because it names no other.
    Own,
    /// Weak, as a host may extend its member. They have one loader, so they die together.
    Member(Weak<ClassData>),
    /// The class is its own host, for this reason.
    Invalid(String),
}

impl Class {
    fn nest_error(&self) -> Option<&str> {
        match self.0.life.nest.get()? {
            Nest::Invalid(reason) => Some(reason),
            _ => None,
        }
    }
}

/// Whether both classes are in one run-time package: the same package of the same loader (JVMS §5.3).
pub fn same_package(a: &Class, b: &Class) -> bool {
    a.loader() == b.loader() && a.package() == b.package()
}

/// Whether `to`, or its element if it is an array class, is accessible to `from`.
pub fn can_access_class(from: &Class, to: &Class) -> bool {
    reference_access(from, to.element()).is_ok()
}

impl Registry {
    /// Throws `IllegalAccessError` unless [`can_access_class`].
    ///
    /// # Errors
    /// `IllegalAccessError`, raised through the host.
    pub fn check_class_access<H: Host>(&self, host: &mut H, from: &Class, to: &Class) -> Result<(), H::Error> {
        let to = to.element();
        let message = match reference_access(from, to) {
            Ok(()) => return Ok(()),
            Err(Refusal::NotPublic) => {
                format!("failed to access class {to:?} from class {from:?} ({})", describe::places(to, from))
            }
            Err(Refusal::Module(reason)) => describe::module_refusal(host, from, to, reason),
        };
        let error = host.raise(link_error!(IllegalAccess, "{message}"));
        self.emit(Event::ResolutionFailed { thread: host.thread(), from, class: to, member: None });
        Err(error)
    }

    /// The host of `class`'s nest. A class whose claim to a nest is invalid is its own host.
    ///
    /// # Errors
    /// Only an error that [`Host::dismiss`] hands back.
    pub fn nest_host<H: Host>(&self, host: &mut H, class: &Class) -> Result<Class, H::Error> {
        if let Some(hidden) = class.hidden() {
            return Ok(hidden.nest_host.as_ref().unwrap_or(class).clone());
        }
        let nest = match class.0.life.nest.get() {
            Some(nest) => nest,
            None => {
                let nest = self.determine_nest(host, class)?;
                class.0.life.nest.get_or_init(|| nest)
            }
        };
        Ok(match nest {
            Nest::Member(weak) => weak.upgrade().map_or_else(|| class.clone(), Class),
            Nest::Own | Nest::Invalid(_) => class.clone(),
        })
    }

    /// Whether both classes belong to one nest.
    ///
    /// # Errors
    /// As for [`Registry::nest_host`].
    pub fn are_nestmates<H: Host>(&self, host: &mut H, a: &Class, b: &Class) -> Result<bool, H::Error> {
        Ok(a == b || self.nest_host(host, a)? == self.nest_host(host, b)?)
    }

    fn determine_nest<H: Host>(&self, host: &mut H, class: &Class) -> Result<Nest, H::Error> {
        let Some(name) = class.file().and_then(|file| file.pool().class_name(file.nest_host()?).ok()) else {
            return Ok(Nest::Own);
        };
        let claimed = match self.resolve_class(host, class, name, Cause::NestHost) {
            Ok(claimed) => claimed,
            Err(error) => {
                let cause = host.dismiss(error)?;
                let name = names::text(name);
                return Ok(Nest::Invalid(format!(
                    "Nest host resolution of {class:?} with host {name} failed: {cause}"
                )));
            }
        };
        let reason = if !same_package(class, &claimed) {
            "types are in different packages"
        } else if claimed.is_array() {
            "host is not an instance class"
        } else if !claimed.file().is_some_and(|file| parse::lists(file, file.nest_members(), class.name())) {
            "current type is not listed as a nest member"
        } else {
            return Ok(Nest::Member(Arc::downgrade(&claimed.0)));
        };
        Ok(Nest::Invalid(format!(
            "Type {class:?} (loader: {:?}) is not a nest member of type {claimed:?} (loader: {:?}): {reason}",
            class.loader(),
            claimed.loader()
        )))
    }

    /// Whether `from` may use a member with `flags` that `holder` declares, through a reference to `referenced`.
    pub(crate) fn can_access_member<H: Host>(
        &self,
        host: &mut H,
        from: &Class,
        referenced: &Class,
        holder: &Class,
        flags: Flags,
    ) -> Result<bool, H::Error> {
        if flags.any(PUBLIC) || from == holder || from.0.is_magic {
            return Ok(true);
        }
        let allowed = if flags.any(PRIVATE) {
            self.are_nestmates(host, from, holder)?
        } else {
            let related = || flags.any(STATIC) || from.is_subclass_of(referenced) || referenced.is_subclass_of(from);
            same_package(from, holder) || (flags.any(PROTECTED) && from.is_subclass_of(holder) && related())
        };
        Ok(allowed || is_relaxed(from, holder))
    }
}

pub(crate) fn class_access(from: &Class, to: &Class) -> Result<(), Refusal> {
    if from.0.is_magic || to.primitive().is_some() {
        return Ok(());
    }
    if !to.is_public() {
        return if same_package(from, to) { Ok(()) } else { Err(Refusal::NotPublic) };
    }
    let (ours, theirs) = (from.module(), to.module());
    if ours == theirs || !from.loader().0.policy.modules_booted.load(Ordering::Acquire) {
        Ok(())
    } else if !ours.reads(theirs) {
        Err(Refusal::Module(ModuleRefusal::NotRead))
    } else if !theirs.exports(to.package(), ours) {
        Err(Refusal::Module(ModuleRefusal::NotExported))
    } else {
        Ok(())
    }
}

/// Access through a symbolic reference, which unlike access to a supertype may be relaxed.
fn reference_access(from: &Class, to: &Class) -> Result<(), Refusal> {
    match class_access(from, to) {
        Err(Refusal::NotPublic) if is_relaxed(from, to) => Ok(()),
        verdict => verdict,
    }
}

/// Compilers before Java 5 emitted illegal accesses, which JDK 8 allows within one protection domain of a built-in
/// loader, and later releases on request. The class's source stands in for its domain.
fn is_relaxed(from: &Class, to: &Class) -> bool {
    let policy = &from.loader().0.policy;
    let is_old = |class: &Class| class.file().is_some_and(|file| file.version().0 < policy.strict_access_version);
    let lenient = match policy.verify {
        Verify::None => true,
        Verify::Remote => from.loader().0.options.builtin,
        Verify::All => false,
    };
    lenient && is_old(from) && is_old(to) && from.loader() == to.loader() && from.source() == to.source()
}

/// The end of a message that refuses access to a member: where the classes are, and what is wrong with their nests.
pub(crate) fn member_refusal_details(from: &Class, holder: &Class, flags: Flags) -> String {
    let places = describe::places(from, holder);
    let errors: Vec<&str> = [from, holder].into_iter().filter_map(Class::nest_error).collect();
    if flags.any(PRIVATE) && !errors.is_empty() {
        format!("({places}), ({})", errors.join(", "))
    } else {
        format!("({places})")
    }
}
