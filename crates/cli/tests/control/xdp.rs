//! Frames that pass between a running switch and XDP programs in the kernel, over veth pairs.
//!
//! ```text
//! host ── lan [XDP] h0 ── s0 [switch] s1 ── h1      and      h0 ── s0 [switch] s1 ── h1 [XDP] lan ── host
//! ```

#![cfg(feature = "xdp")]

use std::fs;

use planecrypt_net::{Batch, PacketSocket};
use planecrypt_testkit::{program, skip};
use planecrypt_wire::cipher::{self, Header};
use planecrypt_wire::digest::sample::Sample;

use crate::lab::{ADDRESS, Lab, PATIENCE, on_both};

on_both!(
    sealed_frames_pass_both_ways,
    cipher_frames_pass_both_ways,
    digests_pass_both_ways
);

/// Adds the cable from `host` to `lan`, and makes a key.
fn prepare(lab: &Lab) -> Option<()> {
    if !planecrypt_xdp::is_built() {
        skip("the XDP programs need clang to be built");
        return None;
    }
    program("ethtool")?;
    lab.host.connect("host", &lab.host, "lan");
    for interface in ["host", "s0", "s1"] {
        lab.host
            .run(&format!("ethtool -K {interface} gro on tx off"));
    }
    lab.succeeds("keygen -o a.key");
    Some(())
}

/// Sends each frame by one interface, and gives what arrives at another.
fn pass(lab: &Lab, from: &str, to: &str, frames: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (from, to): (PacketSocket, _) = (lab.socket(from), lab.socket(to));
    let mut batch = Batch::new(1, 2048);
    let pass = |frame: &Vec<u8>| {
        from.send([&frame[..]]).into_result().unwrap();
        to.receive_timeout(&mut batch, PATIENCE).unwrap();
        batch.frames().next().expect("a frame arrives").to_vec()
    };
    frames.iter().map(pass).collect()
}

fn datagrams(lengths: &[usize]) -> Vec<Vec<u8>> {
    let frame = |&length: &usize| {
        let payload: Vec<_> = (0..length).map(|at| at as u8).collect();
        Sample {
            payload: &payload,
            ..Sample::default()
        }
        .frame()
    };
    lengths.iter().map(frame).collect()
}

fn sealed_frames_pass_both_ways(lab: Lab) {
    if prepare(&lab).is_none() {
        return;
    }
    let _switch = lab.start();
    lab.load("ascon-aead128", "v1model");
    lab.succeeds("switch key add out a.key");
    let (key, plain) = (
        "--key out/sessions/a.key",
        datagrams(&[18, 22, 23, 100, 342]),
    );
    lab.succeeds(&format!(
        "xdp attach h1 open {key} --direction forward --to lan"
    ));
    assert_eq!(pass(&lab, "h0", "host", &plain), plain);
    lab.succeeds("xdp detach h1");

    // Each CPU has a stream id of its own, so the frames are recorded, admitted and then sent.
    lab.succeeds(&format!(
        "xdp attach lan seal {key} --direction reverse --suite ascon-aead128 --to h0"
    ));
    let sealed = pass(&lab, "host", "s0", &plain);
    lab.write_frames("sealed", sealed.clone());
    crate::lab::wait_until("they are dropped", || {
        lab.status()["drops"]["unknown_sender"] == 5
    });
    lab.succeeds("switch admit out sealed");
    assert_eq!(pass(&lab, "h0", "h1", &sealed), plain);
}

fn cipher_frames_pass_both_ways(lab: Lab) {
    if prepare(&lab).is_none() {
        return;
    }
    let _switch = lab.start();
    lab.load("forro14", "v1model");
    lab.succeeds("switch key add out a.key");
    let (options, plain) = (
        "cipher --key a.key --alg forro14",
        datagrams(&[18, 36, 37, 356]),
    );
    let id = lab.status()["key_files"][0]["id"].as_u64().unwrap() as u16;
    let wrap = |frame: &Vec<u8>| {
        let header = Header::for_frame(frame, planecrypt_primitives::Stream::Forro14, id);
        cipher::wrap(&header.unwrap(), frame)
    };
    let clear: Vec<_> = plain.iter().map(wrap).collect();
    lab.succeeds(&format!("xdp attach h1 {options} --decrypt --to lan"));
    assert_eq!(pass(&lab, "h0", "host", &clear), plain);
    lab.succeeds("xdp detach h1");

    lab.succeeds(&format!("xdp attach lan {options} --to h0"));
    let decrypted = pass(&lab, "host", "h1", &plain);
    assert!(
        decrypted
            .iter()
            .all(|frame| Header::parse(frame).unwrap().is_clear)
    );
    let unwrapped: Vec<_> = decrypted
        .iter()
        .map(|it| cipher::unwrap(it).unwrap())
        .collect();
    assert_eq!(unwrapped, plain);
}

fn digests_pass_both_ways(lab: Lab) {
    if prepare(&lab).is_none() {
        return;
    }
    let _switch = lab.start();
    lab.load("digest", "v1model");
    lab.succeeds("switch key add out a.key");
    let id = lab.status()["key_files"][0]["id"].clone();
    let set_flows = |action: &str| {
        let any = [r#""any""#; 7].join(", ");
        let flow = format!(
            r#"{{"table": "flows", "matches": [{any}], "action": "{action}", "args": [{id}]}}"#
        );
        let route = r#"{"table": "forward", "action": "send", "args": [1]}"#;
        fs::write(
            lab.path("flows.json"),
            format!(r#"{{"version": 1, "entries": [{flow}, {route}]}}"#),
        )
        .unwrap();
        lab.succeeds(&format!(
            "switch load out --p4runtime {ADDRESS} --entries flows.json"
        ));
    };
    // Whoever checks a trailer takes it off.
    let (options, plain) = (
        "digest --alg hmac-sha256 --key a.key",
        datagrams(&[18, 55, 56, 500]),
    );
    set_flows("write_trailer");
    assert_eq!(
        pass(&lab, "h0", "h1", &plain[..1])[0].len(),
        plain[0].len() + 32
    );
    lab.succeeds(&format!("xdp attach h1 {options} --check --to lan"));
    assert_eq!(pass(&lab, "h0", "host", &plain), plain);
    lab.succeeds("xdp detach h1");

    set_flows("check_trailer");
    lab.succeeds(&format!("xdp attach lan {options} --to h0"));
    assert_eq!(pass(&lab, "host", "h1", &plain), plain);
}
