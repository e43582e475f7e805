//! These tests use a real Slurm whose node daemons run on hosts that are network namespaces.

use crate::hosts::{many_hosts, two_hosts};
use crate::{Installed, fixture};
use std::time::Duration;
use test_support::{Job, Outcome};

/// Runs a shell's `script` on the first of two nodes, in the installed folder.
fn on_cluster(installed: &Installed, script: &str) -> Option<Outcome> {
    on_hosts(installed, &two_hosts(installed)?.0, script)
}

/// The same on the hosts that the command `wrapper` makes.
fn on_hosts(installed: &Installed, wrapper: &str, script: &str) -> Option<Outcome> {
    if launch::machine::which("/usr/sbin/slurmd").is_none() || !launch::machine::is_root() {
        assert!(std::env::var_os("CI").is_none(), "CI needs Slurm");
        eprintln!("skipped: Slurm is not installed, or this is not root");
        return None;
    }
    let job = Job::new(fixture("slurm-cluster")).wrapper(wrapper).arg(installed.path(""));
    Some(
        job.args("bash -ec")
            .arg(script)
            .exclusive()
            .deadline(Duration::from_secs(900))
            .run()
            .success(),
    )
}

fn hosts(installed: &Installed, file: &str) -> Vec<String> {
    let results = installed.results(file);
    assert!(
        results.complete && results.environment.launcher.is_some_and(|text| text.contains("srun"))
    );
    results.environment.ranks.iter().map(|rank| rank.host.clone()).collect()
}

#[test]
fn the_doctors_job_script_runs_the_suite_on_two_nodes_and_within_one() {
    let installed = Installed::new();
    let script = "bin/farside doctor --job-script > job
        sbatch --wait job --quick --only rma-latency,shmem-tails,gups-chase || status=$?
        cat slurm-1.out; mv results-1 results; exit ${status:-0}";
    let Some(outcome) = on_cluster(&installed, script) else { return };
    for step in ["rma-latency", "shmem-tails"] {
        assert_eq!(hosts(&installed, step), ["host1", "host2"], "{outcome}");
        assert_eq!(hosts(&installed, &format!("one-host/{step}")), ["host1", "host1"], "{outcome}");
    }
    assert!(installed.results("gups-chase").complete);
}

#[test]
fn salloc_and_a_step_within_it_need_no_options_even_with_the_wrong_pmi_inherited() {
    let installed = Installed::new();
    let script = "export SLURM_MPI_TYPE=none
        salloc --nodes=2 bin/farside doctor
        salloc --nodes=2 srun --nodes=1 --ntasks=1 bin/farside suite --quick --only rma-tails";
    let Some(outcome) = on_cluster(&installed, script) else { return };
    assert_eq!(hosts(&installed, "rma-tails"), ["host1", "host2"], "{outcome}");
    outcome
        .expect_stdout("slurm, in a job of 2 nodes")
        .expect_stdout("puts arrived intact between two hosts");
}

#[test]
fn the_suite_goes_on_without_a_node_that_slurm_has_lost() {
    let installed = Installed::new();
    let Some(four_hosts) = many_hosts(4) else { return };
    let script = r#"salloc --nodes=4 --no-kill bash -c '
        scontrol update NodeName=host2 State=DOWN Reason=test
        bin/farside suite --quick --only rma-tails -- --samples 1; echo "status $?"'"#;
    let Some(outcome) = on_hosts(&installed, &four_hosts, script) else { return };
    assert_eq!(hosts(&installed, "rma-tails"), ["host1", "host3"], "{outcome}");
    assert_eq!(hosts(&installed, "odd-node/rma-tails"), ["host1", "host4"], "{outcome}");
    outcome
        .expect_stdout("Nodes: host[1,3-4] (3 of the job's 4). Dead: host2.\n")
        .expect_stdout("status 1");
}
