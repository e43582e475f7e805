//! This module redacts the secrets in a command line, one word at a time.

use super::secrets::{HIDDEN, redact_text};
use super::words::{is_named_as_secret, option_name, unquoted_words, word_ranges};

/// Options whose value is a label or a file name, and stays as it was typed.
const KEPT_OPTIONS: [&str; 11] = [
    "label",
    "output",
    "output-dir",
    "known",
    "reproducers",
    "input",
    "msglen",
    "plan",
    "hostfile",
    "machinefile",
    "rankfile",
];

fn is_kept(words: &[String], index: usize) -> bool {
    let is_kept_option = |word| option_name(word).is_some_and(|name| KEPT_OPTIONS.contains(&name));
    let follows_option = index > 0 && is_kept_option(&words[index - 1]);
    let includes_option =
        words[index].split_once('=').is_some_and(|(option, _)| is_kept_option(option));
    follows_option || includes_option
}

fn redact_word(words: &[String], index: usize) -> String {
    if is_kept(words, index) {
        return words[index].clone();
    }
    let follows_label = index > 0 && is_kept(words, index - 1);
    if is_named_as_secret(words, index) && !follows_label {
        return HIDDEN.to_owned();
    }
    redact_text(&words[index])
}

/// Redacts a program's arguments, and leaves its path as it is.
pub(super) fn redact_command(words: &[String]) -> Vec<String> {
    let arguments = (1..words.len()).map(|index| redact_word(words, index));
    words.iter().take(1).cloned().chain(arguments).collect()
}

/// Redacts a line for a shell. A word with no secret keeps its quoting.
pub(super) fn redact_shell_line(line: &str) -> String {
    let ranges = word_ranges(line);
    let words = unquoted_words(line, &ranges);
    let mut redacted = line.to_owned();
    for (index, range) in ranges.into_iter().enumerate().rev() {
        let word = redact_word(&words, index);
        if word != words[index] {
            redacted.replace_range(range, &quote(&word));
        }
    }
    redacted
}

/// Quotes a redacted word, unless the only special characters in it are those of `<hidden>`.
fn quote(word: &str) -> String {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "+,-./:=@_%".contains(character);
    if word.replace(HIDDEN, "").chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
