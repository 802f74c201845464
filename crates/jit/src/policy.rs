//! When a method is compiled, and compiled again.

use std::sync::atomic::Ordering::Relaxed;

use jvm_archive::cache;
use jvm_runtime::base::interests;
use jvm_runtime::meta::PerMethod;
use jvm_runtime::{MethodRef, Pc, code, debug, flags};
use parking_lot::{Mutex, MutexGuard};

use crate::budget;
use crate::versions::Versions;

/// How many backward branches weigh as much as one call.
const BACK_EDGES_PER_CALL: u64 = 12;
/// The heat from which a method's profile is believed.
const PROFILED: u64 = 40;
/// After so many compilations of one method, the next ones leave no path out.
const MAX_PRUNING_COMPILATIONS: u32 = 12;
/// After so many, none is made in spare time.
const MAX_SPARE_COMPILATIONS: u32 = 3;
/// For how many times the threshold a method waits longer if it has code in the cache that may yet become valid.
const PATIENCE: u64 = 3;
/// For how many times the threshold a draft serves.
const DRAFT_LIFE: u32 = 300;
/// The most backward branches for each call of a method that gets a draft, which counts only its calls.
const MAX_DRAFT_BACK_EDGES: u32 = 24;

/// What the compiler remembers about a method.
#[derive(Default)]
struct History {
    /// The entries that are queued or being compiled.
    pending: Vec<Option<Pc>>,
    /// The entries that cannot be compiled.
    refused: Vec<Option<Pc>>,
    /// The entries that have had code since the interpreter last asked for them.
    installed: Vec<Option<Pc>>,
    compilations: u32,
    /// After a deoptimisation, the heat until which the interpreter adds to the profile.
    resume_at: u64,
    /// How many nodes the method's last graph had.
    size: usize,
    /// What the cache has for each entry.
    versions: Vec<(Option<Pc>, Versions)>,
    /// The number of calls at a loop's last report, and that of backward branches at the first report since the last call.
    stretch: (u32, u32),
    /// The heat of the profile that earlier runs left, once that has been added to the method's.
    recalled_heat: Option<u64>,
    /// The heat, and the number of traps, when the profile was last saved.
    saved_at: (u64, u32),
    /// The heat when its calls last got code.
    installed_at: u64,
    /// Whether the [scout](crate::scout) is waiting for its cached code to become valid.
    is_watched: bool,
    /// The debugger's [epoch](interests::epoch) at the last request.
    epoch: u64,
}

/// What to compile, and how boldly.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) method: MethodRef,
    pub(crate) osr_pc: Option<Pc>,
    /// Whether paths that the profile never saw may be left out.
    pub(crate) prune: bool,
    /// If the code may be a *draft*, which inlines less, the number of calls at which that gives way.
    pub(crate) draft_until: Option<u32>,
}

/// What is to be done about a method.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub(crate) request: Request,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It only gets code from the cache.
    Restore,
    /// It is hot, and is compiled unless the cache has valid code.
    Hot,
    /// It is compiled for the sake of later runs.
    Lukewarm,
    /// It has a draft, and is compiled in full unless the cache has newer code.
    Improve,
}

impl History {
    fn versions(&mut self, method: MethodRef, osr_pc: Option<Pc>) -> &mut Versions {
        let position = self.versions.iter().position(|(entry, _)| *entry == osr_pc).unwrap_or_else(|| {
            self.versions.push((osr_pc, Versions::read(method, osr_pc)));
            self.versions.len() - 1
        });
        &mut self.versions[position].1
    }

    /// The entry has no code now.
    fn note_lost_code(&mut self, osr_pc: Option<Pc>, heat: u64, threshold: u64) {
        if std::mem::replace(&mut self.epoch, interests::epoch()) != interests::epoch() {
            // A debugger may have dropped the code, which says nothing about the method.
            self.compilations = self.compilations.saturating_sub(self.installed.len() as u32);
            self.installed.clear();
        }
        if let Some(index) = self.installed.iter().position(|&entry| entry == osr_pc) {
            // The code has deoptimised. Waiting twice as long each time bounds the cost of one that keeps doing so.
            self.installed.swap_remove(index);
            self.resume_at = heat + (((threshold / 4).max(1) << self.compilations.min(24)) >> 2);
        }
    }
}

