//! Text for terminals and Markdown. Names and labels come from files, so they are made harmless.

use bench_core::{Error, Result, terminal};
use itertools::{Itertools, chain};
use results::{Destination, FileFormat};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to the name given with `--output`.
pub fn save(text: &str, output: &Path) -> Result<()> {
    // A name that cannot be examined cannot be written either, which says why.
    if let Ok(Err(cause)) = Destination::of(output).map(|it| it.admit(FileFormat::of(text))) {
        return Err(Error::usage(format!("cannot write {}: {cause}", output.display())));
    }
    Ok(results::replace_file(output, |out| out.write_all(text.as_bytes()))?)
}

/// Says what was written where. A stream may be standard output, which must hold nothing else.
pub fn announce(what: &str, output: &Path) {
    if !Destination::of(output).is_ok_and(|destination| destination.is_stream()) {
        let _ = writeln!(io::stdout(), "{what}: {}", output.display());
    }
}

/// Refuses a name that promises another format than the `endings` which a command can write.
pub fn check_ending(output: &Path, endings: &[&str]) -> Result<()> {
    let ending = ending(output);
    if !ending.starts_with(char::is_alphabetic) || endings.contains(&ending.as_str()) {
        return Ok(());
    }
    let (name, endings) =
        (output.display(), endings.iter().map(|it| format!(".{it}")).join(" or "));
    let hint = if ending == "pdf" { ", and print the page to PDF from a browser" } else { "" };
    Err(Error::usage(format!(
        "cannot write {name} as {ending}; give --output a name in {endings}{hint}"
    )))
}

pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn warn(message: &str) {
    let word = terminal::paint(terminal::DOUBTFUL, "Warning:");
    eprintln!("{}", terminal::message(&format!("{word} {}", one_line(message))));
}

/// Replaces the last such line, on a terminal.
pub fn show_progress(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r{line}\x1b[K");
    }
}

/// The text with spaces for its line breaks and other control characters.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The text as Markdown that shows exactly it, in a table too.
fn markdown(text: &str) -> String {
    let backslash = |character| "\\`*_[]<>|&~$".contains(character).then_some('\\');
    one_line(text).chars().flat_map(|character| chain(backslash(character), [character])).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Markdown,
}

impl Style {
    /// A paragraph and the empty line after it.
    pub fn paragraph(self, text: &str) -> String {
        (if self == Self::Markdown { markdown(text) } else { terminal::wrap(&one_line(text), "") })
            + "\n\n"
    }

    /// A line, a list below it, and an empty line.
    pub fn list(self, title: &str, items: impl IntoIterator<Item = String>) -> String {
        let item = |item: String| match self {
            Self::Markdown => format!("- {}\n", markdown(&item)),
            Self::Terminal => terminal::wrap(&format!("- {}", one_line(&item)), "  ") + "\n",
        };
        format!("{}\n{}\n", self.paragraph(title).trim_end(), items.into_iter().map(item).join(""))
    }

    /// A table and the empty line after it. A heading that starts with `>` aligns right.
    pub fn table<const N: usize>(
        self,
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> String {
        let marked = headings;
        let right = headings.map(|heading| heading.starts_with('>'));
        let headings = headings.map(|heading| heading.trim_start_matches('>').to_owned());
        let rows = chain([headings], rows).collect_vec();
        if self == Self::Markdown {
            let cells = |row: &[String; N]| row.iter().map(|cell| markdown(cell)).join(" | ");
            let mut lines = rows.iter().map(|row| format!("| {} |", cells(row))).collect_vec();
            let rules = right.map(|right| if right { "--:" } else { "---" });
            lines.insert(1, format!("|{}|", rules.join("|")));
            return lines.join("\n") + "\n\n";
        }
        let rows = rows[1..].iter().map(|row| row.iter().map(|cell| one_line(cell)).collect());
        super::table::table(&marked, rows.collect()) + "\n"
    }
}

/// The first few items, and how many more there are.
pub fn abridged(items: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Joins those of `parts` that are not empty.
pub fn joined<const N: usize>(parts: [&str; N], separator: &str) -> String {
    parts.iter().filter(|part| !part.is_empty()).join(separator)
}

/// A figure's interval, such as `1.20 to 1.35`, if it has one.
pub fn interval([low, high]: [Option<f64>; 2], number: impl Fn(f64) -> String) -> Option<String> {
    Some(format!("{} to {}", number(low?), number(high?)))
}

/// A share with its sign, such as `+12.5%`, or for a difference of fractions `+12.5 points`.
pub fn change(share: f64, unit: &results::Unit) -> String {
    format!(
        "{:+.1}{}",
        share * 100.0,
        if *unit == results::Unit::Fraction { " points" } else { "%" }
    )
}

/// The date in UTC, as `2026-03-31`.
pub fn day(seconds: u64) -> String {
    results::units::date(seconds).map_or("an unknown date".to_owned(), |date| date[..10].to_owned())
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is text") + "\n"
}

/// A mistake in a TOML file, as one line that begins with its line number.
pub fn toml_error(text: &str, error: &toml::de::Error) -> String {
    let message = error.message().split_whitespace().join(" ");
    match error.span().and_then(|span| text.get(..span.start)) {
        Some(before) => format!("line {}: {message}", before.matches('\n').count() + 1),
        None => message,
    }
}
