//! What the class registry asks of a Java thread.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_classfile::{Constant, mutf8};
use jvm_loader::{Host, LinkError, Loader, Module, Rewritten, ThreadId};

use super::archive::archive;
use super::constants::linkage;
use super::create::{MirrorFields, create_class};
use super::define::announcing;
use super::event_classes::{is_event_class, with_event_members};
use super::loaders::{loader_object, module_object};
use super::package_access::check_supertype_packages;
use super::resolve::resolve_constant;
use super::verify::verify_class;
use crate::base::fail_to_boot;
use crate::events::{self, EventKind, Why};
use crate::memory::{BACKTRACE, DEPTH};
use crate::meta::{CLASS_LOADER, MIRROR_CLASS};
use crate::thread::NAME;
use crate::throw::{CLASS_NOT_FOUND, ERROR, EXCEPTION_IN_INITIALIZER, NO_CLASS_DEF_FOUND};
use crate::{
    ClassRef, KnownClass, KnownMethod, Load, Local, Obj, Result, Thread, Thrown, call, emit, memory, release, sync,
    throw,
};

static LOAD_CLASS: KnownMethod = KnownMethod::new(&CLASS_LOADER, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

static ADD_CLASS: KnownMethod = KnownMethod::new(&CLASS_LOADER, "addClass", "(Ljava/lang/Class;)V");

static WRAP_INITIALIZER_ERROR: KnownMethod =
    KnownMethod::new(&EXCEPTION_IN_INITIALIZER, "<init>", "(Ljava/lang/Throwable;)V");

static VIRTUAL_MACHINE_ERROR: KnownClass = KnownClass::new("java/lang/VirtualMachineError");

impl Host for Thread {
    type Error = Thrown;

    fn thread(&self) -> ThreadId {
        ThreadId(self.id)
    }

    fn raise(&mut self, error: LinkError) -> Thrown {
        if MIRROR_CLASS.get().is_none() {
            fail_to_boot(&format!("{}: {}", error.kind.class_name(), error.message));
        }
        throw::link_error(self, error)
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<jvm_loader::Class>> {
        let Some(object) = loader_object(self, loader).map(|object| self.local(object)) else { return Ok(None) };
        let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let dotted = memory::new_string_mutf8(self, &dotted)?;
        let mirror = LOAD_CLASS.call(self, &[object.into(), dotted.into()])?.object();
        Ok(mirror.map(|mirror| self.class_in(mirror).definition().clone()))
    }

    fn with_loader_lock<R>(&mut self, loader: &Loader, work: impl FnOnce(&mut Thread) -> Result<R>) -> Result<R> {
        let Some(object) = loader_object(self, loader).map(|object| self.local(object)) else {
            return work(self);
        };
        sync::monitor_enter(self, object);
        let outcome = work(self);
        sync::monitor_exit(self, object).and(outcome)
    }

    /// A loader that is not parallel capable avoids deadlock by waiting on its own monitor, until it is notified here.
    fn give_way(&mut self, loader: &Loader, wait: impl FnOnce()) -> Result<bool> {
        let object = loader_object(self, loader).filter(|_| release().waits_for_serial_loaders);
        let Some(object) = object.map(|object| self.local(object)) else { return Ok(false) };
        sync::notify(self, object, true)?;
        let mut entries = 0;
        while self.holds_lock(self.obj(object)) {
            sync::monitor_exit(self, object)?;
            entries += 1;
        }
        self.aside(wait);
        for _ in 0..entries {
            sync::monitor_enter(self, object);
        }
        Ok(true)
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<Thrown>) -> Thrown {
        let (reason, name) = (Why::Missing { name }, mutf8::to_string_lossy(name));
        if MIRROR_CLASS.get().is_none() {
            fail_to_boot(&format!("java/lang/NoClassDefFoundError: {name}"));
        }
        let not_found = self.catch(&CLASS_NOT_FOUND);
        cause
            .filter(|_| not_found.is_none())
            .unwrap_or_else(|| throw::because(throw::caused(self, &NO_CLASS_DEF_FOUND, &name, not_found), self, reason))
    }

    fn rewrite(&mut self, loader: &Loader, name: Option<&[u8]>, token: usize, bytes: Bytes) -> Rewritten {
        // SAFETY: a token is zero, or points into the frame of the `define_class` that is running.
        let protection_domain = unsafe { (token as *const MirrorFields).as_ref() }.and_then(|f| f.protection_domain);
        let mut rewritten = Rewritten { bytes: bytes.clone(), original: None };
        emit!(ClassFile { thread: self, loader, name, protection_domain, file: &mut rewritten });
        if rewritten.bytes.as_ptr() != bytes.as_ptr() && rewritten.bytes != bytes {
            archive().inspect(|archive| archive.class_rewritten(&rewritten.bytes));
        }
        rewritten
    }

    fn extend(&mut self, superclass: &jvm_loader::Class, bytes: &[u8]) -> Option<Bytes> {
        with_event_members(superclass, bytes)
    }

    fn is_well_formed(&mut self, bytes: &Bytes) -> bool {
        archive().is_some_and(|archive| archive.is_well_formed(bytes))
    }

    fn class_created(&mut self, class: &jvm_loader::Class, token: usize) -> Result<()> {
        // SAFETY: a token is zero, or points into the frame of the `define_class` that is running.
        let fields = unsafe { (token as *const MirrorFields).as_ref() }.copied();
        let class = create_class(self, class, fields)?;
        check_supertype_packages(self, class)
    }

    fn class_defined(&mut self, definition: &jvm_loader::Class) -> Result<()> {
        let class = ClassRef::of(definition);
        class.published.store(true, Ordering::Release);
        if let Some(component) = class.component() {
            component.array.store(class.compact(), Ordering::Release);
            component.note_change();
        } else if definition.hidden().is_none_or(|hidden| hidden.strong) {
            self.class_initiated(definition.loader(), definition)?;
        }
        if !class.is_array() {
            emit!(ClassLoaded { thread: self, class });
        }
        Ok(())
    }

    fn class_linked(&mut self, class: &jvm_loader::Class, publish: impl FnOnce() -> bool) {
        if !events::is_wanted(EventKind::ClassPrepared) || class.file().is_none() {
            publish();
            return;
        }
        announcing(self, ClassRef::of(class), |thread| {
            if publish() {
                // Initialisation prepares it again, and reports a failure then.
                if thread.prepare(class).is_err() {
                    thread.clear_exception();
                }
                emit!(ClassPrepared { thread, class: ClassRef::of(class) });
            }
        });
    }

    /// The loader object's list of classes is what keeps them alive.
    fn class_initiated(&mut self, loader: &Loader, class: &jvm_loader::Class) -> Result<()> {
        let class = ClassRef::of(class);
        if let Some(loader) = loader_object(self, loader).filter(|_| !class.is_permanent()) {
            let arguments = [self.local(loader).into(), self.mirror(class).into()];
            ADD_CLASS.call(self, &arguments)?;
        }
        Ok(())
    }

    fn verify(&mut self, class: &jvm_loader::Class) -> Result<()> {
        verify_class(self, ClassRef::of(class))
    }

    fn prepare(&mut self, class: &jvm_loader::Class) -> Result<()> {
        let class = ClassRef::of(class);
        let Some(file) = class.file() else { return Ok(()) };
        for (index, member) in file.fields().enumerate() {
            let Some(constant) = member.constant_value() else { continue };
            let Some(field) = class.field(index).filter(|field| field.is_static()) else { continue };
            let word = match file.pool().get(constant) {
                Ok(Constant::Integer(value)) => value as u64,
                Ok(Constant::Long(value)) => value as u64,
                Ok(Constant::Float(value)) => value.to_bits().into(),
                Ok(Constant::Double(value)) => value.to_bits(),
                _ => self.scope(|thread| resolve_constant(thread, class, constant).map(|value| value.word(thread)))?,
            };
            // SAFETY: the format check has matched the constant's type to the field's.
            unsafe { self.mirror_obj(class).store_field(field, word) };
        }
        Ok(())
    }

    fn run_initializer(&mut self, class: &jvm_loader::Class) -> Result<()> {
        let initializer = ClassRef::of(class).present_method(b"<clinit>", b"()V").filter(|method| method.is_static());
        let is_event = is_event_class(class);
        let announce = |thread: &mut Thread| {
            if is_event {
                emit!(EventClassInitializing { thread, class: ClassRef::of(class) });
            }
        };
        announce(self);
        let Some(Err(thrown)) = initializer.map(|method| call::exactly(self, method, &[])) else {
            announce(self);
            return Ok(());
        };
        remember_initialization_failure(self, ClassRef::of(class));
        if self.exception().is_some_and(|exception| exception.is_a(&ERROR)) {
            return Err(thrown);
        }
        let cause = self.take_exception();
        Err(throw::built(self, |thread| WRAP_INITIALIZER_ERROR.construct(thread, &[cause.into()])))
    }

    fn initialization_ended(&mut self, class: &jvm_loader::Class, error: Option<&Thrown>) {
        let class = ClassRef::of(class);
        if error.is_none() {
            class.initialized.store(true, Ordering::Release);
        } else if linkage(&class).initialization_error.is_none() {
            remember_initialization_failure(self, class);
        }
    }

    fn initialization_failed_earlier(&mut self, class: &jvm_loader::Class) -> Thrown {
        let class = ClassRef::of(class);
        let cause = linkage(&class).initialization_error.as_ref().and_then(|error| self.local_of(error));
        throw::because(
            throw::caused(self, &NO_CLASS_DEF_FOUND, &format!("Could not initialize class {class:?}"), cause),
            self,
            Why::Erroneous { class },
        )
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.aside(wait)
    }

    fn dismiss(&mut self, error: Thrown) -> Result<String> {
        if self.exception().is_some_and(|exception| exception.is_a(&VIRTUAL_MACHINE_ERROR)) {
            return Err(error);
        }
        Ok(self.take_exception().map(|exception| self.describe(exception)).unwrap_or_default())
    }

    fn check_stack(&mut self) -> Result<()> {
        throw::check_stack(self)
    }

    fn module_hash(&mut self, module: &Module) -> u32 {
        module_object(self, module).map_or(0, |object| self.identity_hash(object) as u32)
    }
}

/// Keeps a stand-in for the pending exception, as the cause of later `NoClassDefFoundError`s from JDK 17 on. Like
/// HotSpot's, it has only the text and the stack, so that it holds on to none of the application's objects.
fn remember_initialization_failure(thread: &mut Thread, class: ClassRef) {
    if release().feature < 17 {
        return;
    }
    let Some(original) = thread.take_exception() else { return };
    // With no room for one, the error that says so serves.
    let is_exhaustion = thread.obj(original).is_a(&VIRTUAL_MACHINE_ERROR);
    if let Some(kept) = stand_in_for(thread, original).ok().or(is_exhaustion.then_some(original)) {
        linkage(&class).initialization_error = Some(crate::Global::weak(Some(thread.obj(kept))));
    }
    thread.throw(original);
}

fn stand_in_for(thread: &mut Thread, original: Local) -> Result<Local> {
    let name = thread.current_object().and_then(|thread| thread.get_ref(&NAME)).map(Obj::to_text).unwrap_or_default();
    let message =
        memory::new_string(thread, &format!("Exception {} [in thread \"{name}\"]", thread.describe(original)))?;
    let class = EXCEPTION_IN_INITIALIZER.load(thread)?;
    let stand_in = call::new_exception(thread, class, Some(message), None)?;
    thread.set_field(stand_in, &BACKTRACE, thread.field(original, &BACKTRACE));
    thread.obj(stand_in).set(&DEPTH, thread.obj(original).get(&DEPTH));
    Ok(stand_in)
}
