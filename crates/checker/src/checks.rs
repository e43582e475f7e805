//! This module defines what a program must declare to get a `check` command.
//!
//! A *dimension* is one parameter of a test case, such as the operation. A *test* is a kind of test
//! program, such as a single operation or contention. A *script* is the program of one case, stored
//! as data. A *reproducer* is a script printed as a standalone C program.

use crate::c_tests::CTest;
use crate::dimensions::{EARLIER, LENGTH, PROGRAM, SEED};
use crate::options::PLAIN;
use crate::reproducer::{Dialect, Toolchain};
use crate::script::Script;
use crate::space::{AnyDimension, IndexedDimension, Point, Rules, Space, TEST};
use bench_core::search::NoMetric;
use bench_core::{AnyAxis, Case, Collective, Observations, Params, Result, Workers};

/// The checks of one kind of library. `R` is its runtime, and `C` describes one call into it.
/// Declare the checks as a constant.
pub struct Checks<R, C> {
    /// The prefix of every case's name.
    pub benchmark: &'static str,
    /// The first dimension selects the test, and the second the operation. The others follow in the
    /// order in which `--full` adds them to its product. A dimension that decides whether another
    /// applies must come before it.
    ///
    /// The first test must be that of single operations. Only the test of random programs may have
    /// `Coverage::Unselected`.
    pub dimensions: &'static [&'static dyn AnyDimension],
    pub rules: fn(&mut Rules),
    /// Turns a case that has a value with `Coverage::Isolated` into one that is fast enough for the
    /// default selection. `None` leaves the case to `--full`.
    pub cheaper_case: fn(Params) -> Option<Params>,
    /// Builds a case's script. If this fails, the case is skipped, with the error as its reason.
    pub script: fn(&Params) -> Result<Script<C>>,
    /// Runs a script on the library. All ranks call it together.
    pub run: fn(&R, &Params, &Script<C>, &mut Workers) -> Collective<Observations>,
    /// Supplies the library's part of a reproducer in C.
    pub dialect: fn(&Params, &Script<C>) -> Dialect<C>,
    pub toolchain: Toolchain,
    /// The tests that are written in C. Each must be a value of the first dimension. Their cases have
    /// no script.
    pub c_tests: fn() -> &'static [CTest],
    /// Says why the library's present settings rule a case out. A C test is then skipped too if it
    /// builds on such a case of another C test.
    pub excluding_setting: fn(&Params) -> Option<&'static str>,
}

/// Returns the only case in the harness's plan. It never runs, but it tells the runtime that the
/// real cases need up to two threads.
pub fn placeholder_case(params: Params) -> Result<Case> {
    let mut case = Case::new("check", params, NoMetric);
    case.threads = 2;
    Ok(case)
}

impl<R, C> Checks<R, C> {
    pub(crate) fn all_dimensions(&self) -> Vec<&'static dyn AnyDimension> {
        [self.dimensions, &[&SEED, &PROGRAM, &LENGTH, &EARLIER]].concat()
    }

    /// Builds the space of test cases. `settings` are the parameters of the placeholder case.
    pub(crate) fn space(&self, settings: &Params) -> Result<Space> {
        self.space_with_seeds(settings, &[])
    }

    /// Builds the space with more seeds, which follow those of the command line.
    pub(crate) fn space_with_seeds(&self, settings: &Params, drawn_seeds: &[u64]) -> Result<Space> {
        let defaults_only = settings.get(&PLAIN);
        let c_tests = Vec::from_iter((self.c_tests)().iter().map(|test| &test.description().test));
        let mut dimensions = Vec::new();
        for dimension in self.all_dimensions() {
            let is_seed = dimension.axis().key() == SEED.axis.key();
            dimensions.push(if is_seed {
                seeds(settings, drawn_seeds)
            } else {
                dimension.indexed(settings)
            });
        }
        let mut space = Space::new(settings, dimensions, &c_tests, self.rules, defaults_only)?;
        // Giving a seed adds the test of random programs to the selection.
        if settings.request.given(&SEED.axis).is_some() {
            space.dimensions[TEST].cover_all_values();
        }
        Ok(space)
    }

    /// Returns the test of a case, if that test is written in C.
    pub(crate) fn c_test(&self, space: &Space, point: Point) -> Option<&'static CTest> {
        let name = &space.dimensions[TEST].spellings[point[TEST] as usize];
        (self.c_tests)().iter().find(|test| test.name == name)
    }
}

fn seeds(settings: &Params, drawn_seeds: &[u64]) -> IndexedDimension {
    let mut seeds = SEED.indexed_with(settings, drawn_seeds);
    if let Some(given) = &mut seeds.given {
        given.extend(drawn_seeds.iter().map(u64::to_string));
    } else if !drawn_seeds.is_empty() {
        seeds.given = Some(seeds.spellings.clone());
    }
    seeds
}
