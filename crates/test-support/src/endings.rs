//! Tests how a job ends when something goes wrong. The tests apply to any program that runs on two ranks.

use crate::{Job, Outcome, Running, Signal, planted};
use results::CaseStatus;

/// A binary, and a benchmark of it that takes `--sizes` and `--threads`.
pub struct Subject {
    /// The binary's path.
    pub binary: &'static str,
    /// The benchmark's command.
    pub benchmark: &'static str,
}

/// Declares a test for each of [`Subject`]'s scenarios.
#[macro_export]
macro_rules! ending_tests {
    ($subject:expr) => {
        $crate::ending_tests!($subject;
            a_stopped_rank_times_out, a_hang_in_init_times_out, a_hang_in_finalize_times_out,
            a_crash_in_finalize_leaves_a_complete_file, a_killed_rank_ends_the_job,
            a_signal_to_the_launcher_saves_the_finished_cases, a_rank_answers_sigterm_itself,
            different_arguments_are_refused,
            a_wrong_number_of_ranks_is_refused, the_wrong_launcher_is_explained,
            a_long_healthy_batch_does_not_time_out, library_output_stays_out_of_json,
            serialised_puts_never_exceed_the_locks_rate, a_failed_allocation_on_one_rank_gives_one_error,
            a_lone_ranks_status_outlives_the_ranks_that_are_killed
        );
    };
    ($subject:expr; $($name:ident),*) => {$(
        #[test]
        fn $name() {
            $subject.$name();
        }
    )*};
}

#[allow(missing_docs)]
impl Subject {
    fn short(&self, job: Job) -> Job {
        job.args(self.benchmark).args("--sizes 8 --samples 2 --budget 1ms")
    }

    /// A sweep that would run for many minutes, once its first checkpoint is on disk.
    fn in_mid_sweep(&self, arguments: &str) -> Running {
        let job = Job::new(self.binary).ranks(2).args(self.benchmark).with_results();
        let mut running = job.args("--sizes 1:50000:+1 --budget 20ms").args(arguments).spawn();
        running.wait_for(|running| running.results_path().exists());
        running
    }

    pub fn a_stopped_rank_times_out(&self) {
        let running = self.in_mid_sweep("--timeout 5s");
        let stopped = std::time::Instant::now();
        let outcome = cut_short(running, |job| job.signal_rank(1, Signal::STOP));
        assert!(stopped.elapsed().as_secs() < 80, "{outcome}");
        let outcome = outcome.expect_status(4).expect_stderr("Error: rank 0, case ");
        outcome.expect_stderr(", phase ").expect_stderr("; rank 1 (process ");
    }

    pub fn a_hang_in_init_times_out(&self) {
        let job = self.short(planted(self.binary, "hang-in-init rank=1")).args("--timeout 1s");
        let outcome = job.run().expect_status(4).expect_stderr("phase init: timed out");
        assert!(outcome.elapsed.as_secs() < 40 && outcome.left_behind == 0, "{outcome}");
    }

    pub fn a_hang_in_finalize_times_out(&self) {
        let job = self.short(planted(self.binary, "hang-in-finalize rank=0")).args("--timeout 5s");
        let outcome = job.run().expect_status(4).expect_stderr("rank 0, phase finalize: timed out");
        assert!(outcome.results().complete && outcome.left_behind == 0, "{outcome}");
    }

    pub fn a_crash_in_finalize_leaves_a_complete_file(&self) {
        let outcome = self.short(planted(self.binary, "crash-in-finalize rank=0")).run();
        let outcome = outcome.expect_stderr("crashed in finalize");
        assert!(outcome.status != 0 && outcome.results().complete, "{outcome}");
    }

    pub fn a_killed_rank_ends_the_job(&self) {
        for rank in [0, 1] {
            let outcome =
                cut_short(self.in_mid_sweep(""), |job| job.signal_rank(rank, Signal::KILL));
            assert_ne!(outcome.status, 0, "{outcome}");
        }
    }

    pub fn a_signal_to_the_launcher_saves_the_finished_cases(&self) {
        for signal in [Signal::INT, Signal::TERM] {
            let mut running = self.in_mid_sweep("");
            // Rows since the first checkpoint must be saved too.
            let rows = |text: &str| text.matches("  checked").count();
            running.wait_for(|running| rows(&running.stdout()) >= 3);
            let seen = rows(&running.stdout());
            let outcome = cut_short(running, |job| job.signal(signal));
            assert!(outcome.results().cases.len() >= seen, "{outcome}");
        }
    }

    /// A checkpoint could hide a library that swallows the signal, but would not say why it ended.
    pub fn a_rank_answers_sigterm_itself(&self) {
        let outcome = cut_short(self.in_mid_sweep(""), |job| job.signal_rank(0, Signal::TERM));
        let outcome = outcome.expect_stderr("ended by SIGTERM");
        assert!(outcome.results().error.unwrap().contains("SIGTERM"));
    }

