//! Which environment variables go into a result file. People share these files.

use std::collections::BTreeMap;

/// The starts of the names of variables that tune a library or choose a GPU.
pub const TUNING: [&str; 29] = [
    "MPIR_CVAR_",
    "MPICH_",
    "I_MPI_",
    "MV2_",
    "MVP_",
    "UCX_",
    "FI_",
    "PSM_",
    "PSM2_",
    "PSM3_",
    "NCCL_",
    "SHMEM_",
    "SMA_",
    "XT_SYMMETRIC_HEAP_SIZE",
    "OSHMPI_",
    "CRAY_OPENSHMEMX_VERSION",
    "CRAY_MPICH_VERSION",
    "HUGETLB_",
    "HFI_",
    "HWLOC_SYNTHETIC",
    "FARSIDE_ANY_LIBRARY",
    "ROCSHMEM_",
    "OMP_",
    "HSA_",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_MODULE_LOADING",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GLIBC_TUNABLES",
];

/// Recorded as well, but no front end should forward them.
const ALSO_RECORDED: [&str; 2] = ["OMPI_MCA_", "LD_PRELOAD"];

/// What launchers put under allowed prefixes for their own use: job keys, addresses and folders.
const LAUNCHERS_OWN: [&str; 20] = [
    "OMPI_MCA_orte_",
    "OMPI_MCA_ess",
    "OMPI_MCA_pmix",
    "OMPI_MCA_initial_wdir",
    "OMPI_MCA_shmem_RUNTIME",
    "OMPI_MCA_num_procs",
    "OMPI_MCA_cpu_type",
    "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
    "NCCL_COMM_ID",
    "MPICH_INTERFACE_HOSTNAME",
    "I_MPI_INFO_",
    "I_MPI_HYDRA_TOPOLIB",
    "I_MPI_PIN_INFO",
    "I_MPI_PIN_MAPPING",
    "I_MPI_PIN_UNIT",
    "I_MPI_MPIRUN",
    "I_MPI_ROOT",
    "MV2_COMM_WORLD_",
    "MVP_COMM_WORLD_",
    "MV2_NUM_NODES_IN_JOB",
];

const SECRET: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASSW", "AUTH", "CREDENTIAL", "UUID"];

pub fn is_recorded(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    TUNING.iter().chain(&ALSO_RECORDED).any(|prefix| name.starts_with(prefix))
        && !LAUNCHERS_OWN.iter().any(|prefix| name.starts_with(prefix))
        && !SECRET.iter().any(|word| upper.contains(word))
}

/// Those of this process's variables that a result file may hold.
pub fn recorded() -> BTreeMap<String, String> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let all = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
    all.filter(|(name, _)| is_recorded(name)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn tuning_variables_are_recorded_and_secrets_are_not() {
        for name in [
            "OMPI_MCA_osc",
            "UCX_TLS",
            "MPIR_CVAR_CH4_NUM_VCIS",
            "SHMEM_SYMMETRIC_SIZE",
            "MVP_CH4_NETMOD",
            "MPICH_OFI_NIC_POLICY",
            "I_MPI_FABRICS",
            "PSM_DEVICES",
            "SHMEM_OFI_PROVIDER",
        ] {
            assert!(super::is_recorded(name), "{name}");
        }
        for name in
            ["HOME", "NCCL_API_TOKEN", "FI_AUTH_KEY", "OMPI_MCA_orte_precondition_transports"]
        {
            assert!(!super::is_recorded(name), "{name}");
        }
    }
}
