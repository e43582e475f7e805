//! The GUPS kernels: one source, for each compiler that the features call for.

use gpu_toolkit::Result;

const SOURCE: &str = "device/gups.cu";

/// Leaves `gups.fatbin` for CUDA and `gups.hipfb` for HIP in `$OUT_DIR`, and links the model.
pub fn build() -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCE}");
    #[cfg(feature = "cuda")]
    crate::nvcc::fat_binary(SOURCE, "gups", &[])?;
    if cfg!(feature = "hip") {
        hip()?;
    }
    if cfg!(feature = "gups-model") {
        model()?;
    }
    Ok(())
}

fn hip() -> Result<()> {
    let search = gpu_toolkit::Search::from_environment();
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut hipcc = search.hipcc_command(&gpu_toolkit::hip_architectures()?)?;
    gpu_toolkit::run(hipcc.args(["--genco", SOURCE, "-o"]).arg(out.join("gups.hipfb")))?;

    // The runtime that belongs to this compiler. The linker finds a distribution's by itself.
    if let Some(prefix) = search.hipcc()?.ancestors().nth(2)
        && prefix.join("lib/libamdhip64.so").exists()
    {
        println!("cargo::rustc-link-search=native={}", prefix.join("lib").display());
    }
    Ok(())
}

fn model() -> Result<()> {
    const MODEL: &str = "tests/model/gups.cpp";
    println!("cargo::rerun-if-changed={MODEL}");
    let mut compiler = cc::Build::new();
    compiler.cpp(true).cpp_link_stdlib(None).std("c++17").opt_level(1);
    compiler.flags(["-Wno-unknown-pragmas", "-fno-exceptions"]).file(MODEL);
    compiler.try_compile("gups_model").map_err(|error| error.to_string())
}
