//! Outages, and what an operator does to devices over the years.

use planecrypt_engine::attest::Mode;
use planecrypt_fleet::State::{self, Failed, Revoked, Silent, Trusted};
use planecrypt_fleet::export::write_devices;
use planecrypt_fleet::import::{Defaults, List};
use planecrypt_fleet::store::{NewDevice, Search};
use planecrypt_fleet::{Client, Hex, Stop};
use serde_json::json;

use crate::api::call;
use crate::rig::*;
use crate::served::Served;

/// Leaves a round as a controller does that dies in it, and gives its number.
fn abandon(rig: &mut Rig, device: Option<&str>) -> i64 {
    let (id, stop) = (rig.store.order(device, None).unwrap()[0], Stop::default());
    stop.set();
    assert!(rig.controller(|_| vec![]).next_round(&stop).is_err());
    assert!(rig.store.round(id).unwrap().started.is_some());
    id
}

fn found(rig: &mut Rig, text: &str) -> Vec<String> {
    let search = Search {
        text: text.into(),
        limit: 9,
        ..Search::default()
    };
    let devices = rig.store.search(&search).unwrap();
    devices.into_iter().map(|device| device.name).collect()
}

scenarios! {
    fn a_verdict_can_outlive_silence_but_not_a_wrong_proof_or_its_expiry(rig) {
        rig.outlive_silence = true;
        rig.round(None, honest(&ALL_OLD[..3]));
        let expires = rig.store.device("d1").unwrap().expires;
        rig.round(None, honest(&[(2, BAD)]));
        assert_eq!(rig.states(), [Trusted, Failed, Trusted, Silent]);
        assert_eq!(rig.store.device("d1").unwrap().expires, expires);
        assert!(rig.reason("d1").contains("missed the last round"));

        rig.sql("UPDATE verdicts SET expires = 1 WHERE seq = 3");
        rig.round(None, |_| vec![]);
        assert_eq!(rig.states(), [Trusted, Silent, Silent, Silent]);
        assert_eq!(rig.causes("d3"), ["right proof", "verdict expired"]);
    }

    fn loss_makes_no_device_flap_when_verdicts_outlive_silence(rig) {
        rig.round(None, honest(&ALL_OLD));
        rig.outlive_silence = true;
        for lost in 0..4 {
            let mut heard = ALL_OLD.to_vec();
            heard.remove(lost);
            rig.round(None, honest(&heard));
        }
        assert_eq!(rig.store.history(None, 99).unwrap().len(), 4);
        assert_eq!(rig.states(), [Trusted; 4]);
    }

    fn a_lapse_that_nobody_wrote_down_is_in_the_history(rig) {
        rig.round(None, honest(&ALL_OLD));
        rig.sql("UPDATE verdicts SET since = 5, expires = 7");
        rig.round(None, honest(&ALL_OLD));
        assert_eq!(rig.causes("d1"), ["right proof", "verdict expired", "right proof"]);
        assert_eq!(rig.store.history(None, 5).unwrap()[4].at, 7);
    }

    fn a_verdict_from_the_future_does_not_count(rig) {
        rig.round(None, honest(&ALL_OLD));
        rig.sql("UPDATE verdicts SET answered = answered + 86400000, expires = expires + 86400000 WHERE seq = 1");
        assert_eq!(rig.states(), [Silent, Trusted, Trusted, Trusted]);
        assert_eq!(rig.store.summary().unwrap().devices.silent, 1);
        assert!(rig.reason("d1").contains("future"));
        rig.store.expire().unwrap();
        assert_eq!(rig.causes("d1"), ["right proof", "verdict from the future"]);
    }

    fn a_restarted_controller_finishes_the_rounds_that_were_cut_short(rig) {
        let ids = [None, Some("d2"), None].map(|device| abandon(rig, device));
        rig.policy.interval = None;
        let (mut controller, stop) = (rig.controller(honest(&ALL_OLD)), Stop::default());
        let finished = || {
            eventually("the rounds end", || ids.iter().all(|id| rig.store.round(*id).unwrap().finished.is_some()));
            Ok(())
        };
        stop.run_all(vec![Box::new(|| controller.run(&stop, |_| {})), Box::new(finished)]).unwrap();
        assert_eq!(ids.map(|id| rig.store.round(id).unwrap().trusted), [4, 1, 4]);
    }

    fn a_surviving_controller_finishes_the_rounds_of_a_dead_one(rig) {
        let ids = [None, Some("d2")].map(|device| abandon(rig, device));
        rig.store.order(None, None).unwrap();
        rig.rounds(2, honest(&ALL_OLD));
        assert_eq!(ids.map(|id| rig.store.round(id).unwrap().trusted), [4, 1]);
    }

    fn a_device_that_is_not_trusted_says_why(rig) {
        rig.store.add([Ok(NewDevice::new("new", OLD))], HOUR, |_| Ok(())).unwrap();
        assert!(rig.reason("d1").contains("No round has asked it"));
        rig.round(None, honest(&ALL_OLD[..3]));
        rig.round(None, honest(&[(1, OLD), (2, BAD)]));
        assert_eq!(rig.reason("d1"), "");
        for (name, why) in [("d2", "wrong proof"), ("d3", "did not answer"), ("d4", "never"), ("new", "not enrolled yet")] {
            assert!(rig.reason(name).contains(why), "{name}");
        }
    }

    fn a_removed_device_leaves_the_verifier_and_frees_its_name_and_id(rig) {
        let (mut controller, stop) = (rig.controller(honest(&ALL_OLD)), Stop::default());
        let mut round = |rig: &mut Rig| {
            rig.store.order(None, None).unwrap();
            let round = controller.next_round(&stop).unwrap().unwrap();
            [round.trusted, round.failed + round.silent]
        };
        assert_eq!(round(rig), [4, 0]);
        rig.store.remove("d4").unwrap();
        let event = rig.store.history(None, 1).unwrap().remove(0);
        assert_eq!((&*event.name, event.to, &*event.cause), ("d4", Revoked, "removed"));
        assert!(rig.store.device("d4").is_err());
        assert_eq!((round(rig), rig.table_len("default")), ([3, 0], 3));

        rig.store.add([Ok(device(4))], HOUR, |_| Ok(())).unwrap();
        assert_eq!((round(rig), rig.table_len("default")), ([4, 0], 4));
        assert_eq!(rig.causes("d4"), ["right proof"]);
    }

    fn a_renamed_device_keeps_its_verdict_and_its_history(rig) {
        rig.round(None, honest(&ALL_OLD));
        assert!(error(rig.store.rename("d1", "d2")).contains("already a device"));
        assert!(rig.store.rename("d1", "a\nb").is_err());
        rig.store.rename("d1", "web").unwrap();
        assert_eq!(rig.store.device("web").unwrap().state, Trusted);
        assert_eq!(rig.causes("web"), ["right proof"]);
        assert!(rig.store.device("d1").is_err());
    }

    fn only_an_empty_verifier_is_removed(rig) {
        rig.store.assign(&one("d1"), "wset").unwrap();
        assert!(error(rig.store.remove_verifier("wset")).contains("has 1 device"));
        rig.store.assign(&one("d1"), "default").unwrap();
        rig.store.remove_verifier("wset").unwrap();
        assert_eq!(rig.store.verifier_names().unwrap(), ["default"]);
    }

    fn an_id_is_found_in_each_spelling_of_a_uuid(rig) {
        let uuid = "123e4567-e89b-12d3-a456-426614174000";
        let new = NewDevice { id: Some(uuid.parse().unwrap()), ..device(5) };
        rig.store.add([Ok(new)], HOUR, |_| Ok(())).unwrap();
        for text in [uuid.into(), uuid.replace('-', ""), format!("{{{}}}", uuid.to_uppercase()), format!("urn:uuid:{uuid}")] {
            assert_eq!(rig.store.device(&text).unwrap().name, "d5");
            assert_eq!(found(rig, &text), ["d5"]);
        }
        assert_eq!(found(rig, &uuid[..11]), ["d5"]);
        assert!(found(rig, "12-3e").is_empty() && found(rig, "{").is_empty());
        rig.store.revoke(uuid).unwrap();
    }

    fn a_page_of_a_search_knows_its_place(rig) {
        rig.round(None, honest(&ALL_OLD[..1]));
        let served = Served::start(&rig.location, |_| {});
        let mut client = Client::new(&served.url, None).unwrap();
        client.token = Some(rig.store.api_token().unwrap().to_string());
        let path = "/api/v1/devices?search=d&state=silent&after=3&limit=1&place=true";
        assert_eq!(call(&client, "GET", path, "").1["place"], json!({ "before": 2, "previous": 2, "hidden": 1 }));
    }

    fn an_import_names_its_first_bad_line_in_any_batch(rig) {
        let list = |twin: u64| (1..=2100).map(move |line| {
            anyhow::ensure!(twin == 0 || line != twin + 1, "a later fault");
            let name = format!("n{}", if line == twin { 1 } else { line });
            Ok(NewDevice { id: None, name, line: Some(line), ..device(9) })
        });
        for twin in [2, 2050] {
            assert!(error(rig.store.add(list(twin), HOUR, |_| Ok(()))).starts_with(&format!("line {twin}: there is already")));
        }
        assert_eq!(rig.store.add(list(0), HOUR, |_| Ok(())).unwrap(), 2100);
    }

    fn a_name_that_looks_like_a_date_is_guarded(rig) {
        let dates = ["dec-01", "mar1", "1-SEPT", "June 2030", "3.Okt", "9am", "2030-01-02T03:04Z"];
        let plain = ["web-01", "market1", "march", "a1", "dec-01-db"];
        let names = [&dates[..], &plain[..]].concat();
        let devices = (10..).zip(&names).map(|(n, name)| Ok(NewDevice { name: (*name).into(), ..device(n) }));
        rig.store.add(devices, HOUR, |_| Ok(())).unwrap();
        let mut text = Vec::new();
        write_devices(&mut rig.store, &State::ALL, &mut text).unwrap();
        let cells = csv::Reader::from_reader(&text[..]).into_records().skip(4).map(|row| row.unwrap()[0].to_owned());
        let expected = dates.map(|it| format!("'{it}")).into_iter().chain(plain.map(String::from));
        assert_eq!(Vec::from_iter(cells), Vec::from_iter(expected));

        let defaults = Defaults { mode: Mode::Bound, measurement: None, verifier: "v".into(), challenge: None };
        let list = List::decode(&text).unwrap();
        assert_eq!(Vec::from_iter(list.devices(&defaults).unwrap().skip(4).map(|it| it.unwrap().name)), names);
    }

    fn an_export_is_harmless_in_a_spreadsheet_and_imports_as_it_was(rig) {
        let names = ["=1+1", "'=1", "'plain", "@a;-b", "007", "1-2", "TRUE", "são \"x\", y"];
        let odd = (10..).zip(names).map(|(n, name)| Ok(NewDevice { name: name.into(), verifier: "+v".into(), ..device(n) }));
        rig.store.add(odd, HOUR, |_| Ok(())).unwrap();
        rig.store.revoke("d1").unwrap();
        let mut text = Vec::new();
        assert_eq!(write_devices(&mut rig.store, &[Revoked], std::io::sink()).unwrap(), 1);
        assert_eq!(write_devices(&mut rig.store, &State::ALL, &mut text).unwrap(), 12);
        for cell in csv::Reader::from_reader(&text[..]).records().flatten().flat_map(|row| Vec::from_iter(row.iter().map(String::from))) {
            assert!(!cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err(), "{cell}");
        }

        let defaults = Defaults { mode: Mode::Bound, measurement: None, verifier: "other".into(), challenge: None };
        let list = List::decode(&text).unwrap();
        let read: Vec<_> = list.devices(&defaults).unwrap().map(Result::unwrap).collect();
        assert_eq!((read.len(), list.revoked(), &*read[0].name), (11, 1, "d2"));
        for ((n, name), it) in (10..).zip(names).zip(&read[3..]) {
            assert_eq!((&*it.name, &*it.verifier, it.id), (name, "+v", Some(Hex([n; 16]))));
            assert_eq!((it.measurement, it.mac, it.key.is_none()), (OLD, Some([n; 6]), true));
        }
    }
}
