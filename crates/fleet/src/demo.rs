//! A controller, a verifier and simulated provers in one process, with no need for privilege.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use planecrypt_engine::attest::Mode;

use crate::prover::Simulation;
use crate::store::{Location, Search, Store};
use crate::{
    Controller, DEFAULT_HINT_RATE, DEFAULT_VERIFIER, Link, MemoryPort, Policy, State, Stop,
    TableSource, VerifierNode,
};

/// What the store says after one round.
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

    let ([controller_port, uplink], [downlink, device_port]) =
        (MemoryPort::pair(), MemoryPort::pair());
    let source = TableSource::store(Store::open(&location)?, DEFAULT_VERIFIER);
    let verifier = VerifierNode::new(source, DEFAULT_HINT_RATE)?;
    let policy = Policy {
        retries: 2,
        ..Policy::default()
    };
    let port = Arc::new(controller_port);
    let controller = Controller::new(
        Store::open(&location)?,
        DEFAULT_VERIFIER,
        port,
        Link::Verifier,
        policy,
    )?;
    store.order(None, None)?;

    let (stop, mut elapsed) = (&Stop::default(), None);
    let (ready, provers_ready) = mpsc::channel();
    let round = |elapsed: &mut Option<Duration>, provers_ready: mpsc::Receiver<()>| {
        provers_ready.recv()?;
        let start = Instant::now();
        *elapsed = { controller }.next_round(stop)?.map(|_| start.elapsed());
        Ok(())
    };
    stop.run_all(vec![
        Box::new(|| verifier.run(&uplink, &downlink, stop)),
        Box::new(move || {
            simulation.run(mode, &device_port, stop, || {
                ready.send(()).unwrap_or_default()
            })
        }),
        Box::new(|| round(&mut elapsed, provers_ready)),
    ])?;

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
        elapsed: elapsed.context("no round ran")?,
    })
}
