//! The security manager's views of the stack.

use jvm_runtime::meta::CLASS_LOADER;
use jvm_runtime::{ClassRef, KnownField, Local, MethodKind, MethodRef, Reference, Thread, link};

use crate::table::{Table, natives};

pub(super) const MANAGER: Table = natives!("java/lang/SecurityManager" {
    "classDepth" => class_depth,
    "classLoaderDepth0" => |thread: &mut Thread| untrusted(thread).map_or(-1, |(depth, _)| depth as i32),
    "currentLoadedClass0" => |thread: &mut Thread| untrusted(thread).map(|(_, class)| class),
    "currentClassLoader0" => |thread: &mut Thread| {
        let loader = untrusted(thread).and_then(|(_, class)| link::loader_object(thread, class.definition().loader()));
        loader.map(|loader| thread.local(loader))
    },
});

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
