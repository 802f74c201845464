//! Classes, and their static methods and constructors.

use jvm_classfile::mutf8;
use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::throw::{CLASS_NOT_FOUND, INSTANTIATION, NO_SUCH_METHOD_ERROR};
use jvm_runtime::{Cause, ClassRef, KnownMethod, MethodRef, Thread, call, link, memory, throw};

use super::{Object, Result, Value, enter, native, value};

/// A class, which this value keeps loaded. As under JNI, its private members are within reach.
///
/// ```no_run
/// use jvm_vm::{Class, Value};
///
/// let integer = Class::find("java.lang.Integer")?;
/// assert_eq!(integer.call("bitCount", "(I)I", &[7.into()])?, Value::Int(3));
/// assert_eq!(integer.field("MAX_VALUE", "I")?, Value::Int(i32::MAX));
/// # Ok::<(), jvm_vm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Class(Object);

impl Class {
    /// Loads a class through the system class loader, by a name such as `java.util.Map$Entry`. It is initialised when
    /// it is first called or instantiated.
    ///
    /// # Errors
    /// `ClassNotFoundException`, or what loading throws.
    pub fn find(name: &str) -> Result<Class> {
        static SYSTEM_LOADER: KnownMethod =
            KnownMethod::new(&CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

        enter(|thread| {
            let loader = SYSTEM_LOADER.call(thread, &[])?.object();
            let loader = link::loader_of(thread, loader.map(|loader| thread.obj(loader)));
            let class =
                link::load_class(thread, &loader, &mutf8::from_str(&name.replace('.', "/")), Cause::Reflection)?;
            let class = class.ok_or_else(|| throw::new(thread, &CLASS_NOT_FOUND, name))?;
            Ok(Class::new(thread, class))
        })
    }

    /// Calls a static method. `descriptor` is as `javap -s` prints it, such as `(II)I`.
    ///
    /// # Errors
    /// `NoSuchMethodError`, `IllegalArgumentException` for arguments that do not fit, or what Java code throws.
    pub fn call(&self, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
        enter(|thread| {
            let method = find_method(thread, self.get(thread), name, descriptor, true)?;
            let arguments = value::arguments(thread, method, arguments)?;
            link::initialize(thread, method.class(), Cause::Reflection)?;
            let result = call::exactly(thread, method, &arguments)?;
            Ok(Value::from_raw(thread, method.return_type(), result))
        })
    }

    /// Makes an instance with the constructor that has this descriptor, such as `(I)V`.
    ///
    /// # Errors
    /// `NoSuchMethodError`, `IllegalArgumentException` for arguments that do not fit, or what Java code throws.
    pub fn construct(&self, descriptor: &str, arguments: &[Value]) -> Result<Object> {
        enter(|thread| {
            let class = self.get(thread);
            if !class.is_instantiable() || class == thread.mirror_obj(class).class() {
                return Err(throw::new(thread, &INSTANTIATION, &class.external_name()));
            }
            let constructor = class.declared_method(b"<init>", &mutf8::from_str(descriptor));
            let constructor = constructor.ok_or_else(|| no_such_method(thread, class, "<init>", descriptor))?;
            let arguments = value::arguments(thread, constructor, arguments)?;
            link::initialize(thread, class, Cause::Reflection)?;
            call::construct(thread, constructor, &arguments).map(|object| Object::new(thread, object))
        })
    }

    /// Makes an array whose component type is this class.
    ///
    /// # Errors
    /// `IllegalArgumentException` for an element of another type, or `OutOfMemoryError`.
    pub fn array(&self, elements: &[Value]) -> Result<Object> {
        enter(|thread| {
            let class = self.get(thread);
            let array = memory::collect_array(thread, class, elements, |thread, value| {
                Ok(value.to_raw(thread, class)?.object())
            });
            array.map(|array| Object::new(thread, array))
        })
    }

    /// Implements a `native` method that this class declares, and keeps the class loaded from then on.
    ///
    /// An instance method's receiver is the first of the arguments. An error is thrown in Java, and so is a result of
    /// the wrong type. A panic becomes a `RuntimeException`, unless panics abort.
    ///
    /// # Errors
    /// `NoSuchMethodError` unless the class declares such a native method.
    pub fn register_native(
        &self,
        name: &str,
        descriptor: &str,
        implementation: impl Fn(&[Value]) -> Result<Value> + Send + Sync + 'static,
    ) -> Result<()> {
        native::register(self, name, descriptor, Box::new(implementation))
    }

    /// The `java.lang.Class` object.
    pub fn as_object(&self) -> &Object {
        &self.0
    }

    pub(super) fn new(thread: &Thread, class: ClassRef) -> Class {
        Class(Object::new(thread, thread.mirror(class)))
    }

    pub(super) fn get(&self, thread: &Thread) -> ClassRef {
        thread.class_in(self.0.local(thread))
    }
}

/// Looks for a declared or inherited method that is not an initialiser.
pub(super) fn find_method(
    thread: &mut Thread,
    class: ClassRef,
    name: &str,
    descriptor: &str,
    is_static: bool,
) -> jvm_runtime::Result<MethodRef> {
    let found = class.definition().lookup_method(&mutf8::from_str(name), &mutf8::from_str(descriptor));
    // A signature-polymorphic method is no more than a declaration.
    let found = found.filter(|method| !name.starts_with('<') && !method.is_signature_polymorphic());
    let found = found.as_ref().map(MethodRef::of).filter(|method| method.is_static() == is_static);
    found.ok_or_else(|| no_such_method(thread, class, name, descriptor))
}

pub(super) fn no_such_method(
    thread: &mut Thread,
    class: ClassRef,
    name: &str,
    descriptor: &str,
) -> jvm_runtime::Thrown {
    throw::new(thread, &NO_SUCH_METHOD_ERROR, &format!("{class:?}.{name}{descriptor}"))
}
