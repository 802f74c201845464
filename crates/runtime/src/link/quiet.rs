//! Resolution that gives up instead of loading, initialising, blocking or throwing.

use jvm_classfile::bytecode::{self, Instruction, InvokeKind};
use jvm_loader::{Class, Host, LinkError, Loader, ThreadId};

use super::constants::{CallTarget, own_class, resolved_class, settle_class};
use super::package_access::needs_package_checks;
use super::resolver::{FieldAccess, Resolver};
use crate::thread::Activation;
use crate::{ClassRef, FieldRef, KnownClass, MethodRef, Thread, vm};

pub fn peek_class(from: ClassRef, index: u16) -> Option<ClassRef> {
    Quiet.class(from, index).ok()
}

pub fn peek_call(from: ClassRef, kind: InvokeKind, index: u16) -> Option<CallTarget> {
    Quiet.call_target(from, kind, index).ok()?
}

/// The field that an instruction of this method accesses. The class of a static one may still need initialising.
pub fn peek_field(caller: MethodRef, index: u16, access: FieldAccess) -> Option<FieldRef> {
    Quiet.field_access(caller, index, access).ok()
}

/// The method that the innermost frame's instruction has resolved to, if that is an `invokevirtual`.
#[cold]
pub(crate) fn resolved_callee(thread: &Thread) -> Option<MethodRef> {
    let Activation { method, bci } = thread.activations().next()?;
    let (Instruction::Invoke(kind @ InvokeKind::Virtual, index), _) =
        bytecode::decode(method.member().code()?.bytecode, bci).ok()?
    else {
        return None;
    };
    let CallTarget::Virtual(resolved) = peek_call(*method.origin(), kind, index)? else { return None };
    Some(resolved)
}

pub(crate) struct Quiet;

/// The answer would take more than a look.
pub(crate) struct Declined;

impl Resolver for Quiet {
    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef, Declined> {
        if let Some(class) = resolved_class(from, index) {
            return Ok(class);
        }
        let name = self.checked(from.pool().class_name(index))?;
        let class = match own_class(from, index) {
            Some(own) => Some(own.definition().clone()),
            _ if needs_package_checks(from) => None,
            _ => vm().registry.find_loaded(from.definition().loader(), name),
        };
        let class = class.filter(|class| jvm_loader::can_access_class(from.definition(), class));
        settle_class(from, index, ClassRef::of(&class.ok_or(Declined)?));
        resolved_class(from, index).ok_or(Declined)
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
