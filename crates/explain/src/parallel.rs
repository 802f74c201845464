//! Sharing work between the processors.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Defining a class recurses through its supertypes.
pub(crate) const STACK_SIZE: usize = 64 << 20;
/// Fewer items do not pay for a thread.
const FEWEST_ITEMS: usize = 16;

/// Maps on every processor, and keeps the order.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    static PROCESSORS: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(8));
    if items.len() < FEWEST_ITEMS {
        return items.iter().map(map).collect();
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, map(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..*PROCESSORS).filter_map(spawn).collect();
        let mut results = work();
        results.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("a panic aborts the process")));
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
