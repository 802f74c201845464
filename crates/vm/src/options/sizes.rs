//! The size of the heap, where no option gives it.

use jvm_runtime::base::Flags;
use jvm_sys::machine::{self, ControlGroups};

/// Up to this, the default heap is `MinRAMPercentage` of memory. It is also the least that `MaxRAMPercentage` gives.
const SMALL_HEAP: usize = 128 << 20;

/// The maximum and initial heap sizes, by HotSpot's rules. It asks the system only if it must.
pub(crate) fn heap_sizes(flags: &Flags) -> (usize, Option<usize>) {
    let given = |size: usize| (size != 0).then_some(size);
    let memory = std::cell::LazyCell::new(|| given(flags.max_ram).unwrap_or_else(|| available(flags)));
    let share = |percentage: f64| (*memory as f64 * percentage / 100.0) as usize;
    // A percentage that is given overrides the older flag for the same share.
    let percentage = |name: &str, percentage: f64, fractions: &[(&str, u64)]| {
        let fraction = fractions.iter().find(|(older, _)| flags.was_given(older) && !flags.was_given(name));
        fraction.map_or(percentage, |&(_, parts)| 100.0 / parts as f64)
    };
    let max = given(flags.max_heap_size).unwrap_or_else(|| {
        let fractions =
            [("MaxRAMFraction", flags.max_ram_fraction), ("DefaultMaxRAMFraction", flags.default_max_ram_fraction)];
        let max = match share(percentage(
            "MinRAMPercentage",
            flags.min_ram_percentage,
            &[("MinRAMFraction", flags.min_ram_fraction)],
        )) {
            small @ ..SMALL_HEAP => small,
            _ => share(percentage("MaxRAMPercentage", flags.max_ram_percentage, &fractions)).max(SMALL_HEAP),
        };
        // The heap reserves half as much again, and compiled code, stacks and libraries need the rest.
        let max = max.min(jvm_sys::process::address_space_limit().map_or(usize::MAX, |limit| limit / 4));
        max.max(flags.initial_heap_size)
    });
    let initial = percentage(
        "InitialRAMPercentage",
        flags.initial_ram_percentage,
        &[("InitialRAMFraction", flags.initial_ram_fraction)],
    );
    (max, given(flags.initial_heap_size).or_else(|| (initial > 0.0).then(|| share(initial).min(max))))
}

fn available(flags: &Flags) -> usize {
    let limit = flags.use_container_support.then(ControlGroups::own).flatten().and_then(|it| it.memory_limit());
    machine::physical_memory().min(limit.unwrap_or(usize::MAX))
}
