//! Matches the cases of several sides without mixing their set-ups.
//!
//! A *side* is one of the sets of results that are compared, such as old or new. A *set-up* is the
//! configuration in which launches ran, and a *fact* is one property of it, such as its hosts or
//! its library. The result is a table with a column for each side.
//!
//! A side may hold a case in several set-ups, for example on ten pairs of nodes. Each then gets a
//! row of its own, and meets the set-ups of the other sides that agree in the facts that differ
//! within a side. Facts that differ only between sides, such as the library's version after an
//! upgrade, are what is being compared, and play no part.
//!
//! "NCCL's table" is the output of nccl-tests, which has a row for each message size. A GIN signal
//! has no size, so its rows there are separate cases that all measure the same thing.

use super::case::{CaseResults, LinkEstimate, Outcome};
use super::case_id::{CaseId, Namer, benchmark};
use super::identity::Fact;
use super::pooling::{pool_rows, pool_worst_links};
use super::reach::Reach;
use super::setup::{Located, Setup};
use crate::grouping::grouped;
use crate::output::text;
use indexmap::IndexMap;
use itertools::Itertools;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

/// One side's results for a row.
#[derive(Clone)]
pub struct Cell<'a> {
    pub setup: &'a Setup,
    /// It is owned if it pools several rows of NCCL's table.
    pub case: Cow<'a, CaseResults>,
}

/// One case in one set-up of each side.
pub struct Row<'a> {
    pub name: String,
    /// What tells this row's set-up from others that have the case. It is empty if there are none.
    pub setup: String,
    /// One for each side. It is `None` if the side did not plan the case in this set-up.
    pub cells: Vec<Option<Cell<'a>>>,
}

impl Cell<'_> {
    pub fn located(&self) -> Located<'_> {
        Located { setup: self.setup, case: &self.case }
    }
}

impl Row<'_> {
    /// The case's name, followed by its set-up if that is needed.
    pub fn title(&self) -> String {
        if self.setup.is_empty() {
            self.name.clone()
        } else {
            format!("{} [{}]", self.name, self.setup)
        }
    }
}

/// For each side, the set-ups that have one case.
type Holders<'a> = Vec<Vec<Cell<'a>>>;

/// Matches the cases of `sides`, whose names are compared without `ignored_axes`.
///
/// If `first_is_baseline` and the first side has only one set-up for a benchmark, then every
/// set-up of the other sides is matched with that one.
pub fn align<'a>(
    sides: &[Vec<Located<'a>>],
    ignored_axes: &[&str],
    first_is_baseline: bool,
) -> Vec<Row<'a>> {
    let cases = group_by_case(sides, ignored_axes);
    let namer = Namer::new(cases.keys());
    let benchmarks = survey_benchmarks(&cases);
    let mut rows = Vec::new();
    for (id, holders) in cases {
        let name = namer.name(&id);
        let survey = benchmarks.get(benchmark(&id.name));
        let Some(survey) = survey else {
            let cells = holders.into_iter().map(|side| side.into_iter().next()).collect();
            rows.push(Row { name, setup: String::new(), cells });
            continue;
        };
        let mut of_case = rows_of_case(&name, &holders, survey.facts.clone());
        if first_is_baseline && !survey.first_side_has_several {
            share_baseline(&mut of_case, holders[0].first());
        }
        rows.extend(of_case);
    }
    let worst_links = rows.iter().filter_map(worst_link_row).collect_vec();
    rows.extend(worst_links);
    rows
}

/// `links --compact` stores a round of rank pairs as one case, with the value of its median link.
/// That would hide one slow link, so the case gets a second row for its worst link. That row names
/// the worst link of the last side.
fn worst_link_row<'a>(round: &Row<'a>) -> Option<Row<'a>> {
    let mut cells = Vec::new();
    let mut last_link = String::new();
    for cell in &round.cells {
        let cell = cell.as_ref()?;
        let estimate =
            cell.case.estimate().filter(|estimate| !estimate.worst_link_values.is_empty())?;
        let score = |link: &&LinkEstimate| estimate.headline.score(link.metric.value);
        let worst =
            estimate.links.iter().min_by(|one, other| score(one).total_cmp(&score(other)))?;
        let ranks = &cell.setup.launches.first()?.results.environment.ranks;
        let ends = worst.ranks.iter().filter_map(|&rank| ranks.get(rank));
        let hosts = Reach::new(ends.map(|rank| &rank.host), false).hosts;
        let [a, b] = worst.ranks;
        last_link = format!("ranks {a} and {b} on {}", hosts.join(", "));
        let outcome = Outcome::Measured(Box::new(pool_worst_links(estimate)));
        let case = CaseResults { outcome, ..cell.case.clone().into_owned() };
        cells.push(Some(Cell { setup: cell.setup, case: Cow::Owned(case) }));
    }
    let setup = text::joined([&round.setup, &last_link], "; ");
    Some(Row { name: format!("{}/link:worst", round.name), setup, cells })
}

