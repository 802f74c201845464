//! Translated methods, and the frames that run them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use jvm_classfile::flat::Handler;
use jvm_runtime::link::Linked;
use jvm_runtime::meta::PerMethod;
use jvm_runtime::thread::{Frame, FrameKind};
use jvm_runtime::{Method, MethodRef, Pc};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::op::{Op, Register};
use crate::saved;

/// Marks a local variable that no instruction names, or a pc that no slot starts at.
pub(crate) const NONE: u16 = u16::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Loads, stores and constants are folded into the instructions that use them.
    Folded,
    /// Every value is in its own register between instructions, so that a frame can resume anywhere.
    Plain,
    /// The same, with a probe before each instruction. A debuggable VM uses no other.
    Probed,
}

impl Style {
    /// The style of a frame that a call makes.
    pub(crate) const fn for_calls(is_debuggable: bool) -> Style {
        if is_debuggable { Style::Probed } else { Style::Folded }
    }
}

pub(crate) struct Translation {
    pub(crate) ops: Box<[Op]>,
    pub(crate) register_count: u32,
    pub(crate) style: Style,
    /// For each slot, the instruction that it came from.
    pub(crate) sources: Box<[Source]>,
    /// The register of each local variable, or [`NONE`].
    pub(crate) locals: SmallVec<[Register; 8]>,
    /// The register of the bottom of the operand stack.
    pub(crate) stack: Register,
    /// The register that holds a synchronized method's locked object. The first slots set this, and then `held`.
    pub(crate) lock: Option<Register>,
    /// For [`crate::locking`]: the register of the monitors that the frame has entered.
    pub(crate) held: Option<Register>,
    /// `None` if they are all empty, as most methods' are.
    pub(crate) tables: Option<Box<Tables>>,
    pub(crate) late: OnceLock<Box<Late>>,
}

#[derive(Default)]
pub(crate) struct Tables {
    /// The handlers, each with the slot that it starts at.
    pub(crate) handlers: Box<[(Handler, u32)]>,
    /// Unless the style is the folded one, the slot that each pc starts at.
    pub(crate) starts: Box<[u32]>,
    /// What instructions point to.
    pub(crate) switches: Box<[SwitchTable]>,
}

impl Tables {
    pub(crate) fn unless_empty(self) -> Option<Box<Tables>> {
        (self.handlers.len() + self.starts.len() + self.switches.len() > 0).then(|| Box::new(self))
    }
}

/// What a few translations come to need as they run.
#[derive(Default)]
pub(crate) struct Late {
    /// What instructions point to.
    pub(crate) linked: Mutex<FxHashMap<Pc, Box<Linked>>>,
    /// The reference registers at each slot where a frame has been found. Carriers that freeze frames read them at once.
    pub(crate) maps: OnceLock<Box<[ReferenceMap]>>,
}

type ReferenceMap = OnceLock<Box<[Register]>>;

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub(crate) pc: Pc,
    pub(crate) bci: u16,
    /// The index of the instruction's constant, if it has one.
    pub(crate) constant: u16,
}

/// Jump distances in bytes, from the switch instruction.
pub(crate) struct SwitchTable {
    /// Sorted. If they are consecutive, only the first is kept.
    pub(crate) keys: Box<[i32]>,
    pub(crate) jumps: Box<[i32]>,
    pub(crate) default: i32,
}

impl SwitchTable {
    #[inline(always)]
    pub(crate) fn jump(&self, key: i32) -> i32 {
        let index = match *self.keys {
            [first] => key.wrapping_sub(first) as u32 as usize,
            _ => self.keys.binary_search(&key).unwrap_or(usize::MAX),
        };
        self.jumps.get(index).copied().unwrap_or(self.default)
    }
}

/// The folded ones, and those of the one other style that a VM uses.
static TRANSLATIONS: [PerMethod<Translation>; 2] = [const { PerMethod::new() }; 2];

/// By a method's number, the folded translation that its calls run. It is flat so that a call needs one load. A method
/// whose number is beyond it is always called the slow way.
static QUICK: [AtomicPtr<Translation>; 1 << 20] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

impl Translation {
    /// The method's translation, which lives as long as the method. The error says why its code cannot run.
    pub(crate) fn of<'a>(method: MethodRef, style: Style) -> Result<&'a Translation, String> {
        let table = &TRANSLATIONS[usize::from(style != Style::Folded)];
        let own = match table.get(&method) {
            Some(own) => own,
            None => table.insert(&method, saved::load_or_translate(method, style)?),
        };
        // SAFETY: the table keeps the translation as long as the record, which whoever holds a `MethodRef` keeps alive.
        Ok(unsafe { &*std::ptr::from_ref(own) })
    }

