//! The rules of `java.lang.ref`, and of weak slots.

use jvm_heap::*;

use crate::mock::*;

/// The register that holds the referent while references to it are made.
const TARGET: usize = 31;
const TIMESTAMP: usize = 24;

fn new_reference(vm: &mut Vm, register: usize, strength: Strength) {
    let shape = define(Shape::reference(32, &[REFERENT, NEXT, DISCOVERED].map(|offset| offset as u32), strength, leak));
    let reference = vm.allocate(shape, 32, false).unwrap();
    vm.store(reference, REFERENT, vm.get(TARGET));
    vm.set(register, reference);
}

fn referent(vm: &Vm, register: usize) -> Option<u32> {
    load(vm.get(register), REFERENT).map(|node| read(node, VALUE))
}

/// Empties the pending list as the library does, and returns the registers of its references.
fn take_pending(vm: &mut Vm) -> Vec<usize> {
    let mut next = ObjPtr::decode(std::mem::take(&mut vm.roots.pending));
    let mut registers = Vec::new();
    while let Some(reference) = next {
        registers.push(vm.roots.registers.iter().position(|&it| it == next).unwrap());
        next = load(reference, DISCOVERED);
        vm.store(reference, DISCOVERED, None);
    }
    registers.sort_unstable();
    registers
}

/// Runs a test with young collections and with full ones, each alone and in parallel.
fn with_each_collector(test: impl Fn(&mut Vm, fn(&mut Vm) -> Collection)) {
    for config in [config(8 * MB), parallel(config(8 * MB))] {
        test(&mut Vm::new(config.clone()), Vm::collect_young);
        test(&mut Vm::new(config), Vm::collect_full);
    }
}

#[test]
fn weak_and_phantom_references_follow_a_live_referent_and_let_go_of_a_dead_one() {
    with_each_collector(|vm, collect| {
        vm.set_node(TARGET, 7);
        new_reference(vm, 0, Strength::Weak);
        new_reference(vm, 1, Strength::Phantom);
        new_reference(vm, 2, Strength::Weak);
        assert!(!collect(vm).pending);
        assert_eq!(load(vm.get(0), REFERENT), Some(vm.get(TARGET)));

        vm.set(TARGET, None);
        vm.set(2, None);
        assert!(collect(vm).pending);
        assert_eq!([referent(vm, 0), referent(vm, 1)], [None, None]);
        assert!(collect(vm).pending, "the list waits for the library");
        assert_eq!(take_pending(vm), [0, 1], "an unreachable reference is not notified");
        assert!(!collect(vm).pending);
    });
}

#[test]
fn finalization_comes_after_weak_and_before_phantom() {
    with_each_collector(|vm, collect| {
        vm.set_node(3, 8);
        vm.set_node(TARGET, 7);
        vm.store(vm.get(TARGET), LEFT, vm.get(3));
        new_reference(vm, 0, Strength::Weak);
        new_reference(vm, 1, Strength::Final);
        new_reference(vm, 2, Strength::Phantom);
        vm.set(3, None);
        vm.set(TARGET, None);

        collect(vm);
        assert_eq!(take_pending(vm), [0, 1]);
        assert_eq!([0, 1, 2].map(|register| referent(vm, register)), [None, Some(7), Some(7)]);
        assert_eq!(load(vm.get(1), NEXT), Some(vm.get(1)));

        assert!(!collect(vm).pending, "a finalizer is scheduled once");
        assert_eq!(read(load(load(vm.get(1), REFERENT).unwrap(), LEFT).unwrap(), VALUE), 8);

        vm.store(vm.get(1), REFERENT, None);
        collect(vm);
        assert_eq!(take_pending(vm), [2]);
    });
}

#[test]
fn objects_that_reach_each_other_are_finalized_together() {
    with_each_collector(|vm, collect| {
        for register in [0, 1] {
            vm.set_node(TARGET, register as u32);
            new_reference(vm, register, Strength::Final);
        }
        let [a, b] = [0, 1].map(|register| load(vm.get(register), REFERENT).unwrap());
        vm.store(a, LEFT, b);
        vm.store(b, LEFT, a);
        vm.set(TARGET, None);
        collect(vm);
        assert_eq!(take_pending(vm), [0, 1]);
    });
}

#[test]
fn a_weak_reference_inside_a_finalizable_object_does_not_dangle() {
    with_each_collector(|vm, collect| {
        vm.set_node(TARGET, 1);
        new_reference(vm, 1, Strength::Weak);
        vm.set_node(TARGET, 2);
        vm.store(vm.get(TARGET), LEFT, vm.get(1));
        new_reference(vm, 0, Strength::Final);
        vm.set(1, None);
        vm.set(TARGET, None);
        collect(vm);
        vm.set(1, load(load(vm.get(0), REFERENT).unwrap(), LEFT));
        assert_eq!(referent(vm, 1), None);
        assert_eq!(take_pending(vm), [0, 1]);
    });
}

