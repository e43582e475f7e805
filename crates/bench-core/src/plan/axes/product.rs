//! The product of a benchmark's axes, and its limit.

use super::{AnyAxis, Param, Params, Request};
use crate::{Error, Result, limits};
use itertools::Itertools;
use results::Value;
use std::sync::Arc;

/// Every combination of values. The axes whose keys are in `slowest` vary most slowly, in that
/// order, and the others follow as listed.
pub fn product(
    axes: &[&dyn AnyAxis],
    slowest: &[&str],
    request: &Arc<Request>,
) -> Result<Vec<Params>> {
    let axes = axes.iter().copied().unique_by(|axis| axis.key()).collect_vec();
    let start = Params::blank(axes.iter().map(|axis| axis.key()), request.clone());
    let place = |key| slowest.iter().position(|&slow| slow == key).unwrap_or(usize::MAX);
    let order = axes.iter().copied().enumerate().sorted_by_key(|(_, axis)| place(axis.key()));
    limits::cases(count(order.as_slice(), &start)?)?;

    let mut points = vec![start];
    for (slot, axis) in order {
        for point in std::mem::take(&mut points) {
            points.extend(branches(&point, slot, axis)?);
        }
        let is_used = points.iter().any(|point| point.slots[slot].1.is_some());
        if let Some(reason) = axis.misplaced().filter(|_| !is_used)
            && request.given.contains_key(axis.key())
        {
            return Err(Error::usage(reason));
        }
    }
    Ok(points)
}

/// A copy of `point` for each of the axis's values, or one if it has none.
fn branches<'a>(
    point: &'a Params,
    slot: usize,
    axis: &'a dyn AnyAxis,
) -> Result<impl ExactSizeIterator<Item = Params>> {
    Ok(axis.values(point)?.map(Some).pad_using(1, |_| None).map(move |value| {
        let mut branch = point.clone();
        branch.slots[slot].1 = value;
        branch
    }))
}

/// The size of the product, without forming it. A short list of words may decide which axes
/// follow. Numbers and long lists do not, so their first value stands for all.
fn count(axes: &[(usize, &dyn AnyAxis)], point: &Params) -> Result<u128> {
    let Some((&(slot, axis), faster)) = axes.split_first() else { return Ok(1) };
    let mut branches = branches(point, slot, axis)?;
    let (length, first) = (branches.len() as u128, branches.next().expect("there is always one"));
    let below_first = count(faster, &first)?;
    match first.slots[slot].1.as_deref() {
        Some(Param { value: Value::Count(_), .. }) => Ok(below_first.saturating_mul(length)),
        _ if length > 16 => Ok(below_first.saturating_mul(length)),
        _ => branches.map(|it| count(faster, &it)).fold_ok(below_first, u128::saturating_add),
    }
}
