//! `rate`: the threaded message rate of MPICH's `mt_rma_msgrate`, and its table.

mod verdict;

use crate::axes::{EPOCHS, LEVEL, MESSAGE_SIZE, SYNC, Sync, THREAD_COUNT, flush_or};
use crate::case::{self, between_ranks, patterned};
use bench_core::axes::{SIZE, THREADS};
use bench_core::{Benchmark, Classic, Conclusion, Error, Params, Plan, Request, Result, Setting};
use bench_core::{measure::MESSAGE_RATE, parse};
use libraries::{Profile, Quirk};
use mpi_runtime::{Mpi, THREAD_LEVEL, ThreadLevel};
use one_sided::axes::WINDOW_SIZE;
use results::MetricName::{Efficiency, MessageRate};
use results::{CaseRecord, Results, Warning, WarningCode};
use std::collections::HashMap;
use verdict::{is_slow, verdict};

/// The original's threads, and its epochs of 64 messages.
const ORIGINAL_THREADS: usize = 4;
const ORIGINAL_EPOCHS: u64 = 1000;

const MAX_SLOWDOWN: Setting<f64> = Setting::setting("max_slowdown", "PERCENT", parse::percent)
    .help(
        "Fail with status 5 if the intervals show a thread this much slower than one thread alone",
    );

pub const RATE: Benchmark<Mpi> = Benchmark {
    name: "rate",
    about: "Message rate, with a window for each thread",
    own_axes: &[
        &SYNC.default_by(|params| flush_or(Sync::Fence, params)),
        &LEVEL
            .help("MPI's thread level for the whole launch: single or multiple [default: multiple]")
            .default(ThreadLevel::Multiple),
        &THREAD_COUNT.adjust(|params, _| Ok(with_baseline(&params.request))),
        &MESSAGE_SIZE.default(8),
        &EPOCHS.unless_given(|params| {
            Vec::from_iter(params.request.drop_in.and(Some(ORIGINAL_EPOCHS)))
        }),
        &MAX_SLOWDOWN,
    ],
    review,
    classic: Some(|_| Box::new(Table::default())),
    conclude: Some(|request, results| Conclusion {
        failure: least_efficiency(request).and_then(|limit| verdict(&results.cases, limit)),
        warnings: Vec::from_iter(scaling_hint(results)),
        ..Conclusion::default()
    }),
    ..between_ranks(|params| patterned("mpi-rma/rate", MESSAGE_RATE, params))
};

fn threads_asked_for(request: &Request) -> Vec<usize> {
    let room = match request.given(&THREAD_LEVEL) {
        Some([ThreadLevel::Single]) => 1,
        _ if request.drop_in.is_some() => usize::MAX,
        _ => request.job.cpus,
    };
    request.given(&THREADS).unwrap_or(&[ORIGINAL_THREADS.min(room)]).to_vec()
}

/// One thread always runs, and first.
fn with_baseline(request: &Request) -> Vec<usize> {
    let others = threads_asked_for(request).into_iter().filter(|&threads| threads != 1);
    [1].into_iter().chain(others).collect()
}

fn least_efficiency(request: &Request) -> Option<f64> {
    request.given(&MAX_SLOWDOWN).map(|slowdown| 1.0 - slowdown[0])
}

fn review(plan: &mut Plan) -> Result<()> {
    let has_no_interval = plan.samples.map_or(plan.request.drop_in.is_some(), |count| count < 6);
    if has_no_interval && plan.request.given(&MAX_SLOWDOWN).is_some() {
        return Err(Error::usage("--max-slowdown needs intervals; give --samples 6 or more"));
    }
    plan.relate_to_one_thread();
    case::review(plan)
}

/// MPICH's threads queue for one channel unless it is told to open more.
fn scaling_hint(results: &Results) -> Option<Warning> {
    const VARIABLE: &str = "MPIR_CVAR_CH4_NUM_VCIS";
    let environment = &results.environment;
    let applies = Profile::of(environment.library.as_ref()?).has(Quirk::ThreadsShareChannel)
        && !environment.variables.contains_key(VARIABLE);
    let scales_badly = |case: &CaseRecord| {
        case.metrics.get(&Efficiency).is_some_and(|efficiency| is_slow(efficiency, 0.8))
            && case.warnings.iter().all(|warning| warning.code != WarningCode::Oversubscribed)
    };
    (applies && results.cases.iter().any(scales_badly)).then(|| {
        let message = format!(
            "threads scale badly and {VARIABLE} is not set, so they share one channel; set it to the \
             number of threads"
        );
        Warning::new(WarningCode::OneChannel, message)
    })
}

/// The original's report, once for each thread count that was asked for.
#[derive(Default)]
struct Table {
    /// The rate of each one-thread case, by its name.
    baselines: HashMap<String, f64>,
    slow: usize,
}

impl Classic for Table {
    fn row(&mut self, params: &Params, case: &CaseRecord) -> String {
        let (threads, size, window) =
            (params.get(&THREADS), params.get(&SIZE), params.get(&WINDOW_SIZE));
        let rate = case.value(MessageRate).unwrap_or_default() / 1e6;
        let one_thread = params.with(&THREADS, Some(1)).name("");
        if threads == 1 {
            self.baselines.insert(one_thread.clone(), rate);
        }
        let is_asked_for = threads_asked_for(&params.request).contains(&threads);
        let Some(baseline) = self.baselines.get(&one_thread).filter(|_| is_asked_for) else {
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
            let judged = metrics.get(&Efficiency).zip(least_efficiency(&params.request));
            let error =
                usize::from(judged.is_some_and(|(efficiency, limit)| is_slow(efficiency, limit)));
            errors += error;
            text +=
                &format!("{index:<10}\t{:<10.2}\t{error:<10}\n", metrics[&MessageRate].value / 1e6);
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
    use results::{Better, Unit, stats::summarise};

    #[test]
    fn poor_scaling_on_mpich_names_its_variable_unless_that_is_set() {
        let hint = |library: &str, efficiency: f64, variable: &str| {
            let mut results = Results { cases: vec![CaseRecord::default()], ..Results::default() };
            let metric = summarise([efficiency; 6], Unit::Fraction, Better::Higher);
            results.cases[0].metrics.insert(Efficiency, metric);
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
