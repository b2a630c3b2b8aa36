//! A network interface's properties.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use crate::error::{Doing, Error};
use crate::netlink::{attribute, find, get_link, link_header, number, text};
use crate::sys::{self, Plain, check};

/// A network interface, as it was when it was looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// Its name.
    pub name: String,
    /// Its index.
    pub index: u32,
    /// Its Ethernet address: zero if it has none.
    pub mac: [u8; 6],
    /// The longest payload of a frame.
    pub mtu: usize,
    /// Whether its frames start with an Ethernet header.
    pub ethernet: bool,
    /// Whether it has been set up.
    pub up: bool,
    /// Whether it has a carrier.
    pub carrier: bool,
    /// The index of the bridge or bond that it belongs to.
    pub master: Option<u32>,
    /// The frames that it dropped instead of sending.
    pub transmit_drops: u64,
}

impl Interface {
    /// Looks an interface up.
    pub fn by_name(name: &str) -> Result<Self, Error> {
        Request::new(name)?;
        let wanted = attribute(libc::IFLA_IFNAME, &[name.as_bytes(), b"\0"].concat());
        Self::look_up(&[link_header(0), wanted].concat(), name)
    }

    /// Looks the same interface up again. [`Error::NoInterface`] means that it has gone.
    pub fn refreshed(&self) -> Result<Self, Error> {
        Self::look_up(&link_header(self.index), &self.name)
    }

    /// The names of all the interfaces in this thread's namespace.
    pub fn names() -> io::Result<Vec<String>> {
        let table = std::fs::read("/proc/thread-self/net/dev")?;
        let name = |line: &str| Some(line.split_once(':')?.0.trim().to_owned());
        Ok(String::from_utf8_lossy(&table)
            .lines()
            .filter_map(name)
            .collect())
    }

    fn look_up(request: &[u8], name: &str) -> Result<Self, Error> {
        /// The place of `tx_dropped` in `struct rtnl_link_stats64`.
        const TRANSMIT_DROPS: usize = 7;

        let (link, attributes) = match get_link(request) {
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => {
                return Err(Error::NoInterface(name.into()));
            }
            other => other.doing(format!("look up {name}"))?,
        };
        let value = |kind| find(&attributes, kind).unwrap_or_default();
        Ok(Self {
            name: text(value(libc::IFLA_IFNAME)),
            index: link.ifi_index as u32,
            mac: value(libc::IFLA_ADDRESS).try_into().unwrap_or_default(),
            mtu: number(value(libc::IFLA_MTU)).unwrap_or_default() as usize,
            ethernet: matches!(link.ifi_type, libc::ARPHRD_ETHER | libc::ARPHRD_LOOPBACK),
            up: link.ifi_flags & libc::IFF_UP as u32 != 0,
            carrier: link.ifi_flags & libc::IFF_LOWER_UP as u32 != 0,
            master: number(value(libc::IFLA_MASTER)),
            transmit_drops: <[u64; 8]>::read(value(libc::IFLA_STATS64))
                .map_or(0, |all| all[TRANSMIT_DROPS]),
        })
    }

    /// Changes its MTU.
    pub fn set_mtu(&self, mtu: usize) -> Result<(), Error> {
        let mut request = Request::new(&self.name)?;
        request.0.ifr_ifru.ifru_mtu = mtu.try_into().unwrap_or(i32::MAX);
        request.configure(
            libc::SIOCSIFMTU as _,
            format!("set the MTU of {} to {mtu}", self.name),
        )
    }

    /// Changes its Ethernet address.
    pub fn set_mac(&self, mac: [u8; 6]) -> Result<(), Error> {
        let sa_data = std::array::from_fn(|at| mac.get(at).map_or(0, |&byte| byte as _));
        let mut request = Request::new(&self.name)?;
        request.0.ifr_ifru.ifru_hwaddr = libc::sockaddr {
            sa_family: libc::ARPHRD_ETHER,
            sa_data,
        };
        request.configure(
            libc::SIOCSIFHWADDR as _,
            format!("set the address of {}", self.name),
        )
    }

    /// Sets it up.
    pub fn set_up(&self) -> Result<(), Error> {
        let action = format!("set {} up", self.name);
        let mut request = Request::new(&self.name)?;
        request.configure(libc::SIOCGIFFLAGS as _, action.clone())?;
        // SAFETY: the union started as zeros, and the kernel has just written this field.
        unsafe { request.0.ifr_ifru.ifru_flags |= libc::IFF_UP as i16 };
        request.configure(libc::SIOCSIFFLAGS as _, action)
    }

    pub(crate) fn require_ethernet(&self) -> Result<(), Error> {
        if self.ethernet {
            return Ok(());
        }
        Err(Error::WrongKind {
            name: self.name.clone(),
            expected: "an Ethernet interface",
        })
    }
}

/// The argument of an `ioctl` on an interface.
pub(crate) struct Request(pub libc::ifreq);

impl Request {
    pub fn new(name: &str) -> Result<Self, Error> {
        let forbidden = |c: char| c.is_whitespace() || c.is_control() || "/:%".contains(c);
        if matches!(name, "" | "." | "..")
            || name.len() >= libc::IFNAMSIZ
            || name.contains(forbidden)
        {
            return Err(Error::BadName(name.into()));
        }
        let mut request = libc::ifreq::zeroed();
        for (to, from) in request.ifr_name.iter_mut().zip(name.bytes()) {
            *to = from as _;
        }
        Ok(Self(request))
    }

    /// `call` must be one whose argument is an `ifreq` without pointers.
    pub fn ioctl(&mut self, fd: impl AsFd, call: libc::Ioctl) -> io::Result<()> {
        // SAFETY: such calls touch no memory but the `ifreq`.
        check(unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), call, &raw mut self.0) }).map(drop)
    }

    fn configure(&mut self, call: libc::Ioctl, action: String) -> Result<(), Error> {
        sys::socket(libc::AF_INET, libc::SOCK_DGRAM, 0)
            .and_then(|socket| self.ioctl(socket, call))
            .doing_with("CAP_NET_ADMIN", action)
    }
}
