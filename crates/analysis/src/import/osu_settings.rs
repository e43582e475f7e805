//! Works out the parameters of the cases in one of OSU's tables, from its comments and its command line.

use super::programs::{self, OsuProgram, UnprintedOption};
use indexmap::IndexSet;
use itertools::Itertools;
use std::collections::BTreeMap;

/// These parameters come first in a case's name, in this order. The others follow alphabetically.
const MAIN_PARAMETERS: [&str; 5] = ["op", "sync", "memory", "threads", "size"];

/// A case's name leaves out a parameter that has its default value.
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
pub struct Settings {
    values: BTreeMap<String, String>,
}

impl Settings {
    pub fn set(&mut self, key: &str, value: &str) {
        self.values.insert(key.to_owned(), value.to_owned());
    }

    fn set_if_absent(&mut self, key: &str, value: &str) {
        self.values.entry(key.to_owned()).or_insert(value.to_owned());
    }

    /// The keys and values that belong in a case's name, in their order.
    pub fn in_name(&self) -> impl Iterator<Item = (&str, &str)> {
        let position = |key: &str| {
            let main_position = MAIN_PARAMETERS.iter().position(|main| *main == key);
            main_position.unwrap_or(MAIN_PARAMETERS.len())
        };
        let settings = self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let changed = settings.filter(|setting| !DEFAULTS.contains(setting));
        changed.sorted_by_key(|(key, _)| position(key))
    }

    /// Reads a comment of the table called `title`. Both must be in lower case. Returns false if the
    /// comment does not state a setting.
    pub fn read(&mut self, comment: &str, title: &str) -> bool {
        let value_after =
            |label: &str| Some(comment.strip_prefix(label)?.trim().trim_end_matches('.'));
        // For `MPI_Win_post/start/complete/wait`, this is `post`.
        let window_call_after =
            |label: &str| value_after(label)?.strip_prefix("mpi_win_")?.split('/').next();
        if let Some(call) = window_call_after("window creation:") {
            self.set("window_kind", call.trim_start_matches("create_"));
        } else if let Some(call) = window_call_after("synchronization:") {
            self.set("sync", if call == "post" { "pscw" } else { call });
        } else if let Some(datatype) = value_after("datatype:") {
            let datatype = match datatype.trim_start_matches("mpi_") {
                "int" => "int32",
                "int64_t" | "long_long" | "long_long_int" => "int64",
                other => other,
            };
            self.set("datatype", datatype);
        } else if comment.starts_with("rank 0 memory on") || comment.starts_with("send buffer on") {
            self.read_buffer_locations(comment, title);
        } else if let Some(parameters) = drop_in_parameters(comment) {
            for (key, value) in parameters {
                self.set(key, value);
            }
        } else {
            return false;
        }
        true
    }

    /// Reads a comment such as `rank 0 memory on device (d) and rank 1 memory on host (h)`.
    fn read_buffer_locations(&mut self, comment: &str, title: &str) {
        let is_in_title = |api: &&str| title.contains(&format!("-{api}"));
        let gpu_api = ["rocm", "openacc", "sycl"].into_iter().find(is_in_title).unwrap_or("cuda");
        let locations = comment.split(" on ").skip(1).filter_map(|rest| rest.split(' ').next());
        for (key, location) in ["origin_memory", "target_memory"].into_iter().zip(locations) {
            self.set(key, if location == "device" { gpu_api } else { location });
        }
    }

    /// Adds the settings that the table's comments did not give. `words` are those of its command
    /// line. Each value that had to be guessed is added to `assumed`.
    pub fn fill_in(
        &mut self,
        program: &OsuProgram,
        title: &str,
        words: &[&str],
        assumed: &mut IndexSet<String>,
    ) {
        for (key, value) in program.fixed_parameters {
            self.set_if_absent(key, value);
        }
        if !program.op.is_empty() {
            self.set_if_absent("op", program.op);
        }
        if !program.op.is_empty() || program.benchmark == "shmem/atomics" {
            self.set_if_absent("threads", "1");
        }
        // For these operations, the size already says which integer type is used.
        if program.is_single_word_atomic() {
            self.values.retain(|key, value| key != "datatype" || !value.starts_with("int"));
        }
        if program.benchmark.starts_with("mpi-rma") && !self.values.contains_key("sync") {
            self.fill_in_synchronisation(program, title, assumed);
        }
        self.correct_window_kind_for_gpus();
        for &option in program.unprinted_options {
            self.fill_in_option(option, words, assumed);
        }
    }

