//! Builds one set-up from its launches: every planned case, each with its outcome.

use super::case::{CaseResults, Estimate, Outcome};
use super::case_id::{self, CaseId};
use super::identity::{Fact, SetupId};
use super::launch::{CheckSummary, Launch};
use super::plans::MissingLaunch;
use super::pooling::{self, Record};
use super::problem::Problem;
use super::reach::ReachFinder;
use super::settings::{self, Settings};
use crate::import;
use crate::output::text;
use indexmap::IndexMap;
use itertools::Itertools;
use results::findings::Finding;
use results::units::plural;
use results::{Metric, Part, Warning, WarningCode};
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// The launches of one program with the same hosts, ranks, library, tuning variables, back end,
/// transport and label. Only launches of one set-up are ever pooled.
#[derive(Default)]
pub struct Setup {
    pub id: SetupId,
    /// A name for people. It differs between any two set-ups that share a case.
    pub name: String,
    /// The launches, in the order of the command-line arguments, and for each argument in the order
    /// in which they started. Their cases have moved to `cases`.
    pub launches: Vec<Launch>,
    pub cases: Vec<CaseResults>,
    pub problems: Vec<Problem>,
    /// The hosts that its launches left out because no rank could run there.
    pub dead_hosts: BTreeSet<String>,
    /// Name prefixes, such as `shmem/`, of cases that may be missing. They come from launches that
    /// ended early and did not record which cases they left out.
    pub unknown_cases: BTreeSet<String>,
    pub settings: Settings,
}

/// A case together with its set-up.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub setup: &'a Setup,
    pub case: &'a CaseResults,
}

/// A case that has a value, together with its set-up.
#[derive(Clone, Copy)]
pub struct Measured<'a> {
    pub setup: &'a Setup,
    pub case: &'a CaseResults,
    pub estimate: &'a Estimate,
    /// The headline metric of the estimate.
    pub metric: &'a Metric,
}

impl Setup {
    pub(super) fn new(id: SetupId, mut launches: Vec<Launch>) -> Self {
        let mut setup = Self { id, ..Self::default() };
        setup.unknown_cases = unknown_cases(&launches);
        let mut records = IndexMap::<CaseId, Vec<Record>>::new();
        for (index, launch) in launches.iter_mut().enumerate() {
            setup.settings.add(&launch.results);
            setup.dead_hosts.extend(launch.results.environment.dead_hosts.iter().cloned());
            setup.problems.extend(Problem::of_launch(launch));
            launch.check = CheckSummary::of(&launch.results);
            for case in std::mem::take(&mut launch.results.cases) {
                let host_pairs = launch.host_pairs.remove(&case.name);
                let of_case = records.entry(CaseId::new(&case.name, &case.params));
                of_case.or_insert_with(|| Vec::with_capacity(1)).push(Record {
                    job_ranks: launch.results.environment.ranks.len(),
                    launch: index,
                    case,
                    host_pairs,
                });
            }
        }
        setup.launches = launches;

        let mut reach_finder = ReachFinder::new(setup.rank_hosts());
        setup.cases.reserve_exact(records.len());
        for (id, records) in records {
            let case = setup.pool_case(id, records, &mut reach_finder);
            setup.cases.push(case);
        }
        for index in 0..setup.launches.len() {
            let launch = &mut setup.launches[index];
            let not_reached = launch.results.not_reached.clone().unwrap_or_default();
            let reason = format!("{} ended before it: {}", launch.name, launch.cause());
            setup.add_missing_cases(&not_reached, &reason);
        }
        setup
    }

    fn pool_case(
        &self,
        id: CaseId,
        mut records: Vec<Record>,
        reach_finder: &mut ReachFinder,
    ) -> CaseResults {
        let transport_of = |record: &Record| {
            self.launches[record.launch].results.environment.transport(&record.case)
        };
        let transport = records.iter().find_map(transport_of);
        let is_disturbed = |record: &&Record| record.case.has_warning(&WarningCode::Disturbed);
        let disturbed_launches = records.iter().filter(is_disturbed).count();
        let launches = records.len();
        let fullest = records.iter().position_max_by_key(|record| record.case.params.len());
        let described = &mut records[fullest.expect("a case has a record")].case;
        let params = std::mem::take(&mut described.params);
        let backend = std::mem::take(&mut described.backend);
        let note = described.note.take();
        let expected_warnings = self.expected_warnings(&records);
        let pooled = pooling::pool(records);
        CaseResults {
            name: id.name.clone(),
            reach: reach_finder.of_case(&id.name, &params, &backend),
            id,
            params,
            backend,
            transport,
            note,
            outcome: pooled.outcome,
            warnings: pooled.warnings,
            expected_warnings,
            launches,
            disturbed_launches,
        }
    }

