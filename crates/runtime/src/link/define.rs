//! Loading, defining, linking and initialising classes.

use std::cell::Cell;

use bytes::Bytes;
use jvm_loader::{Host, Loader};
use parking_lot::{Condvar, Mutex};

use super::archive::Author;
use super::create::MirrorFields;
use super::package_access::check_named_package;
use crate::events::{self, EventKind};
use crate::meta::CLASSES;
use crate::{
    BasicType, Cause, ClassRef, KnownClass, Load, Local, Result, Thread, flags, meta, release, throw, upward, vm,
};

/// A class file to define.
#[derive(Default)]
pub struct Definition<'a> {
    /// In internal form.
    pub name: Option<&'a [u8]>,
    pub bytes: Bytes,
    pub source: Option<String>,
    pub protection_domain: Option<Local>,
    pub hidden: Option<Hidden>,
    pub author: Author,
}

pub struct Hidden {
    /// The host of the nest that it joins.
    pub nest_host: Option<ClassRef>,
    /// Whether it lives as long as its loader.
    pub strong: bool,
    pub class_data: Option<Local>,
    /// See [`jvm_loader::Hidden::anonymous`].
    pub anonymous: bool,
}

/// Loads a class or array class by its internal name. `None` means that the boot loader lacks it; other loaders
/// usually throw `ClassNotFoundException`.
pub fn load_class(thread: &mut Thread, loader: &Loader, name: &[u8], cause: Cause) -> Result<Option<ClassRef>> {
    Ok(vm().registry.load(thread, loader, name, cause)?.as_ref().map(ClassRef::of))
}

/// Like [`load_class`], but a missing class is a `NoClassDefFoundError`.
pub fn require_class(thread: &mut Thread, loader: &Loader, name: &[u8], cause: Cause) -> Result<ClassRef> {
    match load_class(thread, loader, name, cause) {
        Ok(Some(class)) => Ok(class),
        other => Err(Host::missing_class(thread, name, other.err())),
    }
}

/// The class that a field descriptor (or `V`) names, as the loader of `context` sees it. Access is not checked.
pub fn class_for_descriptor(
    thread: &mut Thread,
    context: ClassRef,
    descriptor: &[u8],
    cause: Cause,
) -> Result<ClassRef> {
    match descriptor {
        [b'L', name @ .., b';'] | name @ [b'[', ..] => {
            check_named_package(thread, context, name, cause)?;
            require_class(thread, context.definition().loader(), name, cause)
        }
        _ => Ok(meta::primitive_class(BasicType::from_descriptor(descriptor))),
    }
}

/// Defines a class. A handle in the current scope keeps it loaded.
pub fn define_class(thread: &mut Thread, loader: &Loader, definition: Definition<'_>) -> Result<ClassRef> {
    if CLASSES.lock().wants_unloading() {
        upward::ask_for_cycle(thread, "Metadata GC Threshold");
    }
    make_room_for_class(thread, definition.bytes.len())?;
    expect_more_classes(definition.bytes.len());
    let Definition { name, bytes, source, protection_domain, hidden, author } = definition;
    let fields =
        MirrorFields { protection_domain, class_data: hidden.as_ref().and_then(|hidden| hidden.class_data), author };
    let hidden = hidden.map(|Hidden { nest_host, strong, anonymous, .. }| jvm_loader::Hidden {
        nest_host: nest_host.map(|host| host.definition().clone()),
        strong,
        anonymous,
    });
    let definition = jvm_loader::Definition { name, bytes, source, hidden, token: &raw const fields as usize };
    Ok(ClassRef::of(&vm().registry.define(thread, loader, definition)?))
}

/// A thread that keeps defining classes gets the memory for them in large steps.
fn expect_more_classes(size: usize) {
    const STEP: usize = 512 << 10;
    /// About so many times the size of its file is allocated for a class.
    const GROWTH: usize = 4;
    thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });
    ALLOCATED.set(ALLOCATED.get() + GROWTH * size);
    if ALLOCATED.get() >= STEP {
        ALLOCATED.set(0);
        jvm_sys::allocator::grow_ahead(STEP);
    }
}

/// Enforces `-XX:MaxMetaspaceSize`. Classes that the boot loader finds by itself are never refused, so that the
/// library can still handle the error.
fn make_room_for_class(thread: &mut Thread, size: usize) -> Result<()> {
    let is_full = || flags().max_metadata().is_some_and(|limit| meta::metadata_used() + size > limit);
    for collect in [upward::collect_garbage, upward::collect_all_garbage] {
        if !is_full() {
            return Ok(());
        }
        collect(thread, "Metadata GC Threshold");
    }
    if is_full() { Err(throw::out_of_memory(thread, "Metaspace")) } else { Ok(()) }
}

/// The class of arrays of `component`.
#[inline]
pub fn array_class(thread: &mut Thread, component: ClassRef) -> Result<ClassRef> {
    match component.array_class() {
        Some(class) => Ok(class),
        None => Ok(ClassRef::of(&vm().registry.array_of(thread, component.definition())?)),
    }
}

/// JVMS §5.4.
pub fn link_class(thread: &mut Thread, class: ClassRef) -> Result<()> {
    thread.scope(|thread| vm().registry.link(thread, class.definition()))
}

/// The classes of whose preparation listeners are being told, each with the thread that tells them.
static ANNOUNCEMENTS: Mutex<Vec<(ClassRef, u64)>> = Mutex::new(Vec::new());
static ANNOUNCED: Condvar = Condvar::new();

/// No other thread initialises the class until `announce` returns, so a debugger can set its breakpoints first.
pub(super) fn announcing(thread: &mut Thread, class: ClassRef, announce: impl FnOnce(&mut Thread)) {
    let entry = (class, thread.id());
    ANNOUNCEMENTS.lock().push(entry);
    announce(thread);
    ANNOUNCEMENTS.lock().retain(|&other| other != entry);
    ANNOUNCED.notify_all();
}

/// JVMS §5.5. It returns at once if this thread is initialising the class.
#[inline]
pub fn initialize(thread: &mut Thread, class: ClassRef, cause: Cause) -> Result<()> {
    if class.is_initialized() {
        return Ok(());
    }
    thread.scope(|thread| {
        thread.mirror(class);
        if events::is_wanted(EventKind::ClassPrepared) {
            link_class(thread, class)?;
            let own = thread.id();
            let is_announced =
                |all: &mut Vec<(ClassRef, u64)>| all.iter().any(|it| it.1 != own && class.is_subtype_of(it.0));
            thread.aside(|| ANNOUNCED.wait_while(&mut ANNOUNCEMENTS.lock(), is_announced));
        }
        if let Some((_, first)) =
            release().initialized_after.iter().find(|it| it.0.as_bytes() == class.name() && class.is_boot())
        {
            KnownClass::new(first).initialize(thread)?;
        }
        vm().registry.initialize(thread, class.definition(), cause)
    })
}
