//! The events for new objects.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_classfile::bytecode::{self, Instruction};
use jvm_runtime::thread::Activation;
use jvm_runtime::{Local, MethodKind, Thread};

use super::kinds::Kind;
use super::post::{Argument, is_wanted, post};
use crate::call::if_in_vm;
use crate::environment::{Environment, environments};
use crate::error::{Error, Result};

/// The mean number of bytes between samples.
static INTERVAL: AtomicUsize = AtomicUsize::new(512 << 10);

thread_local! {
    /// What a callback allocates is not reported.
    static IS_REPORTING: Cell<bool> = const { Cell::new(false) };
}

/// Distances are exponential, so that each byte has the same chance whatever the pattern of sizes.
fn distance() -> usize {
    (-(1.0 - fastrand::f64()).ln() * INTERVAL.load(Ordering::Relaxed) as f64) as usize
}

pub(super) fn restart_sampling(thread: &mut Thread) {
    thread.stop_the_world(|_, threads| {
        for thread in threads {
            thread.plan_sample(distance());
        }
    });
}

pub(crate) fn set_sampling_interval(env: &'static Environment, bytes: i32) -> Result {
    INTERVAL.store(usize::try_from(bytes).map_err(|_| Error::IllegalArgument)?, Ordering::Relaxed);
    // Without a thread, each sampled one takes it up at its next sample.
    if_in_vm(env, |call| restart_sampling(call.thread));
    Ok(())
}

/// Whether the frame is at an instruction that makes an object, which an agent can see for itself. Compiled code also
/// allocates at a call, in place of a native method such as `clone`.
fn allocates(Activation { method, bci }: Activation) -> bool {
    let code = method.member().code().filter(|_| method.kind() != MethodKind::Native);
    code.is_some_and(|code| !matches!(bytecode::decode(code.bytecode, bci), Ok((Instruction::Invoke(..), _))))
}

pub(super) fn report(thread: &mut Thread, object: Local) {
    let samples = |env: &&Environment| {
        (env.enabled.load(Ordering::Relaxed) | env.enabled_anywhere.load(Ordering::Relaxed))
            & Kind::SampledObjectAlloc.bit()
            != 0
    };
    let is_sample = environments().iter().any(samples) && thread.reaches_sample(distance);
    let is_the_vms =
        is_wanted(Kind::VmObjectAlloc, Some(thread)) && !thread.activations().next().is_some_and(allocates);
    if !(is_sample || is_the_vms) || thread.owner().is_none() || IS_REPORTING.replace(true) {
        return;
    }
    thread.scope(|thread| {
        let (class, size) = (thread.mirror(thread.class_of(object)), thread.obj(object).size());
        let arguments = [
            Argument::Jni,
            Argument::Own,
            Argument::Object(Some(object)),
            Argument::Object(Some(class)),
            Argument::Word(size),
        ];
        for (kind, _) in
            [(Kind::SampledObjectAlloc, is_sample), (Kind::VmObjectAlloc, is_the_vms)].into_iter().filter(|it| it.1)
        {
            post(thread, kind, &arguments);
        }
    });
    IS_REPORTING.set(false);
}
