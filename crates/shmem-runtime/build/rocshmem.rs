//! This part of the build script links the shim and rocSHMEM into one shared library.
//!
//! The *shim* is a small C++ file that gives rocSHMEM a C interface. The program embeds the shared
//! library, and loads it at run time.

use gpu_toolkit::{Result, Search, hip_architectures, run, variable};
use std::path::PathBuf;
use std::{env, fs};

const SHIM_SOURCE: &str = "src/rocshmem/shim.cpp";

/// rocSHMEM 3.x may also need these, depending on how it was built. Each is listed before the
/// libraries that it needs.
const OPTIONAL_LIBRARIES: [&str; 5] =
    ["rocprofiler-register", "hsakmt", "drm_amdgpu", "drm", "numa"];

struct Installation {
    include_folder: PathBuf,
    library: PathBuf,
}

/// `wrapper_options` are those of the OpenSHMEM compiler wrapper. The shim must use the MPI that
/// comes with that OpenSHMEM, since both are loaded into one process.
pub fn build_shim(wrapper_options: &str) -> Result<()> {
    println!("cargo::rerun-if-changed={SHIM_SOURCE}");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let object = out_dir.join("rocshmem_shim.o");
    let shim = out_dir.join("rocshmem_shim.so");
    // Clippy runs no code, so an empty shim lets it lint this feature without rocSHMEM.
    if cfg!(clippy) {
        return fs::write(shim, "").map_err(|error| error.to_string());
    }
    let Installation { include_folder, library } = find_installation()?;
    println!("cargo::rerun-if-changed={}", library.display());
    let search = Search::from_environment();
    let architectures = hip_architectures(&search)?;
    let mpi_options =
        |prefix| wrapper_options.split_whitespace().filter(move |word| word.starts_with(prefix));

    // rocSHMEM is an archive of relocatable device code, which only hipcc can link.
    let mut compile = search.hipcc_command(&architectures)?;
    compile.args(["-fgpu-rdc", "-DOMPI_SKIP_MPICXX", "-c", SHIM_SOURCE]);
    compile.arg("-I").arg(include_folder).args(mpi_options("-I"));
    run(compile.arg("-o").arg(&object))?;

    let mut folders: Vec<_> = mpi_options("-L").map(|option| PathBuf::from(&option[2..])).collect();
    if let Some(rocm) = search.hip_libraries()? {
        let candidates = [rocm.join("rocm_sysdeps/lib"), rocm];
        folders.extend(candidates.into_iter().filter(|folder| folder.is_dir()));
    }
    folders.extend(library.parent().map(Into::into));

    let mut link = search.hipcc_command(&architectures)?;
    link.args(["-fgpu-rdc", "--hip-link", "-shared", "-Wl,--no-undefined", "-Wl,-z,noexecstack"]);
    link.arg(object).arg(&library).args(mpi_options("-L"));
    for folder in &folders {
        link.arg(format!("-L{}", folder.display()));
        link.arg(format!("-Wl,-rpath,{}", folder.display()));
    }
    link.args(["-lmpi", "-lamdhip64", "-lhsa-runtime64", "-ldl", "-pthread"]);
    link.arg("-Wl,--as-needed");
    link.args(OPTIONAL_LIBRARIES.into_iter().filter_map(|name| link_option(name, &folders)));
    link.args(variable("ROCSHMEM_LIBS").unwrap_or_default().split_whitespace());
    run(link.arg("-o").arg(shim))?;
    Ok(())
}

/// Returns the option that links a library, if it is in `folders` or in a system folder. The option
/// names the file, so the library's run-time package is enough.
fn link_option(name: &str, folders: &[PathBuf]) -> Option<String> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let system_folders = [PathBuf::from("/usr/lib64"), PathBuf::from(multiarch)];
    for extension in ["so", "a", "so.0", "so.1", "so.2"] {
        let file = format!("lib{name}.{extension}");
        if folders.iter().chain(&system_folders).any(|folder| folder.join(&file).exists()) {
            return Some(format!("-l:{file}"));
        }
    }
    None
}

fn find_installation() -> Result<Installation> {
    let prefix = variable("ROCSHMEM_HOME").or_else(|| variable("ROCM_PATH"));
    let prefix = PathBuf::from(prefix.unwrap_or_else(|| "/opt/rocm".into()));
    let include_folder = prefix.join("include");
    let names = ["lib/librocshmem.a", "lib64/librocshmem.a", "lib/librocshmem.so"];
    let library = names.map(|name| prefix.join(name)).into_iter().find(|file| file.is_file());
    if let Some(library) = library
        && include_folder.join("rocshmem/rocshmem.hpp").is_file()
    {
        return Ok(Installation { include_folder, library });
    }
    Err(format!(
        "no rocSHMEM in {}: install ROCm's rocshmem-dev package, or build rocSHMEM 2.0 or later \
         with -DCMAKE_POSITION_INDEPENDENT_CODE=ON and set ROCSHMEM_HOME to its prefix",
        prefix.display()
    ))
}
