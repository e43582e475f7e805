//! Lists the OSU and IMB programs that can be imported, with the Farside benchmark of each.

use UnprintedOption::{Memory, Pairs, Ranks, WindowSize};

pub struct OsuProgram {
    pub name: &'static str,
    /// The words of its title that [`title_keywords`] keeps.
    title: &'static str,
    pub benchmark: &'static str,
    /// It is empty if the benchmark has no parameter `op`.
    pub op: &'static str,
    /// The keys and values in which this program always differs from the benchmark's defaults.
    pub fixed_parameters: &'static [(&'static str, &'static str)],
    pub unprinted_options: &'static [UnprintedOption],
}

/// An option that changes the names of the cases, although the table does not show it.
#[derive(Clone, Copy, PartialEq)]
pub enum UnprintedOption {
    /// The argument `heap` or `global`.
    Memory,
    /// The option `-W`.
    WindowSize,
    /// Half of the launcher's `-n`.
    Pairs,
    /// The launcher's `-n`.
    Ranks,
}

impl UnprintedOption {
    pub fn key(self) -> &'static str {
        match self {
            Memory => "memory",
            WindowSize => "window_size",
            Pairs => "pairs",
            Ranks => "ranks",
        }
    }

    pub fn usual_value(self) -> &'static str {
        match self {
            Memory => "heap",
            WindowSize => "64",
            Pairs => "1",
            Ranks => "2",
        }
    }
}

impl OsuProgram {
    const fn new(
        name: &'static str,
        title: &'static str,
        benchmark: &'static str,
        op: &'static str,
    ) -> Self {
        Self { name, title, benchmark, op, fixed_parameters: &[], unprinted_options: &[] }
    }

    const fn fixed(self, fixed_parameters: &'static [(&'static str, &'static str)]) -> Self {
        Self { fixed_parameters, ..self }
    }

    const fn unprinted(self, unprinted_options: &'static [UnprintedOption]) -> Self {
        Self { unprinted_options, ..self }
    }

    /// Whether it measures fetch-and-op or compare-and-swap, and so prints only one row.
    pub fn is_single_word_atomic(&self) -> bool {
        matches!(self.op, "fop" | "cas")
    }
}

/// If two programs print the same title, the first is assumed unless a command line or the file's
/// name says otherwise.
#[rustfmt::skip]
const OSU: &[OsuProgram] = &[
    OsuProgram::new("osu_put_latency", "mpi_put latency", "mpi-rma/latency", "put"),
    OsuProgram::new("osu_get_latency", "mpi_get latency", "mpi-rma/latency", "get"),
    OsuProgram::new("osu_acc_latency", "mpi_accumulate latency", "mpi-rma/latency", "acc").fixed(&[("reduce", "sum")]),
    OsuProgram::new("osu_get_acc_latency", "mpi_get_accumulate latency", "mpi-rma/latency", "gacc").fixed(&[("reduce", "sum")]),
    OsuProgram::new("osu_fop_latency", "mpi_fetch_and_op latency", "mpi-rma/latency", "fop"),
    OsuProgram::new("osu_cas_latency", "mpi_compare_and_swap latency", "mpi-rma/latency", "cas"),
    OsuProgram::new("osu_put_bw", "mpi_put bandwidth", "mpi-rma/bw", "put").unprinted(&[WindowSize]),
    OsuProgram::new("osu_get_bw", "mpi_get bandwidth", "mpi-rma/bw", "get").unprinted(&[WindowSize]),
    OsuProgram::new("osu_put_bibw", "mpi_put bi-directional bandwidth", "mpi-rma/bibw", "put").unprinted(&[WindowSize]),
    OsuProgram::new("osu_oshm_put", "openshmem put", "shmem/latency", "put").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_get", "openshmem get", "shmem/latency", "get").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_put_nb", "openshmem put_nbi", "shmem/latency", "put_nbi").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_get_nb", "openshmem get", "shmem/latency", "get_nbi").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_put_mr", "openshmem put message rate", "shmem/rate", "put").unprinted(&[Memory, Pairs]),
    OsuProgram::new("osu_oshm_put_mr_nb", "openshmem put_nb message rate", "shmem/rate", "put_nbi").unprinted(&[Memory, Pairs]),
    OsuProgram::new("osu_oshm_get_mr_nb", "openshmem get_nb message rate", "shmem/rate", "get_nbi").unprinted(&[Memory, Pairs]),
    OsuProgram::new("osu_oshm_put_bw", "openshmem put bandwidth", "shmem/bw", "put").fixed(&[("completion", "none"), ("window_size", "1")]).unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_get_bw", "openshmem get bandwidth", "shmem/bw", "get").fixed(&[("window_size", "1")]).unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_put_nb_bw", "openshmem put non-blocking bandwidth", "shmem/bw", "put_nbi").fixed(&[("window_size", "1")]).unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_get_nb_bw", "openshmem get non-blocking bandwidth", "shmem/bw", "get_nbi").fixed(&[("window_size", "1")]).unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_put_overlap", "openshmem put_nbi overlap", "shmem/put-overlap", "").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_get_overlap", "openshmem get_nbi overlap", "shmem/get-overlap", "").unprinted(&[Memory]),
    OsuProgram::new("osu_oshm_atomics", "openshmem atomic operation rate", "shmem/atomics", "").unprinted(&[Memory, Pairs]),
    OsuProgram::new("osu_oshm_barrier", "openshmem barrier latency", "shmem/barrier", "").unprinted(&[Ranks]),
    OsuProgram::new("osu_oshm_broadcast", "openshmem broadcast latency", "shmem/broadcast", "").unprinted(&[Ranks]),
    OsuProgram::new("osu_oshm_collect", "openshmem collect latency", "shmem/collect", "").unprinted(&[Ranks]),
    OsuProgram::new("osu_oshm_fcollect", "openshmem fcollect latency", "shmem/fcollect", "").unprinted(&[Ranks]),
    OsuProgram::new("osu_oshm_reduce", "openshmem reduce latency", "shmem/reduce", "").unprinted(&[Ranks]),
];

