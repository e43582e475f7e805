//! This module finds and redacts the secrets in a text, such as the value of a variable.
//!
//! A secret is recognised by the name that it is given, by its place in a URL or a header, or by the
//! prefix that its issuer uses. If it is unclear where a secret ends, the longer choice is hidden.

use super::names::{is_name_character, is_secret_name};
use super::words::secret_words;
use std::ops::Range;

/// The text that replaces a secret.
pub(super) const HIDDEN: &str = "<hidden>";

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
const MIN_TOKEN_LENGTH: usize = 20;

/// The characters that usually separate the items of a list.
const USUAL_SEPARATORS: &str = ";,:|& \t\n";

/// Replaces each secret in `text` with [`HIDDEN`].
pub(super) fn redact_text(text: &str) -> String {
    let finders =
        [private_keys, secret_words, url_passwords, named_values, bearer_tokens, prefixed_tokens];
    let mut text = text.to_owned();
    for find in finders {
        text = hide(&text, find(&text));
    }
    text
}

/// Replaces the byte ranges `secrets`, which are sorted by their starts and may overlap.
fn hide(text: &str, secrets: Vec<Range<usize>>) -> String {
    let mut redacted = String::new();
    let mut copied_up_to = 0;
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        if secret.start >= copied_up_to {
            redacted += &text[copied_up_to..secret.start];
            redacted += HIDDEN;
        }
        copied_up_to = copied_up_to.max(secret.end);
    }
    redacted + &text[copied_up_to..]
}

/// The length of the start of `text` whose characters all pass `test`.
fn length_while(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(test).len()
}

/// The name with which `text` ends.
fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_name_character).len()..]
}

/// The values in `NAME=value`, `Name: value` and `"name": "value"`, where the name suggests a secret.
fn named_values(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    for (position, sign) in text.match_indices(['=', ':']) {
        let before = text[..position].trim_end_matches([' ', '"', '\'']);
        let name = last_name(before);
        let before_name = &before[..before.len() - name.len()];
        let is_secret = match sign {
            "=" => is_secret_name(name),
            _ => is_secret_field(before_name, name),
        };
        if !is_secret || secrets.last().is_some_and(|secret| secret.contains(&position)) {
            continue;
        }
        let mut start = position + 1;
        if sign == ":" || before.len() < position {
            start += length_while(&text[start..], |character| character == ' ');
        }
        let value = value_range(&text[start..], list_separator(before_name));
        secrets.push(start + value.start..start + value.end);
    }
    secrets
}

/// Whether `name:` introduces a secret. Few names count, because a colon also separates paths and
/// follows host names.
fn is_secret_field(before_name: &str, name: &str) -> bool {
    let last_word = name.rsplit(['_', '-']).next().unwrap_or_default().to_ascii_uppercase();
    !before_name.ends_with('/') && FIELD_ENDINGS.contains(&last_word.as_str())
}

/// The separator with which `before_name` ends, if it is the start of a list of settings.
fn list_separator(before_name: &str) -> Option<char> {
    let separator = before_name.chars().next_back()?;
    let is_list = before_name.contains('=') && USUAL_SEPARATORS.contains(separator);
    if is_list { Some(separator) } else { None }
}

/// The value with which `text` begins. It ends at its closing quote, or else where the next item of
/// a list begins. A separator alone does not end it, since a password may contain one.
fn value_range(text: &str, known_separator: Option<char>) -> Range<usize> {
    if let Some(length) = quoted_length(text) {
        return 1..1 + length;
    }
    // The text may have been redacted before. The brackets of `<hidden>` do not separate items.
    let skipped = if text.starts_with(HIDDEN) { HIDDEN.len() } else { 0 };
    for (position, character) in text.char_indices().skip(skipped) {
        if begins_item(character, &text[position + character.len_utf8()..], known_separator) {
            return 0..text[..position].trim_end_matches([';', ',', ' ']).len();
        }
    }
    0..text.len()
}

