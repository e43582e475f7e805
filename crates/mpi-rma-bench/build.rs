//! This script gives the binary an rpath to the MPI library that it was built for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folders = std::env::var("DEP_FARSIDE_MPI_RPATH").unwrap_or_default();
    if !folders.is_empty() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folders}");
    }
}
