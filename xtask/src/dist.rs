//! `cargo xtask dist`: one archive that works wherever it is unpacked.

use crate::build::{self, BuildOptions};
use crate::{shell, workspace};
use bench_core::Result;
use farside::BENCHMARKS;
use farside::launch::{Binary, Line};
use std::fs;
use std::path::{Path, PathBuf};

/// The arguments of `cargo xtask dist`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildOptions,
    /// Where the archive goes [default: target/dist]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
}

/// What is copied from the checkout, and where to.
const DOCUMENTS: [(&str, &str); 7] = [
    ("docs/results.schema.json", "share/farside"),
    ("README.md", "share/doc/farside"),
    ("ARCHITECTURE.md", "share/doc/farside"),
    ("LICENSE-MIT", "share/doc/farside"),
    ("LICENSE-APACHE", "share/doc/farside"),
    ("docs", "share/doc/farside"),
    ("examples", "share/doc/farside"),
];

/// Builds the archive and prints its path.
pub fn dist(args: &Args) -> Result<()> {
    let programs = build::all(&args.build)?;
    let work = programs.with_file_name("dist");
    let name = format!("farside-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let tree = work.join(&name);
    shell::remove_folder(&tree)?;
    for program in build::programs() {
        copy_into(&programs.join(program), &tree.join("bin"))?;
        add_manual(&programs.join(program), &tree)?;
    }
    for program in BENCHMARKS {
        add_drop_ins(program, &tree)?;
    }
    for (source, folder) in DOCUMENTS {
        copy_into(&workspace::root().join(source), &tree.join(folder))?;
    }
    farside::say(pack(&tree, args.output_dir.as_ref().unwrap_or(&work))?.display());
    Ok(())
}

/// Turns the folder `tree` into an archive of the same name in `folder`, and returns its path.
pub fn pack(tree: &Path, folder: &Path) -> Result<PathBuf> {
    let (parent, name) = (tree.parent().unwrap_or(tree), tree.file_name().unwrap_or_default());
    shell::on(folder, fs::create_dir_all(folder))?;
    let archive = folder.join(format!("{}.tar.gz", name.display()));
    let tar =
        Line::new(["tar", "--owner=0", "--group=0", "--force-local", "-czf"]).with([&archive]);
    shell::run(&tar.with(["-C".as_ref(), parent.as_os_str(), name]))?;
    shell::remove_folder(tree).map(|()| archive)
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    shell::on(folder, fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect()))
}

/// Copies a file, or a folder with all in it.
pub fn copy_into(source: &Path, folder: &Path) -> Result<()> {
    shell::on(folder, fs::create_dir_all(folder))?;
    let copy = folder.join(source.file_name().unwrap_or_default());
    if source.is_dir() {
        children(source)?.iter().try_for_each(|child| copy_into(child, &copy))
    } else {
        shell::on(source, fs::copy(source, copy)).map(drop)
    }
}

/// Puts a program's man pages and completions where `man` and each shell look under a prefix.
fn add_manual(program: &Path, tree: &Path) -> Result<()> {
    let draft = tree.join("manual");
    shell::run(&Line::new([program.as_os_str(), "--write-docs".as_ref(), draft.as_os_str()]))?;
    for file in children(&draft)? {
        let folder = match file.extension().and_then(|extension| extension.to_str()) {
            Some("1") => "share/man/man1",
            Some("bash") => "share/bash-completion/completions",
            Some("fish") => "share/fish/vendor_completions.d",
            _ => "share/zsh/site-functions",
        };
        copy_into(&file, &tree.join(folder))?;
    }
    shell::remove_folder(&draft)
}

/// The links stay out of `bin`, where they would hide the originals that a site has installed.
fn add_drop_ins(program: &str, tree: &Path) -> Result<()> {
    let folder = tree.join("drop-in");
    shell::on(&folder, fs::create_dir_all(&folder))?;
    for name in Binary::inspect(&tree.join("bin").join(program))?.info.drop_ins {
        let link = folder.join(name);
        shell::on(&link, std::os::unix::fs::symlink(Path::new("../bin").join(program), &link))?;
    }
    Ok(())
}
