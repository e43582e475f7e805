//! Tests that bad arguments and exceeded limits give one error, before anything is allocated.

use crate::{gups, program};
use test_support::Job;

#[track_caller]
fn refused(job: Job, status: i32, words: &str) {
    let outcome = job.run().expect_status(status).expect_stderr(words);
    assert_eq!(outcome.errors().len(), 1, "{outcome}");
    assert!(!outcome.stdout.contains("/s"), "{outcome}");
}

#[test]
fn bad_arguments_are_quoted_back() {
    for (arguments, words) in [
        ("--data 0", "at least 1"),
        ("--indices", "--indices"),
        ("--indices -5", "'-5'"),
        ("--data 4MB", "4MiB"),
        ("--data 1M:1k", "above its end"),
        ("--repeats 0", "at least 1"),
        ("--repeats 3 --samples 3", "another name for --samples"),
        ("--atomics --op xor", "--atomics"),
        ("--op read", "'read' is not one of xor, atomic"),
        ("--prefetch l1:2000", "'l1:2000'"),
        ("--threads 1025", "limit of 1024"),
        ("--sizes 8", "--sizes"),
        ("--ceiling --format classic", "no classic format"),
        ("--backend opencl", "'opencl'"),
        ("--data 1:400:+1 --indices 1:400:+1", "160000 cases"),
        ("--data 4k hpcc", "does not apply"),
        ("hpcc --log2-table 64", "'64' is not an exponent"),
        ("hpcc --log2-table 1M", "'1M' is not an exponent"),
        ("hpcc --mode single --threads 2", "only to --mode star"),
        ("hpcc --backend cuda", "'cuda'"),
    ] {
        refused(program(arguments), 2, words);
    }
    refused(gups("").named("gups").env("OMP_NUM_THREADS", "many"), 2, "OMP_NUM_THREADS is 'many'");
}

#[test]
fn a_back_end_that_is_not_built_in_names_its_feature() {
    for (backend, is_built) in [("cuda", cfg!(feature = "cuda")), ("hip", cfg!(feature = "hip"))] {
        if !is_built {
            refused(program("--backend").arg(backend), 2, &format!("--features {backend}"));
        }
    }
    if !cfg!(feature = "mpi") {
        refused(gups("hpcc --mode global"), 2, "--features mpi");
        refused(gups("hpcc").env("OMPI_COMM_WORLD_SIZE", "2"), 2, "--features mpi");
    }
}

/// Each need is the table in whole pages, a 32nd of it for the check, and 96 KiB of indices and buffers.
#[test]
fn counts_past_32_bits_do_not_wrap_and_are_refused_with_the_bytes_needed() {
    let capped = |arguments: &str| gups(arguments).wrapper("prlimit --as=1073741824");
    let sizes = bench_core::PageSizes::here();
    let page_bytes = sizes.transparent_huge.unwrap_or(sizes.ordinary) as u64;
    for words in [(1u64 << 31) - 1, 1 << 31, (1 << 32) + 1] {
        let needed = (words * 8).next_multiple_of(page_bytes) + words.div_ceil(4) + (96 << 10);
        let job = capped(&format!("--threads 1 --data {words}"));
        refused(job, 2, &format!("needs {needed} bytes of address space"));
    }
    refused(capped("--data 4k --indices 4G"), 2, "ulimit -v");
    refused(capped("hpcc --log2-table 32 --mode single"), 2, "needs 34359738368 bytes");
    refused(gups("--data 1024T"), 2, "bytes of memory");
    refused(gups("--data 2305843009213693952"), 2, "the limit is 18446744073709551615");
    refused(gups("--indices 18446744073709551615"), 2, "the limit is 18446744073709551615");
    refused(gups("hpcc --log2-table 58 --mode star --threads 1024"), 2, "the limit is");
}

#[test]
fn a_reserved_pool_that_is_too_small_names_the_setting() {
    refused(gups("--pages reserved-1g --data 1T --no-verify"), 1, "needs 8192 free pages of 1 GiB");
}

#[cfg(feature = "mpi")]
#[test]
fn every_command_is_accepted_for_65_536_ranks() {
    test_support::assert_large_job_is_planned(&program(""));
}
