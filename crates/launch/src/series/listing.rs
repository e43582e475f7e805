//! This module asks a benchmark for the names of its cases.

use super::StepLine;
use crate::arguments::{last_value, without_option};
use crate::{CommandLine, machine};
use bench_core::{Error, Result, parse};

/// The cases that a launch of `line` will measure. This also shows whether the program accepts its
/// arguments. The list is empty if the program died without an error message.
pub fn list_cases(line: &StepLine) -> Result<Vec<String>> {
    let listing = listing_line(line);
    let output = listing.command().output().map_err(|error| listing.start_error(&error))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if let Some(cause) = messages.lines().find_map(|line| line.strip_prefix("Error: ")) {
        return Err(Error::usage(cause));
    }
    if !output.status.success() {
        return Ok(Vec::new());
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}

/// The cases depend on the number of ranks and on each rank's CPUs. The program runs alone here, so
/// it is given the variables of a launcher and one rank's share of the CPUs.
fn listing_line(line: &StepLine) -> CommandLine {
    let mut listing = line.program.clone().arg("--list");
    listing = listing.set("PMI_SIZE", line.options.rank_count().to_string()).set("PMI_RANK", "0");
    let host_cpus = match last_value("--cpus", &listing.words) {
        None => machine::cpu_count(),
        Some(list) => match parse::cpus(&list.to_string_lossy()) {
            Ok(cpus) => cpus.len(),
            // The program explains the mistake.
            Err(_) => return listing,
        },
    };
    let rank_cpus = (host_cpus / line.context.ranks_per_node(&line.options)).max(1);
    listing.words = without_option("--cpus", &listing.words);
    listing.arg(format!("--cpus=0-{}", rank_cpus - 1))
}
