//! A folder and a network namespace, with a switch whose ports `sN` are cabled to `hN`.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use planecrypt_net::{Interface, PacketOptions, PacketSocket};
use planecrypt_testkit::{Namespace, Process, bytes, program, rng, share_builds};
use serde_json::Value;

use crate::captures;

pub const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");
/// On the namespace's own loopback interface.
pub const ADDRESS: &str = "127.0.0.1:9559";
pub const PATIENCE: Duration = Duration::from_secs(120);
/// The arguments of `play` and `self-test` for a program that sends all to port 1.
pub const CABLES: &str = "--send h0 --receive h1 --patience 60s";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Simulator,
    Bmv2,
}

/// Makes a module with a test for each kind of switch, from a function that takes a [`Lab`].
macro_rules! on_both {
    ($($test:ident),*) => {$(
        mod $test {
            use crate::lab::{Kind, Lab};

            #[test]
            fn simulator() {
                if let Some(lab) = Lab::new(Kind::Simulator) {
                    super::$test(lab);
                }
            }

            #[test]
            fn bmv2() {
                if let Some(lab) = Lab::new(Kind::Bmv2) {
                    super::$test(lab);
                }
            }
        }
    )*};
}
pub(crate) use on_both;

pub struct Lab {
    pub kind: Kind,
    pub host: Namespace,
    folder: tempfile::TempDir,
}

impl Lab {
    pub fn new(kind: Kind) -> Option<Self> {
        if kind == Kind::Bmv2 {
            program("simple_switch_grpc").and_then(|_| program("p4c-bm2-ss"))?;
        }
        let host = Namespace::new()?;
        // Otherwise the kernel sends frames of its own.
        host.enter(|| fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1").ok());
        for port in 0..3 {
            host.connect(&format!("h{port}"), &host, &format!("s{port}"));
        }
        Some(Self {
            kind,
            host,
            folder: tempfile::tempdir().unwrap(),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = self.host.command(program);
        command
            .args(line.split_whitespace())
            .current_dir(&self.folder)
            .env("PLANECRYPT_FLEET_DIR", "fleet");
        command
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process::spawn(self.command(BINARY, line).stdout(Stdio::null()))
    }

    /// Starts a switch with no program.
    pub fn start(&self) -> Process {
        let ports = "-i 0@s0 -i 1@s1 -i 2@s2";
        self.listening(match self.kind {
            Kind::Simulator => self.spawn(&format!("switch simulate {ports}")),
            Kind::Bmv2 => {
                let line = format!("--no-p4 {ports} -- --grpc-server-addr {ADDRESS}");
                Process::spawn(
                    self.command("simple_switch_grpc", &line)
                        .stdout(Stdio::null()),
                )
            }
        })
    }

    pub fn listening(&self, switch: Process) -> Process {
        wait_until("the switch listens", || {
            self.host.enter(|| TcpStream::connect(ADDRESS).is_ok())
        });
        switch
    }

    /// A socket that sends by an interface, and gets all that arrives there.
    pub fn socket(&self, interface: &str) -> PacketSocket {
        let options = PacketOptions {
            promiscuous: true,
            ..PacketOptions::default()
        };
        self.host
            .enter(|| PacketSocket::open(&Interface::by_name(interface).unwrap(), options).unwrap())
    }

    /// Generates a program in `out`, and loads it.
    pub fn load(&self, program: &str, target: &str) {
        self.succeeds(&format!("p4 generate {program} --target {target} -o out"));
        if self.kind == Kind::Bmv2 {
            share_builds(env!("CARGO_TARGET_TMPDIR"), &self.path("out"));
        }
        self.succeeds(&format!("switch load out --p4runtime {ADDRESS}"));
    }

    /// The exit status, standard output and standard error.
    pub fn run(&self, line: &str) -> (Option<i32>, String, String) {
        let output = self.command(BINARY, line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        (output.status.code(), stdout, stderr)
    }

    #[track_caller]
    pub fn exits(&self, wanted: i32, line: &str) -> String {
        let (code, stdout, stderr) = self.run(line);
        assert_eq!(code, Some(wanted), "{line}: {stdout}{stderr}");
        if wanted == 2 { stderr } else { stdout }
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) -> String {
        let stderr = self.exits(2, line);
        assert!(stderr.contains(cause), "{line}: {stderr}");
        stderr
    }

    /// The status of the switch that runs `out`, or null while it has none.
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.run("switch status out --json").1).unwrap_or_default()
    }

    /// Plays a capture whose frames must all be dropped, for `reason`.
    #[track_caller]
    pub fn drops(&self, capture: &str, reason: &str) {
        let count = || self.status()["drops"][reason].as_u64().unwrap();
        let wanted = count() + self.frames(capture).len() as u64;
        self.exits(
            1,
            &format!("switch play out --send h0 --receive h1 --patience 50ms {capture} leaked"),
        );
        wait_until(reason, || count() == wanted);
        assert!(self.frames("leaked").is_empty());
    }

    /// Writes a capture with a frame of each length.
    pub fn capture(&self, name: &str, lengths: &[usize]) {
        let mut random = rng(1);
        self.write_frames(
            name,
            lengths.iter().map(|&length| bytes(&mut random, length)),
        );
    }

    pub fn write_frames(&self, name: &str, frames: impl IntoIterator<Item = Vec<u8>>) {
        captures::write(&self.path(name), frames);
    }

    pub fn frames(&self, name: &str) -> Vec<Vec<u8>> {
        captures::read(&self.path(name))
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "waited in vain for: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
