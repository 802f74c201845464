//! Calls, polls, and the return barrier that follows both.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, ExtFuncData, ExternalName, InstBuilder, Signature, SourceLoc};
use cranelift_codegen::isa::CallConv;
use jvm_runtime::code::{DeoptPoint, DeoptReason as Cause, Scope};
use jvm_runtime::meta::Trap;
use jvm_runtime::{Method, Thread};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Target;
use super::lower::{Lowering, Operands, TRUSTED, block_args, word_type};
use crate::ir::*;

/// A convention, and the types of the arguments and of the result.
type CallType = (CallConv, SmallVec<[clif::Type; 8]>, Option<clif::Type>);

#[derive(Default)]
pub(super) struct Calls {
    pub(super) targets: Vec<Target>,
    pub(super) sites: Vec<LoweredSite>,
    pub(super) scopes: Vec<Scope>,
    scope_of: FxHashMap<SiteId, u32>,
    signatures: FxHashMap<CallType, clif::SigRef>,
    functions: FxHashMap<(Target, clif::SigRef), clif::FuncRef>,
}

/// A call at which the thread may be stopped.
pub(super) struct LoweredSite {
    pub(super) scope: Option<u32>,
    pub(super) slots: Vec<u32>,
    pub(super) view: Option<DeoptPoint>,
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, node: &Node, args: &[clif::Value]) -> Option<clif::Value> {
        let args: Operands = args.iter().map(|&arg| self.as_word(arg)).collect();
        let returns = (node.ty != Ty::Void).then(|| word_type(node.ty));
        let slots = self.spill_references();
        // The lengths of a multi-array are in the buffer.
        let view = if matches!(node.op, Op::Runtime(Helper::NewMultiArray, _)) { None } else { self.view(node) };
        let (call, on_throw) = match node.op {
            Op::Runtime(helper, on_throw) => (self.call_target(Target::Helper(helper), &args, returns), on_throw),
            Op::Call(on_throw) => {
                let signature = self.signature(CallConv::SystemV, &args, returns);
                let entry = self.builder.ins().load(I64, TRUSTED, args[0], Method::ENTRY_OFFSET as i32);
                (self.builder.ins().call_indirect(signature, entry, &args), on_throw)
            }
            op => unreachable!("{op:?} is not a call"),
        };
        self.record_site(call, Some(node.site), slots, view);
        let word = self.builder.inst_results(call).first().copied();
        self.check_return_barrier(node, on_throw, word);
        word.map(|word| self.word_as(node.ty, word))
    }

    /// Code that assumes nothing is never invalidated. Its calls have no state, and the barrier means an exception.
    fn check_return_barrier(&mut self, node: &Node, on_throw: OnThrow, result: Option<clif::Value>) {
        let result = result.map(|word| (node.ty, word));
        let fired = self.is_past(Thread::RETURN_BARRIER_OFFSET);
        let target = match (on_throw, node.state) {
            (OnThrow::Return, None) => self.unwind_pad(),
            (OnThrow::Return, Some(state)) => self.pad(state, Cause::Barrier, result, true),
            (OnThrow::Deoptimise, state) => {
                let site = self.graph[node.site];
                let cause = Cause::Trap { method: site.method.get(), pc: site.pc, trap: Trap::Other };
                self.pad(state.expect("a call that may deoptimise has a state"), cause, result, false)
            }
            (OnThrow::Catch, None) => self.edge_to(self.graph[self.block].successors[1]),
            (OnThrow::Catch, Some(state)) => {
                let (check, next) = (self.cold_block(), self.new_block());
                self.builder.ins().brif(fired, check, &[], next, &[]);
                self.builder.switch_to_block(check);
                let invalid = self.is_past(Thread::DEOPT_BARRIER_OFFSET);
                let pad = self.pad(state, Cause::Barrier, result, false);
                let handler = self.edge_to(self.graph[self.block].successors[1]);
                self.builder.ins().brif(invalid, pad, &[], handler, &[]);
                return self.builder.switch_to_block(next);
            }
        };
        self.leave_if(fired, target);
    }

    /// Whether this frame is at or above the barrier that the thread keeps at `offset`.
    pub(super) fn is_past(&mut self, offset: usize) -> clif::Value {
        let frame = self.builder.ins().get_frame_pointer(I64);
        let barrier = self.load_thread(offset);
        self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, frame, barrier)
    }

    pub(super) fn call_leaf(&mut self, leaf: Leaf, ty: Ty, args: &[clif::Value]) -> Option<clif::Value> {
        let returns = (ty != Ty::Void).then(|| super::lower::clif_type(ty));
        self.has_published = true;
        let call = self.call_target(Target::Leaf(leaf), args, returns);
        self.builder.inst_results(call).first().copied()
    }

    /// Calls a helper that neither collects nor throws, without disturbing any register.
    pub(super) fn call_cold_leaf(&mut self, helper: Helper, args: &[clif::Value]) -> clif::Value {
        self.call_target(Target::ColdHelper(helper), args, None);
        self.load_thread(Thread::HELPER_RESULT_OFFSET)
    }

    pub(super) fn poll(&mut self, node: &Node, poll: Poll) {
        let slow = self.cold_block();
        let limit = self.load_thread(Thread::STACK_LIMIT_OFFSET);
        let fired = if poll == Poll::Entry {
            let stack = self.builder.ins().get_stack_pointer(I64);
            self.builder.ins().icmp(IntCC::UnsignedLessThan, stack, limit)
        } else {
            // A request to stop raises the limit above every address.
            self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, limit, 0)
        };
        self.leave_if(fired, slow);
        let helper = if poll == Poll::Entry { Helper::StackCheck } else { Helper::Poll };
        self.rejoin(node, slow, None, |_| (helper, Operands::new()));
    }

    /// Ends a fast path, fills the block `slow` with a call that may collect, and goes on where the two meet. With a
    /// `result`, the helper gives the slow path's, and zero from it means that the interpreter must try instead.
    pub(super) fn rejoin(
        &mut self,
        node: &Node,
        slow: clif::Block,
        result: Option<clif::Value>,
        helper: impl FnOnce(&mut Self) -> (Helper, Operands),
    ) -> Option<clif::Value> {
        let done = self.new_block();
        let (demands, numbers) = self.plan_rejoin(matches!(node.op, Op::Poll(_)));
        let mut passed = self.satisfy(&demands);
        passed.extend(result);
        self.builder.ins().jump(done, &block_args(&passed));

        self.builder.switch_to_block(slow);
        let slots = self.spill_references();
        let view = self.view(node);
        let (helper, args) = helper(self);
        let call = self.call_target(Target::ColdHelper(helper), &args, None);
        self.record_site(call, Some(node.site), slots, view);
        let throws = matches!(node.op, Op::Poll(Poll::Entry | Poll::Loop { covered: false, .. }));
        let result = result.map(|_| self.load_thread(Thread::HELPER_RESULT_OFFSET));
        if node.state.is_some() || throws {
            let mut fired = self.is_past(Thread::RETURN_BARRIER_OFFSET);
            if let Some(result) = result {
                let failed = self.builder.ins().icmp_imm_u(IntCC::Equal, result, 0);
                fired = self.builder.ins().bor(fired, failed);
            }
            let pad = match node.state {
                Some(state) => self.pad(state, Cause::Barrier, None, throws),
                None => self.unwind_pad(),
            };
            self.leave_if(fired, pad);
        }
        let mut passed = self.satisfy(&demands);
        passed.extend(result);
        self.builder.ins().jump(done, &block_args(&passed));

        self.locations = self.locations_at(done, &demands, &numbers);
        let result = result.map(|_| self.builder.append_block_param(done, I64));
        self.builder.switch_to_block(done);
        result
    }

    pub(super) fn take_exception(&mut self) -> clif::Value {
        let exception = self.load_thread(Thread::EXCEPTION_OFFSET);
        let (none, barrier) = (self.word(0), self.load_thread(Thread::DEOPT_BARRIER_OFFSET));
        self.store_thread(Thread::EXCEPTION_OFFSET, none);
        self.store_thread(Thread::RETURN_BARRIER_OFFSET, barrier);
        exception
    }

    pub(super) fn raise(&mut self, exception: clif::Value) {
        let barrier = self.word(0);
        self.store_thread(Thread::EXCEPTION_OFFSET, exception);
        self.store_thread(Thread::RETURN_BARRIER_OFFSET, barrier);
    }

    pub(super) fn load_thread(&mut self, offset: usize) -> clif::Value {
        let thread = self.builder.ins().get_pinned_reg(I64);
        self.builder.ins().load(I64, TRUSTED, thread, offset as i32)
    }

    pub(super) fn store_thread(&mut self, offset: usize, value: clif::Value) {
        let thread = self.builder.ins().get_pinned_reg(I64);
        self.builder.ins().store(TRUSTED, value, thread, offset as i32);
    }

    pub(super) fn call_target(
        &mut self,
        target: Target,
        args: &[clif::Value],
        returns: Option<clif::Type>,
    ) -> clif::Inst {
        let convention = if let Target::ColdHelper(_) = target { CallConv::PreserveAll } else { CallConv::SystemV };
        let signature = self.signature(convention, args, returns);
        let function = self.import(target, signature);
        self.builder.ins().call(function, args)
    }

    /// A word that is filled in when the code is installed.
    pub(super) fn address_of(&mut self, target: Target) -> clif::Value {
        let signature = self.signature(CallConv::SystemV, &[], None);
        let function = self.import(target, signature);
        self.builder.ins().func_addr(I64, function)
    }

    fn import(&mut self, target: Target, signature: clif::SigRef) -> clif::FuncRef {
        *self.calls.functions.entry((target, signature)).or_insert_with(|| {
            self.calls.targets.push(target);
            let name = clif::UserExternalName::new(0, self.calls.targets.len() as u32 - 1);
            let name = ExternalName::User(self.builder.func.declare_imported_user_function(name));
            let colocated = matches!(target, Target::Routine(_));
            self.builder.import_function(ExtFuncData { name, signature, colocated, patchable: false })
        })
    }

    fn signature(&mut self, call_conv: CallConv, args: &[clif::Value], returns: Option<clif::Type>) -> clif::SigRef {
        let key = (call_conv, args.iter().map(|&arg| self.type_of(arg)).collect(), returns);
        *self.calls.signatures.entry(key).or_insert_with_key(|(_, params, _)| {
            let params = params.iter().copied().map(AbiParam::new).collect();
            let returns = returns.map(AbiParam::new).into_iter().collect();
            self.builder.import_signature(Signature { params, returns, call_conv })
        })
    }

    pub(super) fn record_site(
        &mut self,
        call: clif::Inst,
        site: Option<SiteId>,
        slots: Vec<u32>,
        view: Option<DeoptPoint>,
    ) {
        self.builder.func.set_srcloc(call, SourceLoc::new(self.calls.sites.len() as u32));
        let scope = site.map(|site| self.calls.scope(self.graph, site));
        self.calls.sites.push(LoweredSite { scope, slots, view });
    }
}

impl Calls {
    fn scope(&mut self, graph: &Graph, id: SiteId) -> u32 {
        if let Some(&scope) = self.scope_of.get(&id) {
            return scope;
        }
        let scope = self.describe(graph, id);
        self.scopes.push(scope);
        *self.scope_of.entry(id).or_insert(self.scopes.len() as u32 - 1)
    }

    /// It lists the site's callers, but not the site.
    pub(super) fn describe(&mut self, graph: &Graph, id: SiteId) -> Scope {
        let site = graph[id];
        Scope { method: site.method.get(), bci: site.bci, caller: site.caller.map(|caller| self.scope(graph, caller)) }
    }
}
