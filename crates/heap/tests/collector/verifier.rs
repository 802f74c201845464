//! The heap verifier catches the mistakes that a VM makes.

use jvm_heap::layout::SHAPE_OFFSET;
use jvm_heap::*;

use crate::cycles::marked_but_for_one;
use crate::mock::*;

/// A VM with an old node in register 0 and a young one in register 1.
fn vm() -> Vm {
    let mut vm = Vm::new(config(8 * MB));
    vm.set_node(0, 0);
    vm.collect_full();
    vm.set_node(1, 1);
    vm
}

#[test]
#[should_panic(expected = "the card is clean")]
fn a_missing_barrier() {
    let mut vm = vm();
    write(vm.get(0), LEFT, ObjPtr::encode(Some(vm.get(1))));
    vm.collect_young();
}

#[test]
#[should_panic(expected = "is not an object")]
fn a_reference_kept_across_a_collection() {
    let mut vm = vm();
    let stale = vm.get(1);
    vm.collect_young();
    vm.store(vm.get(0), LEFT, stale);
    vm.collect_young();
}

#[test]
#[should_panic(expected = "in the root at")]
fn a_root_that_points_into_an_object() {
    let mut vm = vm();
    vm.set(2, ObjPtr::from_address(vm.get(0).address() + 8));
    vm.collect_full();
}

#[test]
#[should_panic(expected = "bad shape")]
fn an_overwritten_header() {
    let mut vm = vm();
    write(vm.get(1), SHAPE_OFFSET, 5);
    vm.collect_young();
}

#[test]
fn evacuated_memory_is_poisoned() {
    let mut vm = vm();
    let stale = vm.get(1);
    vm.collect_young();
    assert_eq!(read(stale, VALUE), 0xdbdb_dbdb);
}

#[test]
#[should_panic(expected = "at the end of a marking")]
fn a_missing_barrier_between_old_objects_during_a_marking() {
    let (mut vm, unmarked, _) = marked_but_for_one();
    write(vm.get(0), LEFT, ObjPtr::encode(unmarked.get()));
    vm.finish_cycle();
}

#[test]
#[should_panic(expected = "at the end of a marking")]
fn a_mark_that_is_missed_as_a_root_slot_was_written_directly() {
    let (mut vm, unmarked, strong) = marked_but_for_one();
    // SAFETY: a slot is a word.
    unsafe { *(strong.address() as *mut Option<ObjPtr>) = unmarked.get() };
    vm.finish_cycle();
}

#[test]
#[should_panic(expected = "at the end of a marking")]
fn a_mark_that_is_missed_as_a_class_changed_unannounced() {
    let (mut vm, unmarked, _) = marked_but_for_one();
    set_slot(vm.roots.classes.0.lock()[&vm.get(1)], unmarked.get());
    vm.finish_cycle();
}

#[test]
#[should_panic(expected = "the card is not remembered")]
fn a_missing_barrier_for_an_object_that_is_to_be_evacuated() {
    let (mut vm, _, _) = marked_but_for_one();
    while vm.heap.is_marking() {
        vm.work();
    }
    write(vm.get(1), STATICS, ObjPtr::encode(Some(vm.get(0))));
    vm.collect_young();
}
