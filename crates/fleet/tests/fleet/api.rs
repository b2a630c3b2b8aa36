//! The JSON API, the metrics and the webhook.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use planecrypt_fleet::Client;
use planecrypt_fleet::serve::Webhook;
use planecrypt_fleet::store::{Location, Selection};
use serde_json::{Value, json};

use crate::rig::{BAD, HOUR, OLD, Rig, eventually, honest, one};
use crate::served::Served;

pub fn call(client: &Client, method: &str, path: &str, body: &str) -> (u16, Value) {
    let (status, body) = client.send(method, path, body.into()).unwrap();
    (status, serde_json::from_slice(&body).unwrap())
}

#[test]
fn the_api_needs_its_token_and_refuses_nonsense() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let odd_name = Selection {
        device: Some("d4".into()),
        ..Selection::default()
    };
    rig.store.assign(&odd_name, r#"a"b\c"#).unwrap();
    rig.round(None, honest(&[(1, OLD), (2, BAD)]));
    rig.verifier = r#"a"b\c"#;
    rig.round(None, honest(&[(4, OLD)]));
    let served = Served::start(&rig.location, |_| {});
    let mut client = Client::new(&served.url, None).unwrap();
    let revoke = format!("/api/v1/devices/{}/revoke", "01".repeat(16));

    let stale = rig.store.api_token().unwrap().to_string();
    rig.store.rotate_api_token().unwrap();
    for token in [None, Some(String::new()), Some(stale)] {
        client.token = token;
        for (method, path) in [
            ("GET", "/api/v1/fleet"),
            ("GET", "/metrics"),
            ("POST", &revoke),
        ] {
            assert_eq!(call(&client, method, path, "").0, 401, "{path}");
        }
    }
    client.token = Some(rig.store.api_token().unwrap().to_string());
    let get = |path: &str| call(&client, "GET", &format!("/api/v1/{path}"), "");
    assert_eq!(
        get("fleet").1["devices"],
        json!({ "trusted": 2, "failed": 1, "silent": 1, "revoked": 0 })
    );
    assert_eq!(get("devices?state=failed").1["devices"][0]["name"], "d2");
    assert_eq!(get("devices?limit=3").1["next"], 3);
    assert_eq!(get("devices?limit=3&after=3").1["next"], Value::Null);
    assert_eq!(
        get(&format!("devices/{}", "02".repeat(16))).1["history"][0]["cause"],
        "wrong proof"
    );
    assert_eq!(get("devices/d%32").1["device"]["name"], "d2");
    assert_eq!(get(&format!("devices?search={}", "a".repeat(254))).0, 400);
    let second = get("events?after=0").1["events"][1]["id"].take();
    assert_eq!(
        get(&format!("events?after={second}")).1["events"][0]["name"],
        "d4"
    );
    for path in [
        "devices?limit=0",
        "devices?state=happy",
        "devices?after=x",
        "devices?search=%00",
    ] {
        assert_eq!(get(path).0, 400, "{path}");
    }
    for path in ["devices/nobody", "rounds/99", "rounds/x", ""] {
        assert_eq!(get(path).0, 404, "{path}");
    }

    let order = |body: &str| call(&client, "POST", "/api/v1/rounds", body);
    let id = &order(r#"{"version":1,"device":"d3"}"#).1["rounds"][0];
    assert_eq!(get(&format!("rounds/{id}")).1["round"]["device"], "d3");
    for body in ["", r#"{"version":2}"#, r#"{"version":1,"devise":"d3"}"#] {
        assert_eq!(order(body).0, 400, "{body}");
    }
    assert_eq!(
        call(&client, "POST", &revoke, "").1["device"]["state"],
        "revoked"
    );

    let metrics = String::from_utf8(client.send("GET", "/metrics", Vec::new()).unwrap().1).unwrap();
    assert!(
        metrics.contains("planecrypt_fleet_devices{state=\"revoked\"} 1\n"),
        "{metrics}"
    );
    assert!(
        metrics.contains(r#"planecrypt_fleet_last_round_duration_seconds{verifier="a\"b\\c"}"#)
    );
}

pub fn accept(listener: &TcpListener) -> TcpStream {
    listener.set_nonblocking(true).unwrap();
    let mut stream = None;
    eventually("the webhook is called", || {
        stream = listener.accept().ok();
        stream.is_some()
    });
    stream.unwrap().0
}

/// Takes one post, answers it with `status`, and gives its head and its body.
fn take_body(stream: impl Read + Write, status: u16) -> anyhow::Result<(String, Value)> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let body: Value = serde_json::from_reader(reader.by_ref().take(length.unwrap().parse()?))?;
    let answer = format!("HTTP/1.1 {status} X\r\ncontent-length: 0\r\n\r\n");
    reader.get_mut().write_all(answer.as_bytes())?;
    Ok((head, body))
}

/// The same, with a line for each of its events.
pub fn take_post(stream: impl Read + Write, status: u16) -> anyhow::Result<(String, Vec<String>)> {
    let (head, body) = take_body(stream, status)?;
    let event = |event: &Value| {
        ["name", "from", "to"]
            .map(|key| event[key].as_str().unwrap())
            .join(" ")
    };
    Ok((
        head,
        body["events"]
            .as_array()
            .unwrap()
            .iter()
            .map(event)
            .collect(),
    ))
}

pub fn the_webhook_gets_every_change(location: Location) {
    let mut rig = Rig::new(location);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let receive = |status| take_post(accept(&listener), status).unwrap();
    let serve = |location: &Location| {
        let webhook = Webhook {
            url: format!("http://{}/hook?a=b", listener.local_addr().unwrap()),
            token: Some("sesame".into()),
            ca: None,
        };
        Served::start(location, |options| options.webhook = Some(webhook))
    };
    let both = [serve(&rig.location), serve(&rig.location)];
    rig.round(None, honest(&[(1, OLD), (2, BAD)]));
    let (head, refused) = receive(503);
    assert!(
        head.starts_with("POST /hook?a=b ") && head.contains("Bearer sesame"),
        "{head}"
    );
    assert_eq!(refused, ["d1 silent trusted", "d2 silent failed"]);
    assert_eq!(receive(204).1, refused);

    drop(both);
    rig.store.revoke("d1").unwrap();
    let _restarted = serve(&rig.location);
    assert_eq!(receive(200).1, ["d1 trusted revoked"]);
}

#[test]
fn the_webhook_outlasts_refusals_and_restarts() {
    let dir = tempfile::tempdir().unwrap();
    the_webhook_gets_every_change(Location::sqlite(dir.path()));
}

#[test]
fn an_event_carries_the_address_and_the_expiry() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _served = serve_with_webhook(&rig, &listener);
    rig.store.roll_out(&one("d2"), BAD, HOUR / 2).unwrap();
    rig.round(None, honest(&[(1, OLD), (2, OLD), (3, BAD)]));
    let events = take_body(accept(&listener), 200).unwrap().1["events"].take();
    for (event, name) in events.as_array().unwrap().iter().zip(["d1", "d2", "d3"]) {
        let device = json!(rig.store.device(name).unwrap());
        assert_eq!(
            [&event["mac"], &event["expires"]],
            [&device["mac"], &device["expires"]]
        );
    }
    assert_eq!(events[2]["mac"], "03:03:03:03:03:03");
    assert!(events[0]["expires"].as_i64() > events[1]["expires"].as_i64());
}

#[test]
fn neither_a_lease_from_the_future_nor_an_unwritable_store_keeps_events_back() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _served = serve_with_webhook(&rig, &listener);
    for (name, sql) in [
        ("d1", "UPDATE fleet SET webhook_lease = 253402300799000"),
        (
            "d2",
            "CREATE TRIGGER no_room BEFORE UPDATE ON fleet BEGIN SELECT RAISE(ABORT, 'full'); END",
        ),
        ("d3", ""),
    ] {
        rig.sql(sql);
        rig.store.revoke(name).unwrap();
        let (_, events) = take_post(accept(&listener), 200).unwrap();
        assert_eq!(events, [format!("{name} silent revoked")]);
    }
}

fn serve_with_webhook(rig: &Rig, listener: &TcpListener) -> Served {
    let webhook = Webhook {
        url: format!("http://{}/", listener.local_addr().unwrap()),
        token: None,
        ca: None,
    };
    Served::start(&rig.location, |options| options.webhook = Some(webhook))
}
