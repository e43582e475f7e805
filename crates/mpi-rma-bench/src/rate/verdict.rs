//! This module decides the verdict of `--max-slowdown`. A run passes only if every case with several
//! threads could be judged, and none of its threads was too slow.
//!
//! A thread's *efficiency* is its message rate divided by the rate per thread of the same case with
//! one thread in each rank, which is the *baseline*. A slowdown of 20% is an efficiency of 0.8.

use bench_core::{Error, Request, Setting, parse};
use results::MetricName::{Efficiency, MessageRate};
use results::units::{format_value, plural};
use results::{CaseRecord, CaseStatus, Metric, Unit, WarningCode};
use std::collections::HashMap;

pub const MAX_SLOWDOWN: Setting<f64> = Setting::setting("max_slowdown", "PERCENT", parse::percent)
    .help(
        "Exit with status 5 if a thread is this much slower than a single thread, judged by its \
         confidence interval",
    );

/// Returns the lowest efficiency that passes, if `--max-slowdown` was given.
pub fn min_efficiency(request: &Request) -> Option<f64> {
    let slowdown = request.given(&MAX_SLOWDOWN)?[0];
    Some(1.0 - slowdown)
}

/// Returns whether even the upper end of the confidence interval is below the limit.
pub fn is_slow(efficiency: &Metric, limit: f64) -> bool {
    efficiency.high.is_some_and(|high| high < limit)
}

/// Returns the reason why the run fails, if it does. `limit` is the lowest efficiency that passes.
pub fn verdict(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    slow_threads_error(cases, limit).or_else(|| inconclusive_error(cases, limit))
}

fn threaded_cases(cases: &[CaseRecord]) -> impl Iterator<Item = &CaseRecord> {
    cases.iter().filter(|case| case.param_u64("threads") > Some(1))
}

struct SlowThread<'a> {
    case_name: &'a str,
    rank: usize,
    thread: usize,
    efficiency: &'a Metric,
}

fn slow_threads_error(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    let mut slow_threads = Vec::new();
    for case in threaded_cases(cases) {
        for worker in &case.workers {
            if let Some(efficiency) = worker.metrics.get(&Efficiency)
                && is_slow(efficiency, limit)
            {
                slow_threads.push(SlowThread {
                    case_name: &case.name,
                    rank: worker.rank,
                    thread: worker.thread,
                    efficiency,
                });
            }
        }
    }
    let slowest =
        slow_threads.iter().min_by(|a, b| a.efficiency.value.total_cmp(&b.efficiency.value))?;
    let lists_all_threads = cases.iter().all(|case| case.rank_rates.is_none());
    let at_least = if lists_all_threads { "" } else { "at least " };
    Some(Error::verdict(format!(
        "{at_least}{} ran below the limit of {} of the one-thread rate; the slowest, rank {} thread {} in {}, \
         reached {} (at most {})",
        plural(slow_threads.len(), "thread"),
        format_value(limit, &Unit::Fraction),
        slowest.rank,
        slowest.thread,
        slowest.case_name,
        format_value(slowest.efficiency.value, &Unit::Fraction),
        format_value(slowest.efficiency.high?, &Unit::Fraction),
    )))
}

fn inconclusive_error(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    if threaded_cases(cases).next().is_none() {
        return Some(Error::verdict(
            "--max-slowdown could not judge, because no case had several threads; give --threads, \
             and give each rank that many CPUs",
        ));
    }
    let by_name: HashMap<_, _> = cases.iter().map(|case| (case.name.as_str(), case)).collect();
    let mut reasons = Vec::new();
    for case in threaded_cases(cases) {
        let baseline = by_name.get(baseline_name(case).as_str()).copied();
        if let Some(reason) = inconclusive_reason(case, baseline, limit) {
            reasons.push(format!("{}: {reason}", case.name));
        }
    }
    let first_reason = reasons.first()?;
    let count = plural(reasons.len(), "case");
    let separator = if reasons.len() > 1 { ", among them" } else { ":" };
    Some(Error::verdict(format!(
        "--max-slowdown could not judge {count}{separator} {first_reason}"
    )))
}

/// Returns the name of the same case with one thread.
fn baseline_name(case: &CaseRecord) -> String {
    let threads = format!("threads:{}", case.param_text("threads"));
    let parts = case.name.split('/').map(|part| if part == threads { "threads:1" } else { part });
    Vec::from_iter(parts).join("/")
}

