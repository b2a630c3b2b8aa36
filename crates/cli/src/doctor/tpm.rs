//! The TPM that a prover seals its key in.

use std::path::Path;

use super::build;
use super::finding::{Finding, Found, Lack};
use super::host::may_use;

/// The kernel's resource manager, which only a TPM 2.0 has.
const DEVICE: &str = "/dev/tpmrm0";

pub fn device() -> Finding {
    Finding::new("tpm", "prover --pcrs; --file needs none", check())
}

fn check() -> Found {
    if !Path::new(DEVICE).exists() {
        let cause = if Path::new("/dev/tpm0").exists() {
            format!("there is /dev/tpm0 but no {DEVICE}, as with a TPM 1.2")
        } else {
            format!("there is no {DEVICE}")
        };
        let fix = "turn on TPM 2.0 in the firmware or the hypervisor; \
                   to experiment, `apt install swtpm` and name it with --tcti";
        return Err(Lack::missing(cause, fix));
    }
    if !cfg!(feature = "tpm") {
        return Err(build::without(&["tpm"]));
    }
    if !may_use(DEVICE) {
        let cause = format!("this user may not open {DEVICE}");
        return Err(Lack::denied(cause, "run as root, or join the group tss"));
    }
    Ok(format!("a TPM 2.0 at {DEVICE}"))
}
