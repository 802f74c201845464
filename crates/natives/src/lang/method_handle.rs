//! Call sites and bootstrap arguments, and the polymorphic methods when reflection calls them.

use jvm_runtime::link::constant_type;
use jvm_runtime::throw::{INTERNAL_ERROR, UNSUPPORTED_OPERATION};
use jvm_runtime::{ClassRef, Local, Result, Thread, call, link, throw};

use crate::table::{self, Table, natives};

pub(super) const NATIVES: Table = natives!("java/lang/invoke/MethodHandleNatives" {
    "registerNatives" => table::nothing,
    "setCallSiteTargetNormal" => link::set_call_site_target,
    "setCallSiteTargetVolatile" => link::set_call_site_target,
    // Compiled code holds a call site weakly and dies with it, so the context has nothing to release.
    "clearCallSiteContext" => table::nothing,
    "copyOutBootstrapArguments" => copy_bootstrap_arguments,
    // The VM offers no constants for the library to check its own against, like a product build of HotSpot.
    "getNamedCon" => |_: &mut Thread| 0,
});
pub(super) const TABLE: Table = natives!("java/lang/invoke/MethodHandle" {
    "invoke" => |thread: &mut Thread| refuse(thread, "invoke"),
    "invokeExact" => |thread: &mut Thread| refuse(thread, "invokeExact"),
});

fn refuse(thread: &mut Thread, name: &str) -> Result<Local> {
    Err(throw::new(thread, &UNSUPPORTED_OPERATION, &format!("MethodHandle.{name} cannot be invoked reflectively")))
}

/// Copies static arguments of a dynamic constant or call site. `info` holds their number and the constant's index.
#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn copy_bootstrap_arguments(
    thread: &mut Thread,
    caller: ClassRef,
    info: Local,
    start: i32,
    end: i32,
    buffer: Local,
    position: i32,
    resolve: bool,
    unavailable: Option<Local>,
) -> Result<()> {
    let index = thread.obj(info).to_vec::<i32>().get(1).and_then(|&index| u16::try_from(index).ok());
    let bootstrap = index.and_then(|index| {
        let file = caller.file()?;
        file.bootstrap_method(file.pool().dynamic(index).ok()?.bootstrap)
    });
    let constants: Vec<u16> = bootstrap.into_iter().flat_map(|bootstrap| bootstrap.arguments).collect();
    let room = thread.obj(buffer).length().checked_sub(position as usize);
    let Some(constants) = constants.get(start as usize..end as usize).filter(|range| Some(range.len()) <= room) else {
        return Err(throw::new(thread, &INTERNAL_ERROR, "bad index info (1)"));
    };
    for (index, &constant) in (position as usize..).zip(constants) {
        // Only a dynamic constant can run application code, so the others count as available.
        let is_pending = caller.pool().dynamic(constant).is_ok() && link::peek_constant(caller, constant).is_none();
        let argument = if is_pending && !resolve {
            unavailable
        } else {
            let value = link::resolve_constant(thread, caller, constant)?;
            call::boxed(thread, constant_type(caller, constant), value)?
        };
        thread.set_element(buffer, index, argument);
    }
    Ok(())
}
