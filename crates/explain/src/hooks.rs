//! Listening to the runtime's events: deciding when to explain, answering tools, and finishing up at exit.

use std::path::Path;
use std::sync::Arc;

use jvm_runtime::events::{Event, EventKind};
use jvm_runtime::thread::Activation;
use jvm_runtime::throw::CLASS_NOT_FOUND;
use jvm_runtime::{Obj, Thread, events};

use parking_lot::Mutex;

use crate::check::{CheckOptions, Format};
use crate::errors::is_plain_cast;
use crate::finding::{self, Finding, Severity};
use crate::record::incident::{self, Fact, Incident, Thrown};
use crate::record::site::{self, Frame, Origin, is_jdk};
use crate::record::{self, Time, now, publish, record, track};
use crate::scene::{self, Scene};
use crate::settings::{Mode, settings};
use crate::{entry, errors, heap, order, report, waits, why, words};

/// Listens to the events that the settings call for.
pub(crate) fn listen() {
    use EventKind::*;
    let mut kinds = vec![Class, LoaderAllocated, LoaderTied, LoaderClosing, LoaderConsulted, Collected, Exiting];
    kinds.extend([ThrowableCreated, Thrown, Catching, Uncaught, UncaughtHandled]);
    if settings().mode != Mode::Off || settings().is_thorough() {
        kinds.push(ServiceLookup);
    }
    if settings().is_thorough() {
        kinds.extend([EarlyStaticAccess, GlobalMade, GlobalDeleted]);
    }
    events::listen(&kinds, hear);
}

fn hear(event: &mut Event<'_>) {
    match *event {
        Event::Class { step } => crate::follow::follow(step),
        Event::LoaderAllocated { thread, object } => record::loader_allocated(thread, object),
        Event::LoaderTied { thread, object, loader } => record::loader_tied(thread, object, loader),
        Event::LoaderClosing { thread, object } => record::loader_closing(thread, object),
        Event::ServiceLookup { thread, object } => record::service_lookup(thread, object),
        Event::LoaderConsulted { thread, loader, name, found } => {
            _ = track::with(|track| track.consulted(thread, loader, name, found))
        }
        Event::EarlyStaticAccess { thread, field, stored } => {
            _ = track::with(|track| order::static_access(track, thread, field, stored))
        }
        Event::ThrowableCreated { throwable } if throwable.class().name() == b"java/lang/ClassNotFoundException" => {
            _ = track::with(track::Track::refused)
        }
        Event::Thrown { thread, why } => _ = track::with(|track| incident::thrown(track, thread, why)),
        Event::Catching { ref mut thread, catch_type } => catching(thread, catch_type),
        Event::Uncaught { ref mut thread } => uncaught(thread),
        Event::UncaughtHandled {} => uncaught_handled(),
        Event::GlobalMade { thread, address } => {
            let origin = Origin::of(thread.activations());
            record().globals.insert(address, origin);
        }
        Event::GlobalDeleted { address } => _ = record().globals.remove(&address),
        Event::Collected { record, threads } if record.marking_time.is_some() => collected(threads),
        Event::Exiting { ref mut thread } => exiting(thread),
        _ => {}
    }
}

fn catching(thread: &mut Thread, catch_type: u16) {
    let is_awaited = track::with(|track| !track.unwinding.is_empty()) == Some(true);
    if is_awaited || settings().mode == Mode::All {
        caught(thread, catch_type);
    }
}

fn uncaught(thread: &mut Thread) {
    track::with(|track| track.settle(thread));
    let Some(exception) = thread.exception() else { return };
    seal_fates(exception, || format!("nothing: it ended thread \"{}\"", track::thread_name(thread)));
    if settings().mode == Mode::Off && !settings().is_thorough() {
        return;
    }
    let incidents = track::with(|track| incident::behind(track, thread, exception, None)).unwrap_or_default();
    let is_about_loading = |incident: &&Arc<Incident>| settings().mode == Mode::All || !is_plain_cast(incident);
    let incidents: Vec<_> = incidents.iter().filter(is_about_loading).cloned().collect();
    let chain: Vec<_> = incident::causes(exception).map(Thrown::of).collect();
    let mut findings: Vec<_> = incidents.iter().flat_map(|incident| explain(thread, incident)).collect();
    if let Some(lookup) = errors::lookup::suspect(thread.id(), &chain).filter(|_| findings.is_empty()) {
        findings.extend(Scene::visit(thread, |scene| errors::lookup::explain(scene, &lookup, true)));
    }
    incidents.iter().for_each(|incident| _ = incident.settle());
    track::with(|track| track.uncaught = findings);
}

