//! This module splits a command line into words, and finds secrets whose names are separate words.

use super::names::{is_name_character, is_secret_name};
use std::ops::Range;

/// Launchers' options that are followed by a name and then by its value, without their dashes.
const NAME_AND_VALUE: [&str; 7] = ["mca", "gmca", "omca", "pmixmca", "prtemca", "env", "genv"];

/// The name of the option that `word` is, without its dashes.
pub(super) fn option_name(word: &str) -> Option<&str> {
    word.strip_prefix('-').map(|name| name.trim_start_matches('-'))
}

/// Whether the words before this one name it as a secret, as `--password` or `-genv DB_TOKEN` do.
pub(super) fn is_named_as_secret(words: &[String], index: usize) -> bool {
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

/// The words of `text` that the words before them name as secrets.
pub(super) fn secret_words(text: &str) -> Vec<Range<usize>> {
    let ranges = word_ranges(text);
    let words = unquoted_words(text, &ranges);
    let secrets = (0..words.len()).filter(|&index| is_named_as_secret(&words, index));
    secrets.map(|index| ranges[index].clone()).collect()
}

/// The byte ranges of the words into which a shell would split `line`.
pub(super) fn word_ranges(line: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut characters = line.char_indices();
    while let Some((position, character)) = characters.next() {
        match (open_quote, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '\'' | '"') => open_quote = Some(character),
            (Some(quote), _) if character == quote => open_quote = None,
            (None, ' ' | '\t' | '\n') => {
                ranges.push(start..position);
                start = position + 1;
            }
            _ => {}
        }
    }
    ranges.push(start..line.len());
    ranges.retain(|range| !range.is_empty());
    ranges
}

/// Removes the shell's quoting from each word. A word whose quote is never closed stays as it is.
pub(super) fn unquoted_words(line: &str, ranges: &[Range<usize>]) -> Vec<String> {
    let unquote = |word: &str| match shlex::split(word).as_deref() {
        Some([unquoted]) => unquoted.clone(),
        _ => word.to_owned(),
    };
    ranges.iter().map(|range| unquote(&line[range.clone()])).collect()
}
