//! Holds a rank's UDP socket, and what it knows of each peer. It makes no call to the library.

use super::addresses::{self, MAX_ADDRESSES};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    /// An origin tells a target that the library has reported remote completion.
    Updated,
    /// A target tells an origin that it has read its memory.
    Seen,
}

/// The kind of a datagram that only tests the connection. Other kinds are a `Notice`.
const GREETING: u64 = u64::MAX;

/// What a rank must know in order to send to another.
pub struct Contact {
    /// A random number that every datagram to this rank must carry. It tells them from any others.
    token: u64,
    /// This is 0 if the rank has no socket.
    port: u16,
    /// Where other hosts may reach the rank, with the best address first.
    addresses: Vec<Ipv4Addr>,
}

impl Contact {
    pub fn to_words(&self) -> [u64; 2 + MAX_ADDRESSES] {
        let mut words = [0; _];
        words[0] = self.token;
        words[1] = self.port.into();
        for (word, address) in words[2..].iter_mut().zip(&self.addresses) {
            *word = address.to_bits().into();
        }
        words
    }

    pub fn from_words([token, port, addresses @ ..]: [u64; 2 + MAX_ADDRESSES]) -> Self {
        let in_use = addresses.into_iter().filter(|&word| word != 0);
        let addresses = in_use.map(|word| Ipv4Addr::from_bits(word as u32)).collect();
        Self { token, port: port as u16, addresses }
    }
}

struct Peer {
    contact: Contact,
    /// The address from which the peer's first datagram came.
    heard_from: Option<SocketAddr>,
    is_connected: bool,
    /// For each `Notice`, the number of the last test in which it arrived from the peer.
    received_in_test: [u64; 2],
    /// The number of the last test in which this rank sent `Seen` to the peer.
    acknowledged_in_test: u64,
}

pub struct Endpoint {
    socket: Option<UdpSocket>,
    rank: usize,
    contact: Contact,
    peers: HashMap<usize, Peer>,
    /// The number of the current test, counting from 1. It is the same on all ranks.
    test: u64,
}

impl Endpoint {
    /// A job on one host listens only on the loopback interface. If no socket can be had, the
    /// endpoint connects to no peer.
    pub fn bind(rank: usize, is_single_host: bool) -> Self {
        let bound_address =
            if is_single_host { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let (socket, port) = bind_nonblocking(bound_address).ok().unzip();
        let contact = Contact {
            token: RandomState::new().hash_one(rank),
            port: port.unwrap_or(0),
            addresses: if is_single_host { Vec::new() } else { addresses::offered() },
        };
        Self { socket, rank, contact, peers: HashMap::new(), test: 0 }
    }

    pub fn contact(&self) -> &Contact {
        &self.contact
    }

    pub fn begin_test(&mut self) {
        self.test += 1;
    }

    pub fn add_peer(&mut self, rank: usize, mut contact: Contact, is_on_this_host: bool) {
        if is_on_this_host {
            contact.addresses = vec![Ipv4Addr::LOCALHOST];
        }
        // An address that this host has too, such as that of a container bridge, leads nowhere.
        contact.addresses.sort_by_key(|address| self.contact.addresses.contains(address));
        let peer = Peer {
            contact,
            heard_from: None,
            is_connected: false,
            received_in_test: [0; 2],
            acknowledged_in_test: 0,
        };
        self.peers.insert(rank, peer);
    }

    pub fn knows(&self, peer: usize) -> bool {
        self.peers.contains_key(&peer)
    }

    pub fn has_heard(&self, peer: usize) -> bool {
        self.peers[&peer].heard_from.is_some()
    }

    pub fn is_connected(&self, peer: usize) -> bool {
        self.peers[&peer].is_connected
    }

    pub fn set_connected(&mut self, peer: usize) {
        self.peers.get_mut(&peer).expect("the peer has been added").is_connected = true;
    }

    pub fn has_received(&self, notice: Notice, peer: usize) -> bool {
        self.peers[&peer].received_in_test[notice as usize] >= self.test
    }

    /// Greets a peer at the address that it was heard from, or else at its address with this index.
    pub fn greet(&self, peer: usize, address_index: usize) {
        let Peer { contact, heard_from, .. } = &self.peers[&peer];
        let offered = contact.addresses.iter().cycle().nth(address_index);
        let offered = offered.map(|&address| SocketAddr::from((address, contact.port)));
        if let Some(address) = heard_from.or(offered) {
            self.send(GREETING, contact.token, address);
        }
    }

    pub fn notify(&mut self, notice: Notice, peer: usize) {
        let peer = self.peers.get_mut(&peer).expect("the peer has been added");
        if notice == Notice::Seen {
            peer.acknowledged_in_test = self.test;
        }
        let token = peer.contact.token;
        if let Some(address) = peer.heard_from {
            self.send(notice as u64, token, address);
        }
    }

    fn send(&self, kind: u64, token: u64, address: SocketAddr) {
        let datagram = [token, self.rank as u64, kind, self.test].map(u64::to_le_bytes);
        if let Some(socket) = &self.socket {
            // A failure to send has the same effect as a lost datagram.
            let _ = socket.send_to(datagram.as_flattened(), address);
        }
    }

    pub fn receive_pending(&mut self) {
        let mut datagram = [[0; 8]; 4];
        while let Some(socket) = &self.socket
            && let Ok((length, address)) = socket.recv_from(datagram.as_flattened_mut())
        {
            let [token, sender, kind, test] = datagram.map(u64::from_le_bytes);
            if length == size_of_val(&datagram) && token == self.contact.token {
                self.record(sender as usize, address, kind, test);
            }
        }
    }

    fn record(&mut self, sender: usize, address: SocketAddr, kind: u64, test: u64) {
        let Some(peer) = self.peers.get_mut(&sender) else { return };
        peer.heard_from.get_or_insert(address);
        if let Some(last_test) = peer.received_in_test.get_mut(kind as usize) {
            *last_test = test.max(*last_test);
        }
        // The origin has repeated its notice, so the answer to it may have been lost.
        let is_acknowledged = test == self.test && peer.acknowledged_in_test == test;
        if kind == Notice::Updated as u64 && is_acknowledged {
            self.notify(Notice::Seen, sender);
        }
    }
}

/// Binds a socket to any free port, and returns it with that port.
fn bind_nonblocking(address: Ipv4Addr) -> std::io::Result<(UdpSocket, u16)> {
    let socket = UdpSocket::bind((address, 0))?;
    socket.set_nonblocking(true)?;
    let port = socket.local_addr()?.port();
    Ok((socket, port))
}
