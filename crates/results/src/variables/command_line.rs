//! Screening a command line for secrets, a word at a time.

use super::secrets::{HIDDEN, screen_text};
use super::words::{is_named_as_secret, option_name, unquoted_words, word_places};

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
    let is_kept_option = |word| option_name(word).is_some_and(|it| KEPT_OPTIONS.contains(&it));
    let follows_option = index > 0 && is_kept_option(&words[index - 1]);
    let includes_option = words[index].split_once('=').is_some_and(|(it, _)| is_kept_option(it));
    follows_option || includes_option
}

fn screen_word(words: &[String], index: usize) -> String {
    if is_kept(words, index) {
        return words[index].clone();
    }
    let follows_label = index > 0 && is_kept(words, index - 1);
    if is_named_as_secret(words, index) && !follows_label {
        return HIDDEN.to_owned();
    }
    screen_text(&words[index])
}

/// A program's path stays as it is, and its arguments are screened.
pub(super) fn screen_command(words: &[String]) -> Vec<String> {
    let arguments = (1..words.len()).map(|index| screen_word(words, index));
    words.iter().take(1).cloned().chain(arguments).collect()
}

/// Screens a line for a shell. A word with no secret keeps its quoting.
pub(super) fn screen_line(line: &str) -> String {
    let places = word_places(line);
    let words = unquoted_words(line, &places);
    let mut screened = line.to_owned();
    for (index, place) in places.into_iter().enumerate().rev() {
        let word = screen_word(&words, index);
        if word != words[index] {
            screened.replace_range(place, &quote(&word));
        }
    }
    screened
}

/// Quotes a screened word, unless only the marker would need that.
fn quote(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "+,-./:=@_%".contains(it);
    if word.replace(HIDDEN, "").chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
