//! This module makes a rank that has failed wait for its turn to report that, so that the ranks of a
//! large job do not all print the same error and write to the same log. `job_place` gives the order.
//!
//! A signal handler may call every function here, except the two that set values.

use super::case_log;
use super::hang_detector::RANK_0_HEAD_START;
use super::job_place::JobPlace;
use super::process::Interrupts;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

static RANK: AtomicUsize = AtomicUsize::new(0);
static RANKS: AtomicUsize = AtomicUsize::new(1);
static INTERRUPTS: OnceLock<Interrupts> = OnceLock::new();

/// Whether this process has waited for its turn, and is to report.
static HAS_TURN: AtomicBool = AtomicBool::new(false);

pub fn set_place(place: JobPlace) {
    RANK.store(place.rank, Relaxed);
    RANKS.store(place.ranks, Relaxed);
}

pub fn place() -> JobPlace {
    JobPlace { rank: RANK.load(Relaxed), ranks: RANKS.load(Relaxed) }
}

/// Lets a waiting rank see that the launcher is ending the job.
pub(super) fn set_interrupts(interrupts: &Interrupts) {
    INTERRUPTS.get_or_init(|| interrupts.clone());
}

/// Returns true when this rank is to report its failure. Returns false if the job is ending anyway,
/// because of a signal or because the case log has another rank's report.
pub fn wait_for_turn() -> bool {
    let mut remaining = place().delay();
    if remaining.is_zero() || HAS_TURN.load(Relaxed) {
        return true;
    }
    let is_interrupted = || INTERRUPTS.get().and_then(Interrupts::signal).is_some();
    while !remaining.is_zero() && !is_interrupted() {
        std::thread::sleep(POLL_INTERVAL);
        remaining = remaining.saturating_sub(POLL_INTERVAL);
    }
    if is_interrupted() || case_log::own_log_reports_death() {
        std::thread::sleep(RANK_0_HEAD_START);
        return false;
    }
    HAS_TURN.store(true, Relaxed);
    true
}
