//! These tests check the measured values and operation counts for every option.

use crate::{BINARY, job, with_working_cas};
use results::{MetricName, Verified, Warning, WarningCode};
use std::time::Duration;
use test_support::{assert_counts_match, planted};

const QUICK: &str = "--samples 2 --iterations 2";
const SYNCS: &str = "fence,pscw,lock,lock_all,flush,flush_local";

#[test]
fn every_operation_synchronisation_and_window_passes_and_is_counted() {
    let product =
        format!("--op put,get,acc,gacc,fop,cas --sync {SYNCS} --sizes 8 --threads 1 {QUICK}");
    for (benchmark, kinds) in
        [("rate", "allocate,create,dynamic"), ("latency", "allocate"), ("bibw", "allocate")]
    {
        let job =
            planted(BINARY, "count").args(&format!("{benchmark} {product} --window-kind {kinds}"));
        let outcome = with_working_cas(job).run().success();
        assert_counts_match(&outcome);
        let cases = outcome.results().cases;
        assert_eq!(cases.len(), 36 * kinds.split(',').count());
        assert!(cases.iter().all(|case| case.verified == Verified::Passed), "{outcome}");
    }
}

#[test]
fn sums_and_odd_sizes_are_checked_and_the_impossible_is_skipped() {
    let arguments =
        "bw --op acc,gacc,fop --reduce replace,no_op,sum --datatype char,int32 --sizes 1,4,6,1000";
    let outcome = planted(BINARY, "count").args(arguments).args(QUICK).run().success();
    assert_counts_match(&outcome);
    for case in outcome.results().cases {
        let size = case.param_u64("size").unwrap();
        let impossible = case.param_text("op") == "acc" && case.param_text("reduce") == "no_op"
            || case.param_text("op") == "fop" && size > 4
            || case.param_text("datatype") == "int32" && size % 4 != 0;
        assert_eq!(case.reason.is_some(), impossible, "{}", case.name);
        assert_eq!(case.verified == Verified::Passed, !impossible, "{}", case.name);
    }
}

#[test]
fn threads_have_a_baseline_and_lose_no_update_on_a_shared_location() {
    let arguments =
        "rate --op put,acc,fop --location private,shared --threads 3 --samples 6 --iterations 2";
    let outcome = planted(BINARY, "count").args(arguments).run().success();
    assert_counts_match(&outcome);
    for pair in outcome.results().cases.chunks(2) {
        let [alone, threaded] =
            [0, 1].map(|index| pair[index].value(MetricName::MessageRate).unwrap());
        assert!(
            (pair[1].value(MetricName::Efficiency).unwrap() - threaded / alone / 3.0).abs() < 1e-12
        );
        assert_eq!(pair[1].workers.len(), 3);
        assert!(
            pair[1]
                .workers
                .iter()
                .all(|worker| worker.metrics.contains_key(&MetricName::Efficiency))
        );
    }
}

#[test]
fn the_verdict_fails_only_when_the_intervals_show_it() {
    // The second thread's operations take three times as long, so it gets a third of the rate or
    // a quarter, by the order in which the threads run.
    let run = |slowdown: &str| {
        let job = planted(BINARY, "pace micros=20 slow=3").args("rate --sync flush --threads 2");
        job.args("--samples 6 --iterations 1 --format classic --max-slowdown").args(slowdown).run()
    };
    let failed =
        run("5").expect_status(5).expect_stderr("limit of 95.0 %").expect_stdout(" errors\n");
    assert!(failed.results().complete);
    // On a busy machine the one-thread case may be disturbed, and then nothing can pass.
    let lenient = run("76");
    if lenient.stderr.contains("[disturbed]") {
        lenient.expect_status(5).expect_stderr("--max-slowdown could not judge");
    } else {
        lenient.success().expect_stdout(" No Errors\n");
    }
}

#[test]
fn a_known_time_for_each_put_gives_the_expected_latency_rate_and_bandwidth() {
    for (arguments, metric, expected) in [
        ("latency --sizes 8", MetricName::Latency, 20e-6),
        ("rate --threads 1", MetricName::MessageRate, 50_000.0),
        ("bw --sizes 1k", MetricName::Bandwidth, 1024.0 * 50_000.0),
    ] {
        let outcome = planted(BINARY, "pace micros=20").args(arguments).args(QUICK).run().success();
        let value = outcome.results().cases[0].value(metric).unwrap();
        assert!((value / expected - 1.0).abs() < 1e-3, "{outcome}");
    }
}

#[test]
fn the_check_of_sums_holds_whatever_the_warm_up() {
    for (warm_up, sync) in [0, 1, 100].into_iter().cycle().zip(SYNCS.split(',')) {
        let job = job(&format!("-c -m 8:8 -i 2 -x {warm_up} -s {sync}"));
        job.named("osu_acc_latency").run().success().expect_stdout("Pass\n");
    }
}

