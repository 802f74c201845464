//! Breakpoints, and watches of fields and exceptions.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::versions::is_obsolete;
use crate::base::interests::{self, CATCHES, EXCEPTIONS, FIELDS};
use crate::code::{Code, Debugging};
use crate::meta::{PerClass, PerMethod};
use crate::{Bci, ClassRef, FieldRef, MethodRef, Thread, thread};

/// For each version of a method.
static BREAKPOINTS: PerMethod<Mutex<Vec<Bci>>> = PerMethod::new();
/// The index of each watched field, and whether the watch is for stores.
static WATCHES: PerClass<Mutex<Vec<(usize, bool)>>> = PerClass::new();
static WATCH_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Adds or removes `item`, and returns whether that has changed the list.
fn toggle<T: PartialEq>(list: &mut Vec<T>, item: T, is_set: bool) -> bool {
    match list.iter().position(|it| *it == item) {
        None if is_set => list.push(item),
        Some(position) if !is_set => drop(list.swap_remove(position)),
        _ => return false,
    }
    true
}

/// Whether this version of a method has one, and so must be interpreted.
pub fn has_breakpoint(method: MethodRef) -> bool {
    BREAKPOINTS.get(&method).is_some_and(|list| !list.lock().is_empty())
}

/// Whether code that was compiled with no breakpoint and no watch is right now.
pub fn is_unmarked(method: MethodRef, debugging: &Debugging) -> bool {
    !debugging.methods.iter().chain([&method]).any(|&method| has_breakpoint(method.current()))
        && !debugging.fields.iter().any(|&field| is_watched(field, false) || is_watched(field, true))
}

fn versions_of(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    [class].into_iter().chain(class.later_versions())
}

/// Sets or clears a breakpoint, also for the frames that run an equal, earlier version of the method. Returns whether that
/// was a change.
pub fn set_breakpoint(thread: &mut Thread, method: MethodRef, bci: Bci, is_set: bool) -> bool {
    let versions = versions_of(method.class()).filter_map(|version| version.method(method.index()));
    let is_meant = |&version: &MethodRef| if is_obsolete(method) { version == method } else { !is_obsolete(version) };
    let (mut is_changed, mut moved) = (false, Vec::new());
    for version in versions.filter(is_meant) {
        let had_one = has_breakpoint(version);
        is_changed |= toggle(&mut BREAKPOINTS.of(&version).lock(), bci, is_set);
        thread::interpreter().set_breakpoint(version, bci, is_set);
        moved.extend((had_one != has_breakpoint(version)).then_some(version));
    }
    drop_code_of(thread, &moved);
    is_changed
}

pub fn clear_breakpoints(thread: &mut Thread, class: ClassRef) {
    let marked: Vec<_> = versions_of(class).flat_map(ClassRef::methods).filter(|&it| has_breakpoint(it)).collect();
    for &method in &marked {
        for bci in std::mem::take(&mut *BREAKPOINTS.of(&method).lock()) {
            thread::interpreter().set_breakpoint(method, bci, false);
        }
    }
    drop_code_of(thread, &marked);
}

fn drop_code_of(thread: &mut Thread, methods: &[MethodRef]) {
    let is_affected = |code: &Code| {
        let callees = code.compilation.debugging.iter().flat_map(|debugging| &debugging.methods);
        callees.chain([&code.compilation.method]).any(|method| methods.contains(method))
    };
    if !methods.is_empty() {
        thread.invalidate_where(is_affected);
    }
}

pub fn is_watched(field: FieldRef, for_stores: bool) -> bool {
    WATCHES.get(&field.class()).is_some_and(|list| list.lock().contains(&(field.index(), for_stores)))
}

/// Returns whether that was a change.
pub fn set_watch(thread: &mut Thread, field: FieldRef, for_stores: bool, is_set: bool) -> bool {
    if !toggle(&mut WATCHES.of(&field.class()).lock(), (field.index(), for_stores), is_set) {
        return false;
    }
    thread.stop_the_world(|_, _| {
        let count = WATCH_COUNT.load(Ordering::Relaxed).wrapping_add_signed(if is_set { 1 } else { -1 });
        WATCH_COUNT.store(count, Ordering::Relaxed);
        interests::set(FIELDS, if count == 0 { 0 } else { FIELDS });
    });
    thread.invalidate_where(|code| code.compilation.debugging.as_ref().is_some_and(|it| it.fields.contains(&field)));
    true
}

pub fn clear_watches(thread: &mut Thread, class: ClassRef, for_stores: bool) {
    let watches = WATCHES.get(&class).map_or_else(Vec::new, |list| list.lock().clone());
    for field in class.fields().filter(|field| watches.contains(&(field.index(), for_stores))) {
        set_watch(thread, field, for_stores, false);
    }
}

pub fn watch_exceptions(throws: bool, catches: bool) {
    let wanted = if catches {
        EXCEPTIONS | CATCHES
    } else if throws {
        EXCEPTIONS
    } else {
        0
    };
    interests::set(EXCEPTIONS | CATCHES, wanted);
}
