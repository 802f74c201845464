//! What cycles achieve with no full collection.

use std::collections::HashSet;
use std::time::Duration;

use jvm_heap::*;

use crate::mock::*;

/// The bytes of an array that fills a kilobyte.
const KILOBYTE: usize = 1008;

/// Puts a table in register 0, of this many megabytes of old arrays that hold their indices.
fn fill(vm: &mut Vm, megabytes: usize) -> usize {
    let count = megabytes << 10;
    let table = vm.new_array(vm.array, count);
    vm.set(0, table);
    (0..count).for_each(|index| replace(vm, index));
    vm.run_cycle(Scope::Cycle);
    count
}

fn replace(vm: &mut Vm, index: usize) {
    let array = vm.new_array(vm.bytes, KILOBYTE).unwrap();
    write(array, element(0), index as u32);
    vm.store(vm.get(0), element(index), array);
}

fn keep_every(vm: &Vm, count: usize, step: usize) {
    for index in (0..count).filter(|index| index % step != 0) {
        vm.store(vm.get(0), element(index), None);
    }
}

fn holds_every(vm: &Vm, count: usize, step: usize) -> bool {
    (0..count).step_by(step).all(|index| read(load(vm.get(0), element(index)).unwrap(), element(0)) == index as u32)
}

/// An offset in each cache line of an array of bytes.
fn lines(array: ObjPtr) -> impl Iterator<Item = usize> {
    (0..read(array, layout::LENGTH_OFFSET) as usize / 4).step_by(16).map(element)
}

fn paint(array: ObjPtr) {
    lines(array).for_each(|offset| write(array, offset, offset as u32));
}

fn is_painted(array: ObjPtr) -> bool {
    lines(array).all(|offset| read(array, offset) == offset as u32)
}

/// Completes a marking that has begun.
fn complete_marking(vm: &mut Vm) {
    assert!(vm.heap.is_marking());
    while vm.heap.is_marking() {
        vm.work();
    }
}

#[test]
fn evacuation_gives_a_fragmented_heap_its_regions_back() {
    let mut vm = Vm::new(Config { verify: false, ..config(128 * MB) });
    let count = fill(&mut vm, 96);
    keep_every(&vm, count, 16);
    // The first finds out which regions are sparse.
    vm.run_cycle(Scope::Cycle);
    vm.run_cycle(Scope::Cycle);
    assert!(vm.pauses.contains(&Pause::Mixed) && holds_every(&vm, count, 16));
    for register in 1..17 {
        let array = vm.new_array(vm.bytes, 4 * MB).unwrap();
        vm.set(register, array);
    }
    assert!(!vm.pauses.contains(&Pause::Full), "{:?}", vm.pauses);
}

#[test]
fn promoted_objects_fill_the_holes_that_sweeping_has_found() {
    let mut vm = Vm::new(Config { verify: false, young_size: Some(3 * MB), ..config(64 * MB) });
    let count = fill(&mut vm, 40);
    let odd = |vm: &Vm| (1..count).step_by(2).map(|index| load(vm.get(0), element(index))).collect::<HashSet<_>>();
    let holes = odd(&vm);
    keep_every(&vm, count, 2);
    vm.run_cycle(Scope::Cycle);
    // An eden that is thought to be dense is promoted in place.
    for _ in 0..2 * count {
        vm.new_array(vm.bytes, KILOBYTE);
    }
    for index in (1..count).step_by(2) {
        replace(&mut vm, index);
        vm.new_array(vm.bytes, KILOBYTE);
    }
    assert!(holds_every(&vm, count, 1) && !vm.pauses.contains(&Pause::Full));
    assert!(odd(&vm).intersection(&holes).count() > holes.len() / 4 * 3);
}

#[test]
fn a_resting_program_gives_its_memory_back() {
    let mut vm = Vm::new(Config { verify: false, ..config(512 * MB) });
    let count = fill(&mut vm, 96);
    let addresses = (0..count).map(|index| load(vm.get(0), element(index)).unwrap().address());
    let range = addresses.clone().min().unwrap() / MB * MB..addresses.max().unwrap() / MB * MB;
    let resident = || jvm_sys::memory::resident_within(range.clone()).unwrap();
    assert!(resident() > 90 * MB);

    keep_every(&vm, count, 16);
    vm.run_cycle(Scope::Rest);
    assert!(vm.heap.is_loose());
    vm.run_cycle(Scope::Rest);
    assert!(!vm.heap.is_loose() && holds_every(&vm, count, 16) && !vm.pauses.contains(&Pause::Full));
    assert!(vm.heap.stats().resident < 24 * MB && resident() < 24 * MB, "{} {:?}", resident(), vm.heap.stats());
}

