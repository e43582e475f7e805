//! This module defines a script, and the methods that add arrays and steps to it.
//!
//! A *script* is a test program stored as data: some arrays, and a list of *steps*, each of which
//! is one action of one rank or of all. Array 0 is the window, and the others are *local* buffers.
//! The *model* holds the contents that each array should have, and an `Effect` says how one
//! operation changes them.

use super::{Action, Contents, Effect, Element, Location, Ranks, Reduction, Step};
use crate::dimensions::{rank_count, target_rank};
use bench_core::Params;

/// The number of guard elements before and after the elements that operations use. The library must
/// leave them unchanged.
pub const GUARD: usize = 64;

/// The index of the array that other ranks can access. Only the target's copy of it is used.
pub const WINDOW: usize = 0;

/// At most this many ranks update a shared counter. The time for that can grow with the square of their
/// number, because those that wait for a lock keep the target busy.
const MAX_CONTENDERS: usize = 256;

/// A test program. `C` describes one call into the library.
pub struct Script<C> {
    /// The type of the elements of every array.
    pub element: Element,
    /// The number of significant bits in random values.
    pub value_bits: u32,
    /// Changing the salt changes every random value.
    pub salt: u64,
    /// This many adjacent elements share each value, and the model stores the value once. That keeps
    /// the model of a huge array small. Every length and position must be a multiple of it.
    pub run_length: usize,
    /// The number of unused elements in the library's window before the `WINDOW` array starts.
    pub window_offset: usize,
    /// Whether the windows of all other ranks have size zero.
    pub only_target_has_window: bool,
    pub rank_count: usize,
    /// The rank whose window all operations access.
    pub target: usize,
    pub arrays: Vec<Array>,
    pub steps: Vec<Step<C>>,
    /// For a script of several operations, the cases that test each operation alone.
    pub component_cases: Vec<Params>,
}

pub struct Array {
    pub name: String,
    pub owner: Ranks,
    pub length: usize,
    /// The initial contents. Local arrays get them automatically, but the window needs a `Fill` step.
    pub contents: Contents,
}

impl<C> Script<C> {
    /// Returns a script with an empty window and no steps. Its random values are small enough that
    /// `reduction` cannot overflow.
    pub fn new(params: &Params, element: Element, reduction: Reduction) -> Self {
        let mut script = Self {
            element,
            value_bits: reduction.operand_bits(element),
            salt: 0,
            run_length: 1,
            window_offset: 0,
            only_target_has_window: false,
            rank_count: rank_count(params),
            target: target_rank(params),
            arrays: Vec::new(),
            steps: Vec::new(),
            component_cases: Vec::new(),
        };
        script.add_array("window", script.target_only(), 0);
        script
    }

    pub fn target_only(&self) -> Ranks {
        Ranks::Only(self.target)
    }

    /// The ranks that race in a loop. In a large job they are a sample that spans the whole job.
    pub fn contenders(&self) -> Ranks {
        match self.contender_stride() {
            1 => Ranks::All,
            stride => Ranks::Every(stride),
        }
    }

    pub fn contender_count(&self) -> usize {
        self.rank_count.div_ceil(self.contender_stride())
    }

    /// The distance from one contender's rank to the next one's.
    pub(crate) fn contender_stride(&self) -> usize {
        self.rank_count.div_ceil(MAX_CONTENDERS)
    }

    /// Adds a loop that each thread of each contender runs `rounds` times.
    pub fn contend(&mut self, threads: usize, rounds: usize, body: Vec<Action<C>>) {
        self.step(self.contenders(), Action::Repeat { threads, rounds, body });
    }

    /// The number of steps that all contenders together take in loops.
    pub(crate) fn contended_steps(&self) -> usize {
        let steps_of_one = self.actions().map(|action| match action {
            Action::Repeat { threads, rounds, body } => threads * rounds * body.len(),
            _ => 0,
        });
        self.contender_count() * steps_of_one.sum::<usize>()
    }

    /// Adds an array of random values, and returns its index. If the name is in use, it gets a number.
    pub fn add_array(&mut self, name: &str, owner: Ranks, length: usize) -> usize {
        let index = self.arrays.len();
        let namesakes = self.arrays.iter().filter(|array| array.name.starts_with(name)).count();
        let name =
            if namesakes == 0 { name.to_owned() } else { format!("{name}{}", namesakes + 1) };
        self.arrays.push(Array { name, owner, length, contents: Contents::Random(index as u64) });
        index
    }

