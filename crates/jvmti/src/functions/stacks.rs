//! Stack traces.

use jvm_natives::system::virtual_threads::stack_of;
use jvm_runtime::{Local, Thread};

use super::threads::{listed, state_of};
use crate::call::{Call, JavaThread};
use crate::error::{Error, Result, require};
use crate::memory::{self, Array, JObject, Out};
use crate::targets::{Location, carrier_of, depth_of, hidden_frames, is_alive, look_at, visible_frames};

/// A `jvmtiStackInfo`.
#[repr(C)]
pub(crate) struct StackInfo {
    thread: JObject,
    state: i32,
    frames: *mut Location,
    count: i32,
}

pub(crate) fn frame_count(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<i32>) -> Result {
    result.set(
        look_at(call.thread, target, |target| Ok((target.stack.height() - hidden_frames(target.stack)) as i32))?
            .unwrap_or(0),
    )
}

pub(crate) fn frame_location(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    depth: i32,
    method: Out<usize>,
    index: Out<i64>,
) -> Result {
    let depth = depth_of(depth)?;
    let found = look_at(call.thread, target, |target| Ok(visible_frames(target.stack).nth(depth).map(Location::of)))?;
    let found = found.flatten().ok_or(Error::NoMoreFrames)?;
    method.set(found.method).and(index.set(found.index))
}

/// A negative `start` counts from the oldest frame.
pub(crate) fn trace(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    start: i32,
    most: i32,
    frames: Array<Location>,
    count: Out<i32>,
) -> Result {
    let most = depth_of(most)?;
    let found = look_at(call.thread, target, |target| {
        let height = if start == 0 { 1 } else { (target.stack.height() - hidden_frames(target.stack)) as i64 };
        let skipped = if start < 0 { height + i64::from(start) } else { start.into() };
        require((0..height).contains(&skipped), Error::IllegalArgument)?;
        Ok(visible_frames(target.stack).skip(skipped as usize).take(most).map(Location::of).collect::<Vec<_>>())
    })?;
    let found = found.unwrap_or_default();
    frames.fill(&found);
    count.set(found.len() as i32)
}

pub(crate) fn all_traces(call: &mut Call<'_>, most: i32, result: Out<*mut StackInfo>, count: Out<i32>) -> Result {
    let living = |own: &Thread, threads: &[&Thread]| {
        threads.iter().filter_map(|it| it.object()).filter(|&it| is_alive(own, it)).map(|it| own.local(it)).collect()
    };
    count.set(traces(call, most, result, living)?)
}

pub(crate) fn listed_traces(
    call: &mut Call<'_>,
    count: i32,
    list: Array<usize>,
    most: i32,
    result: Out<*mut StackInfo>,
) -> Result {
    let targets = listed(call.thread, count, &list)?.into_iter().collect::<Result<Vec<_>>>()?;
    traces(call, most, result, |_, _| targets).map(drop)
}

/// Takes the traces of the chosen threads at one moment, and gives their number.
fn traces(
    call: &mut Call<'_>,
    most: i32,
    result: Out<*mut StackInfo>,
    choose: impl FnOnce(&Thread, &[&Thread]) -> Vec<Local>,
) -> Result<i32> {
    let most = depth_of(most)?;
    let traces: Vec<(Local, i32, Vec<Location>)> = call.thread.stop_the_world(|own, threads| {
        let by_object: rustc_hash::FxHashMap<_, _> = threads.iter().map(|&thread| (thread.object(), thread)).collect();
        let trace = |target: Local| {
            let object = own.obj(target);
            let running = carrier_of(object).and_then(|carrier| by_object.get(&Some(carrier))).copied();
            let stack = stack_of(running.as_slice(), object);
            let frames =
                stack.map_or_else(Vec::new, |stack| visible_frames(&stack).take(most).map(Location::of).collect());
            (target, state_of(own, object, running), frames)
        };
        choose(own, threads).into_iter().map(trace).collect()
    });
    // The agent frees one block, so the frames follow the records.
    let frame_count: usize = traces.iter().map(|trace| trace.2.len()).sum();
    let infos = memory::allocate((traces.len() * size_of::<StackInfo>() + frame_count * size_of::<Location>()).max(1))?
        .cast::<StackInfo>();
    // SAFETY: the block has room for both, and they have the same alignment.
    unsafe {
        let mut frames = infos.add(traces.len()).cast::<Location>();
        for (index, (target, state, trace)) in traces.iter().enumerate() {
            frames.copy_from_nonoverlapping(trace.as_ptr(), trace.len());
            infos.add(index).write(StackInfo {
                thread: std::ptr::null_mut(),
                state: *state,
                frames,
                count: trace.len() as i32,
            });
            call.give_at(&raw mut (*infos.add(index)).thread, Some(*target));
            frames = frames.add(trace.len());
        }
    }
    result.set(infos).map(|()| traces.len() as i32)
}
