//! What a method does that loads, links or runs other code, and how likely a call of it is to get that far.

use std::sync::Arc;

use jvm_classfile::bytecode::{Instruction, InvokeKind};
use jvm_classfile::{Constant, access, reference_kind};
use jvm_loader::{Class, Method};
use rustc_hash::FxHashMap;

use super::body::{Body, Resolution, is_class_name, slashed};
use super::flow::{Event, Flow, GOES_ON, JUMPS, RARELY_GOES_ON, RARELY_JUMPS, Runner};
use super::universe::{Problem, Target, Use, is_jdk};
use crate::{handlers, words};

/// How unlikely it is that code runs. Each [`BRANCH`] halves the odds.
pub(super) type Doubt = u32;

pub(super) const BRANCH: Doubt = 10;
/// The code lies under a `catch` of linkage errors: its library knows that it may not link.
pub(super) const GUARDED: Doubt = 10_000 * BRANCH;
/// Nothing is seen to reach the code.
pub(super) const UNREACHED: Doubt = GUARDED - 1;
/// The code lies under a `catch` that swallows anything.
const SHIELDED: Doubt = 11 * BRANCH;
/// The code only names a class, which reflection may or may not instantiate.
pub(super) const NAMED: Doubt = 4 * BRANCH;
/// The odds of a way that needs a system property.
const UNSET: f32 = 1.0 / 2048.0;
/// The odds of a handler, and of a way that ends in a `throw`.
const RARE: f32 = 1.0 / 64.0;
/// How often a loop is gone round.
const ROUNDS: usize = 8;
const DRIVER: &str = "java.sql.Driver";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Deed {
    Enter(Method),
    /// A virtual call, with the class that it names.
    Call(Class, Method),
    Initialize(Class),
    Instantiate(Class),
    /// Reflection gets hold of the class.
    Reflect(Class),
    /// The providers of a service are loaded. It is dotted.
    LookUp {
        service: String,
        is_direct: bool,
        needs_one: bool,
    },
    /// A string names a class that does not exist.
    Probe(String),
    Fail(Arc<Problem>),
}

pub(super) struct Effect {
    pub(super) deed: Deed,
    pub(super) doubt: Doubt,
    pub(super) bci: u32,
    /// Whether the method swallows a `ClassNotFoundException` there.
    pub(super) is_tolerant: bool,
}

/// The share of the method's calls that reach each instruction, if a branch goes either way as often.
fn odds(body: &Body<'_>, flow: Option<&Flow>) -> Vec<f32> {
    let (code, length) = (&body.code, body.code.instructions.len());
    if body.is_straight() {
        return vec![1.0; length];
    }
    let (mut total, mut arriving) = (vec![0.0; length], vec![0.0f32; length]);
    arriving[0] = 1.0;
    let mut entered = vec![false; code.handlers.len()];
    for _ in 0..ROUNDS {
        let mut goes_round = false;
        for pc in 0..length {
            let share = std::mem::take(&mut arriving[pc]);
            if share == 0.0 {
                continue;
            }
            total[pc] += share;
            let mut send = |to: usize, odds: f32| {
                arriving[to] += (share * odds).max(f32::MIN_POSITIVE);
                goes_round |= to <= pc;
            };
            if matches!(code.instructions[pc], Instruction::Invoke(..) | Instruction::Throw) {
                for (handler, is_entered) in code.handlers.iter().zip(&mut entered).filter(|it| it.0.covers(pc as u32))
                {
                    let target = handler.target as usize;
                    if !std::mem::replace(is_entered, true) && flow.is_none_or(|flow| flow.is_reached[target]) {
                        send(target, RARE);
                    }
                }
            }
            let ways = flow.map_or(GOES_ON | JUMPS, |flow| flow.ways[pc]);
            match (&handlers::successors(code, pc)[..], flow.and_then(|flow| flow.events.get(&pc))) {
                (_, Some(Event::Fails(_, Some(handler)))) => send(*handler, 1.0),
                (&[next], _) => send(next, 1.0),
                (&[next, target], _) if code.instructions[pc].target().is_some() => {
                    let odds = match (ways, body.can_return[next], body.can_return[target]) {
                        (GOES_ON, ..) => [1.0, 0.0],
                        (JUMPS, ..) => [0.0, 1.0],
                        _ if ways & RARELY_GOES_ON != 0 => [UNSET, 1.0],
                        _ if ways & RARELY_JUMPS != 0 => [1.0, UNSET],
                        (_, false, true) => [RARE, 1.0],
                        (_, true, false) => [1.0, RARE],
                        _ => [0.5, 0.5],
                    };
                    for (to, odds) in [next, target].into_iter().zip(odds).filter(|(_, odds)| *odds > 0.0) {
                        send(to, odds);
                    }
                }
                (targets, _) => targets.iter().for_each(|&target| send(target, 1.0 / targets.len() as f32)),
            }
        }
        if !goes_round {
            break;
        }
    }
    total
}

