//! What is recorded of a rank's machine and library.

use super::Topology;
use libraries::{Api, Library};
use procfs::{CpuInfo, Current};
use results::RankRecord;

pub fn rank_record(topology: &Topology, gpu: Option<String>) -> RankRecord {
    RankRecord {
        host: topology.host().to_owned(),
        cpus: topology.cpus().to_vec(),
        socket: topology.site().map(|site| site.socket),
        numa_node: topology.site().map(|site| site.numa),
        cpu_model: cpu_model(),
        kernel: Some(rustix::system::uname().release().to_string_lossy().into_owned()),
        gpu,
    }
}

fn cpu_model() -> Option<String> {
    let info = CpuInfo::current().ok()?;
    info.model_name(0).map(str::to_owned).or_else(|| {
        let (maker, part) = (info.get_field(0, "CPU implementer")?, info.get_field(0, "CPU part")?);
        Some(format!("Arm implementer {maker}, part {part}"))
    })
}

/// The library that `function` was loaded from. `compiler` may be empty.
pub fn linked_library(api: Api, name: String, function: *const (), compiler: &str) -> Library {
    // SAFETY: `dladdr` only looks the address up. On success it gives a C string that lives as
    // long as the library.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(function.cast(), &mut found) != 0 && !found.dli_fname.is_null())
            .then(|| std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())
    };
    let compiler = (!compiler.is_empty()).then(|| compiler.to_owned());
    Library { api, name, path, compiler, ..Library::default() }
}
