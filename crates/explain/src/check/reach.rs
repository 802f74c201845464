//! Which methods the program can reach, by rapid type analysis: a virtual call reaches the methods of the classes that
//! reachable code instantiates. Reflection and service loading are not followed.

use std::sync::Arc;

use jvm_classfile::bytecode::{Instruction, Instructions, InvokeKind};
use jvm_classfile::{Code, access, mutf8};
use jvm_loader::{Class, Method};
use rustc_hash::{FxHashMap, FxHashSet};

use super::universe::{Broken, Problem, Resolver, Target, Universe, Use, is_jdk, uses};
use crate::errors::supertypes;
use crate::words;

/// A reached method: its index in [`Reach::methods`].
type Step = usize;
/// The reached method and the offset of the instruction that led somewhere.
type Caller = Option<(Step, u32)>;

struct Reach<'a> {
    resolver: Resolver<'a>,
    methods: Vec<(Method, Caller)>,
    seen: FxHashSet<(Class, usize)>,
    initialized: FxHashSet<Class>,
    instantiated: FxHashSet<Class>,
    /// For each type outside the JDK: the instantiated classes below it, and the virtual calls on it.
    instances: FxHashMap<Class, Vec<Class>>,
    calls: FxHashMap<Class, Vec<(Method, Caller)>>,
    called: FxHashSet<(Class, Class, usize)>,
    found: Vec<(Arc<Problem>, Step, u32)>,
}

/// Marks what the main class can reach. Fails if it cannot start.
pub(super) fn from_main<'a>(universe: &'a Universe<'a>, main: &str, broken: &mut Vec<Broken>) -> Result<(), String> {
    let mut reach = Reach::new(universe);
    let class = reach.resolver.class(&mutf8::from_str(&main.replace('.', "/"))).map_err(|problem| {
        let blame = if problem.class == main { String::new() } else { format!("it needs {}, and ", problem.class) };
        format!("{blame}{}", problem.message)
    })?;
    let mains = supertypes(&class).flat_map(Class::methods).filter(|method| method.name() == b"main");
    let mains: Vec<_> =
        mains.filter(|method| matches!(method.descriptor(), b"([Ljava/lang/String;)V" | b"()V")).collect();
    let is_java_fx = supertypes(&class).any(|class| class.name() == b"javafx/application/Application");
    if mains.is_empty() && !is_java_fx {
        return Err("it has no main method".into());
    }
    reach.initialize(&class, None);
    if is_java_fx || mains.iter().all(|method| !method.is_static()) {
        reach.instantiate(&class, None);
    }
    mains.into_iter().for_each(|method| reach.enter(method, None));
    reach.finish(broken);
    Ok(())
}

/// Without a main class, every method of one entry is a start.
pub(super) fn from_entry<'a>(universe: &'a Universe<'a>, entry: usize, broken: &mut Vec<Broken>) {
    let mut reach = Reach::new(universe);
    let mut names: Vec<_> =
        universe.copies.iter().filter(|(_, copies)| copies[0].0 == entry).map(|(name, _)| name).collect();
    names.sort();
    let mut unloadable = FxHashSet::default();
    for name in names {
        match reach.resolver.class(name) {
            Ok(class) => {
                class.methods().for_each(|method| reach.enter(method, None));
                if class.access() & (access::ABSTRACT | access::INTERFACE) == 0 {
                    reach.instantiate(&class, None);
                }
            }
            Err(_) => drop(unloadable.insert(words::dotted(name))),
        }
    }
    broken.iter_mut().filter(|it| unloadable.contains(&it.from)).for_each(|it| it.route = Some(vec![it.from.clone()]));
    reach.finish(broken);
}

/// The ranges whose linkage errors the code catches and does not throw on: its way of asking for an optional class.
fn guards(code: &Code<'_>) -> Vec<std::ops::Range<u32>> {
    const CAUGHT: [&str; 5] = [
        "LinkageError",
        "NoClassDefFoundError",
        "NoSuchMethodError",
        "NoSuchFieldError",
        "IncompatibleClassChangeError",
    ];
    let swallows = |handler: &jvm_classfile::ExceptionHandler| {
        let name = code.pool().class_name(handler.catch_type).ok().and_then(|name| name.strip_prefix(b"java/lang/"));
        let later =
            Instructions::new(code.bytecode).map_while(Result::ok).filter(|(bci, _)| *bci >= handler.target.into());
        let is_end =
            |it: &Instruction| matches!(it, Instruction::Throw | Instruction::Return(_) | Instruction::Goto(_));
        CAUGHT.iter().any(|caught| name == Some(caught.as_bytes()))
            && later.map(|(_, it)| it).find(is_end) != Some(Instruction::Throw)
    };
    code.handlers().filter(swallows).map(|handler| handler.start.into()..handler.end.into()).collect()
}

