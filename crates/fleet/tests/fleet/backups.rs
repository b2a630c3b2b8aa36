//! Restoring a backup, and moving a fleet with one.

use std::fs;
use std::path::Path;

use planecrypt_fleet::State::{Revoked, Trusted};
use planecrypt_fleet::store::{Location, Search, Selection, Store};
use planecrypt_fleet::{export_table, now};
use serde_json::{Value, json};

use crate::rig::*;

/// All that an operator or a verifier can read of a fleet.
fn contents(store: &mut Store) -> Value {
    let all = Search {
        limit: u32::MAX,
        ..Search::default()
    };
    let mut table = Vec::new();
    export_table(store, "default", &mut table).unwrap();
    let mut table: Value = serde_json::from_slice(&table).unwrap();
    let rows = table["devices"].as_array_mut().unwrap();
    rows.sort_by_key(|row| row["id"].to_string());
    let mut deeds = store.audit(Some(0), 99).unwrap();
    deeds.retain(|deed| deed.action != "restore");
    json!([
        store.search(&all).unwrap(),
        store.history(None, 99).unwrap(),
        store.summary().unwrap().verifiers,
        store.tokens().unwrap(),
        *store.api_token().unwrap(),
        rows,
        deeds,
    ])
}

/// Takes a fleet through each of `places`, which hold none.
pub fn a_fleet_moves_whole(places: Vec<Location>) {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path()));
    let many = (0..2100).map(|n| {
        Ok(planecrypt_fleet::store::NewDevice::new(
            format!("n{n}"),
            OLD,
        ))
    });
    rig.store
        .add(many.chain([Ok(device(5))]), HOUR, |_| Ok(()))
        .unwrap();
    rig.store.roll_out(&one("d1"), NEW, HOUR).unwrap();
    rig.store.rotate(&one("d2")).unwrap();
    rig.store.add_token("board", true).unwrap();
    rig.store.remove("d5").unwrap();
    rig.round(None, honest(&ALL_OLD));
    for (number, place) in places.into_iter().enumerate() {
        let (backup, before) = (
            dir.path().join(format!("{number}.db")),
            contents(&mut rig.store),
        );
        rig.store.back_up(&backup).unwrap();
        fs::create_dir_all(&place.dir).unwrap();
        assert!(error(Store::restore(&place, &backup, false)).contains("no master.key"));
        fs::copy(dir.path().join("master.key"), place.dir.join("master.key")).unwrap();
        assert_eq!(Store::restore(&place, &backup, false).unwrap(), None);
        assert!(Store::restore(&place, &backup, false).is_err());
        assert_eq!(
            fs::read(place.ca_path()).unwrap(),
            fs::read(rig.location.ca_path()).unwrap()
        );

        (rig.store, rig.location) = (Store::open(&place).unwrap(), place);
        assert!(contents(&mut rig.store) == before);
        rig.round(None, honest(&ALL_OLD[1..]));
        rig.round(None, honest(&ALL_OLD));
        assert_eq!(rig.states(), [Trusted; 4]);
    }
}

#[test]
fn a_fleet_moves_to_another_directory() {
    let dir = tempfile::tempdir().unwrap();
    a_fleet_moves_whole(vec![Location::sqlite(dir.path())]);
}

#[test]
fn no_id_repeats_after_a_restore_by_command_or_by_hand() {
    let dir = tempfile::tempdir().unwrap();
    let Rig {
        location,
        mut store,
        ..
    } = Rig::new(Location::sqlite(dir.path().join("fleet")));
    let backup = dir.path().join("backup.db");
    store.back_up(&backup).unwrap();
    drop(store);
    let revoke = |name| {
        let (mut store, start) = (Store::open(&location).unwrap(), now());
        store.revoke(name).unwrap();
        assert_eq!(store.summary().unwrap().devices.revoked, 1);
        eventually("the clock moves", || now() > start);
        store.history(None, 1).unwrap()[0].id
    };
    let first = revoke("d1");
    let aside = Store::restore(&location, &backup, true).unwrap().unwrap();
    let second = revoke("d2");
    fs::copy(&backup, location.dir.join("fleet.db")).unwrap();
    assert!(first < second && second < revoke("d3"));

    Store::restore(&location, &aside, true).unwrap();
    assert_eq!(
        Store::open(&location).unwrap().device("d1").unwrap().state,
        Revoked
    );
}

#[test]
fn a_restore_that_is_refused_changes_nothing_and_a_damaged_store_can_be_replaced() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name);
    let [mut ours, mut other] =
        ["ours", "other"].map(|name| Rig::new(Location::sqlite(path(name))));
    ours.store.back_up(&path("ours.db")).unwrap();
    other.store.back_up(&path("other.db")).unwrap();
    fs::write(path("text"), "name,id\n".repeat(100)).unwrap();
    fs::write(path("empty"), "").unwrap();
    fs::write(path("cut"), &fs::read(path("ours.db")).unwrap()[..20_000]).unwrap();
    ours.store.rotate(&Selection::default()).unwrap();
    let (location, before) = (ours.location.clone(), contents(&mut ours.store));
    let restore = |file: &Path, replace| Store::restore(&location, file, replace);
    assert!(error(restore(&path("ours.db"), false)).contains("--replace"));
    assert!(error(restore(&path("ours.db"), true)).contains("stop the controllers"));
    drop(ours);
    for (file, cause) in [
        ("other.db", "not this fleet's master key"),
        ("text", "not a database"),
        ("empty", "cannot find a fleet"),
        ("cut", "malformed"),
        ("missing", "unable to open"),
    ] {
        let refusal = error(restore(&path(file), true));
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(location.dir.read_dir().unwrap().count(), 3);
    assert!(contents(&mut Store::open(&location).unwrap()) == before);

    fs::copy(path("text"), location.dir.join("fleet.db")).unwrap();
    restore(&path("ours.db"), true).unwrap();
    assert!(
        Store::open(&location)
            .unwrap()
            .device("d1")
            .unwrap()
            .enrolled
    );
}
