//! Tests that `farside export` writes the formats that spreadsheets and trackers expect.

use super::*;
use serde_json::json;

fn three_launches() -> TestFolder {
    let test_folder = TestFolder::new();
    for (index, factor) in [1.0, 4.0, 2.0].into_iter().enumerate() {
        let skipped = unmeasured(OVERLAP, CaseStatus::Skipped, "no <b>|</b>");
        let mut results = launch([case(RATE, 1e7 * factor), case(LATENCY, 0.25 * factor), skipped]);
        results.label = Some("=1+1".into());
        test_folder.save(&format!("runs/{index}.json"), &results);
    }
    test_folder
}

#[test]
fn csv_has_a_row_for_each_launch_and_case() {
    let test_folder = three_launches();
    test_folder.run("export runs --output all.csv").success();
    let csv = test_folder.read("all.csv");
    assert_eq!(csv.lines().count(), 1 + 3 * 3);
    assert!(
        csv.contains(&format!("\n{RATE},message_rate,40000000,")) && csv.contains(",'=1+1"),
        "{csv}"
    );
}

#[test]
fn markdown_pools_a_folder_and_keeps_text_as_text() {
    let test_folder = three_launches();
    test_folder.run("export runs --output all.md").success();
    let markdown = test_folder.read("all.md");
    assert!(
        markdown.contains(&format!("| {RATE} | 20.0 M/s | 10.0 to 40.0 | passed |")),
        "{markdown}"
    );
    assert!(markdown.contains(r"| skipped |  |  | no \<b\>\|\</b\> |"), "{markdown}");
}

#[test]
fn bencher_gets_nanoseconds_and_operations_a_second() {
    let expected = json!({
        RATE: {"throughput": {"value": 2e7, "lower_value": 1e7, "upper_value": 4e7}},
        LATENCY: {"latency": {"value": 5e8, "lower_value": 2.5e8, "upper_value": 1e9}},
    });
    assert_eq!(json(&three_launches().run("export runs --format bencher").success()), expected);
}

#[test]
fn version_1_of_benchers_format_has_the_cases_of_a_benchmark_as_its_variants() {
    let test_folder = TestFolder::new();
    let larger = "mpi-rma/latency/op:put/size:16";
    test_folder
        .save("run.json", &launch([case(LATENCY, 50.0), case(RATE, 50.0), case(larger, 100.0)]));
    let expected = json!({
        "mpi-rma/latency": [
            {
                "parameters": {"op": "put", "size": 8},
                "measures": {"latency": {"value": 50e9, "lower_value": 49e9, "upper_value": 51e9}},
            },
            {
                "parameters": {"op": "put", "size": 16},
                "measures": {"latency": {"value": 100e9, "lower_value": 98e9, "upper_value": 102e9}},
            },
        ],
        "mpi-rma/rate": [{
            "parameters": {"op": "put", "threads": 1, "size": 8},
            "measures": {"throughput": {"value": 50.0, "lower_value": 49.0, "upper_value": 51.0}},
        }],
    });
    assert_eq!(json(&test_folder.run("export run.json --format bencher-v1").success()), expected);
}

#[test]
fn a_parameter_that_bencher_would_refuse_stays_in_the_benchmarks_name() {
    let test_folder = TestFolder::new();
    let long_value = format!("rate/shape:{}", "x".repeat(65));
    let names = ["rate/a:1/b:1/c:1/d:1/e:1/f:1/g:1/h:1/i:1", &format!("{long_value}/size:8")];
    test_folder.save("run.json", &launch(names.map(|name| case(name, 1.0))));
    let exported = json(&test_folder.run("export run.json --format bencher-v1").success());
    assert_eq!(exported["rate/i:1"][0]["parameters"].as_object().unwrap().len(), 8);
    assert_eq!(exported[&long_value][0]["parameters"], json!({"size": 8}));
}

#[test]
fn github_action_benchmark_gets_one_direction_a_file() {
    let test_folder = three_launches();
    let export = |more| test_folder.run(&format!("export --format github-action-benchmark {more}"));
    export("runs").expect_status(2).expect_stderr("--better higher");
    for (more, name, unit, value) in
        [("runs --better higher", RATE, "M/s", 20.0), ("runs --better lower", LATENCY, "us", 5e5)]
    {
        let entries = json(&export(more).success());
        let [entry] = &entries.as_array().unwrap()[..] else { panic!("{entries}") };
        assert_eq!(
            [&entry["name"], &entry["unit"], &entry["value"]],
            [&json!(name), &json!(unit), &json!(value)]
        );
        assert!(entry["range"].is_string() && entry["extra"].is_string());
    }
    test_folder.save("rate.json", &launch([case(RATE, 1.0)]));
    export("rate.json").success();
    export("rate.json --better lower").expect_status(2).expect_stderr("leaves no case");
}

#[test]
fn a_tracker_never_gets_two_libraries_as_one_value() {
    let test_folder = TestFolder::new();
    let mut results = launch([case(RATE, 1.0)]);
    test_folder.save("runs/a.json", &results);
    results.environment.library = Some("MPICH 4.0.2".into());
    test_folder.save("runs/b.json", &results);
    test_folder
        .run("export runs --format bencher")
        .expect_status(2)
        .expect_stderr("runs (Open MPI v4.1.4) and runs (MPICH 4.0.2) have the same cases");
}

#[test]
fn the_markdown_of_a_check_counts_the_passed_cases_and_lists_the_permitted_limits() {
    let passed = |name: &str| CaseRecord {
        verified: Verified::Passed,
        reason: None,
        ..unmeasured(&format!("mpi-rma/check/op:{name}"), CaseStatus::Ok, "")
    };
    let mut cases = ["put", "get", "acc"].map(passed);
    cases[0].details.insert(results::findings::LIMIT.into(), "at most 64 regions".into());
    let findings = Some(vec![super::report::finding("MPI_Rget", false)]);
    let test_folder = TestFolder::new();
    test_folder.save("check.json", &Results { findings, ..launch(cases) });
    let outcome = test_folder.run("export check.json --format markdown").success();
    outcome.expect_stdout("1 finding; 3 cases passed.").expect_stdout("- at most 64 regions");
}
