//! Controllers, verifiers and provers as processes in network namespaces.

use std::fs;
use std::time::{Duration, Instant};

use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_fleet::prover::Simulation;
use planecrypt_fleet::{Client, Port, Stop, WirePort};
use planecrypt_wire::attest::{BROADCAST, Challenge, Reply, Request};
use serde_json::{Value, json};

use crate::site::{Site, becomes, hosts};

#[test]
fn a_controller_attests_real_provers_through_a_verifier() {
    let Some([controller, verifier, lan, a, b, far]) = hosts() else {
        return;
    };
    controller.connect("c0", &verifier, "up0");
    controller.run("ip address add 192.0.2.1/24 dev c0");
    verifier.run("ip address add 192.0.2.2/24 dev up0");
    lan.run("ip link add br0 up type bridge");
    for (port, host) in [("p0", &verifier), ("p1", &a), ("p2", &b)] {
        lan.connect(port, host, "eth0");
        lan.run(&format!("ip link set {port} master br0"));
    }
    // A second group of devices, for which the controller is the verifier.
    controller.connect("c1", &far, "eth0");

    let site = Site::new();
    site.run("fleet init");
    site.run("prover simulate --devices 500 --export far.csv");
    site.run("fleet import far.csv --verifier far");
    site.run("fleet add-verifier -o verifier.pem");
    let simulation = site.start(
        &far,
        "prover simulate --devices 500 --tampered 2 --silent 1 --wire eth0 --json",
    );
    let faults: Value = serde_json::from_str(&simulation.greeting).unwrap();
    let with_faults = |failed: &[&str], silent: &[&str]| {
        let list = |simulated: &Value, real: &[&str]| {
            simulated
                .as_array()
                .unwrap()
                .iter()
                .cloned()
                .chain(real.iter().map(|name| json!(name)))
                .collect()
        };
        site.settles(
            &list(&faults["tampered"], failed),
            &list(&faults["silent"], silent),
        );
    };

    let address = "192.0.2.1:7471";
    let schedule = "--interval 1s --trust-for 1h --patience 200ms --retries 2";
    let _serve = site.start(
        &controller,
        &format!("fleet serve --wire c0 --direct far=c1 --tls-listen {address} {schedule}"),
    );
    site.enrol(&controller, address, "a");
    let trust = format!("--controller {address} --ca fleet/ca.pem --identity verifier.pem");
    let node = site.start(
        &verifier,
        &format!("fleet verifier --uplink up0 --devices eth0 {trust}"),
    );
    site.enrol(&controller, address, "b");
    let _prover_a = site.start(&a, "prover run --dir a --wire eth0");
    let prover_b = site.start(&b, "prover run --dir b --wire eth0");
    with_faults(&[], &[]);

    fs::write(site.path("a.bin"), "malware").unwrap();
    drop(prover_b);
    with_faults(&["a"], &["b"]);
    assert_eq!(site.output(None, "fleet round a").status.code(), Some(1));

    // Device a's new firmware becomes the expected one, and b reboots with the old.
    let new = site.run("prover measure --file a.bin");
    site.run(&format!("fleet rollout --verifier default --to {new}"));
    let _prover_b = site.start(&b, "prover run --dir b --wire eth0");
    with_faults(&[], &[]);
    let history = site.json("fleet status b")["history"].to_string();
    assert!(history.contains("previous measurement"), "{history}");

    drop(node);
    with_faults(&[], &["a", "b"]);
}

/// The challenge of the next request to reach `port`.
fn next_challenge(port: &WirePort) -> Challenge {
    let (start, mut challenge) = (Instant::now(), None);
    while challenge.is_none() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "no request came"
        );
        port.receive(Duration::from_secs(1), &mut |frames| {
            challenge = Request::parse(frames[0]).map(|request| request.challenge);
        })
        .unwrap();
    }
    challenge.unwrap()
}

#[test]
fn a_controller_killed_in_mid_round_loses_no_enrolment_and_accepts_no_replay() {
    let Some([controller, devices]) = hosts() else {
        return;
    };
    controller.connect("c0", &devices, "eth0");
    let port = devices.enter(|| WirePort::open("eth0", true).unwrap());
    let site = Site::new();
    site.run("fleet init");
    site.run("prover simulate --devices 3 --export list.csv");
    site.run("fleet import list.csv");
    let simulation = Simulation::new(0, 3, 0, 0).unwrap();
    let simulated: Vec<_> = simulation.devices("").map(Result::unwrap).collect();
    let send = |number: usize, claimed: Challenge, proved: Challenge| {
        let device = &simulated[number];
        let (id, key) = (device.id.unwrap().0, device.key.as_ref().unwrap().expose());
        let proof = Credential::new(Mode::Bound, key, &id, &device.measurement.0).prove(proved);
        port.send(
            &mut [&Reply::frame(BROADCAST, port.mac(), claimed, &id, &proof)[..]].into_iter(),
        );
    };

    // The third device never answers, so this round stays open.
    let mut serve = site.start(
        &controller,
        "fleet serve --direct c0 --interval 1day --patience 1h",
    );
    let before = next_challenge(&port);
    send(0, before, before);
    send(1, before, before);
    site.enrol(&controller, "127.0.0.1:7471", "late");
    serve.process.signal(libc::SIGKILL);
    serve.process.0.wait().unwrap();

    let _prover = site.start(&devices, "prover run --dir late --wire eth0");
    let serve = site.start(
        &controller,
        "fleet serve --direct c0 --interval 1day --patience 1h",
    );
    let after = next_challenge(&port);
    assert!(after.request > before.request && after.nonce != before.nonce);
    let replay = |open| {
        send(0, before, before);
        send(1, open, before);
        send(2, open, open);
    };
    replay(after);
    let mut client = Client::new("http://127.0.0.1:7470", None).unwrap();
    client.token = Some(site.run("fleet api-token"));
    becomes([1, 1, 2], || {
        let (_, text) = controller.enter(|| client.send("GET", "/metrics", Vec::new()).unwrap());
        let text = String::from_utf8(text).unwrap();
        ["not_open", "wrong_proof", "accepted"].map(|result| {
            let (_, rest) = text.split_once(&format!("\"{result}\"}} ")).unwrap();
            rest.lines().next().unwrap().parse::<u32>().unwrap()
        })
    });

    // The same against rounds that end.
    drop(serve);
    let schedule = "--interval 1s --trust-for 1h --patience 200ms --retries 1";
    let _serve = site.start(&controller, &format!("fleet serve --direct c0 {schedule}"));
    let stop = Stop::default();
    let answer = || {
        while !stop.is_set() {
            port.receive(Duration::from_millis(100), &mut |frames| {
                let requests = frames.iter().filter_map(|frame| Request::parse(frame));
                requests.for_each(|request| replay(request.challenge));
            })?;
        }
        Ok(())
    };
    let watch = || {
        site.settles(&json!(["sim0-0000001"]), &json!(["sim0-0000000"]));
        Ok(())
    };
    stop.run_all(vec![Box::new(answer), Box::new(watch)])
        .unwrap();
    assert_eq!(site.json("fleet status sim0-0000000")["history"], json!([]));
    let (_, first) =
        controller.enter(|| client.send("GET", "/api/v1/rounds/1", Vec::new()).unwrap());
    let first: Value = serde_json::from_slice(&first).unwrap();
    assert!(first["round"]["finished"].is_i64(), "{first}");
    let late = site.json("fleet status late")["history"].to_string();
    assert!(late.contains("right proof"), "{late}");
}
