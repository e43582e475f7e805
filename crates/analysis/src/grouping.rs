//! Groups items by a key without changing their order.

use indexmap::IndexMap;
use std::hash::Hash;

/// Returns one list for each key, in the order in which the keys first appear.
pub fn grouped<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> indexmap::map::IntoValues<K, Vec<T>> {
    let mut groups = IndexMap::<K, Vec<T>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values()
}
