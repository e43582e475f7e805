//! Cases whose names say too little or too much, in real files of release 34a6dc4.

use super::*;

const SINGLE: &str = "gups/hpcc/backend:cpu/mode:single/threads:1/data:4096";
const SIGNAL: &str = "gin/bw/backend:host/op:signal/ctas:1/threads:1/in_process:true";

/// Also has `bench`: `sh bench FILE --output COPY` stands in for a benchmark.
fn with_released_files() -> Desk {
    let desk = Desk::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../results/tests/fixtures/34a6dc4");
    for (name, file) in [
        ("two", "gups-hpcc-2-ranks"),
        ("four", "gups-hpcc-4-ranks"),
        ("rows", "gin-bw-signal-classic"),
        ("rowless", "gin-bw-signal-table"),
    ] {
        desk.write(
            &format!("{name}.json"),
            std::fs::read(format!("{folder}/{file}.json")).unwrap(),
        );
    }
    desk.write("bench", r#"cp "$1" "$3""#);
    desk
}

fn load(desk: &Desk, name: &str) -> Results {
    read(&desk.path(name)).unwrap()
}

/// Another launch like the one in `name`, with each figure multiplied by `factor`.
fn relaunch(desk: &Desk, name: &str, factor: f64) -> Results {
    let mut launch = load(desk, name);
    let metrics = launch.cases.iter_mut().flat_map(|case| case.metrics.values_mut());
    metrics.for_each(|metric| metric.value *= factor);
    launch
}

fn compared(desk: &Desk, sides: &str) -> serde_json::Value {
    json(&desk.run(&format!("compare {sides} --threshold 20 --format json")).success())
}

/// Each case's name and its numbers of old and new launches.
fn launches(comparison: &serde_json::Value) -> Vec<(&str, u64, u64)> {
    let cases = comparison["cases"].as_array().unwrap().iter();
    let count = |case: &serde_json::Value, key| case[key].as_u64().unwrap();
    cases
        .map(|it| {
            (it["name"].as_str().unwrap(), count(it, "old_launches"), count(it, "new_launches"))
        })
        .collect()
}

#[test]
fn hpcc_on_other_numbers_of_ranks_is_not_compared_and_the_message_says_why() {
    let desk = with_released_files();
    assert_eq!(verdicts(&compared(&desk, "two.json four.json")), ["missing"; 6]);
    desk.run("compare two.json four.json --threshold 5 --fail-on-regression")
        .expect_status(2)
        .expect_stderr("equal numbers of ranks, and has 2 in old but 4 in new");
    desk.run("ab 'sh bench two.json' 'sh bench four.json'")
        .expect_status(2)
        .expect_stderr("no case in common: gups/hpcc compares only on equal numbers of ranks");
}

#[test]
fn hpcc_without_the_ranks_parameter_matches_hpcc_with_it() {
    let desk = with_released_files();
    let mut newer = relaunch(&desk, "two.json", 0.5);
    for case in &mut newer.cases {
        case.params.insert("ranks".into(), Value::Count(2));
    }
    desk.save("newer.json", &newer);
    let answer = compared(&desk, "two.json newer.json");
    assert_eq!(verdicts(&answer), ["slower"; 3]);
    assert_eq!(launches(&answer)[0], (SINGLE, 1, 1));
    assert_eq!(verdicts(&compared(&desk, "four.json newer.json")), ["missing"; 6]);
}

#[test]
fn hpcc_on_other_numbers_of_ranks_is_never_pooled() {
    let desk = with_released_files();
    desk.write("both/two.json", desk.read("two.json"));
    desk.write("both/four.json", desk.read("four.json"));
    let [two, four] = [2, 4].map(|ranks| format!("{SINGLE}/ranks:{ranks}"));
    let answer = compared(&desk, "both two.json");
    assert_eq!([launches(&answer)[0], launches(&answer)[3]], [(&*two, 1, 1), (&*four, 1, 0)]);

    let tracked = json(&desk.run("export both --format bencher").success());
    desk.run("report both").success();
    for (name, file) in [(two, "two.json"), (four, "four.json")] {
        let rate = load(&desk, file).cases[0].value(MetricName::UpdateRate);
        assert_eq!(tracked[&name]["throughput"]["value"].as_f64(), rate);
        assert!(desk.read("report.html").contains(&format!("<td>{name}</td>")));
    }
}

#[test]
fn a_curve_does_not_join_tables_from_other_numbers_of_ranks() {
    let desk = Desk::new();
    for (ranks, tables) in [(2, [1024, 2048]), (4, [2048, 4096])] {
        let mut results = launch(tables.map(|data| case(&format!("gups/hpcc/data:{data}"), 1e8)));
        results.environment.ranks.resize(ranks, RankRecord::default());
        desk.save(&format!("runs/{ranks}.json"), &results);
    }
    desk.run("report runs").success();
    let page = desk.read("report.html");
    let legend = page.split("class=\"legend\"").nth(1).unwrap().split("</ul>").next().unwrap();
    assert_eq!(legend.matches("<li ").count(), 2, "{legend}");
    assert!(legend.contains(">2 ranks<") && legend.contains(">4 ranks<"), "{legend}");
}

#[test]
fn a_files_rows_are_one_launch_of_the_case_without_a_row() {
    let desk = with_released_files();
    for (sides, side) in [("rows.json rowless.json", "old"), ("rowless.json rows.json", "new")] {
        let answer = compared(&desk, sides);
        assert_eq!(launches(&answer), [(SIGNAL, 1, 1)]);
        let median_row = 33_271_945.979;
        assert!((answer["cases"][0][side].as_f64().unwrap() - median_row).abs() < 1.0, "{answer}");
    }
    desk.save("mixed/1.json", &relaunch(&desk, "rows.json", 1.01));
    desk.save("mixed/2.json", &relaunch(&desk, "rowless.json", 1.02));
    desk.save("mixed/3.json", &relaunch(&desk, "rows.json", 1.03));
    assert_eq!(launches(&compared(&desk, "mixed rowless.json")), [(SIGNAL, 3, 1)]);
}

#[test]
fn rows_that_both_sides_have_stay_apart() {
    let desk = with_released_files();
    let rows = load(&desk, "rows.json").cases;
    let expected: Vec<_> = rows.iter().map(|row| (row.name.as_str(), 1, 1)).collect();
    assert_eq!(launches(&compared(&desk, "rows.json rows.json")), expected);
}

#[test]
fn a_failed_row_fails_the_case_without_a_row() {
    let desk = with_released_files();
    let mut failed = load(&desk, "rows.json");
    failed.cases[1].status = CaseStatus::Failed;
    desk.save("failed.json", &failed);
    assert_eq!(verdicts(&compared(&desk, "rowless.json failed.json")), ["failed"]);
}

#[test]
fn ab_takes_one_pair_a_round_from_rows() {
    let desk = with_released_files();
    desk.save("slow.json", &relaunch(&desk, "rows.json", 0.25));
    let outcome = desk.run("ab 'sh bench rowless.json' 'sh bench slow.json' --format json");
    let answer = json(&outcome.success());
    assert_eq!((verdicts(&answer), launches(&answer)), (vec!["slower"], vec![(SIGNAL, 9, 9)]));
}
