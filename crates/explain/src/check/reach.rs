//! Which code the program can reach, the likeliest first. A virtual call reaches the methods of the classes that reached
//! code instantiates. Service files, and the names of classes in constants, are followed too.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jvm_classfile::{access, descriptor};
use jvm_loader::{Class, Method};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{self, BRANCH, Deed, Doubt, Effect, GUARDED, NAMED};
use super::flow::{Answers, Runner};
use super::universe::{Problem, Resolver, Universe, is_jdk};
use crate::moved::supertypes;
use crate::parallel::in_parallel;
use crate::words;

/// The JDK's code is not looked into, and may call any method that it declares.
const CALLED_BACK: Doubt = 2 * BRANCH;
/// Past this doubt, the search ends once it has seen enough methods. What is left could hardly be called an error.
pub(super) const HORIZON: Doubt = 12 * BRANCH;
const ENOUGH_METHODS: usize = 100_000;
/// Most classes that override `toString`, `close` or the like are not made for that.
const OVERRIDDEN: Doubt = 6 * BRANCH;
pub(super) const NO_PROVIDER: &str = "no entry provides that service";

/// The instruction that has led somewhere.
#[derive(Clone, Copy)]
struct Caller {
    /// An index into [`Reach::steps`].
    step: usize,
    bci: u32,
    is_tolerant: bool,
}

/// A place where the program meets a problem.
pub(super) struct Broken {
    /// The class, and its entry.
    pub(super) from: String,
    pub(super) entry: usize,
    pub(super) problem: Arc<Problem>,
    pub(super) doubt: Doubt,
    /// The calls that lead to it.
    pub(super) route: Vec<String>,
    /// The source file, with its package's folders, and the line.
    pub(super) source: Option<(String, Option<u16>)>,
}

#[derive(Default)]
pub(super) struct Reached {
    /// The likeliest first.
    pub(super) broken: Vec<Broken>,
    /// The classes that the program may initialise.
    pub(super) classes: FxHashMap<Class, Doubt>,
    /// The missing classes whose names are in strings, each with the entry that has the string.
    pub(super) probes: FxHashSet<(usize, String)>,
}

/// What is worked out on any thread.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Work {
    Method(Method),
    Link(Class),
}

pub(super) struct Reach<'a> {
    resolver: Resolver<'a>,
    answers: &'a Answers,
    queue: BTreeMap<Doubt, VecDeque<(Deed, Option<Caller>)>>,
    /// The least doubt with which each deed has been queued.
    best: FxHashMap<Deed, Doubt>,
    /// That of the deed at hand.
    doubt: Doubt,
    /// What the queue will need, and what is ready for it.
    wanted: BTreeMap<Doubt, Vec<Work>>,
    begun: FxHashSet<Work>,
    ready: FxHashMap<Work, Vec<Effect>>,
    steps: Vec<(Method, Option<Caller>)>,
    /// For each type outside the JDK: the instantiated classes below it, and the virtual calls on it.
    instances: FxHashMap<Class, Vec<Class>>,
    calls: FxHashMap<Class, Vec<(Method, Option<Caller>)>>,
    /// The services that must have a provider, and have none in a file.
    demands: Vec<(String, Doubt, Option<Caller>)>,
    told: FxHashSet<(Arc<Problem>, String)>,
    found: Reached,
}

fn is_concrete(class: &Class) -> bool {
    class.access() & (access::ABSTRACT | access::INTERFACE) == 0
}

/// Whether a framework may act on a member or a class. Most annotations are for compilers and checkers.
fn is_marked<'a>(mut annotations: impl Iterator<Item = &'a [u8]>) -> bool {
    const INERT: [&[u8]; 5] =
        [b"Ljava/lang/", b"Lkotlin/", b"Lscala/", b"Lorg/apiguardian/", b"Lcom/google/errorprone/"];
    annotations.any(|it| !INERT.iter().any(|start| it.starts_with(start)) && !it.windows(3).any(|part| part == b"ull"))
}

