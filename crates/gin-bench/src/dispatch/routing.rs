//! This module assigns each token to its experts, pseudo-randomly. Any rank can compute any other
//! rank's assignments, so it knows what it should receive.
//!
//! The experts are divided evenly among the ranks, and a rank's tokens among its thread blocks.
//! Each token goes to `top_k` different experts, and each such pair is an *assignment*.

use crate::axes::BLOCKS;
use crate::experts::{self, EXPERTS, SEED, SKEW, TOKENS, TOP_K};
use bench_core::Params;
use gpu_kernels::gin::Assignment;
use one_sided::pattern::split_mix;

/// A list of assignments for each pair of a rank and a block, at index `rank * blocks + block`.
pub type AssignmentLists = Vec<Vec<Assignment>>;

/// One rank's part in the routing.
pub struct Routing {
    /// The assignments of this rank's tokens, by the rank that has the expert.
    pub sent: AssignmentLists,
    /// The assignments to this rank's experts, by the rank that has the token.
    pub received: AssignmentLists,
}

impl Routing {
    /// `tick` is called for each token, to keep the watchdog from expiring.
    pub fn new(params: &Params, rank: usize, tick: &dyn Fn()) -> Self {
        let router = Router::new(params);
        let mut received = Vec::new();
        for origin in 0..router.ranks {
            let lists = router.lists_of(origin, tick);
            received.extend(lists.into_iter().skip(rank * router.blocks).take(router.blocks));
        }
        Self { sent: router.lists_of(rank, tick), received }
    }
}

struct Router {
    /// The reciprocal of each expert's weight.
    inverse_weights: Vec<f64>,
    seed: u64,
    tokens: usize,
    top_k: usize,
    ranks: usize,
    blocks: usize,
}

struct Candidate {
    key: f64,
    expert: u32,
}

impl Router {
    fn new(params: &Params) -> Self {
        let experts = params.get(&EXPERTS) as usize;
        let exponent = f64::from(params.get(&SKEW)) / 100.0;
        let mut inverse_weights: Vec<f64> =
            (1..=experts).map(|position| (position as f64).powf(exponent)).collect();
        // A Fisher-Yates shuffle spreads the popular experts over the ranks.
        let mut seed = params.get(&SEED);
        for index in 1..experts {
            inverse_weights.swap(index, split_mix(&mut seed) as usize % (index + 1));
        }
        Self {
            inverse_weights,
            seed,
            tokens: params.get(&TOKENS) as usize,
            top_k: params.get(&TOP_K) as usize,
            ranks: experts::ranks(params),
            blocks: params.get(&BLOCKS) as usize,
        }
    }

    /// Returns the assignments of the tokens of the rank `origin`.
    fn lists_of(&self, origin: usize, tick: &dyn Fn()) -> AssignmentLists {
        let mut lists = vec![Vec::new(); self.ranks * self.blocks];
        let mut random_state = self.seed ^ split_mix(&mut (origin as u64));
        for token in 0..self.tokens {
            let block = token % self.blocks;
            for (k, expert) in self.choose_experts(&mut random_state).into_iter().enumerate() {
                let rank = expert as usize * self.ranks / self.inverse_weights.len();
                let index = (token * self.top_k + k) as u32;
                lists[rank * self.blocks + block].push(Assignment { index, expert });
            }
            tick();
        }
        lists
    }

    /// Draws `top_k` experts by weighted sampling without replacement (Efraimidis and Spirakis).
    /// Each expert draws an exponential key whose rate is its weight, and the smallest keys win.
    fn choose_experts(&self, random_state: &mut u64) -> Vec<u32> {
        let mut candidates = Vec::with_capacity(self.inverse_weights.len());
        for (expert, inverse_weight) in (0..).zip(&self.inverse_weights) {
            let uniform = (split_mix(random_state) as f64 + 1.0) / 2_f64.powi(64);
            candidates.push(Candidate { key: -uniform.ln() * inverse_weight, expert });
        }
        let by_key = |left: &Candidate, right: &Candidate| left.key.total_cmp(&right.key);
        candidates.select_nth_unstable_by(self.top_k - 1, by_key);
        candidates.truncate(self.top_k);
        candidates.sort_by(by_key);
        candidates.iter().map(|candidate| candidate.expert).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    /// Returns one rank's lists in a job of three ranks.
    fn lists_of(origin: usize, options: &str) -> AssignmentLists {
        let mut words = vec!["gin-bench", "dispatch", "--backend=host"];
        words.extend(options.split(' '));
        let (_, plan) = crate::program().plan(&words, 3, 1).unwrap();
        let params = &plan.cases[0].params;
        let lists = Router::new(params).lists_of(origin, &|| ());
        let capacity = experts::layout(params).unwrap().buffers.capacity as usize;
        assert!(lists.iter().all(|list| list.len() <= capacity));
        lists
    }

    #[test]
    fn a_token_has_distinct_experts_and_each_assignment_goes_to_its_experts_rank() {
        let lists = lists_of(1, "--tokens 50 --experts 10 --top-k 4 -c 2 --skew 2");
        let all = lists.concat();
        assert!(all.iter().map(|assignment| assignment.index).sorted().eq(0..200));
        assert!(
            all.iter().map(|assignment| (assignment.index / 4, assignment.expert)).all_unique()
        );

        let experts_by_rank = [0..4, 4..7, 7..10];
        for (list_index, list) in lists.iter().enumerate() {
            for assignment in list {
                let token = assignment.index as usize / 4;
                assert!(experts_by_rank[list_index / 2].contains(&assignment.expert));
                assert_eq!(token % 2, list_index % 2, "the token is in the wrong block's list");
            }
        }
    }

    #[test]
    fn popularity_follows_the_skew() {
        for (skew, shares) in [(0, [0.25; 4]), (1, [0.12, 0.16, 0.24, 0.48])] {
            let lists = lists_of(0, &format!("--tokens 20000 --experts 4 --top-k 1 --skew {skew}"));
            let counts = lists.iter().flatten().counts_by(|assignment| assignment.expert);
            for (count, share) in counts.into_values().sorted().zip_eq(shares) {
                assert!((count as f64 / 2e4 - share).abs() < 0.015);
            }
        }
    }
}