/// The benchmarks of IMB-RMA.
#[rustfmt::skip]
pub const IMB_RMA: [&str; 19] = [
    "Unidir_put", "Unidir_get", "Bidir_put", "Bidir_get", "One_put_all", "One_get_all",
    "All_put_all", "All_get_all", "Put_local", "Get_local", "Put_all_local", "Get_all_local",
    "Exchange_put", "Exchange_get", "Accumulate", "Get_accumulate", "Fetch_and_op",
    "Compare_and_swap", "Truly_passive_put",
];

/// The benchmarks of IMB-EXT.
pub const IMB_EXT: [&str; 6] =
    ["Unidir_Put", "Unidir_Get", "Bidir_Put", "Bidir_Get", "Accumulate", "Window"];

/// The OSU program that `line` names, with or without its `osu_`. The longest name wins, because
/// `osu_oshm_get` is also the start of `osu_oshm_get_nb`.
pub fn name_in(line: &str) -> Option<&'static str> {
    let names = OSU.iter().map(|program| program.name);
    let names = names.filter(|name| line.contains(name.trim_start_matches("osu_")));
    names.max_by_key(|name| name.len())
}

fn is_version(word: &str) -> bool {
    let number = word.strip_prefix('v').unwrap_or_default();
    number.starts_with(|character: char| character.is_ascii_digit())
}

/// The word such as `v7.4` in a title that is in lower case.
pub fn version_in(title: &str) -> Option<&str> {
    title.split(' ').find(|word| is_version(word))
}

/// The words of a title in lower case that have stayed the same over OSU's releases.
fn title_keywords(title: &str) -> Vec<&str> {
    #[rustfmt::skip]
    const IGNORED: [&str; 10] = [
        "osu", "mpi", "one", "sided", "one-sided", "test", "with", "active", "passive",
        "synchronization",
    ];
    let mut keywords = Vec::new();
    for word in title.split_whitespace().take_while(|word| !is_version(word)) {
        if IGNORED.contains(&word) {
            continue;
        }
        match word.split_once('-') {
            // A build for GPUs prints a title such as `MPI_Put-CUDA`.
            Some((call, _)) if call.starts_with("mpi_") => keywords.push(call),
            _ => keywords.push(word),
        }
    }
    keywords
}

/// The programs that print `title`, which must be in lower case. The overlap programs print the
/// title of a latency program, so only a column of overlap tells them apart.
pub fn with_title(title: &str, has_overlap_column: bool) -> Vec<&'static OsuProgram> {
    let mut keywords = title_keywords(title);
    if has_overlap_column {
        let is_get = keywords.iter().any(|word| word.starts_with("get"));
        keywords.truncate(1);
        keywords.push(if is_get { "get_nbi" } else { "put_nbi" });
        keywords.push("overlap");
    }
    let title = keywords.join(" ");
    OSU.iter().filter(|program| program.title == title).collect()
}
