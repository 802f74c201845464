//! The classes of a class path and of the JDK, defined and resolved by the VM's own rules in a registry of their own. A
//! class is read when it is first asked for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{ClassFile, MemberKind, MemberRef, access, descriptor};
use jvm_loader::{Cause, Class, Config, Definition, ErrorKind, Field, Host, LinkError, Loader, LoaderOptions};
use jvm_loader::{Method, Registry, ThreadId, Verify};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, Name};
use crate::modules::Module;
use crate::settings::Launch;
use crate::{entry, words};

const JDK: &str = "jrt:";
pub(super) const ABSENT: &str = "it is in no entry";

pub(super) struct Universe<'a> {
    registry: Registry,
    /// It defines the JDK's classes too, so that no constraints or modules need setting up.
    loader: Loader,
    pub(super) index: &'a Index<'a>,
    pub(super) launch: &'a Launch,
    /// The JDK's packages that all may use, in internal form.
    exported: FxHashSet<Vec<u8>>,
    /// The options that let a module use a package or read another, as a [`Problem::option`] has them.
    grants: FxHashSet<String>,
    /// For each entry, the modules that its module reads, if that does not read all.
    reads: Vec<Option<BTreeSet<&'a str>>>,
    failures: RwLock<FxHashMap<Name, Arc<Problem>>>,
}

/// Why a reference will not resolve, or a look-up will fail.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Problem {
    /// The error's simple name.
    pub(super) error: &'static str,
    /// The class that is missing or at fault.
    pub(super) class: String,
    /// With its type.
    pub(super) member: Option<String>,
    pub(super) message: String,
    /// The entry that `class` comes from, and a hidden one whose copy has the member.
    pub(super) entry: Option<usize>,
    pub(super) better: Option<usize>,
    /// The option that lifts a module's refusal.
    pub(super) option: Option<String>,
    /// The service that `class` is listed for, with the entry that lists it.
    pub(super) service: Option<(String, usize)>,
    /// The class whose supertype `class` is, if that is how it is needed.
    pub(super) heir: Option<String>,
    /// A loader was asked that may have a path of its own.
    pub(super) is_guess: bool,
}

/// What an instruction does with a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Class,
    New,
    Field { is_static: bool },
    Call(InvokeKind),
}

#[derive(Clone)]
pub(super) enum Target {
    /// An array's or a primitive's.
    Nothing,
    Class(Class),
    Field(Field),
    /// With the class that the reference names.
    Method(Class, Method),
}

/// One thread's view.
pub(super) struct Resolver<'a> {
    pub(super) universe: &'a Universe<'a>,
    thread: ThreadId,
}

impl Problem {
    pub(super) fn is_missing_class(&self) -> bool {
        self.message == ABSENT
    }

    /// Such as `Text.pad(String, int)`.
    pub(super) fn subject(&self) -> String {
        self.member.as_ref().map_or_else(|| self.class.clone(), |member| format!("{}.{member}", self.class))
    }
}

pub(super) fn is_jdk(class: &Class) -> bool {
    class.source() == Some(JDK)
}

/// `--add-exports m/p=a,b` grants to `a` and to `b`.
fn grants<'a>(option: &'a str, values: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let values = values.filter_map(|value| value.split_once('='));
    values.flat_map(move |(what, users)| users.split(',').map(move |user| format!("{option} {what}={user}")))
}

impl<'a> Universe<'a> {
    pub(super) fn new(launch: &'a Launch, index: &'a Index<'a>, exports: &[String]) -> Universe<'a> {
        let config = Config {
            max_version: launch.max_version(),
            preview: launch.preview,
            verify: Verify::None,
            ..Config::default()
        };
        let registry = Registry::new(config);
        let options =
            LoaderOptions { parallel_capable: true, builtin: true, trusted: true, ..LoaderOptions::default() };
        let loader = registry.new_loader("'app'".into(), options);
        let jdks = index.graph.in_use().filter(|it| it.entry.is_none()).flat_map(|it| &it.descriptor.exports);
        let exported = jdks.filter(|(_, to)| to.is_empty()).map(|(package, _)| words::internal(package)).collect();
        let exports = grants("--add-exports", exports.iter().map(String::as_str));
        let grants = exports.chain(grants("--add-reads", launch.module_option("addreads"))).collect();
        let reads = index.modules.iter().map(|module| index.graph.read_by((*module)?)).collect();
        Universe { registry, loader, index, launch, exported, grants, reads, failures: RwLock::default() }
    }

    pub(super) fn resolver(&'a self) -> Resolver<'a> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Resolver { universe: self, thread: ThreadId(NEXT.fetch_add(1, Ordering::Relaxed)) }
    }

    pub(super) fn module_of(&self, class: &Class) -> Option<&'a Module> {
        match self.index.winner(class.name()) {
            Some(entry) => self.index.modules[entry],
            None => self.index.graph.jdk_module_of(class.package()),
        }
    }

