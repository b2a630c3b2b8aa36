//! The simulator as a switch: network interfaces for its ports, and P4Runtime for its tables.
//!
//! `planecrypt-control` has its stable part.

mod arbiter;
mod describe;
mod device;
mod service;
mod shared;
mod tables;

use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket, Poller, Waker, inet};
use planecrypt_p4sim::limits::FRAME_BYTES;
use planecrypt_protocol::error::root_cause;
use planecrypt_protocol::proto::p4runtime::CPU_PORT;
use planecrypt_protocol::{Error, Security};
use tokio::sync::oneshot;
use tonic::transport::server::TcpIncoming;

#[doc(hidden)]
pub use self::service::{answer, batch_result};
use self::shared::Shared;

/// The poller has a bit for each port, and one for the signal to stop.
const MOST_PORTS: usize = 63;
const STOP: u64 = 1 << MOST_PORTS;
const BATCH: usize = 16;
/// The longest frame that the kernel makes of several, with its link headers.
const LONGEST_MERGED: usize = FRAME_BYTES + 128;
/// A port whose interface is congested must not stall the others.
const SEND_TIMEOUT: Duration = Duration::from_millis(50);

/// A simulated switch with no program yet. It answers P4Runtime until it is dropped.
pub struct Server {
    shared: Shared,
    ports: Vec<(u16, PacketSocket)>,
    cpu_port: u16,
    address: SocketAddr,
    control: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
}

/// What a simulated switch did with frames. The program's own drops are in its counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// The frames that arrived.
    pub received: u64,
    /// The frames that left.
    pub sent: u64,
    /// The frames that arrived while there was no program.
    pub no_program: u64,
    /// The frames on which the program ran past a limit of the simulator's.
    pub over_limit: u64,
    /// The frames for a port that has no interface.
    pub no_interface: u64,
    /// The frames that an interface, or the controller, did not take.
    pub unsent: u64,
}

impl Server {
    /// Opens the interface of each numbered port, and listens at `listen`.
    pub fn start(
        listen: SocketAddr,
        security: &Security,
        device_id: u32,
        ports: &[(u16, String)],
    ) -> Result<Self, Error> {
        security.admit(&listen.to_string(), listen.ip().is_loopback())?;
        let ports = open_ports(ports)?;
        let mut builder = tonic::transport::Server::builder();
        if let Some(tls) = security.for_server()? {
            builder = builder
                .tls_config(tls)
                .map_err(|error| Error::Request(format!("TLS: {}", root_cause(&error))))?;
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let incoming = runtime.block_on(async { TcpIncoming::bind(listen) });
        let incoming = incoming
            .map_err(|error| Error::Request(format!("cannot listen at {listen}: {error}")))?;
        let address = incoming.local_addr()?;
        let shared = Shared {
            device_id: device_id.into(),
            state: Arc::default(),
            doorbell: Arc::new(Waker::new()?),
        };
        let served = shared.clone();
        let service = tower::service_fn(move |request| service::route(served.clone(), request));
        runtime.spawn(builder.serve_with_incoming(service, incoming.with_nodelay(Some(true))));
        let (stop, stopped) = oneshot::channel();
        let thread =
            std::thread::Builder::new().spawn(move || runtime.block_on(stopped).unwrap_or(()))?;
        Ok(Self {
            shared,
            ports,
            cpu_port: CPU_PORT,
            address,
            control: Some((stop, thread)),
        })
    }

    /// Chooses the port of packet-in and packet-out, in place of 255. It must have no interface.
    pub fn set_cpu_port(&mut self, port: u16) {
        self.cpu_port = port;
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Switches frames until `stop` is readable.
    pub fn run(&self, stop: impl AsFd) -> Result<Traffic, Error> {
        let mut poller = Poller::default();
        poller.watch(&stop, STOP);
        poller.watch(&*self.shared.doorbell, 0);
        for (bit, (_, socket)) in self.ports.iter().enumerate() {
            poller.watch(socket, 1 << bit);
        }
        let (mut batch, mut traffic) = (Batch::new(BATCH, LONGEST_MERGED), Traffic::default());
        loop {
            let ready = poller.wait(None)?;
            if ready & STOP != 0 {
                return Ok(traffic);
            }
            self.shared.doorbell.reset();
            let packets = std::mem::take(&mut self.shared.lock().packets);
            for packet in packets {
                self.switch(self.cpu_port, &packet, &mut traffic);
            }
            for (bit, (port, socket)) in self.ports.iter().enumerate() {
                // A link that goes down reports that once. Its port waits for it to return.
                if ready >> bit & 1 == 1 && socket.receive(&mut batch).is_ok() {
                    for frame in as_on_a_cable(&mut batch) {
                        self.switch(*port, &frame, &mut traffic);
                    }
                }
            }
        }
    }

    fn switch(&self, port: u16, frame: &[u8], traffic: &mut Traffic) {
        traffic.received += 1;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let outcome = self.shared.lock().device.as_mut().map(|device| {
            device.switch.set_time(now.as_nanos() as u64);
            device.switch.process(port, frame)
        });
        let frames = match outcome {
            Some(Ok(outcome)) => outcome.frames,
            Some(Err(_)) => return traffic.over_limit += 1,
            None => return traffic.no_program += 1,
        };
        for frame in frames {
            match self.ports.iter().find(|(port, _)| *port == frame.port) {
                Some((_, socket)) if socket.send([&frame.bytes[..]]).into_result().is_ok() => {
                    traffic.sent += 1
                }
                Some(_) => traffic.unsent += 1,
                None if frame.port != self.cpu_port => traffic.no_interface += 1,
                None if self.shared.lock().arbiter.deliver(frame.bytes) => traffic.sent += 1,
                None => traffic.unsent += 1,
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.control.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Does what a virtual interface leaves undone: finishes checksums, and cuts merged frames. A frame
/// whose offloads cannot be done goes on as it is.
fn as_on_a_cable(batch: &mut Batch) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    for received in batch.iter_mut() {
        if inet::fit(
            received.bytes,
            received.offload,
            LONGEST_MERGED,
            &mut frames,
        )
        .is_err()
        {
            frames.push(received.bytes.to_vec());
        }
    }
    frames
}

fn open_ports(ports: &[(u16, String)]) -> Result<Vec<(u16, PacketSocket)>, Error> {
    let refuse = |cause: String| Err(Error::Request(cause));
    if ports.len() > MOST_PORTS {
        return refuse(format!("a simulated switch has at most {MOST_PORTS} ports"));
    }
    for (at, (port, name)) in ports.iter().enumerate() {
        if *port > 511 {
            return refuse(format!("there is no port {port}: ports are 0 to 511"));
        } else if ports[..at]
            .iter()
            .any(|other| other.0 == *port || other.1 == *name)
        {
            return refuse(format!("{port}={name} repeats a port or an interface"));
        }
    }
    let options = PacketOptions {
        promiscuous: true,
        offloads: true,
        send_timeout: SEND_TIMEOUT,
        ..PacketOptions::default()
    };
    let open = |(port, name): &(u16, String)| {
        Ok((
            *port,
            PacketSocket::open(&Interface::by_name(name)?, options)?,
        ))
    };
    ports.iter().map(open).collect()
}
