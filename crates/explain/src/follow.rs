//! Following the registry's events into the record. This runs for every class of every program, so it formats nothing.

use std::sync::Arc;

use jvm_loader::{Cause, Class, Event, Loader};
use jvm_runtime::Thread;

use crate::record::incident::{self, Fact, Failure};
use crate::record::site::{Origin, field_being_assigned};
use crate::record::track::{self, Activity, Task, Track};
use crate::record::{Constraint, Initialization, Need, Phase, Story, Subject, Wait, now, record};
use crate::settings::settings;

/// Takes one of the registry's events, on the thread where it happens.
pub(crate) fn follow(event: &Event<'_>) {
    if matches!(event, Event::InitReentered { .. }) && !settings().is_thorough() {
        return;
    }
    match *event {
        Event::Unloaded { class, .. } => unloaded(class),
        Event::LoaderUnloaded { loader, .. } => record().loader_unloaded(loader.id()),
        _ => drop(track::on_this_thread(|thread| track::with(|track| track.follow(thread, event)))),
    }
}

fn unloaded(class: &Class) {
    let mut record = record();
    if let Some(mut story) = record.classes.remove(class) {
        story.subject = Subject::Unloaded(story.subject.identity(), now());
        record.unloaded.push(story);
    }
}

impl Track {
    fn follow(&mut self, thread: &Thread, event: &Event<'_>) {
        match *event {
            Event::LoadStarted { loader, name, cause, requester, .. } => {
                self.load_started(thread, loader, name, cause, requester);
            }
            Event::LoadEnded { loader, class, .. } => self.load_ended(thread, loader, class.is_some()),
            Event::DefinitionStarted { loader, name, .. } => {
                let name = name.unwrap_or_default();
                if self.search_for(thread, name).is_none() {
                    self.begin_search(thread, loader, name, Need::Define);
                }
                self.top_search().into_iter().for_each(|search| search.is_defining = true);
            }
            Event::Defined { class, .. } => self.defined(thread, class),
            Event::DefinitionFailed { loader, name, source, bytes, .. } => {
                let Some((_, request)) = self.definition_ended(thread) else { return };
                incident::note(self, thread, |_| Fact::Rejected {
                    loader: loader.clone(),
                    name: name.map(Box::from),
                    source: source.map(String::from),
                    bytes: bytes.clone(),
                    request,
                });
            }
            // The compiler looks at references too, and throws nothing.
            Event::ResolutionFailed { thread: id, from, class, member, .. } if id.0 == thread.id() => {
                let member = member.map(|(name, descriptor)| (name.into(), descriptor.into()));
                incident::note(self, thread, |_| Fact::Unresolved { from: from.clone(), class: class.clone(), member });
            }
            Event::Constrained { name, user, holder, member, violated, .. } if !name.starts_with(b"java/") => {
                let origin = self.linking().is_none().then(|| Origin::of(thread.activations()));
                let member = (member.0.into(), member.1.into());
                let constraint =
                    Constraint { name: name.into(), user: user.clone(), holder: holder.clone(), member, origin };
                if violated {
                    self.violation = Some(constraint);
                } else if let Some(story) = record().loaders.get_mut(&user.loader().id().max(holder.loader().id())) {
                    story.constraints.push(constraint);
                }
            }
            Event::LinkStarted { class, .. } => drop(self.begin(Task::Link(class.clone()))),
            Event::LinkEnded { class, succeeded, .. } => {
                let Some(phase) = self.end(thread, |task| matches!(task, Task::Link(_))) else { return };
                if let Some(story) = record().classes.get_mut(class) {
                    story.link = Some((phase, succeeded));
                }
                if !succeeded {
                    incident::note(self, thread, |_| Fact::Unverified(class.clone()));
                }
            }
            Event::InitStarted { class, cause, .. } => self.initialization_started(thread, class, cause),
            Event::InitReentered { class, cause, .. } => crate::order::reentered(self, thread, class, cause),
            Event::InitEnded { class, succeeded, .. } => self.initialization_ended(thread, class, succeeded),
            Event::WaitStarted { class, cause, .. } => self.wait_started(thread, class, cause),
            Event::WaitEnded { class, .. } => {
                let phase = self.end(thread, |task| matches!(task, Task::Wait));
                let mut record = record();
                record.waiting.remove(&thread.id());
                phase.into_iter().for_each(|phase| record.waits.push((class.external_name(), phase)));
            }
            _ => {}
        }
    }

