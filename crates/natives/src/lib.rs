//! Internal to jvm: JNI, the JVM_* functions and Unsafe.
