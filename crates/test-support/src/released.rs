//! Turns what users see of a program into text, for snapshots that every later release must match.
//!
//! Nothing here knows the program's types: it starts the binary and reads what comes out.

use crate::{Job, Outcome};
use serde_json::Value;
use std::collections::HashMap;

/// Details that a machine may be unable to tell.
const OPTIONAL_DETAILS: [&str; 8] = [
    "transport",
    "page_size",
    "huge_page_share",
    "numa_nodes",
    "cpu_wait_share",
    "cpu_steal_share",
    "cpu_throttled_share",
    "disturbed_ranks",
];

/// Each command of `script`, followed by what `show` makes of its job.
///
/// A command is a line such as `-n 2 osu_put_bw -m 8`: the ranks if it needs a launcher, the name
/// that `program` is started under, and its arguments. A final `\` continues it.
pub fn transcript(program: &Job, script: &str, mut show: impl FnMut(Job) -> String) -> String {
    let mut text = String::new();
    for line in script.replace("\\\n", "").lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let (job, name, arguments) = match &words[..] {
            [] => continue,
            ["-n", ranks, name, rest @ ..] => {
                (program.clone().ranks(ranks.parse().expect("a number of ranks")), name, rest)
            }
            [name, rest @ ..] => (program.clone(), name, rest),
        };
        let shown = show(job.named(name).args(&arguments.join(" ")));
        text += &format!("$ {}\n{shown}\n", words.join(" "));
    }
    text
}

/// The `--help` of each command. A paragraph of several lines is given once, and then referred to.
pub fn help(program: &Job, script: &str) -> String {
    let mut numbers = HashMap::new();
    transcript(program, script, |job| {
        let stdout = job.args("--help").run().success().stdout;
        let paragraphs = stdout.trim_end().split("\n\n").map(|paragraph| {
            if !paragraph.contains('\n') {
                return format!("{paragraph}\n");
            }
            let heading = paragraph.lines().next().unwrap_or_default().to_owned();
            let variants: &mut Vec<String> = numbers.entry(heading.clone()).or_default();
            match variants.iter().position(|known| known == paragraph) {
                Some(index) => format!("<{heading} as in [{}]>\n", index + 1),
                None => {
                    variants.push(paragraph.to_owned());
                    format!("[{}] {paragraph}\n", variants.len())
                }
            }
        });
        paragraphs.collect::<Vec<_>>().join("\n")
    })
}

/// The program's drop-in names, one on each line.
pub fn drop_ins(program: &Job) -> String {
    let stdout = program.clone().args("--build-info").run().success().stdout;
    let info: Value = serde_json::from_str(&stdout).expect("JSON");
    items(&info["drop_ins"]).iter().map(|name| word(name) + "\n").collect()
}

/// The case names that `--list` gives. Neighbours that differ only in size share a line.
pub fn case_names(program: &Job, script: &str) -> String {
    transcript(program, script, |job| {
        let stdout = job.args("--list").run().success().stdout;
        let names = stdout.lines().filter_map(|line| line.split(' ').next());
        let names: Vec<NameParts> = names.map(NameParts::split).collect();
        let mut text = String::new();
        for group in names.chunk_by(NameParts::differs_only_in_size) {
            let sizes: Vec<&str> = group.iter().map(|name| name.size).collect();
            text += &format!("{}{}{}\n", group[0].before, sizes.join(","), group[0].after);
        }
        text
    })
}

/// A case name, split round the value of its size.
struct NameParts<'a> {
    before: &'a str,
    /// It is empty if the name has no size.
    size: &'a str,
    after: &'a str,
}