    fn fill_in_synchronisation(
        &mut self,
        program: &OsuProgram,
        title: &str,
        assumed: &mut IndexSet<String>,
    ) {
        let (sync, window_kind) = if title.contains("passive") {
            ("lock", "create")
        } else if is_before_mpi_3(title) {
            ("pscw", "create")
        } else {
            let (sync, window_kind) = match program.name {
                "osu_put_bibw" => ("pscw", "allocate"),
                "osu_get_acc_latency" => ("lock", "create"),
                _ => ("flush", "allocate"),
            };
            assumed.insert(format!("sync:{sync}"));
            (sync, window_kind)
        };
        self.set_if_absent("sync", sync);
        self.set_if_absent("window_kind", window_kind);
    }

    /// With a buffer on a GPU, OSU calls `MPI_Win_create` even if it prints `MPI_Win_allocate`.
    /// Farside's names leave the kind of window out when the window itself is on the GPU.
    fn correct_window_kind_for_gpus(&mut self) {
        if self.values.get("window_kind").is_none_or(|kind| kind == "dynamic") {
            return;
        }
        let is_on_gpu = |key: &str| self.values.get(key).is_some_and(|memory| memory != "host");
        if is_on_gpu("target_memory") {
            self.values.remove("window_kind");
        } else if is_on_gpu("origin_memory") {
            self.set("window_kind", "create");
        }
    }

    fn fill_in_option(
        &mut self,
        option: UnprintedOption,
        words: &[&str],
        assumed: &mut IndexSet<String>,
    ) {
        let key = option.key();
        if self.values.contains_key(key) {
            return;
        }
        if let Some(value) = value_in_command_line(option, words) {
            self.set(key, &value);
            return;
        }
        self.set(key, option.usual_value());
        // Few users change the window size, and a warning for every table would hide the others.
        if option != UnprintedOption::WindowSize {
            assumed.insert(format!("{key}:{}", option.usual_value()));
        }
    }
}

/// Farside's drop-ins print their other parameters in a comment of the form `key:value, key:value`.
fn drop_in_parameters(comment: &str) -> Option<Vec<(&str, &str)>> {
    let mut parameters = Vec::new();
    for part in comment.split(", ") {
        let (key, value) = part.split_once(':')?;
        let is_key = key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if !is_key || value.is_empty() || value.contains([' ', '/']) {
            return None;
        }
        parameters.push((key, value));
    }
    Some(parameters)
}

/// Before OSU 4.3, each program had one synchronisation mode and called `MPI_Win_create`.
fn is_before_mpi_3(title: &str) -> bool {
    if title.contains("sided") || title.contains("active") {
        return true;
    }
    let Some(version) = programs::version_in(title) else {
        return false;
    };
    let numbers = version[1..].split('.').map_while(|number| number.parse::<u32>().ok());
    numbers.lt([4, 3])
}

/// Returns `None` if the words give no value for the option, or several different values.
fn value_in_command_line(option: UnprintedOption, words: &[&str]) -> Option<String> {
    const RANK_FLAGS: [&str; 4] = ["-n", "-np", "--np", "--ntasks"];
    let count = match option {
        UnprintedOption::Memory => {
            let parts = words.iter().flat_map(|word| word.split(['_', '-']));
            let mut memories = parts.filter(|part| matches!(*part, "heap" | "global"));
            return memories.all_equal_value().ok().map(str::to_owned);
        }
        UnprintedOption::WindowSize => count_after(&["-W", "--window-size"], words)?,
        UnprintedOption::Pairs => count_after(&RANK_FLAGS, words)? / 2,
        UnprintedOption::Ranks => count_after(&RANK_FLAGS, words)?,
    };
    Some(count.to_string())
}

/// The one number that follows any of `flags`, either in the same word or as the next word.
fn count_after(flags: &[&str], words: &[&str]) -> Option<u64> {
    let mut counts = Vec::new();
    for (index, word) in words.iter().enumerate() {
        for rest in flags.iter().filter_map(|flag| word.strip_prefix(flag)) {
            let next_word = words.get(index + 1).copied().unwrap_or_default();
            let value = if rest.is_empty() { next_word } else { rest };
            counts.extend(value.parse::<u64>().ok());
        }
    }
    counts.into_iter().all_equal_value().ok()
}
