//! Tests rankings by several axes, across programs, and against a two-sided baseline.

use super::*;
use serde_json::json;

const SIZES: [u64; 4] = [8, 1 << 10, 64 << 10, 1 << 20];

/// The cases of one method, with these microseconds at each of `SIZES`.
fn sweep(prefix: &str, microseconds: [f64; 4], noise: f64) -> Vec<CaseRecord> {
    let point =
        |(size, time): (u64, f64)| case(&format!("{prefix}/size:{size}"), time * 1e-6 * noise);
    SIZES.into_iter().zip(microseconds).map(point).collect()
}

fn shmem_launch(ranks: usize, cases: Vec<CaseRecord>) -> Results {
    let mut results = launch_on(&vec!["n1"; ranks], cases);
    results.program = "shmem-bench".into();
    results.environment.library = Some("Sandia OpenSHMEM 1.5".into());
    results
}

/// OpenSHMEM is fastest for small faces, and `isend` for large ones.
fn halo_results(shmem_ranks: usize) -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder.save_launches("all/mpi", 8, |noise| {
        let isend = sweep("mpi-rma/halo/method:isend/dims:1", [2.0, 4.0, 20.0, 200.0], noise);
        launch(
            [isend, sweep("mpi-rma/halo/method:put_fence/dims:1", [4.0, 8.0, 40.0, 400.0], noise)]
                .concat(),
        )
    });
    test_folder.save_launches("all/shmem", 8, |noise| {
        shmem_launch(
            shmem_ranks,
            sweep("shmem/halo/method:shmem_flag/dims:1", [0.5, 2.0, 30.0, 600.0], noise),
        )
    });
    test_folder
}

fn rounded(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap().round()
}

#[test]
fn the_methods_of_both_programs_are_ranked_against_isend() {
    let test_folder = halo_results(2);
    let ranking = json(&test_folder.run("rank all --by method --format json").success());
    assert_eq!(ranking["baseline"], "isend");
    let [curve] = &ranking["curves"].as_array().unwrap()[..] else { panic!("{ranking}") };
    assert_eq!(curve["name"], "halo/dims:1");
    let [small, large] = &curve["ranges"].as_array().unwrap()[..] else { panic!("{curve}") };
    assert_eq!([&small["winner"], &large["winner"]], ["shmem_flag", "isend"]);
    assert_eq!(
        [rounded(&small["over_baseline"]["least"]), rounded(&small["over_baseline"]["most"])],
        [2.0, 4.0]
    );

    let [fence, flag] = &curve["against_baseline"].as_array().unwrap()[..] else {
        panic!("{curve}")
    };
    assert_eq!(fence["crossings"], json!([]));
    assert_eq!(fence["stretches"][0]["verdict"], "slower");
    assert_eq!(flag["crossings"], json!([[1024, 65536]]));

    let text = unwrapped(&test_folder.run("rank all --by method").success().stdout);
    assert!(text.contains("put_fence - 8 B to 1 MiB (2.00x) -"), "{text}");
    assert!(
        text.contains("Crossover between 1 KiB and 64 KiB: from shmem_flag to isend."),
        "{text}"
    );
}

#[test]
fn another_baseline_can_be_named_and_an_unknown_one_is_refused() {
    let test_folder = halo_results(2);
    test_folder
        .run("rank all --by method --baseline PUT_fence")
        .success()
        .expect_stdout("Lead over put_fence");
    let refused = test_folder.run("rank all --by method --baseline irecv").expect_status(2);
    refused.expect_stderr("--baseline 'irecv' is not one of isend, put_fence, shmem_flag");
}

#[test]
fn programs_that_ran_on_different_jobs_are_not_ranked_against_each_other() {
    let ranking = json(&halo_results(4).run("rank all --by method --format json").success());
    let curves = ranking["curves"].as_array().unwrap().iter();
    let ranges = curves.flat_map(|curve| curve["ranges"].as_array().unwrap());
    let orders = Vec::from_iter(ranges.map(|range| range["order"].as_array().unwrap().len()));
    assert_eq!(orders, [2], "{ranking}");
}

