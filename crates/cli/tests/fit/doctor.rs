//! `doctor`, beside what the other commands find.

use std::process::Command;

use planecrypt_testkit::Namespace;
use serde_json::Value;

use crate::{BINARY, has_programs, succeeds};

/// The report of `command`, which ends in the binary, with no compiler or switch to find.
fn report(command: &mut Command) -> Value {
    let scratch = tempfile::tempdir().unwrap();
    command.args(["doctor", "--json", "--compiler-dir"]);
    let text = succeeds(command.arg(scratch.path()).current_dir(&scratch));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    serde_json::from_str(&text).unwrap()
}

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let checks = report["checks"].as_array().unwrap();
    checks.iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn it_names_the_kernel_and_a_fix_for_all_that_is_lacking() {
    let report = report(Command::new(BINARY).env("PATH", ""));
    assert_eq!(report["version"], 1);
    let best = planecrypt_primitives::Kernel::best();
    assert_eq!(report["kernel"], best.to_string());
    let features = report["features"].as_array().unwrap();
    assert_eq!(features.contains(&"tpm".into()), cfg!(feature = "tpm"));
    for check in report["checks"].as_array().unwrap() {
        assert_eq!(check["fix"].is_null(), check["status"] == "ok", "{check}");
    }
    for name in ["bmv2", "p4c_bmv2", "p4c_tofino"] {
        assert_eq!(check(&report, name)["status"], "missing");
    }
}

#[test]
fn it_promises_xdp_exactly_when_xdp_runs() {
    let mut calc = Command::new(BINARY);
    calc.args(["calc", "sha256", "--data", "00", "--target", "xdp"]);
    let runs = calc.output().unwrap().status.success();
    let report = report(&mut Command::new(BINARY));
    assert_eq!(check(&report, "xdp")["status"] == "ok", runs, "{report}");
}

#[test]
fn it_names_the_capability_that_is_lacking() {
    let Some(host) = Namespace::new().filter(|_| has_programs(&["setpriv"])) else {
        return;
    };
    let with = |set| {
        report(
            host.command("setpriv")
                .args(["--bounding-set", set, BINARY]),
        )
    };
    let (none, raw) = (with("-all"), with("-all,+net_raw"));
    let lacking = check(&none, "af_packet");
    assert_eq!(lacking["status"], "denied");
    assert_eq!(lacking["detail"], "this process lacks CAP_NET_RAW");
    assert_eq!(check(&raw, "af_packet")["status"], "ok");
    assert_ne!(check(&raw, "tap")["status"], "ok");
}

#[cfg(feature = "switch")]
#[test]
fn it_finds_a_compiler_that_loses_selects() {
    let folder = tempfile::tempdir().unwrap();
    let said = succeeds(&mut crate::shell(
        folder.path(),
        r#"for name in p4c-barefoot bfas; do
               ln -s "$ROOT/crates/cli/tests/fit/forgetful-compiler" $name
           done
           planecrypt doctor --compiler-dir ."#,
    ));
    let finding = "faulty   p4c_tofino  0.1 drops a parser's selects";
    assert!(
        said.contains(finding) && said.contains("pull/5753"),
        "{said}"
    );
}

#[cfg(feature = "switch")]
#[test]
fn the_real_compilers_accept_its_probes() {
    if !has_programs(&["p4c-barefoot", "bfas", "p4c-bm2-ss"]) {
        return;
    }
    let text = succeeds(Command::new(BINARY).args(["doctor", "--json"]));
    let report = serde_json::from_str(&text).unwrap();
    for name in ["p4c_bmv2", "p4c_tofino"] {
        assert_eq!(check(&report, name)["status"], "ok", "{text}");
    }
}
