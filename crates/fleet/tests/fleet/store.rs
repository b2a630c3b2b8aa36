//! The store's files, and its limits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use planecrypt_engine::attest::Mode;
use planecrypt_fleet::Refusal;
use planecrypt_fleet::store::{Location, NewDevice, Store};

use crate::rig::{HOUR, OLD, Rig, device, error};

fn holds(file: &Path, bytes: &[u8]) -> bool {
    let content = fs::read(file).unwrap();
    content.windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn secrets_rest_encrypted_and_a_revoked_key_is_wiped() {
    let dir = tempfile::tempdir().unwrap();
    let (location, file) = (Location::sqlite(dir.path()), dir.path().join("fleet.db"));
    let mut store = Rig::new(location.clone()).store;
    let mut secrets = vec![
        [0xab; 32].into(),
        hex::decode(store.api_token().unwrap()).unwrap(),
    ];
    let devices = [device(0xab), NewDevice::new("invited", OLD)].map(Ok);
    let added = store.add(devices, HOUR, |tickets| {
        secrets.push(tickets[0].token.expose().into());
        Ok(())
    });
    drop((added.unwrap(), store));
    assert!(holds(&file, b"d171") && !holds(&file, b"PRIVATE KEY"));
    for secret in secrets {
        assert!(!holds(&file, &secret) && !holds(&file, hex::encode(secret).as_bytes()));
    }

    let sql = "SELECT device_key FROM devices WHERE name = 'd2'";
    let read = |row: &rusqlite::Row| row.get(0);
    let sealed: Vec<u8> = rusqlite::Connection::open(&file)
        .unwrap()
        .query_row(sql, [], read)
        .unwrap();
    assert!(holds(&file, &sealed));
    Store::open(&location).unwrap().revoke("d2").unwrap();
    assert!(!holds(&file, &sealed[..24]));
}

#[test]
fn a_stored_key_opens_only_for_its_device_and_its_master_key() {
    let [dir, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let sql = "UPDATE devices SET device_key = (SELECT device_key FROM devices WHERE name = 'd1')";
    let sqlite = rusqlite::Connection::open(dir.path().join("fleet.db")).unwrap();
    sqlite.execute_batch(sql).unwrap();
    assert!(error(rig.store.changes("default", 0)).contains("does not open"));

    Store::create(&Location::sqlite(other.path()), Mode::Bound).unwrap();
    fs::copy(
        other.path().join("master.key"),
        dir.path().join("master.key"),
    )
    .unwrap();
    assert!(error(Store::open(&rig.location)).contains("not this fleet's master key"));
}

#[test]
fn every_file_is_private_in_a_directory_that_is_not() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    rig.store.back_up(&dir.path().join("copy.db")).unwrap();
    let mut names = Vec::new();
    for file in fs::read_dir(&dir).unwrap().flatten() {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o777,
            0o600,
            "{file:?}"
        );
        names.push(file.file_name());
    }
    names.sort();
    assert_eq!(
        names,
        [
            "ca.pem",
            "copy.db",
            "fleet.db",
            "fleet.db-shm",
            "fleet.db-wal",
            "master.key"
        ]
    );
}

#[test]
fn a_backup_and_the_master_key_are_the_whole_fleet() {
    let [dir, restored] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let copy = restored.path().join("fleet.db");
    rig.store.back_up(&copy).unwrap();
    assert!(error(rig.store.back_up(&copy)).contains("never written over"));
    fs::copy(
        dir.path().join("master.key"),
        restored.path().join("master.key"),
    )
    .unwrap();
    let location = Location::sqlite(restored.path());
    assert_eq!(
        Store::open(&location)
            .unwrap()
            .summary()
            .unwrap()
            .devices
            .silent,
        4
    );
    assert_eq!(
        fs::read(location.ca_path()).unwrap(),
        fs::read(rig.location.ca_path()).unwrap()
    );
}

#[test]
fn no_fleet_is_made_over_another() {
    let dir = tempfile::tempdir().unwrap();
    let location = Rig::new(Location::sqlite(dir.path())).location;
    let create = || error(Store::create(&location, Mode::Bound));
    // The directory of a fleet in PostgreSQL has no database in it.
    fs::rename(dir.path().join("fleet.db"), dir.path().join("away")).unwrap();
    assert!(create().contains("already holds a fleet"));
    fs::rename(dir.path().join("away"), dir.path().join("fleet.db")).unwrap();
    fs::remove_file(location.ca_path()).unwrap();
    assert!(create().contains("already holds a fleet"));
}

#[test]
fn verifiers_and_waiting_orders_are_limited() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let spread = |n| {
        Ok(NewDevice {
            verifier: format!("v{n}"),
            ..NewDevice::new(format!("n{n}"), OLD)
        })
    };
    assert!(error(rig.store.add((0..1000).map(spread), HOUR, |_| Ok(()))).contains("at most 1000"));
    rig.store
        .add((0..999).map(spread), HOUR, |_| Ok(()))
        .unwrap();

    let sql = "INSERT INTO rounds (verifier, seq, ordered) SELECT 'default', seq, 0 FROM devices WHERE seq > 4";
    let sqlite = rusqlite::Connection::open(dir.path().join("fleet.db")).unwrap();
    sqlite.execute_batch(sql).unwrap();
    rig.store.order(Some("d1"), None).unwrap();
    let refusal = rig.store.order(Some("d2"), None).unwrap_err();
    assert!(
        matches!(refusal.downcast_ref(), Some(Refusal::Busy(_))),
        "{refusal}"
    );
    rig.store.order(None, None).unwrap();
}
