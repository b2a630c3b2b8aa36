//! Where the peer is sought: at each of the addresses that its name has, in turn.

use std::time::Instant;

use super::timers::DOUBT;
use super::{Address, Machine};

impl Machine {
    /// Whether the peer may have restarted or moved, or has yet to be found.
    pub fn is_seeking(&self, now: Instant) -> bool {
        self.proven.is_none_or(|proven| proven + DOUBT <= now)
    }

    /// Where a handshake goes. A peer that has gone silent is sought where it was at first.
    pub fn target(&self, now: Instant) -> Option<Address> {
        let named = self.settings.peers.first().filter(|_| self.is_seeking(now));
        named.copied().or(self.peer.map(|(address, _)| address))
    }

    /// Changes where the peer is sought. The address whose turn it is keeps its turn.
    pub fn set_peers(&mut self, peers: Vec<Address>) {
        let old = std::mem::replace(&mut self.settings.peers, peers);
        if let Some(&first) = old.first() {
            self.prefer(first);
        }
    }

    /// Whom to take a message to be from. A peer that was named gets every answer, whoever seems
    /// to ask.
    pub fn sender(&self, from: Address) -> Address {
        let Address::Udp { remote, local } = from else {
            return from;
        };
        let mut named = self.settings.peers.iter().filter_map(|peer| peer.remote());
        let same_host = named.clone().find(|peer| peer.ip() == remote.ip());
        match same_host.or_else(|| named.next()) {
            Some(peer) if peer.is_ipv4() != remote.is_ipv4() => Address::udp(peer),
            Some(remote) => Address::Udp { remote, local },
            None => from,
        }
    }

    /// Gives the turn to `address`, and says whether it is one of those named.
    pub(super) fn prefer(&mut self, address: Address) -> bool {
        let peers = &mut self.settings.peers;
        let is_it = |peer: &Address| peer.remote().is_some() && peer.remote() == address.remote();
        let position = peers.iter().position(is_it);
        peers.rotate_left(position.unwrap_or(0));
        position.is_some()
    }

    pub(super) fn try_next_address(&mut self) {
        if !self.settings.peers.is_empty() {
            self.settings.peers.rotate_left(1);
        }
    }
}