struct Collector<'r, 'a> {
    runner: &'r mut Runner<'a>,
    body: &'r Body<'r>,
    effects: Vec<Effect>,
    /// Where in `effects` each deed is.
    known: FxHashMap<Deed, usize>,
    /// The instruction at hand, and the doubt that it is reached.
    pc: usize,
    doubt: Doubt,
}

pub(super) fn of(runner: &mut Runner<'_>, method: &Method) -> Vec<Effect> {
    let Some(body) = Body::of(&mut runner.resolver, method) else { return Vec::new() };
    let flow = runner.flow(&body);
    let known = FxHashMap::with_capacity_and_hasher(body.code.instructions.len() / 4, Default::default());
    let mut collector = Collector { runner, body: &body, effects: Vec::new(), known, pc: 0, doubt: 0 };
    for (pc, odds) in odds(&body, flow.as_ref()).into_iter().enumerate() {
        if odds == 0.0 {
            // Dead code still tells what the library can do without.
            if let Some(Err(problem)) = body.target(pc) {
                (collector.pc, collector.doubt) = (pc, GUARDED);
                collector.add(Deed::Fail(problem.clone()), 0);
            }
            continue;
        }
        (collector.pc, collector.doubt) = (pc, if odds >= 1.0 { 0 } else { (-odds.log2() * BRANCH as f32) as Doubt });
        collector.instruction(flow.as_ref());
    }
    collector.effects
}

impl Collector<'_, '_> {
    fn add(&mut self, deed: Deed, extra: Doubt) {
        let (body, pc) = (self.body, self.pc);
        let shield = match &deed {
            _ if body.code.handlers.is_empty() => 0,
            Deed::Fail(problem) => body.guard(pc, problem.error).map_or(0, |_| GUARDED),
            _ => {
                let guard = ["NoClassDefFoundError", "NoSuchMethodError", "NoSuchFieldError"]
                    .iter()
                    .find_map(|it| body.guard(pc, it));
                guard.map_or(0, |handler| if body.is_broad(handler) { SHIELDED } else { GUARDED })
            }
        };
        let is_tolerant = body.guard(pc, "ClassNotFoundException").is_some();
        let effect = Effect { deed, doubt: self.doubt + extra + shield, bci: body.code.bcis[pc], is_tolerant };
        match self.known.get(&effect.deed) {
            Some(&at) if effect.doubt < self.effects[at].doubt => self.effects[at] = effect,
            Some(_) => {}
            None => {
                self.known.insert(effect.deed.clone(), self.effects.len());
                self.effects.push(effect);
            }
        }
    }

    fn instruction(&mut self, flow: Option<&Flow>) {
        let (body, pc) = (self.body, self.pc);
        match flow.and_then(|flow| flow.events.get(&pc)) {
            Some(Event::Fails(problem, _)) if problem.is_guess => return,
            Some(Event::Fails(problem, _)) => return self.add(Deed::Fail(problem.clone()), 0),
            Some(Event::Finds(name)) => self.named(name, BRANCH),
            Some(Event::LooksUp(service)) => {
                let needs_one = flow.is_some_and(|flow| flow.demands.contains(&pc));
                self.add(Deed::LookUp { service: words::dotted(service), is_direct: true, needs_one }, 0);
            }
            None => {}
        }
        match (body.code.instructions[pc], body.target(pc).zip(body.reference(pc))) {
            (Instruction::Ldc(_), Some((Ok(Target::Class(class)), _))) => {
                self.service(class);
                if class != body.method.class() {
                    self.named(class.name(), NAMED);
                }
            }
            (_, Some((resolution, (_, how)))) => self.follow(resolution, how, 0),
            (Instruction::InvokeDynamic(index), _) => {
                let bootstrap = body.pool().dynamic(index).ok().and_then(|it| body.file.bootstrap_method(it.bootstrap));
                for (position, constant) in
                    bootstrap.into_iter().flat_map(|it| [it.method_handle].into_iter().chain(it.arguments)).enumerate()
                {
                    // A lambda's body counts as called.
                    self.handle(constant, if position == 0 { 0 } else { BRANCH });
                }
            }
            (Instruction::Ldc(_), _) if let Some(text) = body.text(pc) => self.text(text),
            (Instruction::Ldc(index), _) => self.handle(index, BRANCH),
            _ => {}
        }
    }

