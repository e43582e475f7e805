//! Tests that a benchmark notices when its table is corrupted while it runs.

use crate::gups;
use results::Verified;
use std::{fs, os::unix::fs::FileExt};

/// The address of a process's only read-write mapping of `bytes`.
fn mapping(pid: u32, bytes: u64) -> Option<u64> {
    fs::read_to_string(format!("/proc/{pid}/maps")).ok()?.lines().find_map(|line| {
        let (start, end) = line.split_once(" rw-p ")?.0.split_once('-')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        if end? == start? + bytes { start } else { None }
    })
}

/// Byte 1 of word 1000 is written again and again, until the run has failed.
#[test]
fn a_damaged_byte_fails_the_run_and_leaves_no_result() {
    for (arguments, words) in [
        ("--data 512k --threads 2", "of the table, in word 1000 "),
        ("hpcc --log2-table 19 --mode single", "of the table, in word 1000 "),
        ("chase --data 512k", "chain 0 is at word"),
    ] {
        let job = gups(arguments).args("--precision 0 --budget 1s");
        let mut job = job.exclusive().with_results().spawn();
        job.wait_for(|job| {
            let memory =
                fs::OpenOptions::new().write(true).open(format!("/proc/{}/mem", job.pid()));
            if let (Ok(memory), Some(table)) = (memory, mapping(job.pid(), 4 << 20)) {
                let _ = memory.write_at(&[0x5a], table + 8001);
            }
            job.stderr().contains("Error:")
        });
        let outcome = job.wait().expect_status(3).expect_stderr(words);
        assert!(!outcome.stdout.contains("/s"), "{outcome}");
        let results = outcome.results();
        assert!(!results.complete && results.cases[0].metrics.is_empty());
        assert_eq!(results.cases[0].verified, Verified::Failed);
    }
}
