//! These tests cover command lines that are refused, and those that need no launcher.

use crate::{BINARY, job};
use libraries::Quirk;
use results::{CaseStatus, Verified};
use test_support::{Job, assert_refused, planted};

#[test]
fn bad_arguments_and_limits_get_one_line_under_a_small_memory_cap() {
    for (arguments, text) in [
        ("rate --threads 0", "'0'"),
        ("rate -nthreads=-1", "'-1' is negative"),
        ("rate --threads", "a value is required"),
        ("rate -op=swap", "'swap' is not one of put, get"),
        ("rate --sizes 8x", "'8x'"),
        ("rate --sizes 1,,2", "'1,,2'"),
        ("rate --sizes 1M:1K", "'1M:1K'"),
        ("rate --sizes -5", "'-5'"),
        ("rate --sizes 4MB", "4MiB or 4000000"),
        ("rate --sizes 18446744073709551616", "64-bit"),
        ("rate --backend ucx", "'ucx' is not one of auto, mpi"),
        ("rate --reduce sum", "--reduce applies only"),
        ("rate --max-slowdown 5 --samples 3", "--samples 6"),
        ("rate --output results.txt", ".json or .csv"),
        ("rate --op acc --reduce no_op", "no_op only"),
        ("--threads 2 latency", "does not apply before 'latency'"),
        ("latency --window-size 4", "'--window-size'"),
        ("latency --threads 2 --thread-level single", "--thread-level multiple"),
        ("latency --threads 2 --thread-level funneled", "--thread-level multiple"),
        ("latency --op cas --sizes 6", "--sizes 1, 4 or 8"),
        ("links --format classic", "no classic format"),
        ("rate --threads 1025", "1025 threads is over the limit of 1024"),
        ("rate --samples 1000001", "1000001 samples is over the limit of 1000000"),
        ("rate --sizes 1:1G:+1", "1073741824 values"),
        ("latency --sizes 1:60000:+1 --op put,get", "120000 cases, and the limit is 100000"),
        ("latency --samples 1e6 --op put,get", "the limit is 1073741824"),
        ("latency --sizes 2G --target-type vector", "span more elements than that"),
        ("latency --sizes 4294967297", "needs 8589950976 bytes of address space"),
        ("bw --sizes 1G --window-size 1e12", "the limit is 18446744073709551615"),
        ("latency --sizes 2147483647", "needs 4294975488 bytes of address space"),
    ] {
        let outcome = Job::new(BINARY).wrapper("prlimit --as=1073741824").args(arguments).run();
        assert!(outcome.elapsed.as_secs() < 10 && outcome.stderr.lines().count() == 1, "{outcome}");
        assert_refused(outcome, text);
    }
}

#[test]
fn under_a_launcher_a_refusal_prints_once() {
    assert_refused(job("rate --threads 0").run(), "at least 1");
    assert_refused(job("rate --cpus 0,1023").run(), "CPU 1023");
    assert_refused(job("bw --sizes 1G --window-size 1M").run(), "bytes of memory");
}

#[test]
fn case_names_are_stable_and_what_people_type_works() {
    let arguments = "bw --list --op 'PUT, acc' --sync lock-all --sizes 4KiB,4k,1e3 --window-size 1_0 --thread-level multiple";
    let listed = Job::new(BINARY).args(arguments).run().success();
    let name = |op, size| {
        format!(
            "mpi-rma/bw/op:{op}/sync:lock_all/threads:1/size:{size}/thread_level:multiple/window_size:10\n"
        )
    };
    assert_eq!(
        listed.stdout,
        [name("put", 4096), name("put", 1000), name("acc", 4096), name("acc", 1000)].concat()
    );
}

#[test]
fn help_version_and_build_info_need_no_launcher() {
    Job::new(BINARY).args("rate --help").run().success().expect_stdout("--max-slowdown");
    Job::new(BINARY).args("--version").run().success().expect_stdout(env!("CARGO_PKG_VERSION"));
    Job::new(BINARY)
        .named("osu_put_bw")
        .args("-v")
        .run()
        .success()
        .expect_stdout(env!("CARGO_PKG_VERSION"));
    assert_eq!(Job::new(BINARY).library().api.to_string(), "mpi");
}

