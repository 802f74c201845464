//! What was known when an error was thrown. A throwable is matched to it by its class, message and stack, so that
//! nothing here refers to the heap.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jvm_classfile::bytecode::Instruction;
use jvm_loader::{Class, Loader};
use jvm_runtime::events::Why;
use jvm_runtime::memory::Backtrace;
use jvm_runtime::meta::THROWABLE;
use jvm_runtime::thread::{Activation, DETAIL_MESSAGE};
use jvm_runtime::throw::{CLASS_CAST, CLASS_NOT_FOUND, EXCEPTION_IN_INITIALIZER, LINKAGE_ERROR};
use jvm_runtime::{Obj, Thread, vm};

use super::site::{self, Origin};
use super::track::Track;
use super::{Constraint, MOST_FINDINGS, Request, Time, Who, hash, now, record};
use crate::settings::{Mode, settings};
use crate::words;

const LONGEST_CHAIN: usize = 32;

/// A name and a descriptor.
pub(crate) type Member = (Box<[u8]>, Box<[u8]>);

pub(crate) struct Incident {
    pub(crate) error: Thrown,
    pub(crate) fact: Fact,
    pub(crate) who: Arc<Who>,
    pub(crate) at: Time,
    /// Whether it has been explained, or found to be routine.
    is_settled: AtomicBool,
}

/// A throwable, as text.
#[derive(Clone)]
pub(crate) struct Thrown {
    /// Dotted.
    pub(crate) class: String,
    pub(crate) message: String,
    pub(crate) origin: Origin,
    /// Stands for the stack.
    stack: u64,
}

pub(crate) enum Fact {
    /// No loader had the class. The request is unknown if the loader asked nobody whom the VM hears.
    Missing {
        name: Box<[u8]>,
        request: Option<Request>,
    },
    /// A loader failed without defining anything. `defining` are the classes whose supertypes were being loaded.
    Refused {
        loader: Loader,
        name: Box<[u8]>,
        request: Request,
        defining: Vec<String>,
    },
    /// A class file did not become a class.
    Rejected {
        loader: Loader,
        name: Option<Box<[u8]>>,
        source: Option<String>,
        bytes: Bytes,
        request: Request,
    },
    Unverified(Class),
    /// A reference to `class` or to its member did not resolve, or its instruction cannot use what it resolved to.
    Unresolved {
        from: Class,
        class: Class,
        member: Option<Member>,
    },
    /// Two loaders already disagree on a class.
    Violated(Constraint),
    /// The receiver has no method to run.
    Unselected {
        receiver: Class,
        referenced: Class,
        member: Member,
    },
    /// The class's initialiser has just thrown.
    InitializerThrew(Class),
    /// It threw before.
    Erroneous(Class),
    /// A cast, or a store into an array.
    Cast {
        from: Class,
        to: Option<Class>,
    },
    /// `Class.cast` between two classes of this name.
    Namesakes(Box<[u8]>),
    Unbound {
        class: Class,
        member: Member,
        symbols: Vec<String>,
    },
    /// A native library did not load.
    Library,
    /// An `invokedynamic` or a dynamic constant did not link, through this bootstrap method if it is known.
    Bootstrap {
        method: Option<String>,
        cause: Option<Thrown>,
    },
    /// A module refused reflection by this class.
    Encapsulated(Option<Class>),
    /// `ServiceLoader` has failed, with this root cause.
    Service(Option<Thrown>),
}

/// How a class's initialisation failed.
pub(crate) struct Failure {
    /// What was thrown, and then its causes.
    pub(crate) chain: Vec<Thrown>,
    /// Those of them that have explanations of their own.
    pub(crate) incidents: Vec<Arc<Incident>>,
    /// What became of it, such as `the catch of Throwable around Main.java:5`.
    pub(crate) fate: OnceLock<String>,
}

impl Incident {
    /// Gives whether this is the first call.
    pub(crate) fn settle(&self) -> bool {
        !self.is_settled.swap(true, Ordering::Relaxed)
    }

