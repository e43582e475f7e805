//! Holds the statistical tests. They work on plain numbers, and know nothing about files or set-ups.

pub mod change;
pub mod change_points;
#[cfg(test)]
pub mod noise;
pub mod paired;
pub mod permutation;
pub mod sequential;