#[test]
fn references_of_every_age_are_notified_once() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut vm = Vm::new(config(8 * MB));
    for _ in 0..20 {
        for register in 0..15 {
            vm.set_node(TARGET, register as u32);
            let strength = rng.choice([Strength::Weak, Strength::Final, Strength::Phantom]).unwrap();
            new_reference(&mut vm, register, strength);
            // A younger referent makes a promoted reference depend on its card.
            (0..rng.u32(..5)).for_each(|_| _ = vm.collect_young());
            if referent(&vm, register).is_some() && rng.bool() {
                vm.set_node(TARGET, register as u32);
                vm.store(vm.get(register), REFERENT, vm.get(TARGET));
            }
        }
        vm.set(TARGET, None);
        vm.collect_young();
        vm.collect_full();
        assert!(take_pending(&mut vm).into_iter().eq(0..15));
    }
}

#[test]
fn soft_references_stay_until_asked_for() {
    let mut vm = Vm::new(config(8 * MB));
    vm.set_node(TARGET, 7);
    new_reference(&mut vm, 0, Strength::Soft);
    new_reference(&mut vm, 1, Strength::Weak);
    vm.set(TARGET, None);
    vm.collect_young();
    vm.collect_full();
    assert_eq!([referent(&vm, 0), referent(&vm, 1)], [Some(7), Some(7)]);
    vm.collect(Request { scope: Scope::Everything, ..Request::default() });
    assert_eq!([referent(&vm, 0), referent(&vm, 1)], [None, None]);
    assert_eq!(take_pending(&mut vm), [0, 1]);
}

#[test]
fn soft_references_go_once_unused_for_longer_than_the_heap_has_room() {
    with_each_collector(|vm, collect| {
        for (register, last_use) in [(0, 1_999), (1, 2_000)] {
            vm.set_node(TARGET, 7);
            new_reference(vm, register, Strength::Soft);
            write(vm.get(register), TIMESTAMP, last_use);
        }
        vm.set(TARGET, None);
        let clock = SoftClock { timestamp_offset: TIMESTAMP, now: 10_000, millis_per_free_megabyte: 1_000 };
        vm.roots.soft_clock = Some(clock);
        collect(vm);
        assert_eq!([referent(vm, 0), referent(vm, 1)], [None, Some(7)], "all 8 MB were free");
        collect(vm);
        assert_eq!(referent(vm, 1), None, "less is free now");
    });
}

#[test]
fn soft_references_go_before_memory_runs_out() {
    let mut vm = Vm::new(config(8 * MB));
    for register in 0..30 {
        let array = vm.new_array(vm.bytes, MB).expect("soft references make way");
        vm.set(TARGET, array);
        new_reference(&mut vm, register, Strength::Soft);
    }
    vm.set(TARGET, None);
    assert!(vm.new_array(vm.bytes, 9 * MB).is_none());
    assert!(take_pending(&mut vm).into_iter().eq(0..30));
}

#[test]
fn weak_slots_are_cleared_by_full_collections_after_finalizers() {
    let mut vm = Vm::new(config(8 * MB));
    vm.set_node(TARGET, 7);
    let slot = vm.slot(Hold::Weak, Some(vm.get(TARGET)));
    new_reference(&mut vm, 0, Strength::Final);
    vm.set(TARGET, None);
    vm.collect_young();
    vm.collect_full();
    assert_eq!(take_pending(&mut vm), [0]);
    assert_eq!(slot.get().map(|node| read(node, VALUE)), Some(7));
    vm.set(0, None);
    vm.collect_full();
    assert_eq!(slot.get(), None);
}

#[test]
fn while_references_are_being_cleared_a_new_one_keeps_an_object_that_a_weak_slot_has_given_back() {
    let mut vm = Vm::new(cycling(config(8 * MB)));
    vm.set_node(TARGET, 7);
    let slot = vm.slot(Hold::Fleeting, Some(vm.get(TARGET)));
    (0..4).for_each(|register| new_reference(&mut vm, register, Strength::Weak));
    vm.collect_full();
    vm.set(TARGET, None);
    vm.collect_young();
    while !vm.heap.is_clearing() {
        assert!(vm.work());
    }
    vm.set(TARGET, slot.get());
    new_reference(&mut vm, 4, Strength::Weak);
    let seen = |vm: &Vm| [0, 4].map(|register| vm.referent(vm.get(register), Strength::Weak));
    assert_eq!(seen(&vm), [None, Some(vm.get(TARGET))]);
    vm.finish_cycle();
    assert_eq!(seen(&vm), [None, Some(vm.get(TARGET))]);
    assert_eq!(take_pending(&mut vm), [0, 1, 2, 3]);
}
