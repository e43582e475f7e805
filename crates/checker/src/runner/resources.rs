//! This module estimates the time and the memory that a test case may need on a correct library.
//!
//! A *script* is a case's test program, stored as data. A *C test* is one that is written in C.

use crate::c_tests::CTest;
use crate::script::{Script, WINDOW};
use bench_core::Case;

/// A correct library may be as slow as this, so the watchdog must allow for it.
const SLOWEST_BYTES_PER_SECOND: f64 = 1e8;
const SLOWEST_SECONDS_PER_BLOCK: f64 = 1e-5;
const MAX_SECONDS_FOR_BLOCKS: f64 = 0.5;

/// A correct library may take this long for one call on a shared counter, and longer for each rank
/// that contends for it.
const SLOWEST_SECONDS_PER_CALL: f64 = 2e-4;
const SLOWEST_SECONDS_PER_CONTENDER: f64 = 2e-5;

/// If ranks share CPUs, each call may also have to wait for the scheduler.
const SECONDS_PER_TIME_SLICE: f64 = 0.02;

/// Tells the harness how much time and memory a script may need.
pub fn declare_for_script<C>(case: &mut Case, script: &Script<C>, is_single_host: bool) {
    let target = script.target;
    let origin_bytes = script.total_bytes(0) as u64;
    let target_bytes = script.total_bytes(target) as u64;
    // The datatype may have a block for each element, so this estimates the most blocks. In a huge
    // array, a block is a run of equal elements.
    let blocks = script.arrays[WINDOW].length / script.run_length;
    let block_seconds = (SLOWEST_SECONDS_PER_BLOCK * blocks as f64).min(MAX_SECONDS_FOR_BLOCKS);
    case.slowest_iteration = target_bytes as f64 / SLOWEST_BYTES_PER_SECOND + block_seconds;
    // The watchdog sees the progress of the other ranks only if they are on its host.
    if !is_single_host {
        let is_crowded = case.params.request.job.is_crowded;
        case.slowest_iteration += contention_seconds(script, is_crowded);
    }
    if script.is_large() {
        case.allocates_by_rank(true, move |rank| match rank {
            _ if rank == target => target_bytes,
            0 => origin_bytes,
            _ => 0,
        });
    }
}

/// Tells the harness how much time and memory a C test may need.
pub fn declare_for_c_test(case: &mut Case, test: &CTest) {
    let description = test.description();
    case.slowest_iteration += description.seconds;
    if description.mebibytes > 0 {
        let last_rank = case.params.request.job.ranks - 1;
        case.allocates(description.mebibytes << 20, false, move |rank| {
            rank == 0 || rank == last_rank
        });
    }
}

/// How long the loops of all contenders may take together. A lock need not be fair, so one rank may
/// have to wait for that long.
fn contention_seconds<C>(script: &Script<C>, is_crowded: bool) -> f64 {
    let queueing = SLOWEST_SECONDS_PER_CONTENDER * script.contender_count() as f64;
    let mut seconds_per_call = SLOWEST_SECONDS_PER_CALL + queueing;
    if is_crowded {
        seconds_per_call += SECONDS_PER_TIME_SLICE;
    }
    script.contended_steps() as f64 * seconds_per_call
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Action, Class, Element};

    /// Each contender makes six calls in each of ten rounds, as in the test of locks.
    fn lock_test(rank_count: usize) -> Script<()> {
        let mut script = Script {
            element: Element::new("int", Class::Signed, 4),
            value_bits: 1,
            salt: 0,
            run_length: 1,
            window_offset: 0,
            only_target_has_window: false,
            rank_count,
            target: 0,
            arrays: Vec::new(),
            steps: Vec::new(),
            component_cases: Vec::new(),
        };
        script.contend(1, 10, (0..6).map(|_| Action::Call(())).collect());
        script
    }

    #[test]
    fn a_rank_may_wait_for_all_contenders_and_their_number_is_bounded() {
        for (ranks, contenders) in [(2, 2), (256, 256), (257, 129), (65_536, 256), (196_608, 256)] {
            let script = lock_test(ranks);
            let taking_part = (0..ranks).filter(|&rank| script.steps[0].ranks.includes(rank));
            assert_eq!(taking_part.count(), contenders);
            let calls = 60.0 * contenders as f64;
            let seconds = contention_seconds(&script, false);
            assert!((calls * SLOWEST_SECONDS_PER_CALL..100.0).contains(&seconds), "{seconds}");
            assert!(contention_seconds(&script, true) > calls * SECONDS_PER_TIME_SLICE);
        }
    }
}
