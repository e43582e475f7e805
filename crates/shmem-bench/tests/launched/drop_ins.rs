//! These tests cover the drop-ins' names, arguments and tables.

use crate::{BINARY, job};
use test_support::{Job, planted, shape};

#[test]
fn put_ctx_mbw_mr_prints_rocshmems_report_in_mebibytes() {
    let outcome = job("").named("put_ctx_mbw_mr").run().success();
    let samples = &outcome.results().cases[0].samples;
    assert_eq!((samples.len(), samples[0].operations), (1, 640_000));
    let rate = 640_000.0 / samples[0].seconds;
    let millions = rate / 1e6;
    let mebibytes = rate * 8.0 / 1_048_576.0;
    let expected = format!(
        "Thread    \tMmsgs/s   \tMB/s      \n0         \t{millions:<10.2}\t{mebibytes:<10.2}\n\n\
         Size      \tThreads   \tMmsgs/s   \tMB/s      \n8         \t1         \t{millions:.6}\t{mebibytes:.6}\n"
    );
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn osu_oshm_put_overlap_prints_osus_table() {
    let outcome = job("global --sizes 1,16k").named("osu_oshm_put_overlap").run().success();
    let row = "                _".repeat(5);
    let expected = format!(
        "# OSU OpenSHMEM Put_nbi Test\n# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n\
         # Size             Compute(us)      Coll. Init(us)        MPI_Wait(us)      Pure Comm.(us)          Overlap(%)\n\
         1         {row}\n16384     {row}\n"
    );
    assert_eq!(shape::right_aligned(&outcome.stdout), expected);
    let counts: Vec<_> =
        outcome.results().cases.iter().map(|case| case.samples[0].operations).collect();
    assert_eq!(counts, [10_000, 100]);
}

#[test]
fn osus_transfer_programs_print_one_table() {
    for name in ["put", "get", "put_nb", "get_nb", "put_mr", "put_mr_nb", "get_mr_nb"] {
        let outcome = job("heap --sizes 8,16k").named(&format!("osu_oshm_{name}")).run().success();
        let heading = if name.contains("mr") { "Messages/s" } else { "Latency (us)" };
        let table = format!(
            " Test v7.4\n# Size    {heading:>20}\n8         {0:>20}\n16384     {0:>20}\n",
            "_"
        );
        assert!(shape::right_aligned(&outcome.stdout).ends_with(&table), "{outcome}");
    }
}

#[test]
fn osus_bandwidth_programs_count_true_megabytes() {
    for name in ["put_bw", "get_bw", "put_nb_bw", "get_nb_bw"] {
        let job = planted(BINARY, "pace micros=2").args("heap --sizes 8,16k");
        let outcome = job.named(&format!("osu_oshm_{name}")).run().success();
        let rows = outcome.stdout.lines().skip(2).flat_map(str::split_whitespace);
        let rows = Vec::from_iter(rows.map(|word| word.parse::<f64>().unwrap().round()));
        assert_eq!(rows, [8.0, 4.0, 16384.0, 8192.0], "{outcome}");
    }
}

#[test]
fn osu_oshm_atomics_has_osus_rows() {
    let listed = Job::new(BINARY).named("osu_oshm_atomics").args("heap --list").run().success();
    assert_eq!(listed.stdout.lines().count(), 16);
    let outcome = job("heap --sizes 8").named("osu_oshm_atomics").run().success();
    let rows = ["fadd", "finc", "add", "inc", "cswap", "swap", "set", "fetch"]
        .map(|op| format!("shmem_longlong_{op:<5}{0:>20}{0:>20}\n", "_"));
    let heading = "# Operation                Million ops/s        Latency (us)\n";
    assert!(
        shape::right_aligned(&outcome.stdout).ends_with(&(heading.to_owned() + &rows.concat())),
        "{outcome}"
    );
}
