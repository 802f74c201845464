//! Replacing the code and constants of loaded classes, with new [versions](ClassRef::newest).

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use jvm_loader::{Incompatibility, Replacement};

use super::added::{define_holder, find_added_method};
use super::define::link_class;
use super::event_classes::with_event_members;
use super::resolver::Resolver;
use super::verify::verify_file;
use crate::base::interests;
use crate::code::{CODE_CACHE, Code};
use crate::meta::{Version, all_classes};
use crate::throw::OUT_OF_MEMORY;
use crate::{ClassRef, KnownField, MethodRef, Thread, Thrown, code, flags, release, throw, vm};

/// Reflection drops what it has cached for a class when this changes.
static REDEFINED_COUNT: KnownField<i32> = KnownField::new(&crate::meta::CLASS, "classRedefinedCount");

static IS_EXPECTED: AtomicBool = AtomicBool::new(false);

/// A new class file for a class.
pub struct Redefinition {
    pub class: ClassRef,
    pub bytes: Bytes,
    /// What the next retransformation starts from, if not `bytes`.
    pub original: Option<Bytes>,
}

/// Why no class was redefined.
pub enum Refusal {
    Unmodifiable,
    /// The class itself cannot be linked, or failed to initialise.
    InvalidClass,
    Unverifiable,
    Incompatible(Incompatibility),
    Thrown(Thrown),
}

/// Redefines all of the classes, or none. The caller keeps them loaded.
pub fn redefine(thread: &mut Thread, batch: Vec<Redefinition>) -> Result<(), Refusal> {
    let mut checked = Vec::new();
    for Redefinition { class, bytes, original } in batch {
        checked.push((class, check_replacement(thread, class, bytes)?, original));
    }
    let (mut versions, mut holders) = (Vec::new(), Vec::new());
    for (class, Replacement { file, .. }, original) in checked {
        let Some(version) = class.add_version(Version { file, original }) else {
            return Err(Refusal::Thrown(throw::out_of_memory(thread, "Metaspace")));
        };
        holders.extend(define_holder(thread, class, version).map_err(Refusal::Thrown)?.map(|holder| (class, holder)));
        versions.push((class, version));
    }
    thread.stop_the_world(|own, threads| {
        let reshaped: Vec<ClassRef> =
            versions.iter().filter(|&&(class, version)| changes_dispatch(class, version)).map(|it| it.0).collect();
        for &(class, holder) in &holders {
            class.adopt_fields(holder);
        }
        versions.iter().for_each(|&(class, version)| switch_to(class, version));
        if !reshaped.is_empty() {
            interests::next_epoch();
            let affected = all_classes(own)
                .into_iter()
                .filter(|class| class.file().is_some() && reshaped.iter().any(|&it| class.is_subtype_of(it)));
            for class in affected {
                class.select_again();
            }
        }
        for code in CODE_CACHE.select(|code| !reshaped.is_empty() || !code.compilation.is_current()) {
            code.abandon();
        }
        for thread in threads {
            thread.stack.update_deopt_barrier();
        }
    });
    for class in all_classes(thread) {
        if versions.iter().any(|&(redefined, _)| class.is_subtype_of(redefined)) {
            let mirror = thread.mirror_obj(class);
            mirror.set(&REDEFINED_COUNT, mirror.get(&REDEFINED_COUNT).wrapping_add(1));
        }
    }
    Ok(())
}

fn check_replacement(thread: &mut Thread, class: ClassRef, bytes: Bytes) -> Result<Replacement, Refusal> {
    if !class.is_modifiable() {
        return Err(Refusal::Unmodifiable);
    }
    if class.definition().state() == jvm_loader::State::Failed {
        return Err(Refusal::InvalidClass);
    }
    link_class(thread, class).map_err(|thrown| refusal(thread, thrown, Refusal::InvalidClass))?;
    let bytes = class.definition().superclass().and_then(|it| with_event_members(it, &bytes)).unwrap_or(bytes);
    let methods_may_vary = flags().allow_redefinition_to_add_delete_methods || release().feature <= 11;
    let replacement = match flags().allow_enhanced_class_redefinition {
        true => vm().registry.check_enhanced_replacement(class.definition(), bytes),
        false => vm().registry.check_replacement(class.definition(), bytes, methods_may_vary),
    };
    let replacement = replacement.map_err(Refusal::Incompatible)?;
    if replacement.needs_verification {
        thread
            .scope(|thread| verify_file(thread, class, &replacement.file))
            .map_err(|thrown| refusal(thread, thrown, Refusal::Unverifiable))?;
    }
    Ok(replacement)
}

/// Whether `version` adds or deletes a method that could override another, or be overridden.
fn changes_dispatch(class: ClassRef, version: ClassRef) -> bool {
    let existed = |method: &MethodRef| class.newest().method(method.index()).is_some_and(|before| !before.is_deleted());
    version.methods().any(|method| !method.is_private() && existed(&method) == method.is_deleted())
}

/// Sends new calls to `version`. The world is stopped.
fn switch_to(class: ClassRef, version: ClassRef) {
    for method in class.newest().methods() {
        if let Some(code) = code::installed_code(method, None) {
            code.retire();
        }
        method.set_compiled_entry(None);
    }
    class.set_newest(version);
}

/// Resolves a reference in `from` to a method that redefinition has added to `class`, if it names one.
#[inline]
pub fn resolve_added_method(
    thread: &mut Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    name: &[u8],
    descriptor: &[u8],
) -> crate::Result<Option<MethodRef>> {
    match from {
        Some(from) => thread.added_method(from, class, name, descriptor),
        None => Ok(find_added_method(class, name, descriptor)),
    }
}

/// Of the exceptions that a check throws, only `OutOfMemoryError` reaches the agent.
fn refusal(thread: &Thread, thrown: Thrown, otherwise: Refusal) -> Refusal {
    if thread.exception().is_some_and(|exception| exception.is_a(&OUT_OF_MEMORY)) {
        return Refusal::Thrown(thrown);
    }
    thread.clear_exception();
    otherwise
}

/// From now on, code that inlines a method is compiled so that its frames can leave it when that method is replaced.
pub fn expect_redefinition() {
    if !IS_EXPECTED.swap(true, Ordering::Relaxed) && crate::Vm::get().is_some() {
        let is_rigid = |code: &Code| !code.compilation.can_be_invalidated && !code.compilation.inlined.is_empty();
        CODE_CACHE.select(is_rigid).iter().map(Arc::as_ref).for_each(|code| _ = code.retire());
    }
}

/// Whether [`expect_redefinition`] has been called.
pub fn is_redefinition_expected() -> bool {
    IS_EXPECTED.load(Ordering::Relaxed)
}
