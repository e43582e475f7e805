//! These tests cover result files and standard output, including paths that cannot be written.

use crate::{BINARY, job};

use results::MetricName;
use std::fs;
use test_support::{Job, assert_refused, planted};

const SHORT: &str = "latency --sizes 8,16 --samples 6 --budget 1ms";

#[test]
fn json_and_csv_describe_every_rank_and_keep_secrets_and_formulas_out() {
    let folder = tempfile::tempdir().unwrap();
    let csv = folder.path().join("run.CSV");
    let job = job(SHORT).args("--label '=1+\"x\"' --format csv --output").arg(&csv);
    let outcome =
        job.rank_env("UCX_LOG_LEVEL", "error").rank_env("NCCL_TOKEN", "hunter2").run().success();

    let text = fs::read_to_string(csv).unwrap();
    assert_eq!(text, outcome.stdout);
    assert_eq!(text.lines().count(), 1 + 2 * 2, "a row for each case and metric");
    assert!(text.contains(",\"'=1+\"\"x\"\"\",20") && text.ends_with(",1\n"), "{text}");

    let results = outcome.results();
    assert_eq!((results.label.as_deref(), results.environment.ranks.len()), (Some("=1+\"x\""), 2));
    assert_eq!(results.environment.variables["UCX_LOG_LEVEL"], "error");
    assert!(!fs::read_to_string(outcome.results_path()).unwrap().contains("hunter2"));
    let case = &results.cases[0];
    let each = case.samples.iter().map(|sample| sample.seconds / sample.operations as f64);
    assert_eq!(case.value(MetricName::Latency).unwrap(), results::stats::median(each));
}

#[test]
fn a_benchmark_records_its_control_measurements_on_the_real_clock() {
    // On the planted clock only the library's operations take time.
    let results = planted(BINARY, "pace micros=20").args(SHORT).run().success().results();
    let controls = &results.environment.controls;
    assert!(controls["compute"] > 1e-6 && controls["copy"] > 1e-6, "{controls:?}");

    let on_one_cpu =
        job(SHORT).args("--cpus").arg(results.environment.ranks[0].cpus[0].to_string());
    let controls = on_one_cpu.run().success().results().environment.controls;
    assert_eq!(Vec::from_iter(controls.keys()), ["compute", "copy"]);
}

#[test]
fn a_check_has_no_controls_and_no_list_of_cases_not_reached() {
    let job = planted(BINARY, "flip rank=0 nth=0").without_lingering();
    let job = job.args("check --plain --test single --op put --timeout 60s");
    let results = job.run().expect_status(3).results();
    assert!(results.environment.controls.is_empty() && results.not_reached.is_none());
}

#[test]
fn a_secret_in_a_value_reaches_neither_the_file_nor_the_log_and_the_run_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.json");
    let job = |fault: &str| {
        let job = planted(BINARY, fault).without_lingering().args(SHORT).arg("--output").arg(&path);
        job.rank_env("NCCL_SETTINGS", "A=1;DB_PASSWORD=hunter2;B=2")
    };
    job("die rank=0 from=16 signal=9").run();
    for file in [&path, &folder.path().join(".r.wal")] {
        let text = fs::read_to_string(file).unwrap();
        assert!(text.contains("A=1;DB_PASSWORD=<hidden>;B=2") && !text.contains("hunter2"));
    }
    job("die rank=0 from=8 signal=9").arg("--resume").run().success();
}

#[test]
fn the_table_says_that_its_intervals_are_within_one_launch() {
    let note =
        "Intervals are for this launch only. To combine launches, use farside run --launches N.";
    job(SHORT).run().success().expect_stdout(&format!("\n  {note}\n"));
    let classic = job(SHORT).args("--format classic").run().success();
    assert!(!classic.stdout.contains("Intervals"), "{classic}");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_measuring() {
    for (path, text) in
        [("/no/such/folder/r.json", "its folder does not exist"), ("/sys/r.json", "/sys/r.json")]
    {
        assert_refused(job(SHORT).args("--output").arg(path).run(), text);
    }
}

#[test]
fn a_stream_an_overlong_name_and_other_results_are_refused_before_measuring() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::os::unix::fs::symlink("/dev/stdout", path("stream.json")).unwrap();
    fs::write(path("misnamed.csv"), r#"{"schema": "farside-results/1"}"#).unwrap();
    for (name, text) in [
        ("stream.json", "it is not a file"),
        (&("n".repeat(251) + ".json"), "File name too long"),
        ("misnamed.csv", "it holds a run's results"),
    ] {
        assert_refused(job(SHORT).args("--output").arg(path(name)).run(), text);
    }
}

#[test]
fn an_earlier_file_survives_a_refusal_and_a_failed_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.json");
    fs::write(&path, "earlier").unwrap();
    let job = |ranks| Job::new(BINARY).ranks(ranks).args(SHORT).args("--output").arg(&path);
    assert_refused(job(1).run(), "has 1");

    let failed = results::replace_file(&path, |out| {
        out.write_all(&[0; 1 << 16])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert_eq!(bench_core::Error::from(failed.unwrap_err()).status(), 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no draft is left");

    job(2).run().success();
    assert!(results::read(&path).unwrap().complete);
}

#[test]
fn a_closed_pipe_is_no_error_but_a_full_disk_is() {
    let piped = job(SHORT).rank_wrapper(0, "bash -o pipefail -c '\"$@\" | true' -").run().success();
    assert!(piped.results().complete && piped.errors().is_empty(), "{piped}");
    let full =
        job(SHORT).rank_wrapper(0, "bash -c 'exec \"$@\" >/dev/full' -").run().expect_status(1);
    assert!(matches!(full.errors()[..], [line] if line.contains("No space left")), "{full}");
}
