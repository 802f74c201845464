//! `JVM_*` functions that must exist for the JDK's libraries to load, and that have no implementation under that name.

use jvm_runtime::throw;
use jvm_runtime::throw::UNSUPPORTED_OPERATION;

use crate::entry::{Env, scoped};

/// Throws `UnsupportedOperationException` for a function that C has called.
///
/// # Safety
/// `env` belongs to the calling thread, which is in C code.
#[cold]
pub unsafe fn throw(env: Env, name: &str) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        scoped::<usize>(env, |thread| {
            Err(throw::new(thread, &UNSUPPORTED_OPERATION, &format!("{name} is not supported")))
        })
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
        unsafe extern "C" fn $name(env: $crate::entry::Env) -> usize {
            // SAFETY: C passes the calling thread's environment.
            unsafe { $crate::jvm::unsupported::throw(env, stringify!($name)) }
        }
        crate::list_exports!($name);
    )*};
}

macro_rules! aborting {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            $crate::jvm::unsupported::abort(stringify!($name))
        }
        crate::list_exports!($name);
    )*};
}

pub(crate) use {aborting, throwing};

// libjava calls these only from native methods that the VM's own table implements instead.
throwing! {
    JVM_CallStackWalk JVM_DefineArchivedModules JVM_DefineClassWithSource JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_FillInStackTrace JVM_FindClassFromCaller JVM_FindLoadedClass JVM_FindPrimitiveClass JVM_GetCallerClass
    JVM_GetClassContext JVM_GetPrimitiveArrayElement JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive
    JVM_MoreStackWalk JVM_RegisterLambdaProxyClassForArchiving JVM_SetPrimitiveArrayElement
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