    /// The kinds of warning in `records` that every launch which gave them expected.
    fn expected_warnings(&self, records: &[Record]) -> Vec<WarningCode> {
        let is_always_expected = |code: &&WarningCode| {
            let mut warned = records.iter().filter(|record| record.case.has_warning(code));
            warned
                .all(|record| self.launches[record.launch].origin.expected_warnings.contains(code))
        };
        let warnings = records.iter().flat_map(|record| &record.case.warnings);
        let codes = warnings.map(|warning| &warning.code).unique();
        codes.filter(is_always_expected).cloned().collect()
    }

    /// Records the launches of one step that left no file. `is_whole_step` says that no launch of
    /// the step left one, so that only the manifest knows its cases.
    pub(super) fn add_missing_launches(&mut self, missing: &[MissingLaunch], is_whole_step: bool) {
        let problem = Problem::of_missing(missing);
        let step = &missing[0].step;
        if is_whole_step && step.cases.is_empty() {
            self.unknown_cases.extend(name_prefixes_of_program(&step.program));
        } else if is_whole_step {
            self.add_missing_cases(&step.cases, &problem.message);
        }
        self.problems.push(problem);
        self.dead_hosts.extend(missing[0].dead_hosts.iter().cloned());
    }

    /// Adds those of `names` that no launch reached.
    fn add_missing_cases(&mut self, names: &[String], reason: &str) {
        if names.is_empty() {
            return;
        }
        let known: HashSet<&String> = self.cases.iter().map(|case| &case.id.name).collect();
        let mut reach_finder = ReachFinder::new(self.rank_hosts());
        let mut missing = Vec::new();
        for name in names.iter().unique().filter(|name| !known.contains(name)) {
            missing.push(self.missing_case(name, reason, &mut reach_finder));
        }
        self.cases.extend(missing);
    }

    /// The cases called `names`, as they would be if this set-up had planned and not reached them.
    pub fn missing_cases(&self, names: &[&str], reason: &str) -> Vec<CaseResults> {
        let mut reach_finder = ReachFinder::new(self.rank_hosts());
        names.iter().map(|name| self.missing_case(name, reason, &mut reach_finder)).collect()
    }

    fn missing_case(&self, name: &str, reason: &str, finder: &mut ReachFinder) -> CaseResults {
        let mut params = case_id::params_in(name);
        if case_id::benchmark(name) == case_id::HPCC && !self.launches.is_empty() {
            params.entry("ranks".into()).or_insert(self.id.ranks().into());
        }
        let backend = params.get("backend").map(ToString::to_string).unwrap_or_default();
        let mut reach = finder.of_case(name, &params, &backend);
        if self.launches.is_empty() {
            Arc::make_mut(&mut reach).hosts = self.id.hosts.clone();
        }
        CaseResults {
            id: CaseId::new(name, &params),
            name: name.to_owned(),
            params,
            backend,
            transport: None,
            note: None,
            reach,
            outcome: Outcome::Missing(reason.to_owned()),
            warnings: Vec::new(),
            expected_warnings: Vec::new(),
            launches: 0,
            disturbed_launches: 0,
        }
    }

    pub fn located(&self) -> impl Iterator<Item = Located<'_>> + Clone {
        self.cases.iter().map(move |case| Located { setup: self, case })
    }

    /// The host of each rank in the first launch.
    pub fn rank_hosts(&self) -> Vec<String> {
        let ranks = self.launches.first().map(|launch| &launch.results.environment.ranks);
        ranks.into_iter().flatten().map(|rank| rank.host.clone()).collect()
    }

    /// The hosts of all launches.
    pub fn hosts(&self) -> BTreeSet<&str> {
        let ranks = self.launches.iter().flat_map(|launch| &launch.results.environment.ranks);
        let hosts = ranks.map(|rank| &rank.host).chain(&self.id.hosts);
        hosts.map(String::as_str).filter(|host| !host.is_empty()).collect()
    }

    /// The program and version whose saved text the launches were read from, if they were.
    pub fn imported_from(&self) -> Option<&String> {
        import::source(&self.launches.first()?.results)
    }

    /// The start of the first launch, in seconds since 1970.
    pub fn started(&self) -> Option<u64> {
        self.launches.iter().filter_map(|launch| launch.results.started).min()
    }

    /// The most launches that any one case has. Launches may hold different benchmarks, so this
    /// can be less than the number of launches.
    pub fn repeats(&self) -> usize {
        self.cases.iter().map(|case| case.launches).max().unwrap_or(self.launches.len())
    }

    /// The warnings about whole launches, each once.
    pub fn warnings(&self) -> impl Iterator<Item = &Warning> {
        let all = self.launches.iter().flat_map(|launch| &launch.results.warnings);
        all.unique_by(|warning| &warning.message)
    }

    /// The hosts that `links` found slow, and slow again in its retest, in most of its launches.
    pub fn slow_hosts(&self) -> Vec<&String> {
        let is_links = |case: &&CaseResults| case.benchmark() == case_id::LINKS;
        let links_launches = self.cases.iter().filter(is_links).map(|case| case.launches).max();
        let found_in_launches = self.launches.iter().flat_map(|launch| {
            let confirmed = launch.results.suspects.iter().filter(|suspect| suspect.confirmed);
            let hosts = confirmed.filter(|suspect| suspect.part == Part::Host);
            hosts.flat_map(|suspect| &suspect.hosts).unique()
        });
        let counts = found_in_launches.counts().into_iter();
        let in_most = counts.filter(|(_, count)| 2 * count > links_launches.unwrap_or(0));
        in_most.map(|(host, _)| host).collect()
    }

    /// What `check` found, each finding once.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let all = self.launches.iter().flat_map(|launch| launch.results.findings.iter().flatten());
        all.unique_by(|finding| &finding.id)
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.id.program, self.name)
    }
}

