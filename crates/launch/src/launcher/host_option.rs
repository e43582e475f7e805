//! This module parses `--hosts`, whose value is a host list such as `login,n[01-16]`.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use results::hosts::parse_hosts;
use std::ops::Deref;

const OPTION: &str = "hosts";
const ADVICE: &str =
    "give host names separated by commas, such as n1,n2 or n[01-16]; --ranks sets the count";

/// The names that all occurrences of `--hosts` give together.
///
/// One occurrence expands to many names, which clap's derived parsers cannot express.
#[derive(Clone, Debug, Default)]
pub struct Hosts(Vec<String>);

/// Whether `name` can be passed to a launcher as the name of one host.
pub fn is_host_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._@".contains(letter);
    !name.is_empty() && !name.starts_with('-') && name.chars().all(is_allowed)
}

fn parse_list(text: &str) -> Result<Vec<String>, String> {
    // An empty entry usually comes from a shell variable that was not set.
    if text.split(',').any(|entry| entry.trim().is_empty()) {
        return Err(ADVICE.to_owned());
    }
    let names = parse_hosts(text)?;
    if !names.iter().all(|name| is_host_name(name)) {
        return Err(ADVICE.to_owned());
    }
    Ok(names)
}

impl Args for Hosts {
    fn augment_args(command: Command) -> Command {
        let help = "Hosts to run on, such as n1,n2 or n[01-16]. Each host gets an equal block of \
                    consecutive ranks";
        let option = Arg::new(OPTION).long(OPTION).value_name("LIST").help(help);
        command.arg(option.action(ArgAction::Append).value_parser(parse_list))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Hosts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let lists = matches.get_many::<Vec<String>>(OPTION).unwrap_or_default();
        Ok(lists.flatten().cloned().collect())
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Deref for Hosts {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl From<&[String]> for Hosts {
    fn from(names: &[String]) -> Self {
        Self(names.to_vec())
    }
}

impl FromIterator<String> for Hosts {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}
