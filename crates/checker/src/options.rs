//! This module declares the command-line options that the `check` of every program has.

use bench_core::{Axis, Setting};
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
    // The value of a setting must be `Copy`, so the text is leaked.
    Setting::setting(key, value_name, |text| Ok(Path::new(String::from(text).leak())))
}
