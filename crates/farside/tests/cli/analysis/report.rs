//! Tests what the page from `farside report` contains.

use super::*;

/// A launch with something for every section. Rank 2 is slow.
pub fn everything(ranks: u64, speed: f64) -> Results {
    let mut cases = Vec::new();
    for size in [8_u64, 1024, 1 << 20] {
        let seconds = (1e-6 + size as f64 / 1e10) / speed;
        cases.push(case(&format!("mpi-rma/latency/op:put/size:{size}"), seconds));
        cases.push(case(&format!("mpi-rma/bw/op:put/size:{size}"), size as f64 / seconds));
        cases.push(case(&format!("shmem/put-overlap/size:{size}"), size as f64 / 4e6 - 0.1));
    }
    for threads in [1, 2, 4] {
        cases.push(case(&format!("mpi-rma/rate/threads:{threads}/size:8"), 1e7 * speed));
    }
    for (a, b) in (0..ranks).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let name = format!("mpi-rma/links/measure:latency/a:{a}/b:{b}/size:8");
        cases.push(case(&name, if a == 2 || b == 2 { 9e-6 } else { 1e-6 }));
    }
    let mut results = launch(cases);
    results.warnings.push(Warning::new(WarningCode::SlowRank, "rank 2 is slow"));
    results
}

#[test]
fn the_summary_leads_with_the_worst_news() {
    let test_folder = TestFolder::new();
    let headline = |results: &Results| {
        test_folder.save("run.json", results);
        test_folder.run("report run.json").success();
        let page = test_folder.read("report.html");
        page.split("class=\"health").nth(1).unwrap().split(['<', '>']).nth(3).unwrap().to_owned()
    };
    let mut results = launch([]);
    assert_eq!(headline(&results), "Nothing was measured.");
    results.cases.push(case(RATE, 1e7));
    assert_eq!(headline(&results), "Everything ran, and all data arrived intact.");
    results.cases[0].verified = Verified::Unchecked;
    assert_eq!(headline(&results), "Everything ran, but not all data was checked.");
    results.cases.push(unmeasured(LATENCY, CaseStatus::Skipped, "no threads"));
    assert_eq!(headline(&results), "1 case could not run here.");
    results.cases.pop();
    results.warnings = everything(0, 1.0).warnings;
    assert_eq!(headline(&results), "Part of the system is slower than the rest.");
    results.complete = false;
    assert_eq!(headline(&results), "A run did not end well.");
    results.cases.push(unmeasured(LATENCY, CaseStatus::Failed, "byte 3 is wrong"));
    results.cases[1].verified = Verified::Failed;
    assert_eq!(headline(&results), "Data arrived wrong in 1 case.");
}

#[test]
fn a_heat_map_of_256_ranks_stays_small() {
    let test_folder = TestFolder::new();
    test_folder.write("links.json", serde_json::to_vec(&everything(256, 1.0)).unwrap());
    test_folder.run("report links.json").success();
    let page = test_folder.read("report.html");
    let map = page.split("id=\"links\"").nth(1).unwrap().split("</svg>").next().unwrap();
    // Rank 2 is the dark cross: its row in two parts, and one cell in every other row.
    assert_eq!(map.matches("fill=\"#780A1E\"").count(), 2 + 255);
    assert!(map.len() < 200_000, "{}", map.len());
}

#[test]
fn a_map_of_10_000_ranks_shows_a_slow_host_and_a_slow_link_on_a_small_page() {
    // Eight whole rounds, in which ranks 616 to 623 are slow, then rounds that kept one link.
    let round = |round: usize| {
        let mut case = case(&format!("mpi-rma/links/measure:latency/round:{round}/size:8"), 1e-6);
        let link = |a: usize| {
            let b = (round * 6181 + 10_001 - a) % 10_000;
            let is_slow = a / 8 == 77 || b / 8 == 77 || round == 5000;
            let value = if is_slow { 9e-6 } else { 1e-6 };
            LinkResult::new([a.min(b), a.max(b)], value, value)
        };
        case.links = if round < 8 { 0..10_000 } else { 3000..3001 }.map(link).collect();
        case.details.insert("pairs".into(), 5000_u64.into());
        case
    };
    let test_folder = TestFolder::new();
    test_folder.save("links.json", &launch((0..9999).map(round)));
    test_folder.run("report links.json").success();
    let page = test_folder.read("report.html");
    assert!(page.len() < 250_000, "{}", page.len());
    assert!(page.contains("blocks of 157 ranks") && page.contains("of 49995000 links has 9.00 us"));
    assert!(page.contains("9899 more rounds") && page.matches("<svg").count() == 1);
    // The host's row has a dark cell for each whole round, and little else is dark.
    let dark = page.lines().filter(|line| line.contains("fill=\"#780A1E\""));
    let rows = dark.filter_map(|line| line.split('"').nth(3)).collect::<Vec<_>>();
    let in_row = |row: &&str| rows.iter().filter(|&other| other == row).count();
    assert!(rows.iter().map(in_row).max() >= Some(8) && rows.len() < 40, "{rows:?}");
}

