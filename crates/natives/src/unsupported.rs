//! `JVM_*` functions that must exist for the JDK's libraries to load, and that have no implementation under that name.

use jvm_runtime::exceptions::UNSUPPORTED_OPERATION;

use crate::export::{Env, scoped};

/// Throws `UnsupportedOperationException` for a function that C has called.
///
/// # Safety
/// `env` belongs to the calling thread, which is in C code.
#[cold]
pub(crate) unsafe fn throw(env: Env, name: &str) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        scoped::<usize>(
            env,
            |thread| Err(thread.throw_new(&UNSUPPORTED_OPERATION, &format!("{name} is not supported"))),
        )
    }
}

#[cold]
pub(crate) fn abort(name: &str) -> ! {
    eprintln!("fatal error: {name} is not supported");
    std::process::abort()
}

macro_rules! throwing {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(env: $crate::export::Env) -> usize {
            // SAFETY: C passes the calling thread's environment.
            unsafe { $crate::unsupported::throw(env, stringify!($name)) }
        }
        crate::stand_in::list_exports!($name);
    )*};
}

macro_rules! aborting {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            $crate::unsupported::abort(stringify!($name))
        }
        crate::stand_in::list_exports!($name);
    )*};
}

pub(crate) use {aborting, throwing};

// libjava calls these only from native methods that the VM's own table implements instead.
throwing! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule JVM_AreNestMates
    JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_CallStackWalk JVM_ConstantPoolGetClassAt
    JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt
    JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CurrentThread JVM_DefineArchivedModules JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus
    JVM_DumpClassListToFile JVM_DumpDynamicArchive JVM_DumpThreads JVM_FillInStackTrace JVM_FindClassFromCaller
    JVM_FindLoadedClass JVM_FindPrimitiveClass JVM_GetAndClearReferencePendingList JVM_GetArrayElement
    JVM_GetArrayLength JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassConstantPool
    JVM_GetClassContext JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields JVM_GetClassDeclaredMethods
    JVM_GetClassInterfaces JVM_GetClassModifiers JVM_GetClassSignature JVM_GetClassSigners JVM_GetClassTypeAnnotations
    JVM_GetDeclaredClasses JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo JVM_GetExtendedNPEMessage
    JVM_GetFieldTypeAnnotations JVM_GetInheritedAccessControlContext JVM_GetMethodParameters
    JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment JVM_GetNestHost JVM_GetNestMembers JVM_GetPermittedSubclasses
    JVM_GetPrimitiveArrayElement JVM_GetProperties JVM_GetProtectionDomain JVM_GetRecordComponents
    JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetSystemPackage JVM_GetSystemPackages
    JVM_GetTemporaryDirectory JVM_HasReferencePendingList JVM_HoldsLock JVM_IHashCode JVM_InitAgentProperties
    JVM_InitClassName JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_InitializeFromArchive
    JVM_InternString JVM_Interrupt JVM_InvokeMethod JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsDumpingClassList
    JVM_IsHiddenClass JVM_IsInterface JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSharingEnabled JVM_LatestUserDefinedLoader
    JVM_LogLambdaFormInvoker JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive JVM_MoreStackWalk JVM_NewArray
    JVM_NewInstanceFromConstructor JVM_NewMultiArray JVM_PhantomReferenceRefersTo JVM_ReferenceClear
    JVM_ReferenceRefersTo JVM_RegisterLambdaProxyClassForArchiving JVM_ResumeThread JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetNativeThreadName JVM_SetPrimitiveArrayElement
    JVM_SetThreadPriority JVM_Sleep JVM_StartThread JVM_StopThread JVM_SuspendThread JVM_WaitForReferencePendingList
    JVM_Yield
}

// The same, without a `JNIEnv`.
aborting! {
    JVM_BeforeHalt JVM_FindSignal JVM_FreeMemory JVM_GC JVM_GetRandomSeedForDumping JVM_Halt JVM_MaxMemory
    JVM_RaiseSignal JVM_RegisterSignal JVM_SupportsCX8 JVM_TotalMemory
}

// These serve only libverify, which the VM never loads: it has its own verifier for old class files.
throwing! {
    JVM_FindClassFromClass JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers
    JVM_GetCPFieldSignatureUTF JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF
    JVM_GetCPMethodSignatureUTF JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount
    JVM_GetClassMethodsCount JVM_GetClassNameUTF JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode
    JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes JVM_GetMethodIxExceptionTableEntry
    JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount JVM_GetMethodIxLocalsCount
    JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF JVM_GetMethodIxSignatureUTF
    JVM_IsConstructorIx JVM_IsSameClassPackage JVM_IsVMGeneratedMethodIx
}
aborting! { JVM_ReleaseUTF }
