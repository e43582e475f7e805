//! Which of Farside's cases each of the originals' tables holds.

/// One of OSU's programs.
pub struct Program {
    pub name: &'static str,
    /// The words of its title that [`keywords`] keeps.
    title: &'static str,
    pub benchmark: &'static str,
    /// Empty where its names have none.
    pub op: &'static str,
    /// What its names have beyond the main axes, as `key:value`.
    pub parts: &'static [&'static str],
    /// The options that change its names, though its table does not show them.
    pub unprinted: &'static [Unprinted],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unprinted {
    /// `heap` or `global`.
    Memory,
    /// `-W`.
    Window,
    /// Half of the launcher's `-n`.
    Pairs,
    /// The launcher's `-n`.
    Ranks,
}

use Unprinted::{Memory, Pairs, Ranks, Window};

const fn program(
    [name, title, benchmark, op]: [&'static str; 4],
    parts: &'static [&'static str],
    unprinted: &'static [Unprinted],
) -> Program {
    Program { name, title, benchmark, op, parts, unprinted }
}

/// Of two with one title, the first is taken unless a command line or the file's name says otherwise.
#[rustfmt::skip]
pub const OSU: &[Program] = &[
    program(["osu_put_latency", "mpi_put latency", "mpi-rma/latency", "put"], &[], &[]),
    program(["osu_get_latency", "mpi_get latency", "mpi-rma/latency", "get"], &[], &[]),
    program(["osu_acc_latency", "mpi_accumulate latency", "mpi-rma/latency", "acc"], &["reduce:sum"], &[]),
    program(["osu_get_acc_latency", "mpi_get_accumulate latency", "mpi-rma/latency", "gacc"], &["reduce:sum"], &[]),
    program(["osu_fop_latency", "mpi_fetch_and_op latency", "mpi-rma/latency", "fop"], &[], &[]),
    program(["osu_cas_latency", "mpi_compare_and_swap latency", "mpi-rma/latency", "cas"], &[], &[]),
    program(["osu_put_bw", "mpi_put bandwidth", "mpi-rma/bw", "put"], &[], &[Window]),
    program(["osu_get_bw", "mpi_get bandwidth", "mpi-rma/bw", "get"], &[], &[Window]),
    program(["osu_put_bibw", "mpi_put bi-directional bandwidth", "mpi-rma/bibw", "put"], &[], &[Window]),

    program(["osu_oshm_put", "openshmem put", "shmem/latency", "put"], &[], &[Memory]),
    program(["osu_oshm_get", "openshmem get", "shmem/latency", "get"], &[], &[Memory]),
    program(["osu_oshm_put_nb", "openshmem put_nbi", "shmem/latency", "put_nbi"], &[], &[Memory]),
    program(["osu_oshm_get_nb", "openshmem get", "shmem/latency", "get_nbi"], &[], &[Memory]),
    program(["osu_oshm_put_mr", "openshmem put message rate", "shmem/rate", "put"], &[], &[Memory, Pairs]),
    program(["osu_oshm_put_mr_nb", "openshmem put_nb message rate", "shmem/rate", "put_nbi"], &[], &[Memory, Pairs]),
    program(["osu_oshm_get_mr_nb", "openshmem get_nb message rate", "shmem/rate", "get_nbi"], &[], &[Memory, Pairs]),
    program(["osu_oshm_put_bw", "openshmem put bandwidth", "shmem/bw", "put"], &["completion:none", "window_size:1"], &[Memory]),
    program(["osu_oshm_get_bw", "openshmem get bandwidth", "shmem/bw", "get"], &["window_size:1"], &[Memory]),
    program(["osu_oshm_put_nb_bw", "openshmem put non-blocking bandwidth", "shmem/bw", "put_nbi"], &["window_size:1"], &[Memory]),
    program(["osu_oshm_get_nb_bw", "openshmem get non-blocking bandwidth", "shmem/bw", "get_nbi"], &["window_size:1"], &[Memory]),
    program(["osu_oshm_put_overlap", "openshmem put_nbi overlap", "shmem/put-overlap", ""], &[], &[Memory]),
    program(["osu_oshm_get_overlap", "openshmem get_nbi overlap", "shmem/get-overlap", ""], &[], &[Memory]),
    program(["osu_oshm_atomics", "openshmem atomic operation rate", "shmem/atomics", ""], &[], &[Memory, Pairs]),
    program(["osu_oshm_barrier", "openshmem barrier latency", "shmem/barrier", ""], &[], &[Ranks]),
    program(["osu_oshm_broadcast", "openshmem broadcast latency", "shmem/broadcast", ""], &[], &[Ranks]),
    program(["osu_oshm_collect", "openshmem collect latency", "shmem/collect", ""], &[], &[Ranks]),
    program(["osu_oshm_fcollect", "openshmem fcollect latency", "shmem/fcollect", ""], &[], &[Ranks]),
    program(["osu_oshm_reduce", "openshmem reduce latency", "shmem/reduce", ""], &[], &[Ranks]),
];

/// The words of a lower-case title that have stayed the same over OSU's releases.
fn keywords(title: &str) -> Vec<&str> {
    const OTHERS: [&str; 9] =
        ["osu", "mpi", "one", "sided", "one-sided", "test", "with", "active", "passive"];
    let words = title.split_whitespace().take_while(|word| !is_version(word));
    let words = words.filter(|word| !OTHERS.contains(word) && *word != "synchronization");
    // A build for GPUs prints MPI_Put-CUDA.
    words
        .map(|word| {
            word.split_once('-').filter(|_| word.starts_with("mpi_")).map_or(word, |it| it.0)
        })
        .collect()
}

pub fn is_version(word: &str) -> bool {
    word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The programs that print this title. Only its columns tell a table of overlap from one of latency.
pub fn with_title(title: &str, has_overlap: bool) -> Vec<&'static Program> {
    let mut words = keywords(title);
    if has_overlap {
        let gets = words.iter().any(|word| word.starts_with("get"));
        words.splice(1.min(words.len()).., [if gets { "get_nbi" } else { "put_nbi" }, "overlap"]);
    }
    OSU.iter().filter(|program| program.title.split(' ').eq(words.iter().copied())).collect()
}

/// The benchmarks of IMB-RMA. IMB-EXT has an `Accumulate` as well.
#[rustfmt::skip]
pub const IMB_RMA: [&str; 19] = [
    "Unidir_put", "Unidir_get", "Bidir_put", "Bidir_get", "One_put_all", "One_get_all",
    "All_put_all", "All_get_all", "Put_local", "Get_local", "Put_all_local", "Get_all_local",
    "Exchange_put", "Exchange_get", "Accumulate", "Get_accumulate", "Fetch_and_op",
    "Compare_and_swap", "Truly_passive_put",
];

pub const IMB_EXT: [&str; 6] =
    ["Unidir_Put", "Unidir_Get", "Bidir_Put", "Bidir_Get", "Accumulate", "Window"];
