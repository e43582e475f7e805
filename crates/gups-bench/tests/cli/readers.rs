//! Tests runs whose stdout goes to a slow or stalled reader.

use crate::gups;
use test_support::Signal;

#[test]
fn a_table_waits_for_room_in_a_full_pipe() {
    let slow = "{ head -c 65536 /dev/zero; \"$@\"; } | { sleep 3; tail -c +65537; }";
    let job = gups("--data 1k,2k --threads 1 --samples 1 --timeout 1s");
    let outcome = job.wrapper(&format!("bash -o pipefail -c '{slow}' -")).run().success();
    assert_eq!(outcome.stdout.matches("  checked").count(), 2, "{outcome}");
}

#[test]
fn ctrl_c_ends_a_run_whose_reader_never_reads() {
    let stalled = "bash -c 'exec \"$@\" > >(tail --pid=$$ -f /dev/null)' -";
    // The first case alone is more JSON than a pipe holds.
    let job = gups("--data 1k:4k:+1 --indices 16 --threads 1 --samples 2000 --format json");
    let mut running = job.wrapper(stalled).with_results().spawn();
    running.wait_for(|running| running.results_path().exists());
    running.signal(Signal::INT);
    let outcome = running.wait().expect_status(130);
    assert!(outcome.results().error.unwrap().contains("SIGINT"), "{outcome}");
}
