//! The selection of methods, in constant time.

use std::mem::offset_of;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use jvm_classfile::access;
use jvm_classfile::bytecode::InvokeKind;

use super::class::{Class, ClassRef};
use super::method::MethodRef;
use super::space::Annex;
use super::subtypes::probe_hash;
use crate::flags;

/// A pointer to the interface table, an array of `u64`. The first is a mask. The entry for an interface method is at
/// `1 + (`[`probe_hash`]` & mask)` or, after a collision, further on: its low half is that method in compact form, and its high
/// half the selected one. On any other low half, ask [`ClassRef::select_interface`].
pub const INTERFACE_TABLE_OFFSET: usize = offset_of!(Class, interface_table.current);

/// The methods that calls through interfaces have selected so far.
#[repr(C)]
pub(crate) struct InterfaceTable {
    current: AtomicPtr<AtomicU64>,
}

static EMPTY_TABLE: LazyLock<Annex> = LazyLock::new(|| Annex::new(2).expect("it is the first"));

impl InterfaceTable {
    pub(crate) fn new() -> InterfaceTable {
        InterfaceTable { current: AtomicPtr::new(EMPTY_TABLE.as_ptr().cast_mut()) }
    }

    #[inline(always)]
    fn get(&self, method: MethodRef) -> Option<MethodRef> {
        let table = self.current.load(Ordering::Acquire);
        // SAFETY: a table is its mask followed by `mask + 1` entries, at least one of them zero, and it lives as long as
        // the class. The high half of an entry is a method of that class.
        unsafe {
            let mask = (*table).load(Ordering::Relaxed) as u32;
            let mut index = probe_hash(method.compact());
            loop {
                let entry = (*table.add(1 + (index & mask) as usize)).load(Ordering::Relaxed);
                if entry as u32 == method.compact() || entry == 0 {
                    return MethodRef::from_compact((entry >> 32) as u32);
                }
                index += 1;
            }
        }
    }

    /// With no room for a larger table, the method is selected anew each time.
    fn insert(&self, tables: &mut Vec<Annex>, method: MethodRef, selected: MethodRef) {
        /// Up to this many slots for each entry are spent on keeping every entry at its first probe.
        const SPARSEST: usize = 32;

        let new = u64::from(selected.compact()) << 32 | u64::from(method.compact());
        let slots = tables.last().map_or(&[][..], |table| &table[1..]);
        let mut entries: Vec<u64> = slots.iter().map(|slot| slot.load(Ordering::Relaxed)).filter(|&e| e != 0).collect();
        if entries.contains(&new) {
            return;
        }
        entries.push(new);
        let home = |entry: u64, len: usize| probe_hash(entry as u32) as usize & (len - 1);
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
        let Some(table) = Annex::new(len + 1) else { return };
        table[0].store(len as u64 - 1, Ordering::Relaxed);
        entries.into_iter().for_each(|entry| place(&table[1..], entry));
        self.current.store(table.as_ptr().cast_mut(), Ordering::Release);
        tables.push(table);
    }
}

impl ClassRef {
    /// The method that a virtual or interface call of `resolved` runs on an instance of this class (JVMS §5.4.6), or
    /// `None` if the call throws. It never collects.
    #[inline]
    pub fn select(self, resolved: MethodRef) -> Option<MethodRef> {
        if resolved.class().is_interface() {
            return self.select_interface(resolved);
        }
        self.is_subtype_of(resolved.class()).then(|| match resolved.vtable_index() {
            // SAFETY: this is a subclass of the method's class.
            Some(index) => unsafe { self.vtable_entry(index) },
            None if resolved.is_dispatched_by_name() => self.select_interface(resolved).unwrap_or(resolved),
            None => resolved,
        })
    }

    /// [`ClassRef::select`] through the interface table.
    #[inline(always)]
    pub fn select_interface(self, resolved: MethodRef) -> Option<MethodRef> {
        self.interface_table.get(resolved).or_else(|| self.select_and_remember(resolved))
    }

    /// The method that overrides `base` in this class, among those that `find` gives for it and its superclasses, or else `base`.
    pub(crate) fn overrider(self, base: MethodRef, find: fn(ClassRef, &[u8], &[u8]) -> Option<MethodRef>) -> MethodRef {
        if !flags().allow_enhanced_class_redefinition || base.is_private() || base.is_static() || base.is_constructor()
        {
            return base;
        }
        let is_open = base.access() & (access::PUBLIC | access::PROTECTED) != 0;
        let below = self.ancestry().take_while(|&class| class != base.class());
        let mut able =
            below.filter(|class| is_open || jvm_loader::same_package(class.definition(), base.class().definition()));
        able.find_map(|class| {
            find(class, base.name(), base.descriptor()).filter(|it| !it.is_static() && !it.is_private())
        })
        .unwrap_or(base)
    }

    /// Selects every method again, now that redefinition may have added some. Nothing is being called on an instance.
    pub(crate) fn select_again(self) {
        for (index, base) in self.definition().vtable().enumerate() {
            let base = MethodRef::of(&base);
            let selected = self.overrider(base, ClassRef::added_method);
            if selected != base {
                base.set_overridden();
            }
            // SAFETY: the record has that many entries, and nobody reads them meanwhile.
            unsafe { ((self.address() + Class::VTABLE_OFFSET) as *mut u32).add(index).write(selected.compact()) };
        }
        for table in self.details().interface_tables.lock().iter() {
            for slot in &table[1..] {
                slot.store(0, Ordering::Relaxed);
            }
        }
    }

    #[cold]
    fn select_and_remember(self, resolved: MethodRef) -> Option<MethodRef> {
        if !self.is_subtype_of(resolved.class()) {
            return None;
        }
        let selected = match resolved.is_added() {
            true => self.overrider(resolved, ClassRef::present_method),
            false => self.overrider(
                MethodRef::of(&jvm_loader::select_method(self.definition(), &resolved.definition()).ok()?),
                ClassRef::added_method,
            ),
        };
        self.interface_table.insert(&mut self.details().interface_tables.lock(), resolved, selected);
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
