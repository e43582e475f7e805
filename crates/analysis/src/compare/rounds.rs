//! Accumulates the rounds of `farside ab`. A round is one launch of each of two commands.
//!
//! A *side* is one of the commands, and a *row* is one case that is matched between them. A row's
//! *evidence* is the difference between the two values in each round, to which a sequential test is
//! applied. A row is *settled* once it needs no more rounds.

use super::comparison::{Comparison, Method, Options};
use super::pairs::{self, MeasuredPair};
use super::side::Side;
use crate::Dataset;
use crate::dataset::{Cell, Estimate, Inputs, Launch, Outcome, Row};
use crate::output::text;
use crate::statistics::sequential::{Evidence, rounds_needed};
use bench_core::Result;
use itertools::Itertools;
use std::collections::HashMap;

/// Without `--threshold`, a case needs no more rounds once any change is within this share.
const NEGLIGIBLE: f64 = 0.02;

pub struct Rounds {
    options: Options,
    count: usize,
    launches: [Vec<Launch>; 2],
    sides: [Side; 2],
    /// The evidence for each row that both sides ran, by the row's title.
    evidence: HashMap<String, Evidence>,
    settled: usize,
}

impl Rounds {
    pub const HOW_TO_GET_MORE: &str = "raise --max-time or shorten the launches";

