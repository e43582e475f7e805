//! `dispatch`: tokens go to their experts and come back combined, as in DeepEP.

mod benchmark;
mod check;
mod measure;
mod sentinels;
mod workload;

pub use benchmark::DISPATCH;
