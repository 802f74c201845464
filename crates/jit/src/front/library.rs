//! Calls of the kernels that stand in for library methods.

use super::intrinsics::{Outcome, USUAL};
use super::{Builder, MALFORMED, mem_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Method};
use crate::leaves::Kernel;

impl Builder<'_, '_> {
    pub(super) fn library_kernel(&mut self, method: Method, args: &[Value]) -> Outcome {
        let Some(kernel) = Kernel::of(method) else { return Ok(None) };
        let mut args = Args::from_slice(args);
        if let (b"implMultiplyToLen", [_, x_len, _, y_len, product]) = (method.name(), &mut args[..]) {
            if self.has_failed() {
                return Ok(None);
            }
            let length = self.editor.binary(Binary::Add, *x_len, *y_len);
            *product = self.ints_for(*product, length)?.ok_or(MALFORMED)?;
        }
        // What a kernel wrote before it refused must not be seen by instructions that the interpreter repeats.
        let forget_checkpoint =
            |this: &mut Self| this.checkpoint = this.checkpoint.filter(|_| kernel.effect() == Effect::Vm);
        forget_checkpoint(self);
        let answer = self.editor.emit(Node::new(Op::Leaf(Leaf::Kernel(kernel)), Ty::Long, &args));
        let refused = Relation::Lt.of(answer, self.editor.graph.long(0));
        let result = match method.return_type() {
            BasicType::Void => None,
            BasicType::Reference => args.iter().copied().rfind(|&arg| self.editor.graph[arg].ty == Ty::Ref),
            narrow => {
                let node = Node::new(Op::Unary(Unary::Convert), Ty::Int, &[answer]);
                Some(self.editor.emit(node)).inspect(|&value| self.editor.refine(value, Stamp::loaded(mem_of(narrow))))
            }
        };
        let result = if self.has_failed() {
            self.if_else((refused, 1.0 - USUAL), |this| this.call_directly(method, &args), |_| Ok(result))?
        } else {
            self.guard(!refused, Reason::Check).map(|()| result)?
        };
        forget_checkpoint(self);
        Ok(result.or(Some(answer)))
    }

    /// `given` if it is an array of at least that length, or else a new one.
    fn ints_for(&mut self, given: Value, length: Value) -> Outcome {
        let ints = self.knowledge.primitive_array(BasicType::Int);
        let allocate = |this: &mut Self| this.new_array(ints, length).map(Some);
        let is_null = (self.editor.is_zero(given), 0.5);
        self.if_else(is_null, allocate, |this| {
            let is_short = (Relation::Lt.of(this.editor.length(given), length), 0.1);
            this.if_else(is_short, allocate, |_| Ok(Some(given)))
        })
    }
}
