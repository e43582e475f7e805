//! These tests run `links` as rank 0 of a faked job, and estimate from what they count how long it takes
//! on a real cluster. With `--nocapture` they print the counts and the estimate.

use crate::BINARY;
use crate::large_job::run_as_rank_0;
use test_support::{Job, compile};

const MEGABYTE: f64 = 1e6;

/// The assumed time of a barrier, broadcast or short reduction over the whole job.
const COLLECTIVE_SECONDS: f64 = 1e-3;

/// A case splits the job into pairs and collects one word from each rank. Each of those two calls is
/// assumed to take this long for each rank.
const SECONDS_PER_RANK: f64 = 1e-6;

/// The assumed bandwidth of the slow host, which all its ranks share. It is a third of 100 Gbit/s.
const SLOW_BYTES_PER_SECOND: f64 = 12.5e9 / 3.0;

/// The bytes of one iteration of a pair: 16 messages of 256 KiB in each direction.
const ITERATION_BYTES: f64 = 2.0 * 16.0 * 262_144.0;

/// Besides its budget, a case may run this many iterations: the fewest samples, the warm-up and the
/// data check.
const ITERATIONS_BEYOND_BUDGET: f64 = 20.0;

const BUDGET_SECONDS: f64 = 0.25;

/// A case takes at most this many batches, of which 50 fit in the budget.
const MAX_BATCHES: f64 = 60.0;

/// The simulations in `src/links/simulation/whole_cluster.rs` show that a retest has at most this many
/// cases: these rounds, and trials of a few links.
const RETESTED_ROUNDS: f64 = 12.0;
const RETESTED_LINK_TRIALS: f64 = 44.0;

/// The collective calls over the whole job, which the faked job would undercount because it cannot
/// check data.
struct Collectives {
    /// Those of a case with one sample, including its warm-up.
    per_case: f64,
    per_batch: f64,
}

fn count_collectives() -> Collectives {
    let count = |sizes: &str, samples: u32| -> f64 {
        let job = Job::new(BINARY).ranks(2).rank_env("LD_PRELOAD", compile(BINARY, "counted_"));
        let arguments = format!("links --compact --budget 1us --sizes {sizes} --samples {samples}");
        let stderr = job.args(&arguments).run().success().stderr;
        stderr.lines().find_map(|line| line.strip_prefix("collectives: ")).unwrap().parse().unwrap()
    };
    let two_cases = count("1k", 1);
    let counted = Collectives {
        per_case: (count("1024:1034:+1", 1) - two_cases) / 10.0,
        per_batch: (count("1k", 101) - two_cases) / 200.0,
    };
    println!("collectives: {} in a case, {} in a batch", counted.per_case, counted.per_batch);
    counted
}

fn assert_estimate_is_under_ten_minutes(ranks_per_host: usize) {
    let hosts = 10_000;
    let Some(costs) = run_as_rank_0(hosts, ranks_per_host, "links --no-verify --samples 10") else {
        return;
    };
    let collectives = count_collectives();
    assert!((5.0..15.0).contains(&collectives.per_batch));
    assert!((30.0..400.0).contains(&collectives.per_case));

    let planned_cases = costs.results.cases.len() as f64;
    let cases = planned_cases + RETESTED_ROUNDS + RETESTED_LINK_TRIALS;
    let bandwidth_rounds = (planned_cases + RETESTED_ROUNDS) / 2.0;
    let iteration_seconds = ITERATION_BYTES * ranks_per_host as f64 / SLOW_BYTES_PER_SECOND;
    let measuring =
        cases * BUDGET_SECONDS + bandwidth_rounds * ITERATIONS_BEYOND_BUDGET * iteration_seconds;
    let short_collectives = cases * (collectives.per_case + MAX_BATCHES * collectives.per_batch);
    let communicating = short_collectives * COLLECTIVE_SECONDS
        + cases * 2.0 * (hosts * ranks_per_host) as f64 * SECONDS_PER_RANK;
    // A retested case is charged like a planned one, although it is neither stored nor analysed.
    let computing = costs.counters["cpu_seconds"] * cases / planned_cases;

    let total = measuring + communicating + computing;
    println!(
        "{cases} cases: measuring {measuring:.0} s, collectives {communicating:.0} s, rank 0 \
         {computing:.0} s, total {total:.0} s"
    );
    assert!(total < 600.0);
}

#[test]
fn links_on_10_000_hosts_takes_under_ten_minutes_by_estimate() {
    assert_estimate_is_under_ten_minutes(1);
}

#[test]
#[ignore = "fakes 640,000 ranks; run it with --release"]
fn links_on_10_000_hosts_of_64_ranks_takes_under_ten_minutes_by_estimate() {
    assert_estimate_is_under_ten_minutes(64);
}

#[test]
fn links_on_65_536_ranks_covers_every_host_with_little_memory() {
    let Some(costs) = run_as_rank_0(1024, 64, "links --no-verify --samples 10") else { return };
    assert!(costs.counters["memory_bytes"] < 150.0 * MEGABYTE, "{:?}", costs.counters);
    assert!(costs.file_bytes < 25.0 * MEGABYTE, "{}", costs.file_bytes);
    assert_eq!(costs.results.cases.len(), 16);
    assert!(costs.results.cases.iter().all(|case| case.links.len() == 32_768));
}
