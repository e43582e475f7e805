//! Says what the columns and the row labels of OSU's tables mean.

use results::MetricName;

const MICROSECOND: f64 = 1e-6;
/// OSU's megabyte is 10^6 bytes.
const MEGABYTE: f64 = 1e6;

/// The metric in one column.
pub struct ColumnMetric {
    pub name: MetricName,
    /// A printed number times this factor is in SI base units.
    pub factor: f64,
}

/// A row of `osu_oshm_atomics`, in the words of Farside's case names.
pub struct AtomicRow<'a> {
    pub size: &'static str,
    pub op: &'a str,
}

/// Splits a heading in lower case into the names of its columns, and removes the spaces in them.
pub fn column_names(heading: &str) -> Vec<String> {
    const NAME_ENDINGS: [&str; 6] = [")", "/s", "size", "operation", "validation", "iterations"];
    let ends_name = |word: &&str| NAME_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let words: Vec<&str> = heading.split(' ').collect();
    words.split_inclusive(ends_name).map(|name| name.concat()).collect()
}

pub fn column_metric(column: &str) -> Option<ColumnMetric> {
    let (name, factor) = match column {
        "latency(us)" | "avglatency(us)" => (MetricName::Latency, MICROSECOND),
        "bandwidth(mb/s)" | "bi-bandwidth(mb/s)" => (MetricName::Bandwidth, MEGABYTE),
        "messages/s" => (MetricName::MessageRate, 1.0),
        "millionops/s" => (MetricName::MessageRate, 1e6),
        "overlap(%)" => (MetricName::Overlap, 0.01),
        "compute(us)" => (MetricName::ComputeTime, MICROSECOND),
        "coll.init(us)" => (MetricName::IssueTime, MICROSECOND),
        "mpi_wait(us)" => (MetricName::WaitTime, MICROSECOND),
        "purecomm.(us)" => (MetricName::PutTime, MICROSECOND),
        _ => return percentile_metric(column),
    };
    Some(ColumnMetric { name, factor })
}

/// Reads a column such as `p99taillat(us)`.
fn percentile_metric(column: &str) -> Option<ColumnMetric> {
    let (percentile, quantity) = column.split_once("tail")?;
    let (metric, factor) = match quantity {
        "lat(us)" => ("latency", MICROSECOND),
        "bw(mb/s)" => ("bandwidth", MEGABYTE),
        _ => return None,
    };
    Some(ColumnMetric { name: format!("{metric}_{percentile}").into(), factor })
}

/// Reads a row label such as `shmem_longlong_fadd`.
pub fn atomic_row(label: &str) -> Option<AtomicRow<'_>> {
    let (integer_type, op) = label.strip_prefix("shmem_")?.split_once('_')?;
    let size = match integer_type {
        "int" => "4",
        "longlong" => "8",
        _ => return None,
    };
    let op = match op {
        "fadd" => "fetch_add",
        "finc" => "fetch_inc",
        "cswap" => "compare_swap",
        other => other,
    };
    Some(AtomicRow { size, op })
}
