//! The `JVM_*` and `jio_*` functions, which the JDK's libraries import besides JNI.

mod forwarded;
pub(crate) mod image;
mod jdk21;
mod jdk25;
mod jdk8;
mod jio;
mod library;
mod process;
pub(crate) mod unsupported;
