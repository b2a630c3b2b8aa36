//! A link's entries and counters over BF-RT.

use planecrypt_compiler::link::{self, Link, Report};
use planecrypt_compiler::{KeyUse, Target};
use planecrypt_wire::sealed::Header;

use super::Bench;
use super::ports::plug_in;

const CPU: u16 = 64;
const LINK: Link = Link {
    target: Target::Tofino2,
    plain: 24,
    wire: 32,
    token: 5,
};

#[test]
fn a_links_entries_win_and_outlast_a_restore_but_not_a_port_that_leaves_loopback() {
    let bench = Bench::imitated("gateway", LINK.target, &[16]);
    let deployment = bench.load(|plan| plan.entries = None).unwrap();
    let _port = crate::deployment::links::hold_port(bench.folder.path(), LINK.wire).unwrap();
    let (mut switch, _) = deployment.seat(&LINK).unwrap();
    switch.install_for_link(&LINK.errands(CPU)).unwrap();
    let send = |port, frame: &[u8]| {
        let out = bench.simulation().switch.process(port, frame).unwrap();
        out.frames.into_iter().next().map(|it| (it.port, it.bytes))
    };
    let (_, answer) = send(CPU, &LINK.ask_time(0)).unwrap();
    let Some(Report::Time(0, now)) = LINK.read(&answer) else {
        panic!("{answer:?}")
    };

    let streams = link::lanes(&[16], 1522)
        .into_iter()
        .map(|lane| (lane, [9; 12]));
    let mut entries = LINK.streams(7, 0, &streams.collect::<Vec<_>>());
    let end = now.after(std::time::Duration::from_secs(60));
    entries.extend(LINK.key(7, KeyUse::Seal, &[1; 16], now, end));
    entries.extend([
        LINK.departure(7, [[2; 6]; 2]),
        link::sender(7, &[8; 12], 40),
    ]);
    switch.insert_for_link(&entries).unwrap();
    assert!(switch.insert_for_link(&entries).is_err());
    deployment.restore().unwrap();
    let (port, frame) = send(LINK.plain, &[3; 60]).unwrap();
    let header = Header::parse(&frame).unwrap();
    assert_eq!(
        (port, header.key_id, header.stream_id),
        (LINK.wire, 7, [9; 12])
    );
    assert_eq!(switch.admitted().unwrap()[0].window, 40);
    // The stand-in's counters hold their own indexes.
    let counts = switch.count("link_frames", 512..514).unwrap();
    assert_eq!([counts[0].frames, counts[1].frames], [512, 513]);

    assert_eq!(send(LINK.wire, &[3; 60]).unwrap().0, CPU);
    plug_in(&mut bench.driver().chip);
    deployment.restore().unwrap();
    assert_eq!(send(LINK.plain, &[3; 60]), None);
    assert_eq!(send(LINK.wire, &[3; 60]), None);

    // Closed ports alone are no sign that the loops were proved.
    let bursts = bench.driver().chip.state.bursts;
    deployment.restore().unwrap();
    assert!(bench.driver().chip.state.bursts > bursts);
}
