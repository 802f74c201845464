//! Times the collector on a few allocation patterns: `cargo run --release -p jvm-heap --example throughput [NAME]`.

#[expect(dead_code, reason = "the tests use more of the mock")]
#[path = "../tests/collector/mock.rs"]
mod mock;

use std::time::Instant;

use jvm_heap::Config;
use mock::*;

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let patterns =
        [("trees", trees as fn(&mut Vm)), ("table", table), ("arrays", arrays), ("stress", stress), ("full", cycles)];
    for (name, pattern) in patterns.into_iter().filter(|(name, _)| name.contains(&filter)) {
        let started = Instant::now();
        let mut vm = Vm::new(Config { verify: false, ..config(4096 * MB) });
        let ready = started.elapsed();
        pattern(&mut vm);
        let (total, stats) = (started.elapsed(), vm.heap.stats());
        println!(
            "{name}: {total:.2?} (start {ready:.0?}); {} young {:.0?}; {} cycles {:.0?}; eden {} MB of {} MB",
            stats.young.count,
            stats.young.time,
            stats.cycles.count,
            stats.cycles.time,
            stats.eden.committed / MB,
            stats.committed / MB,
        );
    }
}

/// Short-lived binary trees beside a long-lived one.
fn trees(vm: &mut Vm) {
    tree(vm, 21);
    vm.set(31, vm.get(21));
    for depth in (4..=20).step_by(4) {
        (0..1 << (24 - depth)).for_each(|_| tree(vm, depth));
    }
}

/// Leaves a tree in the register numbered `depth`.
fn tree(vm: &mut Vm, depth: usize) {
    vm.set_node(depth, 0);
    if depth > 0 {
        for field in [LEFT, RIGHT] {
            tree(vm, depth - 1);
            vm.store(vm.get(depth), field, vm.get(depth - 1));
        }
        vm.set(depth - 1, None);
    }
}

/// Replaces random entries of a big old table.
fn table(vm: &mut Vm) {
    const SIZE: usize = 1 << 21;
    let table = vm.new_array(vm.array, SIZE);
    vm.set(0, table);
    let mut rng = fastrand::Rng::with_seed(1);
    for value in 0..20_000_000 {
        vm.set(1, None);
        vm.prepend(1, value).and_then(|()| vm.prepend(1, value)).expect("the heap is big enough");
        vm.store(vm.get(0), element(rng.usize(..SIZE)), vm.get(1));
    }
}

/// Short-lived big arrays.
fn arrays(vm: &mut Vm) {
    for round in 0..2000 {
        let array = vm.new_array(vm.bytes, 3 * MB);
        vm.set(round % 2, array);
    }
}

/// A young collection after each allocation.
fn stress(vm: &mut Vm) {
    tree(vm, 16);
    for value in 0..200_000 {
        vm.set_node(0, value);
        vm.collect_young();
    }
}

/// Full collections that each move a tree of 100 MB.
fn cycles(vm: &mut Vm) {
    for _ in 0..10 {
        vm.prepend(31, 0).expect("the heap is big enough");
    }
    vm.collect_full();
    tree(vm, 21);
    while let Some(list) = vm.roots.registers[31] {
        vm.set(31, load(list, LEFT));
        vm.collect_full();
    }
}
