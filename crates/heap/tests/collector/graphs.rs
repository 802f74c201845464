//! Random programs, in heaps that take the collector down each of its paths.
//!
//! `JVM_HEAP_SEEDS=100` runs each with that many seeds. The collector adapts to the clock, so a seed is not the whole story.

use std::ops::Range;
use std::time::Duration;

use jvm_heap::*;

use crate::mock::*;
use crate::mutator::Event::*;
use crate::mutator::{Event, Mutator, Script};

const SCRIPT: Script = Script {
    steps: 20_000,
    collect_every: 1000,
    work_every: 100,
    most_objects: 3000,
    longest_array: 40_000,
    threads: 0,
    wanted: &[],
};

const WHOLE_CYCLES: &[Event] =
    &[Paused(Pause::Start), Paused(Pause::Young), Paused(Pause::Remark), Paused(Pause::Mixed), Notified, Unloaded];

/// A graph that takes many slices to mark.
const LARGE: Script = Script {
    steps: 100_000,
    collect_every: 5000,
    work_every: 200,
    most_objects: 20_000,
    wanted: WHOLE_CYCLES,
    ..SCRIPT
};

fn for_seeds(usual: Range<u64>, test: impl Fn(u64)) {
    for seed in std::env::var("JVM_HEAP_SEEDS").map_or(usual, |count| 0..count.parse().unwrap()) {
        println!("seed {seed}");
        test(seed);
    }
}

/// Verified or not, which poisons freed memory or leaves it as it was; and shared between threads or not.
fn varied(seed: u64, config: Config) -> Config {
    let config = Config { verify: seed % 4 != 3, ..config };
    if seed % 2 == 1 { parallel(config) } else { config }
}

fn run(seeds: Range<u64>, config: Config, script: Script) {
    for_seeds(seeds, |seed| Mutator::new(seed, varied(seed, config.clone()), script).run());
}

#[test]
fn frequent_collections() {
    let wanted = &[Paused(Pause::Young), Paused(Pause::Remark), Paused(Pause::Full), Notified, Unloaded];
    run(0..2, config(8 * MB), Script { steps: 6000, collect_every: 30, most_objects: 500, wanted, ..SCRIPT });
}

#[test]
fn a_crowded_heap() {
    let script = Script { collect_every: 10_000, most_objects: usize::MAX, wanted: &[Exhausted], ..SCRIPT };
    run(10..14, config(MB), script);
    run(14..16, cycling(config(MB)), Script { work_every: 1000, ..script });
}

#[test]
fn a_tiny_eden() {
    let script = Script { collect_every: 20_000, most_objects: 8000, wanted: &[PromotedInPlace], ..SCRIPT };
    run(20..22, Config { young_size: Some(1), ..config(8 * MB) }, script);
}

#[test]
fn constant_cycles() {
    let script = Script { collect_every: 200, work_every: 30, most_objects: 1000, wanted: WHOLE_CYCLES, ..SCRIPT };
    run(30..32, cycling(config(8 * MB)), Script { steps: 10_000, ..script });
}

#[test]
fn changes_between_slices() {
    run(40..42, cycling(config(16 * MB)), LARGE);
}

#[test]
fn threads_that_mark_and_sweep_beside_the_program() {
    run(50..52, cycling(config(16 * MB)), Script { threads: 3, work_every: 1000, ..LARGE });
}

/// No pause has time for anything, and the cards lie in several stripes.
#[test]
fn a_goal_that_cannot_be_met() {
    let wanted = &[Paused(Pause::Cards), Paused(Pause::Start), MarkingWentOn, Paused(Pause::Remark)];
    let config = Config { pause_goal: Duration::from_micros(1), young_size: Some(1), ..config(32 * MB) };
    for_seeds(60..62, |seed| {
        let mut mutator = Mutator::new(seed, varied(seed, config.clone()), Script { wanted, ..SCRIPT });
        mutator.vm.new_array(mutator.vm.bytes, MB);
        mutator.add_ballast(5 * MB);
        mutator.run();
    });
}
