//! Tests the GUPS benchmark on the CPU.

use crate::{cases, gups, warns};
use results::MetricName::{Efficiency, LostUpdates};
use results::{Results, Verified};

#[test]
fn the_default_run_checks_the_kokkos_problem_with_little_extra_memory() {
    // The table and the indices, 15% more, and 32 MiB.
    const ALLOWED_KIB: u64 = ((1 << 25) + 8192) * 8 / 1024 * 115 / 100 + (32 << 10);
    let mut job = gups("--threads 2").with_results().spawn();
    let peak = std::cell::Cell::new(0);
    job.wait_for(|job| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", job.pid()));
        let status = status.unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let now = field.and_then(|field| field.trim().trim_end_matches(" kB").parse().ok());
        peak.set(peak.get().max(now.unwrap_or(0)));
        job.stdout().contains("checked")
    });
    let case = job.wait().success().results().cases.remove(0);
    assert!((1..=ALLOWED_KIB).contains(&peak.get()), "{} KiB", peak.get());

    let name = "gups/updates/backend:cpu/kernel:tuned/op:xor/pattern:random/threads:2/data:33554432/indices:8192";
    assert_eq!((case.name.as_str(), case.verified), (name, Verified::Passed));
    assert!(case.samples.len() >= 10 && case.value(LostUpdates).unwrap() < 0.01);
    assert!(case.samples.iter().all(|sample| (sample.operations, sample.bytes) == (8192, 65536)));
    assert!(matches!(case.details["page_size"], results::Value::Count(4096..)));
}

#[test]
fn every_combination_is_exact_or_counts_its_losses() {
    let all = cases(gups(
        "--data 1,1000 --indices 2,3001 --threads 1,3 --op xor,ATOMIC --pattern random,permutation \
         --kernel tuned,plain --prefetch stream:16 --samples 2",
    ));
    assert_eq!(all.len(), 64);
    for case in all {
        let words = case.param_u64("data").unwrap();
        let indices = case.param_u64("indices").unwrap();
        let is_distinct = case.name.contains("permutation") && indices <= words;
        let may_race =
            case.name.contains("op:xor") && case.param_u64("threads") > Some(1) && !is_distinct;
        let lost = case.value(LostUpdates);
        assert_eq!((case.verified, lost.is_some()), (Verified::Passed, may_race), "{}", case.name);
        assert!(lost.is_none_or(|share| (0.0..1.0).contains(&share)));
        assert_eq!(warns(&case, "lost-updates"), lost > Some(0.01));
        assert_eq!(case.samples.iter().map(|sample| sample.operations).sum::<u64>(), 2 * indices);
    }
}

#[test]
fn a_range_of_tables_gives_each_its_ceiling_and_its_efficiency() {
    let all = cases(gups("--ceiling --data 1k:16k:x4 --threads 1 --repeats 6"));
    assert_eq!(all.len(), 6);
    for ([reads, updates], words) in all.as_chunks().0.iter().zip([1024, 4096, 16384]) {
        assert!(reads.name.contains("/op:read/") && reads.verified == Verified::Passed);
        assert_eq!([reads.param_u64("data"), updates.param_u64("data")], [Some(words); 2]);
        let shares = updates
            .samples
            .as_chunks()
            .0
            .iter()
            .map(|[own, ceiling]| ceiling.seconds / own.seconds);
        let share = results::stats::median(shares);
        let efficiency = &updates.metrics[&Efficiency];
        assert!((efficiency.value / share - 1.0).abs() < 1e-9 && efficiency.low <= Some(share));
        assert_eq!(updates.samples[11].series.as_deref(), Some("ceiling"));
        assert!(updates.untimed["warmup"].operations > 500_000, "it was not calibrated");
    }
    let knows_caches = std::fs::exists("/sys/devices/system/cpu/cpu0/cache/index0/size").unwrap();
    assert_eq!(warns(&all[0], "fits-in-cache"), knows_caches);
}

#[test]
fn no_verify_says_so() {
    let case =
        cases(gups("--data 4k --threads 2 --prefetch none --samples 1 --no-verify")).remove(0);
    assert_eq!((case.verified, case.untimed["check"].operations), (Verified::Unchecked, 0));
    assert_eq!(case.value(LostUpdates), None);
}

#[test]
fn the_drop_in_prints_the_kokkos_format_with_the_true_rate() {
    let job = gups("--data 100000 --indices 4096 --atomics").named("gups");
    let outcome = job.env("OMP_NUM_THREADS", "3,1").with_results().run().success();
    let case = outcome.results().cases.remove(0);
    assert!(
        case.name.contains("kernel:plain/op:atomic/pattern:random/threads:3/"),
        "{}",
        case.name
    );
    let seconds: f64 = case.samples.iter().map(|sample| sample.seconds).sum();
    let rule = "-".repeat(61);
    let expected = format!(
        "{rule}
Kokkos GUPS Benchmark
{rule}
Reports fastest timing per kernel
Creating Views...
Memory Sizes:
- Elements:               100000 (      0.8000 MB)
- Indices:                  4096 (      0.0328 MB)
 - Atomics:                  Yes
Benchmark kernels will be performed for 10 iterations.
{rule}
Initializing Views...
Starting benchmarking...
{rule}
GUP/s Random:      {:18.6}
{rule}
",
        1e-9 * 40960.0 / seconds
    );
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn kokkoss_thread_option_beats_the_variable_which_only_the_drop_in_reads() {
    let listed = |job: test_support::Job| job.env("OMP_NUM_THREADS", "777").run().success().stdout;
    assert!(listed(gups("--list").named("gups")).contains("/threads:777/"));
    assert!(listed(gups("--list --kokkos-num-threads=5").named("gups")).contains("/threads:5/"));
    assert!(!listed(gups("--list")).contains("/threads:777/"));
}

#[test]
fn repeats_and_samples_set_the_passes_of_classic_output() {
    for option in ["--repeats", "--samples"] {
        let job = gups(&format!("--data 4k --kernel plain --format classic {option} 3"));
        job.run().success().expect_stdout("performed for 3 iterations");
    }
}

#[test]
fn json_on_stdout_holds_a_warning_for_an_option_with_no_effect() {
    let job = gups("--data 4k --kernel plain --prefetch l1:8 --samples 1 --format json");
    let outcome = job.run().success().expect_stderr("--prefetch has no effect on the plain kernel");
    let results: Results = serde_json::from_str(&outcome.stdout).unwrap();
    assert!(results.warnings.iter().any(|warning| warning.code.as_str() == "no-effect"));
    assert_eq!(results.cases[0].details["prefetch_used"].to_string(), "none");
}

#[test]
fn huge_pages_that_the_kernel_withholds_are_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let withheld = crate::compile_library("cc", "no_huge_pages.c", &folder, "withheld.so");
    for arguments in ["--data 512k --threads 1", "chase --data 512k"] {
        let case =
            cases(gups(arguments).args("--samples 1").env("LD_PRELOAD", &withheld)).remove(0);
        assert!(warns(&case, "ordinary-pages"), "{:?}", case.details);
    }
}
