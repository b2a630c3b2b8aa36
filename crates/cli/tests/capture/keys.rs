//! Key files.

use crate::sandbox::Sandbox;
use planecrypt_testkit::captures::pcap;

fn secret(sandbox: &Sandbox, name: &str) -> String {
    let text = String::from_utf8(sandbox.read(name)).unwrap();
    text.split_whitespace().last().unwrap().to_owned()
}

#[test]
fn keygen_makes_a_new_private_key_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let ran = sandbox.shell("umask 0; $P keygen -o other").exits(0);
    assert_eq!(sandbox.mode("other"), 0o600);
    let other = secret(&sandbox, "other");
    assert_ne!(other, secret(&sandbox, "key"));
    assert!(!(ran.stdout() + &ran.stderr()).contains(&other));

    sandbox.run("keygen -o other").exits(2).says("exists");
    assert_eq!(secret(&sandbox, "other"), other);
    sandbox
        .shell("ln -s nowhere link; $P keygen -o link")
        .exits(2)
        .says("exists");
    assert_eq!(sandbox.names(), ["key", "link", "other"]);
}

#[test]
fn a_key_reads_as_people_save_it() {
    let sandbox = Sandbox::sealing(&pcap(1, [60]));
    let text = String::from_utf8(sandbox.read("key")).unwrap();
    let variants = [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        text.to_uppercase(),
        format!("\n\n  {}", text.replace(' ', " \t").trim_end()),
    ];
    for variant in variants {
        sandbox.write("key", variant);
        sandbox.run("open --key key sealed out").exits(0);
    }
    sandbox
        .shell("$P open --key <(cat key) sealed out")
        .exits(0);
    sandbox
        .shell("chmod 644 key; $P open --key key sealed out")
        .exits(0)
        .says("chmod 600");
}

#[test]
fn a_bad_key_file_is_explained_without_its_secret() {
    let sandbox = Sandbox::sealing(&pcap(1, [60]));
    let secret = secret(&sandbox, "key");
    let cases = [
        (String::new(), "no key"),
        (secret.clone(), "line 1: not a planecrypt key"),
        (
            format!("# note\nplanecrypt-key-v1 {}", &secret[..63]),
            "line 2: the secret has 63",
        ),
        (
            format!("planecrypt-key-v1 {}z", &secret[..63]),
            "hexadecimal",
        ),
        (format!("planecrypt-key-v2 {secret}"), "version 2"),
        (
            format!("planecrypt-key-v1 {secret}\n").repeat(2),
            "line 2: a second key",
        ),
    ];
    for (content, cause) in cases {
        sandbox.write("key", content);
        let ran = sandbox
            .run("seal --key key in out")
            .exits(2)
            .says("key: ")
            .says(cause);
        assert!(!ran.stderr().contains(&secret[..16]));
    }
    sandbox
        .run("seal --key in in out")
        .exits(2)
        .says("not a planecrypt key");
    sandbox
        .run("seal --key /dev/zero in out")
        .exits(2)
        .says("not a planecrypt key");
}
