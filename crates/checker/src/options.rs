//! This module declares the command-line options that the `check` of every program has.

use bench_core::{AnyAxis, Axis, Setting, own_launch, parse};
use results::Value;
use std::path::Path;

pub const FULL: Setting<bool> = Setting::switch(
    "full",
    "Test every combination of values, as far as the limit on cases allows [default: every pair]",
)
.unrecorded();

pub const PLAIN: Setting<bool> =
    Setting::switch("plain", "Use only the default value of each parameter that is not given")
        .unrecorded();

pub const KNOWN: Setting<&Path> = path_setting("known", "FILE").help(
    "Do not fail on the known bugs in this file: an earlier result file, or one finding id per line",
);

pub const REPRODUCERS: Setting<&Path> = path_setting("reproducers", "DIR").help(
    "Write a C program that reproduces each finding into this folder; with --list, one for each case",
);

/// Gives each repeated run of a case a name of its own. It has no option.
pub const ATTEMPT: Axis<usize> = Axis::fixed("attempt", Value::from).default(1).only_if(|_| false);

const fn path_setting(key: &'static str, value_name: &'static str) -> Setting<&'static Path> {
    Setting::setting(key, value_name, |text| leak_text(text).map(Path::new))
}

/// Names a round of random cases, which has one record for all of them. It has no option.
pub const ROUND: Axis<usize> = Axis::fixed("round", Value::from).only_if(|_| false);

// `farside check` passes the following options. They are not for users.

/// The time at which the search stops, in milliseconds since 1970.
pub const DEADLINE: Setting<u64> =
    Setting::setting("deadline", "MILLISECONDS", parse::whole).clap(hide);

pub const LIST_OWN_LAUNCHES: Setting<bool> =
    Setting::switch("list_own_launches", "").flag(own_launch::LIST_OPTION).unrecorded().clap(hide);

pub const OWN_LAUNCHES: Setting<&Path> =
    path_setting("own_launches", "FILE").flag(own_launch::OUTCOMES_OPTION).clap(hide);

/// The component or provider that the launch selects. It is part of each case's name and finding's id.
pub const TRANSPORT: Axis<&str> =
    Axis::fixed("transport", |name: &str| name.into()).one("NAME", leak_text).clap(hide);

/// The assignments to environment variables that select the transport, as a shell would read them.
pub const TRANSPORT_VARIABLES: Setting<&str> =
    Setting::setting("transport_variables", "TEXT", leak_text).clap(hide);

fn hide(option: clap::Arg) -> clap::Arg {
    option.hide(true)
}

/// The value of a setting must be `Copy`, so its text is leaked.
pub fn leak_text(text: &str) -> parse::Parsed<&'static str> {
    Ok(String::from(text).leak())
}

pub const ALL: &[&dyn AnyAxis] = &[
    &FULL,
    &KNOWN,
    &REPRODUCERS,
    &PLAIN,
    &ATTEMPT,
    &ROUND,
    &DEADLINE,
    &LIST_OWN_LAUNCHES,
    &OWN_LAUNCHES,
    &TRANSPORT,
    &TRANSPORT_VARIABLES,
];