impl<'a> Reach<'a> {
    fn new(universe: &'a Universe<'a>) -> Reach<'a> {
        let (methods, seen, initialized, instantiated, instances, calls, called, found) = Default::default();
        Reach {
            resolver: universe.resolver(),
            methods,
            seen,
            initialized,
            instantiated,
            instances,
            calls,
            called,
            found,
        }
    }

    fn enter(&mut self, method: Method, caller: Caller) {
        if !is_jdk(method.class()) && self.seen.insert((method.class().clone(), method.index())) {
            self.methods.push((method, caller));
        }
    }

    fn initialize(&mut self, class: &Class, caller: Caller) {
        for class in std::iter::successors(Some(class), |class| class.superclass()) {
            if is_jdk(class) || !self.initialized.insert(class.clone()) {
                return;
            }
            class.find_method(b"<clinit>", b"()V").into_iter().for_each(|method| self.enter(method, caller));
        }
    }

    fn instantiate(&mut self, class: &Class, caller: Caller) {
        if is_jdk(class) || !self.instantiated.insert(class.clone()) {
            return;
        }
        self.initialize(class, caller);
        for supertype in supertypes(class) {
            if is_jdk(supertype) {
                // The JDK's code is not looked into, and may call whatever it declares.
                let virtuals = supertype
                    .methods()
                    .filter(|it| !it.is_static() && it.access() & access::PRIVATE == 0 && it.name() != b"<init>");
                let selected = virtuals.filter_map(|method| jvm_loader::select_method(class, &method).ok());
                selected.for_each(|method| self.enter(method, caller));
            } else {
                self.instances.entry(supertype.clone()).or_default().push(class.clone());
                let calls = self.calls.get(supertype).cloned().unwrap_or_default();
                calls.into_iter().for_each(|(method, caller)| self.dispatch(class, &method, caller));
            }
        }
    }

    fn dispatch(&mut self, receiver: &Class, method: &Method, caller: Caller) {
        match self.resolver.select(receiver, method) {
            Ok(selected) => self.enter(selected, caller),
            Err(problem) => self.found.extend(caller.map(|(step, bci)| (problem, step, bci))),
        }
    }

    fn follow(&mut self, target: Target, how: Use, caller: Caller) {
        match (target, how) {
            (Target::Class(class), Use::New) => self.instantiate(&class, caller),
            (Target::Class(class), Use::Field { is_static: true }) => self.initialize(&class, caller),
            (Target::Method(_, method), Use::Call(InvokeKind::Static)) => {
                self.initialize(&method.class().clone(), caller);
                self.enter(method, caller);
            }
            (Target::Method(class, method), _)
                if how == Use::Call(InvokeKind::Special) || method.access() & access::PRIVATE != 0 =>
            {
                // A constructor reference has no `new`.
                let is_own = caller.is_some_and(|(step, _)| self.methods[step].0.class().is_subclass_of(&class));
                if method.name() == b"<init>" && !is_own {
                    self.instantiate(&class, caller);
                }
                self.enter(method, caller);
            }
            (Target::Method(class, method), _)
                if !is_jdk(&class) && self.called.insert((class.clone(), method.class().clone(), method.index())) =>
            {
                let receivers = self.instances.get(&class).cloned().unwrap_or_default();
                receivers.iter().for_each(|receiver| self.dispatch(receiver, &method, caller));
                self.calls.entry(class).or_default().push((method, caller));
            }
            _ => {}
        }
    }

    fn finish(mut self, broken: &mut Vec<Broken>) {
        let mut step = 0;
        while let Some((method, _)) = self.methods.get(step).cloned() {
            let class = method.class();
            if let Some((file, code)) = class.file().and_then(|file| Some((file, file.method(method.index()).code()?)))
            {
                let guards = guards(&code);
                uses(file, &code, |bci, index, how| match self.resolver.resolve(class, index, how) {
                    _ if guards.iter().any(|guard| guard.contains(&bci)) => {}
                    Ok(target) => self.follow(target, how, Some((step, bci))),
                    Err(problem) => self.found.push((problem, step, bci)),
                });
            }
            step += 1;
        }

        let mut index: FxHashMap<_, _> =
            broken.iter().enumerate().map(|(at, it)| ((it.from.clone(), it.problem.clone()), at)).collect();
        for (problem, step, bci) in &self.found {
            let class = self.methods[*step].0.class();
            let at = *index.entry((class.external_name(), problem.clone())).or_insert_with(|| {
                let entry = self.resolver.universe.entry_of(class.name()).unwrap_or(0);
                broken.push(Broken { from: class.external_name(), entry, problem: problem.clone(), route: None });
                broken.len() - 1
            });
            broken[at].route.get_or_insert_with(|| self.route(*step, *bci));
        }
    }

    /// From a start to the instruction.
    fn route(&self, step: Step, bci: u32) -> Vec<String> {
        let describe = |(step, bci): (Step, u32)| {
            let method = &self.methods[step].0;
            let place = method.class().file().and_then(|file| {
                Some(format!(
                    " ({}:{})",
                    words::text(file.source_file()?),
                    file.method(method.index()).code()?.line_number(bci)?
                ))
            });
            format!("{:?}.{}{}", method.class(), words::text(method.name()), place.unwrap_or_default())
        };
        let mut route: Vec<_> =
            std::iter::successors(Some((step, bci)), |&(step, _)| self.methods[step].1).map(describe).collect();
        route.reverse();
        route
    }
}
