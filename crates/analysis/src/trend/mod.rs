//! Follows each case over dated runs, and finds where it shifted and what changed there.

mod history;
mod print;
mod shifts;

pub use history::History;
pub use print::{page, text};
pub use shifts::Trend;
