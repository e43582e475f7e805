//! This module runs the C++ compiler, nvcc and hipcc.
//!
//! They optimise in every Cargo profile, because the timings of unoptimised loops mean nothing.

use gpu_toolkit::{Result, Search, cuda_architectures, hip_architectures, out_dir, run};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// Compiles `source` into a static library, which Cargo links.
pub fn compile_for_cpu(source: &str, library: &str) -> Result<()> {
    let mut compiler = cc::Build::new();
    compiler.cpp(true).cpp_link_stdlib(None).std("c++17").opt_level(2);
    compiler.flags(["-Wno-unknown-pragmas", "-fno-exceptions"]).file(source);
    compiler.try_compile(library).map_err(|error| error.to_string())
}

/// Compiles `source` into `$OUT_DIR/NAME.fatbin`, which holds machine code for each chosen
/// architecture and PTX for the newest. ptxas's resource report goes to `$OUT_DIR/NAME.usage`.
///
/// No NVIDIA library is linked, so a CUDA build starts on any machine.
pub fn compile_fat_binary(source: &str, name: &str, includes: &[PathBuf]) -> Result<()> {
    let cuda = Search::from_environment().cuda()?;
    let capabilities = cuda_architectures(&cuda)?;
    let image = out_dir().join(name).with_extension("fatbin");

    // Tests compare the image with this list.
    let list: Vec<String> = capabilities.iter().map(u32::to_string).collect();
    println!("cargo::rustc-env=CUDA_ARCHITECTURES={}", list.join(","));

    let mut nvcc = Command::new(&cuda.nvcc);
    nvcc.args(["--fatbin", "-O3", "-std=c++17", "--resource-usage", "--threads"]);
    nvcc.arg(env::var("NUM_JOBS").unwrap_or_else(|_| "1".into()));
    for sm in &capabilities {
        let is_newest = Some(sm) == capabilities.last();
        let code = if is_newest { format!("[sm_{sm},compute_{sm}]") } else { format!("sm_{sm}") };
        nvcc.arg(format!("--generate-code=arch=compute_{sm},code={code}"));
    }
    for include in includes {
        nvcc.arg("-isystem").arg(include);
    }
    nvcc.arg(source).arg("-o").arg(&image);

    // NCCL's kernels take a minute to compile. Clippy has its own output folder and runs nothing,
    // so it gets empty files.
    let resource_usage = if cfg!(clippy) {
        fs::write(&image, "").map_err(|error| error.to_string())?;
        String::new()
    } else {
        run(&mut nvcc)?
    };
    fs::write(image.with_extension("usage"), resource_usage).map_err(|error| error.to_string())
}

/// Compiles `source` into a bundle of code objects, `$OUT_DIR/FILE`.
pub fn compile_hip_bundle(source: &str, file: &str) -> Result<()> {
    let search = Search::from_environment();
    let targets = hip_architectures(&search)?;
    println!("cargo::rustc-env=HIP_ARCHITECTURES={}", targets.join(","));
    let mut hipcc = search.hipcc_command(&targets)?;
    hipcc.args(["--genco", source, "-o"]).arg(out_dir().join(file));
    run(&mut hipcc)?;
    Ok(())
}
