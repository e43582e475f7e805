//! Checks the plan that every command of a program makes for a very large job, without starting one.

use crate::{Job, released};
use std::collections::BTreeMap;

const LARGE_JOB_RANKS: usize = 65_536;

/// A benchmark must reach this message size in the large job, if it does in a small one.
const REQUIRED_BYTES: u64 = 64 << 10;

/// In a collect, every rank stores a message from every other. At this size that takes 512 MiB.
const REQUIRED_COLLECT_BYTES: u64 = 8 << 10;

/// No plan takes a tenth of this, even without optimisation.
const CPU_SECONDS: u32 = 60;

/// Asserts that each subcommand and drop-in is accepted for 65,536 ranks, with sizes up to 64 KiB.
pub fn assert_large_job_is_planned(program: &Job) {
    let mut commands = vec![(String::new(), program.clone())];
    for name in subcommands(program) {
        commands.push((name.clone(), program.clone().args(&name)));
    }
    assert!(commands.len() > 1, "the help lists no subcommand");
    for name in released::drop_ins(program).lines() {
        let mut job = program.clone().named(name);
        // OSU's point-to-point programs for OpenSHMEM have no default for this argument.
        if job.clone().args("--list").run().stderr.contains("heap or global") {
            job = job.args("heap");
        }
        commands.push((name.to_owned(), job));
    }

    for (name, job) in commands {
        let in_large_job = largest_sizes(job.clone(), LARGE_JOB_RANKS);
        for (benchmark, in_small_job) in largest_sizes(job, 4) {
            let reached = in_large_job.get(&benchmark).copied();
            let receives_from_all = benchmark.ends_with("collect");
            let limit = if receives_from_all { REQUIRED_COLLECT_BYTES } else { REQUIRED_BYTES };
            let required = in_small_job.min(limit);
            assert!(
                reached >= Some(required),
                "'{name}' plans {benchmark} up to {reached:?} bytes"
            );
        }
    }
}

fn subcommands(program: &Job) -> Vec<String> {
    let help = program.clone().args("--help").run().success().stdout;
    let section = help.split("\n\n").find_map(|section| section.strip_prefix("Commands:\n"));
    let names = section.unwrap_or_default().lines().filter_map(|line| line.split(' ').nth(2));
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

/// Returns the largest size that each benchmark of a command plans and does not skip. It is 0 for a
/// benchmark that has no sizes.
fn largest_sizes(job: Job, ranks: usize) -> BTreeMap<String, u64> {
    let job = job.env("PMI_SIZE", ranks.to_string()).env("PMI_RANK", "0");
    let outcome =
        job.wrapper(&format!("prlimit --cpu={CPU_SECONDS}")).args("--list").run().success();
    let mut largest = BTreeMap::new();
    for name in outcome.stdout.lines().filter_map(|line| line.split(' ').next()) {
        if outcome.stderr.contains(&format!(" {name}: ")) {
            continue;
        }
        let benchmark: Vec<_> = name.split('/').take_while(|part| !part.contains(':')).collect();
        let size = name.split('/').find_map(|part| part.strip_prefix("size:")?.parse().ok());
        let entry = largest.entry(benchmark.join("/")).or_insert(0);
        *entry = size.unwrap_or(0).max(*entry);
    }
    largest
}
