//! `JVM_*` functions that are the C form of a Java method.
//!
//! In HotSpot the method calls the function. Here the method is in the VM's own table, so it is the other way round, and
//! only a third party's C code comes this way.

use jvm_runtime::throw::UNSUPPORTED_OPERATION;
use jvm_runtime::{Cause, Result, Thread, Value, call, link, throw, vm};
use jvm_sys::c_calls::Registers;

use crate::entry::{Env, scoped};
use crate::env::native_methods::word_from_c;

/// After the environment come `[unused]`, if the function ignores a class there, and then the method's arguments. None is
/// a `float` or a `double`, so each is one integer word.
macro_rules! forward {
    ($($class:literal { $($name:ident $([$unused:ident])? ($($argument:ident),*) => $method:literal,)* })*) => {$($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(env: Env $(, $unused: usize)? $(, $argument: u64)*) -> Registers {
            $(let _ = $unused;)?
            // SAFETY: C passes the calling thread's environment, and what the method takes.
            unsafe { scoped(env, |thread| call(thread, stringify!($name), $class, $method, &[$($argument),*])) }
        }
        crate::list_exports!($name);
    )*)*};
}

/// # Safety
/// Each word is valid for its argument's JNI type.
unsafe fn call(thread: &mut Thread, function: &str, class: &str, name: &str, words: &[u64]) -> Result<Value> {
    let class = link::require_class(thread, vm().registry.boot_loader(), class.as_bytes(), Cause::Vm)?;
    link::initialize(thread, class, Cause::Vm)?;
    let method =
        class.methods().find(|method| method.name() == name.as_bytes() && method.argument_count() == words.len());
    let Some(method) = method else {
        return Err(throw::new(thread, &UNSUPPORTED_OPERATION, &format!("{function} is not supported on this JDK")));
    };
    // SAFETY: the caller's promise. Nothing collects between reading an argument and rooting it.
    let arguments = method.argument_types().iter().zip(words).map(|(&basic_type, &word)| unsafe {
        Value::from_word(thread, basic_type, word_from_c(thread, basic_type, Registers::both(word)))
    });
    call::exactly(thread, method, &arguments.collect::<Vec<_>>())
}

