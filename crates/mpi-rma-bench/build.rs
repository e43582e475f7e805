//! This script gives the binary an rpath to the MPI library that it was built for, and compiles the
//! C tests of `check`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folders = std::env::var("DEP_FARSIDE_MPI_RPATH").unwrap_or_default();
    if !folders.is_empty() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folders}");
    }
    let include_path = std::env::var("DEP_FARSIDE_MPI_INCLUDE").unwrap_or_default();
    checker_build::compile_c_tests(&include_path);
}
