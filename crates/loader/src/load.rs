//! Asking a loader for a class, and creating array classes (JVMS §5.3.1 to §5.3.3).

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use bytes::Bytes;
use jvm_classfile::access::{ABSTRACT, FINAL, PUBLIC};
use jvm_classfile::descriptor::MAX_DIMENSIONS;

use crate::class::{ClassData, Kind, Life};
use crate::define::{MAX_NAME_LENGTH, Request};
use crate::error::link_error;
use crate::flags::Flags;
use crate::loader::{Activity, Step};
use crate::member::Members;
use crate::{BasicType, Cause, Class, Event, Host, Layout, Loader, Module, Registry, State, names};

impl Registry {
    /// Loads the class or array class `name`, in internal form, with `loader` as its initiating loader.
    ///
    /// Gives `None` if there is no such class and the host threw nothing.
    ///
    /// # Errors
    /// What the host throws, or a `LinkageError` from defining or recording the class.
    pub fn load<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &[u8],
        cause: Cause,
    ) -> Result<Option<Class>, H::Error> {
        self.load_for(host, loader, name, cause, None)
    }

    /// The class that `loader` is recorded as an initiating loader of, or an existing array class of one.
    pub fn find_loaded(&self, loader: &Loader, name: &[u8]) -> Option<Class> {
        let loader = self.acting_for(loader);
        let (dimensions, descriptor) = names::split_array(name);
        let element = match names::class_of_descriptor(descriptor) {
            _ if dimensions == 0 => return loader.recorded(name),
            Some(element) => loader.recorded(element)?,
            None => self.primitive_element(descriptor)?.clone(),
        };
        (0..dimensions).try_fold(element, |class, _| class.array_class())
    }

    /// The array class whose component is `component`.
    ///
    /// # Errors
    /// `IllegalArgumentException` for `void`, or past 255 dimensions.
    pub fn array_of<H: Host>(&self, host: &mut H, component: &Class) -> Result<Class, H::Error> {
        if let Some(array) = component.array_class() {
            return Ok(array);
        }
        if component.primitive() == Some(BasicType::Void) {
            return Err(host.raise(link_error!(IllegalArgument, "There are no arrays of void")));
        }
        if names::split_array(component.name()).0 >= MAX_DIMENSIONS {
            return Err(host.raise(link_error!(IllegalArgument, "Array has too many dimensions")));
        }
        let mut supertype = |name: &[u8]| self.require(host, &self.boot, name, Cause::Supertype, None);
        let object = supertype(names::OBJECT)?;
        let interfaces = [supertype(b"java/lang/Cloneable")?, supertype(b"java/io/Serializable")?];
        let array = Class::new_array(component, object, interfaces);
        host.class_created(&array, 0)?;
        let winner = component.0.life.array.lock().get_or_insert_with(|| array.clone()).clone();
        if winner == array {
            host.class_defined(&array)?;
        }
        Ok(winner)
    }

    /// Loads a class that must exist.
    pub(crate) fn require<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &[u8],
        cause: Cause,
        requester: Option<&[u8]>,
    ) -> Result<Class, H::Error> {
        match self.load_for(host, loader, name, cause, requester) {
            Ok(Some(class)) => Ok(class),
            Ok(None) => Err(host.missing_class(name, None)),
            Err(error) => Err(host.missing_class(name, Some(error))),
        }
    }

    fn load_for<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &[u8],
        cause: Cause,
        requester: Option<&[u8]>,
    ) -> Result<Option<Class>, H::Error> {
        let loader = self.acting_for(loader);
        let (dimensions, descriptor) = names::split_array(name);
        if dimensions == 0 {
            return self.load_declared(host, loader, name, cause, requester);
        }
        let element = match names::class_of_descriptor(descriptor) {
            _ if dimensions > MAX_DIMENSIONS => None,
            Some(element) => self.load_declared(host, loader, element, cause, requester)?,
            None => self.primitive_element(descriptor).cloned(),
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| self.array_of(host, &class))).transpose()
    }

    fn load_declared<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &[u8],
        cause: Cause,
        requester: Option<&[u8]>,
    ) -> Result<Option<Class>, H::Error> {
        if let Some(class) = loader.recorded(name) {
            return Ok(Some(class));
        }
        if name.is_empty() || name.starts_with(b"[") || name.len() > MAX_NAME_LENGTH {
            return Ok(None);
        }
        let thread = host.thread();
        self.emit(Event::LoadStarted { thread, loader, name, cause, requester });
        let result = match loader.activity(name, thread) {
            Activity::Own => Err(host.raise(link_error!(ClassCircularity, "{}", names::text(name)))),
            _ if loader.is_boot() => self.load_boot(host, name),
            _ if !loader.0.options.parallel_capable => {
                host.with_loader_lock(loader, |host| self.ask_serially(host, loader, name))
            }
            Activity::Others(Some(supertype)) => {
                self.look_for_cycle(host, loader, name, supertype).and_then(|()| match loader.recorded(name) {
                    None => self.ask(host, loader, name),
                    class => Ok(class),
                })
            }
            _ => self.ask(host, loader, name),
        };
        let class = result.as_ref().ok().and_then(Option::as_ref);
        self.emit(Event::LoadEnded { thread, loader, name, cause, class });
        result
    }

    /// JVMS §5.3.1. Threads do not wait for each other's supertypes, which could deadlock; the first to finish wins.
    fn load_boot<H: Host>(&self, host: &mut H, name: &[u8]) -> Result<Option<Class>, H::Error> {
        let (prepared, found) = self.find_prepared(name).unzip();
        let found = found.map_or_else(|| self.find_boot_class(name), |found| Ok(Some(found)));
        let Some(found) = found.map_err(|error| host.raise(error))? else { return Ok(None) };
        let request = Request { prepared, ..Request::of_boot(&self.boot, name, found.source, found.module) };
        self.derive(host, &request, found.bytes).map(Some)
    }

    /// Another thread is loading a supertype of `name`, and asking the loader would wait for it. If the supertypes
    /// form a cycle, that thread may in turn be waiting for this one. Following them here finds the cycle first.
    #[cold]
    fn look_for_cycle<H: Host>(
        &self,
        host: &mut H,
        loader: &Loader,
        name: &[u8],
        supertype: Bytes,
    ) -> Result<(), H::Error> {
        self.load_supertype(host, loader, &Bytes::copy_from_slice(name), &supertype, |_| supertype.clone()).map(drop)
    }

    /// Asks a loader that is not parallel capable, in its monitor.
    fn ask_serially<H: Host>(&self, host: &mut H, loader: &Loader, name: &[u8]) -> Result<Option<Class>, H::Error> {
        if let Activity::Others(Some(supertype)) = loader.activity(name, host.thread()) {
            self.look_for_cycle(host, loader, name, supertype)?;
        }
        loop {
            if let Some(class) = loader.recorded(name) {
                return Ok(Some(class));
            }
            let is_contested = matches!(loader.activity(name, host.thread()), Activity::Others(_));
            if !is_contested || !host.give_way(loader, || loader.wait_for(name))? {
                break;
            }
        }
        let _asking = loader.begin(host, &Bytes::copy_from_slice(name), Step::Asking);
        self.ask(host, loader, name)
    }

    /// JVMS §5.3.2
    fn ask<H: Host>(&self, host: &mut H, loader: &Loader, name: &[u8]) -> Result<Option<Class>, H::Error> {
        let Some(class) = host.load_class(loader, name)?.filter(|class| class.name() == name) else { return Ok(None) };
        if class.file().is_none() || class.is_hidden() {
            return Ok(None);
        }
        if class.loader() != loader {
            if !loader.descends_from(class.loader()) {
                host.class_initiated(loader, &class)?;
            }
            self.record(loader, &class).map_err(|error| host.raise(error))?;
        }
        Ok(Some(class))
    }

    /// The loader that loads for `loader`: a reflection loader's parent, or else itself.
    fn acting_for<'a>(&'a self, loader: &'a Loader) -> &'a Loader {
        if loader.0.options.reflection { loader.parent().unwrap_or(&self.boot) } else { loader }
    }

    fn primitive_element(&self, descriptor: &[u8]) -> Option<&Class> {
        let basic = BasicType::from_descriptor(descriptor);
        (descriptor.len() == 1 && !matches!(basic, BasicType::Reference | BasicType::Void))
            .then(|| self.primitive(basic))
    }
}

