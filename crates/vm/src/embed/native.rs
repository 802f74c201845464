//! Native methods that are Rust closures.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, RwLock};

use jvm_classfile::{descriptor, mutf8};
use jvm_runtime::call::Arguments;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{Cause, KnownClass, MethodKind, MethodRef, Thread, Value as Raw, call, link, throw};

use super::class::no_such_method;
use super::{Class, Error, Result, Value, enter};

type Implementation = Box<dyn Fn(&[Value]) -> Result<Value> + Send + Sync>;

/// Each entry holds its method's class, so that the key stays valid.
static NATIVES: RwLock<BTreeMap<MethodRef, Arc<(Class, Implementation)>>> = RwLock::new(BTreeMap::new());
static RUNTIME_EXCEPTION: KnownClass = KnownClass::new("java/lang/RuntimeException");

pub(super) fn register(class: &Class, name: &str, descriptor: &str, implementation: Implementation) -> Result<()> {
    // The closures, old and new, are dropped only outside the VM, as they may hold anything.
    let entry = Arc::new((class.clone(), implementation));
    let replaced = enter(|thread| {
        let class = class.get(thread);
        let method = class.declared_method(&mutf8::from_str(name), &mutf8::from_str(descriptor));
        let method = method.ok_or_else(|| no_such_method(thread, class, name, descriptor))?;
        if method.kind() != MethodKind::Native || class.is_boot() {
            let why = if class.is_boot() { "belongs to the boot loader" } else { "is not native" };
            return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("'{}' {why}", method.external_name())));
        }
        let replaced = NATIVES.write().unwrap_or_else(PoisonError::into_inner).insert(method, entry.clone());
        call::bind_native(method, Some(call::Binding::new(run)));
        Ok(replaced)
    });
    replaced.map(drop)
}

fn run(thread: &mut Thread, arguments: Arguments) -> jvm_runtime::Result<u64> {
    let method = arguments.method();
    let entry = NATIVES.read().unwrap_or_else(PoisonError::into_inner)[&method].clone();
    let value = |(index, &basic_type)| {
        // SAFETY: the frame holds an argument of each of the method's types.
        Value::from_raw(thread, basic_type, unsafe { Raw::from_word(thread, basic_type, arguments.word(index)) })
    };
    let values: Vec<_> = method.argument_types().iter().enumerate().map(value).collect();
    let outcome = thread.aside(move || {
        catch_unwind(AssertUnwindSafe(move || entry.1(&values))).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("the native method panicked: {}", text.unwrap_or("no message"))
        })
    });
    match outcome {
        Ok(Ok(result)) => {
            let wanted = descriptor::return_type(method.descriptor());
            let wanted = link::class_for_descriptor(thread, method.class(), wanted, Cause::Reflection)?;
            Ok(result.to_raw(thread, wanted)?.word(thread))
        }
        Ok(Err(Error::Exception { exception, .. })) => Err(exception.throw(thread)),
        Ok(Err(error)) => Err(throw::new(thread, &RUNTIME_EXCEPTION, &error.to_string())),
        Err(message) => Err(throw::new(thread, &RUNTIME_EXCEPTION, &message)),
    }
}
