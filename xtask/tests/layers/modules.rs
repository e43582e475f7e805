//! This module finds dependency cycles among a crate's modules. A module depends on another if it
//! names an item that the other defines. Declaring a module or re-exporting an item does not count.

use crate::syntax::{Module, Segments, child_path, read_crate};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

/// The modules that one module depends on, each with the name of one item that it uses there.
type Dependencies = BTreeMap<Segments, String>;

/// What a path resolves to.
enum Target {
    Module(Segments),
    /// An item or a part of one, with the module that defines it.
    Item {
        module: Segments,
        name: String,
    },
    OtherCrate,
}

struct Resolver {
    modules: BTreeMap<Segments, Module>,
}

impl Resolver {
    /// Resolves `path` as seen from `module`. `pending` holds the look-ups that are under way,
    /// because glob imports may refer to each other.
    fn resolve(
        &self,
        module: &[String],
        path: &[String],
        pending: &mut Vec<Segments>,
    ) -> Option<Target> {
        let mut module = module.to_vec();
        for (index, name) in path.iter().enumerate() {
            let is_last = index + 1 == path.len();
            let found = match name.as_str() {
                "crate" => Some(Target::Module(Vec::new())),
                "self" => continue,
                "super" => {
                    let (_, parent) = module.split_last()?;
                    Some(Target::Module(parent.to_vec()))
                }
                _ => self.look_up(&module, name, is_last, pending),
            };
            match found {
                Some(Target::Module(inner)) => module = inner,
                // A name that a module has but does not declare was defined there by a macro.
                None if index > 0 => return Some(Target::Item { module, name: name.clone() }),
                other => return other,
            }
        }
        Some(Target::Module(module))
    }

    /// A function may have the same name as a module. The function is meant only if the name is the
    /// last segment of its path.
    fn look_up(
        &self,
        module: &[String],
        name: &str,
        is_last: bool,
        pending: &mut Vec<Segments>,
    ) -> Option<Target> {
        let child = child_path(module, name);
        let is_item = self.modules[module].defined_names.contains(name);
        if self.modules.contains_key(&child) && !(is_item && is_last) {
            return Some(Target::Module(child));
        }
        if is_item {
            return Some(Target::Item { module: module.to_vec(), name: name.to_owned() });
        }
        if pending.contains(&child) {
            return None;
        }
        pending.push(child);
        let found = self.look_up_import(module, name, is_last, pending);
        pending.pop();
        found
    }

    fn look_up_import(
        &self,
        module: &[String],
        name: &str,
        is_last: bool,
        pending: &mut Vec<Segments>,
    ) -> Option<Target> {
        let imports = &self.modules[module].imports;
        if let Some(import) = imports.iter().find(|import| import.name == name) {
            return self.resolve(module, &import.path, pending).or(Some(Target::OtherCrate));
        }
        for glob in imports.iter().filter(|import| import.name == "*") {
            if let Some(Target::Module(source)) = self.resolve(module, &glob.path, pending)
                && let Some(found) = self.look_up(&source, name, is_last, pending)
            {
                return Some(found);
            }
        }
        None
    }

    fn dependencies(&self, user: &Segments) -> Dependencies {
        let mut dependencies = Dependencies::new();
        for path in &self.modules[user].mentioned_paths {
            if let Some(Target::Item { module, name }) = self.resolve(user, path, &mut Vec::new())
                && module != *user
            {
                dependencies.insert(module, name);
            }
        }
        dependencies
    }
}

/// The shortest cycle through each module that is on one, such as `a -(B)-> b -(A)-> a`.
pub fn cycles(root: &Path) -> Vec<String> {
    let resolver = Resolver { modules: read_crate(root) };
    let mut graph = BTreeMap::new();
    for module in resolver.modules.keys() {
        graph.insert(module.clone(), resolver.dependencies(module));
    }
    graph.keys().filter_map(|start| shortest_cycle(&graph, start)).collect()
}

/// A breadth-first search from `start` back to itself. It skips modules that sort before `start`, so
/// that each cycle is reported only from its first module.
fn shortest_cycle(graph: &BTreeMap<Segments, Dependencies>, start: &Segments) -> Option<String> {
    let mut visited = BTreeSet::new();
    let mut queue = VecDeque::from([(start, title(start))]);
    while let Some((module, route)) = queue.pop_front() {
        for (next, item) in &graph[module] {
            let longer_route = format!("{route} -({item})-> {}", title(next));
            if next == start {
                return Some(longer_route);
            }
            if next > start && visited.insert(next) {
                queue.push_back((next, longer_route));
            }
        }
    }
    None
}

fn title(module: &Segments) -> String {
    if module.is_empty() { "crate".to_owned() } else { module.join("::") }
}
