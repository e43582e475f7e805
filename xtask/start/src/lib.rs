//! Runs a tool that prints a lot, and shows only its progress. This is internal to xtask and has no
//! stable API.
#![doc(hidden)]

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::{Duration, Instant};

const FIRST_REPORT: Duration = Duration::from_secs(3);
const BETWEEN_REPORTS: Duration = Duration::from_secs(20);

/// Prints the tool's latest line to stderr now and then, and its warnings at the end. If the tool
/// fails, all its output is printed.
pub fn run_quietly(command: Command) -> io::Result<ExitStatus> {
    run_showing(command, &mut io::stderr())
}

fn run_showing(mut command: Command, shown: &mut impl Write) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let (sender, lines) = mpsc::channel();
    let mut child =
        command.stdin(Stdio::null()).stderr(writer.try_clone()?).stdout(writer).spawn()?;
    // The command still holds the write ends of the pipe, so the reader would never see its end.
    drop(command);
    std::thread::spawn(move || {
        BufReader::new(reader).split(b'\n').try_for_each(|line| sender.send(line))
    });
    let started = Instant::now();
    let mut due = FIRST_REPORT;
    let mut log = Vec::new();
    loop {
        // The tool may leave a daemon that holds the pipe open, so the loop also ends when the tool does.
        let is_running = child.try_wait()?.is_none();
        match lines.recv_timeout(Duration::from_secs(1)) {
            Ok(line) => log.push(String::from_utf8_lossy(&line?).into_owned()),
            Err(Timeout) if is_running => {}
            Err(_) => break,
        }
        if started.elapsed() > due {
            let latest = log.last().and_then(|line| line.trim().rsplit('\r').next());
            writeln!(shown, "  {:3} s: {}", due.as_secs(), latest.unwrap_or("working"))?;
            due += BETWEEN_REPORTS;
        }
    }
    let status = child.wait()?;
    let is_warning = |line: &str| ["warning:", "W: "].iter().any(|mark| line.starts_with(mark));
    for line in log.iter().filter(|line| !status.success() || is_warning(line)) {
        writeln!(shown, "{line}")?;
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(script: &str) -> String {
        let mut shell = Command::new("sh");
        let mut shown = Vec::new();
        shell.args(["-c", script]);
        run_showing(shell, &mut shown).unwrap();
        String::from_utf8(shown).unwrap()
    }

    /// The lines that are shown, without the progress reports that a slow machine would add.
    fn kept(script: &str) -> Vec<String> {
        shown(script).lines().filter(|line| !line.contains(" s: ")).map(str::to_owned).collect()
    }

    #[test]
    fn success_shows_only_warnings_and_failure_shows_all() {
        let script = "echo one; echo 'warning: two' >&2; echo three";
        assert_eq!(kept(script), ["warning: two"]);
        assert_eq!(kept(&format!("{script}; exit 1")), ["one", "warning: two", "three"]);
    }

    #[test]
    fn progress_is_reported_even_if_the_tool_prints_nothing() {
        let shown = shown("sleep 6");
        assert!(shown.starts_with("    3 s: "), "{shown}");
    }
}
