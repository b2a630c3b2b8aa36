//! Serving the status, and asking for it.
//!
//! A link listens on an abstract Unix socket. Like its interface's name, that belongs to one
//! network namespace; and it goes with the process, so there is nothing to clean up after a crash.

use std::io::{BufReader, Read, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use planecrypt_net::connect_to_own_user;

use super::{Status, metrics};
use crate::error::{Error, doing};
use crate::link::Link;
use crate::plan::Plan;

const PREFIX: &str = "planecrypt/link/";
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_STATUS_LEN: u64 = 64 << 10;

fn connect(name: &str) -> Option<UnixStream> {
    connect_to_own_user(&format!("{PREFIX}{name}")).ok()
}

pub struct Listeners {
    status: Option<UnixListener>,
    metrics: Option<TcpListener>,
}

impl Listeners {
    pub fn bind(plan: &Plan, log: &mut dyn FnMut(&str)) -> Result<Self, Error> {
        let name = format!("{PREFIX}{}", plan.name);
        let bind = || UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?);
        // A process that has just been killed holds its devices for a moment. A query ends when
        // it lets go of this socket, which it opened first and so closes last.
        let bound = bind().or_else(|_| {
            let _ = Status::of(&plan.name);
            bind()
        });
        let status = match bound {
            Ok(listener) => Some(listener),
            Err(_) if connect(&plan.name).is_some() => {
                return Err(Error::AlreadyRunning(plan.name.clone()));
            }
            Err(error) => {
                log(&format!("`link status` will not see this link: {error}"));
                None
            }
        };
        let metrics = plan.metrics.map(|address| {
            TcpListener::bind(address).map_err(doing(format!("serve metrics on {address}")))
        });
        Ok(Self {
            status,
            metrics: metrics.transpose()?,
        })
    }

    /// Answers `link status` until the link stops. A client that fails is no concern of the link's.
    pub fn serve_status(&self, link: &Link) -> Result<(), Error> {
        let serve = |listener: &UnixListener| {
            listener.set_nonblocking(true)?;
            while link.wait_for(listener, None)? {
                if let Ok((mut client, _)) = listener.accept() {
                    // The status is far smaller than a socket's buffer, so this does not block.
                    let _ = client.write_all(&serde_json::to_vec(&link.status())?);
                }
            }
            Ok(())
        };
        let served = self.status.as_ref().map_or(Ok(()), serve);
        served.map_err(doing("serve the status"))
    }

    /// Likewise for the metrics, whose clients may be slow.
    pub fn serve_metrics(&self, link: &Link) -> Result<(), Error> {
        let serve = |listener: &TcpListener| {
            listener.set_nonblocking(true)?;
            while link.wait_for(listener, None)? {
                if let Ok((client, _)) = listener.accept() {
                    let _ = metrics::answer(client, link);
                }
            }
            Ok(())
        };
        let served = self.metrics.as_ref().map_or(Ok(()), serve);
        served.map_err(doing("serve metrics"))
    }
}

impl Status {
    /// Asks the link on the interface `name`.
    pub fn of(name: &str) -> Result<Self, Error> {
        let stream = connect(name).ok_or_else(|| Error::NotRunning(name.into()))?;
        stream
            .set_read_timeout(Some(QUERY_TIMEOUT))
            .and_then(|()| {
                Ok(serde_json::from_reader(BufReader::new(
                    stream.take(MAX_STATUS_LEN),
                ))?)
            })
            .map_err(doing(format!("read the status of {name}")))
    }

    /// Asks every link in this network namespace, in the order of their names.
    pub fn all() -> Result<Vec<Self>, Error> {
        const SOCKETS: &str = "/proc/thread-self/net/unix";
        let table = std::fs::read(SOCKETS).map_err(doing(format!("read {SOCKETS}")))?;
        let (table, marker) = (String::from_utf8_lossy(&table), format!(" @{PREFIX}"));
        let names: std::collections::BTreeSet<_> = table
            .lines()
            .filter_map(|line| Some(line.split_once(&marker)?.1))
            .collect();
        names
            .into_iter()
            .map(Self::of)
            .filter(|status| !matches!(status, Err(Error::NotRunning(_))))
            .collect()
    }
}
