//! This module implements `congestion`, which measures how much the traffic of other ranks slows down a
//! pair. A few pairs, the probes, are measured first on an idle network, and then while all other
//! ranks load it. The idea comes from GPCNeT (Chunduri et al., SC19).

mod benchmark;
mod measure;
mod roles;
mod workload;

pub use benchmark::CONGESTION;
