//! What the class registry asks of a Java thread.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_classfile::{Constant, mutf8};
use jvm_loader::{Host, LinkError, Loader, Module, Rewritten, ThreadId};

use crate::backtrace::{BACKTRACE, DEPTH};
use crate::define::MirrorFields;
use crate::exceptions::{CLASS_NOT_FOUND, ERROR, EXCEPTION_IN_INITIALIZER, NO_CLASS_DEF_FOUND};
use crate::known::CLASS_LOADER;
use crate::lifecycle::NAME;
use crate::redefine::Loading;
use crate::witness::Reason;
use crate::{ClassRef, KnownClass, KnownMethod, Local, Obj, Result, Thread, Thrown, vm};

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
        if vm().primordial.get().is_none() {
            crate::boot::fail(&format!("{}: {}", error.kind.class_name(), error.message));
        }
        self.throw_link_error(error)
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<jvm_loader::Class>> {
        let Some(object) = self.loader_object(loader).map(|object| self.local(object)) else { return Ok(None) };
        let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let dotted = self.new_string_mutf8(&dotted)?;
        let mirror = LOAD_CLASS.call(self, &[object.into(), dotted.into()])?.object();
        Ok(mirror.map(|mirror| self.class_in(mirror).definition().clone()))
    }

    fn with_loader_lock<R>(&mut self, loader: &Loader, work: impl FnOnce(&mut Thread) -> Result<R>) -> Result<R> {
        let Some(object) = self.loader_object(loader).map(|object| self.local(object)) else { return work(self) };
        self.pinning(|thread| thread.monitor_enter(object));
        let outcome = work(self);
        self.monitor_exit(object).and(outcome)
    }

    /// A loader that is not parallel capable avoids deadlock by waiting on its own monitor, until it is notified here.
    fn give_way(&mut self, loader: &Loader, wait: impl FnOnce()) -> Result<bool> {
        let object = self.loader_object(loader).filter(|_| vm().options.release.waits_for_serial_loaders);
        let Some(object) = object.map(|object| self.local(object)) else { return Ok(false) };
        self.notify(object, true)?;
        let mut entries = 0;
        while self.holds_lock(self.obj(object)) {
            self.monitor_exit(object)?;
            entries += 1;
        }
        self.parked(wait);
        for _ in 0..entries {
            self.monitor_enter(object);
        }
        Ok(true)
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<Thrown>) -> Thrown {
        let (reason, name) = (Reason::Missing { name }, mutf8::to_string_lossy(name));
        if vm().primordial.get().is_none() {
            crate::boot::fail(&format!("java/lang/NoClassDefFoundError: {name}"));
        }
        let not_found = self.catch(&CLASS_NOT_FOUND);
        cause
            .filter(|_| not_found.is_none())
            .unwrap_or_else(|| self.throw_caused(&NO_CLASS_DEF_FOUND, &name, not_found).because(self, reason))
    }

    fn rewrite(&mut self, loader: &Loader, name: Option<&[u8]>, token: usize, bytes: Bytes) -> Rewritten {
        // SAFETY: a token is zero, or points into the frame of the `define_class` that is running.
        let protection_domain = unsafe { (token as *const MirrorFields).as_ref() }.and_then(|f| f.protection_domain);
        let rewritten = vm().services.transform(self, Loading { loader, name, protection_domain }, bytes.clone());
        if rewritten.bytes.as_ptr() != bytes.as_ptr() && rewritten.bytes != bytes {
            crate::archive::archive().inspect(|archive| archive.class_rewritten(&rewritten.bytes));
        }
        rewritten
    }

    fn class_created(&mut self, class: &jvm_loader::Class, token: usize) -> Result<()> {
        // SAFETY: a token is zero, or points into the frame of the `define_class` that is running.
        let fields = unsafe { (token as *const MirrorFields).as_ref() }.copied();
        let class = self.create_class(class, fields)?;
        self.check_supertype_packages(class)
    }

    fn class_defined(&mut self, definition: &jvm_loader::Class) -> Result<()> {
        let class = ClassRef::of(definition);
        class.published.store(true, Ordering::Relaxed);
        if let Some(component) = class.component() {
            component.array.store(class.address() as u32, Ordering::Release);
        } else if definition.hidden().is_none_or(|hidden| hidden.strong) {
            self.class_initiated(definition.loader(), definition)?;
        }
        Ok(())
    }

    /// The loader object's list of classes is what keeps them alive.
    fn class_initiated(&mut self, loader: &Loader, class: &jvm_loader::Class) -> Result<()> {
        let class = ClassRef::of(class);
        if let Some(loader) = self.loader_object(loader).filter(|_| !class.is_permanent()) {
            let arguments = [self.local(loader).into(), self.mirror(class).into()];
            ADD_CLASS.call(self, &arguments)?;
        }
        Ok(())
    }

    fn verify(&mut self, class: &jvm_loader::Class) -> Result<()> {
        self.verify_class(ClassRef::of(class))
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
                _ => self.scope(|thread| thread.resolve_constant(class, constant).map(|value| value.word(thread)))?,
            };
            // SAFETY: the format check has matched the constant's type to the field's.
            unsafe { self.mirror_obj(class).store_word(field.offset(), field.basic_type(), word) };
        }
        Ok(())
    }

    fn run_initializer(&mut self, class: &jvm_loader::Class) -> Result<()> {
        let initializer = ClassRef::of(class).declared_method(b"<clinit>", b"()V").filter(|method| method.is_static());
        let Some(Err(thrown)) = initializer.map(|method| self.call(method, &[])) else { return Ok(()) };
        self.remember_initialization_failure(ClassRef::of(class));
        if self.exception().is_some_and(|exception| ERROR.has_instance(exception)) {
            return Err(thrown);
        }
        let cause = self.take_exception();
        Err(self.throw_built(|thread| WRAP_INITIALIZER_ERROR.construct(thread, &[cause.into()])))
    }

    fn initialization_ended(&mut self, class: &jvm_loader::Class, error: Option<&Thrown>) {
        let class = ClassRef::of(class);
        if error.is_none() {
            class.initialized.store(true, Ordering::Release);
        } else if class.linkage.lock().initialization_error.is_none() {
            self.remember_initialization_failure(class);
        }
    }

    fn initialization_failed_earlier(&mut self, class: &jvm_loader::Class) -> Thrown {
        let class = ClassRef::of(class);
        let cause = class.linkage.lock().initialization_error.as_ref().and_then(|error| error.local(self));
        self.throw_caused(&NO_CLASS_DEF_FOUND, &format!("Could not initialize class {class:?}"), cause)
            .because(self, Reason::Erroneous { class })
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.parked(wait)
    }

    fn dismiss(&mut self, error: Thrown) -> Result<String> {
        if self.exception().is_some_and(|exception| VIRTUAL_MACHINE_ERROR.has_instance(exception)) {
            return Err(error);
        }
        Ok(self.take_exception().map(|exception| self.describe(exception)).unwrap_or_default())
    }

    fn check_stack(&mut self) -> Result<()> {
        Thread::check_stack(self)
    }

    fn module_hash(&mut self, module: &Module) -> u32 {
        self.module_object(module).map_or(0, |object| self.identity_hash(object) as u32)
    }
}

