//! Launches of different set-ups are never pooled, and every command finds the same files.

use super::*;
use serde_json::json;

#[test]
fn a_folder_stands_for_all_files_below_it_apart_from_archived_runs() {
    let test_folder = TestFolder::new();
    for (file, size) in
        [("top", 1), ("a/one", 2), ("a/b/two", 3), ("earlier/1/old", 4), ("a/earlier/1/old", 5)]
    {
        test_folder.save(
            &format!("results/{file}.json"),
            &launch([case(&format!("rate/size:{size}"), 1.0)]),
        );
    }
    test_folder.save("elsewhere/linked.json", &launch([case("rate/size:6", 1.0)]));
    std::os::unix::fs::symlink("../elsewhere", test_folder.path("results/link")).unwrap();
    let csv = test_folder.run("export results").success().stdout;
    let mut names: Vec<_> = csv.lines().skip(1).map(|row| &row[..11]).collect();
    names.sort();
    assert_eq!(names, [1, 2, 3, 6].map(|size| format!("rate/size:{size}")));
    test_folder.run("export results/earlier").success().expect_stdout("rate/size:4");
}

#[test]
fn one_slow_set_up_among_many_fails_a_gate_and_is_named() {
    type Vary = fn(usize, &mut Results);
    let variations: [(Vary, &str); 5] = [
        (|index, it| it.environment.ranks[1].host = format!("p{index}"), "[n1, p7]"),
        (|index, it| it.label = Some(format!("set-up {index}")), "[set-up 7]"),
        (|index, it| it.environment.library = Some(format!("MPI {index}")), "[MPI 7]"),
        (
            |index, it| _ = it.environment.variables.insert("UCX_TLS".into(), index.to_string()),
            "[UCX_TLS=7]",
        ),
        (
            |index, it| {
                _ = it.cases[0].details.insert("transport".into(), format!("osc/{index}").into())
            },
            "[osc/7]",
        ),
    ];
    for (vary, name) in variations {
        for launches in [1, 6] {
            let test_folder = TestFolder::new();
            for (side, index) in ["old", "same", "new"]
                .into_iter()
                .flat_map(|side| (0..10).map(move |index| (side, index)))
            {
                let speed = if (side, index) == ("new", 7) { 0.3 } else { 1.0 };
                test_folder.save_launches(&format!("{side}/{index}"), launches, |noise| {
                    let mut results = launch([case(RATE, 1e7 * speed * noise)]);
                    vary(index, &mut results);
                    results
                });
            }
            test_folder.run("compare old same --strict --threshold 20").success();
            let regressed = format!("Error: 1 case regressed: {RATE} {name}");
            let gated = test_folder.run("compare old new --strict --threshold 20").expect_status(5);
            assert_eq!(gated.errors(), [regressed]);
            test_folder
                .run("compare old new --strict")
                .expect_status(5)
                .expect_stderr(&format!(": {RATE} {name}"));
        }
    }
}

#[test]
fn set_ups_match_across_an_upgrade_and_a_lost_one_is_named() {
    let test_folder = TestFolder::new();
    for (side, label) in [("old", "sm"), ("old", "ucx"), ("new", "sm"), ("new", "ucx")] {
        test_folder.save_launches(&format!("{side}/{label}"), 6, |noise| {
            let mut results = launch_on(&[side, side], [case(RATE, noise)]);
            results.label = Some(label.into());
            results.environment.library = Some(format!("the {side} MPI"));
            results
        });
    }
    let answer =
        json(&test_folder.run("compare old new --strict --threshold 20 --format json").success());
    assert_eq!([&answer["cases"][0]["setup"], &answer["cases"][1]["setup"]], ["sm", "ucx"]);
    test_folder
        .run("compare old new/sm --strict --threshold 20")
        .expect_status(5)
        .expect_stderr(&format!("did not run in new: {RATE} [ucx]"));
}

#[test]
fn launches_on_changing_hosts_are_pooled_only_on_request() {
    let test_folder = TestFolder::new();
    for index in 0..12 {
        let (side, speed) = if index < 6 { ("old", 1.0) } else { ("new", 0.5) };
        let results = launch_on_pair(index, [case(RATE, speed + index as f64 / 1000.0)]);
        test_folder.save(&format!("{side}/{index}.json"), &results);
    }
    test_folder
        .run("compare old new --fail-on-regression")
        .expect_status(2)
        .expect_stderr("--pool-hosts");
    test_folder
        .run("compare old new --fail-on-regression --pool-hosts")
        .expect_status(5)
        .expect_stdout("1 slower");
    test_folder.run("rank old new").expect_status(2).expect_stderr("--pool-hosts");
    let ranking = json(&test_folder.run("rank old new --pool-hosts --format json").success());
    assert_eq!(ranking["curves"][0]["ranges"][0]["winner"], "old");
    // One good pair can be the baseline for all the others.
    let answer = json(&test_folder.run("compare old/0.json new --threshold 20 --format json"));
    assert_eq!(verdicts(&answer), ["slower"; 6]);
}

