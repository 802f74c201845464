//! Modules. The library makes the changes.

use jvm_runtime::meta::MODULE;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownMethod, Local, Value, link, memory};

use crate::call::{Call, Text, class_in, locals};
use crate::class_files::MODULES;
use crate::error::{Error, Result, require};
use crate::memory::{JObject, Out};

const TO_MODULE: &str = "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";

fn checked(call: &Call<'_>, module: Option<Local>) -> Result<Local> {
    let module = module.ok_or(Error::NullPointer)?;
    require(call.thread.obj(module).is_a(&MODULE), Error::InvalidModule).map(|()| module)
}

fn checked_class(call: &Call<'_>, mirror: Option<Local>) -> Result<Value> {
    class_in(call.thread, Some(mirror.ok_or(Error::NullPointer)?)).map(|_| mirror.into())
}

fn change(call: &mut Call<'_>, method: &KnownMethod, arguments: &[Value]) -> Result {
    method.call(call.thread, arguments).map(drop).map_err(|_| match call.thread.catch(&ILLEGAL_ARGUMENT) {
        Some(_) => Error::IllegalArgument,
        None => call.failed(Error::Internal),
    })
}

pub(crate) fn all(call: &mut Call<'_>, count: Out<i32>, list: Out<*mut JObject>) -> Result {
    let modules = locals(call.thread, link::all_modules(call.thread));
    call.give_list(count, list, &modules)
}

pub(crate) fn named(call: &mut Call<'_>, loader: Option<Local>, package: Text, result: Out<JObject>) -> Result {
    let thread = &*call.thread;
    let loader = loader.map(|loader| thread.obj(loader));
    require(loader.is_none_or(|loader| loader.class().is_loader()), Error::IllegalArgument)?;
    let module = link::loader_of(thread, loader).module_of_package(package).filter(|module| module.is_named());
    call.give(result, module.and_then(|module| link::module_object(thread, &module)).map(|it| thread.local(it)))
}

pub(crate) fn is_modifiable(call: &mut Call<'_>, module: Option<Local>, result: Out<bool>) -> Result {
    checked(call, module).and_then(|_| result.set(true))
}

pub(crate) fn add_reads(call: &mut Call<'_>, module: Option<Local>, other: Option<Local>) -> Result {
    static ADD: KnownMethod = KnownMethod::new(&MODULES, "addReads", "(Ljava/lang/Module;Ljava/lang/Module;)V");
    change(call, &ADD, &[checked(call, module)?.into(), checked(call, other)?.into()])
}

/// `AddModuleExports` and `AddModuleOpens`
pub(crate) fn add_package<const OPENS: bool>(
    call: &mut Call<'_>,
    module: Option<Local>,
    package: Text,
    other: Option<Local>,
) -> Result {
    static ADD: [KnownMethod; 2] =
        [KnownMethod::new(&MODULES, "addExports", TO_MODULE), KnownMethod::new(&MODULES, "addOpens", TO_MODULE)];
    let (module, other) = (checked(call, module)?, checked(call, other)?);
    let package = memory::new_string_mutf8(call.thread, package).map_err(|_| call.failed(Error::Internal))?;
    change(call, &ADD[usize::from(OPENS)], &[module.into(), package.into(), other.into()])
}

pub(crate) fn add_uses(call: &mut Call<'_>, module: Option<Local>, service: Option<Local>) -> Result {
    static ADD: KnownMethod = KnownMethod::new(&MODULES, "addUses", "(Ljava/lang/Module;Ljava/lang/Class;)V");
    change(call, &ADD, &[checked(call, module)?.into(), checked_class(call, service)?])
}

pub(crate) fn add_provides(
    call: &mut Call<'_>,
    module: Option<Local>,
    service: Option<Local>,
    provider: Option<Local>,
) -> Result {
    static ADD: KnownMethod =
        KnownMethod::new(&MODULES, "addProvides", "(Ljava/lang/Module;Ljava/lang/Class;Ljava/lang/Class;)V");
    change(call, &ADD, &[checked(call, module)?.into(), checked_class(call, service)?, checked_class(call, provider)?])
}
