//! These tests plan commands for jobs of many nodes, whose scheduler is simulated by its variables.

use crate::Installed;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use test_support::{Job, Outcome};

/// `farside` in a Slurm job of `nodes` with 64 CPUs each. Its `srun` only lists its plugins.
fn in_slurm(installed: &Installed, nodes: usize, args: &str) -> Job {
    let srun = installed.path("srun");
    fs::write(&srun, "#!/bin/sh\necho pmix\n").unwrap();
    fs::set_permissions(&srun, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", installed.path("").display(), std::env::var("PATH").unwrap());
    let job = Job::new(installed.path("bin/farside")).args(args).env("PATH", path);
    job.env("TMPDIR", installed.path(""))
        .env("SLURM_JOB_ID", "1")
        .env("SLURM_JOB_NUM_NODES", nodes.to_string())
        .env("SLURM_JOB_NODELIST", format!("nid[00001-{nodes:05}]"))
        .env("SLURM_JOB_CPUS_PER_NODE", format!("64(x{nodes})"))
}

/// The command that writes `results/FILE.json`.
fn line_of<'a>(outcome: &'a Outcome, file: &str) -> &'a str {
    let ending = format!("results/{file}.json");
    outcome
        .stdout
        .lines()
        .find(|line| line.ends_with(&ending))
        .unwrap_or_else(|| panic!("no {file}\n{outcome}"))
}

fn assert_has(line: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| line.contains(part)), "{parts:?} in {line}");
}

#[test]
fn the_suite_pairs_every_node_and_adds_a_scaling_curve() {
    let installed = Installed::new();
    let even = in_slurm(&installed, 1024, "suite --dry-run --quick").run().success();
    assert_has(line_of(&even, "rma-bw"), &["--nodes=1024 --ntasks-per-node=1 ", " -n 1024 "]);
    assert_has(line_of(&even, "rma-scaling"), &["--active-ranks 2,4,8,16,32,64,128,256,512,1024 "]);
    assert_has(line_of(&even, "one-host/rma-bw"), &["--nodes=1 ", "--nodelist=nid00001 -n 2 "]);
    assert!(!even.stdout.contains("odd-node"), "{even}");
    even.expect_stderr("Nodes: nid[00001-01024] (1024 of the job's 1024).\n");

    let odd = in_slurm(&installed, 5, "suite --dry-run --quick").run().success();
    assert_has(line_of(&odd, "rma-bw"), &["--nodelist=nid00001,nid00002,nid00003,nid00004 -n 4 "]);
    assert_has(line_of(&odd, "odd-node/rma-bw"), &["--nodelist=nid00001,nid00005 -n 2 "]);
    assert_has(line_of(&odd, "rma-links"), &["--nodes=5 ", " -n 5 "]);
}

#[test]
fn no_step_puts_more_ranks_on_a_node_than_it_has_cpus() {
    let installed = Installed::new();
    for nodes in [1024, 10_000] {
        let outcome = in_slurm(&installed, nodes, "suite --dry-run --ranks 65536").run().success();
        for line in outcome.stdout.lines() {
            let Some((_, rest)) = line.split_once("--ntasks-per-node=") else {
                assert!(line.contains("gin-bench") && line.contains("--in-process"), "{line}");
                continue;
            };
            let per_node: usize = rest.split(' ').next().unwrap().parse().unwrap();
            assert!(per_node <= 64 && line.len() < 1000, "{line}");
        }
        assert_has(line_of(&outcome, "rma-bw"), &[" -n 65536 "]);
        assert_has(line_of(&outcome, "rma-links"), &[&format!(" -n {nodes} ")]);
    }
}

#[test]
fn links_covers_the_job_and_other_commands_name_the_nodes_that_they_leave_idle() {
    let installed = Installed::new();
    let links = in_slurm(&installed, 1024, "run --dry-run mpi-rma-bench --label links links");
    links.run().success().expect_stdout(" -n 1024 ").expect_stderr("(1024 of the job's 1024).\n");
    for command in [
        "run --dry-run mpi-rma-bench --label links latency",
        "check --dry-run",
        "suite --dry-run --ranks 2",
    ] {
        let outcome = in_slurm(&installed, 1024, command).run().success();
        let outcome = outcome.expect_stdout("--nodelist=nid00001,nid00002 -n 2 ");
        outcome.expect_stderr(
            "Nodes: nid[00001-00002] (2 of the job's 1024). Not used: nid[00003-01024].",
        );
    }
}

#[test]
fn ten_thousand_named_hosts_reach_the_launcher_in_a_file() {
    let installed = Installed::new();
    let suite =
        installed.suite("--dry-run --quick --hosts rack[1-100]-node[001-100].cluster.example");
    let outcome = suite.env("TMPDIR", installed.path("")).run().success();
    assert!(outcome.stdout.lines().all(|line| line.len() < 1000), "{outcome}");
    let (_, rest) = line_of(&outcome, "rma-bw").split_once(" --hostfile ").unwrap();
    let entries = fs::read_to_string(rest.split(' ').next().unwrap()).unwrap();
    assert_eq!(entries.lines().count(), 10_000);
}
