//! The front end: reads bytecode into IR, inlining and folding as it goes.
//!
//! It learns about the VM only through [`Knowledge`], and runs without ever reaching a safepoint.
//!
//! A guard does not resume at its own instruction but at the *checkpoint*: the first state taken since the last side
//! effect. The interpreter repeats what lies between. So guards share states and pads, and a small inlined method
//! usually needs no state at all.

mod blocks;
mod bytecodes;
mod calls;
mod exceptions;
mod flow;
mod inlining;
mod intrinsics;
mod library;
mod linkage;
mod numbers;
mod objects;
mod unsafe_access;
mod vector_api;
mod vector_boxes;

use std::collections::BTreeMap;
use std::rc::Rc;

use jvm_classfile::bytecode::Kind;
use jvm_classfile::descriptor;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Bailout;
use crate::analysis::Dominators;
use crate::ir::*;
use crate::knowledge::{self, BasicType, Knowledge, Method, Pc, Profile, Trap};
use crate::opt::{Decision, Editor};
use crate::symbols::Hierarchy;
use blocks::{Exit, Header};
use flow::{Flow, LiveLocals};

/// Why the builder leaves the instruction that it is reading.
enum Stop {
    /// The path has ended, or has moved on to another block.
    Ended,
    Bailout(Bailout),
}

type Step<T = ()> = Result<T, Stop>;

const MALFORMED: Stop = Stop::Bailout(Bailout::Malformed);

struct Builder<'a, 't> {
    editor: Editor<'a>,
    knowledge: &'a mut Knowledge<'t>,
    flows: FxHashMap<Method, Option<Rc<Flow>>>,
    /// The method being read, and before it those that it is inlined into.
    scopes: Vec<Scope>,
    frame: Frame,
    checkpoint: Option<Checkpoint>,
    /// What constructors stored in the trusted final fields of new objects, and where.
    final_fields: FxHashMap<(Value, u32), (Block, Value)>,
    /// Likewise, the objects that they stored in other final fields.
    likely_fields: FxHashMap<(Value, u32), (Block, Value)>,
    /// The vector in each object of the Vector API that has been made.
    unboxed: FxHashMap<Value, Value>,
    /// Whether there is anything yet that escape analysis could remove.
    has_allocated: bool,
    /// Whether a call has been left that only a draft does not inline.
    is_draft: bool,
    /// Whether a loop has been met that runs too often for a draft.
    has_long_loop: bool,
    /// For constant arrays from `@Stable` fields, how many dimensions are stable.
    stable_arrays: FxHashMap<Value, usize>,
    /// The values of `MethodHandleImpl.profileBoolean`, with how often each was false and true.
    profiled_booleans: FxHashMap<Value, [u32; 2]>,
}

struct Scope {
    method: Method,
    flow: Rc<Flow>,
    /// The caller's state during the call.
    caller: Option<StateId>,
    lock: Option<Value>,
    /// The IR block in which the method starts.
    entry: Block,
    /// The bytecode block and the instruction being read.
    block: Block,
    pc: Pc,
    site: Option<SiteId>,
    /// The paths that wait at bytecode blocks, by the blocks' positions.
    waiting: BTreeMap<u32, Vec<(Exit, Frame)>>,
    headers: FxHashMap<Block, Header>,
    returns: Vec<Exit>,
    throws: Vec<Exit>,
}

#[derive(Clone, Default)]
struct Frame {
    locals: Vec<Option<Value>>,
    /// One entry for each value, even a wide one.
    stack: Vec<Value>,
    /// What the current instruction has popped, in that order.
    popped: SmallVec<[Value; 4]>,
}

#[derive(Clone, Copy, PartialEq)]
struct Checkpoint {
    state: StateId,
    /// Values from this one on were made after the checkpoint.
    first_new: Value,
}

pub(crate) fn build(knowledge: &mut Knowledge<'_>) -> Result<Graph, Bailout> {
    let (method, _) = knowledge.entry();
    let mut graph = Graph::default();
    graph.keeps_locks = knowledge.is_debuggable();
    graph.add_block(1.0);
    graph.result = type_of(method.return_type());
    let mut builder = Builder {
        editor: Editor::new(graph, Dominators::default(), &Hierarchy),
        knowledge,
        flows: FxHashMap::default(),
        scopes: Vec::new(),
        frame: Frame::default(),
        checkpoint: None,
        final_fields: FxHashMap::default(),
        likely_fields: FxHashMap::default(),
        unboxed: FxHashMap::default(),
        has_allocated: false,
        is_draft: false,
        has_long_loop: false,
        stable_arrays: FxHashMap::default(),
        profiled_booleans: FxHashMap::default(),
    };
    match builder.build_root() {
        Err(Stop::Bailout(bailout)) => Err(bailout),
        _ => {
            builder.count_calls_of_draft();
            for method in builder.flows.keys().chain([&method]) {
                method.save_profile();
            }
            Ok(builder.editor.graph)
        }
    }
}

fn type_of(basic: BasicType) -> Ty {
    Kind::of(basic).map_or(Ty::Void, type_of_kind)
}

