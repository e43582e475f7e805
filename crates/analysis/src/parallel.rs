//! Spreads independent pieces of work over the CPUs.

use itertools::Itertools;

const MOST_THREADS: usize = 8;

/// Applies `work` to every item, and returns the results in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let items_per_thread = items.len().div_ceil(cpus.min(MOST_THREADS)).max(1);
    let work_on_share = |share: &[T]| share.iter().map(&work).collect_vec();
    std::thread::scope(|scope| {
        let shares = items.chunks(items_per_thread);
        let threads = shares.map(|share| scope.spawn(move || work_on_share(share))).collect_vec();
        let results =
            threads.into_iter().map(|thread| thread.join().expect("the work does not panic"));
        results.flatten().collect()
    })
}
