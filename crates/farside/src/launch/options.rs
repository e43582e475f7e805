//! Where the user wants the ranks.

use crate::bail_usage;
use bench_core::Result;
use itertools::Itertools;

/// The options that `farside suite`, `farside run` and `cargo xtask run` share.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LaunchOptions {
    /// Ranks to start [default: 2, or one for each host if there are more]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub ranks: Option<u32>,
    /// Hosts to run on, separated by commas; they take the ranks in equal blocks
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = host)]
    pub hosts: Vec<String>,
    /// Start ranks with this command; `-n N` is appended unless it holds {ranks}, and {hosts}
    /// stands for --hosts
    #[arg(long, value_name = "COMMAND")]
    pub launcher: Option<String>,
    /// More options for the launcher, in quotes
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub launcher_options: Option<String>,
    /// Print each launch line, and run nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// Checks the name of one host.
pub fn host(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-._@".contains(c);
    if name.is_empty() || name.starts_with('-') || !name.chars().all(allowed) {
        return Err("give host names separated by commas, such as n1,n2; --ranks sets the count");
    }
    Ok(name.to_owned())
}

impl LaunchOptions {
    /// Whether the user asked for a launcher in any way.
    pub fn is_given(&self) -> bool {
        self.ranks.is_some() || !self.hosts.is_empty() || self.launcher.is_some()
    }

    pub fn rank_count(&self) -> usize {
        self.ranks.map_or(self.hosts.len().max(2), |ranks| ranks as usize)
    }

    /// Refuses options that contradict each other. It needs no binary, so it can precede a build.
    pub fn check(&self) -> Result<()> {
        let (ranks, hosts) = (self.rank_count(), self.hosts.len());
        if ranks < hosts {
            bail_usage!(
                "--ranks {ranks} leaves some of the {hosts} hosts idle; name fewer hosts or more ranks"
            );
        }
        if let Some(host) = self.hosts.iter().duplicates().next() {
            bail_usage!("--hosts names {host} twice; name it once, and set the count with --ranks");
        }
        self.own_launcher().and(self.further_words()).map(drop)
    }

    /// The words of `--launcher-options`.
    pub(crate) fn further_words(&self) -> Result<Vec<String>> {
        let text = self.launcher_options.as_deref().unwrap_or_default();
        shlex::split(text)
            .map_or_else(|| bail_usage!("--launcher-options '{text}' has an unclosed quote"), Ok)
    }

    /// Each host with its ranks. Blocks put the two ends of every pair on different hosts.
    pub(super) fn blocks(&self) -> String {
        let (ranks, hosts) = (self.rank_count(), self.hosts.len());
        let share = |index| ranks / hosts + usize::from(index < ranks % hosts);
        self.hosts.iter().enumerate().map(|(i, host)| format!("{host}:{}", share(i))).join(",")
    }

    /// The words of `--launcher`, with its blanks filled in.
    pub(crate) fn own_launcher(&self) -> Result<Option<Vec<String>>> {
        let Some(text) = &self.launcher else { return Ok(None) };
        let refuse = |cause: &str| bail_usage!("--launcher '{text}' {cause}");
        let Some(words) = shlex::split(text) else { return refuse("has an unclosed quote") };
        match (text.contains("{hosts}"), self.hosts.is_empty()) {
            _ if words.is_empty() => return refuse("names no program"),
            (true, true) => return refuse("holds {hosts}; give them with --hosts"),
            (false, false) => return refuse("does not say where --hosts goes; add {hosts} to it"),
            _ => {}
        }
        let (ranks, hosts) = (self.rank_count().to_string(), self.hosts.join(","));
        let fill = |word: &String| word.replace("{ranks}", &ranks).replace("{hosts}", &hosts);
        Ok(Some(words.iter().map(fill).collect()))
    }
}
