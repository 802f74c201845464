//! A random program. It tells the oracle each change that it makes, and has the heap checked after each pause.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use fastrand::Rng;
use jvm_heap::layout::*;
use jvm_heap::*;

use crate::mock::*;
use crate::oracle::*;

/// The register of an array from which most of the graph hangs. Only those below it change at random.
const TABLE: usize = 8;
const TABLE_LENGTH: usize = 200;
/// The strong field of a reference object.
const QUEUE: usize = 20;
const MOST_PINS: usize = 3;
/// For this many steps in a row, either all new objects are kept or only some are.
const MOOD: usize = 4000;
/// A run that has not met all it wants goes on for up to this many times its steps.
const PATIENCE: usize = 100;

#[derive(Copy, Clone)]
pub struct Script {
    pub steps: usize,
    /// On average, the steps between pauses that are asked for, and between slices of a cycle's work.
    pub collect_every: usize,
    pub work_every: usize,
    /// A graph of more objects is thinned out.
    pub most_objects: usize,
    pub longest_array: usize,
    /// Threads that work on the cycle all the while.
    pub threads: usize,
    /// What must happen.
    pub wanted: &'static [Event],
}

#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Paused(Pause),
    /// A pause that a marking had asked for did not complete it.
    MarkingWentOn,
    /// With no array pinned, a small object became old where it was.
    PromotedInPlace,
    Notified,
    Unloaded,
    Exhausted,
}

#[derive(Copy, Clone)]
enum Place {
    Register(usize),
    Slot(usize),
    /// The index is among the object's references.
    Field(ObjPtr, usize),
    /// What the class of this mirror keeps alive.
    Constant(ObjPtr),
}

pub struct Mutator {
    pub vm: Vm,
    script: Script,
    rng: Rng,
    oracle: Oracle,
    /// What was reachable after the last pause, and what has been linked since. A thread could still hold any of it.
    known: Vec<ObjPtr>,
    /// The newest small object.
    newest: Option<(ObjPtr, Id)>,
    instances: Vec<(&'static Shape, Vec<usize>)>,
    references: [&'static Shape; 4],
    checked_pauses: usize,
    events: Vec<Event>,
}

impl Mutator {
    pub fn new(seed: u64, config: Config, script: Script) -> Self {
        let (mut rng, mut vm) = (Rng::with_seed(seed), Vm::new(config));
        let instances = [8, 12, 16, 16, 24, 24, 24, 36, 36, 72, 260, 600].map(|size| {
            let offsets: Vec<u32> = (8..size).step_by(4).filter(|_| rng.u32(..size) < 24).collect();
            (define(Shape::instance(size, &offsets, leak)), offsets.iter().map(|&offset| offset as usize).collect())
        });
        let fields = [REFERENT, NEXT, DISCOVERED, QUEUE].map(|offset| offset as u32);
        let references = [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom]
            .map(|strength| define(Shape::reference(32, &fields, strength, leak)));

        let mut oracle = Oracle { registers: vec![None; vm.roots.registers.len()], ..Oracle::default() };
        let kinds = [(Hold::Strong, true), (Hold::Weak, true), (Hold::Weak, false), (Hold::Fleeting, false)];
        for (hold, is_strong) in kinds.repeat(3) {
            // The heap watches slots by the page. With a page for each, a store into one cannot make up for a lost store.
            let slot = (0..512).map(|_| vm.slot(hold, None)).fold(None, |_, slot| Some(slot)).unwrap();
            vm.roots.reported.extend((is_strong && slot.is_weak()).then_some(slot));
            oracle.slots.push(RootSlot { slot, is_strong, id: None });
        }
        let (known, events, instances) = (Vec::new(), Vec::new(), instances.into());
        let mut mutator =
            Self { vm, script, rng, oracle, known, newest: None, instances, references, checked_pauses: 0, events };
        mutator.start_afresh();
        mutator
    }

    /// Keeps an array of this many bytes for the rest of the run.
    pub fn add_ballast(&mut self, bytes: usize) {
        let array = self.new_array(Role::Bytes, bytes / 4);
        self.put(Place::Register(TABLE + 1), array);
    }

    pub fn run(&mut self) {
        let (heap, safepoint, classes) =
            (self.vm.heap.clone(), self.vm.safepoint.clone(), self.vm.roots.classes.clone());
        let is_over = AtomicBool::new(false);
        let work = || {
            while !is_over.load(Ordering::Relaxed) {
                let running = safepoint.read();
                // SAFETY: a pause waits for the lock.
                let progress = unsafe {
                    heap.help(&*classes);
                    heap.work(&*classes)
                };
                drop(running);
                if progress != Progress::Worked {
                    thread::sleep(Duration::from_micros(50));
                }
            }
        };
        thread::scope(|scope| {
            for _ in 0..self.script.threads {
                // The others would wait for ever for the slice of one that has failed.
                scope.spawn(|| panic::catch_unwind(panic::AssertUnwindSafe(work)).map_err(|_| std::process::abort()));
            }
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| self.follow_script()));
            is_over.store(true, Ordering::Relaxed);
            outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
        });
    }

