//! This module holds the drop-ins `IMB-RMA` and `IMB-EXT`, which are the one-sided programs of the
//! Intel MPI Benchmarks (IMB).

mod catalogue;
mod classic;
mod groups;
mod list_files;
mod option_values;
mod options;
mod passive_put;
mod programs;
mod repetitions;
mod selection;
mod transfers;
mod window;

pub use programs::DROP_INS;
