//! `cargo xtask run` and `cargo xtask suite`: build, then become the job.

use crate::build::{self, BuildOptions, Builder};
use crate::shell;
use bench_core::{Error, Result};
use farside::launch::{Binary, Line, Placement, Site, Starter};
use std::ffi::OsString;

/// The arguments of `cargo xtask suite`.
#[derive(clap::Args)]
pub struct SuiteArgs {
    #[command(flatten)]
    suite: farside::suite::Options,
    #[command(flatten)]
    build: BuildOptions,
}

/// Builds everything and hands over to `farside suite`.
pub fn suite(args: &SuiteArgs) -> Result<()> {
    args.suite.check()?;
    let folder = build::all(&build::for_this_machine(&args.build, &build::programs()))?;
    shell::exec(&Line::new([folder.join("farside")]).with(["suite"]).with(args.suite.words()))
}

/// The arguments of `cargo xtask run`.
#[derive(clap::Args)]
pub struct RunArgs {
    /// The program's crate
    #[arg(value_name = "CRATE", value_parser = build::programs())]
    program: String,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    build: BuildOptions,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl RunArgs {
    /// Whether the program runs as ranks. GUPS does so only on request.
    fn has_ranks(&self) -> bool {
        let alone = ["-h", "--help", "-V", "--version", "--build-info", "--in-process"];
        let runs_alone = self.args.iter().any(|word| alone.iter().any(|flag| word == flag));
        match self.program.as_str() {
            "farside" | "gups-bench" => self.placement.is_given(),
            _ => self.placement.is_given() || !runs_alone,
        }
    }
}

/// Builds one program and starts it.
pub fn run(args: &RunArgs) -> Result<()> {
    args.placement.check()?;
    let crates = [args.program.as_str()];
    if args.has_ranks() && args.program == "farside" {
        return Err(Error::usage(
            "farside starts its own ranks; put --ranks, --hosts and --launcher after `-- suite`",
        ));
    }
    let BuildOptions { libraries, mut features } = build::for_this_machine(&args.build, &crates);
    if args.program == "gups-bench" && (args.has_ranks() || libraries.mpi.is_some()) {
        features.push("mpi".to_owned());
    }
    let folder = Builder::new(&libraries, &crates, &features)?.release(&crates, &features)?;
    let path = folder.join(&args.program);
    let program = Line::new([&path]).with(&args.args);
    if !args.has_ranks() {
        return shell::exec(&program);
    }
    let library = Binary::inspect(&path)?.info.library.ok_or_else(|| {
        Error::usage(format!("{} was built with no MPI or OpenSHMEM to run ranks", args.program))
    })?;
    shell::exec(&Starter::new(&library, &args.placement, &Site::current())?.line(program.words))
}