    /// Adds an array that every rank has, and returns its index.
    pub fn add_array_on_all_ranks(
        &mut self,
        name: &str,
        length: usize,
        contents: Contents,
    ) -> usize {
        let array = self.add_array(name, Ranks::All, length);
        self.arrays[array].contents = contents;
        array
    }

    /// Returns the number of guard elements, which is also the first position after the guard.
    pub fn guard_length(&self) -> usize {
        GUARD.max(self.run_length)
    }

    /// Lengthens an array to hold `count` elements at a location, and a guard after them.
    pub fn reserve(&mut self, location: Location, count: usize) {
        let last_element = location.position(count.saturating_sub(1));
        // With a negative stride, the first block has the highest positions.
        let end_of_first_block = location.position(location.block_length - 1);
        let end = last_element.max(end_of_first_block) + 1;
        let guard = self.guard_length();
        let array = &mut self.arrays[location.array];
        array.length = array.length.max((end + guard).next_multiple_of(guard));
    }

    pub fn step(&mut self, ranks: Ranks, action: Action<C>) {
        self.steps.push(Step { ranks, action });
    }

    pub fn call(&mut self, ranks: Ranks, call: C) {
        self.step(ranks, Action::Call(call));
    }

    pub fn barrier(&mut self) {
        self.step(Ranks::All, Action::Barrier);
    }

    pub fn fill_window(&mut self) {
        let contents = self.arrays[WINDOW].contents;
        self.step(self.target_only(), Action::Fill { array: WINDOW, contents });
    }

    /// Makes an array's owner compare the array with the model.
    pub fn verify(&mut self, array: usize, when: &str) {
        self.step(self.arrays[array].owner, Action::Verify { array, when: when.to_owned() });
    }

    /// Uses an operation's local buffers as a program may once the operation is locally complete. It
    /// verifies all of them, and then overwrites those that the operation reads.
    pub fn reuse_buffers(&mut self, effect: &Effect, completing_call: &str) {
        let when = format!("after {completing_call}");
        for buffer in [effect.result, effect.origin, effect.compare].into_iter().flatten() {
            self.verify(buffer.array, &when);
        }
        for source in [effect.origin, effect.compare].into_iter().flatten() {
            let array = source.array;
            let contents = Contents::after_reuse(array);
            self.step(self.arrays[array].owner, Action::Fill { array, contents });
        }
    }

    /// Verifies every local array of random values that the script has not overwritten.
    pub fn verify_local_arrays(&mut self) {
        for array in WINDOW + 1..self.arrays.len() {
            if self.arrays[array].contents.is_random() && !self.overwrites(array) {
                self.verify(array, "at the end");
            }
        }
    }

    fn actions(&self) -> impl Iterator<Item = &Action<C>> {
        self.steps.iter().map(|step| &step.action)
    }

    fn overwrites(&self, wanted: usize) -> bool {
        self.actions()
            .any(|action| matches!(action, Action::Fill { array, .. } if *array == wanted))
    }

    pub(super) fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.actions().filter_map(|action| match action {
            Action::UpdateModel(effect) => Some(effect),
            _ => None,
        })
    }

    /// Returns every library call, including those in loops.
    pub fn calls(&self) -> impl Iterator<Item = &C> {
        let actions = self.actions().flat_map(|action| match action {
            Action::Repeat { body, .. } => body.as_slice(),
            action => std::slice::from_ref(action),
        });
        actions.filter_map(|action| match action {
            Action::Call(call) | Action::PollUntilNotified(call) => Some(call),
            _ => None,
        })
    }

    /// Whether the script has a loop in which ranks race. Such a script may miss a bug by luck.
    pub fn is_racy(&self) -> bool {
        self.actions().any(|action| matches!(action, Action::Repeat { .. }))
    }

    pub(super) fn needs_side_channel(&self) -> bool {
        self.actions().any(|action| matches!(action, Action::NotifyTarget))
    }

    /// Returns the number of bytes that a rank must allocate for an array.
    pub fn bytes(&self, array: usize, rank: usize) -> usize {
        let Array { owner, length, .. } = self.arrays[array];
        let is_window = array == WINDOW;
        let is_allocated = owner.includes(rank) || (is_window && !self.only_target_has_window);
        if !is_allocated {
            return 0;
        }
        let unused = if is_window { self.window_offset } else { 0 };
        (unused + length) * self.element.size()
    }

    pub(crate) fn total_bytes(&self, rank: usize) -> usize {
        (0..self.arrays.len()).map(|array| self.bytes(array, rank)).sum()
    }

    /// Whether the script needs gigabytes of memory.
    pub fn is_large(&self) -> bool {
        self.run_length > 1 || self.window_offset > 0
    }
}
