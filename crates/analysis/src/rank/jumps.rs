//! Finds *jumps*: neighbouring message sizes between which the time of an operation changes
//! abruptly, as it does where a library switches protocols.
//!
//! The time is modelled as a fixed cost plus a cost for each byte. That line is extrapolated across
//! the gap from the two sizes below it, and from the two above it. There is a jump if both
//! predictions miss.

/// The factor by which the times next to a jump must differ from their predictions.
const MIN_JUMP_FACTOR: f64 = 1.25;
/// Sizes further apart than this factor cannot tell a jump from a gradual change of slope.
const MAX_SIZE_RATIO: f64 = 4.0;

/// The time of one operation of one size.
#[derive(Clone, Copy)]
pub struct Point {
    pub size: f64,
    pub time: f64,
}

/// Returns the index of the last point before each jump, and the ratio of the next time to its
/// prediction. `curve` must be in order of size. A spike at a single size is not a jump.
pub fn find(curve: &[Point]) -> Vec<(usize, f64)> {
    let mut jumps = Vec::new();
    for split in 1..curve.len() {
        let (below, above) = curve.split_at(split);
        // Both lists start with the point next to the gap.
        let below: Vec<Point> = below.iter().rev().take(2).copied().collect();
        let above: Vec<Point> = above.iter().take(2).copied().collect();
        if let Some(factor) = jump_factor(&below, &above) {
            jumps.push((split - 1, factor));
        }
    }
    jumps
}

/// The factor of the jump across the gap between `below` and `above`, if there is one.
fn jump_factor(below: &[Point], above: &[Point]) -> Option<f64> {
    if above[0].size > below[0].size * MAX_SIZE_RATIO {
        return None;
    }
    let factor = ratio_to_prediction(above[0], below);
    // Each prediction must miss in the direction of the jump.
    let exceeds = |ratio: f64, min_ratio: f64| {
        if factor >= 1.0 { ratio > min_ratio } else { ratio.recip() > min_ratio }
    };
    // At the second point on each side, the cost of the bytes dilutes the jump. As a heuristic, that
    // point need only miss its prediction by the cube root of the jump's factor.
    let min_ratio_at_second_point = factor.max(factor.recip()).cbrt();
    let min_ratios = [MIN_JUMP_FACTOR, min_ratio_at_second_point];
    let above_misses = (above.iter().zip(min_ratios))
        .all(|(&point, min_ratio)| exceeds(ratio_to_prediction(point, below), min_ratio));
    let below_misses = (below.iter().zip(min_ratios))
        .all(|(&point, min_ratio)| exceeds(ratio_to_prediction(point, above).recip(), min_ratio));
    if above_misses && below_misses { Some(factor) } else { None }
}

/// The time of `point` divided by the time that a line through the `known` points predicts.
///
/// The slope is clamped so that neither cost is negative. With only one known point, any such slope
/// is possible, and the closest prediction counts.
fn ratio_to_prediction(point: Point, known: &[Point]) -> f64 {
    let near = known[0];
    let max_slope = near.time / near.size;
    let slopes = match known.get(1) {
        Some(far) => {
            let slope = (near.time - far.time) / (near.size - far.size);
            [slope.clamp(0.0, max_slope); 2]
        }
        None => [0.0, max_slope],
    };
    let [first, second] = slopes.map(|slope| near.time + slope * (point.size - near.size));
    point.time / point.time.clamp(first.min(second), first.max(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes before the jumps in a curve of 1 us and 10 GB/s, with up to 4% of noise.
    fn jumps(seed: u64, change: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(seed);
        let point = |size: f64| {
            let noise = 0.96 + 0.08 * random.f64();
            Point { size, time: change(size, 1e-6 + size / 1e10) * noise }
        };
        let curve: Vec<_> = (3..23).map(|power| 2_f64.powi(power)).map(point).collect();
        find(&curve).iter().map(|(index, _)| curve[*index].size).collect()
    }

    #[test]
    fn a_step_up_or_down_is_a_jump_and_a_bend_or_a_spike_is_not() {
        for seed in 0..100 {
            assert_eq!(jumps(seed, |_, time| time), [0.0; 0]);
            assert_eq!(
                jumps(seed, |size, time| if size == 512.0 { 3.0 * time } else { time }),
                [0.0; 0]
            );
            assert_eq!(
                jumps(seed, |size, time| if size > 8192.0 { time + 3e-6 } else { time }),
                [8192.0]
            );
            assert_eq!(
                jumps(seed, |size, time| if size > 256.0 { time / 2.0 } else { time }),
                [256.0]
            );
        }
    }
}
