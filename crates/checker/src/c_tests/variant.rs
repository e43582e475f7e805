//! This module declares the dimension `--variant`, which chooses among the forms of a C test.

use crate::Dimension;
use crate::options::leak_text;
use bench_core::{Axis, Request, parse};
use std::hash::{Hash, Hasher};

/// One form of a C test. Variants are equal if their names are, because the command line gives only
/// the name.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Variant {
    pub(super) name: &'static str,
    /// The variant's part of a finding's title.
    pub(super) phrase: &'static str,
}

/// The form that every test has.
pub(super) const PLAIN: Variant = Variant { name: "plain", phrase: "in its plain form" };

impl PartialEq for Variant {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Hash for Variant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// Declares the dimension. `values` must return what `variants_of` does for the program's tests.
pub const fn variant_dimension(values: fn(&Request) -> Vec<Variant>) -> Dimension<Variant> {
    let help = "Forms of a test in C, such as plain; --list shows those of each test";
    let axis = Axis::new("variant", help, parse_variants, |variant| variant.name.into());
    Dimension::new(axis.default(PLAIN), values).label(|variant| variant.phrase.into())
}

fn parse_variants(text: &str) -> parse::Parsed<parse::List<Variant>> {
    parse::list(text, |item| {
        let name = leak_text(&item.to_lowercase().replace('-', "_"))?;
        Ok(vec![Variant { name, phrase: "" }])
    })
}

/// Returns `plain`, and then each of the tests' other variants once.
///
/// # Panics
///
/// It panics if two tests describe one name in different words.
pub fn variants_of(variants: impl Iterator<Item = Variant>) -> Vec<Variant> {
    let mut all = vec![PLAIN];
    for variant in variants {
        match all.iter().find(|&&earlier| earlier == variant) {
            Some(earlier) => assert_eq!(earlier.phrase, variant.phrase, "{}", variant.name),
            None => all.push(variant),
        }
    }
    all
}
