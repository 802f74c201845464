//! What reads headers and the thread, allocation, and locks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use jvm_heap::encoding::object_alignment;
use jvm_heap::layout::*;
use jvm_runtime::{Thread, thread};

use super::lower::{Lowering, TRUSTED};
use crate::ir::*;

impl Lowering<'_> {
    pub(super) fn read(&mut self, node: &Node, args: &[clif::Value]) -> clif::Value {
        match node.op {
            Op::Length => self.builder.ins().load(I32, TRUSTED, args[0], LENGTH_OFFSET as i32),
            Op::ClassOf => self.class_of(args[0]),
            Op::Thread => self.builder.ins().get_pinned_reg(I64),
            Op::Buffer => {
                let first = self.buffer_start;
                self.area_words = self.area_words.max(first + args.len() as u32);
                for (word, &arg) in (first..).zip(args) {
                    self.builder.ins().stack_store(I64, arg, self.area, 8 * word as i32);
                }
                self.builder.ins().stack_addr(I64, self.area, 8 * first as i32)
            }
            Op::Load(access) => self.load(node, access, args),
            op => unreachable!("{op:?} reads nothing"),
        }
    }

    /// Bumps the thread's buffer, which is already zero.
    pub(super) fn allocate(&mut self, value: Value, class: ClassId, array: Option<(Mem, clif::Value)>) -> clif::Value {
        let (node, class, slow) = (&self.graph[value], class.get(), self.cold_block());
        let object = self.load_thread(Thread::TLAB_TOP_OFFSET);
        let end = match (array, node.args.first().and_then(|&length| self.graph.as_const(length))) {
            (None, _) => self.builder.ins().iadd_imm_s(object, class.shape().aligned_size() as i64),
            (_, Some(length)) => self.builder.ins().iadd_imm_s(object, class.shape().array_size(length as u32) as i64),
            (Some((mem, length)), None) => {
                let end = self.indexed(object, length, mem.log2_size());
                let padded = self.builder.ins().iadd_imm_s(end, (ELEMENTS_OFFSET + object_alignment() - 1) as i64);
                self.builder.ins().band_imm_s(padded, -(object_alignment() as i64))
            }
        };
        let limit = self.load_thread(Thread::TLAB_END_OFFSET);
        let full = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, end, limit);
        self.leave_if(full, slow);
        self.store_thread(Thread::TLAB_TOP_OFFSET, end);
        let shape = self.int(class.compact());
        self.builder.ins().store(TRUSTED, shape, object, SHAPE_OFFSET as i32);
        if let Some((_, length)) = array {
            self.builder.ins().store(TRUSTED, length, object, LENGTH_OFFSET as i32);
        }
        let result = self.rejoin(node, slow, Some(object), |this| {
            let length = array.map_or_else(|| this.int(0), |array| array.1);
            (Helper::TryAllocate, [this.word(class.address()), length].into_iter().collect())
        });
        (self.fresh_object, self.has_published) = (Some(value), false);
        result.expect("an allocation has a result")
    }

    /// Takes an unlocked object's lock, or enters again one that is on the lock stack. `runtime::sync` has the rules.
    pub(super) fn lock(&mut self, node: &Node, object: clif::Value) {
        let (held, search, push, slow) = (self.new_block(), self.new_block(), self.new_block(), self.cold_block());
        let [place, entry] = [search, push].map(|block| self.builder.append_block_param(block, I64));
        let [top, last] = [thread::LOCK_TOP_OFFSET, thread::LOCK_LAST_OFFSET].map(|offset| self.load_thread(offset));
        let full = self.builder.ins().icmp(IntCC::Equal, top, last);
        self.leave_if(full, slow);
        // A wider load would have to wait for the byte that the last exit stored.
        let mark = self.builder.ins().load(I8, TRUSTED, object, MARK_OFFSET as i32);
        let bits = self.builder.ins().band_imm_u(mark, i64::from(LOCK_MASK));
        self.leave_if(bits, held);
        let locked = self.builder.ins().bor_imm_u(mark, i64::from(LOCKED));
        let seen = self.builder.ins().atomic_cas(TRUSTED, object, mark, locked);
        let raced = self.builder.ins().icmp(IntCC::NotEqual, seen, mark);
        self.builder.ins().brif(raced, slow, &[], push, &[object.into()]);

        self.builder.switch_to_block(held);
        let again = self.builder.ins().bor_imm_u(object, thread::RECURSIVE as i64);
        self.builder.ins().jump(search, &[top.into()]);

        self.builder.switch_to_block(search);
        let seen = self.builder.ins().load(I64, TRUSTED, place, 0);
        let is_bottom = self.builder.ins().icmp_imm_u(IntCC::Equal, seen, 0);
        self.leave_if(is_bottom, slow);
        let seen = self.builder.ins().bor_imm_u(seen, thread::RECURSIVE as i64);
        let other = self.builder.ins().icmp(IntCC::NotEqual, seen, again);
        let below = self.builder.ins().iadd_imm_s(place, -8);
        self.builder.ins().brif(other, search, &[below.into()], push, &[again.into()]);

        self.builder.switch_to_block(push);
        self.builder.ins().store(TRUSTED, entry, top, 8);
        self.move_lock_top(top, 8);
        self.rejoin(node, slow, None, |_| (Helper::MonitorEnter, [object].into_iter().collect()));
    }

    pub(super) fn unlock(&mut self, node: &Node, object: clif::Value) {
        let (nested, wake, slow, done) = (self.new_block(), self.cold_block(), self.cold_block(), self.new_block());
        let top = self.load_thread(thread::LOCK_TOP_OFFSET);
        let newest = self.builder.ins().load(I64, TRUSTED, top, 0);
        let other = self.builder.ins().icmp(IntCC::NotEqual, object, newest);
        self.leave_if(other, nested);
        self.move_lock_top(top, -8);
        let mark = self.builder.ins().load(I8, TRUSTED, object, MARK_OFFSET as i32);
        let unlocked = self.builder.ins().bxor_imm_u(mark, i64::from(LOCKED));
        self.store_in_order(Order::Release, unlocked, object, MARK_OFFSET as i32);
        let flags = self.builder.ins().load(I8, TRUSTED, object, (CONTENDED_BIT / 8) as i32);
        let contended = self.builder.ins().band_imm_u(flags, 1 << (CONTENDED_BIT % 8));
        self.builder.ins().brif(contended, wake, &[], done, &[]);

        self.builder.switch_to_block(wake);
        self.call_cold_leaf(Helper::WakeContender, &[object]);
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(nested);
        let again = self.builder.ins().bor_imm_u(object, thread::RECURSIVE as i64);
        let other = self.builder.ins().icmp(IntCC::NotEqual, newest, again);
        self.leave_if(other, slow);
        self.move_lock_top(top, -8);
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(slow);
        let owned = self.call_cold_leaf(Helper::TryMonitorExit, &[object]);
        let not_owned = if node.state.is_some() { self.trap_pad(node, Reason::Check) } else { done };
        self.builder.ins().brif(owned, done, &[], not_owned, &[]);
        self.builder.switch_to_block(done);
    }

    fn move_lock_top(&mut self, top: clif::Value, bytes: i64) {
        let top = self.builder.ins().iadd_imm_s(top, bytes);
        self.store_thread(thread::LOCK_TOP_OFFSET, top);
    }
}
