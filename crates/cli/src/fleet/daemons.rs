//! `fleet serve` and `fleet verifier`, which run until they are killed.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use planecrypt_fleet::serve::{Options, Service, Webhook};
use planecrypt_fleet::store::{Location, Store};
use planecrypt_fleet::{
    Controller, DEFAULT_HINT_RATE, DEFAULT_VERIFIER, Identity, Link, Policy, Stop, TableSource,
    VerifierNode, WirePort,
};
use serde_json::json;

use super::{Format, devices, positive_duration, status, verifiers};
use crate::outcome::{Outcome, warn};

const WEBHOOK_TOKEN: &str = "PLANECRYPT_WEBHOOK_TOKEN";

#[derive(clap::Args)]
pub struct Serve {
    /// An interface that leads to a verifier; repeat it for each
    #[arg(long, value_name = "[VERIFIER=]IFACE")]
    wire: Vec<String>,
    /// An interface that leads straight to devices, for which the controller is the verifier
    #[arg(long, value_name = "[VERIFIER=]IFACE")]
    direct: Vec<String>,
    #[cfg(feature = "control")]
    #[command(flatten)]
    switches: crate::switch::Verifiers,

    /// The time from one round to the next
    #[arg(long, default_value = "60s", value_parser = positive_duration, help_heading = "Rounds")]
    interval: Duration,
    /// Run only the rounds that are ordered
    #[arg(long, conflicts_with = "interval", help_heading = "Rounds")]
    on_demand: bool,
    /// How long a right proof is trusted [default: three intervals]
    #[arg(long, value_parser = positive_duration, help_heading = "Rounds")]
    trust_for: Option<Duration>,
    /// The replies a second to aim for, at each verifier
    #[arg(long, default_value_t = Policy::default().rate, help_heading = "Rounds")]
    rate: NonZeroU32,
    /// How long to wait for late replies, at each attempt
    #[arg(long, default_value = "1s", value_parser = positive_duration, help_heading = "Rounds")]
    patience: Duration,
    /// How often to ask again, at least
    #[arg(long, default_value_t = Policy::default().retries, help_heading = "Rounds")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    retries: u8,
    /// Never broadcast, for provers that cannot spread their replies
    #[arg(long, help_heading = "Rounds")]
    unicast: bool,
    /// Let a verdict stand until it expires when its device gives no reply [default: false]
    #[arg(long, value_name = "BOOL", help_heading = "Rounds")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    outlive_silence: Option<bool>,

    /// Where devices enrol and verifiers fetch their tables
    #[arg(
        long,
        value_name = "ADDR:PORT",
        default_value = "127.0.0.1:7471",
        help_heading = "TLS"
    )]
    tls_listen: SocketAddr,
    /// A host name or address by which clients reach this controller; repeat it for each
    #[arg(
        long,
        value_name = "HOST",
        conflicts_with = "tls_cert",
        help_heading = "TLS"
    )]
    tls_name: Vec<String>,
    /// Your own server certificate, instead of one from the built-in CA
    #[arg(long, value_name = "PEM", requires = "tls_key", help_heading = "TLS")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "PEM", requires = "tls_cert", help_heading = "TLS")]
    tls_key: Option<PathBuf>,
    /// Also admit a device whose certificate from this CA bears its name
    #[arg(long, value_name = "PEM", help_heading = "TLS")]
    device_ca: Option<PathBuf>,

    /// The page, the API and the metrics: HTTP on loopback, HTTPS elsewhere
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:7470")]
    listen: SocketAddr,
    /// Post changes of state here, with $PLANECRYPT_WEBHOOK_TOKEN as a bearer token if it is set
    #[arg(
        long,
        value_name = "URL",
        env = "PLANECRYPT_WEBHOOK",
        hide_env_values = true
    )]
    webhook: Option<String>,
    /// The certificates that vouch for an HTTPS webhook [default: the system's]
    #[arg(long, value_name = "PEM", requires = "webhook")]
    webhook_ca: Option<PathBuf>,
    /// The time between the webhook's heartbeats; with 0s it gets only those that tell of a problem
    #[arg(long, default_value = "60s", value_parser = humantime::parse_duration)]
    heartbeat: Duration,
    /// How long to keep history
    #[arg(long, default_value = "90days", value_parser = positive_duration)]
    history: Duration,
}

