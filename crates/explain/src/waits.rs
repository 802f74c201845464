//! Threads that wait for another's initialisation of a class: for ever, or for too long.

use std::collections::{BTreeMap, BTreeSet};

use jvm_loader::{Cause, Class};
use jvm_runtime::inspect::{Owners, cycles};
use jvm_runtime::thread::Status;
use jvm_runtime::{Obj, Thread};

use crate::finding::{Finding, Severity, printable};
use crate::record::site::Origin;
use crate::record::track::thread_name;
use crate::record::{Time, Wait, describe_use, now, publish, record};
use crate::settings::{Mode, settings};
use crate::words;

const LONG_WAIT_SECONDS: Time = 3;

/// Why a thread cannot go on until `owner` does.
struct Blocker {
    name: String,
    owner: u64,
    reason: Reason,
}

enum Reason {
    Initialization(Wait),
    /// Such as `for the monitor of a Main$Lock, in Main.run (Main.java:3)`.
    Other(String),
}

/// By the blocked thread.
type Blockers = BTreeMap<u64, Blocker>;

/// The calling thread is about to wait, and may have closed a cycle.
pub(crate) fn started() {
    if settings().mode != Mode::Off || settings().is_thorough() {
        deadlocks(&[]).into_iter().for_each(|finding| publish(finding, Mode::Errors));
        (settings().wake_watchdog)();
    }
}

/// `threads` are stopped. Without them, only the waits for initialisation are seen.
fn blockers(threads: &[&Thread]) -> Blockers {
    let owners = Owners::new(threads);
    let mut blockers: Blockers =
        threads.iter().filter_map(|thread| Some((thread.id(), locked_out(&owners, thread)?))).collect();
    let record = record();
    for (&id, wait) in &record.waiting {
        if let Some((owner, _)) = record.initializing.iter().find(|(_, class)| *class == wait.class) {
            let reason = Reason::Initialization(wait.clone());
            blockers.insert(id, Blocker { name: wait.who.name.clone(), owner: owner.id, reason });
        }
    }
    blockers
}

/// A monitor, a lock or a `join`, without a timeout.
fn locked_out<'t>(owners: &Owners<'t>, thread: &'t Thread) -> Option<Blocker> {
    let with_object = |object: Obj<'t>| Some(owners.threads[owners.position_of(object)?]);
    let (owner, what) = match thread.contended_object() {
        Some(lock) if thread.has_status(Status::Blocked) => {
            let name = lock
                .as_class()
                .map_or_else(|| words::indefinite(&lock.class().external_name()), |class| format!("{class:?}.class"));
            (owners.threads[owners.wait_of(thread)?.owner?], format!("the monitor of {name}"))
        }
        Some(joined)
            if thread.has_status(Status::Waiting)
                && thread.activations().take(4).any(|it| it.method.name() == b"join") =>
        {
            let owner = with_object(joined)?;
            (owner, format!("\"{}\" to end", thread_name(owner)))
        }
        None if thread.has_status(Status::Parked) => {
            let lock = thread.object()?.reference_named("parkBlocker")?;
            let owner = ["exclusiveOwnerThread", "runner"].into_iter().find_map(|field| lock.reference_named(field));
            (with_object(owner?)?, words::indefinite(&lock.class().external_name()))
        }
        _ => return None,
    };
    let place = Origin::of(thread.activations()).best()?;
    Some(Blocker { name: thread_name(thread), owner: owner.id(), reason: Reason::Other(format!("{what}, in {place}")) })
}

fn deadlocked(blockers: &Blockers) -> Vec<Vec<u64>> {
    cycles(blockers.keys().copied(), |id| Some(blockers.get(&id)?.owner))
}

/// The threads that are in a deadlock, or wait for one that is.
fn stuck(blockers: &Blockers) -> BTreeSet<u64> {
    let mut waiters = BTreeMap::<u64, Vec<u64>>::new();
    for (&id, blocker) in blockers {
        waiters.entry(blocker.owner).or_default().push(id);
    }
    let (mut stuck, mut pending) = (BTreeSet::new(), deadlocked(blockers).concat());
    while let Some(id) = pending.pop() {
        stuck.insert(id);
        pending.extend(waiters.remove(&id).into_iter().flatten());
    }
    stuck
}

/// The cycles that have an initialisation in them.
pub(crate) fn deadlocks(threads: &[&Thread]) -> Vec<Finding> {
    let blockers = blockers(threads);
    let cycles =
        deadlocked(&blockers).into_iter().map(|cycle| cycle.iter().map(|id| &blockers[id]).collect::<Vec<_>>());
    cycles.filter(|cycle| cycle.iter().any(|blocker| blocker.wait().is_some())).map(describe_cycle).collect()
}

impl Blocker {
    fn wait(&self) -> Option<&Wait> {
        if let Reason::Initialization(wait) = &self.reason { Some(wait) } else { None }
    }

    fn describe(&self) -> String {
        match &self.reason {
            Reason::Initialization(Wait { class, cause: Cause::Supertype, origin, .. }) => {
                let relation = if class.is_interface() { "its superinterface" } else { "its superclass" };
                format!("waits for {class:?}: {relation}; started by {origin}")
            }
            Reason::Initialization(Wait { class, cause, origin, .. }) => {
                format!("waits for {class:?}: {}", describe_use(&class.external_name(), *cause, origin))
            }
            Reason::Other(what) => format!("waits for {what}"),
        }
    }
}

