//! Natives that ask which classes are on the stack.

use jvm_runtime::exceptions::INTERNAL_ERROR;
use jvm_runtime::method::Annotation;
use jvm_runtime::{ClassRef, KnownClass, Local, MethodKind, MethodRef, Result, Thread};

use super::class::loader_object;
use super::class_array;
use super::members::METHOD;
use crate::table::{Table, natives};

pub(super) const REFLECTION: Table = natives!("jdk/internal/reflect/Reflection" { "getCallerClass" => caller_class });
pub(super) const SECURITY_MANAGER: Table = natives!("java/lang/SecurityManager" { "getClassContext" => class_context });
pub(super) const VM: Table = natives!("jdk/internal/misc/VM" { "latestUserDefinedLoader0" => latest_user_loader });

static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");
static CONSTRUCTOR_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/ConstructorAccessorImpl");
static PLATFORM_LOADER: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders$PlatformClassLoader");

fn caller_class(thread: &mut Thread) -> Result<Option<ClassRef>> {
    let mut methods = thread.activations().skip(1).map(|frame| frame.method);
    if methods.next().is_none_or(|asking| asking.has(Annotation::CallerSensitive)) {
        return Ok(methods.find(|&method| !is_plumbing(method)).map(|method| method.class()));
    }
    drop(methods);
    Err(thread.throw_new(&INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1"))
}

fn class_context(thread: &mut Thread) -> Result<Local> {
    let methods = thread.activations().map(|frame| frame.method);
    let counted =
        methods.filter(|&method| !is_plumbing(method) && method.access() & jvm_classfile::access::NATIVE == 0);
    let classes: Vec<_> = counted.map(|method| method.class()).collect();
    class_array(thread, &classes)
}

fn latest_user_loader(thread: &mut Thread) -> Option<Local> {
    let classes = thread.activations().map(|frame| frame.method.class());
    let own = classes.filter(|&class| !extends(class, &METHOD_ACCESSOR) && !extends(class, &CONSTRUCTOR_ACCESSOR));
    let mut loaders = own.filter_map(|class| loader_object(thread, class));
    loaders.find(|&loader| !PLATFORM_LOADER.has_instance(loader)).map(|loader| thread.local(loader))
}

/// Whether the method only relays a reflective or method handle call.
pub(crate) fn is_plumbing(method: MethodRef) -> bool {
    let class = method.class();
    (METHOD.loaded() == Some(class) && method.name() == b"invoke")
        || extends(class, &METHOD_ACCESSOR)
        || method.has(Annotation::LambdaForm)
        || matches!(method.kind(), MethodKind::Linker(_))
}

fn extends(class: ClassRef, parent: &KnownClass) -> bool {
    parent.loaded().is_some_and(|parent| class.is_subtype_of(parent))
}
