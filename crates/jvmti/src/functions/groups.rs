//! Thread groups.

use std::ffi::c_char;

use jvm_runtime::{KnownClass, KnownField, Local, Obj, Reference, library};

use super::threads::{group_of, platform_threads};
use crate::call::{Call, locals};
use crate::error::{Error, Result};
use crate::memory::{self, JObject, Out};

static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
static PARENT: KnownField<Reference> = KnownField::new(&GROUP, "parent");
static NAME: KnownField<Reference> = KnownField::new(&GROUP, "name");
static MAX_PRIORITY: KnownField<i32> = KnownField::new(&GROUP, "maxPriority");
static DAEMON: KnownField<u8> = KnownField::new(&GROUP, "daemon");

/// A `jvmtiThreadGroupInfo`.
#[repr(C)]
pub(crate) struct GroupInfo {
    parent: JObject,
    name: *mut c_char,
    max_priority: i32,
    is_daemon: bool,
}

fn checked(call: &Call<'_>, group: Option<Local>) -> Result<Local> {
    group.filter(|&group| call.thread.obj(group).is_a(&GROUP)).ok_or(Error::InvalidThreadGroup)
}

pub(crate) fn top(call: &mut Call<'_>, count: Out<i32>, list: Out<*mut JObject>) -> Result {
    let system = library::census().system_group(call.thread);
    call.give_list(count, list, system.as_slice())
}

pub(crate) fn info(call: &mut Call<'_>, group: Option<Local>, result: Out<GroupInfo>) -> Result {
    let group = checked(call, group)?;
    let (object, parent) = (call.thread.obj(group), call.thread.field(group, &PARENT));
    let name = memory::optional_text(object.get_ref(&NAME).map(Obj::to_mutf8).as_deref())?;
    result.set(GroupInfo {
        parent: std::ptr::null_mut(),
        name,
        max_priority: object.get(&MAX_PRIORITY),
        is_daemon: object.get(&DAEMON) != 0,
    })?;
    // SAFETY: it is a field of the result.
    unsafe { call.give_at(&raw mut (*result.place()).parent, parent) };
    Ok(())
}

pub(crate) fn children(
    call: &mut Call<'_>,
    group: Option<Local>,
    thread_count: Out<i32>,
    threads: Out<*mut JObject>,
    group_count: Out<i32>,
    groups: Out<*mut JObject>,
) -> Result {
    let group = checked(call, group)?;
    let mut members = platform_threads(call.thread);
    let (thread, group) = (&*call.thread, call.thread.obj(group));
    members.retain(|&member| group_of(thread, thread.obj(member)) == Some(group));
    let elements = |name| {
        group
            .reference_named(name)
            .into_iter()
            .flat_map(|array| (0..array.length()).filter_map(move |index| array.element(index)))
    };
    // From JDK 19 on, a group holds most of its subgroups weakly.
    let subgroups =
        locals(thread, elements("groups").chain(elements("weaks").filter_map(|weak| weak.reference_named("referent"))));
    call.give_list(thread_count, threads, &members)?;
    call.give_list(group_count, groups, &subgroups)
}
