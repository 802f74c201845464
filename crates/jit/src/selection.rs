//! Which methods the flags select. A *pattern* selects those whose `package.Class::name` contains it.

use jvm_runtime::{MethodRef, flags};

pub(crate) fn allows(method: MethodRef) -> bool {
    (flags().compile_only.is_empty() || selects(&flags().compile_only, method))
        && !selects(&flags().compile_exclude, method)
}

/// Whoever examines the compiler wants it to run.
pub(crate) fn allows_saved(method: MethodRef) -> bool {
    allows(method) && !prints(method) && !flags().verify_compilation && flags().compile_limit == u32::MAX
}

pub(crate) fn prints(method: MethodRef) -> bool {
    selects(&flags().print_ir, method)
}

fn selects(pattern: &str, method: MethodRef) -> bool {
    !pattern.is_empty() && format!("{method:?}").contains(pattern)
}
