//! This script passes on the linker arguments that shmem-runtime needs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let arguments = std::env::var("DEP_FARSIDE_SHMEM_LINKER").unwrap_or_default();
    println!("cargo::rustc-link-arg=-Wl,{arguments}");
}
