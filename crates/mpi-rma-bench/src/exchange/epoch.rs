//! The timed loops: one for each synchronisation, with the originals' calls in their order.

use super::{Exchange, Flow};
use crate::axes::Sync;
use bench_core::{Result, Worker};
use mpi_runtime::{Burst, Window};

/// One rank's part in an epoch.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// The other rank, within the pair.
    pub peer: usize,
    pub sends: bool,
    pub receives: bool,
    pub flow: Flow,
}

/// Runs `iterations` epochs on one thread. `burst` is there if the rank sends.
pub fn run(
    exchange: &Exchange,
    role: Role,
    window: &Window,
    burst: Option<&mut Burst>,
    worker: &Worker,
    iterations: u64,
) -> Result<()> {
    let (peer, lock) = (role.peer, exchange.lock());
    // Each arm is a loop of its own, so no axis costs a branch inside one.
    macro_rules! repeat {
        ($($call:expr),*) => {
            worker.repeat(iterations, || {
                $($call?;)*
                Ok(())
            })
        };
    }
    let Some(burst) = burst.filter(|_| role.sends) else {
        return match exchange.sync {
            Sync::Fence => repeat!(window.fence(), window.fence()),
            Sync::Pscw => repeat!(window.post(), window.wait()),
            _ => Ok(()),
        };
    };
    let serves = peer == 1;
    match (exchange.sync, role.flow) {
        (Sync::Fence, Flow::PingPong) if serves => {
            repeat!(window.fence(), burst.issue(window), window.fence(), window.fence())
        }
        (Sync::Fence, Flow::PingPong) => {
            repeat!(window.fence(), window.fence(), burst.issue(window), window.fence())
        }
        (Sync::Fence, _) => repeat!(window.fence(), burst.issue(window), window.fence()),
        (Sync::Pscw, Flow::PingPong) if serves => {
            repeat!(
                window.start(),
                burst.issue(window),
                window.complete(),
                window.post(),
                window.wait()
            )
        }
        (Sync::Pscw, Flow::PingPong) => {
            repeat!(
                window.post(),
                window.wait(),
                window.start(),
                burst.issue(window),
                window.complete()
            )
        }
        (Sync::Pscw, Flow::BothWays) => {
            repeat!(
                window.post(),
                window.start(),
                burst.issue(window),
                window.complete(),
                window.wait()
            )
        }
        (Sync::Pscw, _) => repeat!(window.start(), burst.issue(window), window.complete()),
        (Sync::Lock, _) => {
            repeat!(window.lock(lock, peer), burst.issue(window), window.unlock(peer))
        }
        (Sync::LockAll, _) => repeat!(window.lock_all(), burst.issue(window), window.unlock_all()),
        (Sync::Flush, _) => repeat!(burst.issue(window), window.flush(peer)),
        (Sync::FlushLocal, _) => repeat!(burst.issue(window), window.flush_local(peer)),
    }
}
