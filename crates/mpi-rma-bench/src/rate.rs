//! `rate`: the threaded message rate of MPICH's `mt_rma_msgrate`, its verdict and its table.

use crate::axes::{self, Axes, Level, WindowSize};
use crate::exchange::Kind;
use bench_core::pairs::baseline_first;
use bench_core::parse::{self, given_or};
use bench_core::results::{CaseRecord, Metric, Results, Values};
use bench_core::units::{figure, plural};
use bench_core::{Benchmark, Classic, Conclusion, Error, Plan, Request, Result, Warning};
use mpi_runtime::Mpi;

/// The original's threads, and its epochs of 64 messages.
const ORIGINAL_THREADS: usize = 4;
const ORIGINAL_EPOCHS: u64 = 1000;

#[derive(clap::Args)]
pub struct Rate {
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    window: WindowSize,
    /// Fail with status 5 if the intervals show a thread this much slower than one thread alone
    #[arg(long, value_name = "PERCENT", value_parser = parse::percent)]
    max_slowdown: Option<f64>,
}

/// The original's options have one dash.
pub fn respell(argument: &str) -> Option<String> {
    let (name, value) = argument.split_at(argument.find('=').unwrap_or(argument.len()));
    match name {
        "-nthreads" => Some(format!("--threads{value}")),
        "-op" => Some(format!("--op{value}")),
        _ => None,
    }
}

impl Benchmark for Rate {
    type Runtime = Mpi;

    fn plan(&self, request: &Request) -> Result<Plan<Mpi>> {
        let is_drop_in = request.drop_in.is_some();
        let room = if is_drop_in { usize::MAX } else { request.cpus };
        let asked = given_or(&self.axes.threads, &[ORIGINAL_THREADS.min(room)]);
        let iterations = self.axes.iterations.or(is_drop_in.then_some(ORIGINAL_EPOCHS));
        let axes = Axes { iterations, ..self.axes.clone() };
        let (threads, windows) =
            (baseline_first(asked.clone(), true), self.window.values(Kind::Rate));
        let mut plan = axes::plan(
            axes.product(Kind::Rate, &threads, &windows, Level::Multiple, request)?,
            request,
        )?;

        let limit = self.max_slowdown.map(|slowdown| 1.0 - slowdown);
        if limit.is_some() && request.samples.map_or(is_drop_in, |samples| samples < 6) {
            return Err(Error::usage("--max-slowdown needs intervals; give --samples 6 or more"));
        }
        plan.classic = Some(Box::new(Table { asked, limit, baselines: Vec::new(), slow: 0 }));
        plan.conclude = Some(Box::new(move |results| Conclusion {
            failure: limit.and_then(|limit| verdict(&results.cases, limit)),
            warnings: scaling_hint(results).into_iter().collect(),
            ..Conclusion::default()
        }));
        Ok(plan)
    }
}

/// Whether even the top of a thread's interval is below the limit.
fn is_slow(efficiency: &Metric, limit: f64) -> bool {
    efficiency.high.is_some_and(|high| high < limit)
}

fn verdict(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    let threaded = cases.iter().filter(|case| case.count("threads") > Some(1));
    let workers = threaded.flat_map(|case| case.workers.iter().map(move |worker| (case, worker)));
    let slow: Vec<_> = workers
        .filter_map(|(case, worker)| Some((case, worker, worker.metrics.get("efficiency")?)))
        .filter(|(.., efficiency)| is_slow(efficiency, limit))
        .collect();
    let (case, worker, efficiency) = slow.iter().min_by(|a, b| a.2.value.total_cmp(&b.2.value))?;
    Some(Error::verdict(format!(
        "{} ran below the limit of {} of the one-thread rate; the slowest, rank {} thread {} in {}, \
         reached {} (at most {})",
        plural(slow.len(), "thread"),
        figure(limit, "1"),
        worker.rank,
        worker.thread,
        case.name,
        figure(efficiency.value, "1"),
        figure(efficiency.high?, "1"),
    )))
}