    /// Whether it has yet to be explained, and can be told from the library's own probing without seeing it caught.
    pub(crate) fn is_pending(&self) -> bool {
        let origin = &self.error.origin;
        let is_own = || origin.innermost().is_some_and(|at| !at.in_jdk);
        !self.is_settled.load(Ordering::Relaxed)
            && match self.fact {
                Fact::Cast { .. } | Fact::Unresolved { .. } | Fact::Violated(_) | Fact::Unbound { .. } => is_own(),
                Fact::Encapsulated(_) | Fact::Service(_) => false,
                _ => origin.involves_program(),
            }
    }
}

impl Thrown {
    pub(crate) fn of(throwable: Obj<'_>) -> Thrown {
        // Only its cause tells one `ExceptionInInitializerError` from another.
        let cause = causes(throwable).nth(1).filter(|_| throwable.is_a(&EXCEPTION_IN_INITIALIZER));
        let (below, frames) = (cause.map(frames).unwrap_or_default(), frames(throwable));
        Thrown {
            class: throwable.class().external_name(),
            message: throwable.get_ref(&DETAIL_MESSAGE).map(Obj::to_text).unwrap_or_default(),
            stack: frames.iter().chain(&below).fold(0, |sum, frame| hash((sum, frame.method, frame.bci))),
            origin: Origin::of(frames.into_iter()),
        }
    }

    pub(crate) fn kind(&self) -> &str {
        words::simple(&self.class)
    }

    /// `IllegalStateException: bad settings (Main.java:28)`
    pub(crate) fn describe(&self) -> String {
        let colon = if self.message.is_empty() { "" } else { ": " };
        format!("{}{colon}{} ({})", words::short(&self.class), words::excerpt(&self.message), self.origin.location())
    }

    fn reads_like(&self, other: &Thrown) -> bool {
        self.message == other.message && self.class == other.class
    }

    pub(crate) fn is(&self, other: &Thrown) -> bool {
        self.stack == other.stack && self.reads_like(other)
    }
}

impl Failure {
    pub(crate) fn of_pending(track: &mut Track, thread: &Thread, class: &Class) -> Failure {
        let mut chain: Vec<_> = thread.exception().into_iter().flat_map(causes).collect();
        if chain.len() > 1 && chain[0].is_a(&EXCEPTION_IN_INITIALIZER) && find(&Thrown::of(chain[0]), true).is_none() {
            note(track, thread, |_| Fact::InitializerThrew(class.clone()));
            chain.remove(0);
        }
        let incidents = chain.first().map(|&thrown| behind(track, thread, thrown, None)).unwrap_or_default();
        Failure { chain: chain.into_iter().map(Thrown::of).collect(), incidents, fate: OnceLock::new() }
    }
}

pub(crate) fn frames(throwable: Obj<'_>) -> Vec<Activation> {
    Backtrace::of(throwable).map(|trace| trace.frames).unwrap_or_default()
}

/// The throwable, then its causes. Some classes keep theirs in a field of their own.
pub(crate) fn causes(throwable: Obj<'_>) -> impl Iterator<Item = Obj<'_>> {
    let chain = std::iter::successors(Some(throwable), |&outer| {
        let fields = ["cause", "target", "exception", "ex", "undeclaredThrowable"].into_iter();
        let fields = fields.take(if outer.class().is_boot() { usize::MAX } else { 1 });
        let mut causes = fields.filter_map(|field| outer.reference_named(field));
        causes.find(|&cause| cause != outer && cause.is_a(&THROWABLE))
    });
    chain.take(LONGEST_CHAIN)
}

/// Gives the pending exception its fact, if it is a linkage error and has none yet.
pub(crate) fn note(track: &mut Track, thread: &Thread, fact: impl FnOnce(&Track) -> Fact) {
    let violation = track.violation.take();
    let is_relevant = |&error: &Obj<'_>| {
        error.is_a(&LINKAGE_ERROR)
            || matches!(
                error.class().name(),
                b"java/lang/ClassCastException" | b"java/lang/ArrayStoreException" | b"java/lang/SecurityException"
            )
    };
    let Some(error) = thread.exception().filter(is_relevant).map(Thrown::of) else { return };
    if find(&error, true).is_none() {
        let fact = violation.filter(|_| error.kind() == "LinkageError").map_or_else(|| fact(track), Fact::Violated);
        add(track, thread, error, fact);
    }
}

