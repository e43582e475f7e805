//! This module describes a command to the supervisor, and adds the options that supervision needs.
//!
//! The *supervisor* launches a benchmark again after a case crashes or hangs. It learns which case
//! that was from the *case log*, a file to which the benchmark appends its progress.

use crate::arguments::{has_any, outputs, prints_document};
use crate::machine::which;
use crate::{BENCHMARKS, CommandLine};
use bench_core::OutputFile;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// This stands for the result file in a shell command that cannot take `--output FILE` at its end.
pub const OUTPUT_PLACEHOLDER: &str = "{output}";

/// The characters with which a shell ends a simple command, redirects it, or starts a comment.
const SHELL_OPERATORS: [char; 10] = [';', '&', '|', '(', ')', '<', '>', '`', '#', '\n'];

pub struct SupervisedCommand {
    /// The launcher, the program, and any arguments that come before the supervisor's options.
    line: CommandLine,
    /// The arguments that come after the supervisor's options.
    arguments: Vec<OsString>,
    /// The files that the supervisor saves if the benchmark cannot.
    pub(super) result_files: Vec<OutputFile>,
    /// The benchmark's case log. The host of rank 0 must share its folder with this host.
    pub(super) case_log: PathBuf,
    /// Whether the supervisor's options reach a benchmark. Without them, it cannot be relaunched.
    pub(super) can_relaunch: bool,
    /// Whether the benchmark was given `--keep-going`.
    pub(super) keeps_going: bool,
    /// Whether the command runs in a shell.
    pub(super) is_shell: bool,
}

impl SupervisedCommand {
    /// A benchmark that `line` starts. Its `--output` options must be among `arguments`.
    pub fn with_case_log(line: CommandLine, arguments: Vec<OsString>, case_log: PathBuf) -> Self {
        let keeps_going =
            has_any(&line.words, &["--keep-going"]) || has_any(&arguments, &["--keep-going"]);
        let result_files = outputs(&arguments);
        Self {
            line,
            arguments,
            result_files,
            case_log,
            can_relaunch: true,
            keeps_going,
            is_shell: false,
        }
    }

    /// The same with the case log beside the JSON file, where `--resume` looks for it.
    ///
    /// # Panics
    ///
    /// It panics unless `arguments` name a JSON file with `--output`.
    pub fn new(line: CommandLine, arguments: Vec<OsString>) -> Self {
        let case_log = outputs(&arguments).iter().find_map(OutputFile::case_log);
        Self::with_case_log(line, arguments, case_log.expect("the caller names a JSON file"))
    }

    /// A user's shell command that writes `json_file`. The file replaces [`OUTPUT_PLACEHOLDER`], or
    /// else `--output FILE` is appended.
    ///
    /// The command can be relaunched only if it ends with a call of a Farside benchmark. Any other
    /// program might reject the supervisor's options.
    pub fn shell(script: &str, json_file: &Path) -> Self {
        let quoted_file = CommandLine::new([json_file]).to_string();
        let has_placeholder = script.contains(OUTPUT_PLACEHOLDER);
        let can_relaunch = !has_placeholder && ends_with_benchmark_call(script);
        let full_script = if has_placeholder {
            script.replace(OUTPUT_PLACEHOLDER, &quoted_file)
        } else if can_relaunch {
            format!("{script} --output {quoted_file} \"$@\"")
        } else {
            format!("{script} --output {quoted_file}")
        };
        let result_file = OutputFile::named(json_file.to_owned()).expect("the file is JSON");
        Self {
            // The last word becomes `$0`, and the supervisor's options become `$@`.
            line: CommandLine::new(["sh", "-c", &full_script, "sh"]),
            arguments: Vec::new(),
            case_log: result_file.case_log().expect("the file is JSON"),
            result_files: vec![result_file],
            can_relaunch,
            keeps_going: script.split_whitespace().any(|word| word == "--keep-going"),
            is_shell: true,
        }
    }

    /// The command as a user could type it, without the supervisor's options.
    pub fn user_line(&self) -> CommandLine {
        self.line.clone().with(&self.arguments)
    }

    /// Removes what an abandoned launch has written.
    pub(crate) fn remove_files(&self) {
        let _ = std::fs::remove_file(&self.case_log);
        for file in &self.result_files {
            let _ = std::fs::remove_file(&file.path);
            let _ = std::fs::remove_file(results::layout::lock_file(&file.path));
        }
    }

    /// Whether the benchmark was asked for a JSON or CSV document on stdout.
    pub(super) fn prints_document(&self) -> bool {
        prints_document(&self.arguments)
    }

    /// The command with the supervisor's options.
    pub(super) fn supervised_line(&self, is_relaunch: bool) -> CommandLine {
        if !self.can_relaunch {
            return self.user_line();
        }
        let mut log_option = OsString::from("--under-supervisor=");
        log_option.push(&self.case_log);
        let mut line = self.line.clone().arg(log_option);
        if is_relaunch {
            line = line.arg("--under-supervisor-again");
        }
        if let Some(launcher) = &self.line.launcher {
            line = line.arg(format!("--under-supervisor-with={launcher}"));
        }
        line.with(&self.arguments)
    }
}

/// Whether words that are appended to `script` become the arguments of a Farside benchmark.
fn ends_with_benchmark_call(script: &str) -> bool {
    let last_command = script.rsplit(SHELL_OPERATORS).next().unwrap_or_default();
    let Some(words) = shlex::split(last_command) else { return false };
    // `farside run` has a supervisor of its own.
    let runs_front_end = words.iter().any(|word| is_front_end(Path::new(word)));
    !runs_front_end && words.iter().any(|word| is_benchmark(word))
}

fn is_front_end(program: &Path) -> bool {
    program.ends_with("farside") || program.ends_with("xtask")
}

/// Whether `word` names an installed benchmark program, or a drop-in link to one.
fn is_benchmark(word: &str) -> bool {
    let Some(path) = which(word) else { return false };
    let Ok(target) = path.canonicalize() else { return false };
    BENCHMARKS.iter().any(|name| target.ends_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn only_a_shell_command_that_ends_with_a_benchmark_gets_the_supervisors_options() {
        let folder = tempfile::tempdir().unwrap();
        let benchmark = folder.path().join("mpi-rma-bench");
        std::fs::write(&benchmark, "").unwrap();
        std::fs::set_permissions(&benchmark, PermissionsExt::from_mode(0o755)).unwrap();
        symlink(&benchmark, folder.path().join("osu_put_bw")).unwrap();

        for (script, can_relaunch) in [
            ("mpirun -n 2 DIR/mpi-rma-bench latency", true),
            ("module load x && UCX_TLS=sm srun DIR/osu_put_bw", true),
            ("farside run -- DIR/mpi-rma-bench latency", false),
            ("DIR/mpi-rma-bench --output {output}", false),
            ("DIR/mpi-rma-bench --list; sh wrapper", false),
            ("sh -c 'true; DIR/mpi-rma-bench'", false),
            ("sh wrapper", false),
        ] {
            let script = script.replace("DIR", folder.path().to_str().unwrap());
            let command = SupervisedCommand::shell(&script, Path::new("/results/1.json"));
            let line = command.supervised_line(false).to_string();
            assert_eq!(line.contains("--under-supervisor"), can_relaunch, "{line}");
        }
    }
}
