//! Arguments and results, as Rust code passes them.

use crate::{BasicType, Local, Thread};

/// An argument or a result. `Int` also carries `boolean`, `byte`, `char` and `short`.
#[derive(Clone, Copy)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ref(Option<Local>),
}

macro_rules! value_from {
    ($($rust:ty => $variant:ident),*) => {
        $(impl From<$rust> for Value {
            fn from(value: $rust) -> Value {
                Value::$variant(value.into())
            }
        })*
    };
}

value_from!(bool => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double, Local => Ref, Option<Local> => Ref);

impl Value {
    pub const NULL: Value = Value::Ref(None);

    /// # Safety
    /// `word` is a value of this type; a reference is its object's present address.
    #[inline]
    pub unsafe fn from_word(thread: &Thread, basic_type: BasicType, word: u64) -> Value {
        match basic_type {
            BasicType::Void => Value::Void,
            BasicType::Long => Value::Long(word as i64),
            BasicType::Float => Value::Float(f32::from_bits(word as u32)),
            BasicType::Double => Value::Double(f64::from_bits(word)),
            // SAFETY: the caller's promise.
            BasicType::Reference => Value::Ref(unsafe { thread.local_from_word(word) }),
            _ => Value::Int(word as i32),
        }
    }

    #[inline]
    pub fn word(self, thread: &Thread) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => (value as u32).into(),
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Ref(object) => thread.word(object),
        }
    }

    /// The reference, if this is one and is not null.
    pub fn object(self) -> Option<Local> {
        if let Value::Ref(object) = self { object } else { None }
    }

    pub fn int(self) -> Option<i32> {
        if let Value::Int(value) = self { Some(value) } else { None }
    }

    pub fn long(self) -> Option<i64> {
        if let Value::Long(value) = self { Some(value) } else { None }
    }
}