impl Located<'_> {
    /// The value of one fact about the set-up, in words. It is empty if the fact is not recorded.
    pub fn fact(&self, fact: Fact) -> String {
        let id = &self.setup.id;
        match fact {
            Fact::GivenName => id.given_name().unwrap_or_default().to_owned(),
            Fact::Label => id.label.clone().unwrap_or_default(),
            Fact::HostCount | Fact::Ranks if id.placement.is_empty() => String::new(),
            Fact::HostCount => plural(id.host_count(), "host"),
            Fact::Ranks => plural(id.ranks(), "rank"),
            Fact::Hosts => id.hosts.join(", "),
            Fact::Library => id.library.clone().unwrap_or_default(),
            Fact::Backend => self.case.backend.clone(),
            Fact::Transport => self.case.transport.clone().unwrap_or_default(),
            Fact::Placement => {
                let hosts = self.setup.rank_hosts();
                format!("ranks on {}", hosts.iter().dedup().join(" then "))
            }
            Fact::Variables => {
                id.variables.iter().map(|(name, value)| format!("{name}={value}")).join(" ")
            }
            Fact::Program => id.program.clone(),
            Fact::Source => id.source.clone(),
        }
    }

    /// Like `fact`, but short enough for a name. It leaves out what all of `others` share.
    pub fn short_fact(&self, fact: Fact, others: &[Located]) -> String {
        let id = &self.setup.id;
        match fact {
            Fact::Hosts => text::hosts(&id.hosts, 4),
            Fact::Variables => {
                let differs = |(name, value): &(&String, &String)| {
                    others.iter().any(|other| other.setup.id.variables.get(*name) != Some(value))
                };
                let own = id.variables.iter().filter(differs);
                own.map(|(name, value)| format!("{name}={value}")).join(" ")
            }
            _ => self.fact(fact),
        }
    }
}

/// The name prefixes of the cases that a launch may have planned, but neither reached nor listed.
fn unknown_cases(launches: &[Launch]) -> BTreeSet<String> {
    let arguments = |launch: &Launch| settings::arguments(&launch.results.command);
    let names_all_its_cases = |launch: &&Launch| {
        let results = &launch.results;
        results.complete || results.not_reached.is_some() || results.findings.is_some()
    };
    let (known, cut_short): (Vec<&Launch>, Vec<&Launch>) =
        launches.iter().partition(names_all_its_cases);
    let known_commands: HashSet<String> = known.into_iter().map(arguments).collect();
    let mut prefixes = BTreeSet::new();
    for launch in cut_short {
        let results = &launch.results;
        // Another launch with the same arguments already lists every case.
        if !results.command.is_empty() && known_commands.contains(&arguments(launch)) {
            continue;
        }
        if results.cases.is_empty() {
            prefixes.extend(name_prefixes_of_program(&results.program));
        }
        prefixes.extend(results.cases.iter().map(|case| format!("{}/", case.benchmark())));
    }
    prefixes
}

fn name_prefixes_of_program(program: &str) -> Vec<String> {
    let prefixes: &[&str] = match program {
        "mpi-rma-bench" => &["mpi-rma/", "imb-"],
        "shmem-bench" => &["shmem/"],
        "fabric-bench" => &["fabric/"],
        "gin-bench" => &["gin/"],
        "gups-bench" => &["gups/"],
        _ => &[""],
    };
    prefixes.iter().map(|&prefix| prefix.to_owned()).collect()
}
