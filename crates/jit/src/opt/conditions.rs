//! Decides conditions from stamps and from the checks that dominate them.

use super::Editor;
use crate::ir::*;

pub(crate) enum Decision {
    Known(bool),
    /// The condition in its simplest form.
    Open(Condition),
}

impl Editor<'_> {
    /// What is known about `value` in the current block.
    pub(crate) fn stamp(&self, value: Value) -> Stamp {
        self.stamps.recall(&value, self.block, &self.dominators).unwrap_or(self.graph[value].stamp)
    }

    fn range(&self, value: Value) -> (i64, i64) {
        let node = &self.graph[value];
        if node.ty.is_integer() && !node.op.is_constant() { self.stamp(value) } else { node.stamp }.range()
    }

    /// Records that `value` has `stamp` from here on.
    pub(crate) fn refine(&mut self, value: Value, stamp: Stamp) {
        let old = self.stamp(value);
        let new = old.and(stamp, self.types);
        if new != old && !self.graph[value].op.is_constant() {
            self.stamps.add(value, self.block, new);
        }
    }

    pub(crate) fn decide(&mut self, mut condition: Condition) -> Decision {
        while let Some(simpler) = self.rewrite(condition) {
            condition = simpler;
        }
        let Condition { test, a, b } = condition;
        match self.evaluate(test.relation, a, b).or_else(|| self.outcome(test.relation, a, b)) {
            Some(holds) => Decision::Known(holds != test.negated),
            None => Decision::Open(condition),
        }
    }

    /// Records that a condition from [`Editor::decide`] holds from here on.
    pub(crate) fn assume(&mut self, Condition { test, a, b }: Condition) {
        let holds = !test.negated;
        self.outcomes.add((test.relation, a, b), self.block, holds);
        if self.graph[a].ty.is_float() {
            return;
        }
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a), self.range(b));
        let class = self.graph.as_class(b);
        let object = (self.graph[a].op == Op::ClassOf).then(|| self.graph[a].args[0]);
        match (test.relation, holds, object, class) {
            (Relation::Eq, true, Some(object), Some(class)) => self.refine(object, Stamp::exactly(class)),
            (Relation::Subtype, true, Some(object), Some(class)) => {
                self.refine(object, Stamp::instance(class, true, self.types));
            }
            (Relation::InstanceOf, true, _, Some(class)) => self.refine(a, Stamp::instance(class, true, self.types)),
            (Relation::Castable, true, _, Some(class)) => self.refine(a, Stamp::instance(class, false, self.types)),
            (Relation::Eq, false, ..) if self.graph[a].ty == Ty::Ref && self.graph.as_const(b).is_some() => {
                self.refine(a, Stamp::NON_NULL);
            }
            (Relation::Eq, true, ..) if self.graph[a].ty.is_integer() => self.refine(a, Stamp::Range(b_low, b_high)),
            (Relation::Eq, false, ..) if b_low == b_high && a_low == b_low => {
                self.refine(a, Stamp::Range(a_low.saturating_add(1), a_high));
            }
            (Relation::Lt, true, ..) => {
                self.refine(a, Stamp::Range(a_low, b_high.saturating_sub(1)));
                self.refine(b, Stamp::Range(a_low.saturating_add(1), b_high));
            }
            (Relation::Lt, false, ..) => {
                self.refine(a, Stamp::Range(b_low, a_high));
                self.refine(b, Stamp::Range(b_low, a_high));
            }
            (Relation::Below, true, ..) if b_low >= 0 => {
                self.refine(a, Stamp::Range(0, b_high - 1));
                self.refine(b, Stamp::Range(a_low.max(0).saturating_add(1), b_high));
                self.outcomes.add((Relation::Lt, a, b), self.block, true);
            }
            _ => {}
        }
    }

    fn outcome(&self, relation: Relation, a: Value, b: Value) -> Option<bool> {
        self.outcomes.recall(&(relation, a, b), self.block, &self.dominators)
    }

    /// One step towards the simplest form.
    fn rewrite(&mut self, condition: Condition) -> Option<Condition> {
        let Condition { test, a, b } = condition;
        let (left, right) = (self.graph[a].op, self.graph[b].op);
        let class = self.graph.as_class(b);
        let simpler = match (test.relation, left, right) {
            (Relation::Eq, ..) if (left.is_constant(), a) > (right.is_constant(), b) => Relation::Eq.of(b, a),
            (Relation::Eq, Op::Test(inner), Op::Const(bit @ (0 | 1))) => {
                inner.on(&self.graph[a].args).negated_if(bit == 0)
            }
            (Relation::Eq, Op::Binary(Binary::Rem), Op::Const(rest @ 0..))
                if self.graph[a].ty.is_integer()
                    && let Some(by @ 1..) = self.graph.as_const(self.graph[a].args[1])
                    && by.count_ones() == 1 =>
            {
                let sign = if rest == 0 { 0 } else { Stamp::of(self.graph[a].ty).range().0 };
                Relation::Eq.of(self.binary_const(Binary::And, self.graph[a].args[0], sign | (by - 1)), b)
            }
            (Relation::Eq, Op::Compare(_), Op::Const(0)) => {
                Relation::Eq.of(self.graph[a].args[0], self.graph[a].args[1])
            }
            (Relation::Lt, Op::Compare(unordered), Op::Const(0)) => {
                self.less(self.graph[a].args[0], self.graph[a].args[1], unordered < 0)
            }
            (Relation::Lt, Op::Const(0), Op::Compare(unordered)) => {
                self.less(self.graph[b].args[1], self.graph[b].args[0], unordered > 0)
            }
            (Relation::InstanceOf | Relation::Castable, ..) if self.stamp(a).reference().non_null => {
                if self.evaluate(test.relation, a, b).or_else(|| self.outcome(test.relation, a, b)).is_some() {
                    return None;
                }
                Relation::Subtype.of(self.class_of(a), b)
            }
            (Relation::InstanceOf, ..) if class.is_some_and(|class| self.instance_of(a, class) == Some(true)) => {
                !self.is_zero(a)
            }
            (Relation::Subtype, ..) if class.is_some_and(|class| self.types.is_final(class)) => Relation::Eq.of(a, b),
            _ => return None,
        };
        Some(simpler.negated_if(test.negated))
    }

    fn less(&self, a: Value, b: Value, or_unordered: bool) -> Condition {
        if or_unordered && self.graph[a].ty.is_float() { !Relation::Le.of(b, a) } else { Relation::Lt.of(a, b) }
    }

    /// Whether `object`, unless it is null, is an instance of `class`.
    fn instance_of(&self, object: Value, class: ClassId) -> Option<bool> {
        let stamp = self.stamp(object).reference();
        let known = stamp.class?;
        if self.types.is_subtype(known, class) {
            return Some(true);
        }
        (stamp.exact || self.types.are_disjoint(known, class)).then_some(false)
    }

    fn evaluate(&self, relation: Relation, a: Value, b: Value) -> Option<bool> {
        let (left, right) = (&self.graph[a], &self.graph[b]);
        if left.ty.is_float() {
            let number = |value| Some(super::fold::to_double(left.ty, self.graph.as_const(value)?));
            let (x, y) = (number(a)?, number(b)?);
            return Some(match relation {
                Relation::Eq => x == y,
                Relation::Lt => x < y,
                _ => x <= y,
            });
        }
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a), self.range(b));
        match (relation, left.op, right.op) {
            (Relation::Overflows(op), ..) => {
                let ((low, high), (min, max)) = (
                    super::fold::binary_range(op, left.ty, (a_low, a_high), (b_low, b_high))?,
                    Stamp::of(left.ty).range(),
                );
                (low >= min.into() && high <= max.into()).then_some(false)
            }
            (Relation::Eq | Relation::Subtype, ..) if a == b => Some(true),
            (Relation::Lt | Relation::Below, ..) if a == b => Some(false),
            (Relation::Eq, ..) if left.op.is_constant() && right.op.is_constant() => Some(false),
            (Relation::Eq, Op::ClassOf, Op::Class(class)) => {
                let stamp = self.stamp(left.args[0]).reference();
                let known = stamp.class?;
                if stamp.exact { Some(known == class) } else { (!self.types.is_subtype(class, known)).then_some(false) }
            }
            (Relation::Eq, ..) if left.ty == Ty::Ref => self.are_distinct(a, b).then_some(false),
            (Relation::Eq, ..) if a_high < b_low || b_high < a_low => Some(false),
            (Relation::Eq, ..) => (a_low == a_high && b_low == b_high).then_some(true),
            (Relation::Lt, ..) if a_high < b_low => Some(true),
            (Relation::Lt, ..) => (a_low >= b_high || self.outcome(relation, b, a) == Some(true)).then_some(false),
            (Relation::Below, ..) if a_low >= 0 && b_low >= 0 && a_low >= b_high => Some(false),
            (Relation::Below, ..) if a_low >= 0 && a_high < b_low => Some(true),
            (Relation::Below, ..) if a_low >= 0 && self.outcome(Relation::Lt, a, b) == Some(true) => Some(true),
            (Relation::Below, Op::Binary(Binary::UnsignedRem), _) if left.args[1] == b => Some(true),
            (Relation::Below, ..) => (b_low > 0 && self.is_masked_by(a, b)).then_some(true),
            (Relation::InstanceOf | Relation::Castable, Op::Const(_), _) => Some(relation == Relation::Castable),
            (Relation::InstanceOf | Relation::Castable, _, Op::Class(class)) => {
                let holds = self.instance_of(a, class)?;
                (holds == (relation == Relation::Castable) || self.stamp(a).reference().non_null).then_some(holds)
            }
            (Relation::Subtype, Op::Class(sub), Op::Class(sup)) => Some(self.types.is_subtype(sub, sup)),
            (Relation::Subtype, Op::ClassOf, Op::Class(class)) => self.instance_of(left.args[0], class),
            _ => None,
        }
    }

    /// Whether `index` is `x & (length - 1)`, as in hash tables.
    fn is_masked_by(&self, index: Value, length: Value) -> bool {
        let is_mask = |&mask: &Value| {
            let mask = &self.graph[mask];
            mask.op == Op::Binary(Binary::Add)
                && mask.args[0] == length
                && self.graph.as_const(mask.args[1]) == Some(-1)
        };
        self.graph[index].op == Op::Binary(Binary::And) && self.graph[index].args.iter().any(is_mask)
    }

    fn are_distinct(&self, a: Value, b: Value) -> bool {
        let (x, y) = (self.stamp(a).reference(), self.stamp(b).reference());
        let is_new = |value: Value| self.graph[value].op.is_new();
        match self.graph[b].op {
            Op::Const(_) => x.non_null,
            op if is_new(a) && (is_new(b) || op.is_constant()) => true,
            _ => x.exact && y.exact && x.class != y.class && (x.non_null || y.non_null),
        }
    }
}
