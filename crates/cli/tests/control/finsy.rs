//! Our P4Runtime server, under a client that we did not write.

use std::process::Command;

use planecrypt_testkit::{program, skip};

use crate::lab::{ADDRESS, Kind, Lab};

#[test]
fn finsy_drives_the_simulator() {
    let python = std::env::var("PLANECRYPT_FINSY_PYTHON").unwrap_or("python3".into());
    let import = Command::new(&python).args(["-c", "import finsy"]).output();
    if !import.is_ok_and(|output| output.status.success()) {
        return skip(&format!("{python} has no finsy (pip install finsy)"));
    }
    let (Some(_), Some(lab)) = (program("p4c-bm2-ss"), Lab::new(Kind::Simulator)) else {
        return;
    };
    let _switch = lab.start();
    let here = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/control");
    for (program, file, options) in [
        (
            "p4c-bm2-ss",
            "router.p4",
            "--p4runtime-files router.p4info.txtpb",
        ),
        (
            &*python,
            "finsy_client.py",
            &*format!("{ADDRESS} router.p4info.txtpb"),
        ),
    ] {
        let output = lab
            .command(program, "")
            .arg(format!("{here}/{file}"))
            .args(options.split(' '))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