/// `facts`, with as many further facts as are needed to tell apart the set-ups within each group.
pub fn distinguishing_facts(groups: &[&[Located]], mut facts: BTreeSet<Fact>) -> BTreeSet<Fact> {
    let distinct_count = |facts: &BTreeSet<Fact>| -> usize {
        let key = |located: &Located| facts.iter().map(|&fact| located.fact(fact)).collect_vec();
        groups.iter().map(|group| group.iter().map(key).unique().count()).sum()
    };
    let total: usize = groups.iter().map(|group| group.len()).sum();
    let mut distinct = distinct_count(&facts);
    for fact in Fact::ALL {
        if distinct == total {
            break;
        }
        let mut with_fact = facts.clone();
        with_fact.insert(fact);
        let distinct_with_fact = distinct_count(&with_fact);
        if distinct_with_fact > distinct {
            facts = with_fact;
            distinct = distinct_with_fact;
        }
    }
    facts
}

fn group_by_case<'a>(
    sides: &[Vec<Located<'a>>],
    ignored_axes: &[&str],
) -> IndexMap<CaseId, Holders<'a>> {
    let id_of = |located: &Located| located.case.id.without_axes(ignored_axes);
    let ids_by_side: Vec<HashSet<CaseId>> =
        sides.iter().map(|side| side.iter().map(id_of).collect()).collect();
    let aliases = atomic_size_aliases(sides, &ids_by_side, id_of);
    let side_count = |id: &CaseId| ids_by_side.iter().filter(|ids| ids.contains(id)).count();
    let mut cases = IndexMap::<CaseId, Vec<Vec<Located>>>::new();
    for (index, side) in sides.iter().enumerate() {
        for located in side {
            let mut id = id_of(located);
            // A row of NCCL's table that only one side has counts towards the case without a row.
            if let Some(rowless) = id.without_row()
                && side_count(&id) == 1
                && side_count(&rowless) > 0
            {
                id = rowless;
            }
            if let Some(alias) = aliases.get(&id) {
                id = alias.clone();
            }
            cases.entry(id).or_insert_with(|| vec![Vec::new(); sides.len()])[index].push(*located);
        }
    }
    let cells = |holders: Vec<Located<'a>>| {
        let by_setup = grouped(holders, |located| std::ptr::from_ref(located.setup));
        by_setup.map(|rows| cell(&rows)).collect_vec()
    };
    cases.into_iter().map(|(id, sides)| (id, sides.into_iter().map(cells).collect())).collect()
}

/// Pairs each imported single-element atomic that no other side has with the other side's case.
///
/// OSU 5 runs fetch-and-op and compare-and-swap on 8 bytes, and OSU 7 and the drop-ins on 1 byte.
/// Each prints just that one row, so the two are the same measurement at different sizes.
fn atomic_size_aliases(
    sides: &[Vec<Located>],
    ids_by_side: &[HashSet<CaseId>],
    id_of: impl Fn(&Located) -> CaseId,
) -> HashMap<CaseId, CaseId> {
    let mut unmatched = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        for located in
            side.iter().filter(|located| ["fop", "cas"].contains(&&*located.case.word("op")))
        {
            let id = id_of(located);
            if ids_by_side.iter().filter(|ids| ids.contains(&id)).count() == 1 {
                unmatched.push((index, id, located.setup.imported_from().is_some()));
            }
        }
    }
    let mut aliases = HashMap::new();
    let candidates = unmatched.into_iter().unique_by(|(_, id, _)| id.clone());
    for candidates in grouped(candidates, |(_, id, _)| id.without_axis("size")) {
        if let [(side, id, is_imported), (other_side, other_id, other_is_imported)] =
            &candidates[..]
            && side != other_side
            && (*is_imported || *other_is_imported)
        {
            aliases.insert(id.clone(), other_id.clone());
        }
    }
    aliases
}

