//! What a `JNIEnv*` points to. Where JNI has a function for each Java type, one function often serves them all.

use jvm_sys::c_calls::VaList;
use jvm_sys::returning_registers;

use super::{arrays, calls, classes, exceptions, fields, invocation, references, strings};
use crate::exports::Function;

/// Lays out the struct `$interface` of `jni-sys` as an array. It does not compile unless it names each function once.
macro_rules! functions {
    ($interface:ty, $reserved:literal reserved; $($($name:ident)|+ => $function:expr,)*) => {{
        let mut table = [Function::RESERVED; size_of::<$interface>() / size_of::<Function>()];
        let mut is_named = [false; size_of::<$interface>() / size_of::<Function>()];
        let mut count = $reserved;
        $($(
            let index = std::mem::offset_of!($interface, $name) / size_of::<Function>();
            assert!(!is_named[index]);
            (table[index], is_named[index], count) = (Function($function as *const ()), true, count + 1);
        )+)*
        assert!(count == is_named.len());
        table
    }};
}
pub(super) use functions;

pub(crate) static FUNCTIONS: [Function; 236] = functions! {
    jni_sys::JNINativeInterface__24, 4 reserved;
    GetVersion => super::version,
    GetJavaVM => invocation::java_vm,

    DefineClass => classes::define_class,
    FindClass => classes::find_class,
    GetObjectClass => classes::class_of,
    GetSuperclass => classes::superclass,
    GetModule => classes::module,
    IsAssignableFrom => classes::is_assignable,
    IsInstanceOf => classes::is_instance,
    GetMethodID => classes::method_id,
    GetStaticMethodID => classes::static_method_id,
    GetFieldID => classes::field_id,
    GetStaticFieldID => classes::static_field_id,
    FromReflectedMethod => classes::from_reflected_method,
    FromReflectedField => classes::from_reflected_field,
    ToReflectedMethod => classes::to_reflected_method,
    ToReflectedField => classes::to_reflected_field,
    RegisterNatives => classes::register_natives,
    UnregisterNatives => classes::unregister_natives,

    Throw => exceptions::throw,
    ThrowNew => exceptions::throw_new,
    ExceptionOccurred => exceptions::occurred,
    ExceptionCheck => exceptions::check,
    ExceptionDescribe => exceptions::describe,
    ExceptionClear => exceptions::clear,
    FatalError => exceptions::fatal_error,

    PushLocalFrame => references::push_frame,
    PopLocalFrame => references::pop_frame,
    EnsureLocalCapacity => references::ensure_capacity,
    NewLocalRef => references::new_local,
    DeleteLocalRef => references::delete_local,
    NewGlobalRef => references::new_global,
    NewWeakGlobalRef => references::new_weak,
    DeleteGlobalRef | DeleteWeakGlobalRef => references::delete_global,
    IsSameObject => references::is_same,
    GetObjectRefType => references::kind,
    IsVirtualThread => references::is_virtual_thread,
    MonitorEnter => references::monitor_enter,
    MonitorExit => references::monitor_exit,

    AllocObject => calls::alloc_object,
    NewObject => calls::new_object_variadic,
    NewObjectV => calls::new_object::<VaList>,
    NewObjectA => calls::new_object::<calls::Array>,
    CallObjectMethod | CallBooleanMethod | CallByteMethod | CallCharMethod | CallShortMethod | CallIntMethod
        | CallLongMethod | CallFloatMethod | CallDoubleMethod | CallVoidMethod => calls::call_virtual_variadic,
    CallObjectMethodV | CallBooleanMethodV | CallByteMethodV | CallCharMethodV | CallShortMethodV | CallIntMethodV
        | CallLongMethodV | CallFloatMethodV | CallDoubleMethodV | CallVoidMethodV
        => returning_registers!(calls::call_virtual::<VaList>),
    CallObjectMethodA | CallBooleanMethodA | CallByteMethodA | CallCharMethodA | CallShortMethodA | CallIntMethodA
        | CallLongMethodA | CallFloatMethodA | CallDoubleMethodA | CallVoidMethodA
        => returning_registers!(calls::call_virtual::<calls::Array>),
    CallNonvirtualObjectMethod | CallNonvirtualBooleanMethod | CallNonvirtualByteMethod | CallNonvirtualCharMethod
        | CallNonvirtualShortMethod | CallNonvirtualIntMethod | CallNonvirtualLongMethod | CallNonvirtualFloatMethod
        | CallNonvirtualDoubleMethod | CallNonvirtualVoidMethod => calls::call_nonvirtual_variadic,
    CallNonvirtualObjectMethodV | CallNonvirtualBooleanMethodV | CallNonvirtualByteMethodV | CallNonvirtualCharMethodV
        | CallNonvirtualShortMethodV | CallNonvirtualIntMethodV | CallNonvirtualLongMethodV | CallNonvirtualFloatMethodV
        | CallNonvirtualDoubleMethodV | CallNonvirtualVoidMethodV
        => returning_registers!(calls::call_nonvirtual::<VaList>),
    CallNonvirtualObjectMethodA | CallNonvirtualBooleanMethodA | CallNonvirtualByteMethodA | CallNonvirtualCharMethodA
        | CallNonvirtualShortMethodA | CallNonvirtualIntMethodA | CallNonvirtualLongMethodA | CallNonvirtualFloatMethodA
        | CallNonvirtualDoubleMethodA | CallNonvirtualVoidMethodA
        => returning_registers!(calls::call_nonvirtual::<calls::Array>),
    CallStaticObjectMethod | CallStaticBooleanMethod | CallStaticByteMethod | CallStaticCharMethod
        | CallStaticShortMethod | CallStaticIntMethod | CallStaticLongMethod | CallStaticFloatMethod
        | CallStaticDoubleMethod | CallStaticVoidMethod => calls::call_static_variadic,
    CallStaticObjectMethodV | CallStaticBooleanMethodV | CallStaticByteMethodV | CallStaticCharMethodV
        | CallStaticShortMethodV | CallStaticIntMethodV | CallStaticLongMethodV | CallStaticFloatMethodV
        | CallStaticDoubleMethodV | CallStaticVoidMethodV => returning_registers!(calls::call_static::<VaList>),
    CallStaticObjectMethodA | CallStaticBooleanMethodA | CallStaticByteMethodA | CallStaticCharMethodA
        | CallStaticShortMethodA | CallStaticIntMethodA | CallStaticLongMethodA | CallStaticFloatMethodA
        | CallStaticDoubleMethodA | CallStaticVoidMethodA
        => returning_registers!(calls::call_static::<calls::Array>),

    GetObjectField | GetBooleanField | GetByteField | GetCharField | GetShortField | GetIntField | GetLongField
        | GetFloatField | GetDoubleField | GetStaticObjectField | GetStaticBooleanField | GetStaticByteField
        | GetStaticCharField | GetStaticShortField | GetStaticIntField | GetStaticLongField | GetStaticFloatField
        | GetStaticDoubleField => returning_registers!(fields::get),
    SetObjectField | SetBooleanField | SetByteField | SetCharField | SetShortField | SetIntField | SetLongField
        | SetFloatField | SetDoubleField | SetStaticObjectField | SetStaticBooleanField | SetStaticByteField
        | SetStaticCharField | SetStaticShortField | SetStaticIntField | SetStaticLongField | SetStaticFloatField
        | SetStaticDoubleField => fields::set,

    NewString => strings::new,
    NewStringUTF => strings::new_utf,
    GetStringLength => strings::length,
    GetStringUTFLength => strings::utf_length,
    GetStringUTFLengthAsLong => strings::long_utf_length,
    GetStringChars | GetStringCritical => strings::get_chars,
    GetStringUTFChars => strings::get_utf_chars,
    ReleaseStringChars | ReleaseStringUTFChars | ReleaseStringCritical => strings::release,
    GetStringRegion => strings::get_region,
    GetStringUTFRegion => strings::get_utf_region,

    GetArrayLength => arrays::length,
    NewObjectArray => arrays::new_object_array,
    GetObjectArrayElement => arrays::get_element,
    SetObjectArrayElement => arrays::set_element,
    NewBooleanArray => arrays::new_array::<u8>,
    NewByteArray => arrays::new_array::<i8>,
    NewCharArray => arrays::new_array::<u16>,
    NewShortArray => arrays::new_array::<i16>,
    NewIntArray => arrays::new_array::<i32>,
    NewLongArray => arrays::new_array::<i64>,
    NewFloatArray => arrays::new_array::<f32>,
    NewDoubleArray => arrays::new_array::<f64>,
    GetPrimitiveArrayCritical => arrays::get_critical,
    ReleasePrimitiveArrayCritical => arrays::release_critical,
    NewDirectByteBuffer => arrays::new_direct_buffer,
    GetDirectBufferAddress => arrays::direct_buffer_address,
    GetDirectBufferCapacity => arrays::direct_buffer_capacity,

    // These depend only on the width of an element.
    GetBooleanArrayElements | GetByteArrayElements => arrays::get_elements::<u8>,
    GetCharArrayElements | GetShortArrayElements => arrays::get_elements::<u16>,
    GetIntArrayElements | GetFloatArrayElements => arrays::get_elements::<i32>,
    GetLongArrayElements | GetDoubleArrayElements => arrays::get_elements::<i64>,
    ReleaseBooleanArrayElements | ReleaseByteArrayElements => arrays::release_elements::<u8>,
    ReleaseCharArrayElements | ReleaseShortArrayElements => arrays::release_elements::<u16>,
    ReleaseIntArrayElements | ReleaseFloatArrayElements => arrays::release_elements::<i32>,
    ReleaseLongArrayElements | ReleaseDoubleArrayElements => arrays::release_elements::<i64>,
    GetBooleanArrayRegion | GetByteArrayRegion => arrays::get_region::<u8>,
    GetCharArrayRegion | GetShortArrayRegion => arrays::get_region::<u16>,
    GetIntArrayRegion | GetFloatArrayRegion => arrays::get_region::<i32>,
    GetLongArrayRegion | GetDoubleArrayRegion => arrays::get_region::<i64>,
    SetBooleanArrayRegion | SetByteArrayRegion => arrays::set_region::<u8>,
    SetCharArrayRegion | SetShortArrayRegion => arrays::set_region::<u16>,
    SetIntArrayRegion | SetFloatArrayRegion => arrays::set_region::<i32>,
    SetLongArrayRegion | SetDoubleArrayRegion => arrays::set_region::<i64>,
};
