//! Finding the secrets in a text, such as the value of a variable.
//!
//! A secret is known by the name that it is given, by its place in a URL or a header, or by the
//! prefix that its issuer uses. Where its end is in doubt, more is hidden and not less.

use super::names::{is_name_character, is_secret_name};
use super::words::secret_words;
use std::ops::Range;

/// What stands in place of a secret.
pub const HIDDEN: &str = "<hidden>";

/// The last words of the names that introduce a secret with a colon, as in a header or in JSON.
const FIELD_ENDINGS: [&str; 8] =
    ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "AUTHORIZATION", "COOKIE"];

/// How the access tokens of some well-known services begin. `eyJ` begins a JSON Web Token.
const TOKEN_PREFIXES: [&str; 13] = [
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk-",
    "hf_",
    "nvapi-",
    "AKIA",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 20;

/// The characters that usually separate the items of a list.
const USUAL_SEPARATORS: &str = ";,:|& \t\n";

/// `text` with [`HIDDEN`] in place of each secret.
pub fn screen_text(text: &str) -> String {
    let finders =
        [private_keys, secret_words, url_passwords, named_values, bearer_tokens, prefixed_tokens];
    let mut text = text.to_owned();
    for find in finders {
        text = hide(&text, find(&text));
    }
    text
}

/// The ranges are in the order of their starts, and may overlap.
fn hide(text: &str, secrets: Vec<Range<usize>>) -> String {
    let mut screened = String::new();
    let mut done = 0;
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        if secret.start >= done {
            screened += &text[done..secret.start];
            screened += HIDDEN;
        }
        done = done.max(secret.end);
    }
    screened + &text[done..]
}

/// The length of the start of `text` whose characters all pass `test`.
fn length_while(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(test).len()
}

/// The name with which `text` ends.
fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_name_character).len()..]
}

/// The values in `NAME=value`, `Name: value` and `"name": "value"`, where the name is a secret's.
fn named_values(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    for (at, sign) in text.match_indices(['=', ':']) {
        let before = text[..at].trim_end_matches([' ', '"', '\'']);
        let name = last_name(before);
        let before_name = &before[..before.len() - name.len()];
        let is_secret = match sign {
            "=" => is_secret_name(name),
            _ => is_secret_field(before_name, name),
        };
        if !is_secret || secrets.last().is_some_and(|secret| secret.contains(&at)) {
            continue;
        }
        let mut start = at + 1;
        if sign == ":" || before.len() < at {
            start += length_while(&text[start..], |it| it == ' ');
        }
        let value = value_range(&text[start..], list_separator(before_name));
        secrets.push(start + value.start..start + value.end);
    }
    secrets
}

/// A colon also separates paths, and follows host names, so few names count before one.
fn is_secret_field(before_name: &str, name: &str) -> bool {
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default().to_ascii_uppercase();
    !before_name.ends_with('/') && FIELD_ENDINGS.contains(&last_word.as_str())
}

/// The separator with which `before_name` ends, if it is the start of a list of settings.
fn list_separator(before_name: &str) -> Option<char> {
    let separator = before_name.chars().next_back()?;
    let is_list = before_name.contains('=') && USUAL_SEPARATORS.contains(separator);
    is_list.then_some(separator)
}

/// The value with which `text` begins. It ends at its closing quote, or else where the next item of
/// a list begins. A separator alone does not end it, since a password may contain one.
fn value_range(text: &str, known_separator: Option<char>) -> Range<usize> {
    if let Some(length) = quoted_length(text) {
        return 1..1 + length;
    }
    // The characters of an earlier screening's marker are no separators.
    let skipped = if text.starts_with(HIDDEN) { HIDDEN.len() } else { 0 };
    for (at, character) in text.char_indices().skip(skipped) {
        if begins_item(character, &text[at + character.len_utf8()..], known_separator) {
            return 0..text[..at].trim_end_matches([';', ',', ' ']).len();
        }
    }
    0..text.len()
}

/// The length of what stands between quotes at the start of `text`, if the value ends there.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| "'\"".contains(*first))?;
    let inside = &text[1..];
    let closes = |&at: &usize| {
        let next = inside[at + 1..].chars().next();
        let is_last = next.is_none_or(|it| USUAL_SEPARATORS.contains(it) || "}])".contains(it));
        is_last && !inside[..at].ends_with('\\')
    };
    inside.match_indices(quote).map(|(at, _)| at).find(closes)
}

