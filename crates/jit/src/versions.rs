//! The code that the cache has for one entry of a method: what the runs so far have compiled for it.
//!
//! A run takes the newest version that is valid. If that deoptimises it takes another, and it compiles only when none is
//! left or none has become valid in time.

use std::sync::Arc;
use std::time::Duration;

use jvm_archive::code::{Evidence, Refusal, Unplaced};
use jvm_archive::{Cache, cache};
use jvm_runtime::code::{Code, Compilation};
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{MethodRef, Pc, Thread};

use crate::policy::{Job, Purpose, Request};

const MAX_VERSIONS: usize = 5;
/// Up to this heat, code that is not valid yet is tried again when the heat has doubled. Later a quarter more will do.
const FEW_CALLS: u64 = 32;

/// Saved code counts on it that a class's fingerprint decides which method a call selects.
pub(crate) fn are_kept() -> bool {
    !jvm_runtime::flags().allow_enhanced_class_redefinition
}

fn is_missing(class: Option<Fingerprint>) -> bool {
    class.zip(cache()).is_some_and(|(class, cache)| cache.class(class.get()).is_none())
}

#[derive(Default)]
pub(crate) struct Versions {
    /// The keys that the next run is to have, oldest first.
    kept: Vec<u64>,
    /// Those that this run may still install, each with a class that it has been found to need.
    waiting: Vec<(u64, Option<Fingerprint>)>,
    /// The method's heat at which they are next looked at.
    due_at: u64,
    /// A version relied on a constant that is another in this run, and may well be in each.
    is_unsteady: bool,
}

impl Versions {
    pub(crate) fn read(method: MethodRef, osr_pc: Option<Pc>) -> Versions {
        let kept = cache().filter(|_| are_kept()).and_then(|cache| cache.versions(method, osr_pc)).unwrap_or_default();
        Versions { waiting: kept.iter().map(|&key| (key, None)).collect(), kept, ..Versions::default() }
    }

    pub(crate) fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn is_newest_waiting(&self) -> bool {
        self.waiting.last().is_some_and(|(key, _)| Some(key) == self.kept.last())
    }

    /// Whether one may have become valid.
    pub(crate) fn are_due(&self, heat: u64) -> bool {
        heat >= self.due_at && self.waiting.iter().any(|&(_, needed)| !is_missing(needed))
    }

    /// Installs a version if one is valid, and gives it with the number of nodes that its graph had. Only the newest
    /// replaces code.
    pub(crate) fn restore(&mut self, thread: &mut Thread, job: Job) -> Option<(Arc<Code>, usize)> {
        let (cache, Request { method, osr_pc, .. }) = (cache()?, job.request);
        let most = if job.purpose == Purpose::Improve { self.is_newest_waiting().into() } else { MAX_VERSIONS };
        let heat = crate::policy::heat(method);
        for position in (0..self.waiting.len()).rev().take(most) {
            let (key, needed) = self.waiting[position];
            if is_missing(needed) {
                continue;
            }
            match cache.install_code(thread, key, (method, osr_pc)) {
                Ok((code, nodes)) => {
                    self.waiting.remove(position);
                    self.due_at = 0;
                    code.compilation.inlined.iter().chain([&method]).for_each(|&method| cache.keep_profile(method));
                    return Some((code, nodes));
                }
                Err(Refusal::NotLoaded(class)) => self.waiting[position].1 = Some(class),
                Err(Refusal::NotYet) => self.due_at = heat + heat.min(FEW_CALLS).max(heat / 4),
                Err(refusal) => {
                    self.waiting.remove(position);
                    self.kept.retain(|&kept| kept != key);
                    self.is_unsteady |= refusal == Refusal::OtherConstant;
                }
            }
        }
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
