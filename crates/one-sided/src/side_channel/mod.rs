//! Sends notices between ranks as UDP datagrams, outside the library that is being checked.
//!
//! A message through that library could complete an operation that should already have been
//! complete, and so hide a bug. Each rank has one socket for the whole run, and *greets* a peer only
//! the first time that it needs it. Two ranks that cannot reach each other affect no other pair.

mod addresses;
mod endpoint;

pub use endpoint::Notice;

use bench_core::clock::real_seconds;
use bench_core::{Rank, Team};
use endpoint::{Contact, Endpoint};
use std::cell::OnceCell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The most peers that a rank may have in one test.
pub const MAX_PEERS: usize = 16;

/// A rank sends this many greetings to one address of a peer, before it tries the next address.
const GREETINGS_PER_ADDRESS: usize = 3;

/// How long a rank waits for its peers' first greeting. It waits this much longer for each further
/// one, which makes 0.4 s in all.
const GREETING_TIMEOUT: Duration = Duration::from_millis(5);

/// The notices of one test. It receives none from the earlier tests of the run.
pub struct SideChannel {
    endpoint: Arc<Mutex<Endpoint>>,
}

impl SideChannel {
    /// Collective. Begins a test in which this rank exchanges notices with at most [`MAX_PEERS`]
    /// peers. Each of them must have this rank among its own.
    pub fn open(rank: &Rank, peers: &[usize]) -> Self {
        // Ranks may be threads of one process, so each thread has its own endpoint.
        thread_local!(static ENDPOINT: OnceCell<Arc<Mutex<Endpoint>>> = const { OnceCell::new() });
        assert!(peers.len() <= MAX_PEERS, "the side channel serves only a sample of the peers");
        let team = rank.team;
        let bind = || Endpoint::bind(team.rank(), rank.topology.is_single_host());
        let endpoint = ENDPOINT.with(|cell| cell.get_or_init(|| Mutex::new(bind()).into()).clone());
        let channel = Self { endpoint };

        let mut endpoint = channel.endpoint();
        let mut new_peers = peers.to_vec();
        new_peers.retain(|&peer| !endpoint.knows(peer));
        if team.any(!new_peers.is_empty()) {
            connect(&mut endpoint, rank, &new_peers);
        }
        endpoint.begin_test();
        drop(endpoint);
        channel
    }

    /// Whether datagrams pass in both directions. The peer gets the same answer.
    pub fn is_connected(&self, peer: usize) -> bool {
        self.endpoint().is_connected(peer)
    }

    /// Sends one datagram to each peer. Repeat `Updated` until `Seen` arrives, since either may be
    /// lost. A rank that has sent `Seen` sends it again whenever it receives such a repeat.
    pub fn notify(&self, notice: Notice, peers: &[usize]) {
        let mut endpoint = self.endpoint();
        for &peer in peers {
            endpoint.notify(notice, peer);
        }
    }

    /// Those of `peers` from which `notice` has yet to arrive. It does not wait.
    pub fn awaited(&self, notice: Notice, peers: &[usize]) -> Vec<usize> {
        let mut endpoint = self.endpoint();
        endpoint.receive_pending();
        peers.iter().copied().filter(|&peer| !endpoint.has_received(notice, peer)).collect()
    }

    /// Whether `notice` has arrived from all of `peers`. It does not wait.
    pub fn has_received(&self, notice: Notice, peers: &[usize]) -> bool {
        self.awaited(notice, peers).is_empty()
    }

    fn endpoint(&self) -> MutexGuard<'_, Endpoint> {
        self.endpoint.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Collective. Learns the addresses of new peers through the library, and tests them.
fn connect(endpoint: &mut Endpoint, rank: &Rank, peers: &[usize]) {
    let team = rank.team;
    let contacts = team.exchange_words(peers, endpoint.contact().to_words());
    for (&peer, words) in peers.iter().zip(contacts) {
        let is_on_this_host = rank.topology.same_host(team.rank(), peer);
        endpoint.add_peer(peer, Contact::from_words(words), is_on_this_host);
    }
    greet(endpoint, team, peers);

    // A greeting shows that one direction works. Only the peer knows about the other.
    let mut heard_peers = [u64::MAX; MAX_PEERS];
    for (entry, &peer) in heard_peers.iter_mut().zip(peers) {
        if endpoint.has_heard(peer) {
            *entry = peer as u64;
        }
    }
    for (&peer, heard_by_peer) in peers.iter().zip(team.exchange_words(peers, heard_peers)) {
        if heard_peers.contains(&(peer as u64)) && heard_by_peer.contains(&(team.rank() as u64)) {
            endpoint.set_connected(peer);
        }
    }
}

/// Collective. Sends greetings until every rank has heard its peers, or all attempts are spent.
fn greet(endpoint: &mut Endpoint, team: &dyn Team, peers: &[usize]) {
    for attempt in 0..GREETINGS_PER_ADDRESS * addresses::MAX_ADDRESSES {
        for &peer in peers {
            endpoint.greet(peer, attempt / GREETINGS_PER_ADDRESS);
        }
        team.barrier();
        let timeout = GREETING_TIMEOUT * (attempt as u32 + 1);
        let has_heard_all = wait_for_greetings(endpoint, peers, timeout);
        if !team.any(!has_heard_all) {
            return;
        }
    }
}

fn wait_for_greetings(endpoint: &mut Endpoint, peers: &[usize], timeout: Duration) -> bool {
    let deadline = real_seconds() + timeout.as_secs_f64();
    loop {
        let is_last_attempt = real_seconds() >= deadline;
        endpoint.receive_pending();
        let has_heard_all = peers.iter().all(|&peer| endpoint.has_heard(peer));
        if has_heard_all || is_last_attempt {
            return has_heard_all;
        }
        std::thread::yield_now();
    }
}
