//! What both benchmarks say about their tables: details, warnings and the place of a wrong word.

use crate::memory::{Granted, Pages};
use bench_core::results::{Better, CaseRecord, Metric};
use bench_core::{Crew, Findings, Warning, units};
use std::{collections::BTreeMap, fs, path::Path};

/// Reasons to doubt a figure. Each one's text gives the remedy.
pub enum Doubt {
    /// The table is no larger than this many bytes of cache.
    FitsInCache { cache: u64, option: &'static str },
    /// Huge pages were asked for and not granted.
    OrdinaryPages,
    /// Races lost more than 1% of the updates.
    LostUpdates,
    /// A kernel is so short that its launch shows in the figure.
    #[cfg(any(test, feature = "gpu"))]
    ShortKernel,
    /// An option that the chosen back end has no use for.
    NoEffect { option: &'static str, on: &'static str },
    /// `--backend auto` could not use a GPU back end that is built in.
    PassedOver { backend: &'static str, cause: String },
}

impl From<Doubt> for Warning {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::FitsInCache { cache, option } => Self::new(
                "fits-in-cache",
                format!(
                    "the table fits in {} of cache, so this does not measure memory; to do that, \
                     raise {option} until the table is several times as large",
                    units::figure(cache as f64 / f64::from(1 << 20), "MiB")
                ),
            ),
            Doubt::OrdinaryPages => Self::new(
                "ordinary-pages",
                "part or all of the table got no huge pages, which lowers the figure; set \
                 /sys/kernel/mm/transparent_hugepage/enabled to madvise, free some memory, or use \
                 --pages reserved-2m",
            ),
            Doubt::LostUpdates => Self::new(
                "lost-updates",
                "races between threads lost over 1% of the updates, which the rate still counts; \
                 raise --data, or use --atomics",
            ),
            #[cfg(any(test, feature = "gpu"))]
            Doubt::ShortKernel => Self::new(
                "short-kernel",
                "the kernel takes under 100 us, so the figure shows the cost of its launch; raise \
                 --indices to 16M",
            ),
            Doubt::NoEffect { option, on } => {
                Self::new("no-effect", format!("{option} has no effect on {on}; leave it out"))
            }
            Doubt::PassedOver { backend, cause } => Self::new(
                "passed-over",
                format!("passed over the {backend} back end: {cause}; --backend cpu silences this"),
            ),
        }
    }
}

/// Names the first byte of word `index` that is wrong.
pub fn wrong_word(index: u64, found: u64, expected: u64) -> String {
    let (found_bytes, expected_bytes) = (found.to_ne_bytes(), expected.to_ne_bytes());
    let within = found_bytes.iter().zip(expected_bytes).take_while(|(a, b)| **a == *b).count();
    let byte = index * 8 + within as u64;
    format!("byte {byte} of the table, in word {index} ({found:#018x}, not {expected:#018x})")
}

/// All of a case's updates over all of its time, in billions a second.
pub fn overall_gups(case: &CaseRecord) -> f64 {
    let updates: f64 = case.samples.iter().map(|sample| sample.operations as f64).sum();
    1e-9 * updates / case.samples.iter().map(|sample| sample.seconds).sum::<f64>()
}

/// A share of a whole that is counted once, and so has no interval.
pub fn loss(share: f64) -> Metric {
    let (unit, tail) = ("1".to_owned(), BTreeMap::new());
    Metric { value: share, low: None, high: None, unit, better: Better::Lower, tail }
}

/// Records the pages and nodes that a table of `bytes` was given.
pub fn placement(findings: &mut Findings, granted: Granted, asked: Pages, bytes: u64) {
    // A smaller table is within reach of the TLB on any pages.
    if asked == Pages::Huge && bytes >= 2 << 20 && granted.huge_share.is_some_and(|it| it < 0.9) {
        findings.warnings.push(Doubt::OrdinaryPages.into());
    }
    let details = [
        ("page_size", granted.page_size.map(Into::into)),
        ("huge_page_share", granted.huge_share.map(Into::into)),
        ("numa_nodes", granted.nodes.map(Into::into)),
    ];
    findings
        .details
        .extend(details.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?))));
}

/// A warning for each option that was given, though it has no effect `on` what will run.
pub fn no_effect(options: &[(&'static str, bool)], on: &'static str) -> Vec<Warning> {
    let given = options.iter().filter(|(_, is_given)| *is_given);
    given.map(|&(option, _)| Doubt::NoEffect { option, on }.into()).collect()
}

/// The bytes of last-level cache that a crew's CPUs have between them; 0 if the system does not say.
pub fn cache_of(crew: &Crew) -> u64 {
    let cpus = crew.site().cpus();
    cache_under(Path::new("/sys/devices/system/cpu"), &cpus[..crew.threads().min(cpus.len())])
}

fn cache_under(root: &Path, cpus: &[usize]) -> u64 {
    let largest = |cpu: &usize| {
        let read = |index, file| {
            fs::read_to_string(root.join(format!("cpu{cpu}/cache/index{index}/{file}"))).ok()
        };
        let caches = (0..).map_while(|index| {
            let bytes = bench_core::parse::whole(&read(index, "size")?).ok()?;
            Some((read(index, "shared_cpu_list")?, bytes))
        });
        caches.max_by_key(|(_, bytes)| *bytes)
    };
    cpus.iter().filter_map(largest).collect::<BTreeMap<_, _>>().values().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_that_cpus_share_counts_once() {
        let root = tempfile::tempdir().unwrap();
        for (cpu, sharers) in [(0, "0-1"), (1, "0-1"), (2, "2-3")] {
            for (index, size, sharers) in [(0, "32K", &*cpu.to_string()), (1, "32768K", sharers)] {
                let folder = root.path().join(format!("cpu{cpu}/cache/index{index}"));
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join("size"), format!("{size}\n")).unwrap();
                fs::write(folder.join("shared_cpu_list"), sharers).unwrap();
            }
        }
        let cache = |cpus: &[usize]| cache_under(root.path(), cpus) >> 20;
        assert_eq!([cache(&[0, 1]), cache(&[0, 1, 2]), cache(&[9])], [32, 64, 0]);
    }

    #[test]
    fn huge_pages_that_were_refused_are_a_warning_only_if_asked_for() {
        for (asked, share, warnings) in
            [(Pages::Huge, 0.0, 1), (Pages::Huge, 1.0, 0), (Pages::Ordinary, 0.0, 0)]
        {
            let mut findings = Findings::default();
            let granted = Granted { page_size: Some(4096), huge_share: Some(share), nodes: None };
            placement(&mut findings, granted, asked, 1 << 30);
            assert_eq!(findings.warnings.len(), warnings);
            assert_eq!(findings.details["page_size"].as_count(), Some(4096));
        }
    }
}
