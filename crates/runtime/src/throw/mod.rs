//! Throwing the exceptions of the VM itself.

mod classes;
mod errors;

pub use classes::{
    ABSTRACT_METHOD_ERROR, ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE, CLASS_CAST, CLASS_FORMAT_ERROR, CLASS_NOT_FOUND,
    EXCEPTION_IN_INITIALIZER, ILLEGAL_ACCESS_ERROR, ILLEGAL_ARGUMENT, ILLEGAL_MONITOR_STATE, ILLEGAL_THREAD_STATE,
    INCOMPATIBLE_CLASS_CHANGE, INDEX_OUT_OF_BOUNDS, INSTANTIATION, INSTANTIATION_ERROR, INTERNAL_ERROR, LINKAGE_ERROR,
    NEGATIVE_ARRAY_SIZE, NO_CLASS_DEF_FOUND, NO_SUCH_FIELD_ERROR, NO_SUCH_METHOD_ERROR, NULL_POINTER, OUT_OF_MEMORY,
    UNSATISFIED_LINK, UNSUPPORTED_OPERATION, VERIFY_ERROR,
};
pub(crate) use classes::{CLONE_NOT_SUPPORTED, ERROR, ILLEGAL_STATE, INTERRUPTED, STACK_OVERFLOW};
pub(crate) use errors::{SPARE_OUT_OF_MEMORY, caused};
pub use errors::{
    array_store, because, built, check_stack, class_cast, division_by_zero, empty, if_null, index_out_of_bounds,
    link_error, new, null_pointer, out_of_memory, stack_overflow,
};
