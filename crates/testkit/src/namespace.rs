//! Network namespaces and processes that last as long as a test.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

/// A host of the test's own, removed on drop.
#[derive(Debug)]
pub struct Namespace(String);

impl Namespace {
    /// A new namespace with its loopback interface up. Where none can be made, it says that the
    /// test is skipped.
    pub fn new() -> Option<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "planecrypt-{}-{}",
            std::process::id(),
            NEXT.fetch_add(1, Ordering::Relaxed)
        );
        let made = Command::new("ip").args(["netns", "add", &name]).output();
        if !made.is_ok_and(|output| output.status.success()) {
            crate::skip("making a network namespace needs root and iproute2");
            return None;
        }
        let namespace = Self(name);
        namespace.run("ip link set lo up");
        Some(namespace)
    }

    /// The name that `ip netns` knows it by.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// A command that will run in the namespace.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &self.0]).arg(program);
        command
    }

    /// Runs a line of words in the namespace, and gives its output. It must succeed.
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let output = self
            .command(words.next().expect("a program"))
            .args(words)
            .output()
            .expect("ip runs");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        assert!(
            output.status.success(),
            "{line}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        );
        text(&output.stdout)
    }

    /// Joins two namespaces by a veth pair, and brings both ends up.
    pub fn connect(&self, interface: &str, peer: &Self, peer_interface: &str) {
        self.run(&format!(
            "ip link add {interface} type veth peer name {peer_interface} netns {}",
            peer.0
        ));
        self.run(&format!("ip link set {interface} up"));
        peer.run(&format!("ip link set {peer_interface} up"));
    }

    /// Runs `work` on a thread in the namespace. Sockets that it opens stay there.
    #[allow(unsafe_code)]
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let handle = File::open(format!("/run/netns/{}", self.0)).expect("the namespace exists");
        let entered = || {
            // SAFETY: the descriptor is open, and the call changes only this thread.
            let status = unsafe { libc::setns(handle.as_raw_fd(), libc::CLONE_NEWNET) };
            assert_eq!(status, 0);
            work()
        };
        let result = std::thread::scope(|scope| scope.spawn(entered).join());
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip")
            .args(["netns", "delete", &self.0])
            .output();
    }
}

/// A child process that is killed on drop, so that a failed test leaves none behind.
#[derive(Debug)]
pub struct Process(pub Child);

impl Process {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        )
    }

    /// Sends the process a signal, such as `libc::SIGTERM`, unless it has ended.
    #[allow(unsafe_code)]
    pub fn signal(&mut self, signal: i32) {
        if matches!(self.0.try_wait(), Ok(None)) {
            // SAFETY: the call takes no pointer, and the id is still our child's.
            unsafe { libc::kill(self.0.id() as i32, signal) };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
