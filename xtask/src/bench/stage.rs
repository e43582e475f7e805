//! Finding the programs and running them, each side in the same way.

use super::callgrind;
use crate::build::{self, BuildOptions, Builder, LibraryOptions};
use crate::shell;
use crate::workspace::Metadata;
use bench_core::results::{self, Results};
use bench_core::{Error, Result};
use farside::launch::{Binary, Family, Job, Line, Placement, Site, Starter};
use farside::machine::which;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(300);

/// hpcc's input: one problem of order 4100 on a 1 x 2 grid, which makes its table 2^24 words.
/// The other values belong to tests that are never reached.
const HPCC_INPUT: &str =
    "- - HPL.out 8 1 4100 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 1 0 1";
const HPCC_TABLE: &str = "Total Main table size = 2^24 ";
/// hpcc goes on to minutes of other tests after this line.
const HPCC_DONE: &str = "End of SingleRandomAccess section";

/// An MPI library that the originals are built for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mpi {
    OpenMpi,
    Mpich,
}

/// One of ours, or an original.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    Rma(Mpi),
    Shmem,
    Gups,
    /// gups-bench on two ranks.
    GupsRanks,
    OriginalRma(Mpi),
    OriginalShmem,
    OriginalGups,
    Hpcc,
}

impl Mpi {
    fn name(self) -> &'static str {
        if self == Self::OpenMpi { "openmpi" } else { "mpich" }
    }

    fn is_in(self, binary: &Binary) -> bool {
        let family = binary.info.library.as_ref().map(|library| Family::of(&library.name));
        matches!(
            (self, family),
            (Self::OpenMpi, Some(Family::OpenMpi(_))) | (Self::Mpich, Some(Family::Mpich))
        )
    }
}

impl Program {
    /// Our program whose launcher starts this one; itself, if it is ours.
    fn counterpart(self) -> Self {
        match self {
            Self::OriginalRma(mpi) => Self::Rma(mpi),
            Self::OriginalShmem => Self::Shmem,
            Self::OriginalGups => Self::Gups,
            Self::Hpcc => Self::GupsRanks,
            ours => ours,
        }
    }

    fn original(self, folder: &Path) -> Result<Option<PathBuf>> {
        let path = match self {
            Self::OriginalRma(mpi) => folder.join(format!("mt_rma_msgrate.{}", mpi.name())),
            Self::OriginalShmem => folder.join("put_ctx_mbw_mr"),
            Self::OriginalGups => folder.join("gups"),
            Self::Hpcc => which("hpcc").unwrap_or("hpcc".into()),
            _ => return Ok(None),
        };
        if !farside::machine::is_program(&path) {
            let name = path.display();
            return Err(Error::usage(format!(
                "there is no program {name}; provide it, or choose other rows with --only"
            )));
        }
        shell::on(&path, std::path::absolute(&path)).map(Some)
    }
}

/// What one run left.
pub struct Output {
    /// What the program printed or, under callgrind, rank 0's profile.
    pub text: String,
    /// The result file of one of ours.
    pub results: Option<Results>,
    /// The most resident bytes of the process that was started, explicit huge pages included.
    pub peak_memory: u64,
}

