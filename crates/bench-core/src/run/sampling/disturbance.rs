//! This module decides whether another process, a hypervisor or a CPU quota kept a case's threads from
//! running while the case was sampled.

use crate::host::{LostTime, steal_time_resolution};
use crate::{Team, Topology};
use itertools::Itertools;
use results::{DISTURBED_RANKS, Values, Warning, WarningCode, stats};
use serde::{Deserialize, Serialize};

/// A case is disturbed if any thread lost this fraction of the time. One busy process on the same CPU
/// takes a half.
const MIN_LOST_FRACTION: f64 = 0.2;

/// A smaller loss is ignored, because the launcher or the watchdog may take this long when it wakes.
/// The time slice of a busy process is longer.
const MIN_LOST_SECONDS: f64 = 1.5e-3;

/// A few interrupted batches do not move the median, so their delay is ignored. At most this many are
/// ignored, and at most one in five.
const MAX_IGNORED_BATCHES: usize = 3;

/// The keys in a case's details for the counters of [`WorstLosses`].
const COUNTER_KEYS: [&str; 3] = ["cpu_wait_share", "cpu_steal_share", "cpu_throttled_share"];

/// The kernel's account of the sampling of one case.
pub struct Disturbance {
    pub losses: WorstLosses,
    /// The wall-clock time from the start of each batch to the start of the next.
    pub batch_seconds: Vec<f64>,
}

/// The most time that any of some threads lost.
pub struct WorstLosses {
    /// The most seconds that a thread waited, had stolen, and was throttled. A counter is `None` if
    /// the kernel does not provide it.
    counters: [Option<f64>; 3],
    largest: Loss,
    /// How many ranks lost enough time to disturb the case.
    disturbed_ranks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Cause {
    OtherProcess,
    Hypervisor,
    Quota,
}

/// The time that one thread certainly lost, and the main cause of that.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Loss {
    seconds: f64,
    cause: Cause,
    rank: usize,
    cpu: usize,
}

impl WorstLosses {
    /// `lost` has an entry for each thread of `rank`. `is_oversubscribed` says that the job's own
    /// threads share CPUs, and therefore wait for each other.
    pub fn of_threads(rank: usize, lost: &[LostTime], is_oversubscribed: bool) -> Self {
        let most = |counter: fn(&LostTime) -> Option<f64>| {
            lost.iter().filter_map(counter).reduce(f64::max)
        };
        let losses = lost.iter().map(|lost| Loss::of(rank, lost, is_oversubscribed));
        let largest = losses.rev().max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Self {
            counters: [most(|lost| lost.waited), most(|lost| lost.stolen), most(throttled_seconds)],
            largest: largest.expect("a rank has a thread"),
            disturbed_ranks: 0,
        }
    }

    /// Returns the worst losses of any rank. `limit_seconds` is from [`disturbing_seconds`]. This is a
    /// collective call.
    pub fn over_all_ranks(self, team: &dyn Team, limit_seconds: f64) -> Self {
        let counters = self.counters.map(|seconds| {
            let most = team.max(seconds.unwrap_or(f64::NEG_INFINITY));
            if most.is_finite() { Some(most) } else { None }
        });
        let (_, largest) = team.with_largest(self.largest.seconds, self.largest);
        let disturbed_ranks = team.sum((self.largest.seconds >= limit_seconds).into());
        Self { counters, largest, disturbed_ranks }
    }
}

impl Loss {
    fn of(rank: usize, lost: &LostTime, is_oversubscribed: bool) -> Self {
        let throttled = throttled_seconds(lost).unwrap_or(0.0);
        // Threads that wait for each other have a warning of their own.
        let waited = if is_oversubscribed { throttled } else { lost.waited.unwrap_or(throttled) };
        // Even a tiny amount of steal time can advance the counter by one step.
        let stolen = (lost.stolen.unwrap_or(0.0) - steal_time_resolution()).max(0.0);
        let cause = if stolen > waited {
            Cause::Hypervisor
        } else if throttled > waited / 2.0 {
            Cause::Quota
        } else {
            Cause::OtherProcess
        };
        Self { seconds: waited + stolen, cause, rank, cpu: lost.cpu }
    }
}

