//! Ranks set-ups, or the values of one axis, for each range of message sizes.

mod contenders;
mod curve;
mod jumps;
mod leaders;
mod print;
mod ranking;

pub use contenders::RankingInput;
pub use print::text;
pub use ranking::Ranking;
