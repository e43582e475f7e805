//! This module defines the options with which a user places the ranks.

use crate::bail_usage;
use bench_core::Result;
use itertools::Itertools;

/// The options that `farside suite`, `farside run`, `farside check` and `cargo xtask run` share.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LaunchOptions {
    /// Number of ranks to start [default: 2, or one for each host if there are more hosts]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub ranks: Option<u32>,
    /// Hosts to run on, separated by commas. Each host gets an equal block of consecutive ranks
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_host)]
    pub hosts: Vec<String>,
    /// Start the ranks with this command. {ranks} and {hosts} are replaced by the values of --ranks
    /// and --hosts. Without {ranks}, `-n N` is appended
    #[arg(long, value_name = "COMMAND")]
    pub launcher: Option<String>,
    /// Extra options for the launcher, in quotes
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub launcher_options: Option<String>,
    /// Print the commands without running them
    #[arg(long)]
    pub dry_run: bool,
}

/// Checks the name of one host, and removes any spaces around it.
pub fn parse_host(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._@".contains(letter);
    if name.is_empty() || name.starts_with('-') || !name.chars().all(is_allowed) {
        return Err("give host names separated by commas, such as n1,n2; --ranks sets the count");
    }
    Ok(name.to_owned())
}

impl LaunchOptions {
    /// Whether the user gave `--ranks`, `--hosts` or `--launcher`, each of which needs a launcher.
    pub fn is_given(&self) -> bool {
        self.ranks.is_some() || !self.hosts.is_empty() || self.launcher.is_some()
    }

    pub fn rank_count(&self) -> usize {
        match self.ranks {
            Some(ranks) => ranks as usize,
            None => self.hosts.len().max(2),
        }
    }

    /// Refuses options that contradict each other. It needs no binary, so it can run before a build.
    pub fn check(&self) -> Result<()> {
        let rank_count = self.rank_count();
        let host_count = self.hosts.len();
        if rank_count < host_count {
            bail_usage!(
                "--ranks {rank_count} leaves some of the {host_count} hosts idle; name fewer hosts \
                 or more ranks"
            );
        }
        if let Some(host) = self.hosts.iter().duplicates().next() {
            bail_usage!("--hosts names {host} twice; name it once, and set the count with --ranks");
        }
        self.user_launcher()?;
        self.extra_launcher_words()?;
        Ok(())
    }

    /// The words of `--launcher-options`.
    pub(crate) fn extra_launcher_words(&self) -> Result<Vec<String>> {
        let text = self.launcher_options.as_deref().unwrap_or_default();
        match shlex::split(text) {
            Some(words) => Ok(words),
            None => bail_usage!("--launcher-options '{text}' has an unclosed quote"),
        }
    }

    /// A list such as `a:3,b:2`. Block placement puts the two ranks of every pair on different hosts.
    pub(super) fn hosts_with_rank_counts(&self) -> String {
        let per_host = self.rank_count() / self.hosts.len();
        let remainder = self.rank_count() % self.hosts.len();
        let mut entries = Vec::new();
        for (index, host) in self.hosts.iter().enumerate() {
            let count = if index < remainder { per_host + 1 } else { per_host };
            entries.push(format!("{host}:{count}"));
        }
        entries.join(",")
    }

    /// The words of `--launcher`, with `{ranks}` and `{hosts}` replaced.
    pub(crate) fn user_launcher(&self) -> Result<Option<Vec<String>>> {
        let Some(text) = &self.launcher else { return Ok(None) };
        let Some(words) = shlex::split(text) else {
            bail_usage!("--launcher '{text}' has an unclosed quote");
        };
        if words.is_empty() {
            bail_usage!("--launcher '{text}' names no program");
        }
        let takes_hosts = text.contains("{hosts}");
        if takes_hosts && self.hosts.is_empty() {
            bail_usage!("--launcher '{text}' contains {{hosts}}; name the hosts with --hosts");
        }
        if !takes_hosts && !self.hosts.is_empty() {
            bail_usage!("--launcher '{text}' does not say where --hosts goes; add {{hosts}} to it");
        }
        let ranks = self.rank_count().to_string();
        let hosts = self.hosts.join(",");
        let fill_in = |word: &String| word.replace("{ranks}", &ranks).replace("{hosts}", &hosts);
        Ok(Some(words.iter().map(fill_in).collect()))
    }
}