#[test]
fn the_resident_regions_never_exceed_the_maximum_size() {
    for (max_size, live) in [(8, 5), (32, 24), (32, 29)] {
        let mut vm = Vm::new(Config { verify: false, ..config(max_size * MB) });
        let (count, mut rng) = (fill(&mut vm, live), fastrand::Rng::with_seed(1));
        for step in 0..4 * count {
            replace(&mut vm, rng.usize(..count));
            vm.new_array(vm.bytes, if step % 1000 == 0 { rng.usize(..MB / 2) } else { rng.usize(..500) }).unwrap();
            if step % 50 == 0 {
                vm.slice();
            }
            let stats = vm.heap.stats();
            assert!(stats.resident <= stats.max, "after {:?}: {stats:?}", vm.pauses.last());
        }
        assert!(holds_every(&vm, count, 1));
    }
}

#[test]
fn a_compaction_into_regions_that_were_given_back_stays_within_the_maximum_size() {
    let mut vm = Vm::new(Config { verify: false, ..config(64 * MB) });
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..80 {
        let (register, length) = (rng.usize(..8), rng.usize(..12 * MB));
        vm.set(register, None);
        let array = vm.new_array(vm.bytes, length).inspect(|&array| paint(array));
        vm.set(register, array);
        if rng.u32(..8) == 0 {
            vm.collect_full();
            assert!(vm.roots.registers.iter().flatten().all(|&array| is_painted(array)));
        }
        assert!(vm.heap.stats().resident <= 64 * MB, "after {:?}: {:?}", vm.pauses.last(), vm.heap.stats());
    }
}

#[test]
fn an_array_that_is_marked_in_pieces_survives_whole() {
    let mut vm = Vm::new(config(64 * MB));
    let array = vm.new_array(vm.bytes, 20 * MB).inspect(|&array| paint(array));
    vm.set(0, array);
    vm.run_cycle(Scope::Cycle);
    assert!(is_painted(vm.get(0)) && !vm.pauses.contains(&Pause::Full));
}

#[test]
fn a_region_with_too_many_referrers_stays_where_it_is() {
    let slots = (0..30_000).map(|card| element(0) + (card << layout::CARD_SHIFT));
    let mut vm = Vm::new(cycling(config(64 * MB)));
    // It fills its regions, so the node gets one that can be evacuated.
    let table = vm.new_array(vm.array, (16 * MB - element(0)) / 4);
    vm.set(0, table);
    vm.set_node(1, 7);
    vm.run_cycle(Scope::Cycle);
    let popular = vm.get(1);
    for offset in slots.clone() {
        vm.store(vm.get(0), offset, popular);
    }
    vm.run_cycle(Scope::Cycle);
    assert!(vm.get(1) == popular && slots.clone().all(|offset| load(vm.get(0), offset) == Some(popular)));

    for offset in slots.clone().skip(100) {
        vm.store(vm.get(0), offset, None);
    }
    vm.run_cycle(Scope::Cycle);
    assert!(vm.get(1) != popular && slots.take(100).all(|offset| load(vm.get(0), offset) == Some(vm.get(1))));
}

/// The cycle's slices see to a large heap's pages too.
#[test]
fn a_large_heap_grows_to_its_limit_beside_cycles() {
    let mut vm = Vm::new(Config { verify: false, ..config(256 * MB) });
    let count = 240 << 10;
    let table = vm.new_array(vm.array, count);
    vm.set(0, table);
    for index in 0..count {
        replace(&mut vm, index);
        if index % 100 == 0 {
            vm.work();
            assert!(vm.heap.stats().resident <= 256 * MB);
        }
    }
    assert!(holds_every(&vm, count, 1));
}

#[test]
fn only_a_fleeting_slot_lets_its_object_die_young() {
    let mut vm = Vm::new(config(8 * MB));
    let [weak, fleeting, held] = [Hold::Weak, Hold::Fleeting, Hold::Fleeting].map(|hold| {
        vm.set_node(0, 7);
        vm.slot(hold, Some(vm.get(0)))
    });
    assert_eq!(vm.collect_young().pause, Pause::Young);
    assert_eq!([fleeting.get(), held.get()], [None, Some(vm.get(0))]);
    assert_eq!(read(weak.get().unwrap(), VALUE), 7);

    vm.run_cycle(Scope::Cycle);
    assert_eq!([weak.get(), held.get()], [None, Some(vm.get(0))]);
    vm.set(0, None);
    vm.run_cycle(Scope::Cycle);
    assert_eq!(held.get(), None);
}

