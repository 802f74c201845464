//! What each thread is in the middle of.
//!
//! The VM's own requests for a class have a start and an end. One from Java code is seen only through its traces: it
//! starts at the first `findLoadedClass`, and is over when the class is defined or the thread turns to something else.

use std::cell::RefCell;
use std::sync::Arc;

use jvm_loader::{Cause, Class, Loader};
use jvm_runtime::thread::NAME;
use jvm_runtime::{Obj, Thread};
use smallvec::{SmallVec, smallvec};

use super::incident::Failure;
use super::site::Origin;
use super::{Constraint, Miss, Need, Phase, Request, Time, Who, now, record};
use crate::finding::Finding;

#[derive(Default)]
pub(crate) struct Track {
    /// Outermost first.
    pub(crate) stack: Vec<Activity>,
    /// The sum of the own times of the phases that have ended.
    spent: Time,
    /// With the address that its name had.
    who: Option<(Arc<Who>, usize)>,
    /// The constraint that the next error is about.
    pub(crate) violation: Option<Constraint>,
    /// Failures of initialisation that no `catch` has received yet.
    pub(crate) unwinding: Vec<Arc<Failure>>,
    /// To be printed after the stack trace.
    pub(crate) uncaught: Vec<Finding>,
    pub(crate) early_reads: Vec<EarlyRead>,
}

/// A static field that was read while it had its default value. The reading thread is initialising its class.
pub(crate) struct EarlyRead {
    pub(crate) field: jvm_runtime::FieldRef,
    pub(crate) origin: Origin,
    /// The classes whose initialisation lay between.
    pub(crate) through: Vec<String>,
}

pub(crate) struct Activity {
    pub(crate) start: Mark,
    pub(crate) task: Task,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    time: Time,
    spent: Time,
}

pub(crate) enum Task {
    Load(Search),
    Link(Class),
    Initialize { class: Class, serial: u64 },
    Wait,
}

pub(crate) struct Search {
    pub(crate) name: SmallVec<[u8; 64]>,
    pub(crate) request: Request,
    /// How many of the VM's requests for the name are open.
    pub(crate) depth: u32,
    pub(crate) is_defining: bool,
    pub(crate) is_defined: bool,
    /// When a loader last said that it has no such class.
    refused: Option<Mark>,
}

thread_local! {
    static TRACK: RefCell<Track> = RefCell::default();
}

/// Does nothing on an OS thread that is ending. `body` runs no Java code.
pub(crate) fn with<R>(body: impl FnOnce(&mut Track) -> R) -> Option<R> {
    TRACK.try_with(|track| body(&mut track.borrow_mut())).ok()
}

/// For callers that are handed no thread. Theirs is running, if it is attached at all.
pub(crate) fn on_this_thread<R>(body: impl FnOnce(&Thread) -> R) -> Option<R> {
    // SAFETY: it is the calling thread, whose state is all in cells.
    Thread::current().map(|thread| body(unsafe { thread.as_ref() }))
}

pub(crate) fn thread_name(thread: &Thread) -> String {
    name_of(thread).map_or_else(|| if thread.id() == 1 { "main" } else { "a VM thread" }.into(), Obj::to_text)
}

fn name_of(thread: &Thread) -> Option<Obj<'_>> {
    thread.object()?.get_ref(&NAME)
}

impl Search {
    /// Whether Java code started it, and may have finished with it unseen.
    pub(crate) fn is_loose(&self) -> bool {
        self.depth == 0 && !self.is_defining
    }

    pub(crate) fn ask(&mut self, loader: &Loader) {
        if !self.request.asked.contains(&loader.id()) {
            self.request.asked.push(loader.id());
        }
    }
}

impl Track {
    pub(crate) fn who(&mut self, thread: &Thread) -> Arc<Who> {
        let address = name_of(thread).map_or(0, Obj::address);
        match &self.who {
            Some((who, known)) if *known == address && who.id == thread.id() => who.clone(),
            _ => self.who.insert((Arc::new(Who { id: thread.id(), name: thread_name(thread) }), address)).0.clone(),
        }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { time: now(), spent: self.spent }
    }

    pub(crate) fn begin(&mut self, task: Task) -> Time {
        let start = self.mark();
        self.stack.push(Activity { start, task });
        start.time
    }

    pub(crate) fn phase(&mut self, thread: &Thread, start: Mark, end: Mark) -> Phase {
        let total = end.time.saturating_sub(start.time);
        let own = total.saturating_sub(end.spent - start.spent);
        self.spent += own;
        Phase { who: self.who(thread), start: start.time, total: Some(total), own }
    }

    /// Makes the innermost task that `is_it` accepts the top one.
    pub(crate) fn return_to(&mut self, thread: &Thread, is_it: impl Fn(&Task) -> bool) -> Option<&mut Activity> {
        let index = self.stack.iter().rposition(|activity| is_it(&activity.task))?;
        while self.stack.len() > index + 1 {
            self.abandon(thread);
        }
        self.stack.last_mut()
    }