impl<'a> Reach<'a> {
    pub(super) fn new(universe: &'a Universe<'a>, answers: &'a Answers) -> Reach<'a> {
        let (queue, best, wanted, begun, ready, steps, instances, calls, demands, told, found) = Default::default();
        let resolver = universe.resolver();
        Reach {
            resolver,
            answers,
            queue,
            best,
            doubt: 0,
            wanted,
            begun,
            ready,
            steps,
            instances,
            calls,
            demands,
            told,
            found,
        }
    }

    /// Fails if the class cannot start.
    pub(super) fn start_at_main(&mut self, main: &str) -> Result<(), Arc<Problem>> {
        let class = self.resolver.class(&words::internal(main))?;
        let mains = supertypes(&class).flat_map(Class::methods).filter(|method| method.name() == b"main");
        let mains: Vec<_> = mains.filter(|it| matches!(it.descriptor(), b"([Ljava/lang/String;)V" | b"()V")).collect();
        let is_java_fx = supertypes(&class).any(|class| class.name() == b"javafx/application/Application");
        if mains.is_empty() && !is_java_fx {
            return Err(Arc::new(Problem {
                class: main.into(),
                message: "it has no main method".into(),
                ..Problem::default()
            }));
        }
        self.push(Deed::Initialize(class.clone()), 0, None);
        if is_java_fx || mains.iter().all(|method| !method.is_static()) {
            self.push(Deed::Reflect(class), 0, None);
        }
        for method in mains {
            self.push(Deed::Enter(method), 0, None);
        }
        Ok(())
    }

    /// Without a main class, every method of an entry is a start. With one, a framework may find the annotated classes.
    pub(super) fn start_in(&mut self, entry: usize, only_annotated: bool) {
        let index = self.resolver.universe.index;
        let mut names: Vec<_> =
            index.classes.iter().filter(|(_, copies)| copies[0] as usize == entry).map(|it| it.0).collect();
        names.sort();
        for name in names.into_iter().filter(|name| index.winner(name) == Some(entry)) {
            match self.resolver.class(name) {
                Ok(class) if only_annotated => {
                    if class.file().is_some_and(|file| is_marked(file.annotation_types())) {
                        self.push(Deed::Reflect(class), BRANCH, None);
                    }
                }
                Ok(class) => {
                    for method in class.methods() {
                        self.push(Deed::Enter(method), 0, None);
                    }
                    self.push(Deed::Reflect(class), 0, None);
                }
                // A file that lies at the wrong path is no class of this entry.
                Err(problem) if problem.message.contains("(wrong name") && problem.class == words::dotted(name) => {}
                Err(problem) => self.tell(problem, if only_annotated { NAMED } else { 0 }, None, Some(name)),
            }
        }
    }

    fn push(&mut self, deed: Deed, doubt: Doubt, caller: Option<Caller>) {
        match &deed {
            Deed::Enter(method) if is_jdk(method.class()) => return,
            Deed::Initialize(class) | Deed::Instantiate(class) | Deed::Reflect(class) if is_jdk(class) => return,
            _ => {}
        }
        // Each class that fails or probes is of interest, and not only the first.
        if !matches!(deed, Deed::Fail(_) | Deed::Probe(_)) {
            match self.best.get_mut(&deed) {
                Some(best) if *best <= doubt => return,
                Some(best) => *best = doubt,
                None => _ = self.best.insert(deed.clone(), doubt),
            }
        }
        match &deed {
            Deed::Enter(method) => self.wanted.entry(doubt).or_default().push(Work::Method(method.clone())),
            Deed::Initialize(class) => self.wanted.entry(doubt).or_default().push(Work::Link(class.clone())),
            _ => {}
        }
        self.queue.entry(doubt).or_default().push_back((deed, caller));
    }

    /// Works out all that the queue will soon need, if `work` is not ready yet.
    fn take(&mut self, work: &Work) -> Vec<Effect> {
        if !self.ready.contains_key(work) {
            let later = self.wanted.split_off(&self.doubt.saturating_add(2 * BRANCH));
            let due = std::mem::replace(&mut self.wanted, later).into_values().flatten();
            let wanted: Vec<_> = due.filter(|work| self.begun.insert(work.clone())).collect();
            let (universe, answers) = (self.resolver.universe, self.answers);
            let effects = in_parallel(&wanted, |work| match work {
                Work::Method(method) => effects::of(&mut Runner { resolver: universe.resolver(), answers }, method),
                Work::Link(class) => {
                    let failure = universe.resolver().verify(class).err().into_iter();
                    failure.map(|it| Effect { deed: Deed::Fail(it), doubt: 0, bci: 0, is_tolerant: false }).collect()
                }
            });
            self.ready.extend(wanted.into_iter().zip(effects));
        }
        self.ready.remove(work).unwrap_or_default()
    }

    pub(super) fn finish(mut self) -> Reached {
        while let Some(mut first) = self.queue.first_entry() {
            let doubt = *first.key();
            if doubt > HORIZON && self.steps.len() >= ENOUGH_METHODS {
                break;
            }
            let Some((deed, caller)) = first.get_mut().pop_front() else {
                first.remove();
                continue;
            };
            if self.best.get(&deed).is_none_or(|&best| best == doubt) {
                self.doubt = doubt;
                self.perform(deed, caller);
            }
        }
        for (service, doubt, caller) in std::mem::take(&mut self.demands) {
            // A driver may register itself.
            let is_one = |class: &Class| supertypes(class).skip(1).any(|own| own.external_name() == service);
            if !(service.starts_with("java.sql.") && self.found.classes.keys().any(is_one)) {
                let (error, message) = ("service", NO_PROVIDER.into());
                self.tell(
                    Arc::new(Problem { error, class: service, message, ..Problem::default() }),
                    doubt,
                    caller,
                    None,
                );
            }
        }
        self.found.broken.sort_by_key(|broken| broken.doubt);
        self.found
    }

    fn perform(&mut self, deed: Deed, caller: Option<Caller>) {
        let doubt = self.doubt;
        match deed {
            Deed::Enter(method) => {
                if method.is_static() {
                    self.push(Deed::Initialize(method.class().clone()), doubt, caller);
                }
                let (effects, step) = (self.take(&Work::Method(method.clone())), self.steps.len());
                self.steps.push((method, caller));
                for Effect { deed, doubt: own, bci, is_tolerant } in effects {
                    self.push(deed, doubt.saturating_add(own), Some(Caller { step, bci, is_tolerant }));
                }
            }
            Deed::Call(class, method) => {
                let receivers = self.instances.get(&class).cloned().unwrap_or_default();
                for receiver in &receivers {
                    self.dispatch(receiver, &method, receivers.len(), caller);
                }
                self.calls.entry(class).or_default().push((method, caller));
            }
            Deed::Initialize(class) => self.initialize(&class, caller),
            Deed::Instantiate(class) => self.instantiate(&class, caller),
            Deed::Reflect(class) => self.reflect(&class, caller),
            Deed::LookUp { service, is_direct, needs_one } => self.look_up(service, is_direct, needs_one, caller),
            Deed::Probe(name) => {
                let entry =
                    caller.and_then(|it| self.resolver.universe.index.winner(self.steps[it.step].0.class().name()));
                self.found.probes.extend(entry.map(|entry| (entry, name)));
            }
            Deed::Fail(problem) => {
                let is_tolerated =
                    problem.error.ends_with("Exception") && self.callers(caller).any(|it| it.is_tolerant);
                self.tell(problem, if is_tolerated { doubt.max(GUARDED) } else { doubt }, caller, None);
            }
        }
    }

    fn initialize(&mut self, class: &Class, caller: Option<Caller>) {
        self.found.classes.insert(class.clone(), self.doubt);
        for Effect { deed, .. } in self.take(&Work::Link(class.clone())) {
            if let Deed::Fail(problem) = deed {
                self.tell(problem, self.doubt, caller, Some(class.name()));
            }
        }
        let initializer = class.find_method(b"<clinit>", b"()V").map(Deed::Enter);
        for deed in class.superclass().cloned().map(Deed::Initialize).into_iter().chain(initializer) {
            self.push(deed, self.doubt, caller);
        }
    }

    fn instantiate(&mut self, class: &Class, caller: Option<Caller>) {
        self.push(Deed::Initialize(class.clone()), self.doubt, caller);
        let mut declared = Vec::new();
        for supertype in supertypes(class) {
            if is_jdk(supertype) {
                declared.push(supertype);
                continue;
            }
            let instances = self.instances.entry(supertype.clone()).or_default();
            instances.push(class.clone());
            let rivals = instances.len();
            for (method, caller) in self.calls.get(supertype).cloned().unwrap_or_default() {
                self.dispatch(class, &method, rivals, caller);
            }
        }
        let virtuals = declared.into_iter().flat_map(Class::methods);
        for method in virtuals.filter(|it| {
            it.access() & (access::STATIC | access::PRIVATE | access::FINAL) == 0 && it.name() != b"<init>"
        }) {
            if let Ok(selected) = jvm_loader::select_method(class, &method) {
                let is_purpose = match method.name() {
                    b"run" => true,
                    b"close" | b"equals" | b"hashCode" | b"toString" => false,
                    _ => method.access() & access::ABSTRACT != 0,
                };
                self.push(
                    Deed::Enter(selected),
                    self.doubt.saturating_add(if is_purpose { CALLED_BACK } else { OVERRIDDEN }),
                    caller,
                );
            }
        }
    }

    /// The more classes there are that could receive a call, the less likely each is.
    fn dispatch(&mut self, receiver: &Class, method: &Method, rivals: usize, caller: Option<Caller>) {
        let doubt = self.doubt.saturating_add(rivals.ilog2() * BRANCH);
        match self.resolver.select(receiver, method) {
            Ok(selected) => self.push(Deed::Enter(selected), doubt, caller),
            Err(problem) => self.push(Deed::Fail(problem), doubt.saturating_add(CALLED_BACK), caller),
        }
    }

    /// Frameworks construct a class, call its annotated methods, and inject what its annotated members ask for.
    fn reflect(&mut self, class: &Class, caller: Option<Caller>) {
        let (doubt, later) = (self.doubt, self.doubt.saturating_add(BRANCH));
        self.push(
            if is_concrete(class) { Deed::Instantiate(class.clone()) } else { Deed::Initialize(class.clone()) },
            doubt,
            caller,
        );
        let mut injected = Vec::new();
        for own in std::iter::successors(Some(class), |own| own.superclass()).take_while(|own| !is_jdk(own)) {
            let Some(file) = own.file() else { continue };
            for method in own.methods() {
                let (is_marked, is_constructor) =
                    (is_marked(file.method(method.index()).annotation_types()), method.name() == b"<init>");
                if is_marked {
                    injected.extend(descriptor::parameters(file.method(method.index()).descriptor()));
                }
                if is_marked || (is_constructor && own == class && is_concrete(class)) {
                    let is_plain = is_constructor && (is_marked || method.descriptor() == b"()V");
                    self.push(Deed::Enter(method), if is_plain { doubt } else { later }, caller);
                }
            }
            injected.extend(
                file.fields().filter(|field| is_marked(field.annotation_types())).map(|field| field.descriptor()),
            );
        }
        for name in injected.into_iter().filter(|it| it.starts_with(b"L")).filter_map(descriptor::class_name) {
            let deed = self.resolver.class(name).map_or_else(Deed::Fail, Deed::Reflect);
            self.push(deed, later, caller);
        }
    }

    fn look_up(&mut self, service: String, is_direct: bool, needs_one: bool, caller: Option<Caller>) {
        let universe = self.resolver.universe;
        let user = caller.and_then(|it| universe.module_of(self.steps[it.step].0.class())).map(|it| &it.descriptor);
        if let Some(user) = user.filter(|it| is_direct && !it.is_automatic && !it.uses.contains(&service)) {
            let message = format!("module {} does not declare that it uses that service", user.name);
            let problem =
                Problem { error: "ServiceConfigurationError", class: service.clone(), message, ..Problem::default() };
            self.push(Deed::Fail(problem.into()), self.doubt, caller);
        }
        let providers = universe.index.services.get(&*words::internal(&service)).map_or(&[][..], Vec::as_slice);
        let mut provided = universe.index.graph.in_use().flat_map(|module| &module.descriptor.provides);
        if needs_one && providers.is_empty() && provided.all(|(other, _)| *other != service) {
            self.demands.push((service.clone(), self.doubt, caller));
        }
        // A look-up that is only guessed may well read the file by itself, and by other rules.
        let doubt = if is_direct || needs_one { self.doubt } else { self.doubt.saturating_add(NAMED) };
        for (entry, provider) in providers {
            match provider_class(&mut self.resolver, &service, *entry, provider) {
                Ok(class) => self.push(
                    Deed::Reflect(class),
                    self.doubt.saturating_add(providers.len().ilog2() * BRANCH / 2),
                    caller,
                ),
                Err(problem) if is_direct || !provider.contains('=') => self.push(Deed::Fail(problem), doubt, caller),
                Err(_) => {}
            }
        }
    }

    fn callers(&self, caller: Option<Caller>) -> impl Iterator<Item = Caller> {
        std::iter::successors(caller, |caller| self.steps[caller.step].1)
    }

    /// `class` is the one that fails, if that is not the caller's.
    fn tell(&mut self, problem: Arc<Problem>, doubt: Doubt, caller: Option<Caller>, class: Option<&[u8]>) {
        let Some(name) = class.or_else(|| Some(self.steps[caller?.step].0.class().name())) else { return };
        let (from, entry) = (words::dotted(name), self.resolver.universe.index.winner(name).unwrap_or(0));
        if !self.told.insert((problem.clone(), from.clone())) {
            return;
        }
        let places = self.callers(caller).map(|it| describe(&self.steps[it.step].0, it.bci));
        let (mut route, sources): (Vec<_>, Vec<_>) =
            class.map(|_| (from.clone(), None)).into_iter().chain(places).unzip();
        route.reverse();
        let source = sources.into_iter().next().flatten();
        self.found.broken.push(Broken { from, entry, problem, doubt, route, source });
    }
}

/// A provider that `entry` lists, as `ServiceLoader` checks it.
pub(super) fn provider_class(
    resolver: &mut Resolver<'_>,
    service: &str,
    entry: usize,
    provider: &str,
) -> Result<Class, Arc<Problem>> {
    let (error, listing) = ("ServiceConfigurationError", Some((service.to_owned(), entry)));
    let class = resolver.class(&words::internal(provider)).map_err(|problem| {
        match problem.class == provider.replace('/', ".") {
            true => Arc::new(Problem {
                error,
                class: provider.into(),
                service: listing.clone(),
                ..Problem::clone(&problem)
            }),
            false => problem,
        }
    })?;
    let is_public = |name: &[u8]| {
        class
            .methods()
            .any(|it| it.name() == name && it.descriptor().starts_with(b"()") && it.access() & access::PUBLIC != 0)
    };
    let message = match () {
        () if resolver.universe.module_of(&class).is_some() && is_public(b"provider") => return Ok(class),
        () if supertypes(&class).all(|own| own.external_name() != service) => format!("it is no subtype of {service}"),
        () if !is_concrete(&class) || class.access() & access::PUBLIC == 0 => {
            format!("it is {}", words::kind_of_class(class.access()))
        }
        () if !is_public(b"<init>") => "it has no public constructor without parameters".into(),
        () => return Ok(class),
    };
    let entry = resolver.universe.index.winner(class.name());
    Err(Arc::new(Problem { error, class: provider.into(), message, entry, service: listing, ..Problem::default() }))
}

/// Such as `Main.main (Main.java:5)`, and the same as a [`Broken::source`].
pub(super) fn describe(method: &Method, bci: u32) -> (String, Option<(String, Option<u16>)>) {
    let (class, file) = (method.class(), method.class().file());
    let source = file.and_then(|file| file.source_file()).map(words::text);
    let line = file.and_then(|file| file.method(method.index()).code()?.line_number(bci));
    let place = source.as_ref().zip(line).map(|(source, line)| format!(" ({source}:{line})")).unwrap_or_default();
    let folder = if class.package().is_empty() { String::new() } else { words::text(class.package()) + "/" };
    (format!("{class:?}.{}{place}", words::text(method.name())), source.map(|source| (folder + &source, line)))
}
