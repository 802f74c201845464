//! What is compiled in spare time: methods that are only lukewarm, and drafts that are called often. That seldom pays in this
//! run, but does in the next ones.

use std::time::{Duration, Instant};

use jvm_archive::Cache;
use jvm_runtime::{MethodRef, flags, vm};
use rustc_hash::FxHashSet;

use crate::budget;
use crate::policy::{self, Job, Purpose};
use crate::scout::Name;

/// A method is lukewarm from one part in so many of the heat at which it is hot.
const PARTS_OF_THRESHOLD: u64 = 6;
/// A draft is compiled in full after so many times that heat. It gains less from that than a method gains from a draft, so its
/// calls count for so much less.
const DRAFT_DISCOUNT: u64 = 30;
/// With less bytecode, a call from the interpreter into compiled code costs as much as it saves.
const LEAST_SIZE: usize = 20;
/// A method that has had fewer calls would have ended before it had its code.
const LEAST_CALLS: u32 = 4;
/// A shorter run does not earn back the start of the compiler.
const LEAST_RUN: Duration = Duration::from_millis(50);
/// The most that one run spends.
const ALLOWANCE: Duration = Duration::from_secs(2);
/// How long a ranking serves.
const RANKING_LIFE: Duration = Duration::from_millis(10);

/// The methods that may come to deserve spare time.
#[derive(Default)]
pub(crate) struct Candidates {
    all: FxHashSet<Name>,
    /// Those that deserve it, the best last.
    ranking: Vec<(u64, Name)>,
    ranked_at: Option<Instant>,
    spent: Duration,
}

impl Candidates {
    pub(crate) fn add(&mut self, name: Name) {
        if self.spent < ALLOWANCE {
            self.all.insert(name);
        }
    }

    /// Whether none is known to deserve compiling now.
    pub(crate) fn is_empty(&self) -> bool {
        self.ranking.is_empty()
    }

    pub(crate) fn charge(&mut self, time: Duration) {
        self.spent += time;
        if self.spent >= ALLOWANCE {
            *self = Candidates { spent: self.spent, ..Candidates::default() };
        }
    }

    /// The job that gains most, if a processor is idle and later runs will have its code.
    pub(crate) fn next_job(&mut self, cache: &Cache) -> Option<Job> {
        if vm().started.elapsed() < LEAST_RUN || !cache.can_save_for_next_run() {
            return None;
        }
        if self.ranked_at.is_none_or(|time| time.elapsed() > RANKING_LIFE) {
            self.rank(cache);
        }
        if self.ranking.is_empty() || !jvm_sys::machine::has_enough_processors() {
            return None;
        }
        std::iter::from_fn(|| self.ranking.pop()).find_map(|(_, name)| {
            let method = name.find(cache)?;
            let purpose = if method.compiled_entry().is_some() { Purpose::Improve } else { Purpose::Lukewarm };
            let is_fit = method.code_size() >= LEAST_SIZE && !budget::is_large(method);
            if purpose == Purpose::Lukewarm && !is_fit {
                self.all.remove(&name);
                return None;
            }
            policy::request_unasked(method, purpose)
        })
    }

    fn rank(&mut self, cache: &Cache) {
        let least = u64::from(flags().compile_threshold) / PARTS_OF_THRESHOLD;
        self.ranking.clear();
        self.all.retain(|&name| {
            let Some(method) = name.find(cache) else { return false };
            self.ranking.extend(gain(method, least).map(|gain| (gain, name)));
            true
        });
        self.ranking.sort_unstable_by_key(|&(gain, _)| gain);
        self.ranked_at = Some(Instant::now());
    }
}

/// What compiling the method would gain for its cost, as a heat, if that is at least `least`. Of compiled code only a draft
/// counts its calls.
fn gain(method: MethodRef, least: u64) -> Option<u64> {
    let gain = match policy::heat(method) {
        heat if method.compiled_entry().is_none() => heat,
        heat if heat / DRAFT_DISCOUNT < least => return None,
        _ => policy::heat_since_installed(method) / DRAFT_DISCOUNT,
    };
    (gain >= least && method.invocations.load(std::sync::atomic::Ordering::Relaxed) >= LEAST_CALLS).then_some(gain)
}
