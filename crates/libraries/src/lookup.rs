//! This module finds a library's row in the table of libraries.

use crate::Profile;
use crate::table::{LIBRARIES, UNKNOWN};

impl Profile {
    /// The row for a library's name, or for the `--version` output of a launcher.
    pub fn of(text: &str) -> Self {
        let text = text.to_lowercase();
        for row in LIBRARIES {
            let positions = row.keywords.iter().filter_map(|keyword| text.find(keyword));
            let Some(start) = positions.min() else { continue };
            let major_version = first_number(&text[start..]);
            if (row.matches_version)(major_version) {
                return Self { major_version, ..row };
            }
        }
        UNKNOWN
    }
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

#[cfg(test)]
mod tests {
    use crate::{Family, Profile, Quirk};

    #[test]
    fn libraries_and_launchers_are_told_apart_by_what_they_print() {
        for (text, family, major) in [
            ("Open MPI v4.1.4", Family::OpenMpi, Some(4)),
            ("OpenSHMEM 1.4 of Open MPI 5.0.11", Family::OpenMpi, Some(5)),
            ("mpirun (OpenRTE) 4.1.4\n\nReport bugs to www.open-mpi.org", Family::OpenMpi, Some(4)),
            ("http://www.open-mpi.org/", Family::OpenMpi, None),
            ("MPICH 4.0.2", Family::Mpich, Some(4)),
            ("HYDRA build details:\n Version: 4.0.2", Family::Mpich, Some(4)),
            ("Intel(R) MPI Library 2021.11 for Linux* OS", Family::Mpich, Some(2021)),
            ("HYDRA build details:\n Version: 4.2\n CC: /opt/cray/cc", Family::Mpich, Some(4)),
            ("mpiexec version 1.8.0 revision 3f0c", Family::Pals, Some(1)),
            ("Sandia OpenSHMEM", Family::Other, None),
        ] {
            let profile = Profile::of(text);
            assert_eq!((profile.family, profile.major_version), (family, major), "{text}");
        }
    }

    #[test]
    fn another_major_version_of_open_mpi_is_the_wrong_launcher() {
        let [four, five, any, mpich, hydra] =
            ["Open MPI 4.1", "Open MPI 5.0", "Open MPI", "MPICH 4.0", "HYDRA 3.4"].map(Profile::of);
        assert!(four.is_started_by(&four) && any.is_started_by(&five));
        assert!(!five.is_started_by(&four));
        assert!(!mpich.is_started_by(&four) && !four.is_started_by(&mpich));
        assert!(mpich.is_started_by(&hydra));
    }

    #[test]
    fn a_bug_applies_only_to_the_versions_that_have_it() {
        let crashes = |name| Profile::of(name).has(Quirk::CasCrashes);
        let names = ["Open MPI v4.1.4", "Open MPI v5.0.11", "MPICH 4.0.2"];
        assert_eq!(names.map(crashes), [true, false, false]);
    }
}
