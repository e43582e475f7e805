//! These tests place buffers in GPU memory, using a fake GPU driver.

use crate::BINARY;
use results::{CaseStatus, Verified, WarningCode};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use test_support::{Job, Outcome, checks, planted};

/// A folder in which the loader finds the fake driver.
static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    test_support::fake_gpu::install_without_kernels(Path::new(env!("CARGO_TARGET_TMPDIR")))
});

fn on_gpus(job: Job) -> Job {
    job.ranks(2).rank_env("LD_LIBRARY_PATH", &*DRIVER).without_lingering().with_results()
}

/// For any library: the CPU can reach this device memory.
fn on_open_gpus(job: Job) -> Job {
    on_gpus(job).rank_env("FAKE_OPEN", "1")
}

/// Open MPI 5's own path for device memory, which here faults if the CPU touches it.
fn through_ucx() -> Option<Job> {
    let job = Job::new(BINARY);
    if !job.is_open_mpi() || job.library().profile().major_version < Some(5) {
        eprintln!("skipped: this needs `cargo xtask test mpi-rma-bench --mpi openmpi5`");
        return None;
    }
    let settings = [
        ("OMPI_MCA_opal_cuda_support", "1"),
        ("OMPI_MCA_osc", "ucx"),
        ("OMPI_MCA_pml", "ucx"),
        ("OMPI_MCA_opal_common_ucx_tls", "any"),
        ("OMPI_MCA_opal_common_ucx_devices", "any"),
        ("UCX_TLS", "posix,self,cuda_copy"),
        ("UCX_MEMTYPE_CACHE", "n"),
    ];
    Some(settings.iter().fold(on_gpus(job), |job, (name, value)| job.env(name, value)))
}

const QUICK: &str = "--samples 1 --iterations 2";

#[track_caller]
fn assert_checked(outcome: Outcome, cases: usize) {
    let outcome = outcome.success();
    let passed =
        outcome.results().cases.into_iter().filter(|case| case.verified == Verified::Passed);
    assert_eq!(passed.count(), cases, "{outcome}");
}

#[test]
fn a_case_that_does_not_fit_on_the_gpu_is_skipped() {
    let job = on_open_gpus(Job::new(BINARY)).rank_env("FAKE_MEMORY", "16777216");
    let job = job.args("latency --origin-memory cuda --assume-gpu-aware --sizes 32M,8");
    let outcome = job.args(QUICK).run().expect_stdout("bytes of GPU memory, and 16777216 are free");
    assert_checked(outcome, 1);
}

#[test]
fn open_mpi_5_moves_device_memory_that_the_cpu_cannot_touch() {
    let Some(job) = through_ucx() else { return };
    let everywhere = "--origin-memory host,cuda,managed --target-memory host,cuda,managed";
    let latency = job.clone().args("latency --op put,get,acc --reduce replace --sizes 8,64k");
    assert_checked(latency.args(everywhere).args(QUICK).run(), 3 * 2 * 9);
    let sums = "bw --op acc --reduce sum --target-memory cuda --sync flush,fence --sizes 8,4k";
    assert_checked(job.args(sums).args(QUICK).run(), 4);
}

#[test]
fn open_mpi_5_passes_check_on_device_memory_and_so_does_the_c_program() {
    let Some(job) = through_ucx() else { return };
    let options = "check --plain --test single --op put,get --window-kind create --origin-memory cuda --target-memory cuda";
    let results = job.clone().args(options).args("--count 1,8KiB+").run().success().results();
    assert!(results.findings.is_some_and(|findings| findings.is_empty()) && results.complete);

    let folder = tempfile::tempdir().unwrap();
    let list = Job::new(BINARY).args(options).args("--count 7 --list --reproducers");
    list.arg(folder.path()).run().success();
    for source in folder.path().read_dir().unwrap() {
        checks::reproduce_with(&job, &source.unwrap().path(), &[&DRIVER.join("libcuda.so.1")])
            .success()
            .expect_stdout("rank 0: passed");
    }
}

