//! Unboxing and widening as reflection does them (JLS §5.1.2).

use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, Local, Result, Thread, Thrown, throw};

/// The word of type `to` for a word of type `from`.
pub(super) fn widen(thread: &mut Thread, from: BasicType, word: u64, to: BasicType) -> Result<u64> {
    use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
    let int = word as i32;
    Ok(match (from, to) {
        _ if from == to => word,
        (Byte, Short) | (Byte | Short | Char, Int) | (Byte | Short | Char | Int, Long) => int as u64,
        (Byte | Short | Char | Int, Float) => (int as f32).to_bits().into(),
        (Byte | Short | Char | Int, Double) => f64::from(int).to_bits(),
        (Long, Float) => (word as i64 as f32).to_bits().into(),
        (Long, Double) => (word as i64 as f64).to_bits(),
        (Float, Double) => f64::from(f32::from_bits(word as u32)).to_bits(),
        _ => return Err(throw_mismatch(thread)),
    })
}

/// The type and word in a box. Any other object gives `Void`, which widens to nothing.
pub(super) fn unbox(thread: &mut Thread, object: Option<Local>) -> Result<(BasicType, u64)> {
    let object = object.ok_or_else(|| throw::empty(thread, &ILLEGAL_ARGUMENT))?;
    Ok(thread.obj(object).unbox().unwrap_or((BasicType::Void, 0)))
}

pub(super) fn throw_mismatch(thread: &mut Thread) -> Thrown {
    throw::new(thread, &ILLEGAL_ARGUMENT, "argument type mismatch")
}
