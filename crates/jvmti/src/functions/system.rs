//! Properties, class paths, timers and JNI's table.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use jvm_jni::tools;
use jvm_loader::Source;
use jvm_runtime::base::log;
use jvm_runtime::throw::UNSUPPORTED_OPERATION;
use jvm_runtime::{Thread, Vm, emit, flags, vm};
use jvm_sys::Clock;

use crate::call::{Call, JavaThread, Text, in_vm};
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::memory::{self, Array, Out};
use crate::search::{SETTINGS, append_to_class_path};
use crate::targets::{is_virtual, require_alive};

fn with_properties<R>(read: impl FnOnce(&[(String, String)]) -> R) -> R {
    match &*SETTINGS.lock() {
        Some(settings) => read(&settings.properties),
        None => read(&vm().options.properties),
    }
}

fn value_of(key: &[u8]) -> Option<String> {
    with_properties(|all| all.iter().rfind(|(name, _)| name.as_bytes() == key).map(|(_, value)| value.clone()))
}

pub(crate) fn properties(_: &Environment, count: Out<i32>, list: Out<*mut *mut c_char>) -> Result {
    let keys: std::collections::BTreeSet<String> =
        with_properties(|all| all.iter().map(|(key, _)| key.clone()).collect());
    memory::set_list(count, list, &keys.iter().map(|key| memory::text(key.as_bytes())).collect::<Result<Vec<_>>>()?)
}

pub(crate) fn property(_: &Environment, key: Text, result: Out<*mut c_char>) -> Result {
    result.set(memory::text(value_of(key).ok_or(Error::NotAvailable)?.as_bytes())?)
}

pub(crate) fn set_property(_: &Environment, key: Text, value: Option<Text>) -> Result {
    let is_fixed = key.starts_with(b"java.vm.") && key != b"java.vm.info";
    require(!is_fixed && value_of(key).is_some(), Error::NotAvailable)?;
    if let (Some(settings), Some(value)) = (&mut *SETTINGS.lock(), value) {
        settings.properties.push((String::from_utf8_lossy(key).into(), String::from_utf8_lossy(value).into()));
    }
    Ok(())
}

/// `AddToBootstrapClassLoaderSearch` and `AddToSystemClassLoaderSearch`
pub(crate) fn add_to_search<const IS_BOOT: bool>(env: &'static Environment, entry: Text) -> Result {
    let class_path = value_of(b"java.class.path").unwrap_or_default();
    let text = String::from_utf8_lossy(entry);
    if let Some(settings) = &mut *SETTINGS.lock() {
        match IS_BOOT {
            true => settings.boot_paths.push(entry.into()),
            false => settings.properties.push(("java.class.path".into(), format!("{class_path}:{text}"))),
        }
        return Ok(());
    }
    // Version 1.0 allowed it only before the VM starts.
    require(!IS_BOOT || env.version >> 8 != 0x30_0100, Error::WrongPhase)?;
    let path = Path::new(OsStr::from_bytes(entry));
    Source::jar(path).map_err(|_| Error::IllegalArgument)?;
    in_vm(env, |call| match IS_BOOT {
        true => vm().registry.append_boot_source(path).map_err(|_| Error::IllegalArgument),
        false => {
            append_to_class_path(call.thread, &text).map_err(|_| match call.thread.catch(&UNSUPPORTED_OPERATION) {
                Some(_) => Error::ClassLoaderUnsupported,
                None => call.failed(Error::Internal),
            })
        }
    })
}

/// The VM has no other log than these three.
pub(crate) fn set_verbose(_: &Environment, flag: i32, is_on: bool) -> Result {
    const OTHER: i32 = 0;
    const GC: i32 = 1;
    const CLASS: i32 = 2;
    const JNI: i32 = 4;
    match flag {
        GC => match &mut *SETTINGS.lock() {
            Some(settings) => settings.logs_collections = is_on,
            None => Vm::get().ok_or(Error::WrongPhase)?.options.flags.print_gc.set(is_on),
        },
        CLASS => emit!(ClassLogSwitched { is_on }),
        JNI => log::LOGS_BINDINGS.store(is_on, std::sync::atomic::Ordering::Relaxed),
        OTHER => {}
        _ => return Err(Error::IllegalArgument),
    }
    Ok(())
}

/// A `jvmtiTimerInfo`.
#[repr(C)]
pub(crate) struct TimerInfo {
    max_value: i64,
    may_skip: [bool; 2],
    kind: i32,
    reserved: [i64; 2],
}

pub(crate) fn timer_info<const IS_CPU: bool>(_: &Environment, result: Out<TimerInfo>) -> Result {
    const TOTAL_CPU: i32 = 31;
    const ELAPSED: i32 = 32;
    result.set(TimerInfo {
        max_value: -1,
        may_skip: [false; 2],
        kind: if IS_CPU { TOTAL_CPU } else { ELAPSED },
        reserved: [0; 2],
    })
}

pub(crate) fn time(_: &Environment, result: Out<i64>) -> Result {
    result.set(Clock::MONOTONIC.nanoseconds().ok_or(Error::Internal)?)
}

pub(crate) fn own_cpu_time(_: &Environment, result: Out<i64>) -> Result {
    // SAFETY: the thread is this OS thread's own.
    require(Thread::current().is_none_or(|it| !unsafe { it.as_ref() }.is_virtual()), Error::UnsupportedOperation)?;
    result.set(Clock::of_calling_thread().nanoseconds().ok_or(Error::Internal)?)
}

pub(crate) fn cpu_time(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<i64>) -> Result {
    require(!is_virtual(call.thread.obj(target)), Error::UnsupportedOperation)?;
    require_alive(call.thread, target)?;
    let time = call.thread.handshake(target, |_, other| other.carrier().usage.cpu_clock.nanoseconds());
    result.set(time.flatten().ok_or(Error::ThreadNotAlive)?)
}

pub(crate) fn processors(_: &Environment, result: Out<i32>) -> Result {
    result.set(
        Vm::get().map_or_else(|| jvm_runtime::base::Flags::default().processor_count(), |_| flags().processor_count())
            as i32,
    )
}

pub(crate) fn jni_functions(call: &mut Call<'_>, result: Out<*mut usize>) -> Result {
    result.set(memory::copy(tools::function_table(call.thread))?)
}

pub(crate) fn set_jni_functions(call: &mut Call<'_>, table: Array<usize>) -> Result {
    let table = table.read(tools::function_table(call.thread).len() as i32)?;
    // SAFETY: the agent answers for its functions.
    unsafe { tools::replace_function_table(call.thread, &table) };
    Ok(())
}