    fn follow_script(&mut self) {
        let Script { steps, wanted, .. } = self.script;
        let mut step = 0;
        loop {
            let missing = wanted.iter().find(|event| !self.events.contains(event));
            if step >= steps && missing.is_none() {
                break;
            }
            assert!(step < steps * PATIENCE, "{missing:?} has not happened");
            self.mutate((step / MOOD).is_multiple_of(3));
            self.drive_collector();
            step += 1;
        }
        self.vm.run_cycle(Scope::Cycle);
        self.after_pauses();
        assert_eq!(self.vm.count_objects(), self.oracle.count_live(), "a cycle leaves only what is reachable");
        self.thin_out();
        self.vm.collect_full();
        self.after_pauses();
        assert_eq!(self.vm.count_objects(), self.oracle.count_live(), "so does a full collection");
    }

    fn mutate(&mut self, keeps_all: bool) {
        match self.rng.u32(..100) {
            0..45 => self.allocate(keeps_all),
            45..75 => self.swap(),
            _ if keeps_all => {}
            75..83 => {
                let (from, to) = (self.pick_place(), self.pick_place());
                self.put(to, self.get(from));
            }
            83..86 => {
                let place = self.pick_place();
                self.put(place, None);
            }
            86..94 => self.use_reference(),
            94..97 => self.take_pending(),
            97..99 => self.copy_elements(),
            _ => self.pin(),
        }
    }

    fn drive_collector(&mut self) {
        let Script { collect_every, work_every, most_objects, threads, .. } = self.script;
        if self.rng.usize(..work_every) == 0 {
            let is_ripe = self.vm.heap.is_marking() && self.vm.heap.wants_pause();
            if self.vm.heap.wants_pause() {
                self.vm.collect_young();
            } else if threads == 0 {
                self.vm.slice();
            }
            if is_ripe && self.vm.heap.is_marking() {
                self.note(Event::MarkingWentOn);
            }
        }
        if self.rng.usize(..collect_every) == 0 {
            self.vm.collect_scope(match self.rng.u32(..40) {
                0 => Scope::Full,
                1 => Scope::Rest,
                2..10 => Scope::Cycle,
                _ => Scope::Young,
            });
        }
        self.after_pauses();
        if self.known.len() > most_objects {
            self.thin_out();
            self.known.truncate(most_objects / 2);
        }
    }

    fn after_pauses(&mut self) {
        let pauses = self.vm.pauses[self.checked_pauses..].to_vec();
        if pauses.is_empty() {
            return;
        }
        self.checked_pauses += pauses.len();
        self.known = self.oracle.check(&self.vm);
        let stats = self.vm.heap.stats();
        assert!(stats.used <= stats.committed && stats.committed <= stats.max, "{stats:?}");
        if let Some((object, id)) = self.newest.take()
            && pauses == [Pause::Young]
            && self.oracle.pins.is_empty()
            && !self.vm.heap.is_young(object)
            && self.known.iter().any(|&known| known == object && id_of(known) == id)
        {
            self.note(Event::PromotedInPlace);
        }
        for pause in pauses {
            self.note(Event::Paused(pause));
        }
        if !self.oracle.pending.is_empty() {
            self.note(Event::Notified);
        }
        if !self.vm.roots.unloaded.is_empty() {
            self.note(Event::Unloaded);
        }
    }