fn type_of_kind(kind: Kind) -> Ty {
    match kind {
        Kind::Int => Ty::Int,
        Kind::Long => Ty::Long,
        Kind::Float => Ty::Float,
        Kind::Double => Ty::Double,
        Kind::Ref => Ty::Ref,
    }
}

fn mem_of(basic: BasicType) -> Mem {
    match basic {
        BasicType::Boolean => Mem::U8,
        BasicType::Byte => Mem::I8,
        BasicType::Char => Mem::U16,
        BasicType::Short => Mem::I16,
        BasicType::Long => Mem::I64,
        BasicType::Float => Mem::F32,
        BasicType::Double => Mem::F64,
        BasicType::Reference => Mem::Ref,
        _ => Mem::I32,
    }
}

/// Lets the builder go on with other paths when one has ended.
fn survive<T>(step: Step<T>) -> Step<Option<T>> {
    match step {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Ended) => Ok(None),
        Err(bailout) => Err(bailout),
    }
}

impl Builder<'_, '_> {
    fn build_root(&mut self) -> Step {
        let (method, osr_pc) = self.knowledge.entry();
        let flow = Rc::new(Flow::new(method, osr_pc).map_err(Stop::Bailout)?);
        self.editor.graph.add_param(Graph::ENTRY, Ty::Long, Stamp::of(Ty::Long));
        self.push_scope(method, flow, None);
        match osr_pc {
            Some(pc) => self.enter_loop(pc)?,
            None => self.enter_method()?,
        }
        let scope = self.read_scope(osr_pc.unwrap_or(0))?;
        for exit in scope.returns {
            let result = exit.value.map(|value| value.0);
            self.editor.graph.terminate(exit.block, Node::new(Op::Return, Ty::Void, result.as_slice()), &[]);
        }
        let exception = self.join(scope.throws)?.ok_or(MALFORMED)?;
        self.editor.emit(Node::new(Op::Raise, Ty::Void, &[exception]));
        Err(self.end(Node::new(Op::Return, Ty::Void, &[])))
    }

    fn enter_method(&mut self) -> Step {
        let method = self.scope().method;
        let graph = &mut self.editor.graph;
        let types = method.argument_types().iter().map(|&basic| type_of(basic));
        let args: Args = types.map(|ty| graph.add_param(Graph::ENTRY, ty, Stamp::of(ty))).collect();
        let declared = &args[usize::from(!method.is_static())..];
        for (&arg, descriptor) in declared.iter().zip(descriptor::parameters(method.descriptor())) {
            self.editor.graph[arg].stamp = self.declared_stamp(descriptor);
        }
        if !method.is_static() {
            self.editor.graph[args[0]].stamp = self.receiver_stamp(method);
        }
        let site = self.site();
        let (locals, objects) = Default::default();
        let state =
            FrameState { parent: None, site, resume: Resume::Entry, locals, stack: args.clone(), lock: None, objects };
        let state = self.editor.graph.add_state(state);
        self.editor.emit(Node::new(Op::Poll(Poll::Entry), Ty::Void, &[]).with_state(state, site));
        self.enter_kernel(method, &args)?;
        self.start_method(&args)
    }

    /// The interpreter's locals are in a buffer. The reads that follow tell their types.
    fn enter_loop(&mut self, pc: Pc) -> Step {
        let (method, flow) = (self.scope().method, self.scope().flow.clone());
        let buffer = self.editor.graph.add_param(Graph::ENTRY, Ty::Long, Stamp::of(Ty::Long));
        let mut read = |index: usize, mem| self.editor.load(Access::plain(Place::Vm(8 * index as i32), mem), &[buffer]);
        let kinds = [
            (Kind::Int, Mem::I32),
            (Kind::Long, Mem::I64),
            (Kind::Float, Mem::F32),
            (Kind::Double, Mem::F64),
            (Kind::Ref, Mem::Root),
        ];
        for (kind, mem) in kinds {
            for index in LiveLocals::new(method, &flow.code, |read| read == kind).map_err(Stop::Bailout)?.at(pc) {
                self.frame.locals[index] = Some(read(index, mem));
            }
        }
        let lock = method.is_synchronized().then(|| read(flow.code.max_locals.into(), Mem::Root));
        self.scope_mut().lock = lock;
        Ok(())
    }

    fn receiver_stamp(&mut self, method: Method) -> Stamp {
        Stamp::instance(self.knowledge.class_id(method.class()), true, &Hierarchy)
    }

    /// Puts the arguments in the locals, and takes a synchronized method's lock.
    fn start_method(&mut self, args: &[Value]) -> Step {
        let mut index = 0;
        for &arg in args {
            *self.frame.locals.get_mut(index).ok_or(MALFORMED)? = Some(arg);
            index += 1 + usize::from(self.editor.graph[arg].ty.is_wide());
        }
        let method = self.scope().method;
        if method.is_synchronized() {
            let object = if method.is_static() { self.mirror(method.class()) } else { args[0] };
            self.scope_mut().lock = Some(object);
            self.lock(object);
        }
        Ok(())
    }

