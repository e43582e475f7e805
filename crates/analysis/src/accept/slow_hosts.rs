//! Decides which host is to blame if a pair of hosts misses a limit.
//!
//! One result cannot tell its two hosts apart. A host is *slow* if the `links` benchmark found it
//! so. It is also slow if it misses the limit with most of several partners, while most of the pairs
//! without it meet the limit.

use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// The two hosts of a result, in alphabetical order.
pub type HostPair<'a> = [&'a String; 2];

/// With fewer partners, the partner or the link is as likely to be the cause.
const FEWEST_FAILING_PARTNERS: usize = 2;

/// `has_failed` says for each judged pair whether any of its results missed the limit.
pub fn slow_hosts<'a>(
    has_failed: &HashMap<HostPair<'a>, bool>,
    found_by_links: &'a [String],
) -> HashSet<&'a String> {
    let mut partner_counts = HashMap::<&String, usize>::new();
    let mut failing_partners = HashMap::<&String, Vec<&String>>::new();
    for (&[one, other], &failed) in has_failed {
        for (host, partner) in [(one, other), (other, one)] {
            *partner_counts.entry(host).or_default() += 1;
            if failed {
                failing_partners.entry(host).or_default().push(partner);
            }
        }
    }
    let failing_pairs = has_failed.values().filter(|&&failed| failed).count();

    let mut slow: HashSet<&String> = found_by_links.iter().collect();
    // The hosts with the most failures come first, so that those do not count against their partners.
    let candidates = failing_partners.iter();
    for (&host, partners) in
        candidates.sorted_by_key(|(host, partners)| (Reverse(partners.len()), *host))
    {
        let unexplained = partners.iter().filter(|partner| !slow.contains(*partner)).count();
        let other_pairs = has_failed.len() - partner_counts[host];
        let other_failing_pairs = failing_pairs - partners.len();
        if unexplained >= FEWEST_FAILING_PARTNERS
            && 2 * unexplained > partner_counts[host]
            && 2 * other_failing_pairs < other_pairs
        {
            slow.insert(host);
        }
    }
    slow
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slow hosts among eight, of which every two were judged.
    fn among_all_pairs(fails: impl Fn(usize, usize) -> bool) -> Vec<String> {
        let hosts = (0..8).map(|number| format!("n{number}")).collect_vec();
        let pairs = (0..hosts.len()).tuple_combinations();
        let has_failed = pairs.map(|(a, b)| ([&hosts[a], &hosts[b]], fails(a, b))).collect();
        slow_hosts(&has_failed, &[]).into_iter().cloned().sorted().collect()
    }

    #[test]
    fn only_a_host_that_fails_where_others_pass_is_slow() {
        let touches = |slow: &'static [usize]| move |a, b| slow.contains(&a) || slow.contains(&b);
        assert_eq!(among_all_pairs(touches(&[3])), ["n3"]);
        assert_eq!(among_all_pairs(touches(&[3, 5])), ["n3", "n5"]);
        assert!(among_all_pairs(|a, b| a == 0 && b <= 2).is_empty(), "two slow links");
        assert!(among_all_pairs(|_, _| true).is_empty(), "a limit that no host meets");
    }
}