    pub fn different_arguments_are_refused(&self) {
        for extra in ["--no-verify", "--no-such-option"] {
            let outcome = self.short(Job::new(self.binary).ranks(2)).rank_args(1, extra).run();
            assert_refused(outcome, "different arguments");
        }
    }

    pub fn a_wrong_number_of_ranks_is_refused(&self) {
        for ranks in [1, 3] {
            let outcome = self.short(Job::new(self.binary).ranks(ranks)).run();
            assert_refused(outcome, &format!("any even number, and has {ranks}"));
        }
    }

    pub fn the_wrong_launcher_is_explained(&self) {
        // With one MPI installed, a launcher's variable alone stands in for the other launcher.
        let foreign = Job::new(self.binary).ranks(2).foreign_launcher();
        let job = foreign.unwrap_or_else(|| Job::new(self.binary).env("SLURM_STEP_NUM_TASKS", "2"));
        let outcome = self.short(job).run().expect_status(2);
        let outcome =
            outcome.expect_stderr("started 2 processes").expect_stderr("a world of 1 rank");
        assert!(!outcome.stdout.contains("checked"), "{outcome}");
    }

    /// The batch lasts twice as long as the time-out, and the target hears nothing during it.
    pub fn a_long_healthy_batch_does_not_time_out(&self) {
        let job = planted(self.binary, "hold micros=10000").args(self.benchmark);
        let outcome =
            job.args("--sizes 8 --iterations 1000 --samples 1 --timeout 5s").run().success();
        assert!(outcome.results().cases[0].samples[0].seconds >= 10.0, "{outcome}");
    }

    /// The time-out is far beyond the job's deadline, so the watchdog cannot be what ends the job.
    pub fn a_failed_allocation_on_one_rank_gives_one_error(&self) {
        for rank in [0, 1] {
            let job = planted(self.binary, &format!("no-room rank={rank}")).args(self.benchmark);
            let outcome = job.args("--sizes 2M --timeout 1h").run().expect_status(1);
            let mut causes = outcome.errors().into_iter().filter(|line| !line.contains("SIGTERM"));
            assert!(causes.next().is_some_and(|line| line.contains("allocate")), "{outcome}");
            assert!(causes.next().is_none() && outcome.left_behind == 0, "{outcome}");
        }
    }

    /// A launcher that has several ranks to kill may give their signal as the job's status.
    pub fn a_lone_ranks_status_outlives_the_ranks_that_are_killed(&self) {
        for (fault, timeout, status, cause) in
            [("no-room rank=1", "1h", 1, "allocate"), ("hang-in-init rank=1", "1s", 4, "timed out")]
        {
            let job = planted(self.binary, fault).ranks(6).without_lingering().args(self.benchmark);
            let outcome = job.args("--sizes 2M --timeout").arg(timeout).run();
            let outcome = outcome.expect_status(status).expect_stderr(cause);
            assert_eq!(outcome.left_behind, 0, "{outcome}");
        }
    }

    pub fn library_output_stays_out_of_json(&self) {
        let outcome = self.short(planted(self.binary, "chatter")).args("--format json").run();
        let outcome = outcome.success().expect_stderr("library: a remark");
        assert_eq!(outcome.stdout, std::fs::read_to_string(outcome.results_path()).unwrap());
    }

    /// A lock allows 50,000 puts a second in all. A sum of the threads' own rates would exceed that.
    pub fn serialised_puts_never_exceed_the_locks_rate(&self) {
        let job = planted(self.binary, "hold micros=20").args(self.benchmark);
        let outcome = job.args("--sizes 8 --threads 1,2,8 --budget 50ms").run().success();
        let cases = outcome.results().cases;
        assert_eq!(cases.len(), 3);
        for sample in cases.iter().flat_map(|case| &case.samples) {
            assert!(sample.operations as f64 / sample.seconds <= 50_000.0, "{outcome}");
        }
    }
}

/// Applies `fault` to a running sweep. The sweep must save its finished cases, and must leave no
/// process or shared memory behind.
fn cut_short(running: Running, fault: impl FnOnce(&Running)) -> Outcome {
    let mut files = running.shared_files();
    fault(&running);
    let outcome = running.wait();
    let results = outcome.results();
    assert!(!results.complete && results.cases[0].status == CaseStatus::Ok, "{outcome}");
    let not_reached = results.not_reached.as_ref().expect("an incomplete run has the list");
    assert_eq!(results.cases.len() + not_reached.len(), 50_000);
    assert!(results.environment.controls.contains_key("compute"));
    files.retain(|file| file.exists());
    assert!(outcome.left_behind == 0 && files.is_empty(), "{files:?}\n{outcome}");
    outcome
}

/// Asserts status 2, one line of error that holds `text`, and no table.
pub fn assert_refused(outcome: Outcome, text: &str) {
    let outcome = outcome.expect_status(2);
    assert!(
        matches!(outcome.errors()[..], [line] if line.contains(text)),
        "no '{text}'\n{outcome}"
    );
    assert!(!outcome.stdout.contains("back end"), "{outcome}");
}
