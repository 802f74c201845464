//! Verifies Java class files.
