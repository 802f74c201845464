//! Privileged calls, and the security manager's views of the stack.

use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, KnownMethod, Local, MethodKind, MethodRef, Reference, Result, Thread, link, throw,
};

use super::Object;
use crate::lang::access_control::{RUN, RUN_THROWING, holding, perform};
use crate::table::{Table, natives};

pub(super) const CONTROLLER: Table = natives!("java/security/AccessController" {
    "doPrivileged" "(Ljava/security/PrivilegedAction;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local| privileged(thread, &RUN, action, None),
    "doPrivileged" "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local, context: Object| privileged(thread, &RUN, action, context),
    "doPrivileged" "(Ljava/security/PrivilegedExceptionAction;)Ljava/lang/Object;"
        => |thread: &mut Thread, action: Local| privileged(thread, &RUN_THROWING, action, None),
    "doPrivileged" => |thread: &mut Thread, action: Local, context: Object| privileged(thread, &RUN_THROWING, action, context),
});

pub(super) const MANAGER: Table = natives!("java/lang/SecurityManager" {
    "classDepth" => class_depth,
    "classLoaderDepth0" => |thread: &mut Thread| untrusted(thread).map_or(-1, |(depth, _)| depth as i32),
    "currentLoadedClass0" => |thread: &mut Thread| untrusted(thread).map(|(_, class)| class),
    "currentClassLoader0" => |thread: &mut Thread| {
        let loader = untrusted(thread).and_then(|(_, class)| link::loader_object(thread, class.definition().loader()));
        loader.map(|loader| thread.local(loader))
    },
});

fn privileged(thread: &mut Thread, run: &KnownMethod, action: Local, context: Object) -> Result<Object> {
    static EXCEPTION: KnownClass = KnownClass::new("java/lang/Exception");
    static UNCHECKED: KnownClass = KnownClass::new("java/lang/RuntimeException");
    static WRAPPER: KnownClass = KnownClass::new("java/security/PrivilegedActionException");
    static WRAP: KnownMethod = KnownMethod::new(&WRAPPER, "<init>", "(Ljava/lang/Exception;)V");

    let caller = thread.methods().skip(1).find(|method| !method.is_plumbing()).map(|method| method.class());
    holding(thread, context, caller, |thread| perform(thread, run, action)).map_err(|thrown| {
        if thread.exception().is_some_and(|exception| exception.is_a(&UNCHECKED)) {
            return thrown;
        }
        let Some(checked) = thread.catch(&EXCEPTION) else { return thrown };
        throw::built(thread, |thread| WRAP.construct(thread, &[checked.into()]))
    })
}

fn class_depth(thread: &mut Thread, _: Local, name: Local) -> i32 {
    let name = thread.obj(name).to_text();
    let methods = thread.activations().map(|frame| frame.method).filter(|method| method.kind() != MethodKind::Native);
    methods
        .map(|method| method.class())
        .position(|class| class.external_name() == name)
        .map_or(-1, |depth| depth as i32)
}

/// The innermost class above any privileged call that neither the system loader nor its parents defined, and its depth.
fn untrusted(thread: &Thread) -> Option<(usize, ClassRef)> {
    static SYSTEM_LOADER: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "scl");
    static PARENT: KnownField<Reference> = KnownField::new(&CLASS_LOADER, "parent");

    let system = thread.mirror_obj(CLASS_LOADER.loaded()?).get_ref(&SYSTEM_LOADER);
    let is_trusted = |class: ClassRef| {
        let mut trusted = std::iter::successors(system, |loader| loader.get_ref(&PARENT));
        link::loader_object(thread, class.definition().loader())
            .is_none_or(|loader| trusted.any(|known| known == loader))
    };
    let is_privileged = |method: &MethodRef| method.class().is_boot() && method.name() == b"doPrivileged";
    let methods = thread.activations().map(|frame| frame.method).take_while(|method| !is_privileged(method));
    let classes = methods.filter(|method| method.kind() != MethodKind::Native).map(|method| method.class());
    classes.enumerate().find(|&(_, class)| !is_trusted(class))
}
