//! Natives that ask which classes are on the stack.

use jvm_runtime::meta::{Annotation, METHOD_ACCESSOR};
use jvm_runtime::throw::INTERNAL_ERROR;
use jvm_runtime::{ClassRef, KnownClass, Local, Result, Thread, throw, vm};

use super::class::loader_object;
use super::class_array;
use crate::table::{Table, natives};

pub(super) const REFLECTION: Table = natives!("jdk/internal/reflect/Reflection" { "getCallerClass" => caller_class });
pub(super) const SECURITY_MANAGER: Table = natives!("java/lang/SecurityManager" { "getClassContext" => class_context });
pub(super) const VM: Table = natives!("jdk/internal/misc/VM" { "latestUserDefinedLoader0" => latest_user_loader });

static CONSTRUCTOR_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/ConstructorAccessorImpl");
static PLATFORM_LOADER: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders$PlatformClassLoader");

/// Each call in a recursion through `Method.invoke` alone looks past all the earlier ones, and compiled frames are so
/// small that it would take minutes to fill the stack. So a run of such frames overflows at one for this many bytes.
const STACK_PER_RELAY: usize = 64;

fn caller_class(thread: &mut Thread) -> Result<Option<ClassRef>> {
    let mut methods = thread.methods().skip(1);
    let is_sensitive = methods.next().is_none_or(|asking| asking.has(Annotation::CallerSensitive));
    let caller = methods.enumerate().find(|(_, method)| !method.is_plumbing());
    match caller {
        _ if !is_sensitive => {
            Err(throw::new(thread, &INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1"))
        }
        Some((relays, _)) if relays > vm().options.stack_size / STACK_PER_RELAY => Err(throw::stack_overflow(thread)),
        _ => Ok(caller.map(|(_, method)| method.class())),
    }
}

fn class_context(thread: &mut Thread) -> Result<Local> {
    let methods = thread.methods();
    let counted =
        methods.filter(|&method| !method.is_plumbing() && method.access() & jvm_classfile::access::NATIVE == 0);
    let classes: Vec<_> = counted.map(|method| method.class()).collect();
    class_array(thread, &classes)
}

fn latest_user_loader(thread: &mut Thread) -> Option<Local> {
    let classes = thread.methods().map(|method| method.class());
    let own = classes.filter(|&class| !extends(class, &METHOD_ACCESSOR) && !extends(class, &CONSTRUCTOR_ACCESSOR));
    let mut loaders = own.filter_map(|class| loader_object(thread, class));
    loaders.find(|&loader| !loader.is_a(&PLATFORM_LOADER)).map(|loader| thread.local(loader))
}

fn extends(class: ClassRef, parent: &KnownClass) -> bool {
    parent.loaded().is_some_and(|parent| class.is_subtype_of(parent))
}
