//! Objects, their tags, and going through all of them.

use jvm_runtime::{ClassRef, Local, Obj, gc, inspect};

use super::walk::{self, Aborted, Callbacks, Flow, Walk, length_of};
use crate::call::Call;
use crate::error::{Error, Result, require};
use crate::events;
use crate::memory::{self, Array, JObject, Out};

pub(crate) fn hash_code(call: &mut Call<'_>, object: Local, result: Out<i32>) -> Result {
    result.set(call.thread.identity_hash(call.thread.obj(object)))
}

pub(crate) fn size(call: &mut Call<'_>, object: Local, result: Out<i64>) -> Result {
    result.set(call.thread.obj(object).size() as i64)
}

pub(crate) fn tag(call: &mut Call<'_>, object: Local, result: Out<i64>) -> Result {
    result.set(call.env.tags.lock().get(call.thread, call.thread.obj(object)).map_or(0, |tag| *tag))
}

pub(crate) fn set_tag(call: &mut Call<'_>, object: Local, tag: i64) -> Result {
    let mut tags = call.env.tags.lock();
    if !events::reports_freed(call.env) {
        tags.tidy(call.thread);
    }
    walk::set_tag(&mut tags, call.thread, call.thread.obj(object), tag);
    Ok(())
}

pub(crate) fn with_tags(
    call: &mut Call<'_>,
    count: i32,
    wanted: Array<i64>,
    found_count: Out<i32>,
    objects: Option<Out<*mut JObject>>,
    tags: Option<Out<*mut i64>>,
) -> Result {
    let wanted: rustc_hash::FxHashSet<i64> = wanted.read(count)?.into_iter().collect();
    require(!wanted.contains(&0), Error::IllegalArgument)?;
    events::report_freed(call.env, call.thread);
    let (thread, all) = (&*call.thread, call.env.tags.lock());
    let (found, found_tags): (Vec<_>, Vec<_>) =
        all.living(thread).filter(|it| wanted.contains(it.1)).map(|(it, &tag)| (thread.local(it), tag)).unzip();
    if let Some(objects) = objects {
        objects.set(call.list(&found)?)?;
    }
    tags.map_or(Ok(()), |tags| tags.set(memory::copy(&found_tags)?))?;
    found_count.set(found.len() as i32)
}

pub(crate) fn collect(call: &mut Call<'_>) -> Result {
    gc::collect_garbage(call.thread, "JvmtiEnv ForceGarbageCollection");
    events::report_freed(call.env, call.thread);
    Ok(())
}

fn for_each(
    call: &mut Call<'_>,
    filter: (i32, Option<ClassRef>),
    callbacks: Callbacks,
    data: usize,
    visit: impl for<'t> Fn(&mut Walk<'t>, Obj<'t>) -> Flow,
) -> Result {
    let env = call.env;
    inspect::inspect_heap(call.thread, |heap| {
        let (mut walk, mut flow) = (Walk::new(env, heap.own, filter, callbacks, data), Ok(()));
        heap.for_each_object(|object| {
            if flow.is_ok() {
                flow = visit(&mut walk, object);
            }
        });
    });
    events::report_freed(env, call.thread);
    Ok(())
}

/// `IterateThroughHeap`
pub(crate) fn iterate(
    call: &mut Call<'_>,
    filter: i32,
    class: Option<ClassRef>,
    callbacks: Array<Callbacks>,
    data: usize,
) -> Result {
    for_each(call, (filter, class), callbacks.read(1)?[0], data, |walk, object| {
        if !walk.is_reported(object) {
            return Ok(());
        }
        if let Some(callback) = walk.callbacks.object {
            // SAFETY: the agent has given the function for this.
            walk.report(object, |class_tag, tag| unsafe {
                callback(class_tag, object.size() as i64, tag, length_of(object), data)
            })?;
        }
        // The filter has been passed, whatever the callback has made of the tag.
        walk.unfiltered(|walk| walk.report_values(object))
    })
}

/// `IterateOverHeap`
pub(crate) fn objects(call: &mut Call<'_>, filter: i32, callback: usize, data: usize) -> Result {
    old_style(call, None, filter, callback, data)
}

/// `IterateOverInstancesOfClass`
pub(crate) fn instances(call: &mut Call<'_>, class: ClassRef, filter: i32, callback: usize, data: usize) -> Result {
    old_style(call, Some(class), filter, callback, data)
}

fn old_style(call: &mut Call<'_>, class: Option<ClassRef>, filter: i32, callback: usize, data: usize) -> Result {
    type Callback = unsafe extern "C" fn(i64, i64, *mut i64, usize) -> i32;
    // Tagged objects, untagged ones, or all.
    let left_out = *[0x8, 0x4, 0].get((filter as usize).wrapping_sub(1)).ok_or(Error::IllegalArgument)?;
    require(callback != 0, Error::NullPointer)?;
    for_each(call, (left_out, None), Callbacks::default(), data, |walk, object| {
        if class.is_some_and(|class| !object.is_instance_of(class)) {
            return Ok(());
        }
        // SAFETY: the agent passes a `jvmtiHeapObjectCallback`.
        let call = |class_tag, tag| unsafe {
            std::mem::transmute::<usize, Callback>(callback)(class_tag, object.size() as i64, tag, data)
        };
        if walk.report(object, call)? == 0 { Err(Aborted) } else { Ok(()) }
    })
}
