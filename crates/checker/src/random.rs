//! This module makes the random choices for the test of random programs.
//!
//! A case's name holds only a seed and a program number. The generator, and the order in which values
//! are drawn from it, must therefore never change.
//!
//! A random program is a sequence of *rounds*. The operations of one round may be in flight
//! together, so each uses a different *segment* of the window.

use crate::Dimension;
use crate::dimensions::{
    Count, EARLIER, LENGTH, MAX_PROGRAM_LENGTH, PROGRAM, PROGRAMS_PER_SEED, SEED, TARGET, Target,
};
use crate::script::{Element, GUARD, Script};
use bench_core::Params;
use clap::ValueEnum;
use itertools::Itertools;

/// An operation of a random program moves fewer elements than this.
const ELEMENT_LIMIT: usize = 20_000;

/// The number of segments in the window, and so the most operations in one round.
const SEGMENT_COUNT: usize = 3;

/// The SplitMix64 generator of one random program.
pub struct ProgramRng {
    state: u64,
}

impl ProgramRng {
    pub fn new(params: &Params) -> Self {
        let first_program = SEED.of(params).wrapping_mul(PROGRAMS_PER_SEED);
        Self { state: first_program.wrapping_add(PROGRAM.of(params)) }
    }

    fn below(&mut self, end: usize) -> usize {
        (one_sided::pattern::split_mix(&mut self.state) % end as u64) as usize
    }

    pub fn choose<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    fn choose_variant<T: ValueEnum + Copy>(&mut self, is_legal: impl Fn(T) -> bool) -> T {
        let variants = T::value_variants().iter().copied();
        self.choose(&variants.filter(|&value| is_legal(value)).collect_vec())
    }

    /// Sets a dimension in `params` to a random value, and returns that value.
    pub fn draw<T: ValueEnum + Copy + Send + Sync>(
        &mut self,
        params: &mut Params,
        dimension: &Dimension<T>,
    ) -> T {
        self.draw_where(params, dimension, |_| true)
    }

    /// Does the same as `draw`, but only among the values for which `is_legal` is true.
    pub fn draw_where<T: ValueEnum + Copy + Send + Sync>(
        &mut self,
        params: &mut Params,
        dimension: &Dimension<T>,
        is_legal: impl Fn(T) -> bool,
    ) -> T {
        let value = self.choose_variant(is_legal);
        *params = dimension.with(params, value);
        value
    }

    /// Chooses the first or the last rank as the origin of an operation, and records in `params`
    /// whether that rank is its own target.
    pub fn draw_origin<C>(&mut self, params: &mut Params, script: &Script<C>) -> usize {
        let origin = self.choose(&[0, script.rank_count - 1]);
        let target = if origin == script.target { Target::Own } else { Target::Other };
        *params = TARGET.with(params, target);
        origin
    }
}

/// Whether a program issues its operation with this number, counted from 1. An operation that is left
/// out is still drawn, so the others stay the same.
pub fn is_issued(params: &Params, number: u64) -> bool {
    let earlier = EARLIER.of(params);
    earlier == MAX_PROGRAM_LENGTH || number == earlier || number == LENGTH.of(params)
}

/// Divides the window into disjoint segments, so that concurrent operations never overlap.
pub struct WindowSegments {
    element: Element,
    /// The most elements that one operation may move.
    max_elements: usize,
}

impl WindowSegments {
    /// Chooses the size of a segment. It also reduces the script's values, so that no sum overflows
    /// even if every operation of the program adds to the same element.
    pub fn new<C>(script: &mut Script<C>, rng: &mut ProgramRng) -> Self {
        let element = script.element;
        let carry_bits = MAX_PROGRAM_LENGTH.ilog2() + 1;
        script.value_bits = script.value_bits.saturating_sub(carry_bits).max(1);
        let largest_count = rng
            .choose_variant(|count: Count| (1..ELEMENT_LIMIT).contains(&count.elements(element)));
        Self { element, max_elements: largest_count.elements(element) }
    }

    pub fn has_room_for(&self, count: Count) -> bool {
        count.elements(self.element) <= self.max_elements
    }

    /// Divides the program's operations into rounds. Returns, for each round, the window index at
    /// which each of its operations may start.
    ///
    /// The number of draws does not depend on `--length`, so a shorter program is a prefix of a
    /// longer one.
    pub fn draw_rounds(&self, params: &Params, rng: &mut ProgramRng) -> Vec<Vec<usize>> {
        // No datatype or stride spreads its elements over more than five times their size.
        let segment_length = 5 * self.max_elements + 16;
        let segment_start = |segment: usize| GUARD + (segment % SEGMENT_COUNT) * segment_length;
        let mut remaining = LENGTH.of(params) as usize;
        let mut rounds = Vec::new();
        for _ in 0..MAX_PROGRAM_LENGTH {
            let first_segment = rng.below(SEGMENT_COUNT);
            let operations = (1 + rng.below(SEGMENT_COUNT)).min(remaining);
            remaining -= operations;
            if operations > 0 {
                let segments = first_segment..first_segment + operations;
                rounds.push(segments.map(segment_start).collect());
            }
        }
        rounds
    }
}
