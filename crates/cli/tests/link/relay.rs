//! A third host between the two ends. It passes everything on, except that it keeps the sealed
//! frames from host 1 for the test to deliver as it likes.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use planecrypt_net::{Batch, Envelope, Poller, UdpSocket, Waker};
use planecrypt_testkit::Namespace;
use planecrypt_wire::{ethernet, link};

use crate::rig::{Carrier, Host, PATIENCE, quiet_namespace, until};
use crate::traffic::Probe;

enum Port {
    Wire(Probe),
    Udp(UdpSocket, SocketAddr),
}

struct Shared {
    ports: [Port; 2],
    /// Where the sealed header starts in what a port carries.
    offset: usize,
    /// Every control message so far, and the port that it was bound for.
    control: Mutex<Vec<(usize, Vec<u8>)>>,
    stop: Waker,
}

pub struct Relay {
    shared: Arc<Shared>,
    kept: Receiver<Vec<u8>>,
    thread: Option<JoinHandle<()>>,
    /// The thread sends into all three, so they outlive it, whenever the hosts are dropped.
    _namespaces: [Arc<Namespace>; 3],
}

impl Relay {
    /// Two hosts whose link is up through a relay.
    pub fn between_hosts(carrier: Carrier, flags: &str) -> Option<(Self, [Host; 2])> {
        let (mut hosts, namespace) = ([Host::new(1)?, Host::new(2)?], quiet_namespace()?);
        let ports = hosts.each_mut().map(|host| {
            let (n, side) = (host.number, format!("side{}", host.number));
            host.namespace.connect("wire", &namespace, &side);
            if carrier != Carrier::Udp {
                host.start(&format!("--tap pc0 {} {flags}", host.sealed_side(carrier)));
                return Port::Wire(Probe::on(&namespace, &side));
            }
            host.run(&format!("ip address add 198.18.{n}.2/24 dev wire"));
            namespace.run(&format!("ip address add 198.18.{n}.1/24 dev {side}"));
            let [near, far] = [1, 2].map(|last| SocketAddr::from(([198, 18, n, last], 5188)));
            host.start(&format!("--tap pc0 --listen {far} --peer {near} {flags}"));
            Port::Udp(
                namespace
                    .enter(|| UdpSocket::bind_group(near, 1, 0, PATIENCE))
                    .unwrap()
                    .remove(0),
                far,
            )
        });
        let offset = if carrier == Carrier::Udp {
            0
        } else {
            ethernet::HEADER_LEN
        };
        let shared = Arc::new(Shared {
            ports,
            offset,
            control: Mutex::default(),
            stop: Waker::new().unwrap(),
        });
        let ((keep, kept), theirs) = (channel(), Arc::clone(&shared));
        let thread = Some(std::thread::spawn(move || theirs.pass_on(&keep)));
        let relay = Self {
            shared,
            kept,
            thread,
            _namespaces: [
                &hosts[0].namespace,
                &hosts[1].namespace,
                &Arc::new(namespace),
            ]
            .map(Arc::clone),
        };
        relay.wait_for_keys(&hosts);
        Some((relay, hosts))
    }

    /// Waits until the link is up and its last handshake is over.
    pub fn wait_for_keys(&self, hosts: &[Host; 2]) {
        hosts.iter().for_each(Host::wait_up);
        until("the handshake to end", || {
            let messages = self.control_messages();
            let wants_answer = [0, 1].map(|side| {
                let (_, last) = messages.iter().rfind(|(to, _)| *to == side)?;
                match link::Message::parse(&last[self.offset()..])? {
                    link::Message::Keepalive { answer, .. } => Some(answer),
                    _ => None,
                }
            });
            matches!(wants_answer, [Some(one), Some(other)] if !(one && other))
        });
    }

    pub fn offset(&self) -> usize {
        self.shared.offset
    }

    /// The next sealed frames from host 1.
    pub fn take(&self, count: usize) -> Vec<Vec<u8>> {
        (0..count)
            .map(|_| self.kept.recv_timeout(PATIENCE).unwrap())
            .collect()
    }

    /// Sends to host 1 (`side` 0) or host 2.
    pub fn send(&self, side: usize, frames: &[Vec<u8>]) {
        self.shared.send(side, frames.iter().map(Vec::as_slice));
    }

    /// Sends a datagram with this traffic class.
    pub fn send_marked(&self, side: usize, class: u8, datagram: &[u8]) {
        let Port::Udp(socket, to) = &self.shared.ports[side] else {
            panic!("only UDP has a traffic class");
        };
        let sent = socket.send_in(Envelope::new(None, class), *to, [datagram]);
        sent.into_result().unwrap();
    }

    pub fn control_messages(&self) -> Vec<(usize, Vec<u8>)> {
        self.shared.control.lock().unwrap().clone()
    }
}

impl Shared {
    fn send<'a>(&self, side: usize, frames: impl IntoIterator<Item = &'a [u8]>) {
        match &self.ports[side] {
            Port::Wire(probe) => probe.send(frames),
            Port::Udp(socket, to) => socket.send(*to, frames).into_result().unwrap(),
        }
    }

    fn pass_on(&self, keep: &Sender<Vec<u8>>) {
        let (mut poller, mut batch) = (Poller::default(), Batch::new(16, 65_535));
        poller.watch(&self.stop, 1);
        for port in &self.ports {
            match port {
                Port::Wire(probe) => poller.watch(&probe.0, 0),
                Port::Udp(socket, _) => poller.watch(socket, 0),
            }
        }
        while poller.wait(None).unwrap() == 0 {
            for (side, port) in self.ports.iter().enumerate() {
                match port {
                    Port::Wire(probe) => probe.0.receive(&mut batch).unwrap(),
                    Port::Udp(socket, _) => socket.receive(&mut batch).unwrap(),
                };
                for frame in batch.frames() {
                    if link::is_control(&frame[self.offset..]) {
                        self.control
                            .lock()
                            .unwrap()
                            .push((1 - side, frame.to_vec()));
                    } else if side == 0 {
                        keep.send(frame.to_vec()).unwrap();
                        continue;
                    }
                    self.send(1 - side, [frame]);
                }
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.stop.wake();
        let ended = self.thread.take().map(JoinHandle::join);
        assert!(std::thread::panicking() || matches!(ended, Some(Ok(()))));
    }
}
