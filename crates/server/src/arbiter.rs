//! Decides which controller is the primary one, which alone may write and exchange packets.

use std::collections::BTreeMap;

use planecrypt_protocol::proto::p4runtime::{Arbitration, StreamMessage, Uint128};
use planecrypt_protocol::proto::rpc;
use tokio::sync::mpsc::Sender;
use tonic::{Code, Status};

/// The way to a controller's stream.
pub type Outbox = Sender<Result<StreamMessage, Status>>;

#[derive(Default)]
pub struct Arbiter {
    /// Each stream that has bid, by its number. A controller with no id only listens.
    bids: BTreeMap<u64, (Option<u128>, Outbox)>,
    /// The highest id ever bid. While its holder is away, nobody with a lower one is primary.
    highest: Option<u128>,
    streams: u64,
}

impl Arbiter {
    /// Numbers a new stream.
    pub fn admit(&mut self) -> u64 {
        self.streams += 1;
        self.streams
    }

    pub fn bid(&mut self, stream: u64, outbox: &Outbox, bid: Arbitration) -> Result<(), Status> {
        refuse_role(&bid.role.unwrap_or_default().name)?;
        let id = bid.election_id.map(u128::from);
        if id.is_some()
            && self
                .bids
                .iter()
                .any(|(other, bid)| *other != stream && bid.0 == id)
        {
            return Err(Status::invalid_argument("this election id is already used"));
        }
        let before = (self.primary(), self.highest);
        self.bids.insert(stream, (id, outbox.clone()));
        self.highest = self.highest.max(id);
        let concerns_all = before != (self.primary(), self.highest);
        self.announce(bid.device_id, |other| concerns_all || other == stream);
        Ok(())
    }

    pub fn leave(&mut self, stream: u64, device_id: u64) {
        let was_primary = self.primary() == Some(stream);
        self.bids.remove(&stream);
        self.announce(device_id, |_| was_primary);
    }

    pub fn authorise(&self, role: &str, id: Option<Uint128>) -> Result<(), Status> {
        refuse_role(role)?;
        if self.primary().is_none() || id.map(u128::from) != self.highest {
            return Err(Status::permission_denied(
                "only the primary controller may write",
            ));
        }
        Ok(())
    }

    /// Gives the primary a packet, unless there is none or it has stopped reading.
    pub fn deliver(&self, packet: Vec<u8>) -> bool {
        let outbox = self.primary().map(|stream| &self.bids[&stream].1);
        outbox.is_some_and(|outbox| outbox.try_send(Ok(packet.into())).is_ok())
    }

    pub fn primary(&self) -> Option<u64> {
        let holder = self
            .bids
            .iter()
            .find(|(_, (id, _))| id.is_some() && *id == self.highest);
        holder.map(|(stream, _)| *stream)
    }

    fn announce(&self, device_id: u64, is_told: impl Fn(u64) -> bool) {
        for (&stream, (_, outbox)) in self.bids.iter().filter(|(stream, _)| is_told(**stream)) {
            let (code, message) = match self.primary() {
                Some(primary) if primary == stream => (Code::Ok, "you are the primary"),
                Some(_) => (Code::AlreadyExists, "another controller is the primary"),
                None => (Code::NotFound, "there is no primary"),
            };
            let status = Some(rpc::Status {
                code: code as i32,
                message: message.into(),
                details: Vec::new(),
            });
            let news = Arbitration {
                device_id,
                role: None,
                election_id: self.highest.map(Uint128::from),
                status,
            };
            // A controller that has stopped reading learns the news when its writes are refused.
            let _ = outbox.try_send(Ok(news.into()));
        }
    }
}

fn refuse_role(name: &str) -> Result<(), Status> {
    match name {
        "" => Ok(()),
        _ => Err(Status::unimplemented(
            "the simulator has only the default role",
        )),
    }
}
