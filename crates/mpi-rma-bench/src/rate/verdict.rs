//! The verdict of `--max-slowdown`. It passes only if it could judge every case with several threads.

use bench_core::Error;
use results::MetricName::Efficiency;
use results::units::{figure, plural};
use results::{CaseRecord, CaseStatus, Metric, Unit, WarningCode};
use std::collections::HashMap;

/// Whether even the top of a thread's interval is below the limit.
pub fn is_slow(efficiency: &Metric, limit: f64) -> bool {
    efficiency.high.is_some_and(|high| high < limit)
}

/// `limit` is the least efficiency that passes.
pub fn verdict(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    slow_threads(cases, limit).or_else(|| undecided(cases, limit))
}

fn is_threaded(case: &CaseRecord) -> bool {
    case.count("threads") > Some(1)
}

fn slow_threads(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    let threaded = cases.iter().filter(|case| is_threaded(case));
    let workers = threaded.flat_map(|case| case.workers.iter().map(move |worker| (case, worker)));
    let slow: Vec<_> = workers
        .filter_map(|(case, worker)| Some((case, worker, worker.metrics.get(&Efficiency)?)))
        .filter(|(.., efficiency)| is_slow(efficiency, limit))
        .collect();
    let (case, worker, efficiency) = slow.iter().min_by(|a, b| a.2.value.total_cmp(&b.2.value))?;
    Some(Error::verdict(format!(
        "{} ran below the limit of {} of the one-thread rate; the slowest, rank {} thread {} in {}, \
         reached {} (at most {})",
        plural(slow.len(), "thread"),
        figure(limit, &Unit::Fraction),
        worker.rank,
        worker.thread,
        case.name,
        figure(efficiency.value, &Unit::Fraction),
        figure(efficiency.high?, &Unit::Fraction),
    )))
}

fn undecided(cases: &[CaseRecord], limit: f64) -> Option<Error> {
    if !cases.iter().any(is_threaded) {
        return Some(Error::verdict(
            "--max-slowdown could not judge, because no case had several threads; give --threads, \
             and give each rank that many CPUs",
        ));
    }
    let by_name: HashMap<_, _> = cases.iter().map(|case| (case.name.as_str(), case)).collect();
    let mut doubts = cases.iter().filter(|case| is_threaded(case)).filter_map(|case| {
        let baseline = by_name.get(baseline_name(case).as_str()).copied();
        Some(format!("{}: {}", case.name, doubt(case, baseline, limit)?))
    });
    let first = doubts.next()?;
    let count = 1 + doubts.count();
    let among = if count > 1 { ", among them" } else { ":" };
    let cases = plural(count, "case");
    Some(Error::verdict(format!("--max-slowdown could not judge {cases}{among} {first}")))
}

/// The name of the same case with one thread.
fn baseline_name(case: &CaseRecord) -> String {
    let own = format!("threads:{}", case.word("threads"));
    let parts = case.name.split('/').map(|part| if part == own { "threads:1" } else { part });
    Vec::from_iter(parts).join("/")
}

/// Why a case in which no thread is shown to be slow does not pass either, with the remedy.
fn doubt(case: &CaseRecord, baseline: Option<&CaseRecord>, limit: f64) -> Option<String> {
    let has_warning = |case: &CaseRecord, code| case.warnings.iter().any(|it| it.code == code);
    if case.status != CaseStatus::Ok {
        return Some(format!(
            "it was not measured: {}",
            case.reason.as_deref().unwrap_or_default()
        ));
    }
    let Some(baseline) = baseline.filter(|baseline| baseline.status == CaseStatus::Ok) else {
        return Some("its one-thread case was not measured".to_owned());
    };
    // Threads that share a CPU only lose by it, but a slow baseline would hide a slow thread.
    if has_warning(baseline, WarningCode::Oversubscribed) {
        return Some("ranks share CPUs; give each rank a CPU of its own".to_owned());
    }
    for code in [WarningCode::Disturbed, WarningCode::Implausible] {
        if has_warning(case, code.clone()) || has_warning(baseline, code.clone()) {
            return Some(format!("it or its one-thread case has the warning [{code}]; run again"));
        }
    }
    for metrics in case.worker_metrics() {
        let Some(efficiency) = metrics.get(&Efficiency).filter(|it| it.high.is_some()) else {
            return Some("a thread's efficiency has no interval; give --samples 6 or more".into());
        };
        if efficiency.value < limit {
            return Some(format!(
                "a thread reached {}, below the limit, but its interval is too wide to be sure; \
                 raise --samples or --budget",
                figure(efficiency.value, &Unit::Fraction)
            ));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::{Better, Warning, WorkerFigures, stats::summarise};

    const LIMIT: f64 = 0.95;

    /// Every thread has these samples of its efficiency.
    fn case(threads: usize, efficiencies: &[f64]) -> CaseRecord {
        let efficiency = summarise(efficiencies.to_vec(), Unit::Fraction, Better::Higher);
        let worker = |thread| WorkerFigures {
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

    fn sound(threads: usize) -> CaseRecord {
        case(threads, &[1.0; 6])
    }

    fn warned(threads: usize, code: WarningCode) -> CaseRecord {
        CaseRecord { warnings: vec![Warning::new(code, "")], ..sound(threads) }
    }

    fn skipped(threads: usize) -> CaseRecord {
        CaseRecord { status: CaseStatus::Skipped, reason: Some("why".into()), ..sound(threads) }
    }

    #[test]
    fn threads_that_keep_their_rate_pass_even_if_they_share_cpus() {
        let cases = [sound(1), sound(2), warned(12, WarningCode::Oversubscribed)];
        assert_eq!(verdict(&cases, LIMIT), None);
    }

    #[test]
    fn what_could_not_be_judged_fails() {
        for (cases, cause) in [
            (vec![sound(1)], "no case had several threads"),
            (vec![sound(1), sound(2), skipped(4)], "threads:4/size:8: it was not measured: why"),
            (vec![skipped(1), sound(2)], "its one-thread case was not measured"),
            (vec![sound(2), sound(4)], "2 cases, among them"),
            (vec![warned(1, WarningCode::Oversubscribed), sound(2)], "ranks share CPUs"),
            (vec![warned(1, WarningCode::Disturbed), sound(2)], "[disturbed]"),
            (vec![sound(1), warned(2, WarningCode::Disturbed)], "[disturbed]"),
            (vec![sound(1), warned(2, WarningCode::Implausible)], "[implausible]"),
            (vec![sound(1), case(2, &[0.1; 3])], "has no interval"),
            (vec![sound(1), case(2, &[0.5, 0.5, 0.5, 0.5, 0.5, 1.0])], "too wide"),
            (vec![sound(1), case(2, &[0.5; 6]), skipped(4)], "2 threads ran below the limit"),
        ] {
            let error = verdict(&cases, LIMIT).expect(cause);
            assert!(error.status() == 5 && error.message.contains(cause), "{error}");
        }
    }
}