    fn problem(&self, error: &LinkError, class: &[u8]) -> Problem {
        // Where the classes are means nothing in this registry.
        let message = error.message.split(" (").next().filter(|_| error.kind != ErrorKind::NoClassDefFound);
        Problem {
            error: words::simple(error.kind.class_name()),
            class: words::dotted(class),
            message: message.unwrap_or(&error.message).into(),
            entry: self.index.winner(class),
            ..Problem::default()
        }
    }

    /// JVMS §5.4.4, as far as modules have a say.
    fn check_modules(&self, from: &Class, to: &Class) -> Result<(), Arc<Problem>> {
        let index = self.index;
        if index.graph.image.is_none()
            || (index.graph.entries.is_empty() && (!is_jdk(to) || self.exported.contains(to.package())))
        {
            return Ok(());
        }
        let (user, owner) = (self.module_of(from).map(|it| it.descriptor.name.as_str()), self.module_of(to));
        let (user_name, package) = (user.unwrap_or("ALL-UNNAMED"), words::dotted(to.package()));
        let owner_name = owner.map_or("ALL-UNNAMED", |it| &it.descriptor.name);
        let reads = index.winner(from.name()).and_then(|entry| self.reads[entry].as_ref());
        let unread = reads.is_some_and(|reads| !reads.contains(owner_name)).then(|| {
            let other = if owner.is_some() { owner_name } else { "the class path" };
            (format!("module {user_name} does not read {other}"), format!("--add-reads {user_name}={owner_name}"))
        });
        let concealed =
            owner.filter(|it| user_name != owner_name && !it.descriptor.exports_to(&package, user)).map(|_| {
                (
                    format!("{owner_name} does not export {package}"),
                    format!("--add-exports {owner_name}/{package}={user_name}"),
                )
            });
        let refusals: Vec<_> =
            unread.into_iter().chain(concealed).filter(|(_, option)| !self.grants.contains(option)).collect();
        let Some((message, _)) = refusals.first() else { return Ok(()) };
        let option = Some(refusals.iter().map(|(_, option)| option.as_str()).collect::<Vec<_>>().join(" "));
        Err(Arc::new(Problem { option, ..self.problem(&LinkError::new(ErrorKind::IllegalAccess, message), to.name()) }))
    }

    /// The flags that a member would have if `entry` came first.
    fn flags_with(&self, entry: usize, class: &[u8], member: &MemberRef<'_>) -> Option<u16> {
        let (mut pending, mut seen) = (vec![Name::from(class)], FxHashSet::default());
        while let Some(name) = pending.pop() {
            let bytes = self.index.read(entry, &name).or_else(|| self.index.read(self.index.winner(&name)?, &name));
            let Some(file) = bytes.or_else(|| self.index.in_jdk(&name)).and_then(|it| ClassFile::parse(it).ok()) else {
                continue;
            };
            let mut members = file.methods().chain(file.fields());
            if let Some(found) = members.find(|it| (it.name(), it.descriptor()) == (member.name, member.descriptor)) {
                return Some(found.access());
            }
            let parents = file.interfaces().chain(file.super_name()).filter(|_| member.name != b"<init>");
            pending.extend(parents.map(Name::from).filter(|parent| seen.insert(parent.clone())));
        }
        None
    }

    /// The entry whose hidden copy of `class`, or of a supertype, has the member as the loaded one does not.
    fn better_copy(&self, class: &Class, member: &MemberRef<'_>) -> Option<usize> {
        const TELLING: u16 = access::PUBLIC | access::PROTECTED | access::PRIVATE | access::STATIC;
        let hidden = crate::moved::supertypes(class)
            .filter(|own| !is_jdk(own))
            .flat_map(|own| self.index.copies(own.name()).skip(1));
        let hidden: BTreeSet<_> = hidden.collect();
        let flags = |entry| self.flags_with(entry, class.name(), member).map(|flags| flags & TELLING);
        let own = hidden.first().and_then(|_| flags(self.index.winner(class.name())?));
        hidden.into_iter().find(|&entry| flags(entry).is_some_and(|other| Some(other) != own))
    }
}

