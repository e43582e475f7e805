//! With `every_pair`, `farside accept` passes a limit only if every two hosts have a result.

use super::*;

const LIMIT: &str = "[[limit]]\ncase = 'mpi-rma/*'\nmax = '2 us'\n";
const HOSTS: [&str; 4] = ["n0", "n1", "n2", "n3"];
const ALL_PAIRS: [[usize; 2]; 6] = [[0, 1], [2, 3], [0, 2], [1, 3], [0, 3], [1, 2]];

fn links(pairs: &[[usize; 2]]) -> Results {
    let name = |[a, b]: &[usize; 2]| format!("mpi-rma/links/measure:latency/a:{a}/b:{b}/size:8");
    launch_on(&HOSTS, pairs.iter().map(|pair| case(&name(pair), 1e-6)))
}

/// Rounds of two links each, of which the file lists `listed`.
fn compact_links(pairs: &[[usize; 2]], listed: usize) -> Results {
    let mut rounds = Vec::new();
    for (number, pairs) in pairs.chunks(2).enumerate() {
        let mut round = case(&format!("mpi-rma/links/measure:latency/round:{number}/size:8"), 1e-6);
        round.links =
            pairs[..listed].iter().map(|&pair| LinkResult::new(pair, 1e-6, 1e-6)).collect();
        round.details.insert("pairs".into(), 2u64.into());
        rounds.push(round);
    }
    launch_on(&HOSTS, rounds)
}

#[track_caller]
fn assert_accept(limits: &str, launches: &[Results], status: i32, words: &str) {
    let test_folder = TestFolder::new();
    let file = if limits.contains("[[") { "limits.toml" } else { "limits.csv" };
    test_folder.write(file, limits);
    for (number, results) in launches.iter().enumerate() {
        test_folder.save(&format!("results/{number}.json"), results);
    }
    let outcome = test_folder.run(&format!("accept {file} results")).expect_status(status);
    assert!(unwrapped(&outcome.stdout).contains(words), "{outcome}");
}

#[test]
fn a_pair_without_a_result_is_named_however_the_file_asks_for_every_pair() {
    let missing = "no result for 1 of the 6 pairs of hosts, such as n1 with n2";
    for limits in [
        format!("every_pair = true\n{LIMIT}"),
        format!("{LIMIT}every_pair = true\n"),
        format!("hosts = 'n[0-3]'\nevery-pair = 'yes'\n{LIMIT}hosts = 'N1.cluster'\n"),
        "Case;Max;Every pair\nmpi-rma/*;2 us;x\n".to_owned(),
    ] {
        assert_accept(&limits, &[links(&ALL_PAIRS)], 0, "for every pair");
        assert_accept(&limits, &[links(&ALL_PAIRS[..5])], 5, missing);
    }
    for limits in [LIMIT.to_owned(), format!("every_pair = true\n{LIMIT}every_pair = false\n")] {
        assert_accept(&limits, &[links(&ALL_PAIRS[..5])], 0, "passed");
    }
}

#[test]
fn the_required_hosts_decide_which_pairs_are_needed() {
    let limits = |hosts: &str| format!("hosts = '{hosts}'\nevery_pair = true\n{LIMIT}");
    assert_accept(&limits("n0,n1,n3"), &[links(&ALL_PAIRS[..5])], 0, "passed");
    assert_accept(&limits("n[0-4]"), &[links(&ALL_PAIRS)], 5, "4 of the 10 pairs");
    assert_accept(&limits("n0"), &[links(&ALL_PAIRS)], 5, "there is only one host");
    assert_accept(&limits("n[0-9999]"), &[links(&ALL_PAIRS)], 5, "of the 49995000 pairs");
}

#[test]
fn jobs_of_two_hosts_count_as_pairs() {
    let limits = format!("every_pair = true\n{LIMIT}");
    let jobs = ALL_PAIRS.map(|[a, b]| launch_on(&[HOSTS[b], HOSTS[a]], [case(LATENCY, 1e-6)]));
    assert_accept(&limits, &jobs, 0, "passed");
    assert_accept(&limits, &jobs[..2], 5, "4 of the 6 pairs");
}

#[test]
fn compact_rounds_count_the_links_that_they_measured_and_do_not_list() {
    let limits = format!("every_pair = true\n{LIMIT}");
    for listed in [1, 2] {
        assert_accept(&limits, &[compact_links(&ALL_PAIRS, listed)], 0, "passed");
        assert_accept(&limits, &[compact_links(&ALL_PAIRS[..4], listed)], 5, "of the 6 pairs");
    }
    let repeated = [&ALL_PAIRS[..4], &ALL_PAIRS[..2]].concat();
    assert_accept(&limits, &[compact_links(&repeated, 2)], 5, "2 of the 6 pairs");
}

#[test]
fn a_column_that_almost_asks_for_every_pair_is_not_ignored() {
    let test_folder = TestFolder::new();
    test_folder.write("limits.csv", "case,max,Every pair (y/n)\nmpi-rma/*,2 us,y\n");
    test_folder.save("links.json", &links(&ALL_PAIRS[..5]));
    test_folder
        .run("accept limits.csv links.json")
        .expect_status(2)
        .expect_stderr("call it every_pair");
}

/// Rank 0 sends to rank 2, and rank 1 to rank 3, so no message leaves its host.
#[test]
fn a_job_on_two_hosts_does_not_count_if_its_traffic_stayed_within_them() {
    let limits = format!("every_pair = true\n{LIMIT}");
    let job = |hosts: &[&str]| launch_on(hosts, [case(&format!("{LATENCY}/pairs:2"), 1e-6)]);
    assert_accept(&limits, &[job(&["n0", "n0", "n1", "n1"])], 0, "passed");
    assert_accept(&limits, &[job(&["n0", "n1", "n0", "n1"])], 5, "such as n0 with n1");
}
