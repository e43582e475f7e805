//! Tests what the page from `farside report` contains.

use super::*;
use results::findings::{FINDING, Finding, Symptom};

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

/// A finding of wrong data after `call`.
pub fn finding(call: &str, known: bool) -> Finding {
    Finding {
        id: format!("mpi-rma/check wrong_data {call}"),
        title: call.into(),
        library: "Open MPI v4.1.4".into(),
        symptom: Symptom::WrongData,
        failed: 1,
        tried: 2,
        fatal: 0,
        intermittent: false,
        rate: None,
        refused: false,
        known,
        smallest: format!("mpi-rma/check/op:{call}"),
        reason: "byte 3 is wrong".into(),
        expected: Some("7".into()),
        got: Some("0".into()),
        command: "mpi-rma-bench check".into(),
        reproducer: None,
    }
}

/// The report on a folder with these launches, whose files are read in this order.
fn report_on(launches: &[Results]) -> String {
    let test_folder = TestFolder::new();
    for (index, results) in launches.iter().enumerate() {
        test_folder.save(&format!("runs/{index}.json"), results);
    }
    test_folder.run("report runs").success();
    test_folder.read("report.html")
}

fn section<'a>(page: &'a str, id: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("<section id=\"{id}\"")).expect(id);
    rest.split("</section>").next().unwrap()
}

/// The text that follows each occurrence of `tag`.
fn texts_after<'a>(html: &'a str, tag: &str) -> Vec<&'a str> {
    html.split(tag).skip(1).map(|rest| rest.split('<').next().unwrap()).collect()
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
    let texts = |tag: &str| texts_after(&page, tag);
    assert_eq!(
        texts("<h3>")[..3],
        ["MPI put latency, 8 B", "MPI put peak bandwidth", "MPI get message rate, 8 B"]
    );
    let titles = texts("<figcaption><b>");
    assert_eq!((titles.len(), std::collections::HashSet::<_>::from_iter(&titles).len()), (6, 6));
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

#[test]
fn the_bandwidth_card_states_the_peak_of_each_setup() {
    let curve = |values: [f64; 3]| {
        let points = [8, 65536, 1 << 20].into_iter().zip(values);
        launch(points.map(|(size, value)| case(&format!("mpi-rma/bw/op:put/size:{size}"), value)))
    };
    let falling = curve([1e8, 52e9, 12e9]);
    let page = report_on(std::slice::from_ref(&falling));
    assert_eq!(texts_after(&page, "<p class=\"big\">"), ["52.0 GB/s"]);
    let remark = "The peak is at 64 KiB. At 1 MiB the bandwidth is 12.0 GB/s.";
    assert_eq!(texts_after(&page, "<p class=\"remark\">"), [remark]);

    let rising = Results { label: Some("rising".into()), ..curve([1e8, 9e9, 20e9]) };
    let page = report_on(&[falling, rising]);
    assert_eq!(texts_after(&page, "<p class=\"bar\"><b>"), ["52.0 GB/s", "20.0 GB/s"]);
    assert_eq!(texts_after(&page, "<p class=\"remark\">"), [remark, "The peak is at 1 MiB."]);
}

#[test]
fn the_headline_results_do_not_depend_on_the_order_of_the_files() {
    let gups = |kernel: &str, op: &str, threads: u64, value: f64| {
        let parameters = format!("kernel:{kernel}/op:{op}/pattern:random/threads:{threads}");
        launch([case(&format!("gups/updates/{parameters}/data:1048576"), value)])
    };
    let mut launches = [
        gups("tuned", "atomic", 2, 1e8),
        gups("tuned", "xor", 1, 2e8),
        gups("tuned", "xor", 2, 3e8),
        gups("plain", "xor", 2, 4e8),
        launch([case("mpi-rma/latency/op:get/size:8", 2e-6)]),
        launch([case(LATENCY, 1e-6)]),
    ];
    for _ in 0..launches.len() {
        launches.rotate_left(1);
        let page = report_on(&launches);
        assert_eq!(texts_after(&page, "<p class=\"big\">"), ["1.00 us", "300 M/s"]);
    }
}

#[test]
fn a_legend_names_whatever_tells_its_lines_apart() {
    let legend = |lines: &[&str]| {
        let mut cases = Vec::new();
        for (line, size) in lines.iter().flat_map(|line| [(line, 8), (line, 64)]) {
            let mut case = case(&format!("mpi-rma/bw/{line}/size:{size}"), 1e9);
            case.params.entry("window_size".into()).or_insert(64_u64.into());
            case.params.insert("pairs".into(), 1_u64.into());
            cases.push(case);
        }
        texts_after(section(&report_on(&[launch(cases)]), "bandwidth"), "</i>").join(" | ")
    };
    assert_eq!(
        legend(&["op:put", "op:get", "op:put/pattern:all-to-all"]),
        "put, 1 pair | get, 1 pair | put, all-to-all"
    );
    assert_eq!(legend(&["op:put", "op:put/window_size:1"]), "window size 64 | window size 1");
    assert_eq!(legend(&["op:put", "mode:put"]), "op put | mode put");
}

