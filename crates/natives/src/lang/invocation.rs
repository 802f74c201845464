//! `Method.invoke` and `Constructor.newInstance`, until the library has generated an accessor.

use jvm_runtime::throw::{ILLEGAL_ARGUMENT, INSTANTIATION};
use jvm_runtime::{
    BasicType, Cause, ClassRef, KnownClass, KnownMethod, Local, Result, Thread, Thrown, Value, call, link, memory,
    throw,
};
use smallvec::SmallVec;

use super::boxing::{throw_mismatch, unbox, widen};
use super::members::{method_of, parameter_types};
use crate::table::{Table, natives};

pub(super) const METHOD_ACCESSOR: Table = natives!("jdk/internal/reflect/NativeMethodAccessorImpl" {
    "invoke0" => invoke,
});
pub(super) const CONSTRUCTOR_ACCESSOR: Table = natives!("jdk/internal/reflect/NativeConstructorAccessorImpl" {
    "newInstance0" => new_instance,
});

static INVOCATION_TARGET: KnownClass = KnownClass::new("java/lang/reflect/InvocationTargetException");
static WRAP: KnownMethod = KnownMethod::new(&INVOCATION_TARGET, "<init>", "(Ljava/lang/Throwable;)V");

fn invoke(
    thread: &mut Thread,
    reflected: Local,
    receiver: Option<Local>,
    arguments: Option<Local>,
) -> Result<Option<Local>> {
    let mut method = method_of(thread, reflected)?;
    let class = method.class();
    link::initialize(thread, class, Cause::Reflection)?;
    let receiver = if method.is_static() { None } else { Some(throw::if_null(thread, receiver)?) };
    if let Some(actual) = receiver.map(|receiver| thread.class_of(receiver)) {
        if !actual.is_subtype_of(class) {
            return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "object is not an instance of declaring class"));
        }
        method = call::select(thread, actual, class, method).map_err(|_| wrap_exception(thread))?;
    }
    let values = convert(thread, reflected, receiver, arguments)?;
    match call::exactly(thread, method, &values).map_err(|_| wrap_exception(thread))? {
        Value::Ref(object) => Ok(object),
        primitive => call::new_box(thread, method.return_type(), primitive.word(thread)),
    }
}

fn new_instance(thread: &mut Thread, reflected: Local, arguments: Option<Local>) -> Result<Local> {
    let constructor = method_of(thread, reflected)?;
    let class = constructor.class();
    link::initialize(thread, class, Cause::Reflection)?;
    if !class.is_instantiable() {
        return Err(throw::new(thread, &INSTANTIATION, &class.external_name()));
    }
    let object = memory::new_object(thread, class)?;
    let values = convert(thread, reflected, Some(object), arguments)?;
    call::exactly(thread, constructor, &values).map(|_| object).map_err(|_| wrap_exception(thread))
}

/// The receiver, if any, and then the arguments as the parameters' types.
fn convert(
    thread: &mut Thread,
    reflected: Local,
    receiver: Option<Local>,
    arguments: Option<Local>,
) -> Result<SmallVec<[Value; 8]>> {
    let types = parameter_types(thread, reflected)?;
    let count = thread.obj(types).length();
    if arguments.map_or(0, |arguments| thread.obj(arguments).length()) != count {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "wrong number of arguments"));
    }
    let mut values: SmallVec<_> = receiver.map(Value::from).into_iter().collect();
    for index in 0..count {
        let argument = arguments.and_then(|arguments| thread.element(arguments, index));
        let Some(parameter) = thread.obj(types).element(index).and_then(|mirror| mirror.as_class()) else {
            return Err(throw::null_pointer(thread));
        };
        values.push(match parameter.primitive() {
            Some(primitive) => {
                let (from, word) = unbox(thread, argument)?;
                match (primitive, widen(thread, from, word, primitive)?) {
                    (BasicType::Long, word) => Value::Long(word as i64),
                    (BasicType::Float, word) => Value::Float(f32::from_bits(word as u32)),
                    (BasicType::Double, word) => Value::Double(f64::from_bits(word)),
                    (_, word) => Value::Int(word as i32),
                }
            }
            None if argument.is_none_or(|argument| thread.obj(argument).is_instance_of(parameter)) => argument.into(),
            None => return Err(throw_mismatch(thread)),
        });
    }
    Ok(values)
}

/// Replaces the pending exception with an `InvocationTargetException`.
fn wrap_exception(thread: &mut Thread) -> Thrown {
    let target = thread.take_exception();
    throw::built(thread, |thread| WRAP.construct(thread, &[target.into()]))
}

/// An instance on which no constructor has run.
pub fn allocate(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    static ILLEGAL_ACCESS: KnownClass = KnownClass::new("java/lang/IllegalAccessException");
    if class.primitive().is_some() {
        return Err(throw::empty(thread, &INSTANTIATION));
    }
    if !class.is_instantiable() {
        return Err(throw::new(thread, &INSTANTIATION, &class.external_name()));
    }
    if Some(class) == jvm_runtime::meta::CLASS.loaded() {
        return Err(throw::new(thread, &ILLEGAL_ACCESS, &class.external_name()));
    }
    link::initialize(thread, class, Cause::Vm)?;
    memory::new_object(thread, class)
}
