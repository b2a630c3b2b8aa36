//! HTTPS on the operator's port and to the webhook.

use std::fs;
use std::net::TcpListener;
use std::sync::Arc;

use planecrypt_fleet::Client;
use planecrypt_fleet::serve::Webhook;
use planecrypt_fleet::store::Location;
use planecrypt_testkit::Namespace;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::api::{accept, take_post};
use crate::rig::Rig;
use crate::served::{Served, is_denied};

#[test]
fn off_loopback_the_operators_port_speaks_only_https() {
    let Some(host) = Namespace::new() else { return };
    host.run("ip address add 192.0.2.1/32 dev lo");
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    host.enter(|| {
        let [mut rig, other] = [0, 1].map(|n| Rig::new(Location::sqlite(dirs[n].path())));
        let served = Served::start(&rig.location, |it| {
            it.listen = "192.0.2.1:7470".parse().unwrap()
        });
        assert_eq!(served.url, "https://192.0.2.1:7470");
        let token = rig.store.api_token().unwrap().to_string();
        let get = |url: &str, rig: &Rig, token: &str| {
            let mut client = Client::new(url, Some(&rig.location.ca_path()))?;
            client.token = Some(token.into());
            anyhow::Ok(client.send("GET", "/api/v1/fleet", Vec::new())?.0)
        };
        assert_eq!(get(&served.url, &rig, &token).unwrap(), 200);
        assert_eq!(get(&served.url, &rig, "").unwrap(), 401);
        assert!(is_denied(get(&served.url, &other, &token)));
        assert!(get("http://192.0.2.1:7470", &rig, &token).is_err());
    });
}

#[test]
fn the_webhook_posts_only_to_a_receiver_that_its_ca_vouches_for() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let [genuine, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let ca = dir.path().join("receiver.pem");
    fs::write(&ca, genuine.cert.pem()).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let webhook = Webhook {
        url,
        token: Some("sesame".into()),
        ca: Some(ca),
    };
    let _served = Served::start(&rig.location, |options| options.webhook = Some(webhook));
    rig.store.revoke("d1").unwrap();

    #[allow(deprecated, reason = "it is the provider that the crate is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let receive = |identity: rcgen::CertifiedKey<rcgen::KeyPair>| {
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider.clone());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config.with_single_cert(vec![identity.cert.into()], key.into());
        let connection = ServerConnection::new(Arc::new(config.unwrap())).unwrap();
        take_post(StreamOwned::new(connection, accept(&listener)), 200)
    };
    assert!(receive(other).is_err());
    let (head, events) = receive(genuine).unwrap();
    assert!(head.contains("Bearer sesame"), "{head}");
    assert_eq!(events, ["d1 silent revoked"]);
}