/// The length of what stands between quotes at the start of `text`, if the value ends there.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| "'\"".contains(*first))?;
    let inside = &text[1..];
    let closes = |&position: &usize| {
        let next = inside[position + 1..].chars().next();
        let is_last = next.is_none_or(|character| {
            USUAL_SEPARATORS.contains(character) || "}])".contains(character)
        });
        is_last && !inside[..position].ends_with('\\')
    };
    inside.match_indices(quote).map(|(position, _)| position).find(closes)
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
    let name_length =
        length_while(rest, |character| character.is_ascii_alphanumeric() || character == '_');
    let (name, after) = rest.split_at(name_length);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return false;
    }
    let is_variable =
        name.contains('_') && name.starts_with(|character: char| character.is_ascii_uppercase());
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
    for (position, _) in text.match_indices('@') {
        let word_start =
            text[..position].trim_end_matches(|character: char| !character.is_whitespace()).len();
        let before = &text[word_start..position];
        let start = secret_start_in_url(before)
            .or_else(|| secret_start_without_scheme(before, &text[position + 1..]));
        if let Some(start) = start {
            secrets.push(word_start + start..position);
        }
    }
    secrets
}

/// Finds where the secret starts in `url`, which is the part of a URL before an `@`.
fn secret_start_in_url(url: &str) -> Option<usize> {
    let scheme_end = url.rfind("://")?;
    let user_start = scheme_end + "://".len();
    let user_end =
        user_start + length_while(&url[user_start..], |character| !":/?;,".contains(character));
    let Some(password) = url[user_end..].strip_prefix(':') else {
        let is_web = url[..scheme_end].ends_with("http") || url[..scheme_end].ends_with("https");
        let is_token = is_web && user_end == url.len();
        return if is_token { Some(user_start) } else { None };
    };
    let digits = length_while(password, |character| character.is_ascii_digit());
    let is_port = digits > 0 && password[digits..].starts_with(['/', ';', ',']);
    if is_port { None } else { Some(user_end + 1) }
}

/// Finds the password in `user:password@host`. It must not match ranges of sizes and ranks that have
/// the same form, such as Intel MPI's `1:0-100@0-16`.
fn secret_start_without_scheme(before: &str, host: &str) -> Option<usize> {
    let item_start = before.rfind(['=', ';', ',']).map_or(0, |position| position + 1);
    let (user, password) = before[item_start..].split_once(':')?;
    let is_login = user.starts_with(|first: char| first.is_ascii_alphabetic())
        && user.chars().all(is_name_character)
        && !password.starts_with("//")
        && password.contains(char::is_alphabetic)
        && host.starts_with(char::is_alphanumeric);
    if is_login { Some(item_start + user.len() + 1) } else { None }
}

fn is_token_character(character: char) -> bool {
    is_name_character(character) || "+/=~".contains(character)
}

/// The word after `Bearer`.
fn bearer_tokens(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (position, word) in text.to_ascii_lowercase().match_indices("bearer ") {
        let end_of_word = position + word.len();
        let start = end_of_word + length_while(&text[end_of_word..], |character| character == ' ');
        secrets.push(start..start + length_while(&text[start..], is_token_character));
    }
    secrets
}

fn prefixed_tokens(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for (position, _) in TOKEN_PREFIXES.iter().flat_map(|prefix| text.match_indices(prefix)) {
        let is_inside_name = text[..position]
            .ends_with(|character| is_name_character(character) || character == '/');
        let length = length_while(&text[position..], is_name_character);
        if !is_inside_name && length >= MIN_TOKEN_LENGTH {
            secrets.push(position..position + length);
        }
    }
    secrets.sort_by_key(|secret| secret.start);
    secrets
}

/// A key in PEM form, from its first line to its last.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    const LABEL: &str = "PRIVATE KEY-----";
    let Some(start) = text.find("-----BEGIN ") else { return Vec::new() };
    let label_ends =
        text[start..].match_indices(LABEL).map(|(position, _)| start + position + LABEL.len());
    let end = match Vec::from_iter(label_ends)[..] {
        [] => return Vec::new(),
        // The key was cut off before its last line.
        [_] => text.len(),
        [.., last] => last,
    };
    Vec::from([Range { start, end }])
}
