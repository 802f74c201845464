//! The extension functions and events of HotSpot, under the names by which agents find them.

use std::ffi::c_char;

use crate::call::{Call, JavaThread};
use crate::environment::{Environment, feature};
use crate::error::{Error, Result, require};
use crate::events::Kind;
use crate::memory::{self, JObject, Out};
use crate::targets::{carrier_of, is_virtual, require_alive};

/// A `jvmtiParamInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ParameterInfo {
    name: *mut c_char,
    kind: i32,
    base_type: i32,
    may_be_null: bool,
}

/// What the records of functions and of events share.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    id: *mut c_char,
    summary: *mut c_char,
    parameter_count: i32,
    parameters: *mut ParameterInfo,
}

/// A `jvmtiExtensionFunctionInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct FunctionInfo {
    function: usize,
    description: Description,
    error_count: i32,
    errors: *mut i32,
}

/// A `jvmtiExtensionEventInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct EventInfo {
    number: i32,
    description: Description,
}

/// A name, a `jvmtiParamKind` and a `jvmtiParamTypes`.
type Parameter = (&'static str, i32, i32);

const JNI: Parameter = ("JNI Environment", 92, 117);
const THREAD: Parameter = ("Thread", 91, 110);
const FOUND_THREAD: Parameter = ("Result", 96, 110);

fn describe(id: &str, summary: &str, parameters: &[Parameter]) -> Result<Description> {
    let info = |&(name, kind, base_type): &Parameter| {
        Ok(ParameterInfo { name: memory::text(name.as_bytes())?, kind, base_type, may_be_null: false })
    };
    Ok(Description {
        id: memory::text(format!("com.sun.hotspot.{id}").as_bytes())?,
        summary: memory::text(summary.as_bytes())?,
        parameter_count: parameters.len() as i32,
        parameters: memory::copy(&parameters.iter().map(info).collect::<Result<Vec<_>>>()?)?,
    })
}

/// All but the first of each kind are about virtual threads.
fn offered() -> usize {
    if feature() < 21 { 1 } else { usize::MAX }
}

/// `entries` are the C functions, in the order of this file.
pub(crate) fn describe_functions(entries: [usize; 3], count: Out<i32>, list: Out<*mut FunctionInfo>) -> Result {
    let functions: [(&str, &str, &[Parameter]); 3] = [
        ("functions.IsClassUnloadingEnabled", "Whether classes can be unloaded", &[("Result", 96, 108)]),
        ("functions.GetVirtualThread", "The virtual thread that a carrier runs", &[THREAD, FOUND_THREAD]),
        ("functions.GetCarrierThread", "The carrier that runs a virtual thread", &[THREAD, FOUND_THREAD]),
    ];
    let info = |(function, (id, summary, parameters))| {
        Ok(FunctionInfo {
            function,
            description: describe(id, summary, parameters)?,
            error_count: 0,
            errors: std::ptr::null_mut(),
        })
    };
    memory::set_list(
        count,
        list,
        &entries.into_iter().zip(functions).take(offered()).map(info).collect::<Result<Vec<_>>>()?,
    )
}

pub(crate) fn events(_: &Environment, count: Out<i32>, list: Out<*mut EventInfo>) -> Result {
    let events: [(Kind, &str, &str, &[Parameter]); 3] = [
        (Kind::ClassUnload, "events.ClassUnload", "A class has been unloaded", &[JNI, ("Class", 92, 115)]),
        (Kind::VirtualThreadMount, "events.VirtualThreadMount", "A virtual thread has been mounted", &[JNI, THREAD]),
        (
            Kind::VirtualThreadUnmount,
            "events.VirtualThreadUnmount",
            "A virtual thread will be unmounted",
            &[JNI, THREAD],
        ),
    ];
    let info = |(kind, id, summary, parameters)| {
        Ok(EventInfo { number: kind as i32, description: describe(id, summary, parameters)? })
    };
    memory::set_list(count, list, &events.into_iter().take(offered()).map(info).collect::<Result<Vec<_>>>()?)
}

pub(crate) fn is_class_unloading_enabled(_: &Environment, result: Out<bool>) -> Result {
    result.set(true)
}

pub(crate) fn virtual_thread(call: &mut Call<'_>, carrier: Option<jvm_runtime::Local>, result: Out<JObject>) -> Result {
    let thread = &mut *call.thread;
    let carrier = crate::call::thread_in(thread, carrier.or_else(|| thread.object().map(|own| thread.local(own))))?;
    require(!is_virtual(thread.obj(carrier)), Error::InvalidThread)?;
    let mounted = thread
        .handshake(carrier, |own, other| other.current_object().filter(|&it| is_virtual(it)).map(|it| own.local(it)));
    call.give(result, mounted.ok_or(Error::ThreadNotAlive)?)
}

pub(crate) fn carrier_thread(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<JObject>) -> Result {
    require(is_virtual(call.thread.obj(target)), Error::InvalidThread)?;
    require_alive(call.thread, target)?;
    call.give(result, carrier_of(call.thread.obj(target)).map(|carrier| call.thread.local(carrier)))
}
