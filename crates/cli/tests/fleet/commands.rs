//! The commands that need no network.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use planecrypt_testkit::vectors;

use crate::site::Site;

#[test]
fn attest_proof_prints_the_vectors() {
    let site = Site::new();
    for mode in ["bound", "p4dra"] {
        for record in vectors(&format!("attest-{mode}")).iter().take(4) {
            let option = |name: &str| format!("--{} {}", name.to_lowercase(), record.text(name));
            let options = ["Key", "Request", "Nonce", "Device", "Measurement"]
                .map(option)
                .join(" ");
            assert_eq!(
                site.run(&format!("attest proof --mode {mode} {options}")),
                record.text("Proof")
            );
        }
    }
}

#[test]
fn bad_input_is_exit_2_with_its_cause() {
    let (site, hash) = (Site::new(), "11".repeat(32));
    let refuses = |line: &str, cause: &str| {
        let output = site.output(None, line);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            message.contains(cause) && !message.contains("5ec4e7"),
            "{line}: {message}"
        );
        assert_eq!(
            (output.status.code(), output.stdout.len()),
            (Some(2), 0),
            "{line}"
        );
    };
    let (word, id) = (&hash[..16], &hash[..32]);
    let proof =
        format!("attest proof --request {word} --nonce {word} --device {id} --measurement {hash}");
    refuses(
        &format!("{proof} --key 5ec4e7"),
        "--key: expected 64 hexadecimal digits, found 6",
    );
    refuses("fleet status", "holds no fleet");
    site.run("fleet init");
    refuses("fleet init", "already holds a fleet");
    refuses("fleet status nobody", "no device has the name or id");
    refuses("fleet round", "no enrolled device");
    refuses("fleet rotate", "--all");
    refuses("fleet table east -o table.json", "there is no verifier");
    refuses(
        "fleet status --database postgres://u:a@b?5ec4e7=c@localhost",
        "as %40",
    );
    refuses("prover run --dir none --wire lo", "holds no prover");

    fs::write(site.path("list.csv"), "name\na\nb\na\n").unwrap();
    let import = format!("fleet import list.csv --measurement {hash}");
    refuses(
        &format!("{import} --tokens tokens.csv"),
        "list.csv: line 4: there is already a device",
    );
    assert!(!site.path("tokens.csv").exists());
    fs::write(site.path("list.csv"), "name\na\nb\n").unwrap();
    refuses(&import, "give --tokens");
    refuses(&format!("{import} --tokens list.csv"), "never written over");
    assert_eq!(
        site.run(&format!("{import} --tokens tokens.csv")),
        "2 devices: added."
    );
    for secret in ["tokens.csv", "fleet/master.key"] {
        assert_eq!(
            site.path(secret).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    assert_eq!(
        site.output(None, "fleet status").status.code(),
        Some(1),
        "both are silent"
    );
}

#[test]
fn a_table_for_a_switch_leaves_out_revoked_devices() {
    let site = Site::new();
    site.run("fleet init");
    site.run("prover simulate --devices 3 --export list.csv");
    site.run("fleet import list.csv");
    site.run("fleet revoke sim0-0000001");
    let page: serde_json::Value = serde_json::from_str(&site.run("fleet table -o -")).unwrap();
    let ids: Vec<_> = page["devices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["id"].as_str().unwrap()[30..])
        .collect();
    assert_eq!((ids, &page["mode"]), (vec!["00", "02"], &"bound".into()));
}

#[test]
fn every_file_that_holds_a_secret_is_private() {
    let site = Site::new();
    site.run("fleet init");
    let (_controller, address) = site.serve();
    site.run(&site.invite(&address, "a"));
    let (id, key) = ("01".repeat(16), "ab".repeat(32));
    site.run(&format!(
        "prover install --dir b --id {id} --key {key} --file a.bin"
    ));
    // They must not inherit the mode of a file that they replace.
    for (command, file) in [("add-verifier", "verifier.pem"), ("table", "table.json")] {
        site.write(file, "");
        site.run(&format!("fleet {command} -o {file}"));
    }
    for file in [
        "a/key.json",
        "a/identity.pem",
        "b/key.json",
        "verifier.pem",
        "table.json",
    ] {
        assert_eq!(
            site.path(file).metadata().unwrap().permissions().mode() & 0o777,
            0o600,
            "{file}"
        );
    }
}
