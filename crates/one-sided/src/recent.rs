//! Keeps the last few results of a computation whose cost grows with the size of the job.
//!
//! Consecutive cases nearly always have the same pattern, and differ only in their message size.

use std::cell::RefCell;
use std::collections::VecDeque;

/// A case may use two patterns, each as two different ranks see it.
const CAPACITY: usize = 4;

pub struct Recent<K, V>(RefCell<VecDeque<(K, V)>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    /// Returns the value for `key`, and calls `compute` only if that is not among the recent ones.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some((_, value)) = self.0.borrow().iter().find(|(known, _)| *known == key) {
            return value.clone();
        }
        let value = compute();
        let mut entries = self.0.borrow_mut();
        entries.push_front((key, value.clone()));
        entries.truncate(CAPACITY);
        value
    }
}
