//! This module chooses the GPU architectures for which the device code is compiled.

use crate::build_script::{Result, run, variable};
use crate::devices::amd_targets;
use crate::search::{Cuda, Search};

struct Architecture {
    compute_capability: u32,
    /// The first `CUDA_VERSION` that can compile for it.
    first_toolkit: u32,
}

/// Ampere, Hopper and both kinds of Blackwell.
const DEFAULT_ARCHITECTURES: [Architecture; 4] = [
    Architecture { compute_capability: 80, first_toolkit: 11000 },
    Architecture { compute_capability: 90, first_toolkit: 11080 },
    Architecture { compute_capability: 100, first_toolkit: 12080 },
    Architecture { compute_capability: 120, first_toolkit: 12080 },
];

const LOWEST_COMPUTE_CAPABILITY: u32 = 70;

/// Returns compute capabilities in ascending order: those in `FARSIDE_CUDA_ARCHS`, or else the
/// defaults that the toolkit supports.
pub fn cuda_architectures(cuda: &Cuda) -> Result<Vec<u32>> {
    match variable("FARSIDE_CUDA_ARCHS") {
        Some(list) => parse_cuda(&list),
        None => Ok(default_capabilities(cuda.version)),
    }
}

fn default_capabilities(toolkit_version: u32) -> Vec<u32> {
    DEFAULT_ARCHITECTURES
        .iter()
        .filter(|architecture| toolkit_version >= architecture.first_toolkit)
        .map(|architecture| architecture.compute_capability)
        .collect()
}

/// Returns the targets in `FARSIDE_HIP_ARCHS`, or else those of this machine's GPUs, or else MI200
/// and, if hipcc supports it, MI300.
///
/// The choice is never left to hipcc, which silently picks gfx803 on a machine with no GPU.
pub fn hip_architectures(search: &Search) -> Result<Vec<String>> {
    if let Some(list) = variable("FARSIDE_HIP_ARCHS") {
        return parse_hip(&list);
    }
    let detected = amd_targets();
    if !detected.is_empty() {
        return Ok(detected);
    }
    let mut targets = vec!["gfx90a".to_owned(), "gfx942".to_owned()];
    let mut dry_run = search.hipcc_command(&targets)?;
    dry_run.args(["-###", "-c", "-xhip", "/dev/null"]);
    if run(&mut dry_run).is_err() {
        targets.pop();
    }
    Ok(targets)
}

/// Splits at commas, at semicolons as CMake does, and at spaces as PyTorch does.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';', ' ']).filter(|item| !item.is_empty())
}

fn parse_cuda(list: &str) -> Result<Vec<u32>> {
    let invalid = || {
        format!(
            "FARSIDE_CUDA_ARCHS is '{list}'; give compute capabilities of \
             {LOWEST_COMPUTE_CAPABILITY} or more, such as 80,90"
        )
    };
    let mut capabilities = Vec::new();
    for item in split_list(list) {
        let digits = item.trim_start_matches("sm_").replace('.', "");
        let capability: u32 = digits.parse().map_err(|_| invalid())?;
        if capability < LOWEST_COMPUTE_CAPABILITY {
            return Err(invalid());
        }
        capabilities.push(capability);
    }
    if capabilities.is_empty() {
        return Err(invalid());
    }
    capabilities.sort_unstable();
    capabilities.dedup();
    Ok(capabilities)
}

fn parse_hip(list: &str) -> Result<Vec<String>> {
    let targets: Vec<String> = split_list(list).map(String::from).collect();
    if targets.is_empty() || targets.iter().any(|target| !target.starts_with("gfx")) {
        return Err(format!("FARSIDE_HIP_ARCHS is '{list}'; give targets such as gfx90a,gfx942"));
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_may_use_any_common_separator_and_spelling() {
        assert_eq!(parse_cuda("sm_100;9.0, 80,90"), Ok(vec![80, 90, 100]));
        assert_eq!(parse_hip("gfx90a:xnack-, gfx942").unwrap(), ["gfx90a:xnack-", "gfx942"]);
    }

    #[test]
    fn the_default_includes_blackwell_if_the_toolkit_supports_it() {
        assert_eq!(default_capabilities(12060), [80, 90]);
        assert_eq!(default_capabilities(13000), [80, 90, 100, 120]);
    }

    #[test]
    fn an_error_quotes_the_invalid_list() {
        for list in ["hopper", "60", ","] {
            assert!(parse_cuda(list).unwrap_err().contains(&format!("'{list}'")));
            assert!(parse_hip(list).unwrap_err().contains(&format!("'{list}'")));
        }
    }
}