#[test]
fn a_change_that_the_controls_explain_is_undecided() {
    let test_folder = TestFolder::new();
    let save = |side: &str, slowdown: f64, control: &str, shift: f64| {
        test_folder.save_launches(side, 6, |noise| {
            let mut results = launch([case(LATENCY, 1e-6 * slowdown * noise)]);
            let controls = ["compute", "copy", "core_to_core"];
            let time = |name: &str| 1e-3 * if name == control { shift } else { 1.0 };
            results.environment.controls =
                controls.map(|name| (name.to_owned(), time(name))).into();
            results
        });
    };
    save("old", 1.0, "", 1.0);
    for (control, shift, status) in
        [("compute", 1.5, 0), ("copy", 1.45, 0), ("compute", 1.05, 5), ("copy", 0.5, 5)]
    {
        save("new", 1.5, control, shift);
        let answer = json(
            &test_folder
                .run("compare old new --fail-on-regression --format json")
                .expect_status(status),
        );
        let judged = &answer["cases"][0];
        if status == 0 {
            assert_eq!(
                [&judged["undecided"], &judged["machine_change"]["control"]],
                [&json!(true), &json!(control)]
            );
            assert!(judged["reason"].as_str().unwrap().contains("the machine changed"));
            test_folder.run("compare old new --strict").expect_status(5);
        }
    }
}

#[test]
fn distant_cores_explain_only_a_change_that_they_could_have_caused() {
    const NEAR: f64 = 45e-9;
    const FAR: f64 = 220e-9;
    for (latency, far_launches, status) in [
        (400e-9, 6, 0),
        // The launches on near cores are just as slow.
        (400e-9, 4, 5),
        // The operation takes less time than one transfer between the cores.
        (45e-9, 6, 5),
    ] {
        let test_folder = TestFolder::new();
        for (side, slowdown, far_launches) in [("old", 1.0, 0), ("new", 1.5, far_launches)] {
            for index in 0..6 {
                let value = latency * slowdown * (1.0 + index as f64 / 1000.0);
                let mut results = launch_on(&["n0", "n0"], [case(LATENCY, value)]);
                let transfer = if index < far_launches { FAR } else { NEAR };
                results.environment.controls = [("core_to_core".to_owned(), transfer)].into();
                test_folder.save(&format!("{side}/{index}.json"), &results);
            }
        }
        test_folder.run("compare old new --fail-on-regression").expect_status(status);
    }
}

#[test]
fn a_set_up_that_died_in_every_launch_is_listed_as_failed() {
    let hung = Results { complete: false, error: Some("it hung".into()), ..launch([]) };
    for left_a_file in [true, false] {
        let test_folder = TestFolder::new();
        let mut steps = Vec::new();
        for (setup, speed) in [("a", 1.0), ("b", 2.0), ("dead", 0.0)] {
            let file = format!("{setup}/rate.json");
            let mut step = planned_step(Some(setup), "rate", &[RATE], &[&file]);
            let results = if speed > 0.0 { launch([case(RATE, speed)]) } else { hung.clone() };
            if speed > 0.0 || left_a_file {
                test_folder.save(
                    &format!("all/{file}"),
                    &Results { label: Some(setup.into()), ..results },
                );
            } else {
                step.launches[0].error = Some("it hung".into());
                std::fs::create_dir(test_folder.path("all/dead")).unwrap();
            }
            steps.push(step);
        }
        test_folder.save_manifest("all", steps);
        for arguments in ["all", "all/a all/b all/dead", "all/a all/dead"] {
            let ranking =
                json(&test_folder.run(&format!("rank {arguments} --format json")).success());
            let dead = ranking["contenders"].as_array().unwrap().last().unwrap();
            assert_eq!([&dead["name"], &dead["status"]], ["dead", "failed"]);
            let text = unwrapped(&test_folder.run(&format!("rank {arguments}")).stdout);
            assert!(text.contains("dead failed: ") && text.contains("it hung"), "{text}");
        }
    }
}

