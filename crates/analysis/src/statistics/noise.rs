//! Seeded launch-to-launch noise, in logarithms, for testing the statistical rules.

use super::change::Change;
use fastrand::Rng;

/// Shapes that real launches show. Two launches commonly differ by 20 to 30% in each.
#[derive(Clone, Copy, Debug)]
pub enum Noise {
    Normal,
    /// A fast and a slow placement, each of them steady.
    TwoStates,
    /// One launch in twenty is disturbed, and up to a hundred times slower.
    Wild,
    /// Steady, but one launch in six takes 1.5 to 2.4 times as long, as large copies do.
    SlowSpells,
}

impl Noise {
    pub const ALL: [Self; 4] = [Self::Normal, Self::TwoStates, Self::Wild, Self::SlowSpells];

    pub fn draw(self, random: &mut Rng) -> f64 {
        let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * random.f64()).cos();
        match self {
            Self::Normal => 0.15 * normal,
            Self::TwoStates => 0.01 * normal + if random.bool() { 0.3 } else { 0.0 },
            Self::Wild => {
                0.12 * normal - if random.u8(..20) == 0 { 4.6 * random.f64() } else { 0.0 }
            }
            Self::SlowSpells => {
                0.05 * normal - if random.u8(..6) == 0 { 0.4 + 0.5 * random.f64() } else { 0.0 }
            }
        }
    }
}

/// Whether the estimate claims a change.
pub fn alarm(estimate: &Change) -> bool {
    estimate.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
}
