//! A client's requests, through loss, replays, restarts and changes of key.

use std::collections::HashSet;

use planecrypt_compiler::Target;
use planecrypt_p4sim::Value;
use planecrypt_switch::in_band::{Batch, Error, REGISTERS, Transport};
use planecrypt_testkit::rng;
use planecrypt_wire::channel::SLOTS;
use planecrypt_wire::sealed;
use rand::RngExt;

use super::{clients, commits, connect, keys, program, start};

fn are_nonces_distinct(frames: &[Vec<u8>]) -> bool {
    let mut seen = HashSet::new();
    frames
        .iter()
        .all(|frame| seen.insert(&frame[sealed::NONCE]))
}

#[test]
fn a_packet_reads_and_writes_every_bank() {
    for mut client in clients() {
        let values: Vec<_> = (0..8)
            .map(|bank| (REGISTERS - 1 - bank * 9, !(bank as u32)))
            .collect();
        client.write(&values).unwrap();
        let (mut registers, mut expected): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        registers.push(0);
        expected.push(0);
        assert_eq!(client.read(&registers).unwrap(), expected);
        assert_eq!(
            client.transport.requests.len(),
            4,
            "a greeting, the write and two reads"
        );
        assert!(matches!(
            client.write(&[(1, 0), (9, 0)]),
            Err(Error::SameBank(1, 9))
        ));
        assert!(matches!(
            client.read(&[REGISTERS]),
            Err(Error::NoSuchRegister(_))
        ));
    }
}

#[test]
fn a_retry_learns_that_its_write_committed() {
    for mut client in clients() {
        client.write(&[(3, 1)]).unwrap();
        (
            client.transport.lost_requests,
            client.transport.lost_replies,
        ) = (2, 2);
        let batch = Batch::default().write(3, 2).unwrap().read(4).unwrap();
        assert_eq!(client.commit(batch).unwrap(), None);
        assert_eq!(commits(&client), [Value::from(2u32)]);
        assert_eq!(client.read(&[3]).unwrap(), [2]);
    }
}

#[test]
fn old_requests_and_replies_change_nothing_and_no_nonce_repeats() {
    for mut client in clients() {
        let mut rng = rng(7);
        for value in 1..=12 {
            let wire = &mut client.transport;
            (wire.lost_requests, wire.lost_replies) =
                (rng.random_range(0..3), rng.random_range(0..3));
            client.write(&[(0, value), (1, !value)]).unwrap();
            // The replies to these wait in the queue, ahead of the next real one.
            let wire = &mut client.transport;
            for _ in 0..3 {
                wire.switch
                    .send(&wire.requests[rng.random_range(0..wire.requests.len())])
                    .unwrap();
            }
            assert_eq!(client.read(&[0, 1]).unwrap(), [value, !value]);
        }
        assert_eq!(commits(&client), [Value::from(24u32)]);
        let frames = [client.transport.requests, client.transport.replies].concat();
        assert!(are_nonces_distinct(&frames));
    }
}

#[test]
fn a_withheld_write_cannot_land_on_a_later_clients() {
    for mut client in clients() {
        client.read(&[0]).unwrap();
        client.transport.lost_requests = usize::MAX;
        assert!(matches!(client.write(&[(0, 1)]), Err(Error::NoReply(_))));
        let withheld = client.transport.requests.pop().unwrap();
        let mut restarted = connect(client.transport.switch);
        restarted.write(&[(0, 2)]).unwrap();
        restarted.transport.switch.send(&withheld).unwrap();
        assert_eq!(restarted.read(&[0]).unwrap(), [2]);
    }
}

#[test]
fn two_clients_take_turns() {
    for mut first in clients() {
        let mut second = connect(first.transport.switch.clone());
        for value in 1..=4 {
            first.write(&[(0, value)]).unwrap();
            std::mem::swap(&mut first.transport, &mut second.transport);
            std::mem::swap(&mut first, &mut second);
            assert_eq!(first.read(&[0]).unwrap(), [value]);
        }
    }
}

#[test]
fn a_restarted_switch_takes_nothing_that_was_recorded_before() {
    for &target in Target::ALL {
        let program = program(target);
        let mut client = connect(start(&program, &keys(1)));
        client.write(&[(0, 1)]).unwrap();
        let wire = &mut client.transport;
        wire.switch = start(&program, &keys(1));
        wire.requests
            .iter()
            .for_each(|frame| wire.switch.send(frame).unwrap());
        assert!(matches!(client.write(&[(1, 1)]), Err(Error::Restarted)));
        assert_eq!(client.read(&[0, 1]).unwrap(), [0, 0]);
        assert!(are_nonces_distinct(&client.transport.replies));

        let switch = &mut client.transport.switch.simulation.switch;
        switch
            .write_register("commits", 0, 0, &[Value::from(u32::MAX - 1)])
            .unwrap();
        client.write(&[(0, 5)]).unwrap();
        assert!(matches!(client.write(&[(0, 6)]), Err(Error::NeedsEpoch)));
    }
}

#[test]
fn keys_rotate_without_a_gap() {
    for mut client in clients() {
        let new = keys(2).entries();
        new.iter()
            .for_each(|entry| client.transport.switch.simulation.install(entry).unwrap());
        client.write(&[(0, 1)]).unwrap();
        client.set_keys(&keys(2)).unwrap();
        for entry in keys(1).entries() {
            assert!(client.transport.switch.simulation.remove(&entry).unwrap());
        }
        assert_eq!(client.read(&[0]).unwrap(), [1]);
        assert_eq!(client.transport.requests.len(), 3, "nothing was sent twice");
        client.set_keys(&keys(1)).unwrap();
        assert!(matches!(client.read(&[0]), Err(Error::NoReply(_))));
    }
}

#[test]
fn a_write_whose_note_was_overwritten_has_no_verdict() {
    for mut client in clients() {
        client.write(&[(0, 1)]).unwrap();
        let switch = &mut client.transport.switch.simulation.switch;
        switch
            .write_register("commits", 0, 0, &[Value::from(3u32)])
            .unwrap();
        for slot in 0..SLOTS {
            let ticket = switch.read_register("tickets", 0, slot).unwrap()[0].to_u128();
            let other = Value::from(ticket.unwrap() ^ (1 << 31));
            switch.write_register("tickets", 0, slot, &[other]).unwrap();
        }
        assert!(matches!(client.write(&[(0, 2)]), Err(Error::Unknown)));
    }
}
