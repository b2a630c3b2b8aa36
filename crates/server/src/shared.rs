//! What the control plane and the ports share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use planecrypt_net::Waker;

use crate::arbiter::Arbiter;
use crate::device::Device;

#[derive(Default)]
pub struct State {
    pub arbiter: Arbiter,
    pub device: Option<Device>,
    /// What the primary controller has sent in by the CPU port.
    pub packets: Vec<Vec<u8>>,
}

#[derive(Clone)]
pub struct Shared {
    pub device_id: u64,
    pub state: Arc<Mutex<State>>,
    /// Rung for each of its packets.
    pub doorbell: Arc<Waker>,
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
