//! Starting Farside's benchmarks. It is plumbing for `farside`, xtask and the tests, and promises
//! no stable API.
#![doc(hidden)]

pub mod launch;
pub mod machine;
