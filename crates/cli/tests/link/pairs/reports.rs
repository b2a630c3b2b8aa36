//! Every data plane gives the status, the metrics and the key log that the workers do.

use std::fs;

use super::end::Kind::{self, Cpu, Switch, Xdp};
use super::sites::{Carrier, Sites};
use crate::operation::stdout;
use crate::rig::until;
use crate::traffic::frame;

#[test]
fn xdp_reports() {
    reports(Xdp, "xdp");
}

#[test]
fn a_switch_reports() {
    reports(Switch, "switch");
}

fn reports(kind: Kind, engine: &str) {
    let Some(mut sites) = Sites::new([kind, Cpu], Carrier::Udp4) else {
        return;
    };
    let [flags, _] = sites.ends.each_mut().map(|end| end.prepare(Carrier::Udp4));
    let flags = match kind {
        // The route names the wire, and the system chooses the port.
        Xdp => "--plain pc0 --engine xdp --peer 198.18.2.2:5188",
        _ => &flags,
    };
    let common = "--suite ascon-aead128 --key-log keys";
    let [a, b] = sites.ends.each_mut().map(|end| &mut end.host);
    b.start(&format!("{common} --plain pc0 --listen 0.0.0.0:5188"));
    a.start(&format!("{common} {flags}"));
    a.wait_up();
    b.wait_up();
    sites.exchange(10);
    let frames = sites.last_sent_to(0, 3);
    sites.replay(0, &frames);

    let [a, b] = sites.ends.each_ref().map(|end| &end.host);
    let bytes = |numbers: &mut dyn Iterator<Item = usize>| -> u64 {
        numbers.map(|number| frame(number).len() as u64).sum()
    };
    let expected = [
        bytes(&mut (0..10).chain([20])),
        bytes(&mut (10..20).chain([21])),
    ];
    until("the counters to balance", || {
        let status = a.status();
        let dropped: u64 = status.drops.values().sum();
        (status.sealed_frames, status.opened_frames) == (11, 11)
            && [status.sealed_bytes, status.opened_bytes] == expected
            && status.arrived_frames == status.opened_frames + status.control_messages + dropped
    });
    let (ours, theirs) = (a.status(), b.status());
    assert!(ours.drops.keys().eq(theirs.drops.keys()));
    assert_eq!((ours.drops["replayed"], ours.mtu), (3, theirs.mtu));
    assert!(
        stdout(a, "planecrypt link status")
            .contains(&format!("  engine   {engine}\n  carrier  udp\n"))
    );
    let metrics = stdout(a, "planecrypt link status --prometheus");
    assert!(metrics.contains("planecrypt_link_sealed_frames_total{link=\"pc0\"} 11\n"));
    until("both logs to have the same keys", || {
        let [ours, theirs] = [a, b].map(|host| fs::read_to_string(host.path("keys")).unwrap());
        ours.lines().count() >= 2 && ours.lines().all(|line| theirs.contains(line))
    });
}
