//! This module defines the options of `farside doctor`, and assembles its report.

use super::diagnosis::{Diagnosis, section};
use super::{hardware, job_script, programs, smoke, tools};
use bench_core::Result;
use launch::cli::print_line;
use launch::{BENCHMARKS, Binary, LaunchContext, Scheduler, program_folder};
use std::path::Path;

/// The programs that the doctor launches with two ranks.
const LAUNCHED_PROGRAMS: [&str; 2] = ["mpi-rma-bench", "shmem-bench"];

#[derive(clap::Args)]
pub struct Args {
    /// Print a batch script that runs the suite [default: for the scheduler that is installed]
    #[arg(long, value_name = "SCHEDULER", value_enum, ignore_case = true)]
    job_script: Option<Option<Scheduler>>,
    /// Skip the test with two ranks
    #[arg(long)]
    no_run: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = program_folder()?;
    match args.job_script {
        Some(scheduler) => print_line(job_script::text(scheduler, &folder.join("farside"))?),
        None => print_line(report(args, &folder).trim_end()),
    }
    Ok(())
}

fn report(args: &Args, folder: &Path) -> String {
    let context = LaunchContext::current();
    let mut installed = Vec::new();
    let mut backends = Vec::new();
    let mut launches = Vec::new();
    for name in BENCHMARKS {
        let binary = match programs::inspect(folder, name) {
            Ok(binary) => binary,
            Err(problem) => {
                installed.push(problem);
                continue;
            }
        };
        installed.push(programs::describe(name, &binary));
        backends.extend(programs::backends(&binary, &context));
        if !args.no_run && LAUNCHED_PROGRAMS.contains(&name) {
            launches.push(test_launch(name, &binary, &context));
        }
    }
    let sections = [
        section(&format!("Programs in {}", folder.display()), &installed),
        section("Back ends", &backends),
        section("Test with two ranks", &launches),
        section("Compilers and launchers on PATH", &tools::diagnose(context.allocation.as_ref())),
        section("This machine", &hardware::diagnose()),
    ];
    sections.concat()
}

fn test_launch(name: &str, binary: &Binary, context: &LaunchContext) -> Diagnosis {
    match smoke::run(binary, context) {
        Ok(description) => Diagnosis::ok(name, description),
        Err(error) => Diagnosis::from_error(name, &error.message),
    }
}
