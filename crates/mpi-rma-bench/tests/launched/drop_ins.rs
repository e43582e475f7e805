//! These tests cover the options and tables of the drop-ins for `mt_rma_msgrate` and OSU's programs.

use crate::{BINARY, job};
use test_support::{Job, assert_refused, planted, shape};

#[test]
fn mt_rma_msgrate_takes_both_options_and_prints_mpichs_report() {
    let outcome = job("-nthreads=1 -op=gacc").named("mt_rma_msgrate").run().success();
    let expected = "Number of messages: 64000\nMessage size: 8\nWindow size: 64\n\
        Mmsgs/s with one thread: _         \n\nThread    \tMmsgs/s   \tError     \n\
        0         \t_         \t0         \n\nSize      \tThreads   \tMmsgs/s   \tErrors    \n\
        8         \t1         \t_         \t0         \n No Errors\n";
    assert_eq!(shape::left_aligned(&outcome.stdout), expected);
    let case = &outcome.results().cases[0];
    assert_eq!(
        (case.name.as_str(), case.samples.len()),
        ("mpi-rma/rate/op:gacc/sync:fence/threads:1/size:8", 1)
    );
}

#[test]
fn mt_rma_msgrate_keeps_its_four_threads() {
    let listed = Job::new(BINARY).named("mt_rma_msgrate").args("--list").run().success();
    assert!(listed.stdout.ends_with("/threads:4/size:8\n"), "{listed}");
}

#[test]
fn osu_put_bw_prints_osus_table_with_true_megabytes() {
    let outcome =
        job("-m 2:4 -x 5 -i 10 -W 8 -w dynamic -s lock_all -c").named("osu_put_bw").run().success();
    let cases = outcome.results().cases;
    let row = |index: usize| {
        let sample = &cases[index].samples[0];
        let size = 2 << index;
        assert_eq!((sample.bytes, cases[index].untimed["warmup"].operations), (size * 80, 40));
        format!(
            "{size:<10}{:>20.2}                Pass\n",
            sample.bytes as f64 / sample.seconds * 1e-6
        )
    };
    let heading = "# OSU MPI_Put Bandwidth Test v7.4\n# Window creation: MPI_Win_create_dynamic\n\
        # Synchronization: MPI_Win_lock_all/unlock_all\n# Datatype: MPI_CHAR.\n\
        # Size        Bandwidth (MB/s)          Validation\n";
    assert_eq!(outcome.stdout, format!("{heading}{}{}", row(0), row(1)));
}

#[test]
fn all_nine_osu_programs_run() {
    let names = [
        "put_latency",
        "get_latency",
        "acc_latency",
        "get_acc_latency",
        "fop_latency",
        "cas_latency",
        "put_bw",
        "get_bw",
        "put_bibw",
    ];
    for name in names {
        let outcome = job("-m :1 -i 2 -x 0 H H").named(&format!("osu_{name}")).run().success();
        let heading = if name.ends_with("bw") { "Bandwidth (MB/s)" } else { "Latency (us)" };
        let table = format!("# Size    {heading:>20}\n1                            _\n");
        assert!(shape::right_aligned(&outcome.stdout).ends_with(&table), "{outcome}");
    }
}

#[test]
fn wrong_data_prints_fail_and_no_value() {
    let outcome =
        planted(BINARY, "drop").named("osu_put_latency").args("-m 1 -c").run().expect_status(3);
    assert!(
        outcome.stdout.contains("\n1                            -                Fail\n"),
        "{outcome}"
    );
}

