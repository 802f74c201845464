//! Huge heaps, and the larger alignments that they need. The first heap of a process chooses for all, so each has its own.

use std::process::Command;

use jvm_heap::*;

use crate::mock::*;

const GB: usize = 1 << 30;

/// Runs the tests whose names contain a filter in a new process.
fn run_apart(alignment: usize, filters: &[&str]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(filters).env(ALIGNMENT_VARIABLE, alignment.to_string()).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && !stdout.contains(" 0 passed"), "{}\n{stdout}{stderr}", output.status);
}

#[test]
fn random_programs_run_with_an_alignment_of_32() {
    run_apart(32, &["graphs::", "mirrors::", "references::", "barrier"]);
}

#[test]
fn random_programs_run_with_the_largest_alignment() {
    run_apart(layout::LARGEST_ALIGNMENT, &["graphs::constant_cycles", "graphs::a_crowded_heap"]);
}

/// Arrays that are never touched fill the heap, so that the objects after them have the highest addresses.
fn use_a_heap_of(max_size: usize, alignment: usize) {
    if std::env::var_os(ALIGNMENT_VARIABLE).is_none() {
        return run_apart(layout::LEAST_ALIGNMENT, &["--exact", std::thread::current().name().unwrap()]);
    }
    let mut vm = Vm::new(Config { verify: false, ..config(max_size) });
    assert_eq!((encoding::object_alignment(), vm.heap.stats().max), (alignment, max_size));
    let longs = define(Shape::primitive_array(3));
    let low = vm.new_array(longs, 1 << 20).unwrap();
    vm.set(0, low);
    for register in 1..=(max_size / GB - 1).min(40) / 10 {
        let array = vm.new_array(longs, 10 * GB / 8).unwrap();
        vm.set(register, array);
    }
    for value in 0..20_000 {
        vm.prepend(31, value).unwrap();
    }
    assert!(vm.get(31).address() - low.address() > max_size.min(41 * GB) - 2 * GB);
    vm.collect_young();
    vm.roots.registers[..31].fill(None);
    vm.run_cycle(Scope::Cycle);
    assert!(vm.heap.stats().used < 20 * MB && !vm.pauses.contains(&Pause::Full));
    vm.collect_full();
    let nodes = std::iter::successors(Some(vm.get(31)), |&node| load(node, LEFT));
    assert!(nodes.map(|node| read(node, VALUE)).eq((0..20_000).rev()));
}

#[test]
fn a_heap_of_31_gigabytes() {
    use_a_heap_of(31 * GB, 8);
}

#[test]
fn a_heap_of_100_gigabytes() {
    use_a_heap_of(100 * GB, 32);
}

#[test]
fn a_heap_of_a_terabyte() {
    use_a_heap_of(1024 * GB, 512);
}
