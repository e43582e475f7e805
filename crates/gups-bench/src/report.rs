//! Holds the wording and the arithmetic that several benchmarks share in their output.

use results::CaseRecord;

/// Describes a wrong word of a table, and names the first of its bytes that differs.
pub fn describe_wrong_word(index: u64, found: u64, expected: u64) -> String {
    let difference = (found ^ expected).to_ne_bytes();
    let equal_bytes = difference.iter().take_while(|&&byte| byte == 0).count();
    let byte = index * 8 + equal_bytes as u64;
    format!("byte {byte} of the table, in word {index} ({found:#018x}, not {expected:#018x})")
}

/// A case's total updates divided by its total time, in billions per second.
pub fn overall_gups(case: &CaseRecord) -> f64 {
    let updates: f64 = case.samples.iter().map(|sample| sample.operations as f64).sum();
    let seconds: f64 = case.samples.iter().map(|sample| sample.seconds).sum();
    1e-9 * updates / seconds
}