impl Resolver<'_> {
    /// A class fails with the problem of the supertype that is at fault.
    pub(super) fn class(&mut self, name: &[u8]) -> Result<Class, Arc<Problem>> {
        let universe = self.universe;
        let error = match universe.registry.load(self, &universe.loader, name, Cause::Resolution) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => self.missing_class(name, None),
            Err(error) => error,
        };
        Err(error.problem(universe, name))
    }

    pub(super) fn resolve(&mut self, from: &Class, index: u16, how: Use) -> Result<Target, Arc<Problem>> {
        let (universe, Some(pool)) = (self.universe, from.file().map(ClassFile::pool)) else {
            return Ok(Target::Nothing);
        };
        let member = pool.member_ref(index).ok();
        let written =
            member.as_ref().map_or_else(|| pool.class_name(index).unwrap_or_default(), |member| member.class_name);
        let dimensions = descriptor::dimensions(written);
        let Some(name) = (if dimensions == 0 { Some(written) } else { descriptor::class_name(&written[dimensions..]) })
        else {
            return Ok(Target::Nothing);
        };
        let class = if name == from.name() { from.clone() } else { self.class(name)? };
        universe.registry.check_class_access(self, from, &class).map_err(|error| error.problem(universe, name))?;
        universe.check_modules(from, &class)?;
        match member {
            _ if dimensions > 0 => Ok(Target::Nothing),
            Some(member) => self.member(from, class, &member, how),
            None if how == Use::New && class.access() & (access::ABSTRACT | access::INTERFACE) != 0 => {
                let error =
                    LinkError::new(ErrorKind::Linkage, format!("it is {}", words::kind_of_class(class.access())));
                Err(Arc::new(Problem { error: "InstantiationError", ..universe.problem(&error, name) }))
            }
            None => Ok(Target::Class(class)),
        }
    }

    fn member(&mut self, from: &Class, class: Class, member: &MemberRef<'_>, how: Use) -> Result<Target, Arc<Problem>> {
        let universe = self.universe;
        let (registry, is_interface) = (&universe.registry, member.kind == MemberKind::InterfaceMethod);
        let found = match how {
            Use::Field { .. } => (registry.resolve_field(self, Some(from), &class, member.name, member.descriptor))
                .map(|field| (field.is_static(), Target::Field(field))),
            _ => (registry.resolve_method(self, Some(from), &class, member.name, member.descriptor, is_interface))
                .map(|method| (method.is_static(), Target::Method(class.clone(), method))),
        };
        let error = match found {
            Ok((_, Target::Method(_, method))) if member.name == b"<init>" && *method.class() != class => {
                LinkError::new(ErrorKind::NoSuchMethod, "")
            }
            Ok((is_static, target))
                if is_static == matches!(how, Use::Field { is_static: true } | Use::Call(InvokeKind::Static)) =>
            {
                return Ok(target);
            }
            Ok((is_static, _)) => LinkError::new(
                ErrorKind::IncompatibleClassChange,
                if is_static { "it is static" } else { "it is not static" },
            ),
            Err(Failure::Known(problem)) => return Err(problem),
            Err(Failure::New(error)) => error,
        };
        let mut problem = universe.problem(&error, class.name());
        if matches!(error.kind, ErrorKind::NoSuchMethod | ErrorKind::NoSuchField) {
            problem.message = format!("it has no {}", words::typed_member(member.name, member.descriptor));
        }
        let (better, member) = (universe.better_copy(&class, member), words::member(member.name, member.descriptor));
        Err(Arc::new(Problem { member: Some(member), better, ..problem }))
    }

    /// What a call of `resolved` on an instance of `receiver` runs.
    pub(super) fn select(&self, receiver: &Class, resolved: &Method) -> Result<Method, Arc<Problem>> {
        jvm_loader::select_method(receiver, resolved).map_err(|error| {
            let member = Some(words::member(resolved.name(), resolved.descriptor()));
            let message = format!("it has no body for this method of {:?}", resolved.class());
            Arc::new(Problem { member, message, ..self.universe.problem(&error, receiver.name()) })
        })
    }

    /// The verifier loads classes that the code may never use. Only a class that names a missing or a duplicated one is
    /// verified, as its compiler has seen to the rest.
    pub(super) fn verify(&mut self, class: &Class) -> Result<(), Arc<Problem>> {
        let (universe, Some(file)) = (self.universe, class.file()) else { return Ok(()) };
        let mut names = (1..file.pool().len() as u16).filter_map(|index| file.pool().class_name(index).ok());
        let is_doubtful = |name: &[u8]| match universe.index.copies(name).count() {
            0 => !name.starts_with(b"[") && !name.starts_with(b"java/") && !universe.index.has(name),
            copies => copies > 1,
        };
        match names.any(is_doubtful).then(|| jvm_verifier::verify(file, &mut View { resolver: self, class })) {
            None | Some(Ok(())) => Ok(()),
            Some(Err(jvm_verifier::Error::Hierarchy(problem))) => Err(problem),
            Some(Err(jvm_verifier::Error::Verify(error))) => {
                let message = format!("it fails verification: {}", words::excerpt(&error.to_string()));
                Err(Arc::new(universe.problem(&LinkError::new(ErrorKind::Verify, message), class.name())))
            }
        }
    }
}

