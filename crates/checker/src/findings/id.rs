//! This module writes and parses the id of a finding. Users keep ids in `--known` files, so the
//! format must not change.
//!
//! An id has the benchmark, the symptom, and the failing values of each dimension that matters, as in
//! `mpi-rma/check/wrong_data/test:single/op:put,get`.

use super::group::{BugGroup, ReportedBug};
use crate::options::TRANSPORT;
use crate::space::{Region, Space, ValueSet};
use bench_core::parse::Parsed;
use itertools::Itertools;
use results::findings::Symptom;

/// Takes the place of the dimensions in the id of flaky failures.
const FLAKY: &str = "once";

/// Starts the part of an id that names the transport, if the run selected one.
const TRANSPORT_PREFIX: &str = "transport:";

/// The failures that an id stands for.
pub(super) struct IdPattern {
    pub symptom: Symptom,
    /// The failing cases, or `None` for flaky failures.
    pub region: Option<Region>,
}

fn symptom_word(symptom: Symptom) -> &'static str {
    match symptom {
        Symptom::WrongData => "wrong_data",
        Symptom::Crash => "crash",
        Symptom::Hang => "hang",
    }
}

impl BugGroup<'_> {
    /// Returns the ids of the group's bugs, separated by spaces.
    pub fn id(&self, benchmark: &str) -> String {
        self.members.iter().map(|member| format_id(member, benchmark, self.space)).join(" ")
    }
}

fn format_id(reported: &ReportedBug, benchmark: &str, space: &Space) -> String {
    let symptom = symptom_word(reported.bug.symptom);
    let mut conditions = Vec::new();
    if reported.bug.is_flaky() {
        conditions.push(FLAKY.to_owned());
    } else {
        for (index, dimension) in space.dimensions.iter().enumerate() {
            let values = reported.id_region[index];
            if values != ValueSet::ANY {
                let list =
                    values.iter().map(|value| &dimension.spellings[value as usize]).join(",");
                conditions.push(format!("{}:{list}", dimension.key));
            }
        }
    }
    conditions.extend(space.base.find(&TRANSPORT).map(|name| format!("{TRANSPORT_PREFIX}{name}")));
    format!("{benchmark}/{symptom}/{}", conditions.join("/"))
}

/// Returns `None` if the id belongs to another benchmark, or to another transport.
pub(super) fn parse_id(id: &str, benchmark: &str, space: &Space) -> Parsed<Option<IdPattern>> {
    let Some(rest) = id.strip_prefix(benchmark) else {
        return Ok(None);
    };
    let mut parts = rest.split('/').skip(1);
    let symptom = parse_symptom(parts.next().unwrap_or_default())?;
    let (transports, conditions): (Vec<_>, Vec<_>) =
        parts.partition(|part| part.starts_with(TRANSPORT_PREFIX));
    let transport = transports.first().and_then(|part| part.strip_prefix(TRANSPORT_PREFIX));
    if transport != space.base.find(&TRANSPORT) {
        return Ok(None);
    }
    if conditions == [FLAKY] {
        return Ok(Some(IdPattern { symptom, region: None }));
    }
    let mut region = Region::EVERYTHING;
    for condition in conditions {
        let (key, list) = condition.split_once(':').unwrap_or((condition, ""));
        let Some(index) = space.find_dimension(key) else {
            return Err(format!("{benchmark} has no parameter '{key}'; `check --help` lists them"));
        };
        region[index] = ValueSet::EMPTY;
        for spelling in list.split(',') {
            match space.dimensions[index].find_value(spelling) {
                Some(value) => region[index].insert(value),
                // The run that wrote the id may have used other seeds.
                None if key == "seed" => {}
                None => {
                    return Err(format!(
                        "{key} has no value '{spelling}'; `check --help` lists its values"
                    ));
                }
            }
        }
    }
    Ok(Some(IdPattern { symptom, region: Some(region) }))
}

fn parse_symptom(word: &str) -> Parsed<Symptom> {
    for symptom in [Symptom::WrongData, Symptom::Crash, Symptom::Hang] {
        if symptom_word(symptom) == word {
            return Ok(symptom);
        }
    }
    Err(format!("'{word}' is not a symptom; an id must have wrong_data, crash or hang there"))
}