    /// Ends the innermost task that `is_it` accepts.
    pub(crate) fn end(&mut self, thread: &Thread, is_it: impl Fn(&Task) -> bool) -> Option<Phase> {
        let start = self.return_to(thread, is_it)?.start;
        self.stack.pop();
        Some(self.phase(thread, start, self.mark()))
    }

    fn abandon(&mut self, thread: &Thread) {
        if let Some(Activity { start, task: Task::Load(search) }) = self.stack.pop()
            && let Some(refused) = search.refused
        {
            self.missed(thread, search, start, refused);
        }
    }

    pub(crate) fn missed(&mut self, thread: &Thread, search: Search, start: Mark, end: Mark) {
        let phase = self.phase(thread, start, end);
        record().misses.push(Arc::new(Miss { name: search.name[..].into(), request: search.request, phase }));
    }

    /// Ends the search that Java code was making, if there is one.
    pub(crate) fn settle(&mut self, thread: &Thread) {
        if self.top_search().is_some_and(|search| search.is_loose()) {
            self.abandon(thread);
        }
    }

    pub(crate) fn top_search(&mut self) -> Option<&mut Search> {
        if let Task::Load(search) = &mut self.stack.last_mut()?.task { Some(search) } else { None }
    }

    /// The search for `name` that has yet to find its bytes, if that is what the thread is doing.
    pub(crate) fn search_for(&mut self, thread: &Thread, name: &[u8]) -> Option<&mut Search> {
        let is_it =
            |task: &Task| matches!(task, Task::Load(it) if *it.name == *name && !it.is_defining && !it.is_defined);
        if !is_it(&self.stack.last()?.task) {
            let is_open = |task: &Task| matches!(task, Task::Load(search) if !search.is_loose());
            let [.., below, Activity { task: Task::Load(top), .. }] = &self.stack[..] else { return None };
            if !(top.is_loose() && is_it(&below.task) && is_open(&below.task)) {
                return None;
            }
            self.abandon(thread);
        }
        self.top_search()
    }

    pub(crate) fn begin_search(&mut self, thread: &Thread, loader: &Loader, name: &[u8], need: Need) -> &mut Search {
        let origin = match need {
            Need::Vm(Cause::Resolution | Cause::New | Cause::Vm) => Origin::of(thread.activations()),
            _ => Origin::outside_loaders(thread.activations()),
        };
        let request = Request { need, on_behalf: None, origin, asked: smallvec![loader.id()] };
        let name = SmallVec::from_slice(name);
        self.begin(Task::Load(Search {
            name,
            request,
            depth: 0,
            is_defining: false,
            is_defined: false,
            refused: None,
        }));
        self.top_search().expect("it was just pushed")
    }

    /// `findLoadedClass` was called.
    pub(crate) fn consulted(&mut self, thread: &Thread, loader: &Loader, name: &[u8], found: bool) {
        let starts_again = |search: &Search| search.refused.is_some() && search.request.asked[0] == loader.id();
        match self.search_for(thread, name) {
            Some(search) if search.is_loose() && found => drop(self.stack.pop()),
            Some(search) if !(search.is_loose() && starts_again(search)) => search.ask(loader),
            _ if found => {}
            _ => {
                self.settle(thread);
                self.begin_search(thread, loader, name, Need::LoadClass);
            }
        }
    }

    /// A `ClassNotFoundException` was made.
    pub(crate) fn refused(&mut self) {
        let mark = self.mark();
        // Only a search that Java code started needs this, and one for the same name may be open on top of it.
        if let Some(search) = self.top_search() {
            search.refused = Some(mark);
        }
    }

    /// The classes that the thread is initialising, outermost first.
    pub(crate) fn initializing(&self) -> impl DoubleEndedIterator<Item = (&Class, u64)> {
        self.stack.iter().filter_map(|activity| match &activity.task {
            Task::Initialize { class, serial } => Some((class, *serial)),
            _ => None,
        })
    }

    /// The class that the thread is verifying, if that is the last thing that it began.
    pub(crate) fn linking(&self) -> Option<&Class> {
        let mut tasks = self.stack.iter().rev().map(|activity| &activity.task);
        match tasks.find(|task| !matches!(task, Task::Load(search) if search.is_loose()))? {
            Task::Link(class) => Some(class),
            _ => None,
        }
    }

    /// The classes whose supertypes the thread is loading, outermost first.
    pub(crate) fn defining(&self) -> Vec<String> {
        let names = self.stack.iter().filter_map(|activity| match &activity.task {
            Task::Load(search) if search.is_defining => Some(crate::words::dotted(&search.name)),
            _ => None,
        });
        names.collect()
    }
}