#[test]
fn an_object_that_moves_behind_the_marker_is_found() {
    type Hide = fn(&mut Vm, ObjPtr, Slot);
    let ways: [Hide; 5] = [
        |vm, object, _| vm.set(2, object),
        |vm, object, _| vm.store(vm.get(0), LEFT, object),
        |vm, object, _| vm.store(vm.get(1), STATICS, object),
        |_, object, slot| set_slot(slot, Some(object)),
        |vm, object, _| {
            set_slot(vm.roots.classes.0.lock()[&vm.get(1)], Some(object));
            // SAFETY: the mirror is alive.
            unsafe { access::class_changed(vm.get(1)) };
        },
    ];
    for (way, hide) in ways.into_iter().enumerate() {
        for (young_collections, behind_young) in [(0, false), (1, false), (1, true)] {
            let (mut vm, unmarked, strong) = marked_but_for_one();
            let mut hidden = unmarked.get().unwrap();
            if behind_young {
                let holder = vm.new_node(0).unwrap();
                vm.store(holder, LEFT, hidden);
                hidden = holder;
            }
            hide(&mut vm, hidden, strong);
            for _ in 0..young_collections {
                vm.collect_young();
            }
            while vm.work() {}
            assert_eq!(unmarked.get().map(|node| read(node, VALUE)), Some(7), "way {way}");
        }
    }
}

/// A marking has done all it can with a node in register 0, a mirror in register 1 and an empty strong slot. The first slot
/// is weak, and the only way to an old node.
pub fn marked_but_for_one() -> (Vm, Slot, Slot) {
    let mut vm = Vm::new(cycling(config(8 * MB)));
    vm.set_node(0, 0);
    let mirror = vm.new_mirror(1).unwrap();
    vm.set(1, mirror);
    vm.roots.classes.0.lock().insert(mirror, vm.slot(Hold::Weak, None));
    let node = vm.new_node(7);
    let slots = (vm.slot(Hold::Weak, node), vm.slot(Hold::Strong, None));
    assert_eq!(vm.collect_young().pause, Pause::Start);
    while vm.slice() == Progress::Worked {}
    (vm, slots.0, slots.1)
}

#[test]
fn a_pinned_array_stays_while_its_neighbours_are_evacuated_and_compacted() {
    let mut vm = Vm::new(cycling(config(8 * MB)));
    let count = fill(&mut vm, 1);
    let array = |vm: &Vm, index| load(vm.get(0), element(index)).unwrap();
    replace(&mut vm, 0);
    vm.roots.pinned = vec![array(&vm, 0), array(&vm, count / 2)];
    let (pinned, other) = (vm.roots.pinned.clone(), array(&vm, count / 4));
    keep_every(&vm, count, 4);
    // Every other cycle evacuates all.
    let has_moved = (0..2).any(|_| {
        vm.run_cycle(Scope::Cycle);
        array(&vm, count / 4) != other
    });
    assert!(has_moved);
    vm.collect_full();
    assert!(pinned == [array(&vm, 0), array(&vm, count / 2)] && holds_every(&vm, count, 4));
}

/// With a marking under way, which must hear of the cards that an attempt has cleaned.
#[test]
fn a_collection_that_is_put_off_loses_nothing() {
    let config = Config { pause_goal: Duration::from_micros(1), young_size: Some(MB), ..config(128 * MB) };
    let mut vm = Vm::new(config);
    let count = 4 * MB;
    let table = vm.new_array(vm.array, count);
    vm.set(0, table);
    let node = vm.new_node(7);
    let weak = vm.slot(Hold::Weak, node);
    assert_eq!(vm.collect_scope(Scope::Cycle).pause, Pause::Start);
    while vm.heap.is_marking() && !vm.heap.wants_pause() {
        vm.slice();
    }
    // This attempt fails, so the marking is not ripe for the next pause.
    assert_eq!(vm.collect_young().pause, Pause::Young);

    vm.store(vm.get(0), element(1000), weak.get());
    for index in (0..count).step_by(count / 64) {
        let node = vm.new_node(index as u32);
        vm.store(vm.get(0), element(index), node);
    }
    vm.pauses.clear();
    while !vm.pauses.contains(&Pause::Young) {
        vm.new_node(0);
    }
    assert!(vm.pauses.starts_with(&[Pause::Cards; 2]), "{:?}", vm.pauses);
    complete_marking(&mut vm);
    let value = |index| read(load(vm.get(0), element(index)).unwrap(), VALUE) as usize;
    assert!(value(1000) == 7 && (0..count).step_by(count / 64).all(|index| value(index) == index));
}
