//! Finds *jumps*: neighbouring message sizes between which the time of an operation changes
//! abruptly, as it does where a library switches protocols.
//!
//! The time is modelled as a fixed cost plus a cost for each byte. That line is extrapolated across
//! the gap from the two sizes below it, and from the two above it. There is a jump if both
//! predictions miss.

/// A size, and the time of one operation of that size.
pub type Point = (f64, f64);

/// The factor by which the times next to a jump must differ from their predictions.
const NEAR: f64 = 1.25;
/// Sizes further apart than this factor cannot tell a jump from a bend.
const WIDEST: f64 = 4.0;

/// The least and the most time predicted at `size`, by a line through `near` and `far`. The slope
/// is clamped so that neither cost is negative. Without `far`, any such slope is possible.
fn course(near: Point, far: Option<Point>, size: f64) -> (f64, f64) {
    let steepest = near.1 / near.0;
    let slope = far.map(|far| ((near.1 - far.1) / (near.0 - far.0)).clamp(0.0, steepest));
    let [a, b] = [0.0, steepest].map(|end| near.1 + slope.unwrap_or(end) * (size - near.0));
    (a.min(b), a.max(b))
}

/// Returns the index of the last point before each jump, and the ratio of the next time to its
/// prediction. `curve` must be in order of size. A spike at a single size is not a jump.
pub fn find(curve: &[Point]) -> Vec<(usize, f64)> {
    let jump = |at: usize| {
        let point = |offset: isize| curve.get(at.checked_add_signed(offset)?).copied();
        // The ratio of the time at `own` to its prediction from `near` and `far`. All three are
        // offsets from `at`.
        let off = |near: isize, far: isize, own: isize| {
            let (size, time) = point(own)?;
            let (least, most) = course(point(near)?, point(far), size);
            Some(time / time.clamp(least, most))
        };
        let after = |own| off(0, -1, own);
        let before = |own| off(1, 2, own).map(f64::recip);
        let step = after(1)?;
        // One size further from the gap, the cost of the bytes hides part of the jump. So there the
        // cube root of its factor is enough.
        let far = step.max(step.recip()).cbrt();
        let factors = [(Some(step), NEAR), (before(0), NEAR), (after(2), far), (before(-1), far)];
        // Each prediction must miss in the direction of the jump.
        let is_off = |(factor, least): (Option<f64>, f64)| {
            factor.is_none_or(|factor| factor.powf((step - 1.0).signum()) > least)
        };
        (curve[at + 1].0 <= curve[at].0 * WIDEST && factors.into_iter().all(is_off))
            .then_some((at, step))
    };
    (0..curve.len()).filter_map(jump).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes before the jumps in a curve of 1 us and 10 GB/s, with up to 4% of noise.
    fn jumps(seed: u64, change: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(seed);
        let point =
            |size: f64| (size, change(size, 1e-6 + size / 1e10) * (0.96 + 0.08 * random.f64()));
        let curve: Vec<_> = (3..23).map(|power| 2_f64.powi(power)).map(point).collect();
        find(&curve).iter().map(|(at, _)| curve[*at].0).collect()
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
