//! A controller, a verifier and simulated provers in one process, with no need for privilege.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use planecrypt_engine::attest::{Mode, Side};
use planecrypt_wire::attest::Mac;

use crate::prover::{Provers, Simulation, request_in};
use crate::stop::lock;
use crate::store::{Location, Search, Store};
use crate::{
    Controller, DEFAULT_VERIFIER, Link, Policy, Port, State, Stop, TableSource, VerifierNode,
};

/// A verifier with devices behind it. They answer before a request's sender goes on, so no load on
/// the machine makes one late.
struct Network {
    verifier: VerifierNode,
    simulation: Simulation,
    provers: Provers,
    reports: Mutex<Vec<Vec<u8>>>,
}

fn borrowed(frames: &mut [impl AsMut<[u8]>]) -> Vec<&mut [u8]> {
    frames.iter_mut().map(AsMut::as_mut).collect()
}

impl Port for Network {
    fn mac(&self) -> Mac {
        [2, 0, 0, 0, 0, 1]
    }

    fn send(&self, frames: &mut dyn Iterator<Item = &[u8]>) {
        let mut frames: Vec<_> = frames.map(<[u8]>::to_vec).collect();
        let mut replies: Vec<_> = self
            .verifier
            .filter(Side::Controller, &mut borrowed(&mut frames))
            .filter_map(request_in)
            .flat_map(|(request, asker)| {
                self.provers
                    .answers(self.simulation.asked(&request), request, asker)
            })
            .collect();
        let mut replies = borrowed(&mut replies);
        let reports = self.verifier.filter(Side::Devices, &mut replies);
        lock(&self.reports).extend(reports.map(<[u8]>::to_vec));
    }

    fn receive(&self, timeout: Duration, handle: &mut dyn FnMut(&mut [&mut [u8]])) -> Result<()> {
        let mut reports = std::mem::take(&mut *lock(&self.reports));
        if reports.is_empty() {
            std::thread::sleep(timeout);
        } else {
            handle(&mut borrowed(&mut reports));
        }
        Ok(())
    }
}

/// What the store says after one round.
#[non_exhaustive]
pub struct Findings {
    /// How many devices are trusted.
    pub trusted: i64,
    /// The names of the failed ones.
    pub failed: Vec<String>,
    /// The names of the silent ones.
    pub silent: Vec<String>,
    /// How long the round took, with its retries.
    pub elapsed: Duration,
}

/// Enrols the simulated devices in a temporary store, and runs one round.
pub fn attest(simulation: &Simulation, mode: Mode) -> Result<Findings> {
    let dir = tempfile::tempdir()?;
    let location = Location::sqlite(dir.path());
    let mut store = Store::create(&location, mode)?;
    store.add(simulation.devices(DEFAULT_VERIFIER), Duration::ZERO, |_| {
        Ok(())
    })?;

    let source = TableSource::store(Store::open(&location)?, DEFAULT_VERIFIER);
    let network = Arc::new(Network {
        verifier: VerifierNode::new(source, u32::MAX)?,
        simulation: simulation.clone(),
        provers: simulation.provers(mode),
        reports: Mutex::default(),
    });
    let policy = Policy {
        patience: Duration::from_millis(100),
        ..Policy::default()
    };
    store.order(None, None)?;
    let own = Store::open(&location)?;
    let mut controller = Controller::new(own, DEFAULT_VERIFIER, network, Link::Verifier, policy)?;
    let start = Instant::now();
    controller.next_round(&Stop::default())?;
    let elapsed = start.elapsed();

    let mut names = |state| {
        let search = Search {
            state: Some(state),
            limit: u32::MAX,
            ..Search::default()
        };
        anyhow::Ok(
            store
                .search(&search)?
                .into_iter()
                .map(|device| device.name)
                .collect(),
        )
    };
    Ok(Findings {
        failed: names(State::Failed)?,
        silent: names(State::Silent)?,
        trusted: store.summary()?.devices.trusted,
        elapsed,
    })
}
