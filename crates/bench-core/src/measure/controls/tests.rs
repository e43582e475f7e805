//! Tests the control measurements.

use super::trials::{MIN_TRIALS, median_seconds};
use super::*;
use crate::host::PlacementRequest;
use crate::{SingleRank, Team, ThreadTeam};
use results::CaseRecord;
use rustix::thread::{CpuSet, sched_getaffinity};

fn allowed_cpus() -> Vec<usize> {
    let mask = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect()
}

fn times(compute: f64) -> Times {
    Times::from([("compute".to_owned(), compute)])
}

fn add_cases(results: &mut Results, count: usize) {
    results.cases.extend(vec![CaseRecord::default(); count]);
}

#[test]
fn one_cpu_gives_two_times_and_the_thread_gets_its_cpus_back() {
    let cpus = allowed_cpus();
    let times = measure_on(cpus[0], None);
    assert_eq!(Vec::from_iter(times.keys()), ["compute", "copy"]);
    assert!(times.values().all(|&seconds| seconds > 1e-6), "{times:?}");
    assert_eq!(allowed_cpus(), cpus);
}

#[test]
fn two_cpus_also_give_the_latency_between_them() {
    let cpus = allowed_cpus();
    // On a busy machine the two threads may not run at the same time at first.
    let attempt = |_| measure_on(cpus[0], cpus.get(1).copied()).remove("core_to_core");
    let attempts = if cpus.len() > 1 { 2000 } else { 1 };
    let latency = (0..attempts).find_map(attempt);
    assert_eq!(latency.is_some_and(|seconds| seconds > 1e-9), cpus.len() > 1);
}

#[test]
fn a_second_thread_that_cannot_answer_is_given_up() {
    let cpu = allowed_cpus()[0];
    for second_cpu in [cpu, CpuSet::MAX_CPU] {
        let times = measure_on(cpu, Some(second_cpu));
        assert_eq!(Vec::from_iter(times.keys()), ["compute", "copy"]);
    }
}

#[test]
fn one_interruption_does_not_reach_the_median_and_ends_the_trials_early() {
    let mut trials = 0;
    let median = median_seconds(|index| {
        trials += 1;
        if index == 0 {
            std::thread::sleep(Duration::from_millis(200));
        }
        true
    });
    assert!(median.unwrap() < 0.2);
    assert_eq!(trials, MIN_TRIALS);
    assert_eq!(median_seconds(|index| index < 2), None);
}

#[test]
fn the_second_cpu_is_the_partners_or_else_rank_0s_own() {
    let discover = |team: &dyn Team, cpus: &[usize]| {
        Topology::discover(team, Some(cpus), None, PlacementRequest::default()).unwrap()
    };
    let cpus = allowed_cpus();
    assert_eq!(second_cpu(&discover(&SingleRank, &cpus[..1])), None);
    assert_eq!(second_cpu(&discover(&SingleRank, &cpus)), cpus.get(1).copied());

    let sharing = ThreadTeam::run(2, |team| discover(&team, &cpus[..1]));
    assert_eq!(second_cpu(&sharing[0]), None);
    let pair = ThreadTeam::run(2, |team| discover(&team, &cpus));
    if cpus.len() > 1 {
        assert_eq!(second_cpu(&pair[0]), Some(pair[1].cpus()[0]));
    }
}

#[test]
fn a_launch_stores_its_first_times_and_then_the_mean_with_its_last() {
    let mut results = Results::default();
    let mut controls = Controls { before: times(2.0), resumed_cases: 0 };
    controls.record_start(&mut results);
    assert_eq!(results.environment.controls, times(2.0));

    add_cases(&mut results, 3);
    let mut after = times(8.0);
    after.insert("copy".to_owned(), 5.0);
    controls.record_end(&after, &mut results);
    assert_eq!(results.environment.controls["compute"], 4.0);
    assert_eq!(results.environment.controls["copy"], 5.0);
}

#[test]
fn a_resumed_launch_counts_in_proportion_to_the_cases_that_it_measured() {
    let mut results = Results::default();
    results.environment.controls = times(1.0);
    add_cases(&mut results, 3);
    let mut controls = Controls { before: times(16.0), resumed_cases: 0 };
    controls.record_start(&mut results);
    controls.record_end(&times(16.0), &mut results);
    assert_eq!(results.environment.controls, times(1.0));

    add_cases(&mut results, 1);
    controls.record_end(&times(16.0), &mut results);
    assert_eq!(results.environment.controls, times(2.0));
}