    fn note(&mut self, event: Event) {
        if !self.events.contains(&event) {
            self.events.push(event);
        }
    }

    fn get(&self, place: Place) -> Option<ObjPtr> {
        match place {
            Place::Register(register) => self.vm.roots.registers[register],
            Place::Slot(index) => self.oracle.slots[index].slot.get(),
            Place::Field(object, index) => load(object, self.expected(object).references[index].0),
            Place::Constant(mirror) => self.vm.roots.classes.0.lock()[&mirror].get(),
        }
    }

    fn put(&mut self, place: Place, value: Option<ObjPtr>) {
        let id = value.map(id_of);
        match place {
            Place::Register(register) => {
                self.vm.set(register, value);
                self.oracle.registers[register] = id;
            }
            Place::Slot(index) => {
                set_slot(self.oracle.slots[index].slot, value);
                self.oracle.slots[index].id = id;
            }
            Place::Field(object, index) => {
                let (offset, target) = &mut self.oracle.objects[id_of(object)].references[index];
                self.vm.store(object, *offset, value);
                *target = id;
            }
            Place::Constant(mirror) => {
                set_slot(self.vm.roots.classes.0.lock()[&mirror], value);
                // SAFETY: the mirror is alive.
                unsafe { access::class_changed(mirror) };
                let Role::Mirror { constant, .. } = &mut self.oracle.objects[id_of(mirror)].role else {
                    unreachable!()
                };
                *constant = id;
            }
        }
    }

    fn expected(&self, object: ObjPtr) -> &Expected {
        &self.oracle.objects[id_of(object)]
    }

    fn pick_object(&mut self) -> ObjPtr {
        self.known[self.rng.usize(..self.known.len())]
    }

    /// Tries a few times to find one that suits.
    fn pick_if(&mut self, suits: impl Fn(Role) -> bool) -> Option<ObjPtr> {
        (0..16).find_map(|_| Some(self.pick_object()).filter(|&object| suits(self.expected(object).role)))
    }

    fn pick_place(&mut self) -> Place {
        match self.rng.u32(..400) {
            0 => Place::Slot(self.rng.usize(..self.oracle.slots.len())),
            1..20 => Place::Register(self.rng.usize(..TABLE)),
            _ => self.pick_in_object(),
        }
    }

    fn pick_in_object(&mut self) -> Place {
        let object = self.pick_object();
        let Expected { role, ref references, .. } = *self.expected(object);
        match references.len() {
            _ if matches!(role, Role::Mirror { .. }) && self.rng.bool() => Place::Constant(object),
            0 => Place::Field(self.vm.get(TABLE), self.rng.usize(..TABLE_LENGTH)),
            count => Place::Field(object, self.rng.usize(..count)),
        }
    }

    /// This loses nothing, and is how a program hides an object from a marker.
    fn swap(&mut self) {
        let [a, b] = [(); 2].map(|()| self.pick_place());
        let (first, second) = (self.get(a), self.get(b));
        self.put(a, second);
        self.put(b, first);
    }

    fn allocate(&mut self, keeps_all: bool) {
        let Some(object) = self.new_object() else {
            self.note(Event::Exhausted);
            return self.start_afresh();
        };
        if !keeps_all && self.rng.bool() {
            let register = self.rng.usize(..TABLE);
            return self.put(Place::Register(register), Some(object));
        }
        // It takes over what its place held, if it has a field for that.
        let has_field = !self.expected(object).references.is_empty();
        let mut place = self.pick_in_object();
        for _ in 0..8 {
            if !has_field && self.get(place).is_some() {
                place = self.pick_in_object();
            }
        }
        if has_field {
            self.put(Place::Field(object, 0), self.get(place));
        }
        self.put(place, Some(object));
        self.known.push(object);
    }

