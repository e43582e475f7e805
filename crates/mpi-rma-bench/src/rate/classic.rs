//! This module prints the report of `mt_rma_msgrate`, once for each requested thread count.
//!
//! `mt_rma_msgrate` is MPICH's threaded message rate test. A thread's *efficiency* is its message
//! rate divided by the rate per thread of the same case with one thread in each rank. The report
//! counts an error for each thread whose efficiency is below the limit of `--max-slowdown`.

use super::verdict::{is_slow, min_efficiency};
use bench_core::axes::{SIZE, THREADS};
use bench_core::{Classic, Error, Params, partial_thread_list_comment};
use one_sided::axes::WINDOW_SIZE;
use results::CaseRecord;
use results::MetricName::{Efficiency, MessageRate};
use std::collections::HashMap;

pub struct RateReport {
    /// The one-thread baseline always runs, but it gets a report only if it is among these.
    requested_threads: Vec<usize>,
    /// The rate of each one-thread case in millions of messages per second, by the case's name.
    baselines: HashMap<String, f64>,
    slow_threads: usize,
}

impl RateReport {
    pub fn boxed(requested_threads: Vec<usize>) -> Box<dyn Classic> {
        Box::new(Self { requested_threads, baselines: HashMap::new(), slow_threads: 0 })
    }
}

impl Classic for RateReport {
    fn row(&mut self, params: &Params, case: &CaseRecord) -> String {
        let threads = params.get(&THREADS);
        let rate = case.value(MessageRate).unwrap_or_default() / 1e6;
        let baseline_name = params.with(&THREADS, Some(1)).name("");
        if threads == 1 {
            self.baselines.insert(baseline_name.clone(), rate);
        }
        if !self.requested_threads.contains(&threads) {
            return String::new();
        }
        let Some(baseline) = self.baselines.get(&baseline_name) else {
            return String::new();
        };

        let size = params.get(&SIZE);
        let window_size = params.get(&WINDOW_SIZE);
        let thread_metrics: Vec<_> = case.worker_metrics().collect();
        let messages = case.samples[0].operations / case.timed_threads() as u64;
        let mut text = format!(
            "Number of messages: {messages}\n\
             Message size: {size}\n\
             Window size: {window_size}\n\
             Mmsgs/s with one thread: {baseline:<10.2}\n\n"
        );

        text += &format!("{:<10}\t{:<10}\t{:<10}\n", "Thread", "Mmsgs/s", "Error");
        text += partial_thread_list_comment(case);
        let mut errors = 0;
        for (thread, metrics) in thread_metrics.iter().enumerate() {
            let error = match (metrics.get(&Efficiency), min_efficiency(&params.request)) {
                (Some(efficiency), Some(limit)) if is_slow(efficiency, limit) => 1,
                _ => 0,
            };
            errors += error;
            let thread_rate = metrics[&MessageRate].value / 1e6;
            text += &format!("{thread:<10}\t{thread_rate:<10.2}\t{error:<10}\n");
        }
        self.slow_threads += errors;

        text +=
            &format!("\n{:<10}\t{:<10}\t{:<10}\t{:<10}\n", "Size", "Threads", "Mmsgs/s", "Errors");
        text += &format!("{size:<10}\t{threads:<10}\t{rate:<10.2}\t{errors:<10}\n");
        text
    }

    fn footer(&mut self, error: Option<&Error>) -> String {
        match error {
            None => " No Errors\n".to_owned(),
            Some(_) => format!(" Found {} errors\n", self.slow_threads.max(1)),
        }
    }
}
