//! The code that the cache has for one entry of a method: what the runs so far have compiled for it.
//!
//! A run takes the newest version that is valid. If that deoptimises it takes another, and it compiles only when none is
//! left or none has become valid in time.

use std::sync::Arc;
use std::time::Duration;

use jvm_archive::code::{Evidence, Refusal, Unplaced};
use jvm_archive::{Cache, cache};
use jvm_runtime::code::{Code, Compilation};
use jvm_runtime::{MethodRef, Pc, Thread};

use crate::policy::Request;

const MAX_VERSIONS: usize = 5;

/// Saved code counts on it that a class's fingerprint decides which method a call selects.
pub(crate) fn are_kept() -> bool {
    !jvm_runtime::flags().allow_enhanced_class_redefinition
}

#[derive(Default)]
pub(crate) struct Versions {
    /// The keys that the next run is to have, oldest first.
    kept: Vec<u64>,
    /// Those that this run may still install.
    waiting: Vec<u64>,
    /// The method's heat at which they are next looked at.
    due_at: u64,
    /// A version relied on a constant that is another in this run, and may well be in each.
    is_unsteady: bool,
}

impl Versions {
    pub(crate) fn read(method: MethodRef, osr_pc: Option<Pc>) -> Versions {
        let kept = cache().filter(|_| are_kept()).and_then(|cache| cache.versions(method, osr_pc)).unwrap_or_default();
        Versions { waiting: kept.clone(), kept, ..Versions::default() }
    }

    pub(crate) fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn are_due(&self, heat: u64) -> bool {
        self.are_waiting() && heat >= self.due_at
    }

    /// Installs a version if one is valid, and gives it with the number of nodes that its graph had.
    pub(crate) fn restore(&mut self, thread: &mut Thread, request: Request) -> Option<(Arc<Code>, usize)> {
        let (cache, Request { method, osr_pc, .. }) = (cache()?, request);
        for position in (0..self.waiting.len()).rev() {
            let key = self.waiting[position];
            match cache.install_code(thread, key, (method, osr_pc)) {
                Ok((code, nodes)) => {
                    self.waiting.remove(position);
                    self.due_at = 0;
                    code.compilation.inlined.iter().chain([&method]).for_each(|&method| cache.keep_profile(method));
                    return Some((code, nodes));
                }
                Err(Refusal::NotYet) => {}
                Err(refusal) => {
                    self.waiting.remove(position);
                    self.kept.retain(|&kept| kept != key);
                    self.is_unsteady |= refusal == Refusal::OtherConstant;
                }
            }
        }
        let heat = crate::policy::heat(method);
        self.due_at = heat + heat / 4;
        None
    }

    /// Saves code that took `time` to compile.
    pub(crate) fn add(
        &mut self,
        cache: &Cache,
        compilation: &Compilation,
        code: &Unplaced,
        evidence: Evidence,
        nodes: usize,
        time: Duration,
    ) {
        let saving = if self.is_unsteady { Duration::ZERO } else { time };
        let Some(key) = cache.save_code(compilation, code, evidence, nodes, saving) else { return };
        self.kept.retain(|&kept| kept != key);
        self.kept.push(key);
        self.kept.drain(..self.kept.len().saturating_sub(MAX_VERSIONS));
        cache.set_versions(compilation.method, compilation.osr_pc, &self.kept);
    }
}
