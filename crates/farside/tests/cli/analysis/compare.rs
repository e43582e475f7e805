//! Tests the verdicts, exit statuses and formats of `farside compare`.

use super::*;

/// One case of each outcome, after an upgrade.
fn upgrade(launches: u64) -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder.save_launches("old", launches, |noise| {
        launch([
            case(RATE, 30e6 * noise),
            case(LATENCY, 2e-6 * noise),
            case("mpi-rma/bw/size:4096", 5e9 * noise),
            case(OVERLAP, noise - 1.0),
            case("mpi-rma/rate/op:cas/size:8", 1e6 * noise),
        ])
    });
    test_folder.save_launches("new", launches, |noise| {
        let mut results = launch([
            case(RATE, 24e6 * noise),
            case(LATENCY, 1e-6 * noise),
            case("mpi-rma/bw/size:4096", 5e9 * noise),
            case(OVERLAP, noise - 0.6),
            unmeasured("mpi-rma/rate/op:cas/size:8", CaseStatus::Skipped, "no atomics"),
        ]);
        results.environment.library = Some("Open MPI v5.0.11".into());
        results.environment.variables.insert("UCX_TLS".into(), "tcp|self".into());
        results.command = ["bench", "--output", &noise.to_string()].map(Into::into).into();
        results
    });
    test_folder
}

#[test]
fn five_launches_give_verdicts_intervals_and_the_differences() {
    let answer = json(&upgrade(5).run("compare old new --format json").success());
    assert_eq!(verdicts(&answer), ["slower", "faster", "no-clear-change", "faster", "missing"]);
    let number = |case: usize, key: &str| answer["cases"][case][key].as_f64().unwrap();
    assert!((number(0, "ratio") - 0.8).abs() < 0.04);
    assert!(number(0, "low") < 0.8 && 0.8 < number(0, "high") && number(0, "high") < 1.0);
    assert!((number(3, "difference") - 0.4).abs() < 0.04 && answer["cases"][3]["ratio"].is_null());
    assert_eq!(answer["cases"][4]["reason"], "in new, skipped: no atomics");
    let settings =
        answer["differences"].as_array().unwrap().iter().map(|difference| &difference["setting"]);
    assert_eq!(settings.collect::<Vec<_>>(), ["UCX_TLS", "library"]);
}

#[test]
fn a_regression_gives_status_5_only_when_asked() {
    let test_folder = upgrade(5);
    test_folder
        .run("compare old new")
        .success()
        .expect_stdout("1 slower, 2 faster, 1 no clear change");
    let gated = test_folder.run("compare old new --fail-on-regression").expect_status(5);
    assert_eq!(gated.errors(), [format!("Error: 1 case regressed: {RATE}")]);
    test_folder
        .run("compare old new --fail-on-regression --threshold 30")
        .success()
        .expect_stderr("1 case could not be judged");
    test_folder.run("compare old old --fail-on-regression").success();
}

#[test]
fn too_few_launches_call_no_winner_without_a_threshold() {
    for launches in [1, 4] {
        let test_folder = upgrade(launches);
        let answer = json(&test_folder.run("compare old new --format json").success());
        assert_eq!(verdicts(&answer)[..4], ["no-verdict"; 4]);
        assert!(answer["cases"][0]["ratio"].is_f64() && answer["cases"][0]["low"].is_null());
        test_folder
            .run("compare old new --fail-on-regression")
            .expect_status(2)
            .expect_stderr("5 a side are needed");
        let gated =
            test_folder.run("compare old new --threshold 10% --fail-on-regression --format json");
        let answer = json(&gated.expect_status(5));
        assert_eq!(verdicts(&answer)[..4], ["slower", "faster", "no-clear-change", "faster"]);
    }
}

#[test]
fn markdown_keeps_its_columns() {
    upgrade(5)
        .run("compare old new --format markdown")
        .expect_stdout(
            "| Case | old | new | new/old | 99% interval | Verdict |\n|---|--:|--:|--:|---|---|\n",
        )
        .expect_stdout(r"| UCX\_TLS | (none) | tcp\|self |");
}

#[test]
fn a_case_that_newly_fails_in_one_launch_is_a_regression() {
    let test_folder = TestFolder::new();
    for side in ["old", "new"] {
        test_folder.save_launches(side, 5, |noise| launch([case(RATE, noise)]));
    }
    test_folder
        .save("new/6.json", &launch([unmeasured(RATE, CaseStatus::Failed, "byte 3 is wrong")]));
    test_folder
        .run("compare old new --fail-on-regression")
        .expect_status(5)
        .expect_stdout("failed (byte 3 is wrong)");
}

#[test]
fn files_of_different_benchmarks_are_not_launches_of_each_other() {
    let test_folder = TestFolder::new();
    test_folder.save("suite/rate.json", &launch([case(RATE, 1.0)]));
    test_folder.save("suite/latency.json", &launch([case(LATENCY, 1.0)]));
    let answer = json(&test_folder.run("compare suite suite --format json").success());
    assert_eq!(answer["old"]["launches"]["mpi-rma-bench"], 1);
}

#[test]
fn copies_of_one_launch_are_no_evidence() {
    let test_folder = TestFolder::new();
    test_folder.save_launches("old", 5, |_| launch([case(RATE, 100.0)]));
    test_folder.save_launches("new", 5, |_| launch([case(RATE, 99.0)]));
    test_folder
        .run("compare old new --fail-on-regression")
        .expect_status(2)
        .expect_stderr("is a copy of");
}

#[test]
fn nothing_in_common_does_not_pass_a_gate() {
    let test_folder = TestFolder::new();
    test_folder.save("old.json", &launch([case(RATE, 1.0), case(LATENCY, 0.0)]));
    test_folder.save("new.json", &launch([case(OVERLAP, 1.0), case(LATENCY, 1.0)]));
    test_folder
        .run("compare old.json new.json --threshold 5 --fail-on-regression")
        .expect_status(2)
        .expect_stdout("missing (not in new)")
        .expect_stdout("missing (not in old)")
        .expect_stdout("no verdict (in old, untrusted:")
        .expect_stderr("cannot be trusted");
    test_folder.save("other.json", &launch([case(OVERLAP, 1.0)]));
    test_folder
        .run("compare old.json other.json --threshold 5 --fail-on-regression")
        .expect_status(2)
        .expect_stderr("no case was measured on both sides");
}

#[test]
fn a_piped_table_has_one_line_for_each_case_however_long_its_name() {
    let name = format!("mpi-rma/latency/op:put/{}/size:8", ["parameter:value"; 10].join("/"));
    let test_folder = TestFolder::new();
    test_folder.save_launches("old", 5, |noise| launch([case(&name, 1e-6 * noise)]));
    test_folder.save_launches("new", 5, |noise| launch([case(&name, 3e-6 * noise)]));
    let stdout = test_folder.run("compare old new").success().stdout;
    let row = stdout.lines().find(|line| line.starts_with(&name));
    assert!(row.is_some_and(|row| row.ends_with("  slower")), "{stdout}");
}
