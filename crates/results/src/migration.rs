//! This module upgrades the results that an older release wrote, so that no reader has to know
//! which release wrote a file.
//!
//! Every release so far writes the schema `farside-results/1`, so each step recognises an old file
//! by its content. The steps change nothing in the results of the current release.

use crate::records::Results;
use crate::units::plural;
use crate::variables::redact;

/// The benchmark whose results depend on the number of ranks, although its case names omit it.
const HPCC_BENCHMARK: &str = "gups/hpcc";

/// Upgrades `results` in memory. [`read`](crate::read) and [`parse`](crate::parse) call this, so
/// only code that deserialises results itself needs to.
pub fn migrate(results: &mut Results) {
    // Older releases stored secrets that were inside the value of a variable or an argument.
    redact(results);
    add_hpcc_rank_count(results);
    add_empty_not_reached(results);
}

/// Older releases did not record the number of ranks as a parameter of HPCC's cases.
fn add_hpcc_rank_count(results: &mut Results) {
    let rank_count = results.environment.ranks.len();
    for case in &mut results.cases {
        if case.benchmark() == HPCC_BENCHMARK {
            case.params.entry("ranks".to_owned()).or_insert(rank_count.into());
        }
    }
}

/// Older releases did not record `not_reached`. Only a run that reached its last case ends with an
/// error such as "1 of 3 cases failed", so the list of such a run is known to be empty.
fn add_empty_not_reached(results: &mut Results) {
    let Some(error) = &results.error else { return };
    let after_failed_count = error.trim_start_matches(|character: char| character.is_ascii_digit());
    let total = plural(results.cases.len(), "case");
    if after_failed_count.starts_with(&format!(" of {total} failed")) {
        results.not_reached.get_or_insert_default();
    }
}
