//! A prover whose key is sealed in swtpm.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use planecrypt_engine::attest::Mode;
use planecrypt_fleet::Hex;
use planecrypt_fleet::State::{Failed, Trusted};
use planecrypt_fleet::prover::{Admission, Prover};
use planecrypt_fleet::store::{Location, Selection, Store};

use crate::rig::{HOUR, copy_dir};
use crate::served::Served;
use crate::swtpm::Machine;

#[test]
fn the_tpm_decides_whether_a_device_is_trusted() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let temp = tempfile::tempdir().unwrap();
    let (state, dir) = (temp.path().join("tpm"), temp.path().join("prover"));
    let keeper = machine.keeper(&[7, 0]);
    let location = Location::sqlite(temp.path().join("fleet"));
    Store::create(&location, Mode::Bound).unwrap();
    let mut served = Served::start(&location, |_| {});
    let [v1, v2, v3] = [1, 2, 3].map(|firmware| {
        let _tpm = machine.boot(&state, firmware);
        keeper.measure().unwrap()
    });

    let tpm = machine.boot(&state, 1);
    let token = served.add("web", v1, HOUR);
    served
        .enrol(&dir, Admission::Token(token), &keeper)
        .unwrap();
    assert_eq!(served.attest("web", &dir), Trusted);

    machine.extend(7, 0x66);
    assert_eq!(served.attest("web", &dir), Failed);
    // The refusal is the TPM's own, and not only our comparison of measurements.
    let (file, tampered) = (dir.join("key.json"), keeper.measure().unwrap());
    let genuine = fs::read_to_string(&file).unwrap();
    fs::write(
        &file,
        genuine.replace(&v1.to_string(), &tampered.to_string()),
    )
    .unwrap();
    let refusal = Prover::open(&dir)
        .unwrap()
        .reseal(Hex([0; 32]))
        .unwrap_err();
    assert_eq!(refusal.to_string(), "the TPM refuses to unseal the key");
    fs::write(&file, genuine).unwrap();

    drop(tpm);
    let tpm = machine.boot(&temp.path().join("another machine"), 1);
    assert_eq!(served.attest("web", &dir), Failed);
    drop(tpm);
    let tpm = machine.boot(&state, 1);
    assert_eq!(
        served.attest("web", &dir),
        Trusted,
        "a clean reboot restores trust"
    );

    served
        .store
        .roll_out(&Selection::default(), v2, HOUR)
        .unwrap();
    served.store.rotate(&Selection::default()).unwrap();
    assert!(Prover::open(&dir).unwrap().renew().unwrap().new_key);
    assert_eq!(served.attest("web", &dir), Trusted);
    drop(tpm);
    let tpm = machine.boot(&state, 2);
    assert_eq!(served.attest("web", &dir), Trusted);
    assert!(!served.store.device("web").unwrap().outdated);

    Prover::open(&dir).unwrap().reseal(v3).unwrap();
    served
        .store
        .roll_out(&Selection::default(), v3, Duration::ZERO)
        .unwrap();
    drop(tpm);
    let _tpm = machine.boot(&state, 3);
    assert_eq!(served.attest("web", &dir), Trusted);
}

#[test]
fn a_key_is_unsealed_while_other_pcrs_change_and_never_lies_bare() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let temp = tempfile::tempdir().unwrap();
    let (_tpm, dir) = (
        machine.boot(&temp.path().join("tpm"), 1),
        temp.path().join("prover"),
    );
    let install = |pcrs: &[u8]| {
        Prover::install(
            &dir,
            machine.keeper(pcrs),
            Mode::Bound,
            Hex([1; 16]),
            &Hex([0xab; 32]).into(),
        )
    };
    for (pcrs, cause) in [
        ([16, 23], "software can reset"),
        ([0, 17], "nothing has been measured"),
    ] {
        assert!(install(&pcrs).is_err_and(|error| error.to_string().contains(cause)));
    }
    let prover = install(&[7]).unwrap();
    machine.interruptions.store(5, SeqCst);
    prover.reseal(Hex([0xcd; 32])).unwrap();
    assert_eq!(machine.interruptions.load(SeqCst), 0);

    let crossed = |byte| {
        machine
            .traffic
            .lock()
            .unwrap()
            .windows(32)
            .any(|it| it == [byte; 32])
    };
    assert!(crossed(0xcd) && !crossed(0xab));
    assert!(
        !fs::read_to_string(dir.join("key.json"))
            .unwrap()
            .contains(&"ab".repeat(8))
    );
}

/// Any change to the parent's template, the policy or the blobs would lose every sealed key.
#[test]
fn a_key_that_the_first_release_sealed_still_attests() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let temp = tempfile::tempdir().unwrap();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/fleet/fixtures/v1");
    let [fleet, state, dir] = ["fleet", "swtpm", "sealed"].map(|name| {
        copy_dir(&fixtures.join(name), &temp.path().join(name));
        temp.path().join(name)
    });
    let settings = fs::read_to_string(dir.join("prover.json")).unwrap();
    assert!(settings.contains("swtpm:port=2321"));
    fs::write(
        dir.join("prover.json"),
        settings.replace("swtpm:port=2321", &machine.tcti()),
    )
    .unwrap();
    let _tpm = machine.boot(&state, 1);
    let mut served = Served::start(&Location::sqlite(fleet), |_| {});
    assert_eq!(served.attest("sealed", &dir), Trusted);
}
