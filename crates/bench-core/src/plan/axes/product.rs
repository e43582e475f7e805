//! This module forms the Cartesian product of a benchmark's axes. It counts the product first, so
//! that one that is too large is refused without using any memory.
//!
//! An *axis* is a parameter with a list of values. The product is ordered as in nested loops, and
//! the *slowest* axis is the outermost loop. An axis's values may depend on those of slower axes.

use super::{AnyAxis, Params, Request};
use crate::{Error, Result, limits};
use itertools::Itertools;
use results::Value;
use std::sync::Arc;

/// An axis, and the index of its slot in [`Params`].
#[derive(Clone, Copy)]
struct IndexedAxis<'a> {
    slot: usize,
    axis: &'a dyn AnyAxis,
}

/// Returns every combination of the axes' values. The axes whose keys are in `slowest` vary most
/// slowly, in that order, and the others follow in the order of `axes`.
pub fn product(
    axes: &[&dyn AnyAxis],
    slowest: &[&str],
    request: &Arc<Request>,
) -> Result<Vec<Params>> {
    // A second entry with the same key is only another option for the same axis.
    let axes = axes.iter().copied().unique_by(|axis| axis.key()).collect_vec();
    let blank = Params::blank(axes.iter().map(|axis| axis.key()), request.clone());
    let mut slowest_first =
        axes.iter().enumerate().map(|(slot, &axis)| IndexedAxis { slot, axis }).collect_vec();
    slowest_first.sort_by_key(|indexed| {
        slowest.iter().position(|&key| key == indexed.axis.key()).unwrap_or(usize::MAX)
    });
    limits::cases(count(&slowest_first, &blank)?)?;

    let mut combinations = vec![blank];
    for indexed in slowest_first {
        let mut extended = Vec::new();
        for params in &combinations {
            extended.extend(indexed.extend(params)?);
        }
        combinations = extended;
        let is_used = combinations.iter().any(|params| params.slots[indexed.slot].param.is_some());
        if !is_used
            && request.given.contains_key(indexed.axis.key())
            && let Some(message) = indexed.axis.scope_error()
        {
            return Err(Error::usage(message));
        }
    }
    Ok(combinations)
}

impl<'a> IndexedAxis<'a> {
    /// Returns a copy of `params` for each of the axis's values. If the axis does not apply, it
    /// returns one copy in which the axis has no value.
    fn extend(self, params: &'a Params) -> Result<impl ExactSizeIterator<Item = Params>> {
        let values = self.axis.values(params)?.map(Some).pad_using(1, |_| None);
        Ok(values.map(move |value| {
            let mut extended = params.clone();
            extended.slots[self.slot].param = value;
            extended
        }))
    }
}

/// Returns the size of the product of `axes` without forming it.
///
/// A value from a short list of words, such as an operation, may decide which later axes apply, so
/// each such value is counted separately. Numbers and long lists decide nothing, so their first
/// value stands for all of them.
fn count(axes: &[IndexedAxis], params: &Params) -> Result<u128> {
    const LONGEST_SHORT_LIST: u128 = 16;
    let Some((indexed, later_axes)) = axes.split_first() else { return Ok(1) };
    let mut branches = indexed.extend(params)?;
    let branch_count = branches.len() as u128;
    let first = branches.next().expect("an axis gives at least one branch");
    let mut total = count(later_axes, &first)?;

    let first_value = first.slots[indexed.slot].param.as_ref().map(|param| &param.value);
    if matches!(first_value, Some(Value::Count(_))) || branch_count > LONGEST_SHORT_LIST {
        return Ok(total.saturating_mul(branch_count));
    }
    for branch in branches {
        total = total.saturating_add(count(later_axes, &branch)?);
    }
    Ok(total)
}
