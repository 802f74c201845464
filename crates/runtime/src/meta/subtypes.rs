//! Subtype checks, in constant time.

use std::mem::offset_of;

use super::class::{Class, ClassRef};
use crate::BasicType;

/// How many levels of superclasses a class lists at fixed offsets.
pub const DISPLAY_DEPTH: usize = 8;

/// The compact form of the superclass at each depth, or zero.
pub const DISPLAY_OFFSET: usize = offset_of!(Class, supertypes.display);

/// A `u32`: the class's own place in the display, or [`DISPLAY_DEPTH`] if it has none.
pub const DEPTH_OFFSET: usize = offset_of!(Class, supertypes.depth);

/// A pointer to the `u32` hash table of the other supertypes. A supertype is at [`probe_hash`] `& mask` or, after a
/// collision, further on; zero ends the search.
pub const SECONDARY_OFFSET: usize = offset_of!(Class, supertypes.secondary);

/// A `u32`: the mask for that table.
pub const SECONDARY_MASK_OFFSET: usize = offset_of!(Class, supertypes.secondary_mask);

/// The hash of a compact class or method, for the tables of supertypes and of interface methods.
#[inline(always)]
pub fn probe_hash(compact: u32) -> u32 {
    compact.wrapping_mul(PROBE_MULTIPLIER) >> PROBE_SHIFT
}

pub const PROBE_MULTIPLIER: u32 = 0x9e37_79b1;

pub const PROBE_SHIFT: u32 = 12;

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
    /// A later part of the record.
    secondary: *const u32,
}

/// A new class's supertypes, without the class itself.
pub(super) struct SupertypePlan {
    display: [u32; DISPLAY_DEPTH],
    /// The class's own place in the display.
    depth: Option<usize>,
    others: Vec<u32>,
}

impl SupertypePlan {
    pub(super) fn new(definition: &jvm_loader::Class) -> SupertypePlan {
        let superclass = definition.superclass().map(ClassRef::of);
        let display = superclass.map_or([0; DISPLAY_DEPTH], |parent| parent.supertypes.display);
        let ancestry = superclass.into_iter().flat_map(ClassRef::ancestry);
        let deep = ancestry.take_while(|class| class.supertypes.depth as usize == DISPLAY_DEPTH);
        let others = definition.all_interfaces().iter().map(ClassRef::of).chain(deep).map(ClassRef::compact).collect();
        let is_plain = !definition.is_interface() && !definition.is_array();
        SupertypePlan { display, depth: display.iter().position(|&entry| entry == 0).filter(|_| is_plain), others }
    }

    /// The table is at most a quarter full, so that the first probe nearly always decides.
    pub(super) fn table_len(&self) -> usize {
        ((self.others.len() + usize::from(self.depth.is_none())) * 4).next_power_of_two()
    }

    /// `table` is zeroed, and lasts as long as the result.
    pub(super) fn build(&self, own: u32, table: &mut [u32]) -> Supertypes {
        debug_assert_eq!(table.len(), self.table_len());
        let (mut display, mask) = (self.display, table.len() - 1);
        if let Some(depth) = self.depth {
            display[depth] = own;
        }
        for other in self.others.iter().copied().chain(self.depth.is_none().then_some(own)) {
            let mut index = probe_hash(other) as usize & mask;
            while table[index] != 0 {
                index = (index + 1) & mask;
            }
            table[index] = other;
        }
        Supertypes {
            display,
            depth: self.depth.unwrap_or(DISPLAY_DEPTH) as u32,
            secondary_mask: mask as u32,
            secondary: table.as_ptr(),
        }
    }
}

impl ClassRef {
    /// Whether an instance of this class may be used as a `target` (JVMS §6.5, `checkcast`).
    #[inline(always)]
    pub fn is_subtype_of(self, target: ClassRef) -> bool {
        match self.supertypes.display.get(target.supertypes.depth as usize) {
            Some(&entry) => entry == target.compact(),
            None => self == target || self.is_secondary_subtype_of(target),
        }
    }

    fn is_secondary_subtype_of(self, target: ClassRef) -> bool {
        if let Some(wanted) = target.component {
            return self.component.is_some_and(|component| component.is_subtype_of(wanted));
        }
        // SAFETY: the table is part of the record.
        let table = unsafe {
            std::slice::from_raw_parts(self.supertypes.secondary, self.supertypes.secondary_mask as usize + 1)
        };
        let probes = (probe_hash(target.compact()) as usize..).map(|index| table[index & (table.len() - 1)]);
        probes.take_while(|&entry| entry != 0).any(|entry| entry == target.compact())
    }

    pub fn subtype_test(self) -> SubtypeTest {
        match self.supertypes.depth {
            _ if self.is_final() => SubtypeTest::Exact,
            _ if self.is_array() => SubtypeTest::Array,
            depth if (depth as usize) < DISPLAY_DEPTH => SubtypeTest::Display(depth),
            _ => SubtypeTest::Secondary,
        }
    }

    /// Whether this is a subtype of the boot loader's class for a field descriptor. That class need not be loaded.
    pub(crate) fn fits_boot_type(self, descriptor: &[u8]) -> bool {
        match descriptor {
            [b'L', name @ .., b';'] => {
                let is_it = |class: ClassRef| class.name() == name && class.is_boot();
                self.ancestry().any(is_it) || self.definition().all_interfaces().iter().map(ClassRef::of).any(is_it)
            }
            [b'[', element @ ..] => self.component.is_some_and(|component| component.fits_boot_type(element)),
            _ => self.primitive() == Some(BasicType::from_descriptor(descriptor)),
        }
    }
}
