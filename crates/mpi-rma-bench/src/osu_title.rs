//! This module lists OSU's nine one-sided programs, and writes the comment lines above their tables.
//! The drop-ins and `--format classic` both use it.

use crate::axes::{DATATYPE, OP, SYNC, WINDOW_KIND, is_one_sided};
use crate::gpu::{self, MemoryKind, ORIGIN_MEMORY, TARGET_MEMORY};
use bench_core::Params;
use bench_core::axes::SIZE;
use bench_core::parse::word_of;
use mpi_runtime::{Datatype, Op, WindowKind};
use one_sided::osu::{VERSION, other_parameters};
use results::CaseRecord;

/// What one of OSU's programs measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OsuTest {
    Latency,
    Bandwidth,
    BidirectionalBandwidth,
}

#[derive(Clone, Copy, Debug)]
pub struct OsuProgram {
    pub name: &'static str,
    pub title: &'static str,
    pub test: OsuTest,
    pub op: Op,
}

const fn program(name: &'static str, op: Op, test: OsuTest, title: &'static str) -> OsuProgram {
    OsuProgram { name, title, test, op }
}

/// The titles keep OSU's own inconsistent capitals.
pub const PROGRAMS: [OsuProgram; 9] = {
    use OsuTest::{Bandwidth, BidirectionalBandwidth, Latency};
    [
        program("osu_put_latency", Op::Put, Latency, "OSU MPI_Put Latency Test"),
        program("osu_get_latency", Op::Get, Latency, "OSU MPI_Get latency Test"),
        program("osu_acc_latency", Op::Acc, Latency, "OSU MPI_Accumulate latency Test"),
        program("osu_get_acc_latency", Op::Gacc, Latency, "OSU MPI_Get_accumulate latency Test"),
        program("osu_fop_latency", Op::Fop, Latency, "OSU MPI_Fetch_and_op latency Test"),
        program("osu_cas_latency", Op::Cas, Latency, "OSU MPI_Compare_and_swap latency Test"),
        program("osu_put_bw", Op::Put, Bandwidth, "OSU MPI_Put Bandwidth Test"),
        program("osu_get_bw", Op::Get, Bandwidth, "OSU MPI_Get Bandwidth Test"),
        program(
            "osu_put_bibw",
            Op::Put,
            BidirectionalBandwidth,
            "OSU MPI_Put Bi-directional Bandwidth Test",
        ),
    ]
};

/// The parameters that OSU's own comment lines cover. Any others get a line of their own.
const COVERED_PARAMETERS: &[&str] = &[
    "op",
    "sync",
    "window_kind",
    "window_size",
    "datatype",
    "reduce",
    "origin_memory",
    "target_memory",
];

pub fn latency(params: &Params, _: &CaseRecord) -> String {
    comment_lines(OsuTest::Latency, params)
}

pub fn bandwidth(params: &Params, _: &CaseRecord) -> String {
    comment_lines(OsuTest::Bandwidth, params)
}

pub fn bidirectional_bandwidth(params: &Params, _: &CaseRecord) -> String {
    comment_lines(OsuTest::BidirectionalBandwidth, params)
}

pub fn comment_lines(test: OsuTest, params: &Params) -> String {
    if !is_one_sided(params) {
        return two_sided_comment_lines(test, params);
    }
    let op = params.get(&OP);
    let mut title = title(test, op);
    let mut memory_line = String::new();
    if !gpu::is_all_on_host(params) {
        let origin = params.get(&ORIGIN_MEMORY);
        let target = params.get(&TARGET_MEMORY);
        let platform = if [origin, target].contains(&MemoryKind::Rocm) { "ROCM" } else { "CUDA" };
        title = title.replacen(op.function(), &format!("{}-{platform}", op.function()), 1);
        memory_line = format!(
            "# Rank 0 Memory on {} and Rank 1 Memory on {}\n",
            memory_name(origin),
            memory_name(target)
        );
    }
    let window = match params.get(&WINDOW_KIND) {
        WindowKind::Dynamic => "create_dynamic".to_owned(),
        WindowKind::Shared => "allocate_shared".to_owned(),
        kind => word_of(&kind),
    };
    let sync = params.get(&SYNC).calls().title;
    let datatype = datatype_name(params);
    let other_lines = other_parameters(params, COVERED_PARAMETERS);
    format!(
        "# {title} {VERSION}\n\
         # Window creation: MPI_Win_{window}\n\
         # Synchronization: MPI_Win_{sync}\n\
         # Datatype: {datatype}.\n\
         {memory_line}{other_lines}"
    )
}

/// The titles are those of `osu_latency`, `osu_bw` and `osu_bibw`.
fn two_sided_comment_lines(test: OsuTest, params: &Params) -> String {
    let measured = match test {
        OsuTest::Latency => "Latency",
        OsuTest::Bandwidth => "Bandwidth",
        OsuTest::BidirectionalBandwidth => "Bi-Directional Bandwidth",
    };
    let other_lines = other_parameters(params, &["op", "window_size"]);
    format!("# OSU MPI {measured} Test {VERSION}\n# Datatype: MPI_UINT8_T.\n{other_lines}")
}

/// Returns the title of OSU's program, or one in the same form if OSU has no such program.
fn title(test: OsuTest, op: Op) -> String {
    if let Some(program) = PROGRAMS.iter().find(|program| program.test == test && program.op == op)
    {
        return program.title.to_owned();
    }
    match test {
        OsuTest::Latency => format!("OSU {} Latency Test", op.function()),
        OsuTest::Bandwidth => format!("OSU MPI {} Bandwidth Test", word_of(&op)),
        OsuTest::BidirectionalBandwidth => {
            format!("OSU MPI {} Bi-directional Bandwidth Test", word_of(&op))
        }
    }
}

fn datatype_name(params: &Params) -> &'static str {
    let datatype = params.get(&DATATYPE);
    if datatype == Datatype::Float {
        return "MPI_FLOAT";
    }
    let size_is_one_element = params.get(&OP).moves_one_element();
    let bytes = if size_is_one_element { params.get(&SIZE) } else { datatype.bytes() as u64 };
    match bytes {
        4 => "MPI_INT",
        8 => "MPI_INT64_T",
        _ => "MPI_CHAR",
    }
}

fn memory_name(memory: MemoryKind) -> &'static str {
    match memory {
        MemoryKind::Host | MemoryKind::Library => "HOST (H)",
        MemoryKind::Managed => "MANAGED (M)",
        MemoryKind::Cuda | MemoryKind::Rocm => "DEVICE (D)",
    }
}
