//! Subtype checks and the selection of methods, in constant time.

use std::mem::offset_of;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use jvm_classfile::bytecode::{self, Instruction, InvokeKind};
use jvm_loader::Call;
use parking_lot::Mutex;

use crate::constants::CallTarget;
use crate::exceptions::{ILLEGAL_ACCESS_ERROR, INCOMPATIBLE_CLASS_CHANGE};
use crate::walk::Activation;
use crate::{Class, ClassRef, MethodRef, Result, Thread};

/// How many levels of superclasses a class lists at fixed offsets.
pub const DISPLAY_DEPTH: usize = 8;
/// The `u32` address of the superclass at each depth, or zero.
pub const DISPLAY_OFFSET: usize = offset_of!(Class, supertypes.display);
/// A `u32`: the class's own place in the display, or [`DISPLAY_DEPTH`] if it has none.
pub const DEPTH_OFFSET: usize = offset_of!(Class, supertypes.depth);
/// A pointer to the `u32` hash table of the other supertypes. A supertype is at [`hash`] `& mask` or, after a
/// collision, further on; zero ends the search.
pub const SECONDARY_OFFSET: usize = offset_of!(Class, supertypes.secondary_start);
/// A `u32`: the mask for that table.
pub const SECONDARY_MASK_OFFSET: usize = offset_of!(Class, supertypes.secondary_mask);
/// A pointer to the interface table, an array of `u64`. The first is a mask. The entry for an interface method is at
/// `1 + (`[`hash`]` & mask)` or, after a collision, further on: its low half is that method's address, and its high half
/// the selected method's. On any other low half, ask [`ClassRef::select_interface`].
pub const INTERFACE_TABLE_OFFSET: usize = offset_of!(Class, interface_table.current);

/// The hash of a class's or method's address, for the tables above.
#[inline(always)]
pub fn hash(address: usize) -> u32 {
    (address as u32).wrapping_mul(HASH_MULTIPLIER) >> HASH_SHIFT
}

pub const HASH_MULTIPLIER: u32 = 0x9e37_79b1;
pub const HASH_SHIFT: u32 = 12;

/// The cheapest way to test whether some class is a subtype of a given one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SubtypeTest {
    /// It is the same class.
    Exact,
    /// Its display has the class at this depth.
    Display(u32),
    /// Its secondary table has the class.
    Secondary,
    /// It is an array whose component is a subtype of the class's component.
    Array,
}

#[repr(C)]
pub(crate) struct Supertypes {
    display: [u32; DISPLAY_DEPTH],
    depth: u32,
    secondary_mask: u32,
    secondary_start: *const u32,
    secondary: Box<[u32]>,
}

impl Supertypes {
    pub(crate) fn new(address: usize, definition: &jvm_loader::Class) -> Supertypes {
        let superclass = definition.superclass().map(ClassRef::of);
        let mut display = superclass.map_or([0; DISPLAY_DEPTH], |parent| parent.supertypes.display);
        let mut others: Vec<usize> = definition.all_interfaces().iter().map(|interface| interface.tag()).collect();
        let deep = superclass.into_iter().flat_map(ClassRef::ancestry);
        others.extend(deep.take_while(|class| class.supertypes.depth as usize == DISPLAY_DEPTH).map(ClassRef::address));

        let is_plain = !definition.is_interface() && !definition.is_array();
        let depth = display.iter().position(|&entry| entry == 0).filter(|_| is_plain);
        match depth {
            Some(depth) => display[depth] = address as u32,
            None => others.push(address),
        }

        // At most a quarter full, so that the first probe nearly always decides.
        let mut secondary = vec![0; (others.len() * 4).next_power_of_two()].into_boxed_slice();
        let mask = secondary.len() - 1;
        for other in others {
            let mut index = hash(other) as usize & mask;
            while secondary[index] != 0 {
                index = (index + 1) & mask;
            }
            secondary[index] = other as u32;
        }
        let depth = depth.unwrap_or(DISPLAY_DEPTH) as u32;
        Supertypes { display, depth, secondary_mask: mask as u32, secondary_start: secondary.as_ptr(), secondary }
    }
}