    pub fn new(commands: [&str; 2], options: Options) -> Self {
        let side = |title, command: &str| Side {
            title,
            source: command.to_owned(),
            dataset: Dataset::default(),
        };
        Self {
            options,
            count: 0,
            launches: Default::default(),
            sides: [side("A", commands[0]), side("B", commands[1])],
            evidence: HashMap::new(),
            settled: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of cases that both commands ran.
    pub fn shared_cases(&self) -> usize {
        self.evidence.len()
    }

    /// How many of those need no more rounds.
    pub fn settled_cases(&self) -> usize {
        self.settled
    }

    pub fn is_clear(&self) -> bool {
        self.settled == self.evidence.len()
    }

    /// Adds one launch of each command.
    pub fn add(&mut self, round: [Launch; 2]) -> Result<()> {
        self.count += 1;
        for ((side, launches), mut launch) in
            self.sides.iter_mut().zip(&mut self.launches).zip(round)
        {
            launch.name = launch_name(side, self.count);
            if !launch.results.complete {
                text::warn(&format!("{} did not complete: {}", launch.name, launch.cause()));
            }
            launches.push(launch);
            // A scheduler may give each launch other hosts. The random order makes that harmless.
            let inputs = Inputs { launches: launches.clone(), ..Inputs::default() };
            side.dataset = Dataset::of_distinct_launches(inputs, true);
        }
        let rows = pairs::match_cases(self.sides.each_ref(), self.options.by.as_deref())?;
        let shared = rows.iter().filter(|row| both_ran(row)).collect_vec();
        let mut earlier = std::mem::take(&mut self.evidence);
        self.settled = 0;
        for row in &shared {
            let mut evidence = earlier.remove(&row.title()).unwrap_or_default();
            if let Some(pair) = MeasuredPair::of(row) {
                // Only values from the same round make a pair.
                let a = self.value_in_last_round(0, pair.old_cell, pair.old);
                let b = self.value_in_last_round(1, pair.new_cell, pair.new);
                if let Some((a, b)) = a.zip(b) {
                    let [a, b] = [a, b].map(|value| pair.headline().scaled(pair.comparable(value)));
                    evidence.add(a, b, shared.len());
                }
                let ignored = pair.headline().within(self.options.threshold.unwrap_or(0.0));
                let negligible =
                    pair.headline().within(self.options.threshold.unwrap_or(NEGLIGIBLE));
                self.settled += usize::from(evidence.is_settled(ignored, negligible, shared.len()));
            }
            self.evidence.insert(row.title(), evidence);
        }
        Ok(())
    }

    fn value_in_last_round(&self, side: usize, cell: &Cell, estimate: &Estimate) -> Option<f64> {
        let name = launch_name(&self.sides[side], self.count);
        let mut values = estimate.values.iter();
        values
            .rfind(|value| cell.setup.launches[value.launch].name == name)
            .map(|found| found.value)
    }

    /// The likely reasons why cases that the user expects to be compared are not.
    pub fn mismatch_hints(&self) -> Result<Vec<String>> {
        let rows = pairs::match_cases(self.sides.each_ref(), self.options.by.as_deref())?;
        Ok(pairs::mismatch_hints(self.sides.each_ref(), &rows))
    }

    /// Names one case of each command.
    pub fn example_cases(&self) -> String {
        let [a, b] = self
            .sides
            .each_ref()
            .map(|side| text::abridged(side.dataset.cases().map(|located| &located.case.name), 1));
        format!("A has {a}; B has {b}")
    }

    pub fn comparison(&self) -> Result<Comparison> {
        let sides = self.sides.each_ref();
        let rows = pairs::match_cases(sides, self.options.by.as_deref())?;
        let cases = self.evidence.len();
        let changes = rows.iter().map(|row| self.evidence.get(&row.title())?.estimate(cases));
        let method = Method {
            description: "Each value is the median of its side's launches. B/A is the median of the \
                          rounds' own ratios, and so may differ from the ratio of the values.",
            launches_needed: rounds_needed(cases),
            how_to_get: |_| Self::HOW_TO_GET_MORE.to_owned(),
            is_interleaved: true,
        };
        Ok(Comparison::new(sides, &rows, changes.collect(), self.options.threshold, &method))
    }
}

fn launch_name(side: &Side, round: usize) -> String {
    format!("the file of {} in round {round}", side.title)
}

/// Whether both sides have a value for the row, or may get one in a round that is not disturbed.
fn both_ran(row: &Row) -> bool {
    let outcomes = row.cells.iter().map(|cell| cell.as_ref().map(|cell| &cell.case.outcome));
    let outcomes = outcomes.collect_vec();
    let is_untrusted = |outcome: &Option<&Outcome>| matches!(outcome, Some(Outcome::Untrusted(_)));
    let ran = |outcome: &Option<&Outcome>| {
        is_untrusted(outcome) || matches!(outcome, Some(Outcome::Measured(_)))
    };
    MeasuredPair::of(row).is_some() || outcomes.iter().all(ran) && outcomes.iter().any(is_untrusted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::Verdict;
    use crate::statistics::noise::Noise;
    use fastrand::Rng;
    use results::{Better, CaseRecord, MetricName, Results, Unit, Warning, WarningCode};

    const CASES: usize = 16;

    /// Each shape of noise is in four cases, on top of noise that the whole launch shares. One value
    /// in twenty is disturbed.
    fn launch(random: &mut Rng, slowdown: f64) -> Launch {
        let common = Noise::Normal.draw(random) / 2.0;
        let case = |index: usize| {
            let mut rate = (common + Noise::ALL[index % 4].draw(random)).exp() / slowdown;
            let mut warnings = Vec::new();
            if random.u8(..20) == 0 {
                rate /= 2.0;
                warnings.push(Warning::new(WarningCode::Disturbed, ""));
            }
            let metric = results::stats::summarise([rate], Unit::PerSecond, Better::Higher);
            CaseRecord {
                name: format!("rate/size:{index}"),
                headline: MetricName::MessageRate,
                metrics: [(MetricName::MessageRate, metric)].into(),
                warnings,
                ..CaseRecord::default()
            }
        };
        let cases = (0..CASES).map(case).collect();
        Launch {
            results: Results { complete: true, cases, ..Results::default() },
            ..Launch::default()
        }
    }

    /// The shares of cases that are called slower and faster, with time for 40 rounds in each trial.
    fn flagged(slowdown: f64, trials: usize) -> [f64; 2] {
        let mut random = Rng::with_seed(1);
        let mut slower = 0;
        let mut faster = 0;
        for _ in 0..trials {
            let mut rounds = Rounds::new(["a", "b"], Options::default());
            while rounds.count == 0 || (rounds.count < 40 && !rounds.is_clear()) {
                rounds.add([1.0, slowdown].map(|factor| launch(&mut random, factor))).unwrap();
            }
            let summary = rounds.comparison().unwrap().summary;
            slower += summary[&Verdict::Slower];
            faster += summary[&Verdict::Faster];
        }
        [slower, faster].map(|count| count as f64 / (trials * CASES) as f64)
    }

    #[test]
    fn half_as_much_time_again_is_flagged_in_95_percent_of_cases() {
        let [slower, faster] = flagged(1.5, 25);
        assert!(slower >= 0.95 && faster == 0.0, "{slower} slower, {faster} faster");
    }

    #[test]
    fn no_change_is_flagged_in_at_most_1_percent_of_cases() {
        let [slower, faster] = flagged(1.0, 25);
        assert!(slower + faster <= 0.01, "{slower} slower, {faster} faster");
    }
}
