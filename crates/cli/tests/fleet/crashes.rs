//! `kill -9` at each step of the commands that write.

use std::os::unix::process::ExitStatusExt;

use planecrypt_testkit::{program, skip};

use crate::site::{BINARY, Site};

/// Each system call that changes a file, and how many of its calls to go on by. SQLite writes each
/// page by itself.
const STEPS: [(&str, usize); 6] = [
    ("write", 1),
    ("pwrite64", 17),
    ("/^f(data)?sync", 1),
    ("linkat", 1),
    ("/^rename", 1),
    ("/^unlink", 1),
];

/// Gives `trial` a way to run a command and have it killed, once for each place where it can be.
fn at_every_step(mut trial: impl FnMut(&mut dyn FnMut(&Site, &str))) {
    if program("strace").is_none() {
        return;
    }
    let strace = |site: &Site| {
        let mut command = site.program(None, "strace");
        command.args(["-o", "/dev/null"]);
        command
    };
    if !strace(&Site::new()).arg("true").status().unwrap().success() {
        return skip("strace may not trace here");
    }
    let mut kills = 0;
    for (calls, stride) in STEPS {
        for number in (1..).step_by(stride) {
            let mut killed = false;
            trial(&mut |site, line| {
                println!("{line}: killed at call {number} of {calls}");
                let inject = format!("inject={calls}:signal=KILL:when={number}");
                let mut command = strace(site);
                command
                    .args(["-e", &inject, BINARY])
                    .args(line.split_whitespace());
                let output = command.output().unwrap();
                killed = output.status.signal() == Some(libc::SIGKILL);
                assert!(killed || output.status.success(), "{output:?}");
            });
            if !killed {
                break;
            }
            kills += 1;
        }
    }
    assert!(kills >= 4, "only {kills} kills");
}

#[test]
fn a_killed_init_has_made_a_whole_fleet_or_can_be_repeated() {
    at_every_step(|kill| {
        let site = Site::new();
        kill(&site, "fleet init");
        if !site.output(None, "fleet status").status.success() {
            site.run("fleet init");
        }
        site.run("fleet add-verifier -o verifier.pem");
        assert!(
            site.read("fleet/ca.pem")
                .ends_with("-----END CERTIFICATE-----\n")
        );
    });
}

#[test]
fn a_killed_import_has_added_no_device_or_all_with_their_tokens() {
    let empty = Site::new();
    empty.run("fleet init");
    empty.write("list.csv", "name\na\nb\nc\n");
    let import = format!(
        "fleet import list.csv --tokens tokens.csv --measurement {}",
        "11".repeat(32)
    );
    at_every_step(|kill| {
        let site = Site::new().with(&empty.path(""));
        kill(&site, &import);
        let added = site.json("fleet status")["devices"]["silent"]
            .as_u64()
            .unwrap();
        let tokens = site
            .path("tokens.csv")
            .exists()
            .then(|| site.read("tokens.csv").lines().count() - 1);
        assert!(
            matches!((added, tokens), (0, None) | (0 | 3, Some(3))),
            "{added}, {tokens:?}"
        );
    });
}

#[test]
fn a_killed_export_leaves_the_old_table_or_the_new() {
    let site = Site::new();
    site.run("fleet init");
    site.run("prover simulate --devices 3 --export list.csv");
    site.run("fleet import list.csv");
    let new = site.run("fleet table -o -");
    at_every_step(|kill| {
        site.write("table.json", "old");
        kill(&site, "fleet table -o table.json");
        assert!(["old", &new].contains(&site.read("table.json").trim()));
    });
}

#[test]
fn a_prover_killed_during_a_rotation_keeps_a_key_that_the_controller_knows() {
    let site = Site::new();
    site.run("fleet init");
    let (_controller, address) = site.serve();
    site.run(&site.invite(&address, "a"));
    at_every_step(|kill| {
        let old = site.read("a/key.json");
        site.run("fleet rotate --all");
        kill(&site, "prover renew --dir a");
        site.run("prover renew --dir a");
        assert_ne!(site.read("a/key.json"), old);
        assert_eq!(site.json("fleet status a")["device"]["key_waiting"], false);
    });
}
