//! This module defines the suspects that wait for their retest, and the trials that measure them.
//!
//! A *suspect* is a host, rank or link that looked slow. A *matrix* holds all links for one metric and
//! message size. A link's *locality* says whether it lies within a host or between hosts.

use crate::links::hosts::Locality;
use crate::links::outliers::{Outlier, SuspectedComponents};
use crate::links::schedule::{Pair, Pairing};
use itertools::Itertools;
use results::Suspect;
use serde::{Deserialize, Serialize};

/// One additional measurement.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub is_latency: bool,
    pub size: u64,
    pub pairing: Pairing,
    /// If `pairing` is a single pair, these are measured at the same time.
    pub further_pairs: Vec<Pair>,
}

/// The suspects among the links of one matrix and one locality.
pub struct SuspectGroup {
    pub locality: Locality,
    pub components: SuspectedComponents,
    pub suspects: Vec<PendingSuspect>,
}

pub struct PendingSuspect {
    pub outlier: Outlier,
    /// The entry for the result file.
    pub record: Suspect,
    pub trials: Vec<Trial>,
}

impl SuspectGroup {
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.suspects.iter().flat_map(|suspect| &suspect.trials).unique()
    }
}
