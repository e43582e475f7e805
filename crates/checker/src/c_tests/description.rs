//! This module reads what a C test says about itself. It does so in comment lines of these forms:
//!
//! | Line | Meaning |
//! |---|---|
//! | `Title: TEXT` | The test's part of a finding's title. If the test has the parameter `op`, the text follows the operation's name |
//! | `Parameters: op:put,get sync` | The dimensions that vary, each with all its values or those listed |
//! | `Variant NAME: TEXT` | One more form of the test, and its part of a title. The first form is `plain` |
//! | `Builds on: test:single/op:put,get ...` | Simpler cases, which take their other values from this test's case. If one has a bug, this case is not run |
//! | `Properties: racy own_launch no_workarounds` | The test may pass by luck; it starts and ends the library itself; its launch gets none of the variables that avoid known bugs |
//! | `Seconds: N` | One step may take this long |
//! | `Mebibytes: N` | The test needs this much memory on the host of rank 0, and on that of the last rank |
//!
//! The lines of the headers that a test includes count too.

use super::variant::{PLAIN, Variant};
use crate::space::{Selector, WrittenTest};

#[derive(Debug, Default, PartialEq)]
pub struct Description {
    pub title: &'static str,
    pub test: WrittenTest,
    pub variants: Vec<Variant>,
    pub is_racy: bool,
    pub needs_own_launch: bool,
    pub forbids_workarounds: bool,
    pub seconds: f64,
    pub mebibytes: u64,
}

impl Description {
    /// # Panics
    ///
    /// It panics if a line has a value that it cannot read. The source is part of the program.
    pub fn parse(name: &'static str, source: &'static str) -> Self {
        let mut description = Self::default();
        description.test.name = name;
        for (label, text) in source.lines().filter_map(labelled_text) {
            description.add(label, text);
        }
        assert!(!description.title.is_empty(), "the test {name} has no title");
        if !description.variants.is_empty() {
            let variants = [PLAIN].into_iter().chain(description.variants.iter().copied());
            let values = variants.map(|variant| variant.name).collect();
            description.test.parameters.push(Selector { key: "variant", values });
        }
        description
    }

    fn add(&mut self, label: &'static str, text: &'static str) {
        let words = text.split_whitespace();
        match label {
            "Title" => self.title = text,
            "Parameters" => self.test.parameters.extend(words.map(parse_selector)),
            "Builds on" => {
                let parse_pattern =
                    |word: &'static str| word.split('/').map(parse_selector).collect();
                self.test.builds_on.extend(words.map(parse_pattern));
            }
            "Properties" => words.for_each(|word| self.add_property(word)),
            "Seconds" => self.seconds = text.parse().expect("`Seconds:` has a number"),
            "Mebibytes" => self.mebibytes = text.parse().expect("`Mebibytes:` has a number"),
            _ => {
                let name = label.trim_start_matches(VARIANT_LABEL);
                self.variants.push(Variant { name, phrase: text });
            }
        }
    }

    fn add_property(&mut self, word: &str) {
        match word {
            "racy" => self.is_racy = true,
            "own_launch" => self.needs_own_launch = true,
            "no_workarounds" => self.forbids_workarounds = true,
            _ => panic!("'{word}' is not a property of a test"),
        }
    }
}

const LABELS: [&str; 6] =
    ["Title", "Parameters", "Builds on", "Properties", "Seconds", "Mebibytes"];
const VARIANT_LABEL: &str = "Variant ";

/// Splits a line of the description into its label and its text. Returns `None` for any other line.
pub(super) fn labelled_text(line: &str) -> Option<(&str, &str)> {
    let (label, text) = line.strip_prefix(" * ")?.split_once(": ")?;
    if LABELS.contains(&label) || label.starts_with(VARIANT_LABEL) {
        Some((label, text.trim()))
    } else {
        None
    }
}

fn parse_selector(word: &'static str) -> Selector {
    match word.split_once(':') {
        Some((key, values)) => Selector { key, values: values.split(',').collect() },
        None => Selector { key: word, values: Vec::new() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_labelled_lines_are_read_and_prose_is_not() {
        let source = "/* Note: this is prose.
 * Remark: so is this.
 * Title: with a twist
 * Parameters: op:put,get sync
 * Variant wide: on many ranks
 * Builds on: test:single/count:1,7 test:window
 * Properties: racy
 * Seconds: 2
 */";
        let description = Description::parse("twist", source);
        let selector = |key, values: &[&'static str]| Selector { key, values: values.to_vec() };
        assert_eq!(description.title, "with a twist");
        assert_eq!(
            description.test.parameters,
            [
                selector("op", &["put", "get"]),
                selector("sync", &[]),
                selector("variant", &["plain", "wide"])
            ]
        );
        assert_eq!(
            description.test.builds_on,
            [
                vec![selector("test", &["single"]), selector("count", &["1", "7"])],
                vec![selector("test", &["window"])]
            ]
        );
        assert!(description.is_racy && !description.needs_own_launch);
        assert_eq!(description.seconds, 2.0);
    }
}