/// The programs, and the runs of the current round. Rows that need the same run share it.
pub struct Stage {
    ours: HashMap<Program, Binary>,
    originals: HashMap<Program, PathBuf>,
    cpus: Vec<usize>,
    scratch: tempfile::TempDir,
    round: HashMap<(Program, &'static str, bool), Output>,
}

impl Stage {
    /// Finds the originals, and then builds or finds ours, so that nothing is built between runs.
    pub fn prepare(programs: &[Program], folder: &Path, rebuild: bool) -> Result<Self> {
        let mut originals = HashMap::new();
        for &program in programs {
            originals.extend(program.original(folder)?.map(|path| (program, path)));
        }
        let allowed = rustix::thread::sched_getaffinity(None).unwrap_or_default();
        let cpus: Vec<_> =
            (0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
        if cpus.len() < 2 {
            return Err(Error::usage(
                "the comparisons need two CPUs, and this process may use one",
            ));
        }
        let target = Metadata::read()?.target;
        let release =
            if rebuild { build::all(&BuildOptions::default())? } else { target.join("release") };
        let find = |program| match program {
            Program::Shmem => Binary::inspect(&release.join("shmem-bench")),
            Program::Rma(mpi) => {
                const NAME: &str = "mpi-rma-bench";
                let usual = Binary::inspect(&release.join(NAME))?;
                if mpi.is_in(&usual) {
                    return Ok(usual);
                }
                if rebuild {
                    let options =
                        LibraryOptions { mpi: Some(mpi.name().into()), no_install: false };
                    Builder::new(&options, &[NAME], &[])?.release(&[NAME], &[])?;
                }
                Binary::inspect(&target.join(mpi.name()).join("release").join(NAME))
            }
            _ => Binary::inspect(&release.join("gups-bench")),
        };
        let mut ours = HashMap::new();
        for program in programs.iter().map(|program| program.counterpart()) {
            if let std::collections::hash_map::Entry::Vacant(entry) = ours.entry(program) {
                entry.insert(find(program)?);
            }
        }
        let scratch = shell::on(&std::env::temp_dir(), tempfile::tempdir())?;
        Ok(Self { ours, originals, cpus, scratch, round: HashMap::new() })
    }

    /// The hardware, in a sentence.
    pub fn describe(&self) -> String {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let cpu = read("/proc/cpuinfo");
        let model = cpu.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let pages = read("/sys/kernel/mm/transparent_hugepage/enabled");
        format!(
            "Measured on {} CPUs of {}{}, transparent huge pages `{}`.",
            self.cpus.len(),
            model.map_or(std::env::consts::ARCH, |(_, model)| model.trim()),
            if cpu.contains(" hypervisor") { " in a virtual machine" } else { "" },
            pages.split(['[', ']']).nth(1).unwrap_or("never"),
        )
    }

    /// Forgets the runs so far.
    pub fn next_round(&mut self) {
        self.round.clear();
    }

    /// This round's run of `program`. `counted` puts rank 0 under callgrind.
    pub fn run(&mut self, program: Program, args: &'static str, counted: bool) -> Result<&Output> {
        let key = (program, args, counted);
        if !self.round.contains_key(&key) {
            let folder = shell::on(self.scratch.path(), tempfile::tempdir_in(&self.scratch))?;
            let line = self.line(program, args, counted)?;
            self.round.insert(key, execute(&line, program, counted, folder.path())?);
        }
        Ok(&self.round[&key])
    }

    fn line(&self, program: Program, args: &str, counted: bool) -> Result<Line> {
        let binary = &self.ours[&program.counterpart()];
        let words = match self.originals.get(&program) {
            Some(path) => Line::new([path]),
            None => Line::new([&binary.path]),
        };
        let mut words = words.with(args.split_whitespace());
        if program == program.counterpart() {
            words = words.with(["--output", "results.json"]);
        }
        if program.counterpart() == Program::Gups {
            return Ok(words);
        }
        if counted && which("valgrind").is_none() {
            return Err(Error::usage("valgrind is not on PATH; install it"));
        }
        let library = binary.info.library.as_ref().ok_or_else(|| {
            Error::usage(format!("{} has no MPI; run `cargo xtask build`", binary.path.display()))
        })?;
        let site = Site { allocation: None, ..Site::current() };
        let mut line = Starter::new(library, &Placement::default(), &site)?.launcher;
        // Each rank gets the same one CPU on both sides.
        for (rank, cpu) in self.cpus[..2].iter().enumerate() {
            line = line.with((rank > 0).then_some(":")).with([
                "-n",
                "1",
                "taskset",
                "-c",
                &cpu.to_string(),
            ]);
            if counted && rank == 0 {
                line = line
                    .with(["valgrind", "--callgrind-out-file=profile"])
                    .with(callgrind::OPTIONS);
            }
            line = line.with(&words.words);
        }
        Ok(line.set("MPITEST_VERBOSE", "1"))
    }
}

/// Runs `line` in the empty `folder`.
fn execute(line: &Line, program: Program, counted: bool, folder: &Path) -> Result<Output> {
    let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
    let create = |name| shell::on(folder, File::create(folder.join(name)));
    if program == Program::Hpcc {
        shell::on(
            folder,
            fs::write(folder.join("hpccinf.txt"), HPCC_INPUT.replace(' ', "\n") + "\n"),
        )?;
    }
    let mut job = Job::start(
        line.command().current_dir(folder).stdout(create("out")?).stderr(create("err")?),
    )?;
    let (started, status_file) = (Instant::now(), format!("/proc/{}/status", job.pid()));
    let (mut peak_memory, mut done) = (0, false);
    let status = job.wait_until(|| {
        // Looking seldom leaves the CPUs to the programs.
        std::thread::sleep(Duration::from_millis(if program == Program::Gups { 5 } else { 50 }));
        peak_memory =
            resident(&fs::read_to_string(&status_file).unwrap_or_default()).max(peak_memory);
        done = program == Program::Hpcc && read("hpccoutf.txt").contains(HPCC_DONE);
        done || started.elapsed() > DEADLINE
    });
    job.end();
    if !done && !status.is_some_and(|status| status.success()) {
        let ending = status.map_or("did not end".to_owned(), |status| format!("failed ({status})"));
        return Err(Error::system(format!("`{line}` {ending}\n{}", read("err").trim_end())));
    }
    let text = read(match program {
        _ if counted => "profile",
        Program::Hpcc => "hpccoutf.txt",
        _ => "out",
    });
    if program == Program::Hpcc && !text.contains(HPCC_TABLE) {
        return Err(Error::system(
            "hpcc chose another table than 2^24 words; version 1.5 is needed",
        ));
    }
    let results =
        (program == program.counterpart()).then(|| results::read(&folder.join("results.json")));
    Ok(Output { text, results: results.transpose()?, peak_memory })
}

/// The kernel's high-water mark, which leaves out explicit huge pages, and those pages.
fn resident(status: &str) -> u64 {
    let kibibytes = |key| {
        status
            .lines()
            .find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    ["VmHWM:", "HugetlbPages:"].into_iter().filter_map(kibibytes).sum::<u64>() * 1024
}
