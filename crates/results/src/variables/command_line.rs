//! Finding the secrets in a command line, where a name and its value may be separate words.

use super::secrets::{HIDDEN, is_name_character, is_secret_name, screen_text};
use std::ops::Range;

/// Launchers' options that are followed by a name and then by its value, without their dashes.
const NAME_AND_VALUE: [&str; 7] = ["mca", "gmca", "omca", "pmixmca", "prtemca", "env", "genv"];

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

/// The name of the option that `word` is, without its dashes.
fn option_name(word: &str) -> Option<&str> {
    word.strip_prefix('-').map(|name| name.trim_start_matches('-'))
}

/// Whether the words before this one name it as a secret, as `--password` or `-genv DB_TOKEN` do.
fn is_named_as_secret(words: &[String], index: usize) -> bool {
    let (option, name) = match &words[..index] {
        [] => return false,
        [name] => (None, name),
        [.., option, name] => (option_name(option), name),
    };
    if !name.chars().all(is_name_character) || !is_secret_name(name) {
        return false;
    }
    if name.starts_with('-') {
        return !words[index].starts_with('-');
    }
    option.is_some_and(|option| NAME_AND_VALUE.contains(&option))
}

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

/// The words of `text` that the words before them name as secrets.
pub(super) fn secret_words(text: &str) -> Vec<Range<usize>> {
    let places = word_places(text);
    let words = unquoted_words(text, &places);
    let secrets = (0..words.len()).filter(|&index| is_named_as_secret(&words, index));
    secrets.map(|index| places[index].clone()).collect()
}

/// Where a shell would find the words of `line`.
fn word_places(line: &str) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        match (open_quote, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '\'' | '"') => open_quote = Some(character),
            (Some(quote), _) if character == quote => open_quote = None,
            (None, ' ' | '\t' | '\n') => {
                places.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
    }
    places.push(start..line.len());
    places.retain(|place| !place.is_empty());
    places
}

/// A word whose quote is never closed stays as it is.
fn unquoted_words(line: &str, places: &[Range<usize>]) -> Vec<String> {
    let unquote = |word: &str| match shlex::split(word).as_deref() {
        Some([unquoted]) => unquoted.clone(),
        _ => word.to_owned(),
    };
    places.iter().map(|place| unquote(&line[place.clone()])).collect()
}

/// Quotes a screened word, unless only the marker would need that.
fn quote(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "+,-./:=@_%".contains(it);
    if word.replace(HIDDEN, "").chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
