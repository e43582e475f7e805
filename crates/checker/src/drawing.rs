//! This module spends the rest of a time budget on cases that are drawn at random.
//!
//! The cases run in *rounds*, each of which has one record. Rounds alternate between the random programs
//! of a new seed, and cases whose every parameter is random. If a round fails, the search runs its cases
//! one by one, and minimises those that fail. A `Point` is one case.

use crate::dimensions::{PROGRAM, SEED};
use crate::runner::{Round, Runner};
use crate::search::{History, Outcome, Trial, attribute_round, sweep};
use crate::space::{Coverage, MAX_VALUES, Point, Region, Space, TEST, ValueSet};
use bench_core::Collective;
use fastrand::Rng;
use itertools::Itertools;

const CASES_PER_ROUND: usize = 256;

/// A round's seed is this plus its number, which keeps it apart from the seeds that users choose.
const SEED_OFFSET: u64 = 1_000_000;

/// No more programs are drawn once they have given this many findings. Further ones would mostly
/// have the same causes.
const MAX_BUGS_IN_PROGRAMS: usize = 8;

/// Drawing ends after this many rounds in a row have found no case that is worth running.
const MAX_EMPTY_ROUNDS: usize = 8;

/// The values that are fast enough to be drawn.
const AFFORDABLE: &[Coverage] = &[Coverage::Full, Coverage::PairsOnly];

/// Runs rounds until the runner stops.
pub fn keep_drawing<'a, R, C>(
    history: &mut History<'a>,
    runner: &mut Runner<'a, '_, '_, R, C>,
) -> Collective<()> {
    let mut failed_seeds = Vec::new();
    let mut empty_rounds = 0;
    for number in 1.. {
        let trial = Trial { round: Some(number), ..Trial::first(history.space.default_point()) };
        if empty_rounds == MAX_EMPTY_ROUNDS || history.is_stopped() {
            break;
        }
        // A round that had no cases has no record, so a later round may still have one.
        if !runner.may_have_round(trial) {
            empty_rounds += 1;
            continue;
        }
        let round = draw_round(history, runner, number);
        if round.points.is_empty() {
            empty_rounds += 1;
            continue;
        }
        empty_rounds = 0;
        let Some(Outcome::Failed(symptom)) = runner.run_round(trial, round.clone())? else {
            continue;
        };
        let mut points = round.points;
        if let Some(seed) = round.seed {
            failed_seeds.push(seed);
            let space = runner.checks.space_with_seeds(&history.space.base, &failed_seeds)?;
            // The history borrows its space until the run ends. At most `MAX_VALUES` are leaked.
            let space: &Space = Box::leak(Box::new(space));
            history.space = space;
            runner.space = space;
            let seed_dimension = space.index_of(&SEED);
            for point in &mut points {
                point[seed_dimension] = space.dimensions[seed_dimension].value_count() as u8 - 1;
            }
        }
        sweep(history, runner, points.clone())?;
        attribute_round(history, trial, symptom, &points);
    }
    Ok(())
}

/// Leaves out the cases that would only show a known bug again.
fn draw_round<R, C>(history: &History, runner: &mut Runner<R, C>, number: usize) -> Round {
    let space = history.space;
    let mut round = Round { number, points: Vec::new(), seed: None };
    if number % 2 == 1 {
        round.points = draw_cases(space, runner, number);
        round.points.retain(|&point| history.outcome(Trial::first(point)).is_none());
    } else if may_draw_programs(history) {
        round.points = programs(space);
        round.seed = Some(SEED_OFFSET + number as u64);
    }
    runner.drawn_seed = round.seed;
    round.points.retain(|&point| {
        let has_known_bug =
            history.reproducible_bugs().any(|bug| bug.minimal_conditions.contains(point));
        !has_known_bug && !history.should_skip(runner, point)
    });
    runner.drawn_seed = None;
    round
}

fn may_draw_programs(history: &History) -> bool {
    let space = history.space;
    let seed = space.index_of(&SEED);
    let bugs = history.reproducible_bugs().filter(|bug| space.applies(seed, bug.minimal_case));
    space.dimensions[seed].value_count() < MAX_VALUES && bugs.count() < MAX_BUGS_IN_PROGRAMS
}

/// Returns the requested cases of the test of random programs, or `None` if it was not requested.
fn program_region(space: &Space) -> Option<Region> {
    space.legal_part_where_applicable(space.requested, &[space.index_of(&PROGRAM)])
}

/// Returns one case for each of a seed's programs.
fn programs(space: &Space) -> Vec<Point> {
    let Some(region) = program_region(space) else { return Vec::new() };
    let program = space.index_of(&PROGRAM);
    let with_program = |value| {
        let mut source = region.first_point();
        source[program] = value;
        space.nearest_legal(source, &[TEST, program], space.default_point())
    };
    region[program].iter().filter_map(with_program).collect()
}

/// Draws cases of the scripted tests. Most are single operations, which have the most parameters.
fn draw_cases<R, C>(space: &Space, runner: &Runner<R, C>, number: usize) -> Vec<Point> {
    let mut region = space.requested_with(AFFORDABLE);
    let program_test = program_region(space).map_or(ValueSet::EMPTY, |programs| programs[TEST]);
    let is_script = |&test: &u8| {
        let mut point = space.default_point();
        point[TEST] = test;
        runner.checks.c_test(space, point).is_none()
    };
    region[TEST] = (region[TEST] - program_test).iter().filter(is_script).collect();

    let mut rng = Rng::with_seed(number as u64);
    let mut draw = || {
        space.solve(region, |index, possible| {
            let mut values = possible[index];
            // Many bugs show only if the library takes its common path in most other respects.
            let default_share = if index == TEST { 0.9 } else { 0.3 };
            if rng.f32() < default_share {
                values = values.preferring(ValueSet::only(space.dimensions[index].default));
            }
            values.iter().nth(rng.usize(..values.len()))
        })
    };
    (0..CASES_PER_ROUND).filter_map(|_| draw()).unique().collect()
}
