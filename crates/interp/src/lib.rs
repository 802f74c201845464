//! Internal to jvm: the profiling interpreter.