/// The VM has thrown the pending exception for this reason.
pub(crate) fn thrown(track: &mut Track, thread: &Thread, reason: Why<'_>) {
    // A program may fail casts by the million.
    if matches!(reason, Why::Cast { .. }) && settings().mode == Mode::Off && !settings().is_thorough() {
        return;
    }
    let definition = |class: jvm_runtime::ClassRef| class.definition().clone();
    let member = |method: jvm_runtime::MethodRef| (method.name().into(), method.descriptor().into());
    note(track, thread, |_| match reason {
        Why::Missing { name } => missing(name),
        Why::Cast { from, to } => Fact::Cast { from: definition(from), to: to.map(definition) },
        Why::Selection { receiver, referenced, method } => Fact::Unselected {
            receiver: definition(receiver),
            referenced: definition(referenced),
            member: member(method),
        },
        Why::Erroneous { class } => Fact::Erroneous(definition(class)),
        Why::Unbound { method, symbols } => {
            Fact::Unbound { class: definition(method.class()), member: member(method), symbols: symbols.to_vec() }
        }
    });
}

fn missing(name: &[u8]) -> Fact {
    let element = &name[jvm_classfile::descriptor::dimensions(name)..];
    let name =
        if element.len() < name.len() { jvm_classfile::descriptor::class_name(element) } else { None }.unwrap_or(name);
    Fact::Missing { name: name.into(), request: record().latest_miss(name).map(|miss| miss.request.clone()) }
}

fn add(track: &mut Track, thread: &Thread, error: Thrown, fact: Fact) -> Arc<Incident> {
    let incident = Arc::new(Incident { error, fact, who: track.who(thread), at: now(), is_settled: false.into() });
    let mut record = record();
    if record.incidents.len() == MOST_FINDINGS {
        record.incidents.pop_front();
    }
    record.incidents.push_back(incident.clone());
    drop(record);
    if settings().mode == Mode::All && incident.is_pending() {
        (settings().wake_watchdog)();
    }
    incident
}

/// A reference that has failed once throws a copy of its error ever after, and that has another stack.
fn find(error: &Thrown, exactly: bool) -> Option<Arc<Incident>> {
    let record = record();
    let exact = record.incidents.iter().rfind(|incident| incident.error.is(error));
    let is_copy = |incident: &&Arc<Incident>| !error.message.is_empty() && incident.error.reads_like(error);
    exact.or_else(|| record.incidents.iter().rfind(is_copy).filter(|_| !exactly)).cloned()
}

/// The incidents behind a throwable and its causes. What the program has caught from reflection is a routine probe.
pub(crate) fn behind(
    track: &mut Track,
    thread: &Thread,
    throwable: Obj<'_>,
    catcher: Option<&Class>,
) -> Vec<Arc<Incident>> {
    let (mut incidents, is_caught) = (Vec::new(), catcher.is_some());
    for link in causes(throwable) {
        let is_named = |name: &str| link.class().ancestry().any(|class| class.name() == name.as_bytes());
        let is_probe = is_named("java/lang/ReflectiveOperationException")
            && !is_named("java/lang/reflect/InvocationTargetException");
        if is_probe && is_caught {
            break;
        }
        let others =
            ["java/lang/ArrayStoreException", "java/lang/SecurityException", "java/util/ServiceConfigurationError"];
        let is_known = link.is_a(&LINKAGE_ERROR) || link.is_a(&CLASS_CAST) || others.into_iter().any(is_named);
        // A library that tries to open what it may not, and catches the refusal itself, has another way.
        let has_escaped =
            |catcher: &Class| reflector(link).is_some_and(|own| own.source() != catcher.source() || is_main(catcher));
        let is_refusal = is_named("java/lang/reflect/InaccessibleObjectException") && catcher.is_none_or(has_escaped);
        if !(is_known || is_probe || is_refusal) {
            continue;
        }
        let error = Thrown::of(link);
        track.settle(thread);
        let Some(incident) =
            find(&error, false).or_else(|| deduce(link, &error).map(|fact| add(track, thread, error, fact)))
        else {
            continue;
        };
        let covers_causes = !matches!(incident.fact, Fact::Bootstrap { .. } | Fact::Service(_));
        incidents.push(incident);
        if covers_causes {
            break;
        }
    }
    incidents
}

