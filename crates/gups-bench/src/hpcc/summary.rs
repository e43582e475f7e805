//! Prints the RandomAccess lines of the summary section of HPC Challenge's `hpccoutf.txt`.
//!
//! Rates always have a decimal point and never an exponent, because parsers rely on that.

use super::axes::{MODE, Mode};
use crate::{axes::WORDS, report::overall_gups};
use bench_core::{Classic, Error, Params};
use results::{CaseRecord, Verified};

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
            Mode::Star => format!("StarRandomAccess_GUPs={:.9}\n", mean(&gups_per_table(case))),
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

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// In star mode each thread has its own table. This returns the rate of each table in each sample,
/// over that thread's own time, with rank 0's first. HPC Challenge reports the mean of these rates,
/// and not their total.
pub fn gups_per_table(case: &CaseRecord) -> Vec<f64> {
    let rates: Vec<f64> = case
        .samples
        .iter()
        .flat_map(|sample| &sample.workers)
        .map(|worker| 1e-9 * worker.operations as f64 / (worker.end - worker.start))
        .collect();
    // A case with one thread records no workers.
    if rates.is_empty() { vec![overall_gups(case)] } else { rates }
}