    fn load_started(&mut self, thread: &Thread, loader: &Loader, name: &[u8], cause: Cause, requester: Option<&[u8]>) {
        // A loader passes a request on with `findBootstrapClass` or `Class.forName`.
        if cause == Cause::Reflection
            && let Some(search) = self.search_for(thread, name).filter(|search| search.request.asked[0] != loader.id())
        {
            search.depth += 1;
            return search.ask(loader);
        }
        if cause == Cause::Reflection {
            self.settle(thread);
        }
        let on_behalf = match cause {
            Cause::Supertype => requester.map(Box::from),
            Cause::Verification => self.linking().map(|class| class.name().into()),
            _ => None,
        };
        let search = self.begin_search(thread, loader, name, Need::Vm(cause));
        (search.depth, search.request.on_behalf) = (1, on_behalf);
    }

    fn load_ended(&mut self, thread: &Thread, loader: &Loader, found: bool) {
        let is_open = |task: &Task| matches!(task, Task::Load(search) if search.depth > 0);
        let Some(Activity { task: Task::Load(search), .. }) = self.return_to(thread, is_open) else { return };
        search.depth -= 1;
        if search.depth > 0 || (!found && search.request.need == Need::LoadClass && !search.is_defined) {
            return;
        }
        let Some(Activity { start, task: Task::Load(search) }) = self.stack.pop() else { return };
        if found {
            return;
        }
        incident::note(self, thread, |track| Fact::Refused {
            loader: loader.clone(),
            name: search.name[..].into(),
            request: search.request.clone(),
            defining: track.defining(),
        });
        if !search.is_defined {
            self.missed(thread, search, start, self.mark());
        }
    }

    fn definition_ended(&mut self, thread: &Thread) -> Option<(Phase, crate::record::Request)> {
        let is_defining = |task: &Task| matches!(task, Task::Load(search) if search.is_defining);
        let Activity { start, task: Task::Load(search) } = self.return_to(thread, is_defining)? else { return None };
        (search.is_defining, search.is_defined) = (false, true);
        let (start, request) = (*start, search.request.clone());
        if search.depth == 0 {
            self.stack.pop();
        }
        Some((self.phase(thread, start, self.mark()), request))
    }

    fn defined(&mut self, thread: &Thread, class: &Class) {
        let Some((load, request)) = self.definition_ended(thread) else { return };
        let mut record = record();
        record.defined += 1;
        let subject = Subject::Loaded(class.clone());
        let story = Story { serial: record.defined, subject, request, load, link: None, init: None };
        record.classes.insert(class.clone(), Box::new(story));
        if let Some(loader) = record.loaders.get_mut(&class.loader().id()) {
            loader.classes += 1;
        }
    }

    fn initialization_started(&mut self, thread: &Thread, class: &Class, cause: Cause) {
        let (who, origin) = (self.who(thread), origin_of_use(thread, cause));
        let within = self.initializing().next_back().map_or(0, |(_, serial)| serial);
        let mut record = record();
        record.initializing.push((who.clone(), class.clone()));
        let story = record.classes.get_mut(class);
        let start =
            self.begin(Task::Initialize { class: class.clone(), serial: story.as_ref().map_or(0, |it| it.serial) });
        if let Some(story) = story {
            let phase = Phase { who, start, total: None, own: 0 };
            story.init = Some(Initialization { phase, cause, origin, within, failure: None });
        }
    }

    fn initialization_ended(&mut self, thread: &Thread, class: &Class, succeeded: bool) {
        let phase = self.end(thread, |task| matches!(task, Task::Initialize { .. }));
        self.early_reads.retain(|read| read.field.class().definition() != class);
        let failure = (!succeeded).then(|| Arc::new(Failure::of_pending(self, thread, class)));
        if let Some(failure) = &failure {
            self.await_catch(failure);
        }
        let mut record = record();
        if let Some(index) = record.initializing.iter().rposition(|(_, other)| other == class) {
            record.initializing.remove(index);
        }
        if let Some((init, phase)) = record.classes.get_mut(class).and_then(|story| story.init.as_mut()).zip(phase) {
            (init.phase, init.failure) = (phase, failure);
        }
    }

    /// Compiled code catches unseen, so only the latest few are kept.
    fn await_catch(&mut self, failure: &Arc<Failure>) {
        const MOST: usize = 32;
        self.unwinding.drain(..self.unwinding.len().saturating_sub(MOST));
        self.unwinding.push(failure.clone());
    }

    fn wait_started(&mut self, thread: &Thread, class: &Class, cause: Cause) {
        let initializer = thread.activations().find(|frame| frame.method.name() == b"<clinit>");
        let wait = Wait {
            who: self.who(thread),
            class: class.clone(),
            cause,
            origin: origin_of_use(thread, cause),
            since: self.begin(Task::Wait),
            assigning: initializer.and_then(field_being_assigned),
        };
        record().waiting.insert(thread.id(), wait);
        crate::waits::started();
    }
}

fn origin_of_use(thread: &Thread, cause: Cause) -> Origin {
    match cause {
        Cause::Reflection | Cause::MethodHandle => Origin::outside_loaders(thread.activations()),
        _ => Origin::of(thread.activations()),
    }
}
