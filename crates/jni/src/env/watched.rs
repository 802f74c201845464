//! The table of a debuggable VM, whose accesses to fields report to watchpoints.

use std::mem::offset_of;
use std::sync::LazyLock;

use jni_sys::JNINativeInterface__24 as Interface;
use jvm_runtime::base::interests::{self, FIELDS};
use jvm_runtime::meta::MemberId;
use jvm_runtime::{Local, Thread, Value, debug, emit};
use jvm_sys::c_calls::Registers;

use super::native_methods::word_from_c;
use super::{FUNCTIONS, fields};
use crate::entry::{Env, running};
use crate::exports::Function;
use crate::leaf::Reference;

pub(crate) static WATCHED_FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    /// Each group has a function for every type, objects first.
    const TYPES: usize = 9;
    let mut table = FUNCTIONS.to_vec();
    let (get, set) = (Function(jvm_sys::returning_registers!(get)), Function(set as *const ()));
    for (first, function) in [
        (offset_of!(Interface, GetObjectField), get),
        (offset_of!(Interface, GetStaticObjectField), get),
        (offset_of!(Interface, SetObjectField), set),
        (offset_of!(Interface, SetStaticObjectField), set),
    ] {
        table[first / size_of::<Function>()..][..TYPES].fill(function);
    }
    table
});

unsafe extern "C" fn get(env: Env, object: Reference, id: MemberId) -> Registers {
    // SAFETY: C passes what JNI says.
    unsafe {
        report(env, object, id, None);
        fields::get(env, object, id)
    }
}

unsafe extern "C" fn set(env: Env, object: Reference, id: MemberId, integer: u64, float: f64) {
    // SAFETY: C passes what JNI says.
    unsafe {
        report(env, object, id, Some(Registers { integer, float }));
        fields::set(env, object, id, integer, float);
    }
}

unsafe fn report(env: Env, object: Reference, id: MemberId, stored: Option<Registers>) {
    let report = |thread: &mut Thread| {
        let Some(field) = id.field(thread).filter(|&field| debug::is_watched(field, stored.is_some())) else { return };
        let object: Option<Local> =
            object.get(thread).filter(|_| !field.is_static()).map(|object| thread.local(object));
        // SAFETY: C passes a value of the field's type.
        let stored = stored.map(|it| unsafe {
            Value::from_word(thread, field.basic_type(), word_from_c(thread, field.basic_type(), it))
        });
        emit!(FieldAccessing { thread, field, object, stored });
    };
    if interests::any(FIELDS) {
        // SAFETY: by the caller's promise.
        unsafe { running(env, |thread| thread.scope(report)) };
    }
}
