//! Tests how cases are matched when their names are not enough, on real files of release 34a6dc4.

use super::*;

const SINGLE: &str = "gups/hpcc/backend:cpu/mode:single/threads:1/data:4096";
const SIGNAL: &str = "gin/bw/backend:host/op:signal/ctas:1/threads:1/in_process:true";

/// Also has `bench`: `sh bench FILE --output COPY` stands in for a benchmark.
fn with_released_files() -> TestFolder {
    let test_folder = TestFolder::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../results/tests/fixtures/34a6dc4");
    for (name, file) in [
        ("two", "gups-hpcc-2-ranks"),
        ("four", "gups-hpcc-4-ranks"),
        ("rows", "gin-bw-signal-classic"),
        ("rowless", "gin-bw-signal-table"),
    ] {
        test_folder.write(
            &format!("{name}.json"),
            std::fs::read(format!("{folder}/{file}.json")).unwrap(),
        );
    }
    test_folder.write("bench", r#"cp "$1" "$3""#);
    test_folder
}

fn load(test_folder: &TestFolder, name: &str) -> Results {
    read(&test_folder.path(name)).unwrap()
}

/// Another launch like the one in `name`, with each value multiplied by `factor`.
fn relaunch(test_folder: &TestFolder, name: &str, factor: f64) -> Results {
    let mut launch = load(test_folder, name);
    let metrics = launch.cases.iter_mut().flat_map(|case| case.metrics.values_mut());
    metrics.for_each(|metric| metric.value *= factor);
    launch
}

fn compared(test_folder: &TestFolder, sides: &str) -> serde_json::Value {
    json(&test_folder.run(&format!("compare {sides} --threshold 20 --format json")).success())
}

/// Each case's name and its numbers of old and new launches.
fn launches(comparison: &serde_json::Value) -> Vec<(&str, u64, u64)> {
    let cases = comparison["cases"].as_array().unwrap().iter();
    let count = |case: &serde_json::Value, key| case[key].as_u64().unwrap();
    cases
        .map(|case| {
            (
                case["name"].as_str().unwrap(),
                count(case, "old_launches"),
                count(case, "new_launches"),
            )
        })
        .collect()
}

#[test]
fn hpcc_on_other_numbers_of_ranks_is_not_compared_and_the_message_says_why() {
    let test_folder = with_released_files();
    assert_eq!(verdicts(&compared(&test_folder, "two.json four.json")), ["missing"; 6]);
    test_folder
        .run("compare two.json four.json --threshold 5 --fail-on-regression")
        .expect_status(2)
        .expect_stderr("equal numbers of ranks, and has 2 in old but 4 in new");
    test_folder
        .run("ab 'sh bench two.json' 'sh bench four.json'")
        .expect_status(2)
        .expect_stderr("no case in common: gups/hpcc compares only on equal numbers of ranks");
}

#[test]
fn hpcc_without_the_ranks_parameter_matches_hpcc_with_it() {
    let test_folder = with_released_files();
    let mut newer = relaunch(&test_folder, "two.json", 0.5);
    for case in &mut newer.cases {
        case.params.insert("ranks".into(), Value::Count(2));
    }
    test_folder.save("newer.json", &newer);
    let answer = compared(&test_folder, "two.json newer.json");
    assert_eq!(verdicts(&answer), ["slower"; 3]);
    assert_eq!(launches(&answer)[0], (SINGLE, 1, 1));
    assert_eq!(verdicts(&compared(&test_folder, "four.json newer.json")), ["missing"; 6]);
}

#[test]
fn hpcc_on_other_numbers_of_ranks_is_never_pooled() {
    let test_folder = with_released_files();
    test_folder.write("both/two.json", test_folder.read("two.json"));
    test_folder.write("both/four.json", test_folder.read("four.json"));
    let [two, four] = [2, 4].map(|ranks| format!("{SINGLE}/ranks:{ranks}"));
    let answer = compared(&test_folder, "both two.json");
    assert_eq!([launches(&answer)[0], launches(&answer)[3]], [(&*two, 1, 1), (&*four, 1, 0)]);

    let tracked = json(&test_folder.run("export both --format bencher").success());
    test_folder.run("report both").success();
    for (name, file) in [(two, "two.json"), (four, "four.json")] {
        let rate = load(&test_folder, file).cases[0].value(MetricName::UpdateRate);
        assert_eq!(tracked[&name]["throughput"]["value"].as_f64(), rate);
        assert!(test_folder.read("report.html").contains(&format!("<td>{name}</td>")));
    }
}

#[test]
fn a_curve_does_not_join_tables_from_other_numbers_of_ranks() {
    let test_folder = TestFolder::new();
    for (ranks, tables) in [(2, [1024, 2048]), (4, [2048, 4096])] {
        let mut results = launch(tables.map(|data| case(&format!("gups/hpcc/data:{data}"), 1e8)));
        results.environment.ranks.resize(ranks, RankRecord::default());
        test_folder.save(&format!("runs/{ranks}.json"), &results);
    }
    test_folder.run("report runs").success();
    let page = test_folder.read("report.html");
    let legend = page.split("class=\"legend\"").nth(1).unwrap().split("</ul>").next().unwrap();
    assert_eq!(legend.matches("<li ").count(), 2, "{legend}");
    assert!(legend.contains(">2 ranks<") && legend.contains(">4 ranks<"), "{legend}");
}

#[test]
fn a_files_rows_are_one_launch_of_the_case_without_a_row() {
    let test_folder = with_released_files();
    for (sides, side) in [("rows.json rowless.json", "old"), ("rowless.json rows.json", "new")] {
        let answer = compared(&test_folder, sides);
        assert_eq!(launches(&answer), [(SIGNAL, 1, 1)]);
        let median_row = 33_271_945.979;
        assert!((answer["cases"][0][side].as_f64().unwrap() - median_row).abs() < 1.0, "{answer}");
    }
    test_folder.save("mixed/1.json", &relaunch(&test_folder, "rows.json", 1.01));
    test_folder.save("mixed/2.json", &relaunch(&test_folder, "rowless.json", 1.02));
    test_folder.save("mixed/3.json", &relaunch(&test_folder, "rows.json", 1.03));
    assert_eq!(launches(&compared(&test_folder, "mixed rowless.json")), [(SIGNAL, 3, 1)]);
}

#[test]
fn rows_that_both_sides_have_stay_apart() {
    let test_folder = with_released_files();
    let rows = load(&test_folder, "rows.json").cases;
    let expected: Vec<_> = rows.iter().map(|row| (row.name.as_str(), 1, 1)).collect();
    assert_eq!(launches(&compared(&test_folder, "rows.json rows.json")), expected);
}

#[test]
fn a_failed_row_fails_the_case_without_a_row() {
    let test_folder = with_released_files();
    let mut failed = load(&test_folder, "rows.json");
    failed.cases[1].status = CaseStatus::Failed;
    test_folder.save("failed.json", &failed);
    assert_eq!(verdicts(&compared(&test_folder, "rowless.json failed.json")), ["failed"]);
}

#[test]
fn ab_takes_one_pair_a_round_from_rows() {
    let test_folder = with_released_files();
    test_folder.save("slow.json", &relaunch(&test_folder, "rows.json", 0.25));
    let outcome = test_folder.run("ab 'sh bench rowless.json' 'sh bench slow.json' --format json");
    let answer = json(&outcome.success());
    assert_eq!((verdicts(&answer), launches(&answer)), (vec!["slower"], vec![(SIGNAL, 9, 9)]));
}
