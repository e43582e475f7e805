//! These tests cover slow operations, slow readers of the output, and busy CPUs.

use crate::{BINARY, job};
use results::{Value, WarningCode};
use test_support::{Job, planted};

/// Each window outlasts the time-out, and the target spends it inside one call.
#[test]
fn long_windows_in_the_check_and_the_first_batch_do_not_time_out() {
    let job = planted(BINARY, "hold micros=1000").named("osu_put_bw");
    let job = job.args("-s pscw -W 3300 -m 8:8 -x 0 -i 1 --timeout 3s");
    assert!(job.run().success().results().cases[0].samples[0].seconds >= 3.3);
}

/// The batch could rightly take over an hour, and that is no reason to wait for a put.
#[test]
fn a_call_that_never_returns_times_out_early_in_a_long_batch() {
    let job = planted(BINARY, "hold micros=1000000000").named("osu_put_bw");
    let outcome =
        job.args("-m 8:8 -x 0 -i 5000000 --no-verify --timeout 3s").run().expect_status(4);
    assert!(outcome.errors()[0].starts_with("Error: rank 0, case "), "{outcome}");
    let outcome = outcome.expect_stderr("phase sampling: timed out");
    assert!(outcome.elapsed.as_secs() < 50, "{outcome}");
}

/// Rank 0 blocks on a reader of its own. MPICH's finalize blocks on the launcher's.
#[test]
fn every_rank_waits_for_a_slow_reader() {
    // The reader sleeps once it has the first byte, and the rest is more than a pipe holds.
    let slow = r#"bash -o pipefail -c '"$@" | { head -c 1; sleep 5; cat; }' -"#;
    let job = job("latency --sizes 8 --samples 2500 --iterations 1 --format json --timeout 3s");
    for job in [job.clone().rank_wrapper(0, slow), job.launcher_wrapper(slow)] {
        let outcome = job.run().success();
        assert!(outcome.stdout.len() > 100_000, "{outcome}");
        assert_eq!(outcome.stdout, std::fs::read_to_string(outcome.results_path()).unwrap());
    }
}

#[test]
fn a_busy_process_on_the_targets_cpu_disturbs_a_case() {
    let run = job("latency --sizes 8 --samples 300");
    let ranks = job("latency --sizes 8 --samples 1").run().success().results().environment.ranks;
    let [origin, target] = [0, 1].map(|rank| ranks[rank].cpus[0]);
    if origin == target || !std::fs::exists("/proc/self/schedstat").unwrap() {
        return eprintln!("skipped: this needs two CPUs, and a kernel that counts waiting");
    }
    // It starts once the job has its turn on the machine, and long before sampling ends.
    let running = run.spawn();
    let busy = Job::new("taskset").args(&format!("-c {target} sh -c 'while :; do :; done'"));
    let _busy = busy.spawn();
    let outcome = running.wait().success().expect_stdout("checked *1");
    let outcome = outcome.expect_stderr("[disturbed]");
    let case = outcome.results().cases.remove(0);
    assert!(
        case.warnings.iter().any(|warning| warning.code == WarningCode::Disturbed),
        "{outcome}"
    );
    assert!(matches!(case.details["cpu_wait_share"], Value::Number(0.2..)), "{outcome}");
}
