//! Running a method on constants, to see what its probes for classes find and which ways its branches then take.
//!
//! A probe is `Class.forName`, or the like, on a constant. Helpers, getters and the initialisers of flags are run in turn,
//! a few levels deep. What they give counts only if a probe had a part in it.

use std::sync::Arc;

use jvm_classfile::access::{FINAL, PRIVATE, PUBLIC};
use jvm_classfile::bytecode::{BinaryOp, Cond, Instruction, InvokeKind, Kind};
use jvm_classfile::descriptor;
use jvm_loader::{Field, Method};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::body::{Body, slashed};
use super::universe::{Problem, Resolver, Target, is_jdk};
use crate::moved::supertypes;
use crate::{handlers, words};

const DEEPEST: u8 = 5;
/// In bytes of code.
const LONGEST_HELPER: usize = 600;
/// A method is not run if its instructions, times its slots, are more.
const LARGEST_STATE: usize = 1 << 20;
/// The types of the fields and results that tell what a probe has found.
const ANSWERS: [&[u8]; 8] = [
    b"Z",
    b"Ljava/lang/Boolean;",
    b"Ljava/lang/Class;",
    b"Ljava/lang/Throwable;",
    b"Ljava/lang/invoke/MethodHandle;",
    b"Ljava/lang/reflect/Constructor;",
    b"Ljava/lang/reflect/Method;",
    b"Ljava/util/Optional;",
];
/// How the system properties start that every VM has.
const STANDARD_PROPERTIES: [&str; 8] = ["java.", "os.", "user.", "file.", "path.", "line.", "sun.", "native."];

// The ways out of an instruction.
pub(super) const GOES_ON: u8 = 1;
pub(super) const JUMPS: u8 = 2;
/// It hangs on a system property that the command line does not set.
pub(super) const RARELY_GOES_ON: u8 = 4;
pub(super) const RARELY_JUMPS: u8 = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Unknown,
    /// Also a `Boolean`, and whether an `Optional` has a value.
    Int(i32),
    Null,
    /// Not null.
    Object,
    Text(Arc<[u8]>),
    Class(Arc<[u8]>),
    /// A `ServiceLoader` of this service, or its iterator, or its first element as an `Optional`, with the look-up's pc.
    Services(usize),
    /// The loader of the class path.
    Loader,
    /// Null or false, unless the program sets the property itself.
    Unset,
}

#[derive(Clone)]
struct Frame {
    locals: Vec<Value>,
    stack: Vec<Value>,
    /// A probe has failed on every way here.
    has_failed: bool,
}

#[derive(Clone)]
pub(super) enum Event {
    /// With the handler that swallows it.
    Fails(Arc<Problem>, Option<usize>),
    /// Reflection has found this class.
    Finds(Arc<[u8]>),
    /// `ServiceLoader` is asked for this service.
    LooksUp(Arc<[u8]>),
}

#[derive(Default)]
pub(super) struct Flow {
    /// For each instruction. Zero for one that is not passed.
    pub(super) ways: Vec<u8>,
    pub(super) is_reached: Vec<bool>,
    pub(super) events: FxHashMap<usize, Event>,
    /// The look-ups whose first provider is taken without a test.
    pub(super) demands: Vec<usize>,
    /// `None` if the method never returns.
    result: Option<Value>,
    /// What each `putfield` and `putstatic` stores, and whether a failed probe has led to it.
    stores: FxHashMap<usize, (Value, bool)>,
    has_probed: bool,
}

/// A method, its arguments and the depth.
type Call = (Method, Vec<Value>, u8);
/// What a call gives.
type Outcome = Result<Value, Arc<Problem>>;

/// What helpers and flags have been found to give, at each depth.
#[derive(Default)]
pub(super) struct Answers {
    calls: RwLock<FxHashMap<Call, Option<Outcome>>>,
    fields: RwLock<FxHashMap<(Field, u8), Option<Value>>>,
}

pub(super) struct Runner<'a> {
    pub(super) resolver: Resolver<'a>,
    pub(super) answers: &'a Answers,
}

