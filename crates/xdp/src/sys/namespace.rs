//! Finds the network namespace of a veth's other end, to look at that end's settings.

use std::fs::{self, File};
use std::os::fd::AsRawFd;

use planecrypt_net::netlink::{attribute, find, number, request};

// From the kernel's `linux/net_namespace.h`.
const ID: u16 = 1;
const FD: u16 = 3;

pub struct Namespace {
    handle: File,
    /// What to put before a command to run it there.
    pub command_prefix: String,
}

impl Namespace {
    /// The namespace that this one calls `id`, among those with a name or a process.
    pub fn find(id: u32) -> Option<Self> {
        let names = |folder| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok())
        };
        let named = names("/run/netns").map(|name| {
            (
                format!("/run/netns/{name}"),
                format!("ip netns exec {name} "),
            )
        });
        let running = names("/proc")
            .filter(|name| name.parse::<u32>().is_ok())
            .map(|pid| {
                (
                    format!("/proc/{pid}/ns/net"),
                    format!("nsenter -n -t {pid} "),
                )
            });
        named.chain(running).find_map(|(path, command_prefix)| {
            let handle = File::open(path).ok()?;
            (id_of(&handle) == Some(id)).then_some(Self {
                handle,
                command_prefix,
            })
        })
    }

    /// Runs `work` on a thread in the namespace.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Option<T> + Send) -> Option<T> {
        let entered = || {
            // SAFETY: the descriptor is open, and the call changes only this thread.
            super::check(unsafe { libc::setns(self.handle.as_raw_fd(), libc::CLONE_NEWNET) })
                .ok()?;
            work()
        };
        std::thread::scope(|scope| scope.spawn(entered).join()).ok()?
    }
}

fn id_of(namespace: &File) -> Option<u32> {
    let header = [0; 4];
    let fd = attribute(FD, &namespace.as_raw_fd().to_ne_bytes());
    let reply = request(
        libc::NETLINK_ROUTE,
        libc::RTM_GETNSID,
        &[&header[..], &fd].concat(),
    )
    .ok()?;
    number(find(reply.get(header.len()..)?, ID)?)
}
