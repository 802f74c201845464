//! When a method is compiled, and compiled again.

use std::sync::atomic::Ordering::Relaxed;

use jvm_runtime::{MethodRef, Pc};
use parking_lot::{Mutex, MutexGuard};

use crate::front::Request;

/// How many backward branches weigh as much as one call.
const BACK_EDGES_PER_CALL: u64 = 12;
/// The heat from which a method's profile is believed.
const PROFILED: u64 = 40;
/// After so many compilations of one method, the next ones leave no path out.
const MAX_PRUNING_COMPILATIONS: u32 = 12;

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
}

fn history(method: &MethodRef) -> MutexGuard<'_, History> {
    let any = method.details().compiler.get_or_init(|| Box::new(Mutex::new(History::default())));
    any.downcast_ref::<Mutex<History>>().expect("the slot is the compiler's").lock()
}

/// How much the interpreter has run of the method, in calls.
pub(crate) fn heat(method: MethodRef) -> u64 {
    u64::from(method.invocations.load(Relaxed)) + u64::from(method.back_edges.load(Relaxed)) / BACK_EDGES_PER_CALL
}

pub(crate) fn is_profiled(method: MethodRef) -> bool {
    heat(method) >= PROFILED && method.profile().is_some()
}

pub(crate) fn compiled_size(method: MethodRef) -> usize {
    if method.compiled_entry().is_some() { history(&method).size } else { 0 }
}

/// Decides whether to compile now. A `threshold` of zero compiles at the first call, and believes no profile. Every
/// request must be answered with [`finish`].
pub(crate) fn request(method: MethodRef, osr_pc: Option<Pc>, threshold: u32) -> Option<Request> {
    let (heat, threshold) = (heat(method), u64::from(threshold));
    // A method that is also called often is left the time to return, and be entered the usual way.
    if heat < threshold * if osr_pc.is_some() { 2 } else { 1 } || method.code(osr_pc).is_some() {
        return None;
    }
    let mut history = history(&method);
    if history.pending.contains(&osr_pc) || history.refused.contains(&osr_pc) {
        return None;
    }
    if let Some(index) = history.installed.iter().position(|&entry| entry == osr_pc) {
        // The code has deoptimised. Waiting twice as long each time bounds the cost of one that keeps doing so.
        history.installed.swap_remove(index);
        history.resume_at = heat + (((threshold / 4).max(1) << history.compilations.min(24)) >> 2);
    }
    if heat < history.resume_at {
        return None;
    }
    history.pending.push(osr_pc);
    Some(Request { method, osr_pc, prune: threshold > 0 && history.compilations < MAX_PRUNING_COMPILATIONS })
}

pub(crate) enum Outcome {
    Installed {
        nodes: usize,
    },
    /// An assumption failed during compilation.
    Outdated,
    Refused,
}

pub(crate) fn finish(request: Request, outcome: Outcome) {
    let mut history = history(&request.method);
    history.pending.retain(|&entry| entry != request.osr_pc);
    history.compilations += 1;
    match outcome {
        Outcome::Installed { nodes } if request.osr_pc.is_none() => history.size = nodes,
        Outcome::Installed { .. } | Outcome::Outdated => {}
        Outcome::Refused => return history.refused.push(request.osr_pc),
    }
    history.installed.push(request.osr_pc);
}
