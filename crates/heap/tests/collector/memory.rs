//! Limits, exhaustion and footprint.

use jvm_heap::*;

use crate::mock::*;

fn unverified(max_size: usize) -> Vm {
    Vm::new(Config { verify: false, ..config(max_size) })
}

#[test]
fn a_growing_program_fills_the_heap_fails_promptly_and_can_go_on() {
    for max_size in [MB, 8 * MB, 48 * MB] {
        let mut vm = unverified(max_size);
        for _ in 0..2 {
            let before = vm.heap.stats();
            while vm.prepend(0, 0).and_then(|()| vm.new_node(0)).is_some() {}
            let stats = vm.heap.stats();
            assert!(stats.used > max_size / 100 * 95 && stats.used <= stats.committed && stats.committed <= max_size);
            assert!(stats.full.count - before.full.count < 10, "{stats:?}");
            assert!(stats.young.count - before.young.count < 60, "{stats:?}");
            vm.set(0, None);
        }
    }
}

#[test]
fn a_heap_that_is_nine_tenths_live_keeps_working() {
    let mut vm = unverified(16 * MB);
    let count = 16 * MB / 10 * 9 / (1016 + 4);
    let table = vm.new_array(vm.array, count);
    vm.set(0, table);
    for index in 0..10 * count {
        let array = vm.new_array(vm.bytes, 1000).unwrap();
        vm.store(vm.get(0), element(index % count), array);
    }
    assert!(vm.collect_full().after > 14 * MB);
}

#[test]
fn one_array_may_take_nearly_all() {
    let mut vm = Vm::new(config(16 * MB));
    for _ in 0..3 {
        vm.new_node(0).unwrap();
        let array = vm.new_array(vm.bytes, 15 * MB).unwrap();
        assert!((0..15 * MB / 4).all(|index| read(array, element(index)) == 0));
        (0..15 * MB / 4).for_each(|index| write(array, element(index), !0));
    }
}

#[test]
fn impossible_sizes_fail_and_do_no_harm() {
    let mut vm = Vm::new(config(8 * MB));
    vm.set_node(0, 7);
    for size in [8 * MB, 16 << 30, usize::MAX - 8, usize::MAX] {
        assert!(vm.allocate(vm.bytes, size.max(8), true).is_none());
        assert!(vm.heap.allocate(&vm.tlab, size, false).is_none());
        assert_eq!(vm.collect(Request { needed: size, ..Request::default() }).verdict, Verdict::Exhausted);
    }
    assert!(vm.new_node(0).is_some());
    assert_eq!(read(vm.get(0), VALUE), 7);
}

#[test]
fn impossible_heaps_are_refused() {
    assert!(matches!(Heap::new(config(1000)), Err(ReserveError::TooSmall(_))));
    for size in [1 << 47, usize::MAX] {
        assert!(matches!(Heap::new(config(size)), Err(ReserveError::NoRoom(_))));
    }
}

#[test]
fn memory_goes_back_to_the_system() {
    let mut vm = unverified(512 * MB);
    let array = vm.new_array(vm.bytes, 100 * MB).unwrap();
    (0..100 * MB).step_by(4096).for_each(|offset| write(array, element(0) + offset, 1));
    let resident = || jvm_sys::memory::resident_within(array.address()..array.address() + 100 * MB).unwrap();
    assert_eq!(resident(), 100 * MB);
    assert!(vm.collect_full().committed < 50 * MB);
    assert!(resident() < 40 * MB);
}

#[test]
fn statistics_count_what_was_allocated() {
    let mut vm = Vm::new(Config { young_size: Some(3 * MB), initial_size: Some(40 * MB), ..config(64 * MB) });
    assert!(vm.heap.stats().committed >= 40 * MB);
    (0..500_000).for_each(|value| vm.set_node(0, value));
    vm.collect_full();
    let stats = vm.heap.stats();
    assert!((12_000_000..12_100_000).contains(&stats.total_allocated));
    assert_eq!((stats.young.count, stats.full.count), (5, 1));
    assert_eq!((stats.used, stats.old.used, stats.eden.committed), (24, 24, 2 * MB));
}
