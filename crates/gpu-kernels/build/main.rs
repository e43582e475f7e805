//! Compiles the sources in `device/` with the compilers that the enabled features call for.

#[cfg(feature = "gin")]
mod gin;
#[cfg(feature = "gups")]
mod gups;
#[cfg(feature = "cuda")]
#[allow(dead_code, reason = "unused when the features select no kernels")]
mod nvcc;

fn main() {
    println!("cargo::rerun-if-changed=build/main.rs");
    gpu_toolkit::report(build());
}

fn build() -> gpu_toolkit::Result<()> {
    #[cfg(feature = "gin")]
    gin::build()?;
    #[cfg(feature = "gups")]
    gups::build()?;
    Ok(())
}
