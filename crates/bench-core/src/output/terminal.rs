//! Text for people: 80 columns wide, and coloured on a terminal.

use crate::host::reaches_terminal;
use anstyle::{AnsiColor, Style};
use std::{env, sync::LazyLock};
use textwrap::{Options, WordSplitter, WrapAlgorithm};

pub const WIDTH: usize = 80;

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// A launcher may give its ranks a terminal for stdout whatever becomes of it, so both must agree.
static IS_COLOURED: LazyLock<bool> = LazyLock::new(|| {
    env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb")
        && [1, 2].into_iter().all(reaches_terminal)
});

pub fn paint(style: Style, text: &str) -> String {
    if *IS_COLOURED { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

/// The columns that text takes, whatever its colour.
pub fn width(text: &str) -> usize {
    textwrap::core::display_width(text)
}

/// Breaks lines at spaces, and within a name that is too long for any line after a `/`. Each later
/// line begins with `indent`.
pub fn wrap(text: &str, indent: &str) -> String {
    let at_slashes = |word: &str| {
        let ends = word.match_indices('/').map(|(at, _)| at + 1);
        ends.filter(|&end| word.len() > WIDTH && end < word.len()).collect()
    };
    let options = Options::new(WIDTH).subsequent_indent(indent).break_words(false);
    let options = options.word_splitter(WordSplitter::Custom(at_slashes));
    let lines = textwrap::wrap(text, options.wrap_algorithm(WrapAlgorithm::FirstFit));
    // A name has no hyphen of its own at such a break.
    lines.join("\n").replace("/-\n", "/\n")
}

/// A message for stderr. In a log it stays one line, which can be searched for.
pub fn message(text: &str) -> String {
    if reaches_terminal(2) { wrap(text, "  ") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_break_between_words_and_long_names_after_a_slash() {
        let (words, name) = ("well-kept ".repeat(9), "key:value/".repeat(9) + "end");
        assert_eq!(
            super::wrap(words.trim(), "  "),
            "well-kept ".repeat(7) + "well-kept\n  well-kept"
        );
        let wrapped = super::wrap(&name, "  ");
        assert!(wrapped.lines().all(|line| line.len() <= 80), "{wrapped}");
        assert_eq!(wrapped.replace("/\n  ", "/"), name);
    }
}
