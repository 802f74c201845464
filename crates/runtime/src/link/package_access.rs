//! Under a security manager, a class may name only classes of packages that its protection domain may access.
//!
//! As on HotSpot, the manager is asked once for each class, loader and domain, and never about a class that the domain
//! used before there was a manager.

use std::cell::Cell;

use jvm_loader::Loader;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::constants::resolved_class;
use super::define::require_class;
use super::loaders::{loader_object, loader_of};
use crate::meta::{CLASS_LOADER, SYSTEM};
use crate::object::PROTECTION_DOMAIN;
use crate::{Cause, ClassRef, Global, KnownField, KnownMethod, Local, Obj, Reference, Result, Thread, release};

static SECURITY_MANAGER: KnownField<Reference> = KnownField::new(&SYSTEM, "security");

static CHECK: KnownMethod =
    KnownMethod::new(&CLASS_LOADER, "checkPackageAccess", "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V");

static GRANTS: Mutex<Vec<Grants>> = Mutex::new(Vec::new());

/// The classes that a protection domain may use, among those that it finds through one loader.
struct Grants {
    domain: Global,
    loader_id: u64,
    names: FxHashSet<Box<[u8]>>,
}

thread_local! {
    /// A security manager's own code resolves classes too, and checking those would never end.
    static IS_CHECKING: Cell<bool> = const { Cell::new(false) };
}

fn has_security_manager() -> bool {
    // SAFETY: a boot class's mirror is alive and never moves, and the reference is only compared with null.
    SYSTEM.loaded().is_some_and(|system| unsafe { Obj::new(system.mirror()) }.get_ref(&SECURITY_MANAGER).is_some())
}

/// Whether resolving a class for this one takes a call to the security manager.
pub(crate) fn needs_package_checks(from: ClassRef) -> bool {
    !from.is_boot() && release().has_security_manager && has_security_manager()
}

/// Loads the class that `from` names, and checks its package, if there is a security manager to ask.
pub(crate) fn check_named_package(thread: &mut Thread, from: ClassRef, name: &[u8], cause: Cause) -> Result<()> {
    if !needs_package_checks(from) || from.name() == name {
        return Ok(());
    }
    thread.scope(|thread| {
        let class = require_class(thread, from.definition().loader(), name, cause)?;
        let loader = loader_object(thread, from.definition().loader()).map(|loader| thread.local(loader));
        check_package(thread, loader, from, class)
    })
}

/// Checks the direct supertypes of a class that is being defined.
pub(crate) fn check_supertype_packages(thread: &mut Thread, class: ClassRef) -> Result<()> {
    if class.is_array() || !needs_package_checks(class) {
        return Ok(());
    }
    let loader = loader_object(thread, class.definition().loader()).map(|loader| thread.local(loader));
    let mut supertypes = class.interfaces().chain(class.superclass());
    supertypes.try_for_each(|supertype| check_package(thread, loader, class, supertype))
}

/// Checks that the code of `caller` may use `class`, which it has found through `loader`.
pub fn check_package(thread: &mut Thread, loader: Option<Local>, caller: ClassRef, class: ClassRef) -> Result<()> {
    if loader.is_none() || !needs_package_checks(caller) {
        return Ok(());
    }
    let element = ClassRef::of(class.definition().element());
    let Some(domain) = domain_of(thread, caller).map(|domain| thread.local(domain)) else { return Ok(()) };
    if element.primitive().is_some() || domain_of(thread, element) == Some(thread.obj(domain)) || IS_CHECKING.get() {
        return Ok(());
    }
    let initiator = loader_of(thread, loader.map(|loader| thread.obj(loader)));
    if with_grants(thread, &initiator, domain, |names| names.contains(element.name())) {
        return Ok(());
    }
    IS_CHECKING.set(true);
    let outcome = CHECK.call(thread, &[loader.into(), thread.mirror(element).into(), domain.into()]);
    IS_CHECKING.set(false);
    outcome?;
    with_grants(thread, &initiator, domain, |names| names.insert(element.name().into()));
    Ok(())
}

fn domain_of(thread: &Thread, class: ClassRef) -> Option<Obj<'_>> {
    thread.mirror_obj(ClassRef::of(class.definition())).get_ref(&PROTECTION_DOMAIN)
}

fn with_grants<R>(
    thread: &Thread,
    loader: &Loader,
    domain: Local,
    act: impl FnOnce(&mut FxHashSet<Box<[u8]>>) -> R,
) -> R {
    let (domain, loader_id) = (thread.obj(domain), loader.id());
    let mut all = GRANTS.lock();
    if let Some(grants) = all.iter_mut().find(|it| it.loader_id == loader_id && it.domain.get(thread) == Some(domain)) {
        return act(&mut grants.names);
    }
    let mut names = used_so_far(thread, loader, domain);
    let result = act(&mut names);
    all.retain(|grants| grants.domain.get(thread).is_some());
    all.push(Grants { domain: Global::weak(Some(domain)), loader_id, names });
    result
}

/// The supertypes and resolved classes of the domain's classes in `loader`. Working them out here spares programs
/// without a security manager from keeping any record.
fn used_so_far(thread: &Thread, loader: &Loader, domain: Obj<'_>) -> FxHashSet<Box<[u8]>> {
    let mut names = FxHashSet::default();
    for user in loader.defined_classes().iter().map(ClassRef::of) {
        if domain_of(thread, user) == Some(domain) {
            let resolved = (0..user.pool().len() as u16).filter_map(|index| resolved_class(user, index));
            let used = resolved.chain(user.interfaces()).chain(user.superclass());
            names.extend(used.map(|class| class.definition().element().name().into()));
        }
    }
    names
}