#[test]
fn a_chart_rings_a_partly_disturbed_point_and_breaks_its_line_at_an_untrusted_one() {
    for (name, id) in [("latency/op:put", "latency"), ("halo/method:put_fence", "halo-exchange")] {
        let run = |disturbed_sizes: &[u64]| {
            let mut cases = Vec::new();
            for size in [8, 64, 512, 4096] {
                let seconds = 1e-6 + disturbed_sizes.len() as f64 * 1e-9;
                let case = case(&format!("mpi-rma/{name}/size:{size}"), seconds);
                cases.push(if disturbed_sizes.contains(&size) { disturbed(case) } else { case });
                if id == "halo-exchange" {
                    cases
                        .push(super::case(&format!("mpi-rma/halo/method:isend/size:{size}"), 5e-6));
                }
            }
            launch(cases)
        };
        let page = report_on(&[run(&[512]), run(&[8, 512])]);
        let chart = section(&page, id);
        let lines = if id == "latency" { 1 } else { 2 };
        assert_eq!(chart.matches(" r=\"7\"").count(), 1, "{chart}");
        assert_eq!(chart.matches("<polygon").count(), lines + 1, "{chart}");
        for text in ["disturbed in 1 of 2 launches", "512 B: no trusted value", "A ring", "A cross"]
        {
            assert!(chart.contains(text), "no {text} in {chart}");
        }
    }
}

#[test]
fn the_charts_of_a_model_ring_a_partly_disturbed_size() {
    let run = |disturbed_size: u64| {
        let cases = [8, 64, 512, 4096, 32768].map(|size| {
            let seconds = 1e-6 + (size + disturbed_size) as f64 * 1e-10;
            let case = case(&format!("mpi-rma/latency/op:put/size:{size}"), seconds);
            if size == disturbed_size { disturbed(case) } else { case }
        });
        launch(cases)
    };
    let page = report_on(&[run(0), run(64)]);
    let charts = section(&page, "models");
    assert_eq!(charts.matches(" r=\"7\"").count(), 2, "{charts}");
    assert!(charts.contains("disturbed in 1 of 2 launches"), "{charts}");
}

#[test]
fn findings_are_numbered_and_only_a_new_one_or_another_error_makes_the_page_red() {
    let check = |findings: Vec<Finding>| {
        let mut failed = wrong_data("mpi-rma/check/op:put");
        failed.details.insert(FINDING.into(), findings[0].id.clone().into());
        Results { findings: Some(findings), ..launch([failed]) }
    };
    let page = report_on(&[check(vec![finding("MPI_Put", false), finding("MPI_Get", true)])]);
    assert!(page.contains("health bad\"><b>The checks found 1 new bug and 1 known bug."));
    assert_eq!(
        texts_after(section(&page, "findings"), "<h3>"),
        [
            "1. MPI_Put: wrong data in 1 of 2 cases",
            "2. MPI_Get: wrong data in 1 of 2 cases (known)"
        ]
    );
    assert!(page.contains("expected 7, got 0"));

    let mut only_known = check(vec![finding("MPI_Get", true)]);
    let page = report_on(std::slice::from_ref(&only_known));
    assert!(page.contains("health doubtful\"><b>The checks found 1 known bug, and no new bug."));
    assert!(!page.contains("health bad"));

    only_known.error = Some("MPI_Finalize crashed".into());
    let page = report_on(&[only_known]);
    assert!(page.contains("health bad\"><b>A run did not end well."));
    assert!(section(&page, "failures").contains("MPI_Finalize crashed"));
}

#[test]
fn failures_come_before_the_results_and_minor_warnings_after_them() {
    let mut results = everything(0, 1.0);
    results.warnings = vec![
        Warning::new(WarningCode::NoEffect, "the option is ignored"),
        Warning::new(WarningCode::DebugBuild, "this is a debug build"),
    ];
    results.cases.push(unmeasured(RATE, CaseStatus::Failed, "SIGSEGV"));
    let page = report_on(&[results]);
    let titles = texts_after(&page, "<h2>");
    assert_eq!(titles[..4], ["Summary", "Failures", "Headline results", "Latency"]);
    assert_eq!(titles[titles.len() - 3..], ["Warnings", "All cases", "Set-up"]);
    let summary = section(&page, "summary");
    assert!(summary.contains("debug build") && !summary.contains("is ignored"), "{summary}");
    assert!(section(&page, "failures").contains("SIGSEGV"));
    assert!(section(&page, "warnings").contains("the option is ignored"));
}
