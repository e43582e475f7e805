//! This module writes a batch script that runs the suite on two nodes.

use super::pbs;
use bench_core::Result;
use launch::machine::which;
use launch::{CommandLine, LaunchContext, Scheduler, bail_usage};
use std::path::Path;

/// The parts of a batch script that differ between schedulers.
struct ScriptSyntax {
    submit_command: &'static str,
    directive_prefix: &'static str,
    /// In these, `{resources}` stands for the CPUs and memory of a PBS node.
    directives: &'static [&'static str],
    /// The command that returns to the folder from which the job was submitted, if one is needed.
    change_folder: Option<&'static str>,
    /// A shell expression for the id of the job.
    job_id: &'static str,
}

fn syntax(scheduler: Scheduler) -> ScriptSyntax {
    match scheduler {
        Scheduler::Slurm => ScriptSyntax {
            submit_command: "sbatch FILE",
            directive_prefix: "#SBATCH",
            directives: &[
                "--job-name=farside",
                "--nodes=2",
                "--exclusive",
                "--no-kill",
                "--time=00:30:00",
            ],
            change_folder: None,
            job_id: "$SLURM_JOB_ID",
        },
        Scheduler::Pbs => ScriptSyntax {
            submit_command: "qsub FILE",
            directive_prefix: "#PBS",
            directives: &[
                "-N farside",
                "-l select=2:{resources}:mpiprocs=2",
                "-l place=scatter:excl",
                "-l walltime=00:30:00",
            ],
            change_folder: Some("cd \"$PBS_O_WORKDIR\""),
            job_id: "$PBS_JOBID",
        },
        Scheduler::Lsf => ScriptSyntax {
            submit_command: "bsub < FILE",
            directive_prefix: "#BSUB",
            directives: &[
                "-J farside",
                "-n 4",
                "-R \"span[ptile=2]\"",
                "-x",
                "-W 30",
                "-o farside.%J.out",
            ],
            change_folder: None,
            job_id: "$LSB_JOBID",
        },
        Scheduler::Flux => ScriptSyntax {
            submit_command: "flux batch FILE",
            directive_prefix: "#flux:",
            directives: &["--job-name=farside", "--nodes=2", "--exclusive", "--time-limit=30m"],
            change_folder: None,
            job_id: "$(flux getattr jobid)",
        },
    }
}

/// The scheduler whose submit command is on `PATH`. Slurm comes first, because it also installs
/// commands with the names that PBS and LSF use.
pub fn installed_scheduler() -> Option<Scheduler> {
    for (command, scheduler) in [
        ("sbatch", Scheduler::Slurm),
        ("flux", Scheduler::Flux),
        ("bsub", Scheduler::Lsf),
        ("qsub", Scheduler::Pbs),
    ] {
        if which(command).is_some() {
            return Some(scheduler);
        }
    }
    None
}

/// The script for the `named` scheduler, or else for the current job's, or else for the installed one.
pub fn text(named: Option<Scheduler>, farside: &Path) -> Result<String> {
    let of_current_job = || LaunchContext::current().allocation.map(|job| job.scheduler);
    let Some(scheduler) = named.or_else(of_current_job).or_else(installed_scheduler) else {
        bail_usage!("found no scheduler; name one, as in --job-script slurm, pbs, lsf or flux");
    };
    let syntax = syntax(scheduler);

    let mut lines = vec!["#!/bin/bash -l".to_owned()];
    for directive in syntax.directives {
        let mut line = format!("{} {directive}", syntax.directive_prefix);
        if line.contains("{resources}") {
            line = line.replace("{resources}", &pbs::chunk_resources());
            line += "\n# PBS may confine the job to ncpus and mem, so they should be those of a whole node.";
        }
        lines.push(line);
    }
    lines.push(format!(
        "# Add your account and queue. Submit it with `{}` from a folder that the nodes share.",
        syntax.submit_command
    ));
    lines.push(String::new());
    lines.extend(syntax.change_folder.map(str::to_owned));
    lines.push(load_modules());
    let program = CommandLine::new([farside]);
    lines.push(format!("exec {program} suite --output-dir \"results-{}\" \"$@\"", syntax.job_id));
    Ok(lines.join("\n"))
}

/// A command that loads the modules which are loaded now, or else a comment in its place.
fn load_modules() -> String {
    let loaded = std::env::var("LOADEDMODULES").unwrap_or_default();
    if loaded.is_empty() {
        return "# Load here the MPI that Farside was built with.".to_owned();
    }
    CommandLine::new(["module", "load"]).with(loaded.split(':')).to_string()
}
