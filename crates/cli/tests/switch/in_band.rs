//! `switch read` and `switch write`, over a veth pair to a simulated switch.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use planecrypt_compiler::{Function, Spec, Target, generate};
use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_switch::{Simulation, read_entries};
use planecrypt_testkit::Namespace;
use planecrypt_wire::sealed;

use crate::lab::Lab;

#[test]
fn registers_are_written_and_read_over_a_wire() {
    let Some((host, rack)) = Namespace::new().zip(Namespace::new()) else {
        return;
    };
    host.connect("wire0", &rack, "port0");
    let lab = Lab::new(&[]);
    lab.succeeds("keygen -o other");
    lab.succeeds("switch in-band-entries --key key --target tofino -o start.json");
    let mut switch =
        Simulation::generated(&generate(&Spec::new(Function::InBand, Target::Tofino)).unwrap())
            .unwrap();
    read_entries(&lab.path("start.json"))
        .unwrap()
        .iter()
        .for_each(|entry| switch.install(entry).unwrap());
    let options = PacketOptions {
        ethertype: Some(sealed::ETHERTYPE),
        promiscuous: true,
        ..Default::default()
    };
    let socket =
        rack.enter(|| PacketSocket::open(&Interface::by_name("port0").unwrap(), options).unwrap());

    let is_over = AtomicBool::new(false);
    let results = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut batch = Batch::new(8, 1514);
            while !is_over.load(Ordering::Relaxed) {
                socket
                    .receive_timeout(&mut batch, Duration::from_millis(50))
                    .unwrap();
                for frame in batch.frames() {
                    let (outcome, _) = switch.send(8, frame, false).unwrap();
                    socket
                        .send(outcome.frames.iter().map(|frame| &*frame.bytes))
                        .into_result()
                        .unwrap();
                }
            }
        });
        let results = [
            "write --key key --timeout 5s 5=100 6=0XC8",
            "read --key key --timeout 5s 6 5 13",
            "write --key key 5=1 13=1",
            "read --key other --timeout 10ms 5",
        ]
        .map(|words| {
            let mut command = host.command(env!("CARGO_BIN_EXE_planecrypt"));
            command
                .arg("switch")
                .args(words.split(' '))
                .args(["--wire", "wire0"]);
            command.current_dir(lab.path("")).output()
        });
        is_over.store(true, Ordering::Relaxed);
        results.map(Result::unwrap)
    });
    assert_eq!(
        results.each_ref().map(|it| it.status.code().unwrap()),
        [0, 0, 2, 1],
        "{results:?}"
    );
    assert_eq!(results[1].stdout, b"6=200\n5=100\n13=0\n");
}
