//! This module decides whether another process, a hypervisor or a CPU quota kept a case's threads from
//! running while the case was sampled.

use crate::Topology;
use crate::host::{LostTime, steal_time_resolution};
use itertools::Itertools;
use results::{Values, Warning, WarningCode, stats};

/// A case is disturbed if any thread lost this fraction of the time. One busy process on the same CPU
/// takes a half.
const MIN_LOST_FRACTION: f64 = 0.2;

/// A smaller loss is ignored, because the launcher or the watchdog may take this long when it wakes.
/// The time slice of a busy process is longer.
const MIN_LOST_SECONDS: f64 = 1.5e-3;

/// A few interrupted batches do not move the median, so their delay is ignored. At most this many are
/// ignored, and at most one in five.
const MAX_IGNORED_BATCHES: usize = 3;

/// The kernel's account of the sampling of one case.
pub struct Disturbance {
    /// The time that each thread lost, indexed as `lost[rank][thread]`.
    pub lost: Vec<Vec<LostTime>>,
    /// The wall-clock time from the start of each batch to the start of the next.
    pub batch_seconds: Vec<f64>,
    /// Whether the job's own threads share CPUs, and therefore wait for each other.
    pub is_oversubscribed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    OtherProcess,
    Hypervisor,
    Quota,
}

/// The time that one thread certainly lost, and the main cause of that.
#[derive(Clone, Copy)]
struct Loss {
    seconds: f64,
    cause: Cause,
    rank: usize,
    cpu: usize,
}

impl Disturbance {
    /// For each counter that the kernel provides, the largest fraction of the time that a thread lost.
    pub fn details(&self) -> Values {
        let total_seconds: f64 = self.batch_seconds.iter().sum();
        let mut details = Values::new();
        let mut add = |key: &str, counter: fn(&LostTime) -> Option<f64>| {
            if let Some(largest) = self.lost.iter().flatten().filter_map(counter).reduce(f64::max) {
                let thousandths = (1e3 * largest / total_seconds).round().min(1e3);
                details.insert(key.to_owned(), (thousandths / 1e3).into());
            }
        };
        add("cpu_wait_share", |lost| lost.waited);
        add("cpu_steal_share", |lost| lost.stolen);
        add("cpu_throttled_share", throttled_seconds);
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
        let mut largest: Option<Loss> = None;
        for (rank, threads) in self.lost.iter().enumerate() {
            for lost in threads {
                let loss = self.loss_of(rank, lost);
                if largest.is_none_or(|largest| loss.seconds > largest.seconds) {
                    largest = Some(loss);
                }
            }
        }
        let ignored_seconds = self.delay_of_longest_batches();
        let counted_seconds = self.batch_seconds.iter().sum::<f64>() - ignored_seconds;
        let threshold = (MIN_LOST_FRACTION * counted_seconds).max(MIN_LOST_SECONDS);
        largest.filter(|loss| loss.seconds - ignored_seconds >= threshold)
    }

    fn loss_of(&self, rank: usize, lost: &LostTime) -> Loss {
        let throttled = throttled_seconds(lost).unwrap_or(0.0);
        // Threads that wait for each other have a warning of their own.
        let waited =
            if self.is_oversubscribed { throttled } else { lost.waited.unwrap_or(throttled) };
        // Even a tiny amount of steal time can advance the counter by one step.
        let stolen = (lost.stolen.unwrap_or(0.0) - steal_time_resolution()).max(0.0);
        let cause = if stolen > waited {
            Cause::Hypervisor
        } else if throttled > waited / 2.0 {
            Cause::Quota
        } else {
            Cause::OtherProcess
        };
        Loss { seconds: waited + stolen, cause, rank, cpu: lost.cpu }
    }

    /// The total seconds by which the few longest batches exceed the median.
    fn delay_of_longest_batches(&self) -> f64 {
        let batches = self.batch_seconds.iter().copied();
        let median = stats::median(batches.clone());
        let count = (self.batch_seconds.len() / 5).min(MAX_IGNORED_BATCHES);
        batches.k_largest_by(count, f64::total_cmp).map(|seconds| seconds - median).sum()
    }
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

    /// All times are in milliseconds. Only the second thread of rank 1, on CPU 7, loses any time.
    fn sampled(batches: &[f64], waited_stolen_throttled: [f64; 3]) -> Disturbance {
        let [waited, stolen, throttled] =
            waited_stolen_throttled.map(|milliseconds| Some(milliseconds / 1e3));
        let disturbed = LostTime { cpu: 7, waited, stolen, throttled };
        let quiet = LostTime::default();
        Disturbance {
            lost: vec![vec![quiet; 2], vec![quiet, disturbed]],
            batch_seconds: batches.iter().map(|milliseconds| milliseconds / 1e3).collect(),
            is_oversubscribed: false,
        }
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
        let oversubscribed =
            |lost| Disturbance { is_oversubscribed: true, ..sampled(&[100.0], lost) };
        assert_eq!(cause(&oversubscribed([75.0, 0.0, 0.0])), None);
        assert_eq!(cause(&oversubscribed([75.0, 0.0, 50.0])), Some(Quota));
    }

    #[test]
    fn the_details_have_only_the_counters_that_the_kernel_provides() {
        let mut disturbance = sampled(&[10.0, 30.0], [10.0, 50.0, 2.0]);
        let shares =
            [("cpu_wait_share", 0.25), ("cpu_steal_share", 1.0), ("cpu_throttled_share", 0.05)];
        let expected = Values::from(shares.map(|(key, share)| (key.into(), share.into())));
        assert_eq!(disturbance.details(), expected);

        disturbance.lost.pop();
        assert_eq!(disturbance.details(), Values::new());
        assert_eq!(cause(&disturbance), None);
    }
}