#[test]
fn values_that_no_axis_can_show_are_left_to_the_tables() {
    let test_folder = TestFolder::new();
    let values = [0.0, -1.0, 1e-300, 1e300, 1.0, 1.0];
    let sizes = [1, 2, 4, 8, 0, u64::MAX];
    let cases = ["latency", "overlap", "rate"].into_iter().flat_map(|name| {
        let both = sizes.into_iter().zip(values).chain([(16, 2.0)]);
        both.map(move |(size, value)| case(&format!("odd/{name}/size:{size}"), value))
    });
    test_folder.save("odd.json", &launch(cases));
    test_folder.run("report odd.json").success();
    let page = test_folder.read("report.html");
    assert!(page.matches("<svg").count() >= 3 && !page.contains("NaN"));
    let all_cases = page.split("id=\"all-cases\"").nth(1).unwrap();
    assert_eq!(all_cases.matches("<td>odd/").count(), 21);
}

#[test]
fn a_chart_against_table_size_marks_the_caches_within_its_range() {
    let at = |words: u64| CaseRecord {
        backend: "cpu".into(),
        ..case(&format!("gups/updates/threads:1/data:{words}"), 1e8)
    };
    let test_folder = TestFolder::new();
    let mut results = launch([1 << 14, 1 << 25].map(at));
    results.environment.caches = vec![32 << 10, 1 << 20, 32 << 20];
    test_folder.save("gups.json", &results);
    test_folder.run("report gups.json --output page.html").success();
    let page = test_folder.read("page.html");
    assert_eq!(
        ["L1", "L2", "L3"].map(|level| page.contains(&format!("\n{level}\n"))),
        [false, true, true]
    );
}

#[test]
fn a_card_is_chosen_by_its_case_and_no_two_titles_are_alike() {
    let test_folder = TestFolder::new();
    let ops = ["put", "get", "acc", "gacc", "fop", "cas", "rput", "rget"];
    let cases = ["latency", "rate", "bw"].into_iter().flat_map(|name| {
        let points = ops.into_iter().zip(1..).flat_map(|op| [8, 4096].map(|size| (op, size)));
        points.map(move |((op, value), size)| {
            case(&format!("mpi-rma/{name}/op:{op}/size:{size}"), f64::from(value))
        })
    });
    let mut results = launch(cases);
    results.cases[16] = disturbed(results.cases[16].clone());
    test_folder.save("run.json", &results);
    test_folder.run("report run.json").success();
    let page = test_folder.read("report.html");
    let texts = |tag: &str| {
        page.split(tag).skip(1).map(|rest| rest.split('<').next().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(
        texts("<h3>")[..3],
        ["MPI put latency, 8 B", "MPI get message rate, 8 B", "MPI put bandwidth, 4 KiB"]
    );
    let titles = texts("<figcaption><b>");
    assert_eq!((titles.len(), std::collections::HashSet::<_>::from_iter(&titles).len()), (7, 7));
    for output in [
        "report run.json --output x.PDF",
        "report run.json --output x.svg",
        "export run.json --output x.xlsx",
    ] {
        test_folder.run(output).expect_status(2).expect_stderr("cannot write x.");
    }
}

#[test]
fn a_warning_is_listed_unless_every_step_that_has_it_expects_it() {
    let warning = Warning::new(WarningCode::FitsInCache, "the table is small; raise --data");
    let results =
        |value| launch([CaseRecord { warnings: vec![warning.clone()], ..case(RATE, value) }]);
    for (second_expects_it, is_listed) in [(true, false), (false, true)] {
        let test_folder = TestFolder::new();
        let mut steps = Vec::new();
        for (name, value, expects_it) in [("sweep", 1.0, true), ("other", 1.1, second_expects_it)] {
            let file = format!("{name}.json");
            test_folder.save(&format!("all/{file}"), &results(value));
            let mut step = planned_step(None, name, &[RATE], &[&file]);
            if expects_it {
                step.expected_warnings.push(WarningCode::FitsInCache);
            }
            steps.push(step);
        }
        test_folder.save_manifest("all", steps);
        test_folder.run("report all --output page.html").success();
        let page = test_folder.read("page.html");
        assert_eq!(page.contains("the table is small"), is_listed);
        assert!(page.contains("fits-in-cache"));
    }
}
