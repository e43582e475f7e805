//! This module prints IMB's banner and tables.
//!
//! IMB is the Intel MPI Benchmarks, and *classic* output is output in the original program's
//! format. A *group* is a set of ranks that run a benchmark together. With `-multi`, several groups
//! run at once.

use super::catalogue::{BenchmarkKind, GroupPattern, ImbProgram};
use super::groups;
use super::option_values::{AggregateMode, MultiMode};
use super::options::{BENCHMARK, GROUPS, MODE, MULTI, RANKS};
use super::transfers::operations_per_repetition;
use bench_core::axes::SIZE;
use bench_core::measure::{PerRankTimes, RankStatistic, series_of_two};
use bench_core::{Classic, Error, Params, Plan};
use itertools::Itertools;
use results::stats::median;
use results::{CaseRecord, Sample};

/// The release of IMB whose tables these are.
const VERSION: &str = "2021.11";

const COLUMN_WIDTH: usize = 13;

/// Each rank times its own loop, and the main result is the slowest rank's.
pub fn measure(params: &Params) -> PerRankTimes {
    let reports_bandwidth = params.get(&BENCHMARK).reports_bandwidth();
    PerRankTimes {
        headline: RankStatistic::Slowest,
        operations: operations_per_repetition(params),
        bytes: if reports_bandwidth { Some(params.get(&SIZE)) } else { None },
        lists_every_rank: params.get(&MULTI) == MultiMode::RowPerGroup,
    }
}

pub struct Tables {
    banner: String,
    /// The name of the previous row's case without its size. A new name starts a new table.
    current_table: String,
}

impl Tables {
    pub fn new(plan: &Plan) -> Self {
        Self { banner: banner(plan), current_table: String::new() }
    }
}

impl Classic for Tables {
    fn header(&mut self) -> String {
        std::mem::take(&mut self.banner)
    }

    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let rows = rows(params, record);
        let mut text = String::new();
        let table = params.with(&SIZE, None).name(params.get(&BENCHMARK).name);
        if table != self.current_table {
            self.current_table = table;
            text += &table_title(params, rows[0].len());
            text += &format_line(rows[0].iter().map(|cell| cell.heading));
        }
        if params.get(&MULTI) == MultiMode::RowPerGroup {
            text.push('\n');
        }
        for row in &rows {
            text += &format_line(row.iter().map(|cell| cell.text.as_str()));
        }
        text
    }

    /// Scripts take the closing line for a sign of success, so it is left out after an error.
    fn footer(&mut self, error: Option<&Error>) -> String {
        match error {
            None => "\n\n# All processes entering MPI_Finalize\n\n".to_owned(),
            Some(_) => String::new(),
        }
    }
}

/// The trailing spaces here and in the titles are IMB's.
fn banner(plan: &Plan) -> String {
    let part = match ImbProgram::of(&plan.request) {
        ImbProgram::Rma => "MPI-RMA",
        ImbProgram::Ext => "MPI-2",
    };
    let rule = rule(5);
    let farside_version = env!("CARGO_PKG_VERSION");
    let date = jiff::Timestamp::now().strftime("%a %b %e %T %Y");
    let machine = std::env::consts::ARCH;
    let command_line = std::env::args_os()
        .map(|argument| argument.to_string_lossy().replace(char::is_control, " "))
        .join(" ");
    let sizes = plan.cases.iter().map(|case| case.params.get(&SIZE));
    let (min_size, max_size) = sizes.minmax().into_option().unwrap_or_default();
    let names = plan.cases.iter().map(|case| case.params.get(&BENCHMARK).name).dedup().join("\n# ");
    format!(
        "{rule}\
         #    Intel(R) MPI Benchmarks {VERSION}, {part} part\n\
         #    Its tables, as measured by Farside {farside_version}\n\
         {rule}\
         # Date                  : {date}\n\
         # Machine               : {machine}\n\
         # System                : Linux\n\n\n\
         # Calling sequence was: \n\n\
         # {command_line} \n\n\
         # Minimum message length in bytes:   {min_size}\n\
         # Maximum message length in bytes:   {max_size}\n\
         #\n\
         # MPI_Datatype                   :   MPI_BYTE \n\
         # MPI_Datatype for reductions    :   MPI_FLOAT\n\
         # MPI_Op                         :   MPI_SUM  \n\
         #\n\
         #\n\n\
         # List of Benchmarks to run:\n\n\
         # {names}\n"
    )
}

