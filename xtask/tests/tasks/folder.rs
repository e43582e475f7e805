//! An output folder holds one run: a second one is refused, and an earlier one is archived whole.

use crate::Installed;
use procfs::process::Process;
use std::fs;
use std::time::Duration;
use test_support::{Job, Running, Signal, assert_refused};

const PLAN: &str = r#"
[[benchmark]]
name = "old"
program = "gups-bench"
args = "--data 2k --samples 1"
"#;

const SETUPS: &str = "[[setup]]\nname = 'a'\n[[setup]]\nname = 'b'\n";

/// `farside` without the machine's turn, which the job that it competes with may hold.
fn competitor(installed: &Installed, args: &str) -> Job {
    let job = Job::new(installed.path("bin/farside")).wrapper("env -u SLURM_JOB_ID");
    job.args(args).deadline(Duration::from_secs(300))
}

/// Starts `command` with a launcher that only sleeps, and that outlives `farside`.
fn start_waiting(installed: &Installed, command: &str, rest: &str) -> Running {
    let started = installed.path("started");
    let _ = fs::remove_file(&started);
    let launcher = format!("sh -c 'trap \"\" TERM; touch {}; sleep 600'", started.display());
    let job = competitor(installed, command).arg("--launcher").arg(launcher);
    let mut running = job.args(rest).spawn();
    running.wait_for(|_| started.exists());
    running
}

#[test]
fn a_second_writer_is_refused_until_the_first_is_killed() {
    let installed = Installed::new();
    let folder = installed.path("results").display().to_string();
    fs::create_dir(&folder).unwrap();
    let suite = format!("suite --quick --only rma-rate --output-dir {folder}");
    let check = format!("check --only mpi-rma-bench --output-dir {folder}");
    let benchmark = format!("mpi-rma-bench latency --sizes 8 --output {folder}/x.json");
    let run = format!("run --launches 2 {benchmark}");

    for (command, rest) in [(&*suite, ""), (&check, ""), ("run --launches 2", &benchmark)] {
        let mut first = start_waiting(&installed, command, rest);
        let before = installed.listing("results");
        for second in [&suite, &check, &run] {
            assert_refused(competitor(&installed, second).run(), "wait until it ends");
        }
        assert_eq!(installed.listing("results"), before);

        first.signal(Signal::KILL);
        first.wait_for(|job| Process::new(job.pid() as i32).is_err());
        let next = installed.suite("--quick --only gups -- --data 2k --samples 1");
        next.run().success();
    }
}

#[test]
fn all_of_an_earlier_suite_is_archived_and_nothing_else() {
    for has_manifest in [true, false] {
        let installed = Installed::new();
        let path = |name: &str| installed.path("results").join(name);
        fs::write(installed.path("plan.toml"), format!("{PLAN}{SETUPS}")).unwrap();
        let earlier = installed.suite("--launches 2 --plan").arg(installed.path("plan.toml"));
        earlier.run().success();
        if !has_manifest {
            fs::remove_file(path("suite.manifest")).unwrap();
        }
        fs::copy(path("a/old.1.json"), path("a/old.1.failed.json")).unwrap();
        fs::write(path("b/.old.2.wal"), "cut off").unwrap();
        let archived = installed.listing("results");

        let own = ["a/notes.txt", "baseline.json", "plot.json"];
        fs::write(path(own[0]), "mine").unwrap();
        fs::copy(path("a/old.1.json"), path(own[1])).unwrap();
        fs::write(path(own[2]), "{}").unwrap();
        installed.suite("--quick --only gups -- --data 2k --samples 1").run().success();

        assert_eq!(installed.listing("results/earlier/1"), archived);
        let mut left = installed.listing("results");
        left.retain(|name| !name.starts_with("earlier/") && !own.contains(&name.as_str()));
        assert_eq!(left, ["gups.json", "report.html", "suite.log", "suite.manifest"]);
        assert!(own.iter().all(|name| path(name).exists()) && !path("b").exists());
    }
}

#[test]
fn another_plans_steps_and_one_host_are_archived_without_a_manifest() {
    let installed = Installed::new();
    fs::write(installed.path("plan.toml"), PLAN).unwrap();
    installed.suite("--plan").arg(installed.path("plan.toml")).run().success();
    fs::remove_file(installed.path("results/suite.manifest")).unwrap();
    fs::create_dir(installed.path("results/one-host")).unwrap();
    fs::copy(installed.path("results/old.json"), installed.path("results/one-host/rma-bw.json"))
        .unwrap();
    installed.suite("--quick --only gups -- --data 2k --samples 1").run().success();
    assert_eq!(
        installed.listing("results/earlier/1"),
        ["old.json", "one-host/rma-bw.json", "report.html", "suite.log"]
    );
}
