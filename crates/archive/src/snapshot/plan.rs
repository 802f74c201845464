//! What a program's snapshot is to hold.

use std::time::Duration;

use jvm_cache::{Journal, Store};
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{ClassRef, MethodRef, link};
use rustc_hash::FxHashMap;

use crate::places::Places;
use crate::wire::{Decoder, Encoder};
use crate::{Kind, wire_struct};

/// Roughly what a snapshot saves for each class or method that it holds.
const SAVING: Duration = Duration::from_micros(3);
/// A plan is replaced only if one part in so many would change, as making a snapshot takes longer than it saves in a run.
const PARTS_FOR_CHANGE: usize = 10;

#[derive(Default)]
pub struct Plan {
    /// Each comes after its supertypes.
    pub(super) classes: Vec<Planned>,
}

pub(super) struct Planned {
    pub(super) module: Vec<u8>,
    pub(super) name: Vec<u8>,
    pub(super) fingerprint: u64,
    /// The record's compact form. Cached code relies on it.
    pub(super) place: u32,
    /// The indices of those that are to be translated, in order.
    pub(super) methods: Vec<u16>,
}

wire_struct!(Plan { classes });
wire_struct!(Planned { module, name, fingerprint, place, methods });

/// Stands for the plan that a program's store has, if it has one.
pub fn stamp_of_plan(program: &Store) -> Option<u64> {
    let stamp = Decoder::new(&program.get(Kind::Stamp.key(0))?).get()?;
    program.keep(Kind::Plan.key(stamp)).then_some(stamp)
}

/// Leaves the program's store with no plan.
pub(crate) fn drop_plan(journal: &mut Journal) {
    journal.put(Kind::Stamp.key(0), &[]);
}

impl Plan {
    /// The bytes of the plan that has this stamp.
    pub fn read(program: &Store, stamp: u64) -> Option<Vec<u8>> {
        program.get(Kind::Plan.key(stamp))
    }

    pub fn decode(bytes: &[u8]) -> Option<Plan> {
        Decoder::new(bytes).get()
    }

    fn size(&self) -> usize {
        self.classes.iter().map(|planned| 1 + planned.methods.len()).sum()
    }
}

/// What a run has needed of the JDK. Those classes are never unloaded.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    classes: Vec<ClassRef>,
    /// Only those that the run has had to translate.
    methods: Vec<MethodRef>,
    /// How many of the classes were prepared.
    prepared: usize,
    /// How many others, and methods, there were when a plan was last considered.
    considered: usize,
}

impl Notes {
    pub(crate) fn class(&mut self, class: ClassRef, was_prepared: bool) {
        if was_prepared || link::can_be_prepared(class.definition()) {
            self.classes.push(class);
            self.prepared += usize::from(was_prepared);
        }
    }

    pub(crate) fn method(&mut self, method: MethodRef) {
        if method.class().is_permanent() && link::can_be_prepared(method.class().definition()) {
            self.methods.push(method);
        }
    }

    fn unprepared(&self) -> usize {
        self.classes.len() - self.prepared + self.methods.len()
    }

    /// What a new plan would save. Methods outnumber classes, so one that would not be written counts for nothing.
    pub(crate) fn worth(&self) -> Duration {
        let new = self.unprepared() - self.considered;
        if new * PARTS_FOR_CHANGE < 4 * self.prepared { Duration::ZERO } else { SAVING * new as u32 }
    }

    /// Gives the notes so far, for [`Notes::save`].
    pub(crate) fn consider(&mut self) -> Notes {
        self.considered = self.unprepared();
        self.clone()
    }

    /// Adds a plan to `journal`, unless the store's will do. A class stays in the plan for as long as it has a place.
    pub(crate) fn save(self, program: Option<&Store>, places: &Places, journal: &mut Journal) -> Option<()> {
        let old =
            program.and_then(|store| Plan::decode(&Plan::read(store, stamp_of_plan(store)?)?)).unwrap_or_default();
        let old_size = old.size();
        let mut plan = Plan { classes: self.classes.iter().copied().filter_map(planned).collect() };
        let positions: FxHashMap<_, _> = plan.classes.iter().map(|it| it.fingerprint).zip(0..).collect();
        for method in self.methods {
            if let Some(&position) = method.class().fingerprint().and_then(|it| positions.get(&it.get())) {
                plan.classes[position as usize].methods.push(method.index() as u16);
            }
        }
        let mut kept = 0;
        for earlier in old.classes {
            let size = 1 + earlier.methods.len();
            match positions.get(&earlier.fingerprint) {
                Some(&position) => plan.classes[position as usize].methods.extend(earlier.methods),
                None if places.knows(Fingerprint::new(earlier.fingerprint)?) => plan.classes.push(earlier),
                None => continue,
            }
            kept += size;
        }
        for planned in &mut plan.classes {
            planned.methods.sort_unstable();
            planned.methods.dedup();
        }
        let changes = (plan.size() - kept) + (old_size - kept);
        let bytes = Encoder::bytes_of(&plan).filter(|_| changes * PARTS_FOR_CHANGE > old_size)?;
        let stamp = jvm_cache::hash(0, &bytes);
        journal.put(Kind::Plan.key(stamp), &bytes);
        journal.put(Kind::Stamp.key(0), &Encoder::bytes_of(&stamp)?);
        Some(())
    }
}

fn planned(class: ClassRef) -> Option<Planned> {
    Some(Planned {
        module: class.definition().module().name()?.into(),
        name: class.name().into(),
        fingerprint: class.fingerprint()?.get(),
        place: class.compact(),
        methods: Vec::new(),
    })
}
