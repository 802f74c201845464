//! Classes, interfaces, array classes and primitive types.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_classfile::access::{ABSTRACT, INTERFACE, PUBLIC, STATIC};
use parking_lot::{Condvar, Mutex};

use crate::access::Nest;
use crate::flags::Flags;
use crate::handle::handle;
use crate::member::{Key, Members};
use crate::vtable::Slot;
use crate::{BasicType, Field, Hidden, Layout, Loader, Method, Module, ThreadId, names};

/// A class, interface, array class or primitive type.
#[derive(Clone)]
pub struct Class(pub(crate) Arc<ClassData>);
handle!(Class);

/// How far a class has come. Array classes and primitive types are initialised from the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// Defined, but not yet verified.
    Loaded,
    /// Verified and linked.
    Linked,
    /// Some thread is initialising it.
    Initializing,
    /// Ready for any use.
    Initialized,
    /// Its initialisation failed, for good.
    Failed,
}

pub(crate) struct ClassData {
    pub(crate) tag: AtomicUsize,
    pub(crate) name: Bytes,
    pub(crate) package_length: usize,
    pub(crate) kind: Kind,
    pub(crate) flags: Flags,
    pub(crate) loader: Loader,
    pub(crate) module: Module,
    pub(crate) superclass: Option<Class>,
    pub(crate) interfaces: Box<[Class]>,
    pub(crate) all_interfaces: Arc<[Class]>,
    /// The number of superclasses.
    pub(crate) depth: u16,
    /// The length of the longest chain of supertypes, interfaces included.
    pub(crate) height: u16,
    pub(crate) fields: Members,
    pub(crate) methods: Members,
    pub(crate) injected: Box<[(Box<str>, u32)]>,
    pub(crate) layout: Layout,
    pub(crate) vtable: Arc<[Slot]>,
    /// It is a subclass of `MagicAccessorImpl`, whose code is trusted to ignore access control.
    pub(crate) is_magic: bool,
    /// Its code is verified when it is linked.
    pub(crate) needs_verification: bool,
    pub(crate) life: Life,
}

pub(crate) enum Kind {
    Declared { file: ClassFile<Bytes>, source: Option<Arc<str>>, hidden: Option<Hidden>, original: Option<Box<Bytes>> },
    Array { component: Class },
    Primitive(BasicType),
}

/// The part of a class that changes.
#[derive(Default)]
pub(crate) struct Life {
    pub(crate) state: AtomicU8,
    /// The initialisation lock of JVMS §5.5, and the thread that is initialising the class.
    pub(crate) initializer: Mutex<Option<ThreadId>>,
    pub(crate) initialization_ended: Condvar,
    /// The array class with this component. Unloading breaks the cycle.
    pub(crate) array: Mutex<Option<Class>>,
    pub(crate) nest: OnceLock<Nest>,
    pub(crate) unloaded: AtomicBool,
}

