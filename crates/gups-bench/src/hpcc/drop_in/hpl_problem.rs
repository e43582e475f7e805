//! Parses the first 12 lines of `hpccinf.txt`, which describe HPL's matrices and process grids.

use results::units::plural;
use std::ops::RangeInclusive;

/// The longest list that HPL reads.
const MAX_LIST_LENGTH: u64 = 20;

/// HPL reads each value into an `int`.
const MAX_VALUE: u64 = i32::MAX as u64;

/// The lines before the number of Ns: two of titles, the output file and the output device.
const HEADING_LINES: usize = 4;

/// The parts of HPL's input that decide the size of the RandomAccess tables.
#[derive(Debug, PartialEq)]
pub struct HplProblem {
    /// The largest N, which is the order of a matrix.
    pub order: u64,
    /// The fewest and the most processes in any grid.
    pub smallest_grid: u64,
    pub largest_grid: u64,
}

impl HplProblem {
    /// Finds each value by its line number, as HPL does. If that fails, it tries again with a
    /// heading of any length, and ignores empty lines and comments.
    pub fn parse(text: &str) -> Result<Self, String> {
        let numbered_lines = || (1..).zip(text.lines().map(str::trim));
        if let Ok(problem) = Self::from_lines(numbered_lines().skip(HEADING_LINES)) {
            return Ok(problem);
        }
        // The output device is the first line that begins with a number.
        let after_device =
            numbered_lines().skip_while(|(_, line)| !begins_with_number(line)).skip(1);
        Self::from_lines(
            after_device.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')),
        )
    }

    fn from_lines<'a>(mut lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Self, String> {
        let mut read_line = |name: &str,
                             count: RangeInclusive<u64>,
                             values: RangeInclusive<u64>| {
            let Some((number, line)) = lines.next() else {
                return Err(format!(
                    "ends before {name}; it needs the first 12 lines of HPC Challenge's _hpccinf.txt"
                ));
            };
            parse_numbers(line, count, values)
                .map_err(|cause| format!("line {number} ({name}) {cause}"))
        };
        let order_count = read_line("the number of Ns", 1..=1, 1..=MAX_LIST_LENGTH)?[0];
        // The line may have fewer. HPL reads a missing N as 0, which is never the largest.
        let orders = read_line("Ns", 1..=order_count, 0..=MAX_VALUE)?;
        read_line("the number of NBs", 1..=1, 1..=MAX_LIST_LENGTH)?;
        read_line("NBs", 1..=1, 1..=MAX_VALUE)?;
        read_line("PMAP", 0..=0, 0..=MAX_VALUE)?;
        let grid_count = read_line("the number of grids", 1..=1, 1..=MAX_LIST_LENGTH)?[0];
        let rows = read_line("Ps", grid_count..=grid_count, 1..=MAX_VALUE)?;
        let columns = read_line("Qs", grid_count..=grid_count, 1..=MAX_VALUE)?;
        let grid_sizes = || rows.iter().zip(&columns).map(|(rows, columns)| rows * columns);
        Ok(Self {
            order: orders.into_iter().fold(0, u64::max),
            smallest_grid: grid_sizes().fold(u64::MAX, u64::min),
            largest_grid: grid_sizes().fold(0, u64::max),
        })
    }

    /// The problem that HPC Challenge chooses when it has no usable input: the largest matrix that
    /// fits in 80% of the memory, with an order that is a multiple of two blocks of 80.
    pub fn for_memory(mebibytes_per_rank: u64, ranks: u64) -> Self {
        // From 20 ranks on, it leaves one rank out if a prime count would force a single row.
        let is_prime = (2..=ranks.isqrt()).all(|divisor| !ranks.is_multiple_of(divisor));
        let grid = if ranks >= 20 && is_prime { ranks - 1 } else { ranks };
        let doubles_per_rank = mebibytes_per_rank as f64 * f64::from(1 << 17);
        let elements = 0.8 * grid as f64 * doubles_per_rank;
        Self { order: elements.sqrt() as u64 / 160 * 160, smallest_grid: grid, largest_grid: grid }
    }
}

fn begins_with_number(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|word| word.parse::<u64>().is_ok())
}

/// Parses the numbers at the start of a line, and ignores the rest of it. `count` limits how many
/// it reads, and `values` limits each of them.
fn parse_numbers(
    line: &str,
    count: RangeInclusive<u64>,
    values: RangeInclusive<u64>,
) -> Result<Vec<u64>, String> {
    let mut numbers = Vec::new();
    for word in line.split_whitespace().take(*count.end() as usize) {
        if !word.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            break;
        }
        match parse_number(word) {
            Some(number) if values.contains(&number) => numbers.push(number),
            _ => {
                return Err(format!(
                    "has '{word}'; write whole numbers from {} to {}, with spaces between them",
                    values.start(),
                    values.end()
                ));
            }
        }
    }
    if (numbers.len() as u64) < *count.start() {
        return Err(format!("must begin with {}", plural(*count.start() as usize, "number")));
    }
    Ok(numbers)
}

/// Drops a fraction, a comment or a trailing comma, as HPL does. It refuses the forms that HPL
/// would misread: 10,000 as 10, and 1e4 as 1.
fn parse_number(word: &str) -> Option<u64> {
    if word.contains(['e', 'E']) {
        return None;
    }
    let integer_part = word.split(['.', '#']).next()?;
    integer_part.trim_end_matches(',').parse().ok()
}
