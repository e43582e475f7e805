//! Sends notices between ranks as UDP datagrams, outside the library that is being checked.
//!
//! A message through that library could complete an operation that should already have been
//! complete, and so hide a bug. A lost datagram only makes the check less strict.

use bench_core::Rank;
use bench_core::clock::real_seconds;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

/// How long a rank waits for its peers' `Hello`, after the barrier that follows sending them.
const HELLO_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Notice {
    /// Tests the connection, and gives the receiver the sender's address.
    Hello,
    /// An origin tells a target that the library has reported remote completion.
    Updated,
    /// A target tells an origin that it has read its memory.
    Seen,
}

pub struct SideChannel {
    socket: UdpSocket,
    rank: u64,
    /// A random number that tells this job's datagrams from any others.
    token: u64,
    /// The address from which each peer's first datagram came.
    peer_addresses: HashMap<usize, SocketAddr>,
    /// The sender and the notice of every datagram that has arrived.
    received: HashSet<(usize, u64)>,
}

impl SideChannel {
    /// Collective. Returns `None` on every rank unless each rank can receive from all its `peers`.
    pub fn open(rank: &Rank, peers: &[usize]) -> Option<Self> {
        let team = rank.team;
        let is_on_this_host = |peer: usize| rank.topology.same_host(team.rank(), peer);
        let are_all_local = peers.iter().all(|&peer| is_on_this_host(peer));
        let bound_address = if are_all_local { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let socket = bind_nonblocking(bound_address).ok();
        let port = socket.as_ref().map_or(0, port_of);
        let addresses = if are_all_local { Vec::new() } else { external_addresses() };
        let random_token = RandomState::new().hash_one(0);
        let endpoints = team.all_gather(&(random_token, port, addresses));
        // Every rank uses rank 0's token.
        let (token, ..) = endpoints[0];

        let mut channel = socket.map(|socket| Self {
            socket,
            rank: team.rank() as u64,
            token,
            peer_addresses: HashMap::new(),
            received: HashSet::new(),
        });
        if let Some(channel) = &mut channel {
            let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST)];
            for &peer in peers {
                // The socket's buffer holds only a few hundred datagrams, so empty it often.
                channel.receive_pending();
                let (_, port, external) = &endpoints[peer];
                let addresses = if is_on_this_host(peer) { &loopback[..] } else { external };
                for &address in addresses {
                    channel.send(Notice::Hello, SocketAddr::new(address, *port));
                }
            }
        }
        team.barrier();
        let is_connected = channel.as_mut().is_some_and(|channel| channel.wait_for_hello(peers));
        if team.all_gather(&is_connected).contains(&false) { None } else { channel }
    }

    pub fn notify(&self, notice: Notice, peers: &[usize]) {
        for peer in peers {
            self.send(notice, self.peer_addresses[peer]);
        }
    }

    /// Whether `notice` has arrived from all of `peers`. It does not wait.
    pub fn has_received(&mut self, notice: Notice, peers: &[usize]) -> bool {
        self.receive_pending();
        peers.iter().all(|&peer| self.received.contains(&(peer, notice as u64)))
    }

    /// Returns whether every peer's `Hello` arrived in time.
    fn wait_for_hello(&mut self, peers: &[usize]) -> bool {
        let deadline = real_seconds() + HELLO_TIMEOUT.as_secs_f64();
        while !self.has_received(Notice::Hello, peers) && real_seconds() < deadline {
            std::thread::yield_now();
        }
        self.has_received(Notice::Hello, peers)
    }

    fn send(&self, notice: Notice, address: SocketAddr) {
        let datagram = [self.token, self.rank, notice as u64].map(u64::to_le_bytes);
        // A failure to send has the same effect as a lost datagram.
        let _ = self.socket.send_to(datagram.as_flattened(), address);
    }

    fn receive_pending(&mut self) {
        let mut datagram = [[0; 8]; 3];
        while let Ok((length, address)) = self.socket.recv_from(datagram.as_flattened_mut()) {
            let [token, sender, notice] = datagram.map(u64::from_le_bytes);
            if length == size_of_val(&datagram) && token == self.token {
                self.peer_addresses.entry(sender as usize).or_insert(address);
                self.received.insert((sender as usize, notice));
            }
        }
    }
}

/// Binds a socket to any free port.
fn bind_nonblocking(address: Ipv4Addr) -> std::io::Result<UdpSocket> {
    let socket = UdpSocket::bind((address, 0))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Returns 0 if the port is unknown. Nothing arrives then, and the channel fails to open.
fn port_of(socket: &UdpSocket) -> u16 {
    socket.local_addr().map_or(0, |address| address.port())
}

/// This host's IPv4 addresses. A peer cannot know which of them it can reach, so it tries them all.
fn external_addresses() -> Vec<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let addresses = interfaces.iter().map(|interface| interface.ip());
    addresses.filter(|address| address.is_ipv4() && !address.is_loopback()).collect()
}
