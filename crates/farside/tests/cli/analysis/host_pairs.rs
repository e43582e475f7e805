//! Tests how `farside accept` judges pairs that ran on many hosts at once.

use super::*;

const BW: &str = "mpi-rma/bw/op:put/size:1048576";
const GOOD: f64 = 25e9;

/// A job whose hosts n0, n1 and so on have `ranks_per_host` ranks each. `listed` has the bandwidth
/// of each origin that the file lists.
fn pairs_launch(
    hosts: usize,
    ranks_per_host: usize,
    listed: impl IntoIterator<Item = (usize, f64)>,
) -> Results {
    let ranks = hosts * ranks_per_host;
    let names: Vec<String> = (0..ranks).map(|rank| format!("n{}", rank / ranks_per_host)).collect();
    let mut total = case(&format!("{BW}/pairs:{}", ranks / 2), GOOD * (hosts / 2) as f64);
    for (rank, value) in listed {
        total.workers.push(WorkerMetrics { rank, thread: 0, metrics: case(BW, value).metrics });
    }
    launch_on(&names.iter().map(String::as_str).collect::<Vec<_>>(), [total])
}

fn with_one_slow(origins: usize, slow_origin: usize) -> impl Iterator<Item = (usize, f64)> {
    (0..origins).map(move |rank| (rank, if rank == slow_origin { GOOD / 4.0 } else { GOOD }))
}

fn folder_with(results: &Results) -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder.save("results/bw.json", results);
    test_folder
}

fn accept(test_folder: &TestFolder, pattern: &str, bound: &str) -> serde_json::Value {
    test_folder.write("limits.toml", format!("[[limit]]\ncase = '{pattern}'\n{bound}"));
    json(&test_folder.run("accept limits.toml results --format json"))
}

/// The verdict and the hosts to blame of each case that did not pass.
fn not_passed(answer: &serde_json::Value) -> Vec<String> {
    let cases = answer["limits"][0]["cases"].as_array().unwrap().iter();
    let describe = |case: &serde_json::Value| {
        let hosts = case["hosts"].as_array().unwrap().iter().map(|host| host.as_str().unwrap());
        let named = case["slow_host"].as_str().map_or(hosts::describe_hosts(hosts), str::to_owned);
        format!("{} {named}", case["verdict"].as_str().unwrap())
    };
    cases.filter(|case| case["verdict"] != "passed").map(describe).collect()
}

#[test]
fn a_slow_pair_is_not_hidden_in_the_total_and_links_tells_its_hosts_apart() {
    let mut results = pairs_launch(8, 1, with_one_slow(4, 1));
    let test_folder = folder_with(&results);
    for pattern in [BW, "mpi-rma/bw/*"] {
        assert_eq!(
            not_passed(&accept(&test_folder, pattern, "min = '20 GB/s'")),
            ["failed n[1,5]"]
        );
    }
    assert_eq!(accept(&test_folder, "*/pairs:4", "min = '80 GB/s'")["verdict"], "passed");

    results.cases = vec![case("mpi-rma/links/measure:latency/a:0/b:5/size:8", 1e-6)];
    results.suspects.push(Suspect {
        part: Part::Host,
        ranks: vec![5],
        hosts: vec!["n5".into()],
        metric: MetricName::Latency,
        size: 8,
        within_host: false,
        more_links: 0,
        ratio: 4.0,
        retest_ratio: Some(4.0),
        confirmed: true,
    });
    test_folder.save("results/links.json", &results);
    assert_eq!(not_passed(&accept(&test_folder, BW, "min = '20 GB/s'")), ["failed n5"]);
    let outcome = test_folder.run("accept limits.toml results").expect_stderr("; n5 is slow");
    assert!(!outcome.stdout.split("Hosts:").next().unwrap().contains("n1"), "{outcome}");
}

#[test]
fn two_hosts_with_several_ranks_have_the_rate_of_all_at_the_pace_of_the_slowest() {
    let test_folder = folder_with(&pairs_launch(4, 2, with_one_slow(4, 3)));
    let answer = accept(&test_folder, &format!("{BW}/pairs:2"), "min = '40 GB/s'");
    assert_eq!(not_passed(&answer), ["failed n[1,3]"]);
    let values = answer["limits"][0]["cases"].as_array().unwrap().iter().map(|case| &case["value"]);
    assert!(values.eq([GOOD / 2.0, 2.0 * GOOD].iter()), "{answer}");
}

