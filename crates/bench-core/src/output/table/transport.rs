//! This module describes the transport that carried a run's traffic, for a table's heading.
//!
//! The best evidence is what the library reported for a case. That may name only a component, such
//! as `osc/ucx`, which can use shared memory, TCP or a NIC. So the description also lists the
//! environment variables that select a transport.

use results::{CaseRecord, CaseStatus, Environment};

/// The variables by which a user selects the transport or the network device of a library.
const SELECTING_VARIABLES: &[&str] = &[
    "OMPI_MCA_osc",
    "OMPI_MCA_pml",
    "OMPI_MCA_btl",
    "OMPI_MCA_btl_tcp_if_include",
    "OMPI_MCA_spml",
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "FI_PROVIDER",
    "MPIR_CVAR_NOLOCAL",
    "MPIR_CVAR_NO_LOCAL",
    "MPIR_CVAR_NUM_CLIQUES",
    "MPIR_CVAR_ODD_EVEN_CLIQUES",
    "MPIR_CVAR_CH4_NETMOD",
    "MPIR_CVAR_OFI_USE_PROVIDER",
    "MPICH_NOLOCAL",
    "MPICH_NO_LOCAL",
    "I_MPI_FABRICS",
    "I_MPI_OFI_PROVIDER",
    "MV2_USE_SHARED_MEM",
    "SHMEM_OFI_PROVIDER",
    "NCCL_GIN_TYPE",
    "NCCL_NET",
    "NCCL_IB_HCA",
];

/// What is known about the transport before any case has run.
pub struct Context {
    /// The MPI library's provider or device for traffic between hosts.
    mpi_network: Option<String>,
    /// The selecting variables that are set, each as `NAME=value`.
    selections: Vec<String>,
}

/// Returns the transport that the library reported for a case.
pub fn of_case(record: &CaseRecord) -> Option<String> {
    record.details.get("transport").map(ToString::to_string)
}

impl Context {
    pub fn of(environment: &Environment) -> Self {
        let mut selections = Vec::new();
        for &name in SELECTING_VARIABLES {
            if let Some(value) = environment.variables.get(name) {
                selections.push(format!("{name}={value}"));
            }
        }
        let runtime = &environment.runtime;
        let mpi_network = runtime.get("mpi_provider").or(runtime.get("mpi_device")).cloned();
        Self { mpi_network, selections }
    }

    /// Returns the clauses of the heading that are about the transport.
    pub fn describe(&self, record: &CaseRecord, has_several_ranks: bool) -> Vec<String> {
        let mut clauses = Vec::new();
        if let Some(transport) = of_case(record) {
            clauses.push(format!("transport {}", with_explanation(&transport)));
        } else if !has_several_ranks || record.note.is_some() {
            // A single rank has no traffic, and a back end's note says how it moves its data.
            return clauses;
        } else if let Some(network) = &self.mpi_network {
            // Within a host the library may use shared memory instead.
            clauses.push(format!("MPI's network transport is {network}"));
        } else if record.status == CaseStatus::Ok {
            clauses.push("transport not reported by the library".to_owned());
        }
        if !self.selections.is_empty() {
            clauses.push(self.selections.join(" "));
        }
        clauses
    }
}

/// Explains those of Open MPI's one-sided components whose names are not obvious.
fn with_explanation(transport: &str) -> String {
    match transport {
        "osc/sm" => format!("{transport} (shared memory)"),
        "osc/pt2pt" => format!("{transport} (two-sided messages)"),
        _ => transport.to_owned(),
    }
}
