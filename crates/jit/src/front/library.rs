//! Library methods that are written in Java, but that a leaf function does faster.
//!
//! A leaf checks its arguments. If it refuses them it has changed nothing, and the Java method runs and throws.

use jvm_runtime::{BasicType, MethodRef, vm};

use super::Builder;
use super::intrinsics::{Outcome, USUAL};
use crate::ir::*;

impl Builder<'_> {
    pub(super) fn library_kernel(&mut self, method: MethodRef, args: &[Value]) -> Outcome {
        let class = method.class();
        let (leaf, operands, result): (Leaf, Args, Value) = match (class.name(), method.name(), args) {
            (b"java/lang/System", b"arraycopy", _) => (Leaf::CopyArray, args.into(), args[0]),
            (
                name @ (b"sun/security/provider/SHA2" | b"sun/security/provider/SHA5"),
                b"implCompress0",
                &[digest, input, offset],
            ) => {
                let Some(state) = class.declared_field(b"state") else { return Ok(None) };
                let leaf = if name.ends_with(b"2") { Leaf::Sha256 } else { Leaf::Sha512 };
                (leaf, [self.load_field(digest, state), input, offset][..].into(), digest)
            }
            (b"java/math/BigInteger", b"implMultiplyToLen", &[x, x_len, y, y_len, given]) if !self.has_failed() => {
                let length = self.editor.binary(Binary::Add, x_len, y_len);
                let Some(product) = self.ints_for(given, length)? else { return Ok(None) };
                (Leaf::Multiply, [x, x_len, y, y_len, product][..].into(), product)
            }
            (b"java/math/BigInteger", b"implSquareToLen", &[x, len, product, _]) => {
                (Leaf::Multiply, [x, len, x, len, product][..].into(), product)
            }
            (b"java/math/BigInteger", b"implMontgomeryMultiply", &[_, _, _, _, _, product]) => {
                (Leaf::Montgomery, args.into(), product)
            }
            (b"java/math/BigInteger", b"implMontgomerySquare", &[a, _, _, _, product]) => {
                (Leaf::Montgomery, [&[a], args].concat().into(), product)
            }
            _ => return Ok(None),
        };
        let done = self.side_effect(Node::new(Op::Leaf(leaf), Ty::Int, &operands));
        let refused = (self.editor.is_zero(done), 1.0 - USUAL);
        let returns = Some(result).filter(|_| method.return_type() != BasicType::Void);
        Ok(self.if_else(refused, |this| this.call_directly(method, args), |_| Ok(returns))?.or(Some(result)))
    }

    /// `given` if it is an array of at least that length, or else a new one.
    fn ints_for(&mut self, given: Value, length: Value) -> Outcome {
        let allocate = |this: &mut Self| this.new_array(vm().primitive_array_class(BasicType::Int), length).map(Some);
        let is_null = (self.editor.is_zero(given), 0.5);
        self.if_else(is_null, allocate, |this| {
            let is_short = (Relation::Lt.of(this.editor.length(given), length), 0.1);
            this.if_else(is_short, allocate, |_| Ok(Some(given)))
        })
    }
}