    fn new_object(&mut self) -> Option<ObjPtr> {
        let length = match self.rng.u32(..1000) {
            0..2 => self.rng.usize(..self.script.longest_array),
            2..12 => self.rng.usize(..2000),
            _ => self.rng.usize(..12),
        };
        match self.rng.u32(..60) {
            0 => self.new_mirror(length % 300),
            1..7 => self.new_array(Role::Array, length),
            7..13 => self.new_array(Role::Bytes, length),
            13..18 => self.new_reference(),
            18..24 if let Some(mirror) = self.pick_if(|role| matches!(role, Role::Mirror { .. })) => {
                let Role::Mirror { shape, .. } = self.expected(mirror).role else { unreachable!() };
                let role = Role::Instance { mirror: id_of(mirror) };
                self.put(Place::Register(0), Some(mirror));
                let object = self.vm.allocate(shape, shape.aligned_size(), false);
                self.adopt(object, role, HEADER_SIZE, vec![LEFT, RIGHT])
            }
            _ => {
                let (shape, references) = self.rng.choice(&self.instances).unwrap().clone();
                let object = self.vm.allocate(shape, shape.instance_size as usize, false);
                let object = self.adopt(object, Role::Plain, HEADER_SIZE, references)?;
                self.newest = Some((object, id_of(object))).filter(|_| self.oracle.pins.is_empty());
                Some(object)
            }
        }
    }

    /// The length is in words.
    fn new_array(&mut self, role: Role, length: usize) -> Option<ObjPtr> {
        let (array, references) = match role {
            Role::Array => (self.vm.new_array(self.vm.array, length), (0..length).map(element).collect()),
            _ => (self.vm.new_array(self.vm.bytes, length * 4), Vec::new()),
        };
        self.adopt(array, role, ELEMENTS_OFFSET, references)
    }

    fn new_mirror(&mut self, statics: usize) -> Option<ObjPtr> {
        let shape = define(Shape::instance(20, &[LEFT as u32, RIGHT as u32], leak));
        let mirror = self.vm.new_mirror(statics);
        let references = (0..=statics).map(|index| MIRROR_FIELDS_OFFSET + index * REF_SIZE).collect();
        let mirror = self.adopt(mirror, Role::Mirror { shape, constant: None }, MIRROR_FIELDS_OFFSET, references)?;
        shape.owner.store(ObjPtr::encode(Some(mirror)), Ordering::Relaxed);
        self.vm.roots.classes.0.lock().insert(mirror, self.vm.slot(Hold::Weak, None));
        Some(mirror)
    }

    fn new_reference(&mut self) -> Option<ObjPtr> {
        let shape = self.rng.choice(self.references).unwrap();
        let reference = self.vm.allocate(shape, shape.aligned_size(), false);
        let reference = self.adopt(reference, Role::Plain, QUEUE, vec![QUEUE])?;
        let place = if self.rng.bool() { Place::Register(self.rng.usize(..TABLE)) } else { self.pick_place() };
        let referent = self.get(place);
        self.vm.store(reference, REFERENT, referent);
        let expected = &mut self.oracle.objects[id_of(reference)];
        expected.role = Role::Reference { strength: shape.strength, referent: referent.map(id_of), is_notified: false };
        expected.data.truncate(1);
        Some(reference)
    }

    /// Fills a new object with data from `start` on, and tells the oracle.
    fn adopt(&mut self, object: Option<ObjPtr>, role: Role, start: usize, references: Vec<usize>) -> Option<ObjPtr> {
        self.after_pauses();
        let object = object?;
        assert_eq!(read(object, MARK_OFFSET), 0);
        // SAFETY: the object is complete.
        let words = (start..unsafe { object.size() }).step_by(4);
        assert!(words.clone().all(|offset| read(object, offset) == 0), "a new object is zeroed");

        let lock = self.rng.u32(UNLOCKED..=LOCKED);
        write(object, MARK_OFFSET, (self.oracle.objects.len() as u32) << HASH_SHIFT | lock);
        let mut data: Vec<_> = (SHAPE_OFFSET..start).step_by(4).map(|at| (at, read(object, at))).collect();
        let stride = 1 + words.len() / 8;
        for offset in words.rev().step_by(stride).filter(|at| references.binary_search(at).is_err()) {
            data.push((offset, self.rng.u32(..)));
            write(object, offset, data.last().unwrap().1);
        }
        let references = references.into_iter().map(|offset| (offset, None)).collect();
        self.oracle.objects.push(Expected { role, lock, references, data, last_check: self.oracle.checks });
        Some(object)
    }

