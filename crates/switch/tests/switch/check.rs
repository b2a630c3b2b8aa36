use std::path::Path;

use planecrypt_compiler::Target;
use planecrypt_switch::Error;
use planecrypt_switch::check::Toolchain;
use planecrypt_testkit::skip;

#[test]
fn the_installed_compiler_reports_resources_and_errors() {
    let toolchain = match Toolchain::find(Target::Tofino, None) {
        Err(Error::NotInstalled { program, .. }) => {
            return skip(&format!("{program} is not installed"));
        }
        found => found.unwrap(),
    };
    let (source, out) = (
        Path::new("tests/switch/small.p4"),
        tempfile::tempdir().unwrap(),
    );
    let used = toolchain
        .compile(source, &[], &["STEP=1".into()], out.path())
        .unwrap()
        .unwrap();
    assert_eq!(
        (used.ingress_stages, used.egress_stages, used.tcams),
        (3, 1, 1)
    );
    assert!(used.phv_bits >= 96 && used.srams >= 1, "{used:?}");

    let error = toolchain
        .compile(source, &[], &[], out.path())
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("p4c-barefoot rejects tests/switch/small.p4") && error.contains("STEP"),
        "{error}"
    );
}
