//! This module reads, writes and matches *host lists*, in which ranges stand for many names, as in
//! `login,n[01-04,07]`. Slurm and Flux use the same notation.

mod fold;
mod parse;
mod set;

pub use fold::{describe_hosts, fold_hosts, sorted_hosts};
pub use parse::parse_hosts;
pub use set::{HostSet, without_domain};