    /// Clears a reference, or makes its referent strongly reachable again.
    fn use_reference(&mut self) {
        let Some(reference) = self.pick_if(|role| matches!(role, Role::Reference { .. })) else { return };
        let Role::Reference { strength, referent, is_notified } = &mut self.oracle.objects[id_of(reference)].role
        else {
            unreachable!()
        };
        // The oracle could not tell who has won a race to clear it.
        let strength = *strength;
        if self.rng.u32(..8) == 0 && !self.vm.heap.is_clearing() {
            *referent = None;
            self.vm.store(reference, REFERENT, None);
        } else if *is_notified || matches!(strength, Strength::Soft | Strength::Weak) {
            let place = self.pick_place();
            self.put(place, self.vm.referent(reference, strength).or(self.get(place)));
        }
    }

    fn take_pending(&mut self) {
        for _ in 0..self.rng.usize(..4) {
            let Some(reference) = ObjPtr::decode(self.vm.roots.pending) else { return };
            self.vm.roots.pending = read(reference, DISCOVERED);
            self.vm.store(reference, DISCOVERED, None);
            self.oracle.pending.pop();
        }
    }

    fn copy_elements(&mut self) {
        let [Some(from), Some(to)] = [(); 2].map(|()| self.pick_if(|role| matches!(role, Role::Array))) else { return };
        let lengths = [from, to].map(|array| self.expected(array).references.len());
        let count = self.rng.usize(..=lengths[0].min(lengths[1]));
        let [source, target] = lengths.map(|length| self.rng.usize(..=length - count));
        // SAFETY: both ranges are within arrays of references.
        unsafe { access::copy(&self.vm.heap, from.address() + element(source), to.address() + element(target), count) };
        let copied = self.expected(from).references[source..source + count].to_vec();
        for (field, (_, id)) in self.oracle.objects[id_of(to)].references[target..].iter_mut().zip(copied) {
            field.1 = id;
        }
    }

    fn pin(&mut self) {
        if self.oracle.pins.len() == MOST_PINS || self.rng.u32(..3) == 0 {
            return self.unpin();
        }
        let mut newest = self.known.iter().rev().copied().filter(|&it| matches!(self.expected(it).role, Role::Bytes));
        let newest = newest.next().filter(|_| self.rng.bool());
        if let Some(array) = newest.or_else(|| self.pick_if(|role| matches!(role, Role::Bytes))) {
            self.vm.roots.pinned.push(array);
            self.oracle.pins.push((array, id_of(array)));
        }
    }

    fn unpin(&mut self) {
        self.vm.roots.pinned.clear();
        self.oracle.pins.clear();
    }

    /// Empties every third object.
    fn thin_out(&mut self) {
        for _ in 0..self.known.len() / 3 {
            let object = self.pick_object();
            for index in 0..if object == self.vm.get(TABLE) { 0 } else { self.expected(object).references.len() } {
                self.put(Place::Field(object, index), None);
            }
        }
        self.unpin();
    }

    /// Drops every root.
    fn start_afresh(&mut self) {
        let slots = (0..self.oracle.slots.len()).map(Place::Slot);
        for place in slots.chain((0..=TABLE).map(Place::Register)) {
            self.put(place, None);
        }
        self.unpin();
        while self.vm.roots.pending != 0 {
            self.take_pending();
        }
        let table = self.new_array(Role::Array, TABLE_LENGTH).expect("the heap is empty");
        self.put(Place::Register(TABLE), Some(table));
        self.known = vec![table];
    }
}
