//! Identifies a case, and takes case names apart.
//!
//! A name is a benchmark followed by `key:value` parts, as in `mpi-rma/latency/op:put/size:8`. An
//! *axis* is one of those keys. "NCCL's table" is the output of nccl-tests, which `gin-bench`
//! reproduces under its drop-in names.

use itertools::Itertools;
use results::{Value, Values};
use std::collections::HashSet;

/// The results of this benchmark depend on the number of ranks, which its case names leave out.
pub const HPCC: &str = "gups/hpcc";

/// The benchmark that looks for slow hosts and links.
pub const LINKS: &str = "mpi-rma/links";

/// Whether `benchmark` is a program's `check`, which looks for bugs and measures nothing.
pub fn is_check(benchmark: &str) -> bool {
    benchmark.ends_with("/check")
}

/// The axis whose values are the programs, such as `mpi-rma` and `shmem`. No name spells it out.
pub const PROGRAM_AXIS: &str = "program";

/// The benchmarks that do the same work, with the same guarantee, in every program that has them.
const COMMON_BENCHMARKS: [&str; 3] = ["halo", "latency", "bw"];

/// What makes two records the same case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CaseId {
    pub name: String,
    /// The number of ranks. Only `HPCC` has it here.
    pub ranks: Option<u64>,
    /// A GIN signal has no size, but NCCL's table measures it again in the row of each size.
    row: Option<u64>,
}

impl CaseId {
    pub fn new(name: &str, params: &Values) -> Self {
        let ranks = if benchmark(name) == HPCC { count(params, "ranks") } else { None };
        Self { name: name.to_owned(), ranks, row: count(params, "row") }
    }

    /// For a row of NCCL's table: the case that measures the same thing outside that table.
    pub fn without_row(&self) -> Option<Self> {
        self.row?;
        Some(Self { row: None, ..self.without_axis("row") })
    }

    pub fn without_axis(&self, axis: &str) -> Self {
        Self { name: without(&self.name, axis), ..*self }
    }

    pub fn without_axes(&self, axes: &[&str]) -> Self {
        axes.iter().fold(self.clone(), |id, axis| id.without_axis(axis))
    }
}

/// Gives cases their names, adding `/ranks:N` where only the number of ranks tells two apart.
pub struct Namer {
    ambiguous: HashSet<String>,
}

impl Namer {
    pub fn new<'a>(ids: impl Iterator<Item = &'a CaseId>) -> Self {
        let ids_with_ranks = ids.filter(|id| id.ranks.is_some()).unique();
        Self { ambiguous: ids_with_ranks.map(|id| id.name.clone()).duplicates().collect() }
    }

    pub fn name(&self, id: &CaseId) -> String {
        match id.ranks {
            Some(ranks) if self.ambiguous.contains(&id.name) => {
                format!("{}/ranks:{ranks}", id.name)
            }
            _ => id.name.clone(),
        }
    }
}

/// The part of a case's name before its parameters.
pub fn benchmark(name: &str) -> &str {
    let first_parameter = name.find(':').and_then(|colon| name[..colon].rfind('/'));
    &name[..first_parameter.unwrap_or(name.len())]
}

/// A parameter that is a whole number.
pub fn count(params: &Values, parameter: &str) -> Option<u64> {
    match params.get(parameter)? {
        Value::Count(count) => Some(*count),
        _ => None,
    }
}

/// The parameters that a name spells out. It leaves out most of those that are at their defaults.
pub fn params_in(name: &str) -> Values {
    let mut params = Values::new();
    for (key, text) in name.split('/').filter_map(|part| part.split_once(':')) {
        let value = text.parse().map_or_else(|_| text.into(), Value::Count);
        params.insert(key.to_owned(), value);
    }
    params
}

/// The key that an axis has in names, however the user spells its option.
pub fn axis(text: &str) -> Result<String, &'static str> {
    match text.trim().trim_start_matches('-').to_lowercase().replace([' ', '-'], "_") {
        key if key.is_empty() => Err("name an axis, such as sync"),
        key if key == "sizes" => Ok("size".to_owned()),
        key => Ok(key),
    }
}

/// A case's name without its part for `axis`.
pub fn without(name: &str, axis: &str) -> String {
    if axis == PROGRAM_AXIS
        && let Some(program) = program_of_common(name)
    {
        return name[program.len() + 1..].to_owned();
    }
    let is_for_axis = |part: &str| part.split_once(':').is_some_and(|(key, _)| key == axis);
    name.split('/').filter(|part| !is_for_axis(part)).join("/")
}

/// The first part of a name, such as `shmem`, if other programs have the same benchmark.
pub fn program_of_common(name: &str) -> Option<&str> {
    let (program, benchmark) = benchmark(name).split_once('/')?;
    COMMON_BENCHMARKS.contains(&benchmark).then_some(program)
}

/// Whether a name is that of a halo exchange, in any program.
pub fn is_halo(name: &str) -> bool {
    benchmark(name).ends_with("/halo")
}

/// The name that the cases of one sweep over sizes share. The size of a halo exchange on a box follows
/// from that box, so the box is left out too.
pub fn without_size(name: &str) -> String {
    let without_size = without(name, "size");
    let parts = without_size
        .split('/')
        .map(|part| if part.starts_with("box:") { "faces:box" } else { part });
    parts.collect_vec().join("/")
}

/// The axes that appear in any of `names`.
pub fn axes<'a>(names: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = &'a str> {
    let parts = names.into_iter().flat_map(|name| name.split('/'));
    parts.filter_map(|part| part.split_once(':')).map(|(key, _)| key).unique()
}
