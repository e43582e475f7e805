//! This module lists the components and providers that a library's one-sided calls can run over, and
//! the variables that select each. A build of the library usually has only some of them.

use crate::{Api, Family, LinkedLibrary};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transport {
    /// A name that can be part of a case's name and of a file's.
    pub name: String,
    pub variables: Vec<(&'static str, &'static str)>,
}

const OPEN_MPI_COMPONENT_VARIABLE: &str = "OMPI_MCA_osc";
const UCX_TRANSPORT_VARIABLE: &str = "UCX_TLS";
const LIBFABRIC_PROVIDER_VARIABLE: &str = "FI_PROVIDER";
const SANDIA_PROVIDER_VARIABLE: &str = "SHMEM_OFI_PROVIDER";
const INTEL_FABRICS_VARIABLE: &str = "I_MPI_FABRICS";
const MPICH_MODULE_VARIABLE: &str = "MPIR_CVAR_CH4_NETMOD";

const OPEN_MPI_COMPONENTS: [&str; 5] = ["sm", "rdma", "ucx", "pt2pt", "portals4"];

const LIBFABRIC_PROVIDERS: [&str; 8] = ["shm", "tcp", "verbs", "mlx", "psm3", "opx", "cxi", "efa"];

/// UCX always needs `self` too, for a rank's accesses to its own memory.
const UCX_TRANSPORTS: [(&str, &str); 4] =
    [("sm", "sm,self"), ("tcp", "tcp,self"), ("rc", "rc,self"), ("dc", "dc,self")];

/// MPICH bypasses its network module between the ranks of one host, unless this is set.
const MPICH_NETWORK_ONLY: (&str, &str) = ("MPIR_CVAR_NOLOCAL", "1");

impl LinkedLibrary {
    /// The transports that this library may have. Only a launch can show which of them work.
    pub fn possible_transports(&self) -> Vec<Transport> {
        let profile = self.profile();
        let is_intel = profile.keywords.contains(&"intel(r) mpi");
        match (self.api, profile.family) {
            (Api::Mpi, Family::OpenMpi) => {
                let select = |name: &'static str| Transport {
                    name: name.to_owned(),
                    variables: vec![(OPEN_MPI_COMPONENT_VARIABLE, name)],
                };
                OPEN_MPI_COMPONENTS.map(select).into()
            }
            (Api::OpenShmem, Family::OpenMpi) => over_ucx(&[]),
            (Api::Mpi, Family::Mpich) if is_intel => {
                over_libfabric(LIBFABRIC_PROVIDER_VARIABLE, &[(INTEL_FABRICS_VARIABLE, "ofi")])
            }
            (_, Family::Mpich) => {
                let with_module = |name| [MPICH_NETWORK_ONLY, (MPICH_MODULE_VARIABLE, name)];
                let mut transports = over_ucx(&with_module("ucx"));
                transports.extend(over_libfabric(LIBFABRIC_PROVIDER_VARIABLE, &with_module("ofi")));
                transports
            }
            _ if profile.keywords.contains(&"sandia") => {
                over_libfabric(SANDIA_PROVIDER_VARIABLE, &[])
            }
            _ => Vec::new(),
        }
    }
}

/// The names of the transports of all libraries.
pub fn transport_names() -> impl Iterator<Item = String> {
    let networks =
        over_ucx(&[]).into_iter().chain(over_libfabric(LIBFABRIC_PROVIDER_VARIABLE, &[]));
    OPEN_MPI_COMPONENTS
        .map(str::to_owned)
        .into_iter()
        .chain(networks.map(|transport| transport.name))
}

/// Whether the environment variable `name` selects a transport of some library.
pub fn selects_transport(name: &str) -> bool {
    let selectors = [
        OPEN_MPI_COMPONENT_VARIABLE,
        UCX_TRANSPORT_VARIABLE,
        LIBFABRIC_PROVIDER_VARIABLE,
        SANDIA_PROVIDER_VARIABLE,
        INTEL_FABRICS_VARIABLE,
        MPICH_MODULE_VARIABLE,
        MPICH_NETWORK_ONLY.0,
    ];
    selectors.contains(&name)
}

fn over_ucx(common: &[(&'static str, &'static str)]) -> Vec<Transport> {
    let select = |(name, list)| Transport {
        name: format!("ucx_{name}"),
        variables: [common, &[(UCX_TRANSPORT_VARIABLE, list)]].concat(),
    };
    UCX_TRANSPORTS.map(select).into()
}

fn over_libfabric(
    variable: &'static str,
    common: &[(&'static str, &'static str)],
) -> Vec<Transport> {
    let select = |provider| Transport {
        name: format!("ofi_{provider}"),
        variables: [common, &[(variable, provider)]].concat(),
    };
    LIBFABRIC_PROVIDERS.map(select).into()
}
