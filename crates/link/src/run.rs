//! Starting a link's threads, and stopping them.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::thread::{self, Scope, ScopedJoinHandle};

use planecrypt_io::keyfile;
use planecrypt_net::StopSignals;

use crate::control::Control;
use crate::error::{Error, doing};
use crate::key_log::KeyWriter;
use crate::link::{Link, leaving_no_keys};
use crate::plan::{Plan, Sealed};
use crate::status::Listeners;
use crate::{Config, Status, worker};

/// Runs a link until `SIGINT`, `SIGTERM` or `SIGHUP`, and returns its last status. `log` gets a
/// line for each thing that the user should know.
///
/// Call it before the process starts other threads, or one of them may take the signal. The link
/// leaves nothing in the kernel or on disk, however the process ends, apart from the key log.
pub fn run(config: Config, mut log: impl FnMut(&str)) -> Result<Status, Error> {
    let plan = Plan::new(config)?;
    let name = plan.name.clone();
    let log = &mut |line: &str| log(&format!("{name}: {line}"));
    let secret = leaving_no_keys(|| keyfile::read(&plan.key).map(Box::new))?;
    if keyfile::is_exposed(&plan.key) {
        log(&format!(
            "other users can read the key: run `chmod 600 {}`",
            plan.key.display()
        ));
    }
    let signals = StopSignals::catch().map_err(doing("catch signals"))?;
    let listeners = Listeners::bind(&plan, log)?;
    let link = &leaving_no_keys(|| Link::open(plan, &secret, log))?;
    let key_log = link
        .plan
        .key_log
        .as_deref()
        .map(KeyWriter::open)
        .transpose()?;
    if let Some(path) = &link.plan.key_log {
        log(&format!(
            "logging keys: whoever reads {} can decrypt this link",
            path.display()
        ));
    }
    if !link.plan.tap && !link.interface.up {
        log(&format!(
            "the plain side is down: run `ip link set {name} up`"
        ));
    }
    log(&describe(link));
    let control = leaving_no_keys(|| Control::new(link, &secret, key_log, log))?;
    drop(secret);

    thread::scope(|scope| {
        let stop = StopOnDrop(link);
        let mut threads = Vec::new();
        for index in 0..link.queues.len() {
            threads.push(spawn(scope, link, format!("queue {index}"), move || {
                worker::work(link, index)
            })?);
        }
        threads.push(spawn(scope, link, "status".into(), || {
            listeners.serve_status(link)
        })?);
        threads.push(spawn(scope, link, "metrics".into(), || {
            listeners.serve_metrics(link)
        })?);
        notify_ready();
        let result = control.run(&signals);
        drop(stop);
        let joined = threads.into_iter().map(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        joined.fold(result, Result::and)
    })?;
    Ok(link.status())
}

/// However one thread fails, the others follow.
struct StopOnDrop<'a>(&'a Link);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    link: &'scope Link,
    name: String,
    job: impl FnOnce() -> Result<(), Error> + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<(), Error>>, Error> {
    let guarded = move || {
        let stop = StopOnDrop(link);
        job().map(|()| std::mem::forget(stop))
    };
    thread::Builder::new()
        .name(name)
        .spawn_scoped(scope, guarded)
        .map_err(doing("start a thread"))
}

fn describe(link: &Link) -> String {
    let place = match &link.plan.sealed {
        Sealed::Wire { name, .. } => format!("{name} ({})", link.carrier.kind().to_uppercase()),
        Sealed::Udp { listen, .. } => format!(
            "UDP {}",
            std::net::SocketAddr::new(listen.ip(), link.carrier.port)
        ),
    };
    format!(
        "sealing with {} on {place}; waiting for the peer",
        link.plan.suite
    )
}

/// Tells systemd, if it started us, that the plain side exists and can be given an address.
fn notify_ready() {
    let Some(path) = std::env::var_os("NOTIFY_SOCKET") else {
        return;
    };
    let address = match path.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(&path),
    };
    // If it does not hear, systemd reports that itself.
    let _ = address.and_then(|address| UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address));
}
