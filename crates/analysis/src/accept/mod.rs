//! Judges results against acceptance limits, for `farside accept`.
//!
//! A *limit* is a minimum or maximum for one metric of the cases whose names match a pattern. A
//! *contract* is a file of limits, with the hosts that must have results.

mod acceptance;
mod answer;
mod derive;
mod every_pair;
mod evidence;
mod judge;
mod judgement;
mod limit;
mod limits_csv;
mod limits_file;
mod pattern;
mod print;
mod quantity;
mod slow_hosts;

pub use acceptance::Acceptance;
pub use answer::{Detail, JudgedCase, JudgedLimit, SlowHost};
pub use derive::{LimitsFormat, derive_limits};
pub use judgement::Verdict;
pub use limits_file::Contract;
pub use print::{junit, page, text};
