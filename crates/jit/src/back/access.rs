//! Loads and stores: where they go, how references and records are compressed, the write barrier, and ordering.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder};
use jvm_heap::encoding;
use jvm_heap::layout::*;
use jvm_sys::processor::ORDERS_ACCESSES;

use super::lower::{Lowering, TRUSTED, clif_type};
use crate::ir::*;

/// How many array indices are kept in their 64-bit form.
const WIDENED: usize = 2;

impl Lowering<'_> {
    pub(super) fn load(&mut self, node: &Node, access: Access, args: &[clif::Value]) -> clif::Value {
        let (base, offset) = self.address(node, access.place, access.mem.log2_size(), args);
        if access.order != Order::Plain && !ORDERS_ACCESSES {
            return self.load_acquiring(access.mem, base, offset);
        }
        let ins = self.builder.ins();
        match access.mem {
            Mem::I8 => ins.sload8(I32, TRUSTED, base, offset),
            Mem::U8 => ins.uload8(I32, TRUSTED, base, offset),
            Mem::I16 => ins.sload16(I32, TRUSTED, base, offset),
            Mem::U16 => ins.uload16(I32, TRUSTED, base, offset),
            Mem::Record => self.load_record(base, offset),
            Mem::Ref => {
                let narrow = ins.uload32(TRUSTED, base, offset);
                self.expand(narrow)
            }
            mem => ins.load(clif_type(mem.ty()), TRUSTED, base, offset),
        }
    }

    fn load_acquiring(&mut self, mem: Mem, base: clif::Value, offset: i32) -> clif::Value {
        let address = self.builder.ins().iadd_imm_s(base, i64::from(offset));
        let ty = [I8, I16, I32, I64][usize::from(mem.log2_size())];
        let bits = self.builder.ins().atomic_load(ty, TRUSTED, address);
        self.widen(mem, bits)
    }

    pub(super) fn store(&mut self, node: &Node, access: Access, args: &[clif::Value]) {
        let (base, offset) = self.address(node, access.place, access.mem.log2_size(), args);
        let value = self.narrow(access.mem, node.args[access.operands()], args[access.operands()]);
        let order = match access.order_of_store() {
            Order::Publish if self.stores_null(node) || self.unpublished_object() == Some(node.args[0]) => Order::Plain,
            order => order,
        };
        self.has_published |= order != Order::Plain;
        self.store_in_order(order, value, base, offset);
        self.mark_card(node, access, base, offset);
    }

    pub(super) fn store_in_order(&mut self, order: Order, value: clif::Value, base: clif::Value, offset: i32) {
        debug_assert!(matches!(order, Order::Plain | Order::Publish | Order::Release));
        if order == Order::Plain || ORDERS_ACCESSES {
            self.builder.ins().store(TRUSTED, value, base, offset);
        } else {
            let (bits, address) = (self.as_word(value), self.builder.ins().iadd_imm_s(base, i64::from(offset)));
            self.builder.ins().atomic_store(TRUSTED, bits, address);
        }
    }

    /// An object that no other thread can reach yet. What is stored in it is published along with it.
    fn unpublished_object(&self) -> Option<Value> {
        self.fresh_object.filter(|_| !self.has_published)
    }

    fn stores_null(&self, node: &Node) -> bool {
        node.args.last().is_some_and(|&value| self.graph.as_const(value).is_some())
    }

    pub(super) fn atomic(&mut self, node: &Node, access: Access, update: Update, args: &[clif::Value]) -> clif::Value {
        let (base, offset) = self.address(node, access.place, access.mem.log2_size(), args);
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
        self.has_published = true;
        self.mark_card(node, access, base, offset);
        self.widen(access.mem, previous)
    }

    /// The value for the integer that memory holds.
    pub(super) fn widen(&mut self, mem: Mem, bits: clif::Value) -> clif::Value {
        match mem {
            Mem::I8 | Mem::I16 => self.builder.ins().sextend(I32, bits),
            Mem::U8 | Mem::U16 => self.builder.ins().uextend(I32, bits),
            Mem::Ref => {
                let wide = self.builder.ins().uextend(I64, bits);
                self.expand(wide)
            }
            Mem::Record => {
                let distance = self.builder.ins().uextend(I64, bits);
                self.add_base_unless_null(distance, encoding::shape_base())
            }
            _ if self.type_of(bits) == clif_type(mem.ty()) => bits,
            _ => self.word_as(mem.ty(), bits),
        }
    }

    /// The value in the form that memory holds.
    fn narrow(&mut self, mem: Mem, source: Value, value: clif::Value) -> clif::Value {
        match mem {
            Mem::I8 | Mem::U8 => self.builder.ins().ireduce(I8, value),
            Mem::I16 | Mem::U16 => self.builder.ins().ireduce(I16, value),
            Mem::Ref if self.graph.as_const(source).is_some() => self.int(0),
            Mem::Ref => {
                let shifted = self.builder.ins().ushr_imm_u(value, i64::from(encoding::ref_shift()));
                self.builder.ins().ireduce(I32, shifted)
            }
            _ => value,
        }
    }

    pub(super) fn address(&mut self, node: &Node, place: Place, shift: u8, args: &[clif::Value]) -> (clif::Value, i32) {
        match place {
            Place::Field(_, offset) => (args[0], offset as i32),
            Place::Fixed(offset) | Place::Vm(offset) => (args[0], offset),
            Place::Raw | Place::Bytes => {
                let (offset, extra) =
                    self.split_constant(node.args[1]).map_or((args[1], 0), |(rest, extra)| (self.operand(rest), extra));
                let is_absolute = self.graph.as_const(node.args[0]).is_some();
                (if is_absolute { offset } else { self.builder.ins().iadd(args[0], offset) }, extra)
            }
            Place::Element => match self.graph.as_const(node.args[1]) {
                Some(index @ 0..0x100_0000) => (args[0], ELEMENTS_OFFSET as i32 + ((index as i32) << shift)),
                _ => {
                    let (index, extra) = self.split_index(node.args[1]).unwrap_or((args[1], 0));
                    let known = self.widened.iter().find(|pair| pair.0 == index).map(|pair| pair.1);
                    let wide = known.unwrap_or_else(|| self.builder.ins().uextend(I64, index));
                    self.widened.retain(|pair| pair.0 != index);
                    self.widened.insert(0, (index, wide));
                    self.widened.truncate(WIDENED);
                    (self.indexed(args[0], wide, shift), ELEMENTS_OFFSET as i32 + (extra << shift))
                }
            },
        }
    }

    /// A valid index as a part that is not negative, and a small constant that can go into the displacement.
    fn split_index(&mut self, index: Value) -> Option<(clif::Value, i32)> {
        let (base, extra) = self.split_constant(index).filter(|&(base, _)| self.graph[base].stamp.range().0 >= 0)?;
        Some((self.operand(base), extra))
    }

    fn split_constant(&self, sum: Value) -> Option<(Value, i32)> {
        let node = &self.graph[sum];
        let (Op::Binary(Binary::Add), &[base, extra]) = (node.op, &node.args[..]) else { return None };
        let extra = self.graph.as_const(extra).filter(|extra| extra.unsigned_abs() < 1 << 20)?;
        // The base may be dead by now, and its home or slot taken.
        (self.home(base).is_none() && self.is_at_hand(base)).then_some((base, extra as i32))
    }

    /// [`Op::Address`]. Under a mask, an index may be negative.
    pub(super) fn address_value(&mut self, node: &Node, place: Place, size: u8, args: &[clif::Value]) -> clif::Value {
        match place {
            Place::Fixed(offset) => self.builder.ins().iadd_imm_s(args[0], i64::from(offset)),
            Place::Element if let Some(index) = self.graph.as_const(node.args[1]) => {
                self.builder.ins().iadd_imm_s(args[0], ELEMENTS_OFFSET as i64 + index * i64::from(size))
            }
            Place::Element => {
                let index =
                    if self.type_of(args[1]) == I32 { self.builder.ins().sextend(I64, args[1]) } else { args[1] };
                let element = self.indexed(args[0], index, size.ilog2() as u8);
                self.builder.ins().iadd_imm_s(element, ELEMENTS_OFFSET as i64)
            }
            _ => self.builder.ins().iadd(args[0], args[1]),
        }
    }

    /// `base + (index << shift)`, for an index that is not negative.
    pub(super) fn indexed(&mut self, base: clif::Value, index: clif::Value, shift: u8) -> clif::Value {
        let index = if self.type_of(index) == I32 { self.builder.ins().uextend(I64, index) } else { index };
        let scaled = self.builder.ins().ishl_imm_u(index, i64::from(shift));
        // Of two shifts, Cranelift folds the first into an address. The base is often one too.
        self.builder.ins().iadd(scaled, base)
    }

    fn mark_card(&mut self, node: &Node, access: Access, base: clif::Value, offset: i32) {
        if access.mem != Mem::Ref || self.stores_null(node) || self.fresh_object == Some(node.args[0]) {
            return;
        }
        let slot = self.builder.ins().iadd_imm_s(base, i64::from(offset));
        let dirty = self.builder.ins().iconst(I8, i64::from(CARD_DIRTY));
        let summary = encoding::summary_base().map(|base| (base, SUMMARY_SHIFT));
        for (table, shift) in [(encoding::card_base(), CARD_SHIFT)].into_iter().chain(summary) {
            let card = self.builder.ins().ushr_imm_u(slot, i64::from(shift));
            let (card, displacement) = match i32::try_from(table) {
                Ok(table) => (card, table),
                Err(_) => (self.add_base(card, table), 0),
            };
            if !self.is_concurrent {
                self.builder.ins().store(TRUSTED, dirty, card, displacement);
                continue;
            }
            // One cache line has the cards of 32 KB, and threads that keep storing into it take it from each other.
            let (is_clean, done) = (self.cold_block(), self.following_block());
            let state = self.builder.ins().load(I8, TRUSTED, card, displacement);
            self.builder.ins().brif(state, done, &[], is_clean, &[]);
            self.builder.switch_to_block(is_clean);
            self.builder.ins().store(TRUSTED, dirty, card, displacement);
            self.builder.ins().jump(done, &[]);
            self.builder.switch_to_block(done);
        }
    }

    /// The record of a non-null object's class.
    pub(super) fn class_of(&mut self, object: clif::Value) -> clif::Value {
        let half = self.builder.ins().load(I32, TRUSTED, object, SHAPE_OFFSET as i32);
        let compact = self.builder.ins().band_imm_u(half, i64::from(SHAPE_MASK));
        let distance = self.builder.ins().uextend(I64, compact);
        self.add_base(distance, encoding::shape_base())
    }

    /// Reads the compact form of a record, or of none.
    pub(super) fn load_record(&mut self, base: clif::Value, offset: i32) -> clif::Value {
        let distance = self.builder.ins().uload32(TRUSTED, base, offset);
        self.add_base_unless_null(distance, encoding::shape_base())
    }

    /// `narrow` has been widened to a word.
    fn expand(&mut self, narrow: clif::Value) -> clif::Value {
        let distance = self.builder.ins().ishl_imm_u(narrow, i64::from(encoding::ref_shift()));
        self.add_base_unless_null(distance, encoding::heap_base())
    }

    fn add_base(&mut self, distance: clif::Value, base: usize) -> clif::Value {
        if base == 0 { distance } else { self.builder.ins().iadd_imm_s(distance, base as i64) }
    }

    fn add_base_unless_null(&mut self, distance: clif::Value, base: usize) -> clif::Value {
        if base == 0 {
            return distance;
        }
        let (address, is_null) =
            (self.add_base(distance, base), self.builder.ins().icmp_imm_u(IntCC::Equal, distance, 0));
        self.builder.ins().select(is_null, distance, address)
    }

    /// Cranelift keeps accesses in their order, so this is only for the processor.
    pub(super) fn fence(&mut self, order: Order) {
        match order {
            Order::Plain => {}
            Order::Publish | Order::Acquire | Order::Release if ORDERS_ACCESSES => {}
            // A locked instruction on the stack is several times as fast as `mfence`.
            Order::Volatile if ORDERS_ACCESSES => {
                self.area_words = self.area_words.max(1);
                let (address, zero) = (self.builder.ins().stack_addr(I64, self.area, 0), self.int(0));
                self.builder.ins().atomic_rmw(I32, TRUSTED, AtomicRmwOp::Add, address, zero);
            }
            _ => _ = self.builder.ins().fence(),
        }
    }
}
