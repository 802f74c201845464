//! Random object graphs, compared with a model that no collector touches.

use std::collections::HashMap;
use std::ops::Range;
use std::thread;

use fastrand::Rng;
use jvm_heap::layout::*;
use jvm_heap::*;

use crate::mock::*;

/// An index into `Mutator::model`.
type Id = usize;

struct Expected {
    mark: u32,
    references: Vec<(usize, Option<Id>)>,
    data: Vec<(usize, u32)>,
}

struct Mutator {
    vm: Vm,
    rng: Rng,
    model: Vec<Expected>,
    /// What the root slots hold. They are in `slots`, and every other one is weak but reported as a root.
    in_slots: Vec<Option<Id>>,
    slots: Vec<Slot>,
    in_registers: Vec<Option<Id>>,
    instances: Vec<(&'static Shape, Vec<usize>)>,
    largest_array: usize,
    exhaustions: usize,
}

impl Mutator {
    fn new(seed: u64, config: Config) -> Self {
        let mut rng = Rng::with_seed(seed);
        let largest_array = config.max_size / 7;
        let mut vm = Vm::new(config);
        let instances = [8, 12, 16, 24, 36, 72, 256, 260, 1200].map(|size| {
            let offsets: Vec<u32> = (8..size).step_by(4).filter(|_| rng.bool()).collect();
            (define(Shape::instance(size, &offsets, leak)), offsets.iter().map(|&offset| offset as usize).collect())
        });

        let slots: Vec<_> =
            (0..16).map(|i| vm.slot(if i % 2 == 0 { Hold::Strong } else { Hold::Weak }, None)).collect();
        vm.roots.reported = slots.iter().copied().filter(|slot| slot.is_weak()).collect();
        let (in_slots, in_registers) = (vec![None; slots.len()], vec![None; vm.roots.registers.len()]);
        Self {
            vm,
            rng,
            model: Vec::new(),
            in_slots,
            slots,
            in_registers,
            instances: instances.into(),
            largest_array,
            exhaustions: 0,
        }
    }

    fn run(&mut self, steps: usize, collect_every: usize) {
        for _ in 0..steps {
            // Left to chance, the reachable graph would stay tiny. Half of the new objects are chained to it.
            let [a, b] = [(); 2].map(|()| self.rng.usize(..self.in_registers.len()));
            let slot = self.rng.usize(1..self.slots.len());
            match self.rng.u32(..100) {
                0..18 => self.allocate(a),
                18..35 => {
                    self.allocate(a);
                    self.chain(a);
                }
                35..80 => self.store(a, b),
                80..98 => self.load(a, b),
                98 => {
                    set_slot(self.slots[slot], self.vm.roots.registers[a]);
                    self.in_slots[slot] = self.in_registers[a];
                }
                _ => {
                    self.vm.set(a, self.slots[slot].get());
                    self.in_registers[a] = self.in_slots[slot];
                }
            }
            if self.rng.usize(..collect_every) < 3 {
                self.vm.work();
            }
            if self.rng.usize(..collect_every) == 0 {
                let scope = match self.rng.u32(..16) {
                    0 => Scope::Full,
                    1 | 2 => Scope::Cycle,
                    _ => Scope::Young,
                };
                self.vm.collect(Request { scope, ..Request::default() });
                self.compare();
            }
        }
        self.vm.collect_full();
        assert_eq!(self.compare(), self.vm.count_objects(), "a full collection leaves only what is reachable");
    }

    fn allocate(&mut self, register: usize) {
        let (vm, rng) = (&mut self.vm, &mut self.rng);
        let length = match rng.u32(..1000) {
            0 => rng.usize(..self.largest_array / 4),
            1..30 => rng.usize(..2000),
            _ => rng.usize(..20),
        };
        let (object, references, data_start): (_, Vec<_>, _) = match rng.u32(..40) {
            0 => (vm.new_mirror(length % 300), (0..=length % 300).map(|i| 16 + 4 * i).collect(), 16),
            1..6 => (vm.new_array(vm.array, length), (0..length).map(element).collect(), ELEMENTS_OFFSET),
            6..11 => (vm.new_array(vm.bytes, length * 4), Vec::new(), ELEMENTS_OFFSET),
            _ => {
                let (shape, references) = rng.choice(&self.instances).unwrap();
                (vm.allocate(shape, shape.instance_size as usize, false), references.clone(), HEADER_SIZE)
            }
        };
        let Some(object) = object else {
            self.compare();
            self.exhaustions += 1;
            self.vm.roots.registers.fill(None);
            self.in_registers.fill(None);
            self.slots.iter().for_each(|&slot| set_slot(slot, None));
            return self.in_slots.fill(None);
        };
        assert_eq!(read(object, MARK_OFFSET), 0);
        // SAFETY: the object is complete.
        let words = (data_start..unsafe { object.size() }).step_by(4);
        assert!(words.clone().all(|offset| read(object, offset) == 0), "a new object is zeroed");

        let mark = rng.u32(..) << HASH_SHIFT | rng.u32(UNLOCKED..=LOCKED);
        write(object, MARK_OFFSET, mark);
        let mut data: Vec<_> = (SHAPE_OFFSET..data_start).step_by(4).map(|at| (at, read(object, at))).collect();
        for offset in words.rev().step_by(1 + length / 64).filter(|at| references.binary_search(at).is_err()) {
            data.push((offset, rng.u32(..)));
            write(object, offset, data.last().unwrap().1);
        }
        vm.set(register, object);
        self.in_registers[register] = Some(self.model.len());
        self.model.push(Expected { mark, references: references.into_iter().map(|at| (at, None)).collect(), data });
    }

