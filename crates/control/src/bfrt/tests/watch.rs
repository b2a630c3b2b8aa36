//! What a watcher notices, and what that costs.

use std::time::Duration;

use planecrypt_compiler::Target;

use super::Bench;
use super::ports::{keyed, plug_in};
use crate::{Event, Watcher};

/// A watcher that has seen the switch steady.
fn settled(bench: &Bench) -> impl FnMut() -> Event + use<> {
    let mut watcher = Watcher::new(bench.folder.path()).unwrap();
    let mut step = move || watcher.step(Duration::ZERO);
    assert!(matches!(step(), Event::Restored));
    assert!(matches!(step(), Event::Steady));
    step
}

#[test]
fn tables_that_a_reload_has_emptied_are_filled_again() {
    // These hold seeds, stream ids, routes, and nothing but a default action.
    for name in ["forro6", "ascon-aead128", "attest", "ascon-hash256"] {
        let bench = Bench::imitated(name, Target::Tofino, &[68]);
        bench.load(|_| ()).unwrap();
        let mut step = settled(&bench);
        let before = bench.driver().entry_count();
        bench.driver().reload();
        assert!(matches!(step(), Event::Restored), "{name}");
        assert_eq!(bench.driver().entry_count(), before);
        assert!(matches!(step(), Event::Steady));
    }
}

#[test]
fn a_steady_switch_is_not_asked_for_its_program() {
    let bench = keyed(Target::Tofino, &[68, 16]);
    let mut step = settled(&bench);
    // Another command draws new seeds, which is no reload.
    bench.open().restore().unwrap();
    let downloads = bench.driver().downloads;
    assert!(matches!([step(), step()], [Event::Steady, Event::Steady]));
    assert_eq!(bench.driver().downloads, downloads);
}

#[test]
fn another_program_is_noticed_even_if_there_was_nothing_to_lose() {
    let bench = Bench::imitated("ascon-hash256", Target::Tofino, &[68]);
    bench.load(|plan| plan.entries = None).unwrap();
    let mut step = settled(&bench);
    bench.driver().pipeline.as_mut().unwrap().p4_name = "router".into();
    assert!(
        matches!(step(), Event::Failed(error) if error.to_string().contains("another program"))
    );
}

#[test]
fn a_port_that_is_taken_out_of_loopback_is_put_back() {
    let bench = keyed(Target::Tofino2, &[16]);
    let mut step = settled(&bench);
    plug_in(&mut bench.driver().chip);
    assert!(matches!(step(), Event::Restored));
    assert!(bench.driver().chip.state.ports[&16].loops);
    assert_eq!((bench.keys(), bench.driver().exposures), (1, 0));
}
