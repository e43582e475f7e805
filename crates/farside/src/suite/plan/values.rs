//! The values in a plan that may be written in several ways. TOML adds the line to their errors.

use bench_core::parse;
use itertools::Itertools;
use serde::Deserialize;
use toml::Value;

/// The text of a string, number or boolean. For any other value, the error says what it is.
fn text(value: &Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) if text.contains('\0') => Err("text with a NUL character"),
        Value::String(text) => Ok(text.clone()),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        Value::Array(_) => Err("a list"),
        Value::Table(_) => Err("a table"),
        Value::Datetime(_) => Err("a date or time"),
    }
}

/// The value of a variable in `env`.
#[derive(Clone, Deserialize)]
pub struct VariableValue(Value);

impl VariableValue {
    /// If no variable can hold this value, the error says what it is, such as "a list".
    pub fn text(&self) -> Result<String, &'static str> {
        text(&self.0)
    }
}

/// A list of words, or text that is split as a shell would split it.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Words(pub Vec<String>);

impl TryFrom<Value> for Words {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if let Value::Array(items) = &value {
            let words = items.iter().map(text).try_collect().map_err(|kind| {
                format!(
                    "an argument cannot be {kind}; write each one in quotes, as in \
                     [\"--sizes\", \"8,16\"]"
                )
            })?;
            return Ok(Self(words));
        }
        let line = text(&value).map_err(|kind| {
            format!("arguments cannot be {kind}; write them in quotes, as in \"--sizes 8,16\"")
        })?;
        shlex::split(&line).map(Self).ok_or_else(|| "a quote is not closed".to_owned())
    }
}

#[derive(Clone)]
pub struct OptionPair {
    pub option: String,
    pub value: String,
}

/// Options that each have a value, so that a user's option can replace a whole pair.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Words")]
pub struct OptionPairs(pub Vec<OptionPair>);

impl TryFrom<Words> for OptionPairs {
    type Error = String;

    fn try_from(words: Words) -> Result<Self, String> {
        let mut pairs = Vec::new();
        for pair in words.0.chunks(2) {
            match pair {
                [option, value] if is_option(option) && !value.starts_with("--") => {
                    pairs.push(OptionPair { option: option.clone(), value: value.clone() });
                }
                _ => {
                    return Err(format!(
                        "`full` and `quick` hold pairs of an option and its value, such as \
                         \"--sizes 8\", and '{}' is no such pair; put other words in `args`",
                        pair.join(" ")
                    ));
                }
            }
        }
        Ok(Self(pairs))
    }
}

/// Whether `word` is an option without a value.
fn is_option(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=')
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Ranks {
    Count(u32),
    /// As many as the user wants, or else one for each of this machine's CPUs, up to 8.
    Many,
}

impl TryFrom<Value> for Ranks {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let word = text(&value).unwrap_or_default();
        match word.parse() {
            Ok(count @ 1..) => Ok(Self::Count(count)),
            _ if word.eq_ignore_ascii_case("many") => Ok(Self::Many),
            _ => Err("ranks is a count, or \"many\""),
        }
    }
}

/// A time, as `--budget` takes it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Budget {
    pub text: String,
    pub seconds: f64,
}

impl TryFrom<String> for Budget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = parse::time(&text).map_err(|cause| format!("budget '{text}': {cause}"))?;
        Ok(Self { text, seconds: time.as_secs_f64() })
    }
}