#[test]
fn a_command_that_always_dies_is_listed_and_the_others_are_ranked() {
    let test_folder = TestFolder::new();
    test_folder.save("a", &launch([case(RATE, 1.0)]));
    test_folder.save("b", &launch([case(RATE, 2.0)]));
    let commands = "--run 'cp a {output}' --run 'cp b {output}' --run 'exit 4 #'";
    let ranking = json(
        &test_folder.run(&format!("rank --launches 5 --format json {commands}")).expect_status(4),
    );
    assert_eq!(ranking["contenders"][2]["status"], "failed");
    assert_eq!(ranking["curves"][0]["ranges"][0]["winner"], "B");
}

#[test]
fn local_completion_is_not_ranked_against_remote_completion() {
    let test_folder = TestFolder::new();
    let cases = |op: &str, modes: &[(&str, f64)]| {
        let name = |sync: &str| format!("mpi-rma/latency/op:{op}/sync:{sync}/size:8");
        launch(modes.iter().map(|(sync, time)| case(&name(sync), *time)).collect::<Vec<_>>())
    };
    let rank = |results: Results| {
        test_folder.save("run.json", &results);
        json(&test_folder.run("rank run.json --by sync --format json").success())
    };
    let all_modes = [("flush_local", 1e-8), ("flush", 1e-6), ("lock", 3e-6)];
    let ranking = rank(cases("put", &all_modes));
    assert_eq!(ranking["curves"][0]["ranges"][0]["winner"], "flush");
    assert_eq!(ranking["local_completion_only"], json!(["flush_local"]));
    assert_eq!(rank(cases("put", &all_modes[..2]))["curves"], json!([]));
    test_folder
        .run("rank run.json --by sync")
        .expect_stdout("Not ranked against the others: flush_local");
    // A get has arrived once it is locally complete.
    assert_eq!(rank(cases("get", &all_modes))["curves"][0]["ranges"][0]["winner"], "flush_local");

    test_folder.save("local.json", &cases("put", &all_modes[..1]));
    test_folder.save("remote.json", &cases("put", &all_modes[1..2]));
    let compared =
        test_folder.run("compare remote.json local.json --by sync --threshold 5 --format json");
    assert_eq!(verdicts(&json(&compared)), ["no-verdict"]);
}

#[test]
fn the_atomics_of_osu_5_match_the_drop_ins_and_the_sizes_are_stated() {
    let test_folder = TestFolder::new();
    let table = |call: &str| {
        format!(
            "# OSU MPI_{call} latency Test v5.6.3\n# Window creation: MPI_Win_allocate\n\
             # Synchronization: MPI_Win_flush\n# Size  Latency (us)\n8   0.50\n"
        )
    };
    test_folder.write("osu.txt", table("Fetch_and_op") + &table("Compare_and_swap"));
    let name = |op: &str| format!("mpi-rma/latency/op:{op}/sync:flush/threads:1/size:1");
    test_folder.save("new.json", &launch([case(&name("fop"), 5e-7), case(&name("cas"), 1e-6)]));
    let answer = json(&test_folder.run("compare osu.txt new.json --threshold 10 --format json"));
    assert_eq!(verdicts(&answer), ["no-clear-change", "slower"]);
    assert_eq!(answer["cases"][1]["reason"], "the size is 8 B in old and 1 B in new");
}

#[test]
fn a_summary_pools_launches_and_wide_adds_a_column_for_each_parameter() {
    let test_folder = TestFolder::new();
    for (index, value) in [1e7, 4e7, 2e7].into_iter().enumerate() {
        test_folder.save(&format!("runs/{index}.json"), &launch([case(RATE, value)]));
    }
    let summary = test_folder
        .run("export runs/0.json runs/1.json runs/2.json --summary --wide")
        .success()
        .stdout;
    let [headings, row] = summary.lines().collect::<Vec<_>>()[..] else { panic!("{summary}") };
    assert!(
        headings.starts_with("name,metric,value,low,high,")
            && headings.ends_with(",op,size,threads")
    );
    assert!(row.starts_with(&format!("{RATE},message_rate,20000000,10000000,40000000,")), "{row}");
    assert!(row.contains(",3,across launches,") && row.ends_with(",put,8,1"), "{row}");
    let wide = test_folder.run("export runs --wide").success().stdout;
    assert!(
        wide.lines().next().unwrap().ends_with(",launch,op") && wide.ends_with(",3,put\n"),
        "{wide}"
    );
    test_folder.run("export runs --summary --format markdown").expect_status(2);
}
