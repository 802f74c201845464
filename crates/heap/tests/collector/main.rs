//! The collector, driven by a mock VM.

mod graphs;
mod memory;
mod mirrors;
mod mock;
mod references;
mod verifier;