impl Class {
    pub(crate) fn new_primitive(basic: BasicType, boot: &Loader, java_base: &Module) -> Class {
        Class(Arc::new(synthetic(basic.java_name().into(), Kind::Primitive(basic), true, boot, java_base)))
    }

    fn new_array(component: &Class, object: Class, interfaces: [Class; 2]) -> Class {
        let name = match component.primitive() {
            Some(basic) => vec![b'[', basic.letter()],
            None if component.is_array() => [b"[", component.name()].concat(),
            None => [b"[L", component.name(), b";"].concat(),
        };
        let kind = Kind::Array { component: component.clone() };
        Class(Arc::new(ClassData {
            all_interfaces: interfaces.clone().into(),
            interfaces: interfaces.into(),
            depth: 1,
            layout: object.layout().clone(),
            vtable: object.0.vtable.clone(),
            superclass: Some(object),
            ..synthetic(name.into(), kind, component.is_public(), component.loader(), component.module())
        }))
    }
}

/// A class without a class file, supertypes or members.
fn synthetic(name: Bytes, kind: Kind, public: bool, loader: &Loader, module: &Module) -> ClassData {
    ClassData {
        tag: AtomicUsize::new(0),
        name,
        package_length: 0,
        kind,
        flags: Flags(ABSTRACT | FINAL | if public { PUBLIC } else { 0 }),
        loader: loader.clone(),
        module: module.clone(),
        superclass: None,
        interfaces: Box::default(),
        all_interfaces: Arc::default(),
        depth: 0,
        height: 0,
        fields: Members::default(),
        methods: Members::default(),
        injected: Box::default(),
        layout: Layout::default(),
        vtable: Arc::default(),
        is_magic: false,
        needs_verification: false,
        life: Life { state: (State::Initialized as u8).into(), ..Life::default() },
    }
}
