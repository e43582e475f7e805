//! This module defines what a program must declare to get a `check` command.
//!
//! A *dimension* is one parameter of a test case, such as the operation. A *test* is a kind of test
//! program, such as a single operation or contention. A *script* is the program of one case, stored
//! as data. A *reproducer* is a script printed as a standalone C program.

use crate::dimensions::{LENGTH, PROGRAM, SEED};
use crate::options::PLAIN;
use crate::reproducer::Dialect;
use crate::script::Script;
use crate::space::{AnyDimension, Rules, Space, TEST};
use bench_core::search::NoMetric;
use bench_core::{Case, Collective, Observations, Params, Result, Workers};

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
        [self.dimensions, &[&SEED, &PROGRAM, &LENGTH]].concat()
    }

    /// Builds the space of test cases. `settings` are the parameters of the placeholder case.
    pub(crate) fn space(&self, settings: &Params) -> Result<Space> {
        let defaults_only = settings.get(&PLAIN);
        let mut space = Space::new(settings, &self.all_dimensions(), self.rules, defaults_only)?;
        // Giving a seed adds the test of random programs to the selection.
        if settings.request.given(&SEED.axis).is_some() {
            space.dimensions[TEST].cover_all_values();
        }
        Ok(space)
    }
}
