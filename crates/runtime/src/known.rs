//! Library classes, fields and methods that the VM names. Each is a `static` that looks itself up on first use.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::boot::injected_type;
use crate::exceptions::NO_SUCH_METHOD_ERROR;
use crate::release::{Substitute, release};
use crate::{BasicType, Cause, ClassRef, Local, MethodRef, Obj, Primitive, Result, Thread, Value, vm};

/// A class of the boot loader, by the name that it has in JDK 17.
pub struct KnownClass {
    name: &'static str,
    address: AtomicU32,
}

/// The type parameter of a [`KnownField`] that holds a reference.
pub enum Reference {}

/// A field of a boot class, declared or injected by the VM. The first use checks `T` against the field's type.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    /// The offset, and in the high half the class that an object must be an instance of.
    resolved: AtomicU64,
    _type: PhantomData<fn() -> T>,
}

pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    address: AtomicU32,
}

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");
pub static MODULE: KnownClass = KnownClass::new("java/lang/Module");
pub static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
pub(crate) static THREAD_GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
pub static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");

pub(crate) static THREAD_HOLDER: KnownField<Reference> = KnownField::new(&THREAD, "holder");

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, address: AtomicU32::new(0) }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    fn actual_name(&self) -> &'static [u8] {
        release().class_name(self.name).as_bytes()
    }

    /// The class, if it has been loaded.
    #[inline]
    pub fn loaded(&self) -> Option<ClassRef> {
        // SAFETY: boot classes that have names are never unloaded.
        unsafe { ClassRef::from_address(self.address.load(Ordering::Acquire) as usize) }.or_else(|| self.find())
    }

    #[cold]
    fn find(&self) -> Option<ClassRef> {
        let registry = &vm().registry;
        let class = ClassRef::of(&registry.find_loaded(registry.boot_loader(), self.actual_name())?);
        self.address.store(class.address() as u32, Ordering::Release);
        Some(class)
    }

    #[inline]
    pub fn load(&self, thread: &mut Thread) -> Result<ClassRef> {
        self.loaded()
            .map_or_else(|| thread.require_class(vm().registry.boot_loader(), self.actual_name(), Cause::Vm), Ok)
    }

    #[inline]
    pub fn initialize(&self, thread: &mut Thread) -> Result<ClassRef> {
        let class = self.load(thread)?;
        thread.initialize(class, Cause::Vm).map(|()| class)
    }

    /// Whether `object` is an instance. It loads nothing.
    pub fn has_instance(&self, object: Obj<'_>) -> bool {
        self.loaded().is_some_and(|class| object.is_instance_of(class))
    }

    /// Allocates an instance without running a constructor.
    pub fn allocate(&self, thread: &mut Thread) -> Result<Local> {
        let class = self.initialize(thread)?;
        thread.new_object(class)
    }
}

/// What a [`KnownField`] can be read as. `()` is for a field of which only the offset is wanted.
pub trait FieldType {
    fn fits(declared: BasicType) -> bool;
}

impl<T: Primitive> FieldType for T {
    fn fits(declared: BasicType) -> bool {
        declared == T::TYPE
    }
}

impl FieldType for Reference {
    fn fits(declared: BasicType) -> bool {
        declared == BasicType::Reference
    }
}

impl FieldType for () {
    fn fits(_: BasicType) -> bool {
        true
    }
}

impl<T: FieldType> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> KnownField<T> {
        KnownField { class, name, resolved: AtomicU64::new(0), _type: PhantomData }
    }

    /// The offset in an instance, or in the mirror. The class must have been loaded.
    #[inline]
    pub fn offset(&self) -> usize {
        self.resolved() as u32 as usize
    }

    /// The object that has the field, and the offset there. It is `object` itself, unless that is a thread which keeps
    /// the field in its holder.
    #[inline]
    pub(crate) fn place_in<'t>(&self, object: Obj<'t>) -> (Obj<'t>, usize) {
        let resolved = self.resolved();
        // SAFETY: the high half is zero or a boot class.
        let has_field = match unsafe { ClassRef::from_address((resolved >> 32) as usize) } {
            Some(class) => object.is_instance_of(class),
            None => self.class.loaded().is_some_and(|class| class.mirror() == object.ptr()),
        };
        if has_field { (object, resolved as u32 as usize) } else { self.place_in_holder(object) }
    }

    #[inline(never)]
    fn place_in_holder<'t>(&self, object: Obj<'t>) -> (Obj<'t>, usize) {
        let has_holder = release().thread_holder.is_some() && THREAD.has_instance(object);
        match has_holder.then(|| object.get_ref(&THREAD_HOLDER)).flatten() {
            Some(holder) => self.place_in(holder),
            None => panic!("a {:?} has no field {}.{}", object.class(), self.class.name, self.name),
        }
    }

    #[inline]
    fn resolved(&self) -> u64 {
        match self.resolved.load(Ordering::Relaxed) {
            0 => self.resolve(),
            resolved => resolved,
        }
    }

    #[cold]
    fn resolve(&self) -> u64 {
        let thread_holder = release().thread_holder.filter(|_| std::ptr::eq(self.class, &THREAD));
        let resolved = [self.class].into_iter().chain(thread_holder).filter_map(KnownClass::loaded).find_map(|class| {
            let holder = (class.address() as u64) << 32;
            match class.definition().injected_offset(self.name) {
                Some(offset) => Some((holder | u64::from(offset), injected_type(self.name)?)),
                None => {
                    let field = class.declared_field(self.name.as_bytes())?;
                    Some((field.offset() as u64 | if field.is_static() { 0 } else { holder }, field.basic_type()))
                }
            }
        });
        let (resolved, declared) =
            resolved.unwrap_or_else(|| panic!("the class library lacks {}.{}", self.class.name, self.name));
        assert!(T::fits(declared), "{}.{} is a {declared:?}", self.class.name, self.name);
        self.resolved.store(resolved, Ordering::Relaxed);
        resolved
    }
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { class, name, descriptor, address: AtomicU32::new(0) }
    }

    /// The method, which the class must declare. It initialises the class.
    pub fn get(&self, thread: &mut Thread) -> Result<MethodRef> {
        let class = self.class.initialize(thread)?;
        // SAFETY: the word is zero or a method of a boot class.
        if let Some(method) = unsafe { MethodRef::from_address(self.address.load(Ordering::Acquire) as usize) } {
            return Ok(method);
        }
        let Some(method) = class.declared_method(self.name.as_bytes(), self.descriptor.as_bytes()) else {
            return Err(thread.throw_new(&NO_SUCH_METHOD_ERROR, &format!("{class:?}.{}{}", self.name, self.descriptor)));
        };
        self.address.store(method.address() as u32, Ordering::Release);
        Ok(method)
    }

    /// Calls it. An instance method is dispatched on the first argument.
    pub fn call(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        if let Some(substitute) = self.substitute() {
            return substitute(thread, arguments);
        }
        let method = self.get(thread)?;
        thread.call_virtual(method, arguments)
    }

    /// Allocates an instance, and runs this constructor on it.
    pub fn construct(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Local> {
        if let Some(substitute) = self.substitute() {
            return substitute(thread, arguments).and_then(|object| thread.non_null(object.object()));
        }
        let constructor = self.get(thread)?;
        thread.construct(constructor, arguments)
    }

    /// What the running release has in place of this method of JDK 17.
    #[inline]
    fn substitute(&self) -> Option<Substitute> {
        let is_found = self.address.load(Ordering::Relaxed) != 0;
        if is_found { None } else { release().substitute(self.class.name, self.name, self.descriptor) }
    }
}