impl Disturbance {
    /// For each counter that the kernel provides, the largest fraction of the time that a thread lost.
    pub fn details(&self) -> Values {
        let total_seconds: f64 = self.batch_seconds.iter().sum();
        let mut details = Values::new();
        for (key, seconds) in COUNTER_KEYS.into_iter().zip(self.losses.counters) {
            if let Some(seconds) = seconds {
                let thousandths = (1e3 * seconds / total_seconds).round().min(1e3);
                details.insert(key.to_owned(), (thousandths / 1e3).into());
            }
        }
        if self.losses.disturbed_ranks > 0 {
            details.insert(DISTURBED_RANKS.to_owned(), self.losses.disturbed_ranks.into());
        }
        details
    }

    /// The message contains no measured values, so that a sweep can print it once for all its cases.
    pub fn warning(&self, topology: &Topology) -> Option<Warning> {
        let Loss { cause, rank, cpu, .. } = self.significant_loss()?;
        let place = format!("rank {rank} (CPU {cpu} of {})", topology.host_of(rank));
        let message = match cause {
            Cause::OtherProcess => format!(
                "another process or thread competed for the CPU of {place}; stop it, or choose idle \
                 CPUs with --cpus, because runs on one host use the same CPUs by default"
            ),
            Cause::Hypervisor => format!(
                "the hypervisor took CPU time from {place}; run again, or use a machine with \
                 dedicated CPUs"
            ),
            Cause::Quota => format!(
                "a cgroup's CPU quota throttled {place}; raise the quota (Docker: --cpus, \
                 Kubernetes: the CPU limit), or use fewer threads or ranks"
            ),
        };
        Some(Warning::new(WarningCode::Disturbed, message))
    }

    /// The largest loss of any thread, if it is large enough to affect the result.
    fn significant_loss(&self) -> Option<Loss> {
        if self.losses.disturbed_ranks > 0 { Some(self.losses.largest) } else { None }
    }
}

/// The time that a thread must lose during these batches to disturb the case.
pub fn disturbing_seconds(batch_seconds: &[f64]) -> f64 {
    let ignored_seconds = delay_of_longest_batches(batch_seconds);
    let counted_seconds = batch_seconds.iter().sum::<f64>() - ignored_seconds;
    ignored_seconds + (MIN_LOST_FRACTION * counted_seconds).max(MIN_LOST_SECONDS)
}

/// The total seconds by which the few longest batches exceed the median.
fn delay_of_longest_batches(batch_seconds: &[f64]) -> f64 {
    let batches = batch_seconds.iter().copied();
    let median = stats::median(batches.clone());
    let count = (batch_seconds.len() / 5).min(MAX_IGNORED_BATCHES);
    batches.k_largest_by(count, f64::total_cmp).map(|seconds| seconds - median).sum()
}

/// The throttling counter covers the whole cgroup. A throttled thread also counts as waiting, so its
/// own part is at most its waiting time.
fn throttled_seconds(lost: &LostTime) -> Option<f64> {
    Some(lost.throttled?.min(lost.waited.unwrap_or(f64::INFINITY)))
}

#[cfg(test)]
mod tests {
    use super::Cause::{Hypervisor, OtherProcess, Quota};
    use super::*;
    use crate::ThreadTeam;

    /// All times are in milliseconds. Only the second thread of rank 1, on CPU 7, loses any time.
    fn sampled(batches: &[f64], waited_stolen_throttled: [f64; 3]) -> Disturbance {
        sampled_in_job(batches, waited_stolen_throttled.map(Some), false)
    }

