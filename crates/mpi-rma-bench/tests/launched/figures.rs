//! What is measured, on every axis.

use crate::{BINARY, job, with_working_cas};
use test_support::{assert_counts_match, planted};

const QUICK: &str = "--samples 2 --iterations 2";
const SYNCS: &str = "--sync fence,pscw,lock,lock_all,flush,flush_local";

#[test]
fn every_operation_synchronisation_and_window_passes_and_is_counted() {
    let product = format!("--op put,get,acc,gacc,fop,cas {SYNCS} --sizes 8 --threads 1 {QUICK}");
    for (benchmark, kinds) in
        [("rate", "allocate,create,dynamic"), ("latency", "allocate"), ("bibw", "allocate")]
    {
        let job =
            planted(BINARY, "count").args(&format!("{benchmark} {product} --window-kind {kinds}"));
        let outcome = with_working_cas(job).run().success();
        assert_counts_match(&outcome);
        let cases = outcome.results().cases;
        assert_eq!(cases.len(), 36 * kinds.split(',').count());
        assert!(cases.iter().all(|case| case.verified.as_str() == "passed"), "{outcome}");
    }
}

#[test]
fn sums_and_odd_sizes_are_checked_and_the_impossible_is_skipped() {
    let arguments =
        "bw --op acc,gacc,fop --reduce replace,no_op,sum --datatype char,int32 --sizes 1,4,6,1000";
    let outcome = planted(BINARY, "count").args(arguments).args(QUICK).run().success();
    assert_counts_match(&outcome);
    for case in outcome.results().cases {
        let size = case.count("size").unwrap();
        let impossible = case.word("op") == "acc" && case.word("reduce") == "no_op"
            || case.word("op") == "fop" && size > 4
            || case.word("datatype") == "int32" && size % 4 != 0;
        assert_eq!(case.reason.is_some(), impossible, "{}", case.name);
        assert_eq!(case.verified.as_str() == "passed", !impossible, "{}", case.name);
    }
}

#[test]
fn threads_have_a_baseline_and_lose_no_update_on_a_shared_location() {
    let arguments =
        "rate --op put,acc,fop --location private,shared --threads 3 --samples 6 --iterations 2";
    let outcome = planted(BINARY, "count").args(arguments).run().success();
    assert_counts_match(&outcome);
    for pair in outcome.results().cases.chunks(2) {
        let [alone, threaded] = [0, 1].map(|index| pair[index].value("message_rate").unwrap());
        assert!((pair[1].value("efficiency").unwrap() - threaded / alone / 3.0).abs() < 1e-12);
        assert_eq!(pair[1].workers.len(), 3);
        assert!(pair[1].workers.iter().all(|worker| worker.metrics.contains_key("efficiency")));
    }
}

#[test]
fn the_verdict_fails_only_when_the_intervals_show_it() {
    // Behind one lock, each of four threads gets a quarter of the rate at best.
    let run = |slowdown: &str| {
        let job =
            planted(BINARY, "hold micros=200").args("rate --sync flush --threads 4 --samples 12");
        job.args("--iterations 1 --format classic --max-slowdown").args(slowdown).run()
    };
    let failed =
        run("5").expect_status(5).expect_stderr("limit of 95.0 %").expect_stdout(" errors\n");
    assert!(failed.results().complete);
    run("100").success().expect_stdout(" No Errors\n");
}

#[test]
fn threads_that_share_a_cpu_are_warned_of() {
    let outcome = job("rate --sync flush --threads 4 --budget 20ms").wrapper("taskset -c 0").run();
    let outcome = outcome.success().expect_stderr("--bind-to none");
    assert_eq!(outcome.results().cases[1].warnings[0].code, "oversubscribed");
}

#[test]
fn a_busy_target_works_with_passive_modes_only() {
    let outcome = job(&format!("latency --target busy {SYNCS} --sizes 8 {QUICK}")).run().success();
    let measured: Vec<_> =
        outcome.results().cases.iter().map(|case| case.reason.is_none()).collect();
    assert_eq!(measured, [false, false, true, true, true, true]);
}

#[test]
fn four_ranks_run_as_two_pairs_over_one_span() {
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
    let job = planted(BINARY, "hold rank=5 micros=2000").ranks(8);
    let outcome = job.args("links --sizes 1k --samples 6 --budget 1ms").run().success();
    let results = outcome.expect_stdout("rank 5 on ").results();
    assert_eq!(results.cases.len(), 2 * 28);
    let slow: Vec<_> =
        results.warnings.iter().filter(|warning| warning.code == "slow-rank").collect();
    assert!(slow[0].message.starts_with("rank 5 "), "{slow:?}");
}

#[test]
fn links_lets_a_rank_sit_out() {
    let outcome =
        job("links --serial --sizes 1k --samples 1 --budget 1ms").ranks(3).run().success();
    let names: Vec<_> = outcome.results().cases.into_iter().map(|case| case.name).collect();
    assert_eq!(names.len(), 6);
    assert!(names.contains(&"mpi-rma/links/measure:bw/a:0/b:2/size:1024/serial:true".to_owned()));
}
