//! These tests check on which pages and NUMA nodes the kernel puts a table of GUPS.

use super::{program, read_setting};
use crate::{BRIEFLY, assert_all_checked};
use results::{CaseRecord, Value};
use std::fs;
use test_support::Job;

/// A run on a table of 8 MiB, which is four huge pages.
fn gups(arguments: &str) -> Job {
    program("gups-bench").args("--data 1M --indices 1024 --prefetch none").args(arguments)
}

/// The cases that update the table. Each comes after a case that only reads it.
fn run(job: Job) -> Vec<CaseRecord> {
    let outcome = job.args(BRIEFLY).with_results().run().success();
    let results = outcome.results();
    assert_all_checked(&results, &outcome);
    results.cases.into_iter().filter(|case| case.name.contains("op:xor")).collect()
}

fn nodes(job: Job) -> String {
    run(job)[0].details["numa_nodes"].to_string()
}

#[test]
#[ignore = "needs `cargo xtask bed guest`"]
fn a_table_lies_on_the_nodes_of_its_threads_unless_numactl_says_otherwise() {
    assert_eq!(nodes(gups("--threads 2 --cpus 4,6")), "1:50% 2:50%");
    assert_eq!(nodes(gups("--threads 2 --cpus 4,6").wrapper("numactl --membind 3")), "3:100%");
}

#[test]
#[ignore = "needs `cargo xtask bed guest`"]
fn each_kind_of_page_is_granted() {
    let job = gups("--threads 1 --cpus 6 --pages ordinary,huge,reserved,reserved-2m");
    fs::write("/sys/kernel/mm/transparent_hugepage/enabled", "madvise").unwrap();
    let pool = "/sys/devices/system/node/node2/hugepages/hugepages-2048kB/nr_hugepages";
    fs::write(pool, "8").unwrap();
    assert_eq!(read_setting(pool), "8");

    let cases = run(job);
    let page_sizes = Vec::from_iter(cases.iter().map(|case| case.details["page_size"].clone()));
    assert_eq!(page_sizes, [4 << 10, 2 << 20, 2 << 20, 2 << 20].map(Value::Count));
    assert!(cases.iter().all(|case| case.details["numa_nodes"].to_string() == "2:100%"));
}
