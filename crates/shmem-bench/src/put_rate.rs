//! This module declares `put-rate`, which measures the rate of non-blocking puts from several
//! threads, and prints the table of `put_ctx_mbw_mr`.
//!
//! `put_ctx_mbw_mr` is rocSHMEM's benchmark of the threaded put rate. In one iteration, each thread
//! sends a *window* of puts to each target, and then completes them with a quiet.

use crate::axes::{CONTEXT, Contexts, LOCATIONS, Op};
use crate::runtime::ShmemRuntime;
use crate::timed_loop::{LocalMemory, TimedLoop};
use bench_core::axes::{SIZE, TAILS, THREADS};
use bench_core::measure::MESSAGE_RATE;
use bench_core::partial_thread_list_comment;
use bench_core::{Benchmark, Case, Classic, Error, Params, Plan, Result, Setting, limits, parse};
use one_sided::LoopSpec;
use one_sided::axes::{WINDOW_SIZE, one_thread_first};
use one_sided::benchmarks::{base_benchmark, describe_rate_case, review_plan};
use one_sided::pattern_axes::{
    ACTIVE_RANKS, PAIRS, PATTERN, PEER_BUFFERS, PLACEMENT, SEED, routes,
};
use results::{CaseRecord, MetricName, Metrics, Warning, WarningCode};
use shmem_runtime::TransferOp;

pub const MESSAGES: Setting<u64> = Setting::setting("num_messages", "N", parse::positive)
    .help(
        "Messages in each sample, over all of a PE's threads [default: chosen so that timer overhead is negligible]",
    )
    .clap(|arg| arg.short('M'));

const TIMED_LOOP: TimedLoop = TimedLoop {
    local_memory: LocalMemory::Private,
    ..TimedLoop::new(Op::Transfer(TransferOp::PutNbi), LoopSpec::IN_PLACE)
};

pub const PUT_RATE: Benchmark<ShmemRuntime> = Benchmark {
    name: "put-rate",
    about: "Measure the rate of non-blocking puts, with a context for each thread",
    axes: &[
        &LOCATIONS,
        &PATTERN,
        &SEED,
        &ACTIVE_RANKS,
        &PEER_BUFFERS,
        &PLACEMENT,
        &WINDOW_SIZE
            .help("Puts before each quiet [default: 64]")
            .clap(|arg| arg.short('W'))
            .default(64),
        &CONTEXT.default(Contexts::Own),
        &THREADS
            .help("Threads in each PE, each with a context [default: 1]")
            .clap(|arg| arg.short('T'))
            .adjust(one_thread_first),
        &SIZE.help("Message sizes in bytes, such as 8,4k or 1:1M [default: 8]").default(8),
        &SIZE.help("Another name for --sizes").flag("message-size").clap(|arg| arg.short('S')),
        &PAIRS,
        &MESSAGES,
        &TAILS,
    ],
    help_order: &["threads", "num-messages", "sizes", "message-size"],
    review,
    classic: Some(|_| Box::new(PutRateTable)),
    ..base_benchmark::<TimedLoop>(
        |params| describe_rate_case("shmem/put-rate", MESSAGE_RATE, &TIMED_LOOP, params),
        |case, runtime, workers| TIMED_LOOP.prepare(case, runtime, workers),
    )
};

fn review(plan: &mut Plan) -> Result<()> {
    review_plan::<TimedLoop>(plan)?;
    for case in &mut plan.cases {
        let Some(messages) = case.params.find(&MESSAGES) else {
            continue;
        };
        if let Some(warning) = set_iterations(case, messages)?
            && plan.warnings.last() != Some(&warning)
        {
            plan.warnings.push(warning);
        }
    }
    Ok(())
}

/// Gives a case as many whole iterations as fit in `messages`. Returns a warning if that sends fewer.
fn set_iterations(case: &mut Case, messages: u64) -> Result<Option<Warning>> {
    let routes = routes(&case.params);
    let threads = case.threads as u64;
    let window = case.params.get(&WINDOW_SIZE);
    let targets = routes.most.targets as u64;
    let one_round = if targets == 1 {
        format!("{threads} x {window} messages (threads x window size)")
    } else {
        format!("{threads} x {window} x {targets} messages (threads x window size x targets)")
    };

    let iterations = messages / threads / window / targets;
    if iterations == 0 {
        return Err(Error::usage(format!(
            "-M {messages} is less than one round of {one_round}; raise -M"
        )));
    }
    case.iterations = Some(iterations);
    let sent = iterations * window * targets * threads;
    let factors = [sent, case.params.get(&SIZE), routes.senders as u64];
    limits::product("the bytes in one batch", &factors)?;
    if sent == messages {
        return Ok(None);
    }
    let message = format!("-M {messages} is rounded down to {sent}, a multiple of {one_round}");
    Ok(Some(Warning::new(WarningCode::Rounded, message)))
}

/// The report of `put_ctx_mbw_mr`. As in that program, the column `MB/s` holds MiB/s.
struct PutRateTable;

fn million_messages(metrics: &Metrics) -> f64 {
    metrics[&MetricName::MessageRate].value / 1e6
}

fn mebibytes(metrics: &Metrics) -> f64 {
    metrics[&MetricName::Bandwidth].value / f64::from(1 << 20)
}

impl Classic for PutRateTable {
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let mut text = format!("{:<10}\t{:<10}\t{:<10}\n", "Thread", "Mmsgs/s", "MB/s");
        text += partial_thread_list_comment(record);
        for (thread, metrics) in record.worker_metrics().enumerate() {
            let rate = million_messages(metrics);
            let bandwidth = mebibytes(metrics);
            text += &format!("{thread:<10}\t{rate:<10.2}\t{bandwidth:<10.2}\n");
        }
        let size = params.get(&SIZE);
        let threads = params.get(&THREADS);
        let rate = million_messages(&record.metrics);
        let bandwidth = mebibytes(&record.metrics);
        text +=
            &format!("\n{:<10}\t{:<10}\t{:<10}\t{:<10}\n", "Size", "Threads", "Mmsgs/s", "MB/s");
        text + &format!("{size:<10}\t{threads:<10}\t{rate:.6}\t{bandwidth:.6}\n")
    }
}
