//! The classes of a class path and of the JDK, defined and resolved by the VM's own rules in a registry of their own.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use jvm_classfile::bytecode::{Instruction, InvokeKind};
use jvm_classfile::model::{self, Body};
use jvm_classfile::{ClassFile, Code, Constant, MemberKind, access, descriptor, reference_kind};
use jvm_loader::{Cause, Class, Config, Definition, ErrorKind, Host, LinkError, Loader, LoaderOptions};
use jvm_loader::{Method, Registry, Source, ThreadId, Verify};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Copies, in_parallel};
use crate::settings::Launch;
use crate::words;

const JDK: &str = "jrt:";

/// The JDK's classes.
pub(super) struct Library {
    sources: Vec<Source>,
    /// The packages that the class path may use, if the JDK has modules.
    exported: Option<FxHashSet<Vec<u8>>>,
}

pub(super) struct Universe<'a> {
    registry: Registry,
    /// It defines the JDK's classes too, so that no constraints or modules need setting up.
    loader: Loader,
    library: &'a Library,
    pub(super) copies: &'a Copies,
    failures: RwLock<FxHashMap<Box<[u8]>, Arc<Problem>>>,
}

/// Why a reference will not resolve.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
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
}

/// A class that has a problem, or refers to one.
pub(super) struct Broken {
    pub(super) from: String,
    pub(super) entry: usize,
    pub(super) problem: Arc<Problem>,
    /// The calls that lead to it, if it is reachable.
    pub(super) route: Option<Vec<String>>,
}

/// What an instruction does with a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Class,
    New,
    Field { is_static: bool },
    Call(InvokeKind),
}

pub(super) enum Target {
    /// An array's or a primitive's.
    Nothing,
    Class(Class),
    /// With the class that the reference names.
    Method(Class, Method),
}

/// One thread's view.
pub(super) struct Resolver<'a> {
    pub(super) universe: &'a Universe<'a>,
    thread: ThreadId,
}

impl Library {
    /// `exports` are options' values, such as `java.base/sun.nio.ch=ALL-UNNAMED`.
    pub(super) fn open(home: &Path, exports: &[String]) -> Library {
        let Ok(image) = Source::image(home.join("lib/modules")) else {
            let folders = ["lib", "lib/ext", "jre/lib", "jre/lib/ext"].map(|folder| home.join(folder));
            let files = folders.iter().flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
            let jars = files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == "jar"));
            let jars = jars.filter(|path| !path.ends_with("tools.jar"));
            return Library { sources: jars.filter_map(|path| Source::jar(path).ok()).collect(), exported: None };
        };
        let names = image.as_image().into_iter().flat_map(|image| image.names()).flatten();
        let descriptors = names.filter(|name| name.ends_with("/module-info.class"));
        let descriptors = descriptors.filter_map(|name| image.find_resource(&name[1..]).ok()?);
        let mut exported: FxHashSet<_> = descriptors.filter_map(|bytes| exported_packages(&bytes)).flatten().collect();
        let added = exports.iter().filter_map(|value| value.split(['/', '=']).nth(1));
        exported.extend(added.map(|package| package.replace('.', "/").into_bytes()));
        Library { sources: vec![image], exported: Some(exported) }
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<Bytes> {
        self.sources.iter().find_map(|source| source.find_class(name).ok()?)
    }
}

/// Those that a module exports to all.
fn exported_packages(descriptor: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (file, class) = (ClassFile::parse(descriptor).ok()?, model::Class::parse(descriptor).ok()?);
    let mut bodies = class.attributes.iter().map(|attribute| &attribute.body);
    let module = bodies.find_map(|body| if let Body::Module(module) = body { Some(module) } else { None })?;
    let open = module.exports.iter().filter(|export| export.to.is_empty());
    Some(open.filter_map(|export| file.pool().package_name(export.package).ok()).map(Vec::from).collect())
}

impl Problem {
    pub(super) fn is_missing_class(&self) -> bool {
        self.error == "NoClassDefFoundError" && self.entry.is_none()
    }
}

pub(super) fn is_jdk(class: &Class) -> bool {
    class.source() == Some(JDK)
}

