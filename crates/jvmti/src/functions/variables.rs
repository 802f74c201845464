//! Local variables.

use jvm_classfile::bytecode::Kind;
use jvm_runtime::debug::{Denial, LocalKinds, Target};
use jvm_runtime::thread::{Activation, FrameValue, Held};
use jvm_runtime::{BasicType, ClassRef, Local, MethodKind, Obj, Thread, Value};

use crate::call::{Call, JavaThread, Parameter};
use crate::environment::feature;
use crate::error::{Error, Result, require};
use crate::memory::{JObject, Out};
use crate::suspension::require_still;
use crate::targets::{depth_of, hidden_frames, is_virtual, with_frame};

/// A type that an agent reads from a variable.
pub(crate) trait Number {
    const KIND: Kind;

    fn from_word(word: u64) -> Self;
}

macro_rules! numbers {
    ($($type:ty: $kind:ident, $from_word:expr;)*) => {$(
        impl Number for $type {
            const KIND: Kind = Kind::$kind;

            fn from_word(word: u64) -> Self {
                $from_word(word)
            }
        }
    )*};
}

numbers! {
    i32: Int, |word| word as i32;
    i64: Long, |word| word as i64;
    f32: Float, |word| f32::from_bits(word as u32);
    f64: Double, f64::from_bits;
}

pub(super) fn kind_of(value: Value) -> Option<Kind> {
    match value {
        Value::Void => None,
        Value::Int(_) => Some(Kind::Int),
        Value::Long(_) => Some(Kind::Long),
        Value::Float(_) => Some(Kind::Float),
        Value::Double(_) => Some(Kind::Double),
        Value::Ref(_) => Some(Kind::Ref),
    }
}

pub(super) fn hold(thread: &Thread, value: Value) -> Held {
    value.object().map_or_else(|| Held::Word(value.word(thread)), |object| Held::object(Some(thread.obj(object))))
}

