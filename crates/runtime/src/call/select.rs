//! Choosing the method that a call runs, and throwing if there is none.

use jvm_loader::Call;

use crate::events::Why;
use crate::meta::Linker;
use crate::throw::{ILLEGAL_ACCESS_ERROR, INCOMPATIBLE_CLASS_CHANGE};
use crate::{ClassRef, MethodRef, Obj, Result, Thread, Thrown, throw};

/// Enforces [`MethodRef::special_receiver`].
#[inline(never)]
pub fn check_special_receiver(thread: &mut Thread, receiver: ClassRef, interface: ClassRef) -> Result<()> {
    if receiver.is_subtype_of(interface) {
        return Ok(());
    }
    let message =
        format!("Receiver class {receiver:?} must be the current class or a subtype of interface {interface:?}");
    Err(throw::new(thread, &ILLEGAL_ACCESS_ERROR, &message))
}

/// [`ClassRef::select`] for a call that names the class `referenced`, throwing what the call would throw.
#[inline]
pub fn select(thread: &mut Thread, receiver: ClassRef, referenced: ClassRef, resolved: MethodRef) -> Result<MethodRef> {
    let selected = receiver.is_subtype_of(referenced).then(|| receiver.select(resolved)).flatten();
    selected.ok_or_else(|| throw_unselected(thread, receiver, referenced, resolved))
}

#[cold]
fn throw_unselected(thread: &mut Thread, receiver: ClassRef, referenced: ClassRef, resolved: MethodRef) -> Thrown {
    let reason = Why::Selection { receiver, referenced, method: resolved };
    let mut missing = referenced;
    if receiver.is_subtype_of(referenced) {
        let call = if referenced.is_interface() { Call::Interface } else { Call::Virtual };
        let selection = || jvm_loader::select_for_call(call, receiver.definition(), &resolved.definition());
        if let Some(Err(error)) = receiver.is_subtype_of(resolved.class()).then(selection) {
            return throw::because(throw::link_error(thread, error), thread, reason);
        }
        missing = resolved.class();
    }
    let message = format!("Class {receiver:?} does not implement the requested interface {missing:?}");
    throw::because(throw::new(thread, &INCOMPATIBLE_CLASS_CHANGE, &message), thread, reason)
}

/// The method that a call of a linker goes on to, with the same argument words. It collects only if it throws.
///
/// # Safety
/// `arguments` holds the arguments of `method`.
#[inline]
pub unsafe fn linker_target(
    thread: &mut Thread,
    method: MethodRef,
    linker: Linker,
    arguments: *const u64,
) -> Result<MethodRef> {
    // SAFETY: the library passes a reference last, and first too unless the call is static.
    let reference = |index: usize| unsafe { Obj::from_word(*arguments.add(index)) };
    let target = match linker {
        Linker::InvokeBasic => reference(0).and_then(Obj::handle_entry),
        _ => reference(method.argument_count() - 1).and_then(Obj::member_method),
    };
    let Some(target) = target else { return Err(throw::null_pointer(thread)) };
    if matches!(linker, Linker::InvokeBasic | Linker::Static) {
        return Ok(target);
    }
    let Some(receiver) = reference(0).map(Obj::class) else { return Err(throw::null_pointer(thread)) };
    if linker == Linker::Special { Ok(target) } else { select(thread, receiver, target.class(), target) }
}
