//! `farside accept` passes only what was measured, on every host that a contract concerns.

use super::*;
use serde_json::json;

const PUT: &str = "mpi-rma/latency/op:put/sync:flush/threads:1/size:8";
const GET: &str = "mpi-rma/latency/op:get/sync:flush/threads:1/size:8";

fn with_limit(case: &str, more: &str) -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder.write("limits.toml", format!("[[limit]]\ncase = '{case}'\nmax = '2 us'\n{more}"));
    test_folder
}

fn accept(test_folder: &TestFolder, more: &str) -> (serde_json::Value, String) {
    let command = format!("accept limits.toml results {more}");
    let answer = json(&test_folder.run(&format!("{command} --format json")));
    let status = if answer["verdict"] == "passed" { 0 } else { 5 };
    (answer, unwrapped(&test_folder.run(&command).expect_status(status).stdout))
}

#[track_caller]
fn assert_verdict(test_folder: &TestFolder, more: &str, verdict: &str, words: &str) {
    let (answer, text) = accept(test_folder, more);
    assert!(answer["verdict"] == verdict && text.contains(words), "{text}");
}

#[test]
fn a_pair_that_lacks_a_case_is_named_however_it_came_to_lack_it() {
    let only_put = || launch_on_pair(7, [case(PUT, 1e-6)]);
    let hung = || Results { complete: false, ..only_put() };
    let with_failed_put = launch_on_pair(7, [unmeasured(PUT, CaseStatus::Failed, "it hung")]);
    for seventh in [
        hung(),
        Results { not_reached: Some(vec![GET.into()]), ..hung() },
        Results { complete: false, ..with_failed_put },
        Results { complete: false, ..launch_on_pair(7, []) },
        only_put(),
    ] {
        for pattern in ["*op:get*", GET] {
            let test_folder = with_limit(pattern, "");
            for pair in 0..10 {
                let results = launch_on_pair(pair, [case(PUT, 1e-6), case(GET, 1e-6)]);
                test_folder.save(&format!("results/{pair}.json"), &results);
            }
            assert_verdict(&test_folder, "", "passed", "Every result crossed a network");
            test_folder.save("results/7.json", &seventh);
            assert_verdict(&test_folder, "", "undecided", "on n14, n15");
        }
    }
}

#[test]
fn a_pair_that_lacks_the_metric_is_named() {
    let test_folder = with_limit("*", "metric = 'p99'");
    let mut with_tails = case(PUT, 1e-6);
    let p99 = with_tails.headline_metric().unwrap().clone();
    with_tails.metrics.insert(MetricName::LatencyP99, p99);
    test_folder.save("results/0.json", &launch_on_pair(0, [with_tails, case(RATE, 1e6)]));
    assert_verdict(&test_folder, "", "passed", "No limit covers 1 case");
    test_folder.save("results/1.json", &launch_on_pair(1, [case(PUT, 1e-6), case(RATE, 1e6)]));
    assert_verdict(&test_folder, "", "undecided", "on n2, n3");
}

#[test]
fn a_run_that_was_cut_short_does_not_block_a_limit_on_another_benchmark() {
    let test_folder = with_limit("mpi-rma/latency/*", "");
    test_folder.save("results/latency.json", &launch([case(PUT, 1e-6)]));
    test_folder
        .save("results/rate.json", &Results { complete: false, ..launch([case(RATE, 1e6)]) });
    assert_verdict(&test_folder, "", "passed", "rate.json is from a run that did not complete");
}

