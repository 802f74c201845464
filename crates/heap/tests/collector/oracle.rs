//! What the heap must hold: a copy of the graph that no collector touches.
//!
//! When a referent or a weak slot is cleared is the collector's choice. The oracle checks that it was allowed, and adopts it.

use std::sync::atomic::Ordering;

use jvm_heap::layout::*;
use jvm_heap::*;

use crate::mock::*;

/// An index into `Oracle::objects`. An object carries its own as its identity hash.
pub type Id = usize;

pub struct Expected {
    pub role: Role,
    pub lock: u32,
    /// The strong fields, and some of the other words, by their offsets.
    pub references: Vec<(usize, Option<Id>)>,
    pub data: Vec<(usize, u32)>,
    /// The last check that saw it. Garbage that comes back on the pending list may have changed unseen.
    pub last_check: u32,
}

#[derive(Copy, Clone)]
pub enum Role {
    Plain,
    Array,
    Bytes,
    Mirror {
        shape: &'static Shape,
        constant: Option<Id>,
    },
    /// Of a class that can be unloaded.
    Instance {
        mirror: Id,
    },
    Reference {
        strength: Strength,
        referent: Option<Id>,
        is_notified: bool,
    },
}

pub struct RootSlot {
    pub slot: Slot,
    /// A weak slot is too, if it is reported as a root.
    pub is_strong: bool,
    pub id: Option<Id>,
}

#[derive(Default)]
pub struct Oracle {
    pub objects: Vec<Expected>,
    pub registers: Vec<Option<Id>>,
    pub slots: Vec<RootSlot>,
    pub pins: Vec<(ObjPtr, Id)>,
    /// The head is last.
    pub pending: Vec<Id>,
    /// References that count as cleared and are not yet pending, and whether that has been seen to happen.
    pub owed: Vec<(Id, bool)>,
    pub was_clearing: bool,
    pub checks: u32,
}

/// The weakest link on the strongest path to an object.
#[derive(Copy, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Strong,
    Final,
    Soft,
    None,
}

pub fn id_of(object: ObjPtr) -> Id {
    (read(object, MARK_OFFSET) >> HASH_SHIFT) as Id
}

impl Oracle {
    /// How many objects a collection that misses no garbage must leave.
    pub fn count_live(&self) -> usize {
        self.reach().into_iter().filter(|&reach| reach != Reach::None).count()
    }

