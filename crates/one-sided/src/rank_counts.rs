//! Declares `--active-ranks` for the benchmarks that measure a cost against the number of ranks.
//!
//! The *active* ranks are the lowest ranks of the job. The others stay idle.

use bench_core::{Axis, Case, Params};

pub const RANK_COUNT: Axis<u64> = Axis::numbers(
    "active_ranks",
    "How many ranks take part, such as 2,3,8 or 2:64; the others stay idle [default: 2, 4, 8 and so \
     on, and finally all]",
)
.main()
.unless_given(default_counts);

fn default_counts(params: &Params) -> Vec<u64> {
    let ranks = params.request.job.ranks as u64;
    let powers = (1..u64::BITS).map(|exponent| 1 << exponent);
    powers.take_while(|&count| count < ranks).chain([ranks]).collect()
}

/// Records the timed ranks, or skips the case if the job has too few.
pub fn describe(case: &mut Case) {
    let active = case.params.get(&RANK_COUNT);
    let ranks = case.params.request.job.ranks;
    case.timed_ranks = ranks.min(active as usize);
    if active > ranks as u64 {
        case.skip = Some(too_few_ranks(active, ranks as u64));
    }
}

pub(crate) fn too_few_ranks(active: u64, ranks: u64) -> String {
    format!("--active-ranks {active} is more than the job's {ranks} ranks; launch {active} ranks")
}