/// Makes one cell of the cases that one set-up has for a row. There are several only if they are
/// rows of NCCL's table, and then they are pooled.
fn cell<'a>(rows: &[Located<'a>]) -> Cell<'a> {
    let setup = rows[0].setup;
    let failed = rows.iter().find(|row| row.case.failure().is_some());
    let estimates = rows.iter().filter_map(|row| row.case.estimate()).collect_vec();
    if rows.len() == 1 || failed.is_some() || estimates.is_empty() {
        return Cell { setup, case: Cow::Borrowed(failed.unwrap_or(&rows[0]).case) };
    }
    let outcome = Outcome::Measured(Box::new(pool_rows(&estimates)));
    Cell { setup, case: Cow::Owned(CaseResults { outcome, ..rows[0].case.clone() }) }
}

/// What is known about a benchmark for which some side has several set-ups.
#[derive(Default)]
struct Survey {
    /// The names, hosts and rank counts that tell its set-ups apart. They apply to all of its cases,
    /// so that a case which one set-up lacks is not matched with another set-up by accident.
    facts: BTreeSet<Fact>,
    first_side_has_several: bool,
}

fn survey_benchmarks(cases: &IndexMap<CaseId, Holders>) -> HashMap<String, Survey> {
    let mut surveys = HashMap::<String, Survey>::new();
    for (id, holders) in cases {
        let job_facts = differing_job_facts(id, holders);
        if job_facts.is_empty() && holders.iter().all(|side| side.len() <= 1) {
            continue;
        }
        let survey = surveys.entry(benchmark(&id.name).to_owned()).or_default();
        survey.facts.extend(job_facts);
        let needed = needed_facts(holders, survey.facts.clone());
        // `Fact` lists the names, the host and rank counts and the hosts first, so this keeps just
        // those.
        survey.facts = needed.into_iter().filter(|&fact| fact <= Fact::Hosts).collect();
        survey.first_side_has_several |= holders[0].len() > 1;
    }
    surveys
}

/// Where a case is matched across programs, the programs must have run on the same job. This returns
/// the respects in which they did not.
fn differing_job_facts(id: &CaseId, holders: &Holders) -> Vec<Fact> {
    let cells = || holders.iter().flatten();
    let has_lost_program = |cell: &Cell| benchmark(&id.name) != cell.case.benchmark();
    if !cells().any(has_lost_program) {
        return Vec::new();
    }
    let differs = |&fact: &Fact| !cells().map(|cell| cell.located().fact(fact)).all_equal();
    [Fact::HostCount, Fact::Ranks, Fact::Hosts].into_iter().filter(differs).collect()
}

fn needed_facts(holders: &Holders, known: BTreeSet<Fact>) -> BTreeSet<Fact> {
    let sides =
        holders.iter().map(|side| side.iter().map(Cell::located).collect_vec()).collect_vec();
    distinguishing_facts(&sides.iter().map(Vec::as_slice).collect_vec(), known)
}

fn rows_of_case<'a>(name: &str, holders: &Holders<'a>, known: BTreeSet<Fact>) -> Vec<Row<'a>> {
    let facts = needed_facts(holders, known);
    let all = holders.iter().flatten().map(Cell::located).collect_vec();
    let mut rows = IndexMap::<(Vec<String>, usize), Row>::new();
    for (index, side) in holders.iter().enumerate() {
        // Set-ups can differ only in a case other than this one. They still get a row each.
        let mut earlier_twins = HashMap::<Vec<String>, usize>::new();
        for cell in side {
            let key = facts.iter().map(|&fact| cell.located().fact(fact)).collect_vec();
            let twins = earlier_twins.entry(key.clone()).or_default();
            let row = rows.entry((key, *twins)).or_insert_with(|| {
                let values = facts.iter().map(|&fact| cell.located().short_fact(fact, &all));
                let mut parts = values.filter(|value| !value.is_empty()).unique().collect_vec();
                if *twins > 0 {
                    parts.push(format!("set-up {}", *twins + 1));
                }
                let setup = parts.join("; ");
                Row { name: name.to_owned(), setup, cells: vec![None; holders.len()] }
            });
            row.cells[index] = Some(cell.clone());
            *twins += 1;
        }
    }
    rows.into_values().collect()
}

/// Matches every row with the one set-up of the first side.
fn share_baseline<'a>(rows: &mut Vec<Row<'a>>, baseline: Option<&Cell<'a>>) {
    let has_other_side = |row: &Row| row.cells[1..].iter().any(Option::is_some);
    if rows.iter().any(has_other_side) {
        rows.retain(has_other_side);
    }
    for row in rows {
        row.cells[0] = baseline.cloned();
    }
}
