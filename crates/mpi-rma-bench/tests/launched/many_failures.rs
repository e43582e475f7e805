//! These tests check that a failure on many ranks is reported by few, and that one on any single rank
//! is still reported.

use crate::BINARY;
use bench_core::case_log::{Ending, RunState};
use test_support::{Job, Outcome, planted, planted_without_launcher};

/// In a job of this size, one rank has a later turn to report than the others. It is an origin.
const RANKS: u32 = 18;
const LATE_RANK: u32 = 8;

/// Lets ranks crash in their first put, and returns the case log as text and as replayed.
fn crash(job: impl FnOnce(Job) -> Job, fault: &str) -> (Outcome, String, RunState) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let crashing = planted(BINARY, &format!("die from=9 signal=11 {fault}")).ranks(RANKS);
    let crashing = crashing.without_lingering().exclusive().args("latency --sizes 9");
    let outcome = job(crashing.arg(format!("--under-supervisor={}", log.display()))).run();
    let state = RunState::read(&log).unwrap_or_else(|| panic!("no log\n{outcome}"));
    (outcome, std::fs::read_to_string(&log).unwrap(), state)
}

#[test]
fn a_rank_with_a_later_turn_reports_its_crash_only_if_no_other_rank_has() {
    // Other libraries spin while they wait, and so are very slow with more ranks than CPUs.
    if !Job::new(BINARY).is_open_mpi() {
        return;
    }
    let report = format!("rank {LATE_RANK} crashed with SIGSEGV");
    let (outcome, _, state) = crash(|job| job, &format!("rank={LATE_RANK}"));
    assert!(
        matches!(state.ending, Some(Ending::Died(error)) if error.message == report),
        "{outcome}"
    );
    assert!(state.current[0].name.contains("size:9"), "{outcome}");

    // The shell hides the crashes from the launcher until the late rank's turn has passed.
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("linger");
    std::fs::write(&script, "\"$@\"; sleep 5; exit 1").unwrap();
    let (outcome, log, _) = crash(|job| job.wrapper(&format!("sh {}", script.display())), "");
    assert!(log.contains("crashed with SIGSEGV") && !log.contains(&report), "{log}\n{outcome}");
}

/// No launcher ends these processes when the first one exits, as under `srun` by default.
#[test]
fn a_hang_of_all_ranks_is_printed_by_a_few_even_if_nothing_ends_the_job() {
    const PROCESSES: usize = 48;
    let start = |rank: usize| {
        let job = planted_without_launcher(BINARY, "hang-in-init").args("latency --timeout 200ms");
        job.env("PMI_SIZE", PROCESSES.to_string()).env("PMI_RANK", rank.to_string()).spawn()
    };
    let processes = Vec::from_iter((0..PROCESSES).map(start));
    let outcomes = Vec::from_iter(processes.into_iter().map(|rank| rank.wait().expect_status(4)));
    let reports = outcomes.iter().filter(|outcome| !outcome.stderr.is_empty()).count();
    assert!((14..=18).contains(&reports), "{reports} ranks printed");
    let expected = "phase init: timed out: nothing advanced for 200 ms, and for 3.48 s more";
    assert!(outcomes[0].stderr.contains(expected), "{}", outcomes[0]);
}
