//! The heap verifier catches the mistakes that a VM makes.

use jvm_heap::layout::SHAPE_OFFSET;
use jvm_heap::*;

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