/// The nearest class outside the JDK on a throwable's stack.
fn reflector(throwable: Obj<'_>) -> Option<Class> {
    frames(throwable)
        .into_iter()
        .map(|frame| frame.method.class().definition().clone())
        .find(|class| !site::is_jdk(class))
}

fn is_main(class: &Class) -> bool {
    class.find_method(b"main", b"([Ljava/lang/String;)V").is_some()
}

/// The fact behind a throwable that no event has described, from its message and the instruction that threw it.
fn deduce(throwable: Obj<'_>, error: &Thrown) -> Option<Fact> {
    let frames = frames(throwable);
    let is_from_jdk = error.origin.innermost().is_some_and(|at| at.in_jdk);
    match error.kind() {
        _ if throwable.is_a(&CLASS_NOT_FOUND) => {
            // Some loaders add their own words after the name.
            error
                .message
                .split([' ', '\n'])
                .next()
                .filter(|name| !name.is_empty())
                .map(|name| missing(&words::internal(name)))
        }
        "InaccessibleObjectException" | "IllegalAccessException" => (error.message.contains(" does not ")
            && error.message.contains("module"))
        .then(|| Fact::Encapsulated(reflector(throwable))),
        "ClassCastException" => {
            let (from, to) = error.message.strip_prefix("Cannot cast ")?.split_once(" to ")?;
            if from == to {
                return Some(Fact::Namesakes(words::internal(to).into()));
            }
            let [from, to] = [from, to].map(|name| record().classes_named(&words::internal(name)).pop());
            let (from, to) = from.zip(to)?;
            crate::moved::twin_among(&from, &to).map(|_| Fact::Cast { from, to: Some(to) })
        }
        "ServiceConfigurationError" => {
            let is_the_librarys =
                error.origin.innermost().is_some_and(|at| at.class.starts_with("java.util.ServiceLoader"));
            is_the_librarys.then(|| Fact::Service(causes(throwable).skip(1).last().map(Thrown::of)))
        }
        "UnsatisfiedLinkError" => is_from_jdk.then_some(Fact::Library),
        "BootstrapMethodError" => Some(Fact::Bootstrap {
            method: frames.into_iter().find_map(bootstrap_method),
            cause: causes(throwable).skip(1).last().map(Thrown::of),
        }),
        _ if throwable.is_a(&LINKAGE_ERROR) => misused(*frames.first()?, throwable),
        _ => None,
    }
}

fn bootstrap_method(frame: Activation) -> Option<String> {
    let (Instruction::InvokeDynamic(index) | Instruction::Ldc(index) | Instruction::Ldc2(index)) =
        site::instruction(frame)?
    else {
        return None;
    };
    let file = frame.method.origin().file()?;
    let handle = file.bootstrap_method(file.pool().dynamic(index).ok()?.bootstrap)?.method_handle;
    let method = file.pool().member_ref(file.pool().method_handle(handle).ok()?.1).ok()?;
    Some(format!("{}.{}", words::dotted(method.class_name), words::text(method.name)))
}

/// An instruction's own linking exceptions (JVMS §6.5).
fn misused(frame: Activation, throwable: Obj<'_>) -> Option<Fact> {
    use Instruction::{GetField, GetStatic, Invoke, New, PutField, PutStatic};
    let pool = frame.method.origin().pool();
    let (name, member) = match site::instruction(frame)? {
        New(index) => (pool.class_name(index).ok()?, None),
        GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) | Invoke(_, index) => {
            let member = pool.member_ref(index).ok()?;
            (member.class_name, Some((member.name.into(), member.descriptor.into())))
        }
        _ => return None,
    };
    let from = frame.method.class().definition().clone();
    // If the instruction is the error's constructor, the program threw it by itself.
    let class = vm().registry.find_loaded(from.loader(), name).filter(|_| name != throwable.class().name())?;
    Some(Fact::Unresolved { from, class, member })
}
