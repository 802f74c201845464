//! Arguments and results, and the checks that keep a call type-safe.

use jvm_classfile::descriptor;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{BasicType, Cause, ClassRef, MethodRef, Result, Thread, Value as Raw, link, throw};

use super::Object;

/// An argument or a result. Nothing is widened or boxed: a value must have just the type in the descriptor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// The result of a `void` method.
    Void,
    /// A `boolean`.
    Boolean(bool),
    /// A `byte`.
    Byte(i8),
    /// A `char`: one UTF-16 unit.
    Char(u16),
    /// A `short`.
    Short(i16),
    /// An `int`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// The null reference.
    Null,
    /// Any other reference.
    Object(Object),
}

macro_rules! conversions {
    ($($variant:ident: $type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Value {
                Value::$variant(value)
            }
        }

        /// Another type of value is a `ClassCastException`.
        impl TryFrom<Value> for $type {
            type Error = super::Error;

            fn try_from(value: Value) -> super::Result<$type> {
                let Value::$variant(inner) = value else {
                    let message = format!("expected {}, but got {value:?}", stringify!($variant));
                    return Err(super::Error::exception("java.lang.ClassCastException", &message));
                };
                Ok(inner)
            }
        }
    )*};
}
conversions!(Boolean: bool, Byte: i8, Char: u16, Short: i16, Int: i32, Long: i64, Float: f32, Double: f64, Object: Object);

impl Value {
    pub(super) fn from_raw(thread: &Thread, basic_type: BasicType, raw: Raw) -> Value {
        match (raw, basic_type) {
            (Raw::Void, _) => Value::Void,
            (Raw::Int(value), BasicType::Boolean) => Value::Boolean(value != 0),
            (Raw::Int(value), BasicType::Byte) => Value::Byte(value as i8),
            (Raw::Int(value), BasicType::Char) => Value::Char(value as u16),
            (Raw::Int(value), BasicType::Short) => Value::Short(value as i16),
            (Raw::Int(value), _) => Value::Int(value),
            (Raw::Long(value), _) => Value::Long(value),
            (Raw::Float(value), _) => Value::Float(value),
            (Raw::Double(value), _) => Value::Double(value),
            (Raw::Ref(object), _) => object.map_or(Value::Null, |object| Value::Object(Object::new(thread, object))),
        }
    }

    /// Converts it, if it is of the type `wanted`.
    pub(super) fn to_raw(&self, thread: &mut Thread, wanted: ClassRef) -> Result<Raw> {
        Ok(match (self, wanted.primitive()) {
            (Value::Void, Some(BasicType::Void)) => Raw::Void,
            (&Value::Boolean(value), Some(BasicType::Boolean)) => value.into(),
            (&Value::Byte(value), Some(BasicType::Byte)) => Raw::Int(value.into()),
            (&Value::Char(value), Some(BasicType::Char)) => Raw::Int(value.into()),
            (&Value::Short(value), Some(BasicType::Short)) => Raw::Int(value.into()),
            (&Value::Int(value), Some(BasicType::Int)) => value.into(),
            (&Value::Long(value), Some(BasicType::Long)) => value.into(),
            (&Value::Float(value), Some(BasicType::Float)) => value.into(),
            (&Value::Double(value), Some(BasicType::Double)) => value.into(),
            (Value::Null, None) => Raw::NULL,
            (Value::Object(object), None) if thread.class_of(object.local(thread)).is_subtype_of(wanted) => {
                object.local(thread).into()
            }
            _ => {
                let found = match self {
                    Value::Object(object) => thread.class_of(object.local(thread)).source_name(),
                    _ => format!("{self:?}"),
                };
                let message = format!("expected {}, but got {found}", wanted.source_name());
                return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &message));
            }
        })
    }
}

/// Converts the arguments of `method`, without its receiver.
pub(super) fn arguments(thread: &mut Thread, method: MethodRef, values: &[Value]) -> Result<Vec<Raw>> {
    let parameters: Vec<_> = descriptor::parameters(method.descriptor()).collect();
    if parameters.len() != values.len() {
        let message = format!("'{}' was given {} arguments", method.external_name(), values.len());
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &message));
    }
    let convert = |(value, parameter): (&Value, &[u8])| {
        let wanted = link::class_for_descriptor(thread, method.class(), parameter, Cause::Reflection)?;
        value.to_raw(thread, wanted)
    };
    values.iter().zip(parameters).map(convert).collect()
}
