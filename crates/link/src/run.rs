//! Starting a link's threads, and stopping them.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};

use planecrypt_engine::Secret;
use planecrypt_io::keyfile;
use planecrypt_net::{StopSignals, give_up_sys_admin};

use crate::control::Control;
use crate::error::{Error, doing, misconfigured};
use crate::key_log::KeyWriter;
use crate::link::{Link, Stop, StopOnDrop, leaving_no_keys};
use crate::plan::{Place, Plan};
use crate::plane::{OpenSwitch, Plane};
use crate::status::Listeners;
use crate::worker::Workers;
use crate::{Config, Status};

/// Where systemd listens, if it has started this process.
const NOTIFY_SOCKET: &str = "NOTIFY_SOCKET";

/// Runs a link until `SIGINT`, `SIGTERM` or `SIGHUP`, and returns its last status. `log` gets a
/// line for each thing that the user should know.
///
/// Call it before the process starts other threads, or one of them may take the signal. The link
/// leaves nothing in the kernel or on disk apart from the key log; but if the process is killed,
/// XDP's programs stay, and stop at the end of their key's life.
pub fn run(config: Config, log: impl FnMut(&str)) -> Result<Status, Error> {
    let refuse = |_: &_| Err(misconfigured!("this build cannot drive a switch"));
    run_with(config, &refuse, log)
}

/// Like [`run`], with a way to reach a switch.
#[doc(hidden)]
pub fn run_with(
    config: Config,
    open_switch: OpenSwitch<'_>,
    mut log: impl FnMut(&str),
) -> Result<Status, Error> {
    let plan = Arc::new(Plan::new(config)?);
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
    let key_log = plan.key_log.as_deref().map(KeyWriter::open).transpose()?;
    if let Some(path) = &plan.key_log {
        log(&format!(
            "logging keys: whoever reads {} can decrypt this link",
            path.display()
        ));
    }
    let stop = Stop::new()?;
    let plane = leaving_no_keys(|| open_plane(&plan, &secret, open_switch, log))?;
    let link = &Link::new(plan, plane, stop);
    let control = leaving_no_keys(|| Control::new(link, &secret, key_log, log));
    drop(secret);

    let result = thread::scope(|scope| {
        let (control, stop) = (control?, StopOnDrop(&link.stop));
        let threads = [
            spawn(scope, link, "status", || listeners.serve_status(link))?,
            spawn(scope, link, "metrics", || listeners.serve_metrics(link))?,
        ];
        notify_ready();
        let result = control.run(&signals);
        drop(stop);
        let joined = threads.into_iter().map(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        joined.fold(result, Result::and)
    });
    let closed = link.plane().close();
    result.and(closed).map(|()| link.status())
}

fn open_plane(
    plan: &Arc<Plan>,
    secret: &Secret,
    open_switch: OpenSwitch<'_>,
    log: &mut dyn FnMut(&str),
) -> Result<Box<dyn Plane>, Error> {
    // A service is granted this only to take over the programs that a killed process has left.
    let limit_service = || match std::env::var_os(NOTIFY_SOCKET) {
        Some(_) => give_up_sys_admin().map_err(doing("give up CAP_SYS_ADMIN")),
        None => Ok(()),
    };
    match &plan.place {
        Place::Cpu => {
            #[cfg(feature = "xdp")]
            crate::kernel::refuse_leftovers(plan)?;
            limit_service()?;
            Ok(Box::new(Workers::open(Arc::clone(plan), secret, log)?))
        }
        Place::Switch(setup) => limit_service().and_then(|()| open_switch(setup)),
        #[cfg(feature = "xdp")]
        Place::Xdp { wire, generic } => {
            let kernel = crate::kernel::Kernel::open(plan, wire.as_deref(), *generic, log)?;
            limit_service()?;
            Ok(Box::new(kernel))
        }
        #[cfg(not(feature = "xdp"))]
        Place::Xdp { .. } => Err(misconfigured!("this build has no XDP")),
    }
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    link: &'scope Link,
    name: &str,
    job: impl FnOnce() -> Result<(), Error> + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<(), Error>>, Error> {
    let guarded = move || {
        let stop = StopOnDrop(&link.stop);
        job().map(|()| std::mem::forget(stop))
    };
    thread::Builder::new()
        .name(name.into())
        .spawn_scoped(scope, guarded)
        .map_err(doing("start a thread"))
}

/// Tells systemd, if it started us, that the plain side exists and can be given an address.
fn notify_ready() {
    let Some(path) = std::env::var_os(NOTIFY_SOCKET) else {
        return;
    };
    let address = match path.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(&path),
    };
    // If it does not hear, systemd reports that itself.
    let _ = address.and_then(|address| UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address));
}