/// The classes that `class` sees.
struct View<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    class: &'r Class,
}

impl jvm_verifier::Hierarchy for View<'_, '_> {
    type Class = Class;
    type Bytes = Bytes;
    type Error = Arc<Problem>;

    fn current(&self) -> Class {
        self.class.clone()
    }

    fn load(&mut self, name: &[u8]) -> Result<Class, Arc<Problem>> {
        self.resolver.class(name)
    }

    fn file<'c>(&'c self, class: &'c Class) -> &'c ClassFile<Bytes> {
        class.file().expect("the verifier loads no arrays")
    }

    fn superclass(&self, class: &Class) -> Option<Class> {
        class.superclass().cloned()
    }

    fn same_loader(&self, class: &Class) -> bool {
        !is_jdk(class)
    }

    fn release(&self) -> u16 {
        self.resolver.universe.launch.release
    }
}

pub(super) enum Failure {
    /// It is not yet known which class it is about.
    New(LinkError),
    Known(Arc<Problem>),
}

impl Failure {
    fn problem(self, universe: &Universe<'_>, class: &[u8]) -> Arc<Problem> {
        match self {
            Failure::New(error) => universe.problem(&error, class).into(),
            Failure::Known(problem) => problem,
        }
    }
}

impl Host for Resolver<'_> {
    type Error = Failure;

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn raise(&mut self, error: LinkError) -> Failure {
        Failure::New(error)
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Result<Option<Class>, Failure> {
        let universe = self.universe;
        if let Some(problem) = universe.failures.read().get(name) {
            return Err(Failure::Known(problem.clone()));
        }
        let found = match universe.index.winner(name) {
            Some(entry) => Some((universe.index.entries[entry].try_read(&entry::class_file(name)), "")),
            None => universe.index.in_jdk(name).map(|bytes| (Ok(bytes), JDK)),
        };
        let outcome = match found {
            Some((Ok(bytes), source)) => {
                let definition =
                    Definition { name: Some(name), bytes, source: Some(source.into()), ..Definition::default() };
                universe.registry.define(self, loader, definition)
            }
            Some((Err(error), _)) => {
                Err(self.raise(LinkError::new(ErrorKind::ClassFormat, format!("its file cannot be read: {error}"))))
            }
            None => Err(self.missing_class(name, None)),
        };
        // Another thread may have defined it first.
        outcome.map(Some).or_else(|failure| {
            universe.registry.find_loaded(loader, name).map(Some).ok_or_else(|| {
                let (mut problem, dotted) = (failure.problem(universe, name), words::dotted(name));
                if problem.class != dotted && problem.heir.is_none() {
                    problem = Arc::new(Problem { heir: Some(dotted), ..Problem::clone(&problem) });
                }
                Failure::Known(universe.failures.write().entry(name.into()).or_insert(problem).clone())
            })
        })
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<Failure>) -> Failure {
        let absent = || Failure::New(LinkError::new(ErrorKind::NoClassDefFound, ABSENT));
        Failure::Known(cause.unwrap_or_else(absent).problem(self.universe, name))
    }

    fn class_created(&mut self, _: &Class, _: usize) -> Result<(), Failure> {
        Ok(())
    }

    fn class_defined(&mut self, _: &Class) -> Result<(), Failure> {
        Ok(())
    }

    fn verify(&mut self, _: &Class) -> Result<(), Failure> {
        Ok(())
    }

    fn prepare(&mut self, _: &Class) -> Result<(), Failure> {
        Ok(())
    }

    fn run_initializer(&mut self, _: &Class) -> Result<(), Failure> {
        Ok(())
    }

    fn initialization_ended(&mut self, _: &Class, _: Option<&Failure>) {}

    fn initialization_failed_earlier(&mut self, class: &Class) -> Failure {
        self.missing_class(class.name(), None)
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }

    fn dismiss(&mut self, _: Failure) -> Result<String, Failure> {
        Ok("it does not load".into())
    }
}
