//! Compares the real binary, on the CPU back end, with snapshots of what every release must keep.

use insta::assert_snapshot;
use test_support::{Job, released};

fn program() -> Job {
    Job::new(env!("CARGO_BIN_EXE_gups-bench"))
}

#[test]
fn help() {
    let script = ["", "hpcc", "histogram", "gather", "chase"]
        .map(|command| format!("gups-bench {command}\n"))
        .concat()
        + &released::drop_ins(&program());
    let text = released::help(&program(), &script);
    assert_snapshot!(text);
}

/// Neighbouring axes vary together, which fixes the order of all of them.
#[test]
fn case_names() {
    let script = r"
        gups-bench --backend cpu --threads 4
        gups --backend cpu --kokkos-num-threads 4
        gups --backend cpu --threads 1 --data 1k --indices 64 --repeats 2 --atomics \
            --pattern-permutation
        gups-bench --backend cpu --data 2k,1k --threads 2,1 --kernel plain,tuned --pages ordinary,huge
        gups-bench --backend cpu --threads 1 --pages reserved-2m,reserved-1g --indices 64,32 \
            --pattern permutation,random --op atomic,xor
        gups-bench --backend cpu --threads 1 --op atomic,xor --prefetch none,auto,l2:64,write:8 \
            --ceiling
        gups-bench hpcc --backend cpu --mode single,star --threads 4
        gups-bench hpcc --backend cpu --mode star,single --log2-table 11:12 --threads 2,1 \
            --pages ordinary,huge --prefetch stream:16,auto
        gups-bench chase --backend cpu
        gups-bench chase --backend cpu --sizes 1M --chains 1,2 --pages ordinary
    ";
    let text = released::case_names(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn classic_output() {
    let script = r"
        gups --backend cpu --threads 1 --data 1k --indices 64
        gups-bench --backend cpu --format classic --threads 1 --data 1k,2k --atomics --repeats 2
        gups-bench hpcc --backend cpu --format classic --mode single,star --threads 2 \
            --log2-table 11:12
    ";
    let text = released::classic(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn headings_and_fields() {
    let script = r"
        gups-bench --backend cpu --threads 2 --data 64k --indices 1k --op xor,atomic --ceiling
        gups-bench hpcc --backend cpu --mode single,star --threads 2 --log2-table 12
    ";
    let text = released::fields(&program(), script);
    assert_snapshot!(text);
}

#[cfg(feature = "mpi")]
#[test]
fn across_ranks() {
    let names = r"
        gups-bench hpcc --backend cpu --threads 4
        -n 2 gups-bench hpcc --backend cpu
        gups-bench hpcc --backend cpu --mode global --log2-table 12,11 --exchange rma,buckets \
            --pages ordinary,huge --prefetch none,auto
        gups-bench hpcc --mode global --table 32k --exchange buckets,shared,shared-buckets --stages 2
        -n 2 gups-bench histogram
        gups-bench gather --indices 1k --pending 64
    ";
    let run = "-n 2 gups-bench hpcc --backend cpu --log2-table 12";
    let text = released::case_names(&program(), names)
        + &released::classic(&program(), &format!("{run} --format classic"))
        + &released::fields(&program(), &format!("{run} --mode global --exchange buckets,rma"));
    assert_snapshot!(text);
}
