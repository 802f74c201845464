//! The counters that `jstat` and VisualVM read, under HotSpot's names and in the shape that G1 gives them.
//!
//! They are worked out when they are asked for. A counter of something that this VM lacks is left out, unless `jstat`
//! needs it for a sum.

use std::sync::atomic::Ordering::Relaxed;

use jvm_heap::SpaceStats;
use jvm_runtime::{code, library, meta, vm};

use crate::statistics::{Compiled, NO_CAUSE, start_time, statistics};

/// The numbers are those of the file's format.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    None = 1,
    Bytes = 2,
    Ticks = 3,
    Events = 4,
    Text = 5,
    Hertz = 6,
}

#[derive(PartialEq)]
pub enum Reading {
    Number(Unit, i64),
    Text(String),
}

/// The one counter that changes while the VM is idle.
pub const CLOCK: &str = "sun.os.hrt.ticks";

#[derive(Default)]
struct Readings(Vec<(String, Reading)>);

impl Readings {
    fn number(&mut self, name: impl Into<String>, unit: Unit, value: impl TryInto<i64>) {
        self.0.push((name.into(), Reading::Number(unit, value.try_into().unwrap_or(i64::MAX))));
    }

    fn text(&mut self, name: impl Into<String>, value: &str) {
        self.0.push((name.into(), Reading::Text(value.into())));
    }

    fn space(&mut self, prefix: &str, SpaceStats { used, committed, max }: SpaceStats) {
        for (name, size) in [("used", used), ("capacity", committed), ("minCapacity", 0), ("maxCapacity", max)] {
            self.number(format!("{prefix}.{name}"), Unit::Bytes, size);
        }
    }

    fn heap(&mut self) {
        let stats = vm().heap.stats();
        let sum = |[a, b]: [SpaceStats; 2]| SpaceStats {
            used: a.used + b.used,
            committed: a.committed + b.committed,
            max: (a.max + b.max).min(stats.max),
        };
        let old = sum([stats.old, stats.pinned]);
        let young = [("eden", stats.eden), ("s0", SpaceStats::default()), ("s1", stats.survivor)];
        let generations = [("young", sum([stats.eden, stats.survivor]), &young[..]), ("old", old, &[("space", old)])];
        for (index, (name, whole, spaces)) in generations.into_iter().enumerate() {
            let prefix = format!("sun.gc.generation.{index}");
            self.text(format!("{prefix}.name"), name);
            self.number(format!("{prefix}.spaces"), Unit::None, spaces.len());
            self.space(&prefix, whole);
            for (index, &(name, space)) in spaces.iter().enumerate() {
                self.text(format!("{prefix}.space.{index}.name"), name);
                self.space(&format!("{prefix}.space.{index}"), space);
            }
        }
        let collectors =
            [("young collection", stats.young), ("full collection", stats.full), ("concurrent cycle", stats.cycles)];
        for (index, (name, tally)) in collectors.into_iter().enumerate() {
            self.text(format!("sun.gc.collector.{index}.name"), &format!("{name} pauses"));
            self.number(format!("sun.gc.collector.{index}.invocations"), Unit::Events, tally.count);
            self.number(format!("sun.gc.collector.{index}.time"), Unit::Ticks, tally.time.as_nanos());
        }
        self.text("sun.gc.policy.name", "GarbageFirst");
        self.number("sun.gc.policy.collectors", Unit::None, collectors.len());
        self.number("sun.gc.policy.generations", Unit::None, 2);
        self.number("sun.gc.policy.desiredSurvivorSize", Unit::Bytes, stats.survivor.committed);
        // No reading is taken during a collection.
        self.text("sun.gc.cause", NO_CAUSE);
        let used = meta::metadata_used();
        let max = jvm_runtime::flags().max_metadata().unwrap_or(used.max(1 << 30));
        self.space("sun.gc.metaspace", SpaceStats { used, committed: used, max });
    }

    fn classes_and_threads(&mut self) {
        let [loaded, unloaded] = meta::volumes();
        for (state, shared, volume) in [("loaded", "sharedLoaded", loaded), ("unloaded", "sharedUnloaded", unloaded)] {
            self.number(format!("java.cls.{state}Classes"), Unit::Events, volume.classes);
            self.number(format!("sun.cls.{state}Bytes"), Unit::Bytes, volume.bytes);
            self.number(format!("java.cls.{shared}Classes"), Unit::Events, 0);
            self.number(format!("sun.cls.{shared}Bytes"), Unit::Bytes, 0);
        }
        let counts = library::census().counts();
        self.number("java.threads.started", Unit::Events, counts.started);
        for (name, count) in [("live", counts.live), ("daemon", counts.daemons), ("livePeak", counts.peak)] {
            self.number(format!("java.threads.{name}"), Unit::None, count);
        }
    }

    fn compiled(&mut self, prefix: &str, compiled: &Compiled) {
        self.text(format!("{prefix}Method"), &compiled.name);
        self.number(
            format!("{prefix}Type"),
            Unit::None,
            u8::from(!compiled.name.is_empty()) + u8::from(compiled.is_loop),
        );
    }
}

/// Every counter, in the same order each time. The calling thread need not be attached.
pub fn read() -> Vec<(String, Reading)> {
    let (mut all, totals) = (Readings::default(), statistics());
    all.number("sun.os.hrt.frequency", Unit::Hertz, 1_000_000_000);
    all.number(CLOCK, Unit::Ticks, vm().started.elapsed().as_nanos());
    // Tools take the last for the start of the program, as the management beans do.
    for name in ["createVmBeginTime", "createVmEndTime", "vmInitDoneTime"] {
        all.number(format!("sun.rt.{name}"), Unit::None, start_time().as_millis());
    }
    all.heap();
    all.text("sun.gc.lastCause", totals.last_cause);
    all.classes_and_threads();
    all.number("java.ci.totalTime", Unit::Ticks, code::COMPILE_TIME.load(Relaxed));
    all.number("sun.ci.totalCompiles", Unit::Events, totals.compiled);
    all.number("sun.ci.osrCompiles", Unit::Events, totals.compiled_loops);
    all.number("sun.ci.totalBailouts", Unit::Events, totals.failed);
    all.number("sun.ci.totalInvalidates", Unit::Events, code::INVALIDATIONS.load(Relaxed));
    all.number("sun.ci.lastSize", Unit::Bytes, totals.last_compiled.bytecode_size);
    all.compiled("sun.ci.last", &totals.last_compiled);
    all.compiled("sun.ci.lastFailed", &totals.last_failed);
    all.0
}
