//! This script generates the bindings from the NCCL headers that the kernels are compiled against.

fn main() {
    println!("cargo::rerun-if-changed=src/initializers.c");
    #[cfg(feature = "nccl")]
    gpu_toolkit::report(generate());
}

#[cfg(feature = "nccl")]
fn generate() -> gpu_toolkit::Result<()> {
    let search = gpu_toolkit::Search::from_environment();
    let cuda = search.cuda()?;
    let nccl = search.nccl()?;
    let header = nccl.include.join("nccl.h");
    println!("cargo::rerun-if-changed={}", header.display());
    if let Some(library) = &nccl.library {
        println!("cargo::rustc-env=NCCL_LIBRARY={}", library.display());
    }

    let includes =
        [&nccl.include, &cuda.include].map(|folder| format!("-isystem{}", folder.display()));
    let mut initializers = cc::Build::new();
    // Warnings are off because NCCL's macros omit fields, and its headers declare functions that
    // they never define.
    initializers.file("src/initializers.c").flags(&includes).flag("-w");
    initializers.try_compile("nccl_initializers").map_err(|error| error.to_string())?;

    bindgen::builder()
        .header(nccl.include.join("nccl_device/host.h").to_string_lossy())
        .clang_args(includes)
        .dynamic_library_name("Nccl")
        .allowlist_function(
            "nccl(GetVersion|GetErrorString|GetLastError|GetUniqueId|Mem(Alloc|Free))",
        )
        .allowlist_function(
            "ncclComm(InitRank|Destroy|QueryProperties|Window(Register|Deregister))",
        )
        .allowlist_function("ncclDevComm(Create|Destroy)")
        .allowlist_var("NCCL_(VERSION_CODE|WIN_GIN_ONLY)")
        // A Rust enum would be unsound, because a newer library may return an unlisted value.
        .default_enum_style(bindgen::EnumVariation::Consts)
        .prepend_enum_name(false)
        .derive_default(true)
        .generate_comments(false)
        .wrap_unsafe_ops(true)
        .generate()
        .map_err(|error| format!("cannot read NCCL's headers: {error}"))?
        .write_to_file(gpu_toolkit::out_dir().join("bindings.rs"))
        .map_err(|error| error.to_string())
}
