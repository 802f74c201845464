//! A Java Virtual Machine that runs on an installed JDK's class library.
