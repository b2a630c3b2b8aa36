//! Fitting the handshake to its data plane, and handing keys over to that.

use std::time::Instant;

use planecrypt_engine::{SealKey, Sealer};
use planecrypt_primitives::{Kernel, Key};
use planecrypt_wire::sealed::{self, suite_number};

use super::Control;
use crate::error::{Error, misconfigured};
use crate::link::lock;
use crate::plane::Failure;
use crate::session::{Lease, MAX_SESSIONS, Means};

impl Control<'_> {
    /// Empties the data plane, and learns what it can do.
    pub(super) fn prepare(&mut self, now: Instant) -> Result<(), Failure> {
        let link = self.link;
        link.plane().reset()?;
        let abilities = link.plane().abilities();
        let (suites, named) = (&abilities.suites, link.plan.suite);
        let Some(&suite) = suites.iter().find(|&&it| named.unwrap_or(it) == it) else {
            let names: Vec<_> = suites.iter().map(|suite| suite.name()).collect();
            return Err(misconfigured!(
                "this data plane has only {}: leave --suite out, or name one that it has",
                names.join(", ")
            )
            .into());
        };
        let others = suites.iter().filter(|&&it| named.is_none() && it != suite);
        self.has_own_stream = abilities.hands_over_long_frames;
        let means = Means {
            other_suites: others.copied().map(suite_number).collect(),
            has_one_suite: suites.len() == 1,
            key_ids: abilities.key_ids,
            max_keys: abilities.max_keys.min(MAX_SESSIONS),
            admits_streams: abilities.admits_streams,
            drawn_streams: abilities.drawn_streams + usize::from(self.has_own_stream),
            passes_ecn: abilities.passes_ecn,
        };
        self.drawn_streams = abilities.drawn_streams;
        self.machine.set_means(suite_number(suite), means);
        let mut health = lock(&link.health);
        health.suite = Some(suite);
        health.kinds = (abilities.engine, abilities.carrier);
        drop(health);
        self.survey(now)?;
        self.is_prepared = true;
        lock(&link.health).problem = None;
        if !std::mem::replace(&mut self.is_announced, true) {
            let place = abilities.place;
            (self.log)(&format!(
                "sealing with {suite} on {place}; waiting for the peer"
            ));
        }
        Ok(())
    }

    pub(super) fn receive_under(
        &mut self,
        id: u16,
        key: &Key,
        lease: &Lease,
    ) -> Result<(), Failure> {
        let key = self.logged(id, key, lease)?;
        (self.link.plane()).receive_under(&key, &lease.streams, lease.until)
    }

    pub(super) fn send_under(
        &mut self,
        now: Instant,
        id: u16,
        key: &Key,
        mut lease: Lease,
    ) -> Result<(), Failure> {
        let key = self.logged(id, key, &lease)?;
        let own = (self.has_own_stream).then(|| lease.streams.remove(self.drawn_streams));
        if !(self.link.plane()).send_under(&key, &lease.streams, lease.until)? {
            self.machine.rekey();
            return Ok(());
        }
        let mut health = lock(&self.link.health);
        health.handshakes += 1;
        health.key_since = Some(now);
        let is_new = health.suite.replace(key.suite) != Some(key.suite);
        drop(health);
        if is_new {
            (self.log)(&format!("sealing with {}, as the peer does", key.suite));
        }
        let sealer = |stream| Box::new(Sealer::in_stream(Kernel::best(), key, stream));
        self.long_frames.sealer = own.map(sealer);
        Ok(())
    }

    /// Forgets what the control thread has of the send key.
    pub(super) fn drop_send_key(&mut self) {
        self.long_frames.sealer = None;
        lock(&self.link.health).key_since = None;
    }

    fn logged(&mut self, id: u16, key: &Key, lease: &Lease) -> Result<SealKey, Error> {
        let key = SealKey {
            suite: sealed::suite(lease.suite).ok_or(Error::Handshake("no such suite".into()))?,
            id,
            key: key.clone(),
        };
        if let Some(Err(error)) = self.key_log.as_mut().map(|key_log| key_log.append(&key)) {
            (self.log)(&format!("no more keys will be logged: {error}"));
            self.key_log = None;
        }
        Ok(key)
    }
}