    fn handle(&mut self, index: u16, extra: Doubt) {
        let Ok(Constant::MethodHandle { kind, reference }) = self.body.pool().get(index) else { return };
        let how = match kind {
            reference_kind::GET_STATIC | reference_kind::PUT_STATIC => Use::Field { is_static: true },
            reference_kind::GET_FIELD | reference_kind::PUT_FIELD => Use::Field { is_static: false },
            reference_kind::INVOKE_STATIC => Use::Call(InvokeKind::Static),
            reference_kind::INVOKE_VIRTUAL | reference_kind::INVOKE_INTERFACE => Use::Call(InvokeKind::Virtual),
            _ => Use::Call(InvokeKind::Special),
        };
        let resolution = self.runner.resolver.resolve(self.body.method.class(), reference, how);
        if let (Ok(Target::Method(class, _)), reference_kind::NEW_INVOKE_SPECIAL) = (&resolution, kind) {
            self.follow(&Ok(Target::Class(class.clone())), Use::New, extra);
        }
        self.follow(&resolution, how, if resolution.is_ok() { extra } else { 0 });
    }

    fn follow(&mut self, resolution: &Resolution, how: Use, extra: Doubt) {
        let deed = match (resolution, how) {
            (Err(problem), _) => Deed::Fail(problem.clone()),
            (Ok(Target::Method(class, method)), Use::Call(InvokeKind::Static)) if is_jdk(class) => {
                if (class.name(), method.name()) == (b"java/sql/DriverManager", b"getConnection") {
                    self.add(Deed::LookUp { service: DRIVER.into(), is_direct: false, needs_one: true }, 0);
                }
                // The JDK's factories look their implementations up.
                return self.service(class);
            }
            (Ok(Target::Class(class) | Target::Method(class, _)), _) if is_jdk(class) => return,
            (Ok(Target::Class(class)), Use::New) => Deed::Instantiate(class.clone()),
            (Ok(Target::Field(field)), Use::Field { is_static: true }) if !is_jdk(field.class()) => {
                Deed::Initialize(field.class().clone())
            }
            (Ok(Target::Method(_, method)), Use::Call(InvokeKind::Static | InvokeKind::Special)) => {
                Deed::Enter(method.clone())
            }
            (Ok(Target::Method(_, method)), _) if method.access() & access::PRIVATE != 0 => Deed::Enter(method.clone()),
            (Ok(Target::Method(class, method)), _) => Deed::Call(class.clone(), method.clone()),
            _ => return,
        };
        self.add(deed, extra);
    }

    /// Code that holds a service's class may well hand it to a `ServiceLoader`.
    fn service(&mut self, class: &Class) {
        if self.runner.resolver.universe.index.services.contains_key(class.name()) {
            self.add(Deed::LookUp { service: class.external_name(), is_direct: false, needs_one: false }, BRANCH);
        }
    }

    fn text(&mut self, text: &[u8]) {
        let index = self.runner.resolver.universe.index;
        if let Some(service) = text.strip_prefix(b"META-INF/services/") {
            self.add(Deed::LookUp { service: words::text(service), is_direct: false, needs_one: false }, BRANCH);
        } else if is_class_name(text.strip_suffix(b".class").unwrap_or(text), false) {
            let name = slashed(text.strip_suffix(b".class").unwrap_or(text));
            match index.has(&name) {
                true => self.named(&name, if self.body.can_load_by_name() { NAMED } else { 2 * NAMED }),
                false if self.body.names_class(&name) => self.add(Deed::Probe(words::dotted(&name)), 0),
                false => {}
            }
        }
    }

    /// Reflection may make an instance of the class, and call the methods that this method has the names of.
    fn named(&mut self, name: &[u8], extra: Doubt) {
        if name.starts_with(b"[") {
            return;
        }
        let class = match self.runner.resolver.class(name) {
            Ok(class) if is_jdk(&class) => return,
            Ok(class) => class,
            Err(problem) => return self.add(Deed::Fail(problem), extra),
        };
        const NEAR: usize = 40;
        let body = self.body;
        let texts: Vec<_> = (self.pc..body.code.instructions.len()).take(NEAR).filter_map(|pc| body.text(pc)).collect();
        for method in class.methods().filter(|method| texts.contains(&method.name())) {
            self.add(Deed::Enter(method), extra);
        }
        self.add(Deed::Reflect(class), extra);
    }
}