/// Each waits for the next.
fn describe_cycle(mut cycle: Vec<&Blocker>) -> Finding {
    let first = (0..cycle.len()).min_by_key(|&index| &cycle[index].name).unwrap_or(0);
    cycle.rotate_left(first);
    let names = words::list(cycle.iter().map(|blocker| format!("\"{}\"", blocker.name)), 6);
    let held = |index: usize| cycle[(index + cycle.len() - 1) % cycle.len()].wait().map(|wait| &wait.class);
    let classes = words::list((0..cycle.len()).filter_map(held).map(Class::external_name), 6);
    let mut finding = Finding::new(
        Severity::Error,
        "deadlock",
        format!("threads {names} wait for each other while initialising {classes}"),
    );
    for (index, blocker) in cycle.iter().enumerate() {
        let state =
            held(index).map(|class| format!("is initialising {class:?},")).unwrap_or_else(|| "is awaited, and".into());
        finding.row(&format!("\"{}\"", blocker.name), [state, blocker.describe()]);
    }
    finding.note("the threads stay blocked, as JVMS 5.5 requires");
    let waits: Option<Vec<&Wait>> = cycle.iter().map(|blocker| blocker.wait()).collect();
    let field = waits.as_ref().map(|waits| {
        waits.iter().filter(|wait| wait.cause != Cause::Supertype).find_map(|wait| wait.assigning.as_ref())
    });
    finding.fix(match field {
        Some(Some(field)) => {
            format!("move {field} into a holder class, so that the initialisers do not need each other")
        }
        Some(None) => {
            "break the cycle between the initialisers, or initialise one class before the threads start".into()
        }
        None => {
            "do not wait for a lock or another thread inside a static initialiser: do that work on first use".into()
        }
    });
    finding
}

/// The long waits that are not known to be deadlocks. `threads` are stopped.
pub(crate) fn stalls(threads: &[&Thread]) -> Vec<Finding> {
    let blockers = blockers(threads);
    let stuck = stuck(&blockers);
    let mut by_class: BTreeMap<String, Vec<(&Blocker, &Wait)>> = BTreeMap::new();
    for (_, blocker) in blockers.iter().filter(|(id, _)| !stuck.contains(id)) {
        let wait = blocker.wait().filter(|wait| now() - wait.since > LONG_WAIT_SECONDS * 1_000_000_000);
        wait.into_iter().for_each(|wait| by_class.entry(wait.class.external_name()).or_default().push((blocker, wait)));
    }
    let describe = |(class, waiters): (String, Vec<(&Blocker, &Wait)>)| {
        const MOST_ROWS: usize = 5;
        let owner = threads.iter().find(|thread| thread.id() == waiters[0].0.owner)?;
        let name = thread_name(owner);
        let title = format!(
            "\"{name}\" has kept other threads waiting for over {LONG_WAIT_SECONDS} s while it initialises {class}"
        );
        let mut finding = Finding::new(Severity::Warning, "slow-initialiser", title);
        let is_idle = [Status::Waiting, Status::Parked].into_iter().any(|status| owner.has_status(status));
        let state = if is_idle { "is waiting" } else { "is now" };
        finding.row(&format!("\"{name}\""), [format!("{state} in {}", Origin::of(owner.activations()).best()?)]);
        for (blocker, _) in waiters.iter().take(MOST_ROWS) {
            finding.row(&format!("\"{}\"", blocker.name), [blocker.describe()]);
        }
        if waiters.len() > MOST_ROWS {
            finding.note(format!("{} wait too", words::count(waiters.len() - MOST_ROWS, "more thread")));
        }
        let init = record().classes.get(&waiters[0].1.class).and_then(|story| story.init.clone());
        init.into_iter().for_each(|init| finding.row("started by", [describe_use(&class, init.cause, &init.origin)]));
        if is_idle {
            finding.note(
                "if it waits for their work, this never ends; a lambda belongs to its class, and needs it initialised",
            );
        }
        finding.fix(format!("move the slow work out of the static initialiser of {class}"));
        Some(finding)
    };
    by_class.into_iter().filter_map(describe).collect()
}

/// A thread dump's lines for what a thread waits for, and for what it holds.
pub(crate) fn describe_locks(thread: u64) -> [String; 2] {
    let record = record();
    let awaited =
        record.waiting.get(&thread).and_then(|wait| record.initializing.iter().find(|(_, it)| *it == wait.class));
    let line = |text: String| format!("\t- {}\n", printable(&text));
    let awaited = awaited.map(|(owner, class)| {
        // Tools know the first line as HotSpot has it.
        line(format!("waiting on the Class initialization monitor for {class:?}"))
            + &line(format!("which is held by \"{}\"", owner.name))
    });
    let held = record.initializing.iter().rev().filter(|(owner, _)| owner.id == thread);
    let held = held.map(|(_, class)| line(format!("holding the Class initialization monitor for {class:?}")));
    [awaited.unwrap_or_default(), held.collect()]
}
