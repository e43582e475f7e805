//! This module finds the transports for `--all-transports`. A *transport* is one of a library's
//! one-sided components or network providers.

use super::args::Args;
use super::own_launches::OwnLauncher;
use super::programs::CheckCommand;
use bench_core::{Interrupts, Result, own_launch};
use launch::cli::print_to_stderr;
use launch::supervisor::Transcript;
use libraries::Transport;

/// The test that starts the library, makes it connect its ranks, and ends.
const TRIAL_CASE: &str = "test:startup";

/// Returns the command for each transport that the library may have, and that the user's own variables
/// do not rule out.
pub fn candidates(command: &CheckCommand) -> Vec<CheckCommand> {
    let agrees_with_user = |transport: &Transport| {
        let mut variables = transport.variables.iter();
        variables.all(|&(name, value)| std::env::var_os(name).is_none_or(|users| users == value))
    };
    let transports = command.library.possible_transports().into_iter().filter(agrees_with_user);
    transports.map(|transport| command.over(transport)).collect()
}

/// Returns the candidates with which a trial launch succeeds, and names the others.
pub fn working(
    command: &CheckCommand,
    args: &Args,
    transcript: &Transcript,
    interrupts: &Interrupts,
) -> Result<Vec<CheckCommand>> {
    let trial = own_launch::Test { case_name: TRIAL_CASE.to_owned(), uses_workarounds: true };
    let mut working = Vec::new();
    let mut working_names = Vec::new();
    let mut failing_names = Vec::new();
    for candidate in candidates(command) {
        if interrupts.status().is_some() {
            return Ok(working);
        }
        let launcher = OwnLauncher { command: &candidate, args, transcript, interrupts };
        let has_started = launcher.launch(&trial)?.error.is_none();
        let name = candidate.transport.as_ref().map(|transport| transport.name.clone());
        if has_started {
            working_names.extend(name);
            working.push(candidate);
        } else {
            failing_names.extend(name);
        }
    }
    let library = &command.library.name;
    let or_none =
        |names: Vec<String>| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    print_to_stderr(format!(
        "Transports of {library} to check besides its default: {}. Left out, because a trial launch failed: {}.",
        or_none(working_names),
        or_none(failing_names)
    ));
    Ok(working)
}
