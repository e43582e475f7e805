//! This script links the OpenSHMEM that the compiler wrapper `OSHCC` (by default `oshcc`) uses, and
//! generates its bindings.
//!
//! A binary that uses this crate must pass `DEP_FARSIDE_SHMEM_LINKER` to the linker in its own build
//! script.

#[cfg(feature = "rocshmem")]
#[path = "build/rocshmem.rs"]
mod rocshmem;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = "src/openshmem.c";
const SHIM_HEADER: &str = "src/rocshmem/shim.h";

/// These functions take types that Rust lacks.
const UNBINDABLE_FUNCTIONS: &str = "shmem_.*(longdouble|complex).*";

/// The compiler wrapper, and the options that it adds to a command.
struct Wrapper {
    path: PathBuf,
    options: String,
}

impl Wrapper {
    /// Wrappers have no common option that prints what they add, and some add no libraries unless
    /// they are given a file. Cray's `cc` has an option of its own. OSSS-UCX's wrapper has none, so
    /// `-###` asks the compiler behind it.
    fn find() -> Option<Self> {
        let path = which::which(env::var_os("OSHCC").unwrap_or("oshcc".into())).ok()?;
        let queries = ["--showme", "-show", "--cray-print-opts=all", "-###"];
        let options = queries.iter().find_map(|query| query_options(&path, query))?;
        Some(Self { path, options })
    }

    /// The values of the options that start with `prefix`, such as `-I`.
    fn values_of(&self, prefix: &str) -> Vec<&str> {
        self.options.split_whitespace().filter_map(|word| word.strip_prefix(prefix)).collect()
    }
}

/// Returns what the wrapper prints for `query`, if that names any library.
fn query_options(wrapper: &Path, query: &str) -> Option<String> {
    let output = Command::new(wrapper).args([query, SOURCE]).output().ok()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let text = text.replace(['"', '\''], "").replace("-I ", "-I");
    let compilers_own_libraries = ["-lc", "-lgcc", "-lgcc_s"];
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.retain(|word| !compilers_own_libraries.contains(word));
    if !output.status.success() || !words.iter().any(|word| word.starts_with("-l")) {
        return None;
    }
    Some(words.join(" "))
}

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-changed={SHIM_HEADER}");
    println!("cargo::rerun-if-env-changed=OSHCC");
    println!("cargo::rerun-if-env-changed=FARSIDE_GLOBAL_MIB");
    let Some(wrapper) = Wrapper::find() else {
        println!(
            "cargo::error=no OpenSHMEM found: load one, set OSHCC, or run `cargo xtask build`"
        );
        return;
    };
    cc::Build::new().file(SOURCE).includes(wrapper.values_of("-I")).compile("openshmem_library");
    generate_bindings(&wrapper);
    link(&wrapper);
    println!("cargo::metadata=include={}", wrapper.values_of("-I").join(":"));

    println!("cargo::rustc-env=FARSIDE_OSHCC={}", wrapper.path.display());
    let is_open_mpi = wrapper.values_of("-l").contains(&"oshmem");
    // This is the size of the symmetric static data. `src/global.rs` says why it differs.
    let default_mebibytes = if is_open_mpi { "201" } else { "9" };
    let global_mebibytes = env::var("FARSIDE_GLOBAL_MIB").unwrap_or(default_mebibytes.into());
    println!("cargo::rustc-env=FARSIDE_GLOBAL_MIB={global_mebibytes}");

    #[cfg(feature = "rocshmem")]
    gpu_toolkit::report(rocshmem::build_shim(&wrapper.options));
}

fn generate_bindings(wrapper: &Wrapper) {
    let bindings = bindgen::builder()
        .header(SOURCE)
        .header(SHIM_HEADER)
        .derive_default(true)
        .clang_args(wrapper.values_of("-I").iter().map(|folder| format!("-I{folder}")))
        .allowlist_item("(shmem|farside)_.*")
        .blocklist_function(UNBINDABLE_FUNCTIONS)
        .generate()
        .expect("shmem.h parses");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    bindings.write_to_file(out_dir.join("shmem.rs")).expect("OUT_DIR is writable");
}

fn link(wrapper: &Wrapper) {
    let libraries = wrapper.values_of("-l");
    let mut run_paths = Vec::new();
    for folder in wrapper.values_of("-L") {
        println!("cargo::rustc-link-search=native={folder}");
        for name in &libraries {
            if let Ok(file) = Path::new(folder).join(format!("lib{name}.so")).canonicalize() {
                run_paths.extend(file.parent().map(Path::to_owned));
            }
        }
    }
    for name in &libraries {
        println!("cargo::rustc-link-lib={name}");
    }

    run_paths.dedup();
    let mut arguments: Vec<_> =
        run_paths.iter().map(|folder| format!("-rpath,{}", folder.display())).collect();
    // Open MPI 4's liboshmem uses symbols from libraries that it does not list as dependencies.
    arguments.push("--allow-shlib-undefined".to_owned());
    // It also treats the data below the executable's `_end` as symmetric, so it must see that symbol.
    arguments.push("-u,_end,--export-dynamic-symbol=_end".to_owned());
    let arguments = arguments.join(",");
    println!("cargo::metadata=linker={arguments}");
    // This applies only to the crate's own tests.
    println!("cargo::rustc-link-arg=-Wl,{arguments}");
}
