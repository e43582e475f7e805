//! Passes on the linker arguments that mpi-runtime and shmem-runtime need, if the build has them.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(folders) = var("DEP_FARSIDE_MPI_RPATH")
        && !folders.is_empty()
    {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folders}");
    }
    if let Ok(arguments) = var("DEP_FARSIDE_SHMEM_LINKER") {
        println!("cargo::rustc-link-arg=-Wl,{arguments}");
    }
}