    /// The first slot of each instruction, in code that has sites.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = (&Op, Source)> {
        // SAFETY: the first slot starts an instruction, and so does the one after an instruction's last.
        let next =
            |&slot: &usize| Some(slot + unsafe { self.ops[slot].length() }).filter(|&next| next < self.ops.len());
        std::iter::successors(Some(0), next).map(|slot| (&self.ops[slot], self.sources[slot]))
    }

    pub(crate) fn handlers(&self) -> &[(Handler, u32)] {
        self.tables.as_ref().map_or(&[], |tables| &tables.handlers)
    }

    pub(crate) fn starts(&self) -> &[u32] {
        self.tables.as_ref().map_or(&[], |tables| &tables.starts)
    }

    pub(crate) fn switches(&self) -> &[SwitchTable] {
        self.tables.as_ref().map_or(&[], |tables| &tables.switches)
    }

    pub(crate) fn late(&self) -> &Late {
        self.late.get_or_init(Box::default)
    }

    /// The translation that a call may run with no further ado.
    #[inline(always)]
    pub(crate) fn quick<'a>(method: &Method) -> Option<&'a Translation> {
        // SAFETY: `make_quick` has stored this method's translation under any number but zero, whose entry is null.
        unsafe { QUICK.get_unchecked(method.quick_number() as usize).load(Ordering::Acquire).as_ref() }
    }

    /// This is the translation that calls of `method` run.
    pub(crate) fn make_quick(&self, method: MethodRef) {
        debug_assert!(Translation::of(method, self.style).is_ok_and(|own| std::ptr::eq(own, self)));
        if let Some(entry) = QUICK.get(method.number() as usize) {
            entry.store(std::ptr::from_ref(self).cast_mut(), Ordering::Release);
            // SAFETY: the entry has just been stored.
            unsafe { method.make_quick() };
        }
    }
}

/// An interpreted frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct InterpretedFrame(*mut Frame);

impl InterpretedFrame {
    /// # Safety
    /// `frame` is an interpreted frame, and stays on its stack while the result is used.
    #[inline(always)]
    pub(crate) unsafe fn new(frame: *mut Frame) -> InterpretedFrame {
        InterpretedFrame(frame)
    }

    /// Writes a header, for a frame that is at its first instruction.
    ///
    /// # Safety
    /// `frame` is the place after `caller` on a thread's stack, and has room for the translation's registers.
    #[inline(always)]
    pub(crate) unsafe fn create(
        frame: *mut Frame,
        caller: *mut Frame,
        method: MethodRef,
        code: &Translation,
    ) -> InterpretedFrame {
        let header = Frame {
            caller,
            method: Some(method),
            code: std::ptr::from_ref(code).cast(),
            ip: code.ops.as_ptr().cast(),
            kind: FrameKind::Interpreted,
            word_count: code.register_count,
        };
        // SAFETY: the caller's promise.
        unsafe { frame.write(header) };
        InterpretedFrame(frame)
    }

    #[inline(always)]
    pub(crate) fn frame(self) -> *mut Frame {
        self.0
    }

    #[inline(always)]
    pub(crate) fn registers(self) -> *mut u64 {
        Frame::words(self.0)
    }

    #[inline(always)]
    fn header<'a>(self) -> &'a Frame {
        // SAFETY: the frame is live.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    pub(crate) fn caller(self) -> *mut Frame {
        self.header().caller
    }

    pub(crate) fn method(self) -> MethodRef {
        self.header().method.expect("an interpreted frame has a method")
    }

    pub(crate) fn translation<'a>(self) -> &'a Translation {
        // SAFETY: the frame keeps its method, and so this translation, alive.
        unsafe { &*self.header().code.cast() }
    }

    /// Where the frame stopped. During a call, this is the call's second slot.
    #[inline(always)]
    pub(crate) fn ip(self) -> *const Op {
        self.header().ip.cast()
    }

    #[inline(always)]
    pub(crate) fn set_ip(self, ip: *const Op) {
        // SAFETY: the frame is live.
        unsafe { (*self.0).ip = ip.cast() };
    }

    pub(crate) fn slot(self) -> usize {
        self.ip().addr().wrapping_sub(self.translation().ops.as_ptr().addr()) / size_of::<Op>()
    }

    pub(crate) fn op<'a>(self) -> &'a Op {
        &self.translation().ops[self.slot()]
    }

    pub(crate) fn jump_to(self, slot: u32) {
        self.set_ip(self.translation().ops[slot as usize..].as_ptr());
    }

    pub(crate) fn source(self) -> Source {
        self.translation().sources[self.slot()]
    }

    pub(crate) fn register(self, register: Register) -> *mut u64 {
        assert!(u32::from(register) < self.header().word_count);
        self.registers().wrapping_add(register.into())
    }

    pub(crate) fn get(self, register: Register) -> u64 {
        // SAFETY: `register` checks the number.
        unsafe { *self.register(register) }
    }

    pub(crate) fn set(self, register: Register, word: u64) {
        // SAFETY: `register` checks the number.
        unsafe { *self.register(register) = word };
    }
}