    /// Makes an object the head of the chain in the first root slot, by its first reference.
    fn chain(&mut self, register: usize) {
        let Some(id) = self.in_registers[register] else { return };
        let Some((offset, target)) = self.model[id].references.first_mut() else { return };
        *target = self.in_slots[0].replace(id);
        self.vm.store(self.vm.get(register), *offset, self.slots[0].get());
        set_slot(self.slots[0], Some(self.vm.get(register)));
    }

    /// Any reference but the first.
    fn pick_field(&mut self, register: usize) -> Option<&mut (usize, Option<Id>)> {
        self.rng.choice(self.model[self.in_registers[register]?].references.get_mut(1..)?)
    }

    fn store(&mut self, holder: usize, value: usize) {
        let id = self.in_registers[value];
        let Some((offset, target)) = self.pick_field(holder) else { return };
        let offset = *offset;
        *target = id;
        self.vm.store(self.vm.get(holder), offset, self.vm.roots.registers[value]);
    }

    fn load(&mut self, holder: usize, result: usize) {
        if let Some(&mut (offset, Some(id))) = self.pick_field(holder) {
            self.vm.set(result, load(self.vm.get(holder), offset));
            self.in_registers[result] = Some(id);
        }
    }

    /// Checks that the heap holds the model's graph, and returns how many objects are reachable.
    fn compare(&self) -> usize {
        let objects = self.vm.roots.registers.iter().copied().chain(self.slots.iter().map(|slot| slot.get()));
        let mut work: Vec<_> = objects.zip(self.in_registers.iter().chain(&self.in_slots).copied()).collect();
        let mut seen = HashMap::new();
        while let Some((object, id)) = work.pop() {
            assert_eq!(object.is_some(), id.is_some());
            let (Some(object), Some(id)) = (object, id) else { continue };
            if let Some(earlier) = seen.insert(id, object) {
                assert_eq!(earlier, object, "an object has one address");
                continue;
            }
            let expected = &self.model[id];
            assert_eq!(read(object, MARK_OFFSET) & (!0 << HASH_SHIFT | LOCK_MASK), expected.mark);
            assert!(expected.data.iter().all(|&(offset, value)| read(object, offset) == value));
            work.extend(expected.references.iter().map(|&(offset, id)| (load(object, offset), id)));
        }
        seen.len()
    }
}

/// The usual seeds, or as many as `JVM_HEAP_SEEDS` asks for.
fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("JVM_HEAP_SEEDS").map_or(usual, |count| 0..count.parse().unwrap())
}

#[test]
fn graphs_survive_frequent_collections() {
    for seed in seeds(0..4) {
        Mutator::new(seed, config(8 * MB)).run(4_000, 10);
    }
}

#[test]
fn graphs_survive_in_a_crowded_heap() {
    for seed in seeds(10..16) {
        let mut mutator = Mutator::new(seed, Config { verify: seed % 2 == 0, ..config(MB) });
        mutator.run(60_000, 10_000);
        assert!(mutator.exhaustions > 0);
    }
}

#[test]
fn graphs_survive_overflowing_survivor_spaces() {
    for seed in seeds(20..23) {
        Mutator::new(seed, Config { young_size: Some(1), ..config(16 * MB) }).run(40_000, 5_000);
    }
}

#[test]
fn graphs_survive_parallel_collections() {
    for seed in seeds(30..32) {
        Mutator::new(seed, parallel(config(8 * MB))).run(3_000, 50);
        Mutator::new(seed, parallel(config(MB))).run(30_000, 10_000);
        Mutator::new(seed, parallel(Config { young_size: Some(1), ..config(16 * MB) })).run(20_000, 5_000);
    }
}

#[test]
fn graphs_survive_constant_marking_and_evacuation() {
    for seed in seeds(40..44) {
        let cycling = |size| Config { always_cycling: true, ..config(size) };
        Mutator::new(seed, cycling(8 * MB)).run(6_000, 20);
        Mutator::new(seed, parallel(cycling(MB))).run(30_000, 300);
    }
}

