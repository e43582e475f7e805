//! Tests the verdicts, limits files and outputs of `farside accept`.

use super::*;

const BW: &str = "mpi-rma/bw/op:put/size:1048576";

const LIMITS: &str = r#"title = "Contract"
[[limit]]
case = "mpi-rma/bw/op:put/*size:1048576"
metric = "bandwidth"
min = "20 GB/s"

[[limit]]
case = "mpi-rma/latency/*"
metric = "latency"
max = "1.5 us"
"#;

fn test_folder(cases: impl IntoIterator<Item = CaseRecord>) -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder.write("limits.toml", LIMITS);
    test_folder.save("results/1.json", &launch(cases));
    test_folder
}

/// Each limit's verdict and margin in percent.
fn judged(test_folder: &TestFolder, limits: &str) -> String {
    let outcome = test_folder.run(&format!("accept {limits} results --format json"));
    let answer = json(&outcome);
    assert_eq!(outcome.status, if answer["verdict"] == "passed" { 0 } else { 5 }, "{outcome}");
    let limit = |limit: &serde_json::Value| {
        let margin = limit["margin"].as_f64().map(|margin| format!(" {:.0}", margin * 100.0));
        limit["verdict"].as_str().unwrap().to_owned() + &margin.unwrap_or_default()
    };
    answer["limits"].as_array().unwrap().iter().map(limit).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_limit_passes_or_fails_only_if_the_whole_interval_does() {
    for (bandwidth, latency, expected) in [
        (25e9, 1.2e-6, "passed 25, passed 20"),
        (15e9, 3e-6, "failed -25, failed -100"),
        (20.2e9, 1.515e-6, "undecided 1, undecided -1"),
    ] {
        assert_eq!(
            judged(&test_folder([case(BW, bandwidth), case(LATENCY, latency)]), "limits.toml"),
            expected
        );
    }
}

#[test]
fn what_was_not_shown_never_passes() {
    let good = || case(LATENCY, 1e-6);
    let warned = |code| CaseRecord { warnings: vec![Warning::new(code, "")], ..good() };
    for (cases, verdict, reason) in [
        (vec![], "undecided", "no case matches"),
        (vec![disturbed(good())], "undecided", "disturbed"),
        (vec![warned(WarningCode::Implausible)], "undecided", "implausible"),
        (vec![CaseRecord { verified: Verified::Unchecked, ..good() }], "undecided", "unchecked"),
        (vec![unmeasured(LATENCY, CaseStatus::Skipped, "no threads")], "undecided", "no threads"),
        (
            vec![
                case(&(LATENCY.to_owned() + "0"), 1e-6),
                unmeasured(LATENCY, CaseStatus::Failed, "byte 3"),
            ],
            "failed",
            "byte 3",
        ),
    ] {
        let test_folder = test_folder([vec![case(BW, 25e9)], cases].concat());
        assert_eq!(judged(&test_folder, "limits.toml"), format!("passed 25, {verdict}"));
        let text = test_folder.run("accept limits.toml results").stdout;
        assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains(reason), "{text}");
    }
    let test_folder = test_folder([]);
    test_folder
        .save("results/1.json", &Results { complete: false, ..launch([case(BW, 25e9), good()]) });
    assert_eq!(judged(&test_folder, "limits.toml"), "undecided 25, undecided 33");
    test_folder.write("tails.csv", "case,metric,min,max\n*latency*,p99,,5 us");
    test_folder.run("accept tails.csv results").expect_status(5).expect_stdout("run with --tails");
}

#[test]
fn good_hosts_do_not_cover_for_a_slow_one_and_a_disturbed_launch_does_not_count() {
    let test_folder = test_folder([disturbed(case(BW, 1e9))]);
    for number in 2..9 {
        test_folder.save(
            &format!("results/{number}.json"),
            &launch([case(BW, 25e9), case(LATENCY, 1.2e-6)]),
        );
    }
    assert_eq!(judged(&test_folder, "limits.toml"), "passed 25, passed 20");
    let mut slow = launch([case(BW, 10e9)]);
    slow.environment.ranks[1].host = "n7".into();
    test_folder.save("results/slow.json", &slow);
    assert_eq!(judged(&test_folder, "limits.toml"), "failed -50, passed 20");
    test_folder.run("accept limits.toml results").expect_stdout("on n1, n7");
}

