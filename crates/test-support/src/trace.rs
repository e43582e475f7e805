//! Shows the library calls in a program's timed loops as text, for snapshots.
//!
//! `planted/trace.h` records the calls. A timed region is what one thread calls between two reads of
//! the program's clock. Only each case's last is shown, so warm-up and the data check play no part.
//!
//! In the text, `3 x` repeats a call or a bracket, `disp=0+8i` grows by 8 with each repeat, and
//! `{...}` is an atomic's data. Offsets count from the start of the window or heap block; for other
//! memory, from the first address that the region uses.

use crate::released::{items, results, word};
use crate::{Job, shared_library};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, process::Command, sync::OnceLock};

/// Runs one sample of each of `job`'s cases, and shows each thread's last `regions` timed regions.
///
/// A case ends when its windows or heap are freed, so one in global memory must be its job's last.
pub fn timed_calls(job: Job, regions: usize) -> String {
    static TRACER: OnceLock<PathBuf> = OnceLock::new();
    let tracer = TRACER.get_or_init(|| compile(&job));
    let folder = tempfile::tempdir().expect("a folder for the traces");
    let job = job.rank_env("LD_PRELOAD", tracer).rank_env("TRACE", folder.path());
    let outcome = job.args("--samples 1 --budget 1ms").with_results().run().success();
    let results = results(&outcome);

    let read = |rank: usize| fs::read_to_string(folder.path().join(rank.to_string())).unwrap();
    let traces: Vec<_> = (0..items(&results["environment"]["ranks"]).len()).map(read).collect();
    let ranks: Vec<_> = traces.iter().map(|trace| cases(trace)).collect();
    let show = |case: usize| -> String {
        let ranks = ranks.iter().enumerate();
        ranks.map(|(rank, cases)| show_rank(rank, &cases[case], regions)).collect()
    };
    let shown: Vec<_> = (0..ranks[0].len()).map(show).filter(|text| !text.is_empty()).collect();
    let measured = items(&results["cases"]).iter().filter(|case| case["status"] == "ok");
    let names: Vec<_> = measured.map(|case| word(&case["name"])).collect();
    assert_eq!(names.len(), shown.len(), "cases, reported and traced\n{shown:#?}\n{outcome}");

    let level = Call::parse(traces[0].lines().next().expect("the library's start")).text;
    let cases = names.iter().zip(shown).map(|(name, calls)| format!("{name}\n{calls}"));
    format!("{level}\n{}", cases.collect::<String>())
}

/// Builds the tracer beside the binary, with the compiler wrapper that the binary was built with.
fn compile(job: &Job) -> PathBuf {
    let library = job.library();
    let source = format!("planted/trace_{}.c", library.api);
    let mut compiler = Command::new(library.compiler.unwrap_or_else(|| "mpicc".to_owned()));
    compiler.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")));
    compiler.args(["-O1", "-Wall", "-D_GNU_SOURCE", &source, "-ldl"]);
    shared_library(&job.binary.with_file_name(format!("libtrace-{}.so", library.api)), compiler)
}

/// One line of a rank's trace.
#[derive(Clone, Copy, PartialEq)]
struct Call<'a> {
    thread: &'a str,
    event: &'a str,
    handle: &'a str,
    text: &'a str,
}

impl<'a> Call<'a> {
    fn parse(line: &'a str) -> Self {
        let fields: Vec<_> = line.split('\t').collect();
        let [thread, event, handle, text] = fields[..] else { panic!("a broken line: {line}") };
        Self { thread, event, handle, text }
    }
}

struct Region<'a> {
    /// The lock that the rank held on the window when the region began.
    held: Option<&'a str>,
    calls: Vec<Call<'a>>,
}

/// The timed regions of one case, by thread.
type Threads<'a> = BTreeMap<&'a str, Vec<Region<'a>>>;

fn cases(trace: &str) -> Vec<Threads<'_>> {
    let mut cases = Vec::new();
    let mut timed = Threads::new();
    // The region that each thread is in, and the lock that is held on each window.
    let mut open = HashMap::<&str, Region>::new();
    let mut locks = HashMap::new();
    for call in trace.lines().map(Call::parse) {
        match call.event {
            "start" => {}
            "free" => {
                cases.push(std::mem::take(&mut timed));
                open.clear();
            }
            "clock" => {
                let Some(region) = open.remove(call.thread) else { continue };
                close(region, call, timed.entry(call.thread).or_default());
            }
            event => {
                let begin = || Region { held: locks.get(call.handle).copied(), calls: Vec::new() };
                open.entry(call.thread).or_insert_with(begin).calls.push(call);
                match event {
                    "lock" => locks.insert(call.handle, call.text),
                    "unlock" => locks.remove(call.handle),
                    _ => None,
                };
            }
        }
    }
    cases.push(timed);
    cases
}

