//! This module handles runs that go wrong. It reports hangs, crashes and signals, logs each
//! finished case, and resumes a run from that log.

pub mod case_log;
mod crash;
pub mod failures;
mod hang_detector;
pub(crate) mod heartbeat;
pub(crate) mod hydra;
pub(crate) mod job_place;
pub mod log_scan;
pub(crate) mod neighbours;
pub(crate) mod process;
pub(crate) mod resume;
mod setup_difference;
pub(crate) mod turn;
pub(crate) mod watchdog;

pub use heartbeat::{Compiling, each_index, try_each_index};
pub use process::{Interrupts, catch_file_size_signal, exit_now, print_to_stderr, signal_name};
pub use watchdog::exit_with_error;
