//! Reads HPC Challenge's input files, and derives the memory for each rank's table from them.
//!
//! HPC Challenge gives its tables as much memory as HPL's largest matrix would take on HPL's
//! smallest process grid.

use super::hpl_problem::HplProblem;
use crate::axes::MAX_LOG2_WORDS;
use bench_core::{Backend, Error, Result};
use results::{Warning, WarningCode, units::plural};
use std::path::Path;

const INPUT_FILE: &str = "hpccinf.txt";

/// This file gives the memory for each rank if `INPUT_FILE` is missing or cannot be used.
const MEMORY_FILE: &str = "hpccmemf.txt";

/// The memory for each rank if neither file gives it, as in HPC Challenge.
const DEFAULT_MEBIBYTES: u64 = 64;

/// The CPU back end, with the memory that the files in the working folder give each rank.
pub fn backend(ranks: usize) -> Result<Backend> {
    let memory = memory_per_rank(Path::new(""), ranks as u64)?;
    let mut backend = Backend::named(crate::backend::CPU);
    backend.host_memory = Some(memory.bytes);
    if let Some(message) = memory.warning {
        backend.warnings.push(Warning::new(WarningCode::PassedOver, message));
    }
    Ok(backend)
}

#[derive(Debug, PartialEq)]
struct MemoryPerRank {
    bytes: u64,
    /// Says why the input file was not used, if it was not.
    warning: Option<String>,
}

fn memory_per_rank(folder: &Path, ranks: u64) -> Result<MemoryPerRank> {
    let cause = match read_optional(&folder.join(INPUT_FILE), HplProblem::parse)? {
        Some(problem) if problem.largest_grid <= ranks => {
            let bytes = table_bytes(&problem, ranks, INPUT_FILE)?;
            return Ok(MemoryPerRank { bytes, warning: None });
        }
        Some(HplProblem { largest_grid, .. }) => {
            let ranks = plural(ranks as usize, "rank");
            format!("{INPUT_FILE} has a grid of {largest_grid} processes, and the job has {ranks}")
        }
        None => format!("{INPUT_FILE} is missing from the working folder, or empty"),
    };
    let from_file = read_optional(&folder.join(MEMORY_FILE), |text| parse_mebibytes(text, ranks))?;
    let mebibytes = from_file.unwrap_or(DEFAULT_MEBIBYTES);
    let warning = format!(
        "{cause}, so the tables are sized for {mebibytes} MiB a rank, as HPC Challenge's would \
         be; set Ns, Ps and Qs in {INPUT_FILE}"
    );
    let bytes = table_bytes(&HplProblem::for_memory(mebibytes, ranks), ranks, MEMORY_FILE)?;
    Ok(MemoryPerRank { bytes, warning: Some(warning) })
}

/// Returns `None` if the file is missing or empty. A broken symbolic link is an error.
fn read_optional<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    if !path.is_symlink() && !path.exists() {
        return Ok(None);
    }
    let parse_unless_empty =
        |text: &str| if text.trim().is_empty() { Ok(None) } else { parse(text).map(Some) };
    Ok(results::read_with(path, parse_unless_empty)?)
}

/// The bytes of a problem's matrix on each rank. An error names `file` as the source of the problem.
fn table_bytes(problem: &HplProblem, ranks: u64, file: &str) -> Result<u64> {
    let order = problem.order;
    let bytes = (8.0 * (order as f64).powi(2) / problem.smallest_grid as f64) as u64;
    if bytes < 16 {
        let message = format!("{file}: N = {order} gives a table under 2 words; raise it");
        return Err(Error::usage(message));
    }
    if bytes.saturating_mul(ranks) >= 8 << MAX_LOG2_WORDS {
        let message =
            format!("{file}: N = {order} gives a table over 2^{MAX_LOG2_WORDS} words; lower it");
        return Err(Error::usage(message));
    }
    Ok(bytes)
}

