//! Checks that throw, calls that may, and finding the handler (JVMS §2.10).

use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::Handler;

use super::{Builder, Scope, Step, Stop, survive};
use crate::ir::*;
use crate::knowledge::{Class, Core, Trap};

/// How often a call or check that has thrown before is expected to throw.
const THROWS: f32 = 0.001;

/// The exception that a failed check throws.
pub(super) enum Failure {
    Null,
    DivisionByZero,
    Index { index: Value, length: Value },
    Cast { object: Value, class: Value },
    Store { value: Value },
    NegativeLength { class: Value, length: Value },
}

impl Scope {
    fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.flow.code.handlers.iter().filter(|handler| handler.covers(self.pc))
    }

    fn has_entered(&self, handler: &Handler) -> bool {
        self.has_trapped(handler.target, Trap::Handler) || self.has_trapped(handler.target, Trap::Unreached)
    }
}

impl Builder<'_, '_> {
    pub(super) fn check_null(&mut self, object: Value) -> Step {
        let is_null = self.editor.is_zero(object);
        self.check(!is_null, Failure::Null)
    }

    /// Whether a check of the current instruction has ever failed.
    pub(super) fn has_failed(&self) -> bool {
        let scope = self.scope();
        let calls =
            matches!(scope.flow.code.instructions[scope.pc as usize], Instruction::Invoke(..) | Instruction::Throw);
        self.has_trapped(Trap::Check) || (!calls && self.has_trapped(Trap::Exception))
    }

    /// Goes on only if `condition` holds. The first failure deoptimises, and later code throws by itself.
    pub(super) fn check(&mut self, condition: Condition, failure: Failure) -> Step {
        if !self.has_failed() {
            return self.guard(condition, Reason::Check);
        }
        let fork = self.fork(condition, 1.0 - THROWS);
        self.arm(fork.no, &mut Vec::new(), |this| {
            if let Some(class) = this.ignored_exception(&failure) {
                this.leave_if_exceptions_are_watched()?;
                let blank = this.new_object(class)?;
                return this.throw(blank).map(|()| None);
            }
            let (helper, args) = match failure {
                Failure::Null => (Helper::ThrowNullPointer, vec![]),
                Failure::DivisionByZero => (Helper::ThrowDivisionByZero, vec![]),
                Failure::Index { index, length } => (Helper::ThrowIndexOutOfBounds, vec![index, length]),
                Failure::Cast { object, class } => (Helper::ThrowClassCast, vec![this.editor.class_of(object), class]),
                Failure::Store { value } => (Helper::ThrowArrayStore, vec![this.editor.class_of(value)]),
                Failure::NegativeLength { class, length } => (Helper::NewArray, vec![class, length]),
            };
            this.call_runtime(helper, Ty::Void, &args, Resume::At)?;
            Err(this.end(Node::new(Op::Unreachable, Ty::Void, &[])))
        })?;
        self.enter(fork.yes)
    }

    /// The interpreter reports an exception to a debugger. One that the runtime throws gets there by the return barrier.
    pub(super) fn leave_if_exceptions_are_watched(&mut self) -> Step {
        let Some((offset, mask)) = self.knowledge.exception_watch() else { return Ok(()) };
        let (thread, mask) = (self.editor.emit(Node::new(Op::Thread, Ty::Long, &[])), self.editor.graph.int(mask));
        let address = self.editor.load(Access::plain(Place::Vm(offset), Mem::I64), &[thread]);
        let interests =
            self.editor.load(Access { place: Place::Vm(0), mem: Mem::U16, order: Order::Acquire }, &[address]);
        let watched = self.editor.binary(Binary::And, interests, mask);
        let is_unwatched = self.editor.is_zero(watched);
        self.guard(is_unwatched, Reason::Watched)
    }

