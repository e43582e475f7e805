//! CUDA sources become fat binaries, which the driver loads at run time. Nothing of NVIDIA's is
//! linked, so a CUDA build starts on any machine.

use gpu_toolkit::{Result, Search, cuda_architectures, run};
use std::{env, fs, path::PathBuf, process::Command};

/// Compiles `source` into `$OUT_DIR/NAME.fatbin`: machine code for each chosen architecture, and
/// PTX of the newest for later cards. ptxas's report of registers goes to `$OUT_DIR/NAME.usage`.
pub fn fat_binary(source: &str, name: &str, includes: &[PathBuf]) -> Result<()> {
    println!("cargo::rerun-if-changed={source}");
    let cuda = Search::from_environment().cuda()?;
    let capabilities = cuda_architectures()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join(name);

    // Optimised in every profile: unoptimised device code gives figures that mean nothing.
    let mut nvcc = Command::new(&cuda.nvcc);
    nvcc.args(["--fatbin", "-O3", "-std=c++17", "--resource-usage", "--threads"]);
    nvcc.arg(env::var("NUM_JOBS").unwrap_or_else(|_| "1".into()));
    for (index, sm) in capabilities.iter().enumerate() {
        let newest = index + 1 == capabilities.len();
        let code = if newest { format!("[sm_{sm},compute_{sm}]") } else { format!("sm_{sm}") };
        nvcc.arg(format!("--generate-code=arch=compute_{sm},code={code}"));
    }
    for include in includes {
        nvcc.arg("-isystem").arg(include);
    }
    let write = |extension, text: &str| {
        fs::write(out.with_extension(extension), text).map_err(|error| error.to_string())
    };
    // Clippy builds in a folder of its own and runs nothing, and NCCL's kernels take a minute.
    if cfg!(clippy) {
        write("fatbin", "")?;
        write("usage", "")?;
    } else {
        write("usage", &run(nvcc.arg(source).arg("-o").arg(out.with_extension("fatbin")))?)?;
    }

    let list: Vec<String> = capabilities.iter().map(u32::to_string).collect();
    println!("cargo::rustc-env=CUDA_CAPABILITIES={}", list.join(","));
    Ok(())
}