/// Two arrays list the same objects, so that workers meet at each. The result is then reached through cards, over gaps.
#[test]
fn workers_that_race_for_an_object_agree_on_its_copy() {
    const COUNT: usize = 60_000;
    let mut vm = Vm::new(parallel(Config { young_size: Some(24 * MB), ..config(64 * MB) }));
    for register in 0..2 {
        let array = vm.new_array(vm.array, COUNT);
        vm.set(register, array);
    }
    for round in 0..8 {
        for index in (round % 2..COUNT).step_by(2) {
            let node = vm.new_node(index as u32);
            vm.set(2, node);
            let payload = vm.new_array(vm.bytes, if index % 64 < 2 { 1500 } else { index % 64 });
            vm.store(vm.get(2), LEFT, payload);
            for (register, index) in [(0, index), (1, index), (1, index.saturating_sub(1))] {
                match load(vm.get(register), element(index)).filter(|_| index % 2 != round % 2) {
                    Some(older) => vm.store(older, RIGHT, payload),
                    None => vm.store(vm.get(register), element(index), vm.get(2)),
                }
            }
        }
        vm.collect(Request { scope: if round == 6 { Scope::Full } else { Scope::Young }, ..Request::default() });
    }
    for index in 0..COUNT {
        let node = load(vm.get(0), element(index)).unwrap();
        assert_eq!((Some(node), read(node, VALUE)), (load(vm.get(1), element(index)), index as u32));
    }
}

#[test]
fn a_long_list_is_traced_without_recursion_and_updated_in_parallel() {
    let mut vm = Vm::new(config(128 * MB));
    for value in 0..1_000_000 {
        vm.prepend(0, value).unwrap();
        if value % 5 == 0 {
            vm.prepend(1, value).unwrap();
        }
    }
    vm.collect_full();
    vm.set(1, None);
    assert_eq!(vm.collect_full().after, 1_000_000 * 24);
    let nodes = std::iter::successors(Some(vm.get(0)), |&node| load(node, LEFT));
    assert!(nodes.map(|node| read(node, VALUE)).eq((0..1_000_000).rev()));
}

#[test]
fn narrow_roots_follow_their_objects() {
    let mut vm = Vm::new(config(8 * MB));
    for value in 0..100 {
        let node = vm.new_node(value);
        vm.roots.narrow.push(ObjPtr::encode(node));
    }
    vm.collect_young();
    vm.collect_full();
    vm.roots.narrow.drain(..50);
    vm.collect_full();
    assert!(vm.roots.narrow.iter().map(|&node| read(ObjPtr::decode(node).unwrap(), VALUE)).eq(50..100));
}

#[test]
fn a_range_barrier_covers_a_bulk_copy() {
    let mut vm = Vm::new(config(8 * MB));
    let array = vm.new_array(vm.array, 400_000).unwrap();
    assert!(!vm.heap.is_young(array));
    let copied = 127..1000;
    let source = vm.new_array(vm.array, 1000).unwrap();
    for index in copied.clone() {
        let node = vm.new_node(index as u32);
        vm.store(source, element(index), node);
    }
    let [from, to] = [source, array].map(|array| array.address() + element(copied.start));
    // SAFETY: both are arrays of references, of at least that length.
    unsafe { access::copy(&vm.heap, from, to, copied.len()) };
    vm.set(0, array);
    for _ in 0..8 {
        vm.collect_young();
        assert!(copied.clone().all(|index| read(load(array, element(index)).unwrap(), VALUE) == index as u32));
    }
    assert!(!vm.heap.is_young(load(array, element(500)).unwrap()), "survivors are promoted in the end");
}

#[test]
fn threads_allocate_and_take_slots_side_by_side() {
    let mut vm = Vm::new(config(64 * MB));
    let (heap, node) = (&vm.heap, vm.node);
    let fill = |thread: u32| {
        let tlab = Tlab::default();
        let objects = std::iter::from_fn(|| heap.allocate(&tlab, node.aligned_size(), true)).take(30_000);
        let objects = objects.inspect(|&object| set_shape(object, node)).inspect(|&it| write(it, VALUE, thread));
        // SAFETY: the objects are valid, and nothing collects.
        let slots: Vec<_> = objects.map(|object| unsafe { heap.slots().take(Hold::Strong, Some(object)) }).collect();
        heap.retire(&tlab);
        slots
    };
    let slots = thread::scope(|scope| [0, 1, 2, 3].map(|n| scope.spawn(move || fill(n))).map(|it| it.join().unwrap()));
    vm.collect_young();
    assert_eq!(vm.count_objects(), 120_000);
    for (thread, slots) in slots.into_iter().enumerate() {
        for slot in slots {
            assert_eq!(read(slot.get().unwrap(), VALUE), thread as u32);
            // SAFETY: this is the slot's last use.
            unsafe { vm.heap.slots().free(slot) };
        }
    }
    assert_eq!(vm.collect_full().after, 0);
}
