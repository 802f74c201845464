//! For JDK 25.

use super::Upcall;
use crate::Value;
use crate::call::known::KnownMethod;
use crate::meta::CLASS_LOADER;
use crate::{Result, Thread, memory};

pub(super) const UPCALLS: &[Upcall] =
    &[Upcall("java/lang/ClassLoader", "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)", find_native)];

/// The library checks that the method's module may use native code. The method being bound has the top frame.
fn find_native(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static FIND: KnownMethod = KnownMethod::new(
        &CLASS_LOADER,
        "findNative",
        "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
    );
    let method = thread.activations().next().expect("a native method is being bound").method;
    let name = memory::new_string_mutf8(thread, method.name())?;
    FIND.call(thread, &[arguments[0], thread.mirror(method.class()).into(), arguments[1], name.into()])
}
