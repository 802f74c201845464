//! Breakpoints, and watches of fields.

use jvm_runtime::{ClassRef, FieldRef, MethodRef, debug};

use crate::call::Call;
use crate::error::{Error, Result, require};

fn changed(is_set: bool, is_changed: bool) -> Result {
    require(is_changed, if is_set { Error::Duplicate } else { Error::NotFound })
}

pub(crate) fn set<const IS_SET: bool>(call: &mut Call<'_>, method: MethodRef, location: i64) -> Result {
    let bci = u32::try_from(location)
        .ok()
        .filter(|&bci| (bci as usize) < method.code_size())
        .ok_or(Error::InvalidLocation)?;
    changed(IS_SET, debug::set_breakpoint(call.thread, method, bci, IS_SET))
}

pub(crate) fn watch<const FOR_STORES: bool, const IS_SET: bool>(
    call: &mut Call<'_>,
    _: ClassRef,
    field: FieldRef,
) -> Result {
    changed(IS_SET, debug::set_watch(call.thread, field, FOR_STORES, IS_SET))
}
