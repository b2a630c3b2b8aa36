//! A gateway on real interfaces: its self-test, its ports and its counters.

use planecrypt_compiler::{Entries, Entry, Role};
use planecrypt_net::Interface;
use serde_json::json;

use crate::lab::{CABLES, Lab, on_both};

on_both!(whole_frames_cross_a_gateway_and_nothing_else_does);

fn whole_frames_cross_a_gateway_and_nothing_else_does(lab: Lab) {
    for name in ["h0", "s0", "h1", "s1"] {
        lab.host
            .enter(|| Interface::by_name(name).unwrap().set_mtu(1600).unwrap());
    }
    let _switch = lab.start();
    lab.load("gateway --plain-port 0 --wire-port 1", "v1model");
    lab.capture("plain", &[60, 1514, 1522]);
    lab.drops("plain", "unknown_key");

    lab.succeeds("keygen -o a.key");
    lab.succeeds("switch key add out a.key --direction stored");
    let session = "--key out/sessions/a.key";
    lab.succeeds(&format!("switch play out {CABLES} plain from-switch"));
    lab.succeeds(&format!("open {session} from-switch back"));
    assert_eq!(lab.frames("back"), lab.frames("plain"));

    lab.succeeds(&format!(
        "seal {session} --suite ascon-aead128 plain sealed"
    ));
    lab.drops("sealed", "unknown_sender");
    // None of the switch's own streams is admitted, so nothing can be reflected to it.
    lab.run("switch admit out from-switch");
    assert_eq!(lab.status()["senders"], 0);
    lab.succeeds("switch admit out sealed");
    lab.succeeds(&format!("switch play out {CABLES} sealed back"));
    assert_eq!(lab.frames("back"), lab.frames("plain"));
    lab.drops("sealed", "replayed");
    assert_eq!(
        lab.status()["frames"],
        json!({"sealed": 3, "opened": 3, "clear": 0})
    );

    let passed = lab.succeeds(&format!("switch self-test out {CABLES}"));
    assert_eq!(passed, "376 of 376 checks passed\n");
    lab.succeeds(&format!("switch play out {CABLES} plain from-switch"));
    lab.succeeds(&format!("open {session} from-switch back"));

    // Entries that take the port's role away take its old route too, though they name no other.
    let roles = [(2, Role::Plain)].map(|(port, role)| Entry::gateway_port(port, role));
    let entries = serde_json::to_string(&Entries::new(roles.concat())).unwrap();
    std::fs::write(lab.path("out/entries.json"), entries).unwrap();
    lab.succeeds("switch restore out");
    lab.drops("plain", "unrouted");
}