/// The methods that calls through interfaces have selected so far.
#[repr(C)]
pub(crate) struct InterfaceTable {
    current: AtomicPtr<AtomicU64>,
    /// Every table made, the current one last. Readers take no lock, so old ones are kept.
    tables: Mutex<Vec<Box<[AtomicU64]>>>,
}

static EMPTY_TABLE: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];

impl InterfaceTable {
    pub(crate) fn new() -> InterfaceTable {
        InterfaceTable { current: AtomicPtr::new(EMPTY_TABLE.as_ptr().cast_mut()), tables: Mutex::default() }
    }

    #[inline(always)]
    fn get(&self, method: MethodRef) -> Option<MethodRef> {
        let table = self.current.load(Ordering::Acquire);
        // SAFETY: a table is its mask followed by `mask + 1` entries, at least one of them zero, and it lives as long as
        // the class. The high half of an entry is a method of that class.
        unsafe {
            let mask = (*table).load(Ordering::Relaxed) as u32;
            let mut index = hash(method.address());
            loop {
                let entry = (*table.add(1 + (index & mask) as usize)).load(Ordering::Relaxed);
                if entry as u32 == method.address() as u32 || entry == 0 {
                    return MethodRef::from_address((entry >> 32) as usize);
                }
                index += 1;
            }
        }
    }

    fn insert(&self, method: MethodRef, selected: MethodRef) {
        /// Up to this many slots for each entry are spent on keeping every entry at its first probe.
        const SPARSEST: usize = 32;
        let mut tables = self.tables.lock();
        let new = (selected.address() as u64) << 32 | method.address() as u64;
        let slots = tables.last().map_or(&[][..], |table| &table[1..]);
        let mut entries: Vec<u64> = slots.iter().map(|slot| slot.load(Ordering::Relaxed)).filter(|&e| e != 0).collect();
        if entries.contains(&new) {
            return;
        }
        entries.push(new);
        let home = |entry: u64, len: usize| hash(entry as u32 as usize) as usize & (len - 1);
        let place = |slots: &[AtomicU64], entry: u64| {
            let probes = (home(entry, slots.len())..).map(|index| &slots[index & (slots.len() - 1)]);
            if let Some(free) = probes.take(slots.len()).find(|slot| slot.load(Ordering::Relaxed) == 0) {
                free.store(entry, Ordering::Release);
            }
        };
        if slots.len() >= entries.len() * 2 {
            let collides = slots[home(new, slots.len())].load(Ordering::Relaxed) != 0;
            if !collides || slots.len() * 2 > entries.len() * SPARSEST {
                return place(slots, new);
            }
        }
        let len = (slots.len() * 2).max(8);
        let table: Box<[AtomicU64]> = (0..=len).map(|_| AtomicU64::new(0)).collect();
        table[0].store(len as u64 - 1, Ordering::Relaxed);
        entries.into_iter().for_each(|entry| place(&table[1..], entry));
        self.current.store(table.as_ptr().cast_mut(), Ordering::Release);
        tables.push(table);
    }
}

impl ClassRef {
    /// Whether an instance of this class may be used as a `target` (JVMS §6.5, `checkcast`).
    #[inline(always)]
    pub fn is_subtype_of(self, target: ClassRef) -> bool {
        match self.supertypes.display.get(target.supertypes.depth as usize) {
            Some(&entry) => entry == target.address() as u32,
            None => self == target || self.is_secondary_subtype_of(target),
        }
    }

    fn is_secondary_subtype_of(self, target: ClassRef) -> bool {
        if let Some(wanted) = target.component {
            return self.component.is_some_and(|component| component.is_subtype_of(wanted));
        }
        let table = &self.supertypes.secondary;
        let probes = (hash(target.address()) as usize..).map(|index| table[index & (table.len() - 1)]);
        probes.take_while(|&entry| entry != 0).any(|entry| entry == target.address() as u32)
    }

