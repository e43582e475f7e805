//! This module records the settings that affect a step's results in the manifest, and compares them.
//!
//! A *step* is one benchmark command, and the *manifest* is the file that lists its launches.
//! `--resume` refuses to continue a step whose settings have changed.

use super::StepLine;
use crate::Variables;
use crate::arguments::without_option;
use crate::machine::host_name;
use bench_core::Result;
use itertools::Itertools;
use results::hosts::fold_hosts;
use results::manifest::PlannedStep;
use results::variables::{TUNING, is_recorded};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

type Settings = BTreeMap<String, String>;

const HASH_PREFIX: &str = "sha256:";

/// How many digits are kept of the hash of words that may hold a secret. A whole hash would let a
/// reader confirm a guessed password. This many still miss only one change in 65,536.
const SHORT_HASH_DIGITS: usize = 4;

/// The prefixes of variables that configure Open MPI and its launchers.
const OPEN_MPI_VARIABLES: [&str; 3] = ["OMPI_MCA_", "PMIX_MCA_", "PRTE_MCA_"];

/// The manifest's entry for a step, with no launches yet. `plan_variables` are those of a plan's
/// `env`, which count whatever their names are.
pub fn planned_step(
    name: &str,
    line: &StepLine,
    cases: Vec<String>,
    plan_variables: &Variables,
    checksums: &mut Checksums,
) -> Result<PlannedStep> {
    Ok(PlannedStep {
        name: name.to_owned(),
        program: line.binary.info.program.clone(),
        hosts: line.options.hosts.to_vec(),
        cases,
        settings: settings(line, plan_variables, checksums)?,
        ..PlannedStep::default()
    })
}

fn settings(
    line: &StepLine,
    plan_variables: &Variables,
    checksums: &mut Checksums,
) -> Result<Settings> {
    let mut settings = Settings::new();
    settings.insert("ranks".to_owned(), line.options.rank_count().to_string());
    settings.insert("hosts".to_owned(), hosts(line));
    settings.insert("program file".to_owned(), checksums.of(&line.binary.path));
    if let Some(library) = &line.binary.info.library {
        settings.insert("library".to_owned(), library.name.clone());
        if let Some(path) = &library.path {
            settings.insert("library file".to_owned(), path.clone());
        }
    }

    // People share manifests, and any of the following may hold a secret.
    let mut insert_hash = |name: &str, words: &[String]| {
        if !words.is_empty() {
            settings.insert(name.to_owned(), words_hash(name, words));
        }
    };
    insert_hash("arguments", &measuring_arguments(&line.program.words[1..]));
    if line.whole.launcher.is_some() {
        insert_hash("launcher", &line.options.user_launcher()?.unwrap_or_default());
        insert_hash("launcher options", &line.options.extra_launcher_words()?);
    }
    for (name, value) in &line.context.variables {
        if is_tuning(name) || plan_variables.contains_key(name) {
            insert_hash(&format!("variable {name}"), std::slice::from_ref(value));
        }
    }
    Ok(settings)
}

/// This includes tuning variables that result files leave out, such as `UCX_IB_PKEY`.
fn is_tuning(name: &str) -> bool {
    let mut prefixes = TUNING.iter().chain(&OPEN_MPI_VARIABLES);
    is_recorded(name) || prefixes.any(|prefix| name.starts_with(prefix))
}

/// The user's hosts, or else the scheduler's, or else this host.
fn hosts(line: &StepLine) -> String {
    if !line.options.hosts.is_empty() {
        return fold_hosts(&line.options.hosts);
    }
    let Some(allocation) = &line.context.allocation else { return host_name() };
    if !allocation.hosts.is_empty() {
        return fold_hosts(&allocation.hosts);
    }
    format!("{} nodes from {}", allocation.nodes, host_name())
}

/// A benchmark's arguments, without those that its own `--resume` allows to change. `--sizes=8`
/// becomes two words, so that both spellings compare equal.
pub(super) fn measuring_arguments(arguments: &[OsString]) -> Vec<String> {
    let mut arguments = arguments.to_vec();
    for option in ["--output", "--format", "--timeout"] {
        arguments = without_option(option, &arguments);
    }
    let mut words = Vec::new();
    for argument in &arguments {
        let argument = argument.to_string_lossy();
        match argument.split_once('=') {
            Some((option, value)) if option.starts_with("--") => {
                words.push(option.to_owned());
                words.push(value.to_owned());
            }
            _ => words.push(argument.into_owned()),
        }
    }
    words.retain(|word| !["--resume", "--keep-going", "--verbose"].contains(&word.as_str()));
    words
}

fn words_hash(name: &str, words: &[String]) -> String {
    let mut hasher = Sha256::new_with_prefix(name);
    for word in words {
        hasher.update([0]);
        hasher.update(word);
    }
    let digits = format!("{:x}", hasher.finalize());
    format!("{HASH_PREFIX}{}", &digits[..SHORT_HASH_DIGITS])
}

/// The checksums of program files. Many steps run one program, which is read only once.
#[derive(Default)]
pub struct Checksums(BTreeMap<PathBuf, String>);

impl Checksums {
    fn of(&mut self, path: &Path) -> String {
        let checksum = self.0.entry(path.to_owned()).or_insert_with(|| {
            let mut hasher = Sha256::new();
            match File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)) {
                Ok(_) => format!("{HASH_PREFIX}{:x}", hasher.finalize()),
                // A site may let users run a program that they cannot read.
                Err(_) => path.display().to_string(),
            }
        });
        checksum.clone()
    }
}

/// Names each setting that differs, or returns `None` if all are equal.
pub(super) fn difference(earlier: &Settings, now: &Settings) -> Option<String> {
    let mut differences = Vec::new();
    for name in earlier.keys().chain(now.keys()).unique() {
        let detail = match [earlier.get(name), now.get(name)] {
            [Some(old), Some(new)] if old == new => continue,
            [Some(old), Some(_)] if old.starts_with(HASH_PREFIX) => "changed".to_owned(),
            [Some(old), Some(new)] => format!("{old} then, {new} now"),
            [Some(_), None] => "removed".to_owned(),
            [None, _] => "added".to_owned(),
        };
        differences.push(format!("{name} ({detail})"));
    }
    if differences.is_empty() {
        return None;
    }
    Some(differences.join(", "))
}
