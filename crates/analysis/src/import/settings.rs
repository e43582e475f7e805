//! The parts of a case's name, from what stands above one of OSU's tables.

use super::programs::{self, Program, Unprinted};
use indexmap::IndexSet;
use itertools::Itertools;
use std::collections::BTreeMap;

/// The axes that come first in a name, in their order. The others follow alphabetically.
const MAIN: [&str; 5] = ["op", "sync", "memory", "threads", "size"];

/// What a name leaves out.
const DEFAULTS: [(&str, &str); 7] = [
    ("window_kind", "allocate"),
    ("window_size", "64"),
    ("datatype", "char"),
    ("origin_memory", "host"),
    ("target_memory", "host"),
    ("pairs", "1"),
    ("ranks", "2"),
];

#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn set(&mut self, key: &str, value: &str) {
        self.0.insert(key.to_owned(), value.to_owned());
    }

    fn or(&mut self, key: &str, value: &str) {
        self.0.entry(key.to_owned()).or_insert(value.to_owned());
    }

    pub fn parts(&self) -> impl Iterator<Item = (&str, &str)> {
        let place = |key: &str| MAIN.iter().position(|main| *main == key).unwrap_or(MAIN.len());
        let parts = self.0.iter().map(|(key, value)| (&**key, &**value));
        parts.filter(|part| !DEFAULTS.contains(part)).sorted_by_key(|(key, _)| place(key))
    }

    /// Takes in a comment below `title`, both in lower case. Tells whether it was a setting.
    pub fn read(&mut self, comment: &str, title: &str) -> bool {
        let value = |label| Some(comment.strip_prefix(label)?.trim().trim_end_matches('.'));
        let call = |label| value(label)?.strip_prefix("mpi_win_")?.split('/').next();
        if let Some(kind) = call("window creation:") {
            self.set("window_kind", kind.trim_start_matches("create_"));
        } else if let Some(sync) = call("synchronization:") {
            self.set("sync", if sync == "post" { "pscw" } else { sync });
        } else if let Some(datatype) = value("datatype:") {
            match datatype.trim_start_matches("mpi_") {
                "int" => self.set("datatype", "int32"),
                "int64_t" | "long_long" | "long_long_int" => self.set("datatype", "int64"),
                other => self.set("datatype", other),
            }
        } else if comment.starts_with("rank 0 memory on") || comment.starts_with("send buffer on") {
            let vendors = [("-rocm", "rocm"), ("-openacc", "openacc"), ("-sycl", "sycl")];
            let gpu = vendors.iter().find(|it| title.contains(it.0)).map_or("cuda", |it| it.1);
            let places = comment.split(" on ").skip(1).filter_map(|it| it.split(' ').next());
            for (key, place) in ["origin_memory", "target_memory"].into_iter().zip(places) {
                self.set(key, if place == "device" { gpu } else { place });
            }
        } else {
            return self.read_own(comment).is_some();
        }
        true
    }

    /// Farside's own classic output lists what else its names have, as `key:value, ...`.
    fn read_own(&mut self, comment: &str) -> Option<()> {
        let is_key = |key: &str| key.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        let is_part = |(key, value): &(&str, &str)| {
            is_key(key) && !value.is_empty() && !value.contains([' ', '/'])
        };
        let parts = comment.split(", ").map(|part| part.split_once(':').filter(is_part));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        parts.into_iter().for_each(|(key, value)| self.set(key, value));
        Some(())
    }

    /// Adds what the table's own lines left out. `words` are those of its command line.
    pub fn complete(
        &mut self,
        (program, title): (&Program, &str),
        words: &[&str],
        assumed: &mut IndexSet<String>,
    ) {
        let parts = program.parts.iter().filter_map(|part| part.split_once(':'));
        parts
            .chain([("op", program.op)])
            .filter(|it| !it.1.is_empty())
            .for_each(|it| self.or(it.0, it.1));
        if !program.op.is_empty() || program.benchmark == "shmem/atomics" {
            self.or("threads", "1");
        }
        // The size says which integer these work on.
        if matches!(program.op, "fop" | "cas") {
            self.0.retain(|key, value| key != "datatype" || !value.starts_with("int"));
        }
        if program.benchmark.starts_with("mpi-rma") && !self.0.contains_key("sync") {
            let (sync, kind) = match program.name {
                _ if title.contains("passive") => ("lock", "create"),
                _ if is_before_mpi_3(title) => ("pscw", "create"),
                name => {
                    let defaults = match name {
                        "osu_put_bibw" => ("pscw", "allocate"),
                        "osu_get_acc_latency" => ("lock", "create"),
                        _ => ("flush", "allocate"),
                    };
                    assumed.insert(format!("sync:{}", defaults.0));
                    defaults
                }
            };
            self.or("sync", sync);
            self.or("window_kind", kind);
        }
        // With memory on a GPU, OSU creates its window whatever it prints. Names leave that out
        // where the window itself lies there.
        let is_on_gpu = |key: &str| self.0.get(key).is_some_and(|it| it != "host");
        let (origin, target) = (is_on_gpu("origin_memory"), is_on_gpu("target_memory"));
        if (origin || target) && self.0.get("window_kind").is_some_and(|it| it != "dynamic") {
            self.set("window_kind", if target { "allocate" } else { "create" });
        }
        for &option in program.unprinted {
            let (key, usual, given) = given(option, words);
            // The window is seldom changed, and a warning for every table would hide the others.
            if given.is_none() && option != Unprinted::Window && !self.0.contains_key(key) {
                assumed.insert(format!("{key}:{usual}"));
            }
            self.or(key, given.as_deref().unwrap_or(usual));
        }
    }
}

/// Before 4.3, each program had one synchronisation and created its window.
fn is_before_mpi_3(title: &str) -> bool {
    let version = title.split(' ').find(|word| programs::is_version(word));
    let numbers = |version: &str| {
        Vec::from_iter(version[1..].split('.').map_while(|it| it.parse::<u32>().ok()))
    };
    title.contains("sided")
        || title.contains("active")
        || version.is_some_and(|it| numbers(it) < vec![4, 3])
}

/// An option's key, its usual value, and the one value that `words` give it.
fn given(option: Unprinted, words: &[&str]) -> (&'static str, &'static str, Option<String>) {
    let count = |flags: &[&str]| {
        let values = words.iter().enumerate().flat_map(|(index, word)| {
            let rests = flags.iter().filter_map(|flag| word.strip_prefix(flag));
            rests.filter_map(move |rest| {
                if rest.is_empty() { words.get(index + 1).copied() } else { Some(rest) }
            })
        });
        values.filter_map(|value| value.parse::<u64>().ok()).all_equal_value().ok()
    };
    let ranks = || count(&["-n", "-np", "--np", "--ntasks"]);
    match option {
        Unprinted::Memory => {
            let memories = words.iter().flat_map(|word| word.split(['_', '-']));
            let memory = memories.filter(|it| matches!(*it, "heap" | "global")).all_equal_value();
            ("memory", "heap", memory.ok().map(str::to_owned))
        }
        Unprinted::Window => {
            ("window_size", "64", count(&["-W", "--window-size"]).map(|it| it.to_string()))
        }
        Unprinted::Pairs => ("pairs", "1", ranks().map(|ranks| (ranks / 2).to_string())),
        Unprinted::Ranks => ("ranks", "2", ranks().map(|ranks| ranks.to_string())),
    }
}
