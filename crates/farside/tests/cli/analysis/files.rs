//! Tests how commands treat result files that were edited, were cut off, or are something else.

use super::*;

#[test]
fn a_file_that_passed_through_an_editor_reads_the_same() {
    let test_folder = TestFolder::new();
    let original = launch([case(RATE, 3e7), case(LATENCY, 2e-6)]);
    test_folder.save("plain.json", &original);
    let expected = test_folder.run("export plain.json").success().stdout;
    // Going through a map sorts the keys.
    let mut edited = serde_json::to_value(&original).unwrap();
    edited["comment"] = "after the upgrade".into();
    edited["cases"][0]["metrics"]["message_rate"]["mode"] = 3.into();
    let windows = format!("\u{feff}{edited:#}\n").replace('\n', "\r\n");
    test_folder.write("edited/A.JSON", &windows);
    test_folder.save("edited/earlier/1/other.json", &launch([case(OVERLAP, 0.5)]));
    test_folder.write("edited/._A.JSON", [0, 5, 22, 7]);
    test_folder
        .write("wide.json", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    test_folder.write("nested/1/a.json", &windows);
    for name in ["edited", "wide.json", "nested"] {
        assert_eq!(test_folder.run(&format!("export {name}")).success().stdout, expected);
    }
}

#[test]
fn every_command_names_a_bad_file_and_the_cause() {
    let test_folder = TestFolder::new();
    test_folder.save("good.json", &launch([case(RATE, 3e7)]));
    let good = test_folder.read("good.json");
    test_folder.write("cut.json", &good[..good.len() / 2]);
    test_folder.write("newer.json", good.replace("results/1", "results/2"));
    test_folder.write("other.json", r#"{"benchmarks": []}"#);
    test_folder.write("folder/notes.txt", "");
    test_folder.save("twice.json", &launch([case(RATE, 1.0), case(RATE, 2.0)]));
    for (file, cause) in [
        ("cut.json", "truncated"),
        ("newer.json", "use a newer Farside"),
        ("other.json", "not a Farside result file"),
        ("twice.json", "twice"),
        ("folder", "holds no .json file"),
        ("absent.json", "cannot be read"),
    ] {
        for command in ["compare", "report", "export"] {
            let outcome = test_folder.run(&format!("{command} good.json {file}")).expect_status(2);
            let [error] = outcome.errors()[..] else { panic!("{outcome}") };
            assert!(
                error.starts_with(&format!("Error: {file}: ")) && error.contains(cause),
                "{outcome}"
            );
            assert!(outcome.stdout.is_empty() && !test_folder.path("report.html").exists());
        }
    }
}

#[test]
fn an_output_never_replaces_a_result_file() {
    let test_folder = TestFolder::new();
    test_folder.save("runs/1.json", &launch([case(RATE, 3e7)]));
    test_folder.save("2.json", &launch([case(RATE, 2e7)]));
    let before = test_folder.read("runs/1.json");
    test_folder.run("export runs --format bencher --output ./runs/1.json").expect_status(2);
    test_folder.run("report --output runs/1.json 2.json").expect_status(2);
    assert_eq!(test_folder.read("runs/1.json"), before);
}

#[test]
fn the_most_cases_that_a_file_may_hold_compare_within_a_memory_limit() {
    let test_folder = TestFolder::new();
    // Filling in text is much quicker than serialising in a debug build.
    let one = serde_json::to_string(&case("mpi-rma/rate/size:SIZE", 1.0)).unwrap();
    let cases: Vec<_> =
        (0..100_000).map(|size| one.replacen("SIZE", &size.to_string(), 1)).collect();
    let file = serde_json::to_string(&launch([])).unwrap();
    test_folder.write(
        "big.json",
        file.replace(r#""cases":[]"#, &format!(r#""cases":[{}]"#, cases.join(","))),
    );
    let job = test_folder
        .job("compare big.json big.json --threshold 1")
        .wrapper("prlimit --data=1000000000");
    assert!(job.run().success().stdout.contains("100000 no clear change"));
}
