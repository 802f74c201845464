//! `Object`, `String`, references, and numbers.

use jvm_runtime::base::math::Function;
use jvm_runtime::{
    BasicType, ClassRef, KnownField, Local, Obj, Reference, Result, Thread, call, code, gc, memory, meta, sync,
};
use jvm_sys::vectors::Unit;

use super::threads::timeout;
use crate::table::{Table, natives};

static REFERENT: KnownField<Reference> = KnownField::new(&meta::REFERENCE, "referent");

pub(super) const OBJECT: Table = natives!("java/lang/Object" {
    "getClass" => |thread: &mut Thread, this: Local| thread.class_of(this),
    "hashCode" => |thread: &mut Thread, this: Local| thread.identity_hash(thread.obj(this)),
    "clone" => call::clone_object,
    "wait" => wait,
    "notify" => |thread: &mut Thread, this: Local| sync::notify(thread, this, false),
    "notifyAll" => |thread: &mut Thread, this: Local| sync::notify(thread, this, true),
});

pub(super) const STRING: Table = natives!("java/lang/String" {
    "intern" => |thread: &mut Thread, this: Local| memory::intern(thread, this),
});

pub(super) const STRING_UTF16: Table = natives!("java/lang/StringUTF16" {
    "isBigEndian" => |_: &mut Thread| cfg!(target_endian = "big"),
});

pub(super) const FLOAT: Table = natives!("java/lang/Float" {
    "floatToRawIntBits" => |_: &mut Thread, value: f32| value.to_bits() as i32,
    "intBitsToFloat" => |_: &mut Thread, bits: i32| f32::from_bits(bits as u32),
});

pub(super) const DOUBLE: Table = natives!("java/lang/Double" {
    "doubleToRawLongBits" => |_: &mut Thread, value: f64| value.to_bits() as i64,
    "longBitsToDouble" => |_: &mut Thread, bits: i64| f64::from_bits(bits as u64),
});

pub(super) const MATH: Table = natives!("java/lang/Math" {
    "sin" => |_: &mut Thread, x: f64| Function::Sin.entry()(x, x),
    "cos" => |_: &mut Thread, x: f64| Function::Cos.entry()(x, x),
    "tan" => |_: &mut Thread, x: f64| Function::Tan.entry()(x, x),
    "exp" => |_: &mut Thread, x: f64| Function::Exp.entry()(x, x),
    "log" => |_: &mut Thread, x: f64| Function::Log.entry()(x, x),
    "log10" => |_: &mut Thread, x: f64| Function::Log10.entry()(x, x),
    "pow" => |_: &mut Thread, x: f64, y: f64| Function::Pow.entry()(x, y),
    "fma" "(DDD)D" => |_: &mut Thread, a: f64, b: f64, c: f64| a.mul_add(b, c),
    "fma" "(FFF)F" => |_: &mut Thread, a: f32, b: f32, c: f32| a.mul_add(b, c),
});

pub(super) const STRICT_MATH: Table = natives!("java/lang/StrictMath" {
    "sqrt" => |_: &mut Thread, value: f64| value.sqrt(),
});

pub(super) const ATOMIC_LONG: Table = natives!("java/util/concurrent/atomic/AtomicLong" {
    "VMSupportsCS8" => |_: &mut Thread| true,
});

pub(super) const REFERENCE: Table = natives!("java/lang/ref/Reference" {
    "get" => |thread: &mut Thread, this: Local| referent(thread, this).map(|referent| thread.local(referent)),
    "refersTo0" => |thread: &mut Thread, this: Local, object: Option<Local>| {
        referent(thread, this) == object.map(|object| thread.obj(object))
    },
    "clear0" => |thread: &mut Thread, this: Local| thread.set_field(this, &REFERENT, None),
    "hasReferencePendingList" => |thread: &mut Thread| gc::has_pending_references(thread),
    "getAndClearReferencePendingList" => |thread: &mut Thread| gc::take_pending_references(thread),
    "waitForReferencePendingList" => gc::wait_for_pending_references,
});

pub(super) const PHANTOM_REFERENCE: Table = natives!("java/lang/ref/PhantomReference" {
    "refersTo0" => refers_to,
});

pub(super) const VECTOR_SUPPORT: Table = natives!("jdk/internal/vm/vector/VectorSupport" {
    "registerNatives" => |_: &mut Thread| 0_i32,
    "getMaxLaneCount" => max_lane_count,
});

/// -1 says that no operation is intrinsic. The library then runs its own loops.
fn max_lane_count(_: &mut Thread, element: ClassRef) -> i32 {
    let lanes = |unit: Unit| {
        Some(
            unit.bytes()
                >> meta::primitive_array_class(element.primitive().filter(|&it| it != BasicType::Void)?)
                    .shape()
                    .element_shift,
        )
    };
    code::vector_unit().and_then(lanes).map_or(-1, |lanes| lanes as i32)
}

fn wait(thread: &mut Thread, this: Local, milliseconds: i64) -> Result<()> {
    let timeout = timeout(thread, milliseconds)?;
    sync::wait(thread, this, Some(timeout).filter(|timeout| !timeout.is_zero()))
}

/// Of a weak or soft reference.
fn referent(thread: &Thread, reference: Local) -> Option<Obj<'_>> {
    thread.obj(reference).get_ref(&REFERENT).filter(|&referent| !gc::is_condemned(thread.obj(reference), referent))
}

fn refers_to(thread: &mut Thread, this: Local, object: Option<Local>) -> bool {
    thread.obj(this).get_ref(&REFERENT) == object.map(|object| thread.obj(object))
}
