//! Hosts that run one end of a link each.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use planecrypt_engine::Secret;
use planecrypt_link::{State, Status};
use planecrypt_testkit::{Namespace, Process, program};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");
/// What each host's key file holds at first.
pub const SECRET: [u8; 32] = *b"a secret that no other test uses";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Udp,
    Xdp,
    Packet,
}

#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A namespace whose new interfaces send nothing of their own accord.
pub fn quiet_namespace() -> Option<Namespace> {
    let namespace = Namespace::new()?;
    set(&namespace, "ipv6/conf/default/disable_ipv6", "1");
    Some(namespace)
}

/// Sets a value under `/proc/sys/net`.
pub fn set(namespace: &Namespace, name: &str, value: &str) {
    namespace.enter(|| fs::write(format!("/proc/sys/net/{name}"), value).unwrap());
}

/// Host 1 or 2. Its sealed side is `wire`, at 192.0.2.N; its plain side is `pc0`, at 10.77.0.N.
pub struct Host {
    pub process: Option<Process>,
    pub namespace: Arc<Namespace>,
    pub number: u8,
    /// What `planecrypt` stands for in its commands.
    pub binary: &'static str,
    folder: TempDir,
    flags: String,
}

impl Host {
    pub fn new(number: u8) -> Option<Self> {
        program("ping")?;
        let host = Self {
            process: None,
            namespace: Arc::new(quiet_namespace()?),
            number,
            binary: BINARY,
            folder: tempfile::tempdir().unwrap(),
            flags: String::new(),
        };
        host.write_key(&SECRET);
        Some(host)
    }

    /// Two hosts on one wire.
    pub fn pair(carrier: Carrier) -> Option<[Self; 2]> {
        let hosts = [Self::new(1)?, Self::new(2)?];
        hosts[0].run(&format!(
            "ip link add wire numtxqueues 2 numrxqueues 2 type veth peer name wire numtxqueues 2 numrxqueues 2 netns {}",
            hosts[1].namespace.name()
        ));
        for host in &hosts {
            host.run("ip link set wire up");
            if carrier == Carrier::Udp {
                host.run(&format!(
                    "ip address add 192.0.2.{}/24 dev wire",
                    host.number
                ));
            }
        }
        Some(hosts)
    }

    /// Hosts at 198.18.N.2, whose default routes lead to a router's `sideN`, at 198.18.N.1.
    pub fn routed() -> Option<(Namespace, [Self; 2])> {
        let (router, hosts) = (quiet_namespace()?, [Self::new(1)?, Self::new(2)?]);
        set(&router, "ipv4/ip_forward", "1");
        for host in &hosts {
            let n = host.number;
            host.namespace.connect("wire", &router, &format!("side{n}"));
            router.run(&format!("ip address add 198.18.{n}.1/24 dev side{n}"));
            host.run(&format!("ip address add 198.18.{n}.2/24 dev wire"));
            host.run(&format!("ip route add default via 198.18.{n}.1"));
        }
        Some((router, hosts))
    }

    /// Two hosts whose link is up.
    pub fn linked(carrier: Carrier, flags: &str) -> Option<[Self; 2]> {
        let mut hosts = Self::pair(carrier)?;
        hosts.iter_mut().for_each(|host| {
            host.start(&format!("--tap pc0 {} {flags}", host.sealed_side(carrier)))
        });
        hosts.iter().for_each(Self::wait_up);
        Some(hosts)
    }

    pub fn sealed_side(&self, carrier: Carrier) -> String {
        match carrier {
            Carrier::Udp => format!(
                "--listen 192.0.2.{}:5188 --peer 192.0.2.{}:5188",
                self.number,
                3 - self.number
            ),
            Carrier::Xdp => "--wire wire".into(),
            Carrier::Packet => "--wire wire --socket packet".into(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write_key(&self, secret: &[u8; 32]) {
        let _ = fs::remove_file(self.path("key"));
        planecrypt_io::keyfile::create(self.path("key"), &Secret::new(secret)).unwrap();
    }

    pub fn run(&self, line: &str) -> String {
        self.namespace.run(line)
    }

    /// A line of words, to run in the host's namespace and folder.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace().map(|word| {
            if word == "planecrypt" {
                self.binary
            } else {
                word
            }
        });
        let mut command = self.namespace.command(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        command
    }

    /// Starts `link up`, and gives its TAP device an address.
    pub fn start(&mut self, flags: &str) {
        self.flags = flags.into();
        self.spawn(self.command(&format!("planecrypt link up --key key {flags}")));
        if flags.contains("--tap") {
            self.run(&format!(
                "ip address replace 10.77.0.{}/24 dev pc0",
                self.number
            ));
        }
    }

    pub fn spawn(&mut self, mut command: Command) {
        self.process = Some(Process::spawn(
            command.stderr(File::create(self.path("log")).unwrap()),
        ));
        until("the link to start", || {
            assert!(
                self.process
                    .as_mut()
                    .unwrap()
                    .0
                    .try_wait()
                    .unwrap()
                    .is_none(),
                "the link ended"
            );
            self.namespace.enter(|| Status::of("pc0").is_ok())
        });
    }

    pub fn signal(&mut self, signal: i32) {
        self.process.as_mut().unwrap().signal(signal);
    }

    pub fn process_id(&self) -> u32 {
        self.process.as_ref().unwrap().0.id()
    }

    /// What the kernel says of each of the link's threads.
    pub fn threads(&self) -> Vec<String> {
        let process = self.process_id();
        let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
        threads
            .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok())
            .collect()
    }

    /// Does `work` while none of the link's threads can run.
    pub fn paused(&mut self, work: impl FnOnce()) {
        self.signal(libc::SIGSTOP);
        until("every thread to stop", || {
            self.threads().iter().all(|it| it.contains("(stopped)"))
        });
        work();
        self.signal(libc::SIGCONT);
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let (mut process, mut status) = (self.process.take().unwrap(), None);
        until("the link to end", || {
            status = process.0.try_wait().unwrap();
            status.is_some()
        });
        status.unwrap()
    }

    pub fn kill_and_restart(&mut self) {
        self.signal(libc::SIGKILL);
        // As in a shell, the new process does not wait for the old one to finish dying.
        let _dying = self.process.take();
        self.restart();
    }

    /// Starts `link up` with the flags that it had.
    pub fn restart(&mut self) {
        self.start(&self.flags.clone());
    }

    pub fn status(&self) -> Status {
        self.namespace.enter(|| Status::of("pc0")).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_problem(&self, words: &str) {
        until(words, || {
            self.status()
                .problem
                .is_some_and(|text| text.contains(words))
        });
    }

    pub fn wait_up(&self) {
        until("the link to come up", || self.status().state == State::Up);
    }

    pub fn ping_peer(&self) {
        ping(&self.namespace, &format!("10.77.0.{}", 3 - self.number));
    }
}

/// Pings until there is an answer.
pub fn ping(from: &Namespace, arguments: &str) {
    until("an echo", || {
        let output = from
            .command("ping")
            .args(["-c1", "-W1"])
            .args(arguments.split(' '))
            .output();
        output.unwrap().status.success()
    });
}

impl Drop for Host {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("host {}:\n{}", self.number, self.log());
            if let Some(Process(child)) = &mut self.process
                && child.try_wait().is_ok_and(|ended| ended.is_none())
            {
                eprintln!("{:?}", self.namespace.enter(|| Status::of("pc0")));
            }
        }
    }
}