/// MPICH's threads queue for one channel unless it is told to open more.
fn scaling_hint(results: &Results) -> Option<Warning> {
    const VARIABLE: &str = "MPIR_CVAR_CH4_NUM_VCIS";
    let environment = &results.environment;
    let applies = environment.library.as_ref()?.contains("MPICH")
        && !environment.variables.contains_key(VARIABLE);
    let scales_badly = |case: &CaseRecord| {
        case.metrics.get("efficiency").is_some_and(|efficiency| is_slow(efficiency, 0.8))
            && case.warnings.iter().all(|warning| warning.code != "oversubscribed")
    };
    (applies && results.cases.iter().any(scales_badly)).then(|| {
        let message = format!(
            "threads scale badly and {VARIABLE} is not set, so they share one channel; set it to the \
             number of threads"
        );
        Warning::new("one-channel", message)
    })
}

/// The original's report, once for each thread count that was asked for.
struct Table {
    asked: Vec<usize>,
    limit: Option<f64>,
    /// The one-thread rate for each choice of the other parameters.
    baselines: Vec<(Values, f64)>,
    slow: usize,
}

impl Classic for Table {
    fn row(&mut self, case: &CaseRecord) -> String {
        let [threads, size, window] =
            ["threads", "size", "window_size"].map(|key| case.count(key).unwrap_or(1));
        let rate = case.value("message_rate").unwrap_or_default() / 1e6;
        let mut others = case.params.clone();
        others.remove("threads");
        if threads == 1 {
            self.baselines.push((others.clone(), rate));
        }
        let baseline = self.baselines.iter().rfind(|(params, _)| *params == others);
        let Some((_, baseline)) = baseline.filter(|_| self.asked.contains(&(threads as usize)))
        else {
            return String::new();
        };
        let rows: Vec<_> = case.worker_metrics().collect();
        let mut text = format!(
            "Number of messages: {}\nMessage size: {size}\nWindow size: {window}\n\
             Mmsgs/s with one thread: {baseline:<10.2}\n\n{:<10}\t{:<10}\t{:<10}\n",
            case.samples[0].operations / rows.len() as u64,
            "Thread",
            "Mmsgs/s",
            "Error"
        );
        let mut errors = 0;
        for (index, metrics) in rows.iter().enumerate() {
            let judged = metrics.get("efficiency").zip(self.limit);
            let error =
                usize::from(judged.is_some_and(|(efficiency, limit)| is_slow(efficiency, limit)));
            errors += error;
            text += &format!(
                "{index:<10}\t{:<10.2}\t{error:<10}\n",
                metrics["message_rate"].value / 1e6
            );
        }
        self.slow += errors;
        text +=
            &format!("\n{:<10}\t{:<10}\t{:<10}\t{:<10}\n", "Size", "Threads", "Mmsgs/s", "Errors");
        text + &format!("{size:<10}\t{threads:<10}\t{rate:<10.2}\t{errors:<10}\n")
    }

    fn footer(&mut self, error: Option<&Error>) -> String {
        match error {
            None => " No Errors\n".to_owned(),
            Some(_) => format!(" Found {} errors\n", self.slow.max(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bench_core::{results::Better, stats::summarise};

    #[test]
    fn poor_scaling_on_mpich_names_its_variable_unless_that_is_set() {
        let hint = |library: &str, efficiency: f64, variable: &str| {
            let mut results = Results { cases: vec![CaseRecord::default()], ..Results::default() };
            let metric = summarise([efficiency; 6], "1", Better::Higher);
            results.cases[0].metrics.insert("efficiency".to_owned(), metric);
            results.environment.library = Some(library.to_owned());
            results.environment.variables.insert(variable.to_owned(), "4".to_owned());
            scaling_hint(&results).map(|warning| warning.message)
        };
        let message = hint("MPICH 4.0.2", 0.5, "UCX_TLS").unwrap();
        assert!(message.contains("MPIR_CVAR_CH4_NUM_VCIS is not set"), "{message}");
        assert_eq!(hint("MPICH 4.0.2", 0.5, "MPIR_CVAR_CH4_NUM_VCIS"), None);
        assert_eq!(hint("MPICH 4.0.2", 0.9, "UCX_TLS"), None);
        assert_eq!(hint("Open MPI v4.1.4", 0.5, "UCX_TLS"), None);
    }
}
