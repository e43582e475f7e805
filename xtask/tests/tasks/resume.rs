//! `farside suite --resume` never mixes set-ups, and never loses a launch.

use crate::Installed;
use std::fs;
use test_support::{Job, assert_refused};

const PLAN: &str = r#"
[[benchmark]]
name = "put"
program = "mpi-rma-bench"
args = "latency --sizes 8 --samples 1"

[[setup]]
name = "tuned"
env = { UCX_RNDV_THRESH = 1024, DB_PASSWORD = "hunter2" }
"#;

fn with_plan(installed: &Installed, plan: &str, args: &str) -> Job {
    fs::write(installed.path("plan.toml"), plan).unwrap();
    installed.suite("--plan").arg(installed.path("plan.toml")).args(args)
}

/// Every file below the output folder, with its content.
fn snapshot(installed: &Installed) -> Vec<String> {
    let read = |name: String| {
        let content = fs::read_to_string(installed.path("results").join(&name)).unwrap();
        format!("{name}\n{content}")
    };
    installed.listing("results").into_iter().map(read).collect()
}

/// Asserts the refusals that result files alone make possible.
fn assert_recorded_differences_are_refused(installed: &Installed) {
    let refuses = |plan: &str, args, difference| {
        assert_refused(with_plan(installed, plan, "--resume").args(args).run(), difference);
    };
    refuses(PLAN, "--ranks 4", "ranks (2 then, 4 now)");
    refuses(PLAN, "--hosts localhost", "hosts (");
    refuses(PLAN, "-- --op get", "arguments (");
    refuses(&PLAN.replace("1024", "8192"), "", "UCX_RNDV_THRESH (changed)");
    refuses(&PLAN.replace("UCX_RNDV_THRESH = 1024,", ""), "", "UCX_RNDV_THRESH (removed)");
    refuses(&PLAN.replace("{", "{ UCX_TLS = 'sm',"), "", "UCX_TLS (added)");
    refuses(&PLAN.replace("tuned", "other"), "", "that this suite does not have");
    let tuned_caller = with_plan(installed, PLAN, "--resume").env("FI_PROVIDER", "shm");
    assert_refused(tuned_caller.run(), "FI_PROVIDER (added)");
}

#[test]
fn any_other_setting_is_refused_and_nothing_changes() {
    let installed = Installed::new();
    with_plan(&installed, PLAN, "").run().success();
    let before = snapshot(&installed);
    assert!(!before.concat().contains("hunter2"));

    assert_recorded_differences_are_refused(&installed);
    let resume = |plan: &str| with_plan(&installed, plan, "--resume");
    assert_refused(resume(&PLAN.replace("hunter2", "x")).run(), "DB_PASSWORD (changed)");
    assert_refused(resume(PLAN).args("--launcher-options -v").run(), "launcher options (added)");
    assert_refused(resume(PLAN).env("UCX_IB_PKEY", "1").run(), "UCX_IB_PKEY (added)");
    assert!(snapshot(&installed) == before);

    resume(PLAN).args("-- --timeout 5m").run().success().expect_stdout("0 launches to run");
    let append = Job::new("sh").args("-c 'echo another build >> \"$0\"'");
    append.arg(installed.path("bin/mpi-rma-bench")).run().success();
    assert_refused(resume(PLAN).run(), "program file (changed)");
}

#[test]
fn a_folder_without_a_manifest_is_checked_by_its_files_and_resumed() {
    let installed = Installed::new();
    with_plan(&installed, PLAN, "--launches 2").run().success();
    // The first release wrote no manifest, and padded the numbers of ten launches or more.
    fs::remove_file(installed.path("results/suite.manifest")).unwrap();
    let folder = installed.path("results/tuned");
    fs::rename(folder.join("put.1.json"), folder.join("put.01.json")).unwrap();
    let before = snapshot(&installed);
    assert_recorded_differences_are_refused(&installed);
    assert!(snapshot(&installed) == before);

    let resumed = with_plan(&installed, PLAN, "--resume --launches 3").run();
    resumed.success().expect_stdout("1 launch to run");
    assert_eq!(installed.listing("results/tuned"), ["put.01.json", "put.2.json", "put.3.json"]);
}

#[test]
fn raising_the_launches_adds_only_the_new_ones_and_lowering_is_refused() {
    for (first, earlier_count) in [("--launches 1", 1), ("--launches 2", 2), ("", 5)] {
        let installed = Installed::new();
        let suite = |args: &str| installed.suite(args).args("--only gups -- --data 2k").run();
        suite(first).success();
        suite("--resume").success().expect_stdout("0 launches to run");
        let raised = suite("--resume --launches 10").success();
        raised.expect_stdout(&format!("{} launches to run", 10 - earlier_count));
        assert_refused(suite("--resume --launches 9"), "already has 10 launches");

        let mut files = installed.listing("results");
        files.retain(|name| name.ends_with(".json"));
        let launches = installed.manifest("suite").steps.remove(0).launches;
        let mut listed: Vec<_> =
            launches.iter().map(|launch| launch.file.to_str().unwrap()).collect();
        listed.sort();
        assert_eq!(files.len(), 10, "{files:?}");
        assert_eq!(files, listed);
    }
}

#[test]
fn steps_that_are_not_selected_stay_in_the_manifest() {
    let installed = Installed::new();
    installed.suite("--quick --only gups -- --data 2k").run().success();
    installed.suite("--quick --resume --only gups-atomic -- --data 2k").run().success();
    let steps = installed.manifest("suite").steps;
    assert!(steps.iter().map(|step| &step.name).eq(["gups-atomic", "gups"]), "{steps:?}");
    assert!(installed.results("gups").complete);
}
