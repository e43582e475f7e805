//! Judges results against the floors and ceilings of a contract.

mod acceptance;
mod derive;
mod evidence;
mod hosts;
mod judgement;
mod limit;
mod limits_csv;
mod limits_file;
mod pattern;
mod print;
mod quantity;

pub use acceptance::{Acceptance, Detail};
pub use derive::{LimitsFormat, derive_limits};
pub use hosts::parse_hosts;
pub use judgement::Verdict;
pub use limits_file::Contract;
pub use print::{junit, page, text};
