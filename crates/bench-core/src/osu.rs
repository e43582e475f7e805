//! The table of the OSU micro-benchmarks, which ReFrame, EESSI and Ramble parse.

use crate::Classic;
use crate::results::CaseRecord;

/// The release whose tables these are. Ramble looks for it in the title.
pub const VERSION: &str = "v7.4";

/// Above this size, OSU's programs run fewer iterations.
pub const LARGE_SIZE: u64 = 8192;

/// A comment line for the parts of a case's name that OSU has no notion of, such as several threads.
/// It is empty for any case that OSU could run, if `shown` names the parts that the title covers.
pub fn other_parameters(case: &CaseRecord, shown: &[&str]) -> String {
    let is_other = |part: &&str| {
        *part != "threads:1"
            && part.split_once(':').is_some_and(|(key, _)| key != "size" && !shown.contains(&key))
    };
    let others: Vec<_> = case.name.split('/').filter(is_other).collect();
    if others.is_empty() { String::new() } else { format!("# {}\n", others.join(", ")) }
}

/// A table of one figure against size. A change elsewhere in the name starts a new table.
pub struct SizeTable {
    /// The comment lines above a case's table.
    title: fn(&CaseRecord) -> String,
    validation: bool,
    current: Option<String>,
}

impl SizeTable {
    /// `validation` adds the column of OSU's `-c`.
    pub fn new(title: fn(&CaseRecord) -> String, validation: bool) -> Self {
        Self { title, validation, current: None }
    }

    fn line(&mut self, case: &CaseRecord, verdict: &str) -> String {
        let (heading, scale) = match case.headline.as_str() {
            "latency" => ("Latency (us)", 1e6),
            "bandwidth" => ("Bandwidth (MB/s)", 1e-6),
            _ => ("Messages/s", 1.0),
        };
        let last_column =
            |text: &str| if self.validation { format!("{text:>20}") } else { String::new() };
        let size = case.word("size");
        let others: String =
            case.name.split('/').filter(|part| !part.starts_with("size:")).collect();
        let mut text = String::new();
        if self.current.as_ref() != Some(&others) {
            text = format!(
                "{}{:<10}{heading:>20}{}\n",
                (self.title)(case),
                "# Size",
                last_column("Validation")
            );
        }
        let figure =
            case.headline_metric().map_or("-".to_owned(), |m| format!("{:.2}", m.value * scale));
        text += &format!("{size:<10}{figure:>20}{}\n", last_column(verdict));
        self.current = Some(others);
        text
    }
}

impl Classic for SizeTable {
    fn row(&mut self, case: &CaseRecord) -> String {
        self.line(case, "Pass")
    }

    fn failed_row(&mut self, case: &CaseRecord) -> String {
        if self.validation { self.line(case, "Fail") } else { String::new() }
    }
}
