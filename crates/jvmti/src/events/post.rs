//! Calling the agents' callbacks.

use std::sync::atomic::Ordering;

use jvm_jni::tools;
use jvm_runtime::{Local, Thread, Value, sync};
use smallvec::SmallVec;

use super::kinds::Kind;
use crate::environment::{Environment, environments};

/// The most arguments that a callback takes.
const MOST_ARGUMENTS: usize = 10;

/// What a callback gets after its environment. Every C type among those travels as an integer.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    /// The `JNIEnv*`.
    Jni,
    /// The calling thread.
    Own,
    Word(usize),
    Object(Option<Local>),
}

impl Argument {
    /// A `jvalue`.
    pub(super) fn value(thread: &Thread, value: Value) -> Argument {
        if let Value::Ref(object) = value {
            Argument::Object(object)
        } else {
            Argument::Word(value.word(thread) as usize)
        }
    }
}

/// The callback, if the environment wants the event now. `thread` is the one that it happens on.
pub(super) fn callback_of(env: &Environment, kind: Kind, thread: Option<&Thread>) -> Option<usize> {
    let for_thread = || {
        let thread = thread.filter(|_| env.enabled_anywhere.load(Ordering::Acquire) & kind.bit() != 0)?;
        Some(env.threads.lock().get(thread, thread.owner()?)?.enabled & kind.bit() != 0)
    };
    let is_enabled = env.enabled.load(Ordering::Acquire) & kind.bit() != 0 || for_thread() == Some(true);
    Some(env.callbacks[kind.index()].load(Ordering::Acquire))
        .filter(|&it| it != 0 && is_enabled && env.phase() & kind.phases() != 0)
}

pub(super) fn is_wanted(kind: Kind, thread: Option<&Thread>) -> bool {
    environments().iter().any(|env| callback_of(env, kind, thread).is_some())
}

/// Tells every environment that wants the event. A listener of the runtime's that calls this may run Java code.
pub(super) fn post(thread: &mut Thread, kind: Kind, arguments: &[Argument]) {
    for env in environments() {
        post_to(env, thread, kind, arguments);
    }
}

pub(super) fn post_to(env: &Environment, thread: &mut Thread, kind: Kind, arguments: &[Argument]) {
    let Some(callback) = callback_of(env, kind, Some(thread)) else { return };
    tools::in_local_frame(thread, |thread| {
        let reference = |object: Option<jvm_runtime::Obj<'_>>| object.map_or(0, |it| thread.local(it).root().addr());
        let word = |argument: &Argument| match *argument {
            Argument::Jni => None,
            Argument::Own => Some(reference(thread.owner())),
            Argument::Word(word) => Some(word),
            Argument::Object(object) => Some(reference(object.map(|it| thread.obj(it)))),
        };
        let words: SmallVec<[_; MOST_ARGUMENTS]> = arguments.iter().map(word).collect();
        tools::in_c(thread, |jni| invoke(callback, env, words.iter().map(|word| word.unwrap_or(jni.addr()))));
    });
    if sync::may_be_suspended(thread) {
        sync::wait_while_suspended(thread);
    }
}

/// For an event whose callback may use neither JNI nor most of this interface, as the world is stopped.
pub(super) fn post_in_pause(kind: Kind) {
    for env in environments() {
        if let Some(callback) = callback_of(env, kind, None) {
            invoke(callback, env, std::iter::empty());
        }
    }
}

fn invoke(callback: usize, env: &Environment, words: impl Iterator<Item = usize>) {
    type Callback = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize);
    let mut all = [env.address(); MOST_ARGUMENTS];
    for (place, word) in all[1..].iter_mut().zip(words) {
        *place = word;
    }
    let [a, b, c, d, e, f, g, h, i, j] = all;
    // SAFETY: the agent has given this function for the event, and C ignores arguments beyond those that it takes.
    unsafe { std::mem::transmute::<usize, Callback>(callback)(a, b, c, d, e, f, g, h, i, j) }
}
