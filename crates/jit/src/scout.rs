//! Gets methods their code before they are hot, in a program that has run before.
//!
//! The *scout* is the first of the compiler's threads. The interpreter reports each method at its first call, and from then on the
//! scout installs the method's cached code as soon as that is valid. Next come the methods in the queue, and last the
//! [spare work](crate::spare).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use jvm_archive::{Cache, cache};
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{ClassRef, MethodRef, Thread, flags, vm};
use parking_lot::Mutex;

use crate::policy::{self, Purpose};
use crate::queue::{Queue, Task};
use crate::spare::Candidates;
use crate::{Shared, versions};

/// A run that is shorter, and has no cached code for a warm method, does not earn back the start of the thread.
const LEAST_RUN: Duration = Duration::from_millis(30);
/// It looks for reports after a pause, as waking it for each would cost the program more than the report. The pause doubles
/// while there are none. After the longest it waits to be woken.
const PAUSES: [Duration; 2] = [Duration::from_micros(250), Duration::from_millis(16)];
/// How often it then looks for an idle processor, if it has spare work.
const RETRY: Duration = Duration::from_secs(1);
/// Further reports are dropped until it has taken these.
const MAX_REPORTS: usize = 1 << 16;

/// A method of a class that the cache knows. It does not keep the class loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    method: MethodRef,
    /// How to find out that the class is still loaded, unless it always will be.
    mortal: Option<(Fingerprint, ClassRef)>,
}

impl Name {
    fn of(method: MethodRef) -> Option<Name> {
        let class = method.class();
        let fingerprint = class.fingerprint().filter(|_| *method.origin() == class)?;
        Some(Name { method, mortal: (!class.is_permanent()).then_some((fingerprint, class)) })
    }

    /// The method, which is valid until the thread next reaches a safepoint, if it is still there and has not been redefined.
    pub(crate) fn find(self, cache: &Cache) -> Option<MethodRef> {
        let is_loaded = self.mortal.is_none_or(|(fingerprint, class)| cache.class(fingerprint.get()) == Some(class));
        (is_loaded && self.method.current() == self.method).then_some(self.method)
    }
}

#[derive(Default)]
pub(crate) struct Scout {
    reports: Mutex<Vec<Name>>,
    is_asleep: AtomicBool,
    has_started: AtomicBool,
}

impl Scout {
    /// There is one only where it has a processor of its own.
    pub(crate) fn if_useful() -> Option<Scout> {
        let has_run_before = cache().is_some_and(Cache::has_run_before);
        (has_run_before && versions::are_kept() && flags().processor_count() > 1).then(Scout::default)
    }

    /// The interpreter has reported the method. Returns whether the queue is now to get its first thread.
    pub(crate) fn report(&self, method: MethodRef, queue: &Queue) -> bool {
        let Some(name) = Name::of(method) else { return false };
        let mut reports = self.reports.lock();
        if reports.len() < MAX_REPORTS {
            reports.push(name);
        }
        drop(reports);
        // If it is just falling asleep, the next report wakes it.
        if self.is_asleep.load(Relaxed) {
            queue.wake();
        }
        let is_due = || vm().started.elapsed() >= LEAST_RUN || cache().is_some_and(|it| it.has_versions(method, None));
        !self.has_started.load(Relaxed) && policy::heat(method) > 1 && is_due()
    }

    /// Makes this thread the scout for good, unless there is one.
    pub(crate) fn serve(&self, shared: &Shared, queue: &Queue, thread: &mut Thread) {
        let Some(cache) = cache().filter(|_| !self.has_started.swap(true, Relaxed)) else { return };
        let mut work = Work { shared, cache, waiting: Vec::new(), candidates: Candidates::default() };
        let (mut reports, mut pause) = (Vec::new(), PAUSES[0]);
        loop {
            std::mem::swap(&mut reports, &mut *self.reports.lock());
            pause = if reports.is_empty() { (pause * 2).min(RETRY) } else { PAUSES[0] };
            for name in reports.drain(..) {
                work.admit(name);
                thread.poll();
            }
            work.install_cached_code(thread);
            let mut task = queue.take_within(Some(Duration::ZERO));
            if task.is_none() && !work.compile_one(thread) {
                let is_asleep = pause > PAUSES[1];
                let limit = if is_asleep { (!work.candidates.is_empty()).then_some(RETRY) } else { Some(pause) };
                self.is_asleep.store(is_asleep, Relaxed);
                task = thread.aside(|| queue.take_within(limit));
                self.is_asleep.store(false, Relaxed);
            }
            if let Some(task) = task {
                shared.run_queued(thread, queue, task);
            }
        }
    }
}

struct Work<'a> {
    shared: &'a Shared,
    cache: &'static Cache,
    /// The methods that have code in the cache which is not valid yet, each with the heat at which it was last looked at.
    waiting: Vec<(Name, u64)>,
    candidates: Candidates,
}

impl Work<'_> {
    fn admit(&mut self, name: Name) {
        let Some(method) = name.find(self.cache) else { return };
        if policy::heat(method) > 1 {
            self.candidates.add(name);
        }
        if self.cache.has_versions(method, None) && policy::begin_to_watch(method) {
            self.waiting.push((name, 0));
            self.candidates.add(name);
        }
    }

    fn install_cached_code(&mut self, thread: &mut Thread) {
        self.waiting.retain_mut(|(name, seen)| {
            thread.poll();
            let Some(method) = name.find(self.cache) else { return false };
            if std::mem::replace(seen, policy::heat(method)) == *seen {
                return true;
            }
            if let Some(job) = policy::request_unasked(method, Purpose::Restore) {
                self.shared.run(thread, Task::new(job));
            }
            name.find(self.cache).is_some_and(policy::goes_on_watching)
        });
    }

    /// Returns whether it has done so.
    fn compile_one(&mut self, thread: &mut Thread) -> bool {
        let Some(job) = self.candidates.next_job(self.cache) else { return false };
        let started = std::time::Instant::now();
        self.shared.run(thread, Task::new(job));
        self.candidates.charge(started.elapsed());
        true
    }
}
