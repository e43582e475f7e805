//! This module defines a benchmark, which is a list of axes and the functions that make and run a
//! case, and expands it into a [`Plan`].
//!
//! An *axis* is a parameter with a list of values, and the *plan* has a case for each combination
//! of them. A *drop-in* is a benchmark that runs under another tool's name, and the *classic*
//! format is that tool's table. A *search*, such as `check`, times nothing and chooses each case
//! from the outcomes of the earlier ones.

use crate::axes::product;
use crate::run::follow_up::{FollowUp, Prepare};
use crate::search::{Search, refuse_sampling};
use crate::{AnyAxis, Backend, Case, Classic, Params, Plan, Request};
use crate::{Collective, Conclusion, Error, Format, Ranks, Result, Team, Topology};
use itertools::Itertools;
use results::Results;
use std::sync::Arc;

type MakeClassic = fn(&Plan) -> Box<dyn Classic>;
type AgreeOnBackend = fn(&Request, &dyn Team, &Topology) -> Collective<Backend>;
type RunFollowUp<R> = fn(&FollowUp<R>) -> Collective<()>;

/// A benchmark on the runtime `R`. Declare it as a constant, starting from [`Benchmark::new`], and
/// list it in the `Program`.
pub struct Benchmark<R: 'static> {
    /// The name of its subcommand, or its drop-in name.
    pub name: &'static str,
    /// The first line of its help.
    pub about: &'static str,
    /// The axes, in the order of case names and table columns. The last one varies fastest.
    pub axes: &'static [&'static dyn AnyAxis],
    /// Changes to `axes`, for a benchmark that shares that list with others. Each of these replaces
    /// the axis that has the same key, or is added at the end.
    pub own_axes: &'static [&'static dyn AnyAxis],
    /// The keys of the axes that vary most slowly whatever their place in `axes`, slowest first.
    pub slowest: &'static [&'static str],
    /// The long options that the help shows first, in this order.
    pub help_order: &'static [&'static str],
    /// For a drop-in, this rewrites an argument whose syntax clap cannot parse. It returns `None`
    /// for an argument that needs no change.
    pub rewrite_argument: fn(&str) -> Option<String>,
    pub ranks: Ranks,
    /// The value of `--backend` if the user gives none. Without it, the default is `auto`.
    pub default_backend: Option<&'static str>,
    /// Resolves `--backend` as far as one rank can. It is called after the watchdog has started,
    /// but before the runtime has.
    pub backend: fn(&Request) -> Result<Backend>,
    /// Corrects what `backend` could only estimate. All ranks call it together, once the runtime has
    /// started.
    pub agree_on_backend: AgreeOnBackend,
    /// Describes one case. It must not start anything or allocate buffers.
    pub case: fn(Params) -> Result<Case>,
    /// Sees all the cases together. It can refuse them, add warnings, or set their baselines.
    pub review: fn(&mut Plan) -> Result<()>,
    /// Allocates what a case needs, and returns its workload.
    pub prepare: Prepare<R>,
    /// Makes the printer for `--format classic`, if the benchmark has one.
    pub classic: Option<MakeClassic>,
    /// Runs on every rank after the last case, and may measure more.
    pub follow_up: Option<RunFollowUp<R>>,
    /// Runs on rank 0 after `follow_up`, and sums up the results.
    pub conclude: Option<fn(&Request, &Results) -> Conclusion>,
    /// Runs in place of the plan's cases, and chooses its own cases as it goes.
    pub search: Option<&'static dyn Search<R>>,
}

impl<R> Benchmark<R> {
    /// Makes a benchmark for pairs of ranks, which has no name or axes yet.
    pub const fn new(
        backend: fn(&Request) -> Result<Backend>,
        case: fn(Params) -> Result<Case>,
        prepare: Prepare<R>,
    ) -> Self {
        Self {
            name: "",
            about: "",
            axes: &[],
            own_axes: &[],
            slowest: &[],
            help_order: &[],
            rewrite_argument: |_| None,
            ranks: Ranks::Pairs,
            default_backend: None,
            backend,
            agree_on_backend: |request, _, _| Ok(request.job.backend.clone()),
            case,
            review: |_| Ok(()),
            prepare,
            classic: None,
            follow_up: None,
            conclude: None,
            search: None,
        }
    }

    /// Makes a benchmark that runs a [`Search`]. `case` describes a placeholder, which never runs
    /// but tells the runtime what the search will need.
    pub const fn searching(
        backend: fn(&Request) -> Result<Backend>,
        case: fn(Params) -> Result<Case>,
        search: &'static dyn Search<R>,
    ) -> Self {
        let benchmark = Self::new(backend, case, |_, _, _| unreachable!("the search runs instead"));
        Self { ranks: Ranks::AtLeast(2), search: Some(search), ..benchmark }
    }

    pub(crate) fn all_axes(&self) -> Vec<&'static dyn AnyAxis> {
        let mut axes = self.search.map(Search::axes).unwrap_or_default();
        axes.extend(self.axes);
        for &own in self.own_axes {
            match axes.iter_mut().find(|axis| axis.key() == own.key()) {
                Some(shared) => *shared = own,
                None => axes.push(own),
            }
        }
        axes
    }

    /// Makes the cases for a request, whose `job` must have been filled in.
    pub(crate) fn plan(&self, request: Request) -> Result<Plan> {
        if request.format() == Format::Classic && self.classic.is_none() {
            let message = "this benchmark has no classic format, because it replaces no original \
                           program; use --format table, json or csv";
            return Err(Error::usage(message));
        }
        if self.search.is_some() {
            refuse_sampling(&request.options)?;
        }
        let request = Arc::new(request);
        let combinations = product(&self.all_axes(), self.slowest, &request)?;
        let mut plan = Plan {
            cases: combinations.into_iter().map(self.case).try_collect()?,
            samples: request.options.samples,
            warnings: request.job.backend.warnings.clone(),
            request,
        };
        (self.review)(&mut plan)?;
        plan.cases = plan.cases.into_iter().unique_by(Case::name).collect();
        plan.samples = plan.samples.or(plan.request.default_samples);

        // A case that cannot run is skipped among others, but it is an error if none can run.
        if plan.runnable().next().is_none() {
            let first = &plan.cases[0];
            return Err(Error::usage(first.skip.clone().unwrap_or_default()).at(first.name()));
        }
        Ok(plan)
    }
}
