//! One switch keeps another's registers in step.

use planecrypt_compiler::Target;
use planecrypt_switch::in_band::Batch;

use super::{connect, inject, keys, program, start};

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
        let altered = [&newer[..newer.len() - 1], &[!newer[newer.len() - 1]]].concat();
        assert_eq!(inject(&mut second, 8, &altered).1, "bad_tag");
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
fn a_trigger_must_come_from_the_pipe_that_has_the_registers() {
    const OTHER_PIPE: u16 = 136;
    for target in [Target::Tofino, Target::Tofino2] {
        let program = program(target);
        let own = program.report.recirculation_ports[0];
        let trigger = Batch::default().read(40).unwrap().trigger([2; 6], [4; 6]);
        let copies = [own, OTHER_PIPE].map(|port| {
            let mut switch = start(&program, &keys(1));
            for entry in keys(2).peer_entries(switch.epoch, port, 9) {
                switch.simulation.install(&entry).unwrap();
            }
            let (frames, reason) = inject(&mut switch, port, &trigger);
            (frames.len(), reason)
        });
        assert_eq!(copies, [(1, String::new()), (0, "unsealed_control".into())]);
    }
}