#[test]
fn wrong_data_anywhere_blocks_acceptance() {
    let wrong_case = CaseRecord {
        verified: Verified::Failed,
        ..unmeasured(RATE, CaseStatus::Failed, "wrong data on rank 1: byte 3")
    };
    let error = Some("the library's gather delivered wrong data at start-up".to_owned());
    for wrong in [launch([wrong_case]), Results { error, ..launch([case(RATE, 1e6)]) }] {
        let test_folder = with_limit(PUT, "");
        test_folder.save("results/good.json", &launch([case(PUT, 1e-6)]));
        test_folder.save("results/deeper/wrong.json", &Results { complete: false, ..wrong });
        assert_verdict(&test_folder, "--output a.xml", "failed", "Not accepted: data was wrong");
        assert!(test_folder.read("a.xml").contains(r#"failures="1""#));
    }
}

#[test]
fn each_link_of_a_compact_round_is_judged_and_compared() {
    let test_folder = with_limit("mpi-rma/links/measure:latency/*", "");
    let links = |noise: f64, slowest: f64| {
        let mut round = case("mpi-rma/links/measure:latency/round:0/size:8", 1e-6 * noise);
        let link = |a: usize, value: f64| LinkResult::new([a, a + 1], value * noise, value * noise);
        round.links = vec![link(0, 1e-6), link(2, slowest), link(4, 1e-6)];
        launch_on(&["a", "b", "c", "d", "e", "f"], [round])
    };
    test_folder.save_launches("good", 5, |noise| links(noise, 1.2e-6));
    test_folder.save_launches("results", 5, |noise| links(noise, 9e-6));
    test_folder.run("accept limits.toml good").success();
    assert_verdict(&test_folder, "", "failed", "measure:latency/a:2/b:3/size:8 on c, d");
    test_folder.run("accept --derive derived.toml good").success();
    test_folder.run("accept derived.toml good").success();
    test_folder
        .run("compare good results --fail-on-regression")
        .expect_status(5)
        .expect_stderr("link:worst [ranks 2 and 3 on c, d]");
}

#[test]
fn a_close_limit_needs_several_launches_and_copies_do_not_count() {
    for value in [1.9e-6, 2.2e-6] {
        let test_folder = with_limit(PUT, "");
        test_folder.save("results/1.json", &launch([case(PUT, value)]));
        assert_verdict(&test_folder, "", "undecided", "too close to decide from one launch");
        for copy in ["copy.json", "2.json", "a/1.json", "b/1.json", "c/1.json"] {
            test_folder.write(
                &format!("results/{copy}"),
                test_folder.read("results/1.json").replace("  ", "\t"),
            );
        }
        assert_verdict(&test_folder, "", "undecided", "within one launch");
        test_folder.save_launches("results/more", 4, |noise| launch([case(PUT, value * noise)]));
        assert_eq!(
            accept(&test_folder, "").0["verdict"],
            if value < 2e-6 { "passed" } else { "failed" }
        );
    }
}

#[test]
fn a_copy_from_before_the_run_ended_is_no_further_launch() {
    let test_folder = with_limit("*", "");
    test_folder.save("results/a.json", &Results { complete: false, ..launch([case(PUT, 1e-6)]) });
    test_folder.save("results/b.json", &launch([case(PUT, 1e-6), case(GET, 1e-6)]));
    let (answer, _) = accept(&test_folder, "");
    assert_eq!(answer["verdict"], "passed");
    assert_eq!(answer["limits"][0]["cases"][0]["launches"], 1);
}

#[test]
fn a_back_end_that_imitates_gin_counts_only_if_the_limit_names_it() {
    let ping = |backend: &str| CaseRecord {
        backend: backend.into(),
        ..case(&format!("gin/ping/backend:{backend}/latency:1/size:8"), 1e-6)
    };
    for (pattern, backends, verdict, words) in [
        ("gin/ping/*", &["host"][..], "undecided", "name backend:host"),
        ("gin/ping/backend:*", &["peer"], "undecided", "name backend:peer"),
        ("gin/ping/backend:host/*", &["host"], "passed", "No GPU was used"),
        ("gin/ping/*", &["host", "nccl"], "passed", "Back end: nccl."),
    ] {
        let test_folder = with_limit(pattern, "");
        test_folder.save("results/1.json", &launch(backends.iter().map(|backend| ping(backend))));
        assert_verdict(&test_folder, "", verdict, words);
    }
}

#[test]
fn a_pattern_covers_further_parameters_and_uncovered_cases_are_counted() {
    let test_folder = with_limit("mpi-rma/latency/op:put/*size:8", "");
    let created = format!("{PUT}/window_kind:create");
    test_folder
        .save("results/1.json", &launch([case(PUT, 1e-6), case(&created, 9e-6), case(GET, 1e-6)]));
    assert_verdict(&test_folder, "", "failed", "window_kind:create on n1");
    assert_verdict(&test_folder, "", "failed", &format!("No limit covers 1 case: {GET}"));
    assert_eq!(accept(&test_folder, "").0["uncovered"], 1);
}

#[test]
fn every_limit_of_a_csv_file_is_read_or_the_file_is_refused_with_its_line() {
    let test_folder = TestFolder::new();
    test_folder.save("results/1.json", &launch([case(PUT, 1e-6), case(GET, 9e-6)]));
    let run = |text: &str| {
        test_folder.write("limits.csv", text);
        test_folder.run("accept limits.csv results --format json")
    };
    for (text, cause) in [
        ("case,max,notes\n*put*,2 us,\"see 4.2\n*get*,2 us,\n", "line 2 has a quote"),
        ("case,max,notes\n\n*put*,2 us,\"a\n*get*,2 us,\"b\"\n", "line 3 has a quote"),
        ("case;max\r\n*put*;2 us\r\n\"Gets\r\n*get*;2 us\r\n", "line 3 has a quote"),
        ("\"Rack 4\ncase,max\n*get*,2 us\n", "line 1 has a quote"),
        ("*get*,2 us\ncase,max\n*put*,2 us\n", "line 1 has a limit above the heading"),
        ("case,max\n*put*,2 us\n,2 us\n", "line 3 names no case"),
        ("case,min,max (us)\n*get*,0 us,2\n", "the column 'max (us)' cannot be read"),
        ("case,max,network\n*put*,2 us,maybe\n", "line 2: network is 'maybe'"),
    ] {
        run(text).expect_status(2).expect_stderr(cause);
    }
    for text in [
        "case,max,notes\n*put*,2 us,\"two\nlines, see 4.2\"\n*get*,2 us,12\" cable\n",
        "notes,case,max\n#1,*put*,2 us\n#2,*get*,2 us\n",
        "case,max\n*put*,2 us\nmax,case\n2 us,*get*\n#*cas*,2 us\n",
    ] {
        let answer = json(&run(text).expect_status(5));
        assert_eq!(answer["summary"], json!({"failed": 1, "undecided": 0, "passed": 1}), "{text}");
    }
}

#[test]
fn a_key_above_the_first_limit_is_applied_or_refused() {
    let test_folder = TestFolder::new();
    test_folder.save("results/1.json", &launch([case(PUT, 1e-6)]));
    let limit = "[[limit]]\ncase = '*'\nmax = '2 us'\n";
    for (top, status, words) in [
        ("title = 'Rack 4'", 0, "Accepted"),
        ("network = true", 5, "requires a network"),
        ("netwrok = true", 0, "'netwrok' is not read"),
        ("hosts = ['n1', 'n2']", 5, "no result on n2"),
        ("case = '*get*'\nmax = '1 us'", 2, "each limit begins with [[limit]]"),
    ] {
        test_folder.write("limits.toml", format!("{top}\n{limit}"));
        let outcome = test_folder.run("accept limits.toml results").expect_status(status);
        assert!(unwrapped(&(outcome.stdout + &outcome.stderr)).contains(words), "{top}");
    }
    test_folder.write("limits.toml", format!("network = true\n{limit}network = false\n"));
    test_folder.run("accept limits.toml results").expect_status(0);
}

#[test]
fn required_hosts_need_a_result_for_every_limit() {
    let test_folder = with_limit("*latency*", "");
    test_folder.save("results/0.json", &launch_on_pair(0, [case(PUT, 1e-6)]));
    test_folder.save("results/links.json", &launch_on(&["n0", "n1", "n2"], [case(RATE, 1e6)]));
    assert_verdict(&test_folder, "--hosts N0,n1.cluster", "passed", "Hosts: n0, n1.");
    assert_verdict(&test_folder, "--hosts n[0-3]", "undecided", "no result on n2, n3");
    assert_eq!(
        accept(&test_folder, "--hosts n0 --hosts n9").0["limits"][0]["missing_hosts"],
        json!(["n9"])
    );
}

#[test]
fn a_limit_that_requires_a_network_counts_only_traffic_that_crossed_one() {
    let test_folder = with_limit("*latency*", "network = true");
    test_folder.save("results/within.json", &launch_on(&["n0", "n0"], [case(PUT, 1e-7)]));
    assert_verdict(&test_folder, "", "undecided", "requires a network");
    test_folder.save("results/across.json", &launch_on_pair(0, [case(PUT, 1e-6)]));
    assert_verdict(&test_folder, "", "passed", "Every result crossed a network");
    // Both pairs of this job lie within a host, although the job has two hosts.
    test_folder
        .save("results/cyclic.json", &launch_on(&["n2", "n3", "n2", "n3"], [case(PUT, 1e-7)]));
    assert_verdict(&test_folder, "", "undecided", "on n2, n3");
}

#[test]
fn a_planned_step_without_a_file_is_missing_everywhere() {
    let test_folder = with_limit("*latency*", "");
    let mut dead = planned_step(None, "get", &[GET], &["get.json"]);
    dead.launches[0].error = Some("the launcher refused --no-such-flag".into());
    test_folder
        .save_manifest("results", vec![planned_step(None, "put", &[PUT], &["put.json"]), dead]);
    test_folder.save("results/put.json", &launch([case(PUT, 1e-6)]));
    let cause = "step get left no result file: the launcher refused --no-such-flag";
    assert_verdict(&test_folder, "", "undecided", cause);
    test_folder.run("accept limits.toml results/put.json").expect_status(5);
    test_folder.run("report results").success();
    let page = test_folder.read("report.html");
    assert!(
        page.contains("health bad")
            && page.contains(cause)
            && !page.contains("Everything ran, and")
    );
    test_folder
        .run("export results --summary")
        .success()
        .expect_stdout(&format!("{GET},,,,,,,missing,"));
    test_folder.run("export results --format junit").success().expect_stdout(cause);
    test_folder.run("compare results results --threshold 5 --fail-on-regression").expect_status(5);
}

#[test]
fn a_failed_rerun_beside_a_file_is_read_with_it() {
    let test_folder = with_limit(PUT, "");
    test_folder.save("put.json", &launch([case(PUT, 1e-6)]));
    test_folder.run("accept limits.toml put.json").success();
    let crash = launch([unmeasured(PUT, CaseStatus::Failed, "SIGSEGV")]);
    test_folder.save("put.failed.json", &Results { complete: false, ..crash });
    test_folder.run("accept limits.toml put.json").expect_status(5).expect_stdout("SIGSEGV");
}

#[test]
fn every_format_says_what_the_verdict_rests_on_and_the_page_has_checksums() {
    let test_folder = with_limit(PUT, "");
    let mut put = case(PUT, 1e-6);
    put.details.insert("transport".into(), "osc/sm".into());
    test_folder.save("results/1.json", &launch([put]));
    let outputs = "--output a.html --output a.xml --output a.json --output a.md";
    let (_, table) = accept(&test_folder, outputs);
    for text in ["a.html", "a.xml", "a.json", "a.md"]
        .map(|file| test_folder.read(file))
        .iter()
        .chain([&table])
    {
        for words in ["Hosts: n1.", "Back end: mpi.", "Transport: osc/sm.", "one host", "No GPU"] {
            assert!(text.contains(words), "no '{words}' in {text}");
        }
    }
    let page = test_folder.read("a.html");
    let checksums = page.split("class=\"checksums\">").nth(1).unwrap().split('<').next().unwrap();
    test_folder.write("sums", checksums);
    let verify =
        || Job::new("sha256sum").wrapper(&format!("env -C '{}'", test_folder.path("").display()));
    let verified = verify().args("--check sums").run().success();
    assert_eq!(verified.stdout, "limits.toml: OK\nresults/1.json: OK\n");
    test_folder.run("accept limits.toml results --output results/verdict.json").success();
    test_folder
        .run("accept limits.toml results")
        .success()
        .expect_stderr("verdict.json is not a result file");
}
