//! What the interpreter has seen a method do. Threads race on these counts, so they are approximate.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::FlatCode;

use super::class::ClassRef;
use crate::Pc;

pub struct Profile {
    /// Sorted by `pc`.
    sites: Box<[Site]>,
    /// For each instruction, once any has trapped.
    traps: OnceLock<Box<[AtomicU8]>>,
    instruction_count: usize,
}

/// The counts for one branch, call, cast or `instanceof`.
#[derive(Default)]
#[repr(C)]
pub struct Site {
    counts: [AtomicU32; 3],
    classes: [AtomicU32; 2],
    pc: Pc,
}

/// The counts of a [`Site`], with the classes that the first two are about.
pub type SiteCounts = [(u32, Option<ClassRef>); 3];

/// What a blank profile is made from: the pc of each site, and the number of instructions.
pub type Outline = (Vec<Pc>, usize);

/// Something unusual that happened at an instruction, which compiled code must from now on expect.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Trap {
    /// The instruction threw, or its callee did. The interpreter records this.
    Exception = 1,
    /// A cast or `instanceof` saw null. The interpreter records this.
    Null = 2,
    /// An exception handler that starts here was entered. The interpreter records this.
    Handler = 4,
    /// A check for null, bounds, a cast, an array store or a zero divisor failed.
    Check = 8,
    /// An object had another class than the profile said.
    Class = 16,
    /// A path that the profile called unreached was taken.
    Unreached = 32,
    /// A check that was moved out of a loop failed.
    Hoisted = 64,
    /// Any other speculation failed.
    Other = 128,
}

impl Profile {
    pub(crate) fn new(code: &FlatCode) -> Profile {
        let profiled = (0..).zip(&code.instructions).filter(|(_, instruction)| Profile::has_site(instruction));
        Profile {
            sites: profiled.map(|(pc, _)| Site { pc, ..Site::default() }).collect(),
            traps: OnceLock::new(),
            instruction_count: code.instructions.len(),
        }
    }

    pub(crate) fn like((sites, length): &Outline) -> Profile {
        Profile {
            sites: sites.iter().map(|&pc| Site { pc, ..Site::default() }).collect(),
            traps: OnceLock::new(),
            instruction_count: *length,
        }
    }

    pub fn outline(&self) -> Outline {
        (self.sites.iter().map(Site::pc).collect(), self.instruction_count)
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// Each instruction that has trapped, with the bits of its [`Trap`]s.
    pub fn traps(&self) -> impl Iterator<Item = (Pc, u8)> {
        (0..)
            .zip(self.traps.get().into_iter().flatten().map(|traps| traps.load(Relaxed)))
            .filter(|&(_, traps)| traps != 0)
    }

    pub fn add_traps(&self, pc: Pc, traps: u8) {
        let all = self.traps.get_or_init(|| (0..self.instruction_count).map(|_| AtomicU8::new(0)).collect());
        all.get(pc as usize).map(|known| known.fetch_or(traps, Relaxed));
    }

    pub fn has_site(instruction: &Instruction) -> bool {
        use Instruction::*;
        matches!(
            instruction,
            If(..) | IfInt(..) | IfRef(..) | IfNull(..) | Invoke(..) | InvokeDynamic(_) | CheckCast(_) | InstanceOf(_)
        )
    }

    pub fn site(&self, pc: Pc) -> Option<&Site> {
        self.sites.binary_search_by_key(&pc, |site| site.pc).ok().map(|index| &self.sites[index])
    }

    pub fn record(&self, pc: Pc, trap: Trap) {
        if !self.has_trapped(pc, trap) {
            self.add_traps(pc, trap as u8);
        }
    }

    pub fn has_trapped(&self, pc: Pc, trap: Trap) -> bool {
        self.traps.get().is_some_and(|all| all[pc as usize].load(Relaxed) & trap as u8 != 0)
    }

    pub(crate) fn forget_dead_classes(&self) {
        for site in &self.sites {
            for (row, class) in site.classes.iter().enumerate() {
                if site.class(row).is_some_and(|class| class.is_dead()) {
                    class.store(0, Relaxed);
                    site.counts[row].store(0, Relaxed);
                }
            }
        }
    }
}

impl Site {
    #[inline(always)]
    fn bump(&self, row: usize) {
        self.counts[row].store(self.counts[row].load(Relaxed).wrapping_add(1), Relaxed);
    }

    #[inline(always)]
    pub fn count_branch(&self, taken: bool) {
        self.bump(taken.into());
    }

    /// Counts a call that needs no dispatch.
    #[inline(always)]
    pub fn count_other(&self) {
        self.bump(2);
    }

    #[inline(always)]
    pub fn count_class(&self, class: ClassRef) {
        let compact = class.compact();
        if self.classes[0].load(Relaxed) == compact {
            return self.bump(0);
        }
        self.count_further_class(compact);
    }

    #[inline(never)]
    fn count_further_class(&self, compact: u32) {
        self.bump(self.row_of(compact));
    }

    /// The row that counts a class, which takes a free one if it has none.
    fn row_of(&self, compact: u32) -> usize {
        let seen = self.classes.each_ref().map(|class| class.load(Relaxed));
        let row = seen.iter().position(|&class| class == compact).or_else(|| {
            let free = seen.iter().position(|&class| class == 0)?;
            self.classes[free].store(compact, Relaxed);
            Some(free)
        });
        row.unwrap_or(2)
    }

    pub fn counts(&self) -> SiteCounts {
        [0, 1, 2].map(|row| (self.counts[row].load(Relaxed), (row < 2).then(|| self.class(row)).flatten()))
    }

    pub fn add(&self, counts: SiteCounts) {
        for (row, (count, class)) in counts.into_iter().enumerate() {
            let row = class.map_or(row, |class| self.row_of(class.compact()));
            self.counts[row].update(Relaxed, Relaxed, |known| known.saturating_add(count));
        }
    }

    pub fn pc(&self) -> Pc {
        self.pc
    }

    /// How often a branch was taken.
    pub fn taken(&self) -> u32 {
        self.counts[1].load(Relaxed)
    }

    pub fn not_taken(&self) -> u32 {
        self.counts[0].load(Relaxed)
    }

    /// How often the instruction ran. A cast's nulls are not counted, but recorded as [`Trap::Null`].
    pub fn total(&self) -> u64 {
        self.counts.iter().map(|count| u64::from(count.load(Relaxed))).sum()
    }

    /// The first two classes that a dispatched call or a cast saw, with their counts.
    pub fn classes(&self) -> impl Iterator<Item = (ClassRef, u32)> {
        (0..2)
            .filter_map(|row| Some((self.class(row).filter(|class| !class.is_dead())?, self.counts[row].load(Relaxed))))
    }

    /// How often it saw any other class.
    pub fn others(&self) -> u32 {
        self.counts[2].load(Relaxed)
    }

    fn class(&self, row: usize) -> Option<ClassRef> {
        // SAFETY: unloading removes a class from every profile before it frees the record.
        unsafe { ClassRef::from_compact(self.classes[row].load(Relaxed)) }
    }
}