fn rule(columns: usize) -> String {
    format!("#{}\n", "-".repeat(columns * COLUMN_WIDTH - 1))
}

fn format_line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    format!("{:>COLUMN_WIDTH$}\n", cells.format(""))
}

fn table_title(params: &Params, columns: usize) -> String {
    let name = params.get(&BENCHMARK).name;
    let ranks = params.get(&RANKS);
    let groups = params.get(&GROUPS);
    let rule = rule(columns);

    let mut text = format!("\n{rule}");
    if groups > 1 {
        text += &format!("# Benchmarking Multi-{name} \n");
        text += &format!("# ( {groups} groups of {ranks} processes each running simultaneous ) \n");
        for (index, members) in groups::members(params).iter().enumerate() {
            text += &format!("# Group {index:2}: {:5}\n# \n", members.iter().format(""));
        }
    } else {
        text += &format!("# Benchmarking {name} \n# #processes = {ranks} \n");
    }
    match params.request.job.ranks as u64 - groups * ranks {
        0 => {}
        1 => text += "# ( 1 additional process waiting in MPI_Barrier)\n",
        idle => text += &format!("# ( {idle} additional processes waiting in MPI_Barrier)\n"),
    }
    text += &rule;
    match params.find(&MODE) {
        Some(AggregateMode::Aggregate) => text += "#\n#    MODE: AGGREGATE \n#\n",
        Some(AggregateMode::NonAggregate) => text += "#\n#    MODE: NON-AGGREGATE \n#\n",
        None => {}
    }
    text
}

struct Cell {
    heading: &'static str,
    text: String,
}

impl Cell {
    fn count(heading: &'static str, value: impl ToString) -> Self {
        Self { heading, text: value.to_string() }
    }

    fn result(heading: &'static str, value: f64) -> Self {
        Self { heading, text: format!("{value:.2}") }
    }
}

/// Returns one row for all groups together, or with `-multi 1` a row for each group.
fn rows(params: &Params, record: &CaseRecord) -> Vec<Vec<Cell>> {
    let has_row_per_group = params.get(&MULTI) == MultiMode::RowPerGroup;
    let mut rank_sets = groups::members(params);
    if !has_row_per_group {
        rank_sets = vec![rank_sets.concat()];
    }
    let mut rows = Vec::new();
    for (group, mut ranks) in rank_sets.into_iter().enumerate() {
        let mut row = Vec::new();
        if has_row_per_group {
            row.push(Cell::count("Group", group));
        }
        row.push(Cell::count("#bytes", params.get(&SIZE)));
        row.push(Cell::count("#repetitions", &record.details["repetitions"]));
        ranks.sort_unstable();
        row.extend(result_cells(params, &record.samples, &ranks));
        rows.push(row);
    }
    rows
}

fn result_cells(params: &Params, samples: &[Sample], sorted_ranks: &[usize]) -> Vec<Cell> {
    let benchmark = params.get(&BENCHMARK);
    let measure = measure(params);
    let microseconds = |samples: &[Sample], spread| {
        let is_included = |rank| sorted_ranks.binary_search(&rank).is_ok();
        1e6 * median(measure.times(samples, spread, is_included))
    };
    if benchmark.kind == BenchmarkKind::PassivePut {
        // The samples alternate between a busy target and an idle one.
        let with_busy_target = microseconds(&series_of_two(samples, 0), RankStatistic::Slowest);
        let with_idle_target = microseconds(&series_of_two(samples, 1), RankStatistic::Slowest);
        return vec![
            Cell::result("t_pure[usec]", with_idle_target),
            Cell::result("t_ovrl[usec]", with_busy_target),
        ];
    }

    let slowest = microseconds(samples, RankStatistic::Slowest);
    let is_one_pair = benchmark.is_for_a_pair() && params.get(&MULTI) != MultiMode::CombinedRow;
    let mut cells = if is_one_pair || benchmark.pattern == GroupPattern::FirstToAll {
        vec![Cell::result("t[usec]", slowest)]
    } else {
        vec![
            Cell::result("t_min[usec]", microseconds(samples, RankStatistic::Fastest)),
            Cell::result("t_max[usec]", slowest),
            Cell::result("t_avg[usec]", microseconds(samples, RankStatistic::Mean)),
        ]
    };
    if let Some(bytes) = measure.bytes {
        cells.push(Cell::result("Mbytes/sec", bytes as f64 / slowest));
    }
    cells
}
