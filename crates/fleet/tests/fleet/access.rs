//! Named tokens, and the audit trail.

use planecrypt_fleet::Client;
use planecrypt_fleet::store::Selection;

use crate::api::call;
use crate::rig::*;
use crate::served::Served;

scenarios! {
    fn a_named_token_has_its_rights_until_it_is_revoked(rig) {
        let served = Served::start(&rig.location, |_| {});
        let [alice, board] = [("alice", false), ("board", true)].map(|(name, read_only)| rig.store.add_token(name, read_only).unwrap());
        let statuses = |token: &str| {
            let mut client = Client::new(&served.url, None).unwrap();
            client.token = Some(token.into());
            [("GET", "audit"), ("POST", "rounds"), ("POST", "devices/d1/revoke")]
                .map(|(method, path)| call(&client, method, &format!("/api/v1/{path}"), r#"{"version":1}"#).0)
        };
        assert_eq!(statuses(&board), [200, 403, 403]);
        assert!(rig.store.device("d1").unwrap().enrolled);
        assert_eq!(statuses(&alice), [200; 3]);
        let deed = rig.store.audit(None, 1).unwrap().remove(0);
        assert_eq!([deed.actor, deed.action], ["token alice", "revoke"]);

        for taken in ["alice", "api-token"] {
            assert!(error(rig.store.add_token(taken, true)).contains("already a token"));
        }
        rig.store.revoke_token("alice").unwrap();
        assert!(error(rig.store.revoke_token("alice")).contains("no token"));
        assert_eq!(statuses(&alice), [401; 3]);
        assert_eq!(statuses(&rig.store.api_token().unwrap()), [200; 3]);
        assert_eq!(Vec::from_iter(rig.store.tokens().unwrap().iter().map(|it| &it.name)), ["board"]);
    }

    fn every_change_is_in_the_audit_trail_and_no_refused_one(rig) {
        let (store, all) = (&mut rig.store, Selection::default());
        store.roll_out(&all, NEW, HOUR).unwrap();
        store.rotate(&one("d2")).unwrap();
        store.assign(&all, "west").unwrap();
        store.order(Some("d1"), None).unwrap();
        store.revoke("d1").unwrap();
        assert!(store.revoke("nobody").is_err() && store.rename("d2", "d3").is_err());
        store.readmit("d1", HOUR).unwrap();
        store.rename("d1", "web").unwrap();
        store.remove("web").unwrap();
        store.certify_verifier("west", std::io::sink()).unwrap();
        store.set_rollout_room("west", Some(9)).unwrap();
        store.remove_verifier("default").unwrap();
        store.rotate_api_token().unwrap();
        store.add_token("t", true).unwrap();
        store.revoke_token("t").unwrap();
        let deeds = store.audit(Some(0), 99).unwrap();
        assert_eq!(
            Vec::from_iter(deeds.iter().map(|deed| &*deed.action)).join(", "),
            "import, rollout, rotate, assign, round, revoke, readmit, rename, remove, add-verifier, \
             rollout-room, remove-verifier, api-token, token add, token revoke"
        );
        assert_eq!(deeds[1].detail, format!("4 devices (all) to {NEW}, overlap 1h"));
        assert_eq!(deeds[2].detail, r#"1 device (device "d2")"#);
        assert!(deeds.iter().all(|deed| deed.actor.starts_with("user ")));
        assert_eq!(store.audit(Some(deeds[13].id), 99).unwrap().len(), 1);
    }
}