fn history(method: &MethodRef) -> MutexGuard<'_, History> {
    static HISTORIES: PerMethod<Mutex<History>> = PerMethod::new();
    HISTORIES.of(method).lock()
}

/// How much the interpreter has run of the method, in calls.
pub(crate) fn heat(method: MethodRef) -> u64 {
    u64::from(method.invocations.load(Relaxed)) + u64::from(method.back_edges.load(Relaxed)) / BACK_EDGES_PER_CALL
}

pub(crate) fn is_profiled(method: MethodRef) -> bool {
    heat(method) + recall_profile(method) >= PROFILED && method.profile().is_some()
}

/// Adds what earlier runs have seen to the method's profile, once. Returns the heat that they had.
pub(crate) fn recall_profile(method: MethodRef) -> u64 {
    let Some(cache) = cache() else { return 0 };
    *history(&method).recalled_heat.get_or_insert_with(|| cache.restore_profile(method).unwrap_or(0))
}

/// Leaves the method's profile for later runs, if it has gained much.
pub(crate) fn save_profile(method: MethodRef) {
    let Some((cache, profile)) = cache().zip(method.profile()) else { return };
    let (heat, traps) = (heat(method), profile.traps().map(|(_, bits)| bits.count_ones()).sum());
    let mut history = history(&method);
    if heat > 2 * history.saved_at.0 || traps > history.saved_at.1 {
        history.saved_at = (heat, traps);
        cache.save_profile(method, heat.max(history.recalled_heat.unwrap_or(0)));
    }
}

/// Lends the versions of an entry whose job is in progress. `work` may reach a safepoint, so no lock is held meanwhile.
pub(crate) fn with_versions<R>(Request { method, osr_pc, .. }: Request, work: impl FnOnce(&mut Versions) -> R) -> R {
    let mut versions = std::mem::take(history(&method).versions(method, osr_pc));
    let result = work(&mut versions);
    *history(&method).versions(method, osr_pc) = versions;
    result
}

pub(crate) fn compiled_size(method: MethodRef) -> usize {
    if method.compiled_entry().is_some() { history(&method).size } else { 0 }
}

/// Whether a loop that reports has run for long since the interpreter last entered its method. If not, the frame is
/// likely to return before the loop has code, and the next call needs the method's own.
fn stays_in_loop(method: MethodRef, threshold: u32) -> bool {
    let (calls, back_edges) = (method.invocations.load(Relaxed), method.back_edges.load(Relaxed));
    if calls <= 1 {
        return true;
    }
    let stretch = &mut history(&method).stretch;
    if stretch.0 != calls {
        *stretch = (calls, back_edges);
    }
    u64::from(back_edges.wrapping_sub(stretch.1)) >= BACK_EDGES_PER_CALL * u64::from(threshold)
}

/// Decides whether to look for code, as the interpreter has reported the method. A `threshold` of zero compiles at the first call, and
/// believes no profile. Cached code is not tried below the heat `restore_from`. Every job must be answered with [`finish`].
pub(crate) fn request(method: MethodRef, osr_pc: Option<Pc>, threshold: u32, restore_from: u64) -> Option<Job> {
    // A loop's report may come after few calls, whose profile is unlike that of the later ones.
    let factor = if osr_pc.is_some() { 2 } else { 1 };
    let osr_pc = osr_pc.filter(|_| stays_in_loop(method, threshold));
    let (heat, threshold) = (heat(method), u64::from(threshold));
    let ripe = threshold * factor;
    let is_due = heat >= restore_from || osr_pc.is_some();
    let may_be_saved = || is_due && cache().is_some_and(|cache| cache.has_versions(method, osr_pc));
    if (heat < ripe && !may_be_saved()) || code::installed_code(method, osr_pc).is_some() {
        return None;
    }
    claim(method, osr_pc, threshold, |history| {
        history.note_lost_code(osr_pc, heat, threshold);
        let ripe = ripe.max(history.resume_at);
        let versions = history.versions(method, osr_pc);
        if heat >= ripe + if versions.are_waiting() { PATIENCE * threshold } else { 0 } {
            return Some(Purpose::Hot);
        }
        versions.are_due(heat).then_some(Purpose::Restore)
    })
}

