//! Finding what a build needs, and installing what is missing.

mod gpu;
mod installer;
mod libraries;
mod probe;

pub use gpu::gpu_toolkit;
pub use installer::Installer;
pub use libraries::{Libraries, Needs};

use crate::build::{self, LibraryOptions};
use bench_core::Result;
use farside::launch::Line;
use farside::machine::Gpu;

/// The arguments of `cargo xtask setup`.
#[derive(clap::Args)]
pub struct Args {
    /// A GPU toolkit, in place of MPI, OpenSHMEM and libclang
    toolkit: Option<Toolkit>,
    #[command(flatten)]
    libraries: LibraryOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Toolkit {
    /// NVIDIA's compiler and NCCL, into .farside/cuda; needs pip, not root
    Cuda,
    /// Debian's hipcc; needs root
    Hip,
}

/// `cargo xtask setup`. It prints, for a shell's `eval`, the variables that plain Cargo needs.
pub fn setup(args: &Args) -> Result<()> {
    let installer = Installer::new(args.libraries.no_install);
    match args.toolkit {
        Some(Toolkit::Cuda) => gpu::cuda_wheels(&installer)?,
        Some(Toolkit::Hip) => gpu_toolkit(Gpu::Amd, &installer)?,
        None => {
            let libraries =
                Libraries::provide(&args.libraries, Needs::of(&build::programs(), &[]))?;
            let variables = libraries.apply(Line::default());
            if !variables.variables.is_empty() {
                eprintln!("`cargo xtask` sets these itself; plain `cargo` needs them from you:");
                println!("export {variables}");
            }
        }
    }
    eprintln!("Nothing is missing.");
    Ok(())
}