impl Serve {
    pub(super) fn run(self, location: Location, format: Format) -> Result<Outcome> {
        let controllers = self.controllers(&location)?;
        #[cfg(feature = "control")]
        self.switches.follow(&location)?;
        if controllers.is_empty() {
            warn("warning: without --wire or --direct, this controller runs no rounds");
        }
        if self.tls_listen.ip().is_unspecified()
            && self.tls_name.is_empty()
            && self.tls_cert.is_none()
        {
            warn(
                "warning: without --tls-name, other hosts will refuse this controller's certificate",
            );
        }
        let webhook = self.webhook.map(|url| Webhook {
            url,
            token: std::env::var(WEBHOOK_TOKEN).ok(),
            ca: self.webhook_ca,
        });
        let identity = self.tls_cert.zip(self.tls_key);
        let options = Options {
            location,
            listen: self.listen,
            tls_listen: self.tls_listen,
            names: self.tls_name,
            identity: identity
                .map(|(certificate, key)| Identity::read(&certificate, &key))
                .transpose()?,
            device_ca: self.device_ca,
            webhook,
            history: self.history,
        };
        let service = Service::bind(options, controllers)?
            .heartbeat(Some(self.heartbeat).filter(|it| !it.is_zero()));
        let (url, tls) = (service.url()?, service.tls_address()?);
        let text = format!("The page is at {url}, and devices enrol at {tls}.");
        format.print(json!({ "url": url, "tls": tls }), text)?;
        service.run(&Stop::default(), |round| {
            // A full disk under the log is no reason to stop attesting.
            let _ = format.print(json!({ "round": round }), status::describe(round));
        })?;
        Ok(Outcome::Success)
    }

    fn controllers(&self, location: &Location) -> Result<Vec<Controller>> {
        let policy = Policy {
            interval: (!self.on_demand).then_some(self.interval),
            trust_for: self.trust_for.unwrap_or(3 * self.interval),
            rate: self.rate,
            patience: self.patience,
            retries: self.retries,
            unicast: self.unicast,
        };
        if policy
            .interval
            .is_some_and(|interval| policy.trust_for <= interval)
        {
            warn(
                "warning: --trust-for is not above --interval, so trust will lapse between rounds",
            );
        }
        let wires = self.wire.iter().map(|spec| (spec, Link::Verifier));
        let links = wires.chain(self.direct.iter().map(|spec| (spec, Link::Direct)));
        let mut names = BTreeSet::new();
        let controller = |(spec, link): (&'_ String, Link)| {
            let (name, interface) = spec.rsplit_once('=').unwrap_or((DEFAULT_VERIFIER, spec));
            ensure!(
                names.insert(name.to_owned()),
                "two interfaces lead to verifier {name:?}: write VERIFIER=IFACE"
            );
            let port = Arc::new(WirePort::open(interface, false)?);
            let mut store = Store::open(location)?;
            verifiers::warn_of_slips(&store.verifier_names()?, &[name.to_owned()]);
            let controller = Controller::new(store, name, port, link, policy.clone())?;
            Ok(controller.outlive_silence(self.outlive_silence.unwrap_or(false)))
        };
        links.map(controller).collect()
    }
}

#[derive(clap::Args)]
pub struct Verifier {
    /// The interface that leads to the controller
    #[arg(long, value_name = "IFACE")]
    uplink: String,
    /// The interface that leads to the devices
    #[arg(long, value_name = "IFACE")]
    devices: String,
    /// The controller's TLS port
    #[arg(long, value_name = "HOST:PORT")]
    controller: String,
    /// The certificate that vouches for the controller
    #[arg(long, value_name = "PEM")]
    ca: PathBuf,
    /// The file from `fleet add-verifier`
    #[arg(long, value_name = "PEM")]
    identity: PathBuf,
    /// The most wrong proofs a second to tell the controller of
    #[arg(long, default_value_t = DEFAULT_HINT_RATE)]
    hint_rate: u32,
}

impl Verifier {
    pub(super) fn run(self, format: Format) -> Result<Outcome> {
        ensure!(
            self.uplink != self.devices,
            "--uplink and --devices must be different interfaces"
        );
        let (uplink, downlink) = (
            WirePort::open(&self.uplink, true)?,
            WirePort::open(&self.devices, true)?,
        );
        let identity = Identity::read(&self.identity, &self.identity)?;
        let node = VerifierNode::new(
            TableSource::controller(&self.controller, &self.ca, identity)?,
            self.hint_rate,
        )?;
        let count = node.device_count();
        let text = format!("Verifying {} on {}.", devices(count), self.devices);
        format.print(json!({ "devices": count }), text)?;
        node.run(&uplink, &downlink, &Stop::default())?;
        Ok(Outcome::Success)
    }
}
