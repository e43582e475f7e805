//! The programs that are compared, and where they lie.

use crate::build::{self, BuildOptions, Builder};
use crate::{setup::LibraryOptions, shell, workspace};
use anyhow::Result;
use farside::launch::{Binary, CommandLine};
use farside::{bail_usage, machine::which};
use itertools::Itertools;
use libraries::{Api, Library, Profile};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What both we and an original measure.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// MPI's put rate, on the library that `--mpi` knows by the first name and users by the second.
    MpiRate(&'static str, &'static str),
    ShmemRate,
    Gups,
    /// RandomAccess on two ranks.
    Hpcc,
    /// The same program, with Open MPI told to use TCP.
    OverTcp,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    Ours(Subject),
    Original(Subject),
    /// Our loop as `patterns.c` has it.
    InC(Subject),
}

/// Each program's path, and the library whose launcher starts it.
pub type Programs = HashMap<Program, (PathBuf, Option<Library>)>;

/// Finds the originals, and then builds or finds ours, so that nothing is built between runs.
pub fn find(wanted: &[Program], originals: Option<&Path>, rebuild: bool) -> Result<Programs> {
    let mut paths = HashMap::new();
    for &program in wanted {
        if let Program::Original(subject) = program {
            let Some(folder) = originals else {
                bail_usage!("these rows need --originals DIR; `--only pattern` does not");
            };
            paths.insert(program, original(subject, folder)?);
        }
    }
    if rebuild {
        build::all(&BuildOptions::default())?;
    }
    let mut found = Programs::new();
    for &program in wanted.iter().unique() {
        let (Program::Ours(subject) | Program::Original(subject) | Program::InC(subject)) = program;
        let Binary { path, info } = ours(subject, rebuild)?;
        if let (Program::InC(_), Some(library)) = (program, &info.library) {
            paths.insert(program, compile_loops(library, &path)?);
        }
        found.insert(program, (paths.remove(&program).unwrap_or(path), info.library));
    }
    Ok(found)
}

fn original(subject: Subject, folder: &Path) -> Result<PathBuf> {
    let path = match subject {
        Subject::MpiRate(mpi, _) => folder.join(format!("mt_rma_msgrate.{mpi}")),
        Subject::ShmemRate => folder.join("put_ctx_mbw_mr"),
        Subject::Gups => folder.join("gups"),
        Subject::Hpcc | Subject::OverTcp => "hpcc".into(),
    };
    let Some(found) = which(&path) else {
        let name = path.display();
        bail_usage!("there is no program {name}; provide it, or choose other rows with --only");
    };
    Ok(std::path::absolute(found)?)
}

/// Builds `patterns.c` beside one of our programs, with the compiler wrapper of its library.
fn compile_loops(library: &Library, ours: &Path) -> Result<PathBuf> {
    let source = workspace::root().join("xtask/src/bench/patterns.c");
    let built = ours.with_file_name(format!("patterns-{}", library.api));
    let compiler = CommandLine::new([library.compiler.as_deref().unwrap_or("mpicc")]);
    let flags = ["-O2"].into_iter().chain((library.api != Api::Mpi).then_some("-DSHMEM"));
    shell::run_quietly(&compiler.with(flags).with([&source]).with(["-o"]).with([&built]))?;
    Ok(built)
}

fn ours(subject: Subject, rebuild: bool) -> Result<Binary> {
    let name = match subject {
        Subject::MpiRate(..) => "mpi-rma-bench",
        Subject::ShmemRate => "shmem-bench",
        Subject::Gups | Subject::Hpcc | Subject::OverTcp => "gups-bench",
    };
    let target = workspace::metadata()?.target_directory;
    let usual = Binary::inspect(&target.join("release").join(name))?;
    let Subject::MpiRate(mpi, title) = subject else { return Ok(usual) };
    if usual.info.library.iter().any(|it| it.profile().family == Profile::of(title).family) {
        return Ok(usual);
    }
    if rebuild {
        let options = LibraryOptions { mpi: Some(mpi.into()), no_install: false };
        Builder::new(&options, &[name], &[])?.release(&[name], &[])?;
    }
    Ok(Binary::inspect(&target.join(mpi).join("release").join(name))?)
}
