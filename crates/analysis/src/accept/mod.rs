//! Judges results against the floors and ceilings of a contract.

mod acceptance;
mod answer;
mod derive;
mod evidence;
mod hosts;
mod judge;
mod judgement;
mod limit;
mod limits_csv;
mod limits_file;
mod pattern;
mod print;
mod quantity;

pub use acceptance::Acceptance;
pub use answer::{Detail, JudgedCase, JudgedLimit};
pub use derive::{LimitsFormat, derive_limits};
pub use hosts::parse_hosts;
pub use judgement::Verdict;
pub use limits_file::Contract;
pub use print::{junit, page, text};
