//! This module decides whether the name of a variable or option suggests that its value is secret.

/// A name that contains one of these names a secret.
const SECRET_PARTS: [&str; 10] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSW",
    "PASSPHRASE",
    "AUTH",
    "CREDENTIAL",
    "UUID",
    "COOKIE",
    "SIGNATURE",
];

/// These count only as whole words, because harmless words such as BYPASS contain them.
const SECRET_WORDS: [&str; 8] = ["PASS", "PWD", "PW", "CRED", "CREDS", "PAT", "JWT", "SIG"];

pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(['_', '-', '.']);
    SECRET_PARTS.iter().any(|part| name.contains(part))
        || words.any(|word| SECRET_WORDS.contains(&word))
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}
