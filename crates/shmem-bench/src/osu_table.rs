//! This module lists OSU's programs for puts and gets, and prints the titles of their tables.
//!
//! The *classic* output is the table in OSU's format. A case's *headline* is its main metric.

use crate::axes::{OP, Op};
use bench_core::{Classic, Params, Plan};
use one_sided::benchmarks::Command::{self, Bandwidth, Latency, Rate};
use one_sided::osu::{SizeTable, VERSION, other_parameters};
use results::{CaseRecord, MetricName};
use shmem_runtime::TransferOp::{self, Get, GetNbi, Put, PutNbi};

#[derive(Clone, Copy)]
pub struct OsuProgram {
    pub name: &'static str,
    pub title: &'static str,
    /// The benchmark whose case names and metrics it has.
    pub command: Command,
    pub op: TransferOp,
}

const fn program(
    name: &'static str,
    title: &'static str,
    command: Command,
    op: TransferOp,
) -> OsuProgram {
    OsuProgram { name, title, command, op }
}

#[rustfmt::skip]
pub const OSU_PROGRAMS: [OsuProgram; 11] = [
    program("osu_oshm_put", "OSU OpenSHMEM Put Test", Latency, Put),
    program("osu_oshm_get", "OSU OpenSHMEM Get Test", Latency, Get),
    program("osu_oshm_put_nb", "OSU OpenSHMEM Put_nbi Test", Latency, PutNbi),
    program("osu_oshm_get_nb", "OSU OpenSHMEM Get Test", Latency, GetNbi),
    program("osu_oshm_put_mr", "OSU OpenSHMEM Put Message Rate Test", Rate, Put),
    program("osu_oshm_put_mr_nb", "OSU OpenSHMEM Put_nb Message Rate Test", Rate, PutNbi),
    program("osu_oshm_get_mr_nb", "OSU OpenSHMEM Get_nb Message Rate Test", Rate, GetNbi),
    program("osu_oshm_put_bw", "OSU OpenSHMEM Put Bandwidth Test", Bandwidth, Put),
    program("osu_oshm_get_bw", "OSU OpenSHMEM Get Bandwidth Test", Bandwidth, Get),
    program("osu_oshm_put_nb_bw", "OSU OpenSHMEM Put Non-Blocking Bandwidth Test", Bandwidth, PutNbi),
    program("osu_oshm_get_nb_bw", "OSU OpenSHMEM Get Non-Blocking Bandwidth Test", Bandwidth, GetNbi),
];

/// The parameters that OSU's own programs can vary. Any others appear in a comment line.
pub const OSU_PARAMETERS: [&str; 3] = ["op", "memory", "pairs"];

/// The classic output of puts and gets.
pub fn size_table(_: &Plan) -> Box<dyn Classic> {
    SizeTable::boxed(title_lines)
}

fn title_lines(params: &Params, record: &CaseRecord) -> String {
    let command = match record.headline {
        MetricName::Latency => Latency,
        MetricName::Bandwidth => Bandwidth,
        _ => Rate,
    };
    let title = title(command, params.get(&OP));
    if command == Bandwidth {
        // OSU added these programs in 7.5. Only drop-ins print them, so no other parameters exist.
        return format!("# {title} v7.5\n");
    }
    format!("# {title} {VERSION}\n{}", other_parameters(params, &OSU_PARAMETERS))
}

/// The title of OSU's program for this measurement, or a similar one if OSU has no such program.
fn title(command: Command, op: Op) -> String {
    for program in OSU_PROGRAMS {
        if program.command == command && Op::Transfer(program.op) == op {
            return program.title.to_owned();
        }
    }
    match (command, op) {
        (Latency, _) => format!("OSU OpenSHMEM {} Test", op.word()),
        (_, Op::Transfer(Get)) => "OSU OpenSHMEM Get Message Rate Test".to_owned(),
        _ => format!("OSU OpenSHMEM {} Message Rate Test", op.word()),
    }
}
