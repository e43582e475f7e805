//! These tests cover the drop-ins `IMB-RMA` and `IMB-EXT`.

use crate::{BINARY, job};
use results::Verified;
use test_support::{Job, Outcome, assert_refused, planted, shape};

const FEW: &str = "-msglog 3:3 -iter 4,40,2";

/// The words of each row of results.
fn rows(outcome: &Outcome) -> Vec<String> {
    let rows = outcome.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    rows.filter(|row| row.starts_with(char::is_numeric)).collect()
}

fn listed(arguments: &str) -> Vec<String> {
    let outcome = Job::new(BINARY).named("IMB-RMA").args(arguments).args("--list").run().success();
    outcome.stdout.lines().map(|name| name.replace("imb-rma/", "")).collect()
}

#[test]
fn every_benchmark_is_checked_on_two_and_three_ranks() {
    for (name, tables) in [("IMB-RMA", 37), ("IMB-EXT", 14)] {
        let job = job(FEW).args("-include Get_local,Get_all_local").ranks(3).named(name);
        let outcome = job.run().success().expect_stdout("# All processes entering MPI_Finalize");
        assert_eq!(outcome.stdout.matches("# Benchmarking ").count(), tables, "{outcome}");
        let cases = outcome.results().cases;
        assert!(cases.iter().all(|case| case.verified == Verified::Passed), "{outcome}");
    }
}

#[test]
fn a_table_has_the_layout_of_intels() {
    let outcome =
        job(FEW).args("bidir_put -aggregate_mode aggregate").ranks(3).named("IMB-RMA").run();
    let rule = "#---------------------------------------------------\n";
    let table = format!(
        "\n{rule}# Benchmarking Bidir_put \n# #processes = 2 \n\
         # ( 1 additional process waiting in MPI_Barrier)\n{rule}#\n#    MODE: AGGREGATE \n#\n       \
         #bytes #repetitions      t[usec]   Mbytes/sec\n            \
         0            4            _            _\n            8            4            _            _\n"
    );
    let outcome = outcome.success();
    assert!(shape::right_aligned(&outcome.stdout).contains(&table), "{outcome}");
}

/// An operation takes 2 us, and on rank 1 takes 8.
#[test]
fn times_are_for_a_repetition_and_bandwidth_is_the_slowest_ranks() {
    let job = planted(BINARY, "pace micros=2 rank=1 slow=4").ranks(3).named("IMB-RMA");
    let job = job.args("Unidir_get Bidir_put All_put_all -npmin 3 -msglog 10:10 -iter 400,40,200");
    let mut rows = rows(&job.run().success());
    rows.retain(|row| !row.starts_with('0'));
    assert_eq!(
        rows,
        [
            "1024 200 2.00 512.00",
            "1024 400 2.00 512.00",
            "1024 200 8.00 128.00",
            "1024 400 8.00 128.00",
            "1024 400 4.00 16.00 8.00"
        ]
    );
}

#[test]
fn volume_and_time_cut_the_repetitions() {
    let job = planted(BINARY, "pace micros=1000").named("IMB-RMA");
    let job =
        job.args("Unidir_put -aggregate_mode aggregate -msglog 18:18 -iter 1000,1 -time 0.0505");
    let rows = rows(&job.run().success());
    let counts = Vec::from_iter(rows.iter().map(|row| row.split(' ').nth(1).unwrap()));
    assert_eq!(counts, ["50", "4"]);
}

#[test]
fn groups_run_at_once_and_may_each_have_a_row() {
    let job = job(FEW).args("Unidir_put -aggregate_mode aggregate -multi 1 -map 2x2").ranks(4);
    let outcome = job.named("IMB-RMA").run().success();
    assert_eq!(rows(&outcome).len(), 4, "{outcome}");
    outcome.expect_stdout("# Group  0:     0    2\n# \n# Group  1:     1    3\n");
}

#[test]
fn wrong_data_ends_the_run_without_the_closing_line() {
    for (name, benchmark) in [
        ("IMB-RMA", "Put_local"),
        ("IMB-RMA", "Exchange_get"),
        ("IMB-RMA", "Accumulate"),
        ("IMB-RMA", "Truly_passive_put"),
        ("IMB-EXT", "Accumulate"),
        ("IMB-EXT", "Window"),
    ] {
        let job = planted(BINARY, "drop haste=20").without_lingering().named(name);
        let outcome =
            job.args("-msglen tests/released/eight.txt").arg(benchmark).run().expect_status(3);
        assert!(!outcome.stdout.contains("MPI_Finalize"), "{outcome}");
    }
}

#[test]
fn files_choose_benchmarks_and_lengths() {
    let folder = tempfile::tempdir().unwrap();
    let [names, lengths] = ["names", "lengths"].map(|name| folder.path().join(name));
    std::fs::write(&names, "# ours\r\nexchange_put\r\n\r\nOne_put_all\r\n").unwrap();
    std::fs::write(&lengths, "100\n7\n").unwrap();
    let names = names.display();
    let lengths = lengths.display();
    assert_eq!(
        listed(&format!("-input {names} -msglen {lengths} -exclude One_put_all")),
        ["Exchange_put/ranks:2/size:100", "Exchange_put/ranks:2/size:7"].map(str::to_lowercase)
    );
}

#[test]
fn what_cannot_apply_is_refused_by_name() {
    for (arguments, text) in [
        ("-off_cache -1", "-off_cache is not supported"),
        ("PingPong", "no benchmark is named PingPong"),
        ("-msglog 5:3", "the lower first"),
        ("-msglen /nowhere", "/nowhere"),
    ] {
        assert_refused(Job::new(BINARY).named("IMB-RMA").args(arguments).run(), text);
    }
}
