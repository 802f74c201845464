//! Finding and defining classes, their members, and registering native methods.

use std::ffi::c_char;

use bytes::Bytes;
use jvm_classfile::mutf8::to_string_lossy;
use jvm_natives::lang;
use jvm_runtime::base::log;
use jvm_runtime::meta::{CLASS_LOADER, MemberId};
use jvm_runtime::throw::{CLASS_FORMAT_ERROR, NO_CLASS_DEF_FOUND, NO_SUCH_FIELD_ERROR, NO_SUCH_METHOD_ERROR};
use jvm_runtime::{
    Cause, ClassRef, FieldRef, KnownClass, KnownMethod, Local, MethodKind, MethodRef, Result, Thread, call, link,
    throw, vm,
};

use super::{ERROR, OK, native_methods};
use crate::entry::{FromC, JObject, Text, entry};
use crate::leaf::{Reference, leaf, new_local};
use crate::prefixes::prefixed_native;
use crate::services::built_in;

static NATIVE_LIBRARIES: KnownClass = KnownClass::new("jdk/internal/loader/NativeLibraries");
static PLATFORM_LOADER: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
static LIBRARY_OWNER: KnownMethod = KnownMethod::new(&NATIVE_LIBRARIES, "getFromClass", "()Ljava/lang/Class;");
static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new(&CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// A `JNINativeMethod`.
#[repr(C)]
pub(super) struct Registration {
    name: *const c_char,
    descriptor: *const c_char,
    function: usize,
}

leaf! {
    pub(super) fn class_of(thread, object: Reference) -> JObject {
        Ok(new_local(thread, Some(thread.mirror_obj(object.non_null(thread)?.class()))))
    }

    pub(super) fn superclass(thread, class: Reference) -> JObject {
        let class = class.class(thread)?;
        let superclass = class.superclass().filter(|_| !class.is_interface());
        Ok(new_local(thread, superclass.map(|superclass| thread.mirror_obj(superclass))))
    }

    pub(super) fn is_assignable(thread, from: Reference, to: Reference) -> u8 {
        Ok(u8::from(from.class(thread)?.is_subtype_of(to.class(thread)?)))
    }

    pub(super) fn is_instance(thread, object: Reference, class: Reference) -> u8 {
        let class = class.class(thread)?;
        Ok(u8::from(object.get(thread).is_none_or(|object| object.is_instance_of(class))))
    }
}

entry! {
    pub(super) fn define_class(thread, name: Option<Text>, loader: Option<Local>, bytes: *const u8, length: i32) -> ClassRef {
        name.map_or(Ok(()), jvm_loader::check_name_length).map_err(|error| throw::link_error(thread, error))?;
        if bytes.is_null() || length < 0 {
            return Err(throw::new(thread, &CLASS_FORMAT_ERROR, "Truncated class file"));
        }
        // SAFETY: C passes that many bytes.
        let bytes = Bytes::copy_from_slice(unsafe { std::slice::from_raw_parts(bytes, length as usize) });
        lang::class_loader::define_bytes(thread, name, bytes, loader, None)
    }

    pub(super) fn find_class(thread, name: Option<Text>) -> ClassRef {
        let name = name.ok_or_else(|| throw::new(thread, &NO_CLASS_DEF_FOUND, "No class name given"))?;
        jvm_loader::check_name_length(name).map_err(|error| throw::link_error(thread, error))?;
        let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
        let loader = calling_loader(thread)?;
        let class = link::require_class(thread, &loader, name, Cause::Reflection)?;
        link::initialize(thread, class, Cause::Reflection).map(|()| class)
    }

    pub(super) fn module(thread, class: ClassRef) -> Option<Local> {
        Ok(link::module_object(thread, class.definition().module()).map(|module| thread.local(module)))
    }

    pub(super) fn method_id(thread, class: ClassRef, name: Option<Text>, descriptor: Text) -> usize {
        find_method(thread, class, name.unwrap_or(b"<init>"), descriptor, false)
    }

    pub(super) fn static_method_id(thread, class: ClassRef, name: Text, descriptor: Text) -> usize {
        find_method(thread, class, name, descriptor, true)
    }

    pub(super) fn field_id(thread, class: ClassRef, name: Text, descriptor: Text) -> usize {
        find_field(thread, class, name, descriptor, false)
    }

    pub(super) fn static_field_id(thread, class: ClassRef, name: Text, descriptor: Text) -> usize {
        find_field(thread, class, name, descriptor, true)
    }

    pub(super) fn from_reflected_method(thread, executable: Local) -> usize {
        let method = lang::method_of(thread, executable)?;
        link::initialize(thread, method.class(), Cause::Reflection).map(|()| MemberId::of_method(method).0 as usize)
    }

    pub(super) fn from_reflected_field(thread, field: Local) -> usize {
        let field = lang::field_of(thread, field)?;
        link::initialize(thread, field.class(), Cause::Reflection).map(|()| MemberId::of_field(field).0 as usize)
    }

    pub(super) fn to_reflected_method(thread, _class: usize, method: MethodRef) -> Local {
        lang::reflect_method(thread, method)
    }

    pub(super) fn to_reflected_field(thread, _class: usize, field: FieldRef) -> Local {
        lang::reflect_field(thread, field)
    }

    pub(super) fn register_natives(thread, class: ClassRef, methods: *const Registration, count: i32) -> i32 {
        let outcome = is_intruding(thread, class).and_then(|is_intruding| {
            // SAFETY: C passes that many registrations.
            (0..count as isize).try_for_each(|index| unsafe { register(thread, class, &*methods.offset(index), is_intruding) })
        });
        Ok(outcome.map_or(ERROR, |()| OK))
    }

    pub(super) fn unregister_natives(_thread, class: ClassRef) -> i32 {
        class.methods().filter(|method| method.kind() == MethodKind::Native).for_each(|method| call::bind_native(method, None));
        Ok(OK)
    }
}

/// The loader of the running native method, or of the library in `JNI_OnLoad`, or else the system class loader.
fn calling_loader(thread: &mut Thread) -> Result<jvm_loader::Loader> {
    let caller = thread.activations().next().map(|frame| frame.method.class());
    let class = match caller {
        None => {
            let loader = SYSTEM_LOADER.call(thread, &[])?.object();
            return Ok(link::loader_of(thread, loader.map(|loader| thread.obj(loader))));
        }
        Some(class) if class.is_boot() && Some(class) == NATIVE_LIBRARIES.loaded() => {
            LIBRARY_OWNER.call(thread, &[])?.object().map(|owner| thread.class_in(owner))
        }
        class => class,
    };
    Ok(class.as_ref().map_or(vm().registry.boot_loader(), |class| class.definition().loader()).clone())
}

fn find_method(thread: &mut Thread, class: ClassRef, name: &[u8], descriptor: &[u8], is_static: bool) -> Result<usize> {
    link::initialize(thread, class, Cause::Reflection)?;
    let method = if name.starts_with(b"<") {
        class.declared_method(name, descriptor)
    } else {
        class.definition().lookup_method(name, descriptor).as_ref().map(MethodRef::of)
    };
    method
        .filter(|method| method.is_static() == is_static)
        .map(|method| MemberId::of_method(method).0 as usize)
        .ok_or_else(|| {
            let is_mentioned = jvm_runtime::release().feature >= 17 && is_mentioned(thread, class, name);
            let [holder, name, descriptor] = [class.name(), name, descriptor].map(to_string_lossy);
            let holder = if class.is_array() { holder } else { format!("L{holder};").into() };
            let kind = if is_static { "static " } else { "" };
            let message = if is_mentioned { format!("{kind}{holder}.{name}{descriptor}").into() } else { name };
            throw::new(thread, &NO_SUCH_METHOD_ERROR, &message)
        })
}

/// HotSpot reports a missing method by its bare name if no loaded class has that text as a constant. Only the likely
/// classes are searched here: the one that was asked, its supertypes, and those of the nearest callers.
fn is_mentioned(thread: &Thread, class: ClassRef, name: &[u8]) -> bool {
    const CALLERS: usize = 4;
    let supertypes = class.ancestry().flat_map(|class| class.interfaces().chain([class]).collect::<Vec<_>>());
    let callers = thread.activations().take(CALLERS).map(|frame| frame.method.class());
    supertypes.chain(callers).any(|class| {
        let pool = class.file().map(|file| file.pool());
        pool.is_some_and(|pool| (1..pool.len()).any(|index| pool.utf8(index as u16).is_ok_and(|text| text == name)))
    })
}

fn find_field(thread: &mut Thread, class: ClassRef, name: &[u8], descriptor: &[u8], is_static: bool) -> Result<usize> {
    link::initialize(thread, class, Cause::Reflection)?;
    // A static field does not hide an inherited instance field here.
    let found = class.ancestry().find_map(|class| {
        class.definition().lookup_field(name, descriptor).filter(|field| field.is_static() == is_static)
    });
    found.map(|field| MemberId::of_field(FieldRef::of(&field)).0 as usize).ok_or_else(|| {
        let [name, descriptor] = [name, descriptor].map(to_string_lossy);
        let message = if is_static { name.into_owned() } else { format!("{class:?}.{name} {descriptor}") };
        throw::new(thread, &NO_SUCH_FIELD_ERROR, &message)
    })
}

/// Whether `class` is one of the JDK's, and the calling C code belongs to another loader.
fn is_intruding(thread: &mut Thread, class: ClassRef) -> Result<bool> {
    let loader = class.definition().loader();
    let is_platform =
        class.is_boot() || link::loader_object(thread, loader).is_some_and(|it| it.is_a(&PLATFORM_LOADER));
    Ok(is_platform && class.definition().module().is_named() && calling_loader(thread)? != *loader)
}

/// # Safety
/// The names are C strings.
unsafe fn register(
    thread: &mut Thread,
    class: ClassRef,
    registration: &Registration,
    is_intruding: bool,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let (name, descriptor) =
        unsafe { (Text::from_c(thread, registration.name)?, Text::from_c(thread, registration.descriptor)?) };
    let method = class.ancestry().find_map(|class| class.declared_method(name, descriptor));
    let method = method.map(|method| prefixed_native(method).unwrap_or(method.current()));
    let Some(method) = method.filter(|method| method.kind() == MethodKind::Native) else {
        let problem = if method.is_some() { "is not declared as native" } else { "name or signature does not match" };
        let name =
            jvm_classfile::descriptor::method_to_java(&format!("{class:?}.{}", to_string_lossy(name)), descriptor);
        return Err(throw::new(thread, &NO_SUCH_METHOD_ERROR, &format!("Method '{name}' {problem}")));
    };
    if is_intruding {
        let method = format!("{class:?}.{}{}", to_string_lossy(name), to_string_lossy(descriptor));
        let warning =
            format!("Re-registering of platform native method: {method} from code in a different classloader");
        log::warn("jni,resolve", &warning);
    }
    // libjava would route the methods that the VM implements through C, and back.
    if is_intruding || built_in(method).is_none() {
        native_methods::log_binding(method, native_methods::Found::Registered);
        call::bind_native(
            method,
            (registration.function != 0).then(|| native_methods::implement(thread, method, registration.function)),
        );
    }
    Ok(())
}
