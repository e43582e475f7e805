//! These tests cover the conditions of a real node: other libraries, a newer GPU, a container, and
//! few CPUs.

use super::fake::{assert_logged, fake_folder, fake_source, in_folder, on_fake, proxy};
use crate::{alone, assert_refused, shared_library};
use results::WarningCode;
use std::{fs, process::Command};

const PING: &str = "ping --sizes 8 -n 1 -w 0";

#[test]
fn the_toolkits_stub_is_not_taken_for_the_driver() {
    let mut compiler = Command::new("cc");
    compiler.arg("-Wl,-soname,libcuda.so.1").arg(fake_source("toolkit_stub.c"));
    let stub = shared_library("gin-cuda-stub.so", compiler);
    let folder = fake_folder();
    fs::copy(&stub, folder.path().join("libcuda.so")).unwrap();
    in_folder(folder.path(), proxy(PING)).0.success();

    fs::rename(folder.path().join("libcuda.so"), folder.path().join("libcuda.so.1")).unwrap();
    assert_refused(&in_folder(folder.path(), proxy(PING)).0, 1, "only the CUDA toolkit's stub");
}

#[test]
fn the_nccl_of_the_build_is_preferred_to_an_older_or_a_newer_one() {
    if std::env::var_os("FAKE_DIR").is_some() {
        return println!(
            "chose {}.",
            gpu_kernels::gin::gpu::NcclLibrary::open().unwrap().version()
        );
    }
    let [same, older, newer] = ["0", "-1", "100"].map(|ahead| {
        let output = super::fake::this_test_again(&[("FAKE_NCCL_AHEAD", ahead)]);
        output.split("chose ").nth(1).unwrap().lines().next().unwrap().to_owned()
    });
    assert_eq!([&older, &newer], [&same, &same]);
}

#[test]
fn the_watchdog_allows_a_slow_load_only_for_jit_compilation() {
    let slow = |capability| {
        let job = proxy(PING).args("--timeout 2s").rank_env("FAKE_LOAD_MS", "4000");
        on_fake(job.rank_env("FAKE_CAPABILITY", capability)).0
    };
    let architectures = gpu_kernels::gin::gpu::NCCL_KERNELS.architectures();
    let card = architectures.iter().find_map(|name| name.strip_prefix("sm_")).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| slow("990").success());
        slow(card).expect_status(4).expect_stderr("nothing advanced");
    });
}

#[test]
fn in_a_container_peer_has_host_memory_and_nccl_names_the_remedy() {
    let arguments = format!("{PING} --local_mem_type host --remote_mem_type host");
    let peer = alone(&arguments).args("--backend peer --in-process --samples 1");
    on_fake(peer.rank_env("FAKE_NO_NUMA", "1")).0.success();
    let (outcome, _) = on_fake(proxy(&arguments).rank_env("FAKE_NO_NUMA", "1"));
    assert_refused(&outcome, 1, "--cap-add SYS_NICE");
}

#[cfg(feature = "mpi")]
#[test]
fn nccls_proxy_thread_gets_all_of_the_ranks_cpus_and_one_is_too_few() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let [first, second, ..] = bench_core::parse::cpus(list.trim()).unwrap()[..] else {
        assert!(std::env::var_os("CI").is_none(), "this test needs two CPUs");
        return eprintln!("skipped: this needs two CPUs");
    };
    let one_cpu_each = [first.to_string(), second.to_string()];
    let both_cpus = [format!("{first},{second}"), format!("{first},{second}")];
    for (count, lists) in [(1, one_cpu_each), (2, both_cpus)] {
        let mut job = crate::pair(PING).args("--backend nccl");
        for (rank, list) in (0..).zip(lists) {
            job = job.rank_wrapper(rank, &format!("taskset -c {list}"));
        }
        let (outcome, log) = on_fake(job);
        assert_logged(&log, &[&format!("the proxy thread inherits {count} CPUs")]);
        let warnings = outcome.success().results().cases.remove(0).warnings;
        let warns = warnings.iter().any(|warning| {
            warning.code == WarningCode::Oversubscribed
                && warning.message.contains("NCCL's proxy thread")
        });
        assert_eq!(warns, count == 1);
    }
}