/// Each use of a constant in the code, with its offset. A lambda counts as a call of its body.
pub(super) fn uses(file: &ClassFile<Bytes>, code: &Code<'_>, mut visit: impl FnMut(u32, u16, Use)) {
    let pool = file.pool();
    let loadable = |index: u16| match pool.get(index).ok()? {
        Constant::Class(_) => Some((index, Use::Class)),
        Constant::MethodHandle { kind, reference } => Some((
            reference,
            match kind {
                reference_kind::GET_STATIC | reference_kind::PUT_STATIC => Use::Field { is_static: true },
                reference_kind::GET_FIELD | reference_kind::PUT_FIELD => Use::Field { is_static: false },
                reference_kind::INVOKE_STATIC => Use::Call(InvokeKind::Static),
                reference_kind::INVOKE_VIRTUAL | reference_kind::INVOKE_INTERFACE => Use::Call(InvokeKind::Virtual),
                _ => Use::Call(InvokeKind::Special),
            },
        )),
        _ => None,
    };
    for (bci, instruction) in code.instructions().map_while(Result::ok) {
        use Instruction::*;
        match instruction {
            New(index) => visit(bci, index, Use::New),
            NewArray(index) | MultiNewArray(index, _) | CheckCast(index) | InstanceOf(index) => {
                visit(bci, index, Use::Class)
            }
            GetStatic(index) | PutStatic(index) => visit(bci, index, Use::Field { is_static: true }),
            GetField(index) | PutField(index) => visit(bci, index, Use::Field { is_static: false }),
            Invoke(kind, index) => visit(bci, index, Use::Call(kind)),
            Ldc(index) => loadable(index).into_iter().for_each(|(index, how)| visit(bci, index, how)),
            InvokeDynamic(index) => {
                let Some(bootstrap) = pool.dynamic(index).ok().and_then(|it| file.bootstrap_method(it.bootstrap))
                else {
                    continue;
                };
                let constants = [bootstrap.method_handle].into_iter().chain(bootstrap.arguments);
                constants.filter_map(loadable).for_each(|(index, how)| visit(bci, index, how));
            }
            _ => {}
        }
    }
    for handler in code.handlers().filter(|handler| handler.catch_type != 0) {
        visit(handler.target.into(), handler.catch_type, Use::Class);
    }
}

impl<'a> Universe<'a> {
    pub(super) fn new(launch: &Launch, library: &'a Library, copies: &'a Copies) -> Universe<'a> {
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
        Universe { registry, loader, library, copies, failures: RwLock::default() }
    }

    pub(super) fn resolver(&'a self) -> Resolver<'a> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Resolver { universe: self, thread: ThreadId(NEXT.fetch_add(1, Ordering::Relaxed)) }
    }

    pub(super) fn entry_of(&self, name: &[u8]) -> Option<usize> {
        self.copies.get(name).map(|copies| copies[0].0)
    }

    /// Every problem of every class, in order of their names.
    pub(super) fn all_broken(&'a self) -> Vec<Broken> {
        let mut names: Vec<_> = self.copies.iter().map(|(name, copies)| (&**name, copies[0].0)).collect();
        names.sort_unstable();
        let check = |&(name, entry): &(&[u8], usize)| {
            let problems = self.resolver().problems_of(name).into_iter();
            problems
                .map(|problem| Broken { from: words::dotted(name), entry, problem, route: None })
                .collect::<Vec<_>>()
        };
        in_parallel(&names, check).into_iter().flatten().collect()
    }

    fn problem(&self, error: &LinkError, class: &[u8]) -> Problem {
        // Where the classes are means nothing in this registry.
        let message = error.message.split(" (").next().filter(|_| error.kind != ErrorKind::NoClassDefFound);
        Problem {
            error: words::simple(error.kind.class_name()),
            class: words::dotted(class),
            member: None,
            message: message.unwrap_or(&error.message).into(),
            entry: self.entry_of(class),
            better: None,
        }
    }
}

