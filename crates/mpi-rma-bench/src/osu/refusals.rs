//! This module refuses the options of OSU's that are not supported, or that do not apply to the
//! program that was started.

use super::options::{self, GRAPH, MESSAGES_PER_WINDOW, PAPI, SESSION, VALIDATION_LOG};
use crate::axes::{DATATYPE, SYNC};
use crate::osu_title::{OsuProgram, OsuTest};
use bench_core::{Error, Params, Result};
use mpi_runtime::{Datatype, Op};

/// `params` may be those of any case of the run.
pub fn refuse_unusable_options(params: &Params) -> Result<()> {
    let unsupported = [
        (GRAPH, "-G (--graph)", "use `farside report` to draw graphs"),
        (PAPI, "-P (--papi)", "run the ranks under a profiler instead"),
        (SESSION, "-I (--session)", "MPI is always started with MPI_Init_thread"),
        (
            VALIDATION_LOG,
            "log for -c (--validation)",
            "wrong data is described on stderr, and in the file of --output",
        ),
    ];
    for (option, name, alternative) in unsupported {
        if params.request.given(&option).is_some() {
            return Err(Error::usage(format!("OSU's {name} is not supported; {alternative}")));
        }
    }
    let program = options::program(&params.request);
    match inapplicable_option(program, params) {
        Some(option) => Err(Error::usage(format!("{option} does not apply to {}", program.name))),
        None => Ok(()),
    }
}

fn inapplicable_option(program: OsuProgram, params: &Params) -> Option<&'static str> {
    let request = &params.request;
    if program.test == OsuTest::Latency && request.given(&MESSAGES_PER_WINDOW).is_some() {
        return Some("-W");
    }
    if matches!(program.op, Op::Put | Op::Get) {
        match request.given(&DATATYPE) {
            None | Some([Datatype::Char]) => {}
            Some([Datatype::Int32]) => return Some("-T mpi_int"),
            Some(_) => return Some("-T other than mpi_char"),
        }
    }
    if program.test == OsuTest::BidirectionalBandwidth && !params.get(&SYNC).is_active() {
        return Some("-s other than pscw or fence");
    }
    None
}
