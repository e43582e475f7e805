//! This script passes on the linker arguments that shmem-runtime needs, and compiles the C tests of
//! `check`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let arguments = std::env::var("DEP_FARSIDE_SHMEM_LINKER").unwrap_or_default();
    println!("cargo::rustc-link-arg=-Wl,{arguments}");
    let include_path = std::env::var("DEP_FARSIDE_SHMEM_INCLUDE").unwrap_or_default();
    checker_build::compile_c_tests(&include_path);
}
