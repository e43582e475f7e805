//! This module holds the reference model: the contents that every array would have if the library had
//! correctly completed all operations so far.
//!
//! To keep the model of a huge array small, a *run* of `run_length` adjacent elements shares one
//! value, which is stored once. In all other scripts a run is one element.

use super::element::Number;
use super::{Effect, Location, Script};
use std::ops::Range;

pub(super) struct Model<'a, C> {
    script: &'a Script<C>,
    /// The bytes of each array, with one element for each run of equal elements.
    pub arrays: Vec<Vec<u8>>,
}

impl<'a, C> Model<'a, C> {
    pub fn new(script: &'a Script<C>, rank: usize) -> Self {
        let mut arrays = Vec::new();
        for (index, array) in script.arrays.iter().enumerate() {
            arrays.push(script.encode(index, array.contents, rank));
        }
        Self { script, arrays }
    }

    fn byte_range(&self, location: Location, index: usize) -> Range<usize> {
        let size = self.script.element.size();
        let start = location.position(index) / self.script.run_length * size;
        start..start + size
    }

    fn get(&self, location: Location, index: usize) -> Number {
        self.script.element.decode(&self.arrays[location.array][self.byte_range(location, index)])
    }

    fn set(&mut self, location: Location, index: usize, value: Number) {
        let range = self.byte_range(location, index);
        self.script.element.encode(value, &mut self.arrays[location.array][range]);
    }

    pub fn set_all(&mut self, location: Location, count: usize, value: usize) {
        for index in 0..count {
            self.set(location, index, Number::real(value as i128));
        }
    }

    pub fn apply(&mut self, effect: &Effect) {
        for index in (0..effect.count).step_by(self.script.run_length) {
            let old = self.get(effect.target, index);
            if let Some(result) = effect.result {
                self.set(result, index, old);
            }
            if let Some(origin) = effect.origin
                && effect.compare.is_none_or(|compare| self.get(compare, index) == old)
            {
                let new = effect.reduction.apply(old, self.get(origin, index));
                self.set(effect.target, index, new);
            }
        }
    }
}
