//! Running the programs, each side in the same way.

use super::callgrind;
use super::programs::{Program, Program::*, Programs, Subject::*};
use anyhow::{Result, bail, ensure};
use launch::{CommandLine, LaunchContext, LaunchOptions, Launcher, ProcessTree};
use launch::{bail_usage, machine};
use procfs::{CpuInfo, Current, process::Process};
use rustix::thread::{CpuSet, sched_getaffinity};
use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(300);

/// hpcc's input: one problem of order 4100 on a 1 x 2 grid, which makes its table 2^24 words.
/// The other values belong to tests that are never reached.
const HPCC_INPUT: &str =
    "- - HPL.out 8 1 4100 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 1 0 1";
const HPCC_TABLE: &str = "Total Main table size = 2^24 ";
/// hpcc goes on to minutes of other tests after this line.
const HPCC_DONE: &str = "End of SingleRandomAccess section";

/// Open MPI's other windows over TCP, `pt2pt`, gather operations into messages themselves.
const TCP: [(&str, &str); 4] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "tcp,self"),
    ("OMPI_MCA_osc", "ucx"),
    ("UCX_TLS", "tcp,self"),
];

/// How many ranks a launched program gets, and the one whose instructions may be counted.
#[derive(Clone, Copy)]
pub struct Ranks {
    pub count: usize,
    pub origin: usize,
}

/// What one run left.
pub struct Output {
    /// What the program printed or, under callgrind, an origin's profile.
    pub text: String,
    /// The result file of one of ours.
    pub results: Option<results::Results>,
    /// The most resident bytes of the process that was started, explicit huge pages included.
    pub peak_memory: u64,
}

/// The programs, and the runs of the current round. Rows that need the same run share it.
pub struct Runner {
    programs: Programs,
    cpus: Vec<usize>,
    round: HashMap<(Program, &'static str, bool), Output>,
}

/// The CPUs that this process may use.
pub fn cpus() -> Result<Vec<usize>> {
    let allowed = sched_getaffinity(None)?;
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    if cpus.len() < 2 {
        bail_usage!("the comparisons need two CPUs, and this process may use one");
    }
    Ok(cpus)
}

impl Runner {
    pub fn new(cpus: Vec<usize>, programs: Programs) -> Self {
        Self { programs, cpus, round: HashMap::new() }
    }

    /// The hardware, in a sentence.
    pub fn describe(&self) -> Result<String> {
        let cpu = CpuInfo::current()?;
        let is_virtual = cpu.flags(0).is_some_and(|flags| flags.contains(&"hypervisor"));
        Ok(format!(
            "Measured on {} CPUs of {}{}, transparent huge pages `{}`.",
            self.cpus.len(),
            cpu.model_name(0).unwrap_or(std::env::consts::ARCH),
            if is_virtual { " in a virtual machine" } else { "" },
            machine::transparent_huge_pages().as_deref().unwrap_or("never"),
        ))
    }

    pub fn next_round(&mut self) {
        self.round.clear();
    }

    /// This round's run of `program`. `counted` puts an origin under callgrind.
    pub fn run(
        &mut self,
        program: Program,
        args: &'static str,
        ranks: Ranks,
        counted: bool,
    ) -> Result<&Output> {
        let key = (program, args, counted);
        if !self.round.contains_key(&key) {
            self.round.insert(
                key,
                execute(&self.line(program, args, ranks, counted)?, program, counted)?,
            );
        }
        Ok(&self.round[&key])
    }

