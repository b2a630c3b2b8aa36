//! A link through a relay that drops, reorders, repeats, alters and floods.

use planecrypt_link::{State, Status};
use planecrypt_testkit::{bytes, rng};
use planecrypt_wire::link::{self, Message};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::relay::Relay;
use crate::rig::{Carrier, Host, until};
use crate::traffic::{Probe, frame, sorted};

fn dropped(status: &Status, reasons: &str) -> u64 {
    reasons.split(' ').map(|reason| status.drops[reason]).sum()
}

/// Waits until every frame that arrived has been delivered, accepted, or dropped for a reason.
fn balances(host: &Host) {
    until("the counters to balance", || {
        let status = host.status();
        let data = dropped(
            &status,
            "malformed unknown_key bad_tag replayed too_old congested plain_refused",
        );
        let control = dropped(&status, "bad_control stale_control control_overrun");
        status.arrived_frames == status.opened_frames + status.control_messages + data + control
    });
}

fn only_intact_frames_are_delivered_once(carrier: Carrier) {
    let Some((relay, [a, b])) = Relay::between_hosts(carrier, "--rekey-frames 400 --queues 2")
    else {
        return;
    };
    let (input, output) = (
        Probe::on(&a.namespace, "pc0"),
        Probe::on(&b.namespace, "pc0"),
    );
    let mut rng = rng(5);
    let (mut delivered, mut repeated, mut altered, mut lost) = (0, 0, 0, 0);
    for round in 0..15 {
        let plain: Vec<_> = (round * 200..).take(200).map(frame).collect();
        input.send(&plain);
        let (mut onward, mut expected) = (Vec::new(), Vec::new());
        for sealed in relay.take(plain.len()) {
            // The lengths in a round differ, so they tell which frame this is.
            let plain = plain
                .iter()
                .find(|plain| plain.len() + 40 == sealed.len() - relay.offset());
            if rng.random_bool(0.3) {
                let mut copy = sealed.clone();
                // Half of the flips fall in the header. One that turns the frame into a control
                // message would be counted among those, so the first byte's last bit is spared.
                let reach = if rng.random() {
                    40
                } else {
                    copy.len() - relay.offset()
                };
                let bit = rng.random_range(1..reach * 8);
                copy[relay.offset() + bit / 8] ^= 1 << (bit % 8);
                onward.push(copy);
                altered += 1;
            }
            let copies = [0, 1, 1, 1, 2, 3][rng.random_range(0..6)];
            onward.extend(std::iter::repeat_n(sealed, copies));
            if copies == 0 {
                lost += 1;
            } else {
                expected.push(plain.unwrap().clone());
                repeated += copies as u64 - 1;
            }
        }
        onward.shuffle(&mut rng);
        relay.send(1, &onward);
        assert!(
            sorted(output.receive(expected.len())) == sorted(expected.clone()),
            "round {round}"
        );
        delivered += expected.len() as u64;
        until("the rekey that is due", || {
            a.status().handshakes > round.div_ceil(2) as u64
        });
    }
    until("each drop to be counted", || {
        let status = b.status();
        (
            status.opened_frames,
            dropped(&status, "replayed"),
            dropped(&status, "malformed unknown_key bad_tag"),
        ) == (delivered, repeated, altered)
    });
    balances(&b);
    until("each sealed frame to be counted", || {
        a.status().sealed_frames == delivered + lost
    });
    assert!(output.receive(0).is_empty());
}

#[test]
fn only_intact_frames_are_delivered_once_over_udp() {
    only_intact_frames_are_delivered_once(Carrier::Udp);
}

#[test]
fn only_intact_frames_are_delivered_once_over_af_xdp() {
    only_intact_frames_are_delivered_once(Carrier::Xdp);
}

#[test]
fn only_intact_frames_are_delivered_once_over_af_packet() {
    only_intact_frames_are_delivered_once(Carrier::Packet);
}

#[test]
fn the_replay_window_has_exact_edges_and_a_frame_cannot_be_reflected() {
    const WINDOW: usize = 8192;
    let Some((relay, [a, b])) = Relay::between_hosts(Carrier::Packet, "") else {
        return;
    };
    let (input, output) = (
        Probe::on(&a.namespace, "pc0"),
        Probe::on(&b.namespace, "pc0"),
    );
    let mut sealed = Vec::new();
    for first in (0..WINDOW + 256).step_by(256) {
        input.send((first..first + 256).map(frame));
        sealed.extend(relay.take(256));
    }
    sealed.sort_by_key(|frame| {
        planecrypt_wire::sealed::Header::parse(frame)
            .unwrap()
            .counter
    });

    // Counter zero is exactly a window behind; then counter 2 is one more than that.
    let order = [WINDOW, 0, 0, WINDOW + 3, 2, 3, 3, WINDOW + 3];
    for (counter, sent) in order.into_iter().zip(1..) {
        relay.send(1, &sealed[counter..=counter]);
        until("the frame to be judged", || {
            let status = b.status();
            status.opened_frames + dropped(&status, "replayed too_old") == sent
        });
    }
    assert_eq!(
        sorted(output.receive(4)),
        [0, 3, WINDOW, WINDOW + 3].map(frame)
    );
    let drops = b.status().drops;
    assert_eq!((drops["replayed"], drops["too_old"]), (3, 1));

    relay.send(0, &sealed[9..10]);
    until("the reflection to be dropped", || {
        dropped(&a.status(), "unknown_key bad_tag") == 1
    });
    assert_eq!(a.status().opened_frames, 0);
}

#[test]
fn replayed_and_forged_handshakes_do_not_disturb_a_link() {
    let Some((relay, mut hosts)) = Relay::between_hosts(Carrier::Udp, "") else {
        return;
    };
    hosts[0].kill_and_restart();
    relay.wait_for_keys(&hosts);
    let [a, b] = hosts;
    let (input, output) = (
        Probe::on(&a.namespace, "pc0"),
        Probe::on(&b.namespace, "pc0"),
    );
    let before = [&a, &b].map(|host| host.status().handshakes);
    let recorded: Vec<_> = relay
        .control_messages()
        .into_iter()
        .map(|(_, message)| message)
        .collect();
    let mut rng = rng(6);
    for round in 0..20 {
        let mut forge = |kind: u8| {
            [
                &[link::FIRST_BYTE, kind % 6][..],
                &bytes(&mut rng, Message::MAX_LEN),
            ]
            .concat()
        };
        let flood: Vec<_> = (0..60)
            .map(&mut forge)
            .chain(recorded.iter().cycle().take(100).cloned())
            .collect();
        relay.send(0, &flood);
        relay.send(1, &flood);
        let frames: Vec<_> = (round * 20..).take(20).map(frame).collect();
        input.send(&frames);
        relay.send(1, &relay.take(frames.len()));
        assert!(sorted(output.receive(frames.len())) == frames);
    }
    for (host, before) in [&a, &b].into_iter().zip(before) {
        until("the flood to be dropped", || {
            let reasons = "malformed bad_control stale_control control_overrun";
            dropped(&host.status(), reasons) > 2000
        });
        balances(host);
        let status = host.status();
        assert_eq!(
            (status.state, status.handshakes, &status.problem),
            (State::Up, before, &None)
        );
    }
}
