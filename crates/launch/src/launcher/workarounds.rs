//! This module sets the environment variables that avoid a library's known bugs and its own CPU
//! binding. Unlike launcher options, variables work under every launcher.

use super::{LaunchContext, LaunchOptions};
use crate::CommandLine;
use libraries::{Api, LinkedLibrary, Quirk};

/// A command line that has only the variables. It never replaces a value that the user has set.
pub(super) fn variables(
    library: &LinkedLibrary,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> CommandLine {
    let profile = library.profile();
    let is_shmem = library.api == Api::OpenShmem;
    let spans_hosts = context.nodes(options) > 1;
    let is_debian_package = library.path.iter().any(|path| path.contains("-linux-gnu/"));

    let mut settings = Vec::new();
    if is_shmem && profile.has(Quirk::MemoryHooksCrash) {
        settings.push(("OMPI_MCA_memory", "^patcher"));
    }
    if is_shmem && profile.has(Quirk::UcxWarnsOnStdout) {
        settings.push(("UCX_LOG_LEVEL", "error"));
    }
    let needs_tcp_windows = !is_shmem && spans_hosts;
    if needs_tcp_windows && is_debian_package && profile.has(Quirk::PackageExcludesTcpWindows) {
        settings.push(("OMPI_MCA_osc", "^monitoring"));
    }
    if context.exposes_known_bugs {
        settings.clear();
    }
    if !context.has_variable_with_prefix(profile.bindings) {
        settings.extend(profile.unbind);
    }

    let mut line = CommandLine::default();
    for (name, value) in settings {
        if !context.variables.contains_key(name) {
            line = line.set(name, value);
        }
    }
    line
}
