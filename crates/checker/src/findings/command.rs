//! This module writes the shell command that runs one test case again.

use crate::options::TRANSPORT_VARIABLES;
use bench_core::Params;
use itertools::Itertools;
use std::path::Path;

/// The command uses the `farside` that is installed next to this program, or else the one on `PATH`.
pub(super) fn rerun_command(params: &Params, needs_own_launch: bool) -> String {
    let this_program = std::env::current_exe().unwrap_or_default();
    let adjacent_farside = this_program.with_file_name("farside");
    let (farside, program) = match this_program.file_name() {
        Some(name) if adjacent_farside.exists() => {
            (shell_path(&adjacent_farside), name.display().to_string())
        }
        _ => ("farside".to_owned(), shell_path(&this_program)),
    };
    let options = params
        .named()
        .map(|param| format!("--{} {}", param.key.replace('_', "-"), param.value))
        .join(" ");
    let ranks = params.request.job.ranks;
    let command = if needs_own_launch {
        let name = this_program.file_name().unwrap_or_default().display();
        format!("{farside} check --ranks {ranks} --only {name} -- --plain {options}")
    } else {
        format!("{farside} run --ranks {ranks} -- {program} check --plain {options}")
    };
    match params.find(&TRANSPORT_VARIABLES) {
        Some(variables) => format!("{variables} {command}"),
        None => command,
    }
}

/// Quotes a path for the shell. A path inside the working directory is made relative.
fn shell_path(path: &Path) -> String {
    let working_directory = std::env::current_dir().unwrap_or_default();
    let path = match path.strip_prefix(&working_directory) {
        Ok(relative) => Path::new(".").join(relative),
        Err(_) => path.to_owned(),
    };
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