/// The same for a job that the [scout](crate::scout) has thought of.
pub(crate) fn request_unasked(method: MethodRef, purpose: Purpose) -> Option<Job> {
    let (heat, threshold) = (heat(method), flags().compile_threshold);
    let mut job = claim(method, None, threshold.into(), |history| {
        let has_code = method.compiled_entry().is_some();
        if !has_code {
            history.note_lost_code(None, heat, threshold.into());
        }
        let is_rested = history.compilations < MAX_SPARE_COMPILATIONS && heat >= history.resume_at;
        let versions = history.versions(method, None);
        let is_wanted = match purpose {
            Purpose::Improve => has_code && is_rested && (!versions.is_newest_waiting() || versions.are_due(heat)),
            Purpose::Restore => !has_code && versions.are_due(heat),
            // Cached code that is late is still likely to come.
            _ => !has_code && is_rested && (!versions.are_waiting() || heat >= threshold.into()),
        };
        is_wanted.then_some(purpose)
    })?;
    if purpose == Purpose::Lukewarm {
        hurry(&mut job.request, threshold);
    }
    Some(job)
}

/// Starts a job for an entry that can have one, if `choose` gives it a purpose.
fn claim(
    method: MethodRef,
    osr_pc: Option<Pc>,
    threshold: u64,
    choose: impl FnOnce(&mut History) -> Option<Purpose>,
) -> Option<Job> {
    // Compiled callers do its work themselves, as it has no instruction after which to resume.
    if method.is_root_constructor() || debug::has_breakpoint(method) {
        return None;
    }
    let mut history = history(&method);
    if history.pending.contains(&osr_pc) || history.refused.contains(&osr_pc) {
        return None;
    }
    // Each loop's entry compiles the rest of the method, and by the time that one is done the others may be over.
    if osr_pc.is_some() && budget::is_large(method) && history.pending.iter().any(Option::is_some) {
        return None;
    }
    let purpose = choose(&mut history)?;
    history.pending.push(osr_pc);
    let prune = threshold > 0 && history.compilations < MAX_PRUNING_COMPILATIONS;
    Some(Job { request: Request { method, osr_pc, prune, draft_until: None }, purpose })
}

/// Returns whether the scout is to wait for the method's cached code, and has not been.
pub(crate) fn begin_to_watch(method: MethodRef) -> bool {
    !std::mem::replace(&mut history(&method).is_watched, true)
}

/// Whether there is still something to wait for.
pub(crate) fn goes_on_watching(method: MethodRef) -> bool {
    let mut history = history(&method);
    history.is_watched = method.compiled_entry().is_none() && history.versions(method, None).are_waiting();
    history.is_watched
}

pub(crate) fn heat_since_installed(method: MethodRef) -> u64 {
    heat(method).saturating_sub(history(&method).installed_at)
}

/// Lets a job that others wait for make a draft, unless the method is on its way to outliving one.
pub(crate) fn hurry(request: &mut Request, threshold: u32) {
    let (method, life) = (request.method, threshold.saturating_mul(DRAFT_LIFE));
    let (calls, back_edges) = (method.invocations.load(Relaxed), method.back_edges.load(Relaxed));
    let is_lukewarm = heat(method) + recall_profile(method) < u64::from(life / 2);
    if request.osr_pc.is_none() && is_lukewarm && back_edges / MAX_DRAFT_BACK_EDGES < calls {
        request.draft_until = Some(life);
    }
}

#[derive(Debug)]
pub(crate) enum Outcome {
    Installed {
        nodes: usize,
    },
    /// The code came from the cache.
    Restored {
        nodes: usize,
    },
    /// No code in the cache is valid yet.
    Postponed,
    /// An assumption failed during compilation.
    Outdated,
    Refused,
}

pub(crate) fn finish(request: Request, outcome: Outcome) {
    tracing::trace!(method = ?request.method, heat = heat(request.method), ?outcome);
    let mut history = history(&request.method);
    history.pending.retain(|&entry| entry != request.osr_pc);
    history.compilations += u32::from(!matches!(outcome, Outcome::Restored { .. } | Outcome::Postponed));
    match outcome {
        Outcome::Installed { nodes } | Outcome::Restored { nodes } if request.osr_pc.is_none() => {
            (history.size, history.installed_at) = (nodes, heat(request.method));
        }
        Outcome::Installed { .. } | Outcome::Restored { .. } | Outcome::Outdated => {}
        Outcome::Postponed => return,
        Outcome::Refused => return history.refused.push(request.osr_pc),
    }
    if !history.installed.contains(&request.osr_pc) {
        history.installed.push(request.osr_pc);
    }
}
