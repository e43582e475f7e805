//! This test checks that the report of a panic names the right rank, even if the ranks are threads
//! that share one panic hook.
//!
//! The test runs its own binary again as the program, so it must be the only one in this file.

use bench_core::{Benchmark, Case, Collective, Description, Observations, Plan, Program, Request};
use bench_core::{Result, Runtime, StartThread, Team, ThreadTeam, Timing, Work, Workers};
use bench_core::{Workload, measure};

/// This environment variable holds the rank and the thread that are to panic.
const PANIC_AT: &str = "PANIC_AT";

struct TwoThreads(ThreadTeam);

impl Runtime for TwoThreads {
    fn start(_: Option<&Plan>) -> Result<Self> {
        unreachable!("the ranks are threads")
    }

    fn in_process(_: &Request) -> Option<(usize, StartThread<Self>)> {
        Some((2, Self))
    }

    fn team(&self) -> &dyn Team {
        &self.0
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    fn finish(self) {}
}

struct Panics;

impl Workload for Panics {
    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        let rank = workers.rank.team.rank();
        let panic_at = std::env::var(PANIC_AT).unwrap();
        let timing = workers.time(&mut [(); 2], |worker, ()| {
            assert!(format!("{rank} {}", worker.thread) != panic_at, "planted");
            Ok(Work::new(1, 1))
        });
        Ok(vec![timing?])
    }

    fn finish(self: Box<Self>, _: &mut Workers) -> Collective<Observations> {
        Ok(Observations::default())
    }
}

fn program() -> Program<TwoThreads> {
    let root = Benchmark::new(
        |request| request.only_backend("threads"),
        |params| {
            let mut case = Case::new("panics", params, measure::LATENCY);
            case.threads = 2;
            Ok(case)
        },
        |_, _, _| Ok(Box::new(Panics)),
    );
    Program::new(root)
}

#[test]
fn a_panic_names_its_own_rank_on_any_thread() {
    if std::env::var_os(PANIC_AT).is_some() {
        program().main();
        return;
    }
    for (rank, thread) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.env(PANIC_AT, format!("{rank} {thread}")).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let errors = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("Error:")));
        let [error] = errors[..] else { panic!("{stderr}") };
        assert!(error.starts_with(&format!("Error: rank {rank}, case panics")), "{error}");
        assert!(error.contains("planted") && output.status.code() == Some(1), "{error}");
    }
}