#[test]
fn threads_run_on_the_cpus_that_are_named_and_the_file_says_so() {
    let cpus = |outcome: &test_support::Outcome| -> Vec<Vec<usize>> {
        outcome.results().environment.ranks.iter().map(|rank| rank.cpus.clone()).collect()
    };
    let by_default = job("latency --sizes 8").args(QUICK).run().success();
    let last = *cpus(&by_default)[1].last().unwrap();
    let mut running = job(&format!("latency --sizes 1:1000:+1 --cpus {last}")).spawn();
    running.wait_for(|running| running.results_path().exists());
    let status = format!("/proc/{}/status", running.rank_pids()[0]);
    let pinned = format!("Cpus_allowed_list:\t{last}\n");
    running.wait_for(|_| std::fs::read_to_string(&status).unwrap().contains(&pinned));
    running.signal(test_support::Signal::TERM);
    assert_eq!(cpus(&running.wait()), [[last], [last]]);
}

#[test]
fn threads_that_share_a_cpu_are_warned_of() {
    let outcome = job("rate --sync flush --threads 4 --budget 20ms").wrapper("taskset -c 0").run();
    let outcome = outcome.success().expect_stderr("--bind-to none");
    assert_eq!(outcome.results().cases[1].warnings[0].code, WarningCode::Oversubscribed);
}

#[test]
fn a_busy_target_works_with_passive_modes_only() {
    let outcome =
        job(&format!("latency --target busy --sync {SYNCS} --sizes 8 {QUICK}")).run().success();
    let measured: Vec<_> =
        outcome.results().cases.iter().map(|case| case.reason.is_none()).collect();
    assert_eq!(measured, [false, false, true, true, true, true]);
}

#[test]
fn four_ranks_run_as_two_pairs_timed_together() {
    let job = planted(BINARY, "count")
        .ranks(4)
        .args(&format!("bw --sync fence,flush --sizes 64 {QUICK}"));
    let outcome = job.run().success();
    assert_counts_match(&outcome);
    for sample in outcome.results().cases.iter().flat_map(|case| &case.samples) {
        assert_eq!(sample.workers.iter().map(|worker| worker.rank).collect::<Vec<_>>(), [0, 1]);
        assert_eq!(sample.operations, 2 * 2 * 64);
        assert_eq!(sample.seconds, sample.workers[0].end.max(sample.workers[1].end));
    }
}

#[test]
fn links_finds_a_planted_slow_rank_among_eight() {
    // Ranks that share CPUs wait milliseconds for each other, so only a fake clock shows a link.
    let job = planted(BINARY, "pace micros=100 rank=5 slow=3").ranks(8);
    let job = job.args("links --sizes 1k --samples 1 --budget 1ms");
    let outcome = job.deadline(Duration::from_secs(300)).run().success();
    let results = outcome.expect_stdout("rank 5 on ").results();
    assert_eq!(results.cases.len(), 2 * 28);
    // Rank 5 is the origin for half of a link's operations.
    let named: Vec<_> = results
        .warnings
        .iter()
        .filter(|warning| warning.code.as_str().starts_with("slow-"))
        .collect();
    assert_eq!(named.len(), 2, "{named:?}");
    for Warning { code, message } in named {
        assert_eq!(*code, WarningCode::SlowRank);
        assert!(message.starts_with("rank 5 ") && message.contains(" 2.00 times "), "{message}");
    }
}

#[test]
fn links_runs_on_an_odd_number_of_ranks() {
    let outcome =
        job("links --serial --sizes 1k --samples 1 --budget 1ms").ranks(3).run().success();
    let names: Vec<_> = outcome.results().cases.into_iter().map(|case| case.name).collect();
    assert_eq!(names.len(), 6);
    assert!(names.contains(&"mpi-rma/links/measure:bw/a:0/b:2/size:1024/serial:true".to_owned()));
}

#[test]
fn an_offset_is_checked_and_counted_and_skips_a_misaligned_atomic() {
    let arguments = "latency --op put,get,acc,fop --sync fence,flush --sizes 8 --offset 0,3,4104";
    let outcome = planted(BINARY, "count").args(arguments).args(QUICK).run().success();
    assert_counts_match(&outcome);
    let cases = outcome.results().cases;
    assert_eq!(cases.len(), 24);
    for case in cases {
        let offset = case.param_u64("offset").unwrap();
        assert_eq!(case.name.contains("/offset:"), offset > 0);
        assert_eq!(
            case.verified == Verified::Passed,
            case.param_text("op") != "fop" || offset != 3
        );
    }
}
