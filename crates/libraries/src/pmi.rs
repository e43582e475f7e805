//! This module decides which process management interfaces (PMI) a build of a library supports.
//! A launcher that speaks another one starts every rank as a separate job.

use crate::{Family, LinkedLibrary};
use std::path::Path;

const PMIX: &str = "pmix";

impl LinkedLibrary {
    /// The Slurm PMI plugins that this build is known to support, with the best one first.
    pub fn slurm_plugins(&self) -> Vec<&'static str> {
        let mut plugins = self.profile().slurm_plugins.to_vec();
        if self.uses_pmix == Some(true) {
            plugins.retain(|&plugin| plugin != PMIX);
            // An MPICH before 4.2 that was built with PMIx speaks nothing else.
            let before_pmi2 = plugins.iter().position(|&plugin| plugin == "pmi2");
            plugins.insert(before_pmi2.unwrap_or(plugins.len()), PMIX);
        }
        if self.has_open_mpi_pmi2_component() {
            plugins.push("pmi2");
        }
        plugins
    }

    /// Whether a plugin that the user chose, such as `pmix_v4`, can be expected to work.
    pub fn may_support_slurm_plugin(&self, name: &str) -> bool {
        // Some libraries, such as Intel MPI, load PMIx only when they start.
        if name.starts_with(PMIX) && self.uses_pmix != Some(false) {
            return true;
        }
        self.slurm_plugins().iter().any(|plugin| name.starts_with(plugin))
    }

    /// Open MPI before 5.0 has this component if it was configured `--with-pmi`.
    fn has_open_mpi_pmi2_component(&self) -> bool {
        let Some(path) = &self.path else { return false };
        let component = Path::new(path).with_file_name("openmpi/mca_pmix_s2.so");
        self.profile().family == Family::OpenMpi && component.exists()
    }
}

/// Whether a library of the MPICH family was configured with an external PMIx, according to the text
/// of `MPI_Get_library_version`. It is `None` if that text does not have the options of `configure`.
pub fn is_configured_with_pmix(version_text: &str) -> Option<bool> {
    let (_, options) = version_text.lines().find_map(|line| line.split_once("ICH configure:"))?;
    let selects_pmix = |option: &str| {
        let is_pmix_option = option.starts_with("--with-pmi") && option.contains(PMIX);
        is_pmix_option && !option.ends_with("=no")
    };
    Some(options.split_whitespace().any(selects_pmix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pmix_is_recognised_in_the_options_of_configure_and_not_in_a_path() {
        for (options, expected) in [
            ("--with-pmix=/usr --with-device=ch4:ofi", true),
            ("--with-pmi=pmix", true),
            ("--with-pmix-lib=/usr/lib", true),
            ("--prefix=/opt/pmix-free --with-pmi=pmi2", false),
            ("--without-pmix", false),
            ("--with-pmix=no", false),
        ] {
            let text = format!("MPICH Version: 4.2\nMPICH configure: {options}\nMPICH CC: cc");
            assert_eq!(is_configured_with_pmix(&text), Some(expected), "{options}");
        }
        assert_eq!(is_configured_with_pmix("Intel(R) MPI Library 2021.11"), None);
    }
}
