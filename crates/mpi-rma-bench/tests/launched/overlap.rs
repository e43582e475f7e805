//! These tests cover the commands `overlap` and `progress`.

use crate::BINARY;
use results::MetricName::{Latency, Overlap, PutTime, TargetIdle};
use results::{Verified, WarningCode};
use test_support::{Job, assert_counts_match, assert_wrong_data, planted};

#[test]
fn overlap_times_each_operation_and_accounts_for_all() {
    let job = planted(BINARY, "hold micros=300").args("overlap --op put,get,acc --sync flush,lock");
    let outcome = job.args("--sizes 64 --samples 15 --iterations 1").run().success();
    assert_counts_match(&outcome);
    for case in outcome.results().cases {
        assert!(case.value(PutTime) >= Some(300e-6) && case.value(Overlap).is_some(), "{outcome}");
        assert_eq!(case.verified, Verified::Passed);
    }
}

#[test]
fn both_check_their_data() {
    for command in ["overlap", "progress --op put"] {
        assert_wrong_data(
            BINARY,
            "flip rank=0 nth=0",
            &format!("{command} --sizes 64"),
            &["byte 32"],
        );
    }
}

fn progress(variables: &[(&str, &str)]) -> (results::CaseRecord, Option<String>) {
    let job = Job::new(BINARY).ranks(2).with_results();
    let job = variables.iter().fold(job, |job, (name, value)| job.env(name, value));
    let job = job.args("progress --op put --sizes 8 --samples 3 --compute 200ms");
    let case = job.run().success().results().cases.remove(0);
    let warning = case.warnings.iter().find(|warning| warning.code == WarningCode::NoAsyncProgress);
    let warning = warning.map(|warning| warning.message.clone());
    (case, warning)
}

#[test]
fn a_put_through_shared_memory_needs_no_target() {
    if !Job::new(BINARY).is_open_mpi() {
        return eprintln!("skipped: MPICH's flush needs the target even there");
    }
    let (case, warning) = progress(&[]);
    assert!(warning.is_none() && case.value(Latency) < Some(0.01), "{case:?}");
}

#[test]
fn a_put_that_waits_for_its_target_is_named_with_the_librarys_switch() {
    let by_messages =
        [("OMPI_MCA_osc", "pt2pt"), ("MPIR_CVAR_NOLOCAL", "1"), ("UCX_TLS", "tcp,self")];
    let job = Job::new(BINARY);
    if job.is_open_mpi() && job.library().profile().major_version != Some(4) {
        return eprintln!("skipped: only Open MPI 4 has osc/pt2pt");
    }
    let (case, warning) = progress(&by_messages);
    let switch = if job.is_open_mpi() { "OMPI_MCA_osc=" } else { "MPIR_CVAR_ASYNC_PROGRESS=1" };
    assert!(warning.is_some_and(|text| text.contains(switch)), "{case:?}");
    assert!(case.value(Latency) > Some(0.1) && case.value(TargetIdle) < Some(0.05), "{case:?}");
}
