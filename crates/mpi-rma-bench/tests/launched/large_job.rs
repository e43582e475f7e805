//! These tests run one process as rank 0 of a faked job, for the harness's cost at the size of a whole
//! cluster. `planted/large_job_mpi.c` makes up the other ranks. With `--nocapture` they print the costs.

use crate::BINARY;
use results::Results;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use test_support::{Job, compile};

const MEGABYTE: f64 = 1e6;

/// What rank 0 of one run cost.
pub struct Costs {
    /// The counters that the faked library printed, by name.
    pub counters: HashMap<String, f64>,
    pub file_bytes: f64,
    pub results: Results,
}

/// Returns `None` with MPICH, whose start-up would believe the faked size of the job.
pub fn run_as_rank_0(hosts: usize, ranks_per_host: usize, arguments: &str) -> Option<Costs> {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    let job = Job::new(BINARY);
    if !job.is_open_mpi() {
        return None;
    }
    let ranks = (hosts * ranks_per_host).to_string();
    let job = job
        .ranks(1)
        .rank_env("LD_PRELOAD", LIBRARY.get_or_init(|| compile(BINARY, "large_job_")))
        .rank_env("OMPI_COMM_WORLD_SIZE", &ranks)
        .rank_env("FAKE_RANKS", &ranks)
        .rank_env("FAKE_RANKS_PER_HOST", ranks_per_host.to_string());
    let outcome = job.args(arguments).with_results().run().success();

    let line = outcome.stderr.lines().find_map(|line| line.strip_prefix("large job: ")).unwrap();
    let words: Vec<&str> = line.split(' ').collect();
    let counters = words.chunks(2).map(|pair| (pair[0].to_owned(), pair[1].parse().unwrap()));
    let file_bytes = outcome.results_path().metadata().unwrap().len() as f64;
    println!("{hosts} x {ranks_per_host}, {arguments}: {line} file_bytes {file_bytes}");
    Some(Costs { counters: counters.collect(), file_bytes, results: outcome.results() })
}

#[test]
fn rank_0_needs_little_memory_and_writes_a_small_file() {
    for ranks_per_host in [64, 192] {
        let Some(costs) = run_as_rank_0(1024, ranks_per_host, "bw --sizes 64k --samples 50") else {
            return;
        };
        assert!(costs.counters["memory_bytes"] < 150.0 * MEGABYTE, "{:?}", costs.counters);
        assert!(costs.file_bytes < MEGABYTE, "{}", costs.file_bytes);
        // An optimised build must take under 2 s. This is a deadline that only quadratic work misses.
        assert!(costs.counters["set_up_seconds"] < 20.0, "{:?}", costs.counters);

        let ranks = &costs.results.environment.ranks;
        assert_eq!(ranks.len(), 1024 * ranks_per_host);
        assert_eq!(ranks[ranks.len() - 1].host, "node001023");
        assert_eq!(costs.results.cases[0].workers.len(), 64);
    }
}

#[test]
fn a_sample_costs_the_same_calls_and_bytes_in_a_job_of_any_size() {
    let cost_of_ten_samples = |hosts| {
        let run = |samples| {
            run_as_rank_0(
                hosts,
                64,
                &format!("bw --sizes 8 --iterations 1 --budget 100s --samples {samples}"),
            )
        };
        let few = run(10)?.counters;
        let more = run(20)?.counters;
        Some(["calls", "bytes"].map(|counter| more[counter] - few[counter]))
    };
    let Some([calls, bytes]) = cost_of_ten_samples(8) else { return };
    let [large_job_calls, large_job_bytes] = cost_of_ten_samples(1024).unwrap();
    assert!(calls > 0.0 && large_job_calls == calls, "{calls} and {large_job_calls}");
    // The stored times of the slowest ranks differ by a few digits from run to run.
    assert!(large_job_bytes < 1.2 * bytes, "{bytes} and {large_job_bytes}");
}