    /// After pauses, and before any change to the graph: compares it with the heap. Returns all that can still be reached.
    pub fn check(&mut self, vm: &Vm) -> Vec<ObjPtr> {
        let reach = self.reach();
        let may_clear = |id: Option<Id>, kept: Reach| id.is_none_or(|id| reach[id] > kept);
        let (mut notified, is_clearing) = (self.adopt_pending(vm), vm.heap.is_clearing());
        self.owed
            .retain(|&(id, _)| notified.iter().position(|&it| it == id).map(|index| notified.remove(index)).is_none());
        assert!(is_clearing || self.owed.drain(..).all(|(_, is_sure)| !is_sure), "a cleared reference is notified");
        let was_clearing = std::mem::replace(&mut self.was_clearing, is_clearing);
        let mut work: Vec<_> = vm.roots.registers.iter().copied().zip(self.registers.iter().copied()).collect();
        work.extend(pending_list(vm).map(|reference| (Some(reference), Some(id_of(reference)))));
        for (&array, &(address, id)) in vm.roots.pinned.iter().zip(&self.pins) {
            assert_eq!(array, address, "a pinned array stays where it is");
            work.push((Some(array), Some(id)));
        }
        for RootSlot { slot, is_strong, id } in &mut self.slots {
            if !*is_strong && slot.get().is_none() {
                assert!(may_clear(id.take(), Reach::Final), "a weak slot has lost a live object");
            }
            work.push((slot.get(), *id));
        }

        let (mut addresses, mut found) = (vec![None; self.objects.len()], Vec::new());
        while let Some((object, id)) = work.pop() {
            assert_eq!(object.map(id_of), id, "a reference leads to {object:?}");
            let (Some(object), Some(id)) = (object, id) else { continue };
            if let Some(earlier) = addresses[id].replace(object) {
                assert_eq!(earlier, object, "an object has one address");
                continue;
            }
            found.push(object);
            let expected = &mut self.objects[id];
            assert_eq!(read(object, MARK_OFFSET) & LOCK_MASK, expected.lock);
            assert!(expected.data.iter().all(|&(offset, value)| read(object, offset) == value));
            let fields = expected.references.iter().map(|&(offset, id)| (load(object, offset), id));
            work.extend(fields.filter(|&field| field != (None, None)));
            match &mut expected.role {
                Role::Plain | Role::Array | Role::Bytes => {}
                Role::Mirror { constant, .. } => {
                    let slot = *vm.roots.classes.0.lock().get(&object).expect("a live class stays loaded");
                    work.push((slot.get(), *constant));
                }
                Role::Instance { mirror } => {
                    // SAFETY: the object is alive.
                    work.push((ObjPtr::decode(unsafe { object.shape() }.owner.load(Ordering::Relaxed)), Some(*mirror)));
                }
                Role::Reference { strength, referent, is_notified } => {
                    let is_final = *strength == Strength::Final;
                    let seen = vm.referent(object, *strength);
                    let has_changed = match is_final {
                        true => load(object, NEXT).is_some() && !*is_notified,
                        false => seen.is_none() && referent.is_some(),
                    };
                    let is_watched = expected.last_check == self.checks;
                    if is_watched && !(*strength == Strength::Phantom && was_clearing) {
                        let kept = if *strength == Strength::Phantom { Reach::Final } else { Reach::Strong };
                        assert!(!has_changed || may_clear(*referent, kept), "a {strength:?} referent was alive");
                    }
                    if is_clearing && has_changed && !notified.contains(&id) {
                        self.owed.push((id, is_watched));
                    } else if is_watched {
                        assert_eq!(has_changed, notified.contains(&id), "a {strength:?} reference is notified once");
                    }
                    *is_notified |= has_changed;
                    *referent = referent.filter(|_| is_final || !has_changed);
                    work.push((seen, *referent));
                }
            }
            expected.last_check = self.checks + 1;
        }
        self.checks += 1;
        found
    }

    /// Returns the references that are new on the pending list.
    fn adopt_pending(&mut self, vm: &Vm) -> Vec<Id> {
        let mut pending: Vec<_> = pending_list(vm).take(self.objects.len() + 1).map(id_of).collect();
        assert!(pending.len() <= self.objects.len(), "the pending list has an end");
        pending.reverse();
        assert!(pending.starts_with(&self.pending), "the pending list only grows");
        let notified = pending[self.pending.len()..].to_vec();
        self.pending = pending;
        notified
    }

    fn reach(&self) -> Vec<Reach> {
        let mut reach = vec![Reach::None; self.objects.len()];
        let slots = self.slots.iter().filter(|slot| slot.is_strong).filter_map(|slot| slot.id);
        let held = self.pins.iter().map(|&(_, id)| id).chain(self.pending.iter().copied());
        let mut work = [self.registers.iter().flatten().copied().chain(slots).chain(held).collect(), vec![], vec![]];
        for level in [Reach::Strong, Reach::Final, Reach::Soft] {
            while let Some(id) = work[level as usize].pop() {
                if reach[id] != Reach::None {
                    continue;
                }
                reach[id] = level;
                let Expected { role, references, .. } = &self.objects[id];
                work[level as usize].extend(references.iter().filter_map(|&(_, id)| id));
                let (link, target) = match *role {
                    Role::Mirror { constant, .. } => (Reach::Strong, constant),
                    Role::Instance { mirror } => (Reach::Strong, Some(mirror)),
                    Role::Reference { strength: Strength::Final, referent, is_notified } => {
                        (if is_notified { Reach::Strong } else { Reach::Final }, referent)
                    }
                    Role::Reference { strength: Strength::Soft, referent, .. } => (Reach::Soft, referent),
                    _ => continue,
                };
                work[level.max(link) as usize].extend(target);
            }
        }
        reach
    }
}

fn pending_list(vm: &Vm) -> impl Iterator<Item = ObjPtr> {
    std::iter::successors(ObjPtr::decode(vm.roots.pending), |&reference| load(reference, DISCOVERED))
}