impl Value {
    fn is_object(&self) -> bool {
        matches!(self, Value::Object | Value::Text(_) | Value::Class(_) | Value::Services(_) | Value::Loader)
    }

    fn join(self, other: &Value) -> Value {
        match () {
            () if self == *other => self,
            () if self.is_object() && other.is_object() => Value::Object,
            () => Value::Unknown,
        }
    }
}

impl Frame {
    /// Gives whether anything has changed.
    fn merge(&mut self, other: &Frame) -> bool {
        let mut has_changed = self.has_failed && !other.has_failed;
        self.has_failed &= other.has_failed;
        for (own, other) in self.locals.iter_mut().zip(&other.locals).chain(self.stack.iter_mut().zip(&other.stack)) {
            if own != other {
                let joined = own.clone().join(other);
                has_changed |= *own != joined;
                *own = joined;
            }
        }
        has_changed
    }
}

fn holds(condition: Cond, left: i32, right: i32) -> bool {
    match condition {
        Cond::Eq => left == right,
        Cond::Ne => left != right,
        Cond::Lt => left < right,
        Cond::Ge => left >= right,
        Cond::Gt => left > right,
        Cond::Le => left <= right,
    }
}

fn ways(instruction: Instruction, operands: &[Value]) -> u8 {
    use Instruction::{If, IfInt, IfNull};
    let jumps = match (instruction, operands) {
        (If(Cond::Eq, _) | IfNull(Cond::Eq, _), [Value::Unset]) => return JUMPS | RARELY_GOES_ON,
        (If(Cond::Ne, _) | IfNull(Cond::Ne, _), [Value::Unset]) => return GOES_ON | RARELY_JUMPS,
        (If(condition, _), [Value::Int(value)]) => holds(condition, *value, 0),
        (IfInt(condition, _), [Value::Int(left), Value::Int(right)]) => holds(condition, *left, *right),
        (IfNull(condition, _), [Value::Null]) => condition == Cond::Eq,
        (IfNull(condition, _), [value]) if value.is_object() => condition == Cond::Ne,
        _ => return GOES_ON | JUMPS,
    };
    if jumps { JUMPS } else { GOES_ON }
}

/// Whether a call that names `method` is known to run it, and is worth running without a class's name.
fn is_getter(method: &Method, kind: InvokeKind) -> bool {
    let is_exact = matches!(kind, InvokeKind::Static | InvokeKind::Special)
        || method.access() & (FINAL | PRIVATE) != 0
        || method.class().access() & FINAL != 0;
    is_exact && method.descriptor().strip_prefix(b"()").is_some_and(|result| ANSWERS.contains(&result))
}