/// Says why a case cannot pass although none of its threads is shown to be slow, and what to do.
fn inconclusive_reason(
    case: &CaseRecord,
    baseline: Option<&CaseRecord>,
    limit: f64,
) -> Option<String> {
    if case.status != CaseStatus::Ok {
        let cause = case.reason.as_deref().unwrap_or_default();
        return Some(format!("it was not measured: {cause}"));
    }
    let Some(baseline) = baseline.filter(|baseline| baseline.status == CaseStatus::Ok) else {
        return Some("its one-thread case was not measured".to_owned());
    };
    // Sharing a CPU can only make the threads look slower, which is safe. A slow baseline is not,
    // because it would hide a slow thread.
    if baseline.has_warning(&WarningCode::Oversubscribed) {
        return Some("ranks share CPUs; give each rank a CPU of its own".to_owned());
    }
    for code in [WarningCode::Disturbed, WarningCode::Implausible] {
        if case.has_warning(&code) || baseline.has_warning(&code) {
            return Some(format!("it or its one-thread case has the warning [{code}]; run again"));
        }
    }
    for metrics in case.worker_metrics() {
        let efficiency = metrics.get(&Efficiency).filter(|efficiency| efficiency.high.is_some());
        let Some(efficiency) = efficiency else {
            return Some("a thread's efficiency has no interval; give --samples 6 or more".into());
        };
        if efficiency.value < limit {
            return Some(format!(
                "a thread reached {}, below the limit, but its interval is too wide to be sure; \
                 raise --samples or --budget",
                format_value(efficiency.value, &Unit::Fraction)
            ));
        }
    }
    if unlisted_efficiency_bound(case).is_some_and(|bound| bound < limit) {
        let reason = "the results list only the slowest ranks, and the others may have a thread below \
                      the limit; raise --samples or --budget, or use at most 512 ranks";
        return Some(reason.to_owned());
    }
    None
}

/// A large job does not list every rank. This returns an efficiency that all its threads reach, because
/// no thread is slower than its share of its rank's rate.
fn unlisted_efficiency_bound(case: &CaseRecord) -> Option<f64> {
    let rates = case.rank_rates.as_ref()?;
    let threads_per_rank = case.param_u64("threads")? as f64;
    let listed = &case.workers.first()?.metrics;
    let ideal_rate = listed.get(&MessageRate)?.value / listed.get(&Efficiency)?.value;
    Some(rates.min / threads_per_rank / ideal_rate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::{Better, RankRates, Warning, WorkerMetrics, stats::summarise};

    const LIMIT: f64 = 0.95;

    /// Every thread has these samples of its efficiency.
    fn case(threads: usize, efficiencies: &[f64]) -> CaseRecord {
        let efficiency = summarise(efficiencies.to_vec(), Unit::Fraction, Better::Higher);
        let worker = |thread| WorkerMetrics {
            rank: 0,
            thread,
            metrics: [(Efficiency, efficiency.clone())].into(),
        };
        CaseRecord {
            name: format!("mpi-rma/rate/op:put/threads:{threads}/size:8"),
            params: [("threads".to_owned(), threads.into())].into(),
            workers: (0..threads).map(worker).collect(),
            ..CaseRecord::default()
        }
    }

    fn passing(threads: usize) -> CaseRecord {
        case(threads, &[1.0; 6])
    }

    fn with_warning(threads: usize, code: WarningCode) -> CaseRecord {
        CaseRecord { warnings: vec![Warning::new(code, "")], ..passing(threads) }
    }

    fn skipped(threads: usize) -> CaseRecord {
        CaseRecord { status: CaseStatus::Skipped, reason: Some("why".into()), ..passing(threads) }
    }

    #[test]
    fn threads_that_keep_their_rate_pass_even_if_they_share_cpus() {
        let cases = [passing(1), passing(2), with_warning(12, WarningCode::Oversubscribed)];
        assert_eq!(verdict(&cases, LIMIT), None);
    }

    #[test]
    fn a_large_job_passes_only_if_its_unlisted_threads_cannot_be_slow() {
        let with_slowest_rank = |rank_rate| {
            let mut case = passing(2);
            let rate = summarise([100.0], Unit::PerSecond, Better::Higher);
            case.workers[0].metrics.insert(MessageRate, rate);
            case.rank_rates = Some(RankRates::of(vec![rank_rate, 200.0]));
            verdict(&[passing(1), case], LIMIT)
        };
        assert_eq!(with_slowest_rank(191.0), None);
        assert!(with_slowest_rank(189.0).unwrap().message.contains("only the slowest ranks"));
    }

    #[test]
    fn what_could_not_be_judged_fails() {
        for (cases, cause) in [
            (vec![passing(1)], "no case had several threads"),
            (
                vec![passing(1), passing(2), skipped(4)],
                "threads:4/size:8: it was not measured: why",
            ),
            (vec![skipped(1), passing(2)], "its one-thread case was not measured"),
            (vec![passing(2), passing(4)], "2 cases, among them"),
            (vec![with_warning(1, WarningCode::Oversubscribed), passing(2)], "ranks share CPUs"),
            (vec![with_warning(1, WarningCode::Disturbed), passing(2)], "[disturbed]"),
            (vec![passing(1), with_warning(2, WarningCode::Disturbed)], "[disturbed]"),
            (vec![passing(1), with_warning(2, WarningCode::Implausible)], "[implausible]"),
            (vec![passing(1), case(2, &[0.1; 3])], "has no interval"),
            (vec![passing(1), case(2, &[0.5, 0.5, 0.5, 0.5, 0.5, 1.0])], "too wide"),
            (vec![passing(1), case(2, &[0.5; 6]), skipped(4)], "2 threads ran below the limit"),
        ] {
            let error = verdict(&cases, LIMIT).expect(cause);
            assert!(error.status() == 5 && error.message.contains(cause), "{error}");
        }
    }
}
