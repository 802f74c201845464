//! Comparisons, subtype checks, and the lookup of interface methods.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use jvm_runtime::meta::SubtypeTest;
use jvm_runtime::{Class, ClassRef, meta};
use jvm_sys::processor::ORDERS_ACCESSES;

use super::lower::{Lowering, TRUSTED, clif_type};
use crate::ir::*;

/// Where to go if a test holds, and if it does not.
type Targets = [clif::Block; 2];

impl Lowering<'_> {
    /// Ends the current block with the test of `node`. `likely` says which outcome to lay out next.
    pub(super) fn branch(&mut self, node: &Node, args: &[clif::Value], mut targets: Targets, mut likely: bool) {
        let test = node.op.test().expect("the node has a test");
        if test.negated {
            targets.reverse();
            likely = !likely;
        }
        let class = match test.relation {
            Relation::Subtype => args[0],
            Relation::InstanceOf | Relation::Castable => {
                let is_null = self.builder.ins().icmp_imm_u(IntCC::Equal, args[0], 0);
                self.leave_if(is_null, targets[usize::from(test.relation == Relation::InstanceOf)]);
                self.class_of(args[0])
            }
            relation => {
                let flag = self.flag(Test { relation, negated: likely }, args[0], args[1]);
                return self.branch_on(flag, targets, likely);
            }
        };
        match self.graph.as_class(node.args[1]) {
            Some(wanted) => self.check_known_subtype(class, wanted.get(), targets, likely),
            None => self.check_subtype(class, args[1], targets),
        }
    }

    /// `unlikely` is set when the outcome is not the `likely` one.
    fn branch_on(&mut self, unlikely: clif::Value, targets: Targets, likely: bool) {
        self.builder.ins().brif(unlikely, targets[usize::from(likely)], &[], targets[usize::from(!likely)], &[]);
    }

    fn flag(&mut self, test: Test, x: clif::Value, y: clif::Value) -> clif::Value {
        if let Relation::Overflows(op) = test.relation {
            let ins = self.builder.ins();
            let (result, overflows) = match op {
                Binary::Add => ins.sadd_overflow(x, y),
                Binary::Sub => ins.ssub_overflow(x, y),
                _ => ins.smul_overflow(x, y),
            };
            self.checked = Some(((op, x, y), result));
            return if test.negated { self.builder.ins().bxor_imm_u(overflows, 1) } else { overflows };
        }
        if self.type_of(x).is_float() {
            let cc = match test.relation {
                Relation::Eq => FloatCC::Equal,
                Relation::Lt => FloatCC::LessThan,
                _ => FloatCC::LessThanOrEqual,
            };
            return self.builder.ins().fcmp(if test.negated { cc.complement() } else { cc }, x, y);
        }
        let cc = match test.relation {
            Relation::Eq => IntCC::Equal,
            Relation::Lt => IntCC::SignedLessThan,
            _ => IntCC::UnsignedLessThan,
        };
        self.builder.ins().icmp(if test.negated { cc.complement() } else { cc }, x, y)
    }

    /// [`Op::Test`] and [`Op::Select`].
    pub(super) fn choose(&mut self, node: &Node, args: &[clif::Value]) -> clif::Value {
        let test = node.op.test().expect("the node has a test");
        if matches!(test.relation, Relation::Eq | Relation::Lt | Relation::Le | Relation::Below) {
            let flag = self.flag(test, args[0], args[1]);
            return match *args {
                [_, _, x, y] => self.builder.ins().select(flag, x, y),
                _ => self.builder.ins().uextend(I32, flag),
            };
        }
        let (arms, done) = ([self.new_block(), self.new_block()], self.new_block());
        let result = self.builder.append_block_param(done, clif_type(node.ty));
        self.branch(node, args, arms, true);
        for (index, arm) in arms.into_iter().enumerate() {
            self.builder.switch_to_block(arm);
            let value = args.get(2 + index).copied().unwrap_or_else(|| self.int(1 - index as u32));
            self.builder.ins().jump(done, &[value.into()]);
        }
        self.builder.switch_to_block(done);
        result
    }

    fn check_known_subtype(&mut self, class: clif::Value, wanted: ClassRef, targets: Targets, likely: bool) {
        let compact = self.int(wanted.compact());
        let found = match wanted.subtype_test() {
            SubtypeTest::Exact => self.builder.ins().ireduce(I32, class),
            SubtypeTest::Display(depth) => {
                self.builder.ins().load(I32, TRUSTED, class, (meta::DISPLAY_OFFSET + 4 * depth as usize) as i32)
            }
            SubtypeTest::Array => {
                let component = self.builder.ins().load(I64, TRUSTED, class, Class::COMPONENT_OFFSET as i32);
                let no_array = self.builder.ins().icmp_imm_u(IntCC::Equal, component, 0);
                self.leave_if(no_array, targets[1]);
                let wanted = wanted.component().expect("an array class has a component");
                return self.check_known_subtype(component, wanted, targets, likely);
            }
            SubtypeTest::Secondary => {
                let hash = self.int(meta::probe_hash(wanted.compact()));
                return self.search_secondary(class, hash, compact, targets);
            }
        };
        let unlikely = self.flag(Test { relation: Relation::Eq, negated: likely }, found, compact);
        self.branch_on(unlikely, targets, likely);
    }

    /// The check against a class that is only known when the code runs.
    fn check_subtype(&mut self, class: clif::Value, wanted: clif::Value, targets: Targets) {
        let (secondary, slow) = (self.cold_block(), self.cold_block());
        let compact = self.builder.ins().ireduce(I32, wanted);
        let depth = self.builder.ins().uload32(TRUSTED, wanted, meta::DEPTH_OFFSET as i32);
        let deep = self.builder.ins().icmp_imm_u(IntCC::Equal, depth, meta::DISPLAY_DEPTH as i64);
        self.leave_if(deep, secondary);
        let entry = self.indexed(class, depth, 2);
        let entry = self.builder.ins().load(I32, TRUSTED, entry, meta::DISPLAY_OFFSET as i32);
        let differs = self.builder.ins().icmp(IntCC::NotEqual, entry, compact);
        self.branch_on(differs, targets, true);

        self.builder.switch_to_block(secondary);
        let same = self.builder.ins().icmp(IntCC::Equal, class, wanted);
        self.leave_if(same, targets[0]);
        let product = self.builder.ins().imul_imm_u(compact, i64::from(meta::PROBE_MULTIPLIER));
        let hash = self.builder.ins().ushr_imm_u(product, i64::from(meta::PROBE_SHIFT));
        let component = self.builder.ins().load(I64, TRUSTED, wanted, Class::COMPONENT_OFFSET as i32);
        self.leave_if(component, slow);
        self.search_secondary(class, hash, compact, targets);
        self.builder.switch_to_block(slow);
        self.ask_runtime(class, wanted, targets);
    }

    /// The first probe nearly always decides.
    fn search_secondary(&mut self, class: clif::Value, hash: clif::Value, wanted: clif::Value, targets: Targets) {
        let collided = self.cold_block();
        let previous = self.builder.append_block_param(collided, I32);
        for is_first in [true, false] {
            let (hash, missed) = if is_first {
                (hash, self.following_block())
            } else {
                self.builder.switch_to_block(collided);
                (self.builder.ins().iadd_imm_u(previous, 1), self.cold_block())
            };
            let entry = self.probe_secondary(class, hash);
            let differs = self.builder.ins().icmp(IntCC::NotEqual, entry, wanted);
            self.builder.ins().brif(differs, missed, &[], targets[0], &[]);
            self.builder.switch_to_block(missed);
            self.builder.ins().brif(entry, collided, &[hash.into()], targets[1], &[]);
        }
    }

    fn probe_secondary(&mut self, class: clif::Value, hash: clif::Value) -> clif::Value {
        let table = self.builder.ins().load(I64, TRUSTED, class, meta::SECONDARY_OFFSET as i32);
        let mask = self.builder.ins().load(I32, TRUSTED, class, meta::SECONDARY_MASK_OFFSET as i32);
        let index = self.builder.ins().band(mask, hash);
        let entry = self.indexed(table, index, 2);
        self.builder.ins().load(I32, TRUSTED, entry, 0)
    }

    fn ask_runtime(&mut self, class: clif::Value, wanted: clif::Value, targets: Targets) {
        let answer = self.call_cold_leaf(Helper::IsSubtype, &[class, wanted]);
        self.builder.ins().brif(answer, targets[0], &[], targets[1], &[]);
    }

    pub(super) fn find_interface_method(&mut self, class: clif::Value, method: MethodId) -> clif::Value {
        let address = method.get().address();
        let (missed, done) = (self.cold_block(), self.new_block());
        let selected = self.builder.append_block_param(done, I64);
        let table = self.builder.ins().load(I64, TRUSTED, class, meta::INTERFACE_TABLE_OFFSET as i32);
        let mask = self.builder.ins().load(I32, TRUSTED, table, 0);
        let index = self.builder.ins().band_imm_u(mask, i64::from(meta::probe_hash(method.get().compact())));
        let entry = self.indexed(table, index, 3);
        // Unless loads keep their order, the method must come with its key.
        let both = (!ORDERS_ACCESSES).then(|| self.builder.ins().load(I64, TRUSTED, entry, 8));
        let key = match both {
            Some(both) => self.builder.ins().ireduce(I32, both),
            None => self.builder.ins().load(I32, TRUSTED, entry, 8),
        };
        let differs = self.builder.ins().icmp_imm_u(IntCC::NotEqual, key, i64::from(method.get().compact()));
        self.leave_if(differs, missed);
        let found = match both {
            Some(both) => {
                let high = self.builder.ins().ushr_imm_u(both, 32);
                let compact = self.builder.ins().ireduce(I32, high);
                self.widen(Mem::Record, compact)
            }
            None => self.load_record(entry, 12),
        };
        self.builder.ins().jump(done, &[found.into()]);
        self.builder.switch_to_block(missed);
        let method = self.word(address);
        let found = self.call_cold_leaf(Helper::TrySelect, &[class, method]);
        self.builder.ins().jump(done, &[found.into()]);
        self.builder.switch_to_block(done);
        selected
    }
}