fn uncaught_handled() {
    let findings = track::with(|track| std::mem::take(&mut track.uncaught)).unwrap_or_default();
    if findings.is_empty() {
        return;
    }
    // An error that was caught, explained and at once thrown again needs no second telling.
    let is_just_told = {
        let record = record();
        let latest = record.findings.iter().rev().take(findings.len());
        latest.map(|told| &told.title).eq(findings.iter().rev().map(|finding| &finding.title))
    };
    findings.iter().for_each(|finding| record().escalate(finding));
    if settings().mode != Mode::Off && !is_just_told {
        finding::print("\n");
        findings.iter().for_each(Finding::print);
    }
}

fn collected(threads: &[&Thread]) {
    record().markings += 1;
    if settings().is_thorough() {
        heap::report_leaks(threads);
    }
}

fn exiting(thread: &mut Thread) {
    static IS_DONE: Mutex<bool> = Mutex::new(false);
    if settings().mode == Mode::Off && !settings().options.wants_history() {
        return;
    }
    // A second thread that ends the program waits here until the files are whole.
    let mut is_done = thread.aside(|| IS_DONE.lock());
    if !std::mem::replace(&mut *is_done, true) {
        uncaught_handled();
        finish(thread);
    }
}

/// What a tool can ask a running VM.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// The stories of the classes that match a pattern.
    Why(&'a str),
    /// All the trouble that has been seen.
    Findings,
    ClassPath {
        json: bool,
    },
    Report(&'a Path),
    Trace(&'a Path),
}

/// The reply to a diagnostic command, or why there is none.
pub fn answer(thread: &mut Thread, question: Question<'_>) -> Result<String, String> {
    let written = |path: &Path| format!("Wrote {}\n", entry::canonical(path).display());
    match question {
        Question::Why(pattern) => Ok(render(&why::tell(thread, pattern))),
        Question::Findings => Ok(Some(render(&all_findings(thread, true)))
            .filter(|text| !text.is_empty())
            .unwrap_or("No trouble with classes or loaders has been seen.\n".into())),
        Question::ClassPath { json } => {
            let options =
                CheckOptions { format: if json { Format::Json } else { Format::Text }, ..CheckOptions::default() };
            Ok(thread.aside(|| crate::check::check_class_path(&settings().launch, &options))?.text)
        }
        Question::Report(path) => write_report(thread, path).map(|()| written(path)),
        Question::Trace(path) => write(path, &report::trace()).map(|()| written(path)),
    }
}

/// For a thread dump: a line for the initialisation that a thread waits for, and one for each that it has begun.
pub fn initialization_locks(thread: &Thread) -> [String; 2] {
    waits::describe_locks(thread.id())
}

/// For a thread dump: the deadlocks that initialisation is part of. The world is stopped.
pub fn initialization_deadlocks(threads: &[&Thread]) -> Vec<String> {
    waits::deadlocks(threads).iter().map(|finding| finding.render(false)).collect()
}

fn render(findings: &[Finding]) -> String {
    findings.iter().map(|finding| finding.render(false)).collect()
}

fn explain(thread: &mut Thread, incident: &Incident) -> Vec<Finding> {
    let mut holding = heap::Holding::default();
    match &incident.fact {
        Fact::Cast { from, .. } if errors::namesakes(incident).is_some() => {
            holding.object = thread.stop_the_world(|_, threads| heap::holder_of_instance(threads, from));
        }
        Fact::Library if let Some(owner) = Scene::visit(thread, |scene| errors::library_owner(scene, incident)) => {
            holding.loader = thread.stop_the_world(|_, threads| heap::keepers_of_loader(threads, owner));
        }
        _ => {}
    }
    let mut findings = Scene::visit(thread, |scene| errors::explain(scene, incident, &holding));
    // An error that made an initialiser fail is explained after it, and may need the heap too.
    if let Some(cause) = errors::causes(incident).into_iter().find(|cause| matches!(cause.fact, Fact::Library)) {
        findings.truncate(1);
        findings.extend(explain(thread, &cause));
    }
    findings
}

/// Tells the failed initialisations behind an exception what became of it.
fn seal_fates(exception: Obj<'_>, fate: impl Fn() -> String) {
    track::with(|track| {
        if !track.unwinding.is_empty() {
            let chain: Vec<_> = incident::causes(exception).map(Thrown::of).collect();
            let is_behind = |thrown: &Thrown| chain.iter().any(|link| link.is(thrown));
            for failure in track.unwinding.drain(..).filter(|failure| failure.chain.first().is_some_and(is_behind)) {
                failure.fate.get_or_init(&fate);
            }
        }
    });
}

fn caught(thread: &mut Thread, catch_type: u16) {
    let (Some(exception), Some(catcher)) = (thread.exception(), thread.activations().next()) else { return };
    let describe = || {
        let class = catcher.method.origin().pool().class_name(catch_type).map(words::dotted).unwrap_or_default();
        format!("the catch of {} around {}", words::short(&class), Frame::of(catcher).location())
    };
    let passes_on = || site::will_pass_on(catcher, catch_type);
    if track::with(|track| !track.unwinding.is_empty()) == Some(true) && !passes_on() {
        seal_fates(exception, describe);
    }
    if settings().mode != Mode::All || exception.is_a(&CLASS_NOT_FOUND) {
        return;
    }
    let incidents =
        track::with(|track| incident::behind(track, thread, exception, Some(catcher.method.class().definition())))
            .unwrap_or_default();
    let wraps_it = catcher.method.class().name().starts_with(b"java/util/ServiceLoader");
    if incidents.is_empty() || !concerns_program(exception, catcher) || wraps_it || passes_on() {
        return;
    }
    let catch = describe();
    let class = catcher.method.class().definition().clone();
    let is_own = scene::is_own_code(&class);
    // A library that discards an error was trying whether something works.
    let is_probe = !is_own && !is_jdk(&class) && site::will_discard(catcher, catch_type);
    // To catch just that exception is a way of testing a type.
    let is_expected = !is_own || catcher.method.origin().pool().class_name(catch_type) == Ok(exception.class().name());
    for incident in incidents.iter().filter(|it| it.settle() && !is_probe && !(is_expected && is_plain_cast(it))) {
        tell_caught(thread, incident, &catch);
    }
}

/// Whether the exception has passed through the program's own code. The library catches many errors of its own making.
fn concerns_program(exception: Obj<'_>, catcher: Activation) -> bool {
    let is_own = |frame: &Activation| !is_jdk(frame.method.class().definition());
    let is_unwound = |frame: &Activation| frame.method != catcher.method;
    is_own(&catcher)
        || incident::causes(exception)
            .any(|link| incident::frames(link).into_iter().take_while(is_unwound).any(|it| is_own(&it)))
}

fn explain_caught(thread: &mut Thread, incident: &Incident, catch: &str) -> Vec<Finding> {
    let mut findings = explain(thread, incident);
    findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
    let label = if matches!(incident.fact, Fact::Erroneous(_)) { "this one caught by" } else { "caught by" };
    findings[0].row(label, [catch.into()]);
    findings
}

fn tell_caught(thread: &mut Thread, incident: &Incident, catch: &str) {
    // The same error may come by many stacks, and explaining it reads files.
    let (error, cause) = (&incident.error, if incident.error.message.is_empty() { incident.at } else { 0 });
    if record().is_news((&error.class, &error.message, error.origin.location(), cause)) {
        explain_caught(thread, incident, catch).into_iter().for_each(|finding| publish(finding, Mode::All));
    }
}

pub(crate) fn pending(before: Time) -> Vec<Arc<Incident>> {
    let incidents: Vec<_> = record().incidents.iter().filter(|incident| incident.at <= before).cloned().collect();
    incidents.into_iter().filter(|incident| incident.is_pending() && !is_plain_cast(incident)).collect()
}

const UNSEEN_CATCH: &str = "code that the VM did not watch";

const NO_CATCH_YET: &str = "nothing so far: it is passing through a finally block";

/// The errors that no `catch` was seen to receive, each with what has become of it.
fn unseen(thread: &mut Thread, before: Time) -> Vec<(Arc<Incident>, &'static str)> {
    let incidents = pending(before);
    if incidents.is_empty() {
        return Vec::new();
    }
    let unwinding: Vec<u64> = thread.stop_the_world(|_, threads| {
        let throwers = threads.iter().filter(|it| incidents.iter().any(|incident| incident.who.id == it.id()));
        throwers.filter(|it| it.activations().any(site::is_passing_on)).map(|it| it.id()).collect()
    });
    let fate = |incident: &Incident| if unwinding.contains(&incident.who.id) { NO_CATCH_YET } else { UNSEEN_CATCH };
    incidents.into_iter().map(|incident| (fate(&incident), incident)).map(|(fate, incident)| (incident, fate)).collect()
}

/// Explains the errors that compiled or native code has caught, which happens unseen. One that is still on its way up the
/// stack waits, unless this is the last chance.
pub(crate) fn sweep(thread: &mut Thread, before: Time, is_last: bool) {
    for (incident, fate) in unseen(thread, before) {
        if (is_last || fate == UNSEEN_CATCH) && incident.settle() {
            tell_caught(thread, &incident, fate);
        }
    }
}

/// What has been found, and what would have been with `--explain=all`. The gravest come first.
fn all_findings(thread: &mut Thread, with_young_leaks: bool) -> Vec<Finding> {
    let mut findings: Vec<_> = record().findings.iter().cloned().collect();
    for (incident, fate) in unseen(thread, now()) {
        findings.extend(explain_caught(thread, &incident, fate));
    }
    findings.extend(overlooked_providers(thread));
    thread.stop_the_world(|_, threads| {
        findings.extend(waits::deadlocks(threads).into_iter().chain(waits::stalls(threads)));
        if with_young_leaks {
            findings.retain(|finding| finding.kind != heap::LEAK);
            findings.extend(heap::closed_but_held(threads));
        }
    });
    let mut seen = rustc_hash::FxHashSet::default();
    findings.retain(|finding| seen.insert(finding.title.clone()));
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn overlooked_providers(thread: &mut Thread) -> Vec<Finding> {
    let has_any = record().lookups.iter().any(|lookup| !lookup.is_jdks);
    if has_any { Scene::visit(thread, errors::lookup::oversights) } else { Vec::new() }
}

/// The library has printed why it could not resolve the modules, with their names only.
fn explain_boot_failure() {
    const MOST_FAULTS: usize = 8;
    let launch = &settings().launch;
    for finding in crate::modules::Graph::resolve(launch).faults(launch).into_iter().take(MOST_FAULTS) {
        publish(finding, Mode::Errors);
    }
}

fn finish(thread: &mut Thread) {
    let crate::settings::Settings { mode, options, .. } = settings();
    track::with(|track| track.settle(thread));
    let aborts = |frame: Activation| {
        frame.method.class().name() == b"sun/launcher/LauncherHelper" && frame.method.name() == b"abort"
    };
    if !jvm_runtime::vm().is_booted() {
        explain_boot_failure();
    }
    if thread.activations().any(aborts) {
        let id = thread.id();
        let findings = Scene::visit(thread, |scene| errors::launcher::explain_failure(scene, id));
        if *mode != Mode::Off && !findings.is_empty() {
            finding::print("\n");
        }
        findings.into_iter().for_each(|finding| publish(finding, Mode::Errors));
    }
    if *mode == Mode::All {
        sweep(thread, now(), true);
        for finding in overlooked_providers(thread) {
            publish(finding, Mode::All);
        }
    }
    for pattern in &options.why {
        why::tell(thread, pattern).iter().for_each(Finding::print);
    }
    let report = options.report.iter().map(|path| write_report(thread, path));
    for failure in report.chain(options.trace.iter().map(|path| write(path, &report::trace()))).filter_map(Result::err)
    {
        finding::print(&format!("warning: {}\n", finding::printable(&failure)));
    }
}

fn write_report(thread: &mut Thread, path: &Path) -> Result<(), String> {
    let findings = all_findings(thread, false);
    Scene::visit(thread, |scene| write(path, &report::page(scene, &findings)))
}

fn write(path: &Path, text: &str) -> Result<(), String> {
    std::fs::write(path, text).map_err(|error| format!("could not write {}: {error}", path.display()))
}
