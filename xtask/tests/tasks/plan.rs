//! These tests run `farside suite --plan`.

use crate::Installed;
use std::fs;
use test_support::assert_refused;

const PLAN: &str = r#"
launches = 2

[[benchmark]]
name = "put"
program = "mpi-rma-bench"
args = "latency --sizes 8 --samples 6 --budget 10ms"

[[setup]]
name = "plain"

[[setup]]
name = "tuned one"
env = { UCX_RNDV_THRESH = "4k; $(echo text)" }
args = ["--op", "put"]
"#;

#[test]
fn set_ups_take_turns_and_a_plan_resumes_and_is_ranked() {
    let installed = Installed::new();
    fs::write(installed.path("plan.toml"), PLAN).unwrap();
    let suite = |args| {
        installed.suite("--plan").arg(installed.path("plan.toml")).args(args).run().success()
    };
    let lines = suite("--dry-run").stdout;
    let is_tuned = lines.lines().map(|line| line.contains("UCX_RNDV_THRESH='4k; $(echo text)'"));
    assert_eq!(is_tuned.collect::<Vec<_>>(), [false, true, true, false], "{lines}");
    assert!(!installed.path("results").exists());

    suite("").expect_stdout("4 launches to run, which will take");
    let plain = installed.results("plain/put.1");
    let tuned = installed.results("tuned one/put.2");
    assert_eq!(tuned.label.as_deref(), Some("tuned one"));
    assert_eq!(
        [&plain, &tuned]
            .map(|results| results.environment.variables.contains_key("UCX_RNDV_THRESH")),
        [false, true]
    );
    fs::remove_file(installed.path("results/plain/put.2.json")).unwrap();
    suite("--resume").expect_stdout("1 launch to run");
    assert!(installed.results("plain/put.1") == plain && installed.results("plain/put.2").complete);
    installed
        .farside("rank")
        .arg(installed.path("results"))
        .run()
        .success()
        .expect_stdout("tuned one");
}

#[test]
fn the_printed_plan_is_the_built_in_suite_and_a_bad_one_runs_nothing() {
    let installed = Installed::new();
    let (file, plan) = (
        installed.path("plan.toml"),
        installed.farside("suite --print-plan").run().success().stdout,
    );
    fs::write(&file, &plan).unwrap();
    let own = installed.suite("--dry-run --plan").arg(&file).run().success();
    assert_eq!(own.stdout, installed.suite("--dry-run").run().success().stdout);
    fs::write(&file, plan.replace("\"chase\"", "\"chase --bugdet\"")).unwrap();
    installed.suite("--plan").arg(&file).run().expect_status(2).expect_stderr("gups-chase: ");
    assert!(!installed.path("results").exists());
}

#[test]
fn an_invalid_plan_is_refused_with_the_place_of_the_mistake() {
    let installed = Installed::new();
    let twin = "[[benchmark]]\nname = 'put.2'\nprogram = 'mpi-rma-bench'\nargs = 'latency'\n";
    let unnumbered = PLAN.replace("launches = 2", "[short_launches]\nlaunches = 2\nbudget = '1ms'");
    for (plan, cause) in [
        (
            PLAN.replace("\"4k; $(echo text)\"", "[1024, 8192]"),
            "setup 'tuned one': UCX_RNDV_THRESH in env is a list",
        ),
        (PLAN.replace("\"put\"]", "[\"put\"]]"), "line 15: an argument cannot be a list"),
        (unnumbered + twin, "would both write plain/put.2.json"),
    ] {
        fs::write(installed.path("plan.toml"), plan).unwrap();
        assert_refused(installed.suite("--plan").arg(installed.path("plan.toml")).run(), cause);
        assert!(!installed.path("results").exists());
    }
}

#[test]
fn the_halo_plan_alternates_both_programs_and_ends_with_their_ranking() {
    let installed = Installed::new();
    let suite = |args| installed.suite("--plan halo --ranks 2").args(args).run().success();
    suite("--print-plan").expect_stdout("rank_by = \"method\"");
    let lines = suite("--dry-run").stdout;
    let is_shmem = lines.lines().map(|line| line.contains("shmem-bench"));
    assert!(is_shmem.eq([false, true].repeat(16)), "{lines}");

    let outcome = suite("--launches 2 -- --sizes 8,4k --samples 6");
    let (_, ranking) = outcome.stdout.split_once("== Ranking by method").unwrap();
    for words in ["halo/dims:1", "Lead over isend", "put_pscw", "shmem_barrier"] {
        assert!(ranking.contains(words), "{outcome}");
    }
    assert!(
        fs::read_to_string(installed.path("results/report.html"))
            .unwrap()
            .contains("Halo exchange")
    );
}
