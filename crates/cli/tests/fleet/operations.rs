//! An operator's everyday commands, and slips.

use serde_json::{Value, json};

use crate::site::Site;

fn fleet() -> Site {
    let site = Site::new();
    site.add_devices();
    site
}

#[test]
fn a_rollout_that_would_fail_devices_is_refused_and_a_dry_run_changes_nothing() {
    let site = fleet();
    let expected = || site.json("fleet status sim0-0000000")["device"]["measurement"].take();
    let (old, typo, new) = (expected(), "0f".repeat(32), "0e".repeat(32));
    let first = format!("fleet rollout --all --to {typo}");
    assert!(
        site.run(&format!("{first} --dry-run"))
            .ends_with("0 devices would fail.")
    );
    for end in ["", "--dry-run"] {
        let said = site.complains(2, format!("{first} --overlap 0s {end}").trim_end());
        assert!(said.contains("no device has been seen"), "{said}");
    }
    site.run(&format!("{first} --overlap 0s --dry-run --force"));
    assert_eq!(expected(), old);
    site.run(&first);
    assert_eq!(site.json("fleet status")["rollouts"][0]["devices"], 3);

    let second = format!("fleet rollout --from {typo} --to {new}");
    for line in [&second, &format!("{second} --dry-run")] {
        assert!(site.complains(2, line).contains("3 devices would fail"));
    }
    assert_eq!(site.json(&format!("{second} --dry-run"))["would_fail"], 3);
    assert_eq!(expected(), typo);
    assert!(
        site.complains(0, &format!("{second} --force"))
            .contains("3 devices will fail")
    );
}

#[test]
fn a_slip_in_a_verifiers_name_is_named() {
    let site = fleet();
    site.write("more.csv", "name,verifier\na,west\nb,West\nc,east\n");
    let import = format!(
        "fleet import more.csv --tokens tokens --measurement {}",
        "11".repeat(32)
    );
    let warning = |new: &str, meant: &str| {
        format!("planecrypt: warning: verifier {new:?} is new: did you mean {meant:?}?\n")
    };
    let said = site.complains(0, &import);
    assert!(
        [warning("west", "West"), warning("West", "west")].contains(&said),
        "{said}"
    );
    assert_eq!(site.complains(0, "fleet assign --device b --to west"), "");
    site.run("fleet remove-verifier West");
    assert_eq!(
        site.complains(0, "fleet assign --device a --to wset"),
        warning("wset", "west")
    );
    assert_eq!(
        site.complains(0, "fleet add-verifier eats -o e.pem"),
        warning("eats", "east")
    );
}

#[test]
fn an_empty_fleet_has_an_empty_table() {
    let site = Site::new();
    site.run("fleet init");
    let page: Value = serde_json::from_str(&site.run("fleet table -o -")).unwrap();
    assert_eq!(
        page,
        json!({ "version": 1, "mode": "bound", "cursor": 0, "devices": [] })
    );
}

#[test]
fn devices_are_renamed_removed_exported_and_restored_and_the_trail_says_so() {
    let site = fleet();
    site.run("fleet backup -o backup.db");
    site.run("fleet rename sim0-0000000 web");
    site.run("fleet remove sim0-0000001");
    let token = site.run("fleet token add board --read-only");
    assert!(site.run("fleet token list").ends_with("read-only  board"));
    site.run("fleet token revoke board");
    let trail = site.run("fleet audit");
    assert!(
        trail.contains(r#"rename: "sim0-0000000""#) && !trail.contains(&token),
        "{trail}"
    );

    site.run("fleet revoke sim0-0000002");
    site.run("fleet export -o devices.csv");
    site.run("fleet init --dir copy");
    let import = "fleet import --dir copy devices.csv --tokens tokens.csv";
    assert_eq!(
        site.run(import),
        "1 device: added. 1 device: revoked, and so skipped."
    );
    let id = |line| site.json(line)["device"]["id"].take();
    assert_eq!(id("fleet status web --dir copy"), id("fleet status web"));

    assert!(
        site.complains(2, "fleet restore backup.db")
            .contains("--replace")
    );
    let (controller, _) = site.serve();
    assert!(
        site.complains(2, "fleet restore backup.db --replace")
            .contains("in use")
    );
    drop(controller);
    let said = site.run("fleet restore backup.db --replace");
    assert!(
        said.contains("2 devices: revoked again") && said.contains(r#"rename: "sim0-0000000""#),
        "{said}"
    );
    assert_eq!(site.json("fleet status")["devices"]["silent"], 1);
    assert_eq!(site.json("fleet audit")["audit"][0]["action"], "restore");
}
