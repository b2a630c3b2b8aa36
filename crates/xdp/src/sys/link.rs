//! An interface's XDP program, and what else about it decides whether XDP works.
//!
//! A program attached through netlink belongs to the interface. It needs no process and no pin,
//! which would not outlast the mount that `ip netns exec` makes.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use planecrypt_net::netlink::{attribute, find, get_link, link_header, number, request, text};

// From the kernel's `linux/if_link.h`.
const XDP_FD: u16 = 1;
const XDP_FLAGS: u16 = 3;
const XDP_DRIVER_PROGRAM: u16 = 5;
const XDP_GENERIC_PROGRAM: u16 = 6;
const XDP_OFFLOADED_PROGRAM: u16 = 7;
const XDP_EXPECTED_FD: u16 = 8;
const GENERIC_MODE: u32 = 1 << 1;
const DRIVER_MODE: u32 = 1 << 2;
const REPLACE: u32 = 1 << 4;

#[derive(Clone, Debug)]
pub struct Link {
    pub index: u32,
    pub name: String,
    pub mtu: u32,
    pub is_up: bool,
    pub is_promiscuous: bool,
    /// The id of its XDP program.
    pub program: Option<u32>,
    /// Whether that program runs above the driver.
    pub is_generic: bool,
    pub veth_peer: Option<Peer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub index: u32,
    /// What this namespace calls the peer's, if it is another.
    pub namespace: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub runs_programs: bool,
    /// Whether it sends redirected frames.
    pub sends: bool,
    /// Whether those may span several buffers.
    pub sends_jumbo: bool,
}

impl Link {
    pub fn get(index: u32) -> io::Result<Self> {
        let (fixed, attributes) = get_link(&link_header(index))?;
        let value = |kind| find(&attributes, kind).unwrap_or_default();
        let program = |mode| find(value(libc::IFLA_XDP), mode).and_then(number);
        let kind = find(value(libc::IFLA_LINKINFO), libc::IFLA_INFO_KIND).map(text);
        let peer = number(value(libc::IFLA_LINK)).filter(|_| kind.as_deref() == Some("veth"));
        Ok(Self {
            index,
            name: text(value(libc::IFLA_IFNAME)),
            mtu: number(value(libc::IFLA_MTU)).unwrap_or_default(),
            is_up: fixed.ifi_flags & libc::IFF_UP as u32 != 0,
            is_promiscuous: number(value(libc::IFLA_PROMISCUITY)) > Some(0),
            program: [
                XDP_DRIVER_PROGRAM,
                XDP_GENERIC_PROGRAM,
                XDP_OFFLOADED_PROGRAM,
            ]
            .into_iter()
            .find_map(program),
            is_generic: program(XDP_GENERIC_PROGRAM).is_some(),
            veth_peer: peer.map(|index| Peer {
                index,
                namespace: number(value(libc::IFLA_LINK_NETNSID)),
            }),
        })
    }

    /// Puts `new` in the place of `old`. The kernel refuses if it has anything else there.
    pub fn swap_program(
        &self,
        old: Option<BorrowedFd<'_>>,
        new: Option<BorrowedFd<'_>>,
        is_generic: bool,
    ) -> io::Result<()> {
        let fd = |fd: Option<BorrowedFd<'_>>| fd.map_or(-1, |fd| fd.as_raw_fd()).to_ne_bytes();
        let flags = REPLACE
            | if is_generic {
                GENERIC_MODE
            } else {
                DRIVER_MODE
            };
        let xdp = [
            attribute(XDP_FD, &fd(new)),
            attribute(XDP_EXPECTED_FD, &fd(old)),
            attribute(XDP_FLAGS, &flags.to_ne_bytes()),
        ];
        let xdp = attribute(libc::IFLA_XDP | libc::NLA_F_NESTED as u16, &xdp.concat());
        request(
            libc::NETLINK_ROUTE,
            libc::RTM_SETLINK,
            &[link_header(self.index), xdp].concat(),
        )
        .map(drop)
    }

    /// What its driver can do at present. Linux tells from 6.3 on.
    pub fn features(&self) -> Option<Features> {
        // From the kernel's `linux/netdev.h`.
        const DEVICE_GET: u8 = 1;
        const INDEX: u16 = 1;
        const XDP_FEATURES: u16 = 3;
        const BASIC: u32 = 1;
        const TRANSMIT: u32 = 1 << 2;
        const TRANSMIT_PIECES: u32 = 1 << 6;

        let ask = |family, command, argument: Vec<u8>, wanted| {
            let body = [&[command, 1, 0, 0], &argument[..]].concat();
            let reply = request(libc::NETLINK_GENERIC, family, &body).ok()?;
            find(reply.get(size_of::<libc::genlmsghdr>()..)?, wanted).map(<[u8]>::to_vec)
        };
        let name = attribute(libc::CTRL_ATTR_FAMILY_NAME as u16, b"netdev\0");
        let (control, get) = (libc::GENL_ID_CTRL as u16, libc::CTRL_CMD_GETFAMILY as u8);
        let family = ask(control, get, name, libc::CTRL_ATTR_FAMILY_ID as u16)?;
        let family = u16::from_ne_bytes(*family.first_chunk()?);
        let index = attribute(INDEX, &self.index.to_ne_bytes());
        let bits = number(&ask(family, DEVICE_GET, index, XDP_FEATURES)?)?;
        Some(Features {
            runs_programs: bits & BASIC != 0,
            sends: bits & TRANSMIT != 0,
            sends_jumbo: bits & TRANSMIT_PIECES != 0,
        })
    }
}