#[test]
fn several_axes_and_programs_make_one_ranking_of_equal_guarantees() {
    let test_folder = TestFolder::new();
    let flat = |prefix: &str, time: f64, noise| sweep(prefix, [time; 4], noise);
    test_folder.save_launches("all/mpi", 8, |noise| {
        launch(
            [
                flat("mpi-rma/latency/op:put/sync:flush/threads:1", 2.0, noise),
                flat("mpi-rma/latency/op:put/sync:flush_local/threads:1", 0.1, noise),
                flat("mpi-rma/latency/op:get/sync:fence/threads:1", 8.0, noise),
                flat("mpi-rma/latency/op:send/threads:1", 4.0, noise),
            ]
            .concat(),
        )
    });
    test_folder.save_launches("all/shmem", 8, |noise| {
        shmem_launch(2, flat("shmem/latency/op:put/memory:heap/threads:1", 1.0, noise))
    });
    let order = |by: &str| {
        let ranking =
            json(&test_folder.run(&format!("rank all --by {by} --format json")).success());
        let standings = ranking["curves"][0]["ranges"][0]["order"].as_array().unwrap().iter();
        Vec::from_iter(standings.map(|standing| standing["name"].as_str().unwrap().to_owned()))
    };
    assert_eq!(order("op,sync"), ["put/flush", "send", "get/fence"]);
    assert_eq!(order("op"), order("op,sync"));
    assert_eq!(
        order("program,op"),
        ["shmem/put/heap", "mpi-rma/put/flush", "mpi-rma/send", "mpi-rma/get/fence"]
    );
}

#[test]
fn boxes_of_several_sizes_form_one_curve() {
    let test_folder = TestFolder::new();
    test_folder.save_launches("all", 8, |noise| {
        let cases = [("isend", 2e-6), ("shared", 1e-6)].map(|(method, time)| {
            [4, 8].map(|side| {
                case(
                    &format!("mpi-rma/halo/method:{method}/dims:2/size:{}/box:{side}", 8 * side),
                    time * noise,
                )
            })
        });
        launch(cases.concat())
    });
    let ranking = json(&test_folder.run("rank all --by method --format json").success());
    assert_eq!(ranking["curves"][0]["name"], "halo/dims:2/faces:box");
    assert_eq!(ranking["curves"][0]["ranges"][0]["to"], 64);
}

#[test]
fn the_report_draws_all_methods_on_one_chart_with_their_ranking() {
    let test_folder = halo_results(2);
    test_folder.run("report all --output report.html").success();
    let page = test_folder.read("report.html");
    let (_, rest) = page.split_once("<h2>Halo exchange</h2>").unwrap();
    let (section, _) = rest.split_once("</section>").unwrap();
    let (tables, chart) = section.split_once("<figure").unwrap();
    assert!(tables.contains("Lead over isend") && tables.contains("1 KiB and 64 KiB"), "{tables}");
    assert!(
        ["isend", "put_fence", "shmem_flag"].iter().all(|method| chart.contains(method)),
        "{chart}"
    );
}

/// Every other launch is 2.5 times as slow, as when the ranks get distant cores.
#[test]
fn a_steady_lead_within_launches_wins_although_the_launches_differ_by_more() {
    let test_folder = TestFolder::new();
    let launch_count = std::cell::Cell::new(0);
    test_folder.save_launches("all", 9, |noise| {
        launch_count.set(launch_count.get() + 1);
        let slowdown = if launch_count.get() % 2 == 0 { 2.5 * noise } else { noise };
        let isend = sweep("mpi-rma/halo/method:isend/dims:1", [1.0; 4], slowdown);
        let put = sweep("mpi-rma/halo/method:put_pscw/dims:1", [0.8, 0.98, 1.0, 1.25], slowdown);
        launch([isend, put].concat())
    });
    let text = unwrapped(&test_folder.run("rank all --by method").success().stdout);
    assert!(text.contains("put_pscw 8 B (1.25x) 1 MiB (1.25x) 8 B and 1 MiB"), "{text}");
    assert!(text.contains("a lead under 5% is a tie"), "{text}");
}

/// `shared` is usually twice as slow as `isend`, but twice as fast in every third launch.
#[test]
fn a_method_whose_launches_disagree_does_not_look_equal_to_the_baseline() {
    let test_folder = TestFolder::new();
    let launch_count = std::cell::Cell::new(0);
    test_folder.save_launches("all", 9, |noise| {
        launch_count.set(launch_count.get() + 1);
        let time = if launch_count.get() % 3 == 0 { 0.5 } else { 2.0 };
        let isend = sweep("mpi-rma/halo/method:isend/dims:1", [1.0; 4], noise);
        let shared = sweep("mpi-rma/halo/method:shared/dims:1", [time; 4], noise);
        launch([isend, shared].concat())
    });
    let text = unwrapped(&test_folder.run("rank all --by method").success().stdout);
    assert!(text.contains("shared no clear difference (speed 0.500x)"), "{text}");
}
