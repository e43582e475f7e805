//! This module selects the cases that pairwise covering leaves out: the Cartesian product for
//! `--full`, and a few cases for each value that is too slow to combine with others.
//!
//! A `Point` is one case, and a `Region` is a set of cases, given by a set of values for each
//! dimension. Splitting the regions by one dimension after another builds the product.

use super::covering::fill_greedily;
use super::{Coverage, OP, Point, Space};
use fastrand::Rng;
use itertools::Itertools;

#[derive(Default)]
pub struct Product {
    pub points: Vec<Point>,
    /// The dimensions that did not fit in the product. Their values were drawn at random.
    pub sampled_dimensions: Vec<usize>,
}

/// Returns the product of as many dimensions as fit in `max_cases`, taken in their declared order.
pub fn cartesian_product(space: &Space, max_cases: usize) -> Product {
    let whole = space.requested_with(&[Coverage::Full, Coverage::PairsOnly]);
    let mut regions = Vec::from_iter(space.legal_part(whole));
    let mut sampled_dimensions = Vec::new();
    for dimension in space.indices() {
        let finer = space.split(&regions, dimension).take(max_cases + 1).collect_vec();
        if finer.len() > max_cases {
            sampled_dimensions.push(dimension);
        } else {
            regions = finer;
        }
    }
    let mut rng = Rng::with_seed(0);
    let mut points = Vec::new();
    for region in regions {
        points.extend(fill_greedily(space, region, &[], &mut rng));
    }
    Product { points, sampled_dimensions }
}

/// Combines each value that has `Coverage::Isolated` with each operation, in a case that otherwise
/// has default values.
pub fn isolated_cases(space: &Space) -> Vec<Point> {
    let default = space.default_point();
    let mut points = Vec::new();
    for (index, dimension) in space.dimensions.iter().enumerate() {
        let isolated = space.requested[index] & dimension.values_with(&[Coverage::Isolated]);
        for value in isolated.iter() {
            for operation in space.requested[OP].iter() {
                let mut source = default;
                source[index] = value;
                source[OP] = operation;
                points.extend(space.nearest_legal(source, &[index, OP], default));
            }
        }
    }
    points
}
