//! These tests check the rows, columns and heading of the default table.

use super::Table;
use crate::axes::{SIZE, Shown};
use crate::measure::overlap::Overlap;
use crate::{Axis, Backend, Case, Column, Params, Request};
use itertools::Itertools;
use results::{
    Better, CaseRecord, CaseStatus, Environment, MetricName, RankRecord, Unit, Verified,
};
use std::sync::Arc;

const DEPTH: Axis<u64> = Axis::numbers("depth", "").default(64);

/// Makes a case for each value of `axis`, with `DEPTH` at `depth`.
fn cases(axis: &Axis<u64>, values: &[u64], depth: u64, is_verbose: bool) -> Vec<Case> {
    let mut request = Request::default();
    request.job.backend = Backend::named("test");
    request.options.verbose = is_verbose;
    let blank = Params::blank(["depth", "size"].into_iter(), Arc::new(request));
    let params = blank.with(&DEPTH, Some(depth));
    let case = |&value| Case::new("test/overlap", params.with(axis, Some(value)), Overlap);
    values.iter().map(case).collect()
}

fn two_ranks_on_one_host() -> Environment {
    Environment {
        library: Some("Test MPI".to_owned()),
        distance: Some("same-cache".to_owned()),
        ranks: vec![RankRecord::default(); 2].into(),
        ..Environment::default()
    }
}

fn measured(case: &Case, transport: &str) -> CaseRecord {
    let mut record = case.blank_records().remove(0);
    record.status = CaseStatus::Ok;
    record.verified = Verified::Passed;
    record.details.insert("transport".to_owned(), transport.into());
    let metric = results::stats::summarise([0.5], Unit::Fraction, Better::Higher);
    record.metrics.insert(record.headline.clone(), metric.clone());
    record.metrics.insert(MetricName::BothTime, metric);
    let workers = (0..2).map(
        |thread| serde_json::json!({ "rank": 0, "thread": thread, "metrics": record.metrics }),
    );
    record.workers = serde_json::from_value(workers.collect()).unwrap();
    record
}

/// Prints the cases, each as if it had used the transport with the same index.
fn print(
    cases: &[Case],
    transports: &[&str],
    environment: &Environment,
    max_width: Option<usize>,
) -> String {
    let mut table = Table::with_max_width(cases, environment, max_width);
    let mut text = String::new();
    for (index, case) in cases.iter().enumerate() {
        table.begin_case(index);
        text += &table.row(&measured(case, transports[index]), &[]);
    }
    text
}

fn print_two(cases: &[Case], max_width: Option<usize>) -> String {
    print(cases, &["osc/sm"; 2], &two_ranks_on_one_host(), max_width)
}

/// Returns the line of column names and the lines below it.
fn body(text: &str) -> Vec<&str> {
    text.split_once("\n\n").unwrap().1.lines().collect()
}

#[test]
fn each_case_has_one_line_whatever_the_width() {
    let cases = cases(&SIZE, &[8, 4096], 64, false);
    let piped = print_two(&cases, None);
    assert_eq!(body(&piped).len(), 3, "{piped}");
    assert!(piped.contains("total") && piped.contains(" 4 KiB "), "{piped}");
    assert!(!piped.contains("too narrow"), "{piped}");

    let narrow = print_two(&cases, Some(60));
    assert_eq!(body(&narrow).len(), 3, "{narrow}");
    assert!(narrow.lines().all(|line| super::terminal::width(line) <= 60), "{narrow}");
    assert!(narrow.contains("too narrow"), "{narrow}");
}

#[test]
fn verbose_adds_threads_secondary_values_and_default_settings() {
    let cases = cases(&SIZE, &[8, 16], 64, true);
    let piped = print_two(&cases, None);
    for expected in ["rank 0 thread 1: 50.0 %", "samples", "depth=64"] {
        assert!(piped.contains(expected), "{piped}");
    }
    assert!(print_two(&cases, Some(60)).contains("total 50.0 %"));
}

#[test]
fn the_title_has_a_setting_only_if_it_was_changed() {
    let title = |depth| {
        let text = print_two(&cases(&SIZE, &[4096], depth, false), None);
        text.lines().next().unwrap().split_once("  ").unwrap().1.to_owned()
    };
    assert_eq!(title(64), "size=4KiB");
    assert_eq!(title(2), "depth=2 size=4KiB");
    assert_eq!(title(32 << 20), "depth=32M size=4KiB");
}

#[test]
fn no_two_columns_share_a_name() {
    for heading in ["data", "transfer alone", "overlap", "95% interval", "samples", "page size"] {
        let axis = SIZE.column(heading, Shown::WhereItVaries, true);
        let mut cases = cases(&axis, &[8, 16], 64, true);
        cases[0].columns =
            &[Column::Bytes("page_size"), Column::Detail("page_size"), Column::Detail("data")];
        let text = print_two(&cases, None);
        let names = body(&text)[0].split("  ").map(str::trim).filter(|name| !name.is_empty());
        let names = names.collect_vec();
        assert_eq!(names.len(), 13, "{text}");
        assert!(names.iter().all_unique(), "{text}");
    }
}

#[test]
fn the_heading_tells_tcp_from_shared_memory() {
    let cases = cases(&SIZE, &[8], 64, false);
    let mut environment = two_ranks_on_one_host();
    let shared = print(&cases, &["osc/sm"], &environment, None);
    assert!(shared.contains("same host (same-cache); transport osc/sm (shared memory)\n"));

    environment.variables.insert("UCX_TLS".to_owned(), "tcp".to_owned());
    environment.variables.insert("OMP_NUM_THREADS".to_owned(), "1".to_owned());
    let tcp = print(&cases, &["osc/ucx"], &environment, None);
    assert!(tcp.contains("same host (same-cache); transport osc/ucx; UCX_TLS=tcp\n"), "{tcp}");
    assert!(!tcp.contains("no network"), "{tcp}");
}

#[test]
fn a_row_names_its_transport_if_the_heading_has_another() {
    let cases = cases(&SIZE, &[8, 16], 64, false);
    let text = print(&cases, &["osc/sm", "osc/rdma"], &two_ranks_on_one_host(), None);
    let lines = body(&text);
    assert!(!lines[1].contains("via") && lines[2].ends_with("  via osc/rdma"), "{text}");
}
