//! This module reviews a plan for options that were given but have no effect.
//!
//! The *plan* is the list of cases to run. The *classic* format is the table of nccl-tests.

use crate::axes::{
    AGGREGATE, DEPTH, LOCAL_MEMORY, OP, REMOTE_MEMORY, SHARING, SKIP_CREDIT_CHECK, STRONG_SIGNAL,
};
use crate::backend::BackendKind;
use crate::sweep;
use bench_core::axes::SIZE;
use bench_core::{Error, Format, Plan, Result};
use gpu_kernels::gin::Op;
use one_sided::pattern_axes;
use results::{Warning, WarningCode};

pub fn review(plan: &mut Plan) -> Result<()> {
    pattern_axes::warn_of_unpaired_ranks(plan);
    // The classic format prints a row for each size even for a signal.
    if plan.request.format() != Format::Classic {
        reject_sizes_of_signals(plan)?;
    }
    warn_of_ignored_options(plan);
    Ok(())
}

fn reject_sizes_of_signals(plan: &mut Plan) -> Result<()> {
    let request = &plan.request;
    if request.given(&OP) != Some(&[Op::Signal]) {
        return Ok(());
    }
    if request.given(&SIZE).is_some() {
        return Err(Error::usage("--sizes does not apply to --op signal, which moves no data"));
    }
    if sweep::has_range_options(request) {
        let message = "-b, -e, -f and -i have no effect on a signal, which moves no data";
        plan.warnings.push(Warning::new(WarningCode::NoEffect, message));
    }
    Ok(())
}

/// Warns of the options that the back end ignores.
pub fn warn_of_ignored_options(plan: &mut Plan) {
    let request = &plan.request;
    let backend = BackendKind::planned(request);
    let capabilities = backend.capabilities();

    let mut unsupported = Vec::new();
    if !capabilities.has_send_queues {
        unsupported.extend([
            ("--gin_rsm", request.given(&SHARING).is_some()),
            ("--gin_tx_depth", request.given(&DEPTH).is_some()),
            ("--gin_skip_credit_check", request.given(&SKIP_CREDIT_CHECK).is_some()),
            ("--gin_strong_signal", request.given(&STRONG_SIGNAL).is_some()),
            ("--gin_ag", request.given(&AGGREGATE).is_some()),
        ]);
    }
    if !capabilities.runs_on_gpu {
        unsupported.extend([
            ("--local_mem_type", request.given(&LOCAL_MEMORY).is_some()),
            ("--remote_mem_type", request.given(&REMOTE_MEMORY).is_some()),
        ]);
    }
    let mut ignored = Vec::new();
    for (option, is_given) in unsupported {
        if is_given {
            ignored.push(option);
        }
    }
    if ignored.is_empty() {
        return;
    }
    let message = format!(
        "{}: no effect on how the {} back end moves data; use --backend nccl to measure the effect",
        ignored.join(", "),
        backend.name()
    );
    plan.warnings.push(Warning::new(WarningCode::NoEffect, message));
}
