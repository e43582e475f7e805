//! Result files that were edited, cut off, or are something else.

use super::*;

#[test]
fn a_file_that_passed_through_an_editor_reads_the_same() {
    let desk = Desk::new();
    let original = launch([case(RATE, 3e7), case(LATENCY, 2e-6)]);
    desk.save("plain.json", &original);
    let expected = desk.run("export plain.json").success().stdout;
    // Going through a map sorts the keys.
    let mut edited = serde_json::to_value(&original).unwrap();
    edited["comment"] = "after the upgrade".into();
    edited["cases"][0]["metrics"]["message_rate"]["mode"] = 3.into();
    let windows = format!("\u{feff}{edited:#}\n").replace('\n', "\r\n");
    desk.write("edited/A.JSON", &windows);
    desk.save("edited/earlier/1/other.json", &launch([case(OVERLAP, 0.5)]));
    desk.write("edited/._A.JSON", [0, 5, 22, 7]);
    desk.write("wide.json", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.write("nested/1/a.json", &windows);
    for name in ["edited", "wide.json", "nested"] {
        assert_eq!(desk.run(&format!("export {name}")).success().stdout, expected);
    }
}

#[test]
fn every_command_names_a_bad_file_and_the_cause() {
    let desk = Desk::new();
    desk.save("good.json", &launch([case(RATE, 3e7)]));
    let good = desk.read("good.json");
    desk.write("cut.json", &good[..good.len() / 2]);
    desk.write("newer.json", good.replace("results/1", "results/2"));
    desk.write("other.json", r#"{"benchmarks": []}"#);
    desk.write("folder/notes.txt", "");
    desk.save("twice.json", &launch([case(RATE, 1.0), case(RATE, 2.0)]));
    for (file, cause) in [
        ("cut.json", "truncated"),
        ("newer.json", "use a newer Farside"),
        ("other.json", "not a Farside result file"),
        ("twice.json", "twice"),
        ("folder", "holds no .json file"),
        ("absent.json", "cannot be read"),
    ] {
        for command in ["compare", "report", "export"] {
            let outcome = desk.run(&format!("{command} good.json {file}")).expect_status(2);
            let [error] = outcome.errors()[..] else { panic!("{outcome}") };
            assert!(
                error.starts_with(&format!("Error: {file}: ")) && error.contains(cause),
                "{outcome}"
            );
            assert!(outcome.stdout.is_empty() && !desk.path("report.html").exists());
        }
    }
}

#[test]
fn an_output_never_replaces_a_result_file() {
    let desk = Desk::new();
    desk.save("runs/1.json", &launch([case(RATE, 3e7)]));
    desk.save("2.json", &launch([case(RATE, 2e7)]));
    let before = desk.read("runs/1.json");
    desk.run("export runs --format bencher --output ./runs/1.json").expect_status(2);
    desk.run("report --output runs/1.json 2.json").expect_status(2);
    assert_eq!(desk.read("runs/1.json"), before);
}

#[test]
fn the_most_cases_that_a_file_may_hold_compare_within_a_memory_limit() {
    let desk = Desk::new();
    // Filling in text is much quicker than serialising in a debug build.
    let one = serde_json::to_string(&case("mpi-rma/rate/size:SIZE", 1.0)).unwrap();
    let cases: Vec<_> =
        (0..100_000).map(|size| one.replacen("SIZE", &size.to_string(), 1)).collect();
    let file = serde_json::to_string(&launch([])).unwrap();
    desk.write(
        "big.json",
        file.replace(r#""cases":[]"#, &format!(r#""cases":[{}]"#, cases.join(","))),
    );
    let job =
        desk.job("compare big.json big.json --threshold 1").wrapper("prlimit --data=1000000000");
    assert!(job.run().success().stdout.contains("100000 no clear change"));
}
