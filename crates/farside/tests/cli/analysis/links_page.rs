//! Tests the report's section on `mpi-rma-bench links`.

use super::*;

/// Eight ranks, with two on each of four hosts. A link that `is_slow` takes 9 us, and others 1 us.
fn links(is_slow: impl Fn(usize, usize) -> bool) -> Results {
    let mut cases = Vec::new();
    for (a, b) in (0..8).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let name = format!("mpi-rma/links/measure:latency/a:{a}/b:{b}/size:8");
        cases.push(case(&name, if is_slow(a, b) { 9e-6 } else { 1e-6 }));
    }
    launch_on(&["n0", "n0", "n1", "n1", "n2", "n2", "n3", "n3"], cases)
}

fn suspect(part: Part, ranks: &[usize], retest_ratio: Option<f64>) -> Suspect {
    let mut hosts: Vec<_> = ranks.iter().map(|rank| format!("n{}", rank / 2)).collect();
    hosts.dedup();
    Suspect {
        part,
        ranks: ranks.to_vec(),
        hosts,
        metric: MetricName::Latency,
        size: 8,
        within_host: false,
        more_links: 0,
        ratio: 9.0,
        retest_ratio,
        confirmed: retest_ratio.is_some_and(|ratio| ratio > 1.5),
    }
}

fn section(results: &Results) -> String {
    let test_folder = TestFolder::new();
    test_folder.save("links.json", results);
    test_folder.run("report links.json").success();
    let page = test_folder.read("report.html");
    let (_, rest) = page.split_once("id=\"links\"").unwrap();
    rest.split_once("</section>").unwrap().0.to_owned()
}

/// The map prints the value of each link twice, once on each side of the diagonal.
fn slow_links_drawn(section: &str) -> usize {
    section.lines().filter(|line| line.trim() == "9.00").count() / 2
}

#[test]
fn a_slow_host_is_named_with_its_ranks() {
    let mut results = links(|a, b| (a / 2 == 2) != (b / 2 == 2) || (a, b) == (1, 6));
    results.suspects.push(suspect(Part::Host, &[4, 5], Some(8.0)));
    // A cleared link does not clear the slow host that it leads to.
    results.suspects.push(suspect(Part::Link, &[0, 4], Some(1.0)));
    // This one is cleared against the healthy links, although most links are slow.
    results.suspects.push(suspect(Part::Link, &[1, 6], Some(1.0)));
    let section = section(&results);
    assert_eq!(first_banner(&section), ("bad", "Found slow: host n2."));
    assert_eq!(rows_marked(&section, "failed"), ["host n2", "n2"]);
    assert!(section.contains(">4 to 5<"));
    assert_eq!(slow_links_drawn(&section), 12);
}

#[test]
fn what_the_retest_cleared_is_not_drawn_as_slow() {
    let route = Suspect { more_links: 3, ..suspect(Part::Link, &[0, 2], Some(1.1)) };
    for (cleared, mut results) in [
        (suspect(Part::Link, &[1, 6], Some(1.1)), links(|a, b| (a, b) == (1, 6))),
        (route, links(|a, b| (a / 2, b / 2) == (0, 1))),
        (suspect(Part::Rank, &[7], Some(1.1)), links(|a, b| a < 6 && b == 7)),
    ] {
        results.suspects.push(Suspect { retest_ratio: None, ..cleared.clone() });
        let untested = section(&results);
        assert_eq!(first_banner(&untested).0, "doubtful");
        assert!(slow_links_drawn(&untested) > 0);

        results.suspects = vec![cleared];
        let retested = section(&results);
        assert_eq!(first_banner(&retested), ("good", "No slow host, rank or link was found."));
        assert_eq!(slow_links_drawn(&retested), 0);
        assert!(retested.contains(">cleared<") && retested.contains("\n1.10\n"));
    }
}

#[test]
fn links_without_a_trusted_value_are_no_pass() {
    let mut results = links(|_, _| false);
    results.cases = results.cases.into_iter().map(disturbed).collect();
    let expected = ("doubtful", "A slow host, rank or link is not ruled out.");
    assert_eq!(first_banner(&section(&results)), expected);
}

#[test]
fn the_banner_says_what_a_sample_of_links_cannot_show() {
    let mut results = links(|_, _| false);
    assert_eq!(first_banner(&section(&results)).1, "No slow host, rank or link was found.");
    results.cases.truncate(20);
    let sample = "No slow host or rank was found, but not every link was measured.";
    assert_eq!(first_banner(&section(&results)).1, sample);
    results.warnings.push(Warning::new(WarningCode::Inconclusive, "host n3 had no partner"));
    let section = section(&results);
    assert_eq!(first_banner(&section).0, "doubtful");
    assert!(section.contains("host n3 had no partner"));
}

#[test]
fn a_slow_host_makes_the_summary_red() {
    let mut results = links(|a, b| a / 2 == 2 || b / 2 == 2);
    results.warnings.push(Warning::new(WarningCode::SlowRank, "host n2 is slow"));
    let test_folder = TestFolder::new();
    test_folder.save("links.json", &results);
    test_folder.run("report links.json").success();
    let expected = ("bad", "Part of the system is slower than the rest.");
    assert_eq!(first_banner(&test_folder.read("report.html")), expected);
}
