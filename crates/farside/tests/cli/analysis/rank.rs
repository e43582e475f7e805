//! Tests `farside rank`, and `--by` in `compare`.

use super::*;
use serde_json::json;

/// A fixed cost, and from `switch` bytes 4 us more, on a link of some GB/s.
fn curve(axes: &str, [fixed, speed, switch]: [f64; 3], noise: f64) -> Vec<CaseRecord> {
    let point = |size: u64| {
        let extra = if size as f64 >= switch { 4e-6 } else { 0.0 };
        case(
            &format!("mpi-rma/latency/{axes}/size:{size}"),
            (fixed + extra + size as f64 / speed / 1e9) * noise,
        )
    };
    (3..=20).map(|power| point(1 << power)).collect()
}

const QUICK: [f64; 3] = [1e-6, 2.0, f64::MAX];
const WIDE: [f64; 3] = [4e-6, 10.0, f64::MAX];

fn winners(ranking: &serde_json::Value) -> Vec<&str> {
    let ranges = ranking["curves"][0]["ranges"].as_array().unwrap();
    ranges.iter().map(|range| range["winner"].as_str().unwrap_or("tie")).collect()
}

#[test]
fn set_ups_are_ordered_by_size_with_ties_crossovers_and_jumps() {
    let test_folder = TestFolder::new();
    for (name, shape) in [("quick", QUICK), ("wide", WIDE), ("switching", [5e-6, 1.0, 1024.0])] {
        test_folder.save_launches(&format!("all/{name}"), 6, |noise| {
            launch(curve("op:put", shape, noise))
        });
    }
    let ranking = json(
        &test_folder
            .run("rank all/quick all/wide all/switching --threshold 10 --format json")
            .success(),
    );
    assert_eq!(winners(&ranking), ["quick", "tie", "wide"]);
    let found = &ranking["curves"][0];
    assert_eq!(
        found["crossovers"],
        json!([{ "between": [4096, 16384], "from": ["quick"], "to": ["wide"] }])
    );
    assert_eq!(found["ranges"][1]["order"][2]["name"], "switching");
    let jumps = found["jumps"].as_array().unwrap();
    assert!(
        matches!(&jumps[..], [it] if it["contender"] == "switching" && it["between"] == json!([512, 1024])),
        "{found}"
    );
    test_folder.save("all/earlier/1/quick/1.json", &launch(curve("op:put", QUICK, 0.01)));
    let text = test_folder
        .run("rank all --threshold 10")
        .success()
        .expect_stdout("Crossover between 4 KiB and 16 KiB: from quick to wide.")
        .stdout;
    assert!(!text.contains("earlier"), "{text}");
}

#[test]
fn one_launch_each_names_no_winner_and_a_failed_set_up_cannot_win() {
    let test_folder = TestFolder::new();
    test_folder.save("a.json", &launch([case(RATE, 1e7)]));
    test_folder.save("b.json", &launch([case(RATE, 2e7)]));
    assert_eq!(winners(&json(&test_folder.run("rank a.json b.json --format json"))), ["tie"]);
    test_folder.run("rank a.json b.json").expect_stdout("too few");
    test_folder.save("c/1.json", &launch([case(RATE, 9e7)]));
    test_folder
        .save("c/2.json", &launch([unmeasured(RATE, CaseStatus::Failed, "byte 3 is wrong")]));
    let ranking = json(&test_folder.run("rank a.json b.json c --threshold 5 --format json"));
    assert_eq!(
        (winners(&ranking), &ranking["curves"][0]["ranges"][0]["order"][1]["name"]),
        (vec!["b"], &json!("a"))
    );
    assert!(ranking["left_out"][0].as_str().unwrap().contains("byte 3 is wrong"));
}

#[test]
fn the_values_of_an_axis_are_ranked_and_compared_across() {
    let test_folder = TestFolder::new();
    let [flush, fence] =
        [("sync:flush", QUICK), ("sync:fence", WIDE)].map(|(axes, shape)| curve(axes, shape, 1.0));
    test_folder.save("both.json", &launch([flush.clone(), fence.clone()].concat()));
    test_folder.run("rank both.json").expect_status(2).expect_stderr("give --by sync");
    test_folder.run("rank both.json --by window").expect_status(2).expect_stderr("only size, sync");
    assert_eq!(
        winners(&json(&test_folder.run("rank both.json --by Sync --format json"))),
        ["flush", "tie", "fence"]
    );

    test_folder.save("flush.json", &launch(flush));
    test_folder.save("fence.json", &launch(fence));
    test_folder.run("compare flush.json fence.json").expect_stderr("give --by sync");
    let comparison = json(
        &test_folder.run("compare flush.json fence.json --by sync --threshold 10 --format json"),
    );
    assert_eq!([verdicts(&comparison)[0], verdicts(&comparison)[17]], ["slower", "faster"]);
    test_folder
        .run("compare both.json fence.json --by sync")
        .expect_status(2)
        .expect_stderr("farside rank --by sync");
    let ab = "ab 'cp flush.json {output}' 'cp fence.json {output}'";
    test_folder.run(ab).expect_status(2).expect_stderr("give --by sync");
    assert_eq!(
        verdicts(&json(&test_folder.run(&format!("{ab} --by sync --format json"))))[0],
        "slower"
    );
}

#[test]
fn commands_are_launched_interleaved() {
    let test_folder = TestFolder::new();
    let mut args = "rank --launches 5 --format json".to_owned();
    for (name, rate) in [("a", 1e7), ("b", 3e7), ("c", 2e7)] {
        test_folder.save(name, &launch([case(RATE, rate)]));
        args += &format!(" --run 'printf {name} >> order; cp {name} {{output}}'");
    }
    assert_eq!(winners(&json(&test_folder.run(&args).success())), ["B"]);
    let order = test_folder.read("order").into_bytes();
    assert!(
        order.len() == 15
            && order.chunks(3).all(|round| b"abc".iter().all(|name| round.contains(name)))
    );
}

#[test]
fn a_stored_manifest_names_the_set_up_that_left_no_file() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/manifest-1");
    let outcome = TestFolder::new().run(&format!("rank '{folder}' --format json")).success();
    let ranking: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    let contenders = ranking["contenders"].as_array().unwrap().iter();
    let statuses: Vec<_> = contenders.map(|each| [&each["name"], &each["status"]]).collect();
    assert_eq!(statuses, [["sm", "ok"], ["dead", "failed"]]);
}

#[test]
fn wrong_data_after_the_last_case_is_named() {
    let test_folder = TestFolder::new();
    let error = Some("wrong data on rank 1".to_owned());
    test_folder.save("all/a/1.json", &launch([case(RATE, 1.0)]));
    test_folder.save("all/b/1.json", &Results { error, ..launch([case(RATE, 2.0)]) });
    let ranking = json(&test_folder.run("rank all --format json"));
    assert_ne!(ranking["contenders"][1]["status"], "ok", "{ranking}");
    assert!(ranking["incomplete"][0].as_str().unwrap().contains("wrong data"), "{ranking}");
}