#[test]
fn unsupported_or_inapplicable_options_are_refused_by_name() {
    for (name, arguments, text) in [
        ("osu_put_bw", "-P PAPI_TOT_INS", "-P (--papi)"),
        ("osu_put_bw", "-I", "-I (--session)"),
        ("osu_put_bw", "-clog", "log for -c"),
        ("osu_put_bw", "-G png", "-G (--graph)"),
        ("osu_put_bw", "-d openacc D D", "-d openacc is not supported"),
        ("osu_put_bw", "-z0", "'0' is not a percentile"),
        ("osu_put_latency", "-W 4", "-W does not apply"),
        ("osu_acc_latency", "-T mpi_double", "-T mpi_double"),
        ("osu_put_latency", "-T all", "-T other than mpi_char"),
        ("osu_put_bibw", "-s flush", "pscw or fence"),
    ] {
        assert_refused(Job::new(BINARY).named(name).args(arguments).run(), text);
    }
}

#[test]
fn an_osu_drop_in_needs_exactly_two_ranks() {
    assert_refused(job("").named("osu_put_bw").ranks(4).run(), "exactly 2 ranks, and has 4");
}

#[test]
fn each_datatype_has_its_own_table() {
    let outcome =
        job("latency --op fop --sizes 4,8 --samples 1 --budget 1ms --format classic").run();
    outcome
        .success()
        .expect_stdout("# Datatype: MPI_INT.\n")
        .expect_stdout("# Datatype: MPI_INT64_T.\n");
}

/// The words of each line that is not a comment.
fn rows(stdout: &str) -> Vec<Vec<&str>> {
    let rows = stdout.lines().filter(|line| !line.starts_with('#'));
    rows.map(|line| line.split_whitespace().collect()).collect()
}

#[test]
fn tail_columns_have_the_headings_that_ramble_reads() {
    for (name, heading) in [
        (
            "osu_put_latency",
            "Latency (us)    P50 Tail Lat(us)    P90 Tail Lat(us)    P99 Tail Lat(us)\n",
        ),
        (
            "osu_put_bw",
            "Bandwidth (MB/s)   P50 Tail BW(MB/s)   P90 Tail BW(MB/s)   P99 Tail BW(MB/s)\n",
        ),
    ] {
        job("-m 1 -i 4 -z").named(name).run().success().expect_stdout(heading);
    }
}

/// One put in 20 takes 1 ms more.
#[test]
fn tail_columns_are_percentiles_of_the_iterations() {
    let job = planted(BINARY, "pace micros=2 period=20 stall=1000").args("-m 1 -i 100 -z50,95,96");
    let outcome = job.named("osu_put_latency").run().success();
    assert_eq!(rows(&outcome.stdout), [["1", "52.00", "2.00", "2.00", "1002.00"]], "{outcome}");
}

#[test]
fn every_type_is_summed_checked_and_given_a_table() {
    let outcome = job("-T all -m 4 -i 2 -c").named("osu_acc_latency").run().success();
    let types = outcome.stdout.lines().filter_map(|line| line.strip_prefix("# Datatype: "));
    assert_eq!(Vec::from_iter(types), ["MPI_CHAR.", "MPI_INT.", "MPI_FLOAT."]);
    let sizes = Vec::from_iter(rows(&outcome.stdout).into_iter().map(|row| [row[0], row[2]]));
    assert_eq!(sizes, ["1", "2", "4", "4", "4"].map(|size| [size, "Pass"]));
    let job = planted(BINARY, "drop").without_lingering().args("-T mpi_float -m 4");
    job.named("osu_acc_latency").run().expect_status(3);
}

#[test]
fn sizes_and_counts_are_read_as_osu_reads_them() {
    let outcome = job("-m 2^2:2^6:4 -i 16:3:2 -x 0").named("osu_put_latency").run().success();
    let cases = outcome.results().cases;
    let counts = cases.iter().map(|case| (case.samples[0].bytes, case.samples[0].operations));
    assert_eq!(Vec::from_iter(counts), [(4 * 3, 3), (16 * 3, 3), (64 * 2, 2)]);
}

#[test]
fn osu_get_acc_latency_locks_a_created_window() {
    let outcome = job("-m 1 -i 2").named("osu_get_acc_latency").run().success();
    outcome.expect_stdout("MPI_Win_create\n# Synchronization: MPI_Win_lock/unlock\n");
}