/// Parses `MEMORY_FILE`, and returns the MiB for each rank.
fn parse_mebibytes(text: &str, ranks: u64) -> Result<u64, String> {
    let first_line = text.trim().lines().next().unwrap_or_default().to_lowercase();
    let per_rank = first_line.split_once('=').and_then(|(key, value)| {
        let value: f64 = value.split_whitespace().next()?.parse().ok()?;
        match key.trim() {
            "total" => Some(value * (1.0 / ranks as f64)),
            // Each rank has one thread.
            "process" | "thread" => Some(value),
            _ => None,
        }
    });
    match per_rank {
        Some(mebibytes) if mebibytes >= 1.0 => Ok(mebibytes as u64),
        _ => {
            Err("must begin with Total=, Process= or Thread= and a number of MiB that gives each \
                  rank at least 1"
                .to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "A title\nA site\nHPL.out  output file\n8  device out\n2  # of Ns\n\
        1000 4100 90000  Ns\n1  # of NBs\n80  NBs\n0  PMAP\n2  # of grids\n2 1  Ps\n2 2  Qs\n16.0\n";

    fn memory_from(files: &[(&str, &[u8])], ranks: u64) -> Result<MemoryPerRank> {
        let folder = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
        memory_per_rank(folder.path(), ranks)
    }

    #[test]
    fn the_largest_problem_on_the_smallest_grid_decides_however_the_file_was_saved() {
        let wide = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let typed = [
            FILE.to_owned(),
            format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
            FILE.replace("  ", "\t").replace('\n', "\n   "),
            FILE.replace('\n', "\n\n"),
            format!("\nFor the new nodes\n{FILE}"),
            FILE.replace("A title\nA site", "\n2024"),
            FILE.replace("A title\nA site\n", "").replace("80  NBs", "# was 64\n80#NBs"),
            FILE.replace("1000 4100 90000", "4100.75"),
            FILE.replace("1000 4100", "1000, 4100,").replace("\n16.0\n", ""),
        ];
        for bytes in typed.map(String::into_bytes).into_iter().chain([wide]) {
            let shown = String::from_utf8_lossy(&bytes);
            assert_eq!(
                memory_from(&[(INPUT_FILE, &bytes)], 4),
                Ok(MemoryPerRank { bytes: 4100 * 4100 * 4, warning: None }),
                "{shown}"
            );
        }
    }

    /// The orders are those that HPC Challenge 1.5 chose on the same files and ranks.
    #[test]
    fn without_a_usable_input_the_defaults_apply_with_a_warning() {
        for (files, ranks, order, grid, cause) in [
            (&[][..], 1, 2560u64, 1, "missing"),
            (&[(INPUT_FILE, &b"\n"[..])], 2, 3520, 2, "empty"),
            (&[(INPUT_FILE, FILE.as_bytes())], 3, 4480, 3, "a grid of 4 processes"),
            (&[(MEMORY_FILE, b"Total=9\r\n")], 2, 800, 2, "4 MiB a rank"),
            (&[(MEMORY_FILE, b"Process=1")], 23, 1440, 22, "1 MiB a rank"),
        ] {
            let MemoryPerRank { bytes, warning } = memory_from(files, ranks).unwrap();
            assert_eq!(bytes, order * order * 8 / grid, "{cause}");
            assert!(warning.unwrap().contains(cause));
        }
    }

    #[test]
    fn what_hpl_would_misread_is_refused_with_its_line() {
        for (from, to, cause) in [
            ("1000 4100", "10,000", "line 6 (Ns) has '10,000'"),
            ("1000 4100", "1.5e4", "line 6 (Ns) has '1.5e4'"),
            ("1000 4100", "${N}", "line 6 (Ns) must begin with 1 number"),
            ("1000 4100", "1 0", "N = 1 gives a table under 2 words"),
            ("1000 4100", "2000000000 1", "over 2^58 words"),
            ("2  # of Ns", "0", "line 5 (the number of Ns) has '0'"),
            ("2 1  Ps", "2  Ps", "line 11 (Ps) must begin with 2 numbers"),
            ("2 2  Qs", "2 -2", "line 12 (Qs) has '-2'"),
            ("2 2  Qs\n16.0\n", "", "ends before Qs"),
        ] {
            let error =
                memory_from(&[(INPUT_FILE, FILE.replace(from, to).as_bytes())], 4).unwrap_err();
            assert!(error.message.contains(cause) && error.status() == 2, "{error}");
        }
        assert!(memory_from(&[(MEMORY_FILE, b"64")], 1).unwrap_err().message.contains("Total="));
    }
}
