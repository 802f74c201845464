//! Internal to jvm: the optimising compiler.
