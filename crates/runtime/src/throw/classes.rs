//! The classes of the exceptions that the VM throws.

use crate::KnownClass;

macro_rules! exception_classes {
    ($($name:ident = $class:literal,)*) => {
        $(pub static $name: KnownClass = KnownClass::new(concat!("java/lang/", $class));)*
    };
}

exception_classes! {
    ABSTRACT_METHOD_ERROR = "AbstractMethodError",
    ARITHMETIC = "ArithmeticException",
    ARRAY_INDEX_OUT_OF_BOUNDS = "ArrayIndexOutOfBoundsException",
    ARRAY_STORE = "ArrayStoreException",
    CLASS_CAST = "ClassCastException",
    CLASS_FORMAT_ERROR = "ClassFormatError",
    CLASS_NOT_FOUND = "ClassNotFoundException",
    CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
    ERROR = "Error",
    EXCEPTION_IN_INITIALIZER = "ExceptionInInitializerError",
    ILLEGAL_ACCESS_ERROR = "IllegalAccessError",
    ILLEGAL_ARGUMENT = "IllegalArgumentException",
    ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
    ILLEGAL_STATE = "IllegalStateException",
    ILLEGAL_THREAD_STATE = "IllegalThreadStateException",
    INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
    INDEX_OUT_OF_BOUNDS = "IndexOutOfBoundsException",
    INSTANTIATION = "InstantiationException",
    INSTANTIATION_ERROR = "InstantiationError",
    INTERNAL_ERROR = "InternalError",
    INTERRUPTED = "InterruptedException",
    LINKAGE_ERROR = "LinkageError",
    NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
    NO_CLASS_DEF_FOUND = "NoClassDefFoundError",
    NO_SUCH_FIELD_ERROR = "NoSuchFieldError",
    NO_SUCH_METHOD_ERROR = "NoSuchMethodError",
    NULL_POINTER = "NullPointerException",
    OUT_OF_MEMORY = "OutOfMemoryError",
    STACK_OVERFLOW = "StackOverflowError",
    UNSATISFIED_LINK = "UnsatisfiedLinkError",
    UNSUPPORTED_OPERATION = "UnsupportedOperationException",
    VERIFY_ERROR = "VerifyError",
}
