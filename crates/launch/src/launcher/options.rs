//! This module defines the options with which a user places the ranks.

use super::host_option::Hosts;
use crate::bail_usage;
use bench_core::Result;
use itertools::Itertools;

/// Linux allows 128 KiB for one argument, and the user's word may hold more than the hosts.
const MOST_BYTES_FOR_USER_LAUNCHER: usize = 130_000;

/// The options that `farside suite`, `farside run`, `farside check` and `cargo xtask run` share.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LaunchOptions {
    /// Number of ranks to start [default: 2, or one for each of --hosts. In a job, the suite and
    /// `links` start one on each node]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub ranks: Option<u32>,
    #[command(flatten)]
    pub hosts: Hosts,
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
        if takes_hosts && hosts.len() > MOST_BYTES_FOR_USER_LAUNCHER {
            bail_usage!(
                "{{hosts}} would have {} bytes, and the limit is {MOST_BYTES_FOR_USER_LAUNCHER}; \
                 leave out --hosts, and give --launcher a host file and --ranks",
                hosts.len()
            );
        }
        let fill_in = |word: &String| word.replace("{ranks}", &ranks).replace("{hosts}", &hosts);
        Ok(Some(words.iter().map(fill_in).collect()))
    }
}
