//! Prints the RandomAccess lines of the summary section of HPC Challenge's `hpccoutf.txt`.
//!
//! Rates always have a decimal point and never an exponent, because parsers rely on that.

use super::axes::{MODE, Mode};
use crate::{axes::WORDS, report::overall_gups};
use bench_core::{Classic, Error, Params};
use results::{CaseRecord, RankRates, Verified};

#[derive(Default)]
pub struct HpccSummary {
    /// The last `RandomAccess_N` that was printed. Single and star share that line.
    last_words: Option<u64>,
}

impl Classic for HpccSummary {
    fn header(&mut self) -> String {
        "Begin of Summary section.\n".to_owned()
    }

    fn row(&mut self, params: &Params, case: &CaseRecord) -> String {
        let words = params.get(&WORDS);
        let rate_line = match params.get(&MODE) {
            Mode::Global => return global_lines(case, words),
            Mode::Star => format!("StarRandomAccess_GUPs={:.9}\n", TableRates::of(case).mean),
            Mode::Single => format!("SingleRandomAccess_GUPs={:.9}\n", overall_gups(case)),
        };
        if self.last_words == Some(words) {
            return rate_line;
        }
        self.last_words = Some(words);
        format!("RandomAccess_N={words}\n{rate_line}")
    }

    fn footer(&mut self, error: Option<&Error>) -> String {
        format!("Success={}\nEnd of Summary section.\n", u8::from(error.is_none()))
    }
}

fn global_lines(case: &CaseRecord, words: u64) -> String {
    let updates = case.samples.first().map_or(0, |sample| sample.operations);
    let gups = overall_gups(case);
    let seconds = 1e-9 * updates as f64 / gups;
    let mut text = format!("MPIRandomAccess_N={words}\nMPIRandomAccess_time={seconds:.9}\n");
    if case.verified == Verified::Passed {
        text += "MPIRandomAccess_Errors=0\nMPIRandomAccess_ErrorsFraction=0\n";
    }
    text += &format!("MPIRandomAccess_ExeUpdates={updates}\nMPIRandomAccess_GUPs={gups:.9}\n");
    text
}

/// The rates of the tables in star mode, in GUP/s. Each thread has its own table, and its rate is over
/// that thread's own time. HPC Challenge reports the mean of these rates, and not their total.
pub struct TableRates {
    pub of_rank_0: f64,
    pub minimum: f64,
    pub mean: f64,
    pub maximum: f64,
}

impl TableRates {
    pub fn of(case: &CaseRecord) -> Self {
        let (rates, tables_per_rate) = match &case.rank_rates {
            // A large job stores the rates of whole ranks, so a rank's tables count as equally fast.
            Some(rates) => (rates.clone(), (case.timed_threads() / rates.ranks) as f64),
            None => (RankRates::of(updates_per_second_by_table(case)), 1.0),
        };
        let gups = |rate: f64| 1e-9 * rate / tables_per_rate;
        Self {
            of_rank_0: gups(rates.first),
            minimum: gups(rates.min),
            mean: gups(rates.mean),
            maximum: gups(rates.max),
        }
    }
}

fn updates_per_second_by_table(case: &CaseRecord) -> Vec<f64> {
    let workers = case.samples.iter().flat_map(|sample| &sample.workers);
    let rates: Vec<f64> =
        workers.map(|worker| worker.operations as f64 / (worker.end - worker.start)).collect();
    // A case with one thread records no workers.
    if rates.is_empty() { vec![1e9 * overall_gups(case)] } else { rates }
}