#[test]
fn limits_read_alike_however_they_were_saved() {
    let test_folder = test_folder([case(BW, 25e9), case(LATENCY, 2e-6)]);
    let csv =
        "case,metric,min,max\nmpi-rma/bw/*,bandwidth,20 GB/s,\nmpi-rma/latency/*,latency,,1.5 us\n";
    let utf16 = format!("\u{feff}{}", csv.replace(',', "\t").replace("us", "µs"));
    for bytes in [
        csv.into(),
        csv.to_uppercase().into(),
        csv.replace(',', ";").replace('.', ",").replace('\n', "\r\n").into(),
        csv.replace("1.5 us", "\"1,5 μs\"").into(),
        format!("\u{feff}Acceptance; of rack 4,,,\n,,,\n{csv},,,\nSigned on Monday,,,\n").into(),
        "Max;Unit;Min;Case;Notes\n;GB/s;20;*/bw/**;a\n1,5;us;;*latency*;b".into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
        LIMITS.to_uppercase().into(),
    ] {
        test_folder.write("limits", &bytes);
        assert_eq!(
            judged(&test_folder, "limits"),
            "passed 25, failed -33",
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_mistake_in_the_limits_is_one_line_with_its_place() {
    let test_folder = test_folder([case(BW, 25e9)]);
    let csv = |row: &str| format!("case,metric,min,max\n{row}\n");
    for (text, cause) in [
        (csv("*,bandwidth,20,"), "line 2: '20' does not suit bandwidth"),
        (csv("*,bandwidth,\"1,500 MB/s\","), "line 2: min '1,500 MB/s' may have a decimal mark"),
        (csv("*,bandwidth,,1,5 GB/s"), "line 2 has more cells"),
        (csv("*,bandwidth,3 GB/s,2 GB/s"), "is above max"),
        (csv("*,bandwidth,,"), "neither min nor max"),
        (csv("*,bandwith,1 GB/s,"), "there is no metric 'bandwith'"),
        (csv("[*,bandwidth,1 GB/s,"), "is no pattern"),
        (csv(""), "holds no limit"),
        (LIMITS.replace("min", "mim"), "limit 1: 'mim' is not one of"),
        (LIMITS.replace("\"20 GB/s\"", "20 GB/s"), "line 5"),
        ("some words".into(), "neither TOML"),
        (test_folder.read("results/1.json"), "name the limits first"),
    ] {
        test_folder.write("bad", text);
        let outcome = test_folder.run("accept bad results").expect_status(2).expect_stderr(cause);
        assert!(outcome.stderr.lines().count() == 1 && outcome.stdout.is_empty(), "{outcome}");
    }
}

#[test]
fn derived_limits_pass_their_run_and_fail_a_slower_one() {
    let cases = |speed: f64| {
        let odd = case("=odd/[a]*/size:8", 1e6 * speed);
        [
            case(BW, 25e9 * speed),
            case(LATENCY, 1e-6 / speed),
            case(OVERLAP, speed - 0.9),
            odd,
            disturbed(case(RATE, 1e7)),
        ]
    };
    let test_folder = test_folder(cases(1.0));
    test_folder
        .run("accept --derive results")
        .success()
        .expect_stdout("min = \"19.6 GB/s\"")
        .expect_stderr("no limit for 1 case");
    test_folder.run("accept --derive good.toml results --output good.csv").success();
    test_folder
        .run("accept --derive good.toml results")
        .expect_status(2)
        .expect_stderr("never overwritten");
    assert!(test_folder.read("good.csv").contains("\n'=odd/"));
    for limits in ["good.toml", "good.csv"] {
        test_folder.save("results/1.json", &launch(cases(1.0)));
        assert_eq!(judged(&test_folder, limits), "passed 28, passed 19, passed 20, passed 28");
        test_folder.save("results/1.json", &launch(cases(0.5)));
        assert_eq!(judged(&test_folder, limits).matches("failed").count(), 4);
    }
}

#[test]
fn junit_and_the_page_to_sign_hold_the_verdicts() {
    let test_folder = test_folder([case(BW, 15e9)]);
    test_folder.run("accept limits.toml results --output a.xml --output a.html").expect_status(5);
    assert!(test_folder.read("a.xml").contains(r#"tests="2" failures="1" errors="1""#));
    let page = test_folder.read("a.html");
    let first = page.split("<section").nth(1).unwrap();
    assert!(
        ["Not accepted", "-25.0%", "Signature"].iter().all(|text| first.contains(text)),
        "{first}"
    );
    test_folder
        .run("accept limits.toml results --output a.pdf")
        .expect_status(2)
        .expect_stderr("print the page to PDF");
    test_folder
        .run("accept limits.toml results --output results/1.json")
        .expect_status(2)
        .expect_stderr("being read");
}

#[test]
fn verdicts_have_colour_only_on_a_terminal_and_without_no_color() {
    let test_folder = test_folder([case(BW, 25e9), case(LATENCY, 1e-6)]);
    let line = format!(
        "cd '{}' && '{}' accept limits.toml results",
        test_folder.path("").display(),
        env!("CARGO_BIN_EXE_farside")
    );
    let on_terminal = |no_color| {
        let job = Job::new("script").args("--quiet --return --command").arg(&line).arg("/dev/null");
        job.env("TERM", "xterm").env("NO_COLOR", no_color).run().success().stdout
    };
    assert!(on_terminal("").contains("\x1b[32mpassed"));
    assert!(
        !(on_terminal("1") + &test_folder.run("accept limits.toml results").stdout)
            .contains('\x1b')
    );
}
