//! These tests compare the placement that a benchmark reports with where the kernel has its ranks.

use super::{program, read_setting};
use crate::{BRIEFLY, assert_all_checked};
use std::fs;
use std::path::Path;
use test_support::Job;

const PLACEMENTS: [&str; 4] = ["same-cache", "same-numa", "cross-numa", "cross-socket"];

fn numa_node_of(cpu: usize) -> usize {
    let links = launch::machine::glob(format!("/sys/devices/system/cpu/cpu{cpu}"), "node*");
    let name = links[0].file_name().unwrap().to_str().unwrap();
    name.trim_start_matches("node").parse().unwrap()
}

/// The distance between two CPUs, from the kernel's own files. Farside asks hwloc instead.
fn distance_between(first: usize, second: usize) -> &'static str {
    let setting = |cpu, file| read_setting(&format!("/sys/devices/system/cpu/cpu{cpu}/{file}"));
    let have_same = |file| setting(first, file) == setting(second, file);
    assert_ne!(first, second, "both ranks are on one CPU");
    if !have_same("topology/physical_package_id") {
        "cross-socket"
    } else if numa_node_of(first) != numa_node_of(second) {
        "cross-numa"
    } else if !have_same("cache/index3/shared_cpu_list") {
        "same-numa"
    } else {
        "same-cache"
    }
}

/// What `report_placement.c` found for one rank in one case.
#[derive(Debug)]
struct Observed {
    allowed_cpus: usize,
    cpu: usize,
    memory_nodes: [usize; 2],
}

/// One entry for each case. It leaves out the trial allocation that `shmem-bench` makes at its start.
fn read_log(log: &Path, rank: usize) -> Vec<Observed> {
    let text = fs::read_to_string(log.with_extension(rank.to_string())).unwrap();
    let parse_line = |line: &str| {
        let numbers: Vec<usize> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        Observed {
            allowed_cpus: numbers[0],
            cpu: numbers[1],
            memory_nodes: [numbers[2], numbers[3]],
        }
    };
    let start_up_lines = text.lines().count().saturating_sub(PLACEMENTS.len());
    text.lines().skip(start_up_lines).map(parse_line).collect()
}

fn every_placement_holds(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("report_placement.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/beds/guest/report_placement.c");
    Job::new("cc").args("-shared -fPIC -o").arg(&library).arg(source).run().success();
    let log = folder.path().join("log");
    let job = program(name).ranks(2).rank_env("LD_PRELOAD", library).env("PLACEMENT_LOG", &log);
    let job = job.env("UCX_TLS", "sm,self");
    let job = job.args("latency --op put --sizes 100000 --placement").arg(PLACEMENTS.join(","));
    let outcome = job.args(BRIEFLY).with_results().run().success();
    let results = outcome.results();
    assert_all_checked(&results, &outcome);

    let origins = read_log(&log, 0);
    let targets = read_log(&log, 1);
    assert_eq!([origins.len(), targets.len(), results.cases.len()], [PLACEMENTS.len(); 3]);
    for (index, placement) in PLACEMENTS.into_iter().enumerate() {
        let origin = &origins[index];
        let target = &targets[index];
        assert_eq!(distance_between(origin.cpu, target.cpu), placement);
        let details = &results.cases[index].details;
        assert_eq!(details["cpus"].to_string(), format!("{} and {}", origin.cpu, target.cpu));
        assert_eq!(details["distance"].to_string(), placement);
        for rank in [origin, target] {
            assert_eq!(rank.allowed_cpus, 1, "{placement}: a rank is not pinned");
            assert_eq!(rank.memory_nodes, [numa_node_of(rank.cpu); 2], "{origins:?}\n{targets:?}");
        }
    }
}

#[test]
#[ignore = "needs `cargo xtask bed guest`"]
fn every_placement_holds_for_mpi() {
    every_placement_holds("mpi-rma-bench");
}

#[test]
#[ignore = "needs `cargo xtask bed guest`"]
fn every_placement_holds_for_openshmem() {
    every_placement_holds("shmem-bench");
}

#[test]
#[ignore = "needs `cargo xtask bed guest`"]
fn by_default_partners_share_a_node_and_pairs_spread_over_the_nodes() {
    let job = program("mpi-rma-bench").ranks(4).args("latency --op put --sizes 8").args(BRIEFLY);
    let outcome = job.with_results().run().success();
    let mut nodes = Vec::new();
    for rank in outcome.results().environment.ranks.iter() {
        let node = numa_node_of(rank.cpus[0]);
        assert_eq!(rank.numa_node, Some(node), "{outcome}");
        nodes.push(node);
    }
    assert!(nodes[0] == nodes[2] && nodes[1] == nodes[3] && nodes[0] != nodes[1], "{nodes:?}");
}