/// Keeps a region unless it only locks or completes, as the code round a batch does.
fn close<'a>(region: Region<'a>, clock: Call<'a>, timed: &mut Vec<Region<'a>>) {
    let is_in_flight = |last: &&mut Region| last.calls.last().unwrap().text.contains("_nbi");
    if region.calls.iter().any(|call| matches!(call.event, "move" | "epoch")) {
        timed.push(region);
    } else if let Some(last) = timed.last_mut().filter(is_in_flight) {
        // Overlap reads the clock between a transfer and its completion.
        last.calls.push(Call { text: "read the clock", handle: last.calls[0].handle, ..clock });
        last.calls.extend(region.calls);
    }
}

/// Helper threads have no order of their own, so their lines are sorted.
fn show_rank(rank: usize, threads: &Threads, regions: usize) -> String {
    let show_thread = |(&thread, timed): (&&str, &Vec<Region>)| -> String {
        let role = if thread == "0" { "" } else { " helper" };
        let last = &timed[timed.len().saturating_sub(regions)..];
        last.iter().map(|region| format!("  rank {rank}{role}, {}\n", show(region))).collect()
    };
    let mut lines: Vec<_> = threads.iter().map(show_thread).collect();
    lines.sort_by_key(|line| (line.contains(" helper"), line.clone()));
    lines.concat()
}

fn show(region: &Region) -> String {
    let calls = &region.calls[..];
    let mut handles: Vec<_> = calls.iter().map(|call| call.handle).collect();
    handles.dedup();
    let held = region.held.map(|lock| format!(", under {lock}")).unwrap_or_default();
    let repeats = |&period: &usize| calls.chunks(period).all(|turn| turn == &calls[..period]);
    let period = (1..=calls.len()).find(repeats).expect("a region has calls");
    let body = fold(&calls[..period]).join("; ");
    format!("{}{held}: {} x [{body}]", handles.join(" then "), calls.len() / period)
}

/// One word of a call, such as `disp@16`.
struct Word<'a> {
    name: &'a str,
    offset: Option<i64>,
}

/// Returns one text for each run of similar calls whose offsets grow by equal strides.
fn fold(calls: &[Call]) -> Vec<String> {
    let mut first_addresses = HashMap::new();
    let calls: Vec<_> = calls.iter().map(|call| words(call.text, &mut first_addresses)).collect();
    let mut rest = &calls[..];
    let mut texts = Vec::new();
    while let [first, others @ ..] = rest {
        let first_strides = others.first().and_then(|second| strides(first, second));
        let continues_run = |pair: &&[Vec<Word>]| {
            first_strides.is_some() && strides(&pair[0], &pair[1]) == first_strides
        };
        let length = 1 + rest.windows(2).take_while(continues_run).count();
        let first_strides = first_strides.unwrap_or_else(|| vec![0; first.len()]);
        let words = first.iter().zip(first_strides).map(|(word, stride)| match word.offset {
            None => word.name.to_owned(),
            Some(offset) if stride == 0 => format!("{}={offset}", word.name),
            Some(offset) => format!("{}={offset}{stride:+}i", word.name),
        });
        let count = if length > 1 { format!("{length} x ") } else { String::new() };
        texts.push(count + &words.collect::<Vec<_>>().join(" "));
        rest = &rest[length..];
    }
    texts
}

/// Splits the text of a call. `name@N` is an offset. `name~N` is an address, which becomes an offset
/// from the first address that was seen under that name.
fn words<'a>(text: &'a str, first_addresses: &mut HashMap<&'a str, i64>) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    for word in text.split(' ') {
        let Some((name, number)) = word.split_once(['@', '~']) else {
            words.push(Word { name: word, offset: None });
            continue;
        };
        let number = number.parse().expect("an offset or an address");
        let is_address = word.contains('~');
        let base = if is_address { *first_addresses.entry(name).or_insert(number) } else { 0 };
        words.push(Word { name, offset: Some(number - base) });
    }
    words
}

/// How far each offset moves from one call to the next. It is `None` if the calls differ otherwise.
fn strides(from: &[Word], to: &[Word]) -> Option<Vec<i64>> {
    if !from.iter().map(|word| word.name).eq(to.iter().map(|word| word.name)) {
        return None;
    }
    let stride = |(from, to): (&Word, &Word)| to.offset.unwrap_or(0) - from.offset.unwrap_or(0);
    Some(from.iter().zip(to).map(stride).collect())
}
