//! The in-band channel, over wires that lose, repeat, delay and change frames.

use std::io;

use planecrypt_compiler::{Function, Program, Spec, Target, generate};
use planecrypt_engine::Secret;
use planecrypt_p4sim::{Match, Undefined, Value};
use planecrypt_switch::cache::{self, Control, Settings};
use planecrypt_switch::in_band::{Batch, Client, Error, Keys, REGISTERS, Simulated, Transport};
use planecrypt_testkit::rng;
use planecrypt_wire::channel::Message;
use planecrypt_wire::sealed;
use rand::RngExt;

fn keys(seed: u8) -> Keys {
    Keys::new(&Secret::new(&[seed; 32]))
}

fn program(target: Target) -> Program {
    generate(&Spec::new(Function::InBand, target)).unwrap()
}

fn start(program: &Program, keys: &Keys) -> Simulated {
    let mut switch = Simulated::start(program, keys).unwrap();
    switch.simulation.switch.set_undefined(Undefined::Junk);
    switch
}

/// The frames that come out, and the reasons for those that do not.
fn inject(switch: &mut Simulated, port: u16, frame: &[u8]) -> (Vec<Vec<u8>>, String) {
    let (outcome, reasons) = switch.simulation.send(port, frame, false).unwrap();
    (
        outcome
            .frames
            .into_iter()
            .map(|frame| frame.bytes)
            .collect(),
        reasons.concat(),
    )
}

/// Records every frame, and loses as many requests and replies as it is told to.
struct Wire {
    switch: Simulated,
    requests: Vec<Vec<u8>>,
    replies: Vec<Vec<u8>>,
    lost_requests: usize,
    lost_replies: usize,
}

impl Transport for Wire {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.requests.push(frame.to_vec());
        match self.lost_requests.checked_sub(1) {
            Some(fewer) => self.lost_requests = fewer,
            None => self.switch.send(frame)?,
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(frame) = self.switch.receive()? {
            self.replies.push(frame.clone());
            match self.lost_replies.checked_sub(1) {
                Some(fewer) => self.lost_replies = fewer,
                None => return Ok(Some(frame)),
            }
        }
        Ok(None)
    }
}

fn connect(switch: Simulated) -> Client<Wire> {
    let wire = Wire {
        switch,
        requests: Vec::new(),
        replies: Vec::new(),
        lost_requests: 0,
        lost_replies: 0,
    };
    Client::new(wire, &keys(1)).unwrap()
}

fn clients() -> impl Iterator<Item = Client<Wire>> {
    Target::ALL
        .iter()
        .map(|&target| connect(start(&program(target), &keys(1))))
}

fn commits(client: &Client<Wire>) -> Vec<Value> {
    client
        .transport
        .switch
        .simulation
        .switch
        .read_register("commits", 0, 0)
        .unwrap()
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
        let nonces: std::collections::HashSet<_> =
            frames.iter().map(|frame| &frame[sealed::NONCE]).collect();
        assert_eq!(nonces.len(), frames.len());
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
            let exact = |it: &_| match *it {
                planecrypt_compiler::Match::Exact(value) => Match::exact(value),
                _ => Match::Any,
            };
            let key: Vec<_> = entry.matches.iter().map(exact).collect();
            assert!(
                client
                    .transport
                    .switch
                    .simulation
                    .switch
                    .remove(&entry.table, &key)
                    .unwrap()
            );
        }
        assert_eq!(client.read(&[0]).unwrap(), [1]);
        assert_eq!(client.transport.requests.len(), 3, "nothing was sent twice");
        client.set_keys(&keys(1)).unwrap();
        assert!(matches!(client.read(&[0]), Err(Error::NoReply(_))));
    }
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
fn one_switch_copies_its_state_to_another() {
    const GENERATOR: u16 = 16;
    for (&from, &to) in Target::ALL.iter().zip(Target::ALL.iter().cycle().skip(1)) {
        let (mut first, mut second) = (
            connect(start(&program(from), &keys(1))),
            start(&program(to), &keys(2)),
        );
        for entry in keys(2).peer_entries(second.epoch, GENERATOR, 9) {
            first.transport.switch.simulation.install(&entry).unwrap();
        }
        // The value in a trigger is ignored: the peer gets the register's.
        let trigger = Batch::default()
            .read(40)
            .unwrap()
            .write(41, 666)
            .unwrap()
            .trigger([2; 6], [4; 6]);
        assert_eq!(
            inject(&mut first.transport.switch, 8, &trigger).1,
            "unsealed_control"
        );
        let [older, newer] = [1, 2].map(|value| {
            first.write(&[(40, value), (41, value + 10)]).unwrap();
            inject(&mut first.transport.switch, GENERATOR, &trigger)
                .0
                .remove(0)
        });
        let verdicts = [&newer, &older, &newer].map(|copy| inject(&mut second, 8, copy).1);
        assert_eq!(verdicts, ["applied_copy", "stale_copy", "stale_copy"]);
        assert_eq!(
            [40, 41].map(|register| second.register(register).unwrap()),
            [2, 12]
        );
        assert_eq!(
            inject(&mut start(&program(to), &keys(2)), 8, &newer).1,
            "stale_copy"
        );
    }
}

#[test]
fn a_party_on_the_path_poisons_only_the_plain_cache() {
    let settings = Settings {
        shifts: 2,
        sweeps: 5,
        on_path: true,
    };
    let runs = Control::ALL.map(|control| cache::run(control, settings).unwrap());
    assert_eq!(
        runs.each_ref().map(|run| run.wrong_hits > 0),
        [false, true, false]
    );
    assert_eq!(
        runs.each_ref()
            .map(|run| run.altered > 0 && run.replayed > 0),
        [false, true, true]
    );
    for run in &runs {
        let points = &run.miss_ratio[0];
        assert!(
            points[0].1 == 1.0 && points[points.len() - 1].1 < 0.7,
            "{points:?}"
        );
    }
    assert!(runs[1].recovery() < runs[2].recovery() && runs[2].recovery() < runs[0].recovery());
    assert_eq!(cache::plot(&runs).matches("<polyline").count(), 6);
}
