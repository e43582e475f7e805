//! These tests run `cargo xtask run` and `cargo xtask suite`.

use crate::{archive, xtask};
use test_support::Job;

/// These builds replace programs in the target folder, so the archive must be made first.
fn after_the_archive(args: &str) -> Job {
    archive();
    xtask(args).wrapper("env -u SLURM_JOB_ID").exclusive()
}

#[test]
fn run_shows_the_launch_line_and_returns_the_jobs_status() {
    let job =
        after_the_archive("run gups-bench --ranks 2 -- hpcc --log2-table 16 --format classic");
    job.run().success().expect_stderr(" -n 2 ").expect_stdout("MPIRandomAccess_GUPs=");
    after_the_archive("run gups-bench --ranks 2 -- --data 0").run().expect_status(2);
}

#[test]
fn suite_passes_its_options_on() {
    let folder = tempfile::tempdir().unwrap();
    let job = after_the_archive("suite --quick --only rma-rate --output-dir").arg(folder.path());
    job.args("-- --label 'a b'").run().success().expect_stdout("Report: ");
    let results = results::read(&folder.path().join("rma-rate.json")).unwrap();
    assert_eq!(results.label.as_deref(), Some("a b"));
}
