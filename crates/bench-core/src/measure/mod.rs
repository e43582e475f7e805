//! How batches become samples, and samples become figures.

mod batch;
mod beside;
pub mod clock;
pub(crate) mod controls;
pub mod overlap;
mod own_times;
mod rates;
mod seam;
pub(crate) mod tails;

pub use batch::{Batch, DEVICE_EVENTS, OWN_CLOCKS, added_up};
pub use beside::{Beside, series_of_two};
pub use own_times::{OwnTimes, Spread};
pub use rates::{
    BANDWIDTH, LATENCY, LOAD_LATENCY, MESSAGE_RATE, ROUND_TRIP, Rate, STEP_LATENCY, UPDATE_RATE,
    add_efficiency,
};
pub use seam::Measure;
