//! The collector, driven by a mock VM.

mod cycles;
mod graphs;
mod memory;
mod mirrors;
mod mock;
mod mutator;
mod oracle;
mod references;
mod sizes;
mod tracing;
mod verifier;
