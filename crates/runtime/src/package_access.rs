//! Under a security manager, a class may name only classes of packages that its protection domain may access.

use std::cell::Cell;

use crate::define::PROTECTION_DOMAIN;
use crate::known::{CLASS_LOADER, SYSTEM};
use crate::{Cause, ClassRef, KnownField, KnownMethod, Local, Obj, Reference, Result, Thread};

static SECURITY_MANAGER: KnownField<Reference> = KnownField::new(&SYSTEM, "security");
static CHECK: KnownMethod =
    KnownMethod::new(&CLASS_LOADER, "checkPackageAccess", "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V");

thread_local! {
    /// A security manager's own code resolves classes too, and checking those would never end.
    static IS_CHECKING: Cell<bool> = const { Cell::new(false) };
}

fn has_security_manager() -> bool {
    // SAFETY: a boot class's mirror is alive and never moves, and the reference is only compared with null.
    SYSTEM.loaded().is_some_and(|system| unsafe { Obj::new(system.mirror()) }.get_ref(&SECURITY_MANAGER).is_some())
}

impl ClassRef {
    /// Whether resolving a class for this one takes a call to the security manager.
    pub(crate) fn needs_package_checks(self) -> bool {
        !self.is_boot() && crate::release::release().has_security_manager && has_security_manager()
    }
}

impl Thread {
    /// Loads the class that `from` names, and checks its package, if there is a security manager to ask.
    pub(crate) fn check_named_package(&mut self, from: ClassRef, name: &[u8], cause: Cause) -> Result<()> {
        if !from.needs_package_checks() || from.file().is_some_and(|file| file.name() == name) {
            return Ok(());
        }
        self.scope(|thread| {
            let class = thread.require_class(from.definition().loader(), name, cause)?;
            let loader = thread.loader_object(from.definition().loader()).map(|loader| thread.local(loader));
            thread.check_package(loader, from, class)
        })
    }

    /// Checks the direct supertypes of a class that is being defined.
    pub(crate) fn check_supertype_packages(&mut self, class: ClassRef) -> Result<()> {
        if class.is_array() || !class.needs_package_checks() {
            return Ok(());
        }
        let loader = self.loader_object(class.definition().loader()).map(|loader| self.local(loader));
        let mut supertypes = class.interfaces().chain(class.superclass());
        supertypes.try_for_each(|supertype| self.check_package(loader, class, supertype))
    }

    /// Checks that the code of `caller` may use `class`, which it has found through `loader`.
    pub fn check_package(&mut self, loader: Option<Local>, caller: ClassRef, class: ClassRef) -> Result<()> {
        if loader.is_none() || !caller.needs_package_checks() {
            return Ok(());
        }
        let domain = self.field(self.mirror(ClassRef::of(caller.definition())), &PROTECTION_DOMAIN);
        let element = ClassRef::of(class.definition().element());
        if domain.is_none() || element.primitive().is_some() || IS_CHECKING.replace(true) {
            return Ok(());
        }
        let outcome = CHECK.call(self, &[loader.into(), self.mirror(element).into(), domain.into()]);
        IS_CHECKING.set(false);
        outcome.map(drop)
    }
}
