//! Both ends of a control connection prove who they are.

use planecrypt_testkit::program;

use crate::lab::{ADDRESS, Kind, Lab};

/// Writes `NAME.pem` and `NAME.key`: an authority's, or a certificate that `issuer` signs.
fn certify(lab: &Lab, name: &str, issuer: Option<&str>) {
    let mut line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} -keyout {name}.key -out {name}.pem"
    );
    if let Some(ca) = issuer {
        line += &format!(
            " -CA {ca}.pem -CAkey {ca}.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{name}"
        );
    }
    let output = lab.command("openssl", &line).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn only_a_certified_controller_reaches_only_a_certified_switch() {
    let (Some(_), Some(lab)) = (program("openssl"), Lab::new(Kind::Simulator)) else {
        return;
    };
    for (name, issuer) in [
        ("ca", None),
        ("other", None),
        ("sw", Some("ca")),
        ("me", Some("ca")),
        ("stranger", Some("other")),
    ] {
        certify(&lab, name, issuer);
    }
    let _switch = lab
        .listening(lab.spawn("switch simulate --tls-ca ca.pem --tls-cert sw.pem --tls-key sw.key"));
    lab.succeeds("p4 generate chacha8 --target v1model -o out");
    let load = |options: &str| format!("switch load out --p4runtime {ADDRESS} {options}");
    let me = "--tls-cert me.pem --tls-key me.key";
    for (options, cause) in [
        ("", "the switch at"),
        ("--tls-ca ca.pem --tls-name sw", "the switch at"),
        (
            "--tls-ca ca.pem --tls-name sw --tls-cert stranger.pem --tls-key stranger.key",
            "the switch at",
        ),
        (
            &*format!("--tls-ca other.pem --tls-name sw {me}"),
            "UnknownIssuer",
        ),
        (&*format!("--tls-ca ca.pem {me}"), "not valid for name"),
        ("--tls-ca out/report.json", "not a PEM file"),
    ] {
        lab.refuses(&load(options), cause);
    }
    lab.succeeds(&load(&format!("--tls-ca ca.pem --tls-name sw {me}")));
    assert_eq!(lab.status()["keys"], 0);
}
