//! This module chooses the options of `srun` that depend on the cluster and on the library's build.

use super::{Allocation, LaunchContext};
use crate::cli::print_to_stderr;
use crate::machine::output_of;
use libraries::LinkedLibrary;
use std::sync::Once;

/// The user's `SLURM_MPI_TYPE` if the library may support it, or else the best plugin that Slurm has.
pub(super) fn pmi_plugin<'a>(
    allocation: &Allocation,
    library: &LinkedLibrary,
    context: &'a LaunchContext,
) -> Option<&'a str> {
    let requested = context.variables.get("SLURM_MPI_TYPE").filter(|name| !name.is_empty());
    if let Some(requested) = requested {
        if library.may_support_slurm_plugin(requested) {
            return Some(requested);
        }
        static NOTE: Once = Once::new();
        NOTE.call_once(|| {
            print_to_stderr(format!(
                "Note: SLURM_MPI_TYPE={requested} is not used for this build of {}, which does not \
                 support it; to use it anyway, give --launcher-options --mpi={requested}",
                library.name
            ));
        });
    }
    let is_installed = |plugin: &&str| allocation.plugins.iter().any(|name| name == plugin);
    library.slurm_plugins().into_iter().find(is_installed)
}

/// The value of `srun --network` that lets a step on one node open its Slingshot cards.
///
/// A process needs a virtual network identifier (VNI) for that, and by default such a step gets
/// none. Slurm refuses the request unless the cluster is configured for it, so this asks Slurm first.
pub(super) fn single_node_network(
    allocation: &Allocation,
    context: &LaunchContext,
) -> Option<String> {
    let user_options = context.variables.get("SLURM_NETWORK").map_or("", String::as_str);
    let mut options = Vec::from_iter(user_options.split_terminator(','));
    if options.contains(&"no_vni") || options.contains(&"single_node_vni") {
        return None;
    }
    let scontrol = allocation.program.with_file_name("scontrol");
    if !scontrol.is_file() || !gives_vni_on_request(&output_of(&scontrol, &["show", "config"])?) {
        return None;
    }
    options.push("single_node_vni");
    Some(options.join(","))
}

/// `configuration` is the output of `scontrol show config`.
fn gives_vni_on_request(configuration: &str) -> bool {
    let mut settings = configuration.lines().filter_map(|line| line.split_once('='));
    let Some((_, parameters)) = settings.find(|(name, _)| name.trim() == "SwitchParameters") else {
        return false;
    };
    parameters.split(',').any(|entry| entry.trim().eq_ignore_ascii_case("single_node_vni=user"))
}