#[test]
fn a_library_that_touches_device_memory_crashes_here() {
    let job = on_gpus(Job::new(BINARY)).env("OMPI_MCA_osc", "^ucx");
    let job = job.args("latency --origin-memory rocm --assume-gpu-aware --sizes 8").args(QUICK);
    let outcome = job.run();
    assert!(outcome.status != 0 && outcome.stderr.contains("SIGSEGV"), "{outcome}");
}

#[test]
fn every_benchmark_takes_gpu_memory_on_a_gpu_for_each_rank() {
    for command in [
        "latency --op put,get,acc,gacc,fop --sizes 8",
        "bw --sync fence,pscw --window-kind create,dynamic --sizes 1k --tails",
        "bibw --sizes 1k --origin-type vector",
        "rate --threads 2 --sync flush",
        "overlap --sizes 1k",
        "progress --sizes 8 --compute 1ms",
        "signal --sizes 8",
        "links --sizes 1k",
    ] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let job = on_open_gpus(Job::new(BINARY)).rank_env("FAKE_LOG", log.path()).args(command);
        let job = job.args("--origin-memory rocm --target-memory rocm --assume-gpu-aware");
        let outcome = job.args("--samples 1 --budget 1ms").run().success();
        let results = outcome.results();
        let log = std::fs::read_to_string(log).unwrap();
        let is_good = |case: &results::CaseRecord| {
            case.verified == Verified::Passed && case.name.contains("/target_memory:rocm")
        };
        assert!(results.cases.iter().all(is_good), "{outcome}");
        for (index, rank) in results.environment.ranks.iter().enumerate() {
            assert_eq!(rank.gpu, Some(format!("Fake GPU {index}")));
            assert!(log.contains(&format!("GPU {index}")), "{command}: {log}");
        }
    }
}

#[test]
fn osus_letters_place_each_ranks_buffers() {
    let osu = || Job::new(BINARY).named("osu_get_bw").args("-m 1 -i 2");
    let outcome = on_open_gpus(osu()).args("-d rocm H D --assume-gpu-aware").run().success();
    assert!(outcome.results().cases[0].name.ends_with("/target_memory:rocm"), "{outcome}");
    outcome.expect_stdout("# Rank 0 Memory on HOST (H) and Rank 1 Memory on DEVICE (D)\n");
    let no_gpu = on_gpus(osu()).args("-d cuda D D").rank_env("FAKE_GPUS", "0").run();
    no_gpu.expect_status(1).expect_stderr("no NVIDIA GPU");
}

#[test]
fn wrong_data_on_a_gpu_is_seen() {
    for op in ["put", "get"] {
        let job = on_open_gpus(planted(BINARY, "drop nth=0"));
        let job =
            job.args("latency --origin-memory managed --target-memory rocm,managed --sizes 64");
        let outcome = job.args("--assume-gpu-aware --op").arg(op).run();
        outcome.expect_status(3).expect_stderr("as if it never arrived");
    }
}

#[test]
fn what_would_crash_is_refused_with_the_remedy() {
    let latency = |memory| Job::new(BINARY).args("latency --sizes 8 --target-memory").arg(memory);
    let unaware = on_gpus(latency("rocm")).run().expect_status(1);
    unaware.expect_stderr("rocm memory cannot be used: ").expect_stderr("--assume-gpu-aware");
    let no_gpu = on_gpus(latency("cuda")).rank_env("FAKE_GPUS", "0").run().expect_status(1);
    no_gpu.expect_stderr("cuda memory cannot be used: no NVIDIA GPU");
    let allocated = latency("cuda").args("--window-kind allocate").run().expect_status(2);
    allocated.expect_stderr("use --window-kind create or dynamic");

    // What can run does.
    let results = on_gpus(latency("host,rocm")).args(QUICK).run().success().results();
    let statuses = Vec::from_iter(results.cases.iter().map(|case| case.status));
    assert_eq!(statuses, [CaseStatus::Ok, CaseStatus::Skipped]);
    assert!(
        !results.cases[0].warnings.iter().any(|warning| warning.code == WarningCode::KnownFault)
    );
}
