//! The tests use the JDK that `JAVA_HOME` or `PATH` names, and any others installed beside it.

mod bad_input;
mod corpus;
mod jdk;
mod syntax;
