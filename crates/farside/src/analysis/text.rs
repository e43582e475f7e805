//! Text for terminals and Markdown. Names and labels come from files, so they are made harmless.

use bench_core::{Error, Result};
use itertools::Itertools;
use std::io::{self, BufWriter, Write};

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a warning on standard error.
pub fn warn(message: &str) {
    eprintln!("Warning: {}", one_line(message));
}

/// The text with spaces for its line breaks and other control characters.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The text as Markdown that shows exactly it, in a table too.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in one_line(text).chars() {
        if "\\`*_[]<>|&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// How text is laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Markdown,
}

impl Style {
    /// Writes a paragraph and the empty line after it.
    pub fn paragraph(self, out: &mut dyn Write, text: &str) -> io::Result<()> {
        let text = if self == Self::Markdown { markdown(text) } else { one_line(text) };
        writeln!(out, "{text}\n")
    }

    /// Writes a table and the empty line after it. A heading that starts with `>` aligns right.
    pub fn table<const N: usize>(
        self,
        out: &mut dyn Write,
        headings: [&str; N],
        rows: &[[String; N]],
    ) -> io::Result<()> {
        let right = headings.map(|heading| heading.starts_with('>'));
        let headings = headings.map(|heading| heading.trim_start_matches('>').to_owned());
        let lines = || [&headings].into_iter().chain(rows);
        if self == Self::Markdown {
            for (index, line) in lines().enumerate() {
                writeln!(out, "| {} |", line.iter().map(|cell| markdown(cell)).format(" | "))?;
                if index == 0 {
                    let rules = right.map(|right| if right { "--:" } else { "---" });
                    writeln!(out, "|{}|", rules.join("|"))?;
                }
            }
            return writeln!(out);
        }
        // One very long cell sticks out instead of widening every line.
        const WIDEST: usize = 100;
        let widths: [usize; N] = std::array::from_fn(|column| {
            lines().map(|line| line[column].chars().count()).max().unwrap_or(0).min(WIDEST)
        });
        for line in lines() {
            let mut cells = (0..N).map(|column| match (one_line(&line[column]), widths[column]) {
                (cell, width) if right[column] => format!("{cell:>width$}"),
                (cell, width) => format!("{cell:<width$}"),
            });
            writeln!(out, "{}", cells.join("  ").trim_end())?;
        }
        writeln!(out)
    }
}

/// The first few items, and how many more there are.
pub fn abridged(items: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `1 launch`, `2 launches`.
pub fn launches(count: usize) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

/// Writes indented JSON and a line end.
pub fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
