//! This module compares the real memory with the model, and describes the first difference.
//!
//! The *model* holds the contents that each array should have. It stores one element for each *run*
//! of `run_length` equal elements, which is 1 except in huge arrays.

use super::execute::{Execution, Executor, expand_runs};
use super::{AtomicityCheck, Effect, Location, WINDOW};
use itertools::Itertools;

/// The first wrong element of an array.
struct Mismatch {
    position: usize,
    expected: Vec<u8>,
    actual: Vec<u8>,
}

impl<E: Executor> Execution<'_, '_, E> {
    pub(super) fn verify(&mut self, array: usize, when: &str) {
        let element = self.script.element;
        let size = element.size();
        let mut first_mismatch = None;
        let mut wrong_elements = 0;
        let mut actual_chunk = Vec::new();
        for (offset, expected_chunk) in expand_runs(self.script, &self.model.arrays[array]) {
            actual_chunk.resize(expected_chunk.len(), 0);
            self.executor.read(array, offset, &mut actual_chunk);
            self.workers.rank.tick();
            if actual_chunk == expected_chunk {
                continue;
            }
            let elements = expected_chunk.chunks(size).zip(actual_chunk.chunks(size));
            for (index, (expected, actual)) in elements.enumerate() {
                if element.are_equal(expected, actual) {
                    continue;
                }
                wrong_elements += 1;
                first_mismatch.get_or_insert_with(|| Mismatch {
                    position: offset / size + index,
                    expected: expected.to_vec(),
                    actual: actual.to_vec(),
                });
            }
        }
        let Some(mismatch) = first_mismatch else {
            return;
        };

        let name = &self.script.arrays[array].name;
        let position = mismatch.position;
        let expected = element.format(&mismatch.expected);
        let actual = element.format(&mismatch.actual);
        let mut message = format!("{when}, {name}[{position}]: expected {expected}, got {actual}");
        if self.is_initial_value(array, &mismatch) {
            message += " (its initial value)";
        } else if !self.script.is_racy() && !self.is_written_by_script(array, position) {
            message += " (no operation should write to this element)";
        }
        if wrong_elements > 1 {
            message += &format!("; {wrong_elements} elements are wrong");
        }
        self.report_wrong_data(message, expected, actual);
    }

    fn is_initial_value(&self, array: usize, mismatch: &Mismatch) -> bool {
        let script = self.script;
        let size = script.element.size();
        let initial = script.encode(array, script.arrays[array].contents, self.rank);
        let offset = mismatch.position / script.run_length * size;
        script.element.are_equal(&initial[offset..offset + size], &mismatch.actual)
    }

    /// Whether an element is part of any operation's target or result.
    fn is_written_by_script(&self, array: usize, position: usize) -> bool {
        let run_length = self.script.run_length;
        let includes_element = |effect: &Effect, location: Location| {
            let is_in_same_run =
                |index| location.position(index) / run_length == position / run_length;
            location.array == array && (0..effect.count).step_by(run_length).any(is_in_same_run)
        };
        self.script.effects().any(|effect| {
            includes_element(effect, effect.target)
                || effect.result.is_some_and(|result| includes_element(effect, result))
        })
    }

    /// All ranks must call this together. Only rank 0 reports a failure.
    pub(super) fn check_atomicity(&mut self, check: &AtomicityCheck) {
        let mut own_values = self.read_integers(check.fetched);
        if let Some(compare) = check.compare {
            let attempts = own_values.into_iter().zip(self.read_integers(compare));
            let successes = attempts.filter(|(fetched, compared)| fetched == compared);
            own_values = successes.map(|(fetched, _)| fetched).collect();
        }
        let contenders = self.script.contenders();
        if !contenders.includes(self.rank) {
            own_values.clear();
        }
        if self.rank == self.script.target {
            let final_value = self.read_integers(WINDOW)[check.position];
            own_values.push(final_value);
        }
        let mut senders =
            Vec::from_iter((0..self.script.rank_count).step_by(self.script.contender_stride()));
        if !contenders.includes(self.script.target) {
            senders.push(self.script.target);
        }
        let values = self.workers.rank.team.all_gather_from(&senders, &own_values).concat();
        if self.rank != 0 {
            return;
        }

        let counter = format!("window[{}]", check.position);
        let max_value = check.max_value as i64;
        if let Some(value) = values.iter().find(|value| !(0..=max_value).contains(value)) {
            let message = format!(
                "an update read {value} from {counter}, which should only hold 0 to {max_value}"
            );
            self.report_wrong_data(message, format!("0 to {max_value}"), value.to_string());
        } else if let Some(value) = values.iter().duplicates().min() {
            let message =
                format!("updates of {counter} were not atomic: the value {value} was read twice");
            self.report_wrong_data(message, format!("{value} once"), format!("{value} twice"));
        }
    }

    fn read_integers(&mut self, array: usize) -> Vec<i64> {
        let element = self.script.element;
        let mut bytes = vec![0; self.script.arrays[array].length * element.size()];
        self.executor.read(array, 0, &mut bytes);
        bytes.chunks(element.size()).map(|bytes| element.decode(bytes).first as i64).collect()
    }

    /// Only the first failure of a script is kept.
    fn report_wrong_data(&mut self, message: String, expected: String, actual: String) {
        let observations = &mut self.observations;
        if observations.checked.fault.is_none() {
            observations.checked.fault = Some(message);
            observations.details =
                [("expected".into(), expected.into()), ("got".into(), actual.into())].into();
        }
    }
}
