//! Who owns and who waits for the monitors of objects.

use jvm_natives::system::virtual_threads::status_of;
use jvm_runtime::thread::Status;
use jvm_runtime::{Local, Thread, inspect, sync};

use crate::call::{Call, JavaThread, locals};
use crate::environment::feature;
use crate::error::Result;
use crate::memory::{self, JObject, Out};
use crate::targets::{hidden_frames, is_virtual, look_at};

/// A `jvmtiMonitorStackDepthInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct OwnedMonitor {
    monitor: JObject,
    depth: i32,
}

/// A `jvmtiMonitorUsage`.
#[repr(C)]
pub(crate) struct Usage {
    owner: JObject,
    entries: i32,
    contender_count: i32,
    contenders: *mut JObject,
    waiter_count: i32,
    waiters: *mut JObject,
}

/// Each once, with the depth of the innermost frame that has entered it, or -1.
fn owned_by(thread: &mut Thread, target: Local) -> Result<Vec<(Local, i32)>> {
    let found = look_at(thread, target, |target| {
        let mut seen = rustc_hash::FxHashSet::default();
        let locks = inspect::locks_by_frame(target.stack).into_iter().filter(|lock| seen.insert(lock.1));
        Ok(locks
            .map(|(depth, object)| {
                (
                    target.own.local(object),
                    depth.map_or(-1, |depth| depth.saturating_sub(hidden_frames(target.stack)) as i32),
                )
            })
            .collect())
    });
    found.map(Option::unwrap_or_default)
}

pub(crate) fn owned(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    count: Out<i32>,
    list: Out<*mut JObject>,
) -> Result {
    let monitors: Vec<_> = owned_by(call.thread, target)?.into_iter().map(|lock| lock.0).collect();
    call.give_list(count, list, &monitors)
}

pub(crate) fn owned_with_depths(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    count: Out<i32>,
    list: Out<*mut OwnedMonitor>,
) -> Result {
    let locks = owned_by(call.thread, target)?;
    let infos = memory::copy(
        &locks.iter().map(|lock| OwnedMonitor { monitor: std::ptr::null_mut(), depth: lock.1 }).collect::<Vec<_>>(),
    )?;
    for (index, lock) in locks.iter().enumerate() {
        // SAFETY: the array has a record for each.
        unsafe { call.give_at(&raw mut (*infos.add(index)).monitor, Some(lock.0)) };
    }
    list.set(infos).and(count.set(locks.len() as i32))
}

pub(crate) fn contended(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<JObject>) -> Result {
    let found = look_at(call.thread, target, |target| {
        // From JDK 23 on, a thread that waits to be notified does not count.
        let is_unmounted = !target.stack.is_mounted();
        let counts = feature() < 23
            || if is_unmounted {
                status_of(target.own, target.owner) == Status::Blocked as i32
            } else {
                !sync::awaits_notification(target.stack)
            };
        Ok(target.stack.contended_object().filter(|_| counts).map(|object| target.own.local(object)))
    })?;
    call.give(result, found.flatten())
}

pub(crate) fn usage(call: &mut Call<'_>, object: Local, result: Out<Usage>) -> Result {
    let (owner, entries, mut contenders, waiters) = call.thread.stop_the_world(|own, threads| {
        let object = own.obj(object);
        let platform = || threads.iter().filter(|thread| thread.owner().is_some_and(|it| !is_virtual(it)));
        let owner = platform().find(|thread| thread.held_monitors().contains(&object));
        let waiting = |is_blocked| {
            let waiting = platform()
                .filter(|it| it.contended_object() == Some(object) && sync::awaits_notification(it) != is_blocked);
            locals(own, waiting.filter_map(|thread| thread.object()))
        };
        (
            owner.and_then(|it| it.object()).map(|it| own.local(it)),
            owner.map_or(0, |it| it.entry_count(object)),
            waiting(true),
            waiting(false),
        )
    });
    if feature() < 23 {
        contenders.extend(&waiters);
    }
    // Agents test these lists for null in place of their counts.
    let mut list = |threads: &[Local]| if threads.is_empty() { Ok(std::ptr::null_mut()) } else { call.list(threads) };
    result.set(Usage {
        owner: std::ptr::null_mut(),
        entries: entries as i32,
        contender_count: contenders.len() as i32,
        contenders: list(&contenders)?,
        waiter_count: waiters.len() as i32,
        waiters: list(&waiters)?,
    })?;
    // SAFETY: it is a field of the result.
    unsafe { call.give_at(&raw mut (*result.place()).owner, owner) };
    Ok(())
}
