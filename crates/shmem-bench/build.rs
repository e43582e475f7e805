//! Links the OpenSHMEM that `OSHCC` (by default `oshcc`) compiles for, with an rpath to it.

#[cfg(feature = "rocshmem")]
#[path = "build/rocshmem.rs"]
mod rocshmem;

use std::{env, path::PathBuf, process::Command};

const SHIM: &str = "src/backend/openshmem/library.c";

fn main() {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rerun-if-env-changed=OSHCC");
    let Some((wrapper, line)) = wrapper() else {
        println!(
            "cargo::error=no OpenSHMEM found: load one, set OSHCC, or run `cargo xtask build`"
        );
        return;
    };
    let flags = |prefix| line.split_whitespace().filter_map(move |word| word.strip_prefix(prefix));
    cc::Build::new().file(SHIM).includes(flags("-I")).compile("openshmem_library");

    let mut rpath = Vec::new();
    for folder in flags("-L") {
        println!("cargo::rustc-link-search=native={folder}");
        let files = flags("-l").map(|name| PathBuf::from(folder).join(format!("lib{name}.so")));
        rpath.extend(files.filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned())));
    }
    flags("-l").for_each(|name| println!("cargo::rustc-link-lib={name}"));
    rpath.dedup();
    rpath
        .iter()
        .for_each(|folder| println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display()));
    // Open MPI 4's liboshmem leaves symbols to libraries that it does not name. It also takes what
    // lies below the executable's `_end` for symmetric, and goes astray if it cannot see that.
    println!(
        "cargo::rustc-link-arg=-Wl,--allow-shlib-undefined,-u,_end,--export-dynamic-symbol=_end"
    );
    println!("cargo::rustc-env=FARSIDE_OSHCC={}", wrapper.display());
    #[cfg(feature = "rocshmem")]
    gpu_toolkit::report(rocshmem::shim(&line));
}

/// The compiler wrapper, and the command line that it would run.
fn wrapper() -> Option<(PathBuf, String)> {
    let name = env::var_os("OSHCC").unwrap_or_else(|| "oshcc".into());
    let path = env::var_os("PATH").unwrap_or_default();
    let wrapper =
        env::split_paths(&path).map(|folder| folder.join(&name)).find(|file| file.is_file())?;
    let line = ["--showme", "-show"].iter().find_map(|flag| {
        let output = Command::new(&wrapper).arg(flag).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    })?;
    Some((wrapper, line))
}