    /// The class of the failure's exception, if the handler that will catch it drops it. Any instance will do then.
    fn ignored_exception(&mut self, failure: &Failure) -> Option<Class> {
        let class = self.knowledge.core(match failure {
            Failure::Null => Core::NullPointer,
            Failure::DivisionByZero => Core::Arithmetic,
            Failure::Index { .. } => Core::IndexOutOfBounds,
            Failure::Cast { .. } => Core::ClassCast,
            Failure::Store { .. } => Core::ArrayStore,
            Failure::NegativeLength { .. } => return None,
        })?;
        for scope in self.scopes.iter().rev() {
            for handler in scope.handlers() {
                if handler.catch_type == 0
                    || class.is_subtype_of(self.knowledge.resolved_class(scope.method, handler.catch_type)?)
                {
                    let is_dropped = match scope.flow.code.instructions[handler.target as usize..] {
                        [Instruction::Store(_, local), _, ..] => {
                            !scope.flow.live.at(handler.target + 1).any(|live| live == local.into())
                        }
                        [Instruction::Pop, ..] => true,
                        _ => false,
                    };
                    return (is_dropped && self.knowledge.is_initialized(class)).then_some(class);
                }
            }
        }
        None
    }

    /// Calls a helper that either finishes the instruction, or may be repeated with it.
    pub(super) fn call_runtime(&mut self, helper: Helper, ty: Ty, args: &[Value], resume: Resume) -> Step<Value> {
        self.call_node(Node::new(Op::Runtime(helper, self.on_throw()), ty, args), resume)
    }

    pub(super) fn call_node(&mut self, node: Node, resume: Resume) -> Step<Value> {
        let catches = matches!(node.op, Op::Call(OnThrow::Catch) | Op::Runtime(_, OnThrow::Catch));
        let node = node.with_state(self.state(resume), self.site());
        let result = self.side_effect(node);
        if catches {
            let sides = self.split(Node::new(Op::Catch, Ty::Void, &[]), &[1.0, THROWS]);
            self.enter(Some(sides[1]))?;
            let exception = self.editor.emit(Node::new(Op::Caught, Ty::Ref, &[]).with_stamp(Stamp::NON_NULL));
            survive(self.throw(exception))?;
            self.enter(Some(sides[0]))?;
        }
        Ok(result)
    }

    /// What a call at the current instruction needs for an exception.
    pub(super) fn on_throw(&self) -> OnThrow {
        if self.scopes.iter().all(|scope| scope.lock.is_none() && scope.handlers().next().is_none()) {
            return OnThrow::Return;
        }
        let expected = !self.knowledge.prunes() || self.has_trapped(Trap::Exception) || self.has_trapped(Trap::Other);
        let entered = |scope: &Scope| scope.handlers().any(|handler| scope.has_entered(handler));
        if expected || self.scopes.iter().any(entered) { OnThrow::Catch } else { OnThrow::Deoptimise }
    }

    /// Sends `exception` to the handlers of the current instruction, and failing those to the caller.
    pub(super) fn throw(&mut self, exception: Value) -> Step {
        let frame = self.frame.clone();
        self.frame.popped.clear();
        let result = self.find_handler(exception);
        self.frame = frame;
        result
    }

    fn find_handler(&mut self, exception: Value) -> Step {
        let handlers: Vec<Handler> = self.scope().handlers().copied().collect();
        for handler in handlers {
            self.frame.stack.clear();
            let matches = match handler.catch_type {
                0 => Relation::Eq.of(exception, exception),
                index => match self.lookup_class(index) {
                    Some(class) => Relation::InstanceOf.of(exception, self.class(class)),
                    None => return Err(self.throw_in_interpreter(exception, Reason::Unresolved, &handler)),
                },
            };
            let fork = self.fork(matches, 0.5);
            self.arm(fork.yes, &mut Vec::new(), |this| {
                if this.knowledge.prunes() && !this.scope().has_entered(&handler) {
                    return Err(this.throw_in_interpreter(exception, Reason::Untaken, &handler));
                }
                this.push(exception);
                Err(this.go_to(handler.target))
            })?;
            self.enter(fork.no)?;
        }
        if let Some(object) = self.scope().lock {
            self.side_effect(Node::new(Op::Unlock, Ty::Void, &[object]));
        }
        let exit = self.exit(Some(exception));
        self.scope_mut().throws.push(exit);
        Err(Stop::Ended)
    }

    /// Deoptimises with the exception pending, and blames the handler.
    fn throw_in_interpreter(&mut self, exception: Value, reason: Reason, handler: &Handler) -> Stop {
        self.side_effect(Node::new(Op::Raise, Ty::Void, &[exception]));
        let (state, site) = (self.state(Resume::At), self.site());
        let blamed = self.editor.graph.add_site(Site { pc: handler.target, ..self.editor.graph[site] });
        self.end(Node::new(Op::Deoptimise(reason), Ty::Void, &[]).with_state(state, blamed))
    }
}
