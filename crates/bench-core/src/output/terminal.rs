//! This module colours and wraps text for a terminal. Text that goes to a pipe or a file is left
//! as it is, so that it can be searched.

use crate::host::reaches_terminal;
use anstyle::{AnsiColor, Style};
use procfs::process::Process;
use std::env;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;
use textwrap::{Options, WordSplitter, WrapAlgorithm};

/// The width that is assumed for a terminal that does not report one.
const FALLBACK_WIDTH: usize = 80;

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

static STDOUT_WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| stream_width(libc::STDOUT_FILENO));
static STDERR_WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| stream_width(libc::STDERR_FILENO));

/// A launcher may give its ranks a pseudo-terminal for stdout even when its own output is
/// redirected. So colour is used only if stderr reaches a terminal too.
static USES_COLOUR: LazyLock<bool> = LazyLock::new(|| {
    let is_disabled = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    !is_disabled && !is_dumb_terminal() && STDOUT_WIDTH.is_some() && STDERR_WIDTH.is_some()
});

pub(super) fn is_dumb_terminal() -> bool {
    env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// Returns the width of the terminal that shows stdout, or `None` if stdout is a pipe or a file.
pub fn stdout_width() -> Option<usize> {
    *STDOUT_WIDTH
}

fn stream_width(descriptor: i32) -> Option<usize> {
    if !reaches_terminal(descriptor) {
        return None;
    }
    let width = width_from_environment().or_else(|| nearest_terminal_width(descriptor));
    Some(width.unwrap_or(FALLBACK_WIDTH))
}

fn width_from_environment() -> Option<usize> {
    let width: usize = env::var("COLUMNS").ok()?.parse().ok()?;
    if width == 0 { None } else { Some(width) }
}

/// Under a launcher, a rank writes to a pipe or to a pseudo-terminal that has no size. The real
/// terminal belongs to the launcher, which is an ancestor of this process.
fn nearest_terminal_width(descriptor: i32) -> Option<usize> {
    let mut process = Process::myself().ok()?;
    loop {
        if let Some(width) = terminal_width_of(&process, descriptor) {
            return Some(width);
        }
        process = Process::new(process.stat().ok()?.ppid).ok()?;
    }
}

fn terminal_width_of(process: &Process, descriptor: i32) -> Option<usize> {
    let path = std::fs::read_link(format!("/proc/{}/fd/{descriptor}", process.pid)).ok()?;
    if !path.starts_with("/dev") {
        return None;
    }
    let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
    let device = File::options().write(true).custom_flags(flags).open(path).ok()?;
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the descriptor is open, and this request writes one `winsize`.
    let status = unsafe { libc::ioctl(device.as_raw_fd(), libc::TIOCGWINSZ, &mut size) };
    if status != 0 || size.ws_col == 0 {
        return None;
    }
    Some(size.ws_col.into())
}

/// Applies `style` to `text` if the output goes to a terminal that shows colour.
pub fn paint(style: Style, text: &str) -> String {
    if *USES_COLOUR { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

/// Returns the number of terminal columns that `text` takes. Colour codes take none.
pub fn width(text: &str) -> usize {
    textwrap::core::display_width(text)
}

/// Wraps text for stdout if that is a terminal. Every line after the first begins with `indent`,
/// whether or not the text is wrapped.
pub fn wrap(text: &str, indent: &str) -> String {
    wrap_to(stdout_width(), text, indent)
}

/// Wraps a message for stderr if that is a terminal.
pub fn message(text: &str) -> String {
    match *STDERR_WIDTH {
        Some(width) => wrap_to(Some(width), text, "  "),
        None => text.to_owned(),
    }
}

/// Breaks lines at spaces. A long case name or path may also be broken after a `/`.
pub(super) fn wrap_to(max_width: Option<usize>, text: &str, indent: &str) -> String {
    let mut lines = Vec::new();
    for (index, paragraph) in text.split('\n').enumerate() {
        let first_indent = if index == 0 || paragraph.is_empty() { "" } else { indent };
        let Some(max_width) = max_width else {
            lines.push(format!("{first_indent}{paragraph}").into());
            continue;
        };
        let options = Options::new(max_width)
            .initial_indent(first_indent)
            .subsequent_indent(indent)
            .break_words(false)
            .word_splitter(WordSplitter::Custom(break_points_after_slashes))
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        lines.extend(textwrap::wrap(paragraph, options));
    }
    // `textwrap` adds a hyphen where it splits a word, but the hyphen is not part of the name.
    lines.join("\n").replace("/-\n", "/\n")
}

fn break_points_after_slashes(word: &str) -> Vec<usize> {
    if word.len() <= FALLBACK_WIDTH {
        return Vec::new();
    }
    let positions = word.match_indices('/').map(|(position, _)| position + 1);
    positions.filter(|&position| position < word.len()).collect()
}

#[cfg(test)]
mod tests {
    use super::wrap_to;

    #[test]
    fn lines_break_between_words_and_long_names_after_a_slash() {
        let words = "well-kept ".repeat(9);
        let expected = "well-kept ".repeat(7) + "well-kept\n  well-kept";
        assert_eq!(wrap_to(Some(80), words.trim(), "  "), expected);

        let name = "key:value/".repeat(9) + "end";
        let wrapped = wrap_to(Some(80), &name, "  ");
        assert!(wrapped.lines().all(|line| line.len() <= 80), "{wrapped}");
        assert_eq!(wrapped.replace("/\n  ", "/"), name);
    }

    #[test]
    fn piped_text_is_indented_but_never_wrapped() {
        let line = "word ".repeat(100) + "end";
        let wrapped = wrap_to(None, &format!("{line}\n{line}"), "  ");
        assert_eq!(wrapped, format!("{line}\n  {line}"));
    }
}