/// Whether `separator` and `rest` look like the next item of a list: a setting, the name of a
/// variable to pass on, or an option.
fn begins_item(separator: char, rest: &str, known_separator: Option<char>) -> bool {
    if separator.is_alphanumeric() || "_=".contains(separator) {
        return false;
    }
    if separator == ' ' && rest.starts_with('-') {
        return true;
    }
    let name_length = length_while(rest, |it| it.is_ascii_alphanumeric() || it == '_');
    let (name, after) = rest.split_at(name_length);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return false;
    }
    let is_variable = name.contains('_') && name.starts_with(|it: char| it.is_ascii_uppercase());
    let is_separator = match known_separator {
        Some(known) => separator == known,
        None => USUAL_SEPARATORS.contains(separator),
    };
    match after.strip_prefix('=') {
        // Base64 ends with one or two equals signs.
        Some(value) if value.is_empty() || value.starts_with('=') => is_separator && is_variable,
        Some(_) => is_separator || is_variable || name == name.to_ascii_uppercase(),
        None => is_separator && is_variable && (after.is_empty() || after.starts_with(separator)),
    }
}

/// The password in `scheme://user:password@host` or `user:password@host`, and the token in
/// `https://token@host`.
fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (at, _) in text.match_indices('@') {
        let word_start = text[..at].trim_end_matches(|it: char| !it.is_whitespace()).len();
        let before = &text[word_start..at];
        let start = secret_start_in_url(before)
            .or_else(|| secret_start_without_scheme(before, &text[at + 1..]));
        if let Some(start) = start {
            secrets.push(word_start + start..at);
        }
    }
    secrets
}

/// `url` is cut off before an `@`.
fn secret_start_in_url(url: &str) -> Option<usize> {
    let scheme_end = url.rfind("://")?;
    let user_start = scheme_end + "://".len();
    let user_end = user_start + length_while(&url[user_start..], |it| !":/?;,".contains(it));
    let Some(password) = url[user_end..].strip_prefix(':') else {
        let is_web = url[..scheme_end].ends_with("http") || url[..scheme_end].ends_with("https");
        return (is_web && user_end == url.len()).then_some(user_start);
    };
    let digits = length_while(password, |it| it.is_ascii_digit());
    let is_port = digits > 0 && password[digits..].starts_with(['/', ';', ',']);
    (!is_port).then_some(user_end + 1)
}

/// Ranges of sizes and ranks also have this form, such as Intel MPI's `1:0-100@0-16`.
fn secret_start_without_scheme(before: &str, host: &str) -> Option<usize> {
    let item_start = before.rfind(['=', ';', ',']).map_or(0, |at| at + 1);
    let (user, password) = before[item_start..].split_once(':')?;
    let is_login = user.starts_with(|first: char| first.is_ascii_alphabetic())
        && user.chars().all(is_name_character)
        && !password.starts_with("//")
        && password.contains(char::is_alphabetic)
        && host.starts_with(char::is_alphanumeric);
    is_login.then_some(item_start + user.len() + 1)
}

fn is_token_character(character: char) -> bool {
    is_name_character(character) || "+/=~".contains(character)
}

/// The word after `Bearer`.
fn bearer_tokens(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (at, word) in text.to_ascii_lowercase().match_indices("bearer ") {
        let end_of_word = at + word.len();
        let start = end_of_word + length_while(&text[end_of_word..], |it| it == ' ');
        secrets.push(start..start + length_while(&text[start..], is_token_character));
    }
    secrets
}

fn prefixed_tokens(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (at, _) in TOKEN_PREFIXES.iter().flat_map(|prefix| text.match_indices(prefix)) {
        let is_inside_name = text[..at].ends_with(|it| is_name_character(it) || it == '/');
        let length = length_while(&text[at..], is_name_character);
        if !is_inside_name && length >= SHORTEST_TOKEN {
            secrets.push(at..at + length);
        }
    }
    secrets.sort_by_key(|secret| secret.start);
    secrets
}

/// A key in PEM form, from its first line to its last.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    const LABEL: &str = "PRIVATE KEY-----";
    let Some(start) = text.find("-----BEGIN ") else { return Vec::new() };
    let label_ends = text[start..].match_indices(LABEL).map(|(at, _)| start + at + LABEL.len());
    let end = match Vec::from_iter(label_ends)[..] {
        [] => return Vec::new(),
        // The key was cut off before its last line.
        [_] => text.len(),
        [.., last] => last,
    };
    Vec::from([Range { start, end }])
}