/// Whether an instance of `class` is of the type that `descriptor` names. It goes by names, and so loads nothing.
pub(super) fn is_assignable(class: ClassRef, descriptor: &[u8]) -> bool {
    match (descriptor, class.component()) {
        ([b'L', name @ .., b';'], _) => {
            let interfaces = class.definition().all_interfaces().iter().map(ClassRef::of);
            class.ancestry().chain(interfaces).any(|supertype| supertype.name() == name)
        }
        ([b'[', rest @ ..], Some(component)) => class.name() == descriptor || is_assignable(component, rest),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// Checks that the variable has a value of this kind, and gives its descriptor if the class file has one.
fn check(target: Target<'_>, depth: usize, slot: i32, kind: Kind, access: Access) -> Result<(u16, Option<Vec<u8>>)> {
    let Activation { method, bci } = target.stack.activations().nth(depth).ok_or(Error::NoMoreFrames)?;
    let code = method.member().code().filter(|_| method.kind() == MethodKind::Bytecode).ok_or(Error::OpaqueFrame)?;
    let slot = u16::try_from(slot).ok().filter(|&slot| slot < code.max_locals).ok_or(Error::InvalidSlot)?;
    let covers = |start: u16, length: u16| (u32::from(start)..=u32::from(start) + u32::from(length)).contains(&bci);
    let named =
        code.local_variables().filter(|it| it.slot == slot && covers(it.start, it.length)).max_by_key(|it| it.start);
    require(named.is_some() || code.local_variables().next().is_none(), Error::InvalidSlot)?;
    let descriptor = named.and_then(|it| code.pool().utf8(it.descriptor).ok());
    let declared = descriptor.map(|it| Kind::of(BasicType::from_descriptor(it)).unwrap_or(Kind::Int));
    require(declared.is_none_or(|declared| declared == kind), Error::TypeMismatch)?;
    let flat = method.flat_code().map_err(|_| Error::Internal)?;
    let kinds = LocalKinds::of(method, &flat).ok_or(Error::OpaqueFrame)?;
    // A subroutine's instruction has several copies.
    for (pc, _) in (0..).zip(&flat.bcis).filter(|&(_, &at)| at == bci) {
        let held = kinds.at(pc, slot).ok_or(Error::InvalidSlot)?;
        // An agent cannot know the type of a variable that has no name. As on HotSpot, it may read a number as any that fits.
        if access == Access::Read && named.is_none() && held != Kind::Ref && kind != Kind::Ref {
            let is_wide = |kind| matches!(kind, Kind::Long | Kind::Double);
            let has_room = is_wide(held) || kinds.at(pc, slot + 1).is_some_and(|next| next != Kind::Ref);
            require(has_room || !is_wide(kind), Error::InvalidSlot)?;
        } else {
            require(held == kind, Error::TypeMismatch)?;
        }
    }
    Ok((slot, descriptor.map(Vec::from)))
}

/// Before JDK 21, the variables of a platform thread that is running may be read.
fn check_thread(thread: &Thread, target: Local) -> Result {
    if feature() < 21 && !is_virtual(thread.obj(target)) { Ok(()) } else { require_still(thread, target) }
}

fn read(call: &mut Call<'_>, target: Local, depth: i32, slot: i32, kind: Kind) -> Result<(u64, Option<Local>)> {
    let depth = depth_of(depth)?;
    check_thread(call.thread, target)?;
    with_frame(call.thread, target, |target| {
        let depth = depth + hidden_frames(target.stack);
        let (slot, _) = check(target, depth, slot, kind, Access::Read)?;
        Ok(target.local(depth, slot).map(|value| rooted(target.own, value)))
    })
}

fn rooted(own: &Thread, value: FrameValue) -> (u64, Option<Local>) {
    match value {
        FrameValue::Word(word) => (word, None),
        // SAFETY: it has just been read from a frame that is stopped.
        FrameValue::Reference(word) => (0, unsafe { Obj::from_word(word) }.map(|object| own.local(object))),
    }
}

pub(crate) fn get<T: Number>(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    depth: i32,
    slot: i32,
    result: Out<T>,
) -> Result {
    result.set(T::from_word(read(call, target, depth, slot, T::KIND)?.0))
}

pub(crate) fn get_object(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    depth: i32,
    slot: i32,
    result: Out<JObject>,
) -> Result {
    let (_, object) = read(call, target, depth, slot, Kind::Ref)?;
    call.give(result, object)
}

pub(crate) fn get_receiver(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    depth: i32,
    result: Out<JObject>,
) -> Result {
    let depth = depth_of(depth)?;
    check_thread(call.thread, target)?;
    let (_, object) = with_frame(call.thread, target, |target| {
        let depth = depth + hidden_frames(target.stack);
        let Some(method) = target.stack.methods().nth(depth) else { return Ok(Err(Denial::NoFrame)) };
        require(!method.is_static(), Error::InvalidSlot)?;
        Ok(target.receiver(depth).map(|value| rooted(target.own, value)))
    })?;
    call.give(result, object)
}

pub(crate) fn set<T: Parameter + Into<Value>>(
    call: &mut Call<'_>,
    JavaThread(target): JavaThread,
    depth: i32,
    slot: i32,
    value: T,
) -> Result {
    let (depth, value) = (depth_of(depth)?, value.into());
    check_thread(call.thread, target)?;
    with_frame(call.thread, target, |target| {
        let depth = depth + hidden_frames(target.stack);
        let (slot, descriptor) = check(target, depth, slot, kind_of(value).ok_or(Error::Internal)?, Access::Write)?;
        let fits =
            value.object().zip(descriptor).is_none_or(|(object, it)| is_assignable(target.own.class_of(object), &it));
        require(fits, Error::TypeMismatch)?;
        // SAFETY: the kind has been checked. Where the class file names no class, the agent answers for that.
        Ok(unsafe { target.set_local(depth, slot, hold(target.own, value)) })
    })
}