impl<'a> NameParts<'a> {
    fn split(name: &'a str) -> Self {
        let start = name.find("/size:").map_or(name.len(), |index| index + "/size:".len());
        let (before, rest) = name.split_at(start);
        let (size, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Self { before, size, after }
    }

    fn differs_only_in_size(&self, other: &Self) -> bool {
        !self.size.is_empty() && self.before == other.before && self.after == other.after
    }
}

/// All of stdout, with the measured values blanked.
pub fn classic(program: &Job, script: &str) -> String {
    transcript(program, script, |job| blank_values(&job.exclusive().run().success().stdout))
}

/// Turns `123.45` into `_.__`. This keeps the number of decimals, and the column's alignment.
fn blank_values(table: &str) -> String {
    let mut text = String::new();
    for piece in table.split_inclusive([' ', '\t', '\n', '=']) {
        let (value, end) = piece.split_at(piece.trim_end().len());
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let Some((_, places)) =
            value.split_once('.').filter(|(whole, places)| is_digits(whole) && is_digits(places))
        else {
            text += piece;
            continue;
        };
        let blank = format!("_.{}", "_".repeat(places.len()));
        let width = value.len();
        text += &match end {
            _ if text.ends_with("  ") => format!("{blank:>width$}{end}"),
            " " => format!("{blank:<width$}{end}"),
            _ => format!("{blank}{end}"),
        };
    }
    text
}

/// The operations in each case's warm-up and samples, for commands that fix them.
pub fn counts(program: &Job, script: &str) -> String {
    let line = |case: &Value| {
        let warmup = &case["untimed"]["warmup"]["operations"];
        let samples = items(&case["samples"]).iter();
        let samples: String = samples.map(|sample| format!(" {}", sample["operations"])).collect();
        format!("{}: warm-up {warmup}, samples{samples}\n", word(&case["name"]))
    };
    transcript(program, script, |job| {
        items(&results(&job.with_results().run().success())["cases"]).iter().map(line).collect()
    })
}

/// The default table's titles and headings, the CSV header, and each case's fields in JSON.
pub fn fields(program: &Job, script: &str) -> String {
    transcript(program, script, |job| {
        let folder = tempfile::tempdir().expect("a folder for the CSV file");
        let csv = folder.path().join("results.csv");
        let job = job.args("--samples 2 --budget 1ms --output").arg(&csv);
        let outcome = job.exclusive().with_results().run().success();
        let results = results(&outcome);
        let csv = std::fs::read_to_string(csv).expect("CSV");
        let mut text = headings(&outcome.stdout, &results["environment"]);
        text += &format!("CSV: {}\n", csv.lines().next().expect("a header"));
        text + &items(&results["cases"]).iter().map(case_fields).collect::<String>()
    })
}

fn headings(table: &str, environment: &Value) -> String {
    let machine = [&environment["library"], &environment["ranks"][0]["cpu_model"]];
    // Where lines break, and how far apart ranks are, depends on the machine.
    let table = machine
        .into_iter()
        .filter_map(Value::as_str)
        .fold(table.to_owned(), |text, name| text.replace(name, "_"));
    let mut lines: Vec<String> = Vec::new();
    // The note on intervals is advice, which a later release may reword.
    let left_out = ["  ranks 0 and ", "  Intervals are "];
    for line in table.lines().filter(|line| !left_out.iter().any(|start| line.starts_with(start))) {
        match lines.last_mut().filter(|last| !last.is_empty() && !last.starts_with(' ')) {
            Some(last) if line.starts_with("  ") => *last += &line[1..],
            _ => lines.push(line.to_owned()),
        }
    }
    let mut text = String::new();
    for line in &lines {
        if let Some((title, rest)) = line.split_once(" back end ") {
            text += &format!("{title}\nback end {rest}\n");
        } else if line.ends_with("  data") || line.ends_with("  host") {
            text += &format!("{line}\n");
        }
    }
    text
}

fn case_fields(case: &Value) -> String {
    let list = |value: &Value, show: fn(&str, &Value) -> String| {
        let fields = value.as_object().into_iter().flatten();
        let fields = fields.filter(|(key, _)| !OPTIONAL_DETAILS.contains(&key.as_str()));
        let mut shown: Vec<_> = fields.map(|(key, value)| show(key, value)).collect();
        shown.sort();
        shown.iter().map(|field| format!(" {field}")).collect::<String>()
    };
    let keys = |value| list(value, |key, _| key.to_owned());
    let metric = |key: &str, metric: &Value| {
        format!("{key}({}, {})", word(&metric["unit"]), word(&metric["better"]))
    };
    let state = ["backend", "status", "verified", "headline"]
        .map(|key| format!(" {key}={}", case[key]))
        .concat();
    let samples = items(&case["samples"]);
    let series = samples.iter().filter_map(|sample| sample["series"].as_str());
    let rows = [
        ("state", state),
        ("fields", keys(case)),
        ("params", list(&case["params"], |key, value| format!("{key}={value}"))),
        ("metrics", list(&case["metrics"], metric)),
        ("details", keys(&case["details"])),
        ("untimed", keys(&case["untimed"])),
        ("worker", list(&case["workers"][0]["metrics"], metric)),
        ("sample", keys(&case["samples"][0])),
        ("series", series.map(|name| format!(" {name}")).collect()),
    ];
    let rows = rows.iter().filter(|(_, row)| !row.is_empty());
    let rows: String = rows.map(|(label, row)| format!("  {label}:{row}\n")).collect();
    format!("{}\n{rows}", word(&case["name"]))
}

/// The result file of a job, as plain JSON.
pub(crate) fn results(outcome: &Outcome) -> Value {
    let text = std::fs::read_to_string(outcome.results_path()).expect("a result file");
    serde_json::from_str(&text).expect("JSON")
}

pub(crate) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn word(string: &Value) -> String {
    string.as_str().expect("a string").to_owned()
}

#[cfg(test)]
mod tests {
    use super::blank_values;

    #[test]
    fn blanking_hides_a_values_length_and_keeps_its_column() {
        for value in [0.5, 1234.5] {
            let table = format!("v7.4 8{value:>10.2}\n{value:<10.2}\t{value:.3}\nx={value:.1}\n");
            assert_eq!(blank_values(&table), "v7.4 8      _.__\n_.__      \t_.___\nx=_._\n");
        }
    }
}
