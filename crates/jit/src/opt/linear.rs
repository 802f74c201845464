//! Values that change by the same amount in each iteration of a loop.

use smallvec::SmallVec;

use crate::ir::*;

const MAX_DEPTH: u32 = 8;
/// With these limits, and counters and terms of at most [`MAX_MAGNITUDE`], an exact value fits a `long`.
const MAX_FACTOR: i64 = 1 << 10;
const MAX_TERMS: usize = 8;
pub(super) const MAX_MAGNITUDE: i64 = 1 << 48;

/// `scale * counter + constant + factor * term + ...`, with invariant terms. The value that is computed with wrapping is
/// this one if it fits its type, and so do the `widened` parts.
#[derive(Clone, Default)]
pub(super) struct Linear {
    pub(super) scale: i64,
    pub(super) constant: i64,
    pub(super) terms: SmallVec<[(Value, i64); 2]>,
    /// The `int`s that have become `long`s on the way.
    pub(super) widened: Vec<Linear>,
}

impl Linear {
    pub(super) fn counter() -> Linear {
        Linear { scale: 1, ..Linear::default() }
    }

    pub(super) fn constant(constant: i64) -> Linear {
        Linear { constant, ..Linear::default() }
    }

    pub(super) fn invariant(graph: &Graph, value: Value) -> Linear {
        let small = |value| graph.as_const(value).filter(|constant| constant.unsigned_abs() <= i32::MAX as u64);
        let node = &graph[value];
        if let Some(constant) = small(value) {
            return Linear::constant(constant);
        }
        if node.op == Op::Binary(Binary::Add)
            && let Some(constant) = small(node.args[1])
        {
            let sum = Linear { terms: [(node.args[0], 1)].into_iter().collect(), ..Linear::constant(constant) };
            let ((low, high), (min, max)) = (sum.range(graph), Stamp::of(node.ty).range());
            if low >= min.into() && high <= max.into() {
                return sum;
            }
        }
        Linear { terms: [(value, 1)].into_iter().collect(), ..Linear::default() }
    }

    /// The least and the greatest value of the invariant part.
    pub(super) fn range(&self, graph: &Graph) -> (i128, i128) {
        self.terms.iter().fold((self.constant.into(), self.constant.into()), |(least, greatest), &(term, factor)| {
            let (low, high) = graph[term].stamp.range();
            let [a, b] = [low, high].map(|end| i128::from(end) * i128::from(factor));
            (least + a.min(b), greatest + a.max(b))
        })
    }

    /// The value when the counter is this one.
    pub(super) fn at(&self, counter: &Linear) -> Linear {
        Linear { scale: 0, widened: Vec::new(), ..self.clone() }.plus(counter.clone().times(self.scale))
    }

    /// `leaf` knows the counter and the invariant values.
    pub(super) fn of(graph: &Graph, value: Value, leaf: &dyn Fn(Value) -> Option<Linear>) -> Option<Linear> {
        Linear::at_depth(graph, value, leaf, 0)
    }

    fn at_depth(graph: &Graph, value: Value, leaf: &dyn Fn(Value) -> Option<Linear>, depth: u32) -> Option<Linear> {
        let node = Some(&graph[value]).filter(|node| node.ty.is_integer() && depth < MAX_DEPTH)?;
        if let Some(known) = leaf(value) {
            return Some(known);
        }
        let operand = |index: usize| Linear::at_depth(graph, node.args[index], leaf, depth + 1);
        let result = match (node.op, node.args.get(1).and_then(|&right| graph.as_const(right))) {
            (Op::Binary(Binary::Add), _) => operand(0)?.plus(operand(1)?),
            (Op::Binary(Binary::Sub), _) => operand(0)?.minus(operand(1)?),
            (Op::Binary(Binary::Shl), Some(by @ 0..=10)) => operand(0)?.times(1 << by),
            (Op::Binary(Binary::Mul), Some(by)) if (-MAX_FACTOR..=MAX_FACTOR).contains(&by) => operand(0)?.times(by),
            (Op::Unary(Unary::Neg), _) => operand(0)?.times(-1),
            (Op::Unary(Unary::Convert), _) => {
                let mut linear = operand(0)?;
                if node.ty == Ty::Long && graph[node.args[0]].op != Op::Param {
                    linear.widened.push(Linear { widened: Vec::new(), ..linear.clone() });
                }
                linear
            }
            _ => return None,
        };
        let factors_fit = result.terms.iter().map(|term| term.1).chain([result.scale]).all(|it| it.abs() <= MAX_FACTOR);
        (factors_fit && result.terms.len() <= MAX_TERMS && result.constant.abs() <= MAX_MAGNITUDE).then_some(result)
    }

    pub(super) fn plus(mut self, other: Linear) -> Linear {
        for (term, factor) in other.terms {
            match self.terms.iter_mut().find(|own| own.0 == term) {
                Some(own) => own.1 += factor,
                None => self.terms.push((term, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.terms.sort_unstable();
        self.widened.extend(other.widened);
        Linear { scale: self.scale + other.scale, constant: self.constant + other.constant, ..self }
    }

    pub(super) fn minus(self, other: Linear) -> Linear {
        self.plus(other.times(-1))
    }

    pub(super) fn times(mut self, by: i64) -> Linear {
        self.terms.iter_mut().for_each(|term| term.1 *= by);
        Linear { scale: self.scale * by, constant: self.constant * by, ..self }
    }
}
