//! This module turns the timings of batches into samples, and samples into metrics such as latency
//! and bandwidth. It also holds the clock and the control measurements.

mod baseline;
mod batch;
pub mod clock;
pub(crate) mod controls;
mod efficiency;
mod interface;
mod job_timing;
mod lap_counts;
pub(crate) mod listing;
pub mod overlap;
mod per_rank;
mod rates;
pub(crate) mod tails;
mod totals;

pub use baseline::{WithBaseline, series_of_two};
pub(crate) use batch::{Batch, own_part};
pub use batch::{DEVICE_EVENTS, SampleTime, sum_of_samples};
pub use efficiency::add_efficiency;
pub use interface::{Measure, Sampled};
pub(crate) use job_timing::{JobBatch, JobTiming};
pub(crate) use lap_counts::LapCounts;
pub use per_rank::{PerRankTimes, RankStatistic, slowest_rank_seconds, slowest_rank_time};
pub use rates::{
    BANDWIDTH, LATENCY, LOAD_LATENCY, MESSAGE_RATE, ROUND_TRIP, Rate, STEP_LATENCY, UPDATE_RATE,
};
