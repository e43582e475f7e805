//! This module builds a pairwise covering array: a small set of test cases in which every legal
//! pair of values occurs at least once. It adds one case at a time and fills it in greedily, in the
//! manner of the AETG algorithm.
//!
//! A `Point` is one case, and a `Region` is a set of cases, given by a set of values for each
//! dimension. A *combination* is one value for each of a few dimensions. Pairs are covered
//! separately in each *test*, which is a kind of test program, such as a single operation or
//! contention.

use super::points::DimensionSet;
use super::{Coverage, Point, Region, Space, TEST, ValueSet};
use fastrand::Rng;
use itertools::Itertools;

/// How often to try to place a combination in a case that lies outside the regions to avoid.
const PLACEMENT_ATTEMPTS: usize = 8;

/// Records, for a few dimensions, which combinations of their values are not yet covered.
pub(super) struct CoverageTable {
    dimensions: Vec<usize>,
    dimension_set: DimensionSet,
    /// The cases that may be used to cover the combinations.
    region: Region,
    /// Whether only a case within `region` covers a combination.
    is_confined: bool,
    is_uncovered: Vec<bool>,
}

impl CoverageTable {
    fn new(space: &Space, dimensions: Vec<usize>, region: Region) -> Self {
        let size = dimensions.iter().map(|&index| space.dimensions[index].value_count()).product();
        let dimension_set = dimensions.iter().map(|&index| index as u8).collect();
        let mut table = Self {
            dimensions,
            dimension_set,
            region,
            is_confined: false,
            is_uncovered: vec![false; size],
        };
        for combination in table.combinations(space) {
            let entry = table.entry(space, &combination.first_point());
            table.is_uncovered[entry] = true;
        }
        table
    }

    /// Returns, for each legal combination, the region of the cases that have it.
    fn combinations(&self, space: &Space) -> Vec<Region> {
        let whole = space.legal_part_where_applicable(self.region, &self.dimensions);
        let mut regions = Vec::from_iter(whole);
        for &dimension in &self.dimensions {
            regions = space.split(&regions, dimension).collect();
        }
        regions
    }

    /// Returns the position of a case's combination in `is_uncovered`.
    fn entry(&self, space: &Space, point: &Point) -> usize {
        let mut entry = 0;
        for &index in &self.dimensions {
            entry = entry * space.dimensions[index].value_count() + point[index] as usize;
        }
        entry
    }

    fn needs(&self, space: &Space, point: &Point) -> bool {
        self.is_uncovered[self.entry(space, point)]
    }
}

/// Returns cases that, together with those `already_run`, cover in each test every legal pair of
/// values and every combination that the rules ask for. No case lies in a region to `avoid`.
pub fn pairwise_covering(space: &Space, already_run: &[Point], avoid: &[Region]) -> Vec<Point> {
    let mut tables = coverage_tables(space);
    for &point in already_run {
        mark_covered(space, &mut tables, point);
    }
    let mut rng = Rng::with_seed(already_run.len() as u64);
    let mut points = Vec::new();
    for table in 0..tables.len() {
        for combination in tables[table].combinations(space) {
            if !tables[table].needs(space, &combination.first_point()) {
                continue;
            }
            if let Some(point) = place_combination(space, combination, &tables, avoid, &mut rng) {
                mark_covered(space, &mut tables, point);
                points.push(point);
            }
        }
    }
    points
}

fn coverage_tables(space: &Space) -> Vec<CoverageTable> {
    let fully_covered = space.requested_with(&[Coverage::Full]);
    let pairwise_covered = space.requested_with(&[Coverage::Full, Coverage::PairsOnly]);
    let mut tables = Vec::new();
    for interaction in &space.interactions {
        let mut region = fully_covered;
        for chosen in &interaction.restrictions {
            region[chosen.dimension] = pairwise_covered[chosen.dimension] & chosen.values;
        }
        if interaction.is_plain {
            for index in space.indices().filter(|index| !interaction.dimensions.contains(index)) {
                region[index] = region[index] & ValueSet::only(space.dimensions[index].default);
            }
        }
        let table = CoverageTable::new(space, interaction.dimensions.clone(), region);
        tables.push(CoverageTable { is_confined: interaction.is_plain, ..table });
    }
    for (first, second) in space.indices().skip(TEST + 1).tuple_combinations() {
        tables.push(CoverageTable::new(space, vec![TEST, first, second], pairwise_covered));
    }
    // A test to which fewer than two dimensions apply has no pairs, but must still run.
    for dimension in space.indices() {
        tables.push(CoverageTable::new(space, vec![TEST, dimension], pairwise_covered));
    }
    tables
}

fn mark_covered(space: &Space, tables: &mut [CoverageTable], point: Point) {
    let applicable = space.indices().filter(|&index| space.applies(index, point));
    let applicable: DimensionSet = applicable.map(|index| index as u8).collect();
    for table in tables {
        let counts = !table.is_confined || table.region.contains(point);
        if counts && table.dimension_set.is_subset_of(applicable) {
            let entry = table.entry(space, &point);
            table.is_uncovered[entry] = false;
        }
    }
}

/// Finds a case that has a combination, and that lies outside the regions to `avoid`.
fn place_combination(
    space: &Space,
    combination: Region,
    tables: &[CoverageTable],
    avoid: &[Region],
    rng: &mut Rng,
) -> Option<Point> {
    for attempt in 0..PLACEMENT_ATTEMPTS {
        // The greedy choice may lead into a region to avoid every time, so retries are random.
        let guiding_tables = if attempt == 0 { tables } else { &[] };
        if let Some(point) = fill_greedily(space, combination, guiding_tables, rng)
            && !avoid.iter().any(|region| region.contains(point))
        {
            return Some(point);
        }
    }
    None
}

/// Gives each undecided dimension the value that covers the most new combinations in `tables`.
///
/// Ties are broken at random, but the default value wins half of them, because many bugs occur only
/// if the library takes its common path in all other respects.
pub(super) fn fill_greedily(
    space: &Space,
    region: Region,
    tables: &[CoverageTable],
    rng: &mut Rng,
) -> Option<Point> {
    space.solve(region, |index, possible| {
        let dimension = &space.dimensions[index];
        let mut candidates = best_values(space, index, possible, tables)
            .preferring(dimension.values_with(&[Coverage::Full]));
        if rng.bool() {
            candidates = candidates.preferring(ValueSet::only(dimension.default));
        }
        candidates.iter().nth(rng.usize(..candidates.len()))
    })
}

/// Returns the values of a dimension that complete the most uncovered combinations.
fn best_values(
    space: &Space,
    dimension: usize,
    possible: &Region,
    tables: &[CoverageTable],
) -> ValueSet {
    let undecided = space.indices().filter(|&index| possible[index].len() > 1);
    let undecided: DimensionSet = undecided.map(|index| index as u8).collect();
    let lacks_only_this = |table: &&CoverageTable| {
        !table.is_confined && table.dimension_set & undecided == DimensionSet::only(dimension as u8)
    };
    let completed_tables = tables.iter().filter(lacks_only_this).collect_vec();
    let partial_case = possible.first_point();
    let newly_covered = |&value: &u8| {
        let mut point = partial_case;
        point[dimension] = value;
        completed_tables.iter().filter(|table| table.needs(space, &point)).count()
    };
    ValueSet::from_iter(possible[dimension].iter().max_set_by_key(newly_covered))
}
