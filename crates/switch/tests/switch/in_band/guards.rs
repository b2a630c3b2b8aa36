//! Frames that no well-behaved client sends.

use planecrypt_compiler::{Entry, Target};
use planecrypt_engine::{Frame, HEADROOM, SealKey, Sealer, Secret};
use planecrypt_p4sim::Value;
use planecrypt_primitives::{Aead, Kernel};
use planecrypt_wire::channel::{Code, Message};
use planecrypt_wire::{ethernet, message, sealed};

use super::{Wire, clients, commits, inject, keys, program, start};

/// Any frame at all, under the key for requests.
fn seal(inner: &[u8]) -> Vec<u8> {
    let suite = Aead::AsconAead128;
    let (key, id) = Secret::new(&[1; 32]).derive(&["in-band", suite.name(), "request"]);
    let mut buffer = [&[0; HEADROOM], inner].concat();
    let mut frames = [Frame::new(&mut buffer, HEADROOM..HEADROOM + inner.len())];
    let mut sealer = Sealer::new(Kernel::best(), SealKey { suite, id, key }).unwrap();
    sealer.seal(&mut frames);
    frames[0].bytes().unwrap().to_vec()
}

#[test]
fn an_altered_or_unsealed_request_is_dropped() {
    for mut client in clients() {
        client.read(&[0]).unwrap();
        client.transport.lost_requests = usize::MAX;
        client.write(&[(0, 1)]).unwrap_err();
        let Wire {
            mut switch,
            mut requests,
            ..
        } = client.transport;
        let good = requests.pop().unwrap();
        for index in (sealed::NONCE.start..good.len()).step_by(7) {
            let mut altered = good.clone();
            altered[index] ^= 1;
            assert_eq!(inject(&mut switch, 8, &altered).1, "bad_tag");
        }
        let unsealed = Message::default().frame([0; 6], [0; 6]);
        assert_eq!(inject(&mut switch, 8, &unsealed).1, "unsealed_control");
        assert_eq!(switch.register(0).unwrap(), 0);
        inject(&mut switch, 8, &good);
        assert_eq!(switch.register(0).unwrap(), 1);
    }
}

#[test]
fn a_request_that_was_cut_before_it_was_sealed_changes_nothing() {
    for &target in Target::ALL {
        let mut switch = start(&program(target), &keys(1));
        for entry in Entry::in_band_epoch(5) {
            switch.simulation.install(&entry).unwrap();
        }
        let mut request = Message {
            epoch: 5,
            ..Message::default()
        };
        (request.operations[0].code, request.operations[0].word) = (Code::Write, 7);
        let whole = request.frame([0; 6], [0; 6]);
        for length in (ethernet::HEADER_LEN..whole.len()).rev().step_by(3) {
            let (left, _) = inject(&mut switch, 8, &seal(&whole[..length]));
            assert_eq!(
                (left.len(), switch.register(0).unwrap()),
                (0, 0),
                "{target} {length}"
            );
        }
        // It is still the next to commit.
        inject(&mut switch, 8, &seal(&whole));
        assert_eq!(switch.register(0).unwrap(), 7);
    }
}

#[test]
fn a_reply_is_not_taken_for_a_request() {
    for mut client in clients() {
        client.read(&[0]).unwrap();
        let wire = &mut client.transport;
        assert_eq!(
            inject(&mut wire.switch, 8, &wire.replies[1]).1,
            "unknown_key"
        );
    }
}

#[test]
fn only_a_channel_frame_is_let_out_of_its_seal() {
    for &target in Target::ALL {
        let mut switch = start(&program(target), &keys(1));
        for ethertype in [0x0800, sealed::ETHERTYPE] {
            let mut inner = [message::LOOP_MARKER; 90];
            inner[ethernet::ETHERTYPE].copy_from_slice(&ethertype.to_be_bytes());
            assert_eq!(
                inject(&mut switch, 8, &seal(&inner)),
                (vec![], "bad_header".into())
            );
        }
    }
}

#[test]
fn the_count_of_commits_never_wraps() {
    for mut client in clients() {
        let simulation = &mut client.transport.switch.simulation;
        for entry in Entry::in_band_epoch(5) {
            simulation.install(&entry).unwrap();
        }
        let nearly = [Value::from(u32::MAX - 1)];
        simulation
            .switch
            .write_register("commits", 0, 0, &nearly)
            .unwrap();
        for sequence in [u32::MAX - 1, u32::MAX] {
            let mut request = Message {
                epoch: 5,
                sequence,
                ..Message::default()
            };
            (request.operations[0].code, request.operations[0].word) = (Code::Write, sequence);
            inject(
                &mut client.transport.switch,
                8,
                &seal(&request.frame([0; 6], [0; 6])),
            );
        }
        assert_eq!(commits(&client), [Value::from(u32::MAX)]);
        assert_eq!(client.transport.switch.register(0).unwrap(), u32::MAX - 1);
    }
}
