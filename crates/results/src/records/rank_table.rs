//! This module holds the list of where each rank ran, and stores that of a large job in a short form.
//!
//! In the short form, each host and each *placement* is stored once, with the ranks that have it. A
//! placement is all of a rank's record except its host.

use super::RankRecord;
use super::rank_list::{MAX_RANKS, format_ranks, parse_ranks};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// A larger job is stored in the short form.
const MAX_RANKS_IN_FULL: usize = 1024;

/// One record for each rank, in rank order. Copies of a table share their records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "StoredRanks")]
pub struct RankTable(Arc<Vec<RankRecord>>);

impl Deref for RankTable {
    type Target = Vec<RankRecord>;

    fn deref(&self) -> &Vec<RankRecord> {
        &self.0
    }
}

impl DerefMut for RankTable {
    fn deref_mut(&mut self) -> &mut Vec<RankRecord> {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Vec<RankRecord>> for RankTable {
    fn from(records: Vec<RankRecord>) -> Self {
        Self(Arc::new(records))
    }
}

impl FromIterator<RankRecord> for RankTable {
    fn from_iter<I: IntoIterator<Item = RankRecord>>(records: I) -> Self {
        Vec::from_iter(records).into()
    }
}

impl<'a> IntoIterator for &'a RankTable {
    type Item = &'a RankRecord;
    type IntoIter = std::slice::Iter<'a, RankRecord>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The fields of `environment` that describe the ranks. A file has only one of them.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct StoredRanks<'a> {
    /// One entry for each rank, in rank order. A job of more than 1,024 ranks has `rank_groups`
    /// instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ranks: Option<Cow<'a, [RankRecord]>>,
    /// Where the ranks of a job of more than 1,024 ranks ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rank_groups: Option<RankGroups>,
}

/// Where the ranks ran, with each host and each placement named once. A list of ranks has items such
/// as `7`, `0-63` or `0-960:64`, between commas. The last means every 64th rank from 0 to 960.
#[derive(PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RankGroups {
    /// The number of ranks.
    count: usize,
    /// Pairs of a host's name and the list of its ranks.
    hosts: Vec<(String, String)>,
    /// Pairs of a rank's record with an empty host, and the list of the ranks that it describes.
    placements: Vec<(RankRecord, String)>,
}

impl Serialize for RankTable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = if self.len() <= MAX_RANKS_IN_FULL {
            StoredRanks { ranks: Some(Cow::Borrowed(self)), rank_groups: None }
        } else {
            StoredRanks { ranks: None, rank_groups: Some(RankGroups::of(self)) }
        };
        stored.serialize(serializer)
    }
}

impl TryFrom<StoredRanks<'_>> for RankTable {
    type Error = String;

    fn try_from(stored: StoredRanks) -> Result<Self, String> {
        match stored.rank_groups {
            Some(groups) => {
                groups.into_shared_table().map_err(|cause| format!("in rank_groups, {cause}"))
            }
            None => Ok(stored.ranks.unwrap_or_default().into_owned().into()),
        }
    }
}

impl RankGroups {
    fn of(records: &[RankRecord]) -> Self {
        let hosts = group_ranks(records, |record| &record.host);
        let placements = group_ranks(records, |record| {
            let RankRecord { host: _, cpus, socket, numa_node, cpu_model, kernel, gpu } = record;
            (cpus, socket, numa_node, cpu_model, kernel, gpu)
        });
        let host = |ranks: &Vec<usize>| (records[ranks[0]].host.clone(), format_ranks(ranks));
        let placement = |ranks: &Vec<usize>| {
            (RankRecord { host: String::new(), ..records[ranks[0]].clone() }, format_ranks(ranks))
        };
        Self {
            count: records.len(),
            hosts: hosts.iter().map(host).collect(),
            placements: placements.iter().map(placement).collect(),
        }
    }

    /// The files of one suite mostly have the same ranks, and their table takes tens of megabytes in a
    /// large job. So a table that is still in use is shared, and is not made again.
    fn into_shared_table(self) -> Result<RankTable, String> {
        type Expanded = (RankGroups, Weak<Vec<RankRecord>>);
        static IN_USE: Mutex<Vec<Expanded>> = Mutex::new(Vec::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|(_, records)| records.strong_count() > 0);
        let same = in_use.iter().find(|(groups, _)| *groups == self);
        if let Some(records) = same.and_then(|(_, records)| records.upgrade()) {
            return Ok(RankTable(records));
        }
        let table = self.expand()?;
        in_use.push((self, Arc::downgrade(&table.0)));
        Ok(table)
    }

