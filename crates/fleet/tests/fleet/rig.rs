//! A controller whose port leads to a script, so that any network is a closure.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_fleet::store::{Location, NewDevice, Store};
use planecrypt_fleet::{
    Controller, DEFAULT_VERIFIER, Hex, Link, Measurement, Policy, Port, State, Stop,
};
use planecrypt_wire::attest::{Challenge, Mac, OP, Op, Reply, Request};

pub const OLD: Measurement = Hex([1; 32]);
pub const NEW: Measurement = Hex([2; 32]);
pub const BAD: Measurement = Hex([3; 32]);
pub const HOUR: Duration = Duration::from_secs(3600);

/// Device `n` is named `dn`, and its id and key are all bytes `n`.
pub fn device(n: u8) -> NewDevice {
    NewDevice {
        id: Some(Hex([n; 16])),
        name: format!("d{n}"),
        verifier: DEFAULT_VERIFIER.into(),
        mac: Some([n; 6]),
        measurement: OLD,
        key: Some(Hex([n; 32]).into()),
        line: None,
    }
}

/// A report of device `n`'s proof, which says that it is right whether or not it is.
pub fn report(n: u8, runs: Measurement, challenge: Challenge) -> Vec<u8> {
    let proof = Credential::new(Mode::Bound, &[n; 32], &[n; 16], &runs.0).prove(challenge);
    with_op(
        Op::Verified,
        Reply::frame([0; 6], [n; 6], challenge, &[n; 16], &proof).to_vec(),
    )
}

pub fn with_op(op: Op, mut frame: Vec<u8>) -> Vec<u8> {
    frame[OP] = op as u8;
    frame
}

/// A network of honest devices that run these measurements.
pub fn honest(devices: &[(u8, Measurement)]) -> impl FnMut(Request) -> Vec<Vec<u8>> + Send + use<> {
    let devices = devices.to_vec();
    move |request| {
        let asked = devices
            .iter()
            .filter(|(n, _)| request.target.is_none_or(|id| id == [*n; 16]));
        asked
            .map(|&(n, runs)| report(n, runs, request.challenge))
            .collect()
    }
}

struct Script<F>(Mutex<(F, Vec<Vec<u8>>, Vec<Request>)>);

impl<F: FnMut(Request) -> Vec<Vec<u8>> + Send> Port for Script<F> {
    fn mac(&self) -> Mac {
        [0; 6]
    }

    fn send(&self, frames: &mut dyn Iterator<Item = &[u8]>) {
        let (network, queue, requests) = &mut *self.0.lock().unwrap();
        for frame in frames {
            assert_eq!(Op::of(frame), Ok(Op::Start));
            let request = Request::parse(frame).unwrap();
            requests.push(request);
            queue.extend(network(request));
        }
    }

    fn receive(
        &self,
        timeout: Duration,
        handle: &mut dyn FnMut(&mut [&mut [u8]]),
    ) -> anyhow::Result<()> {
        let mut frames = std::mem::take(&mut self.0.lock().unwrap().1);
        if frames.is_empty() {
            std::thread::sleep(timeout);
        } else {
            handle(&mut frames.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>());
        }
        Ok(())
    }

    fn lost(&self) -> u64 {
        0
    }
}

pub struct Rig {
    pub location: Location,
    pub store: Store,
    pub policy: Policy,
    pub verifier: &'static str,
}

impl Rig {
    /// A new fleet of devices 1 to 4.
    pub fn new(location: Location) -> Self {
        let mut store = Store::create(&location, Mode::Bound).unwrap();
        store
            .add((1..=4).map(|n| Ok(device(n))), HOUR, |_| Ok(()))
            .unwrap();
        let policy = Policy {
            patience: Duration::from_millis(5),
            trust_for: HOUR,
            ..Policy::default()
        };
        Self {
            location,
            store,
            policy,
            verifier: DEFAULT_VERIFIER,
        }
    }

    pub fn open(&self) -> Store {
        Store::open(&self.location).unwrap()
    }

    /// Runs a round with a newly started controller, and gives the requests that it sent.
    pub fn round(
        &mut self,
        device: Option<&str>,
        network: impl FnMut(Request) -> Vec<Vec<u8>> + Send + 'static,
    ) -> Vec<Request> {
        self.store.order(device, Some(self.verifier)).unwrap();
        let port = Arc::new(Script(Mutex::new((network, Vec::new(), Vec::new()))));
        let controller = Controller::new(
            self.open(),
            self.verifier,
            port.clone(),
            Link::Verifier,
            self.policy.clone(),
        );
        controller
            .unwrap()
            .next_round(&Stop::default())
            .unwrap()
            .expect("an order was waiting");
        std::mem::take(&mut port.0.lock().unwrap().2)
    }

    pub fn states(&mut self) -> [State; 4] {
        [1, 2, 3, 4].map(|n| self.store.device(&format!("d{n}")).unwrap().state)
    }

    /// The causes of a device's changes of state, oldest first.
    pub fn causes(&mut self, name: &str) -> Vec<String> {
        let device = self.store.device(name).unwrap();
        self.store
            .history(Some(&device), 100)
            .unwrap()
            .into_iter()
            .rev()
            .map(|event| event.cause)
            .collect()
    }
}

/// Waits for something that another thread or process is about to do.
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "timed out waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}
