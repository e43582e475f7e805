//! These tests take snapshots of the MPI calls in every timed loop. `test_support::trace` explains
//! the notation.

use crate::program;
use insta::assert_snapshot;
use test_support::{Job, released::transcript, trace};

const EVERY_OP: &str = "--op put,get,acc,gacc,fop,cas";
const EVERY_SYNC: &str = "--sync fence,pscw,lock,lock_all,flush,flush_local";

/// Windows hold three messages, in the benchmarks that have windows.
fn command(benchmark: &str, arguments: &str) -> String {
    let window = if benchmark == "latency" { "" } else { "--window-size 3" };
    format!("-n 2 mpi-rma-bench {benchmark} --iterations 2 {window} {arguments}\n")
}

/// Each operation under each synchronisation, and then `others`.
fn script(benchmark: &str, others: &[&str]) -> String {
    let product = format!("{EVERY_OP} {EVERY_SYNC} --threads 1 --sizes 8");
    [product.as_str()].iter().chain(others).map(|line| command(benchmark, line)).collect()
}

/// Which of the two lowest thread levels is requested depends on the library, and has its own test.
fn timed_calls(job: Job, regions: usize) -> String {
    trace::timed_calls(job, regions).replace("MPI_THREAD_FUNNELED", "MPI_THREAD_SINGLE")
}

fn unchecked(script: &str) -> String {
    transcript(&program(), script, |job| timed_calls(job.args("--no-verify"), 1))
}

#[test]
fn rate() {
    let others = [
        "--sync fence,pscw,lock,flush --threads 2",
        "--op put,fop --sync flush,flush_local --location shared --threads 2",
    ];
    let text = unchecked(&script("rate", &others));
    assert_snapshot!(text);
}

#[test]
fn latency() {
    let others = [
        "--op acc,gacc --reduce replace,no_op,sum --datatype char,int32,int64 --sizes 16",
        "--op fop,cas --reduce replace,no_op,sum --sizes 1,4",
        "--op put,gacc --sync lock,lock_all,flush,flush_local --target busy --sizes 8",
        "--op gacc --location private,shared --threads 2 --sizes 8",
    ];
    let text = unchecked(&script("latency", &others));
    assert_snapshot!(text);
}

#[test]
fn bw() {
    let others = ["--op put,get --sync fence,flush --window-kind create,dynamic --sizes 24"];
    let pairs = "-n 4 mpi-rma-bench bw --iterations 2 --window-size 3 --sync pscw,flush --sizes 8";
    let text = unchecked(&(script("bw", &others) + pairs));
    assert_snapshot!(text);
}

#[test]
fn bibw() {
    let text = unchecked(&script("bibw", &[]));
    assert_snapshot!(text);
}

/// `links` takes no `--iterations`, so the number of repeats is blanked.
#[test]
fn links() {
    let blank = |line: &str| match line.split_once(": ").zip(line.split_once(" x [")) {
        Some(((before, _), (_, after))) => format!("{before}: _ x [{after}\n"),
        None => format!("{line}\n"),
    };
    let text: String =
        unchecked("-n 2 mpi-rma-bench links --sizes 4k").lines().map(blank).collect();
    assert_snapshot!(text);
}

/// These drop-ins make other calls than a command does by default.
#[test]
fn originals() {
    let script = r"
        -n 2 mt_rma_msgrate -nthreads=1 -op=gacc
        -n 2 osu_acc_latency -i 2 -x 1 -m 8:8
        -n 2 osu_get_acc_latency -i 2 -x 1 -m 8:8 -T mpi_int
        -n 2 osu_fop_latency -i 2 -x 1
        -n 2 osu_cas_latency -i 2 -x 1
    ";
    let text = unchecked(script);
    assert_snapshot!(text);
}

#[test]
fn osus_loops() {
    let line = |name, sync| format!("-n 2 osu_{name} -i 2 -x 1 -m 8:8 -s {sync}\n");
    let syncs = ["fence", "pscw", "lock", "lock_all", "flush", "flush_local"];
    let names = ["put_latency", "get_bw -W 3"].into_iter();
    let script = String::from_iter(names.flat_map(|name| syncs.map(|sync| line(name, sync))));
    let both_ways = ["fence", "pscw"].map(|sync| line("put_bibw -W 3", sync)).concat();
    let text = unchecked(&(script + &both_ways));
    assert_snapshot!(text);
}

#[test]
fn intels_loops() {
    let script = r"
        -n 3 IMB-RMA Put_all_local One_get_all All_put_all Exchange_put -npmin 3 \
            -msglen tests/released/eight.txt -iter 2
        -n 2 IMB-RMA -msglen tests/released/eight.txt -iter 2,40,2 \
            -include Get_local,Get_all_local -exclude Truly_passive_put
        -n 2 IMB-EXT -msglen tests/released/eight.txt -iter 2,40,2 -exclude Window
    ";
    let text = unchecked(script);
    assert_snapshot!(text);
}

/// The calls with the data check and without it.
fn both_ways(ops: &str) -> [String; 2] {
    let arguments = format!("{ops} --sync fence,pscw,lock,flush --sizes 8");
    let script = command("latency", &arguments) + &command("bw", &arguments);
    [transcript(&program(), &script, |job| timed_calls(job, 1)), unchecked(&script)]
}

#[test]
fn the_data_check_changes_no_timed_transfer() {
    let [checked, unchecked] = both_ways("--op put,get,acc,gacc");
    assert_eq!(checked, unchecked);
}

#[test]
fn the_data_check_changes_no_timed_atomic() {
    let [checked, unchecked] = both_ways("--op fop,cas");
    assert_eq!(checked, unchecked);
}

#[test]
fn offset() {
    let text = unchecked(&command("latency", "--op put,get --sizes 8 --offset 0,3"));
    assert_snapshot!(text);
}

/// The method `put_pscw` is left out, because its two windows would count as two cases here.
#[test]
fn halo() {
    let methods = "put_fence,get_fence,get_pscw";
    let text =
        unchecked(&format!("-n 2 mpi-rma-bench halo --iterations 2 --sizes 16 --method {methods}"));
    // The addresses depend on which copy of the cells comes first, and so on the warm-up.
    let is_address =
        |word: &&str| ["disp=", "origin=", "result="].iter().any(|key| word.starts_with(key));
    let without_addresses = |line: &str| {
        Vec::from_iter(line.split([' ', ';']).filter(|word| !is_address(word))).join(" ")
    };
    let text = Vec::from_iter(text.lines().map(without_addresses)).join("\n");
    assert_snapshot!(text);
}
