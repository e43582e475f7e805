//! A benchmark: its axes, and the functions that make and run a case.

use crate::axes::product;
use crate::run::follow_up::{FollowUp, Prepare};
use crate::search::{Search, refuse_sampling};
use crate::{AnyAxis, Backend, Case, Params, Plan, Request};
use crate::{Collective, Conclusion, Error, Format, Ranks, Result};
use itertools::Itertools;
use results::{CaseRecord, Results};
use std::sync::Arc;

type MakeClassic = fn(&Plan) -> Box<dyn Classic>;
type Follow<R> = fn(&FollowUp<R>) -> Collective<()>;

/// Declare one as a constant, from [`Benchmark::new`], and list it in the `Program`.
pub struct Benchmark<R: 'static> {
    /// Its command, or the original's name that it answers to.
    pub name: &'static str,
    /// The first line of its help.
    pub about: &'static str,
    /// In the order of names and columns. The last varies fastest.
    pub axes: &'static [&'static dyn AnyAxis],
    /// For one that shares `axes` with others: each takes the place of the axis with its key, or
    /// else follows them.
    pub own_axes: &'static [&'static dyn AnyAxis],
    /// The keys of axes that vary more slowly than the list says, the slowest first.
    pub slowest: &'static [&'static str],
    /// Long options that the help shows before the others, in this order.
    pub help_order: &'static [&'static str],
    /// Under an original's name: a word that clap could not read, as we spell it.
    pub respell: fn(&str) -> Option<String>,
    pub ranks: Ranks,
    /// Resolves `--backend`, as far as one rank can. The watchdog is running, but no runtime.
    pub backend: fn(&Request) -> Result<Backend>,
    /// Describes one case. It starts nothing and allocates no buffers.
    pub case: fn(Params) -> Result<Case>,
    /// Looks at the cases together: to refuse, warn, or relate one to another.
    pub review: fn(&mut Plan) -> Result<()>,
    pub prepare: Prepare<R>,
    /// The printer for `--format classic`, if there is an original.
    pub classic: Option<MakeClassic>,
    /// Runs on every rank once every case is measured, and may measure more.
    pub follow_up: Option<Follow<R>>,
    /// Runs on rank 0 after that.
    pub conclude: Option<fn(&Request, &Results) -> Conclusion>,
    /// Runs in place of the plan's cases.
    pub search: Option<&'static dyn Search<R>>,
}

/// An original's output. Each method returns whole lines; only rank 0 calls them.
pub trait Classic {
    /// The file that the original appends to, in place of stdout.
    fn file(&self) -> Option<&'static str> {
        None
    }

    /// Before the first case.
    fn header(&mut self) -> String {
        String::new()
    }

    /// After each case that has figures.
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String;

    /// After a case whose data was wrong. It must show no figure.
    fn failed_row(&mut self, _params: &Params, _record: &CaseRecord) -> String {
        String::new()
    }

    /// After the last case, or after an error that the ranks share.
    fn footer(&mut self, _error: Option<&Error>) -> String {
        String::new()
    }
}

impl<R> Benchmark<R> {
    /// A benchmark for pairs of ranks, with no name or axes yet.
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
            respell: |_| None,
            ranks: Ranks::Pairs,
            backend,
            case,
            review: |_| Ok(()),
            prepare,
            classic: None,
            follow_up: None,
            conclude: None,
            search: None,
        }
    }

    /// A benchmark that is a search. `case` stands for all of its cases.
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

    /// The cases for a request whose job is resolved.
    pub(crate) fn plan(&self, request: Request) -> Result<Plan> {
        if request.format() == Format::Classic && self.classic.is_none() {
            let message = "this run has no classic format; use --format table, json or csv";
            return Err(Error::usage(message));
        }
        self.search.map_or(Ok(()), |_| refuse_sampling(&request.options))?;
        let (samples, warnings) = (request.options.samples, request.job.backend.warnings.clone());
        let request = Arc::new(request);
        let cases = product(&self.all_axes(), self.slowest, &request)?.into_iter().map(self.case);
        let mut plan = Plan { request, cases: cases.try_collect()?, samples, warnings };
        (self.review)(&mut plan)?;
        plan.cases = plan.cases.into_iter().unique_by(Case::name).collect();
        if plan.runnable().next().is_none() {
            let first = &plan.cases[0];
            return Err(Error::usage(first.skip.clone().unwrap_or_default()).at(first.name()));
        }
        // An original's name takes one sample, unless the user speaks of budget or precision.
        let Request { drop_in, options, .. } = &*plan.request;
        if drop_in.is_some() && options.budget.is_none() && options.precision.is_none() {
            plan.samples = plan.samples.or(Some(1));
        }
        Ok(plan)
    }
}
