//! Resolution that gives up instead of loading, initialising, blocking or throwing.

use jvm_loader::{Class, Host, LinkError, Loader, ThreadId};

use crate::constants::Resolver;
use crate::{ClassRef, KnownClass, vm};

pub(crate) struct Quiet;

/// The answer would take more than a look.
pub(crate) struct Declined;

impl Resolver for Quiet {
    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef, Declined> {
        if let Some(class) = from.resolved_class(index) {
            return Ok(class);
        }
        let name = self.checked(from.pool().class_name(index))?;
        let class = match from.own_class(index) {
            Some(own) => Some(own.definition().clone()),
            _ if from.needs_package_checks() => None,
            _ => vm().registry.find_loaded(from.definition().loader(), name),
        };
        let class = class.filter(|class| jvm_loader::can_access_class(from.definition(), class));
        from.settle_class(index, ClassRef::of(&class.ok_or(Declined)?));
        from.resolved_class(index).ok_or(Declined)
    }

    fn refuse(&mut self, _: &KnownClass, _: impl FnOnce() -> String) -> Declined {
        Declined
    }
}

impl Host for Quiet {
    type Error = Declined;

    fn thread(&self) -> ThreadId {
        ThreadId(0)
    }

    fn raise(&mut self, _: LinkError) -> Declined {
        Declined
    }

    fn load_class(&mut self, _: &Loader, _: &[u8]) -> Result<Option<Class>, Declined> {
        Err(Declined)
    }

    fn missing_class(&mut self, _: &[u8], _: Option<Declined>) -> Declined {
        Declined
    }

    fn class_created(&mut self, _: &Class, _: usize) -> Result<(), Declined> {
        Err(Declined)
    }

    fn class_defined(&mut self, _: &Class) -> Result<(), Declined> {
        Err(Declined)
    }

    fn verify(&mut self, _: &Class) -> Result<(), Declined> {
        Err(Declined)
    }

    fn prepare(&mut self, _: &Class) -> Result<(), Declined> {
        Err(Declined)
    }

    fn run_initializer(&mut self, _: &Class) -> Result<(), Declined> {
        Err(Declined)
    }

    fn initialization_ended(&mut self, _: &Class, _: Option<&Declined>) {}

    fn initialization_failed_earlier(&mut self, _: &Class) -> Declined {
        Declined
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }

    fn dismiss(&mut self, error: Declined) -> Result<String, Declined> {
        Err(error)
    }

    /// Defining a class starts with this check, so failing it keeps the boot loader from defining a nest host.
    fn check_stack(&mut self) -> Result<(), Declined> {
        Err(Declined)
    }
}
