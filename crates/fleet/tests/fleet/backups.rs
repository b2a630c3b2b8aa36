//! Restoring a backup, and moving a fleet with one.

use std::fs;
use std::path::Path;

use planecrypt_fleet::State::{Revoked, Silent, Trusted};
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
        assert_eq!(
            Store::restore(&place, &backup, false).unwrap().replaced,
            None
        );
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
        assert_eq!(store.history(None, 1).unwrap()[0].name, name);
        eventually("the clock moves", || now() > start);
        store.history(None, 1).unwrap()[0].id
    };
    let first = revoke("d1");
    let aside = Store::restore(&location, &backup, true)
        .unwrap()
        .replaced
        .unwrap();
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
    let warning = restore(&path("ours.db"), true).unwrap().warning.unwrap();
    assert!(warning.contains("not a database"), "{warning}");
    assert!(
        Store::open(&location)
            .unwrap()
            .device("d1")
            .unwrap()
            .enrolled
    );
}

/// One column of the SQLite store.
fn column(location: &Location, sql: &str) -> Vec<Option<Vec<u8>>> {
    let sqlite = rusqlite::Connection::open(location.dir.join("fleet.db")).unwrap();
    let mut statement = sqlite.prepare(sql).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}

#[test]
fn a_restore_revives_no_credential() {
    let dir = tempfile::tempdir().unwrap();
    let Rig {
        location,
        mut store,
        ..
    } = Rig::new(Location::sqlite(dir.path().join("fleet")));
    let backup = dir.path().join("backup.db");
    for name in ["ex", "again", "kept"] {
        store.add_token(name, false).unwrap();
        store.certify_verifier(name, std::io::sink()).unwrap();
    }
    store.back_up(&backup).unwrap();
    store.revoke("d1").unwrap();
    store.remove("d2").unwrap();
    store.add([Ok(device(2))], HOUR, |_| Ok(())).unwrap();
    store.readmit("d3", HOUR).unwrap();
    store.revoke_token("ex").unwrap();
    store.revoke_token("again").unwrap();
    store.add_token("again", true).unwrap();
    store.rotate_api_token().unwrap();
    store.remove_verifier("ex").unwrap();
    store.certify_verifier("again", std::io::sink()).unwrap();
    let own_token = store.api_token().unwrap();
    drop(store);
    let certificates = || {
        column(
            &location,
            "SELECT certificate FROM verifiers WHERE certificate IS NOT NULL ORDER BY name",
        )
    };
    let valid = certificates();

    // The second time, the replaced store is itself a restored one.
    for deeds in [10, 1] {
        let restored = Store::restore(&location, &backup, true).unwrap();
        assert_eq!(
            (restored.revoked, restored.since.len(), restored.warning),
            (2, deeds, None)
        );
        let mut store = Store::open(&location).unwrap();
        let states = ["d1", "d2", "d3"].map(|name| store.device(name).unwrap().state);
        assert_eq!(states, [Revoked, Revoked, Silent]);
        assert_eq!(
            export_table(&mut store, "default", std::io::sink()).unwrap(),
            1
        );
        let tokens = store.tokens().unwrap();
        assert_eq!(Vec::from_iter(tokens.iter().map(|it| &it.name)), ["kept"]);
        assert_eq!(store.api_token().unwrap(), own_token);
        assert_eq!(certificates(), valid);
    }
}

#[test]
fn an_older_store_gives_a_newer_backup_none_of_its_credentials() {
    let dir = tempfile::tempdir().unwrap();
    let Rig {
        location,
        mut store,
        ..
    } = Rig::new(Location::sqlite(dir.path().join("fleet")));
    let [old, new] = ["old.db", "new.db"].map(|name| dir.path().join(name));
    store.back_up(&old).unwrap();
    store.readmit("d1", HOUR).unwrap();
    store.rotate_api_token().unwrap();
    store.add_token("board", true).unwrap();
    store.back_up(&new).unwrap();
    let before = contents(&mut store);
    drop(store);
    fs::copy(old, location.dir.join("fleet.db")).unwrap();
    let warning = Store::restore(&location, &new, true)
        .unwrap()
        .warning
        .unwrap();
    assert!(warning.contains("does not continue"), "{warning}");
    assert!(contents(&mut Store::open(&location).unwrap()) == before);
}

#[test]
fn no_id_repeats_after_a_clock_that_was_ahead() {
    let dir = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Location::sqlite(dir.path().join("fleet")));
    rig.store.revoke("d1").unwrap();
    for table in ["events", "audit"] {
        rig.sql(&format!(
            "UPDATE {table} SET id = id + 86400000000, at = at + 86400000"
        ));
    }
    let (backup, location) = (dir.path().join("backup.db"), rig.location.clone());
    rig.store.back_up(&backup).unwrap();
    drop(rig);
    let mut ids = std::collections::BTreeSet::new();
    let mut revoke = |name| {
        let mut store = Store::open(&location).unwrap();
        store.revoke(name).unwrap();
        let event = store.history(None, 1).unwrap()[0].id;
        let deed = store.audit(None, 1).unwrap()[0].id;
        assert!(
            ids.insert(("event", event)) && ids.insert(("deed", deed)),
            "{name}"
        );
        assert!(event.max(deed) < 1 << 53);
        let start = now();
        eventually("the clock moves", || now() > start);
        event
    };
    let first = revoke("d2");
    Store::restore(&location, &backup, true).unwrap();
    assert!(revoke("d3") > first);
    for _ in 0..2 {
        fs::write(location.dir.join("fleet.db"), "damaged".repeat(100)).unwrap();
        Store::restore(&location, &backup, true).unwrap();
        assert!(revoke("d4") > first);
    }
}
