//! Compiles the sources in `device/` with the compilers that the enabled features call for.

#[cfg(feature = "gups")]
mod gups;
#[cfg(feature = "cuda")]
#[allow(dead_code)]
mod nvcc;

fn main() {
    println!("cargo::rerun-if-changed=build");
    gpu_toolkit::report(build());
}

fn build() -> gpu_toolkit::Result<()> {
    #[cfg(feature = "gups")]
    gups::build()?;
    Ok(())
}
