//! Verification and preparation (JVMS §5.4.1, §5.4.2).

use std::sync::atomic::Ordering;

use crate::error::link_error;
use crate::select::select_for_interface;
use crate::{Class, Event, Host, LinkError, Method, Registry, State, describe, names};

impl Registry {
    /// Links `class` after its supertypes: has the host verify it, and imposes the constraints that overriding implies.
    ///
    /// A failure is not remembered. No thread waits for another here, so linking cannot deadlock.
    ///
    /// # Errors
    /// What the host's verification throws, or a `LinkageError` for a loader constraint.
    pub fn link<H: Host>(&self, host: &mut H, class: &Class) -> Result<(), H::Error> {
        if class.state() != State::Loaded {
            return Ok(());
        }
        for supertype in class.superclass().into_iter().chain(class.interfaces()) {
            if supertype.state() == State::Loaded {
                host.check_stack()?;
                self.link(host, supertype)?;
            }
        }
        // Verifying a supertype may have run a loader that used this class.
        if class.state() == State::Loaded { self.link_one(host, class) } else { Ok(()) }
    }

    #[inline(never)]
    fn link_one<H: Host>(&self, host: &mut H, class: &Class) -> Result<(), H::Error> {
        let thread = host.thread();
        self.emit(Event::LinkStarted { thread, class });
        let verified = if class.0.needs_verification { host.verify(class) } else { Ok(()) };
        let result = verified.and_then(|()| self.constrain_overriding(class).map_err(|error| host.raise(error)));
        let publish = || {
            let is_first = result.is_ok()
                && class.0.life.state.fetch_max(State::Linked as u8, Ordering::AcqRel) == State::Loaded as u8;
            self.emit(Event::LinkEnded { thread, class, succeeded: result.is_ok() });
            is_first
        };
        if result.is_ok() {
            host.class_linked(class, publish);
        } else {
            publish();
        }
        result
    }

    fn constrain_overriding(&self, class: &Class) -> Result<(), LinkError> {
        // All supertypes of a boot class are boot classes.
        match class.superclass() {
            Some(superclass) if !class.loader().is_boot() && !class.is_interface() => {
                self.constrain_class_methods(class, superclass)?;
                self.constrain_interface_methods(class)
            }
            _ => Ok(()),
        }
    }

    fn constrain_class_methods(&self, class: &Class, superclass: &Class) -> Result<(), LinkError> {
        for (ours, theirs) in class.0.vtable.iter().zip(&*superclass.0.vtable) {
            if !ours.is_declared_by(class) {
                continue;
            }
            let overridden = theirs.method(superclass);
            let holder = overridden.class();
            self.constrain(class, holder, overridden.name(), overridden.descriptor())
                .map_err(|name| overriding_violation(&ours.method(class), holder, name))?;
        }
        Ok(())
    }

    fn constrain_interface_methods(&self, class: &Class) -> Result<(), LinkError> {
        for interface in class.all_interfaces() {
            for member in &interface.0.methods.all {
                let key = member.key(interface.bytes());
                if !member.is_virtual(interface.bytes()) || names::classes_in(key.descriptor).next().is_none() {
                    continue;
                }
                let Some(selected) = select_for_interface(class, key) else { continue };
                let holder = selected.class();
                self.constrain(holder, interface, key.name, key.descriptor).map_err(|name| {
                    // HotSpot's vtables also hold the methods that a class inherits from interfaces.
                    let is_inherited = class.superclass().is_some_and(|parent| parent.is_subtype_of(interface));
                    if holder == class && is_inherited {
                        return overriding_violation(&selected, interface, name);
                    }
                    link_error!(
                        Linkage,
                        "loader constraint violation in interface itable initialization for class {class:?}: when \
                         selecting method '{}' the class loader {:?} for super interface {interface:?}, and the class \
                         loader {:?} of the selected method's {}, {holder:?} have different Class objects for the type \
                         {} used in the signature ({}; {})",
                        names::external_method(&interface.external_name(), key.name, key.descriptor),
                        interface.loader(),
                        holder.loader(),
                        describe::kind(holder),
                        names::external(name),
                        describe::place_with_parent(interface),
                        describe::place_with_parent(holder)
                    )
                })?;
            }
        }
        Ok(())
    }
}

/// `method` overrides one of `supertype`, and their loaders disagree about the class `name`.
fn overriding_violation(method: &Method, supertype: &Class, name: &[u8]) -> LinkError {
    let class = method.class();
    link_error!(
        Linkage,
        "loader constraint violation for class {class:?}: when selecting overriding method '{}' the class loader {:?} \
         of the selected method's type {class:?}, and the class loader {:?} for its super type {supertype:?} have \
         different Class objects for the type {} used in the signature ({}; {})",
        method.external_name(),
        class.loader(),
        supertype.loader(),
        names::external(name),
        describe::place_with_parent(class),
        describe::place_with_parent(supertype)
    )
}