impl Class {
    /// The name in internal form and modified UTF-8: `java/lang/String`, `[I`, `int`, or for a hidden class
    /// `a/B+0x0000000800c00400`.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.0.name
    }

    /// The name as `Class.getName` gives it: `java.lang.String`, `[I`, `int` or `a.B/0x0000000800c00400`.
    pub fn external_name(&self) -> String {
        let mut name = names::external(self.name());
        if let Some(plus) = name.rfind('+').filter(|_| self.element().is_hidden()) {
            name.replace_range(plus..=plus, "/");
        }
        name
    }

    /// The class file, unless this is an array class or a primitive type.
    #[inline]
    pub fn file(&self) -> Option<&ClassFile<Bytes>> {
        match &self.0.kind {
            Kind::Declared { file, .. } => Some(file),
            _ => None,
        }
    }

    /// The class file's bytes. Empty for an array class or a primitive type.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.file().map_or(&[], ClassFile::bytes)
    }

    /// The earlier form of the class file that [`Host::rewrite`](crate::Host::rewrite) asked to keep.
    pub fn original(&self) -> Option<&Bytes> {
        match &self.0.kind {
            Kind::Declared { original, .. } => original.as_deref(),
            _ => None,
        }
    }

    /// Where the class file came from, such as `jrt:/java.base`, if that is known.
    pub fn source(&self) -> Option<&str> {
        match &self.0.kind {
            Kind::Declared { source, .. } => source.as_deref(),
            _ => None,
        }
    }

    /// The defining loader. An array class has its element's.
    #[inline]
    pub fn loader(&self) -> &Loader {
        &self.0.loader
    }

    /// The run-time module. An array class has its element's, and primitive types are in `java.base`.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// The package in internal form. An array class has its element's. Empty for the unnamed package and primitives.
    pub fn package(&self) -> &[u8] {
        let element = self.element();
        &element.name()[..element.0.package_length]
    }

    /// The direct superclass, which is `Object` for interfaces and array classes.
    #[inline]
    pub fn superclass(&self) -> Option<&Class> {
        self.0.superclass.as_ref()
    }

    /// The direct superinterfaces, in the class file's order.
    pub fn interfaces(&self) -> &[Class] {
        &self.0.interfaces
    }

    /// Every superinterface, direct or not, once each.
    pub fn all_interfaces(&self) -> &[Class] {
        &self.0.all_interfaces
    }

    /// The component type, if this is an array class.
    #[inline]
    pub fn component(&self) -> Option<&Class> {
        match &self.0.kind {
            Kind::Array { component } => Some(component),
            _ => None,
        }
    }

    /// The innermost component of an array class, or else this class.
    pub fn element(&self) -> &Class {
        let mut element = self;
        while let Some(component) = element.component() {
            element = component;
        }
        element
    }

    /// The array class whose component this is, if it has been created.
    pub fn array_class(&self) -> Option<Class> {
        self.0.life.array.lock().clone()
    }

    /// Which primitive type this is, if it is one.
    #[inline]
    pub fn primitive(&self) -> Option<BasicType> {
        match self.0.kind {
            Kind::Primitive(basic) => Some(basic),
            _ => None,
        }
    }

    /// The class file's access flags. Array classes and primitive types are abstract and final, and as public as
    /// their element.
    pub fn access(&self) -> u16 {
        self.0.flags.0
    }

    /// Whether this is an interface.
    #[inline]
    pub fn is_interface(&self) -> bool {
        self.0.flags.any(INTERFACE)
    }

    /// Whether this is an array class.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.component().is_some()
    }

    /// Whether this is a hidden class.
    pub fn is_hidden(&self) -> bool {
        self.hidden().is_some()
    }

    /// The options that a hidden class was defined with.
    pub fn hidden(&self) -> Option<&Hidden> {
        match &self.0.kind {
            Kind::Declared { hidden, .. } => hidden.as_ref(),
            _ => None,
        }
    }

    /// Whether a value of this type may be assigned to `other`, by the rules of `checkcast`.
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        match (self.component(), other.component()) {
            _ if self == other => true,
            (Some(ours), Some(theirs)) => ours.is_subtype_of(theirs),
            _ if other.is_interface() => self.all_interfaces().contains(other),
            _ => self.is_subclass_of(other),
        }
    }

    /// Whether `other` is this class or one of its superclasses.
    pub fn is_subclass_of(&self, other: &Class) -> bool {
        self.ancestor(other.0.depth) == Some(other)
    }

    /// How far the class has come.
    #[inline]
    pub fn state(&self) -> State {
        match self.0.life.state.load(Ordering::Acquire) {
            0 => State::Loaded,
            1 => State::Linked,
            2 => State::Initializing,
            3 => State::Initialized,
            _ => State::Failed,
        }
    }

    /// The thread that is initialising the class right now.
    pub fn initializing_thread(&self) -> Option<ThreadId> {
        *self.0.life.initializer.lock()
    }

    /// The declared method at `index` in the class file.
    pub fn method(&self, index: usize) -> Option<Method> {
        (index < self.0.methods.all.len()).then(|| Method { class: self.clone(), index: index as u16 })
    }

    /// The declared field at `index` in the class file.
    pub fn field(&self, index: usize) -> Option<Field> {
        (index < self.0.fields.all.len()).then(|| Field { class: self.clone(), index: index as u16 })
    }

    /// The declared methods, in the class file's order.
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method> {
        (0..self.0.methods.all.len()).map(|index| Method { class: self.clone(), index: index as u16 })
    }

    /// The declared fields, in the class file's order. Injected fields are not among them.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> {
        (0..self.0.fields.all.len()).map(|index| Field { class: self.clone(), index: index as u16 })
    }

    /// Finds a method that this class itself declares.
    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Method> {
        self.declared_method(Key::new(name, descriptor))
    }

    /// Finds a field that this class itself declares.
    pub fn find_field(&self, name: &[u8], descriptor: &[u8]) -> Option<Field> {
        self.declared_field(Key::new(name, descriptor))
    }

    /// The sizes of instances and of the static area. For an array class, this describes only the header.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The offset of a field that [`Config::injected_fields`](crate::Config::injected_fields) added to this class or
    /// a superclass.
    pub fn injected_offset(&self, name: impl AsRef<[u8]>) -> Option<u32> {
        let mut injected = self.chain().flat_map(|class| &class.0.injected);
        injected.find(|field| field.0.as_bytes() == name.as_ref()).map(|field| field.1)
    }

    /// The method to run for each [`Method::vtable_index`], which may be abstract.
    ///
    /// It holds only methods that classes declare. Interfaces and array classes have `Object`'s.
    pub fn vtable(&self) -> impl ExactSizeIterator<Item = Method> {
        self.0.vtable.iter().map(|slot| slot.method(self))
    }

    /// The number of vtable slots.
    pub fn vtable_len(&self) -> usize {
        self.0.vtable.len()
    }

    /// This class and then its superclasses.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self), |class| class.superclass())
    }

    /// The class in the [`chain`](Self::chain) that has `depth` superclasses.
    pub(crate) fn ancestor(&self, depth: u16) -> Option<&Class> {
        self.chain().nth(self.0.depth.checked_sub(depth)?.into())
    }

    pub(crate) fn declared_method(&self, key: Key<'_>) -> Option<Method> {
        self.0.methods.find(self.bytes(), key).map(|index| Method { class: self.clone(), index })
    }

    pub(crate) fn declared_field(&self, key: Key<'_>) -> Option<Field> {
        self.0.fields.find(self.bytes(), key).map(|index| Field { class: self.clone(), index })
    }

    pub(crate) fn is_public(&self) -> bool {
        self.0.flags.any(PUBLIC)
    }

    pub(crate) fn has_polymorphic_methods(&self) -> bool {
        matches!(self.name(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
    }

    /// Whether it has an instance method with a body. An interface that does is initialised with its implementors.
    pub(crate) fn declares_concrete_method(&self) -> bool {
        self.0.methods.all.iter().any(|method| !method.flags.any(STATIC | ABSTRACT))
    }

    pub(crate) fn set_state(&self, state: State) {
        self.0.life.state.store(state as u8, Ordering::Release);
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.external_name())
    }
}