impl Thread {
    /// Keeps a stand-in for the pending exception, as the cause of later `NoClassDefFoundError`s. Like HotSpot's, it has
    /// only the text and the stack, so that it holds on to none of the application's objects.
    fn remember_initialization_failure(&mut self, class: ClassRef) {
        let Some(original) = self.take_exception() else { return };
        // With no room for one, the error that says so serves.
        let is_exhaustion = VIRTUAL_MACHINE_ERROR.has_instance(self.obj(original));
        if let Some(kept) = self.stand_in_for(original).ok().or(is_exhaustion.then_some(original)) {
            class.linkage.lock().initialization_error = Some(crate::Global::weak(Some(self.obj(kept))));
        }
        self.throw(original);
    }

    fn stand_in_for(&mut self, original: Local) -> Result<Local> {
        let thread =
            self.current_object().and_then(|thread| thread.get_ref(&NAME)).map(Obj::to_text).unwrap_or_default();
        let message = self.new_string(&format!("Exception {} [in thread \"{thread}\"]", self.describe(original)))?;
        let class = EXCEPTION_IN_INITIALIZER.load(self)?;
        let stand_in = self.new_exception(class, Some(message), None)?;
        self.set_field(stand_in, &BACKTRACE, self.field(original, &BACKTRACE));
        self.obj(stand_in).set(&DEPTH, self.obj(original).get(&DEPTH));
        Ok(stand_in)
    }
}
