//! The GIN loops, for the CPU and for NVIDIA GPUs.

use gpu_toolkit::Result;

pub fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=device/gin");
    // Optimised in every profile, as device code is.
    cc::Build::new()
        .cpp(true)
        .cpp_link_stdlib(None)
        .std("c++17")
        .flag("-fno-exceptions")
        .opt_level(2)
        .files(["device/gin/host.cpp", "device/gin/foreign.cpp"])
        .try_compile("gin_loops")
        .map_err(|error| format!("the GIN loops need a C++17 compiler: {error}"))?;

    #[cfg(feature = "gin-cuda")]
    {
        let search = gpu_toolkit::Search::from_environment();
        crate::nvcc::fat_binary("device/gin/peer.cu", "gin_peer", &[])?;
        let nccl = search.nccl()?;
        println!("cargo::rerun-if-changed={}", nccl.include.join("nccl.h").display());
        crate::nvcc::fat_binary("device/gin/nccl.cu", "gin_nccl", &[nccl.include])?;
    }
    Ok(())
}