#[test]
fn one_ranks_failed_allocation_is_one_error_and_keeps_the_finished_cases() {
    // Rank 0 fails on its origin buffer, and rank 1 on its window.
    for (rank, kind) in [(0, "allocate"), (1, "create"), (1, "dynamic")] {
        let job = planted(BINARY, &format!("no-pages rank={rank}")).args("latency --window-kind");
        let outcome =
            job.arg(kind).args("--sizes 8,2M --samples 1 --timeout 1h").run().expect_status(1);
        assert!(
            matches!(outcome.errors()[..], [line] if line.contains("cannot allocate 2109440")),
            "{outcome}"
        );
        let statuses = Vec::from_iter(outcome.results().cases.iter().map(|case| case.status));
        assert_eq!(statuses, [CaseStatus::Ok, CaseStatus::Failed]);
    }
}

#[test]
fn a_rank_is_asked_only_for_the_memory_that_it_allocates() {
    // Each rank has a window of 1 TiB, and only the origin a buffer as well. Each of the three
    // has a page of guard bytes at either end.
    let bytes = 3 * ((1u64 << 40) + 2 * 4096);
    let refused = job("bw --sizes 1G --window-size 1k --window-kind create").run();
    assert_refused(refused, &format!("needs {bytes} bytes of memory"));
}

#[test]
fn a_case_that_does_not_fit_in_memory_is_skipped_and_the_others_run() {
    let job = job("bw --sizes 1G,8 --window-size 1k --samples 1 --iterations 1");
    let outcome = job.run().success().expect_stdout("skipped: needs ");
    let [too_large, small] = &outcome.results().cases[..] else { panic!("{outcome}") };
    assert_eq!([too_large.status, small.status], [CaseStatus::Skipped, CaseStatus::Ok]);
    assert!(too_large.reason.as_ref().unwrap().contains("bytes of memory"), "{outcome}");
    assert_eq!(too_large.verified, Verified::Unchecked);
}

#[test]
fn all_ranks_skip_a_case_that_one_rank_has_no_room_for() {
    // The limit is on both ranks, but only rank 1 sends, and so has a buffer besides its window.
    let job = job("bw --pattern many-to-one --window-kind create --window-size 1 --sizes 8,2500M");
    let outcome = job.args("--samples 1").wrapper("prlimit --as=4294967296").run().success();
    let reasons = Vec::from_iter(outcome.results().cases.into_iter().map(|case| case.reason));
    let [None, Some(reason)] = &reasons[..] else { panic!("{outcome}") };
    assert!(reason.starts_with("rank 1: needs ") && reason.contains("address space"), "{outcome}");
}

#[test]
fn a_verdict_does_not_pass_on_a_case_that_did_not_fit() {
    let job = job("rate --threads 2 --sizes 8,1024G --max-slowdown 100 --samples 6 --iterations 1");
    let outcome = job.run().expect_status(5);
    assert!(outcome.errors()[0].contains("could not judge"), "{outcome}");
}

#[test]
fn the_list_says_which_cases_cannot_run() {
    let listed =
        Job::new(BINARY).args("rate --list --threads 1 --op cas --sizes 6,8").run().success();
    let name = |size| format!("mpi-rma/rate/op:cas/sync:fence/threads:1/size:{size}");
    assert_eq!(listed.stdout, format!("{}\n{}\n", name(6), name(8)));
    let reason = "fop and cas move one element; use --sizes 1, 4 or 8";
    assert_eq!(listed.stderr, format!("Warning: {}: {reason} [skipped]\n", name(6)));
}

#[test]
fn one_thread_runs_where_the_library_refuses_more() {
    let library = Job::new(BINARY).library();
    let mut jobs = vec![planted(BINARY, "no-threads")];
    if library.profile().has(Quirk::Pt2ptRefusesThreads) {
        jobs.push(job("").env("OMPI_MCA_osc", "pt2pt"));
    }
    for job in jobs {
        let outcome = job.args("rate --threads 1,2 --samples 1 --budget 1ms").run().success();
        let [alone, threaded] = &outcome.results().cases[..] else { panic!("{outcome}") };
        assert_eq!(
            alone.name,
            "mpi-rma/rate/op:put/sync:fence/threads:1/size:8/thread_level:single"
        );
        assert_eq!((alone.status, threaded.status), (CaseStatus::Ok, CaseStatus::Skipped));
        assert!(threaded.reason.as_ref().unwrap().contains("MPI_THREAD_MULTIPLE"));
    }
}

#[test]
fn every_command_is_accepted_for_65_536_ranks() {
    test_support::assert_large_job_is_planned(&Job::new(BINARY));
}
