//! Internal to `jvm`: the optimising compiler. It promises no stable API.
//!
//! [`Jit`] is the entry point; the README describes the design.

mod analysis;
mod back;
mod budget;
mod compile;
mod front;
mod ir;
mod knowledge;
mod leaves;
mod log;
mod opt;
mod policy;
mod queue;
mod scout;
mod selection;
mod spare;
mod symbols;
mod vectors;
mod versions;

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use jvm_runtime::base::Flags;
use jvm_runtime::call::Compiler;
use jvm_runtime::library::Attached;
use jvm_runtime::thread::native_stack_size;
use jvm_runtime::{MethodRef, Mode, Pc, Thread, emit, flags, vm};

use back::Backend;
use compile::Bailout;
use log::Log;
use policy::{Job, Outcome, Purpose};
use queue::{Queue, Task};
use scout::Scout;

const COMPILER_STACK_SIZE: usize = 8 << 20;
/// The compiler takes up to half of the processors, and at most so many.
const MAX_THREADS: usize = 8;
/// The heat from which a thread installs a method's cached code itself, without a scout and with one. That costs about as much as
/// interpreting the method so often.
const RESTORE_FROM: [u64; 2] = [64, 192];

/// Compiles the methods that the interpreter finds hot. It costs nothing until the first one is.
pub struct Jit {
    shared: Arc<Shared>,
}

struct Shared {
    backend: OnceLock<Result<Backend, Bailout>>,
    attempts: AtomicU32,
    log: Log,
    /// One for each [`Work`].
    queues: [Queue; 2],
    scout: OnceLock<Option<Scout>>,
}

/// The kinds of job that have threads of their own, so that a long one holds up no short one.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Compile,
    CompileLarge,
}

impl Work {
    fn of(job: Job) -> Work {
        if budget::is_large(job.request.method) { Work::CompileLarge } else { Work::Compile }
    }

    fn most_threads(self) -> usize {
        if self == Work::Compile { (flags().processor_count() / 2).min(MAX_THREADS) } else { 1 }
    }
}

impl Jit {
    pub fn new(flags: &Flags) -> Jit {
        let shared = Shared {
            log: Log::new(flags),
            backend: OnceLock::new(),
            attempts: AtomicU32::new(0),
            queues: Default::default(),
            scout: OnceLock::new(),
        };
        Jit { shared: Arc::new(shared) }
    }

    fn consider(&self, thread: &mut Thread, method: MethodRef, osr_pc: Option<Pc>) {
        let eager = vm().options.mode == Mode::Compiled;
        let in_place = eager || !flags().background_compilation;
        if in_place && !thread.has_stack() {
            return;
        }
        let threshold = if eager { 0 } else { flags().compile_threshold };
        let scout = self.shared.scout().filter(|_| !in_place);
        let queue = &self.shared.queues[Work::Compile as usize];
        if scout.is_some_and(|scout| scout.report(method, queue)) {
            queue.ensure_thread(|| self.start_thread(Work::Compile));
        }
        let restore_from = RESTORE_FROM[usize::from(scout.is_some())];
        let Some(job) = policy::request(method, osr_pc, threshold, restore_from) else { return };
        let (task, work) = (Task::new(job), Work::of(job));
        let left = if in_place || job.purpose == Purpose::Restore && thread.has_stack() {
            Some(task)
        } else {
            self.shared.queues[work as usize].push(task, || work.most_threads(), || self.start_thread(work))
        };
        if let Some(task) = left {
            self.shared.run(thread, task);
        }
    }

    /// Returns whether there is a thread.
    fn start_thread(&self, work: Work) -> bool {
        let shared = self.shared.clone();
        let serve = move || {
            let Some(mut thread) = Attached::new() else { return };
            let queue = &shared.queues[work as usize];
            if let Some(scout) = shared.scout().filter(|_| work == Work::Compile) {
                scout.serve(&shared, queue, &mut thread);
            }
            while let Some(task) = thread.aside(|| queue.take()) {
                shared.run_queued(&mut thread, queue, task);
            }
        };
        jvm_sys::thread::spawn("compiler", native_stack_size(COMPILER_STACK_SIZE), serve).is_ok()
    }
}

impl Compiler for Jit {
    fn method_called(&self, thread: &mut Thread, method: MethodRef) {
        self.consider(thread, method, None);
    }

    fn loop_repeated(&self, thread: &mut Thread, method: MethodRef, pc: Pc) {
        self.consider(thread, method, Some(pc));
    }
}

impl Shared {
    fn scout(&self) -> Option<&Scout> {
        self.scout.get_or_init(Scout::if_useful).as_ref()
    }

    fn run_queued(&self, thread: &mut Thread, queue: &Queue, mut task: Task) {
        if queue.has_backlog() {
            policy::hurry(&mut task.job.request, flags().compile_threshold);
        }
        self.run(thread, task);
    }

    fn run(&self, thread: &mut Thread, task: Task) {
        let Job { request, purpose } = task.job;
        let started = Instant::now();
        if selection::allows_saved(request.method)
            && let Some((code, nodes)) = policy::with_versions(request, |versions| versions.restore(thread, task.job))
        {
            self.log.record(None, request, started, Ok(&code));
            emit!(CodeInstalled { code: &code });
            let (method, is_loop) = (request.method, request.osr_pc.is_some());
            emit!(Compilation { thread, method, is_loop, number: None, started, outcome: Ok(code.size()) });
            return policy::finish(request, Outcome::Restored { nodes });
        }
        let is_on_its_way = || policy::with_versions(request, |versions| versions.is_newest_waiting());
        if purpose == Purpose::Restore || purpose == Purpose::Improve && is_on_its_way() {
            return policy::finish(request, Outcome::Postponed);
        }
        let number = selection::allows(request.method).then(|| self.attempts.fetch_add(1, Ordering::Relaxed));
        let Some(number) = number.filter(|&number| number < flags().compile_limit) else {
            return policy::finish(request, Outcome::Refused);
        };
        let result = match self.backend.get_or_init(|| Backend::new(flags().verify_compilation)) {
            Ok(backend) => compile::compile(thread, backend, request),
            Err(error) => Err(Bailout::backend(error)),
        };
        jvm_runtime::code::COMPILE_TIME.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        self.log.record(Some(number + 1), request, started, result.as_ref().map(|result| &*result.0));
        emit!(Compilation {
            thread,
            method: request.method,
            is_loop: request.osr_pc.is_some(),
            number: Some(number + 1),
            started,
            outcome: result.as_ref().map(|result| result.0.size()).map_err(|bailout| bailout as &dyn Display)
        });
        let outcome = match result {
            Ok((code, nodes)) => {
                emit!(CodeInstalled { code: &code });
                Outcome::Installed { nodes }
            }
            Err(Bailout::Outdated | Bailout::CodeCacheFull) => Outcome::Outdated,
            Err(_) => Outcome::Refused,
        };
        policy::finish(request, outcome);
        if budget::is_large(request.method) {
            // `malloc` would keep the freed memory for this thread.
            thread.aside(jvm_sys::allocator::trim);
        }
    }
}