impl Resolver<'_> {
    fn problems_of(&mut self, name: &[u8]) -> Vec<Arc<Problem>> {
        let class = match self.class(name) {
            // A file that lies at the wrong path is no class of this path, and matters only if something asks for it.
            Err(problem) if problem.message.contains("(wrong name") && problem.class == words::dotted(name) => {
                return Vec::new();
            }
            Err(problem) => return vec![problem],
            Ok(class) => class,
        };
        let Some(file) = class.file().filter(|_| !is_jdk(&class)) else { return Vec::new() };
        let (mut last_use, mut problems) = (vec![None; file.pool().len()], Vec::new());
        for code in file.methods().filter_map(|method| method.code()) {
            uses(file, &code, |_, index, how| {
                if last_use.get_mut(usize::from(index)).is_some_and(|last| last.replace(how) != Some(how)) {
                    problems.extend(self.resolve(&class, index, how).err());
                }
            });
        }
        problems.sort();
        problems.dedup();
        problems
    }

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
        let class = self.class(name)?;
        let refuse = |kind, message: String| Arc::new(universe.problem(&LinkError::new(kind, message), name));
        universe.registry.check_class_access(self, from, &class).map_err(|error| error.problem(universe, name))?;
        if is_jdk(&class) && universe.library.exported.as_ref().is_some_and(|open| !open.contains(class.package())) {
            return Err(refuse(
                ErrorKind::IllegalAccess,
                format!("the JDK does not export {}", words::dotted(class.package())),
            ));
        }
        let Some(member) = member.filter(|_| dimensions == 0) else {
            if how == Use::New && class.access() & (access::ABSTRACT | access::INTERFACE) != 0 {
                let mut problem = universe.problem(
                    &LinkError::new(
                        ErrorKind::Linkage,
                        format!("{class:?} is {}", words::kind_of_class(class.access())),
                    ),
                    name,
                );
                problem.error = "InstantiationError";
                return Err(problem.into());
            }
            return Ok(if dimensions == 0 { Target::Class(class) } else { Target::Nothing });
        };

        let (registry, is_interface) = (&universe.registry, member.kind == MemberKind::InterfaceMethod);
        let found = match how {
            Use::Field { .. } => (registry.resolve_field(self, Some(from), &class, member.name, member.descriptor))
                .map(|field| (field.is_static(), Target::Class(field.class().clone()))),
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
        let is_absent = matches!(error.kind, ErrorKind::NoSuchMethod | ErrorKind::NoSuchField);
        let has_it = |(_, bytes): &&(usize, Bytes)| {
            let is_it =
                |it: jvm_classfile::Member<'_>| (it.name(), it.descriptor()) == (member.name, member.descriptor);
            ClassFile::parse(bytes).is_ok_and(|file| file.methods().chain(file.fields()).any(is_it))
        };
        let problem = universe.problem(&error, name);
        Err(Arc::new(Problem {
            member: Some(words::member(member.name, member.descriptor)),
            message: if is_absent {
                format!("it has no {}", words::typed_member(member.name, member.descriptor))
            } else {
                problem.message.clone()
            },
            entry: problem.entry.filter(|_| !is_jdk(&class)),
            better: universe
                .copies
                .get(name)
                .filter(|_| is_absent)
                .and_then(|copies| copies.iter().find(has_it))
                .map(|it| it.0),
            ..problem
        }))
    }

    /// What a call of `resolved` on an instance of `receiver` runs.
    pub(super) fn select(&self, receiver: &Class, resolved: &Method) -> Result<Method, Arc<Problem>> {
        jvm_loader::select_method(receiver, resolved).map_err(|error| {
            let member = Some(words::member(resolved.name(), resolved.descriptor()));
            let message = format!("it has no body for this method of {:?}", resolved.class());
            Arc::new(Problem { member, message, ..self.universe.problem(&error, receiver.name()) })
        })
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
        let jdks = universe.library.find(name).map(|bytes| (bytes, JDK));
        let outcome = match jdks.or_else(|| Some((universe.copies.get(name)?[0].1.clone(), ""))) {
            Some((bytes, source)) => {
                let definition =
                    Definition { name: Some(name), bytes, source: Some(source.into()), ..Definition::default() };
                universe.registry.define(self, loader, definition)
            }
            None => Err(self.missing_class(name, None)),
        };
        // Another thread may have defined it first.
        outcome.map(Some).or_else(|failure| {
            universe.registry.find_loaded(loader, name).map(Some).ok_or_else(|| {
                let problem = failure.problem(universe, name);
                Failure::Known(universe.failures.write().entry(name.into()).or_insert(problem).clone())
            })
        })
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<Failure>) -> Failure {
        let absent = || Failure::New(LinkError::new(ErrorKind::NoClassDefFound, "it is in no entry"));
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