#[test]
fn pairs_that_a_large_file_does_not_list_pass_only_if_the_fastest_listed_one_does() {
    let test_folder = folder_with(&pairs_launch(1024, 1, with_one_slow(256, 7)));
    let required = "hosts = 'n[0-1023]'\n";
    assert_eq!(accept(&test_folder, BW, &format!("{required}min = '5 GB/s'"))["verdict"], "passed");
    assert_eq!(not_passed(&accept(&test_folder, BW, "min = '20 GB/s'")), ["failed n[7,519]"]);
    // The other pairs may be faster than any that is listed.
    for bound in ["min = '40 GB/s'", "max = '40 GB/s'"] {
        let cases = not_passed(&accept(&test_folder, BW, bound));
        assert_eq!(cases.last().unwrap(), "undecided n[0-1023]");
    }
}

#[test]
fn a_few_disturbed_ranks_do_not_leave_a_large_job_undecided() {
    for (disturbed_ranks, expected) in [(2_usize, "failed n[7,107]"), (3, "undecided n[0-199]")] {
        let mut results = pairs_launch(200, 1, with_one_slow(100, 7));
        results.cases[0].warnings.push(results::Warning::new(results::WarningCode::Disturbed, ""));
        results.cases[0].details.insert(results::DISTURBED_RANKS.into(), disturbed_ranks.into());
        assert_eq!(not_passed(&accept(&folder_with(&results), BW, "min = '20 GB/s'")), [expected]);
    }
}

#[test]
fn both_directions_count_although_a_large_file_lists_only_one() {
    for (timed_ranks, verdict) in [(1024, "passed"), (512, "failed")] {
        let mut results = pairs_launch(1024, 1, with_one_slow(64, usize::MAX));
        results.cases[0].rank_rates = Some(results::RankRates::of(vec![1.0; timed_ranks]));
        assert_eq!(accept(&folder_with(&results), BW, "min = '35 GB/s'")["verdict"], verdict);
    }
}

#[test]
fn derived_limits_pass_if_a_total_has_the_name_of_a_case_on_one_host() {
    let test_folder = folder_with(&pairs_launch(4, 2, with_one_slow(4, usize::MAX)));
    let on_one_host = launch_on(&["n0"; 8], [case(&format!("{BW}/pairs:4"), 10.0 * GOOD)]);
    test_folder.save("results/one-host/bw.json", &on_one_host);
    test_folder.run("accept --derive limits.toml results").success();
    test_folder.run("accept limits.toml results").success();
}

#[test]
fn a_total_alone_or_a_failed_case_never_passes_for_its_pairs() {
    let mut results = pairs_launch(8, 1, []);
    assert_eq!(
        not_passed(&accept(&folder_with(&results), BW, "min = '20 GB/s'")),
        ["undecided n[0-7]"]
    );

    results.cases[0] = unmeasured(&results.cases[0].name, CaseStatus::Failed, "it crashed");
    let test_folder = folder_with(&results);
    test_folder.save("results/odd-node.json", &launch_on(&["n0", "n8"], [case(BW, GOOD)]));
    assert_eq!(not_passed(&accept(&test_folder, BW, "min = '20 GB/s'")), ["failed n[0-7]"]);
}

#[test]
fn derived_limits_hold_for_a_job_of_another_size() {
    let test_folder = folder_with(&pairs_launch(4, 1, with_one_slow(2, usize::MAX)));
    test_folder.run("accept --derive limits.toml results").success();
    for (slow_origin, status) in [(usize::MAX, 0), (5, 5)] {
        test_folder.save("results/bw.json", &pairs_launch(16, 1, with_one_slow(8, slow_origin)));
        let outcome = test_folder.run("accept limits.toml results").expect_status(status);
        assert!(!outcome.stdout.contains("No limit covers"), "{outcome}");
    }
}

#[test]
fn a_dead_host_fails_every_format_although_all_limits_pass() {
    let mut results = launch([case(BW, GOOD)]);
    results.environment.dead_hosts = vec!["n7".into()];
    let test_folder = folder_with(&results);
    let answer = accept(&test_folder, BW, "min = '1 GB/s'");
    assert_eq!(answer["verdict"], "failed");
    assert_eq!(answer["dead_hosts"][0], "n7");
    let junit = test_folder.run("accept limits.toml results --format junit").expect_status(5);
    junit.expect_stdout(r#"tests="2" failures="1""#).expect_stderr("n7 is dead");
}
