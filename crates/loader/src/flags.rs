//! Access flags (JVMS §4.1, §4.5, §4.6).

/// A set of [`jvm_classfile::access`] flags.
#[derive(Clone, Copy)]
pub(crate) struct Flags(pub(crate) u16);

impl Flags {
    /// Whether any flag of `mask` is set.
    pub(crate) fn any(self, mask: u16) -> bool {
        self.0 & mask != 0
    }
}