    fn expand(&self) -> Result<RankTable, String> {
        if self.count > MAX_RANKS {
            return Err(format!("there are {} ranks, and the limit is {MAX_RANKS}", self.count));
        }
        let hosts = value_by_rank(&self.hosts, self.count)?;
        let placements = value_by_rank(&self.placements, self.count)?;
        let record = |(host, placement): (&String, &RankRecord)| RankRecord {
            host: host.clone(),
            ..placement.clone()
        };
        Ok(hosts.into_iter().zip(placements).map(record).collect())
    }
}

/// The sets of ranks that have the same key, in the order of their lowest ranks.
fn group_ranks<'a, K: Hash + Eq>(
    records: &'a [RankRecord],
    key: impl Fn(&'a RankRecord) -> K,
) -> Vec<Vec<usize>> {
    let mut ranks_by_key = HashMap::<K, Vec<usize>>::new();
    for (rank, record) in records.iter().enumerate() {
        ranks_by_key.entry(key(record)).or_default().push(rank);
    }
    let mut groups = Vec::from_iter(ranks_by_key.into_values());
    groups.sort_unstable();
    groups
}

/// Fails unless each of `count` ranks is in exactly one group.
fn value_by_rank<T>(groups: &[(T, String)], count: usize) -> Result<Vec<&T>, String> {
    let mut values = vec![None; count];
    for (value, list) in groups {
        for rank in parse_ranks(list)? {
            match values.get_mut(rank) {
                Some(slot @ None) => *slot = Some(value),
                Some(Some(_)) => return Err(format!("rank {rank} is listed twice")),
                None => return Err(format!("rank {rank} is listed, but there are {count} ranks")),
            }
        }
    }
    let require = |(rank, value): (usize, Option<_>)| {
        value.ok_or_else(|| format!("rank {rank} is not listed"))
    };
    values.into_iter().enumerate().map(require).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Environment;

    fn environment(ranks: usize, place: impl Fn(usize) -> (usize, usize)) -> Environment {
        let record = |rank| {
            let (host, cpu) = place(rank);
            RankRecord { host: format!("n{host}"), cpus: vec![cpu], ..RankRecord::default() }
        };
        Environment { ranks: (0..ranks).map(record).collect(), ..Environment::default() }
    }

    fn round_trip(environment: &Environment) -> String {
        let json = serde_json::to_string(environment).unwrap();
        assert!(serde_json::from_str::<Environment>(&json).unwrap() == *environment);
        json
    }

    #[test]
    fn only_a_large_job_is_stored_in_groups() {
        let in_blocks = |rank| (rank / 64, rank % 64);
        let small = round_trip(&environment(1024, in_blocks));
        assert!(small.contains(r#""ranks":[{"host":"n0","#) && !small.contains("rank_groups"));
        let large = round_trip(&environment(1025, in_blocks));
        assert!(large.contains(r#""hosts":[["n0","0-63"],"#) && !large.contains(r#""ranks""#));
    }

    #[test]
    fn every_order_of_ranks_is_kept_and_the_usual_ones_are_short() {
        assert!(round_trip(&environment(16_384, |rank| (rank / 64, rank % 64))).len() < 15_000);
        assert!(round_trip(&environment(16_384, |rank| (rank % 256, rank / 256))).len() < 15_000);
        round_trip(&environment(2000, |rank| (rank * rank % 37, rank * rank * rank % 11)));
    }

    #[test]
    fn files_with_the_same_ranks_share_a_table_until_one_changes_it() {
        let json = round_trip(&environment(3000, |rank| (rank, 0)));
        let read = || serde_json::from_str::<Environment>(&json).unwrap().ranks;
        let mut first = read();
        assert!(Arc::ptr_eq(&first.0, &read().0));
        first[0].host = "changed".into();
        assert_eq!(read()[0].host, "n0");
    }

    #[test]
    fn damaged_groups_are_refused() {
        for (count, ranks, cause) in [
            (3, "0-1", "rank 2 is not listed"),
            (3, "0-2,1", "rank 1 is listed twice"),
            (3, "0-99999999999", "rank 3 is listed, but there are 3 ranks"),
            (3, "0-2:0", "'0-2:0' is not a range of ranks"),
            (1u64 << 40, "0", "and the limit is"),
        ] {
            let json = format!(
                r#"{{"rank_groups":{{"count":{count},"hosts":[["n","{ranks}"]],"placements":[]}}}}"#
            );
            let error = serde_json::from_str::<Environment>(&json).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