forward! {
    "java/lang/Class" {
        JVM_GetClassInterfaces(a) => "getInterfaces0",
        JVM_IsInterface(a) => "isInterface",
        JVM_GetClassSigners(a) => "getSigners",
        JVM_SetClassSigners(a, b) => "setSigners",
        JVM_IsArrayClass(a) => "isArray",
        JVM_IsHiddenClass(a) => "isHidden",
        JVM_IsPrimitiveClass(a) => "isPrimitive",
        JVM_GetClassModifiers(a) => "getModifiers",
        JVM_GetClassDeclaredFields(a, b) => "getDeclaredFields0",
        JVM_GetClassDeclaredMethods(a, b) => "getDeclaredMethods0",
        JVM_GetClassDeclaredConstructors(a, b) => "getDeclaredConstructors0",
        JVM_GetProtectionDomain(a) => "getProtectionDomain0",
        JVM_GetDeclaredClasses(a) => "getDeclaredClasses0",
        JVM_GetDeclaringClass(a) => "getDeclaringClass0",
        JVM_GetSimpleBinaryName(a) => "getSimpleBinaryName0",
        JVM_GetClassSignature(a) => "getGenericSignature0",
        JVM_GetClassAnnotations(a) => "getRawAnnotations",
        JVM_GetClassTypeAnnotations(a) => "getRawTypeAnnotations",
        JVM_GetClassConstantPool(a) => "getConstantPool",
        JVM_GetEnclosingMethodInfo(a) => "getEnclosingMethod0",
        JVM_GetNestHost(a) => "getNestHost0",
        JVM_GetNestMembers(a) => "getNestMembers0",
        JVM_GetRecordComponents(a) => "getRecordComponents0",
        JVM_IsRecord(a) => "isRecord0",
        JVM_GetPermittedSubclasses(a) => "getPermittedSubclasses0",
        JVM_InitClassName(a) => "initClassName",
        JVM_DesiredAssertionStatus[unused](a) => "desiredAssertionStatus0",
    }
    "java/lang/ClassLoader" {
        JVM_AssertionStatusDirectives[unused]() => "retrieveDirectives",
    }
    "java/lang/Thread" {
        JVM_StartThread(a) => "start0",
        JVM_StopThread(a, b) => "stop0",
        JVM_SuspendThread(a) => "suspend0",
        JVM_ResumeThread(a) => "resume0",
        JVM_SetThreadPriority(a, b) => "setPriority0",
        JVM_Interrupt(a) => "interrupt0",
        JVM_SetNativeThreadName(a, b) => "setNativeName",
        JVM_Yield[unused]() => "yield",
        JVM_Sleep[unused](a) => "sleep",
        JVM_CurrentThread[unused]() => "currentThread",
        JVM_HoldsLock[unused](a) => "holdsLock",
        JVM_DumpThreads[unused](a) => "dumpThreads",
    }
    "java/lang/System" {
        JVM_ArrayCopy[unused](a, b, c, d, e) => "arraycopy",
        JVM_IHashCode(a) => "identityHashCode",
    }
    "java/lang/String" {
        JVM_InternString(a) => "intern",
    }
    "java/lang/NullPointerException" {
        JVM_GetExtendedNPEMessage(a) => "getExtendedNPEMessage",
    }
    "java/lang/StackTraceElement" {
        JVM_InitStackTraceElement(a, b) => "initStackTraceElement",
        JVM_InitStackTraceElementArray(a, b) => "initStackTraceElements",
    }
    "java/lang/Module" {
        JVM_AddReadsModule(a, b) => "addReads0",
        JVM_AddModuleExports(a, b, c) => "addExports0",
        JVM_AddModuleExportsToAll(a, b) => "addExportsToAll0",
        JVM_AddModuleExportsToAllUnnamed(a, b) => "addExportsToAllUnnamed0",
        JVM_DefineModule(a, b, c, d, e) => "defineModule0",
    }
    "java/lang/ref/Reference" {
        JVM_ReferenceClear(a) => "clear0",
        JVM_ReferenceGet(a) => "get",
        JVM_ReferenceRefersTo(a, b) => "refersTo0",
        JVM_GetAndClearReferencePendingList() => "getAndClearReferencePendingList",
        JVM_HasReferencePendingList() => "hasReferencePendingList",
        JVM_WaitForReferencePendingList() => "waitForReferencePendingList",
    }
    "java/lang/ref/PhantomReference" {
        JVM_PhantomReferenceRefersTo(a, b) => "refersTo0",
    }
    "java/lang/reflect/Array" {
        JVM_GetArrayLength(a) => "getLength",
        JVM_GetArrayElement(a, b) => "get",
        JVM_SetArrayElement(a, b, c) => "set",
        JVM_NewArray(a, b) => "newArray",
        JVM_NewMultiArray(a, b) => "multiNewArray",
    }
    "java/lang/reflect/Executable" {
        JVM_GetMethodParameters(a) => "getParameters0",
        JVM_GetMethodTypeAnnotations(a) => "getTypeAnnotationBytes0",
    }
    "java/lang/reflect/Field" {
        JVM_GetFieldTypeAnnotations(a) => "getTypeAnnotationBytes0",
    }
    "java/security/AccessController" {
        JVM_GetInheritedAccessControlContext[unused]() => "getInheritedAccessControlContext",
        JVM_GetStackAccessControlContext[unused]() => "getStackAccessControlContext",
    }
    "jdk/internal/loader/BootLoader" {
        JVM_GetSystemPackage(a) => "getSystemPackageLocation",
        JVM_GetSystemPackages() => "getSystemPackageNames",
        JVM_SetBootLoaderUnnamedModule(a) => "setBootLoaderUnnamedModule0",
    }
    "jdk/internal/misc/VM" {
        JVM_GetNanoTimeAdjustment[unused](a) => "getNanoTimeAdjustment",
        JVM_LatestUserDefinedLoader() => "latestUserDefinedLoader0",
    }
    "jdk/internal/misc/CDS" {
        JVM_IsCDSDumpingEnabled() => "isDumpingArchive0",
        JVM_IsDumpingClassList() => "isDumpingClassList0",
        JVM_IsSharingEnabled() => "isSharingEnabled0",
        JVM_InitializeFromArchive(a) => "initializeFromArchive",
        JVM_LogLambdaFormInvoker(a) => "logLambdaFormInvoker",
    }
    "jdk/internal/reflect/Reflection" {
        JVM_AreNestMates(a, b) => "areNestMates",
        JVM_GetClassAccessFlags(a) => "getClassAccessFlags",
    }
    "jdk/internal/reflect/NativeMethodAccessorImpl" {
        JVM_InvokeMethod(a, b, c) => "invoke0",
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" {
        JVM_NewInstanceFromConstructor(a, b) => "newInstance0",
    }
    "jdk/internal/reflect/ConstantPool" {
        JVM_ConstantPoolGetSize(a, b) => "getSize0",
        JVM_ConstantPoolGetClassAt(a, b, c) => "getClassAt0",
        JVM_ConstantPoolGetClassAtIfLoaded(a, b, c) => "getClassAtIfLoaded0",
        JVM_ConstantPoolGetClassRefIndexAt(a, b, c) => "getClassRefIndexAt0",
        JVM_ConstantPoolGetDoubleAt(a, b, c) => "getDoubleAt0",
        JVM_ConstantPoolGetFieldAt(a, b, c) => "getFieldAt0",
        JVM_ConstantPoolGetFieldAtIfLoaded(a, b, c) => "getFieldAtIfLoaded0",
        JVM_ConstantPoolGetFloatAt(a, b, c) => "getFloatAt0",
        JVM_ConstantPoolGetIntAt(a, b, c) => "getIntAt0",
        JVM_ConstantPoolGetLongAt(a, b, c) => "getLongAt0",
        JVM_ConstantPoolGetMemberRefInfoAt(a, b, c) => "getMemberRefInfoAt0",
        JVM_ConstantPoolGetMethodAt(a, b, c) => "getMethodAt0",
        JVM_ConstantPoolGetMethodAtIfLoaded(a, b, c) => "getMethodAtIfLoaded0",
        JVM_ConstantPoolGetNameAndTypeRefIndexAt(a, b, c) => "getNameAndTypeRefIndexAt0",
        JVM_ConstantPoolGetNameAndTypeRefInfoAt(a, b, c) => "getNameAndTypeRefInfoAt0",
        JVM_ConstantPoolGetStringAt(a, b, c) => "getStringAt0",
        JVM_ConstantPoolGetTagAt(a, b, c) => "getTagAt0",
        JVM_ConstantPoolGetUTF8At(a, b, c) => "getUTF8At0",
    }
    "jdk/internal/util/SystemProps$Raw" {
        JVM_GetProperties() => "vmProperties",
    }
    "jdk/internal/vm/VMSupport" {
        JVM_InitAgentProperties(a) => "initAgentProperties",
        JVM_GetTemporaryDirectory() => "getVMTemporaryDirectory",
    }
}