    fn push_scope(&mut self, method: Method, flow: Rc<Flow>, caller: Option<StateId>) -> Frame {
        let frame = Frame { locals: vec![None; flow.code.max_locals.into()], ..Frame::default() };
        self.knowledge.method_id(method);
        self.scopes.push(Scope {
            method,
            flow,
            caller,
            lock: None,
            entry: self.editor.block,
            block: Block(0),
            pc: 0,
            site: None,
            waiting: BTreeMap::new(),
            headers: FxHashMap::default(),
            returns: Vec::new(),
            throws: Vec::new(),
        });
        std::mem::replace(&mut self.frame, frame)
    }

    fn scope(&self) -> &Scope {
        self.scopes.last().expect("a method is being read")
    }

    fn scope_mut(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a method is being read")
    }

    fn move_to(&mut self, pc: Pc) {
        let scope = self.scope_mut();
        (scope.pc, scope.site) = (pc, None);
        self.frame.popped.clear();
    }

    fn push(&mut self, value: Value) {
        self.frame.stack.push(value);
    }

    fn pop(&mut self, ty: Ty) -> Step<Value> {
        let value = self.frame.stack.pop().filter(|&value| self.editor.graph[value].ty == ty).ok_or(MALFORMED)?;
        self.frame.popped.push(value);
        Ok(value)
    }

    fn frequency(&self) -> f32 {
        self.editor.graph[self.editor.block].frequency
    }

    /// The current instruction.
    fn site(&mut self) -> SiteId {
        let Scope { method, pc, caller, site, ref flow, .. } = *self.scope();
        let bci = flow.code.bcis[pc as usize];
        let site = site.unwrap_or_else(|| {
            let caller = caller.map(|state| self.editor.graph[state].site);
            self.editor.graph.add_site(Site { method: self.knowledge.method_id(method), pc, bci, caller })
        });
        *self.scope_mut().site.insert(site)
    }

    /// The state before the current instruction, or after it has taken its operands.
    fn state(&mut self, resume: Resume) -> StateId {
        let site = self.site();
        let (scope, frame) = (self.scope(), &self.frame);
        let locals =
            scope.flow.live.at(scope.pc).filter_map(|index| Some((index as u16, frame.locals[index]?))).collect();
        let operands = frame.popped.iter().rev().filter(|_| resume == Resume::At);
        let stack = frame.stack.iter().chain(operands).copied().collect();
        let state =
            FrameState { parent: scope.caller, site, resume, locals, stack, lock: scope.lock, objects: Vec::new() };
        self.editor.graph.add_state(state)
    }

    /// Gives `node` the checkpoint to deoptimise to.
    fn resumable(&mut self, node: Node) -> Node {
        let checkpoint = self.checkpoint.unwrap_or_else(|| Checkpoint {
            state: self.state(Resume::At),
            first_new: Value(self.editor.graph.nodes.len() as u32),
        });
        self.checkpoint = Some(checkpoint);
        node.with_state(checkpoint.state, self.site())
    }

    /// Appends a node that must not be repeated.
    fn side_effect(&mut self, node: Node) -> Value {
        self.checkpoint = None;
        self.editor.emit(node)
    }

    fn guard(&mut self, condition: Condition, reason: Reason) -> Step {
        match self.editor.decide(condition) {
            Decision::Known(true) => Ok(()),
            Decision::Known(false) => Err(self.deoptimise(reason)),
            Decision::Open(condition) => {
                let guard =
                    self.resumable(Node::new(Op::Guard(condition.test, reason), Ty::Void, &[condition.a, condition.b]));
                self.editor.emit(guard);
                self.editor.assume(condition);
                Ok(())
            }
        }
    }

    fn deoptimise(&mut self, reason: Reason) -> Stop {
        if reason == Reason::Unresolved {
            // Resuming here, and not at the checkpoint, makes sure that the interpreter resolves the constant.
            self.checkpoint = None;
        }
        let node = self.resumable(Node::new(Op::Deoptimise(reason), Ty::Void, &[]));
        self.end(node)
    }

    /// Ends the path with a terminator that has no successor.
    fn end(&mut self, node: Node) -> Stop {
        self.editor.graph.terminate(self.editor.block, node, &[]);
        Stop::Ended
    }

    fn profile(&self) -> Option<&Profile> {
        self.scope().method.profile()
    }

    fn profile_site(&self) -> Option<&knowledge::Site> {
        self.profile()?.site(self.scope().pc)
    }

    fn has_trapped(&self, trap: Trap) -> bool {
        self.scope().has_trapped(self.scope().pc, trap)
    }

    /// Whether a guess of a kind that has not failed at the current instruction may be made.
    fn may_speculate(&self, trap: Trap) -> bool {
        self.knowledge.prunes() && !self.has_trapped(trap)
    }

    /// Whether what the current instruction has not done so far may be assumed never to happen.
    fn may_prune(&self) -> bool {
        self.knowledge.prunes() && self.scope().method.is_profiled() && !self.has_trapped(Trap::Unreached)
    }
}

impl Scope {
    fn has_trapped(&self, pc: Pc, trap: Trap) -> bool {
        self.method.profile().is_some_and(|profile| profile.has_trapped(pc, trap))
    }
}
