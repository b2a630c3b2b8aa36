use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::process::Stdio;
use std::time::Duration;

use planecrypt_testkit::{Namespace, Process, bytes, program, rng};
use serde_json::{Value, json};

use super::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// Two hosts, 10.0.0.1 and 10.0.0.2, with only a third between them. Its ports face them.
struct Path {
    sender: Namespace,
    middle: Namespace,
    receiver: Namespace,
}

impl Path {
    fn new(io: &str) -> Option<Self> {
        let (sender, middle, receiver) = (Namespace::new()?, Namespace::new()?, Namespace::new()?);
        for (host, port, number) in [(&sender, "a", 1), (&receiver, "b", 2)] {
            host.connect("eth0", &middle, &format!("to-{port}"));
            host.run(&format!("ip address add 10.0.0.{number}/24 dev eth0"));
            if io == "xdp" {
                program("ethtool")?;
                host.run("ethtool -K eth0 tx off");
            }
        }
        Some(Self {
            sender,
            middle,
            receiver,
        })
    }

    fn start(&self, options: &str) -> Process {
        self.run(&format!(
            "--from to-a --to to-b --flow dport=6000 {options}"
        ))
    }

    fn run(&self, options: &str) -> Process {
        let line = format!("digest --json {options}");
        let mut command = self.middle.command(BINARY);
        command
            .args(line.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = Process::spawn(&mut command);
        let mut line = String::new();
        BufReader::new(process.0.stderr.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert!(line.contains("forwarding"), "{line}");
        process
    }

    fn sockets(&self) -> (UdpSocket, UdpSocket) {
        let sender = self
            .sender
            .enter(|| UdpSocket::bind("10.0.0.1:5000").unwrap());
        let receiver = self
            .receiver
            .enter(|| UdpSocket::bind("10.0.0.2:6000").unwrap());
        sender.connect("10.0.0.2:6000").unwrap();
        // A datagram that waits for ARP can be overtaken. After this one, none has to wait.
        receiver.send_to(b"hello", "10.0.0.1:5000").unwrap();
        assert_eq!(receive(&sender), b"hello");
        (sender, receiver)
    }
}

fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = [0; 2000];
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let len = socket.recv(&mut buffer).unwrap();
    buffer[..len].to_vec()
}

fn stop(mut process: Process, code: i32) -> Value {
    process.signal(libc::SIGTERM);
    let summary = serde_json::from_reader(process.0.stdout.take().unwrap()).unwrap();
    assert_eq!(process.0.wait().unwrap().code(), Some(code));
    summary
}

/// The receiver's kernel delivers only datagrams whose lengths and checksums are right.
#[test]
fn real_hosts_talk_through_a_writer() {
    for io in ["packet", "xdp"] {
        let Some(path) = Path::new(io) else { return };
        let process = path.start(&format!("--io {io}"));
        let (sender, receiver) = path.sockets();
        sender.send(&[0; 1441]).unwrap();
        sender.send(b"abc").unwrap();
        assert_eq!(receive(&receiver), abc_with_trailer());
        sender.send(&[7; 1440]).unwrap();
        assert_eq!(receive(&receiver).len(), 1472);
        receiver.send_to(b"reply", "10.0.0.1:5000").unwrap();
        assert_eq!(receive(&sender), b"reply");
        let summary = stop(process, 0);
        assert_eq!(summary["frames_digested"], 2);
        assert_eq!(summary["drops"], json!({"too_long": 1}));
    }
}

#[test]
fn a_checker_lets_only_right_datagrams_through() {
    for io in ["packet", "xdp"] {
        let Some(path) = Path::new(io) else { return };
        let process = path.start(&format!("--check --io {io}"));
        let (sender, receiver) = path.sockets();
        for payload in [&[1; 35][..], b"short", &abc_with_trailer()] {
            sender.send(payload).unwrap();
        }
        assert_eq!(receive(&receiver), b"abc");
        assert_eq!(
            stop(process, 1)["drops"],
            json!({"bad_digest": 1, "too_short": 1})
        );
    }
}

#[test]
fn offloaded_tcp_passes() {
    let Some(path) = Path::new("packet") else {
        return;
    };
    let _process = path.start("--check");
    let listener = path
        .receiver
        .enter(|| TcpListener::bind("10.0.0.2:6000").unwrap());
    let address = listener.local_addr().unwrap();
    let mut stream = path
        .sender
        .enter(|| TcpStream::connect_timeout(&address, PATIENCE).unwrap());
    let (sent, mut received) = (bytes(&mut rng(1), 1 << 20), Vec::new());
    std::thread::scope(|scope| {
        let sent = &sent;
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        scope.spawn(move || stream.write_all(sent).unwrap());
        let (mut stream, _) = listener.accept().unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.read_to_end(&mut received).unwrap();
    });
    assert!(sent == received);
}

#[test]
fn two_commands_take_one_direction_each() {
    for io in ["packet", "xdp"] {
        let Some(path) = Path::new(io) else { return };
        let options = format!("--one-way --io {io}");
        let _writer = path.start(&options);
        let _checker = path.run(&format!(
            "--from to-b --to to-a --flow sport=6001 --check {options}"
        ));
        let (sender, receiver) = path.sockets();
        sender.send(b"abc").unwrap();
        assert_eq!(receive(&receiver), abc_with_trailer());
    }
}

#[test]
fn it_ends_when_an_interface_goes() {
    for (io, interface) in [("packet", "to-a"), ("xdp", "to-b")] {
        let Some(path) = Path::new(io) else { return };
        let mut process = path.start(&format!("--io {io}"));
        path.middle.run(&format!("ip link delete {interface}"));
        let stderr = process.0.stderr.take().unwrap();
        assert!(planecrypt_net::wait_readable(&stderr, Some(PATIENCE)).unwrap());
        let message = std::io::read_to_string(stderr).unwrap();
        assert!(
            message.contains(&format!("{interface} has gone")),
            "{message}"
        );
        assert_eq!(process.0.wait().unwrap().code(), Some(2));
    }
}