impl Runner<'_> {
    /// `None` if no constant has a say in the method.
    pub(super) fn flow(&mut self, body: &Body<'_>) -> Option<Flow> {
        let has_clue =
            (0..body.code.instructions.len()).any(|pc| match (body.code.instructions[pc], body.target(pc)) {
                (_, Some(Err(_))) => true,
                (Instruction::GetStatic(_) | Instruction::GetField(_), Some(Ok(Target::Field(field)))) => {
                    self.field(field, 0).is_some()
                }
                (_, Some(Ok(Target::Method(class, method)))) if is_jdk(class) => {
                    matches!(
                        method.name(),
                        b"forName"
                            | b"getProperty"
                            | b"getBoolean"
                            | b"getMethod"
                            | b"getDeclaredMethod"
                            | b"getResource"
                            | b"getSystemResource"
                    ) || class.name() == b"java/util/ServiceLoader"
                }
                (Instruction::Invoke(kind, _), Some(Ok(Target::Method(_, method)))) => {
                    is_getter(method, kind) && self.call(method, &[], 0).is_some()
                }
                _ => body.text(pc).is_some_and(|text| body.names_class(text)),
            });
        has_clue.then(|| self.run(body, &[], 0)).flatten()
    }

    /// Below the top, nothing is taken to throw but a probe that fails.
    fn run(&mut self, body: &Body<'_>, arguments: &[Value], depth: u8) -> Option<Flow> {
        let (code, length) = (&body.code, body.code.instructions.len());
        if length * usize::from(code.max_locals).max(1) > LARGEST_STATE {
            return None;
        }
        let mut locals = arguments.to_vec();
        locals.resize(code.max_locals.into(), Value::Unknown);
        let mut flow = Flow { ways: vec![0; length], is_reached: vec![false; length], ..Flow::default() };
        let mut is_join = vec![false; length];
        for pc in 0..length {
            handlers::successors(code, pc)
                .into_iter()
                .filter(|&next| next != pc + 1)
                .for_each(|next| is_join[next] = true);
        }
        let (mut frames, mut pending) = (FxHashMap::<usize, Frame>::default(), std::collections::BTreeSet::new());
        let mut arrivals = vec![(0, Frame { locals, stack: Vec::new(), has_failed: false })];
        loop {
            for (pc, frame) in arrivals.drain(..).filter(|(pc, _)| *pc < length) {
                if frames
                    .get_mut(&pc)
                    .map(|known| known.merge(&frame))
                    .unwrap_or_else(|| frames.insert(pc, frame).is_none())
                {
                    pending.insert(pc);
                }
            }
            let Some(mut pc) = pending.pop_first() else { return Some(flow) };
            let mut frame = frames[&pc].clone();
            while self.step(body, pc, &mut frame, &mut flow, &mut arrivals, depth)? {
                pc += 1;
                if is_join.get(pc) != Some(&false) {
                    arrivals.push((pc, frame));
                    break;
                }
            }
        }
    }

    /// Gives whether the next instruction follows, or `None` if the code is malformed.
    fn step(
        &mut self,
        body: &Body<'_>,
        pc: usize,
        frame: &mut Frame,
        flow: &mut Flow,
        arrivals: &mut Vec<(usize, Frame)>,
        depth: u8,
    ) -> Option<bool> {
        use Instruction::*;
        let instruction = body.code.instructions[pc];
        let (popped, pushed) = instruction.stack_effect(body.pool()).ok()?;
        let operands = frame.stack.split_off(frame.stack.len().checked_sub(popped)?);
        let height = frame.stack.len() + pushed;
        flow.is_reached[pc] = true;
        flow.events.remove(&pc);
        let answer = match (instruction, body.target(pc)) {
            // These resolve their class only for an object.
            (CheckCast(_) | InstanceOf(_), _) if operands[0] == Value::Null => None,
            (_, Some(Err(problem))) => Some(Err(problem.clone())),
            (GetStatic(_) | GetField(_), Some(Ok(Target::Field(field)))) => self.field(field, depth).map(Ok),
            (Invoke(_, _), Some(Ok(Target::Method(_, method)))) if is_jdk(method.class()) => {
                self.probe(method, &operands)
            }
            (Invoke(kind, _), Some(Ok(Target::Method(_, method)))) => {
                let names_class = operands.iter().any(|it| matches!(it, Value::Text(text) if body.names_class(text)));
                let is_helper = names_class && method.name() != b"<init>";
                (is_helper || is_getter(method, kind))
                    .then(|| self.call(method, if is_helper { &operands } else { &[] }, depth))
                    .flatten()
            }
            _ => None,
        };
        flow.has_probed |= answer.is_some();
        let handle = |target: u32, has_failed| {
            (target as usize, Frame { locals: frame.locals.clone(), stack: vec![Value::Object], has_failed })
        };
        let value = match answer {
            Some(Ok(value)) => {
                if let Value::Class(name) = &value {
                    flow.events.insert(pc, Event::Finds(name.clone()));
                }
                value
            }
            Some(Err(problem)) => {
                let first = || body.handlers_at(pc).find(|handler| body.catches(handler, problem.error));
                let handler = if depth == 0 { body.guard(pc, problem.error) } else { first() }.map(|it| it.target);
                flow.events.insert(pc, Event::Fails(problem, handler.map(|target| target as usize)));
                arrivals.extend(handler.map(|target| handle(target, true)));
                // The code behind an error is checked too, as it runs once that is mended.
                if handler.is_some() || depth > 0 {
                    return Some(false);
                }
                Value::Unknown
            }
            None => {
                if depth == 0 && matches!(instruction, Invoke(..) | Throw) {
                    arrivals.extend(body.handlers_at(pc).map(|handler| handle(handler.target, false)));
                }
                self.compute(body, pc, &operands, frame, flow)?
            }
        };
        match instruction.shuffle() {
            Some((_, order)) => frame.stack.extend(order.iter().map(|&slot| operands[slot].clone())),
            None if pushed == 1 => frame.stack.push(value),
            None => frame.stack.resize(height, Value::Unknown),
        }
        let ways = ways(instruction, &operands);
        flow.ways[pc] = ways;
        if matches!(instruction, Switch(_)) || (instruction.target().is_some() && ways & (JUMPS | RARELY_JUMPS) != 0) {
            let targets =
                handlers::successors(&body.code, pc).into_iter().skip(usize::from(instruction.falls_through()));
            arrivals.extend(targets.map(|target| (target, frame.clone())));
        }
        Some(instruction.falls_through() && ways & (GOES_ON | RARELY_GOES_ON) != 0)
    }

    /// What an instruction that is no probe pushes.
    fn compute(
        &self,
        body: &Body<'_>,
        pc: usize,
        operands: &[Value],
        frame: &mut Frame,
        flow: &mut Flow,
    ) -> Option<Value> {
        use Instruction::*;
        Some(match (body.code.instructions[pc], operands) {
            (Null, _) => Value::Null,
            (Int(value), _) => Value::Int(value),
            (New(_), _) => Value::Object,
            (Ldc(_), _) if let Some(text) = body.text(pc) => Value::Text(text.into()),
            (Ldc(index), _) if let Ok(name) = body.pool().class_name(index) => Value::Class(name.into()),
            (Load(_, local), _) => frame.locals.get(usize::from(local))?.clone(),
            (CheckCast(_), [value]) => value.clone(),
            (Binary(Kind::Int, BinaryOp::Xor), [Value::Int(left), Value::Int(right)]) => Value::Int(left ^ right),
            (Binary(Kind::Int, BinaryOp::And), [Value::Int(0), _] | [_, Value::Int(0)]) => Value::Int(0),
            (Invoke(..), _) if let Some(callee) = handlers::callee(body.code.instructions[pc], body.pool()) => {
                self.library_call(&body.code.instructions, callee, operands, pc, flow)
            }
            (instruction, _) => {
                match instruction {
                    Store(_, local) => *frame.locals.get_mut(usize::from(local))? = operands[0].clone(),
                    Increment(local, _) => *frame.locals.get_mut(usize::from(local))? = Value::Unknown,
                    PutStatic(_) | PutField(_) => {
                        _ = flow.stores.insert(pc, (operands.last()?.clone(), frame.has_failed))
                    }
                    Return(_) => {
                        let value = operands.first().cloned().unwrap_or(Value::Unknown);
                        flow.result = Some(flow.result.take().map_or(value.clone(), |other| other.join(&value)));
                    }
                    _ => {}
                }
                Value::Unknown
            }
        })
    }

    fn library_call(
        &self,
        code: &[Instruction],
        (class, name): (&[u8], &[u8]),
        operands: &[Value],
        pc: usize,
        flow: &mut Flow,
    ) -> Value {
        let is_unset = |key: &[u8]| {
            let (key, given) = (words::text(key), &self.resolver.universe.launch.properties);
            !STANDARD_PROPERTIES.iter().any(|start| key.starts_with(start)) && given.iter().all(|(own, _)| *own != key)
        };
        match (class.strip_prefix(b"java/").unwrap_or_default(), name, operands) {
            (b"lang/System", b"getProperty", [Value::Text(key)])
            | (b"lang/Boolean", b"getBoolean", [Value::Text(key)])
                if is_unset(key) =>
            {
                Value::Unset
            }
            (b"lang/String", b"equals" | b"equalsIgnoreCase", [Value::Text(_), Value::Unset]) => Value::Unset,
            (
                b"lang/Boolean",
                b"valueOf" | b"booleanValue" | b"parseBoolean",
                [value @ (Value::Int(_) | Value::Unset)],
            ) => value.clone(),
            (b"lang/Class", b"getClassLoader", [Value::Class(_)])
            | (b"lang/ClassLoader", b"getSystemClassLoader", _) => Value::Loader,
            (b"lang/Class", b"getName", [Value::Class(name)]) => Value::Text(name.clone()),
            (b"util/Optional", b"empty", _) | (b"util/Optional", b"ofNullable", [Value::Null]) => Value::Int(0),
            (b"util/Optional", b"of" | b"ofNullable", [value]) if value.is_object() => Value::Int(1),
            (b"util/Optional", b"isPresent", [Value::Int(is_present)]) => Value::Int(*is_present),
            (b"util/Optional", b"isEmpty", [Value::Int(is_present)]) => Value::Int(1 - is_present.signum()),
            (b"util/ServiceLoader", b"load", [Value::Class(service), ..]) => {
                flow.events.insert(pc, Event::LooksUp(service.clone()));
                Value::Services(pc)
            }
            (b"util/ServiceLoader", b"iterator" | b"findFirst", [services @ Value::Services(_)]) => services.clone(),
            (b"util/Iterator" | b"util/Optional", b"next" | b"get" | b"orElseThrow", [Value::Services(lookup), ..]) => {
                // A branch between the two calls may be a test for one.
                let is_straight = |from| code.get(from..pc).is_some_and(|it| it.iter().all(|it| it.target().is_none()));
                flow.demands.extend(is_straight(*lookup).then_some(*lookup));
                Value::Unknown
            }
            _ => Value::Unknown,
        }
    }

    /// What a call into the JDK finds, if it asks for a class or a member by a constant name.
    fn probe(&mut self, method: &Method, operands: &[Value]) -> Option<Outcome> {
        let is_on = |name: &[u8]| supertypes(method.class()).any(|class| class.name() == name);
        match (method.name(), operands) {
            (b"forName", [Value::Text(name), rest @ ..]) if is_on(b"java/lang/Class") => {
                self.find(name, rest.last().unwrap_or(&Value::Loader))
            }
            (b"loadClass", [loader, Value::Text(name), ..]) if is_on(b"java/lang/ClassLoader") => {
                self.find(name, loader)
            }
            (b"newInstance" | b"createXMLReader", [Value::Text(name), ..])
                if method.class().name().starts_with(b"javax/xml/")
                    || method.class().name().starts_with(b"org/xml/") =>
            {
                self.find(name, &Value::Loader).filter(Result::is_err)
            }
            (b"getResource" | b"getSystemResource", [.., Value::Text(file)]) if is_on(b"java/lang/ClassLoader") => {
                let is_there = self.resolver.universe.index.has(file.strip_suffix(b".class")?);
                Some(Ok(if is_there { Value::Object } else { Value::Null }))
            }
            (b"getMethod" | b"getDeclaredMethod", [Value::Class(class), Value::Text(name), _]) => {
                let class = self.resolver.class(class).ok()?;
                let is_absent = supertypes(&class).flat_map(|own| own.methods()).all(|own| *own.name() != **name);
                is_absent.then(|| {
                    let (class, member) = (class.external_name(), Some(words::text(name)));
                    let message = "it has no method of that name".into();
                    let entry = self.resolver.universe.index.winner(&words::internal(&class));
                    Err(Arc::new(Problem {
                        error: "NoSuchMethodException",
                        class,
                        member,
                        message,
                        entry,
                        ..Problem::default()
                    }))
                })
            }
            _ => None,
        }
    }

    fn find(&mut self, name: &[u8], loader: &Value) -> Option<Outcome> {
        let name = Some(slashed(name)).filter(|name| descriptor::is_class_name(name))?;
        Some(self.resolver.class(&name).map(|_| Value::Class(name[..].into())).map_err(|problem| {
            let is_itself = problem.is_missing_class() && problem.class == words::dotted(&name);
            if is_itself {
                Arc::new(Problem {
                    error: "ClassNotFoundException",
                    is_guess: *loader != Value::Loader,
                    ..Problem::clone(&problem)
                })
            } else {
                problem
            }
        }))
    }

    fn call(&mut self, method: &Method, arguments: &[Value], depth: u8) -> Option<Outcome> {
        let size = method.class().file()?.method(method.index()).code()?.bytecode.len();
        if depth == DEEPEST || size > LONGEST_HELPER || is_jdk(method.class()) {
            return None;
        }
        let plain = |value: &Value| if matches!(value, Value::Services(_)) { Value::Object } else { value.clone() };
        let key = (method.clone(), arguments.iter().map(plain).collect::<Vec<_>>(), depth);
        if let Some(known) = self.answers.calls.read().get(&key) {
            return known.clone();
        }
        let flow = Body::of(&mut self.resolver, method).and_then(|body| self.run(&body, &key.1, depth + 1));
        let outcome = flow.filter(|flow| flow.has_probed).and_then(|flow| {
            let failures = flow
                .events
                .iter()
                .filter_map(|(pc, it)| if let Event::Fails(problem, _) = it { Some((pc, problem)) } else { None });
            let failure = failures.min_by_key(|(pc, _)| **pc).map(|(_, problem)| problem.clone());
            match flow.result {
                Some(Value::Unknown) => None,
                Some(value) => Some(Ok(plain(&value))),
                // Any other error is found in the callee itself.
                None => failure.filter(|problem| problem.error == "ClassNotFoundException").map(Err),
            }
        });
        self.answers.calls.write().insert(key, outcome.clone());
        outcome
    }

    fn field(&mut self, field: &Field, depth: u8) -> Option<Value> {
        let is_own = field.access() & FINAL != 0 || (field.is_static() && field.access() & PUBLIC == 0);
        if depth == DEEPEST || !is_own || !ANSWERS.contains(&field.descriptor()) || is_jdk(field.class()) {
            return None;
        }
        if let Some(known) = self.answers.fields.read().get(&(field.clone(), depth)) {
            return known.clone();
        }
        let value = self.stored_in(field, depth);
        self.answers.fields.write().insert((field.clone(), depth), value.clone());
        value
    }

    /// What the methods of its class leave in a field. A store after a failed probe undoes a hopeful one before it.
    fn stored_in(&mut self, field: &Field, depth: u8) -> Option<Value> {
        let (class, mut stores, mut has_probed) = (field.class(), Vec::new(), false);
        let file = class.file()?;
        let is_store = |instruction| match instruction {
            Instruction::PutStatic(index) | Instruction::PutField(index) => {
                file.pool().member_ref(index).is_ok_and(|it| it.name == field.name() && it.class_name == class.name())
            }
            _ => false,
        };
        for method in class.methods().filter(|it| field.access() & FINAL == 0 || it.name().starts_with(b"<")) {
            let code = file.method(method.index()).code();
            if code.is_some_and(|code| code.instructions().map_while(Result::ok).any(|(_, it)| is_store(it))) {
                let body = Body::of(&mut self.resolver, &method)?;
                let flow = self.run(&body, &[], depth + 1)?;
                has_probed |= flow.has_probed;
                stores.extend(
                    flow.stores.into_iter().filter(|(pc, _)| is_store(body.code.instructions[*pc])).map(|it| it.1),
                );
            }
        }
        let has_failed = stores.iter().any(|(_, has_failed)| *has_failed);
        let values = stores.into_iter().filter(|it| it.1 == has_failed).map(|(value, _)| value);
        let default = if field.descriptor() == b"Z" { Value::Int(0) } else { Value::Null };
        let value = values.reduce(|one, other| one.join(&other)).unwrap_or(default);
        Some(value).filter(|value| *value == Value::Unset || (has_probed && *value != Value::Unknown))
    }
}