    pub fn subtype_test(self) -> SubtypeTest {
        match self.supertypes.depth {
            _ if self.is_final() => SubtypeTest::Exact,
            _ if self.is_array() => SubtypeTest::Array,
            depth if (depth as usize) < DISPLAY_DEPTH => SubtypeTest::Display(depth),
            _ => SubtypeTest::Secondary,
        }
    }

    /// The method that a virtual or interface call of `resolved` runs on an instance of this class (JVMS §5.4.6), or
    /// `None` if the call throws. It never collects.
    pub fn select(self, resolved: MethodRef) -> Option<MethodRef> {
        if resolved.class().is_interface() {
            return self.select_interface(resolved);
        }
        self.is_subtype_of(resolved.class()).then(|| match resolved.vtable_index() {
            // SAFETY: this is a subclass of the method's class.
            Some(index) => unsafe { self.vtable_entry(index) },
            None => resolved,
        })
    }

    /// [`ClassRef::select`] through the interface table.
    #[inline(always)]
    pub fn select_interface(self, resolved: MethodRef) -> Option<MethodRef> {
        self.interface_table.get(resolved).or_else(|| self.select_and_remember(resolved))
    }

    #[cold]
    fn select_and_remember(self, resolved: MethodRef) -> Option<MethodRef> {
        if !self.is_subtype_of(resolved.class()) {
            return None;
        }
        let selected = MethodRef::of(&jvm_loader::select_method(self.definition(), &resolved.definition()).ok()?);
        self.interface_table.insert(resolved, selected);
        Some(selected)
    }
}

impl MethodRef {
    /// The interface that the receiver must implement when this method calls `callee`. `invokespecial` takes only an
    /// instance of the current class (JVMS §4.9.2), but verification lets any object pass for an interface.
    pub fn special_receiver(self, kind: InvokeKind, callee: MethodRef) -> Option<ClassRef> {
        Some(self.class())
            .filter(|class| kind == InvokeKind::Special && class.is_interface() && !callee.is_constructor())
    }
}

impl Thread {
    /// Enforces [`MethodRef::special_receiver`].
    #[inline(never)]
    pub fn check_special_receiver(&mut self, receiver: ClassRef, interface: ClassRef) -> Result<()> {
        if receiver.is_subtype_of(interface) {
            return Ok(());
        }
        let message =
            format!("Receiver class {receiver:?} must be the current class or a subtype of interface {interface:?}");
        Err(self.throw_new(&ILLEGAL_ACCESS_ERROR, &message))
    }

    /// The method that the innermost frame's instruction has resolved to, if that is an `invokevirtual`.
    #[cold]
    pub(crate) fn resolved_callee(&self) -> Option<MethodRef> {
        let Activation { method, bci } = self.activations().next()?;
        let (Instruction::Invoke(kind @ InvokeKind::Virtual, index), _) =
            bytecode::decode(method.member().code()?.bytecode, bci).ok()?
        else {
            return None;
        };
        let CallTarget::Virtual(resolved) = method.origin().peek_call(kind, index)? else { return None };
        Some(resolved)
    }

    /// [`ClassRef::select`] for a call that names the class `referenced`, throwing what the call would throw.
    pub fn select(&mut self, receiver: ClassRef, referenced: ClassRef, resolved: MethodRef) -> Result<MethodRef> {
        let reason = crate::witness::Reason::Selection { receiver, referenced, method: resolved };
        let mut missing = referenced;
        if receiver.is_subtype_of(referenced) {
            if let Some(selected) = receiver.select(resolved) {
                return Ok(selected);
            }
            let call = if referenced.is_interface() { Call::Interface } else { Call::Virtual };
            let selection = || jvm_loader::select_for_call(call, receiver.definition(), &resolved.definition());
            if let Some(Err(error)) = receiver.is_subtype_of(resolved.class()).then(selection) {
                return Err(self.throw_link_error(error).because(self, reason));
            }
            missing = resolved.class();
        }
        let message = format!("Class {receiver:?} does not implement the requested interface {missing:?}");
        Err(self.throw_new(&INCOMPATIBLE_CLASS_CHANGE, &message).because(self, reason))
    }
}
