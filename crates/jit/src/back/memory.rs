//! Loads, stores, barriers, allocation and thin locks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder};
use jvm_heap::layout::*;
use jvm_runtime::{Thread, monitor};

use super::lower::{Lowering, TRUSTED, clif_type};
use crate::ir::*;

const LOCK_ENTRIES: i32 = monitor::LOCK_ENTRIES_OFFSET as i32;

impl Lowering<'_> {
    pub(super) fn read(&mut self, node: &Node, args: &[clif::Value]) -> clif::Value {
        match node.op {
            Op::Length => self.builder.ins().load(I32, TRUSTED, args[0], LENGTH_OFFSET as i32),
            Op::ClassOf => self.builder.ins().uload32(TRUSTED, args[0], SHAPE_OFFSET as i32),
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

    /// Cranelift keeps accesses in order, and so does x86-64 except for a load after a store. So ordered accesses
    /// need nothing more than plain ones.
    fn load(&mut self, node: &Node, access: Access, args: &[clif::Value]) -> clif::Value {
        let (base, offset) = self.address(node, access, args);
        let ins = self.builder.ins();
        match access.mem {
            Mem::I8 => ins.sload8(I32, TRUSTED, base, offset),
            Mem::U8 => ins.uload8(I32, TRUSTED, base, offset),
            Mem::I16 => ins.sload16(I32, TRUSTED, base, offset),
            Mem::U16 => ins.uload16(I32, TRUSTED, base, offset),
            Mem::U32 => ins.uload32(TRUSTED, base, offset),
            Mem::Ref => {
                let narrow = ins.uload32(TRUSTED, base, offset);
                self.builder.ins().ishl_imm_u(narrow, i64::from(REF_SHIFT))
            }
            mem => ins.load(clif_type(mem.ty()), TRUSTED, base, offset),
        }
    }

    pub(super) fn store(&mut self, node: &Node, access: Access, args: &[clif::Value]) {
        let (base, offset) = self.address(node, access, args);
        let value = self.narrow(access.mem, node.args[access.operands()], args[access.operands()]);
        self.builder.ins().store(TRUSTED, value, base, offset);
        self.mark_card(node, access, base, offset);
    }

    pub(super) fn atomic(&mut self, node: &Node, access: Access, update: Update, args: &[clif::Value]) -> clif::Value {
        let (base, offset) = self.address(node, access, args);
        let address = self.builder.ins().iadd_imm_s(base, i64::from(offset));
        let operand = self.narrow(access.mem, node.args[args.len() - 1], args[args.len() - 1]);
        let ty = self.type_of(operand);
        let previous = match update {
            Update::Exchange => self.builder.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, operand),
            Update::Add => self.builder.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Add, address, operand),
            Update::CompareExchange => {
                let expected = self.narrow(access.mem, node.args[args.len() - 2], args[args.len() - 2]);
                self.builder.ins().atomic_cas(TRUSTED, address, expected, operand)
            }
        };
        self.mark_card(node, access, base, offset);
        match access.mem {
            Mem::I8 | Mem::I16 => self.builder.ins().sextend(I32, previous),
            Mem::U8 | Mem::U16 => self.builder.ins().uextend(I32, previous),
            Mem::Ref => {
                let wide = self.builder.ins().uextend(I64, previous);
                self.builder.ins().ishl_imm_u(wide, i64::from(REF_SHIFT))
            }
            _ => previous,
        }
    }

    /// A locked instruction on the stack is several times as fast as `mfence`.
    pub(super) fn full_fence(&mut self) {
        self.area_words = self.area_words.max(1);
        let (address, zero) = (self.builder.ins().stack_addr(I64, self.area, 0), self.int(0));
        self.builder.ins().atomic_rmw(I32, TRUSTED, AtomicRmwOp::Add, address, zero);
    }

    /// The value in the form that memory holds.
    fn narrow(&mut self, mem: Mem, source: Value, value: clif::Value) -> clif::Value {
        match mem {
            Mem::I8 | Mem::U8 => self.builder.ins().ireduce(I8, value),
            Mem::I16 | Mem::U16 => self.builder.ins().ireduce(I16, value),
            Mem::Ref if self.graph.as_const(source).is_some() => self.int(0),
            Mem::Ref => {
                let shifted = self.builder.ins().ushr_imm_u(value, i64::from(REF_SHIFT));
                self.builder.ins().ireduce(I32, shifted)
            }
            _ => value,
        }
    }

    pub(super) fn address(&mut self, node: &Node, access: Access, args: &[clif::Value]) -> (clif::Value, i32) {
        let shift = access.mem.log2_size();
        match access.place {
            Place::Field(_, offset) => (args[0], offset as i32),
            Place::Fixed(offset) | Place::Vm(offset) => (args[0], offset),
            Place::Raw => (self.builder.ins().iadd(args[0], args[1]), 0),
            Place::Element => match self.graph.as_const(node.args[1]) {
                Some(index @ 0..0x100_0000) => (args[0], ELEMENTS_OFFSET as i32 + ((index as i32) << shift)),
                _ => {
                    let (index, extra) = self.split_index(node.args[1]).unwrap_or((args[1], 0));
                    let wide = match self.widened {
                        Some((narrow, wide)) if narrow == index => wide,
                        _ => self.builder.ins().uextend(I64, index),
                    };
                    self.widened = Some((index, wide));
                    (self.indexed(args[0], wide, shift), ELEMENTS_OFFSET as i32 + (extra << shift))
                }
            },
        }
    }

    /// A valid index as a part that is not negative, and a small constant that can go into the displacement.
    fn split_index(&mut self, index: Value) -> Option<(clif::Value, i32)> {
        let node = &self.graph[index];
        let (Op::Binary(Binary::Add), &[base, extra]) = (node.op, &node.args[..]) else { return None };
        let extra = self.graph.as_const(extra).filter(|extra| extra.abs() < 1 << 20)?;
        // The base may be dead by now, and its home taken.
        (self.graph[base].stamp.range().0 >= 0 && self.home(base).is_none()).then(|| (self.operand(base), extra as i32))
    }

    /// `base + (index << shift)`, for an index that is not negative.
    pub(super) fn indexed(&mut self, base: clif::Value, index: clif::Value, shift: u8) -> clif::Value {
        let index = if self.type_of(index) == I32 { self.builder.ins().uextend(I64, index) } else { index };
        let scaled = self.builder.ins().ishl_imm_u(index, i64::from(shift));
        self.builder.ins().iadd(base, scaled)
    }

    fn mark_card(&mut self, node: &Node, access: Access, base: clif::Value, offset: i32) {
        let stores_null = node.args.last().is_some_and(|&value| self.graph.as_const(value).is_some());
        if access.mem != Mem::Ref || stores_null || self.fresh_object == Some(node.args[0]) {
            return;
        }
        let slot = self.builder.ins().iadd_imm_s(base, i64::from(offset));
        let card = self.builder.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT));
        let dirty = self.builder.ins().iconst(I8, i64::from(CARD_DIRTY));
        self.builder.ins().store(TRUSTED, dirty, card, CARD_TABLE_BASE as i32);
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
                let padded = self.builder.ins().iadd_imm_s(end, (ELEMENTS_OFFSET + OBJECT_ALIGNMENT - 1) as i64);
                self.builder.ins().band_imm_s(padded, -(OBJECT_ALIGNMENT as i64))
            }
        };
        let limit = self.load_thread(Thread::TLAB_END_OFFSET);
        let full = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, end, limit);
        self.leave_if(full, slow);
        self.store_thread(Thread::TLAB_TOP_OFFSET, end);
        let shape = self.int(class.address() as u32);
        self.builder.ins().store(TRUSTED, shape, object, SHAPE_OFFSET as i32);
        if let Some((_, length)) = array {
            self.builder.ins().store(TRUSTED, length, object, LENGTH_OFFSET as i32);
        }
        let result = self.rejoin(node, slow, Some(object), |this| {
            let length = array.map_or_else(|| this.int(0), |array| array.1);
            (Helper::TryAllocate, [this.word(class.address()), length].into_iter().collect())
        });
        self.fresh_object = Some(value);
        result.expect("an allocation has a result")
    }

    /// Takes an unlocked object's thin lock, or enters again the lock that the thread took last.
    pub(super) fn lock(&mut self, node: &Node, object: clif::Value) {
        let (held, push, slow) = (self.new_block(), self.new_block(), self.cold_block());
        let entry = self.builder.append_block_param(push, I64);
        let (count, top) = self.lock_stack();
        let full = self.builder.ins().icmp_imm_u(IntCC::Equal, count, monitor::LOCK_STACK_CAPACITY as i64);
        self.leave_if(full, slow);
        let mark = self.builder.ins().load(I32, TRUSTED, object, MARK_OFFSET as i32);
        let bits = self.builder.ins().band_imm_u(mark, i64::from(LOCK_MASK));
        self.leave_if(bits, held);
        let locked = self.builder.ins().bor_imm_u(mark, i64::from(THIN_LOCKED));
        let seen = self.builder.ins().atomic_cas(TRUSTED, object, mark, locked);
        let raced = self.builder.ins().icmp(IntCC::NotEqual, seen, mark);
        self.builder.ins().brif(raced, slow, &[], push, &[object.into()]);

        self.builder.switch_to_block(held);
        let last = self.builder.ins().load(I64, TRUSTED, top, LOCK_ENTRIES);
        let [last, again] = [last, object].map(|word| self.builder.ins().bor_imm_u(word, monitor::RECURSIVE as i64));
        let other = self.builder.ins().icmp(IntCC::NotEqual, last, again);
        self.builder.ins().brif(other, slow, &[], push, &[again.into()]);

        self.builder.switch_to_block(push);
        self.builder.ins().store(TRUSTED, entry, top, LOCK_ENTRIES + 8);
        let count = self.builder.ins().iadd_imm_s(count, 1);
        self.store_thread(monitor::LOCK_COUNT_OFFSET, count);
        self.rejoin(node, slow, None, |_| (Helper::MonitorEnter, [object].into_iter().collect()));
    }

    pub(super) fn unlock(&mut self, node: &Node, object: clif::Value) {
        let (nested, pop, slow, done) = (self.new_block(), self.new_block(), self.cold_block(), self.new_block());
        let (count, top) = self.lock_stack();
        let last = self.builder.ins().load(I64, TRUSTED, top, LOCK_ENTRIES);
        let other = self.builder.ins().icmp(IntCC::NotEqual, object, last);
        self.leave_if(other, nested);
        let mark = self.builder.ins().load(I32, TRUSTED, object, MARK_OFFSET as i32);
        let unlocked = self.builder.ins().band_imm_u(mark, i64::from(!LOCK_MASK));
        let thin = self.builder.ins().bor_imm_u(unlocked, i64::from(THIN_LOCKED));
        let seen = self.builder.ins().atomic_cas(TRUSTED, object, thin, unlocked);
        let inflated = self.builder.ins().icmp(IntCC::NotEqual, seen, thin);
        self.builder.ins().brif(inflated, slow, &[], pop, &[]);

        self.builder.switch_to_block(nested);
        let again = self.builder.ins().bor_imm_u(object, monitor::RECURSIVE as i64);
        let other = self.builder.ins().icmp(IntCC::NotEqual, last, again);
        self.builder.ins().brif(other, slow, &[], pop, &[]);

        self.builder.switch_to_block(pop);
        let count = self.builder.ins().iadd_imm_s(count, -1);
        self.store_thread(monitor::LOCK_COUNT_OFFSET, count);
        self.builder.ins().jump(done, &[]);

        self.builder.switch_to_block(slow);
        let owned = self.call_cold_leaf(Helper::TryMonitorExit, &[object]);
        let not_owned = if node.state.is_some() { self.trap_pad(node, Reason::Check) } else { done };
        self.builder.ins().brif(owned, done, &[], not_owned, &[]);
        self.builder.switch_to_block(done);
    }

    /// The number of entries, and an address that has the top entry at [`LOCK_ENTRIES`].
    fn lock_stack(&mut self) -> (clif::Value, clif::Value) {
        let (count, thread) = (self.load_thread(monitor::LOCK_COUNT_OFFSET), self.builder.ins().get_pinned_reg(I64));
        (count, self.indexed(thread, count, 3))
    }
}
