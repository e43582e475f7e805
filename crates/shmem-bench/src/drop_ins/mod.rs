//! This module lists the drop-ins: what the program runs when it is started through a link that has
//! the name of another benchmark.
//!
//! A drop-in takes that benchmark's arguments and counts, and translates them into a description of
//! the timed loop. No code outside this module tests which name was used.

mod collectives;
mod osu;

use crate::put_rate::{MESSAGES, PUT_RATE};
use crate::runtime::ShmemRuntime;
use bench_core::axes::SIZE;
use bench_core::{Benchmark, Params, Ranks};

/// rocSHMEM's threaded put rate.
const PUT_CTX_MBW_MR: Benchmark<ShmemRuntime> = Benchmark {
    name: "put_ctx_mbw_mr",
    own_axes: &[&MESSAGES
        .help(
            "Messages in each sample, over all of a PE's threads [default: 640000; 64000 above 16 KiB]",
        )
        .unless_given(default_messages)],
    ranks: Ranks::Exactly(2),
    ..PUT_RATE
};

fn default_messages(params: &Params) -> Vec<u64> {
    if params.get(&SIZE) > 16384 { vec![64_000] } else { vec![640_000] }
}

pub fn all() -> Vec<Benchmark<ShmemRuntime>> {
    let mut drop_ins = vec![PUT_CTX_MBW_MR];
    drop_ins.extend(osu::drop_ins());
    drop_ins.extend(collectives::drop_ins());
    drop_ins
}
