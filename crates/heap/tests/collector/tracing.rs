//! Graphs and roots of chosen forms.

use std::thread;

use jvm_heap::*;

use crate::mock::*;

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
    let mut vm = Vm::new(config(64 * MB));
    let array = vm.new_array(vm.array, 4 * MB).unwrap();
    assert!(!vm.heap.is_young(array));
    // The target is far from any other store.
    let (copied, target) = (127..1000, |index| element(2 * MB + index));
    let source = vm.new_array(vm.array, 1000).unwrap();
    for index in copied.clone() {
        let node = vm.new_node(index as u32);
        vm.store(source, element(index), node);
    }
    let (from, to) = (source.address() + element(copied.start), array.address() + target(copied.start));
    // SAFETY: both are arrays of references, of at least that length.
    unsafe { access::copy(&vm.heap, from, to, copied.len()) };
    vm.set(0, array);
    for _ in 0..8 {
        vm.collect_young();
        assert!(copied.clone().all(|index| read(load(array, target(index)).unwrap(), VALUE) == index as u32));
    }
    assert!(!vm.heap.is_young(load(array, target(500)).unwrap()), "survivors are promoted in the end");
}

#[test]
fn a_clone_that_is_born_old_has_its_barrier() {
    let mut vm = Vm::new(config(8 * MB));
    let [source, clone] = [(); 2].map(|()| vm.new_array(vm.array, 400_000).unwrap());
    let node = vm.new_node(7);
    vm.store(source, element(300_000), node);
    assert!(vm.pauses.is_empty() && !vm.heap.is_young(clone));
    // SAFETY: they are of one shape and size.
    unsafe { access::clone(&vm.heap, source, clone) };
    vm.set(0, clone);
    vm.collect_young();
    assert_eq!(read(load(clone, element(300_000)).unwrap(), VALUE), 7);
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
