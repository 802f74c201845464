//! Ending frames early, and hearing of their end.

use jvm_classfile::bytecode::Kind;
use jvm_classfile::descriptor;
use jvm_runtime::debug::{self, Denial};
use jvm_runtime::thread::Order;
use jvm_runtime::{BasicType, Local, MethodKind, Value};

use super::variables::{hold, is_assignable, kind_of};
use crate::call::{Call, JavaThread, NamedThread, Parameter};
use crate::environment::{environments, feature};
use crate::error::{Error, Result, require};
use crate::suspension::require_still;
use crate::targets::{depth_of, hidden_frames, with_frame};

pub(crate) fn notify_pop(call: &mut Call<'_>, JavaThread(target): JavaThread, depth: i32) -> Result {
    let depth = depth_of(depth)?;
    require_still(call.thread, target)?;
    let (height, code) =
        with_frame(call.thread, target, |target| Ok(target.want_exit(depth + hidden_frames(target.stack))))?;
    code.invalidate(call.thread);
    let mut threads = call.env.threads.lock();
    let heights = &mut threads.entry(call.thread, call.thread.obj(target)).frame_pops;
    if heights.contains(&height) {
        return require(feature() < 25, Error::Duplicate);
    }
    heights.push(height);
    Ok(())
}

pub(crate) fn clear_pops(call: &mut Call<'_>, JavaThread(target): JavaThread) -> Result {
    require_still(call.thread, target)?;
    let (thread, owner) = (&*call.thread, call.thread.obj(target));
    if let Some(wishes) = call.env.threads.lock().get(thread, owner) {
        wishes.frame_pops.clear();
    }
    if environments().iter().all(|env| env.threads.lock().get(thread, owner).is_none_or(|it| it.frame_pops.is_empty()))
    {
        debug::forget_exits(thread, owner);
    }
    Ok(())
}

pub(crate) fn pop(call: &mut Call<'_>, NamedThread(target): NamedThread) -> Result {
    require_still(call.thread, target)?;
    // SAFETY: no value is returned.
    with_frame(call.thread, target, |target| Ok(unsafe { target.order(Order::Pop) }))
        .map(|code| code.invalidate(call.thread))
}

pub(crate) fn force_return<T: Parameter + Into<Value>>(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    value: T,
) -> Result {
    return_early(call, target, value.into())
}

pub(crate) fn force_void_return(call: &mut Call<'_>, JavaThread(target): JavaThread) -> Result {
    return_early(call, target, Value::Void)
}

fn return_early(call: &mut Call<'_>, target: Local, value: Value) -> Result {
    require_still(call.thread, target)?;
    let code = with_frame(call.thread, target, |target| {
        let Some(method) = target.stack.methods().next() else { return Ok(Err(Denial::NoFrame)) };
        require(method.kind() == MethodKind::Bytecode, Error::OpaqueFrame)?;
        let (declared, result) = (descriptor::return_type(method.descriptor()), method.return_type());
        let kind = (result != BasicType::Void).then(|| Kind::of(result).unwrap_or(Kind::Int));
        let fits = value.object().is_none_or(|object| is_assignable(target.own.class_of(object), declared));
        require(kind == kind_of(value) && fits, Error::TypeMismatch)?;
        // SAFETY: the type has been checked.
        Ok(unsafe { target.order(Order::Return(hold(target.own, narrowed(value, result)))) })
    })?;
    code.invalidate(call.thread);
    Ok(())
}

/// JVMS §6.5, `ireturn`.
fn narrowed(value: Value, result: BasicType) -> Value {
    let Value::Int(number) = value else { return value };
    Value::Int(match result {
        BasicType::Boolean => number & 1,
        BasicType::Byte => (number as i8).into(),
        BasicType::Char => (number as u16).into(),
        BasicType::Short => (number as i16).into(),
        _ => number,
    })
}