    fn sampled_in_job(
        batches: &[f64],
        lost: [Option<f64>; 3],
        is_oversubscribed: bool,
    ) -> Disturbance {
        let [waited, stolen, throttled] = lost.map(|milliseconds| Some(milliseconds? / 1e3));
        let disturbed = LostTime { cpu: 7, waited, stolen, throttled };
        let quiet = LostTime::default();
        let batch_seconds = batches.iter().map(|milliseconds| milliseconds / 1e3).collect_vec();
        let mut losses_by_rank = ThreadTeam::run(3, |team| {
            let threads = if team.rank() == 1 { [quiet, disturbed] } else { [quiet; 2] };
            let own = WorstLosses::of_threads(team.rank(), &threads, is_oversubscribed);
            own.over_all_ranks(&team, disturbing_seconds(&batch_seconds))
        });
        Disturbance { losses: losses_by_rank.swap_remove(0), batch_seconds }
    }

    fn cause(disturbance: &Disturbance) -> Option<Cause> {
        let loss = disturbance.significant_loss()?;
        assert_eq!((loss.rank, loss.cpu), (1, 7));
        Some(loss.cause)
    }

    #[test]
    fn a_sustained_loss_is_a_disturbance_and_a_brief_one_is_not() {
        let steady = &[10.0; 10][..];
        let interrupted = |times| [vec![10.0; 10 - times], vec![50.0; times]].concat();
        for (batches, lost, expected) in [
            (steady, [0.0, 0.0, 0.0], None),
            (steady, [19.0, 0.0, 0.0], None),
            (steady, [21.0, 0.0, 0.0], Some(OtherProcess)),
            (&interrupted(2), [80.0, 0.0, 0.0], None),
            (&interrupted(2), [0.0, 80.0, 0.0], None),
            (&interrupted(3), [120.0, 0.0, 0.0], Some(OtherProcess)),
            // With a single sample, the median cannot hide an interruption.
            (&[1.5], [1.4, 0.0, 0.0], None),
            (&[4.0], [3.0, 0.0, 0.0], Some(OtherProcess)),
            (&[4.0], [0.0, 10.0, 0.0], None),
            (&[25.0], [0.0, 20.0, 0.0], Some(Hypervisor)),
            (steady, [12.0, 20.0, 0.0], Some(OtherProcess)),
            (steady, [50.0, 0.0, 100.0], Some(Quota)),
            (steady, [50.0, 0.0, 10.0], Some(OtherProcess)),
            // Here it was the cgroup's other CPUs that were throttled.
            (steady, [1.0, 0.0, 500.0], None),
        ] {
            assert_eq!(cause(&sampled(batches, lost)), expected, "{lost:?} in {batches:?}");
        }
    }

    #[test]
    fn threads_that_share_a_cpu_do_not_disturb_each_other() {
        let oversubscribed = |lost: [f64; 3]| sampled_in_job(&[100.0], lost.map(Some), true);
        assert_eq!(cause(&oversubscribed([75.0, 0.0, 0.0])), None);
        assert_eq!(cause(&oversubscribed([75.0, 0.0, 50.0])), Some(Quota));
    }

    #[test]
    fn the_details_have_only_the_counters_that_the_kernel_provides() {
        let disturbance = sampled(&[10.0, 30.0], [10.0, 50.0, 2.0]);
        let shares =
            [("cpu_wait_share", 0.25), ("cpu_steal_share", 1.0), ("cpu_throttled_share", 0.05)];
        let mut expected = Values::from(shares.map(|(key, share)| (key.into(), share.into())));
        expected.insert(DISTURBED_RANKS.to_owned(), 1_u64.into());
        assert_eq!(disturbance.details(), expected);

        let disturbance = sampled_in_job(&[10.0], [None; 3], false);
        assert_eq!(disturbance.details(), Values::new());
        assert_eq!(cause(&disturbance), None);
    }
}
