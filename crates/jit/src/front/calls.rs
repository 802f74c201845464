//! Finds what a call runs: statically, from the class hierarchy, from the profile, or when the code runs.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::descriptor;
use smallvec::SmallVec;

use super::{Builder, MALFORMED, Step, mem_of, type_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Class, Known, Method, MethodKind, Target, Trap, classes_at, layout};

/// Among more than two receiver classes, one with this share of the calls still gets a test of its own.
const MAJOR_SHARE: f32 = 0.3;

/// The method that a call names.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub(super) resolved: Method,
    /// The class or interface that the receiver must be an instance of.
    pub(super) referenced: Class,
}

/// A receiver's class, the method that it selects, and its share of the calls.
type Receiver = (Class, Method, f32);

impl Builder<'_, '_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Step<Option<Value>> {
        if self.may_prune()
            && self.profile_site().is_some_and(|site| site.total() == 0)
            && !self.has_trapped(Trap::Exception)
        {
            return Err(self.deoptimise(Reason::Untaken));
        }
        let caller = self.scope().method;
        let target = self.knowledge.resolved_call(caller, kind, index);
        let (method, referenced) = match self.resolved(target)? {
            Target::Linked { adapter, appendix } => {
                return self.call_linked(adapter, appendix, kind != InvokeKind::Static);
            }
            Target::Direct(method) => (method, None),
            Target::Virtual(method) => {
                (method, self.knowledge.referenced_class(caller, index).or(Some(method.class())))
            }
            Target::Interface { method, referenced } => (method, Some(referenced)),
        };
        let args = self.pop_arguments(method, None)?;
        if kind == InvokeKind::Static {
            self.initialize(method.class())?;
        } else {
            self.check_null(args[0])?;
        }
        if let Some(interface) = self.scope().method.special_receiver(kind, method) {
            let implements = Relation::Subtype.of(self.editor.class_of(args[0]), self.class(interface));
            self.guard(implements, Reason::Check)?;
        }
        match referenced {
            Some(referenced) => self.dispatch(Callee { resolved: method, referenced }, &args, true),
            None => self.call_known(method, &args),
        }
    }

    pub(super) fn invoke_dynamic(&mut self) -> Step<Option<Value>> {
        let target = self.knowledge.resolved_dynamic_call(self.scope().method, self.scope().pc);
        let Target::Linked { adapter, appendix } = self.resolved(target)? else { return Err(MALFORMED) };
        self.call_linked(adapter, appendix, false)
    }

    fn call_linked(&mut self, adapter: Method, appendix: Option<Known>, has_receiver: bool) -> Step<Option<Value>> {
        let appendix = appendix.map(|appendix| self.constant(appendix));
        let args = self.pop_arguments(adapter, appendix)?;
        if has_receiver {
            self.check_null(args[0])?;
        }
        self.call_known(adapter, &args)
    }

    fn pop_arguments(&mut self, method: Method, appendix: Option<Value>) -> Step<Args> {
        let types = method.argument_types().iter().rev().skip(usize::from(appendix.is_some()));
        let mut args = types.map(|&basic| self.pop(type_of(basic))).collect::<Step<Args>>()?;
        args.reverse();
        args.extend(appendix);
        Ok(args)
    }

    /// A virtual or interface call on a receiver that is not null. `profiled` says whether the current instruction's
    /// profile is about this receiver.
    pub(super) fn dispatch(&mut self, callee: Callee, args: &[Value], profiled: bool) -> Step<Option<Value>> {
        if let Some(target) = self.bind(callee, args[0]) {
            return self.call_known(target, args);
        }
        let (likely, complete) = self.likely_classes(callee, profiled);
        let mut exits = Vec::new();
        let mut remaining = 1.0;
        for (index, &(class, target, share)) in likely.iter().enumerate() {
            let is_class = Relation::Eq.of(self.editor.class_of(args[0]), self.class(class));
            let side = if complete && index + 1 == likely.len() {
                let here = Some(self.here());
                self.arm(here, &mut exits, |this| {
                    this.guard(is_class, Reason::Class).and_then(|()| this.call_known(target, args))
                })?;
                None
            } else {
                let fork = self.fork(is_class, (share / remaining).min(0.999));
                remaining = (remaining - share).max(0.001);
                self.arm(fork.yes, &mut exits, |this| this.call_known(target, args))?;
                fork.no
            };
            if self.enter(side).is_err() {
                return self.join(exits);
            }
        }
        let here = Some(self.here());
        self.arm(here, &mut exits, |this| this.call_unknown(callee, args))?;
        self.join(exits)
    }

    /// The one method that the call can run, as long as no class that says otherwise is loaded.
    fn bind(&mut self, Callee { resolved, referenced }: Callee, receiver: Value) -> Option<Method> {
        let stamp = self.editor.stamp(receiver).reference();
        let known = stamp.class.map(Class::of).filter(|class| class.is_subtype_of(referenced));
        if stamp.exact {
            return known?.select(resolved);
        }
        // Verification does not check that a receiver implements an interface.
        let root = known.or((!referenced.is_interface()).then_some(referenced))?;
        if root.is_array() && root.is_final() {
            let stamp = Stamp::exactly(self.knowledge.class_id(root));
            self.editor.refine(receiver, stamp);
        }
        if resolved.is_final() || root.is_array() {
            return Some(resolved);
        }
        if root.is_final() {
            return root.select(resolved);
        }
        if root.is_interface() {
            return None;
        }
        self.knowledge.unique_method(root, resolved)
    }

    /// The receiver classes worth a test, commonest first, and whether any other may deoptimise.
    fn likely_classes(&self, callee: Callee, profiled: bool) -> (SmallVec<[Receiver; 2]>, bool) {
        let target_in = |class: Class| class.select(callee.resolved).filter(|_| class.is_subtype_of(callee.referenced));
        let speculate = self.may_speculate(Trap::Class);
        let Some(site) = self.profile_site().filter(|site| profiled && site.total() > 0) else {
            let only = self
                .knowledge
                .only_implementor(callee.referenced)
                .and_then(|class| Some((class, target_in(class)?, 0.99)));
            return (only.into_iter().collect(), false);
        };
        let share = |count: u32| count as f32 / site.total() as f32;
        let mut likely: SmallVec<[_; 2]> =
            classes_at(site).filter_map(|(class, count)| Some((class, target_in(class)?, share(count)))).collect();
        likely.sort_by(|a, b| b.2.total_cmp(&a.2));
        if site.others() == 0 && speculate && self.may_prune() {
            return (likely, true);
        }
        likely.retain(|&mut (_, target, share)| {
            share >= MAJOR_SHARE && self.is_worth_inlining(self.knowledge.current(target), &[], share)
        });
        (likely, false)
    }

    fn call_unknown(&mut self, Callee { resolved, referenced }: Callee, args: &[Value]) -> Step<Option<Value>> {
        let class = self.editor.class_of(args[0]);
        let (wanted, named) = (self.class(referenced), self.method(resolved));
        let checks = referenced.is_interface() || resolved.class().is_interface();
        if checks && self.has_failed() {
            let selected = self.call_runtime(Helper::Select, Ty::Long, &[class, wanted, named], Resume::At)?;
            return self.call_record(selected, resolved, args);
        }
        let by_table = resolved.class().is_interface() && !resolved.is_private() || resolved.is_dispatched_by_name();
        if referenced.is_interface() && !(by_table && referenced == resolved.class()) {
            self.guard(Relation::Subtype.of(class, wanted), Reason::Check)?;
        }
        let selected = match resolved.vtable_index() {
            _ if by_table => {
                let id = self.knowledge.method_id(resolved);
                let selected = self.editor.emit(Node::new(Op::FindInterfaceMethod(id), Ty::Long, &[class]));
                let missing = self.editor.is_zero(selected);
                self.guard(!missing, Reason::Check)?;
                selected
            }
            Some(index) if !resolved.is_final() => {
                let entry = Place::Fixed((layout::VTABLE + 4 * index as usize) as i32);
                self.editor.load(Access::plain(entry, Mem::Record), &[class])
            }
            _ => return self.call_known(resolved, args),
        };
        if resolved.kind() == MethodKind::Native && resolved.name() == b"hashCode" {
            let inherited = (Relation::Eq.of(selected, named), 0.3);
            return self.if_else(
                inherited,
                |this| this.call_known(resolved, args),
                |this| this.call_record(selected, resolved, args),
            );
        }
        self.call_record(selected, resolved, args)
    }

    /// Runs `method`: as an intrinsic, inlined, or by a call.
    pub(super) fn call_known(&mut self, method: Method, args: &[Value]) -> Step<Option<Value>> {
        if let MethodKind::Linker(linker) = method.kind() {
            return self.link(method, linker, args);
        }
        if self.knowledge.must_call(method) {
            return self.call_directly(method, args);
        }
        if method.is_root_constructor() {
            self.knowledge.note_absorbed(method);
            return self.construct_root(method, args[0]);
        }
        if method.class().is_boot()
            && let Some(result) = self.intrinsic(method, args)?
        {
            self.knowledge.note_absorbed(method);
            return Ok(Some(result).filter(|_| method.return_type() != BasicType::Void));
        }
        let result = match self.flow_to_inline(self.knowledge.current(method), args) {
            Some(flow) => self.inline(self.knowledge.current(method), flow, args)?,
            None => self.call_directly(method, args)?,
        };
        if let (Some(result), &[value]) = (result, args) {
            self.note_box(method, result, value);
        }
        Ok(result)
    }

    pub(super) fn call_directly(&mut self, method: Method, args: &[Value]) -> Step<Option<Value>> {
        let record = self.method(method);
        self.call_record(record, method, args)
    }

    /// Calls the method whose record is `record`, and whose signature is that of `like`.
    pub(super) fn call_record(&mut self, record: Value, like: Method, args: &[Value]) -> Step<Option<Value>> {
        let ty = type_of(like.return_type());
        let stamp = match ty {
            Ty::Int => Stamp::loaded(mem_of(like.return_type())),
            _ => self.declared_stamp(descriptor::return_type(like.descriptor())),
        };
        let node = Node::new(Op::Call(self.on_throw()), ty, &[&[record], args].concat()).with_stamp(stamp);
        Ok(Some(self.call_node(node, Resume::After)?).filter(|_| ty != Ty::Void))
    }

    pub(super) fn method(&mut self, method: Method) -> Value {
        let id = self.knowledge.method_id(method);
        self.editor.graph.intern(Op::Method(id), Ty::Long, Stamp::Range(1, i32::MAX.into()))
    }
}
