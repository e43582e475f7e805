//! These tests need an emulated machine. `cargo xtask bed` sets it up and runs them.

mod aarch64;
mod guest;

use results::{CaseStatus, Results, Verified};
use std::path::PathBuf;
use std::time::Duration;
use test_support::{Job, Outcome};

/// Options that make a case as short as it can be. Under emulation, timings mean nothing anyway.
/// The time-out is long because the emulator may be kept from running.
const BRIEFLY: &str = "--samples 2 --timeout 5m";

/// The folder of the programs under test.
fn program_folder() -> PathBuf {
    std::env::var_os("FARSIDE_BED_PROGRAMS").expect("a run by `cargo xtask bed`").into()
}

fn emulated(program: PathBuf) -> Job {
    Job::new(program).deadline(Duration::from_secs(1800))
}

/// Asserts that there are cases, and that each one ran and passed its data check.
#[track_caller]
fn assert_all_checked(results: &Results, outcome: &Outcome) {
    assert!(results.complete && !results.cases.is_empty(), "{outcome}");
    for case in &results.cases {
        let is_checked = case.status == CaseStatus::Ok && case.verified == Verified::Passed;
        assert!(is_checked, "{} was not checked: {:?}\n{outcome}", case.name, case.reason);
    }
}
