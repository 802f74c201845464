//! The pinned space, and the unloading of classes.

use std::sync::atomic::Ordering;

use jvm_heap::*;

use crate::mock::*;

#[test]
fn an_instance_keeps_its_class_and_the_class_keeps_its_constants() {
    let mut vm = Vm::new(config(8 * MB));
    let shape = define(Shape::instance(8, &[], leak));
    let mirror = vm.new_mirror(1).unwrap();
    shape.owner.store(ObjPtr::encode(Some(mirror)), Ordering::Relaxed);
    let (constant, in_static) = (vm.new_node(1), vm.new_node(2));
    let constant = vm.slot(Hold::Weak, constant);
    vm.roots.classes.0.lock().insert(mirror, constant);
    vm.store(mirror, STATICS, in_static);
    let instance = vm.allocate(shape, 8, false);
    vm.set(0, instance);

    for collect in [Vm::collect_young, Vm::collect_full, Vm::collect_full] {
        collect(&mut vm);
        assert_eq!(vm.roots.unloaded, []);
        assert_eq!(read(constant.get().unwrap(), VALUE), 1);
        assert_eq!(read(load(mirror, STATICS).unwrap(), VALUE), 2);
    }

    vm.set(0, None);
    assert_eq!(vm.collect_full().after, 0);
    assert_eq!(vm.roots.unloaded, [mirror]);
    assert_eq!(constant.get(), None);
}

#[test]
fn dead_mirrors_make_room_for_new_ones() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut vm = Vm::new(config(8 * MB));
    for _ in 0..20_000 {
        let mirror = vm.new_mirror(rng.usize(..500)).unwrap();
        assert!(vm.heap.is_pinned(mirror));
        vm.set(rng.usize(..32), mirror);
    }
    let stats = vm.heap.stats();
    assert!(stats.total_allocated > 5 * stats.pinned.max as u64);
}

#[test]
fn a_full_pinned_space_is_reported_and_recovers() {
    let mut vm = Vm::new(config(8 * MB));
    while let Some(mirror) = vm.new_mirror(100) {
        vm.store(mirror, STATICS, vm.roots.registers[0]);
        vm.set(0, mirror);
    }
    let pinned = vm.heap.stats().pinned;
    assert!(pinned.used > pinned.max / 10 * 9);
    vm.set(0, None);
    assert!(vm.new_mirror(100).is_some());
}
