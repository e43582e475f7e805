//! Telling the name of a secret from other names.

/// A name that contains one of these is a secret's.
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

/// So is one that has one of these as a whole word. Harmless words contain them, as BYPASS does.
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