    fn line(
        &self,
        program: Program,
        args: &str,
        ranks: Ranks,
        counted: bool,
    ) -> Result<CommandLine> {
        let (path, library) = &self.programs[&program];
        let mut line = CommandLine::new([path]).with(args.split_whitespace());
        if let Ours(_) = program {
            line = line.with(["--output", "results.json"]);
        }
        if let Ours(Gups) | Original(Gups) = program {
            return Ok(line);
        }
        if counted && machine::which("valgrind").is_none() {
            bail_usage!("valgrind is not on PATH; install it");
        }
        let Some(library) = library else {
            bail_usage!("gups-bench has no MPI; run `cargo xtask build`");
        };
        // Each rank gets the same one CPU on both sides.
        let ranks = self.cpus.iter().cycle().take(ranks.count).enumerate().map(|(rank, cpu)| {
            let counter = if counted && rank == ranks.origin { callgrind::COMMAND } else { "" };
            let pinned = CommandLine::new(["taskset", "-c", &cpu.to_string()]);
            pinned.with(counter.split_whitespace()).with(&line.words).words
        });
        let here = LaunchContext { allocation: None, ..LaunchContext::current() };
        let launcher = Launcher::new(library, &LaunchOptions::default(), &here)?;
        let tcp = TCP.into_iter().filter(|_| program == Ours(OverTcp));
        let line = launcher.line_by_rank(ranks).set("MPITEST_VERBOSE", "1");
        Ok(tcp.fold(line, |line, (name, value)| line.set(name, value)))
    }
}

/// What a launch prints before it ends, well or not: some originals crash once they are done.
pub fn printed(line: &CommandLine) -> Result<String> {
    let (out, started) = (tempfile::NamedTempFile::new()?, Instant::now());
    let mut job = ProcessTree::start(line.command().stdout(out.reopen()?).stderr(Stdio::null()))?;
    let ended = job.wait_until(|| {
        std::thread::sleep(Duration::from_millis(50));
        started.elapsed() > DEADLINE
    });
    ensure!(ended.is_some(), "`{line}` did not end");
    Ok(fs::read_to_string(out)?)
}

/// Runs `line` in an empty folder.
fn execute(line: &CommandLine, program: Program, counted: bool) -> Result<Output> {
    let (folder, is_hpcc) = (tempfile::tempdir()?, program == Original(Hpcc));
    let file = |name| folder.path().join(name);
    let read = |name| fs::read_to_string(file(name)).unwrap_or_default();
    if is_hpcc {
        fs::write(file("hpccinf.txt"), HPCC_INPUT.replace(' ', "\n") + "\n")?;
    }
    let (out, err) = (File::create(file("out"))?, File::create(file("err"))?);
    let mut job = ProcessTree::start(line.command().current_dir(&folder).stdout(out).stderr(err))?;
    let (started, process) = (Instant::now(), Process::new(job.pid() as i32)?);
    let (mut peak_memory, mut done) = (0, false);
    let status = job.wait_until(|| {
        // Looking seldom leaves the CPUs to the programs.
        std::thread::sleep(Duration::from_millis(if program == Ours(Gups) { 5 } else { 50 }));
        // The kernel's high-water mark leaves out explicit huge pages.
        let kibibytes =
            process.status().map(|it| it.vmhwm.into_iter().chain(it.hugetlbpages).sum());
        peak_memory = peak_memory.max(kibibytes.unwrap_or(0u64) * 1024);
        done = is_hpcc && read("hpccoutf.txt").contains(HPCC_DONE);
        done || started.elapsed() > DEADLINE
    });
    job.end();
    if !done && !status.is_some_and(|status| status.success()) {
        let ending = status.map_or("did not end".to_owned(), |status| format!("failed ({status})"));
        bail!("`{line}` {ending}\n{}", read("err").trim_end());
    }
    let printed = if is_hpcc { "hpccoutf.txt" } else { "out" };
    let text = read(if counted { "profile" } else { printed });
    let has_table = !is_hpcc || text.contains(HPCC_TABLE);
    ensure!(has_table, "hpcc chose another table than 2^24 words; version 1.5 is needed");
    let results = matches!(program, Ours(_)).then(|| results::read(&file("results.json")));
    Ok(Output { text, results: results.transpose()?, peak_memory })
}
